//! The `checks` verifier, and the safer forms of a check that pins a value.

use testpion_checks::{Subject, extract, select};
use testpion_format::check::{Check, CheckKind};
use testpion_format::{Value, template};
use testpion_privacy::{holds_mask, masked_type};
use testpion_triage::fix::{describe_check, evaluate};
use testpion_triage::{Format, is_volatile, type_name};

use super::Responses;
use crate::Problem;
use crate::proposal::{Change, Item, Level, Place, Verdict};

/// The item for a check, and what to tell the model if it can do better.
pub fn check_item(place: Option<&Place>, check: Check, responses: &Responses) -> (Item, Option<Problem>) {
    let item = |check: Check, verdict| {
        Item::new(title(&check), Change::AddCheck { place: place.cloned(), check }, verdict)
    };
    let (verdict, problem) = judge(&check, responses);
    let mut safer = Vec::new();
    if verdict.level != Level::Verified {
        let forms = safer_forms(&check, responses).into_iter().filter(|form| *form != check);
        safer.extend(
            forms
                .map(|form| item(form.clone(), judge(&form, responses).0))
                .filter(|form| form.verdict.level == Level::Verified),
        );
    }
    (Item { safer, ..item(check, verdict) }, problem)
}

fn title(check: &Check) -> String {
    describe_check(&check.keys().clone().into())
}

fn judge(check: &Check, responses: &Responses) -> (Verdict, Option<Problem>) {
    let failed = |why: &str, detail: String| {
        let verdict = Problem::new(why).quoting(&detail).to_string();
        (
            Verdict::new(Level::Failed, verdict),
            Some(Problem::new(format!("{} {why}", title(check))).quoting(detail)),
        )
    };
    let keys = Value::from(check.keys().clone());
    if let Some(error) = check.problem() {
        return failed(
            &format!("is not a valid check: {} {}", error.message, error.hint.unwrap_or_default()),
            String::new(),
        );
    }
    if holds_mask(&keys) {
        return failed("expects a masked placeholder, which is not the real value", String::new());
    }
    if template::has_placeholders(&keys) {
        return failed("uses a {{variable}}; write the value itself", String::new());
    }
    let Some(current) = &responses.current else {
        return (Verdict::new(Level::Caution, "no response to check against"), None);
    };
    match holds(check, current) {
        _ if responses.is_cut && check.reads_body() => {
            return (
                Verdict::new(Level::Failed, "cannot verify: only the start of the response was kept"),
                None,
            );
        }
        None => {
            return (
                Verdict::new(Level::Failed, "cannot verify: the value is masked in the stored response"),
                None,
            );
        }
        Some(Err(why)) => return failed("fails on the current response", why),
        Some(Ok(())) => {}
    }
    let earlier =
        responses.previous.as_ref().filter(|previous| previous.body.is_json() == current.body.is_json());
    let verdict = match (earlier.and_then(|previous| holds(check, previous)), pins_generated_value(check)) {
        // The safer forms answer this better than another call to the model would.
        (Some(Err(why)), _) => {
            Verdict::new(Level::Failed, format!("the value changes: on the previous response, {why}"))
        }
        (_, true) => Verdict::new(Level::Caution, "passes now, but pins a value that the server makes up"),
        (Some(Ok(())), _) => Verdict::new(Level::Verified, "passes on the current and the previous response"),
        (None, _) => Verdict::new(Level::Verified, "passes on the current response"),
    };
    (verdict, None)
}

/// `None` when the check reads a masked value, of which only the type is known.
fn holds(check: &Check, response: &Subject) -> Option<Result<(), String>> {
    let values = check.path().and_then(|path| select(path, response).ok()).unwrap_or_default();
    let hidden = values.iter().find_map(|value| masked_type(value.as_str()?));
    match (hidden, check.kind()) {
        (Some(kind), Some(CheckKind::Type)) if check.expected().is_some_and(|expected| expected == kind) => {
            Some(Ok(()))
        }
        (None, _) | (_, Some(CheckKind::Exists | CheckKind::NotExists)) => {
            let result = evaluate(check, response);
            Some(if result.passed { Ok(()) } else { Err(result.message) })
        }
        _ => None,
    }
}

fn pins_generated_value(check: &Check) -> bool {
    let pinned = if matches!(check.kind(), Some(CheckKind::Equals | CheckKind::Contains)) {
        check.path().zip(check.expected())
    } else {
        None
    };
    pinned.is_some_and(|(path, expected)| is_volatile(path, expected))
}

/// The strictest first.
fn safer_forms(check: &Check, responses: &Responses) -> Vec<Check> {
    let found = check
        .path()
        .zip(responses.current.as_ref())
        .and_then(|(path, response)| Some((path, extract(path, response).ok()??)));
    let Some((path, value)) = found else { return Vec::new() };
    let form = |kind: &str| Check::new(kind).with("path", path);
    let kind = value.as_str().and_then(masked_type).unwrap_or_else(|| type_name(&value));
    let format = Format::of_value(&value).map(|format| form("regex").with("pattern", format.pattern()));
    format.into_iter().chain([form("type").with("expected", kind), form("exists")]).collect()
}
