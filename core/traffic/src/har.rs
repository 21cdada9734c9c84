//! The HTTP Archive format, 1.2, as browsers and proxies write it.
//!
//! A file is [`OPENING`], entries with commas between them, and [`CLOSING`], so it can grow in place.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use testpion_format::result::{Headers, header};
use testpion_format::{Error, Result, lenient};

use crate::socket::{Direction, Message};
use crate::{Body, Exchange, Request, Response};

pub const OPENING: &str = concat!(
    r#"{"log":{"version":"1.2","creator":{"name":"testpion","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""},"entries":["#
);
pub const CLOSING: &str = "\n]}}\n";

/// The exchanges of a file, in its order. Each is parsed only when it is asked for.
pub fn read(text: &str) -> Result<impl ExactSizeIterator<Item = Result<Exchange>>> {
    #[derive(Deserialize)]
    struct File<'a> {
        #[serde(borrow)]
        log: Log<'a>,
    }
    #[derive(Deserialize)]
    struct Log<'a> {
        #[serde(borrow)]
        entries: Vec<&'a RawValue>,
    }
    let file: File = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        Error::parse(format!("this is not a HAR file: {error}"))
            .hint("in a browser's Network panel, choose Export HAR")
            .at(error.line() as u32, error.column() as u32)
    })?;
    Ok(file.log.entries.into_iter().enumerate().map(|(index, entry)| {
        read_entry(entry.get().as_bytes()).map_err(|error| error.context(format!("entry {}", index + 1)))
    }))
}

pub fn read_entry(json: &[u8]) -> Result<Exchange> {
    let entry: Entry = serde_json::from_slice(json).map_err(|error| Error::parse(error.to_string()))?;
    let Entry { request, response, .. } = &entry;
    let mut headers = from_pairs(&request.headers);
    let posted = request.post_data.as_ref();
    if let Some(media) = posted.and_then(|posted| posted.mime_type.as_deref())
        && !media.is_empty()
        && header(&headers, "content-type").is_none()
    {
        headers.push(("Content-Type".into(), media.into()));
    }
    let status = response.status;
    let mut response_headers = from_pairs(&response.headers);
    if let Some(media) = response.content.mime_type.as_deref()
        && media.contains('/')
        && header(&response_headers, "content-type").is_none()
    {
        response_headers.push(("Content-Type".into(), media.into()));
    }
    // Browsers write -1 for what they did not measure.
    let millis = |value: Option<f64>| value.unwrap_or(0.0).max(0.0);
    let download_ms = millis(entry.timings.receive);
    Ok(Exchange {
        started: entry.started_date_time.as_deref().and_then(|time| time.parse().ok()).unwrap_or_default(),
        version: request.http_version.as_deref().unwrap_or_default().to_uppercase(),
        request: Request {
            method: request.method.to_uppercase(),
            url: request.url.to_string(),
            body: posted.map(|posted| posted.body(request.body_size)).unwrap_or_default(),
            headers,
        },
        response: (status > 0).then(|| Response {
            status,
            headers: response_headers,
            body: response.content.body(response.body_size),
        }),
        wait_ms: (millis(entry.time) - download_ms).max(0.0),
        download_ms,
        error: response.error.as_deref().filter(|error| !error.is_empty()).map(str::to_owned),
        rules: entry.rules.to_vec(),
        messages: entry.messages.iter().map(SocketMessage::read).collect(),
    })
}

/// Appends the entry, on one line.
pub fn write_entry(exchange: &Exchange, out: &mut Vec<u8>) {
    let Exchange { request, version, .. } = exchange;
    let no_response = Response::default();
    let response = exchange.response.as_ref().unwrap_or(&no_response);
    let query = url::form_urlencoded::parse(request.query().unwrap_or_default().as_bytes());
    let entry = Entry {
        started_date_time: Some(to_text(exchange.started).into()),
        time: Some(exchange.total_ms()),
        request: Sent {
            method: request.method.as_str().into(),
            url: request.url.as_str().into(),
            http_version: Some(version.into()),
            headers: to_pairs(&request.headers),
            query_string: query
                .map(|(name, value)| Pair { name, value: Some(value), file_name: None })
                .collect(),
            post_data: (request.body.size > 0).then(|| Content::of(&request.body, &request.headers)),
            body_size: Some(request.body.size as f64),
            ..Sent::default()
        },
        response: Received {
            status: response.status,
            status_text: reason(response.status),
            http_version: version,
            headers: to_pairs(&response.headers),
            content: Content::of(&response.body, &response.headers),
            redirect_url: header(&response.headers, "location").unwrap_or_default(),
            body_size: Some(response.body.size as f64),
            error: exchange.error.as_deref().map(Cow::from),
            ..Received::default()
        },
        cache: Empty {},
        timings: Timings { send: 0, wait: exchange.wait_ms, receive: Some(exchange.download_ms) },
        rules: Cow::Borrowed(&exchange.rules),
        messages: exchange.messages.iter().map(SocketMessage::of).collect(),
    };
    // These types hold nothing that JSON cannot, and a `Vec` takes every write.
    let _ = serde_json::to_writer(out, &entry);
}

