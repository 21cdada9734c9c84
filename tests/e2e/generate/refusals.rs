//! What a generated suite makes of a server that refuses a valid request.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::any;
use serde_json::Value;
use testpion_tests::{Project, Server};

/// The results of the suite for records with one required field, against a server that refuses them all.
fn refused(field: &str, exit_code: i32) -> (Project, Vec<Value>) {
    let refusal = r#"{"message": "this is no SSH key", "password": "hunter2-hunter2"}"#;
    let server = Server::start(
        Router::new().fallback(any(move || async move { (StatusCode::UNPROCESSABLE_ENTITY, refusal) })),
    );
    let project = Project::with_base_url(&server.url);
    let schema =
        format!("{{ required: [{field}], properties: {{ {field}: {{ type: string, maxLength: 99 }} }} }}");
    project.write(
        "specs/keys.yaml",
        format!(
            "openapi: 3.1.0\npaths:\n  \
             /keys: {{ post: {{ requestBody: {{ content: {{ application/json: {{ schema: {schema} }} }} }} }} }}\n  \
             /keys/{{id}}: {{ get: {{}}, delete: {{}} }}"
        ),
    );
    project.run(&["tests-from-spec", "specs/keys.yaml"]).exits(0);
    project.run(&["run", "--suite", "keys", "--allow-skipped"]).exits(exit_code);
    assert_eq!(server.requests(), ["POST /keys"]);
    let results = project.results();
    (project, results)
}

#[test]
fn a_refused_guess_is_a_skip_with_the_servers_words_and_covers_nothing() {
    let (project, results) = refused("key", 0);
    assert!(results.iter().all(|result| result["status"] == "skipped"));
    let reason = project.result("Create a key")["metadata"]["reason"].to_string();
    assert!(reason.contains("answered 422") && reason.contains("this is no SSH key"), "{reason}");
    assert!(!reason.contains("hunter2"), "{reason}");
    project.run(&["coverage", "specs/keys.yaml", "--min", "1"]).exits(1);
}

#[test]
fn a_refusal_of_what_the_definition_determines_fails_once() {
    let (_project, results) = refused("title", 1);
    assert_eq!(results.iter().filter(|result| result["status"] != "skipped").count(), 1);
}
