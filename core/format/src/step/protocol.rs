//! GraphQL, gRPC, WebSocket, Socket.IO, MQTT and MCP steps.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};

use super::http::{Auth, Settings};
use super::{Action, StepType, read_keys};
use crate::duration::Millis;
use crate::lenient::{self, is_default};
use crate::shape::stray::without_free_keys;
use crate::workspace::Pairs;
use crate::{Error, Map, Result, Value};

#[derive(Clone, Debug)]
pub enum ProtocolAction {
    GraphQl(GraphQl),
    Grpc(Grpc),
    WebSocket(WebSocket),
    SocketIo(SocketIo),
    Mqtt(Mqtt),
    Mcp(Mcp),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GraphQl {
    /// The GraphQL endpoint.
    pub url: String,
    /// A query, a mutation or a subscription.
    pub query: String,
    /// The operation's variables, as a map or as JSON text.
    #[schemars(extend("type" = ["object", "string"]))]
    pub graphql_variables: Value,
    /// Which operation to run, when `query` holds several.
    pub operation_name: String,
    /// Request headers.
    pub headers: Pairs,
    /// How the request proves who sends it.
    pub auth: Auth,
    /// TLS, proxy and other transport options.
    pub settings: Settings,
    /// What a subscription over WebSocket sends when it connects. Default: the headers.
    pub connection_params: Option<Map>,
    /// How many events a subscription must get. Default: it ends at the first.
    pub events: Option<usize>,
    /// How long a subscription listens. Default: 10s.
    pub wait_ms: Option<Millis>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Grpc {
    /// The server, as host:port, or grpcs://host:port for TLS.
    pub target: String,
    /// As package.Service/Method. With none, the step lists the server's methods.
    pub method: String,
    /// The request's fields. A list is a client stream.
    #[schemars(extend("type" = ["object", "array", "string"]))]
    pub message: Value,
    /// Sent as headers.
    pub metadata: Pairs,
    /// .proto files, from the workspace's root. With none, the server is asked by reflection.
    #[serde(deserialize_with = "lenient::texts")]
    #[schemars(schema_with = "lenient::texts_schema")]
    pub protos: Vec<String>,
    /// Connects with TLS.
    pub tls: bool,
    /// How the call proves who makes it.
    pub auth: Auth,
    /// Certificates, proxy and other transport options.
    pub settings: Settings,
    /// The call's deadline. Passing it gives the status DEADLINE_EXCEEDED.
    pub deadline_ms: Option<Millis>,
    /// Ends a server stream after this many messages, and fails with fewer.
    pub events: Option<usize>,
    /// Ends a server stream after this long.
    pub wait_ms: Option<Millis>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WebSocket {
    /// The address, with ws:// or wss://.
    pub url: String,
    /// The messages to send, in order: text, or a map as JSON.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(schema_with = "messages_schema")]
    pub send: Vec<Value>,
    /// Headers of the opening request.
    pub headers: Pairs,
    /// The subprotocols to offer.
    #[serde(deserialize_with = "lenient::texts")]
    #[schemars(schema_with = "lenient::texts_schema")]
    pub protocols: Vec<String>,
    /// How the opening request proves who sends it.
    pub auth: Auth,
    /// TLS, proxy and other transport options.
    pub settings: Settings,
    /// Stops after this many messages, and fails with fewer.
    pub events: Option<usize>,
    /// The longest time to listen. Default: 1500ms.
    pub wait_ms: Option<Millis>,
    /// socketio or mqtt makes this a step of that type.
    pub mode: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SocketIo {
    /// The server's address. Its path is the namespace.
    pub url: String,
    /// Where the server listens. Default: /socket.io.
    pub path: Option<String>,
    /// The events to emit, in order.
    #[serde(deserialize_with = "records")]
    #[schemars(schema_with = "records_schema::<Emit>")]
    pub send: Vec<Emit>,
    /// What the server reads as `socket.handshake.auth`.
    pub auth: Option<Map>,
    /// Headers of the opening request.
    pub headers: Pairs,
    /// TLS, proxy and other transport options.
    pub settings: Settings,
    /// Stops after this many events and acknowledgements, and fails with fewer.
    pub events: Option<usize>,
    /// The longest time to listen. Default: 1500ms.
    pub wait_ms: Option<Millis>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "{ event, data }")]
pub struct Emit {
    /// The event's name.
    pub event: String,
    /// The one argument.
    #[serde(default, deserialize_with = "lenient::present")]
    pub data: Option<Value>,
    /// Several arguments, in place of `data`.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Value")]
    pub args: Vec<Value>,
    /// Asks the server to acknowledge the event.
    #[serde(default)]
    pub ack: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Mqtt {
    /// The broker, as mqtt://host:port, or mqtts:// for TLS.
    pub url: String,
    /// The topics to listen to, each as text or as { topic, qos }.
    #[serde(deserialize_with = "subscriptions")]
    #[schemars(schema_with = "messages_schema")]
    pub subscribe: Vec<Subscription>,
    /// The messages to publish once subscribed.
    #[serde(deserialize_with = "records")]
    #[schemars(schema_with = "records_schema::<Publication>")]
    pub send: Vec<Publication>,
    /// Default: a random one.
    #[serde(deserialize_with = "lenient::text")]
    pub client_id: String,
    /// The user name for the broker.
    #[serde(deserialize_with = "lenient::text")]
    pub username: String,
    /// The password for the broker.
    #[serde(deserialize_with = "lenient::text")]
    pub password: String,
    /// Of these, `insecure` and `clientCert` apply.
    pub settings: Settings,
    /// Stops after this many messages, and fails with fewer.
    pub events: Option<usize>,
    /// The longest time to listen. Default: 1500ms.
    pub wait_ms: Option<Millis>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subscription {
    pub topic: String,
    #[serde(default)]
    pub qos: u8,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "{ topic, payload }")]
pub struct Publication {
    /// Where to publish it.
    pub topic: String,
    /// Text, or a map as JSON.
    #[serde(default, alias = "data", alias = "message")]
    #[schemars(extend("x-aliases" = ["data", "message"]))]
    pub payload: Value,
    /// 0, 1 or 2. Default: 0.
    #[serde(default)]
    pub qos: u8,
    /// Asks the broker to keep it for later subscribers.
    #[serde(default)]
    pub retain: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Mcp {
    /// The name of a server in mcp-servers.json, or a map with its `command`, `url` or `mockFile`.
    #[schemars(extend("type" = ["string", "object"]))]
    pub server: Value,
    /// The tool to call.
    #[schemars(with = "Option<String>")]
    pub tool: Option<Named>,
    /// The arguments of the tool or prompt.
    #[schemars(extend("type" = ["object", "string"]))]
    pub arguments: Value,
    /// The URI of the resource to read.
    pub resource: Option<String>,
    /// The prompt to get: its name, or { name, arguments }.
    #[schemars(with = "Option<Value>")]
    pub prompt: Option<Named>,
    /// Lists what the server offers.
    pub list: Option<McpList>,
    /// The answer when the server asks the user: { action: accept, content: { ... } }.
    pub elicitation: Option<Map>,
    /// The text to answer with when the server asks for a model's completion.
    pub sampling: Option<String>,
    /// The URIs to offer as roots.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(schema_with = "messages_schema")]
    pub roots: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum McpList {
    Tools,
    Resources,
    Prompts,
}

/// Written as a name, or as `{ name, arguments }`.
#[derive(Clone, Debug)]
pub struct Named {
    pub name: String,
    pub arguments: Option<Value>,
}

impl<'de> Deserialize<'de> for Named {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = without_free_keys(Value::deserialize(deserializer)?);
        let mut keys = written.as_object().into_iter().flat_map(Map::keys);
        if let Some(key) = keys.find(|key| !matches!(key.as_str(), "name" | "arguments")) {
            return Err(D::Error::custom(format!("`{key}` is not a key here; write `name` and `arguments`")));
        }
        let name = written.get("name").unwrap_or(&written).as_str();
        let name = name.ok_or_else(|| D::Error::custom("expected a name, or a map with `name`"))?;
        Ok(Self { name: name.to_owned(), arguments: written.get("arguments").cloned() })
    }
}

/// The workspace's MCP servers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct McpServers {
    pub servers: Vec<McpServer>,
    #[serde(flatten)]
    pub other: Map,
}

impl McpServers {
    pub const FILE: &str = "mcp-servers.json";
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct McpServer {
    pub id: String,
    pub name: String,
    /// Default: by which of `command`, `url` and `mockFile` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transport: Option<McpTransport>,
    #[serde(skip_serializing_if = "is_default")]
    pub command: String,
    #[serde(deserialize_with = "lenient::texts", skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    /// Environment variables for the command.
    #[serde(skip_serializing_if = "is_default")]
    pub env: Map,
    /// Where the command runs, from the workspace's root.
    #[serde(skip_serializing_if = "is_default")]
    pub cwd: String,
    #[serde(skip_serializing_if = "is_default")]
    pub url: String,
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Pairs,
    /// A `*.mcp-mock.yaml` file, from the workspace's root.
    #[serde(skip_serializing_if = "is_default")]
    pub mock_file: String,
    #[serde(flatten)]
    pub other: Map,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum McpTransport {
    Stdio,
    #[serde(alias = "http")]
    StreamableHttp,
    /// The transport that Streamable HTTP replaced.
    Sse,
    Mock,
}

impl McpServer {
    pub fn transport(&self) -> McpTransport {
        self.transport.unwrap_or(match (self.url.as_str(), self.mock_file.as_str()) {
            ("", "") => McpTransport::Stdio,
            ("", _) => McpTransport::Mock,
            _ => McpTransport::StreamableHttp,
        })
    }
}

fn one_or_many<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let items = match Value::deserialize(deserializer)? {
        Value::Array(items) => items,
        one => vec![one],
    };
    items.into_iter().map(|item| T::deserialize(item).map_err(D::Error::custom)).collect()
}

/// One or many maps with fixed keys.
fn records<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let read = |item| T::deserialize(without_free_keys(item)).map_err(D::Error::custom);
    one_or_many(deserializer)?.into_iter().map(read).collect()
}

fn subscriptions<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Subscription>, D::Error> {
    let read = |item| match item {
        Value::String(topic) => Ok(Subscription { topic, qos: 0 }),
        map => Subscription::deserialize(without_free_keys(map)).map_err(D::Error::custom),
    };
    one_or_many(deserializer)?.into_iter().map(read).collect()
}

fn records_schema<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    let one = generator.subschema_for::<T>();
    json_schema!({"anyOf": [{"type": "array", "items": one}, one]})
}

fn messages_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["array", "object", "string"]})
}

