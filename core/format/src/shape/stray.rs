//! Keys that a test file has and no run would read. Dropping one could pass a broken API, so the
//! loader refuses the first, and lint lists them all.

use super::catalog::{part, step_fields};
use super::{Family, Field, Shape};
use crate::file::FILE_KEYS;
use crate::step::{Action, Step, StepType, protocol, step_type};
use crate::yaml::Node;
use crate::{Error, Map, Value, words};

/// Other tools' words, and the keys of ours that they may stand for.
const FOREIGN: &[(&[&str], &[&str])] = &[
    (&["steps", "requests", "cases"], &["tests"]),
    (&["needs", "after", "requires"], &["dependsOn"]),
    (&["assert", "asserts", "expect", "expects", "expectations", "validate", "verify"], &["assertions"]),
    (&["capture", "captures", "save"], &["extract"]),
    (&["test", "postResponseScript", "postRequestScript", "afterResponse"], &["testScript"]),
    (
        &["value", "equals", "is", "code", "status", "statusCode", "oneOf", "contains", "expect"],
        &["expected"],
    ),
    (&["jsonPath", "field", "selector"], &["path"]),
    (&["file", "schemaFile", "schemaPath"], &["schema", "spec", "value"]),
    (&["minimum", "atLeast", "minLength", "minItems"], &["min"]),
    (&["maximum", "atMost", "maxLength", "maxItems"], &["max"]),
    (&["regex", "matches"], &["pattern"]),
    (&["key"], &["header"]),
    (&["type"], &["kind"]),
    (&["description", "message", "title"], &["name"]),
];

/// Keys of a step under which people write the status that they expect.
pub const STATUS_KEYS: &[&str] =
    &["status", "statusCode", "expectedStatus", "expectStatus", "expected_status"];

/// The keys that hold code or checks for a response, which a condition step never has.
const EXAMINING: &[&str] =
    &["assertions", "evaluators", "testScript", "extract", "until", "repeat", "forEach"];

/// A key that would be dropped.
#[derive(Clone, Debug, PartialEq)]
pub struct StrayKey {
    /// The keys and list positions that lead to the map that has the key, innermost first.
    holder: Vec<String>,
    pub key: String,
    pub message: String,
    pub hint: Option<String>,
    /// The key to write in its place.
    pub meant: Option<&'static str>,
}

impl StrayKey {
    fn new(key: &str, message: String, hint: Option<&str>) -> Self {
        Self { holder: Vec::new(), key: key.to_owned(), message, hint: hint.map(str::to_owned), meant: None }
    }

    /// Whether the key belongs to the map that was searched, and not to one inside it.
    pub fn is_outermost(&self) -> bool {
        self.holder.is_empty()
    }

    /// The key and its value in the text, given the node of the map that was searched.
    pub fn entry<'n, 'a>(&self, searched: &'n Node<'a>) -> Option<&'n (Node<'a>, Node<'a>)> {
        let mut node = searched;
        for step in self.holder.iter().rev() {
            node = match node.as_list() {
                Some(items) => items.get(step.parse::<usize>().ok()?)?,
                None => &merged_entry(node, step)?.1,
            };
        }
        merged_entry(node, &self.key)
    }

    pub fn error(&self, searched: Option<&Node>) -> Error {
        let remedy = self.meant.map(|meant| crate::Remedy::Respell(meant.to_owned()));
        let error = Error { hint: self.hint.clone(), remedy, ..Error::parse(&self.message) };
        match searched {
            Some(node) => self.entry(node).map_or(node, |(key, _)| key).locate(error),
            None => error,
        }
    }
}

/// A map's own entry, or one that `<<` brings in.
fn merged_entry<'n, 'a>(map: &'n Node<'a>, key: &str) -> Option<&'n (Node<'a>, Node<'a>)> {
    map.entry(key).or_else(|| {
        let merged = map.get("<<")?;
        let sources = merged.as_list().unwrap_or(std::slice::from_ref(merged));
        sources.iter().find_map(|source| merged_entry(source, key))
    })
}

/// Whether a key is the user's own, such as one that holds a YAML anchor.
pub fn is_free(key: &str) -> bool {
    key.starts_with("x-") || key == "$schema"
}

/// A map without its free keys, for the types that refuse unknown ones as they are read.
pub(crate) fn without_free_keys(mut value: Value) -> Value {
    if let Value::Object(keys) = &mut value {
        keys.retain(|key, _| !is_free(key));
    }
    value
}

