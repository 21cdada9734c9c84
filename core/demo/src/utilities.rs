//! Health, the definition, and endpoints for trying out a client.

use std::sync::LazyLock;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::routing::{any, get};
use axum::{Json, Router};
use serde_json::{Map, Value, json};

use crate::problem::Problem;
use crate::state::{Shared, now};

pub(crate) const MAX_DELAY_MS: u64 = 60_000;

static DEFINITION: LazyLock<Value> = LazyLock::new(|| {
    serde_yaml::from_str(crate::OPENAPI_YAML).expect("the built-in definition is valid YAML")
});

pub(crate) fn routes() -> Router<Shared> {
    Router::new()
        .route("/health", get(health))
        .route("/openapi.json", get(async || Json(&*DEFINITION)))
        .route("/echo", any(echo))
        .route("/echo/{*rest}", any(echo))
        .route("/status/{code}", any(status))
        .route("/delay/{ms}", any(delay))
}

async fn health() -> Json<Value> {
    Json(json!({ "status": "ok", "service": "veterinary-api", "version": "1.0.0", "time": now() }))
}

async fn echo(method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Json<Value> {
    let raw_query = uri.query().unwrap_or_default();
    let query = url::form_urlencoded::parse(raw_query.as_bytes());
    let headers =
        headers.iter().map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())));
    Json(json!({
        "method": method.as_str(),
        "path": uri.path(),
        "rawQuery": raw_query,
        "query": by_name(query),
        "headers": by_name(headers),
        "body": String::from_utf8_lossy(&body),
        "json": serde_json::from_slice::<Value>(&body).ok(),
    }))
}

/// A name that comes more than once maps to the list of its values, in order.
fn by_name(pairs: impl Iterator<Item = (impl Into<String>, impl Into<Value>)>) -> Map<String, Value> {
    let mut map = Map::new();
    for (name, value) in pairs {
        match map.entry(name).or_insert(Value::Null) {
            Value::Array(values) => values.push(value.into()),
            slot @ Value::Null => *slot = value.into(),
            slot => *slot = Value::Array(vec![slot.take(), value.into()]),
        }
    }
    map
}

async fn status(Path(code): Path<u16>) -> Result<(StatusCode, Json<Value>), Problem> {
    let status = if (200..600).contains(&code) { StatusCode::from_u16(code).ok() } else { None };
    let status = status.ok_or_else(|| Problem::bad_request("The status is 200 to 599"))?;
    Ok((status, Json(json!({ "status": code }))))
}

async fn delay(Path(ms): Path<u64>) -> Result<Json<Value>, Problem> {
    if ms > MAX_DELAY_MS {
        return Err(Problem::bad_request(format!("The longest delay is {MAX_DELAY_MS} ms")));
    }
    tokio::time::sleep(Duration::from_millis(ms)).await;
    Ok(Json(json!({ "delayedMs": ms })))
}
