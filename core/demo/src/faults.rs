//! Faults that can be switched on while the server runs, so that a failure has a known cause.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::presets::Preset;
use crate::problem::{Problem, parse_json, typed};
use crate::state::Shared;
use crate::utilities::MAX_DELAY_MS;

/// What goes wrong, where, and how often.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// `GET /patients/*`, `/health` or `*`. The method is optional; a final `*` matches any rest.
    pub on: String,
    pub effect: Effect,
    /// Which matching requests are hit, repeated for ever: `x.` hits every other one. Empty hits all.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rhythm: String,
}

/// `at` is a JSON Pointer into the response body, in which `*` stands for every item of a list.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Effect {
    /// Answers without running the request. A text body is sent as HTML, any other as JSON.
    Respond {
        status: u16,
        body: Value,
    },
    /// Runs the request and changes only the status.
    Status(u16),
    DelayMs(u64),
    /// Breaks the connection instead of answering.
    Disconnect,
    Set {
        at: String,
        value: Value,
    },
    Remove {
        at: String,
    },
    Rename {
        at: String,
        to: String,
    },
    /// Repeats the first item of a paged list and counts it, as a bad join would.
    DuplicateRow,
    Header {
        name: String,
        value: String,
    },
}

impl Fault {
    pub fn new(on: impl Into<String>, effect: Effect) -> Self {
        Self { on: on.into(), effect, rhythm: String::new() }
    }

    pub fn with_rhythm(self, rhythm: impl Into<String>) -> Self {
        Self { rhythm: rhythm.into(), ..self }
    }

    fn covers(&self, request: &Request) -> bool {
        let (method, pattern) = self.on.split_once(' ').unwrap_or(("", &self.on));
        let path = request.uri().path();
        (method.is_empty() || method.eq_ignore_ascii_case(request.method().as_str()))
            && pattern.strip_suffix('*').map_or(path == pattern, |start| path.starts_with(start))
    }
}

/// Each fault with the number of requests that it has covered.
#[derive(Default)]
pub(crate) struct ActiveFaults(Vec<(Fault, usize)>);

impl ActiveFaults {
    pub fn replace(&mut self, faults: impl IntoIterator<Item = Fault>) {
        self.0 = faults.into_iter().map(|fault| (fault, 0)).collect();
    }

    fn due(&mut self, request: &Request) -> Vec<Effect> {
        let mut effects = Vec::new();
        for (fault, seen) in self.0.iter_mut().filter(|(fault, _)| fault.covers(request)) {
            let beat =
                seen.checked_rem(fault.rhythm.len()).and_then(|beat| fault.rhythm.as_bytes().get(beat));
            if beat != Some(&b'.') {
                effects.push(fault.effect.clone());
            }
            *seen += 1;
        }
        effects
    }
}

pub(crate) fn routes() -> Router<Shared> {
    let reset = async |State(state): State<Shared>| {
        state.reset();
        StatusCode::NO_CONTENT
    };
    Router::new().route("/_demo/faults", get(list).put(switch)).route("/_demo/reset", post(reset))
}

async fn list(State(state): State<Shared>) -> Json<Vec<Fault>> {
    Json(state.faults.lock().0.iter().map(|(fault, _)| fault.clone()).collect())
}

/// Takes a list of preset names and faults.
async fn switch(State(state): State<Shared>, body: Bytes) -> Result<Json<Vec<Fault>>, Problem> {
    let mut faults = Vec::new();
    for entry in typed::<Vec<Value>>(parse_json(&body)?)? {
        faults.extend(Preset::or_fault(entry).map_err(Problem::invalid)?);
    }
    state.faults.lock().replace(faults.clone());
    Ok(Json(faults))
}

pub(crate) async fn inject(State(state): State<Shared>, request: Request, next: Next) -> Response {
    let effects = state.faults.lock().due(&request);
    for effect in &effects {
        match effect {
            Effect::DelayMs(ms) => tokio::time::sleep(Duration::from_millis(MAX_DELAY_MS.min(*ms))).await,
            Effect::Respond { status, body: Value::String(page) } => {
                return (status_code(*status), axum::response::Html(page.clone())).into_response();
            }
            Effect::Respond { status, body } => return (status_code(*status), Json(body)).into_response(),
            Effect::Disconnect => {
                let broken =
                    futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("injected fault"))]);
                return Body::from_stream(broken).into_response();
            }
            _ => {}
        }
    }
    let response = next.run(request).await;
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    if effects.is_empty() || !is_json { response } else { rewrite(response, &effects).await }
}

async fn rewrite(response: Response, effects: &[Effect]) -> Response {
    let (mut head, body) = response.into_parts();
    let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let mut body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    for effect in effects {
        match effect {
            Effect::Status(status) => head.status = status_code(*status),
            Effect::Set { at, value } => edit_field(&mut body, at, &|map, name| {
                map.insert(name.into(), value.clone());
            }),
            Effect::Remove { at } => edit_field(&mut body, at, &|map, name| {
                map.shift_remove(name);
            }),
            Effect::Rename { at, to } => edit_field(&mut body, at, &|map, name| {
                if let Some(value) = map.shift_remove(name) {
                    map.insert(to.clone(), value);
                }
            }),
            Effect::DuplicateRow => {
                if let Some(Value::Array(items)) = body.get_mut("items") {
                    items.extend(items.first().cloned());
                    body["total"] = (body["total"].as_u64().unwrap_or(0) + 1).into();
                }
            }
            Effect::Header { name, value } => {
                head.headers.extend(name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok()));
            }
            Effect::Respond { .. } | Effect::DelayMs(_) | Effect::Disconnect => {}
        }
    }
    head.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(head, body.to_string().into())
}

fn edit_field(value: &mut Value, at: &str, edit: &dyn Fn(&mut serde_json::Map<String, Value>, &str)) {
    let at = at.strip_prefix('/').unwrap_or(at);
    match (at.split_once('/'), value) {
        (None, Value::Object(map)) => edit(map, at),
        (Some(("*", rest)), Value::Array(items)) => {
            for item in items.iter_mut() {
                edit_field(item, rest, edit);
            }
        }
        (Some((first, rest)), value) => {
            if let Some(inner) = value.pointer_mut(&format!("/{first}")) {
                edit_field(inner, rest, edit);
            }
        }
        (None, _) => {}
    }
}

fn status_code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}
