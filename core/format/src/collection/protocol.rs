//! A saved request that is not plain HTTP.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::step::http::{Auth, Settings};
use crate::step::protocol::{GraphQl, Grpc, WebSocket};
use crate::step::step_type;
use crate::workspace::Pairs;
use crate::{Map, Value};

/// The fields of a request, which are those of a step of its type.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Protocol {
    GraphQl(GraphQl),
    Grpc(Grpc),
    WebSocket(WebSocket),
    Other(OtherStep),
}

/// A step of any other type, such as `mqtt` or `mcp`. It inherits no auth.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OtherStep {
    #[serde(skip)]
    pub type_name: String,
    pub url: String,
    pub headers: Pairs,
}

/// Typed fields, and the keys that they were read from.
///
/// Only a field that was changed is written anew. So a key keeps its place and spelling, and one that no
/// field can hold, such as `events: "{{count}}"`, is not lost.
#[derive(Clone, Debug)]
pub struct ProtocolRequest {
    pub protocol: Protocol,
    written: Map,
}

impl Protocol {
    fn read(type_name: &str, keys: &Map) -> Self {
        match type_name {
            "graphql" => Self::GraphQl(fields(type_name, keys)),
            "grpc" => Self::Grpc(fields(type_name, keys)),
            "websocket" => Self::WebSocket(fields(type_name, keys)),
            _ => Self::Other(OtherStep { type_name: type_name.to_owned(), ..fields(type_name, keys) }),
        }
    }

    /// The `kind` of a saved request, and the `type` of a step.
    pub fn type_name(&self) -> &str {
        match self {
            Self::GraphQl(_) => "graphql",
            Self::Grpc(_) => "grpc",
            Self::WebSocket(_) => "websocket",
            Self::Other(step) => &step.type_name,
        }
    }

    /// For gRPC, the target and the metadata.
    pub fn address_and_headers(&mut self) -> (&mut String, &mut Pairs) {
        match self {
            Self::GraphQl(GraphQl { url, headers, .. })
            | Self::Grpc(Grpc { target: url, metadata: headers, .. })
            | Self::WebSocket(WebSocket { url, headers, .. })
            | Self::Other(OtherStep { url, headers, .. }) => (url, headers),
        }
    }

    pub fn auth_and_settings(&mut self) -> Option<(&mut Auth, &mut Settings)> {
        match self {
            Self::GraphQl(GraphQl { auth, settings, .. })
            | Self::Grpc(Grpc { auth, settings, .. })
            | Self::WebSocket(WebSocket { auth, settings, .. }) => Some((auth, settings)),
            Self::Other(_) => None,
        }
    }
}

fn canonical_key<'a>(type_name: &str, key: &'a str) -> &'a str {
    step_type(type_name).map_or(key, |kind| kind.canonical_key(key))
}

/// A key whose value does not fit its field leaves that field at its default.
fn fields<T: DeserializeOwned + Default>(type_name: &str, keys: &Map) -> T {
    let named = keys.iter().map(|(key, value)| (canonical_key(type_name, key).to_owned(), value.clone()));
    let fitting = named.filter(|(key, value)| T::deserialize(&json!({ key: value })).is_ok());
    T::deserialize(&Value::Object(fitting.collect())).unwrap_or_default()
}

impl ProtocolRequest {
    /// `keys` are those of a step of the type `type_name`.
    pub fn new(type_name: &str, keys: Map) -> Self {
        Self { protocol: Protocol::read(type_name, &keys), written: keys }
    }

    /// As the request is stored and run.
    pub fn keys(&self) -> Map {
        let type_name = self.protocol.type_name();
        let (read, mut keys) = (Protocol::read(type_name, &self.written), self.written.clone());
        if read == self.protocol {
            return keys;
        }
        let (before, unset) = (json!(read), json!(Protocol::read(type_name, &Map::new())));
        let Value::Object(now) = json!(self.protocol) else { return keys };
        for (field, value) in now.into_iter().filter(|(field, value)| before[field] != *value) {
            let spelt = keys.keys().find(|key| canonical_key(type_name, key) == field);
            let key = spelt.unwrap_or(&field).clone();
            if value == unset[&field] {
                keys.shift_remove(&key);
            } else {
                keys.insert(key, value);
            }
        }
        keys
    }

    /// For a change that must also reach the keys that have no field.
    pub fn edit_keys(&mut self, edit: impl FnOnce(&mut Map)) {
        let mut keys = self.keys();
        edit(&mut keys);
        *self = Self::new(self.protocol.type_name(), keys);
    }
}

/// Equal when they would be stored alike, as an edited request and its saved copy are.
impl PartialEq for ProtocolRequest {
    fn eq(&self, other: &Self) -> bool {
        self.protocol == other.protocol && (self.written == other.written || self.keys() == other.keys())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_changed_is_written_anew() {
        let written = json!({"own": 1, "address": "a:1", "headers": {"x": "1"}, "events": "{{n}}", "wait": "2s", "tls": true});
        let mut request = ProtocolRequest::new("grpc", written.as_object().unwrap().clone());
        assert_eq!(json!(request.keys()).to_string(), written.to_string());

        let Protocol::Grpc(call) = &mut request.protocol else { panic!("{request:?}") };
        assert_eq!((call.metadata.len(), call.events, call.wait_ms.unwrap().0), (1, None, 2000));
        (call.target, call.method, call.tls) = ("b:2".into(), "S/M".into(), false);
        let edited = json!({"own": 1, "address": "b:2", "headers": {"x": "1"}, "events": "{{n}}", "wait": "2s", "method": "S/M"});
        assert_eq!(json!(request.keys()).to_string(), edited.to_string());
        assert_eq!(request, ProtocolRequest::new("grpc", request.keys()));
    }
}
