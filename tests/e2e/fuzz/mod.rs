//! Fuzzing and security tests, against an API whose faults are known.

mod notes;
mod security;
#[cfg(feature = "gui")]
mod window;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use notes::{NotesApi, SPEC, TOKENS};
use serde_json::{Value, json};
use testpion_tests::{Output, Project, Server};

fn fuzz(api: &NotesApi, flags: &[&str]) -> Output {
    api.project.run(&[&["fuzz", SPEC, "-e", "local", "--seed", "1"], flags].concat())
}

fn found(data: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        format!("{} {}", finding["verdict"].as_str().unwrap(), finding["operation"].as_str().unwrap())
    };
    data["findings"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn each_fault_is_one_finding_whose_test_fails_until_it_is_fixed() {
    let api = NotesApi::start(true);
    let output = fuzz(&api, &["--json", "--save-tests"]).exits(1).never_says(TOKENS[0]).never_says(TOKENS[1]);
    let data = output.data();
    let expected = [
        "missing-auth GET /notes",
        "other-users-record GET /notes/{id}",
        "assigned-field POST /notes",
        "server-error POST /notes",
        "server-error POST /notes/{id}/lock",
        "not-saved PATCH /notes/{id}",
        "accepted-invalid POST /notes",
        "ignored-parameter GET /notes",
    ];
    assert_eq!(found(&data), expected, "{:#}", data["findings"]);
    api.assert_untouched();
    let twice = data["findings"][4]["steps"].as_array().unwrap();
    let statuses: Vec<_> = twice.iter().map(|step| step["response"]["status"].as_u64().unwrap()).collect();
    assert_eq!(statuses, [201, 200, 500]);
    assert!(api.server.requests().iter().all(|request| request != "DELETE /notes"));

    let failed = api.project.run(&["test", "tests/fuzz", "-e", "local", "-c", "1", "--json"]).exits(1).data();
    assert_eq!(failed["summary"]["failed"], expected.len(), "{:#}", failed["failures"]);
    let id = data["findings"][3]["id"].as_str().unwrap();
    fuzz(&api, &["--replay", id]).exits(1).says("still there");
    let expired = ["--var", "accessToken=expired", "--var", "otherAccessToken=expired"];
    fuzz(&api, &[&["--replay", id], &expired[..]].concat()).exits(2).says("401 does not show");
    let saved = api.project.run(&[&["test", "tests/fuzz", "-e", "local", "--json"], &expired[..]].concat());
    assert_eq!(saved.exits(1).data()["summary"]["failed"], expected.len());
    for refusal in [403, 302, 404] {
        api.notes.lock().unwrap().refusal = Some(refusal);
        let replayed = fuzz(&api, &[&["--replay", id], &expired[..]].concat());
        replayed.exits(2).says(&format!("{refusal} does not show"));
    }
    api.notes.lock().unwrap().refusal = None;
    api.notes.lock().unwrap().is_faulty = false;
    fuzz(&api, &["--replay", id]).exits(0).says("gone");
    api.project.run(&["test", "tests/fuzz", "-e", "local"]).exits(0);
    api.project.run(&["lint-tests", "tests/fuzz"]).exits(0).never_says("warning:");
    api.assert_untouched();
}

#[test]
fn a_correct_api_passes_through_a_rate_limit_and_is_left_as_it_was() {
    let api = NotesApi::start(false);
    api.notes.lock().unwrap().throttled = 3;
    fuzz(&api, &[]).exits(0).says("0 findings · 7 of 8 operations").says("DELETE /notes  Not sent");
    api.assert_untouched();
}

#[test]
fn accepted_findings_fail_no_run_and_reports_have_the_rest() {
    let api = NotesApi::start(true);
    fuzz(&api, &["--operation", "/notes/{id}/lock", "--accept"]).exits(0).says("Accepted 1 finding");
    let some = ["--operation", "/notes/{id}/lock", "--operation", "GET /notes/{id}"];
    fuzz(&api, &[&some[..], &["--fail-on", "server-error"]].concat()).exits(0);
    fuzz(&api, &[&some[..], &["-o", "out", "--markdown", "fuzz.md"]].concat())
        .exits(1)
        .says("2 findings (1 accepted)");
    let results = &api.project.read_json("out/fuzz.sarif")["runs"][0]["results"];
    assert_eq!(results[0]["ruleId"], "other-users-record");
    assert_eq!(results[0]["locations"][0]["physicalLocation"]["region"]["startLine"], 22);
    assert_eq!(results[1]["suppressions"][0]["kind"], "external");
    assert_eq!(api.project.read("out/junit.xml").matches("<failure").count(), 1);
    assert!(api.project.read("fuzz.md").contains("## Server error (accepted)"));
}

#[test]
fn a_run_that_the_workspace_could_not_take_is_still_accepted_and_replayed() {
    let api = NotesApi::start(true);
    api.project.write("runs", "not a folder");
    fuzz(&api, &["--operation", "/notes/{id}/lock", "--accept"])
        .exits(0)
        .says("this run is recorded in")
        .says("Accepted 1 finding");
    let accepted = api.project.read_json("fuzz-accepted.json");
    fuzz(&api, &["--replay", accepted["findings"][0]["id"].as_str().unwrap()]).exits(1).says("still there");
}

#[test]
fn shards_split_the_operations() {
    let api = NotesApi::start(true);
    let operations =
        |shard| fuzz(&api, &["--shard", shard, "--dry-run", "--json"]).exits(0).data()["operations"].clone();
    let (first, second) = (operations("1/2"), operations("2/2"));
    assert_eq!([&first[0]["operation"], &second[0]["operation"]], ["GET /notes", "POST /notes"]);
    assert_eq!([first, second].map(|own| own.as_array().unwrap().len()), [4, 4]);
    assert!(api.server.requests().is_empty());
}

#[test]
fn production_and_missing_credentials_are_no_pass() {
    let api = NotesApi::start(false);
    api.project.environment("live", true, &[("baseUrl", &api.server.url)]);
    api.project.run(&["fuzz", SPEC, "-e", "live", "--allow-production"]).says("marked as production");
    assert!(api.server.requests().is_empty());
    api.project.run(&["fuzz", SPEC, "--base-url", &api.server.url]).exits(3).says("Set accessToken");
}

#[test]
fn an_api_that_turns_strangers_away_in_other_ways_is_no_pass() {
    let read =
        json!({ "get": { "responses": { "200": { "description": "" }, "default": { "description": "" } } } });
    let paths = json!({ "/health": read, "/notes": read, "/tags": read });
    let definition = json!({ "openapi": "3.0.3", "info": { "title": "a", "version": "1" }, "paths": paths });
    for (status, advice) in [(StatusCode::FOUND, "not followed"), (StatusCode::FORBIDDEN, "more rights")] {
        let refuse = move || async move { (status, [("location", "/login")]) };
        let server = Server::start(Router::new().route("/health", get(|| async {})).fallback(refuse));
        let project = Project::with_base_url(&server.url);
        project.write("specs/a.json", definition.to_string());
        project.run(&["fuzz", "specs/a.json"]).exits(3).says("1 of 3 operations").says(advice);
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_removes_what_was_created() {
    let api = NotesApi::start(false);
    let running = api.project.spawn(&["fuzz", SPEC, "-e", "local", "--duration", "5m"]);
    testpion_tests::wait_until("a few records of the fuzzer", || api.notes.lock().unwrap().all.len() > 2);
    running.interrupt();
    running.wait().exits(3).says("It was cancelled");
    api.assert_untouched();
}
