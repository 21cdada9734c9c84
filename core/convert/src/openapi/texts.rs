//! Values as a test file writes them, where `{{` starts a template.

use testpion_format::Value;
use testpion_format::template::{self, Part};
use testpion_openapi::encode_segment;

/// A value of the definition that must be sent as it is.
pub(crate) fn literal(value: Value) -> Value {
    match value {
        Value::String(text) => literal_text(&text).into(),
        Value::Array(items) => items.into_iter().map(literal).collect(),
        Value::Object(map) => {
            map.into_iter().map(|(key, value)| (literal_text(&key), literal(value))).collect()
        }
        other => other,
    }
}

pub(crate) fn literal_text(text: &str) -> String {
    text.replace("{{", "\\{{")
}

pub(super) fn placeholder(name: &str) -> Value {
    format!("{{{{{name}}}}}").into()
}

pub(super) fn random_letters(length: u64) -> Value {
    placeholder(&format!("$randomText(a-z,{length})"))
}

/// Text from beyond ASCII, with a character that code must escape.
pub(super) fn any_script() -> Value {
    "Zoë's 😀 {{$randomText(a-z,8)}}".into()
}

/// Text for a path, percent-encoded around its placeholders.
pub(super) fn segment(text: &str) -> String {
    let part = |part| match part {
        Part::Text(text) => encode_segment(text),
        Part::Placeholder { span, .. } => text[span].to_owned(),
    };
    template::parts(text).map(part).collect()
}

/// A JavaScript expression for what some names lead to from `start`.
pub(super) fn member(start: &str, names: &[String]) -> String {
    literal_text(&testpion_openapi::names::json_path(start, names))
}