/// The stray keys of a step as written. With no type, any type's keys count as known.
pub fn in_step(
    keys: &Map,
    kind: Option<&'static StepType>,
    defaults: &Map,
    is_whole_file: bool,
) -> Vec<StrayKey> {
    let mut found = Vec::new();
    let elsewhere = |key: &str| is_whole_file && FILE_KEYS.contains(&key);
    let Some(kind) = kind else {
        search_map(keys, &super::steps().any, &|| "a step".to_owned(), &elsewhere, &mut found);
        for stray in found.iter_mut().filter(|stray| is_whole_file && stray.key == "steps") {
            (stray.meant, stray.hint) = (Some("tests"), Some("did you mean `tests`?".to_owned()));
        }
        return found;
    };
    // A websocket step's `mode` or scheme may make it one of another protocol.
    let text = |key: &str| keys.get(key).or_else(|| defaults.get(key))?.as_str();
    let actual = match kind.name {
        "websocket" => {
            protocol::messaging_type(text("mode"), text("url")).and_then(step_type).unwrap_or(kind)
        }
        _ => kind,
    };
    let elsewhere = |key: &str| elsewhere(key) || (key == "mode" && kind.name == "websocket");
    search_map(keys, step_fields(actual), &|| format!("this {} step", actual.name), &elsewhere, &mut found);
    for key in keys.iter().filter(|(_, value)| !is_blank(value)).map(|(key, _)| key) {
        let (why, hint) = match (kind.name, kind.canonical_key(key)) {
            ("condition", name) if EXAMINING.contains(&name) || name == "preRequestScript" => {
                ("a condition step only evaluates its `if`", "move it to a request or an `assert` step")
            }
            ("delay" | "flow", "preRequestScript") => {
                ("this step sends no request", "move the code to a `script` step before it")
            }
            ("http" | "wait", "body") if keys.get("json").is_some_and(|json| !json.is_null()) => {
                ("this step has `json` too", "keep one of the two")
            }
            _ => continue,
        };
        found.push(StrayKey::new(key, format!("`{key}` would never be used: {why}"), Some(hint)));
    }
    found
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(keys) => keys.is_empty(),
        _ => false,
    }
}

/// The stray keys of a test file outside its steps, `defaults` included.
pub fn in_file<'s>(root: &Node, defaults: &Map, steps: impl IntoIterator<Item = &'s Step>) -> Vec<StrayKey> {
    let mut found = Vec::new();
    let has_list = root.get("tests").is_some();
    // Most files have only these, and are spared building the shapes of every step type.
    let is_plain = |key: &str| matches!(key, "name" | "description" | "tests" | "defaults" | "layout");
    let is_searched = |key: &str| !is_plain(key) && (has_list || FILE_KEYS.contains(&key));
    let entries = root.as_map().unwrap_or_default().iter();
    let keys = crate::yaml::entries_to_map(entries.filter(|(key, _)| key.as_str().is_some_and(is_searched)));
    if !keys.is_empty() {
        search_map(&keys, super::test_file(), &|| "a test file".to_owned(), &|_| false, &mut found);
    }
    for stray in found.iter_mut().filter(|stray| stray.is_outermost()) {
        if stray.meant == Some("tests") && has_list {
            (stray.meant, stray.hint) = (None, Some("move these steps into `tests`".to_owned()));
        } else if Field::find(&super::steps().any, &stray.key).is_some() {
            (stray.meant, stray.hint) =
                (None, Some("indent it under a step, or under `defaults`".to_owned()));
        }
    }
    let first = found.len();
    if !defaults.is_empty() {
        in_defaults(defaults, &steps.into_iter().collect::<Vec<_>>(), &mut found);
    }
    leave(&mut found[first..], "defaults");
    found
}

fn in_defaults(defaults: &Map, steps: &[&Step], found: &mut Vec<StrayKey>) {
    let fits = |kind| in_step(defaults, Some(kind), &Map::new(), false).is_empty();
    if steps.first().and_then(|step| step_type(step.type_name)).is_some_and(fits) {
        return;
    }
    search_map(defaults, &super::steps().any, &|| "`defaults`".to_owned(), &|_| false, found);
    // A default for a type that the file lacks is harmless, unless it is an expectation.
    let may_ask_model = |step: &&Step| matches!(step.action, Action::Ai(_) | Action::Invalid(_));
    if !steps.is_empty() && !steps.iter().any(may_ask_model) {
        for key in ["expected", "limits"].into_iter().filter(|key| defaults.contains_key(*key)) {
            let message = format!("`{key}` would never be checked: only llm, rag and agent steps read it");
            found.push(StrayKey::new(key, message, Some("list checks under `assertions`")));
        }
    }
}

pub fn in_suite(keys: &Map) -> Vec<StrayKey> {
    let mut found = Vec::new();
    search_map(keys, super::suite(), &|| "a suite".to_owned(), &|_| false, &mut found);
    found
}

