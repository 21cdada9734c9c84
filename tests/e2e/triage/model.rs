//! What a model may and may not do in a triage, and what it is sent.

use serde_json::{Value, json};
use testpion_demo::{Effect, Fault, Preset};
use testpion_tests::Project;

use super::{answering, example, pinned_count, run_requests};

fn answer(kind: &str, fix: &Value) -> Value {
    let evidence = ["$.total is 3 now", "The database has 77 rows"];
    let cause = json!({ "groups": ["g1"], "kind": kind, "title": "Told by the model", "confidence": 0.85, "evidence": evidence, "fixes": [fix] });
    json!({ "summary": "One check pins a value.", "causes": [cause] })
}

fn check(index: u32, check: &str) -> Value {
    json!({ "type": "check", "result": "g1a", "checkIndex": index, "value": check })
}

fn triage(project: &Project, flags: &[&str]) -> Value {
    project.run(&[&["ai", "triage", "--json"], flags].concat()).exits(0).data()
}

#[test]
fn a_fix_is_sent_back_until_it_verifies_and_the_reports_get_the_causes() {
    let (_demo, project) = pinned_count();
    let fixes = [
        check(0, "{type: status}"),
        check(2, "{type: not-exists, path: $.x}"),
        check(2, "{type: greater-than, path: $.total, expected: 0}"),
    ];
    let project = answering(project, &fixes.map(|fix| answer("test-data", &fix)));
    let triage =
        run_requests(&project, "List patients", &["--triage", "--json"]).exits(1).data()["triage"].take();
    assert_eq!((&triage["ai"], &triage["repairs"]), (&json!(true), &json!(2)));
    let items = triage["proposal"]["items"].as_array().unwrap();
    assert_eq!((items.len(), &items[0]["ticked"]), (1, &json!(true)));
    assert!(items[0]["title"].as_str().unwrap().ends_with("equals $.total = 2 → greater-than $.total = 0"));
    let evidence = triage["findings"][0]["evidence"].to_string();
    assert!(evidence.contains("$.total is 3 now") && !evidence.contains("77 rows"));
    for report in ["junit.xml", "report.html", "report.md", "triage.md"] {
        let text = project.read(format!("runs/{}/{report}", project.last_run_id()));
        assert!(text.contains("Triage (AI)") && text.contains("Told by the model"), "{report}");
    }
}

#[test]
fn the_engines_fix_stands_in_for_one_that_cannot_be_made() {
    let (_demo, project) = pinned_count();
    run_requests(&project, "List patients", &[]).exits(1);
    let project = answering(
        project,
        &[answer("test-data", &json!({ "type": "edit", "result": "g1a", "target": "absent", "value": "x" }))],
    );
    project.run(&["ai", "triage", "--apply"]).exits(0).says("cannot be made").says("testpion's own fix");
    run_requests(&project, "List patients", &[]).exits(0);
}

#[test]
fn a_model_that_calls_a_regression_test_data_is_overruled_and_its_fix_is_never_ticked() {
    let (demo, project) = example();
    project.write("tests/price.yaml", "url: '{{baseUrl}}/treatments/check-up'\nassertions: [{ type: equals, path: $.priceCents, expected: 4500 }]");
    let run = |project: &Project| project.run(&["test", "tests/price.yaml", "-e", "Development"]);
    run(&project).exits(0);
    demo.set_faults(Preset::named("wrong-price").unwrap().faults());
    run(&project).exits(1);
    let project = answering(project, &[answer("test-data", &check(0, "{type: exists, path: $.priceCents}"))]);
    assert_eq!(triage(&project, &["--apply"])["findings"][0]["kind"], "api-regression");
    assert_eq!(triage(&project, &["--apply", "--hint", "Prices vary"])["findings"][0]["kind"], "test-data");
    run(&project).exits(1);
}

