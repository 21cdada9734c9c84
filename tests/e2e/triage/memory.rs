//! Baselines, comparing runs, the workspace's own rules, and what the first release stored.

use serde_json::json;

use super::api::{Api, FILE, LABELS, labels, triage};

#[test]
fn a_baseline_is_stable_holds_no_values_and_gives_a_fresh_clone_the_last_pass() {
    let (api, project) = Api::with(LABELS);
    project.run(&["test", "--baseline", "main"]).exits(2).says("there is no baseline");
    api.answer("GET /labels", 200, labels(&["ada@example.test"; 2]));
    project.run(&["test", "--save-baseline", "main"]).exits(0);
    let saved = project.read("baselines/main.json");
    assert!(!saved.contains("ada") && !saved.contains("Label") && !saved.contains("127.0.0.1"), "{saved}");
    project.run(&["ai", "triage"]).exits(2);
    let steady = |text: &str| {
        text.lines().filter(|line| line.contains("results") || line.contains("status")).collect::<String>()
    };
    project.run(&["test", "--save-baseline", "main"]).exits(0);
    assert_eq!(steady(&project.read("baselines/main.json")), steady(&saved));

    let clone = |text: &str| {
        for folder in ["runs", ".local"] {
            std::fs::remove_dir_all(project.path(folder)).unwrap();
        }
        project.write(FILE, text);
        project.run(&["test", "--baseline", "main", "--fail-on-regression"]).exits(1).says("1 newly failing");
        triage(&project, &[])["findings"][0]["kind"].take()
    };
    assert_eq!(clone(&LABELS.replace("expected: 2", "expected: 5")), "stale-test");
    api.answer("GET /labels", 200, labels(&["ada@example.test", "ada@example.test", "eve@example.test"]));
    assert_eq!(clone(LABELS), "api-regression");
}

#[test]
fn two_runs_are_compared_test_by_test() {
    let steps = |ids: &[&str]| {
        ids.iter()
            .map(|id| format!("- {{ id: {id}, name: {id}, url: '{{{{baseUrl}}}}/{id}' }}\n"))
            .collect::<String>()
    };
    let (api, project) = Api::with(&steps(&["breaks", "mends", "leaves"]));
    for (path, status) in [("breaks", 200), ("mends", 500), ("leaves", 200), ("arrives", 200)] {
        api.answer(&format!("GET /{path}"), status, json!({}));
    }
    project.run(&["test"]).exits(1);
    project.run(&["compare"]).exits(2).says("no earlier run");
    api.answer("GET /breaks", 500, json!({}));
    api.answer("GET /mends", 200, json!({}));
    project.write(FILE, steps(&["breaks", "mends", "arrives"]));
    project.run(&["test"]).exits(1);
    let compared = project.run(&["compare", "--json"]).exits(0).data();
    let first = ["newlyFailing", "fixed", "new", "gone"].map(|list| compared[list][0]["name"].clone());
    assert_eq!(first, ["breaks", "mends", "arrives", "leaves"]);
    project.run(&["compare", "--fail-on-regression"]).exits(1);
}

#[test]
fn a_correction_is_kept_as_a_rule_and_a_faulty_rule_is_named() {
    let (api, project) = Api::with(LABELS);
    api.answer("GET /labels", 400, json!({ "message": "Ledger 7 is sealed for the night" }));
    project.run(&["test"]).exits(1);
    assert!(triage(&project, &[])["findings"][0]["kind"].is_null());
    project.run(&["ai", "not-the-cause", "labels", "--is", "environment", "--says", "elsewhere"]).exits(2);
    project
        .run(&["ai", "not-the-cause", "labels", "--is", "environment", "--note", "Run it by day."])
        .exits(0);
    api.answer("GET /labels", 400, json!({ "message": "Ledger 12 is sealed for the night" }));
    project
        .run(&["test", "--triage"])
        .exits(1)
        .says("environment · 1 failure · settled")
        .says("Run it by day.");
    project.write("triage.yaml", "rules:\n  - { says: sealed, means: luck }\n");
    project.run(&["ai", "triage"]).exits(2).says("triage.yaml").says("luck");
}

#[test]
fn a_finding_of_the_first_release_still_opens() {
    let stored = json!({
        "title": "The test and the API disagree", "kind": "stale-test", "certainty": "cannot-tell", "explanation": "",
        "failures": 1, "groups": ["g1"], "evidence": [{ "text": "1 × status", "runId": "run-1", "resultId": "a" }],
    });
    let finding: testpion_ops::triage::Finding = serde_json::from_value(stored).unwrap();
    assert_eq!(
        (finding.byline().as_str(), finding.lines()),
        ("cannot tell · 1 failure", vec!["1 × status".to_owned()])
    );
}
