//! The messages of a conversation, and when to stop listening for more.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{Stream, StreamExt};
use serde_json::json;
use testpion_checks::{Body, Subject};
use testpion_format::duration::{Millis, as_millis};
use testpion_format::result::RecordedBody;
use testpion_format::{Error, ErrorKind, Result, Value, template};
use testpion_http::Tap;
use tokio::time::{Instant, sleep_until};

use crate::{Call, Record};

pub(crate) const MAX_MESSAGE_BYTES: usize = 16 << 20;
const MAX_MESSAGES: usize = 100_000;
const DEFAULT_WAIT: Millis = Millis(1500);

/// A message, with the size that it had on the wire.
pub(crate) type Arrival = Result<(Value, usize)>;

pub(crate) struct Log {
    start: Instant,
    status: u16,
    /// To the first message received or, until there is one, to the opening of the connection. Absent if
    /// messages were sent and none came.
    latency_ms: Option<f64>,
    bytes: usize,
    pub received: Vec<Value>,
    /// Both directions in order, by their times. One that holds no message is the next of `received`.
    order: Vec<(f64, Option<Value>)>,
    /// The code and reason with which the server closed.
    closed: Option<Value>,
    /// What the server did wrong on a connection that did open.
    pub fault: Option<String>,
    /// Whether listening lasted until `wait` was over or the server hung up, so that no more will come.
    pub has_heard_all: bool,
    /// Hears of each message as it passes.
    tap: Option<Tap>,
}

/// JSON where it parses, else text, else base64.
pub(crate) fn payload(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_else(|_| match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => json!({ "base64": BASE64_STANDARD.encode(bytes) }),
    })
}

pub(crate) fn too_much() -> Error {
    let limits = format!("{MAX_MESSAGES} messages or {} MiB", MAX_MESSAGE_BYTES >> 20);
    Error::limit(format!("the server sent more than {limits} in one step"))
        .hint("stop sooner with `events` or `wait`")
}

async fn hung_up(tap: Option<&Tap>) {
    match tap {
        Some(tap) => tap.hung_up().await,
        None => std::future::pending().await,
    }
}

/// How long a connection that a person holds open lasts. It ends before the step's timeout, so that what came is kept.
pub(crate) fn held_open(call: &Call) -> Duration {
    call.timeout.mul_f32(0.9)
}

impl Log {
    /// For a connection that was begun at `start` and is now open.
    pub fn new(start: Instant, status: u16) -> Self {
        let latency_ms = Some(as_millis(start.elapsed()));
        Self {
            start,
            status,
            latency_ms,
            bytes: 0,
            received: Vec::new(),
            order: Vec::new(),
            closed: None,
            fault: None,
            has_heard_all: false,
            tap: None,
        }
    }

    /// Lets the person who watches the call, if there is one, see the messages and hang up.
    pub fn watched(self, call: &Call) -> Self {
        Self { tap: call.http.tap().inspect(|tap| tap.open()).cloned(), ..self }
    }

    pub fn sent(&mut self, message: Value) {
        if let Some(tap) = &self.tap {
            tap.tell(true, message.clone());
        }
        self.order.push((as_millis(self.start.elapsed()), Some(message)));
    }

    pub fn receive(&mut self, (message, bytes): (Value, usize)) -> Result<()> {
        self.bytes += bytes;
        if self.received.len() == MAX_MESSAGES || self.bytes > MAX_MESSAGE_BYTES {
            return Err(too_much());
        }
        let at_ms = as_millis(self.start.elapsed());
        if self.received.is_empty() {
            self.latency_ms = Some(at_ms);
        }
        if let Some(tap) = &self.tap {
            tap.tell(false, message.clone());
        }
        self.received.push(message);
        self.order.push((at_ms, None));
        Ok(())
    }

    /// Listens until the stream ends, `events` have come, or `wait` is over. True when the stream ended.
    pub async fn collect(
        &mut self,
        stream: impl Stream<Item = Arrival>,
        events: Option<usize>,
        wait: Duration,
        is_settled: Option<&(dyn Fn(&Subject) -> bool + Sync)>,
    ) -> Result<bool> {
        let mut stream = std::pin::pin!(stream);
        let mut end = std::pin::pin!(tokio::time::sleep(wait));
        let is_settled = if events.is_none() { is_settled } else { None };
        let (mut has_news, mut next_look) = (true, Instant::now());
        let tap = self.tap.clone();
        let ended = loop {
            if events.is_some_and(|events| self.received.len() >= events) {
                break false;
            }
            let now = Instant::now();
            if let Some(is_settled) = is_settled
                && has_news
                && now >= next_look
            {
                if is_settled(&self.subject()) {
                    break false;
                }
                // Each look reads all the messages, so a long log is looked at less often.
                let pause = if self.received.len() < 8 { Duration::ZERO } else { now.elapsed() * 10 };
                (has_news, next_look) = (false, now + pause);
            }
            tokio::select! {
                            biased;
                            () = &mut end => {
             self.has_heard_all = true;
             break false;
            }
                            () = hung_up(tap.as_ref()) => return Ok(false),
                            arrival = stream.next() => match arrival {
                                Some(arrival) => {
                                    self.receive(arrival?)?;
                                    has_news = true;
                                }
                                None => {
             self.has_heard_all = true;
             break true;
            }
                            },
                            () = sleep_until(next_look), if has_news && is_settled.is_some() => {}
                        }
        };
        match events.filter(|events| self.received.len() < *events && !ended) {
            Some(events) => {
                let message = format!(
                    "{} of {events} messages came within {} ms",
                    self.received.len(),
                    wait.as_millis()
                );
                Err(Error::new(ErrorKind::Timeout, message).hint("raise `wait`, or lower `events`"))
            }
            None => Ok(ended),
        }
    }

