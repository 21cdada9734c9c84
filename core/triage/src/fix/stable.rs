//! Other ways to write a check that pins a value.

use serde_json::json;
use testpion_checks::is_left_out;
use testpion_format::result::CheckResult;
use testpion_format::{Value, template};
use testpion_privacy::holds_mask;

use super::Drift;
use crate::case::{Case, is_equality};
use crate::values::{Format, brief, field_name, leaves, plain_path, type_name};

/// `equals $.total = 2`
pub fn describe_check(check: &Value) -> String {
    let field = |key| check.get(key).and_then(Value::as_str);
    let mut words: Vec<String> =
        ["type", "path", "header"].into_iter().filter_map(field).map(str::to_owned).collect();
    for (key, sign) in [("expected", "="), ("pattern", "~"), ("min", "≥"), ("max", "≤")] {
        words.extend(check.get(key).map(|value| format!("{sign} {}", brief(value))));
    }
    words.join(" ")
}

/// Forms that survive a change of the value, the strictest first, and last the value as it is now.
pub fn safer_forms(case: &Case, failed: &CheckResult) -> Vec<Value> {
    let (Some(written), Some(actual)) = (case.written(failed), &failed.actual) else { return Vec::new() };
    let form = |kind: &str, key: &str, value: Value| {
        let mut check = json!({ "type": kind });
        for kept in ["name", "path"].into_iter().filter(|kept| written.get(kept).is_some()) {
            check[kept] = written[kept].clone();
        }
        if !key.is_empty() {
            check[key] = value;
        }
        check
    };
    let drift = Drift::of(case, failed);
    let mut forms = Vec::new();
    if let Some(Drift::ListGrew { from }) = drift {
        forms.push(form(if failed.kind == "length" { "length" } else { "threshold" }, "min", from.into()));
    }
    if is_equality(failed) && failed.path.is_some() && failed.kind != "xpath" {
        forms
            .extend(Format::of_value(actual).map(|format| form("regex", "pattern", format.pattern().into())));
        if matches!(drift, Some(Drift::ListGrew { .. })) {
            forms.push(form("greater-than", "expected", 0.into()));
        }
        forms.push(form(
            "type",
            "expected",
            if actual.is_u64() { "integer" } else { type_name(actual) }.into(),
        ));
        forms.push(form("exists", "", Value::Null));
    }
    if matches!(drift, Some(Drift::Generated { .. })) && matches!(failed.kind.as_str(), "header" | "xpath") {
        let mut present = written.clone();
        present.as_object_mut().map(|keys| keys.shift_remove("expected"));
        forms.push(present);
    }
    if drift.is_none() || matches!(drift, Some(Drift::ListGrew { .. })) {
        forms.extend(current_value(case, failed));
    }
    forms
}

/// The check as written, expecting what the API answers now, or looking where a renamed field went.
pub(super) fn current_value(case: &Case, failed: &CheckResult) -> Option<Value> {
    let mut check = case.written(failed)?.clone();
    if failed.actual.is_none() && !template::has_placeholders(&check) {
        check["path"] = moved_to(case, failed)?.into();
        return Some(check);
    }
    check.get("expected")?;
    let pins_one_value =
        is_equality(failed) || matches!(failed.kind.as_str(), "length" | "status" | "http-status");
    if !pins_one_value || template::has_placeholders(&check) {
        return None;
    }
    // A response's text must never become a template, and a mask is not the real value.
    let is_usable =
        |actual: &&Value| !template::has_placeholders(actual) && !holds_mask(actual) && !is_left_out(actual);
    check["expected"] = failed.actual.as_ref().filter(is_usable)?.clone();
    Some(check)
}

/// The one new field that has the name of the field that is gone, or the value that it had.
fn moved_to(case: &Case, failed: &CheckResult) -> Option<String> {
    let path = failed.path.as_deref()?;
    let before = case.passing_body.as_ref().map(leaves).unwrap_or_default();
    let pinned = if is_equality(failed) { failed.expected.as_ref() } else { None };
    let was = before
        .iter()
        .find(|leaf| plain_path(&leaf.path) == plain_path(path))
        .map(|leaf| leaf.value)
        .or(pinned);
    let mut added = leaves(case.body.as_ref()?);
    added.retain(|leaf| !leaf.path.contains("{{") && before.iter().all(|old| old.path != leaf.path));
    let by_name = added
        .iter()
        .filter(|leaf| leaf.name == field_name(path) && pinned.is_none_or(|pinned| pinned == leaf.value));
    // Many fields are true, or 0.
    let by_value =
        added.iter().filter(|leaf| Some(leaf.value) == was && !leaf.value.is_boolean() && *leaf.value != 0);
    let mut candidates = [by_name.collect::<Vec<_>>(), by_value.collect()].into_iter();
    candidates.find(|found| found.len() == 1).map(|found| found[0].path.clone())
}
