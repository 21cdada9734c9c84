//! `workspace.json`, environments, and the name-value lists that they and requests share.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::lenient::{self, is_default};
use crate::{Map, Value};

pub const SCHEMA_VERSION: &str = "1.0";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    #[serde(deserialize_with = "lenient::text")]
    pub schema_version: String,
    pub id: String,
    pub name: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub description: String,
    pub variables: Pairs,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<String>,
    /// Keys that we do not know, kept for writing back.
    #[serde(flatten)]
    pub other: Map,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Environment {
    pub id: String,
    pub name: String,
    pub variables: Pairs,
    #[serde(skip_serializing_if = "is_default")]
    pub is_production: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub color: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<i64>,
    /// Keys that we do not know, kept for writing back.
    #[serde(flatten)]
    pub other: Map,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KeyValue {
    #[serde(alias = "name", deserialize_with = "lenient::text")]
    #[schemars(extend("x-aliases" = ["name"]))]
    pub key: String,
    #[serde(default, deserialize_with = "lenient::any_text")]
    pub value: String,
    /// An entry that is switched off stays in the file but is not used.
    #[serde(default = "enabled")]
    pub enabled: bool,
    /// The value is in the secret store, and empty here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secret: bool,
    /// Keys that we do not know, kept for writing back.
    #[serde(flatten)]
    pub other: Map,
}

pub(crate) fn enabled() -> bool {
    true
}

impl KeyValue {
    pub fn new(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self { key: key.into(), value: value.into(), enabled: true, secret: false, other: Map::new() }
    }
}

impl Default for KeyValue {
    fn default() -> Self {
        Self::new("", "")
    }
}

/// Names and values in order, where a name may repeat. Written as a list of `{ key, value }` or as
/// a map, in which a list gives the name once for each of its items.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Pairs(pub Vec<KeyValue>);

impl Pairs {
    /// The entries that are switched on and have a name.
    pub fn enabled(&self) -> impl Iterator<Item = &KeyValue> {
        self.0.iter().filter(|pair| pair.enabled && !pair.key.is_empty())
    }

    /// The first enabled value of a name, whatever its letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.enabled().find(|pair| pair.key.eq_ignore_ascii_case(name)).map(|pair| pair.value.as_str())
    }
}

impl Deref for Pairs {
    type Target = Vec<KeyValue>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Pairs {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl FromIterator<KeyValue> for Pairs {
    fn from_iter<I: IntoIterator<Item = KeyValue>>(pairs: I) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl<'de> Deserialize<'de> for Pairs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Null => Ok(Self::default()),
            Value::Object(map) => {
                let mut pairs = Vec::with_capacity(map.len());
                for (key, value) in map {
                    match value {
                        Value::Array(values) => pairs.extend(
                            values.into_iter().map(|value| KeyValue::new(&key, lenient::into_text(value))),
                        ),
                        value => pairs.push(KeyValue::new(key, lenient::into_text(value))),
                    }
                }
                Ok(Self(pairs))
            }
            list @ Value::Array(_) => Vec::deserialize(list).map(Self).map_err(D::Error::custom),
            _ => Err(D::Error::custom("expected a map of names to values, or a list of { key, value }")),
        }
    }
}

impl JsonSchema for Pairs {
    fn schema_name() -> Cow<'static, str> {
        "Pairs".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["object", "array"], "items": generator.subschema_for::<KeyValue>()})
    }
}
