//! What a value, or the name of its field, says about where the value comes from.

use std::sync::LazyLock;

use regex::Regex;
use testpion_format::result::Timestamp;
pub use testpion_format::words::type_name;
use testpion_format::{Value, words, yaml};

use crate::said::vocabulary::{VOCABULARY, words_of};
use testpion_format::json_path::member;

/// A text format that servers use for values they make up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Uuid,
    Time,
    Date,
    Hex,
}

impl Format {
    const ALL: [Self; 4] = [Self::Uuid, Self::Time, Self::Date, Self::Hex];

    pub fn pattern(self) -> &'static str {
        match self {
            Self::Uuid => "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$",
            Self::Time => "^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}",
            Self::Date => "^[0-9]{4}-[0-9]{2}-[0-9]{2}$",
            Self::Hex => "^[0-9a-fA-F]{16,}$",
        }
    }

    pub fn of(text: &str) -> Option<Self> {
        static PATTERNS: LazyLock<[Regex; 4]> =
            LazyLock::new(|| Format::ALL.map(|format| regex(format.pattern())));
        Self::ALL
            .into_iter()
            .zip(&*PATTERNS)
            .find(|(_, pattern)| pattern.is_match(text))
            .map(|(format, _)| format)
    }

    pub fn of_value(value: &Value) -> Option<Self> {
        value.as_str().and_then(Self::of)
    }
}

pub(crate) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("built-in patterns are valid")
}

/// Reads one of the files under `assets/triage`.
pub(crate) fn built_in<T: serde::de::DeserializeOwned>(text: &str) -> T {
    let value = yaml::to_value(text).expect("built-in data is valid YAML");
    serde_json::from_value(value).expect("built-in data has the shape of its type")
}

/// A plain value inside a document, or an empty list or map.
pub(crate) struct Leaf<'a> {
    pub path: String,
    /// The nearest key, as it is written.
    pub key: &'a str,
    /// That key as [`field_name`] gives it.
    pub name: String,
    /// The names on the way from the root, with `[]` for an item of a list.
    pub keys: Vec<String>,
    pub value: &'a Value,
}

impl Leaf<'_> {
    /// 1 for a field of the root.
    pub fn depth(&self) -> usize {
        self.keys.iter().filter(|key| *key != "[]").count()
    }

    pub fn is_listed(&self) -> bool {
        self.keys.iter().any(|key| key == "[]")
    }
}

/// The leaves of a document. Of a large one, only a sample.
pub(crate) fn leaves(root: &Value) -> Vec<Leaf<'_>> {
    const ITEMS_READ: usize = 25;
    const MOST: usize = 1_000;
    fn walk<'a>(
        value: &'a Value,
        path: String,
        key: &'a str,
        keys: &mut Vec<String>,
        found: &mut Vec<Leaf<'a>>,
    ) {
        match value {
            // What stands near the root is always read, such as `errors` after a long `data`.
            _ if found.len() >= MOST && (keys.len() > 3 || found.len() >= 2 * MOST) => {}
            Value::Object(map) if !map.is_empty() => {
                for (key, value) in map {
                    keys.push(field_name(key));
                    walk(value, member(&path, key), key, keys, found);
                    keys.pop();
                }
            }
            Value::Array(items) if !items.is_empty() => {
                keys.push("[]".to_owned());
                for (index, item) in items.iter().take(ITEMS_READ).enumerate() {
                    walk(item, testpion_format::json_path::item(&path, index), key, keys, found);
                }
                keys.pop();
            }
            _ => found.push(Leaf { path, key, name: field_name(key), keys: keys.clone(), value }),
        }
    }
    let mut found = Vec::new();
    walk(root, "$".to_owned(), "", &mut Vec::new(), &mut found);
    found
}

/// A JSONPath without its root, quotes and brackets, so that two spellings of one path are equal.
pub(crate) fn plain_path(path: &str) -> String {
    let parts = path.split(['$', '.', '[', ']', '\'', '"']).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(".")
}

/// The words of a path's last field: `created` and `at` for `$.a.createdAt`.
pub(crate) fn field_words(path: &str) -> Vec<String> {
    words_of(last_field(path))
}

