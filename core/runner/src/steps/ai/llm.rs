//! One prompt and its answer.

use testpion_checks::Subject;
use testpion_format::check::{Check, CheckKind};
use testpion_format::step::ai::{FormatKind, FormatParts, Llm, ResponseFormat};
use testpion_format::template::{self, Variables};
use testpion_format::{Map, Result, Value};
use testpion_llm::Format;

use super::{Attempt, Overlay, Prompt, Report, ask, missing_input, row_input, subject_of};

/// What the step sends. `row_input` stands in for an `input` that it lacks.
pub fn prompt_of(step: &Llm, row_input: Option<&Value>, variables: &dyn Variables) -> Result<Prompt> {
    let input = step.input.as_ref().map(|input| template::value(input, variables)).transpose()?;
    let input = input.or_else(|| row_input.cloned());
    let mut own = Map::from_iter(input.clone().map(|input| ("input".to_owned(), input)));
    own.extend(input.as_ref().and_then(Value::as_object).cloned().unwrap_or_default());
    let variables = Overlay(own, variables);
    let user = match (&step.prompt, &input) {
        (Some(prompt), _) => template::text(&prompt.0.template, &variables)?,
        (None, Some(input)) => template::display(input),
        (None, None) => return Err(missing_input("an input")),
    };
    let system = step.prompt.as_ref().and_then(|prompt| prompt.0.system.as_ref());
    let mut prompt = Prompt::of(&step.model_keys, system, user.into_owned(), &variables)?;
    prompt.chat.format = match &step.response_format {
        Some(ResponseFormat(FormatParts { schema: Some(schema), .. })) => {
            Format::Schema(template::value(schema, &variables)?)
        }
        Some(ResponseFormat(FormatParts { kind: Some(FormatKind::Json), .. })) => Format::Json,
        _ => Format::Text,
    };
    Ok(prompt)
}

/// Gives the answer, and the checks that its format implies.
pub(super) async fn perform(
    step: &Llm,
    attempt: &Attempt<'_>,
    report: &mut Report,
) -> Result<(Subject, Vec<Check>)> {
    let mut prompt = prompt_of(step, row_input(attempt), &*attempt.variables)?;
    let times_first_token =
        || attempt.step.assertions.iter().any(|check| check.kind() == Some(CheckKind::FirstToken));
    prompt.chat.stream = step.stream.unwrap_or_else(times_first_token);
    let answer = ask(&prompt.begin(attempt, report)?, &prompt.chat, report).await?;
    if prompt.chat.stream {
        report
            .result
            .metadata
            .other
            .insert("firstTokenMs".to_owned(), (answer.first_token_ms.round() as u64).into());
    }
    let implied = match &prompt.chat.format {
        Format::Text => None,
        Format::Json => Some(Check::new("is-json")),
        Format::Schema(schema) => Some(Check::new("json-schema").with("schema", schema.clone())),
    };
    let implied = implied.map(|check| check.with("name", "responseFormat"));
    Ok((subject_of(answer, &prompt.chat.format), Vec::from_iter(implied)))
}
