//! One result in the HTML report.

use std::io;

use minijinja::value::Serde;
use minijinja::{Value, context};
use testpion_format::result::{CheckResult, RecordedBody, Status, TestResult};

use super::templates::render;
use crate::display::{comparison, cost, counted, inputs_and_output, place, plain, remarks, shorten, title};

const VALUE_BYTES: usize = 2_000;
const LISTED: usize = 50;

pub fn problem(result: &TestResult) -> String {
    shorten(&result.problem().unwrap_or_default(), 160).into_owned()
}

/// A failure as it is listed where scripts are blocked. `details` is what [`details`] gave.
pub fn static_row(result: &TestResult, details: &str) -> Value {
    context! {
        status => Serde(result.status),
        title => title(result),
        problem => problem(result),
        file => &result.file,
        kind => &result.kind,
        ms => result.duration_ms,
        details => Value::from_safe_string(details.to_owned()),
    }
}

pub fn details(result: &TestResult) -> io::Result<String> {
    let passed = result.checks.iter().filter(|check| check.passed);
    let checks = result.failed_checks().chain(passed).take(LISTED).map(check);
    let mut texts: Vec<_> =
        inputs_and_output(result).map(|(label, value)| (label, short(&plain(value)))).collect();
    if !result.metadata.logs.is_empty() {
        texts.push(("Logs", short(&result.metadata.logs.join("\n"))));
    }
    let request = result.exchange.as_ref().map(|exchange| &exchange.request);
    let redirects = result.exchange.iter().flat_map(|exchange| &exchange.redirects);
    let redirects: Vec<_> = redirects.map(|redirect| (redirect.status, short(&redirect.to))).collect();
    let mut bodies = Vec::new();
    for (label, body) in [
        ("Request body", request.and_then(|request| request.body.as_ref())),
        ("Response body", result.response().and_then(|response| response.body.as_ref())),
    ] {
        if let Some(RecordedBody { text, binary: false, .. }) = body
            && result.status.is_failure()
        {
            bodies.push((label, short(text)));
        }
    }
    let values = context! {
        notes => notes(result),
        reason => result.metadata.reason.as_deref(),
        error => result.error.as_ref().map(|error| short(&error.to_string())),
        hint => result.error.as_ref().and_then(|error| error.hint.as_deref()),
        checks => Value::from_iter(checks),
        texts => Serde(texts),
        request => request.map(|request| format!("{} {}", request.method, short(&request.url))),
        redirects => Serde(redirects),
        status => result.response().map(|response| response.status),
        bodies => Serde(bodies),
    };
    render("details.html", values)
}

/// The details of an evaluation that did not fail, as plain text.
pub fn brief(result: &TestResult) -> String {
    let mut text = notes(result);
    for check in result.checks.iter().take(LISTED) {
        text.extend(["\n✓ ", &check.name]);
        if let Some(score) = check.score {
            text += &format!(" · {score:.2}");
        }
        if let Some(explanation) = &check.explanation {
            text.extend([" · ", &shorten(explanation, VALUE_BYTES)]);
        }
    }
    for (label, value) in inputs_and_output(result) {
        text.extend(["\n\n", label, "\n", &shorten(&plain(value), VALUE_BYTES)]);
    }
    text
}

fn notes(result: &TestResult) -> String {
    let mut notes = vec![place(result)];
    notes.extend(remarks(result));
    notes.extend(result.model.clone());
    notes.extend(result.tokens.map(|tokens| counted(tokens.total_tokens, "token")));
    notes.extend(result.cost_usd.map(cost));
    notes.join(" · ")
}

fn check(check: &CheckResult) -> Value {
    let (mut status, mut remarks, mut compared) = (Status::Passed, Vec::new(), Vec::new());
    if !check.passed {
        (status, compared) = (Status::Failed, comparison(check, VALUE_BYTES));
        remarks.extend((!check.message.is_empty()).then(|| short(&check.message)));
    }
    remarks.extend(check.explanation.as_deref().map(short));
    context! {
        status => Serde(status),
        name => check.name.as_str(),
        score => check.score,
        source => Serde(check.source),
        remarks => Value::from_iter(remarks),
        compared => Serde(compared),
    }
}

fn short(text: &str) -> String {
    shorten(text, VALUE_BYTES).into_owned()
}
