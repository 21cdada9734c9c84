//! The window shows no flag, command, backtick or internal id, whatever the engine's hints say.

use std::path::Path;

use regex::Regex;
use testpion_gui::{ShellCommand, View};
use testpion_tests::{Project, Server};

use super::Window;

#[test]
fn no_hint_of_the_engine_brings_a_flag_or_a_command_into_the_window() {
    let hints = Regex::new(r#"(?:\.hint\(|hint =)\s*(?:format!\(\s*)?"((?:[^"\\]|\\.)*)""#).unwrap();
    let terminal = Regex::new(r"(^|\W)--[a-z]|testpion [a-z-]+[^”“]*”|`").unwrap();
    let (mut seen, mut faults) = (0, Vec::new());
    let core = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../core");
    for file in walkdir::WalkDir::new(core).into_iter().flatten() {
        if file.path().extension().is_some_and(|extension| extension == "rs") {
            for found in hints.captures_iter(&std::fs::read_to_string(file.path()).unwrap()) {
                let shown = testpion_kit::text::advice(&found[1]);
                seen += 1;
                if terminal.is_match(&shown) {
                    faults.push(format!("{}: {shown}", file.path().display()));
                }
            }
        }
    }
    assert!(seen > 100, "only {seen} hints were found");
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_view_shows_an_id_a_flag_or_a_backtick_after_a_run_that_went_wrong() {
    let server =
        Server::start(axum::Router::new().fallback(async || axum::Json(serde_json::json!({"name": "Rex"}))));
    let project = Project::with_base_url(&server.url);
    let steps = "tests:
  - { id: a, name: Wrong, url: '{{baseUrl}}/a', assertions: [{ type: equals, path: $.nmae, expected: Rex }] }
  - { name: Unset, url: '{{nowhere}}/b' }
  - { name: Unusable, url: 'no url' }
  - { name: Waiting, url: '{{baseUrl}}', dependsOn: a }
";
    project.write("tests/a.yaml", steps).write("tests/b.yaml", "url: x\nretrys: 1\n");
    project.write("specs/a.yaml", "openapi: 3.0.0\ninfo: {}\npaths: { /a: { get: {} } }\n");
    let internal =
        Regex::new(r"`|(^|\s)--[a-z]|\b[a-z]+-[0-9a-f]{11}[0-9a-z]{3}\b|\bg[0-9]+\b|“testpion ").unwrap();
    let mut faults = std::collections::BTreeSet::new();
    let mut look = |window: &mut Window| {
        let view = window.shell().view();
        faults.extend(
            window
                .settle()
                .texts()
                .into_iter()
                .filter(|text| internal.is_match(text))
                .map(|text| format!("{view:?}: {text}")),
        )
    };

    let mut window = Window::open(&project);
    window
        .queue(ShellCommand::ShowProblems(true))
        .queue(ShellCommand::Show(View::Runs))
        .command("Run all tests")
        .sees("Investigate");
    for name in ["Wrong", "Unset", "Unusable", "Waiting"] {
        look(window.settle().click_first(name));
    }
    look(window.click("Investigate"));
    look(window.click("Run the experiments").sees("Evidence"));
    window.press(egui::Key::Escape);
    for view in
        [View::Home, View::Collections, View::Load, View::Debugger, View::Mcp, View::Lab, View::Settings]
    {
        look(window.queue(ShellCommand::Show(view)));
    }
    look(window.queue(ShellCommand::OpenFlow("tests/a.yaml".into())).click("Unset card"));
    look(window.queue(ShellCommand::OpenFlow("tests/b.yaml".into())));
    for command in ["Lint the definition", "Show the coverage", "Fuzz the API"] {
        look(window.command(command));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
