//! Copies the start of a body while it passes, and records the exchange when it ends.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::Bytes;
use http::header::CONTENT_ENCODING;
use http_body_util::{Either, Full};
use hyper::body::{Body as HttpBody, Frame, Incoming, SizeHint};
use parking_lot::Mutex;
use testpion_format::duration::as_millis;
use testpion_format::result::Headers;
use testpion_http::{is_unannounced_close, recorded_headers};
use testpion_traffic::rules::Visibility;
use testpion_traffic::socket::Transcript;
use testpion_traffic::{Body, Exchange, Response};

use crate::serve::Shared;
use crate::upstream::Pool;

/// How much of each body is recorded. The rest passes, and is only counted.
pub const KEPT_BYTES: usize = 1 << 20;

pub type Source = Either<Incoming, Full<Bytes>>;

/// What has passed of one body.
#[derive(Default)]
pub struct Passed {
    start: Vec<u8>,
    size: u64,
}

impl Passed {
    fn add(&mut self, bytes: &[u8]) {
        let room = KEPT_BYTES - self.start.len();
        self.start.extend_from_slice(&bytes[..bytes.len().min(room)]);
        self.size += bytes.len() as u64;
    }

    fn into_body(self, headers: &Headers) -> Body {
        let (size, mut is_cut) = (self.size, self.size > self.start.len() as u64);
        let mut bytes = Bytes::from(self.start);
        if let Some(encodings) = testpion_format::result::header(headers, CONTENT_ENCODING.as_str()) {
            // The start of a compressed body cannot be read alone.
            let plain = testpion_http::decompress(bytes, encodings);
            is_cut |= plain.as_ref().map_or(true, |plain| plain.len() > KEPT_BYTES);
            bytes = plain.unwrap_or_default();
            bytes.truncate(KEPT_BYTES);
        }
        Body { bytes, size, is_cut }
    }
}

/// An exchange under way. It is recorded when dropped, however it ended.
pub struct Recording {
    pub exchange: Exchange,
    shared: Arc<Shared>,
    began: Instant,
    /// The request's body may still be going out while the response comes in.
    sent: Option<Arc<Mutex<Passed>>>,
    received: Passed,
    /// More of the response's body is due.
    is_unfinished: bool,
    /// Only the end of the connection tells where the server's body ends.
    pub ends_at_close: bool,
    /// Held for as long as the response lasts.
    pub lane: Option<Arc<Pool>>,
    /// Of a WebSocket.
    pub transcript: Option<Box<Transcript>>,
}

impl Recording {
    pub fn new(exchange: Exchange, shared: Arc<Shared>) -> Self {
        let (began, received) = (Instant::now(), Passed::default());
        Self {
            exchange,
            shared,
            began,
            sent: None,
            received,
            is_unfinished: false,
            ends_at_close: false,
            lane: None,
            transcript: None,
        }
    }

    pub fn restart_clock(&mut self) {
        self.began = Instant::now();
    }

    pub fn request_body(&mut self, source: Source) -> Tee {
        if source.is_end_stream() {
            return Tee { source, copy: Copy::None };
        }
        let passed = self.sent.insert(Arc::default()).clone();
        Tee { source, copy: Copy::Request(passed) }
    }

    pub fn note_answer(&mut self, response: &http::Response<Source>) {
        self.exchange.wait_ms = as_millis(self.began.elapsed());
        let (status, headers) = (response.status().as_u16(), recorded_headers(response.headers()));
        self.exchange.response = Some(Response { status, headers, body: Body::default() });
    }

    pub fn response(mut self, response: http::Response<Source>) -> http::Response<Tee> {
        self.note_answer(&response);
        response.map(|source| {
            self.is_unfinished = !source.is_end_stream();
            let copy = if source.is_end_stream() { Copy::None } else { Copy::Response(Box::new(self)) };
            Tee { source, copy }
        })
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let mut exchange = std::mem::take(&mut self.exchange);
        let elapsed = as_millis(self.began.elapsed());
        if let Some(sent) = &self.sent {
            exchange.request.body = std::mem::take(&mut *sent.lock()).into_body(&exchange.request.headers);
        }
        if let Some(response) = &mut exchange.response {
            response.body = std::mem::take(&mut self.received).into_body(&response.headers);
            if let Some(transcript) = self.transcript.take() {
                (exchange.messages, response.body.is_cut) = (transcript.messages, transcript.is_cut);
            }
            // A stream of events has no other end.
            if self.is_unfinished && response.media_type() != "text/event-stream" {
                exchange
                    .error
                    .get_or_insert_with(|| "the connection was closed before the response ended".into());
            }
            exchange.download_ms = ((elapsed - exchange.wait_ms) * 1000.0).round().max(0.0) / 1000.0;
        } else {
            exchange.wait_ms = elapsed;
            exchange.error.get_or_insert_with(|| "the connection was closed before an answer came".into());
        }
        let visibility = self.shared.rules().visibility(&exchange);
        if visibility != Visibility::Hidden {
            self.shared.capture.add(exchange, visibility == Visibility::Highlighted);
        }
    }
}

enum Copy {
    None,
    Request(Arc<Mutex<Passed>>),
    Response(Box<Recording>),
}

pub struct Tee {
    source: Source,
    copy: Copy,
}

impl Tee {
    pub fn unrecorded(source: Source) -> Self {
        Self { source, copy: Copy::None }
    }
}

impl HttpBody for Tee {
    type Data = Bytes;
    type Error = <Source as HttpBody>::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let mut frame = ready!(Pin::new(&mut self.source).poll_frame(context));
        if let (Copy::Response(recording), Some(Err(error))) = (&self.copy, &frame)
            && recording.ends_at_close
            && is_unannounced_close(&**error)
        {
            frame = None;
        }
        let data = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref());
        match (&mut self.copy, data, &frame) {
            (Copy::Request(passed), Some(data), _) => passed.lock().add(data),
            (Copy::Response(recording), Some(data), _) => recording.received.add(data),
            (Copy::Response(recording), _, Some(Err(error))) => {
                recording.exchange.error = Some(format!("the response broke off: {error}"));
            }
            _ => {}
        }
        // Before the last bytes go on, so that a client never has an answer that the capture lacks.
        if data.is_none() || self.source.is_end_stream() {
            if let Copy::Response(recording) = &mut self.copy {
                recording.is_unfinished = false;
            }
            self.copy = Copy::None;
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.source.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.source.size_hint()
    }
}
