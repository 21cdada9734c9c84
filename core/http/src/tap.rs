//! A line between one request and the person who watches it: messages as they come, and a way to answer.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use parking_lot::Mutex;
use testpion_format::duration::as_millis;
use testpion_format::{Result, Value};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::chunks::next_chunk;
use crate::decode::too_large;
use crate::{MAX_BODY_BYTES, fault};

/// The events of a longer stream are still in its body.
const MOST_EVENTS_TOLD: usize = 100_000;

/// One message of a stream or a conversation.
pub struct LiveMessage {
    pub is_sent: bool,
    pub at_ms: f64,
    pub data: Value,
}

/// Clones share one line. Nothing on it is masked, so it is never stored or printed.
#[derive(Clone)]
pub struct Tap(Arc<Line>);

struct Line {
    began: Instant,
    stays_open: bool,
    messages: Mutex<Vec<LiveMessage>>,
    outbox: Mutex<VecDeque<String>>,
    has_mail: Notify,
    opened: CancellationToken,
    hung_up: CancellationToken,
    wake: Box<dyn Fn() + Send + Sync>,
}

impl std::fmt::Debug for Tap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Tap")
    }
}

/// The watcher's end.
impl Tap {
    /// `wake` is called on the request's thread whenever there is news. With `stays_open`, a conversation
    /// lasts until one side hangs up, and not only for its step's wait.
    pub fn new(stays_open: bool, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (messages, outbox, has_mail, opened, hung_up) = Default::default();
        let (began, wake) = (Instant::now(), Box::new(wake));
        Self(Arc::new(Line { began, stays_open, messages, outbox, has_mail, opened, hung_up, wake }))
    }

    pub fn stays_open(&self) -> bool {
        self.0.stays_open
    }

    /// Whether a stream or a conversation has begun.
    pub fn is_open(&self) -> bool {
        self.0.opened.is_cancelled()
    }

    /// Those that came or went since this was last called.
    pub fn take_messages(&self) -> Vec<LiveMessage> {
        std::mem::take(&mut self.0.messages.lock())
    }

    pub fn send(&self, text: String) {
        self.0.outbox.lock().push_back(text);
        self.0.has_mail.notify_one();
    }

    /// Ends the stream in good order, so that what came is checked and kept.
    pub fn hang_up(&self) {
        self.0.hung_up.cancel();
    }
}

/// The request's end.
impl Tap {
    pub fn open(&self) {
        self.0.opened.cancel();
        (self.0.wake)();
    }

    pub fn tell(&self, is_sent: bool, data: Value) {
        self.0.messages.lock().push(LiveMessage { is_sent, at_ms: as_millis(self.0.began.elapsed()), data });
        (self.0.wake)();
    }

    pub async fn hung_up(&self) {
        self.0.hung_up.cancelled().await;
    }

    /// Loses no message when it is dropped while waiting.
    pub async fn next_to_send(&self) -> String {
        loop {
            if let Some(text) = self.0.outbox.lock().pop_front() {
                return text;
            }
            self.0.has_mail.notified().await;
        }
    }

    pub(crate) fn can_follow(response: &reqwest::Response) -> bool {
        let headers = response.headers();
        let kind = headers.get(CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
        kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"))
            && !headers.contains_key(CONTENT_ENCODING)
    }

    /// Reads server-sent events into `body` until one side hangs up, telling each as it was written.
    pub(crate) async fn follow_events(
        &self,
        response: &mut reqwest::Response,
        body: &mut Vec<u8>,
    ) -> Result<()> {
        self.open();
        let (mut event_start, mut line_start, mut told) = (0, 0, 0);
        while let Some(chunk) = self.0.hung_up.run_until_cancelled(next_chunk(response)).await {
            let Some(chunk) = chunk.map_err(|error| fault(&error, response.url()))? else { break };
            let known = body.len();
            if known + chunk.len() > MAX_BODY_BYTES {
                return Err(too_large());
            }
            body.extend_from_slice(&chunk);
            for end in (known..body.len()).filter(|&at| body[at] == b'\n') {
                if body[line_start..end].trim_ascii().is_empty() {
                    let event = String::from_utf8_lossy(&body[event_start..line_start]);
                    // Lines that start with a colon only keep the connection alive.
                    if told < MOST_EVENTS_TOLD && event.lines().any(|line| !line.starts_with(':')) {
                        self.tell(false, event.trim_end().into());
                        told += 1;
                    }
                    event_start = end + 1;
                }
                line_start = end + 1;
            }
        }
        Ok(())
    }
}
