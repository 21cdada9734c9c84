//! The kinds of request body.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;

use crate::lenient::{self, is_default};
use crate::workspace::Pairs;
use crate::{Map, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Body {
    #[default]
    None,
    /// Sent as written after substitution. With no `kind`, it is plain text unless a header says otherwise.
    Text {
        content: String,
        kind: Option<TextKind>,
    },
    /// Filled in value by value, then sent as JSON.
    Json(Value),
    Form(Pairs),
    Multipart(Vec<Part>),
    Binary {
        file_path: String,
        content_type: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum TextKind {
    Json,
    Xml,
    Text,
    Html,
}

impl TextKind {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Xml => "application/xml",
            Self::Text => "text/plain",
            Self::Html => "text/html",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    #[serde(alias = "name", deserialize_with = "lenient::text")]
    #[schemars(extend("x-aliases" = ["name"]))]
    pub key: String,
    /// The text, or the file's path.
    #[serde(default, alias = "filePath", deserialize_with = "lenient::any_text")]
    #[schemars(extend("x-aliases" = ["filePath"]))]
    pub value: String,
    #[serde(default = "crate::workspace::enabled")]
    pub enabled: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: PartKind,
    #[serde(default, deserialize_with = "lenient::optional_text", skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    /// The name that the server is told. Default: the file's own.
    #[serde(default, deserialize_with = "lenient::optional_text", skip_serializing_if = "Option::is_none")]
    pub file_name: Option<String>,
}

impl Part {
    pub fn text(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            value: value.into(),
            enabled: true,
            kind: PartKind::Text,
            content_type: None,
            file_name: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PartKind {
    #[default]
    Text,
    File,
}

/// The keys that a typed body may have. A map with any other is the user's own JSON, even when it
/// looks like `{ type: text, content: hello, channel: 7 }`.
const TYPED_KEYS: &[&str] = &["type", "content", "fields", "filePath", "contentType"];

impl Body {
    /// The body of `json: <value>`. Text that is more than one placeholder is JSON already.
    pub fn json(value: Value) -> Self {
        match value {
            Value::String(content) if crate::template::lone(&content).is_none() => {
                Self::Text { content, kind: Some(TextKind::Json) }
            }
            value => Self::Json(value),
        }
    }

    fn typed(map: &Map) -> Option<Result<Self, serde_json::Error>> {
        if !map.keys().all(|key| TYPED_KEYS.contains(&key.as_str())) {
            return None;
        }
        let kind = map.get("type")?.as_str()?;
        let field = |key: &str| map.get(key).unwrap_or(&Value::Null);
        let text = |key: &str| lenient::into_text(field(key).clone());
        Some(match kind {
            "none" => Ok(Self::None),
            "form-urlencoded" => Pairs::deserialize(field("fields")).map(Self::Form),
            "multipart" if field("fields").is_array() => {
                Vec::deserialize(field("fields")).map(Self::Multipart)
            }
            "multipart" => Pairs::deserialize(field("fields")).map(|pairs| {
                Self::Multipart(pairs.0.into_iter().map(|pair| Part::text(pair.key, pair.value)).collect())
            }),
            "binary" if map.contains_key("filePath") => Ok(Self::Binary {
                file_path: text("filePath"),
                content_type: Some(text("contentType")).filter(|name| !name.is_empty()),
            }),
            "json" if !map.get("content")?.is_string() => Ok(Self::Json(field("content").clone())),
            _ if map.contains_key("content") => {
                Ok(Self::Text { content: text("content"), kind: Some(kind.parse().ok()?) })
            }
            _ => return None,
        })
    }
}

impl<'de> Deserialize<'de> for Body {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Null => Ok(Self::None),
            Value::String(content) => Ok(Self::Text { content, kind: None }),
            value => value
                .as_object()
                .and_then(Self::typed)
                .unwrap_or(Ok(Self::Json(value)))
                .map_err(D::Error::custom),
        }
    }
}

impl Serialize for Body {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::None => json!({"type": "none"}),
            Self::Text { content, kind: None } => json!(content),
            Self::Text { content, kind: Some(kind) } => {
                json!({"type": <&str>::from(kind), "content": content})
            }
            Self::Json(value)
                if value.is_array() || value.as_object().is_some_and(|map| Self::typed(map).is_none()) =>
            {
                return value.serialize(serializer);
            }
            Self::Json(value) => json!({"type": "json", "content": value}),
            Self::Form(fields) => json!({"type": "form-urlencoded", "fields": fields}),
            Self::Multipart(fields) => json!({"type": "multipart", "fields": fields}),
            Self::Binary { file_path, content_type: None } => {
                json!({"type": "binary", "filePath": file_path})
            }
            Self::Binary { file_path, content_type } => {
                json!({"type": "binary", "filePath": file_path, "contentType": content_type})
            }
        }
        .serialize(serializer)
    }
}

impl JsonSchema for Body {
    fn schema_name() -> Cow<'static, str> {
        "Body".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "Text, any JSON value, or { type: json|xml|text|html, content }, \
                { type: form-urlencoded|multipart, fields }, { type: binary, filePath, contentType }."
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_is_typed_only_when_it_has_nothing_else() {
        let read = |value: Value| Body::deserialize(value).unwrap();
        assert_eq!(
            read(json!({"type": "xml", "content": "<a/>"})),
            Body::Text { content: "<a/>".into(), kind: Some(TextKind::Xml) }
        );
        for own in [
            json!({"type": "dog"}),
            json!({"type": "text"}),
            json!({"type": "text", "content": "hi", "to": 7}),
        ] {
            assert_eq!(read(own.clone()), Body::Json(own));
        }
    }

    #[test]
    fn bodies_read_back_as_written() {
        for body in [
            Body::Json(json!({"type": "none"})),
            Body::Json(json!([1])),
            Body::Multipart(vec![Part::text("a", "1")]),
        ] {
            assert_eq!(Body::deserialize(json!(body)).unwrap(), body);
        }
    }
}
