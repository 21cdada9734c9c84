use testpion_gui::ShellCommand;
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
