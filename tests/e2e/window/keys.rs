//! Each global key, with the focus in each pane.

use axum::Router;
use egui::{Key, Modifiers};
use serde_json::json;
use testpion_gui::View;
use testpion_gui::commands::collections::{Command, Part, Target};
use testpion_tests::{Project, Server};

use super::Window;

const FILE: &str = "collections/shop.json";
const SHIFTED: Modifiers = Modifiers::COMMAND.plus(Modifiers::CTRL).plus(Modifiers::SHIFT);

/// A widget in each pane, and whether that is the document or the view beside it.
const PANES: [(&str, Within); 4] = [
    ("URL", Within::Document),
    ("Filter requests", Within::View),
    ("Question", Within::Elsewhere),
    ("Filter problems", Within::Elsewhere),
];

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Document,
    View,
    Elsewhere,
}

/// An edited `DELETE` is open beside another tab, with every pane in sight.
fn open() -> (Server, Project, Window) {
    let server = Server::start(Router::new().fallback(async || "done"));
    let project = Project::with_base_url(&server.url);
    let request = |name: &str, method: &str| json!({"kind": "http", "id": name, "name": name, "request": {"method": method, "url": "{{baseUrl}}/orders"}});
    project.write(
        FILE,
        json!({"id": "shop", "name": "Shop", "items": [request("List", "GET"), request("Wipe", "DELETE")]})
            .to_string(),
    );
    project.write("tests/a.yaml", "url: '{{baseUrl}}/from-a-test'");
    let mut window = Window::open(&project);
    let layout = &mut window.shell().layout;
    (layout.assistant_open, layout.problems_open, layout.assistant_width) = (true, true, 300.0);
    for name in ["List", "Wipe"] {
        window.queue(Command::Open(Target::new("shop", Some(name))));
    }
    window.fill("URL", "{{baseUrl}}/edited").settle();
    (server, project, window)
}

#[test]
fn a_key_that_sends_or_changes_acts_only_from_where_it_should() {
    type Acted = fn(&Server, &Project, &mut Window) -> bool;
    let command = Modifiers::COMMAND | Modifiers::CTRL;
    let keys: [(Modifiers, Key, bool, Acted); 7] = [
        (command, Key::Enter, false, |server, _, _| server.requests() == ["DELETE /edited"]),
        (command, Key::Z, false, |_, _, window| !window.shows("/edited")),
        (Modifiers::NONE, Key::F2, false, |_, _, window| window.shows("Rename")),
        (command, Key::S, true, |_, project, _| project.read(FILE).contains("/edited")),
        (command, Key::W, true, |_, _, window| window.shows("Save your changes?")),
        (command, Key::PageDown, true, |_, _, window| !window.shows("/edited")),
        (SHIFTED, Key::Enter, true, |server, _, _| server.requests() == ["GET /from-a-test"]),
    ];
    for (modifiers, key, from_sidebar, acted) in keys {
        for (widget, within) in PANES {
            let (server, project, mut window) = open();
            window.focus(widget).press_with(modifiers, key).settle().settle();
            let should = within == Within::Document || (within == Within::View && from_sidebar);
            assert_eq!(acted(&server, &project, &mut window), should, "{modifiers:?} {key:?} in {widget}");
            assert!(should || server.requests().is_empty(), "{key:?} in {widget}");
        }
    }
}

#[test]
fn a_key_that_only_moves_around_works_from_every_pane() {
    for (widget, _) in PANES {
        let (server, project, mut window) = open();
        let before = project.read(FILE);
        for key in [Key::K, Key::P] {
            window.focus(widget).ctrl(key).sees("List").focus("Search").press(Key::Escape);
        }
        window.focus(widget).ctrl(Key::L).type_text("!").sees("!");
        window.focus(widget).press_with(SHIFTED, Key::E).type_text("w").no_longer_sees("Nothing matches");
        window
            .focus(widget)
            .ctrl(Key::N)
            .sees("New request tab")
            .ctrl(Key::W)
            .no_longer_sees("New request tab");
        window.focus(widget).ctrl(Key::H).sees("Search the history").click("Saved");
        window.focus(widget).ctrl(Key::B).no_longer_sees("Filter requests").ctrl(Key::B);
        window.focus(widget).ctrl(Key::J).no_longer_sees("Close the assistant").ctrl(Key::J);
        window
            .focus(widget)
            .press_with(SHIFTED, Key::M)
            .no_longer_sees("Filter problems")
            .press_with(SHIFTED, Key::M);
        window.focus(widget).ctrl(Key::Num1);
        assert_eq!(window.shell().view(), View::Home);
        assert_eq!((server.requests().len(), project.read(FILE)), (0, before));
    }
}

#[test]
fn undo_in_a_form_takes_back_rows_and_never_an_import() {
    let (server, project, mut window) = open();
    window.command("Import").fill("Text to import", &format!("curl {}/new -H 'A: 1' -H 'B: 22'", server.url));
    window
        .click("Import")
        .sees("Imported ")
        .click("Headers")
        .click("Remove Header 2")
        .no_longer_sees("Header name 3");
    window.ctrl(Key::Z).sees("Undone: the edit of the headers").sees("Header name 3");
    window
        .press_with(SHIFTED, Key::Z)
        .sees("Redone: the edit of the headers")
        .no_longer_sees("Header name 3");
    window.ctrl(Key::Z).ctrl(Key::Z).sees("Nothing to undo in this tab").settle();
    assert!(project.path("collections/imported-requests.json").exists());

    window.focus("Shop").ctrl(Key::Z).sees("Undone: Import ");
    assert!(!project.path("collections/imported-requests.json").exists());
    window.click("Redo").sees("Redone: Import ");
    assert!(project.path("collections/imported-requests.json").exists());
}

#[test]
fn a_panic_keeps_what_was_typed() {
    let (_server, project, mut window) = open();
    let fault =
        Command::Amend(Target::new("shop", Some("Wipe")), Part::First, Box::new(|_| panic!("a fault")));
    assert!(
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            window.queue(fault);
        }))
        .is_err()
    );
    drop(window);
    Window::open(&project).sees("closed on an internal error").sees("/edited");
    assert!(!Window::open(&project).shows("internal error"));
}
