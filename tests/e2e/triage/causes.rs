//! The facts that a workspace gives: the rest of the run, the test's edits, its history and the contract.

use serde_json::{Value, json};

use super::answering;
use super::api::{Api, FILE, LABELS, USERS, labels, ticked, triage};

fn kind(project: &testpion_tests::Project) -> Value {
    triage(project, &[])["findings"][0]["kind"].take()
}

#[test]
fn a_clean_up_whose_create_failed_is_listed_under_it() {
    let (api, project) = Api::with(USERS);
    api.answer("POST /users", 200, json!({ "ok": false, "error": "token_revoked" }));
    project.run(&["test"]).exits(1);
    let triage = triage(&project, &[]);
    let [finding] = &triage["findings"].as_array().unwrap()[..] else { panic!("{triage:#}") };
    assert_eq!((&finding["kind"], &finding["said"]), (&json!("auth"), &json!("token_revoked")));
    assert_eq!((&finding["failures"], &finding["consequences"][0]["resultId"]), (&json!(2), &json!("drop")));
}

#[test]
fn a_grown_list_is_test_data_only_while_its_rows_keep_their_owner() {
    let (api, project) = Api::with(LABELS);
    for (owners, expected) in [
        (&["acme", "acme"][..], None),
        (&["acme", "acme", "globex"], Some("api-regression")),
        (&["acme"; 3], Some("test-data")),
    ] {
        api.answer("GET /labels", 200, labels(owners));
        project.run(&["test"]).exits(i32::from(expected.is_some()));
        if let Some(expected) = expected {
            let triage = triage(&project, &[]);
            assert_eq!(triage["findings"][0]["kind"], expected);
            assert_eq!(ticked(&triage).len(), usize::from(expected == "test-data"));
        }
    }
}

#[test]
fn only_an_edit_that_bears_on_the_failure_makes_the_test_stale() {
    let (api, project) = Api::with(LABELS);
    api.answer("GET /labels", 200, json!({ "count": 2, "kind": "list" }));
    project.run(&["test"]).exits(0);
    project.write(FILE, LABELS.replace("/labels", "/lables"));
    project.run(&["test"]).exits(1);
    assert_eq!(triage(&project, &["--apply"])["findings"][0]["kind"], "stale-test");
    project.run(&["test"]).exits(0);

    project.write(FILE, format!("{LABELS}  - {{ type: exists, path: $.kind }}\nname: Renamed\n"));
    api.answer("GET /labels", 200, json!({ "count": "2", "kind": "list" }));
    project.run(&["test"]).exits(1);
    assert_eq!(kind(&project), "api-regression");
}

#[test]
fn a_failure_that_came_and_went_is_flaky_unless_it_is_a_dead_token() {
    for (status, said, expected) in [(502, "Bad Gateway", "flaky"), (401, "Token revoked", "auth")] {
        let (api, project) = Api::with(LABELS);
        for fails in [false, true, false, true] {
            let (status, body) =
                if fails { (status, json!({ "message": said })) } else { (200, labels(&["a", "a"])) };
            api.answer("GET /labels", status, body);
            project.run(&["test"]).exits(i32::from(fails));
        }
        assert_eq!(kind(&project), expected);
    }
}

#[test]
fn with_no_pass_the_record_cannot_tell_until_a_definition_or_a_model_does() {
    let (api, project) =
        Api::with("url: '{{baseUrl}}/order'\nchecks: [{ type: equals, path: $.colour, expected: red }]");
    api.answer("GET /order", 200, json!({ "colour": "teal" }));
    project.run(&["test"]).exits(1);
    let finding = triage(&project, &[])["findings"][0].take();
    assert_eq!(
        (&finding["kind"], &finding["candidates"]),
        (&Value::Null, &json!(["api-regression", "stale-test"]))
    );
    for (allowed, expected) in [("red", "api-regression"), ("teal", "stale-test")] {
        let schema = json!({ "type": "object", "properties": { "colour": { "type": "string", "enum": [allowed, "blue"] } } });
        let answer = json!({ "description": "", "content": { "application/json": { "schema": schema } } });
        let api = json!({ "openapi": "3.0.3", "info": { "title": "", "version": "1" }, "paths": { "/order": { "get": { "responses": { "200": answer } } } } });
        project.write("specs/api.json", api.to_string());
        assert_eq!(kind(&project), expected);
    }
    std::fs::remove_file(project.path("specs/api.json")).unwrap();
    let project = answering(
        project,
        &[json!({ "causes": [{ "groups": ["g1"], "kind": "test-data", "title": "Repainted" }] })],
    );
    assert_eq!(triage(&project, &[])["groups"][0]["kind"], "test-data");
}

