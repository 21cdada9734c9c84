//! A recorded request's parts, as a test or a saved request would write them.

use testpion_format::Value;
use testpion_format::result::header;
use testpion_format::step::http::{Body, HttpRequest};
use testpion_format::workspace::KeyValue;

use crate::Request;

/// These belong to one connection or one encoding of the body, and are made anew for each request.
const TRANSPORT_HEADERS: [&str; 12] = [
    "host",
    "content-length",
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authorization",
    "accept-encoding",
    "content-encoding",
    "transfer-encoding",
    "expect",
    "upgrade",
    "te",
];

/// A request's body by what it holds.
pub(crate) enum Content<'a> {
    None,
    Json(Value),
    Form(Vec<(String, String)>),
    Multipart(Vec<(String, String)>),
    Text(&'a str),
    /// Binary or cut, so it cannot be written into a file.
    Lost,
}

/// Recorded text is never a template.
pub(crate) fn literal(text: &str) -> String {
    text.replace("{{", "\\{{")
}

impl Request {
    /// The headers that the client chose.
    pub(crate) fn own_headers(&self) -> impl Iterator<Item = &(String, String)> {
        let is_transport =
            |name: &str| TRANSPORT_HEADERS.iter().any(|known| known.eq_ignore_ascii_case(name));
        self.headers.iter().filter(move |(name, _)| !is_transport(name))
    }

    pub(crate) fn content(&self) -> Content<'_> {
        let text = match self.body.text() {
            _ if self.body.is_cut => return Content::Lost,
            Some("") => return Content::None,
            Some(text) => text,
            None => return Content::Lost,
        };
        if let Some(json) = self.body.json() {
            return Content::Json(json);
        }
        match self.media_type().to_ascii_lowercase().as_str() {
            "application/x-www-form-urlencoded" if text.contains('=') => {
                Content::Form(url::form_urlencoded::parse(text.as_bytes()).into_owned().collect())
            }
            "multipart/form-data" => self.text_parts(text).map_or(Content::Text(text), Content::Multipart),
            _ => Content::Text(text),
        }
    }

    /// Nothing when a part is a file, which a test could only name by its path.
    fn text_parts(&self, text: &str) -> Option<Vec<(String, String)>> {
        let media: mime::Mime = header(&self.headers, "content-type")?.parse().ok()?;
        let separator = format!("--{}", media.get_param(mime::BOUNDARY)?);
        let mut fields = Vec::new();
        for part in text.split(&separator).skip(1).take_while(|part| !part.starts_with("--")) {
            let (head, value) = part.split_once("\r\n\r\n")?;
            // A browser sends a file input that was left empty as a file with no name.
            if head.contains("filename=\"\"") {
                continue;
            }
            if head.contains("filename=") {
                return None;
            }
            let name = head.split_once(" name=\"")?.1.split_once('"')?.0;
            fields.push((name.to_owned(), value.strip_suffix("\r\n")?.to_owned()));
        }
        Some(fields)
    }

    /// The same request for an editor or for sending again. A binary or cut body is left out.
    pub fn to_written(&self) -> HttpRequest {
        let pair = |(name, value): &(String, String)| KeyValue::new(literal(name), literal(value));
        let body = match (self.content(), self.body.text()) {
            (Content::Form(fields), _) => Body::Form(fields.iter().map(pair).collect()),
            (Content::Json(_), Some(text)) => Body::json(literal(text).into()),
            (Content::Multipart(_) | Content::Text(_), Some(text)) => {
                Body::Text { content: literal(text), kind: None }
            }
            _ => Body::None,
        };
        HttpRequest {
            method: self.method.clone(),
            url: literal(&self.url),
            headers: self.own_headers().map(pair).collect(),
            body,
            ..HttpRequest::default()
        }
    }

    /// A mask inside Basic auth does not show, since it is encoded.
    pub fn has_masked_password(&self) -> bool {
        let basic = header(&self.headers, "authorization").and_then(crate::masking::basic);
        basic.is_some_and(|(_, password)| testpion_privacy::is_masked(&password))
    }

    /// Whether [`to_written`](Self::to_written) has the whole body.
    pub fn can_be_written(&self) -> bool {
        !matches!(self.content(), Content::Lost)
    }
}
