//! One request and its answer, as they passed by.

use bytes::Bytes;
use jiff::Timestamp;
use testpion_format::Value;
use testpion_format::result::{
    self, Headers, RecordedBody, RecordedRequest, RecordedResponse, Timing, header,
};

use crate::socket::{self, Message};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exchange {
    pub started: Timestamp,
    /// Such as `HTTP/1.1`.
    pub version: String,
    pub request: Request,
    /// Missing when the server was not reached.
    pub response: Option<Response>,
    /// Until the response's headers arrived.
    pub wait_ms: f64,
    pub download_ms: f64,
    /// Why the exchange did not end well.
    pub error: Option<String>,
    /// The names of the rules that changed, delayed or answered it.
    pub rules: Vec<String>,
    /// Those of a WebSocket. The response's body is marked as cut if there were more.
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub method: String,
    /// Whole, with its scheme and host.
    pub url: String,
    pub headers: Headers,
    pub body: Body,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    pub status: u16,
    pub headers: Headers,
    pub body: Body,
}

/// As much of a body as was kept, decompressed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    pub bytes: Bytes,
    /// Of the whole body, as it travelled.
    pub size: u64,
    /// `bytes` is only the start.
    pub is_cut: bool,
}

impl Body {
    pub fn whole(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { size: bytes.len() as u64, bytes, is_cut: false }
    }

    /// Nothing for a binary body.
    pub fn text(&self) -> Option<&str> {
        match str::from_utf8(&self.bytes) {
            Ok(text) => Some(text),
            // The cut may fall inside a character.
            Err(error) if self.is_cut && error.error_len().is_none() => {
                str::from_utf8(&self.bytes[..error.valid_up_to()]).ok()
            }
            Err(_) => None,
        }
    }

    fn recorded(&self) -> Option<RecordedBody> {
        let start = RecordedBody::of(&self.bytes).unwrap_or_default();
        (self.size > 0).then(|| RecordedBody {
            size: self.size.max(start.size),
            cut: start.cut || self.is_cut,
            ..start
        })
    }

    /// The body as a JSON map or list, whatever type it declares.
    pub fn json(&self) -> Option<Value> {
        serde_json::from_slice(&self.bytes).ok().filter(|value: &Value| value.is_object() || value.is_array())
    }
}

fn media_type(headers: &Headers) -> &str {
    header(headers, "content-type").unwrap_or_default().split(';').next().unwrap_or_default().trim()
}

impl Request {
    pub fn media_type(&self) -> &str {
        media_type(&self.headers)
    }

    /// The scheme and host, and what follows them.
    pub fn origin_and_target(&self) -> (&str, &str) {
        let host_start = self.url.find("://").map_or(0, |at| at + 3);
        let host_length = self.url[host_start..].find(['/', '?', '#']);
        self.url.split_at(host_length.map_or(self.url.len(), |length| host_start + length))
    }

    /// With its port, if the URL names one.
    pub fn host(&self) -> &str {
        self.origin_and_target().0.rsplit(['/', '@']).next().unwrap_or_default()
    }

    pub fn path(&self) -> &str {
        self.origin_and_target().1.split(['?', '#']).next().unwrap_or_default()
    }

    pub fn query(&self) -> Option<&str> {
        Some(self.url.split('#').next()?.split_once('?')?.1)
    }
}

impl Response {
    pub fn media_type(&self) -> &str {
        media_type(&self.headers)
    }
}

impl Exchange {
    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|response| response.status)
    }

    /// In the form of a run's record, which views and AI tasks read. It should be masked first.
    /// A WebSocket's messages stand in place of the response's body.
    pub fn to_recorded(&self) -> result::Exchange {
        let Request { method, url, headers, body } = self.request.clone();
        result::Exchange {
            request: RecordedRequest { method, url, headers, body: body.recorded() },
            response: self.response.as_ref().map(|response| RecordedResponse {
                status: response.status,
                http_version: self.version.clone(),
                headers: response.headers.clone(),
                body: if self.messages.is_empty() {
                    response.body.recorded()
                } else {
                    Body { is_cut: response.body.is_cut, ..Body::whole(socket::as_text(&self.messages)) }
                        .recorded()
                },
            }),
            timing: Some(Timing {
                wait_ms: self.wait_ms,
                download_ms: self.download_ms,
                ..Timing::default()
            }),
            ..result::Exchange::default()
        }
    }

    pub fn total_ms(&self) -> f64 {
        self.wait_ms + self.download_ms
    }
}