#[cfg(unix)]
#[test]
fn a_change_of_the_definition_since_the_last_pass_is_an_announcement() {
    let (api, project) = Api::with("url: '{{baseUrl}}/order'\nchecks: [{ type: exists, path: $.total }]");
    let definition = |required: &[&str]| {
        let schema = json!({ "type": "object", "required": required, "properties": { "total": { "type": "integer" } } });
        let answer = json!({ "description": "", "content": { "application/json": { "schema": schema } } });
        json!({ "openapi": "3.0.3", "info": { "title": "", "version": "1" }, "paths": { "/order": { "get": { "responses": { "200": answer } } } } }).to_string()
    };
    project.write("specs/api.json", definition(&["total"]));
    project.spawn_in_shell("git init -q && git add specs && git -c user.name=t -c user.email=t@example.test commit -qm first").wait().exits(0);
    api.answer("GET /order", 200, json!({ "total": 3 }));
    project.run(&["test"]).exits(0);
    api.answer("GET /order", 200, json!({}));
    project.run(&["test"]).exits(1);
    assert_eq!(kind(&project), "api-regression");
    project.write("specs/api.json", definition(&[]));
    project.run(&["ai", "triage"]).exits(0).says("stale-test").says("Announced in the definition");
}

#[test]
fn a_model_may_challenge_a_likely_cause_only_with_one_of_its_facts() {
    let (api, project) = Api::with(LABELS);
    for (count, code) in [(json!(2), 0), (json!("2"), 1)] {
        api.answer("GET /labels", 200, json!({ "count": count }));
        project.run(&["test"]).exits(code);
    }
    let mut project = project;
    for (fact, is_shown) in [("new-version", false), ("answer-changed", true)] {
        project = answering(
            project,
            &[
                json!({ "causes": [{ "groups": ["g1"], "kind": "stale-test", "title": "Meant", "fact": fact }] }),
            ],
        );
        let finding = triage(&project, &[])["findings"][0].take();
        assert_eq!(
            (&finding["kind"], finding["challenge"]["kind"] == "stale-test"),
            (&json!("api-regression"), is_shown)
        );
    }
}

#[test]
fn a_health_check_is_never_made_to_expect_an_error() {
    let (api, project) = Api::with("url: '{{baseUrl}}/health'\nchecks: [{ type: status, expected: 200 }]");
    api.answer("GET /health", 200, json!({}));
    project.run(&["test"]).exits(0);
    api.state().answers.clear();
    project.run(&["test"]).exits(1);
    project.run(&["ai", "triage"]).exits(0).never_says("status = 404");
}

#[test]
fn an_agent_gets_the_causes_a_page_at_a_time() {
    let (api, project) = Api::with("- url: '{{baseUrl}}/a'\n- url: '{{baseUrl}}/b'\n- url: '{{baseUrl}}/c'");
    for (path, status) in [("a", 401), ("b", 500), ("c", 429)] {
        api.answer(&format!("GET /{path}"), status, json!({}));
    }
    project.run(&["test"]).exits(1);
    let context =
        testpion_ops::Context::new(Some(project.workspace()), project.home(), testpion_ops::Surface::Mcp);
    let page = |offset| {
        let page = context
            .call::<testpion_ops::triage::TriageRun>(
                serde_json::from_value(json!({ "offset": offset, "limit": 2, "noAi": true })).unwrap(),
            )
            .unwrap();
        (page.findings.len(), page.overview.groups.len(), page.next_offset)
    };
    assert_eq!([page(0), page(2)], [(2, 2, Some(2)), (1, 1, None)]);
}

