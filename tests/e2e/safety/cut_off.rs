//! Long runs that are killed, fill the disk or lose their server keep what they had found.

use serde_json::{Value, json};
use testpion_demo::{Effect, Fault};
use testpion_tests::{Demo, Project, wait_until};

const FUZZ: [&str; 5] = ["fuzz", "specs/clinic.yaml", "-e", "Development", "--operation"];

fn example() -> (Demo, Project) {
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    (demo, project)
}

/// The JSON of a file of the only run, or null.
fn so_far(project: &Project, name: &str) -> Value {
    let read = |id| std::fs::read_to_string(project.path(format!("runs/{id}/{name}"))).ok()?.parse().ok();
    project.run_ids().pop().and_then(read).unwrap_or_default()
}

#[test]
fn a_load_test_that_is_killed_keeps_its_figures_and_has_not_passed() {
    let (demo, project) = example();
    let running =
        project.spawn(&["load", &format!("{}/health", demo.url()), "--duration", "60", "--think", "20"]);
    wait_until("it has figures", || so_far(&project, "load.json")["requests"].as_u64() > Some(0));
    project.run(&["load-history"]).exits(0).never_says("/health");
    drop(running);
    let past = project.run(&["load-history", "--json"]).exits(0).data()[0].take();
    assert!(past["requests"].as_u64() > Some(0), "{past}");
    assert_eq!(json!([past["ending"], past["passed"]]), json!(["stopped", false]));
    project.run(&["report", &project.last_run_id(), "-o", "again.html"]).exits(0);
    assert!(project.read("again.html").contains("The test was cut off"));
}

#[cfg(unix)]
#[test]
fn a_load_test_that_cannot_be_saved_still_tells_its_figures() {
    let (demo, project) = example();
    // A limit on the size of files fails a write as a full disk does.
    let script =
        format!("trap '' XFSZ; ulimit -f 2; testpion load {}/health --duration 0.3 --think 20", demo.url());
    project
        .spawn_in_shell(&script)
        .wait()
        .exits(3)
        .says("cannot write")
        .says("The test itself passed: Requests");
}

#[test]
fn a_fuzz_run_that_is_killed_keeps_its_findings() {
    let (_demo, project) = example();
    let running = project.spawn(&[&FUZZ[..], &["createPatient", "--duration", "10m"]].concat());
    wait_until("it has a finding", || so_far(&project, "fuzz.v1.json")["findings"][0].is_object());
    drop(running);
    let id = so_far(&project, "fuzz.v1.json")["findings"][0]["id"].take();
    project.run(&[&FUZZ[..4], &["--replay", id.as_str().unwrap()]].concat()).exits(1).says("still there");
}

#[test]
fn fuzzing_stops_when_the_server_drops_every_request_and_blames_no_input() {
    let (demo, project) = example();
    let rhythm = [".".repeat(12), "x".repeat(10_000)].concat();
    demo.set_faults([Fault { on: "*".into(), effect: Effect::Disconnect, rhythm }]);
    let report = project.run(&[&FUZZ[..], &["Treatments", "--json"]].concat()).exits(3).data();
    assert!(report["stopped"].as_str().unwrap().starts_with("The server stopped"), "{report:#}");
    assert_eq!(report["findings"], json!([]));
}
