use testpion_gui::ShellCommand;
use testpion_gui::commands::definitions::{Command, DefinitionTab};

use super::notes::{NotesApi, SPEC};
use crate::window::Window;

#[test]
fn a_finding_is_replayed_accepted_and_saved_from_the_fuzz_tab() {
    let api = NotesApi::start(true);
    let mut window = Window::open(&api.project);
    window.queue(ShellCommand::ChooseEnvironment(Some("local".into())));
    window.queue(Command::Open { path: SPEC.into(), tab: DefinitionTab::Fuzz }).sees("Not fuzzed yet");
    window.click("Start fuzzing").sees("Open the run").sees("Credentials not checked");
    api.assert_untouched();
    window.click("Replay").sees("Still there");
    api.notes.lock().unwrap().is_faulty = false;
    window.click("Replay").sees("Fixed");
    window.click("Accept").sees("Reopen");
    assert!(api.project.read("fuzz-accepted.json").contains("missing-auth"));
    window.click("Save as test").sees("Saved as a test");
    assert_eq!(std::fs::read_dir(api.project.path("tests/fuzz")).unwrap().count(), 1);
}
