//! The proxy's side toward the servers.

use std::sync::Arc;
use std::time::Duration;

use http::request::Parts;
use http::{Request, Response, Version};
use http_body_util::{BodyExt as _, Either, Full};
use hyper::body::{Body as _, Incoming};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;
use testpion_http::{Lanes, MAX_REPEATS, is_unsent};

use crate::tee::{KEPT_BYTES, Recording, Source, Tee};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

type BoxError = Box<dyn std::error::Error + Send + Sync>;
pub type Pool = Client<HttpsConnector<HttpConnector>, Tee>;

/// Connections to servers. A request goes on in the version of HTTP that it came in, where the server can.
pub struct Upstream {
    tls: rustls::ClientConfig,
    http1: Arc<Pool>,
    negotiated: Mutex<Lanes<Pool>>,
    http2_without_tls: Mutex<Lanes<Pool>>,
}

/// Offers `protocols` in TLS. With none, it speaks HTTP/2 unasked.
fn pool(tls: &rustls::ClientConfig, protocols: &[&str]) -> Pool {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let mut tls = tls.clone();
    tls.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
    Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .http1_preserve_header_case(true)
        .http2_only(protocols.is_empty())
        .build(HttpsConnector::from((tcp, tls)))
}

impl Upstream {
    pub fn new(tls: rustls::ClientConfig) -> Self {
        let http1 = Arc::new(pool(&tls, &["http/1.1"]));
        Self { tls, http1, negotiated: Mutex::default(), http2_without_tls: Mutex::default() }
    }

    /// Goes as far as the head of the response. An HTTP/2 request with a small body is held, so that it can
    /// go again if the server retires its connection first.
    pub async fn send(
        &self,
        mut head: Parts,
        body: Source,
        recording: &mut Recording,
    ) -> Result<Response<Incoming>, BoxError> {
        let lane = self.lane(&head);
        let is_small =
            body.is_end_stream() || body.size_hint().exact().is_some_and(|size| size <= KEPT_BYTES as u64);
        let is_held = head.version == Version::HTTP_2 && is_small;
        head.version = Version::HTTP_11;
        let answer = if is_held {
            let (whole, mut repeats) = (body.collect().await?.to_bytes(), 0);
            loop {
                let body = recording.request_body(Either::Right(Full::new(whole.clone())));
                match lane.request(Request::from_parts(head.clone(), body)).await {
                    Err(error) if repeats < MAX_REPEATS && is_unsent(&error) => repeats += 1,
                    answer => break answer,
                }
            }
        } else {
            lane.request(Request::from_parts(head, recording.request_body(body))).await
        };
        recording.lane = Some(lane);
        Ok(answer?)
    }

    fn lane(&self, head: &Parts) -> Arc<Pool> {
        let (mut lanes, protocols): (_, &[&str]) = match (head.version, head.uri.scheme_str()) {
            (Version::HTTP_2, Some("https")) => (self.negotiated.lock(), &["h2", "http/1.1"]),
            (Version::HTTP_2, _) => (self.http2_without_tls.lock(), &[]),
            _ => return self.http1.clone(),
        };
        lanes.with_room().unwrap_or_else(|| lanes.add(pool(&self.tls, protocols)))
    }
}
