//! Other frameworks' reports, and the switch that lets a summary read their tests.

use serde_json::json;
use testpion_tests::Project;

use super::answering;

const REPORT: &str = include_str!("../../../core/triage/samples/reports/pytest.xml");
const SOURCE: &str = include_str!("../../../core/triage/samples/tests/test_patients.py");

#[test]
fn ingested_runs_have_history_flaky_tests_and_causes() {
    let project = Project::new();
    let case = |inside: &str| {
        format!("<testsuite><testcase classname='api' name='saves'>{inside}</testcase></testsuite>")
    };
    let failing = "<failure message='assert 503 == 200, password=hunter2-hunter2'/>";
    for inside in ["", failing, "", failing] {
        project.write("report.xml", case(inside));
        project.run(&["ingest", "report.xml"]).exits(0).says("Recorded 1 test");
    }
    assert!(!project.read(format!("runs/{}/results.jsonl", project.last_run_id())).contains("hunter2"));
    project.run(&["history", "flaky"]).exits(1).says("saves");
    project.run(&["ai", "triage"]).exits(0).says("flaky").says("Last passed on");
    project
        .run(&["ai", "run", "analyze-flaky", "--item", "test-case:saves"])
        .exits(0)
        .says("external-dependency");

    project.write("report.xml", &REPORT[..REPORT.len() / 2]);
    project.run(&["ingest", "report.xml"]).exits(2).says("report.xml");
    assert_eq!(project.run_ids().len(), 4);
}

#[test]
fn test_source_is_read_only_by_a_summary_at_the_full_level_for_the_provider_that_was_allowed() {
    let project = Project::new();
    project.write("report.xml", REPORT).write("checkout/tests/test_patients.py", SOURCE);
    project.run(&["ingest", "report.xml", "--checkout", "checkout"]).exits(0);
    project
        .run(&["ai", "run", "summarize-failures"])
        .exits(0)
        .says("The API fails with a server error (1 failure)");
    let project = answering(
        project,
        &[json!({ "whatFailed": "Three tests", "likelyCause": "A crash", "nextSteps": ["Read the log"] })],
    );
    let reads_source = |task: &str, flags: &[&str]| {
        let sent = project.run(&[&["ai", "run", task, "--dry-run"], flags].concat()).exits(0).stdout;
        sent.contains("[TestSource] test_registers_a_patient")
    };
    assert!(!reads_source("summarize-failures", &[]));
    project.run(&["ai", "setup", "--share-test-source"]).exits(0);
    assert!(reads_source("summarize-failures", &[]));
    assert!(
        !reads_source("summarize-failures", &["--privacy", "metadata"]) && !reads_source("triage-run", &[])
    );
    assert!(!reads_source("summarize-failures", &["--provider", "ollama", "--model", "any"]));
    project
        .run(&["ai", "run", "summarize-failures"])
        .exits(0)
        .says("Likely cause: A crash")
        .says("Read the source of 1 test file");
}