fn read<T: DeserializeOwned>(
    keys: &Value,
    needs: &[&str],
    action: fn(T) -> ProtocolAction,
) -> Result<Action> {
    match needs.iter().find(|key| keys.get(key).is_none_or(|value| value == "")) {
        Some(key) => Err(Error::parse(format!("this step needs `{key}`"))),
        None => Ok(Action::Protocol(Box::new(action(read_keys(keys)?)))),
    }
}

/// The type that a websocket step really is, by its `mode` or else its scheme.
pub(crate) fn messaging_type(mode: Option<&str>, url: Option<&str>) -> Option<&'static str> {
    match (mode, url.and_then(|url| url.split_once("://")).map(|(scheme, _)| scheme)) {
        (Some("socketio" | "socket.io"), _) => Some("socketio"),
        (Some("mqtt"), _) | (None, Some("mqtt" | "mqtts")) => Some("mqtt"),
        (None | Some("websocket" | "ws"), _) => Some("websocket"),
        (Some(_), _) => None,
    }
}

fn read_websocket(keys: &Value) -> Result<Action> {
    match messaging_type(keys["mode"].as_str(), keys["url"].as_str()) {
        Some("socketio") => read(keys, &["url"], ProtocolAction::SocketIo),
        Some("mqtt") => read(keys, &["url"], ProtocolAction::Mqtt),
        Some(_) => read(keys, &["url"], ProtocolAction::WebSocket),
        None => Err(Error::parse(format!("`mode`: {} is not websocket, socketio or mqtt", keys["mode"]))),
    }
}

