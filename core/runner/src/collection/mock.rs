//! A server on loopback that answers with a collection's saved examples, or from a definition.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::JoinHandle;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, StatusCode, Uri};
use parking_lot::{Mutex, RwLock};
use serde_json::json;
use testpion_format::collection::Collection;
use testpion_format::{Error, ErrorKind, Result};
use testpion_openapi::{Mock, SentRequest};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::routes::{self, Asked, MockRoute};

const MAX_REQUEST_BYTES: usize = 64 << 20;
const ROUTES_IN_A_404: usize = 50;
/// These described the saved exchange, not the body that is served now.
const STALE_HEADERS: [HeaderName; 5] = [
    header::CONTENT_LENGTH,
    header::CONTENT_ENCODING,
    header::TRANSFER_ENCODING,
    header::CONNECTION,
    header::DATE,
];

type Listener = Box<dyn Fn(&str, u16) + Send + Sync>;

struct Shared {
    routes: RwLock<Vec<MockRoute>>,
    /// It answers in place of the routes.
    definition: Option<Mutex<Mock>>,
    on_answer: Option<Listener>,
}

/// Dropping it closes the port.
pub struct MockServer {
    address: SocketAddr,
    shared: Arc<Shared>,
    running: Option<(DropGuard, JoinHandle<()>)>,
}

impl MockServer {
    /// Port 0 picks a free one.
    pub fn start(collection: &Collection, port: u16) -> Result<Self> {
        Self::listen(
            Shared { routes: routes::of(collection).into(), definition: None, on_answer: None },
            port,
        )
    }

    /// Also tells `on_answer` of each request, as `GET /path`, and its status.
    pub fn start_logged(
        collection: &Collection,
        port: u16,
        on_answer: impl Fn(&str, u16) + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::listen(
            Shared {
                routes: routes::of(collection).into(),
                definition: None,
                on_answer: Some(Box::new(on_answer)),
            },
            port,
        )
    }

    /// Serves a definition, and tells `on_answer` of each request and its status.
    pub fn start_definition(
        definition: Mock,
        port: u16,
        on_answer: impl Fn(&str, u16) + Send + Sync + 'static,
    ) -> Result<Self> {
        let routes = Self::routes_of_definition(&definition).into();
        Self::listen(
            Shared { routes, definition: Some(definition.into()), on_answer: Some(Box::new(on_answer)) },
            port,
        )
    }

    /// What a mock of the definition would serve.
    pub fn routes_of_definition(definition: &Mock) -> Vec<MockRoute> {
        definition.api().operations.iter().map(MockRoute::of_operation).collect()
    }

    fn listen(shared: Shared, port: u16) -> Result<Self> {
        let shared = Arc::new(shared);
        let router = Router::new()
            .fallback(answer)
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .with_state(shared.clone());
        let stop = CancellationToken::new();
        let serve = || -> std::io::Result<_> {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            let address = listener.local_addr()?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            {
                let _inside = runtime.enter();
                testpion_bulky::serve(tokio::net::TcpListener::from_std(listener)?, router);
            }
            let stopped = stop.clone().cancelled_owned();
            Ok((
                address,
                std::thread::Builder::new().name("mock".into()).spawn(move || runtime.block_on(stopped))?,
            ))
        };
        let (address, thread) = serve().map_err(|error| {
            Error::new(ErrorKind::Io, format!("the mock cannot listen on port {port}: {error}"))
                .hint("choose another port")
        })?;
        Ok(Self { address, shared, running: Some((stop.drop_guard(), thread)) })
    }

    /// What a mock of the collection would serve.
    pub fn routes_of(collection: &Collection) -> Vec<MockRoute> {
        routes::of(collection)
    }