fn to_text(time: Timestamp) -> String {
    format!("{time:.6}")
}

fn reason(status: u16) -> &'static str {
    http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason()).unwrap_or_default()
}

fn to_pairs(headers: &Headers) -> Vec<Pair<'_>> {
    let pairs = headers.iter();
    pairs
        .map(|(name, value)| Pair { name: name.into(), value: Some(value.into()), file_name: None })
        .collect()
}

/// Without HTTP/2's own fields. Firefox puts all cookies that a response sets into one header, a line each.
fn from_pairs(pairs: &[Pair]) -> Headers {
    let mut headers = Headers::new();
    for pair in pairs.iter().filter(|pair| !pair.name.starts_with(':')) {
        headers.extend(pair.value().split('\n').map(|line| (pair.name.to_string(), line.to_owned())));
    }
    headers
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    started_date_time: Option<Cow<'a, str>>,
    time: Option<f64>,
    request: Sent<'a>,
    #[serde(default)]
    response: Received<'a>,
    #[serde(skip_deserializing)]
    cache: Empty,
    #[serde(default)]
    timings: Timings,
    #[serde(default, rename = "_rules", skip_serializing_if = "<[String]>::is_empty")]
    rules: Cow<'a, [String]>,
    #[serde(default, rename = "_webSocketMessages", skip_serializing_if = "Vec::is_empty")]
    messages: Vec<SocketMessage<'a>>,
}

/// As Chrome writes it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SocketMessage<'a> {
    /// `send` or `receive`.
    r#type: Cow<'a, str>,
    /// In seconds since 1970.
    time: f64,
    opcode: i32,
    /// In base64, for a binary message.
    data: Cow<'a, str>,
    /// The size of a message of which only the start was kept.
    #[serde(rename = "_size", skip_serializing_if = "Option::is_none")]
    whole_size: Option<u64>,
}

impl<'a> SocketMessage<'a> {
    const TEXT: i32 = 1;
    const BINARY: i32 = 2;

