//! Load tests, through the CLI against servers on loopback. They assert counts and order, never speed.

mod shards;
#[cfg(feature = "gui")]
mod window;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{any, get};
use axum::{Json, Router};
use serde_json::{Value, json};
use testpion_tests::{Project, Server};

use crate::mcp_server::{Agent, User};

/// `/ok/…` answers at once, `/slow/N` after N ms, `/status/N` with that status, and `/new` with a fresh id.
/// `/login/NAME` sets a cookie, which `/me/NAME` wants back.
fn start() -> (Server, Project) {
    let ids = Arc::new(AtomicU32::new(0));
    let slow = |Path(ms): Path<u64>| tokio::time::sleep(Duration::from_millis(ms));
    let me = |Path(name): Path<String>, headers: HeaderMap| async move {
        let is_own = headers.get("cookie").is_some_and(|cookie| *cookie == format!("who={name}"));
        if is_own { StatusCode::OK } else { StatusCode::FORBIDDEN }
    };
    let router = Router::new()
        .route("/ok/{*path}", any(|Path(path): Path<String>| async move { Json(json!({ "path": path })) }))
        .route("/slow/{ms}", get(slow))
        .route(
            "/status/{code}",
            any(|Path(code): Path<u16>| async move { StatusCode::from_u16(code).unwrap() }),
        )
        .route("/new", any(move || async move { Json(json!({ "id": ids.fetch_add(1, Ordering::SeqCst) })) }))
        .route(
            "/login/{name}",
            get(|Path(name): Path<String>| async move { [("set-cookie", format!("who={name}; Path=/"))] }),
        )
        .route("/me/{name}", get(me));
    let server = Server::start(router);
    let project = Project::with_base_url(&server.url);
    (server, project)
}

/// The result of `load` with these words, which must exit with `code`.
fn load(project: &Project, words: &str, code: i32) -> Value {
    let words = shlex::split(words).unwrap();
    let arguments: Vec<&str> =
        ["load", "--json"].into_iter().chain(words.iter().map(String::as_str)).collect();
    project.run(&arguments).exits(code).data()
}

fn count(server: &Server, start: &str) -> usize {
    server.requests().iter().filter(|request| request.starts_with(start)).count()
}

#[test]
fn our_count_is_the_servers_and_every_report_has_the_figures() {
    let (server, project) = start();
    let result = load(&project, "{{baseUrl}}/slow/5 -u 4 --duration 0.5 -t 'p95<1m,errors<1' -o out", 0);
    assert_eq!(result["requests"], server.requests().len());
    assert_eq!((&result["statusCodes"]["200"], &result["virtualUsers"]), (&result["requests"], &json!(4)));
    assert!(result["latency"]["min"].as_f64().unwrap() >= 5.0);
    assert_eq!(project.read_json("out/load.json")["requests"], result["requests"]);
    assert_eq!(project.read_json("out/report.json")["load"]["requests"], result["requests"]);
    assert!(project.read("out/junit.xml").contains("p95&lt;1m"));
    assert!(project.read("out/report.html").contains("Requests a second"));
    assert!(project.read("out/report.md").contains("4 users for 0.5 s"));
    assert_eq!(project.run(&["load-history", "--json"]).data()[0]["id"], result["runId"]);
}

#[test]
fn a_rate_counts_the_wait_for_a_user_and_the_starts_that_never_came() {
    let (server, project) = start();
    assert_eq!(load(&project, "{{baseUrl}}/ok/a --rate 40 --duration 0.5", 0)["requests"], 20);
    let result = load(&project, "{{baseUrl}}/slow/300 --rate 20 --max-vus 1 --duration 1 -t dropped<1", 1);
    let figure = |path: &str| result.pointer(path).unwrap().as_f64().unwrap();
    assert_eq!(figure("/requests") + figure("/droppedStarts"), 20.0);
    assert_eq!(figure("/requests"), count(&server, "GET /slow") as f64);
    assert!(
        figure("/lateStarts") >= 1.0 && figure("/latency/mean") >= figure("/serviceTime/mean") + 100.0,
        "{result}"
    );
}

#[test]
fn a_cap_holds_for_all_users_together_and_the_test_still_ends_on_time() {
    let (_server, project) = start();
    let result = load(&project, "{{baseUrl}}/ok/a -u 200 --rps 4 --duration 1", 0);
    assert!(
        (1..=5).contains(&result["requests"].as_u64().unwrap()) && result["elapsedSec"].as_f64() < Some(20.0),
        "{result}"
    );
}

