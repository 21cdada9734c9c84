//! An HTTP server that runs a flow for each POST to its address.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;
use testpion_format::file::{self, Webhook};
use testpion_format::{Error, ErrorKind, Map, Result, template, words};
use testpion_operation::Context;
use testpion_store::runs::Trigger;
use testpion_store::{ContentHash, Secrets};
use tokio::sync::Semaphore;

use crate::flows::{FlowReply, Offered, offered_flows};

pub const DEFAULT_PORT: u16 = 4020;
pub const SECRET_HEADER: &str = "X-TestPion-Secret";
/// The secret of the flows that name none.
const SHARED_SECRET: &str = "webhook";
const BODY_PATIENCE: Duration = Duration::from_secs(10);

/// How much the webhook server takes on.
#[derive(Clone, Copy, Debug)]
pub struct WebhookLimits {
    pub body_bytes: usize,
    pub runs: u16,
}

/// One request, for the log.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub path: String,
    pub status: u16,
    pub run_id: Option<String>,
}

/// Runs a flow with these inputs in this environment.
pub type CallFlow = fn(&Context, &Offered, Map, Option<String>, Trigger) -> Result<FlowReply>;

/// The workspace's flows that answer a POST, by address.
pub struct Webhooks {
    call: CallFlow,
    hooks: IndexMap<String, Hook>,
    environment: Option<String>,
    /// Made up for the flows that have no secret, so it must be shown to the user.
    pub generated_secret: Option<String>,
}

#[derive(Clone)]
struct Hook {
    flow: Offered,
    /// Hashes are compared, so that the time it takes says nothing of the secret.
    secret: ContentHash,
}

struct Server {
    webhooks: Webhooks,
    context: Context,
    limits: WebhookLimits,
    free_runs: Arc<Semaphore>,
    log: Box<dyn Fn(Delivery) + Send + Sync>,
}

pub fn webhook_path(path: &str, webhook: &Webhook) -> String {
    match webhook.path.as_deref().map(|path| path.trim().trim_matches('/')).filter(|path| !path.is_empty()) {
        Some(own) => format!("/{own}"),
        None => format!("/hooks/{}", words::slug(file::stem(path))),
    }
}

impl Webhooks {
    /// Every flow with a `webhook`. A secret that has no value is an error, never an open door.
    pub fn find(
        context: &Context,
        environment: Option<String>,
        starting: &testpion_runner::StartingVariables,
        call: CallFlow,
    ) -> Result<Self> {
        let mut found = Self { hooks: IndexMap::new(), environment, call, generated_secret: None };
        for flow in offered_flows(context)? {
            let Some(webhook) = &flow.webhook else { continue };
            let secret = match webhook.secret.as_deref().filter(|secret| !secret.trim().is_empty()) {
                Some(written) => own_secret(written, starting)
                    .map_err(|error| error.context("the webhook's secret").in_file(&flow.path))?,
                None => context.workspace()?.secrets().get(SHARED_SECRET).unwrap_or_else(|| {
                    found
                        .generated_secret
                        .get_or_insert_with(|| uuid::Uuid::new_v4().simple().to_string())
                        .clone()
                }),
            };
            let path = webhook_path(&flow.path, webhook);
            // As a caller sends it.
            let path =
                url::Url::parse(&format!("http://localhost{path}")).map_or(path, |url| url.path().to_owned());
            if let Some(other) = found.hooks.get(&path) {
                let message = format!("both {} and {} answer at {path}", other.flow.path, flow.path);
                return Err(Error::config(message).hint("Give one of them a `path` of its own."));
            }
            found.hooks.insert(path, Hook { flow, secret: ContentHash::of(secret) });
        }
        Ok(found)
    }

    /// The variable that fixes the secret of the flows that name none.
    pub fn shared_secret_variable() -> String {
        Secrets::variable_name(SHARED_SECRET)
    }

    /// Each address with its file.
    pub fn routes(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.hooks.iter().map(|(path, hook)| (path.as_str(), hook.flow.path.as_str()))
    }

    pub fn listen(address: SocketAddr) -> Result<TcpListener> {
        TcpListener::bind(address)
            .map_err(|error| Error::new(ErrorKind::Io, format!("cannot listen on {address}: {error}")))
    }

