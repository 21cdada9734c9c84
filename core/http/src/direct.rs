//! HTTP/1.1 with no TLS and no proxy, straight on hyper's connections. reqwest's layers add a fifth to
//! such a request's time, and it needs none of them.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use http::header::HOST;
use http::{HeaderValue, Request, Uri};
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use reqwest::{Body, Response, ResponseBuilderExt};
use testpion_format::{Error, Result};
use tower::Service;
use url::{Position, Url};

use crate::fault::{connect_fault, fault};
use crate::prepare::{Message, header_value};
use crate::timing::{Marks, TimedConnector, TimedResolver};
use crate::transport::{MAX_HEADERS, Route, Version};
use crate::{Reach, is_loopback};

/// A gateway may have forgotten a connection that was silent for longer.
const LONGEST_IDLE: Duration = Duration::from_secs(90);
const MAX_SERVERS: usize = 256;

pub(crate) static SYSTEM_PROXY: LazyLock<Matcher> = LazyLock::new(Matcher::from_system);

/// Keeps the connections to each server, by its host and port.
pub(crate) struct Direct {
    servers: Mutex<HashMap<String, Server>>,
    /// See [`crate::Options::reuses_after_crash`].
    reuses_after_crash: bool,
}

struct Server {
    /// Absent if the system sends this server's requests through a proxy.
    host: Option<HeaderValue>,
    /// With when each last got an answer, the latest last. One whose body is still being read is not ready.
    connections: Vec<(SendRequest<Body>, Instant)>,
}

/// A request's way to its server.
pub(crate) struct Line {
    host: HeaderValue,
    idle: Option<SendRequest<Body>>,
}

fn authority(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

impl Server {
    fn new(url: &Url) -> Self {
        let is_direct =
            is_loopback(url) || origin(url).is_ok_and(|origin| SYSTEM_PROXY.intercept(&origin).is_none());
        let host = if is_direct { host(url).ok() } else { None };
        Self { host, connections: Vec::new() }
    }

    fn take_idle(&mut self, now: Instant) -> Option<SendRequest<Body>> {
        for index in (0..self.connections.len()).rev() {
            let (connection, answered) = &self.connections[index];
            if connection.is_closed() || now - *answered > LONGEST_IDLE {
                self.connections.remove(index);
            } else if connection.is_ready() {
                return Some(self.connections.remove(index).0);
            }
        }
        None
    }
}

pub(crate) fn host(url: &Url) -> Result<HeaderValue> {
    header_value("Host", authority(url))
}

pub(crate) fn origin(url: &Url) -> Result<Uri> {
    uri(&format!("{}://{}", url.scheme(), authority(url)))
}

fn uri(text: &str) -> Result<Uri> {
    text.parse().map_err(|error| Error::config(format!("the URL cannot be sent: {error}")))
}

impl Direct {
    pub fn new(reuses_after_crash: bool) -> Self {
        Self { servers: Mutex::default(), reuses_after_crash }
    }

    /// Nothing for a request that needs reqwest.
    pub fn line(&self, url: &Url, route: &Route, now: Instant) -> Option<Line> {
        if url.scheme() != "http" || route.proxy.is_some() || route.version == Some(Version::Http2) {
            return None;
        }
        let mut servers = self.servers.lock();
        if let Some(server) = servers.get_mut(authority(url)) {
            return Some(Line { host: server.host.clone()?, idle: server.take_idle(now) });
        }
        if servers.len() == MAX_SERVERS {
            servers.clear();
        }
        let server = servers.entry(authority(url).to_owned()).or_insert_with(|| Server::new(url));
        Some(Line { host: server.host.clone()?, idle: None })
    }

    /// Goes as far as the head of the response. `marks` are those of a new connection, if one was made.
    pub async fn send(
        &self,
        mut line: Line,
        message: &Message,
        reach: &Reach,
        marks: &mut Marks,
    ) -> Result<Response> {
        let url = &message.url;
        loop {
            let is_reused = line.idle.is_some();
            let mut connection = match line.idle.take() {
                Some(idle) => idle,
                None => {
                    let connected;
                    (connected, *marks) = Box::pin(Marks::during(connect(url, reach))).await;
                    connected?
                }
            };
            match connection.try_send_request(request(message, uri(&message.target())?, &line.host)).await {
                Ok(answer) => {
                    let is_kept = self.reuses_after_crash || answer.status() != 500;
                    if is_kept && let Some(server) = self.servers.lock().get_mut(authority(url)) {
                        server.connections.push((connection, Instant::now()));
                    }
                    return Ok(response(answer, url));
                }
                // A server may close an idle connection just as we write to it. Only a read is safe to
                // repeat, or a request of which nothing was written.
                Err(error) if is_reused && (message.method.is_safe() || error.message().is_some()) => {}
                Err(error) => return Err(fault(&error.into_error(), url)),
            }
        }
    }
}

pub(crate) fn request(message: &Message, target: Uri, host: &HeaderValue) -> Request<Body> {
    let mut request = Request::new(message.outgoing_body().unwrap_or_default());
    *request.method_mut() = message.method.clone();
    *request.uri_mut() = target;
    *request.headers_mut() = message.outgoing_headers();
    if !message.omits_host {
        request.headers_mut().entry(HOST).or_insert_with(|| host.clone());
    }
    request
}

/// In the form that reqwest's responses have.
pub(crate) fn response(answer: http::Response<Incoming>, url: &Url) -> Response {
    let (mut head, body) = answer.into_parts();
    if let Some(with_url) = http::Response::builder().url(url.clone()).extensions_mut() {
        head.extensions.extend(std::mem::take(with_url));
    }
    http::Response::from_parts(head, Body::wrap(body)).into()
}

pub(crate) fn connector(reach: &Reach) -> HttpConnector<TimedResolver> {
    let mut connector = HttpConnector::new_with_resolver(TimedResolver(reach.clone()));
    connector.set_nodelay(true);
    connector.set_keepalive(Some(Duration::from_secs(15)));
    connector.enforce_http(false);
    connector
}

async fn connect(url: &Url, reach: &Reach) -> Result<SendRequest<Body>> {
    let connected = TimedConnector(connector(reach)).call(origin(url)?).await;
    handshake(connected.map_err(|error| connect_fault(&error, url))?, url).await
}

pub(crate) async fn handshake(
    stream: impl hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    url: &Url,
) -> Result<SendRequest<Body>> {
    let mut builder = Builder::new();
    builder
        .title_case_headers(true)
        .max_headers(MAX_HEADERS)
        .allow_obsolete_multiline_headers_in_responses(true);
    let (sender, connection) = builder.handshake(stream).await.map_err(|error| connect_fault(&error, url))?;
    tokio::spawn(connection.with_upgrades());
    Ok(sender)
}
