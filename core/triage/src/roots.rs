//! Failures that only follow from an earlier one.

use testpion_format::result::{Role, Status, TestResult};
use testpion_format::template;

use crate::case::{Case, is_status_check, wrote};
use crate::fact::Sign;
use crate::said::Said;
use crate::sent;

/// The path from which the step failed to extract this variable.
pub(crate) fn missed_extract<'a>(step: &'a TestResult, name: &str) -> Option<&'a str> {
    let start = format!("extract {name}: ");
    step.metadata.logs.iter().find_map(|line| line.strip_prefix(&start)?.strip_suffix(" matched nothing"))
}

/// The earlier failure of the same file that this one follows from.
pub(crate) fn root_of<'a>(
    case: &'a Case,
    extracts: &dyn Fn(&TestResult, &str) -> bool,
) -> Option<&'a TestResult> {
    let unsuccessful = || case.earlier.iter().rev().filter(|step| step.status != Status::Passed);
    let missed = &case.failure.metadata.unresolved_variables;
    if !missed.is_empty() {
        let source = unsuccessful().find(|step| missed.iter().any(|name| extracts(step, name)))?;
        return failure_behind(case, source);
    }
    // What never happened cannot be read, changed or deleted; and a login that failed opened no session.
    let said = case.said.as_ref();
    let is_absent =
        said.is_some_and(|said| said.status == Some(404) || matches!(said.meaning(), Some(Sign::SaidAbsent)));
    let is_anonymous = said.is_some_and(|said| {
        matches!(said.status, Some(401 | 403)) || said.meaning() == Some(Sign::SaidBadCredential)
    });
    let is_clean_up = case.failure.role == Role::Teardown
        || case.definition.as_ref().is_some_and(|test| test.written["finally"] == true);
    let fields = sent::fields(&case.failure);
    let written = case.definition.as_ref().map(|test| test.written.to_string()).unwrap_or_default();
    let is_placeholder = |field: &sent::SentField| {
        let is_meant = || written.contains(&format!("{}:null", serde_json::json!(field.key)));
        field.value == "undefined"
            || (field.value == "null" && !is_meant())
            || field.value.contains("%7B%7B")
            || field.value.contains("{{")
    };
    let sources = case.sources();
    let has_no_value = fields.iter().any(is_placeholder);
    let is_cause = |step: &&TestResult| {
        let was_refused = step.error.is_some() || Said::of(step).is_some();
        let is_lost_write =
            was_refused && !sent::only_reads(step) && !sent::is_login(step) && !may_be_refused(step);
        let is_about_it =
            || fields.iter().any(|field| wrote(step, field)) || same_address(step, &case.failure);
        match step.status {
            Status::Skipped => {
                is_clean_up
                    && said.is_some_and(|said| matches!(said.status, None | Some(400 | 404 | 409 | 422)))
            }
            _ if was_refused && sent::is_login(step) => is_anonymous,
            _ if has_no_value => sources.iter().any(|source| source.id == step.id),
            _ if is_lost_write && is_clean_up => is_absent || is_about_it(),
            _ => {
                is_lost_write
                    && !matches!(case.expected_status(), Some(401 | 403))
                    && (is_absent || said.is_none() && case.failure.error.is_none())
                    && is_about_it()
            }
        }
    };
    failure_behind(case, unsuccessful().find(is_cause)?)
}

/// Whether a step's own check allows a refusal, so that no later step can count on its write.
fn may_be_refused(step: &TestResult) -> bool {
    let checks = step.checks.iter().filter(|check| is_status_check(check));
    checks.flat_map(|check| &check.expected).any(|expected| {
        let allowed = expected.as_array().map_or(std::slice::from_ref(expected), Vec::as_slice);
        allowed.iter().any(|status| status == "4xx")
            || allowed.iter().all(|status| template::display(status).starts_with('4'))
    })
}

fn same_address(one: &TestResult, other: &TestResult) -> bool {
    let address = |result| sent::request_of(result).and_then(|request| request.url.split('?').next());
    let is_one_for_all =
        one.kind == "graphql" || sent::request_of(other).is_some_and(|request| request.method == "POST");
    !is_one_for_all && address(one).is_some() && address(one) == address(other)
}

/// The step itself if it failed, else the failure for which it was skipped.
fn failure_behind<'a>(case: &'a Case, step: &'a TestResult) -> Option<&'a TestResult> {
    let mut step = step;
    for _ in 0..case.earlier.len() {
        if step.status.is_failure() {
            return Some(step);
        }
        step = case.earlier.iter().find(|other| {
            other.status != Status::Passed && step.depends_on.iter().any(|id| id == other.step_id())
        })?;
    }
    None
}
