//! Fixes that steady a step and leave its checks alone: waiting, more time, order, retries.

use serde_json::json;
use testpion_format::file::TestFile;
use testpion_format::result::CheckResult;
use testpion_format::{ErrorKind, Value, template};

use super::edit::linted;
use super::{Change, Fix, Level, NotMade, Verdict};
use crate::case::{Case, is_equality, is_status_check, is_time_limit};
use crate::fact::Sign;
use crate::facts::unfinished::unfinished_field;
use crate::outline::Trouble;
use crate::values::{is_unfinished, leaves};

pub const MAX_RETRIES: u64 = 2;
const MAX_TIMEOUT_MS: u64 = 300_000;
const RETRY_WARNING: &str = "a retry: the failure can still come back, and a real one is retried too";

impl Fix {
    fn step(case: &Case, keys: Vec<String>, value: Value, verdict: Verdict) -> Result<Self, NotMade> {
        let test = case.definition.as_ref().ok_or(NotMade::Undefined)?;
        if test.place.is_saved_request() {
            return Err("a saved request has no such setting: save it as a test first".into());
        }
        let title = format!("{}: {} on {}", test.place.file, keys.join("."), test.place.id);
        let change = Change::Step { place: test.place.clone(), keys, value };
        linted(test, &change)?;
        Ok(Self::new(title, change, verdict))
    }

    /// Sends the request again until `condition` holds.
    pub fn until(case: &Case, condition: &str) -> Result<Self, NotMade> {
        let verdict = match case.status() {
            Some(500..) | None => {
                Verdict::new(Level::MayHide, "waiting out an error is a retry with no limit")
            }
            Some(_) if !case.only_reads() && !was_turned_away(case) => {
                Verdict::new(Level::MayHide, "it would repeat a request that changes data")
            }
            Some(_) => Verdict::new(Level::Verified, "parsed · linted · every check stays"),
        };
        let every = if case.status() == Some(429) { "500ms" } else { "200ms" };
        Self::step(
            case,
            vec!["until".into()],
            json!({ "if": condition, "every": every, "timeout": "10s" }),
            verdict,
        )
    }

    /// Lets a step that reads a result too early ask again until it is there.
    pub(crate) fn wait(case: &Case) -> Option<Self> {
        let failed = || case.failure.failed_checks();
        let is_state = |check: &&CheckResult| {
            check
                .path
                .as_deref()
                .zip(check.actual.as_ref())
                .is_some_and(|(path, actual)| is_unfinished(path, actual))
        };
        let by_check = |check: &CheckResult| condition_of(case, check);
        let by_state = || {
            let (path, state) = unfinished_field(case)?;
            let before = case.passing_body.as_ref().map(leaves).unwrap_or_default();
            let done = before.iter().find(|leaf| leaf.path == path).map(|leaf| leaf.value);
            match done {
                _ if !case.body_text().trim_start().starts_with(['{', '[']) => {
                    Some(format!("!text.includes({})", literal(&format!(">{}<", state.as_str()?).into())?))
                }
                Some(done) => Some(format!("{path} == {}", literal(done)?)),
                None => Some(format!("{path} != {}", literal(&state)?)),
            }
        };
        let first = failed().find(|check| is_status_check(check)).or_else(|| failed().find(is_state));
        let condition = first.and_then(by_check).or_else(by_state).or_else(|| failed().find_map(by_check))?;
        Self::until(case, &condition).ok()
    }

    pub fn timeout(case: &Case, ms: u64) -> Result<Self, NotMade> {
        let test = case.definition.as_ref().ok_or(NotMade::Undefined)?;
        let timed_out = case.failure.error.as_ref().is_some_and(|error| error.kind == ErrorKind::Timeout);
        if !timed_out || ms > MAX_TIMEOUT_MS || (ms as f64) <= case.failure.duration_ms {
            return Err("a longer timeout helps only a step that timed out, and is at most 5 minutes".into());
        }
        let key = ["timeout", "timeout_ms"].into_iter().find(|key| test.written.get(key).is_some());
        let verdict = Verdict::new(Level::Caution, "parsed · linted · a slower API now goes unnoticed");
        Self::step(case, vec![key.unwrap_or("timeoutMs").into()], ms.into(), verdict)
    }