    /// Serves until `context` is cancelled, then waits for the clean-up of the flows that are running.
    pub fn serve(
        self,
        context: &Context,
        listener: TcpListener,
        limits: WebhookLimits,
        log: impl Fn(Delivery) + Send + Sync + 'static,
    ) -> Result<()> {
        let free_runs = Arc::new(Semaphore::new(limits.runs.into()));
        let server = Server {
            webhooks: self,
            context: context.clone(),
            limits,
            free_runs: free_runs.clone(),
            log: Box::new(log),
        };
        let router = Router::new().fallback(answer).with_state(Arc::new(server));
        let serve = || {
            listener.set_nonblocking(true)?;
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
                let serving = axum::serve(tokio::net::TcpListener::from_std(listener)?, router);
                let serving = tokio::spawn(
                    serving.with_graceful_shutdown(context.cancel.clone().cancelled_owned()).into_future(),
                );
                context.cancel.cancelled().await;
                drop(free_runs.acquire_many(limits.runs.into()).await);
                // Their callers still get the replies, but a caller that stalls holds nothing up.
                drop(tokio::time::timeout(Duration::from_secs(1), serving).await);
                Ok(())
            })
        };
        serve().map_err(|error: std::io::Error| {
            Error::new(ErrorKind::Io, format!("cannot serve the webhooks: {error}"))
        })
    }
}

fn own_secret(written: &str, starting: &testpion_runner::StartingVariables) -> Result<String> {
    let mut values: Map =
        starting.workspace.clone().into_iter().chain(starting.environment.clone()).collect();
    for name in template::names(written) {
        if let Some(how) = starting.unset_secrets.get(name) {
            return Err(Error::config(format!("{{{{{name}}}}} has no value on this computer")).hint(how));
        }
        let outside = starting.external.as_ref().and_then(|outside| match name.split_once('.')? {
            ("$secret", name) => outside.secret(name),
            ("$env", name) => outside.os_variable(name),
            _ => None,
        });
        values.extend(outside.map(|value| (name.to_owned(), value.into())));
    }
    match template::text(written, &values)?.trim() {
        "" => Err(Error::config("it is empty")),
        // Its text is in the repository for anyone to read.
        nested if template::names(nested).next().is_some() => {
            Err(Error::config("its variable names another; name that one directly"))
        }
        secret => Ok(secret.to_owned()),
    }
}

async fn answer(State(server): State<Arc<Server>>, request: Request) -> Response {
    let path = request.uri().path().to_owned();
    let (mut response, run_id) = match deliver(&server, request).await {
        Ok(reply) => {
            let status = if reply.ok { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
            ((status, Json(&reply)).into_response(), Some(reply.run_id))
        }
        Err((status, error)) => {
            ((status, Json(json!({ "ok": false, "error": error }))).into_response(), None)
        }
    };
    match response.status() {
        StatusCode::TOO_MANY_REQUESTS => response.headers_mut().insert(header::RETRY_AFTER, 1.into()),
        StatusCode::METHOD_NOT_ALLOWED => {
            response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST"))
        }
        _ => None,
    };
    (server.log)(Delivery { path, status: response.status().as_u16(), run_id });
    response
}

async fn deliver(server: &Arc<Server>, request: Request) -> Result<FlowReply, (StatusCode, String)> {
    let Some(hook) = server.webhooks.hooks.get(request.uri().path().trim_end_matches('/')).cloned() else {
        return Err((StatusCode::NOT_FOUND, "no flow answers at this address".into()));
    };
    if request.method() != Method::POST {
        return Err((StatusCode::METHOD_NOT_ALLOWED, "send a POST".into()));
    }
    if request.headers().get(SECRET_HEADER).map(ContentHash::of) != Some(hook.secret) {
        return Err((StatusCode::UNAUTHORIZED, format!("{SECRET_HEADER} is missing or wrong")));
    }
    let WebhookLimits { body_bytes, runs } = server.limits;
    let Ok(place) = server.free_runs.clone().try_acquire_owned() else {
        return Err((
            StatusCode::TOO_MANY_REQUESTS,
            format!("at most {} at once", words::count(runs.into(), "run")),
        ));
    };
    let body =
        tokio::time::timeout(BODY_PATIENCE, axum::body::to_bytes(request.into_body(), body_bytes)).await;
    let body = body.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body did not arrive".to_owned()))?;
    let body = body.map_err(|_| {
        (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {body_bytes} bytes"))
    })?;
    let inputs = if body.trim_ascii().is_empty() { Ok(Map::new()) } else { serde_json::from_slice(&body) };
    let inputs = inputs
        .map_err(|error| (StatusCode::BAD_REQUEST, format!("the body is not a JSON object: {error}")))?;
    let server = server.clone();
    let run = tokio::task::spawn_blocking(move || {
        let _place = place;
        (server.webhooks.call)(
            &server.context,
            &hook.flow,
            inputs,
            server.webhooks.environment.clone(),
            Trigger::Webhook,
        )
    });
    match run.await {
        Ok(Ok(reply)) => Ok(reply),
        Ok(Err(error)) if error.kind == ErrorKind::Config => {
            Err((StatusCode::BAD_REQUEST, error.to_string()))
        }
        Ok(Err(error)) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    }
}