/// Notes that the keys were found under `step` of the map or list that is being searched.
fn leave(found: &mut [StrayKey], step: impl ToString) {
    for stray in found {
        stray.holder.push(step.to_string());
    }
}

/// `holder` completes "is not a key of". Keys that are read `elsewhere` are left alone.
fn search_map(
    keys: &Map,
    fields: &'static [Field],
    holder: &dyn Fn() -> String,
    elsewhere: &dyn Fn(&str) -> bool,
    found: &mut Vec<StrayKey>,
) {
    for (key, value) in keys {
        let first = found.len();
        match Field::find(fields, key) {
            Some(field) => {
                search_value(value, &field.shape, &field.name, found);
                leave(&mut found[first..], key);
            }
            None if is_free(key) || elsewhere(key) => {}
            // Postman writes a description on each header and parameter.
            None if key == "description" && Field::find(fields, "enabled").is_some() => {}
            None => found.push(unknown(key, keys, fields, &holder())),
        }
    }
}

fn search_value(value: &Value, shape: &'static Shape, key: &str, found: &mut Vec<StrayKey>) {
    match (value, shape.as_map(), shape.item()) {
        (Value::Array(items), _, Some(item)) => {
            for (index, value) in items.iter().enumerate() {
                let first = found.len();
                search_value(value, item, key, found);
                leave(&mut found[first..], index);
            }
        }
        (Value::Object(keys), Some(Shape::Record(fields)), _) => {
            search_map(keys, fields, &|| format!("`{key}`"), &|_| false, found);
        }
        // Steps are searched one by one, with the type that the loader gives them.
        (Value::Object(keys), Some(Shape::Tagged(family)), _) if family.family != Family::Step => {
            let name = keys.get("type").and_then(Value::as_str).unwrap_or_default();
            let Some(kind) = family.variant(name).or_else(|| family.variant(&name.replace('-', ""))) else {
                return;
            };
            let holder = || match family.family {
                Family::Check => format!("this {} check", kind.name),
                _ => format!("{} `{key}`", kind.name),
            };
            search_map(keys, &kind.fields, &holder, &|_| false, found);
        }
        (Value::Object(_), ..) if key == "body" && value["type"] == "multipart" => {
            for (index, field) in value["fields"].as_array().into_iter().flatten().enumerate() {
                let (first, Value::Object(keys)) = (found.len(), field) else { continue };
                search_map(keys, part(), &|| "a multipart field".to_owned(), &|_| false, found);
                leave(&mut found[first..], index);
                leave(&mut found[first..], "fields");
            }
        }
        _ => {}
    }
}

fn unknown(key: &str, keys: &Map, fields: &'static [Field], holder: &str) -> StrayKey {
    let has = |name: &str| Field::find(fields, name).is_some();
    let absent = || fields.iter().filter(|field| field.spellings().all(|name| !keys.contains_key(name)));
    let message = format!("`{key}` is not a key of {holder}");
    let advice = match key {
        _ if has("assertions") && (STATUS_KEYS.contains(&key) || key == "expected") => {
            Some("write it as a check under `assertions`, such as { type: status, expected: 404 }")
        }
        "negate" | "negated" | "not" | "invert" => {
            Some("use not-equals, not-contains, not-regex or not-exists, or list the statuses that pass")
        }
        "disabled" | "enabled" if has("skip") => Some("write `skip: true` to leave the step out"),
        "disabled" if has("enabled") => Some("write `enabled: false`"),
        "expected" if keys.get("type").is_some_and(|name| name == "exists") => {
            Some("exists compares nothing; use the type `equals`")
        }
        _ => None,
    };
    if advice.is_some() {
        return StrayKey::new(key, message, advice);
    }
    let meant = foreign_meanings(key)
        .find_map(|ours| absent().flat_map(Field::spellings).find(|name| *name == ours))
        .or_else(|| words::nearest(key, absent().flat_map(Field::spellings)));
    let hint = match (meant, words::nearest(key, fields.iter().flat_map(Field::spellings))) {
        (Some(meant), _) => format!("did you mean `{meant}`?"),
        (None, Some(present)) => format!("did you mean `{present}`, which is there already?"),
        (None, None) if fields.len() <= 10 => {
            let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
            format!("its keys are {}; a key of your own starts with `x-`", names.join(", "))
        }
        (None, None) => "remove it, or start it with `x-` to keep it as a note".to_owned(),
    };
    StrayKey { meant, ..StrayKey::new(key, message, Some(&hint)) }
}