/// The last field of a JSONPath, in lower case with no separators: `$.a[0].created_at` gives `createdat`.
pub(crate) fn field_name(path: &str) -> String {
    last_field(path).chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn last_field(path: &str) -> &str {
    let mut parts = path.trim_end_matches("/text()").rsplit(['.', '[', ']', '\'', '"', '/', ':', '(', ')']);
    parts.find(|part| part.chars().any(char::is_alphabetic)).unwrap_or_default()
}

pub(crate) fn is_own_id(path: &str) -> bool {
    matches!(field_name(path).as_str(), "id" | "uuid" | "guid")
}

/// A field that has a new value in every response.
pub(crate) fn is_per_response(path: &str) -> bool {
    const ENDS: [&str; 14] = [
        "requestid",
        "traceid",
        "correlationid",
        "spanid",
        "nonce",
        "token",
        "etag",
        "cursor",
        "signature",
        "hostname",
        "instanceid",
        "uptime",
        "took",
        "elapsed",
    ];
    let name = field_name(path);
    ENDS.iter().any(|end| name.ends_with(end))
        || matches!(name.as_str(), "pod" | "podname" | "servedby" | "jti")
}

pub(crate) fn is_state(path: &str) -> bool {
    const ENDS: [&str; 12] = [
        "status",
        "state",
        "phase",
        "stage",
        "ready",
        "done",
        "finished",
        "completed",
        "zustand",
        "estado",
        "statut",
        "stato",
    ];
    let name = field_name(path);
    ENDS.iter().any(|end| name.ends_with(end))
        || matches!(name.as_str(), "etat" | "état" | "situacao" | "lifecycle")
}

/// A field that counts records, as against one that adds up money.
pub(crate) fn is_counter(path: &str) -> bool {
    const COUNTS: [&str; 10] =
        ["count", "length", "size", "polls", "attempts", "hits", "anzahl", "gesamt", "found", "cantidad"];
    const THINGS: [&str; 9] =
        ["items", "elements", "results", "records", "entries", "rows", "resources", "pages", "total"];
    let words = field_words(path);
    let has = |names: &[&str]| words.iter().any(|word| names.contains(&word.as_str()));
    has(&COUNTS)
        || (has(&["total"]) && words.iter().all(|word| THINGS.contains(&word.as_str())))
        || (words.len() > 1 && matches!(words[0].as_str(), "num" | "nb"))
        || plain_path(path).ends_with("total.value")
}

/// A value that differs between two good responses as a matter of course.
pub fn is_volatile(path: &str, value: &Value) -> bool {
    let field = last_field(path);
    is_own_id(path)
        || is_per_response(path)
        || ["Id", "_id", "At", "_at"].iter().any(|end| field.ends_with(end))
        || matches!(Format::of_value(value), Some(Format::Uuid | Format::Time | Format::Hex))
}

/// A state that work passes through on its way to a result.
pub(crate) fn is_unfinished(path: &str, value: &Value) -> bool {
    let name = field_name(path);
    let flag = name.strip_prefix("is").unwrap_or(&name);
    match value {
        Value::String(state) if is_state(path) => {
            let (words, known) = (words_of(state), &*VOCABULARY);
            let is_activity =
                |word: &String| word.len() > 5 && word.ends_with("ing") && !known.lasting.contains(word);
            known.unfinished.contains(&words.concat()) || (words.len() <= 3 && words.iter().any(is_activity))
        }
        Value::Bool(false) => VOCABULARY.done_flags.contains(flag),
        Value::Bool(true) => VOCABULARY.busy_flags.contains(flag),
        Value::Number(share) => {
            (name.contains("progress") || name.contains("percentcomplete"))
                && share.as_f64().is_some_and(|share| share < 100.0 && share != 1.0)
        }
        _ => false,
    }
}

/// The moment that a time, a date or a Unix time stands for. One with no zone is taken as UTC.
pub(crate) fn moment_of(value: &Value) -> Option<Timestamp> {
    const UNIX_SECONDS: std::ops::Range<f64> = 1e9..4e9;
    let text = testpion_format::template::display(value);
    if let Ok(number) = text.parse::<f64>() {
        let seconds = [number, number / 1000.0].into_iter().find(|seconds| UNIX_SECONDS.contains(seconds))?;
        return Timestamp::from_second(seconds as i64).ok();
    }
    let zoneless = || {
        let by_day = |format| jiff::civil::Date::strptime(format, &*text).ok().map(Into::into);
        let civil = text
            .parse::<jiff::civil::DateTime>()
            .ok()
            .or_else(|| ["%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y"].into_iter().find_map(by_day));
        format!("{}Z", civil?).parse().ok()
    };
    text.parse().ok().or_else(zoneless)
}

/// Whether the value is the server's clock: a time, date or Unix time close to `moment`.
pub(crate) fn follows_clock(value: &Value, moment: Timestamp) -> bool {
    const TOLERANCE_SECONDS: u64 = 300;
    const DAY_SECONDS: i64 = 86_400;
    let Some(time) = moment_of(value) else { return false };
    let ahead = time.as_second() - moment.as_second();
    // A date is today somewhere.
    let is_date = value.as_str().is_some_and(|text| text.len() == 10 && text.contains(['-', '.', '/']));
    if is_date {
        (-DAY_SECONDS..DAY_SECONDS / 2).contains(&ahead)
    } else {
        ahead.unsigned_abs() <= TOLERANCE_SECONDS
    }
}

/// A value as JSON, short enough for a sentence.
pub fn brief(value: &Value) -> String {
    shorten(&value.to_string(), 80)
}

pub fn shorten(text: &str, max: usize) -> String {
    words::shortened(text, max).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_are_recognised_in_any_spelling() {
        assert_eq!(field_name("$.items[0]['created_at']"), "createdat");
        assert!(is_unfinished("$.jobStatus", &json!("IN_PROGRESS")));
        assert!(!is_unfinished("$.name", &json!("running")));
        assert!(is_volatile("$.ownerId", &json!(4)) && !is_volatile("$.paid", &json!(true)));
    }

    #[test]
    fn only_times_near_the_request_follow_the_clock() {
        let moment: Timestamp = "2026-05-01T10:00:00Z".parse().unwrap();
        assert!(follows_clock(&json!("2026-05-01T12:00:01+02:00"), moment));
        assert!(follows_clock(&json!(moment.as_millisecond()), moment));
        assert!(!follows_clock(&json!("1970-01-01T00:00:00Z"), moment));
    }
}
