//! gRPC calls of all four kinds, with messages written and read as JSON.

mod descriptors;
mod json;
mod wire;

use std::time::Duration;

pub(crate) use descriptors::Descriptors;
use futures::stream;
use prost_reflect::MethodDescriptor;
use prost_types::method_options::IdempotencyLevel;
use serde_json::json;
use testpion_checks::{Body, GrpcStatus, Subject};
use testpion_format::duration::as_millis;
use testpion_format::result::RecordedBody;
use testpion_format::step::http::HttpRequest;
use testpion_format::step::protocol::Grpc;
use testpion_format::{Error, Result, Value};
use tokio::time::{Instant, timeout_at};

use self::wire::Reply;
use crate::log::{Log, recorded};
use crate::websocket::prepare_at;
use crate::{Call, Record, broken};

const DEADLINE_EXCEEDED: u8 = 4;

pub(crate) async fn perform(
    step: &Grpc,
    descriptors: &Descriptors,
    call: &Call<'_>,
    record: &mut Record,
) -> Result<Subject> {
    let (headers, auth, settings) = (step.metadata.clone(), step.auth.clone(), step.settings.clone());
    let request =
        HttpRequest { method: "POST".to_owned(), headers, auth, settings, ..HttpRequest::default() };
    let mut request = prepare_at(&step.target, request, call)?;
    if step.tls {
        let _ = request.url_mut().set_scheme("https");
    }
    let name = call.text(&step.method)?;
    if name.trim().is_empty() {
        let known = descriptors.get(step, None, &request, call, record).await?;
        let methods: Vec<_> = known.iter().map(json::describe).collect();
        return Ok(recorded(
            with_status(Subject::from_value(&json!({ "methods": methods })), GrpcStatus::default()),
            record,
        ));
    }
    let method = descriptors.method(step, &name, &request, call, record).await?;
    let path = path_of(&method);
    if !only_reads(&method) {
        (call.guard)(&format!("the gRPC call {path}"))?;
    }
    let written = call.json("message", &step.message)?;
    let messages = match &written {
        Value::Array(messages) if method.is_client_streaming() => messages.as_slice(),
        Value::Array(_) => return Err(Error::config(format!("{path} takes one message, not a list"))),
        one => std::slice::from_ref(one),
    };
    let encoded =
        messages.iter().map(|message| json::encode(message, method.input())).collect::<Result<Vec<_>>>()?;
    let deadline = step.deadline_ms.map(Duration::from);
    wire::address(&mut request, &path, &encoded, deadline)?;

    let start = Instant::now();
    let mut log = Log::new(start, 200);
    if method.is_server_streaming() {
        log = log.watched(call);
    }
    let exchange = async {
        let mut reply = Reply::open(request, call, record).await?;
        let arrivals = stream::try_unfold(&mut reply, async |reply| match reply.next().await? {
            Some(bytes) => Ok(Some(((json::decode(&bytes, method.output())?, bytes.len()), reply))),
            None => Ok(None),
        });
        let (wait, events) =
            if method.is_server_streaming() { (step.wait_ms, step.events) } else { (None, None) };
        let wait = wait.map_or(Duration::MAX, Duration::from);
        let ended = log.collect(arrivals, events, wait, None).await?;
        // We hang up on a stream that has told us enough, which is no fault of the server's.
        if ended { reply.finish(record) } else { Ok(GrpcStatus::default()) }
    };
    let passed = || GrpcStatus { code: DEADLINE_EXCEEDED, message: "the deadline passed".to_owned() };
    let status = match deadline.and_then(|deadline| start.checked_add(deadline)) {
        Some(end) => match timeout_at(end, exchange).await {
            Ok(Err(_)) if Instant::now() >= end => Ok(passed()),
            Ok(status) => status,
            Err(_) => Ok(passed()),
        },
        None => exchange.await,
    };
    record.exchange.request.body = RecordedBody::of(written.to_string().as_bytes());
    if status.is_err() && record.exchange.response.is_none() {
        return status.map(|_| Subject::default());
    }
    let body = match (&status, log.received.as_slice()) {
        (_, messages) if method.is_server_streaming() => Body::new(json!(messages).to_string()),
        (Ok(status), _) if status.code != 0 => Body::from_value(
            &json!({ "code": status.code, "status": status.name(), "message": status.message }),
        ),
        (Ok(_), [message]) => Body::from_value(message),
        (Ok(_), others) => {
            return Err(broken(format!("{path} answered with {} messages, not one", others.len())));
        }
        (Err(_), _) => Body::default(),
    };
    if let (Ok(status), response) = (&status, record.exchange.response.get_or_insert_default())
        && !response.headers.iter().any(|(name, _)| name == GrpcStatus::HEADER)
    {
        response.headers.push((GrpcStatus::HEADER.to_owned(), status.code.to_string()));
    }
    let subject =
        recorded(Subject { latency_ms: Some(as_millis(start.elapsed())), ..log.subject_with(body) }, record);
    let status = status?;
    if status.code == 0 {
        log.require(step.events)?;
    }
    Ok(with_status(subject, status))
}

fn path_of(method: &MethodDescriptor) -> String {
    format!("{}/{}", method.parent_service().full_name(), method.name())
}

fn with_status(subject: Subject, status: GrpcStatus) -> Subject {
    let error = (status.code != 0).then(|| format!("{}: {}", status.name(), status.message));
    Subject { error, grpc_status: Some(status), ..subject }
}

/// By its declaration. A name proves nothing: CheckOut is not a check.
fn only_reads(method: &MethodDescriptor) -> bool {
    let options = method.method_descriptor_proto().options.as_ref();
    options.is_some_and(|options| options.idempotency_level() == IdempotencyLevel::NoSideEffects)
        || method.parent_service().full_name() == "grpc.health.v1.Health"
}
