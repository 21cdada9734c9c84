//! Starting runs from the window, and reading them there.

mod figures;
mod starting;

use testpion_gui::commands::runs::Command;
use testpion_tests::{Demo, Project};

use crate::window::Window;

const MIXED: &str = r#"
tests:
  - { id: health, name: Healthy, url: "{{baseUrl}}/health", extract: { state: $.status } }
  - name: Teapot
    dependsOn: health
    url: "{{baseUrl}}/status/418"
    assertions: [{ type: status, expected: 200 }]
  - { name: Thrice, dependsOn: health, url: "{{baseUrl}}/echo?n={{$index}}", repeat: 3 }
  - { name: Talk, dependsOn: health, type: script, script: "console.log('said by the script')" }
"#;

fn project(demo: &Demo, test: &str) -> Project {
    let project = Project::with_base_url(&demo.url());
    project.write("tests/mixed.yaml", test);
    project
}

fn run(window: &mut Window) -> &mut Window {
    window.queue(Command::RunPath("tests/mixed.yaml".into()))
}

/// A window that shows the finished run of [`MIXED`].
fn after_mixed() -> (Demo, Project, Window) {
    let demo = Demo::start(0).unwrap();
    let project = project(&demo, MIXED);
    let mut window = Window::open(&project);
    window.click("Runs view");
    run(&mut window).sees("3 passed, 1 failed").sees("Rerun failed").settle();
    (demo, project, window)
}

#[test]
fn a_failure_opens_with_its_place_and_both_values() {
    let (_demo, _project, mut window) = after_mixed();
    window.sees("tests/mixed.yaml:7").sees("Expected").sees("Actual").sees("/status/418");
    window.click("Timing").sees("Waiting for the server: ");
    window.click("Thrice").click("Iterations").sees("Iteration #2");
    window.click("Talk").click("Logs").sees("said by the script");
    window.click("Healthy").click("Response").click("Tree").sees("$.status");
}

#[test]
fn results_narrow_by_status_and_by_words() {
    let (_demo, _project, mut window) = after_mixed();
    window.click("Close the result").click("Failures").sees("1 of 4 results").no_longer_sees("Healthy");
    window.click("Show all").fill("Filter results", "THRICE mixed").no_longer_sees("Teapot").sees("Thrice");
}

#[test]
fn a_flaky_test_is_listed_and_leads_to_its_history() {
    let demo = Demo::start(0).unwrap();
    let test = "{ name: Wobbly, url: '{{baseUrl}}/status/{{code}}', assertions: [{ type: status }] }";
    let project = project(&demo, test);
    for (code, exit) in [("code=200", 0), ("code=404", 1), ("code=200", 0)] {
        project.run(&["test", "--var", code]).exits(exit);
    }
    let mut window = Window::open(&project);
    window.click("Home view").sees("Wobbly is flaky").sees("66%");
    window.click("Wobbly").sees("Passed 2 of 3 runs").sees("flaky?");
}

#[test]
fn the_open_run_comes_back_and_goes_when_it_is_deleted() {
    let (_demo, project, window) = after_mixed();
    window.close();
    let mut window = Window::open(&project);
    window.sees("3 passed, 1 failed");
    window.queue(Command::Delete(project.last_run_id())).click("Delete").sees("No runs yet");
    assert!(project.run_ids().is_empty());
}

#[test]
fn a_damaged_line_keeps_its_place_among_the_results() {
    let demo = Demo::start(0).unwrap();
    let project = project(&demo, MIXED);
    project.run(&["test"]).exits(1);
    let record = format!("runs/{}/results.jsonl", project.last_run_id());
    project.write(&record, format!("not a result\n{}", project.read(&record)));
    let mut window = Window::open(&project);
    window.click("Runs view").queue(Command::Open { run_id: project.last_run_id(), test: None });
    window.sees("Teapot").click("Unreadable result").sees("line 1 of");
}
