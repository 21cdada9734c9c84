use testpion_gui::ShellCommand;
use testpion_gui::generate::Command;
use testpion_tests::Project;

use crate::window::Window;

#[test]
fn a_definition_leads_to_a_suite_that_is_written_only_when_accepted() {
    let project = Project::example("http://127.0.0.1:4010");
    let mut window = Window::open(&project);
    window
        .queue(ShellCommand::open_file("specs/clinic.yaml"))
        .click("Overview")
        .sees("with a test written for");
    window.click("Generate tests").sees("tests/clinic/patients.yaml").sees("clientSecret");
    assert!(!project.path("tests/clinic").exists());
    window.ctrl(egui::Key::Enter).sees("Wrote").settle();
    assert!(project.path("tests/clinic.suite.yaml").exists());
    window.click("Undo").sees("Undone");
    assert!(!project.path("tests/clinic.suite.yaml").exists());
}

#[test]
fn a_definition_is_served_as_a_mock_until_it_is_stopped() {
    let project = Project::example("http://127.0.0.1:4010");
    let (mut window, path) = (Window::open(&project), "specs/clinic.yaml".to_owned());
    window
        .queue(Command::StartMock { path: path.clone(), is_stateful: true })
        .sees("Mock on http://127.0.0.1:");
    window.queue(Command::StopMock(path)).no_longer_sees("Mock on");
}
