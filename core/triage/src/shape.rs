//! The shape of a body: its fields and their types, with none of its values.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use testpion_format::Value;

use crate::diff::Change;
use crate::values::type_name;

const MOST_FIELDS: usize = 150;
const LIST: &str = "list of ";
const SAME: &str = "same ";

/// By path, with `*` for the items of a list: a type, `same` and a type for a field that is alike in every row,
/// or `list of` and a length.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape(BTreeMap<String, String>);

impl Shape {
    pub fn of(body: &Value) -> Self {
        let mut shape = Self::default();
        let mut waiting = std::collections::VecDeque::from([("$".to_owned(), vec![body])]);
        while let Some((path, values)) = waiting.pop_front() {
            let Some(first) = values.iter().find(|value| !value.is_null()).or(values.first()) else {
                continue;
            };
            let description = match first {
                Value::Object(map) => {
                    // A key such as an address or an id is data.
                    for key in map.keys().filter(|key| is_field_name(key)) {
                        waiting.push_back((
                            format!("{path}.{key}"),
                            values.iter().filter_map(|value| value.get(key)).collect(),
                        ));
                    }
                    continue;
                }
                Value::Array(items) => {
                    waiting.push_back((
                        format!("{path}.*"),
                        values.iter().filter_map(|value| value.as_array()).flatten().collect(),
                    ));
                    format!("{LIST}{}", items.len())
                }
                _ if values.len() > 1 && values.iter().all(|value| value == first) => {
                    format!("{SAME}{}", type_name(first))
                }
                _ => type_name(first).to_owned(),
            };
            shape.0.insert(path, description);
            if shape.0.len() >= MOST_FIELDS {
                break;
            }
        }
        shape
    }

    fn get(&self, path: &str) -> Option<&str> {
        let general =
            |part: &str| if part.parse::<usize>().is_ok() { ".*".to_owned() } else { format!(".{part}") };
        let plain = crate::values::plain_path(path);
        let parts: String = plain.split('.').filter(|part| !part.is_empty()).map(general).collect();
        self.0.get(&format!("${parts}")).map(String::as_str)
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.get(path).is_some()
    }

    pub(crate) fn length(&self, list: &str) -> Option<usize> {
        self.get(list)?.strip_prefix(LIST)?.parse().ok()
    }

    /// Whether every row of the list had one value there.
    pub(crate) fn is_alike(&self, list: &str, field: &str) -> bool {
        self.get(&format!("{list}.*.{field}")).is_some_and(|description| description.starts_with(SAME))
    }

    pub(crate) fn changes_to(&self, now: &Self) -> Vec<Change> {
        let paths = self.0.keys().chain(now.0.keys().filter(|path| !self.0.contains_key(*path)));
        let change = |path: &String| {
            let [before, after] = [self, now]
                .map(|shape| shape.0.get(path).map(|text| Value::from(text.trim_start_matches(SAME))));
            Change { path: path.replace(".*", "[*]"), before, after }
        };
        paths.map(change).filter(|change| change.before != change.after).collect()
    }
}

fn is_field_name(key: &str) -> bool {
    let is_plain = key.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-'));
    is_plain
        && key.len() <= 40
        && key.bytes().filter(u8::is_ascii_digit).count() < 3
        && key.starts_with(|letter: char| !letter.is_numeric())
}
