//! A value as text that can be typed over.

use testpion_format::{Value, template, yaml};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// Whatever is typed is text.
    Text,
    /// `200` is a number, `[a, b]` a list, and `"200"` text.
    Loose,
    /// A JSON object is a map, and all else is text, to be sent as it is typed.
    Message,
}

/// Gives back the very value that it was made from for as long as its text is untouched.
pub struct Typed {
    reading: Reading,
    original: Option<Value>,
    pub shown: String,
}

impl Typed {
    pub fn new(original: Option<&Value>, reading: Reading, is_multiline: bool) -> Self {
        let shown = match original {
            None => String::new(),
            Some(value) if reading == Reading::Text => template::display(value).into_owned(),
            Some(Value::String(text)) if reading == Reading::Message => text.clone(),
            Some(Value::String(text)) if read_loosely(text).as_str() == Some(text) && !text.is_empty() => {
                text.clone()
            }
            Some(value) if is_multiline || value.is_string() => format!("{value:#}"),
            Some(value) => yaml::inline(value),
        };
        Self { reading, original: original.cloned(), shown }
    }

    /// Nothing for an empty field.
    pub fn read(&self, text: &str) -> Option<Value> {
        match self.reading {
            _ if text == self.shown => self.original.clone(),
            _ if text.trim().is_empty() => None,
            Reading::Text => Some(text.into()),
            Reading::Message => {
                Some(text.parse().ok().filter(Value::is_object).unwrap_or_else(|| text.into()))
            }
            Reading::Loose => Some(read_loosely(text)),
        }
    }
}

fn read_loosely(text: &str) -> Value {
    let trimmed = text.trim();
    let is_bracketed = trimmed.starts_with(['[', '{', '"']) && !trimmed.starts_with("{{");
    let is_word = !trimmed.contains([' ', '\n', '#', '&', '!']);
    match yaml::to_value(trimmed) {
        // An unquoted placeholder would be read as a map, and lost.
        Ok(value)
            if is_bracketed && value.to_string().matches("{{").count() == trimmed.matches("{{").count() =>
        {
            value
        }
        Ok(value @ (Value::Number(_) | Value::Bool(_))) if is_word => value,
        _ if trimmed == "null" => Value::Null,
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_shown_reads_back_as_the_same_value() {
        let values = json!([200, "200", "007", "", null, "null", true, "a: b # c", "{{id}}", "[x", "[x]", [1, "2"], {"a": "{{b}}"}]);
        for value in values.as_array().unwrap() {
            for is_multiline in [false, true] {
                assert_eq!(
                    read_loosely(&Typed::new(Some(value), Reading::Loose, is_multiline).shown),
                    *value
                );
            }
        }
    }

    #[test]
    fn a_message_is_sent_as_it_is_typed() {
        let message = Typed::new(None, Reading::Message, true);
        for text in ["007", r#""quoted""#, "[a, b]", "null", "{a: b}"] {
            assert_eq!(message.read(text).unwrap(), text);
        }
        assert_eq!(message.read(r#"{"topic": "a"}"#).unwrap(), json!({"topic": "a"}));
    }

    #[test]
    fn json_with_a_bare_placeholder_stays_text() {
        assert_eq!(read_loosely(r#"{"id": {{id}}}"#), r#"{"id": {{id}}}"#);
        assert_eq!(read_loosely("{ name: Rex, price: 1.00 }").to_string(), r#"{"name":"Rex","price":1.00}"#);
    }
}