    pub fn retry(case: &Case, times: u64) -> Result<Self, NotMade> {
        let own = case.definition.as_ref().and_then(|test| test.written["retries"].as_u64()).unwrap_or(0);
        if own >= times.clamp(1, MAX_RETRIES) {
            return Err("the step has that many retries already".into());
        }
        // An error that passes is worth a second try; a wrong answer is not, nor a write that may have been made.
        let is_safe = Trouble::of(&case.failure).is_some() && (case.only_reads() || was_turned_away(case));
        let level = if is_safe { Level::Caution } else { Level::MayHide };
        Self::step(
            case,
            vec!["retries".into()],
            times.clamp(1, MAX_RETRIES).into(),
            Verdict::new(level, RETRY_WARNING),
        )
    }

    /// A generous limit for a flaky step that only ever fails by being slow.
    pub(crate) fn more_time(case: &Case) -> Option<Self> {
        let took = case.failure.latency_ms.unwrap_or(case.failure.duration_ms);
        let generous = |factor: f64| ((took * factor / 1000.0).ceil() as u64).max(1) * 1000;
        if let Some(waited) = case.failure.metadata.waited_ms {
            let verdict = Verdict::new(Level::Caution, "parsed · linted · slower work now goes unnoticed");
            let longer = format!("{}s", (waited / 200).clamp(10, MAX_TIMEOUT_MS / 1000));
            return Self::step(case, vec!["until".into(), "timeout".into()], longer.into(), verdict).ok();
        }
        let (Some(check), true) = (case.main_check(), case.failure.failed_checks().all(is_time_limit)) else {
            return Self::timeout(case, generous(5.0).min(MAX_TIMEOUT_MS)).ok();
        };
        let mut new = case.written(check)?.clone();
        let key = if new.get("max").is_some() { "max" } else { "expected" };
        new[key] = generous(2.0).into();
        let fix = Self::check(case, check.index? as usize, new)
            .ok()
            .filter(|fix| fix.verdict.level != Level::Failed)?;
        let verdict = Verdict::new(
            Level::Caution,
            "passes on the failing and the passing response · a slower API now goes unnoticed",
        );
        Some(Self { verdict, ..fix })
    }

    /// Waits for the step of the same file that extracts the variable that was missing.
    pub(crate) fn order(case: &Case) -> Option<Self> {
        let test = case.definition.as_ref()?;
        let steps = TestFile::load(&test.text, &test.place.file).ok()?.steps;
        let missed = &case.failure.metadata.unresolved_variables;
        let source = steps.iter().find(|step| missed.iter().any(|name| step.extract.contains_key(name)))?;
        let mut waits = steps.iter().find(|step| step.id == test.place.id)?.depends_on.clone();
        if waits.contains(&source.id) {
            return None;
        }
        waits.push(source.id.clone());
        let verdict = Verdict::new(Level::Verified, "parsed · linted · every check stays");
        Self::step(case, vec!["dependsOn".into()], waits.into(), verdict).ok()
    }
}

/// Whether the API says that it did not carry the request out, and that it may be sent again.
fn was_turned_away(case: &Case) -> bool {
    case.said.as_ref().is_some_and(|said| {
        matches!(said.status, Some(425 | 429 | 503))
            || matches!(said.meaning(), Some(Sign::SaidNotReady | Sign::SaidContention | Sign::SaidRateLimit))
    })
}

/// A value as an expression. A response's text must never become code or a template.
fn literal(value: &Value) -> Option<String> {
    match value {
        Value::String(text)
            if text.chars().all(|letter| letter.is_alphanumeric() || " -_<>.:@/".contains(letter)) =>
        {
            Some(format!("'{text}'"))
        }
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The failed check as a condition to wait for.
fn condition_of(case: &Case, check: &CheckResult) -> Option<String> {
    if is_status_check(check) {
        return Some(format!("status == {}", case.expected_status()?));
    }
    let written = case.written(check)?;
    let is_plain = |path: &&str| {
        path.starts_with('$')
            && path.chars().all(|letter| letter.is_ascii_alphanumeric() || "$._[]".contains(letter))
            && !path.contains("..")
    };
    let path = check.path.as_deref().filter(is_plain)?;
    let value = |key: &str| {
        let value = written.get(key)?;
        value
            .as_str()
            .filter(|text| template::lone(text).is_some())
            .map(str::to_owned)
            .or_else(|| literal(value))
    };
    match check.kind.as_str() {
        _ if is_equality(check) => Some(format!("{path} == {}", value("expected")?)),
        "greater-than" => Some(format!("{path} > {}", value("expected")?)),
        "length" => Some(format!("{path}.length >= {}", value("min").or_else(|| value("expected"))?)),
        "threshold" => Some(format!("{path} >= {}", value("min")?)),
        "exists" | "type" | "regex" => Some(format!("{path} != null")),
        _ => None,
    }
}
