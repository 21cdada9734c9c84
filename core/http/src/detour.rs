//! A request that the libraries would change or refuse: reqwest sends only a `Url`, and hyper only a
//! `Uri`, and no body without its end. Such a request gets a connection of its own, and goes out as HTTP/1.1.

use std::sync::Arc;

use futures::future::BoxFuture;
use http::header::{CONTENT_LENGTH, PROXY_AUTHORIZATION, TRANSFER_ENCODING};
use http::{HeaderMap, Uri};
use hyper::client::conn::http1::SendRequest;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::Connection;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use reqwest::{Body, Response};
use rustls::ClientConfig;
use testpion_files::Files;
use testpion_format::{Error, Result};
use tower::{BoxError, Service, ServiceExt};

use crate::direct::{self, SYSTEM_PROXY};
use crate::fault::{connect_fault, fault};
use crate::prepare::{Framing, Message};
use crate::request_line::OwnRequestLine;
use crate::timing::TimedConnector;
use crate::transport::Route;
use crate::{Reach, is_loopback};

/// The server's certificate, on a response that did not come through reqwest.
#[derive(Clone)]
pub(crate) struct PeerCertificate(pub Vec<u8>);

/// Goes as far as the head of the response. Boxed, or each crate that sends would compile it again.
pub(crate) fn send<'a>(
    message: &'a Message,
    route: &'a Route,
    files: &'a Files,
    reach: &'a Reach,
) -> BoxFuture<'a, Result<Response>> {
    Box::pin(connect_and_send(message, route, files, reach))
}

async fn connect_and_send(
    message: &Message,
    route: &Route,
    files: &Files,
    reach: &Reach,
) -> Result<Response> {
    let url = &message.url;
    let origin = direct::origin(url)?;
    let proxy = match &route.proxy {
        Some(proxy) => Some(
            Matcher::builder().all(proxy.clone()).build_lossy().intercept(&origin).ok_or_else(unusable)?,
        ),
        None if is_loopback(url) => None,
        None => SYSTEM_PROXY.intercept(&origin),
    };
    let tls = Arc::new(route.tls.config(url.scheme() == "https", files)?);
    let tcp = direct::connector(reach);
    let to_proxy = HttpsConnector::from((tcp.clone(), tls.clone()));
    let mut request = direct::request(message, Uri::default(), &direct::host(url)?);
    if message.framing == Framing::None {
        // hyper is told the length in the first header, which is dropped on the way out.
        let length = message.upload.as_ref().map_or(message.body.len() as u64, |upload| upload.length);
        let mut headers = HeaderMap::from_iter([(CONTENT_LENGTH, length.into())]);
        headers.extend(std::mem::take(request.headers_mut()));
        headers.remove(TRANSFER_ENCODING);
        *request.headers_mut() = headers;
    }
    let target = &*message.target();
    let (mut connection, certificate) = match proxy {
        None => connect(tcp, tls, origin, message, target).await?,
        Some(proxy) if !matches!(proxy.uri().scheme_str(), Some("http" | "https")) => {
            connect(socks(&proxy, tcp)?, tls, origin, message, target).await?
        }
        Some(proxy) if url.scheme() == "https" => {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy);
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            connect(tunnel, tls, origin, message, target).await?
        }
        Some(proxy) => {
            request
                .headers_mut()
                .extend(proxy.basic_auth().map(|value| (PROXY_AUTHORIZATION, value.clone())));
            (connect(tcp, tls, proxy.uri().clone(), message, &message.address()).await?.0, None)
        }
    };
    let mut response = connection.send_request(request).await.map_err(|error| fault(&error, url))?;
    if let Some(certificate) = certificate {
        response.extensions_mut().insert(certificate);
    }
    Ok(direct::response(response, url))
}

fn unusable() -> Error {
    Error::config("the proxy's URL cannot be used").hint("write it as http://host:port or socks5://host:port")
}

fn socks<C>(proxy: &Intercept, tcp: C) -> Result<SocksV5<C>> {
    let scheme =
        proxy.uri().scheme_str().filter(|scheme| scheme.starts_with("socks5")).ok_or_else(unusable)?;
    let socks = SocksV5::new(proxy.uri().clone(), tcp).local_dns(scheme == "socks5");
    Ok(match proxy.raw_auth() {
        Some((user, password)) => socks.with_auth(user.to_owned(), password.to_owned()),
        None => socks,
    })
}

/// Reaches `to` by way of `transport`, with TLS on top if its scheme says so. The connection's one
/// request will be for `target`.
async fn connect<T>(
    transport: T,
    tls: Arc<ClientConfig>,
    to: Uri,
    message: &Message,
    target: &str,
) -> Result<(SendRequest<Body>, Option<PeerCertificate>)>
where
    T: Service<Uri, Future: Send + 'static, Error: Into<BoxError>>,
    T::Response: hyper::rt::Read + hyper::rt::Write + Connection + Send + Unpin + 'static,
{
    let url = &message.url;
    let connecting = TimedConnector(HttpsConnector::from((transport, tls))).oneshot(to);
    let stream = connecting.await.map_err(|error| connect_fault(&*error, url))?;
    let certificate = match &stream {
        MaybeHttpsStream::Https(secure) => {
            let chain = TokioIo::inner(secure).get_ref().1.peer_certificates();
            chain.and_then(<[_]>::first).map(|certificate| PeerCertificate(certificate.to_vec()))
        }
        MaybeHttpsStream::Http(_) => None,
    };
    let lines_to_drop = if message.framing == Framing::None { 2 } else { 1 };
    let stream = OwnRequestLine::new(stream, &message.method, target, lines_to_drop);
    Ok((direct::handshake(stream, url).await?, certificate))
}
