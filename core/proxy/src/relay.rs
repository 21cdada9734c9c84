//! Passes one request on, as the rules say, and its response back.

use std::error::Error as Cause;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{
    CONNECTION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HOST, SEC_WEBSOCKET_EXTENSIONS,
    TRANSFER_ENCODING, UPGRADE,
};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode, Uri, Version};
use http_body_util::{BodyExt as _, Either, Full, Limited};
use hyper::body::Incoming;
use jiff::Timestamp;
use testpion_http::recorded_headers;
use testpion_traffic::rules::{HeaderEdit, HeaderOp, Kind, Reply, Rule};
use testpion_traffic::{Body, Exchange};

use crate::holds::Decision;
use crate::serve::Shared;
use crate::tee::{KEPT_BYTES, Recording, Source, Tee};
use crate::{reverse, socket};

pub const TO_ITSELF: &str =
    "this is the proxy's own address; set it as your program's HTTP proxy, and call the real server";

/// `tunnel` is the origin of the tunnel that the request came through. An error resets an HTTP/2 stream.
pub async fn relay(
    mut request: Request<Incoming>,
    tunnel: Option<&str>,
    shared: Arc<Shared>,
) -> Result<Response<Tee>, h2::Error> {
    let upgrade = request.headers().contains_key(UPGRADE).then(|| hyper::upgrade::on(&mut request));
    let (mut head, body) = request.into_parts();
    let (url, own_origin) = match locate(&mut head, tunnel, &shared) {
        Ok(located) => located,
        Err((status, why)) => return Ok(refusal(status, why)),
    };
    remove_own_headers(&mut head.headers, upgrade.is_some());
    join_cookies(&mut head.headers);
    let mut recording = Recording::new(exchange(&head, url), shared.clone());
    let mut body = Either::Left(body);

    let rules = shared.rules();
    let acting = rules.acting_on(&recording.exchange.request);
    if !acting.is_empty()
        && let Err(why) =
            Box::pin(change_request(&acting, &mut head, &mut body, &mut recording, &shared)).await
    {
        return Ok(unanswered(recording, why));
    }
    let mut response = if let Some(reply) =
        acting.iter().find(|rule| rule.kind == Kind::Reply).and_then(|rule| rule.reply.as_ref())
    {
        drain(recording.request_body(body)).await;
        replied(reply)
    } else {
        let is_http2 = head.version == Version::HTTP_2;
        match shared.upstream.send(head, body, &mut recording).await {
            Ok(response) => response.map(Either::Left),
            // Only the client can send a stream again, as it would with no proxy.
            Err(error) if is_http2 && testpion_http::is_unsent(&*error) => {
                recording.exchange.error =
                    Some("the server did not take it; the client was asked to repeat it".into());
                return Err(h2::Reason::REFUSED_STREAM.into());
            }
            Err(error) => return Ok(bad_gateway(recording, &*error)),
        }
    };

    let switches = response.status() == StatusCode::SWITCHING_PROTOCOLS;
    recording.ends_at_close = testpion_http::ends_at_close(response.version(), response.headers());
    *response.version_mut() = Version::HTTP_11;
    remove_own_headers(response.headers_mut(), switches);
    for rule in &acting {
        edit_headers(response.headers_mut(), &rule.response_headers);
        if let Some(replacement) = &rule.response_body {
            *response.body_mut() = replaced(response.headers_mut(), replacement.clone().into());
        }
    }
    let mut response = match upgrade {
        Some(client) if switches => {
            recording.note_answer(&response);
            tokio::spawn(socket::pass(client, hyper::upgrade::on(&mut response), recording));
            response.map(Tee::unrecorded)
        }
        _ => recording.response(response),
    };
    if let (Some(target), Some(own)) = (&shared.target, own_origin) {
        target.response(&own, response.headers_mut());
    }
    Ok(response)
}

