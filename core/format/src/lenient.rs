//! Readers for values that people write in more than one way.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::Value;

/// A value as text: a string as it is, null as nothing, anything else as JSON.
pub fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// Text, also where it was typed as a number or a boolean: `name: 404`.
pub fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    scalar_text(Value::deserialize(deserializer)?).map_err(D::Error::custom)
}

pub fn optional_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    text(deserializer).map(|text| (!text.is_empty()).then_some(text))
}

/// Text, or any other value as its JSON.
pub fn any_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Value::deserialize(deserializer).map(into_text)
}

/// One text or a list of them.
pub fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let items = match Value::deserialize(deserializer)? {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        one => vec![one],
    };
    items.into_iter().map(scalar_text).collect::<Result<_, _>>().map_err(D::Error::custom)
}

pub fn texts_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["array", "string"], "items": {"type": "string"}})
}

/// Tells a key that holds `null` from one that is absent. Use with `#[serde(default)]`.
pub fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// Reads `null` as the type's default.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn scalar_text(value: Value) -> Result<String, &'static str> {
    match value {
        Value::Array(_) => Err("expected text, found a list"),
        Value::Object(_) => Err("expected text, found a map"),
        scalar => Ok(into_text(scalar)),
    }
}

/// Whether text, which is all that an environment or a command line can hold, stands for false.
pub fn means_no(text: &str) -> bool {
    ["", "false", "no", "off", "0"].iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
}