    fn of(Message { direction, time, body }: &'a Message) -> Self {
        let (opcode, data) = match body.text() {
            Some(text) => (Self::TEXT, text.into()),
            None => (Self::BINARY, BASE64_STANDARD.encode(&body.bytes).into()),
        };
        let r#type = if *direction == Direction::Sent { "send" } else { "receive" }.into();
        let time = time.as_millisecond() as f64 / 1e3;
        Self { r#type, time, opcode, data, whole_size: body.is_cut.then_some(body.size) }
    }

    fn read(&self) -> Message {
        let kept = Body::whole(match self.opcode {
            Self::BINARY => BASE64_STANDARD.decode(&*self.data).unwrap_or_default(),
            _ => self.data.as_bytes().to_vec(),
        });
        Message {
            direction: if self.r#type == "send" { Direction::Sent } else { Direction::Received },
            time: Timestamp::from_millisecond((self.time * 1e3).round() as i64).unwrap_or_default(),
            body: Body {
                size: self.whole_size.unwrap_or(kept.size),
                is_cut: self.whole_size.is_some(),
                ..kept
            },
        }
    }
}

/// 0 for a request that got no answer. Some tools write `"200"`, `200.0` or `-1`.
fn status<'de, D: serde::Deserializer<'de>>(written: D) -> Result<u16, D::Error> {
    Ok(lenient::text(written)?.trim_end_matches(".0").parse().unwrap_or(0))
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sent<'a> {
    method: Cow<'a, str>,
    url: Cow<'a, str>,
    http_version: Option<Cow<'a, str>>,
    #[serde(default)]
    headers: Vec<Pair<'a>>,
    #[serde(skip_deserializing)]
    query_string: Vec<Pair<'a>>,
    #[serde(skip_deserializing)]
    cookies: [Empty; 0],
    #[serde(skip_serializing_if = "Option::is_none")]
    post_data: Option<Content<'a>>,
    #[serde(skip_deserializing)]
    headers_size: Unknown,
    body_size: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Received<'a> {
    #[serde(deserialize_with = "status")]
    status: u16,
    #[serde(skip_deserializing)]
    status_text: &'static str,
    #[serde(skip_deserializing)]
    http_version: &'a str,
    headers: Vec<Pair<'a>>,
    #[serde(skip_deserializing)]
    cookies: [Empty; 0],
    content: Content<'a>,
    #[serde(skip_deserializing, rename = "redirectURL")]
    redirect_url: &'a str,
    #[serde(skip_deserializing)]
    headers_size: Unknown,
    body_size: Option<f64>,
    #[serde(rename = "_error", skip_serializing_if = "Option::is_none")]
    error: Option<Cow<'a, str>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Content<'a> {
    #[serde(skip_deserializing)]
    size: usize,
    mime_type: Option<Cow<'a, str>>,
    text: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<Cow<'a, str>>,
    #[serde(skip_serializing)]
    params: Option<Vec<Pair<'a>>>,
    #[serde(rename = "_cut", skip_serializing_if = "std::ops::Not::not")]
    is_cut: bool,
}

impl<'a> Content<'a> {
    fn of(body: &'a Body, headers: &'a Headers) -> Self {
        let (text, encoding) = match body.text() {
            Some(text) => (Cow::Borrowed(text), None),
            None => (BASE64_STANDARD.encode(&body.bytes).into(), Some("base64".into())),
        };
        Self {
            size: body.bytes.len(),
            mime_type: Some(header(headers, "content-type").unwrap_or_default().into()),
            text: Some(text),
            encoding,
            params: None,
            is_cut: body.is_cut,
        }
    }

    fn body(&self, travelled: Option<f64>) -> Body {
        let text = self.text.as_deref().unwrap_or_default();
        let bytes = match (self.encoding.as_deref(), &self.params) {
            (Some("base64"), _) => BASE64_STANDARD.decode(text).unwrap_or_default(),
            (_, Some(params)) if text.is_empty() => self.form(params).into_bytes(),
            _ => text.as_bytes().to_vec(),
        };
        let size = travelled.filter(|size| *size > 0.0).map_or(bytes.len() as u64, |size| size as u64);
        Body { bytes: bytes.into(), size, is_cut: self.is_cut }
    }

    /// Some browsers give a form's fields, and not its text.
    fn form(&self, params: &[Pair]) -> String {
        let media = self.mime_type.as_deref().and_then(|media| media.parse::<mime::Mime>().ok());
        let Some(boundary) = media.as_ref().and_then(|media| media.get_param(mime::BOUNDARY)) else {
            let pairs = params.iter().map(|param| (&param.name, param.value()));
            return url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        };
        let mut text = String::new();
        for param in params {
            text += &format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"", param.name);
            if let Some(file) = &param.file_name {
                text += &format!("; filename=\"{file}\"");
            }
            text += &format!("\r\n\r\n{}\r\n", param.value());
        }
        text + &format!("--{boundary}--\r\n")
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pair<'a> {
    name: Cow<'a, str>,
    value: Option<Cow<'a, str>>,
    #[serde(skip_serializing)]
    file_name: Option<String>,
}

impl Pair<'_> {
    fn value(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Timings {
    #[serde(skip_deserializing)]
    send: u8,
    #[serde(skip_deserializing)]
    wait: f64,
    receive: Option<f64>,
}

#[derive(Default, Serialize)]
struct Empty {}

/// The format's word for a size that was not measured.
#[derive(Serialize)]
struct Unknown(i8);

impl Default for Unknown {
    fn default() -> Self {
        Self(-1)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_entry_reads_back_as_written() {
        let exchange = Exchange {
            started: "2026-03-01T10:00:00.25Z".parse().unwrap(),
            version: "HTTP/2.0".into(),
            request: Request {
                method: "POST".into(),
                url: "https://api.example.com/a?b=1".into(),
                headers: vec![("x-a".into(), "1".into()), ("x-a".into(), "2".into())],
                body: Body::whole(vec![0xff, 0, 1]),
            },
            response: Some(Response {
                status: 201,
                headers: Vec::new(),
                body: Body { bytes: "{\"a\":".into(), size: 900, is_cut: true },
            }),
            wait_ms: 1.5,
            download_ms: 0.25,
            error: None,
            rules: vec!["slow".into()],
            messages: vec![Message {
                direction: Direction::Sent,
                time: "2026-03-01T10:00:01.5Z".parse().unwrap(),
                body: Body { bytes: vec![0xff].into(), size: 9, is_cut: true },
            }],
        };
        let mut file = OPENING.as_bytes().to_vec();
        write_entry(&exchange, &mut file);
        file.extend(CLOSING.as_bytes());
        let read: Result<Vec<_>> = read(str::from_utf8(&file).unwrap()).unwrap().collect();
        assert_eq!(read.unwrap(), [exchange]);
    }

    #[test]
    fn a_status_may_be_text_or_have_a_point() {
        for status in [json!(200), json!("200"), json!(200.0)] {
            let entry =
                json!({"request": {"method": "GET", "url": "http://h/"}, "response": {"status": status}});
            assert_eq!(read_entry(entry.to_string().as_bytes()).unwrap().status(), Some(200));
        }
    }

    #[test]
    fn a_browsers_entry_needs_only_its_method_and_url() {
        let posted = json!({"mimeType": "application/x-www-form-urlencoded", "params": [{"name": "a", "value": "b c"}]});
        let entry = json!({"time": -1, "request": {"method": "post", "url": "http://h/", "postData": posted,
            "headers": [{"name": ":path", "value": "/"}]}, "response": {"status": 0, "_error": "net::ERR_FAILED"}});
        let exchange = read_entry(entry.to_string().as_bytes()).unwrap();
        assert_eq!(exchange.request.body.text(), Some("a=b+c"));
        assert_eq!(exchange.request.media_type(), "application/x-www-form-urlencoded");
        assert_eq!((exchange.response, exchange.error.as_deref()), (None, Some("net::ERR_FAILED")));
    }
}
