//! A bug report for the API's owners, made only of what the run recorded, which is already masked.

use std::fmt::Write;

use super::{Change, Fix, Level, Verdict};
use crate::analysis::Diagnosed;
use crate::finding::last_pass_line;
use crate::values::shorten;

const MAX_BODY_BYTES: usize = 1_000;

pub fn bug_report(run_id: &str, group: &Diagnosed) -> Option<Fix> {
    let case = group.cases.first()?;
    let (request, endpoint) = (case.request()?, group.signature.endpoint.as_ref()?);
    let mut text =
        format!("{endpoint}: {}\n\nRequest: {} {}\n", group.cause.title, request.method, request.url);
    if let Some(body) = &request.body {
        let _ = writeln!(text, "Request body: {}", shorten(&body.text, MAX_BODY_BYTES));
    }
    for check in case.failure.failed_checks() {
        let _ = writeln!(text, "Failed check: {}: {}", check.name, check.message);
    }
    if let Some(status) = case.status() {
        let _ =
            writeln!(text, "Status: {status}\nResponse body: {}", shorten(case.body_text(), MAX_BODY_BYTES));
    }
    let failures = testpion_format::words::count(group.count, "failure");
    let _ = writeln!(
        text,
        "Seen in run {run_id}: {failures}, such as \"{}\" ({})",
        case.failure.name, case.failure.file
    );
    if let Some(pass) = &case.last_pass {
        let changes = case.difference.as_ref().map(|difference| format!("; changed since: {difference}"));
        let _ = writeln!(text, "{}{}", last_pass_line(pass), changes.unwrap_or_default());
    }
    let verdict = match case.difference.as_ref().filter(|difference| !difference.is_empty()) {
        Some(_) => Verdict::new(Level::Verified, "shows what changed since the last pass"),
        None => Verdict::new(Level::Caution, "no change since a passing run is on record"),
    };
    Some(Fix::new(format!("Bug report: {endpoint}"), Change::Note(text), verdict).in_group(&group.id))
}
