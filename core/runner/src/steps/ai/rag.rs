//! A question, the contexts that were retrieved for it, and an answer: given, or written by a model.

use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_checks::Subject;
use testpion_format::check::Check;
use testpion_format::step::ai::Rag;
use testpion_format::{Error, Map, Result, Value, template};
use testpion_llm::Format;

use super::{Attempt, Overlay, Prompt, Report, ask, measures, missing_input, row_field, row_input};

/// Where a result keeps its contexts.
pub(super) const CONTEXTS: &str = "contexts";
const PROMPT: &str = "Answer the question from these contexts alone, and cite each one that you use by its id in \
                      square brackets.\n\n{{context}}\n\nQuestion: {{question}}";

#[derive(Serialize, Deserialize)]
pub(super) struct Passage {
    pub id: String,
    pub text: String,
    /// Its score, its source and whatever else the retriever gave.
    #[serde(flatten)]
    other: Map,
}

/// From a list, from a list as JSON text (as in a CSV cell), or from one context alone.
pub(super) fn passages(contexts: &Value) -> Result<Vec<Passage>> {
    let parsed = contexts.as_str().and_then(|text| serde_json::from_str::<Vec<Value>>(text).ok());
    let items = parsed.or_else(|| contexts.as_array().cloned()).unwrap_or_else(|| vec![contexts.clone()]);
    let read = |(number, item): (usize, Value)| {
        let mut other = match item {
            Value::Object(fields) => fields,
            text => Map::from_iter([("text".to_owned(), text)]),
        };
        let mut take = |key: &str| other.shift_remove(key).map(testpion_format::lenient::into_text);
        let id = take("id").unwrap_or_else(|| format!("doc-{number}"));
        let text = take("text").or_else(|| take("content"));
        let text =
            text.ok_or_else(|| Error::config(format!("context {number} has no `text` or `content`")))?;
        Ok(Passage { id, text, other })
    };
    (1..).zip(items).map(read).collect()
}

pub(super) async fn perform(
    step: &Rag,
    attempt: &Attempt<'_>,
    report: &mut Report,
) -> Result<(Subject, Vec<Check>)> {
    let variables = &*attempt.variables;
    let text = |own: &Option<String>, of_row: Option<&Value>| match own {
        Some(own) => template::text(own, variables).map(|text| Some(text.into_owned())),
        None => Ok(of_row.map(|value| template::display(value).into_owned())),
    };
    let question = text(&step.question, row_field(attempt, &["question", "query"]).or(row_input(attempt)))?;
    let question = question.ok_or_else(|| missing_input("a question"))?;
    if let Some(target) = &step.target {
        let (subject, contexts) = super::target::ask(target, &question, attempt, report).await?;
        report.result.metadata.other.insert(CONTEXTS.to_owned(), json!(passages(&contexts)?));
        report.result.input = Some(question.into());
        return Ok((subject, Vec::new()));
    }
    let contexts = match (&step.contexts, row_field(attempt, &[CONTEXTS, "retrieved", "documents"])) {
        (Some(own), _) => passages(&template::value(own, variables)?)?,
        (None, Some(of_row)) => passages(of_row)?,
        (None, None) => {
            return Err(Error::config("neither the step nor this row of its dataset has `contexts`"));
        }
    };
    report.result.metadata.other.insert(CONTEXTS.to_owned(), json!(contexts));
    let subject = match text(&step.answer, row_field(attempt, &["answer"]))? {
        Some(answer) => super::subject_of_text(answer, &Format::Text),
        // The mock repeats its prompt, contexts and all, which would pass for a grounded answer.
        None if step.model_keys.model.is_none() => {
            return Err(Error::config("a rag step needs `answer`, or a `model` to write one"));
        }
        None => {
            let prompt = prompt_of(step, &question, &contexts, attempt)?;
            let answer = ask(&prompt.begin(attempt, report)?, &prompt.chat, report).await?;
            super::subject_of(answer, &Format::Text)
        }
    };
    report.result.input = Some(question.into());
    Ok((subject, Vec::new()))
}

fn prompt_of(step: &Rag, question: &str, contexts: &[Passage], attempt: &Attempt<'_>) -> Result<Prompt> {
    let context: Vec<_> =
        contexts.iter().map(|passage| format!("[{}] {}", passage.id, passage.text)).collect();
    let own = [("context".to_owned(), context.join("\n\n").into()), ("question".to_owned(), question.into())];
    let variables = Overlay(Map::from_iter(own), &*attempt.variables);
    let parts = step.prompt.as_ref().map(|prompt| &prompt.0);
    let user = template::text(parts.map_or(PROMPT, |parts| &parts.template), &variables)?.into_owned();
    Prompt::of(&step.model_keys, parts.and_then(|parts| parts.system.as_ref()), user, &variables)
}

/// For a step that has none of its own.
pub(super) fn default_checks(subject: &Subject, has_reference: bool) -> impl Iterator<Item = Check> + use<> {
    let cites = measures::citations(&subject.body.text()).next().is_some();
    let kinds = [
        ("context-precision", true),
        ("groundedness", true),
        ("answer-relevance", true),
        ("citation", cites),
        ("context-recall", has_reference),
    ];
    kinds.into_iter().filter(|(_, wanted)| *wanted).map(|(kind, _)| Check::new(kind))
}
