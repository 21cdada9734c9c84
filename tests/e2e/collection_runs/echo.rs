//! A server that says back what it was sent, and remembers it.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use testpion_tests::Server;

/// Each client names itself, and handles connections, in its own way.
const OWN_HEADERS: [&str; 7] = [
    "user-agent",
    "postman-token",
    "cache-control",
    "accept-encoding",
    "connection",
    "host",
    "content-length",
];

type Log = Arc<Mutex<Vec<Value>>>;

pub struct Echo {
    pub url: String,
    log: Log,
    _server: Server,
}

impl Echo {
    pub fn start() -> Self {
        let log = Log::default();
        // Newman does not exit while a connection that it has forgotten is open.
        let close = map_response(async |response: Response| ([("connection", "close")], response));
        let server = Server::start(Router::new().fallback(answer).layer(close).with_state(log.clone()));
        Self { url: server.url.clone(), log, _server: server }
    }

    /// The requests since the last call, each as `{ method, url, headers, body }`.
    pub fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.log.lock().unwrap())
    }

    pub fn take_urls(&self) -> Vec<String> {
        self.take().iter().map(|request| request["url"].as_str().unwrap().to_owned()).collect()
    }
}

async fn answer(
    State(log): State<Log>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let content_type = headers.get("content-type").map(|value| text(value.as_bytes())).unwrap_or_default();
    let boundary = content_type.split_once("boundary=").map(|(_, boundary)| boundary);
    let steady = |bytes: &[u8]| {
        boundary.map_or_else(|| text(bytes), |boundary| text(bytes).replace(boundary, "BOUNDARY"))
    };
    let mut names: Vec<_> =
        headers.keys().map(|name| name.as_str()).filter(|name| !OWN_HEADERS.contains(name)).collect();
    names.sort();
    let values = |name: &str| {
        headers.get_all(name).iter().map(|value| steady(value.as_bytes())).collect::<Vec<_>>().join(" | ")
    };
    let sent: serde_json::Map<_, _> =
        names.into_iter().map(|name| (name.to_owned(), values(name).into())).collect();
    let seen =
        json!({"method": method.as_str(), "url": uri.to_string(), "headers": sent, "body": steady(&body)});
    log.lock().unwrap().push(seen.clone());

    let status = |code: &str| code.parse::<StatusCode>().unwrap();
    match uri.path().split('/').skip(1).collect::<Vec<_>>()[..] {
        ["status", code] => status(code).into_response(),
        ["redirect", code] => {
            (status(code), [("location", "/landed"), ("set-cookie", "hop=1; Path=/")]).into_response()
        }
        ["login"] => {
            ([("set-cookie", "sid=s-12345; Path=/; HttpOnly")], axum::Json(json!({"token": "t-12345678"})))
                .into_response()
        }
        ["xml"] => {
            ([("content-type", "application/xml")], "<pets count=\"2\"><pet>Rex</pet><pet>Tom</pet></pets>")
                .into_response()
        }
        ["html"] => {
            ([("content-type", "text/html")], "<title>Clinic</title><ul><li class=\"a\">One<li>Two</ul>")
                .into_response()
        }
        ["pet"] => {
            let pet = json!({"id": 7, "name": "Rex", "tags": ["dog", "old"], "owner": {"city": "Oslo"}, "chip": null, "weight": 12.5});
            ([("x-request-id", "abc")], axum::Json(pet)).into_response()
        }
        _ => axum::Json(seen).into_response(),
    }
}
