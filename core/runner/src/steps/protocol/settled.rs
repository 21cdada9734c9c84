//! Whether a step that listens can stop: messages are only ever added, so some verdicts are final.

use std::sync::LazyLock;

use regex::Regex;
use testpion_checks::{JsonPath, Subject, evaluate, extract};
use testpion_format::check::{Check, CheckKind};
use testpion_script::Event;

use super::super::Attempt;

/// A path into one message, counted from the start.
static ONE_MESSAGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:\$\.)?(?:received|messages)\[\d+\]").expect("the pattern is valid"));

/// Scripts, expressions and later steps may read anything, and a step that asks nothing is there to listen.
pub fn may_settle(attempt: &Attempt<'_>) -> bool {
    let step = attempt.step;
    let asks = !step.assertions.is_empty() || !step.extract.is_empty();
    asks && !attempt.task.links().response_is_read
        && !attempt.has_scripts(Event::Test)
        && step.until.is_none()
}

pub fn is_settled(attempt: &Attempt<'_>, subject: &Subject) -> bool {
    let step = attempt.step;
    // An extract takes the first match, so a later one changes nothing.
    let has_first =
        |path: &str| is_plural(path) && is_growing(path) && matches!(extract(path, subject), Ok(Some(_)));
    let finds = |path: &str| is_in_fixed_part(path, subject) || has_first(path);
    step.extract.values().all(|path| finds(path))
        && step.assertions.iter().all(|check| {
            cannot_change(check, subject)
                || (stays_passed(check) && evaluate(check, subject, &attempt.context()).passed)
        })
}

/// `count` of `$.count`, `count[0]` or `count.more`.
pub fn first_field(path: &str) -> &str {
    path.trim_start_matches(['$', '.']).split(['.', '[']).next().unwrap_or_default()
}

fn cannot_change(check: &Check, subject: &Subject) -> bool {
    match check.kind() {
        Some(CheckKind::Status | CheckKind::Header) => true,
        Some(CheckKind::Latency) => is_in_fixed_part("received[0]", subject),
        _ => check.path().is_some_and(|path| is_in_fixed_part(path, subject)),
    }
}

/// Within a message that has come, or in what is known once connected.
fn is_in_fixed_part(path: &str, subject: &Subject) -> bool {
    let has_come = |message: regex::Match| matches!(extract(message.as_str(), subject), Ok(Some(_)));
    path == "$status"
        || path.starts_with("$headers")
        || first_field(path) == "connected"
        || ONE_MESSAGE.find(path).is_some_and(has_come)
}

/// Whether matches of the path stay matches. One that counts from the end, or compares with the whole, loses them.
fn is_growing(path: &str) -> bool {
    let rest = path.trim_start_matches('$');
    (is_plural(path) || matches!(rest.trim_start_matches('.'), "received" | "messages"))
        && !["[-", ":-", ",-", "$", "{{"].iter().any(|sign| rest.contains(sign))
}

fn is_plural(path: &str) -> bool {
    JsonPath::parse(path).is_ok_and(|path| path.is_plural())
}

fn stays_passed(check: &Check) -> bool {
    let has_only_floor = || check.get("expected").is_none() && check.get("max").is_none();
    let counted = check
        .path()
        .and_then(|path| path.strip_suffix(".length"))
        .is_some_and(|list| matches!(list.trim_start_matches(['$', '.']), "received" | "messages"));
    match check.kind() {
        Some(CheckKind::Contains | CheckKind::Exists) => check.path().is_none_or(is_growing),
        Some(CheckKind::Length) => has_only_floor() && check.path().is_some_and(is_growing),
        Some(CheckKind::GreaterThan) => counted,
        Some(CheckKind::Threshold) => counted && check.get("max").is_none(),
        _ => false,
    }
}
