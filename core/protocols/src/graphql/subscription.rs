//! GraphQL subscriptions: over server-sent events where an HTTP endpoint offers them, else over a WebSocket.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, future, stream};
use http::header::{AUTHORIZATION, SEC_WEBSOCKET_PROTOCOL};
use serde_json::json;
use testpion_checks::{Body, Subject};
use testpion_format::duration::Millis;
use testpion_format::result::RecordedBody;
use testpion_format::step::protocol::GraphQl;
use testpion_format::{ErrorKind, Map, Result, Value};
use tokio::time::Instant;

use crate::log::{Arrival, Log, payload, recorded};
use crate::websocket::Socket;
use crate::{Call, Record, broken, sse};

const DEFAULT_WAIT: Millis = Millis(10_000);
/// The subprotocol of the graphql-ws library. That of its predecessor is, confusingly, `graphql-ws`.
const CURRENT: &str = "graphql-transport-ws";
const OLDER: &str = "graphql-ws";

pub(super) async fn perform(
    step: &GraphQl,
    operation: Value,
    call: &Call<'_>,
    record: &mut Record,
) -> Result<Subject> {
    let start = Instant::now();
    if !call.text(&step.url)?.trim().starts_with("ws") {
        let request = super::post(step, &operation, sse::EVENT_STREAM, call)?;
        if let Some(events) = sse::open(request, call, record).await? {
            let results = events
                .try_take_while(|event| future::ok(event.event.as_deref() != Some("complete")))
                .try_filter_map(|event| {
                    future::ok(event.data.map(|data| (payload(data.as_bytes()), data.len())))
                });
            let status = record.exchange.response.as_ref().map_or(200, |response| response.status);
            return collect(Log::new(start, status).watched(call), results, step, record).await;
        }
    }
    let mut opened = connect(step, &format!("{CURRENT}, {OLDER}"), call, record).await;
    // subscriptions-transport-ws takes the first protocol on offer, and then closes if that is not its own.
    if opened.as_ref().is_err_and(|error| error.kind == ErrorKind::Network)
        && let older @ Ok(Ok(_)) = connect(step, OLDER, call, record).await
    {
        opened = older;
    }
    let mut socket = match opened? {
        Ok(socket) => socket,
        Err(refusal) => return Ok(*refusal),
    };
    let verb =
        if socket.protocol.as_ref().is_some_and(|chosen| chosen != CURRENT) { "start" } else { "subscribe" };
    socket.send(json!({ "id": "1", "type": verb, "payload": operation }).to_string()).await?;
    record.exchange.request.body = RecordedBody::of(operation.to_string().as_bytes());
    let results = stream::try_unfold((&mut socket, false), async |(socket, has_failed)| {
        if has_failed {
            return Ok(None);
        }
        loop {
            let frame = socket.expect().await?;
            let message = payload(&frame);
            let (result, has_failed) = match message["type"].as_str() {
                Some("next" | "data") => (message["payload"].clone(), false),
                Some("error") => (json!({ "errors": message["payload"] }), true),
                Some("complete") => return Ok(None),
                Some("ping") => {
                    socket.send(json!({ "type": "pong" }).to_string()).await?;
                    continue;
                }
                _ => continue,
            };
            return Ok(Some(((result, frame.len()), (socket, has_failed))));
        }
    });
    let subject = collect(Log::new(start, 200).watched(call), results, step, record).await;
    socket.close().await;
    subject
}

/// Goes as far as the server's acknowledgement. The inner error is its refusal of the WebSocket.
async fn connect(
    step: &GraphQl,
    protocols: &str,
    call: &Call<'_>,
    record: &mut Record,
) -> Result<Result<Socket, Box<Subject>>> {
    let mut request = super::request(step, "GET", call)?;
    request.set_header(SEC_WEBSOCKET_PROTOCOL, protocols)?;
    let mut socket = match Socket::open(request, call, record).await? {
        Ok(socket) => socket,
        refused => return Ok(refused),
    };
    let params = match &step.connection_params {
        Some(params) => call.value(&params.clone().into())?,
        None => header_params(step, record).into(),
    };
    socket.send(json!({ "type": "connection_init", "payload": params }).to_string()).await?;
    loop {
        let answer = payload(&socket.expect().await?);
        match answer["type"].as_str() {
            Some("connection_ack") => return Ok(Ok(socket)),
            Some("ka" | "ping") => {}
            _ => return Err(broken(format!("the server did not accept the GraphQL connection: {answer}"))),
        }
    }
}

/// Servers look for credentials here, because a browser cannot put headers on a WebSocket.
fn header_params(step: &GraphQl, record: &Record) -> Map {
    let sent = record.exchange.request.headers.iter();
    let own = sent.filter(|(name, _)| name == AUTHORIZATION.as_str() || step.headers.header(name).is_some());
    own.map(|(name, value)| (name.clone(), value.as_str().into())).collect()
}

async fn collect(
    mut log: Log,
    results: impl futures::Stream<Item = Arrival>,
    step: &GraphQl,
    record: &mut Record,
) -> Result<Subject> {
    let wait: Duration = step.wait_ms.unwrap_or(DEFAULT_WAIT).into();
    let results = results.take(step.events.unwrap_or(1));
    let outcome = log.collect(results, step.events, wait, None).await;
    let events: Vec<_> = log.received.iter().filter_map(|result| result.get("data")).collect();
    let errors = log.received.iter().filter_map(|result| result.get("errors"));
    let errors: Vec<_> = errors
        .flat_map(|errors| errors.as_array().map_or(std::slice::from_ref(errors), Vec::as_slice))
        .collect();
    let mut body = json!({ "events": events, "count": events.len() });
    if let Some(first) = events.first() {
        body["data"] = (*first).clone();
    }
    if !errors.is_empty() {
        body["errors"] = json!(errors);
    }
    let mut subject = recorded(log.subject_with(Body::from_value(&body)), record);
    if log.received.is_empty() {
        subject.error = Some(format!("no event came within {} ms", wait.as_millis()));
    }
    outcome?;
    // An error from the server says more than a count does.
    if errors.is_empty() {
        log.require(step.events)?;
    }
    Ok(subject)
}
