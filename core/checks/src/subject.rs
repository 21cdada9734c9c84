//! What a step produced, in the one form that checks and extracts read for every step type.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use testpion_format::result::{Exchange, Headers, RecordedBody, RecordedResponse, Timestamp, Tokens};
use testpion_format::{Value, template};

use crate::json::Document;

#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// Of the last request sent, for finding its operation in an API definition.
    pub method: String,
    pub url: String,
    pub status: u16,
    /// The server's words for the status, where they are not the usual ones.
    pub reason: String,
    pub headers: Headers,
    pub body: Body,
    /// The body as it arrived, where decompression or its charset made `body` differ.
    pub raw_body: Option<Bytes>,
    pub latency_ms: Option<f64>,
    /// When the server's TLS certificate expires.
    pub certificate_expiry: Option<Timestamp>,
    /// An error that came as an answer, such as that of an MCP tool.
    pub error: Option<String>,
    /// Its presence also lets a 64-bit integer, which gRPC's JSON writes as text, equal a number.
    pub grpc_status: Option<GrpcStatus>,
    pub first_token_ms: Option<f64>,
    pub tokens: Option<Tokens>,
    pub cost_usd: Option<f64>,
    /// Absent unless the step is an agent, the only kind that calls tools.
    pub tool_calls: Option<Vec<ToolCall>>,
    /// Set when a model did not give its whole answer.
    pub shortfall: Option<Shortfall>,
    /// The step's own `expected`, filled in.
    pub expected: Option<Value>,
}

/// Why a model's answer is not all there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// At the limit of its tokens or its context.
    Cut,
    /// The provider marked it as declined or filtered.
    Refused,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub name: String,
    pub arguments: Value,
    /// Absent when no such tool was offered.
    pub input_schema: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GrpcStatus {
    pub code: u8,
    pub message: String,
}

impl GrpcStatus {
    /// By code.
    pub const NAMES: [&str; 17] = [
        "OK",
        "CANCELLED",
        "UNKNOWN",
        "INVALID_ARGUMENT",
        "DEADLINE_EXCEEDED",
        "NOT_FOUND",
        "ALREADY_EXISTS",
        "PERMISSION_DENIED",
        "RESOURCE_EXHAUSTED",
        "FAILED_PRECONDITION",
        "ABORTED",
        "OUT_OF_RANGE",
        "UNIMPLEMENTED",
        "INTERNAL",
        "UNAVAILABLE",
        "DATA_LOSS",
        "UNAUTHENTICATED",
    ];
    /// The response header that carries the code, in a record too.
    pub const HEADER: &str = "grpc-status";

    /// Without its message.
    pub fn recorded(response: &RecordedResponse) -> Option<Self> {
        Some(Self { code: response.header(Self::HEADER)?.parse().ok()?, message: String::new() })
    }

    pub fn name(&self) -> &'static str {
        Self::NAMES.get(usize::from(self.code)).unwrap_or(&"UNKNOWN")
    }
}

impl Subject {
    /// A successful answer that is only a value, such as the variables or a sub-flow's output.
    pub fn from_value(value: &Value) -> Self {
        Self { status: 200, body: Body::from_value(value), ..Self::default() }
    }

    /// Nothing when no response was recorded. A body that was cut or masked is taken as it stands,
    /// so look at the record before trusting a verdict on it.
    pub fn from_exchange(exchange: &Exchange) -> Option<Self> {
        Some(Self {
            method: exchange.request.method.clone(),
            url: exchange.request.url.clone(),
            latency_ms: exchange
                .timing
                .map(|t| t.dns_ms + t.connect_ms + t.tls_ms + t.wait_ms + t.download_ms),
            ..exchange.response.as_ref()?.into()
        })
    }

    /// The response as a record keeps it, before masking.
    pub fn recorded(&self) -> RecordedResponse {
        RecordedResponse {
            status: self.status,
            headers: self.headers.clone(),
            body: RecordedBody::of(self.body.bytes()),
            ..RecordedResponse::default()
        }
    }

    /// What a search of the whole body covers. A conversation's body also holds what we sent and our own
    /// words, such as "received", and finding those would pass a server that said nothing.
    pub(crate) fn searched_body(&self) -> &Body {
        if !self.is_conversation() {
            return &self.body;
        }
        self.body.parsed.heard.get_or_init(|| self.body.heard()).as_ref().unwrap_or(&self.body)
    }

    /// Whether this is the log of a WebSocket, Socket.IO or MQTT connection that was opened. Its shape
    /// tells, since a record keeps nothing else that does.
    pub fn is_conversation(&self) -> bool {
        self.body.bytes.starts_with(br#"{"connected":true,"received":["#)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        testpion_format::result::header(&self.headers, name)
    }

    pub fn header_values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.headers
            .iter()
            .filter(move |(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }
}

impl From<&RecordedResponse> for Subject {
    fn from(response: &RecordedResponse) -> Self {
        Self {
            status: response.status,
            headers: response.headers.clone(),
            body: response.body.as_ref().map(|body| Body::new(body.text.clone())).unwrap_or_default(),
            grpc_status: GrpcStatus::recorded(response),
            ..Self::default()
        }
    }
}

/// Bytes that are read as JSON only when a check first needs that. Clones share the work.
#[derive(Clone, Debug, Default)]
pub struct Body {
    bytes: Bytes,
    parsed: Arc<Parsed>,
}

#[derive(Debug, Default)]
struct Parsed {
    document: OnceLock<Result<Document, String>>,
    heard: OnceLock<Option<Body>>,
}

impl Body {
    /// Text must be UTF-8 by now.
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self { bytes: bytes.into(), parsed: Arc::default() }
    }

    pub fn from_value(value: &Value) -> Self {
        Self::new(value.to_string())
    }

    /// Text whose paths read `json`, as for a model's answer with JSON inside it.
    pub fn with_json(text: impl Into<Bytes>, json: &Value) -> Self {
        let document = Document::parse(json.to_string().into()).into();
        Self { bytes: text.into(), parsed: Arc::new(Parsed { document, ..Parsed::default() }) }
    }

    /// The server's side of a conversation. As text, it is a line for each message.
    fn heard(&self) -> Option<Self> {
        let mut conversation = self.to_value()?;
        conversation.as_object_mut()?.shift_remove("messages")?;
        let said = conversation["received"].as_array()?.iter().chain(conversation.pointer("/closed/reason"));
        let lines: Vec<_> = said.map(template::display).collect();
        Some(Self::with_json(lines.join("\n"), &conversation))
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn text(&self) -> Cow<'_, str> {
        crate::json::text_of(&self.bytes)
    }

    pub fn is_json(&self) -> bool {
        self.document().is_ok()
    }

    /// The whole body as a tree, which takes several times its size. Prefer a path.
    pub fn to_value(&self) -> Option<Value> {
        self.document().ok()?.root().to_value().ok()
    }

    /// Otherwise, why the body is not JSON.
    pub(crate) fn document(&self) -> Result<&Document, &str> {
        self.parsed
            .document
            .get_or_init(|| Document::parse(self.bytes.clone()))
            .as_ref()
            .map_err(String::as_str)
    }
}
