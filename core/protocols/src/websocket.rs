//! WebSocket steps, and the connection that Socket.IO and GraphQL subscriptions build on.

use std::time::Duration;

use futures::{SinkExt, StreamExt, stream};
use http::HeaderValue;
use http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION,
    UPGRADE,
};
use serde_json::json;
use testpion_checks::{Body, Subject};
use testpion_format::step::http::HttpRequest;
use testpion_format::step::protocol::WebSocket;
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, ErrorKind, Result, Value, template};
use testpion_http::{Prepared, Tap, Url, Version, fault, fill_url, prepare, read_body};
use tokio::time::Instant;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Bytes, Message};

use crate::log::{Log, MAX_MESSAGE_BYTES, held_open, payload, recorded, too_much};
use crate::{Call, Record, broken};

const CLOSING_TIME: Duration = Duration::from_millis(100);

pub(crate) async fn perform(step: &WebSocket, call: &Call<'_>, record: &mut Record) -> Result<Subject> {
    let mut headers = step.headers.clone();
    if !step.protocols.is_empty() {
        headers.push(KeyValue::new(SEC_WEBSOCKET_PROTOCOL.as_str(), step.protocols.join(", ")));
    }
    let request = HttpRequest {
        headers,
        auth: step.auth.clone(),
        settings: step.settings.clone(),
        ..HttpRequest::default()
    };
    let request = prepare_at(&step.url, request, call)?;
    let messages = step.send.iter().map(|message| call.value(message)).collect::<Result<Vec<_>>>()?;
    if !messages.is_empty() {
        (call.guard)(&format!("a WebSocket message to {}", request.url().path()))?;
    }
    let start = Instant::now();
    let mut socket = match Socket::open(request, call, record).await? {
        Ok(socket) => socket,
        Err(refusal) => return Ok(*refusal),
    };
    let mut log = Log::new(start, 101).watched(call);
    let outcome = async {
        for message in messages {
            socket.send(template::display(&message).into_owned()).await?;
            log.sent(message);
        }
        if let Some(tap) = call.http.tap().filter(|tap| tap.stays_open()) {
            let conversation = converse(&mut socket, &mut log, tap, call);
            return tokio::time::timeout(held_open(call), conversation).await.unwrap_or(Ok(()));
        }
        let arrivals = stream::try_unfold(&mut socket, async |socket| {
            Ok(socket.next().await?.map(|bytes| ((payload(&bytes), bytes.len()), socket)))
        });
        log.listen(arrivals, step.events, step.wait_ms, call).await
    };
    let outcome = outcome.await;
    log.close(socket.close().await);
    log.finish(outcome, record)
}

/// Passes messages both ways until the person or the server hangs up.
async fn converse(socket: &mut Socket, log: &mut Log, tap: &Tap, call: &Call<'_>) -> Result<()> {
    loop {
        tokio::select! {
            () = tap.hung_up() => return Ok(()),
            typed = tap.next_to_send() => {
                (call.guard)(&format!("a WebSocket message to {}", socket.url.path()))?;
                // A slip in a variable's name should not cost the connection.
                let text = call.text(&typed).unwrap_or(typed);
                socket.send(text.clone()).await?;
                log.sent(payload(text.as_bytes()));
            }
            bytes = socket.next() => match bytes? {
                Some(bytes) => log.receive((payload(&bytes), bytes.len()))?,
                None => return Ok(()),
            },
        }
    }
}

/// Takes ws:// and wss:// for http:// and https://.
pub(crate) fn prepare_at(url: &str, request: HttpRequest, call: &Call) -> Result<Prepared> {
    let url = fill_url(url, call.variables)?;
    let url = match url.trim().split_once("://") {
        Some(("ws" | "grpc", rest)) => format!("http://{rest}"),
        Some(("wss" | "grpcs", rest)) => format!("https://{rest}"),
        _ => url.into_owned(),
    };
    // Filled already, so what looks like a placeholder now is text.
    prepare(&HttpRequest { url: url.replace("{{", "\\{{"), ..request }, call.variables, call.folder)
}

