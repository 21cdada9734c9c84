//! From a request as written to the bytes that will be sent.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{
    ACCEPT, ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HOST, TRANSFER_ENCODING, USER_AGENT,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use testpion_format::step::http::{HttpRequest, Settings, is_pruned};
use testpion_format::template::{self, Variables};
use testpion_format::workspace::Pairs;
use testpion_format::{Error, Result};
use url::Url;

use crate::auth::{self, Proof};
use crate::body;
use crate::target::{Escaping, Written};
use crate::transport::{Route, Version};
use crate::upload::{Piece, Upload};

pub(crate) const OUR_AGENT: &str = concat!("testpion/", env!("CARGO_PKG_VERSION"));

/// A request with every variable filled in. Its files are opened by the client that sends it.
#[derive(Clone)]
pub struct Prepared {
    pub(crate) message: Message,
    pub(crate) proof: Proof,
    pub(crate) route: Route,
    pub(crate) settings: Settings,
    /// The credentials of its `auth`.
    pub(crate) secrets: Vec<String>,
    /// The secrets among the variables, which may be in the body.
    pub(crate) variable_secrets: Vec<Arc<str>>,
}

/// What one hop sends.
#[derive(Clone)]
pub(crate) struct Message {
    pub method: Method,
    pub url: Url,
    pub written_path: Option<Box<Written>>,
    pub written_query: Option<Box<Written>>,
    pub headers: HeaderMap,
    /// The libraries add that header when `headers` lacks it.
    pub omits_host: bool,
    pub framing: Framing,
    pub body: Bytes,
    /// A body with files, until the client makes it `body` or, if it is large, `upload`.
    pub pieces: Vec<Piece>,
    pub upload: Option<Upload>,
}

/// How the server learns where the body ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Framing {
    Length,
    Chunks,
    /// It does not. Newman and curl send this when they are told to leave the length out.
    None,
}

impl Message {
    pub fn new(method: Method, url: Url) -> Self {
        let headers = HeaderMap::with_capacity(8);
        let (written_path, written_query) = (None, None);
        Self {
            method,
            url,
            written_path,
            written_query,
            headers,
            omits_host: false,
            framing: Framing::Length,
            body: Bytes::new(),
            pieces: Vec::new(),
            upload: None,
        }
    }
}

impl Prepared {
    pub fn method(&self) -> &Method {
        &self.message.method
    }

    pub fn url(&self) -> &Url {
        &self.message.url
    }

    /// For a protocol that is carried over HTTP.
    pub fn headers_mut(&mut self) -> &mut HeaderMap {
        &mut self.message.headers
    }

    pub fn set_header(&mut self, name: HeaderName, value: &str) -> Result<()> {
        let value = header_value(name.as_str(), value)?;
        self.message.headers.insert(name, value);
        Ok(())
    }

    pub fn url_mut(&mut self) -> &mut Url {
        &mut self.message.url
    }

    pub fn set_body(&mut self, body: impl Into<Bytes>) {
        self.message.body = body.into();
    }

    pub fn set_version(&mut self, version: Version) {
        self.route.version = Some(version);
    }
}

/// Relative paths of files start at `folder`.
pub fn prepare(request: &HttpRequest, variables: &dyn Variables, folder: &Path) -> Result<Prepared> {
    let mut message = addressed(request, variables)?;
    for (name, value) in filled(&request.headers, variables)? {
        append_header(&mut message.headers, &name, &value)?;
    }
    // A length copied from another request would cut the body short or leave the server waiting.
    message.headers.remove(CONTENT_LENGTH);
    for (name, value) in filled(&request.cookies, variables)? {
        add_cookie(&mut message.headers, &name, &value)?;
    }
    if !(request.settings.prune_body && is_pruned(message.method.as_str())) {
        body::encode(&request.body, variables, folder, &mut message)?;
    }
    let mut secrets = Vec::new();
    let proof = auth::prepare(request, variables, &mut message, &mut secrets)?;
    for (name, value) in
        [(USER_AGENT, OUR_AGENT), (ACCEPT, "*/*"), (ACCEPT_ENCODING, "gzip, deflate, br, zstd")]
    {
        message.headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
    for name in &request.settings.without_headers {
        match request.headers.header(name) {
            _ if name.eq_ignore_ascii_case(CONTENT_LENGTH.as_str()) => {
                let has_chunks = request.is_native || message.headers.contains_key(TRANSFER_ENCODING);
                message.framing = if has_chunks { Framing::Chunks } else { Framing::None };
            }
            None if name.eq_ignore_ascii_case(HOST.as_str()) => message.omits_host = true,
            None => drop(message.headers.remove(name)),
            // A multipart body has put its own in that place.
            Some(own) if name.eq_ignore_ascii_case(CONTENT_TYPE.as_str()) => {
                message.headers.insert(CONTENT_TYPE, header_value(name, &template::text(own, variables)?)?);
            }
            Some(_) => {}
        }
    }
    let mut route = Route::of(&request.settings, variables, folder)?;
    // HTTP/2 names the host in a field of its own, which servers read in place of this header, and has no chunks.
    if message.headers.contains_key(HOST) || message.omits_host || message.framing != Framing::Length {
        route.version = Some(Version::Http1);
    }
    Ok(Prepared {
        message,
        proof,
        route,
        settings: request.settings.clone(),
        secrets,
        variable_secrets: variables.secrets(),
    })
}

fn method(name: &str) -> Result<Method> {
    Method::from_bytes(name.trim().to_ascii_uppercase().as_bytes())
        .map_err(|_| Error::config(format!("`{name}` is not an HTTP method")))
}

/// A message with only its method and URL.
pub(crate) fn addressed(request: &HttpRequest, variables: &dyn Variables) -> Result<Message> {
    let method = method(&template::text(&request.method, variables)?)?;
    let fill = if request.is_native { fill_url } else { template::text };
    let address = fill(&request.url, variables)?;
    let escaping = match request.settings.encode_url {
        Some(false) => Escaping::Least,
        _ if request.is_native => Escaping::Browser,
        _ => Escaping::Postman,
    };
    let mut message = Message::new(method, parse_url(&address)?);
    message.keep_as_written(&address, escaping);
    let path_variables = filled(&request.path_variables, variables)?;
    if !path_variables.is_empty() {
        let segments = message.path().split('/').map(|segment| {
            let known = path_variables.iter().find(|(name, _)| segment.strip_prefix(':') == Some(name));
            known.map_or(Cow::Borrowed(segment), |(_, value)| encoded(value).into())
        });
        let path = segments.collect::<Vec<_>>().join("/");
        message.set_path(path);
    }
    for (name, value) in filled(&request.params, variables)? {
        if escaping == Escaping::Least {
            add_to_query(&mut message.url, name, value);
        } else {
            add_to_query(&mut message.url, encoded(&name), encoded(&value));
        }
    }
    Ok(message)
}

/// A variable that stands for one value of the query, or for a part of the path, cannot end that part.
/// Escapes in it are kept, since a cursor or a link often has them already.
pub fn fill_url<'a>(written: &'a str, variables: &dyn Variables) -> Result<Cow<'a, str>> {
    const IN_QUERY: &AsciiSet = &CONTROLS.add(b'&').add(b'#').add(b'+');
    const IN_PATH: &AsciiSet = &CONTROLS.add(b'#');
    template::text_with(written, variables, &|value, before| match before.split_once('?') {
        Some((_, query)) if query.rsplit('&').next().is_some_and(|pair| pair.contains('=')) => {
            before.extend(utf8_percent_encode(value, IN_QUERY));
        }
        None if before.ends_with('/') && !before.ends_with("//") => {
            before.extend(utf8_percent_encode(value, IN_PATH));
        }
        _ => before.push_str(value),
    })
}