/// Points `head` at the server. Gives its URL and, in a reverse proxy, the origin that the client called.
fn locate(
    head: &mut Parts,
    tunnel: Option<&str>,
    shared: &Shared,
) -> Result<(String, Option<String>), (StatusCode, &'static str)> {
    let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
    let (url, own) = match (&shared.target, tunnel) {
        (Some(target), _) => {
            let called =
                head.uri.authority().cloned().or_else(|| head.headers.get(HOST)?.as_bytes().try_into().ok());
            if called.as_ref().is_some_and(|called| !reverse::is_local_name(called.host())) {
                return Err((
                    StatusCode::FORBIDDEN,
                    "call this proxy as localhost or 127.0.0.1, in place of the server",
                ));
            }
            let own = called.map(|called| format!("http://{called}")).unwrap_or_default();
            (target.request(path, &own, &mut head.headers), Some(own))
        }
        (None, Some(origin)) => (format!("{origin}{path}"), None),
        (None, None) => (head.uri.to_string(), None),
    };
    if own.is_some() || tunnel.is_some() {
        head.uri = url.parse().map_err(|_| (StatusCode::BAD_REQUEST, "the request's path cannot be used"))?;
    }
    let port = head.uri.port_u16().unwrap_or(if head.uri.scheme_str() == Some("https") { 443 } else { 80 });
    if head.uri.host().is_none_or(|host| reverse::is_own_address(host, port, shared.port)) {
        return Err((StatusCode::FORBIDDEN, TO_ITSELF));
    }
    Ok((url, own))
}

pub fn exchange(head: &Parts, url: String) -> Exchange {
    let (method, headers) = (head.method.as_str().to_owned(), recorded_headers(&head.headers));
    Exchange {
        started: Timestamp::now(),
        version: format!("{:?}", head.version),
        request: testpion_traffic::Request { method, url, headers, body: Body::default() },
        ..Exchange::default()
    }
}

/// These speak of one connection, and each side of the proxy has its own. Without its extensions a
/// WebSocket is not compressed, so that its messages can be read.
fn remove_own_headers(headers: &mut HeaderMap, upgrades: bool) {
    let is_own = |name: &HeaderName| {
        (name == CONNECTION && !upgrades)
            || name == SEC_WEBSOCKET_EXTENSIONS
            || matches!(name.as_str(), "proxy-connection" | "proxy-authorization" | "keep-alive")
    };
    // Removing from the map would change the order of the rest.
    if headers.keys().any(is_own) {
        let mut kept = HeaderMap::with_capacity(headers.len());
        for (name, value) in headers.iter().filter(|(name, _)| !is_own(name)) {
            kept.append(name, value.clone());
        }
        *headers = kept;
    }
}

/// HTTP/2 may send each cookie in a header of its own, which HTTP/1 does not allow.
fn join_cookies(headers: &mut HeaderMap) {
    if headers.get_all(COOKIE).iter().nth(1).is_some() {
        let cookies: Vec<&[u8]> = headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes).collect();
        if let Ok(joined) = HeaderValue::from_bytes(&cookies.join(&b"; "[..])) {
            headers.insert(COOKIE, joined);
        }
    }
}

async fn change_request(
    acting: &[&Rule],
    head: &mut Parts,
    body: &mut Source,
    recording: &mut Recording,
    shared: &Shared,
) -> Result<(), String> {
    recording.exchange.rules = acting.iter().map(|rule| rule.name.clone()).collect();
    for rule in acting {
        edit_headers(&mut head.headers, &rule.request_headers);
        if let Some(replacement) = &rule.request_body {
            *body = replaced(&mut head.headers, replacement.clone().into());
        }
        if let (Kind::Redirect, Some(to)) = (rule.kind, &rule.redirect) {
            let scheme =
                if to.scheme.is_empty() { head.uri.scheme_str().unwrap_or("http") } else { &to.scheme };
            let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
            let url = format!("{scheme}://{}{path}", to.host);
            readdress(head, &url, shared)?;
        }
    }
    let request = &mut recording.exchange.request;
    (request.url, request.headers) = (head.uri.to_string(), recorded_headers(&head.headers));
    if acting.iter().any(|rule| rule.kind == Kind::Breakpoint) {
        let whole = Limited::new(std::mem::replace(body, text("")), KEPT_BYTES).collect().await;
        let whole = whole.map_err(|_| "a breakpoint holds a body of at most 1 MiB".to_owned())?;
        request.body = Body::whole(whole.to_bytes());
        let decision = shared.holds.hold(request.clone());
        shared.capture.announce();
        let Ok(Decision::Continue(edited)) = decision.await else {
            return Err("the request was dropped at a breakpoint".into());
        };
        head.method =
            edited.method.parse().map_err(|_| format!("{} is not an HTTP method", edited.method))?;
        head.headers.clear();
        for (name, value) in &edited.headers {
            let (Ok(name), Ok(value)) = (name.parse::<HeaderName>(), value.parse()) else {
                return Err(format!("\"{name}\" cannot be sent as a header"));
            };
            head.headers.append(name, value);
        }
        if edited.url != request.url {
            readdress(head, &edited.url, shared)?;
        }
        *body = Either::Right(Full::new(edited.body.bytes.clone()));
        if edited.body != request.body {
            *body = replaced(&mut head.headers, edited.body.bytes.clone());
        }
        *request = testpion_traffic::Request { headers: recorded_headers(&head.headers), ..*edited };
        recording.restart_clock();
    }
    tokio::time::sleep(Duration::from_millis(acting.iter().filter_map(|rule| rule.delay_ms).sum())).await;
    Ok(())
}

