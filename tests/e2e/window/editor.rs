use egui::{Key, Modifiers};
use egui_kittest::kittest::{NodeT, Queryable};
use testpion_gui::ShellCommand;
use testpion_tests::Project;

use super::Window;

const FILE: &str = "tests/a.yaml";
const TEXT: &str = "# kept\r\ntests:\r\n  - name: First\r\n    url: http://127.0.0.1/a\r\n";

fn editing() -> (Project, Window) {
    let project = Project::new();
    project.write(FILE, TEXT);
    let mut window = Window::open(&project);
    window.click("a.yaml").focus("Editor").ctrl(Key::End);
    (project, window)
}

#[test]
fn a_key_is_completed_and_saved_with_the_files_line_endings() {
    let (project, mut window) = editing();
    window
        .type_text("    meth")
        .sees("method")
        .press(Key::Enter)
        .type_text("PO")
        .sees("POST")
        .press(Key::Enter);
    window.press(Key::Enter).ctrl(Key::S).settle();
    assert_eq!(project.read(FILE), format!("{TEXT}    method: POST\r\n    "));
}

#[test]
fn a_slip_is_marked_while_typing_and_can_be_fixed() {
    let (project, mut window) = editing();
    window
        .type_text("    retrys: 2")
        .click("Change to retries")
        .no_longer_sees("retrys")
        .ctrl(Key::S)
        .settle();
    assert!(project.read(FILE).ends_with("    retries: 2"));
}

#[test]
fn problems_lead_to_their_line() {
    let project = Project::new();
    project.write(FILE, "url: http://127.0.0.1/a\nassertions:\n  - { type: staus }\n");
    let mut window = Window::open(&project);
    window.sees("Problems: 1 error").press_with(Modifiers::COMMAND | Modifiers::SHIFT, Key::M);
    window.press(Key::Enter).sees("Change to status");
    assert_eq!(window.shell().files.active().unwrap().code.cursor_line(), 3);
}

#[test]
fn replacing_is_one_step_of_undo() {
    let (_project, mut window) = editing();
    window.ctrl(Key::F).fill("Find", "first").sees("1 of 1").fill("Replace with", "Second").click("All");
    window.sees("name: Second").focus("Editor").ctrl(Key::Z).sees("name: First").no_longer_sees("(unsaved)");
}

#[test]
fn an_outside_change_is_loaded_unless_it_would_lose_edits() {
    let (project, mut window) = editing();
    project.write(FILE, "url: http://127.0.0.1/theirs\n");
    window.sees("/theirs").fill("Editor", "url: http://127.0.0.1/mine\n");

    project.write(FILE, "url: http://127.0.0.1/theirs-again\n");
    window.sees("changed on disk").sees("/mine").ctrl(Key::S).settle();
    assert!(project.read(FILE).contains("theirs-again"));

    window.click("Load from disk").sees("theirs-again").focus("Editor").ctrl(Key::Z).ctrl(Key::S).settle();
    assert!(project.read(FILE).contains("/mine"));
}

#[test]
fn closing_a_tab_asks_about_its_edits() {
    let (project, mut window) = editing();
    window.type_text("# more").ctrl(Key::W).click("Cancel").sees("# more");
    window.ctrl(Key::W).sees("Save and close").press(Key::Enter).sees("No file is open");
    assert!(project.read(FILE).ends_with("# more"));
}

#[test]
fn resting_the_pointer_explains_a_key_and_shows_a_variables_value() {
    let project = Project::with_base_url("http://127.0.0.1:1");
    project.write(FILE, "url: \"{{baseUrl}}/a\"\n");
    let mut window = Window::open(&project);
    window.click("a.yaml").sees("{{baseUrl}}/a").settle();
    let corner = window.harness.get_by_label("Editor").rect().min;
    for (x, help) in [(68.0, "The address"), (135.0, "From the workspace")] {
        for nudge in [-3.0, -2.0, -1.0, 0.0] {
            window.harness.hover_at(corner + egui::vec2(x + nudge, 13.0));
            window.harness.step();
        }
        window.sees(help);
    }
}

#[test]
fn a_tap_within_one_frame_puts_the_cursor_in_the_editor() {
    let (_project, mut window) = editing();
    window.focus("Filter files");
    let pos = window.harness.get_by_label("Editor").rect().center();
    let (button, modifiers) = (egui::PointerButton::Primary, Modifiers::NONE);
    let tap = [true, false].map(|pressed| egui::Event::PointerButton { pos, button, pressed, modifiers });
    window.harness.input_mut().events.extend(tap);
    window.settle().type_text("# tapped").sees("Close a.yaml (unsaved)");
}

#[test]
fn tabs_are_dragged_into_another_order() {
    let (project, mut window) = editing();
    project.write("tests/b.yaml", TEXT);
    window.queue(ShellCommand::open_file("tests/b.yaml")).drag("b.yaml tab", "a.yaml tab");
    assert!(window.place("b.yaml tab").left() < window.place("a.yaml tab").left());
}

#[test]
fn an_unwrapped_line_scrolls_to_the_cursor() {
    let (_project, mut window) = editing();
    window
        .type_text(&format!("# {} end", "long ".repeat(100)))
        .right_click("Editor")
        .click("Wrap long lines");
    let editor = window.place("Editor");
    let line = |window: &Window| {
        let texts = window.harness.output().shapes.iter().filter_map(|clipped| match &clipped.shape {
            egui::Shape::Text(text) => Some(text),
            _ => None,
        });
        let mut whole = texts
            .filter(|text| text.galley.text().starts_with("# long") && text.galley.text().ends_with("end"));
        whole.next().unwrap().visual_bounding_rect()
    };
    window.focus("Editor").press(Key::Home);
    assert!(editor.contains(line(&window).left_center()) && line(&window).right() > editor.right());
    window.press(Key::End);
    assert!(editor.contains(line(&window).right_center()) && line(&window).left() < editor.left());
}

#[test]
fn a_json_file_is_marked_where_it_is_invalid() {
    let (project, mut window) = editing();
    project.write("datasets/rows.json", "[{\"a\": 1}]");
    let is_marked = |window: &mut Window| {
        window
            .harness
            .get_by_label("Editor")
            .accesskit_node()
            .description()
            .is_some_and(|words| words.contains("Not valid JSON"))
    };
    window.queue(ShellCommand::open_file("datasets/rows.json")).sees("\"a\"");
    assert!(!is_marked(&mut window));
    window.focus("Editor").type_text(",").until("the mark", is_marked);
}

#[test]
fn a_variable_is_changed_where_it_is_hovered_in_an_editor() {
    let project = Project::with_base_url("http://127.0.0.1");
    project.write(FILE, format!("url: x\n{}", format!("#{}\n", "{{baseUrl}}".repeat(9)).repeat(60)));
    let mut window = Window::open(&project);
    window
        .click("a.yaml")
        .hover("Editor")
        .fill("Value of baseUrl", "http://localhost")
        .press(Key::Enter)
        .sees("Set baseUrl");
}

#[test]
fn a_toast_keeps_clear_of_a_dialog() {
    let (_project, mut window) = editing();
    window.harness.set_size(egui::vec2(900.0, 560.0));
    window.command("Import").sees("Close dialog");
    for number in 0..3 {
        window.shell().fail(testpion_format::Error::config(format!("Fault {number}")).hint("Two lines."));
    }
    let toasts = window
        .settle()
        .harness
        .query_all_by_label("Dismiss")
        .map(|node| node.rect().top())
        .fold(f32::MAX, f32::min);
    assert!(window.place("Choose a folder…").bottom() < toasts && toasts < 560.0);
}
