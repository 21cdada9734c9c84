use testpion_gui::ShellCommand;
use testpion_gui::commands::runs::{Command, SaveTo};
use testpion_ops::reports::Export;
use testpion_tests::{Demo, Server};

use super::{after_mixed, project, run};
use crate::window::Window;

#[test]
fn production_gets_no_change_until_the_user_agrees() {
    let server = Server::start(axum::Router::new().fallback(async || "ok"));
    let project = testpion_tests::Project::new();
    project.environment("Live", true, &[("baseUrl", &server.url)]);
    project.write("tests/mixed.yaml", "{ name: Order, method: POST, url: '{{baseUrl}}/orders' }");
    let mut window = Window::open(&project);
    window.click("Runs view").queue(ShellCommand::ChooseEnvironment(Some("live".into())));
    run(&mut window).sees("1 step may change data in Live").click("Cancel").settle();
    assert!(server.requests().is_empty() && project.run_ids().is_empty());
    run(&mut window).click("Run anyway").sees("1 passed").sees("Run again");
    // Agreeing once is not agreeing for good.
    window.click("Run again").sees("Run against production?");
    assert_eq!(server.requests(), ["POST /orders"]);
}

#[test]
fn results_show_while_the_run_goes_and_a_cancelled_run_resumes() {
    let demo = Demo::start(0).unwrap();
    let steps = "- { id: a, name: First, url: '{{baseUrl}}/health' }\n\
                 - { name: Second, dependsOn: a, url: '{{baseUrl}}/treatments', until: { if: status == 200, every: 20 } }";
    let project = project(&demo, steps);
    let fault = serde_json::json!({"on": "/treatments", "effect": {"status": 409}});
    demo.set_faults([serde_json::from_value(fault).unwrap()]);
    let mut window = Window::open(&project);
    window.click("Runs view");
    run(&mut window).sees("First").sees("Running").click("Cancel").sees("Cancelled");
    demo.reset();
    window.click("Resume").sees("2 passed").settle();
    assert_eq!((project.run_ids().len(), project.results().len()), (1, 2));
}

#[test]
fn rerun_failed_runs_the_failure_and_what_it_needs() {
    let (_demo, project, mut window) = after_mixed();
    window.click("Rerun failed").sees("[setup] Healthy").sees("0 passed, 1 failed").settle();
    assert_eq!(project.results().len(), 2);
}

#[test]
fn a_run_takes_in_unsaved_edits() {
    let demo = Demo::start(0).unwrap();
    let project = project(&demo, "{ name: Before, url: '{{baseUrl}}/health' }");
    let mut window = Window::open(&project);
    window.queue(ShellCommand::open_file("tests/mixed.yaml")).settle();
    let file = window.shell().files.get_mut("tests/mixed.yaml").unwrap();
    file.code.set_text("{ name: After, url: '{{baseUrl}}/health' }");
    window.click("Runs view");
    run(&mut window).sees("1 passed").settle();
    assert_eq!(project.results()[0]["name"], "After");
}

#[test]
fn a_report_is_saved_where_the_user_says() {
    let (_demo, project, mut window) = after_mixed();
    let to = SaveTo::Path(project.path("out/results.csv"));
    window.queue(Command::Export { run_id: project.last_run_id(), export: Export::Csv, to });
    window.sees("Saved results.csv");
    assert_eq!(project.read("out/results.csv").lines().count(), 5);
    window.click("Save the HTML report options").sees("JUnit XML (CI)").sees("All reports (ZIP)");
}

#[test]
fn a_run_from_the_terminal_is_followed_until_it_is_killed() {
    let project = testpion_tests::Project::new();
    project.write(
        "tests/slow.yaml",
        "- { id: a, name: Early, type: log, message: hi }\n- { type: delay, ms: 25000, dependsOn: a }",
    );
    let mut window = Window::open(&project);
    let terminal = project.spawn(&["test", "--var", "password=hunter2-hunter2"]);
    window.click("Runs view").click("Run tests: Running").sees("Early");
    drop(terminal);
    window.sees("Run tests: Interrupted").sees("Resume");
    window.click("Run again").sees("was given a secret");
}