#[test]
fn a_record_is_known_as_the_runs_own_however_long_ago_it_was_made() {
    let between = "  - { type: log, message: waiting }\n".repeat(300);
    let (api, project) =
        Api::with(&USERS.replace(
            "  - { id: read, dependsOn: add,",
            &format!("{between}  - {{ id: read, dependsOn: add,"),
        ));
    api.answer("GET /users/qa-bot", 404, json!({ "detail": "User qa-bot does not exist" }));
    project.run(&["test", "--concurrency", "1"]).exits(1);
    project.run(&["ai", "triage"]).exits(0).says("comes from an earlier step");
}

#[test]
fn a_null_that_the_test_writes_does_not_tie_it_to_an_earlier_failure() {
    let (api, project) = Api::with(
        "tests:
  - { id: a, url: '{{baseUrl}}/a', checks: [{ type: status, expected: 200 }] }
  - { id: b, method: PUT, url: '{{baseUrl}}/b', json: { note: null }, checks: [{ type: status, expected: 400 }] }",
    );
    api.answer("GET /a", 503, json!({}));
    api.answer("PUT /b", 200, json!({}));
    project.run(&["test", "--concurrency", "1"]).exits(1);
    let findings = triage(&project, &[])["findings"].take();
    let kinds: Vec<_> = findings.as_array().unwrap().iter().map(|finding| &finding["kind"]).collect();
    assert!(
        kinds.contains(&&json!("environment")) && kinds.contains(&&json!("api-regression")),
        "{findings:#}"
    );
}

#[test]
fn one_way_of_breaking_the_definition_is_one_cause_and_explains_no_other_check() {
    let step =
        |path: &str, check: &str| format!("  - {{ url: '{{{{baseUrl}}}}/{path}', checks: [{check}] }}\n");
    let contract = "{ type: openapi, spec: specs/api.json }";
    let steps = [
        step("a", contract),
        step("b", contract),
        step("c", contract),
        step("d", "{ type: status, expected: 404 }"),
    ];
    let (api, project) = Api::with(&format!("tests:\n{}", steps.concat()));
    let schema =
        json!({ "required": ["at"], "properties": { "at": { "type": "string", "format": "date-time" } } });
    let read = json!({ "get": { "responses": { "200": { "content": { "application/json": { "schema": schema } } } } } });
    let paths = json!({ "/a": read, "/b": read, "/c": read, "/d": read });
    project.write("specs/api.json", json!({ "openapi": "3.0.3", "paths": paths }).to_string());
    for (path, body) in [
        ("a", json!({ "at": "1" })),
        ("b", json!({ "at": "2" })),
        ("c", json!({})),
        ("d", json!({ "at": "3" })),
    ] {
        api.answer(&format!("GET /{path}"), 200, body);
    }
    project.run(&["test"]).exits(1);
    let findings = triage(&project, &[])["findings"].take();
    let all = findings.as_array().unwrap();
    assert_eq!(Vec::from_iter(all.iter().map(|finding| &finding["failures"])), [2, 1, 1], "{findings:#}");
    assert_eq!(
        all.iter().filter(|finding| finding["title"].as_str().unwrap().contains("definition")).count(),
        2
    );
}

#[test]
fn nothing_follows_from_a_write_that_was_meant_to_be_refused() {
    let (api, project) = Api::with(
        "tests:
  - { id: write, method: PUT, url: '{{baseUrl}}/a', json: { size: big }, checks: [{ type: status, expected: 4xx }] }
  - { id: read, url: '{{baseUrl}}/a', checks: [{ type: equals, path: $.size, expected: 1 }] }",
    );
    api.answer("PUT /a", 500, json!({ "error": "TypeError" }));
    api.answer("GET /a", 200, json!({ "size": 2 }));
    let causes = || {
        project.run(&["test", "--concurrency", "1"]).exits(1);
        triage(&project, &[])["findings"].as_array().unwrap().len()
    };
    assert_eq!(causes(), 2);
    project.write(FILE, project.read(FILE).replace("4xx", "200"));
    assert_eq!(causes(), 1);
}
