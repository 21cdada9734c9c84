//! Trying a changed check on the recorded responses.

use serde::{Deserialize, Serialize};
use testpion_checks::{Body, Context, Subject};
use testpion_format::check::{Check, CheckKind};
use testpion_format::result::{CheckResult, TestResult};
use testpion_format::{Map, Value, template};
use testpion_privacy::holds_mask;

use super::Drift;
use crate::case::Case;

/// How far a fix can be trusted. The first two are ticked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Verified,
    /// Safe to apply, with something to know.
    Caution,
    /// It may turn a real regression green, so only the user can choose it.
    MayHide,
    Failed,
}

/// What verifying a fix found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub level: Level,
    pub text: String,
}

impl Verdict {
    pub fn new(level: Level, text: impl Into<String>) -> Self {
        Self { level, text: text.into() }
    }
}

/// The verdict on putting `new` in the place of the check `failed`.
pub(super) fn check(case: &Case, failed: &CheckResult, new: &Value) -> Verdict {
    let refuse = |text: &str| Verdict::new(Level::Failed, text);
    let Ok(check) = Check::deserialize(new) else {
        return refuse("a check is a map, such as { type: exists, path: $.id }");
    };
    if let Some(problem) = check.problem() {
        return refuse(&problem.message);
    }
    let names_file = ["spec", "schema"].iter().any(|key| check.get(key).is_some_and(Value::is_string));
    if check.is_scored() || names_file || template::has_placeholders(new) || holds_mask(new) {
        return refuse("cannot verify a check that needs a variable, a file, a model or a masked value");
    }
    let Some(response) = subject(&case.failure) else {
        return refuse("there is no response to check against");
    };
    let outcome = evaluate(&check, &response);
    let reads_body = check.reads_body();
    let reads_value = !matches!(check.kind(), Some(CheckKind::Type | CheckKind::Exists));
    if (reads_body && case.body.is_none()) || (reads_value && outcome.actual.as_ref().is_some_and(holds_mask))
    {
        return Verdict::new(Level::MayHide, "cannot verify: the recorded value is masked or cut");
    }
    if !outcome.passed {
        return refuse(&format!("fails on the failing response: {}", outcome.message));
    }
    if response.status >= 500
        || (matches!(response.status, 401 | 403) && case.passing_status() != case.status())
    {
        return refuse(&format!("it would accept a {} as a pass", response.status));
    }
    let is_expected_error = case.expected_status().is_some_and(|status| status >= 400);
    if response.status >= 400 && !is_expected_error && crate::outline::is_health_check(&case.failure) {
        return refuse(&format!("a health check must not accept a {}", response.status));
    }
    let passes_on = |status, body| {
        evaluate(&check, &Subject { status, body: Body::new(body), ..Subject::default() }).passed
    };
    let accepts_nothing = passes_on(200, "") && passes_on(500, "<html><h1>Internal Server Error</h1></html>");
    if accepts_nothing || (passes_on(200, "{}") && passes_on(500, "{}")) {
        return refuse("accepts any response, even an empty body or an error page");
    }
    let on_last_pass =
        if reads_body && case.passing_body.is_none() { None } else { case.passing().and_then(subject) };
    let on_last_pass = on_last_pass.map(|response| evaluate(&check, &response).passed);
    let keeps_subject = check.path() == failed.path.as_deref() && !passes_on(response.status, "{}");
    let drift = if keeps_subject { Drift::of(case, failed) } else { None };
    match (on_last_pass, drift) {
        (Some(false), _) => Verdict::new(
            Level::MayHide,
            "would have failed on the last passing response: it follows an API change, so accept it only if that is intended",
        ),
        (_, None) => Verdict::new(
            Level::MayHide,
            "passes on the failing response, but nothing shows that the value is generated or test data: it may hide a regression",
        ),
        (Some(true), Some(_)) => {
            Verdict::new(Level::Verified, "passes on the failing response and on the last passing one")
        }
        (None, Some(drift)) => {
            Verdict::new(Level::Verified, format!("passes on the failing response; {}", drift.describe()))
        }
    }
}

/// Whether the check passes on the failing response, which is on record whole.
pub(super) fn holds(case: &Case, check: &Value) -> bool {
    let is_whole =
        case.body.is_some() || case.failure.response().is_some_and(|response| response.body.is_none());
    let outcome = Check::deserialize(check)
        .ok()
        .zip(subject(&case.failure))
        .map(|(check, subject)| evaluate(&check, &subject));
    is_whole
        && outcome.is_some_and(|outcome| outcome.passed && !outcome.actual.as_ref().is_some_and(holds_mask))
}

fn subject(result: &TestResult) -> Option<Subject> {
    Some(Subject { latency_ms: result.latency_ms, ..Subject::from_exchange(result.exchange.as_ref()?)? })
}

pub fn evaluate(check: &Check, subject: &Subject) -> CheckResult {
    testpion_checks::evaluate(
        check,
        subject,
        &Context { variables: &Map::new(), files: &Default::default(), folder: "".as_ref() },
    )
}