fn read_mcp(keys: &Value) -> Result<Action> {
    if ["tool", "resource", "prompt", "list"].iter().filter(|key| keys.get(key).is_some()).count() > 1 {
        return Err(Error::parse("an mcp step takes one of `tool`, `resource`, `prompt` and `list`"));
    }
    read(keys, &["server"], ProtocolAction::Mcp)
}

const MESSAGE_ALIASES: &[(&str, &str)] = &[
    ("messages", "send"),
    ("message", "send"),
    ("publish", "send"),
    ("produce", "send"),
    ("wait", "waitMs"),
];

pub(super) const TYPES: &[StepType] = &[
    StepType {
        name: "graphql",
        aliases: &[],
        title: "GraphQL",
        help: "Sends a GraphQL query or mutation, or listens to a subscription.",
        example: "url: \"{{baseUrl}}/graphql\"\nquery: \"{ __typename }\"\nassertions:\n  - { type: graphql-no-errors }",
        key_aliases: &[("endpoint", "url"), ("variables", "graphqlVariables"), ("wait", "waitMs")],
        schema: GraphQl::json_schema,
        read: |keys| read(keys, &["url", "query"], ProtocolAction::GraphQl),
    },
    StepType {
        name: "grpc",
        aliases: &[],
        title: "gRPC",
        help: "Calls a gRPC method, described by .proto files or by the server's reflection.",
        example: "target: \"{{baseUrl}}\"\nmethod: grpc.health.v1.Health/Check\nmessage: {}\nassertions:\n  - { type: grpc-status, expected: OK }",
        key_aliases: &[
            ("address", "target"),
            ("url", "target"),
            ("request", "message"),
            ("headers", "metadata"),
            ("proto", "protos"),
            ("deadline", "deadlineMs"),
            ("wait", "waitMs"),
        ],
        schema: Grpc::json_schema,
        read: |keys| read(keys, &["target"], ProtocolAction::Grpc),
    },
    StepType {
        name: "websocket",
        aliases: &["ws"],
        title: "WebSocket",
        help: "Opens a WebSocket, sends messages and collects those that come back.",
        example: "url: \"{{baseUrl}}/ws\"\nsend: [hello]\nassertions:\n  - { type: exists, path: \"$.received[0]\" }",
        key_aliases: MESSAGE_ALIASES,
        schema: WebSocket::json_schema,
        read: read_websocket,
    },
    StepType {
        name: "socketio",
        aliases: &["socket.io"],
        title: "Socket.IO",
        help: "Joins a Socket.IO namespace, emits events and collects events and acknowledgements.",
        example: "url: \"{{baseUrl}}\"\nsend:\n  - { event: echo, data: hello, ack: true }\nassertions:\n  - { type: exists, path: \"$.received[0]\" }",
        key_aliases: MESSAGE_ALIASES,
        schema: SocketIo::json_schema,
        read: |keys| read(keys, &["url"], ProtocolAction::SocketIo),
    },
    StepType {
        name: "mqtt",
        aliases: &[],
        title: "MQTT",
        help: "Subscribes to topics of an MQTT broker, publishes messages and collects what arrives.",
        example: "url: mqtt://127.0.0.1:1883\nsubscribe: greetings\nsend:\n  - { topic: greetings, payload: hello }\nassertions:\n  - { type: equals, path: \"$.received[0].data\", expected: hello }",
        key_aliases: MESSAGE_ALIASES,
        schema: Mqtt::json_schema,
        read: |keys| read(keys, &["url"], ProtocolAction::Mqtt),
    },
    StepType {
        name: "mcp",
        aliases: &[],
        title: "MCP",
        help: "Calls a tool, reads a resource or gets a prompt of an MCP server.",
        example: "server: { url: \"{{baseUrl}}/mcp\" }\nlist: tools\nassertions:\n  - { type: length, path: $.tools, min: 1 }",
        key_aliases: &[("args", "arguments")],
        schema: Mcp::json_schema,
        read: read_mcp,
    },
];
