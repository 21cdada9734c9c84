//! Checks on the tools that an agent called.

use testpion_format::{Error, Result, Value};

use super::schema::schema_violations;
use crate::ToolCall;
use crate::compare::Equality;
use crate::question::{Question, Verdict};

pub fn calls<'a>(question: &Question<'a>) -> Result<&'a [ToolCall]> {
    let calls = question.subject.tool_calls.as_deref();
    calls.ok_or_else(|| Error::config("only an agent step calls tools, so there is nothing to check"))
}

fn names<'a>(question: &Question<'a>) -> Result<Vec<&'a str>> {
    Ok(calls(question)?.iter().map(|call| call.name.as_str()).collect())
}

pub fn called(question: &Question) -> Result<Verdict> {
    let tool = question.text("tool")?.unwrap_or_default();
    let arguments = question.get("arguments")?;
    let subset = Equality { subset: true, ..Equality::default() };
    let has_arguments = |given: &Value| {
        arguments.as_ref().is_none_or(|wanted| subset.holds(given, wanted, question.check.get("arguments")))
    };
    let count =
        calls(question)?.iter().filter(|call| call.name == tool && has_arguments(&call.arguments)).count();
    let how = if arguments.is_some() { " with these arguments" } else { "" };
    let verdict = match question.number("times")? {
        Some(times) => Verdict::that(count.to_string() == times, || {
            format!("{tool} was called{how} {count} times, not {times}")
        }),
        None => Verdict::that(count > 0, || format!("{tool} was not called{how}")),
    };
    Ok(verdict.actual(names(question)?))
}

/// Each call is of a tool under `key`, or none is.
pub fn only(question: &Question, key: &str, are_allowed: bool) -> Result<Verdict> {
    let listed = if are_allowed { question.texts(key)? } else { question.sought(key)? };
    let stray =
        names(question)?.into_iter().find(|name| listed.iter().any(|tool| tool == name) != are_allowed);
    Ok(Verdict::unless(stray.map(|name| format!("{name} was called"))).actual(names(question)?))
}

pub fn sequence(question: &Question) -> Result<Verdict> {
    let is_strict = question.flag("strict", false)?;
    let wanted = if is_strict { question.texts("expected")? } else { question.sought("expected")? };
    let made = names(question)?;
    let mut remaining = made.iter();
    let holds =
        if is_strict { wanted == made } else { wanted.iter().all(|tool| remaining.any(|name| name == tool)) };
    let verdict = Verdict::that(holds, || {
        format!("expected the calls [{}], got [{}]", wanted.join(", "), made.join(", "))
    });
    Ok(verdict.expected(&wanted.into()).actual(made))
}

pub fn arguments_valid(question: &Question) -> Result<Verdict> {
    let mut faults = Vec::new();
    for call in calls(question)? {
        let violations = match &call.input_schema {
            Some(schema) => schema_violations(schema, &call.arguments)?,
            None => vec!["no such tool was offered".to_owned()],
        };
        faults.extend(violations.into_iter().map(|violation| format!("{}: {violation}", call.name)));
    }
    Ok(Verdict::faults(faults))
}