    /// With no slash at the end.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn routes(&self) -> Vec<MockRoute> {
        self.shared.routes.read().clone()
    }

    /// Serves the examples as they are now.
    pub fn update(&self, collection: &Collection) {
        *self.shared.routes.write() = routes::of(collection);
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            drop(thread.join());
        }
    }
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let asked = Asked {
        method: method.as_str(),
        path_and_query: uri.path_and_query().map_or("/", |path| path.as_str()),
        body: &String::from_utf8_lossy(&body),
        status: text("x-mock-response-code").and_then(|code| code.parse().ok()),
        name: text("x-mock-response-name"),
    };
    let routes = shared.routes.read();
    let is_preflight =
        method == Method::OPTIONS && headers.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD);
    let saved = if shared.definition.is_some() { None } else { routes::choose(&routes, &asked) };
    let mut response = match (&shared.definition, saved) {
        (Some(definition), _) if !is_preflight => {
            defined_response(&mut definition.lock(), &asked, &headers, &body)
        }
        (_, Some(route)) => saved_response(route),
        _ if method == Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        _ => {
            let known: Vec<_> = routes
                .iter()
                .take(ROUTES_IN_A_404)
                .map(|route| format!("{} {}", route.method, route.path))
                .collect();
            let message = format!("No saved example answers {method} {}", uri.path());
            (StatusCode::NOT_FOUND, Json(json!({"error": message, "routes": known}))).into_response()
        }
    };
    allow_local_pages(&headers, response.headers_mut());
    if let Some(on_answer) = &shared.on_answer {
        on_answer(&format!("{method} {}", uri.path()), response.status().as_u16());
    }
    response
}

fn defined_response(definition: &mut Mock, asked: &Asked, headers: &HeaderMap, body: &[u8]) -> Response {
    let text = |(name, value): (&HeaderName, &HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    let headers: Vec<_> = headers.iter().map(text).collect();
    let sent = SentRequest { url: asked.path_and_query, headers: &headers, body };
    let answer = definition.answer(asked.method, sent, asked.status);
    let mut response = Response::new(answer.body.into());
    *response.status_mut() = StatusCode::from_u16(answer.status)
        .ok()
        .filter(|status| !status.is_informational())
        .unwrap_or_default();
    for (name, value) in answer.headers {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
            && !STALE_HEADERS.contains(&name)
            && !name.as_str().starts_with("access-control-")
        {
            response.headers_mut().append(name, value);
        }
    }
    response
}

fn saved_response(route: &MockRoute) -> Response {
    let example = &route.example;
    let mut response = Response::new(example.body.clone().into());
    *response.status_mut() = StatusCode::from_u16(route.status)
        .ok()
        .filter(|status| !status.is_informational())
        .unwrap_or_default();
    for saved in example.headers.enabled() {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(&saved.key), HeaderValue::try_from(&saved.value))
            && !STALE_HEADERS.contains(&name)
            && !name.as_str().starts_with("access-control-")
        {
            response.headers_mut().append(name, value);
        }
    }
    if example.body.trim_start().starts_with(['{', '[']) {
        response
            .headers_mut()
            .entry(header::CONTENT_TYPE)
            .or_insert(HeaderValue::from_static("application/json"));
    }
    response
}

/// A front end in development on this computer may call the mock; a page from anywhere else may not read it.
fn allow_local_pages(request: &HeaderMap, response: &mut HeaderMap) {
    let is_local = |origin: &&HeaderValue| {
        let url = origin.to_str().ok().and_then(|origin| url::Url::parse(origin).ok());
        url.is_some_and(|url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")))
    };
    let Some(origin) = request.get(header::ORIGIN).filter(is_local) else { return };
    response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
    response.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
    for (asked, allowed) in [
        (header::ACCESS_CONTROL_REQUEST_METHOD, header::ACCESS_CONTROL_ALLOW_METHODS),
        (header::ACCESS_CONTROL_REQUEST_HEADERS, header::ACCESS_CONTROL_ALLOW_HEADERS),
    ] {
        response.extend(request.get(asked).map(|value| (allowed, value.clone())));
    }
}
