//! What a server or a definition says stays text, and an echoed token stays secret, in all that each feature writes.

use axum::http::{HeaderMap, StatusCode};
use axum::{Json, Router};
use serde_json::json;
use testpion_tests::{Project, Server};

const HOSTILE: &str = "<script>alert(1)</script>\u{1b}[2J\u{9b}31m\n::error::forged ##vso[task.complete]";
const TOKEN: &str = "t0ken-0a1b2c3d4e5f";

#[test]
fn no_feature_passes_on_markup_or_a_token() {
    let server = Server::start(Router::new().fallback(async |headers: HeaderMap| {
        let message = format!("{HOSTILE} {:?}", headers.get("authorization"));
        (StatusCode::INTERNAL_SERVER_ERROR, Json(json!({ "message": message })))
    }));
    let project = Project::with_base_url(&server.url);
    let definition = |path: &str| {
        let answers = json!({"200": {"description": HOSTILE}});
        let operation =
            json!({"summary": HOSTILE, "operationId": HOSTILE, "tags": [HOSTILE], "responses": answers});
        json!({"openapi": "3.0.3", "info": {"title": HOSTILE, "version": "1"}, "security": [{"b": []}],
            "paths": {path: {"get": operation}}, "components": {"securitySchemes": {"b": {"type": "http", "scheme": "bearer"}}}})
        .to_string()
    };
    let step = json!({"name": HOSTILE, "url": "{{baseUrl}}/a", "auth": {"type": "bearer", "token": "{{accessToken}}"}});
    project.write("specs/a.json", definition("/a")).write("specs/b.json", definition(&format!("/{HOSTILE}")));
    project.write("tests/a.json", step.to_string());
    let token = format!("--var accessToken={TOKEN}");
    for (command, code) in [
        (format!("test --triage --probe {token}"), 1),
        ("coverage specs/b.json".to_owned(), 0),
        ("openapi-drift --spec specs/a.json".to_owned(), 0),
        ("openapi-diff specs/b.json specs/a.json".to_owned(), 0),
        ("openapi-lint --severity info --fail-on none".to_owned(), 0),
        (format!("fuzz specs/a.json --save-tests --markdown fuzz.md {token}"), 1),
        (format!("load --test-file tests/a.json -u 1 --duration 0.2 {token}"), 1),
        ("mock specs/b.json --dry-run".to_owned(), 0),
        ("tests-from-spec specs/a.json".to_owned(), 0),
        ("import specs/a.json".to_owned(), 0),
    ] {
        let text = project.run(&command.split(' ').collect::<Vec<_>>()).exits(code).never_says(TOKEN).text();
        let is_order = |line: &str| line.trim_start().starts_with("::") || line.contains("##vso[");
        assert!(!text.contains(['\u{1b}', '\u{9b}']) && !text.lines().any(is_order), "{command}: {text}");
    }
    for file in walkdir::WalkDir::new(project.root()).into_iter().flatten() {
        let text = String::from_utf8_lossy(&std::fs::read(file.path()).unwrap_or_default()).into_owned();
        let ending = file.path().extension().unwrap_or_default();
        let is_report = ["html", "xml", "md"].iter().any(|own| ending == *own);
        let has_tag = ending != "md" && text.contains("<script>alert");
        assert!(!text.contains(TOKEN), "{file:?}");
        // A page keeps its rows as JSON, in which no browser obeys a control character.
        let has_control = text.contains('\u{1b}') || (ending != "html" && text.contains('\u{9b}'));
        assert!(!is_report || !(has_tag || has_control), "{file:?}");
    }
}
