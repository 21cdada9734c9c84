//! A failed check as a place in the answer, with what was wanted and what was there.

use testpion_format::result::CheckResult;
use testpion_format::{Value, template};

use crate::case::{Case, is_equality};
use crate::values::plain_path;

pub(crate) struct Mismatch<'a> {
    pub check: &'a CheckResult,
    /// A JSONPath, an XPath or a header's name.
    pub path: String,
    /// The one value that would have passed, if the check asks for one.
    pub expected: Option<Value>,
    /// Absent when nothing is there.
    pub actual: Option<Value>,
    /// The expectation is written in the test, and does not come from a variable.
    pub is_literal: bool,
}

pub(crate) fn mismatches(case: &Case) -> Vec<Mismatch<'_>> {
    case.failure.failed_checks().flat_map(|check| of_check(case, check)).collect()
}

pub(crate) fn of_check<'a>(case: &'a Case, check: &'a CheckResult) -> Vec<Mismatch<'a>> {
    let written = case.written(check);
    let is_literal = written.is_none_or(|written| !template::has_placeholders(written));
    let changes = case.difference.iter().flat_map(|difference| &difference.body);
    if check.kind == "header" {
        let name = written.and_then(|written| written.get("header").or(written.get("name"))?.as_str());
        let path = name.unwrap_or_default().to_owned();
        let actual = case.failure.response().and_then(|response| response.header(&path)).map(Value::from);
        return vec![Mismatch { check, path, expected: check.expected.clone(), actual, is_literal }];
    }
    if let Some(path) = check.path.as_ref()
        && !matches!(check.kind.as_str(), "snapshot" | "json-schema")
    {
        let expected = if is_equality(check) || matches!(check.kind.as_str(), "contains" | "length") {
            check.expected.clone()
        } else {
            None
        };
        let mut actual = check.actual.clone();
        // A type check records the type, and not the value.
        if check.kind == "type" && actual.is_some() {
            let change = changes.clone().find(|change| plain_path(&change.path) == plain_path(path));
            actual = change.and_then(|change| change.after.clone()).or(actual);
        }
        return vec![Mismatch { check, path: path.clone(), expected, actual, is_literal }];
    }
    // A script or a snapshot names no path, but its message quotes the value that changed.
    let is_quoted = |value: &Option<Value>| {
        let text = value.as_ref().map_or("undefined".into(), template::display);
        let mut words = check.message.split(|letter: char| letter.is_whitespace() || "'\",".contains(letter));
        words.any(|word| word == text) || (text.len() > 5 && check.message.contains(&*text))
    };
    let script = case.definition.as_ref().and_then(|test| test.script()).map_or("", |(_, code)| code);
    let quoted = changes
        .filter(|change| check.kind != "status" && change.before.is_some() && is_quoted(&change.after));
    let mismatch = |change: &crate::diff::Change| Mismatch {
        check,
        path: change.path.clone(),
        expected: if is_quoted(&change.before) { change.before.clone() } else { None },
        actual: change.after.clone(),
        is_literal: check.kind == "snapshot"
            || change.before.as_ref().is_some_and(|value| script.contains(&*template::display(value))),
    };
    quoted.take(3).map(mismatch).collect()
}