#[test]
fn a_failed_check_is_an_error_with_masked_examples_for_triage() {
    let (_server, project) = start();
    project.write(
        "tests/flow.yaml",
        "- { name: Good, url: '{{baseUrl}}/ok/a', repeat: 2 }
- { name: Wrong, url: '{{baseUrl}}/ok/{{token}}', assertions: [{ type: equals, path: $.path, expected: other }] }
- { name: Down, url: '{{baseUrl}}/status/503' }",
    );
    let result =
        load(&project, "--test-file flow.yaml --rate 20 --duration 0.5 --var token=hunter2hunter2 -o out", 1);
    assert_eq!(
        (&result["requests"], &result["errorRate"], &result["iteration"]["failed"]),
        (&json!(40), &json!(0.5), &json!(10))
    );
    assert_eq!(result["errorKinds"], json!({ "check: equals $.path": 10, "status 503": 10 }));
    assert_eq!(project.results().iter().filter(|result| result["name"] == "Down").count(), 3);
    for file in ["load.json", "results.jsonl", "report.html"] {
        assert!(!project.read(format!("out/{file}")).contains("hunter2"), "{file}");
    }
    project.run(&["ai", "triage", "--no-ai"]).says("503");
    project.run(&["problems"]).never_says("Down");
    project.run(&["test", "--rerun-failed", result["runId"].as_str().unwrap()]).exits(2).says("load test");
    let short = "flow.yaml --rate 20 --duration 0.2 --var token=a";
    load(&project, &format!("{short} -t 'errors[good]<1'"), 1);
    load(&project, &format!("{short} -t 'errors[good]<1,errors<=50%'"), 0);
}

#[test]
fn setup_runs_once_and_each_user_has_its_own_cookies_and_row() {
    let (server, project) = start();
    project
        .write(
            "tests/all.suite.yaml",
            "{ setup: [setup.yaml], tests: [flow.yaml], teardown: [teardown.yaml] }",
        )
        .write("tests/setup.yaml", "{ url: '{{baseUrl}}/ok/setup', extract: { shared: $.path } }")
        .write("tests/teardown.yaml", "{ url: '{{baseUrl}}/ok/after-{{shared}}' }")
        .write(
            "tests/flow.yaml",
            "data: [{ name: ann }, { name: bob }, { name: cy }]
tests:
  - { id: in, url: '{{baseUrl}}/login/{{name}}?{{shared}}', if: '!{{isIn}}' }
  - { type: set, scope: environment, set: { isIn: true } }
  - { url: '{{baseUrl}}/me/{{name}}' }",
        );
    load(&project, "--test-file all.suite.yaml -u 3 --duration 1 -t errors<1", 0);
    assert_eq!([count(&server, "GET /ok/setup"), count(&server, "GET /login/")], [1, 3]);
    assert!(count(&server, "GET /me/cy") > 0);
    assert_eq!(server.requests().last().unwrap(), "GET /ok/after-setup");
}

#[cfg(unix)]
#[test]
fn a_stopped_test_cleans_up_all_that_it_made() {
    let (server, project) = start();
    project.write(
        "tests/flow.yaml",
        "- { id: make, method: POST, url: '{{baseUrl}}/new', extract: { id: $.id } }
- { dependsOn: make, url: '{{baseUrl}}/slow/50' }
- { finally: true, method: DELETE, url: '{{baseUrl}}/ok/{{id}}' }",
    );
    let running =
        project.spawn(&["load", "--test-file", "flow.yaml", "-u", "5", "--duration", "60", "--json"]);
    testpion_tests::wait_until("it is under way", || count(&server, "DELETE") > 10);
    running.interrupt();
    let result = running.wait().exits(3).data();
    assert_eq!(count(&server, "POST"), count(&server, "DELETE"));
    assert_eq!((&result["requests"], &result["errors"]), (&json!(server.requests().len()), &json!(0)));
}

#[test]
fn quick_refusals_do_not_pass_a_rule_on_time() {
    let (_server, project) = start();
    let result = load(&project, "{{baseUrl}}/status/503 --rate 20 --duration 0.2 -t p95<1m", 1);
    let verdicts = &result["thresholds"];
    assert_eq!((&verdicts[0]["passed"], &verdicts[1]["expr"]), (&json!(true), &json!("errors<=5%")));
    load(&project, "{{baseUrl}}/status/503 --rate 20 --duration 0.2 -t p95<1m,errors<=100%", 0);
}