    /// For a stream that the server ended.
    pub fn require(&self, events: Option<usize>) -> Result<()> {
        match events.filter(|events| self.received.len() < *events) {
            Some(events) => Err(crate::broken(format!(
                "the server stopped after {} of {events} messages",
                self.received.len()
            ))),
            None => Ok(()),
        }
    }

    /// As [`Log::collect`], for the steps whose body is this log.
    pub async fn listen(
        &mut self,
        stream: impl Stream<Item = Arrival>,
        events: Option<usize>,
        wait: Option<Millis>,
        call: &Call<'_>,
    ) -> Result<()> {
        if self.tap.as_ref().is_some_and(Tap::stays_open) {
            return self.collect(stream, None, held_open(call), None).await.map(drop);
        }
        let (wait, left) = (wait.unwrap_or(DEFAULT_WAIT), call.timeout.saturating_sub(self.start.elapsed()));
        let listening =
            tokio::time::timeout(left, self.collect(stream, events, wait.into(), call.is_settled));
        listening.await.map_err(|_| {
            let message = format!("the step's timeout came before the end of its wait of {wait}");
            Error::new(ErrorKind::Timeout, message).hint("raise `timeout`, or lower `wait`")
        })??;
        if self.has_heard_all && self.received.is_empty() && !self.order.is_empty() {
            self.latency_ms = None;
        }
        self.require(events)
    }

    /// Takes the code and reason of the server's close frame, if it sent one.
    pub fn close(&mut self, closed: Option<Value>) {
        // Done, going away, and no code at all.
        let is_orderly = |code: &Value| [1000, 1001, 1005].iter().any(|orderly| code == orderly);
        if let Some(closed) = closed.as_ref().filter(|closed| !is_orderly(&closed["code"])) {
            let reason = template::display(&closed["reason"]);
            let why = format!("the server closed the WebSocket with code {} {reason}", closed["code"]);
            self.fault = Some(why.trim_end().to_owned());
        }
        self.closed = closed;
    }

    fn subject(&self) -> Subject {
        #[derive(serde::Serialize)]
        struct Conversation<'a> {
            connected: bool,
            received: &'a [Value],
            messages: Vec<Entry<'a>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            closed: &'a Option<Value>,
        }
        #[derive(serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Entry<'a> {
            direction: &'a str,
            at_ms: f64,
            data: Option<&'a Value>,
        }
        let mut received = self.received.iter();
        let messages = self.order.iter().map(|(at_ms, sent)| Entry {
            direction: if sent.is_some() { "sent" } else { "received" },
            at_ms: *at_ms,
            data: sent.as_ref().or_else(|| received.next()),
        });
        let body = Conversation {
            connected: true,
            received: &self.received,
            messages: messages.collect(),
            closed: &self.closed,
        };
        self.subject_with(Body::new(serde_json::to_vec(&body).unwrap_or_default()))
    }

    pub fn subject_with(&self, body: Body) -> Subject {
        Subject {
            status: self.status,
            body,
            latency_ms: self.latency_ms,
            error: self.fault.clone(),
            ..Subject::default()
        }
    }

    /// Records the conversation, however it ended.
    pub fn finish(&self, outcome: Result<()>, record: &mut Record) -> Result<Subject> {
        let lines: Vec<_> =
            self.order.iter().filter_map(|(_, sent)| sent.as_ref()).map(template::display).collect();
        record.exchange.request.body = RecordedBody::of(lines.join("\n").as_bytes());
        let subject = recorded(self.subject(), record);
        outcome.map(|()| subject)
    }
}

/// Gives `subject` the head that `record` has, and `record` the subject's body.
pub(crate) fn recorded(mut subject: Subject, record: &mut Record) -> Subject {
    let response = record.exchange.response.get_or_insert_default();
    (response.status, response.body) = (subject.status, RecordedBody::of(subject.body.bytes()));
    subject.headers.clone_from(&response.headers);
    subject.method.clone_from(&record.exchange.request.method);
    subject.url.clone_from(&record.exchange.request.url);
    subject
}
