//! A folder or a saved request.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Protocol, ProtocolRequest};
use crate::check::Check;
use crate::lenient::{self, is_default};
use crate::step::http::{Auth, Body, HttpRequest};
use crate::workspace::Pairs;
use crate::{Map, Value};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Item {
    /// Unique in its collection, and kept through renames and moves.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub id: String,
    #[serde(deserialize_with = "lenient::text")]
    pub name: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub variables: Pairs,
    /// A folder's auth. A request has its own inside `content`.
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "is_default")]
    pub auth: Auth,
    #[serde(flatten)]
    pub content: Content,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub pre_request_script: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub test_script: String,
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "Vec::is_empty")]
    pub assertions: Vec<Check>,
    /// Variables to take from each response, for later requests: a name and a JSONPath, $status or $text.
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "IndexMap::is_empty")]
    pub extract: IndexMap<String, String>,
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Example>,
    /// Marks a login or a search as changing nothing, so that it passes the production guard.
    #[serde(skip_serializing_if = "is_default")]
    pub safe: bool,
    /// Keys that we do not know, kept for writing back.
    #[serde(flatten)]
    pub other: Map,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Folder(Vec<Item>),
    Http(Box<HttpRequest>),
    Protocol(Box<ProtocolRequest>),
}

impl Default for Content {
    fn default() -> Self {
        Self::Http(Box::default())
    }
}

impl Item {
    /// With no id yet: a collection gives it one when it is added.
    pub fn new(name: impl Into<String>, content: Content) -> Self {
        Self { name: name.into(), content, ..Self::default() }
    }

    pub fn folder(name: impl Into<String>, items: Vec<Item>) -> Self {
        Self::new(name, Content::Folder(items))
    }

    pub fn request(name: impl Into<String>, request: HttpRequest) -> Self {
        Self::new(name, Content::Http(Box::new(request)))
    }

    /// A request of any other kind, from the keys of a step of that type.
    pub fn of_step(name: impl Into<String>, type_name: &str, keys: Map) -> Self {
        Self::new(name, Content::Protocol(Box::new(ProtocolRequest::new(type_name, keys))))
    }

    /// For showing and storing. To branch, match on [`Self::content`].
    pub fn kind(&self) -> &str {
        self.content.kind()
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.content, Content::Folder(_))
    }

    pub fn http(&self) -> Option<&HttpRequest> {
        if let Content::Http(request) = &self.content { Some(request) } else { None }
    }

    pub fn http_mut(&mut self) -> Option<&mut HttpRequest> {
        if let Content::Http(request) = &mut self.content { Some(request) } else { None }
    }

    pub fn protocol(&self) -> Option<&Protocol> {
        if let Content::Protocol(request) = &self.content { Some(&request.protocol) } else { None }
    }

    pub fn protocol_mut(&mut self) -> Option<&mut Protocol> {
        if let Content::Protocol(request) = &mut self.content { Some(&mut request.protocol) } else { None }
    }

    pub fn children(&self) -> &[Item] {
        if let Content::Folder(items) = &self.content { items } else { &[] }
    }

    pub fn children_mut(&mut self) -> Option<&mut Vec<Item>> {
        if let Content::Folder(items) = &mut self.content { Some(items) } else { None }
    }

    /// This item, then all that it holds.
    pub fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut Item)) {
        visit(self);
        for child in self.children_mut().into_iter().flatten() {
            child.visit_mut(visit);
        }
    }

    /// The request as the keys of a step of type [`Self::kind`], with `inherited` in place of `inherit`.
    pub fn step_keys(&self, inherited: &Auth) -> Map {
        let mut keys = match &self.content {
            Content::Folder(_) => return Map::new(),
            Content::Http(request) => serde_json::json!(request).as_object().cloned().unwrap_or_default(),
            Content::Protocol(request) => request.keys(),
        };
        let inherits = keys.get("auth").is_none_or(|auth| auth.is_null() || auth["type"] == "inherit");
        if inherits && !matches!(self.protocol(), Some(Protocol::Other(_))) {
            match inherited {
                Auth::Inherit | Auth::None => keys.shift_remove("auth"),
                auth => keys.insert("auth".into(), serde_json::json!(auth)),
            };
        }
        keys
    }
}

impl Content {
    pub fn kind(&self) -> &str {
        match self {
            Self::Folder(_) => "folder",
            Self::Http(_) => "http",
            Self::Protocol(request) => request.protocol.type_name(),
        }
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry("kind", self.kind())?;
        match self {
            Self::Folder(items) => map.serialize_entry("items", items),
            Self::Http(request) => map.serialize_entry("request", request),
            Self::Protocol(request) => map.serialize_entry("request", &request.keys()),
        }?;
        map.end()
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Written {
            kind: Option<String>,
            items: Option<Vec<Item>>,
            request: Option<Map>,
        }
        let Written { kind, items, request } = Written::deserialize(deserializer)?;
        let request = request.unwrap_or_default();
        Ok(match kind.as_deref().unwrap_or(if items.is_some() { "folder" } else { "http" }) {
            "folder" => Self::Folder(items.unwrap_or_default()),
            "http" => {
                let mut request =
                    HttpRequest::deserialize(Value::Object(request)).map_err(D::Error::custom)?;
                if let Some(json) = request.json.take() {
                    request.body = Body::json(json);
                }
                Self::Http(Box::new(request))
            }
            other => Self::Protocol(Box::new(ProtocolRequest::new(other, request))),
        })
    }
}

impl JsonSchema for Item {
    fn schema_name() -> Cow<'static, str> {
        "CollectionItem".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "description": "{ name, kind: http|graphql|grpc|websocket, request: the keys of a step of that type, \
                assertions, extract, preRequestScript, testScript }, or { name, kind: folder, items, auth, variables }."
        })
    }
}

/// A saved response, which the mock server answers with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Example {
    #[serde(deserialize_with = "lenient::text")]
    pub id: String,
    #[serde(deserialize_with = "lenient::text")]
    pub name: String,
    pub status: u16,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub status_text: String,
    pub headers: Pairs,
    #[serde(deserialize_with = "lenient::any_text")]
    pub body: String,
    /// The request that got this response, where it is not the item's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<ExampleRequest>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExampleRequest {
    pub method: String,
    pub url: String,
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Pairs,
    #[serde(deserialize_with = "lenient::any_text", skip_serializing_if = "is_default")]
    pub body: String,
}
