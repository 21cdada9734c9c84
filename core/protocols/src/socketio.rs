//! Socket.IO 3 and 4, over the WebSocket transport of Engine.IO 4.

use std::collections::HashSet;

use futures::stream;
use serde_json::json;
use testpion_checks::Subject;
use testpion_format::step::http::HttpRequest;
use testpion_format::step::protocol::{Emit, SocketIo};
use testpion_format::{Result, Value, template};
use tokio::time::Instant;

use crate::log::{Log, payload};
use crate::websocket::{Socket, prepare_at, refusal};
use crate::{Call, Record, broken};

pub(crate) async fn perform(step: &SocketIo, call: &Call<'_>, record: &mut Record) -> Result<Subject> {
    let request = HttpRequest {
        headers: step.headers.clone(),
        settings: step.settings.clone(),
        ..HttpRequest::default()
    };
    let mut request = prepare_at(&step.url, request, call)?;
    let url = request.url_mut();
    let namespace = match url.path().trim_end_matches('/') {
        "" => String::new(),
        name => format!("{name},"),
    };
    url.set_path(&format!(
        "{}/",
        call.text(step.path.as_deref().unwrap_or("/socket.io"))?.trim_end_matches('/')
    ));
    url.query_pairs_mut().extend_pairs([("EIO", "4"), ("transport", "websocket")]);
    let auth = step.auth.clone().map(|auth| call.value(&auth.into())).transpose()?;
    let emits = step.send.iter().map(|emit| filled(emit, call)).collect::<Result<Vec<_>>>()?;
    if let Some(first) = emits.first() {
        (call.guard)(&format!("the Socket.IO event {}", first[0]))?;
    }
    let start = Instant::now();
    let mut socket = match Socket::open(request, call, record).await? {
        Ok(socket) => socket,
        Err(refusal) => return Ok(*refusal),
    };
    if !socket.expect().await?.starts_with(b"0{") {
        return Err(
            broken("the server does not speak Socket.IO").hint("check `path`, or use a websocket step")
        );
    }
    socket.send(format!("40{namespace}{}", auth.map(|auth| auth.to_string()).unwrap_or_default())).await?;
    let mut session = Session { socket, namespace, emits, acknowledged: HashSet::new() };
    match session.packet().await? {
        Some(Packet { kind: CONNECT, .. }) => {}
        Some(Packet { kind: CONNECT_ERROR, data, .. }) => {
            let why = format!(
                "the server refused to connect: {}",
                template::display(data.get("message").unwrap_or(&data))
            );
            return Ok(*refusal(403, why, start, record));
        }
        _ => {
            return Err(broken("the server did not confirm the connection")
                .hint("servers older than Socket.IO 3 are not supported"));
        }
    }
    let mut log = Log::new(start, 200).watched(call);
    let outcome = async {
        for (index, (emit, written)) in session.emits.iter().zip(&step.send).enumerate() {
            let id = if written.ack { index.to_string() } else { String::new() };
            session.socket.send(format!("42{}{id}{}", session.namespace, json!(emit))).await?;
            log.sent(event(&emit[0], &emit[1..]));
        }
        let arrivals = stream::try_unfold(&mut session, async |session| {
            Ok(session.next().await?.map(|arrival| (arrival, session)))
        });
        log.listen(arrivals, step.events, step.wait_ms, call).await
    };
    let outcome = outcome.await;
    if log.has_heard_all {
        let unanswered = step
            .send
            .iter()
            .zip(&session.emits)
            .enumerate()
            .find(|(index, (written, _))| written.ack && !session.acknowledged.contains(index));
        log.fault =
            unanswered.map(|(_, (_, emit))| format!("the server did not acknowledge the event {}", emit[0]));
    }
    log.close(session.socket.close().await);
    log.finish(outcome, record)
}

/// The event's name, then its arguments.
fn filled(emit: &Emit, call: &Call) -> Result<Vec<Value>> {
    let arguments = emit.data.iter().chain(&emit.args).map(|argument| call.value(argument));
    std::iter::once(call.text(&emit.event).map(Value::from)).chain(arguments).collect()
}

fn event(name: &Value, arguments: &[Value]) -> Value {
    match arguments {
        [] => json!({ "event": name, "data": null }),
        [one] => json!({ "event": name, "data": one }),
        several => json!({ "event": name, "data": several }),
    }
}

const CONNECT: u8 = b'0';
const DISCONNECT: u8 = b'1';
const EVENT: u8 = b'2';
const ACK: u8 = b'3';
const CONNECT_ERROR: u8 = b'4';
const BINARY_EVENT: u8 = b'5';
const BINARY_ACK: u8 = b'6';

struct Packet {
    kind: u8,
    id: Option<usize>,
    data: Value,
    bytes: usize,
}

struct Session {
    socket: Socket,
    /// With its comma; empty for the main one.
    namespace: String,
    emits: Vec<Vec<Value>>,
    /// By their places in `emits`.
    acknowledged: HashSet<usize>,
}

impl Session {
    async fn next(&mut self) -> Result<Option<(Value, usize)>> {
        while let Some(Packet { kind, id, data, bytes }) = self.packet().await? {
            let message = match (kind, data.as_array().map(Vec::as_slice)) {
                (DISCONNECT, _) => break,
                (EVENT | BINARY_EVENT, Some([name, arguments @ ..])) => event(name, arguments),
                (ACK | BINARY_ACK, Some(arguments)) => {
                    let Some(emit) = id.and_then(|id| self.emits.get(id)) else { continue };
                    self.acknowledged.extend(id);
                    let mut ack = event(&emit[0], arguments);
                    ack["ack"] = true.into();
                    ack
                }
                _ => continue,
            };
            return Ok(Some((message, bytes)));
        }
        Ok(None)
    }

    /// A packet is `4<kind>[<attachments>-][<namespace>,][<id>][<JSON>]`. Pings are answered on the way.
    async fn packet(&mut self) -> Result<Option<Packet>> {
        while let Some(frame) = self.socket.next().await? {
            let (kind, rest) = match &frame[..] {
                b"2" => {
                    self.socket.send("3".to_owned()).await?;
                    continue;
                }
                b"1" => break,
                [b'4', kind, rest @ ..] => (*kind, String::from_utf8_lossy(rest)),
                _ => continue,
            };
            let (attachments, rest) = match (kind, rest.split_once('-')) {
                (BINARY_EVENT | BINARY_ACK, Some((count, rest))) => (count.parse().unwrap_or(0), rest),
                _ => (0, &*rest),
            };
            let rest = rest.strip_prefix(&self.namespace).unwrap_or(rest);
            let (id, json) =
                rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len()));
            let mut packet = Packet {
                kind,
                id: id.parse().ok(),
                data: json.parse().unwrap_or_default(),
                bytes: frame.len(),
            };
            for number in 0..attachments {
                let attachment = self.socket.expect().await?;
                packet.bytes += attachment.len();
                if packet.bytes > crate::log::MAX_MESSAGE_BYTES {
                    return Err(crate::log::too_much());
                }
                if let Some(place) = placeholder(&mut packet.data, number) {
                    *place = payload(&attachment);
                }
            }
            return Ok(Some(packet));
        }
        Ok(None)
    }
}

fn placeholder(value: &mut Value, number: u64) -> Option<&mut Value> {
    if value["_placeholder"] == true && value["num"] == number {
        return Some(value);
    }
    match value {
        Value::Array(items) => items.iter_mut().find_map(|item| placeholder(item, number)),
        Value::Object(map) => map.values_mut().find_map(|item| placeholder(item, number)),
        _ => None,
    }
}