#[test]
fn a_missing_variable_is_set_unless_it_is_a_secret() {
    for (name, is_set) in [("treatment", true), ("apiKey", false)] {
        let (_demo, project) = example();
        project.write("tests/one.yaml", format!("url: '{{{{baseUrl}}}}/treatments/{{{{{name}}}}}'"));
        let project = answering(
            project,
            &[answer(
                "environment",
                &json!({ "type": "variable", "result": "g1a", "target": name, "value": "dental" }),
            )],
        );
        let run = || project.run(&["test", "tests/one.yaml", "-e", "Development"]);
        run().exits(1);
        triage(&project, &["--apply"]);
        assert_eq!(run().code == 0, is_set, "{name}");
    }
}

#[test]
fn each_privacy_level_sends_only_its_share() {
    let (demo, project) = pinned_count();
    demo.set_faults([Fault::new(
        "GET /patients",
        Effect::Header { name: "x-shard".into(), value: "north-7".into() },
    )]);
    run_requests(&project, "List patients", &[]).exits(1);
    let project = answering(project, &[]);
    let host = format!("127.0.0.1:{}", demo.port());
    for (level, sent, withheld) in [
        ("full", vec!["Biscuit", "expected 2, got 3", "north-7", &host], vec!["owner-of-biscuit", "eyJ"]),
        (
            "metadata",
            vec![&host, "x-shard", "total: number", "\"changedFields\":2", "\"expected\":2"],
            vec!["Biscuit", "got 3", "north-7", "$.items[2]"],
        ),
        (
            "names",
            vec!["GET /patients", "\"expected\":\"number\""],
            vec![&host, "Biscuit", "got 3", "north-7", "weightKg"],
        ),
    ] {
        let triage = triage(&project, &["--dry-run", "--privacy", level]);
        let message = triage["preview"]["messages"][1]["content"].as_str().unwrap();
        for text in &sent {
            assert!(message.contains(text), "{level} lacks {text}: {message}");
        }
        for text in &withheld {
            assert!(!message.contains(text), "{level} has {text}: {message}");
        }
    }
    assert!(!project.path(format!("runs/{}/triage.md", project.last_run_id())).exists());
}

#[test]
fn many_groups_go_to_a_local_model_in_batches_and_a_failing_model_leaves_the_rules() {
    let (_demo, project) = example();
    let step = |name| {
        format!(
            "- {{ url: '{{{{baseUrl}}}}/echo/{name}', assertions: [{{ type: status, expected: 201 }}] }}\n"
        )
    };
    project.write("tests/many.yaml", ('a'..='g').map(step).collect::<String>());
    let project = project
        .env("TESTPION_AI_PROVIDER", "openai-compatible")
        .env("TESTPION_AI_MODEL", "any")
        .env("TESTPION_AI_LOCAL_ONLY", "1");
    project
        .run(&["test", "tests/many.yaml", "-e", "Development", "--triage"])
        .exits(1)
        .says("by rules alone")
        .says("7 failures in 7 groups");
    assert_eq!(
        triage(&project, &["--dry-run", "--provider", "offline", "--model", "mock"])["preview"]["calls"],
        3
    );
}

/// The two walk-throughs and a summary, on the model that `TESTPION_AI_*` names.
#[test]
fn a_real_model_takes_the_golden_cases_when_asked_for() {
    if testpion_tests::opt_in("AI_EVAL_LIVE").is_none() {
        return;
    }
    let ((_count_api, count), (_job_api, job)) = (pinned_count(), super::flaky::flipped("Development"));
    run_requests(&count, "List patients", &[]).exits(1);
    for (project, task, item, kind) in [
        (&count, "triage-run", "run:last", Some("test-data")),
        (&job, "analyze-flaky", "test:jobs/report.yaml", Some("timing")),
        (&count, "summarize-failures", "run:last", None),
    ] {
        let mut command = project.command(&["ai", "run", task, "--item", item, "--json"]);
        command.envs(
            std::env::vars()
                .filter(|(name, _)| name.starts_with("TESTPION_AI_") || name.ends_with("_API_KEY")),
        );
        let envelope: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        let output = &envelope["data"];
        eprintln!(
            "{task:<24} {} repairs, {} tokens",
            output["repairs"], output["usage"]["tokens"]["totalTokens"]
        );
        assert!(output["model"].is_string(), "{envelope:#}");
        assert_eq!(output["proposal"]["findings"][0]["kind"].as_str(), kind);
    }
}