/// Our keys that another tool's word may stand for.
pub(crate) fn foreign_meanings(key: &str) -> impl Iterator<Item = &'static str> {
    let rows =
        FOREIGN.iter().filter(move |(theirs, _)| theirs.iter().any(|word| word.eq_ignore_ascii_case(key)));
    rows.flat_map(|(_, ours)| ours.iter().copied())
}

#[cfg(test)]
mod tests {
    use crate::file::{Suite, TestFile};
    use crate::step::Action;

    /// The first error of the file or its steps, with its hint.
    fn fault(text: &str) -> String {
        let error = TestFile::load(text, "t.yaml").map(|file| {
            file.steps.into_iter().find_map(|step| match step.action {
                Action::Invalid(error) => Some(error),
                _ => None,
            })
        });
        error
            .unwrap_or_else(Some)
            .map(|error| format!("{error}; {}", error.hint.as_deref().unwrap_or("")))
            .unwrap_or_default()
    }

    #[test]
    fn a_key_that_would_be_dropped_is_an_error_at_its_place() {
        for (text, wanted) in [
            (
                "url: u\nmethd: DELETE",
                "t.yaml:2:1: `methd` is not a key of this http step; did you mean `method`?",
            ),
            ("url: u\nexpectedStatus: 404", "write it as a check"),
            ("url: u\npostResponseScript: x", "did you mean `testScript`?"),
            ("ulr: u", "did you mean `url`?"),
            (
                "url: u\nchecks:\n  - { type: status, statusCode: 404 }",
                "3:21: `statusCode` is not a key of this status check; did you mean `expected`?",
            ),
            ("url: u\nchecks: [{ type: equals, expected: 1, negate: true }]", "use not-equals"),
            ("url: u\nchecks: [{ type: header, header: a, pattern: b }]", "its keys are"),
            ("request: { url: u, settings: { folowRedirects: false } }", "did you mean `followRedirects`?"),
            ("url: u\nauth: { type: api-key, key: a, vaule: b }", "did you mean `value`?"),
            ("url: u\nheaders: [{ key: a, value: b, disabled: true }]", "`enabled: false`"),
            (
                "url: u\nbody: { type: multipart, fields: [{ key: f, type: file, value: a }] }",
                "did you mean `kind`?",
            ),
            ("url: u\ndataset: { path: a.csv, limt: 1 }", "did you mean `limit`?"),
            ("url: u\ndata: { user: a }", "`user` is not a key of `data`"),
            ("url: u\nbody: a\njson: {}", "`body` would never be used"),
            ("x-a: &a { retrys: 1 }\ntests:\n  - { <<: *a, url: u }", "1:11: `retrys`"),
            (
                "tests: [{ url: u }]\nsteps: [{ url: u }]",
                "2:1: `steps` is not a key of a test file; move these",
            ),
            ("name: n\nsteps: [{ url: u }]", "did you mean `tests`?"),
            ("tests: [{ url: u }]\nassertions: []", "indent it under a step"),
            ("defaults: { header: { a: b } }\ntests: [{ url: u }]", "did you mean `headers`?"),
            ("defaults: { expected: { status: 404 } }\ntests: [{ url: u }]", "would never be checked"),
            ("{ type: condition, if: a, checks: [{ type: status }] }", "`checks` would never be used"),
            ("{ type: delay, ms: 1, preRequestScript: x }", "sends no request"),
        ] {
            assert!(fault(text).contains(wanted), "{text}\n{}", fault(text));
        }
        let error = Suite::load("tests: [a]\nteardwon: [b]", "a.suite.yaml").unwrap_err();
        assert_eq!(error.hint.as_deref(), Some("did you mean `teardown`?"));
    }

    #[test]
    fn free_keys_aliases_and_the_users_own_data_are_left_alone() {
        for text in [
            "x-note: 1\n$schema: s\ntests: [{ url: u, x-ticket: 7, checks: [{ type: status, x-why: w }] }]",
            "{ url: u, body: { anything: 1 }, vars: { free: 1 }, headers: [{ name: a, value: b, description: d }] }",
            "{ url: u, output: { a: 1 }, layout: { a: [1, 2] }, timeout: 1s, query: { a: 1 } }",
            "{ type: ws, url: 'mqtt://h', subscribe: t, publish: { topic: t, x-why: w } }",
            "{ type: ws, mode: socketio, url: u, path: /io, auth: { any: 1 } }",
            "{ prompt: p, model: { provider: mock, top_p: 1, x-why: w }, limits: { x-why: w } }",
            "defaults: { headers: { a: b }, model: mock, checks: [{ type: status }] }\ntests: [{ type: condition, if: a }]",
        ] {
            assert_eq!(fault(text), "", "{text}");
        }
    }
}
