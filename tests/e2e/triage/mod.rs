//! From a failed run to its cause and a verified fix.

mod api;
mod causes;
mod experiments;
mod flaky;
mod ingest;
mod memory;
mod model;
#[cfg(feature = "gui")]
mod window;

use serde_json::{Value, json};
use testpion_demo::Preset;
use testpion_tests::{Demo, Output, Project};

const COLLECTION: &str = "collections/veterinary-api.json";

fn example() -> (Demo, Project) {
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    (demo, project)
}

fn run_requests(project: &Project, request: &str, flags: &[&str]) -> Output {
    let arguments = [
        "run-collection",
        "Veterinary API",
        "-e",
        "Development",
        "--folder",
        "Get access token",
        "--folder",
        request,
    ];
    project.run(&[&arguments, flags].concat())
}

/// "List patients" pins the count, has passed, and is about to fail because a patient was registered.
fn pinned_count() -> (Demo, Project) {
    let (demo, project) = example();
    let mut collection = project.read_json(COLLECTION);
    let mut requests = collection["items"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .filter_map(|folder| folder["items"].as_array_mut())
        .flatten();
    let checks =
        requests.find(|request| request["id"] == "req-list").unwrap()["assertions"].as_array_mut().unwrap();
    checks.push(json!({ "type": "equals", "path": "$.total", "expected": 2 }));
    project.write(COLLECTION, format!("{collection:#}\n"));
    run_requests(&project, "List patients", &[]).exits(0);
    run_requests(&project, "Register a patient", &[]).exits(0);
    (demo, project)
}

/// Makes the offline mock the model, and has it give these answers in turn.
fn answering(project: Project, answers: &[Value]) -> Project {
    let rules = json!([{ "match": "[\\s\\S]", "responses": answers.iter().map(Value::to_string).collect::<Vec<_>>() }]);
    let provider = json!({ "id": "offline", "kind": "mock", "defaultModel": "mock", "headers": [{ "key": "x-mock-rules", "value": rules.to_string() }] });
    project.write("providers.json", json!({ "providers": [provider] }).to_string());
    project.env("TESTPION_AI_PROVIDER", "offline")
}

#[test]
fn a_pinned_count_is_fixed_rerun_and_undone_with_no_model() {
    let (_demo, project) = pinned_count();
    let before = project.read(COLLECTION);
    run_requests(&project, "List patients", &["--triage"])
        .exits(1)
        .says("grouped by testpion (no model)")
        .says("test-data");
    let run = project.last_run_id();
    assert!(project.read(format!("runs/{run}/triage.md")).contains("Proposed fix"));
    for report in ["junit.xml", "report.html", "report.md"] {
        let text = project.read(format!("runs/{run}/{report}"));
        assert!(text.contains("pins a count that follows the data") && !text.contains("(AI)"), "{report}");
    }
    assert_eq!(project.read(COLLECTION), before);

    let triage = project.run(&["ai", "triage", "--apply", "--json"]).exits(0).data();
    assert_eq!(
        (&triage["groups"][0]["kind"], &triage["findings"][0]["kind"]),
        (&json!("test-data"), &json!("test-data"))
    );
    assert_eq!((&triage["ai"], &triage["fallback"]), (&json!(false), &json!("no model configured")));
    assert_eq!(triage["rerun"], format!("testpion run-collection 'Veterinary API' --rerun-failed {run}"));
    project.run(&["run-collection", "Veterinary API", "--rerun-failed", &run]).exits(0);
    project.run(&["ai", "undo", triage["proposal"]["id"].as_str().unwrap()]).exits(0);
    assert_eq!(project.read(COLLECTION), before);
}

#[test]
fn a_regression_gets_a_bug_report_and_stays_red_unless_the_user_chooses_the_update() {
    let (demo, project) = example();
    project.write("tests/price.yaml", "url: '{{baseUrl}}/treatments/check-up'\nassertions:\n  - { type: equals, path: $.priceCents, expected: 4500 } # as billed\n");
    let run = || project.run(&["test", "tests/price.yaml", "-e", "Development"]);
    run().exits(0);
    project.run(&["ai", "triage"]).exits(2).says("No finished run has failures");
    demo.set_faults(Preset::named("wrong-price").unwrap().faults());
    run().exits(1);
    let triage =
        project.run(&["ai", "triage", "--apply"]).exits(0).says("api-regression").says("Nothing applied");
    triage.says("Bug report").says("$.priceCents changed from 4500 to 45");
    run().exits(1);
    project.run(&["ai", "triage", "--apply", "--items", "i2"]).exits(0);
    assert!(project.read("tests/price.yaml").contains("expected: 45 } # as billed"));
}

#[test]
fn an_expired_token_on_many_endpoints_is_one_cause() {
    let (demo, project) = example();
    demo.set_faults(Preset::named("expired-token").unwrap().faults());
    let triage = project.run(&["run", "--suite", "smoke", "--triage", "--json", "-o", "out"]).exits(1).data()
        ["triage"]
        .take();
    let widest = &triage["findings"][0];
    assert!(widest["kind"] == "auth" && widest["groups"].as_array().unwrap().len() >= 3, "{widest}");
    assert_eq!(project.read_json("out/triage.json")["failures"], triage["failures"]);
}

#[test]
fn the_rules_name_nine_causes_in_ten_and_hide_no_regression() {
    // On a busy machine this takes longer than `Project::run` waits.
    let project = Project::new();
    let output =
        project.command(&["ai", "scorecard", "--set", "first", "--no-ai", "--json"]).output().unwrap();
    let cards = serde_json::from_slice::<Value>(&output.stdout).unwrap()["data"].take();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    let count = |name: &str| cards["scorecards"][0][name].as_u64().unwrap();
    assert!(count("total") >= 60 && count("right") * 10 >= count("total") * 9, "{cards:#}");
    assert!(count("regressionsHidden") == 0 && count("turnedGreen") >= 15, "{cards:#}");
}
