//! Asks the service that a rag step names, and reads the answer and the contexts from its response.

use testpion_checks::{Subject, extract, select};
use testpion_format::result::TestResult;
use testpion_format::step::Action;
use testpion_format::step::ai::RagTarget;
use testpion_format::{Error, Map, Result, Value, template};
use testpion_llm::Format;
use testpion_script::{Change, Scope};

use super::{Attempt, Report, subject_of_text};
use crate::steps::{http, protocol};

/// The answer, and the contexts as a list.
pub(super) async fn ask(
    target: &RagTarget,
    question: &str,
    attempt: &Attempt<'_>,
    report: &mut Report,
) -> Result<(Subject, Value)> {
    if template::lookup("question", &*attempt.variables)?.is_none_or(|known| *known != question) {
        attempt.variables.apply(Change {
            scope: Scope::Run,
            name: "question".to_owned(),
            value: Some(question.into()),
        });
    }
    let mut sent = Report::new(TestResult::default());
    let ended = match target.action.as_deref() {
        Some(Action::Http(request)) => http::perform(request, attempt, &mut sent).await,
        Some(Action::Protocol(action)) => Box::pin(protocol::perform(action, attempt, &mut sent)).await,
        _ => Ok(()),
    };
    report.secrets.append(&mut sent.secrets);
    ended?;
    let response = sent.subject.ok_or_else(|| Error::config("the target gave no response"))?;
    if response.status >= 400 || response.error.is_some() {
        let why = response.error.clone().unwrap_or_else(|| format!("status {}", response.status));
        return Err(Error::config(format!("the target answered with an error: {why}")));
    }

    let mapping = &target.mapping;
    let answer = extract(&mapping.answer, &response)?.ok_or_else(|| {
        Error::not_found(format!("the target's response has nothing at {}", mapping.answer))
    })?;
    let mut contexts = select(&mapping.contexts, &response)?;
    if let [Value::Array(listed)] = &mut contexts[..] {
        contexts = std::mem::take(listed);
    }
    if !mapping.context.is_empty() {
        for context in &mut contexts {
            let (whole, mut fields) = (Subject::from_value(context), Map::new());
            for (name, path) in &mapping.context {
                fields.extend(extract(path, &whole)?.map(|value| (name.clone(), value)));
            }
            *context = fields.into();
        }
    }
    let subject = subject_of_text(template::display(&answer).into_owned(), &Format::Text);
    Ok((Subject { latency_ms: response.latency_ms, ..subject }, contexts.into()))
}
