//! A HAR capture as the exchanges that a run would have recorded.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use testpion_format::result::{Exchange, Headers, RecordedBody, RecordedRequest, RecordedResponse};
use testpion_format::{Error, Result, Value};

use crate::import::{list, text};

/// What a browser loads for a page, beside its API calls.
const PAGE_PARTS: [&str; 7] = ["image/", "font/", "audio/", "video/", "text/css", "text/html", "javascript"];

/// The answered API calls of a capture, unmasked.
pub fn read(har: &str) -> Result<Vec<Exchange>> {
    let document: Value = serde_json::from_str(har).map_err(|error| {
        Error::parse(format!("this is not a HAR file: {error}"))
            .at(error.line() as u32, error.column() as u32)
    })?;
    let entries =
        document["log"]["entries"].as_array().ok_or_else(|| Error::parse("this is not a HAR file"))?;
    Ok(entries.iter().filter_map(exchange).collect())
}

fn exchange(entry: &Value) -> Option<Exchange> {
    let (request, response) = (&entry["request"], &entry["response"]);
    let status = crate::har::status(response)?;
    let (method, media) = (text(&request["method"]), text(&response["content"]["mimeType"]));
    // A 304 is the browser's cache at work.
    if status == 304
        || (method == "GET" && status < 400 && PAGE_PARTS.iter().any(|part| media.contains(part)))
    {
        return None;
    }
    let posted = &request["postData"];
    let request = RecordedRequest {
        method,
        url: text(&request["url"]),
        headers: headers(request, posted),
        body: posted.is_object().then(|| body(posted)),
    };
    let content = &response["content"];
    let response = RecordedResponse {
        status,
        headers: headers(response, content),
        body: Some(body(content)),
        ..RecordedResponse::default()
    };
    Some(Exchange { request, response: Some(response), ..Exchange::default() })
}

fn headers(message: &Value, content: &Value) -> Headers {
    let mut headers: Headers =
        list(&message["headers"]).iter().map(|own| (text(&own["name"]), text(&own["value"]))).collect();
    if let Some(media) = content["mimeType"].as_str().filter(|media| media.contains('/'))
        && headers.iter().all(|(name, _)| !name.eq_ignore_ascii_case("content-type"))
    {
        headers.push(("content-type".to_owned(), media.to_owned()));
    }
    headers
}

/// A capture may leave a body out, or hold it in Base64.
fn body(content: &Value) -> RecordedBody {
    let text = match content["text"].as_str() {
        Some(coded) if content["encoding"] == "base64" => {
            BASE64_STANDARD.decode(coded).ok().and_then(|bytes| String::from_utf8(bytes).ok())
        }
        plain => plain.map(str::to_owned),
    };
    let size = text.as_ref().map_or(0, String::len) as u64;
    RecordedBody { cut: text.is_none(), text: text.unwrap_or_default(), size, binary: false }
}