/// What a step checks when the server would not have it. The step fails unless a check expects that.
pub(crate) fn refusal(status: u16, why: String, start: Instant, record: &mut Record) -> Box<Subject> {
    let body = Body::from_value(&json!({ "connected": false, "error": why, "received": [], "messages": [] }));
    Box::new(recorded(Subject { error: Some(why), ..Log::new(start, status).subject_with(body) }, record))
}

pub(crate) struct Socket {
    stream: WebSocketStream<reqwest::Upgraded>,
    url: Url,
    closed: Option<Value>,
    /// The subprotocol that the server chose.
    pub protocol: Option<HeaderValue>,
}

impl Socket {
    /// The inner error is the [`refusal`] of a server that answered with something other than 101.
    pub async fn open(
        mut request: Prepared,
        call: &Call<'_>,
        record: &mut Record,
    ) -> Result<Result<Self, Box<Subject>>> {
        let start = Instant::now();
        let key = generate_key();
        request.set_version(Version::Http1);
        for (name, value) in [
            (CONNECTION, "Upgrade"),
            (UPGRADE, "websocket"),
            (SEC_WEBSOCKET_VERSION, "13"),
            (SEC_WEBSOCKET_KEY, &key),
        ] {
            request.set_header(name, value)?;
        }
        let mut response = call.http.open(&mut request, call.jar, record).await?;
        let (url, status) = (request.url().clone(), response.status().as_u16());
        if status != 101 {
            let mut body = Vec::new();
            read_body(&mut response, &mut body).await?;
            let body = String::from_utf8_lossy(&body);
            let said = testpion_format::words::shortened(&body, 200);
            let why = format!("the server answered {status} and opened no WebSocket. {}", said.trim());
            return Ok(Err(refusal(status, why.trim_end().to_owned(), start, record)));
        }
        if response
            .headers()
            .get(SEC_WEBSOCKET_ACCEPT)
            .is_none_or(|accept| *accept != derive_accept_key(key.as_bytes()))
        {
            return Err(broken("the server's Sec-WebSocket-Accept does not answer our key"));
        }
        let protocol = response.headers().get(SEC_WEBSOCKET_PROTOCOL).cloned();
        let upgraded = response.upgrade().await.map_err(|error| fault(&error, &url))?;
        let limit = Some(MAX_MESSAGE_BYTES);
        let config = WebSocketConfig::default()
            .read_buffer_size(8 << 10)
            .max_message_size(limit)
            .max_frame_size(limit);
        let stream = WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(config)).await;
        Ok(Ok(Self { stream, url, closed: None, protocol }))
    }

    pub async fn send(&mut self, text: String) -> Result<()> {
        self.stream.send(Message::text(text)).await.map_err(|error| self.fault(&error))
    }

    /// Nothing once the server has closed in good order.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        while let Some(message) = self.stream.next().await {
            match message.map_err(|error| self.fault(&error))? {
                message @ (Message::Text(_) | Message::Binary(_)) => return Ok(Some(message.into_data())),
                Message::Close(frame) => {
                    let (code, reason) =
                        frame.as_ref().map_or((1005, ""), |frame| (u16::from(frame.code), &frame.reason));
                    self.closed = Some(json!({ "code": code, "reason": reason }));
                    break;
                }
                Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => {}
            }
        }
        Ok(None)
    }

    /// For a protocol in which the server owes us a message.
    pub async fn expect(&mut self) -> Result<Bytes> {
        let message = self.next().await?;
        message.ok_or_else(|| {
            broken(format!("the server closed the WebSocket: {}", self.closed.clone().unwrap_or_default()))
        })
    }

    /// The code and reason, if it was the server that closed.
    pub async fn close(mut self) -> Option<Value> {
        let _ = tokio::time::timeout(CLOSING_TIME, self.stream.close(None)).await;
        self.closed
    }

    fn fault(&self, error: &tungstenite::Error) -> Error {
        match error {
            tungstenite::Error::Capacity(_) => too_much(),
            tungstenite::Error::Protocol(tungstenite::error::ProtocolError::ResetWithoutClosingHandshake) => {
                Error::new(
                    ErrorKind::Network,
                    "the server dropped the connection without closing the WebSocket",
                )
            }
            other => fault(other, &self.url),
        }
    }
}
