use testpion_gui::ShellCommand;

use super::{SPEC, ZOO, zoo};
use crate::window::Window;

#[test]
fn a_definition_shows_its_coverage_drift_and_changes() {
    let (_server, project) = zoo();
    project.write("specs/old.yaml", ZOO.replace("/pets/", "/animals/")).run(&["test"]).exits(0);
    let mut window = Window::open(&project);
    window
        .queue(ShellCommand::open_file(SPEC))
        .click("Coverage")
        .sees("1 of 4 operations answered with success");
    window.click("Drift").sees("/pets/{id}");
    window.command("Definition: Compare").sees("Nothing to compare with yet");
    window.fill("Earlier version", "specs/old.yaml").press(egui::Key::Enter).sees("4 breaking changes");
}

#[test]
fn lint_follows_the_unsaved_text_and_a_finding_can_be_accepted() {
    let (_server, project) = zoo();
    let mut window = Window::open(&project);
    window.queue(ShellCommand::open_file(SPEC)).sees("Overview");
    window.shell().files.get_mut(SPEC).unwrap().code.set_text(&ZOO.replace("type: integer", "type: int"));
    window.until("a mark", |window| window.shell().files.get(SPEC).unwrap().code.markers.len() == 1);
    window.click("Lint").sees("has no type").sees("Save to fix or accept");
    window.shell().save_file(SPEC);
    window.click("Accept all").sees("No findings").sees("1 accepted");
}
