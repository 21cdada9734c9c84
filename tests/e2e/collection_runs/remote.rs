//! Collections, environments and globals at a URL.

use axum::Router;
use axum::routing::get;
use serde_json::{Value, json};
use testpion_tests::{Project, Server};

use super::echo::Echo;
use super::postman;

const KEY: &str = "PMAT-01HXQ7ZK4M9V2C8B";

#[test]
fn all_three_are_fetched_and_their_keys_stay_out_of_the_record() {
    let echo = Echo::start();
    let items = r#"item: [{ name: One, request: "{{baseUrl}}/status/{{code}}?pin={{pin}}", test: 'pm.test("ok", () => pm.response.to.be.ok)' }]"#;
    let collection: Value = postman::collection(items).parse().unwrap();
    let values =
        json!([{"key": "baseUrl", "value": echo.url}, {"key": "pin", "value": "83521907", "type": "secret"}]);
    let serve = |document: Value| get(async move || axum::Json(document));
    let files = Server::start(
        Router::new()
            .route("/shop", serve(json!({ "collection": collection })))
            .route("/qa.json", serve(json!({"environment": {"name": "QA", "values": values}})))
            .route("/globals", serve(json!({"values": [{"key": "code", "value": "404"}]}))),
    );
    let [shop, qa, globals] =
        ["shop", "qa.json", "globals"].map(|name| format!("{}/{name}?access_key={KEY}", files.url));
    let project = Project::new();
    let arguments = ["run-collection", &shop, "-e", &qa, "-g", &globals, "--postman-api-key", "PMAK-unsent"];
    project.run(&arguments).exits(1).never_says(KEY).never_says("83521907");
    assert_eq!(echo.take_urls(), ["/status/404?pin=83521907"]);
    assert_eq!(project.result("One")["file"], format!("{}/shop", files.url));
    for entry in walkdir::WalkDir::new(project.root()).into_iter().map(Result::unwrap) {
        let text = std::fs::read_to_string(entry.path()).unwrap_or_default();
        assert!(![KEY, "PMAK", "83521907"].iter().any(|secret| text.contains(secret)), "{entry:?}");
    }

    project.run(&["run-collection", "--rerun-failed"]).exits(2).says("Give it again");
    project.run(&[&arguments[..], &["--global-var", "code=200", "--rerun-failed"]].concat()).exits(0);
    project
        .run(&["run-collection", &format!("{}/gone?access_key={KEY}", files.url)])
        .exits(2)
        .says("404")
        .never_says(KEY);
}
