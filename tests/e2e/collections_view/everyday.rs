//! What is done a hundred times a day: scratch requests, the history, tabs, parameters and variables.

use egui::{Key, Modifiers};

use super::{FILE, open, saved};
use crate::window::Window;

const SHIFTED: Modifiers = Modifiers::COMMAND.plus(Modifiers::CTRL).plus(Modifiers::SHIFT);

#[test]
fn a_new_request_is_written_nowhere_until_it_is_saved_and_outlives_a_restart() {
    let (server, project, mut window) = open();
    let before = project.read(FILE);
    window
        .ctrl(Key::N)
        .type_text(&format!("{}/echo/scratch", server.url))
        .press(Key::Enter)
        .sees("\"team\": null");
    window.close();
    assert_eq!(project.read(FILE), before);

    let mut window = Window::open(&project);
    window.sees("GET /echo/scratch tab").sees("\"team\": null");
    window
        .click("Borrow from a collection")
        .click("With the auth and variables of Shop")
        .click("Send")
        .sees("\"team\": \"blue\"");
    window
        .settle()
        .click("Response actions")
        .click("Compare with the one before")
        .sees("-  \"team\": null")
        .press(Key::Escape);
    window.ctrl(Key::S).fill("Name", "Kept").click("Save in").click("Shop / Orders").ctrl(Key::S);
    window.sees("Kept tab").no_longer_sees("(unsaved)");
    assert_eq!(saved(&project, 2)["name"], "Kept");
}

#[test]
fn the_history_finds_and_restores_a_request_whose_tab_was_closed() {
    let (server, _project, mut window) = open();
    window.click("List orders").click("Send").sees("\"total\"");
    window
        .ctrl(Key::N)
        .fill("URL", &format!("curl {}/echo/gone -d needle=1", server.url))
        .click("Send")
        .sees("\"got\": \"needle=1\"");
    window.ctrl(Key::W).click("Discard").no_longer_sees("needle");
    window.ctrl(Key::H).sees("/echo/gone").fill("Search the history", "post gone").click("/echo/gone");
    window.sees("\"got\": \"needle=1\"").click("Send").settle();
    assert_eq!(server.requests()[1..], ["POST /echo/gone", "POST /echo/gone"]);
}

#[test]
fn the_url_and_the_params_are_one_thing() {
    let (server, _project, mut window) = open();
    window.click("List orders").fill("URL", "{{baseUrl}}/echo/a?q=x%20y&page=1").sees("x y");
    window.fill("Parameter value 2", "2").sees("?q=x%20y&page=2").click("Use Parameter 1").sees("/a?page=2");
    window
        .click("Bulk edit: Parameter")
        .fill("Parameter lines", "page: 3\nsort: a+b")
        .click("Send")
        .sees("\"total\"");
    assert_eq!(server.requests(), ["GET /echo/a?page=3&sort=a%2Bb"]);
    window
        .click("Headers")
        .focus("Header name 1")
        .type_text("idem")
        .press(Key::Enter)
        .sees("Idempotency-Key");
}

#[test]
fn a_single_click_previews_and_a_closed_tab_comes_back() {
    let (_server, _project, mut window) = open();
    window
        .click("List orders")
        .click("Add an order")
        .sees("Add an order tab")
        .no_longer_sees("List orders tab");
    window.fill("URL", "/edited").click("List orders").sees("List orders tab").sees("Add an order tab");
    window
        .press_with(Modifiers::CTRL, Key::Tab)
        .sees("/edited")
        .ctrl(Key::W)
        .click("Discard")
        .no_longer_sees("/edited");
    window.press_with(SHIFTED, Key::T).sees("/edited");
    window.ctrl(Key::P).fill("Search", "get /echo/list").press(Key::Enter).no_longer_sees("/edited");
}

#[test]
fn several_rows_are_deleted_and_brought_back_together() {
    let (_server, project, mut window) = open();
    window.click("List orders").click_with(Modifiers::COMMAND, "Add an order");
    window.right_click("Add an order").click("Delete these 2").sees("Deleted 2 items");
    assert!(saved(&project, 0).is_null());
    window.click("Undo").sees("Undone: Delete 2 items");
    assert_eq!(saved(&project, 1)["name"], "Add an order");
}

#[test]
fn a_variable_is_changed_where_it_is_hovered() {
    let (_server, project, mut window) = open();
    window.click("List orders").fill("URL", &"{{team}}".repeat(30)).hover("URL");
    window.fill("Value of team", "red").press(Key::Enter).sees("Set team in Shop");
    assert_eq!(project.read_json(FILE)["variables"][0]["value"], "red");
}

#[test]
fn a_pasted_curl_command_becomes_a_passing_two_step_test_in_twelve_actions() {
    let (server, project, mut window) = open();
    let paste = |window: &mut Window, text: String| {
        window.harness.event(egui::Event::Paste(text));
        window.harness.run_steps(3);
    };
    let actions: [&dyn Fn(&mut Window); 12] = [
        &|window| _ = window.ctrl(Key::N),
        &|window| paste(window, format!("curl {}/echo/first -d a=1", server.url)),
        &|window| _ = window.press(Key::Enter),
        &|window| _ = window.click("Tree"),
        &|window| _ = window.click("$.total"),
        &|window| _ = window.click("Keep as {{total}}"),
        &|window| _ = window.ctrl(Key::N),
        &|window| _ = window.type_text(&format!("{}/echo/{{{{total}}}}", server.url)),
        &|window| _ = window.press(Key::Enter),
        &|window| _ = window.click("More actions"),
        &|window| _ = window.click("Save as test"),
        &|window| _ = window.click("Run now"),
    ];
    for action in actions {
        action(&mut window);
        window.settle();
    }
    window.sees("2 passed");
    assert_eq!(server.requests(), ["POST /echo/first", "GET /echo/3", "POST /echo/first", "GET /echo/3"]);
    let file = project.read("tests/get-echo-total.yaml");
    assert!(file.contains("$.total") && !file.contains("cript"), "{file}");
}

#[test]
fn a_saved_request_sets_its_variables_at_each_send() {
    let (server, _project, mut window) = open();
    window
        .click("List orders")
        .click("Tests")
        .fill("Kept variable name 1", "count")
        .fill("Kept variable value 1", "$.total")
        .click("Send")
        .sees("\"total\"")
        .settle();
    window.click("Add an order").fill("URL", "{{baseUrl}}/echo/{{count}}").click("Send").settle();
    assert_eq!(server.requests()[1], "POST /echo/3");
}
