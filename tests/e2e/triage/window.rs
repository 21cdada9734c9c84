use testpion_gui::commands::{ai, runs};
use testpion_ops::ai::TaskInput;

use super::api::{Api, LABELS, USERS, labels};
use super::flaky::{FILE, flipped};
use super::{COLLECTION, pinned_count, run_requests};
use crate::window::Window;

#[test]
fn a_failed_run_shows_its_cause_and_its_fix_turns_the_rerun_green() {
    let (_demo, project) = pinned_count();
    run_requests(&project, "List patients", &[]).exits(1);
    let (mut window, failed) = (Window::open(&project), project.last_run_id());
    window
        .queue(runs::Command::Open { run_id: failed.clone(), test: None })
        .sees("The check pins a count that follows the data");
    window
        .click("Explain and fix failures")
        .sees("passes on the failing response and on the last passing one");
    assert!(!project.read(COLLECTION).contains("threshold"));
    window.click("Apply selected fixes").click("Rerun the affected tests");
    window.until("the rerun", |_| project.last_run_id() != failed).settle();
    assert_eq!(project.result("Patients / List patients")["status"], "passed");

    let fixed = project.read(COLLECTION);
    window.command("Undo: ").sees("Undone: ");
    assert_ne!(project.read(COLLECTION), fixed);
    window.click("Redo").sees("Redone: ");
    assert_eq!(project.read(COLLECTION), fixed);
}

#[test]
fn a_flaky_tests_fix_is_attempted_and_undone_in_the_review() {
    let (_demo, project) = flipped("Development");
    let (mut window, before) = (Window::open(&project), project.read(FILE));
    window.queue(ai::Command::Start(
        TaskInput::new(testpion_assist::Task::AnalyzeFlaky).about("test:jobs/report.yaml".into()).into(),
    ));
    window.sees("The result is read before it is ready").click("Attempt to fix").sees("Stable: passed 5/5");
    assert_ne!(project.read(FILE), before);
    window.click("Undo").sees("Undone");
    assert_eq!(project.read(FILE), before);
}

#[test]
fn a_summary_becomes_the_runs_card() {
    let project = testpion_tests::Project::new();
    project.write(
        "report.xml",
        "<testsuite><testcase name='saves'><failure message='assert 500 == 201'/></testcase></testsuite>",
    );
    project.run(&["ingest", "report.xml"]).exits(0);
    let mut window = Window::open(&project);
    window.queue(runs::Command::Open { run_id: project.last_run_id(), test: None });
    window.sees("1 failure with 1 cause").click("Summarise");
    window
        .sees("The API fails with a server error (1 failure).")
        .no_longer_sees("Discard")
        .sees("Report this to the API");
}

#[test]
fn an_investigation_shows_its_plan_and_ends_in_a_review_whose_cause_can_be_corrected() {
    let (api, project) = Api::with(USERS);
    project.run(&["test"]).exits(0);
    api.state().users.insert("qa-bot".to_owned());
    project.run(&["test"]).exits(1);
    let (mut window, sent) = (Window::open(&project), api.server.requests().len());
    window.queue(runs::Command::Open { run_id: project.last_run_id(), test: None });
    window.click("Investigate").sees("Run it again now, alone");
    assert_eq!(api.server.requests().len(), sent);
    window.click("Run the experiments").sees("verified by a rerun");
    window
        .click("Not the cause?")
        .sees("status 400")
        .click("Add the rule")
        .sees("A rule of triage.yaml says");
    assert!(project.read("triage.yaml").contains("means: api-regression"));
}

#[test]
fn runs_are_compared_and_saved_as_a_baseline() {
    let (api, project) = Api::with(LABELS);
    for (owners, code) in [(&["a"; 2][..], 0), (&["a"; 3], 1)] {
        api.answer("GET /labels", 200, labels(owners));
        project.run(&["test"]).exits(code);
    }
    let mut window = Window::open(&project);
    window.settle().command("Compare runs…").sees("1 newly failing");
    window.click("Save as a baseline…").click("Save").sees("Saved baselines/main.json");
    assert_eq!(project.read_json("baselines/main.json")["tests"]["tests/a.yaml#labels"]["status"], "failed");
}