/// As in a browser's address bar, `localhost:3000/users` means HTTP.
pub(crate) fn parse_url(text: &str) -> Result<Url> {
    let text = text.trim();
    let invalid = |why: &dyn std::fmt::Display| {
        Error::config(format!("`{text}` is not a usable URL: {why}"))
            .hint("write it as https://host/path, and check the variables in it")
    };
    if text.starts_with('/') {
        return Err(invalid(&"it has no host"));
    }
    let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?']));
    let parsed = if has_scheme { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
    let mut url = parsed.map_err(|error| invalid(&error))?;
    if !matches!(url.scheme(), "http" | "https") {
        let error = invalid(&format_args!("its scheme is {}, not http or https", url.scheme()));
        return Err(match url.scheme() {
            "ws" | "wss" => error.hint("use a WebSocket request, or a step with `type: websocket`"),
            _ => error,
        });
    }
    url.set_fragment(None);
    Ok(url)
}

pub(crate) fn add_to_query(url: &mut Url, name: impl std::fmt::Display, value: impl std::fmt::Display) {
    let mut query = url.query().unwrap_or_default().to_owned();
    let separator = if query.is_empty() { "" } else { "&" };
    let _ = write!(query, "{separator}{name}={value}");
    url.set_query(Some(&query));
}

/// Escapes all but the characters that RFC 3986 calls unreserved.
pub(crate) fn encoded(text: &str) -> PercentEncode<'_> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED)
}

/// The pairs that are enabled and have a name, in order.
pub(crate) fn filled<'a>(
    pairs: &'a Pairs,
    variables: &dyn Variables,
) -> Result<Vec<(Cow<'a, str>, Cow<'a, str>)>> {
    let enabled = pairs.0.iter().filter(|pair| pair.enabled && !pair.key.is_empty());
    enabled
        .map(|pair| Ok((template::text(&pair.key, variables)?, template::text(&pair.value, variables)?)))
        .collect()
}

pub(crate) fn append_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let parsed = HeaderName::from_bytes(name.trim().as_bytes()).map_err(|_| {
        Error::config(format!("`{name}` is not a header name")).hint("use letters, digits and hyphens")
    })?;
    let added = headers.try_append(parsed, header_value(name, value)?);
    added.map(drop).map_err(|_| Error::limit("the request has too many headers"))
}

pub(crate) fn header_value(name: &str, value: &str) -> Result<HeaderValue> {
    HeaderValue::from_bytes(value.trim().as_bytes()).map_err(|_| {
        Error::config(format!(
            "the value of the header {name} holds a line break or another control character"
        ))
    })
}

/// Adds to the one Cookie header. A cookie of that name that is there already stays as it is.
pub(crate) fn add_cookie(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    // A semicolon would start another cookie.
    let cookie = format!("{name}={}", value.replace(';', "%3B"));
    let all = match headers.get(COOKIE).map(|written| String::from_utf8_lossy(written.as_bytes())) {
        Some(written) if written.split(';').any(|other| other.trim().split('=').next() == Some(name)) => {
            return Ok(());
        }
        Some(written) => format!("{written}; {cookie}"),
        None => cookie,
    };
    headers.insert(COOKIE, header_value("Cookie", &all)?);
    Ok(())
}
