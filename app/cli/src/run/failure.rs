//! One failure in full: where it is, what was sent, and what was expected and found.

use testpion_format::result::{CheckResult, Exchange, TestResult};
use testpion_format::{Error, ErrorKind, Remedy};
use testpion_report::display::{self, counted, shorten};

use crate::Line;

const CHECKS_SHOWN: usize = 10;
const VALUE_BYTES: usize = 600;
const BODY_BYTES: usize = 300;

pub fn describe(result: &TestResult) -> Line {
    let mut text =
        Line::new().bad("\n✗ ").bold(display::title(result)).plain("  ").dim(display::place(result));
    if let Some(exchange) = &result.exchange {
        text = text.then(of_exchange(exchange));
    }
    if let Some(error) = &result.error {
        text = text.then(of_error(error, result));
    }
    let unresolved = &result.metadata.unresolved_variables;
    if result.error.is_none() && !unresolved.is_empty() {
        text = text.caution(format!("\n  Sent without a value: {{{{{}}}}}", unresolved.join("}}, {{")));
    }
    let failed: Vec<_> = result.failed_checks().collect();
    for check in failed.iter().take(CHECKS_SHOWN) {
        text = text.then(of_check(check, &result.file, failed.len() > 1));
    }
    if failed.len() > CHECKS_SHOWN {
        text = text.dim(format!("\n  and {}", counted((failed.len() - CHECKS_SHOWN) as u64, "more check")));
    }
    let inner = result.metadata.steps.iter().find(|step| step.status.is_failure());
    inner.into_iter().fold(text, |text, step| text.dim("\n  in its sub-flow:").then(describe(step)))
}

fn of_exchange(Exchange { request, redirects, response, .. }: &Exchange) -> Line {
    let mut text = Line::new().dim(format!("\n  {} {}", request.method, shorten(&request.url, VALUE_BYTES)));
    for redirect in redirects {
        text = text.dim(format!(" → {} to {}", redirect.status, shorten(&redirect.to, VALUE_BYTES)));
    }
    let Some(response) = response else { return text };
    let text = text.dim(" → ").plain(response.status);
    match response.body.as_ref().filter(|body| !body.binary) {
        Some(body) => text.dim(format!(
            "\n  {}",
            shorten(&body.text, BODY_BYTES).split_whitespace().collect::<Vec<_>>().join(" ")
        )),
        None => text,
    }
}

fn of_error(error: &Error, result: &TestResult) -> Line {
    let mut text = Line::new().bad(format!("\n  {}", indent(&error.message)));
    if let Some(place) = error
        .location
        .as_ref()
        .filter(|place| place.line > 0 && (place.column > 0 || place.line != result.line))
    {
        text = text.dim(format!("  {place}"));
    }
    let is_guard =
        error.kind == ErrorKind::NeedsConfirmation || error.remedy == Some(Remedy::AllowProduction);
    match error.hint.as_deref().or(is_guard.then_some("Add --allow-production to send it.")) {
        Some(hint) => text.dim(format!("\n  {}", indent(hint))),
        None => text,
    }
}

fn of_check(check: &CheckResult, file: &str, with_place: bool) -> Line {
    let mut text = Line::new().bad(format!("\n  {}", check.name));
    if !check.message.is_empty() {
        text = text.plain(format!(": {}", indent(&shorten(&check.message, VALUE_BYTES))));
    }
    if with_place && let Some(line) = check.line {
        text = text.dim(format!("  {file}:{line}"));
    }
    for (label, value) in display::comparison(check, VALUE_BYTES) {
        text = text.dim(format!("\n    {label:<9}")).plain(value);
    }
    check
        .explanation
        .iter()
        .fold(text, |text, why| text.dim(format!("\n    {}", indent(&shorten(why, VALUE_BYTES)))))
}

/// Keeps a server's text from starting a line of its own, where a CI system would read it as a command.
fn indent(text: &str) -> String {
    text.trim_end().replace('\n', "\n  │ ")
}
