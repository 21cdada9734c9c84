use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use testpion_tests::{Demo, Project, Server};

#[test]
fn the_webhook_hears_of_an_outage_once_and_of_its_end() {
    let (status, hook_status) = (Arc::new(AtomicU16::new(200)), Arc::new(AtomicU16::new(200)));
    let alerts: Arc<Mutex<Vec<Value>>> = Arc::default();
    let code = |status: &AtomicU16| StatusCode::from_u16(status.load(Ordering::Relaxed)).unwrap();
    let (health, hook, heard) = (status.clone(), hook_status.clone(), alerts.clone());
    let server = Server::start(Router::new().route("/health", get(async move || code(&health))).route(
        "/hook/s3cret-path",
        post(async move |Json(alert): Json<Value>| {
            heard.lock().unwrap().push(alert);
            code(&hook)
        }),
    ));
    let project = Project::with_base_url(&server.url)
        .env("TESTPION_SECRET_HOOK", &format!("{}/hook/s3cret-path", server.url));
    project.write(
        "tests/up.yaml",
        "{name: <Up>, url: '{{baseUrl}}/health', assertions: [{type: status, expected: 200}]}",
    );
    project
        .run(&["monitor", "add", "up.yaml", "--webhook", "{{$secret.hook}}", "--alert-after", "2"])
        .exits(0);
    project.run(&["monitor", "add", "up.yaml", "--every", "5m"]).exits(0);
    project.run(&["monitor", "run", "--due"]).exits(0).says("passed");
    project.run(&["monitor", "run", "--due"]).exits(0).says("No monitor is due");

    let run = |api: u16, webhook: u16| {
        status.store(api, Ordering::Relaxed);
        hook_status.store(webhook, Ordering::Relaxed);
        project.run(&["monitor", "run", "up"]).exits(i32::from(api != 200)).never_says("s3cret-path");
        alerts.lock().unwrap().len()
    };
    let heard_so_far =
        [run(503, 200), run(503, 500), run(503, 200), run(503, 200), run(200, 200), run(200, 200)];
    assert_eq!(heard_so_far, [0, 1, 2, 2, 3, 3]);
    let alerts = alerts.lock().unwrap();
    assert!(alerts[1]["text"].as_str().unwrap().starts_with("up is failing: &lt;Up&gt;"), "{}", alerts[1]);
    assert!(alerts[1]["cause"].is_string() && alerts[1]["failed"] == 1, "{}", alerts[1]);
    assert_eq!((&alerts[2]["status"], &alerts[2]["content"]), (&json!("passed"), &json!("up passes again")));

    project.run(&["monitor", "uptime"]).exits(0).says("42.85%").says("7 runs in 30 days").says("1 outage");
    let results = project.run(&["monitor", "results", "up", "--limit", "3", "--json"]).data();
    assert_eq!(results["results"][2]["status"], "failed");
    project.run(&["history"]).exits(0);
}

#[test]
fn a_pause_ends_by_itself_and_the_status_page_tells_no_reason() {
    let demo = Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    project
        .write("tests/up.yaml", "url: '{{baseUrl}}/health'")
        .write("tests/down.yaml", "url: '{{baseUrl}}/status/503'");
    project.run(&["monitor", "add", "up.yaml"]).exits(0);
    project.run(&["monitor", "add", "down.yaml", "--name", "<b>Down"]).exits(0);
    let shared = project.read("library/monitors.json");
    project.run(&["monitor", "pause", "up", "--for", "2h"]).exits(0).says("Paused until");
    assert_eq!(project.read("library/monitors.json"), shared);
    project.run(&["monitor", "run", "--due"]).exits(1).never_says("passed");
    let health = || {
        let monitors = project.run(&["monitor", "status", "--json"]).exits(0).data()["monitors"].take();
        json!([monitors[0]["health"], monitors[1]["health"]])
    };
    assert_eq!(health(), json!(["paused", "down"]));
    project.run(&["monitor", "resume", "up"]).exits(0);
    assert_eq!(health(), json!(["unknown", "down"]));

    project.run(&["monitor", "pause", "up", "--for", "2h"]).exits(0);
    let state = project.read(".local/monitors.v1.json");
    let end = regex::Regex::new(r#"("pausedUntil": ?")\d{4}"#).unwrap();
    project.write(".local/monitors.v1.json", &*end.replace(&state, "${1}2020"));
    project.spawn(&["monitor", "start"]).wait_for_text("passed");
    project.run(&["monitor", "status", "-o", "status.html", "--days", "7"]).exits(0).says("100% up");
    let page = project.read("status.html");
    assert!(
        ["1 down", "&lt;b&gt;Down", "1 of 1 run passed", "1 outage"].iter().all(|part| page.contains(part)),
        "{page}"
    );
    assert!(!page.contains("503") && !page.contains("127.0.0.1"));
}
