//! The execution model, through the CLI against servers on loopback.

mod blocks;
mod driver;
mod order;
mod variables;
mod verdicts;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::{any, get};
use axum::{Json, Router};
use serde_json::{Value, json};
use testpion_tests::{Project, Server};

/// `/ok/…` answers with its path, `/status/N` with that status, `/count` with how often it was asked,
/// `/meet` once two requests wait for it, and `/hang` never.
fn start(files: &[(&str, &str)]) -> (Server, Project) {
    let count = Arc::new(AtomicU32::new(0));
    let meeting = Arc::new(tokio::sync::Barrier::new(2));
    let ok =
        |Path(path): Path<String>| async move { Json(json!({ "path": path, "template": "{{baseUrl}}" })) };
    let router = Router::new()
        .route("/ok/{*path}", any(ok))
        .route(
            "/status/{code}",
            any(|Path(code): Path<u16>| async move { StatusCode::from_u16(code).unwrap() }),
        )
        .route(
            "/count",
            get(move || async move { Json(json!({ "count": count.fetch_add(1, Ordering::SeqCst) + 1 })) }),
        )
        .route("/meet", get(move || async move { meeting.wait().await.is_leader().to_string() }))
        .route("/hang", get(std::future::pending::<()>));
    let server = Server::start(router);
    let project = Project::with_base_url(&server.url);
    for (name, text) in files {
        project.write(
            format!("tests/{name}"),
            text.replace("url: /", "url: ~/").replace("~/", &format!("{}/", server.url)),
        );
    }
    (server, project)
}

/// Each result of the latest run as `id status`, sorted.
fn statuses(project: &Project) -> Vec<String> {
    let line =
        |result: &Value| format!("{} {}", result["id"].as_str().unwrap(), result["status"].as_str().unwrap());
    let mut lines: Vec<String> = project.results().iter().map(line).collect();
    lines.sort();
    lines
}
