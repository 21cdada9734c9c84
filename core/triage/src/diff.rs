//! What differs between a passing response and a failing one.

use std::fmt;

use serde::{Deserialize, Serialize};
use testpion_format::Value;
use testpion_format::json_path::member;
use testpion_format::result::RecordedResponse;

use crate::values::{self, brief};

const MAX_CHANGES: usize = 200;
/// Headers that differ between any two responses.
const RESTLESS_HEADERS: &[&str] = &[
    "date",
    "content-length",
    "etag",
    "last-modified",
    "expires",
    "age",
    "set-cookie",
    "location",
    "traceparent",
    "cf-ray",
    "server-timing",
    "x-response-time",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// A JSONPath, or a header's name.
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Change {
    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }

    /// An id, a time or a token with a new value of the same type.
    pub(crate) fn is_routine(&self) -> bool {
        self.before.as_ref().zip(self.after.as_ref()).is_some_and(|(before, after)| {
            values::type_name(before) == values::type_name(after) && values::is_volatile(&self.path, after)
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => {
                write!(f, "{} changed from {} to {}", self.path, brief(before), brief(after))
            }
            _ => write!(f, "{} {}", self.path, self.verb()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Difference {
    /// Before and after, when they differ.
    pub status: Option<(u16, u16)>,
    pub headers: Vec<Change>,
    /// Routine changes come last.
    pub body: Vec<Change>,
    /// Both bodies were recorded whole, so an empty `body` means that they are the same.
    pub bodies_compared: bool,
}

impl Difference {
    pub fn between(passing: &RecordedResponse, failing: &RecordedResponse) -> Self {
        let bodies = body_value(passing).zip(body_value(failing));
        let mut body = Vec::new();
        if let Some((before, after)) = &bodies {
            compare("$", Some(before), Some(after), &mut body);
        }
        body.sort_by_key(Change::is_routine);
        Self {
            status: (passing.status != failing.status).then_some((passing.status, failing.status)),
            headers: header_changes(passing, failing),
            body,
            bodies_compared: bodies.is_some(),
        }
    }

    /// The changes that are worth showing, each as what passed and what failed.
    pub fn telling(&self) -> Vec<Change> {
        const SHOWN: usize = 6;
        let status = |(before, after): (u16, u16)| Change {
            path: "status".into(),
            before: Some(before.into()),
            after: Some(after.into()),
        };
        let mut changes = Vec::from_iter(self.status.map(status));
        if self.status.is_none_or(|(before, after)| before / 100 == after / 100) {
            changes.extend(self.body.iter().filter(|change| !change.is_routine()).take(SHOWN).cloned());
        }
        changes.extend(self.headers.iter().take(2).cloned());
        for value in changes.iter_mut().flat_map(|change| [&mut change.before, &mut change.after]).flatten() {
            if value.to_string().len() > 2 * brief(value).len() {
                *value = brief(value).into();
            }
        }
        changes
    }

    pub fn is_empty(&self) -> bool {
        self.status.is_none() && self.headers.is_empty() && self.body.is_empty()
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 4;
        let mut parts: Vec<String> = Vec::new();
        parts.extend(self.status.map(|(before, after)| format!("status {before} → {after}")));
        parts.extend(self.headers.iter().take(2).map(|change| format!("header {change}")));
        // Beside another status the body is an error page, whose fields say nothing new.
        if self.status.is_none_or(|(before, after)| before / 100 == after / 100) {
            parts.extend(self.body.iter().take(SHOWN).map(Change::to_string));
            if self.body.len() > SHOWN {
                parts.push(format!("{} more", self.body.len() - SHOWN));
            }
            if !self.bodies_compared {
                parts.push("the bodies were not both recorded in full".into());
            }
        }
        if parts.is_empty() { f.write_str("nothing in the response") } else { f.write_str(&parts.join("; ")) }
    }
}

/// The body as a value; nothing when it was not recorded whole.
pub fn body_value(response: &RecordedResponse) -> Option<Value> {
    let body = response.body.as_ref().filter(|body| !body.cut && !body.binary)?;
    read_body(&body.text)
}

/// JSON as it is, XML as the same tree of names and texts, and anything else as one text.
pub(crate) fn read_body(text: &str) -> Option<Value> {
    let xml = || {
        let document = roxmltree::Document::parse(text).ok()?;
        let root = document.root_element();
        let is_data = !root.tag_name().name().eq_ignore_ascii_case("html")
            && root.children().any(|node| node.is_element());
        is_data.then(|| serde_json::json!({ root.tag_name().name(): element_value(root, 0) }))
    };
    let value = serde_json::from_str(text).ok().or_else(xml).unwrap_or_else(|| text.into());
    (!text.is_empty()).then_some(value)
}

fn element_value(element: roxmltree::Node, depth: usize) -> Value {
    const DEEPEST: usize = 32;
    let text = element.text().unwrap_or_default().trim();
    let mut fields: testpion_format::Map = element
        .attributes()
        .map(|attribute| (attribute.name().to_owned(), attribute.value().into()))
        .collect();
    let children: Vec<_> = element.children().filter(|node| node.is_element() && depth < DEEPEST).collect();
    if children.is_empty() && (fields.is_empty() || !text.is_empty()) {
        return text.into();
    }
    for child in children {
        let value = element_value(child, depth + 1);
        match fields.get_mut(child.tag_name().name()) {
            Some(Value::Array(items)) => items.push(value),
            Some(first) => *first = Value::Array(vec![first.take(), value]),
            None => drop(fields.insert(child.tag_name().name().to_owned(), value)),
        }
    }
    fields.into()
}

fn header_changes(passing: &RecordedResponse, failing: &RecordedResponse) -> Vec<Change> {
    if passing.headers.is_empty() || failing.headers.is_empty() {
        return Vec::new();
    }
    let names = passing.headers.iter().chain(&failing.headers).map(|(name, _)| name.to_lowercase());
    let names: std::collections::BTreeSet<String> = names.collect();
    names
        .into_iter()
        .filter(|name| {
            !RESTLESS_HEADERS.contains(&name.as_str()) && !name.ends_with("id") && !name.contains("ratelimit")
        })
        .map(|path| {
            let [before, after] = [passing, failing].map(|response| response.header(&path).map(Value::from));
            Change { path, before, after }
        })
        .filter(|change| change.before != change.after)
        .collect()
}

fn compare(path: &str, before: Option<&Value>, after: Option<&Value>, changes: &mut Vec<Change>) {
    if changes.len() >= MAX_CHANGES || before == after {
        return;
    }
    match (before, after) {
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                compare(&member(path, key), before.get(key), after.get(key), changes);
            }
        }
        (Some(Value::Array(before)), Some(Value::Array(after))) => {
            for index in 0..before.len().max(after.len()) {
                compare(
                    &testpion_format::json_path::item(path, index),
                    before.get(index),
                    after.get(index),
                    changes,
                );
            }
        }
        _ => changes.push(Change { path: path.to_owned(), before: before.cloned(), after: after.cloned() }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::response;

    #[test]
    fn changes_name_their_paths_with_routine_ones_last() {
        let passing = response(200, &json!({ "id": 1, "items": [1], "a b": 2, "total": 1 }));
        let failing = response(200, &json!({ "id": 2, "items": [1, 2], "total": 2 }));
        assert_eq!(
            Difference::between(&passing, &failing).to_string(),
            r#"$.items[1] added; $["a b"] removed; $.total changed from 1 to 2; $.id changed from 1 to 2"#
        );
    }

    #[test]
    fn a_cut_body_is_not_called_unchanged() {
        let mut failing = response(200, &json!({}));
        failing.body.as_mut().unwrap().cut = true;
        assert!(!Difference::between(&response(200, &json!({})), &failing).bodies_compared);
    }
}