fn readdress(head: &mut Parts, url: &str, shared: &Shared) -> Result<(), String> {
    let uri: Uri = url.parse().map_err(|error| format!("the new URL cannot be used: {error}"))?;
    let Some(server) = uri.authority() else { return Err("the new URL has no host".into()) };
    if reverse::is_own_address(server.host(), server.port_u16().unwrap_or(80), shared.port) {
        return Err("the new URL is the proxy's own".into());
    }
    if let (Some(host), Ok(name)) = (head.headers.get_mut(HOST), server.as_str().parse()) {
        *host = name;
    }
    head.uri = uri;
    Ok(())
}

/// The rules were checked when they were read, so their headers can be sent.
fn edit_headers(headers: &mut HeaderMap, edits: &[HeaderEdit]) {
    for edit in edits {
        match (edit.op, edit.name.parse::<HeaderName>(), edit.value.parse()) {
            (HeaderOp::Set, Ok(name), Ok(value)) => drop(headers.insert(name, value)),
            (HeaderOp::Remove, Ok(name), _) => drop(headers.remove(name)),
            _ => {}
        }
    }
}

fn replaced(headers: &mut HeaderMap, body: Bytes) -> Source {
    headers.remove(CONTENT_ENCODING);
    headers.remove(TRANSFER_ENCODING);
    headers.insert(CONTENT_LENGTH, body.len().into());
    Either::Right(Full::new(body))
}

/// Reads a body that goes nowhere, so that it is recorded and the client can finish sending.
async fn drain(mut body: Tee) {
    while let Some(Ok(_)) = body.frame().await {}
}

fn replied(reply: &Reply) -> Response<Source> {
    let mut response = Response::new(text(&reply.body));
    *response.status_mut() = StatusCode::from_u16(reply.status).unwrap_or_default();
    for pair in reply.headers.enabled() {
        if let (Ok(name), Ok(value)) = (pair.key.parse::<HeaderName>(), pair.value.parse()) {
            response.headers_mut().append(name, value);
        }
    }
    let media = if reply.body.trim_start().starts_with(['{', '[']) {
        "application/json"
    } else {
        "text/plain; charset=utf-8"
    };
    response.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(media));
    response
}

pub fn text(body: &str) -> Source {
    Either::Right(Full::new(Bytes::copy_from_slice(body.as_bytes())))
}

/// An answer of the proxy's own, which is not recorded.
pub fn refusal(status: StatusCode, why: &str) -> Response<Tee> {
    let mut response = Response::new(Tee::unrecorded(text(&format!("testpion: {why}\n"))));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    response
}

pub fn bad_gateway(recording: Recording, error: &(dyn Cause + 'static)) -> Response<Tee> {
    let why = match recording.exchange.request.url.parse() {
        Ok(url) => testpion_http::fault(error, &url).message,
        Err(_) => error.to_string(),
    };
    unanswered(recording, why)
}

/// The record has the reason and no response, since the server gave none.
fn unanswered(mut recording: Recording, why: String) -> Response<Tee> {
    let response = refusal(StatusCode::BAD_GATEWAY, &why);
    recording.exchange.error = Some(why);
    response
}