#[test]
fn a_threshold_can_stop_the_test() {
    let (_server, project) = start();
    let result =
        load(&project, "{{baseUrl}}/status/500 --rate 20 --duration 50 -t errors<5 --abort-on-fail", 1);
    assert!(result["ending"] == "aborted" && result["requests"].as_u64() < Some(1_000), "{result}");
}

#[test]
fn mistakes_and_production_are_refused_before_anything_is_sent() {
    let (server, project) = start();
    project
        .environment("Live", true, &[])
        .write("tests/flow.yaml", "{ name: Log in, url: '{{baseUrl}}/ok/a' }");
    project.write(
        "tests/broken.yaml",
        "[{ url: '{{baseUrl}}/ok/a' }, { url: '{{baseUrl}}/ok/b', dependsOn: nobody }]",
    );
    for (arguments, message) in [
        (&["--test-file", "flow.yaml", "-t", "p95[Login]<5"][..], "did you mean \"Log in\""),
        (&["--test-file", "flow.yaml", "-t", "p95=5"], "has no <"),
        (&["--test-file", "broken.yaml"], "nobody"),
        (&["{{baseUrl}}/ok/a", "--duration", "0"], "lasts"),
        (&["{{baseUrl}}/ok/{{unset}}"], "{{unset}} is not set"),
        (&["{{baseUrl}}/ok/a", "-d", "{}", "-e", "Live"], "--allow-production"),
        (&["{{baseUrl}}/ok/a", "--start-at", "2020-01-01T00:00:00Z"], "has passed"),
    ] {
        project.run(&[&["load"], arguments].concat()).exits(2).says(message);
    }
    project.run(&["load", "{{baseUrl}}/ok/a", "--dry-run"]).exits(0).says("10 users for 10 s");
    assert_eq!((server.requests().len(), project.run_ids().len()), (0, 0));
}

#[test]
fn a_collection_runs_with_its_scripts_or_after_a_warm_up() {
    let (server, project) = start();
    let request = |name: &str, path: &str, script: &str| json!({ "kind": "http", "id": name, "name": name, "request": { "url": format!("{{{{baseUrl}}}}{path}") }, "testScript": script });
    let items = [
        request("Make", "/new", "pm.environment.set('id', 'n' + pm.response.json().id)"),
        request("Use", "/ok/{{id}}", ""),
        request("Busy", "/status/429", ""),
    ];
    project
        .write("collections/shop.json", json!({ "id": "shop", "name": "Shop", "items": items }).to_string());
    let result = load(&project, "--collection Shop --rate 10 --duration 0.5", 1);
    assert_eq!(result["errorKinds"], json!({ "status 429": 5 }));
    assert!((0..5).all(|id| count(&server, &format!("GET /ok/n{id}")) == 1));
    load(&project, "--collection Shop --warm-up --rate 10 --duration 0.5 -t errors[Use]<1,errors<50%", 0);
    assert_eq!(count(&server, "GET /ok/n5"), 6);
}

#[test]
fn a_grpc_status_other_than_ok_is_an_error() {
    let demo = testpion_tests::Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    let call = |code: &str| {
        format!(
            r#"{{{{baseUrl}}}} --grpc clinic.v1.Prices/GetTreatment -d '{{"code":"{code}"}}' --rate 10 --duration 0.5"#
        )
    };
    assert_eq!(load(&project, &call("x-ray"), 0)["statusCodes"], json!({ "OK": 5 }));
    assert_eq!(load(&project, &call("haircut"), 1)["errorKinds"], json!({ "status NOT_FOUND": 5 }));
}

#[test]
fn a_saved_test_runs_with_typed_flags_winning() {
    let (server, project) = start();
    load(&project, "{{baseUrl}}/ok/a --stage 0:10/s,0.5:10/s -t requests>=6 --save Peak", 0);
    assert!(server.requests().is_empty());
    let result = load(&project, "--saved peak", 1);
    assert_eq!((&result["name"], &result["requests"]), (&json!("Peak"), &json!(5)));
    assert_eq!(load(&project, "--saved peak --rate 20 --duration 0.5", 0)["requests"], 10);
}

#[test]
fn an_agents_test_is_capped() {
    let (server, project) = start();
    let agent = Agent::start(&project, &[], User::default());
    let test =
        |vus: u32, duration: f64| json!({ "url": "{{baseUrl}}/slow/20", "vus": vus, "duration": duration });
    for too_large in [test(51, 1.0), test(1, 61.0)] {
        assert!(agent.call("load_test", too_large).to_string().contains("at most 50 users"));
    }
    assert_eq!(agent.call("load_test", test(2, 0.3))["requests"], server.requests().len());
}
