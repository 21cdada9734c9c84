use testpion_gui::commands::runs::Command;
use testpion_tests::Demo;

use super::{after_mixed, project};
use crate::window::Window;

const ASKS: &str = r#"
- id: ask
  name: Ask
  url: "{{baseUrl}}/status/{{code}}"
  assertions: [{ type: status, expected: 200 }]
- { name: Same everywhere, type: log, message: hello }
"#;

#[test]
fn a_bar_of_a_chart_leads_to_its_results() {
    let (_demo, _project, mut window) = after_mixed();
    window.click("Charts").sees("Response times").sees("Where the time went");
    window.click("Checks that failed most: status").sees("Failed check status").sees("1 of 4 results");
    window.click("Charts").click("Slowest tests: Thrice").sees("Iterations");
}

#[test]
fn the_timeline_marks_the_critical_path() {
    let (_demo, _project, mut window) = after_mixed();
    window.click("Timeline").sees("Critical path, ").click("Healthy, on the critical path").sees("/health");
}

#[test]
fn data_rows_sort_filter_and_open() {
    let demo = Demo::start(0).unwrap();
    let project = project(&demo, ASKS);
    project.write("datasets/codes.csv", "id,code\nann,200\nbob,404\ncy,200\n");
    let mut window = Window::open(&project);
    window.click("Runs view").queue(Command::RunWithData("tests/mixed.yaml".into()));
    window.fill("Most rows", "some").sees("Most rows must be a whole number").fill("Most rows", "3");
    window.click("Choose").click("datasets/codes.csv").click("Start the run").sees("3 rows, 1 failed");
    let rows = |window: &Window| {
        window.texts().into_iter().filter(|text| text.starts_with("Row ")).collect::<Vec<_>>()
    };
    window.click("Sort by Status").until("the failure to come first", |window| {
        rows(window) == ["Row bob: failed", "Row ann: passed", "Row cy: passed"]
    });
    window.fill("Filter rows", "404").until("one row", |window| rows(window) == ["Row bob: failed"]);
    window.click("Row bob: failed").click("Show the row's steps").sees("2 of 6 results").sees("Ask [bob]");
}

#[test]
fn environments_are_compared_step_by_step() {
    let demo = Demo::start(0).unwrap();
    let project = project(&demo, ASKS);
    project.environment("Near", false, &[("code", "200")]).environment("Far", false, &[("code", "404")]);
    let mut window = Window::open(&project);
    window
        .click("Runs view")
        .queue(Command::RunInEnvironments("tests/mixed.yaml".into()))
        .click("Start the run");
    window.sees("1 of 2 steps differs").sees("Ask in Far: failed").sees("Same everywhere in Near");
    window.sees("1 failure with 1 cause").click("Only differences").no_longer_sees("Same everywhere in Near");
    window.click("Ask in Near: passed").sees("/status/200");
}
