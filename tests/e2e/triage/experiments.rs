//! Reruns that settle a cause and verify a fix.

use std::time::Duration;

use super::api::{Api, FILE, USERS, ticked, triage};

#[test]
fn the_plan_is_shown_first_and_a_wait_tells_lag_from_loss() {
    let (api, project) = Api::with(USERS.replace("qa-bot", "'qa-{{$guid}}'").as_str());
    project.run(&["test"]).exits(0);
    api.state().lag = Duration::from_millis(1_900);
    project.run(&["test"]).exits(1);
    let (sent, runs) = (api.server.requests().len(), project.run_ids());
    project.run(&["ai", "triage", "--probe", "--dry-run"]).exits(0).says("Wait 2 s before");
    assert_eq!(api.server.requests().len(), sent);

    project.run(&["ai", "triage", "--probe"]).exits(0).says("It passes when it waits 2 s first");
    // A later triage of the run knows the outcomes, and sends nothing.
    let (sent, triage) = (api.server.requests().len(), triage(&project, &[]));
    assert_eq!(triage["findings"][0]["kind"], "timing");
    assert_eq!(ticked(&triage)[0]["verdict"]["text"], "verified by a rerun");
    assert_eq!((api.server.requests().len(), project.run_ids()), (sent, runs));
    assert!(api.state().users.is_empty() && !project.read(FILE).contains("until"));
}

#[test]
fn a_unique_value_is_ticked_only_once_the_delete_is_seen_to_work() {
    for (deletes_nothing, kind) in [(false, "test-data"), (true, "api-regression")] {
        let (api, project) = Api::with(USERS);
        project.run(&["test"]).exits(0);
        api.state().users.insert("qa-bot".to_owned());
        api.state().deletes_nothing = deletes_nothing;
        project.run(&["test"]).exits(1);
        assert!(ticked(&triage(&project, &[])).is_empty());
        assert_eq!(triage(&project, &["--probe", "--apply"])["findings"][0]["kind"], kind);
        project.run(&["test"]).exits(i32::from(deletes_nothing));
    }
}

#[test]
fn a_fix_that_does_not_help_loses_its_tick() {
    let (api, project) = Api::with(
        "url: '{{baseUrl}}/job'\ntimeoutMs: 5000\nchecks: [{ type: equals, path: $.colour, expected: red }]",
    );
    for (colour, code) in [("red", 0), ("", 1), ("red", 0), ("", 1)] {
        api.answer(
            "GET /job",
            if colour.is_empty() { 500 } else { 200 },
            serde_json::json!({ "colour": colour }),
        );
        project.run(&["test"]).exits(code);
    }
    assert_eq!(ticked(&triage(&project, &[])).len(), 1);
    project
        .run(&["ai", "triage", "--probe", "--apply"])
        .exits(0)
        .says("it does not help")
        .says("Nothing applied");
}

#[test]
fn experiments_keep_the_production_guard() {
    let (api, project) = Api::with(USERS);
    project.environment("live", true, &[]);
    api.answer("POST /users", 500, serde_json::json!({}));
    project.run(&["test", "-e", "live", "--allow-production"]).exits(1);
    let sent = api.server.requests().len();
    project.run(&["ai", "triage", "--probe"]).exits(0).never_says("when its file was run again");
    assert_eq!(api.server.requests().len(), sent);
}
