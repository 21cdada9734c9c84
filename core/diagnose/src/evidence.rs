//! What a model is told of one failure, at each privacy level.

use serde_json::json;
use testpion_format::result::{CheckResult, RecordedBody, RecordedRequest};
use testpion_format::{Map, Value};
use testpion_privacy::{Level, shape, url_without_values};
use testpion_triage::case::Case;
use testpion_triage::diff::Change;
use testpion_triage::{foreign, type_name};

/// Of a script, or of a step as it is written.
const MOST_CODE_BYTES: usize = 3_000;
/// Says nothing about a failure, and is in every response.
const IDLE_HEADERS: [&str; 4] = ["date", "content-length", "connection", "keep-alive"];

/// A text that may quote a response: itself at the Full level, else only its length.
pub(super) fn quoted(text: &str, level: Level) -> String {
    if level == Level::Full { text.to_owned() } else { format!("string ({} chars)", text.chars().count()) }
}

/// `id` is what an answer calls the result by.
pub(super) fn failure(id: &str, case: &Case, level: Level) -> Value {
    let (result, is_full) = (&case.failure, level == Level::Full);
    let response = result.response();
    let definition = case.definition.as_ref();
    let written = definition
        .map(|test| test.checks.iter().map(|check| written_check(check, level)).collect::<Vec<_>>());
    let headers = response.map(|response| {
        let telling =
            response.headers.iter().filter(|(name, _)| !IDLE_HEADERS.contains(&name.to_lowercase().as_str()));
        let stays =
            |name: &str| is_full || (level == Level::Metadata && name.eq_ignore_ascii_case("content-type"));
        telling
            .map(|(name, value)| (name.clone(), json!(if stays(name) { value } else { "…" })))
            .collect::<Map>()
    });
    let mut described = json!({
        "result": id,
        "name": result.name,
        "file": result.file,
        "request": case.request().map(|request| request_line(request, level)),
        "status": case.status(),
        "error": result.error.as_ref().map(|error| if is_full { &error.message } else { error.kind.code() }),
        "failedChecks": result.failed_checks().map(|check| failed_check(check, level)).collect::<Vec<_>>(),
        "checks": written,
        "headers": headers,
        "body": response.and_then(|response| body(response.body.as_ref()?, level)),
        "unresolvedVariables": result.metadata.unresolved_variables,
        "lastPassingRun": last_pass(case, level),
    });
    if is_full {
        let short = |code: &&str| code.len() <= MOST_CODE_BYTES;
        described["requestBody"] =
            json!(case.request().and_then(|request| body(request.body.as_ref()?, level)));
        described["writtenBody"] = json!(definition.and_then(|test| test.written.get("body")));
        described["script"] = json!(definition.and_then(|test| Some(test.script()?.1)).filter(short));
        described["trace"] = foreign::trace(result).into();
    }
    without_blanks(described)
}

fn request_line(request: &RecordedRequest, level: Level) -> String {
    let url = match level {
        Level::Full => request.url.clone(),
        Level::Metadata => url_without_values(&request.url),
        Level::Names => url::Url::parse(&request.url).map(|url| url.path().to_owned()).unwrap_or_default(),
    };
    format!("{} {url}", request.method)
}

pub(super) fn body(body: &RecordedBody, level: Level) -> Option<Value> {
    match level {
        Level::Full => Some(serde_json::from_str(&body.text).unwrap_or_else(|_| body.text.as_str().into())),
        Level::Metadata => Some(shape(&body.text).into()),
        Level::Names => None,
    }
}

fn failed_check(check: &CheckResult, level: Level) -> Value {
    let mut described = json!({ "checkIndex": check.index, "type": check.kind, "name": check.name });
    if level == Level::Full {
        // The message has the expected and the actual value, unless they are long.
        (described["message"], described["actual"]) = (check.message.as_str().into(), json!(check.actual));
    }
    without_blanks(described)
}

fn written_check(check: &Value, level: Level) -> Value {
    let field = |(key, value): (&String, &Value)| {
        let stays = level != Level::Names || matches!(key.as_str(), "type" | "name" | "path" | "header");
        (key.clone(), if stays { value.clone() } else { type_name(value).into() })
    };
    check.as_object().into_iter().flatten().map(field).collect()
}

fn last_pass(case: &Case, level: Level) -> Option<Value> {
    const CHANGES_SENT: usize = 5;
    let pass = case.passing()?;
    let mut described = json!({ "status": case.passing_status() });
    match &case.difference {
        difference if level == Level::Full => {
            described["when"] = pass.started_at.strftime("%Y-%m-%d %H:%M UTC").to_string().into();
            described["changedSince"] = json!(difference.as_ref().map(ToString::to_string));
        }
        Some(difference) => {
            let header = |change: &Change| json!({ "name": change.path, "kind": change.verb() });
            let field = |change: &Change| json!({ "path": quoted(&change.path, level), "kind": quoted(change.verb(), level) });
            described["headerChanges"] = difference.headers.iter().take(CHANGES_SENT).map(header).collect();
            if level == Level::Metadata {
                described["changedFields"] = difference.body.len().into();
                described["bodyChanges"] = difference.body.iter().take(CHANGES_SENT).map(field).collect();
            }
        }
        None => {}
    }
    Some(without_blanks(described))
}

fn without_blanks(mut value: Value) -> Value {
    let is_blank =
        |field: &Value| field.is_null() || field == "" || *field == json!([]) || *field == json!({});
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !is_blank(field));
    }
    value
}

/// Whether a model's statement rests on `record`: it names a path, a number or a quoted text, and each is there.
pub(super) fn is_grounded(statement: &str, record: &str) -> bool {
    let quotations = statement.split('"').skip(1).step_by(2);
    let words =
        statement.split_whitespace().map(|word| word.trim_matches(|c: char| ",.;:()'\"`".contains(c)));
    let mut particulars = words
        .filter(|word| word.starts_with("$.") || word.parse::<f64>().is_ok())
        .chain(quotations)
        .peekable();
    let stands_alone = |word: &str| {
        let joins = |side: Option<char>| side.is_some_and(char::is_alphanumeric);
        record.match_indices(word).any(|(at, _)| {
            !joins(record[..at].chars().next_back()) && !joins(record[at + word.len()..].chars().next())
        })
    };
    particulars.peek().is_some() && particulars.all(stands_alone)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_needs_every_particular_to_be_on_record() {
        let record = r#"{"status":200,"message":"$.total: expected 2, got 3","state":"running"}"#;
        assert!(is_grounded("$.total is 3, and the state is \"running\".", record));
        for invented in ["$.total is 20", "$.count is 3", "The database is down"] {
            assert!(!is_grounded(invented, record), "{invented}");
        }
    }
}
