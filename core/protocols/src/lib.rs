//! Clients for GraphQL, gRPC, WebSocket, Socket.IO, MQTT and MCP.
//!
//! All but MQTT and MCP's commands travel through the HTTP client, and so share its connections,
//! auth, proxy and TLS.

pub mod graphql;
mod grpc;
mod log;
pub mod mcp;
mod mqtt;
mod shared;
mod socketio;
mod sse;
mod websocket;

use std::path::Path;
use std::time::Duration;

use futures::future::BoxFuture;
use testpion_checks::Subject;
use testpion_format::step::protocol::ProtocolAction;
use testpion_format::template::{self, Variables};
use testpion_format::{Error, ErrorKind, Result, Value};
pub use testpion_http::Opened as Record;
use testpion_http::{Client, Jar};

/// Lets a protocol report its own timeout first, with what it has recorded.
const GRACE: Duration = Duration::from_millis(25);

/// What a step's surroundings give to its protocol.
pub struct Call<'a> {
    pub http: &'a Client,
    pub jar: &'a Jar,
    pub variables: &'a (dyn Variables + Sync),
    /// The workspace, where the paths of .proto files, mocks and commands start.
    pub root: &'a Path,
    /// The test file's folder, where the paths of certificates start.
    pub folder: &'a Path,
    pub timeout: Duration,
    /// Refuses the named change of data, or lets it through.
    pub guard: &'a (dyn Fn(&str) -> Result<()> + Sync),
    /// Whether more messages can no longer change the step's result. With none, the step listens for its whole wait.
    pub is_settled: Option<&'a (dyn Fn(&Subject) -> bool + Sync)>,
    /// With none, any MCP server's command may start.
    pub trust: Option<&'a mcp::Trust>,
}

/// What the steps of one run share.
#[derive(Default)]
pub struct Sessions {
    descriptors: grpc::Descriptors,
    pub mcp: mcp::Sessions,
}

impl Sessions {
    /// `record` holds as much as happened, also after an error.
    // Boxed, since an `async fn` is compiled again in each crate that awaits it.
    pub fn perform<'a>(
        &'a self,
        action: &'a ProtocolAction,
        call: &'a Call<'_>,
        record: &'a mut Record,
    ) -> BoxFuture<'a, Result<Subject>> {
        Box::pin(self.perform_in_time(action, call, record))
    }

    async fn perform_in_time(
        &self,
        action: &ProtocolAction,
        call: &Call<'_>,
        record: &mut Record,
    ) -> Result<Subject> {
        let work = async {
            match action {
                ProtocolAction::GraphQl(step) => Box::pin(graphql::perform(step, call, record)).await,
                ProtocolAction::Grpc(step) => {
                    Box::pin(grpc::perform(step, &self.descriptors, call, record)).await
                }
                ProtocolAction::WebSocket(step) => Box::pin(websocket::perform(step, call, record)).await,
                ProtocolAction::SocketIo(step) => Box::pin(socketio::perform(step, call, record)).await,
                ProtocolAction::Mqtt(step) => Box::pin(mqtt::perform(step, call, record)).await,
                ProtocolAction::Mcp(step) => Box::pin(mcp::perform(step, &self.mcp, call, record)).await,
            }
        };
        tokio::time::timeout(call.timeout.saturating_add(GRACE), work).await.unwrap_or_else(|_| {
            let message = format!("the server had not finished after {} ms", call.timeout.as_millis());
            Err(Error::new(ErrorKind::Timeout, message)
                .hint("if it needs longer, raise the step's `timeout`"))
        })
    }
}

impl Call<'_> {
    fn text(&self, written: &str) -> Result<String> {
        template::text(written, self.variables).map(String::from)
    }

    fn value(&self, written: &Value) -> Result<Value> {
        template::value(written, self.variables)
    }

    /// Fills the value of `key`, which may also be written as JSON text. Nothing gives an empty map.
    fn json(&self, key: &str, written: &Value) -> Result<Value> {
        match self.value(written)? {
            Value::String(text) if !text.trim().is_empty() => {
                text.parse().map_err(|error| Error::config(format!("`{key}` is not valid JSON: {error}")))
            }
            Value::String(_) | Value::Null => Ok(Value::Object(Default::default())),
            value => Ok(value),
        }
    }
}

/// The peer did not keep to its protocol.
fn broken(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Network, message)
}
