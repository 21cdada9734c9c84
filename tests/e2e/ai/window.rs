//! The assistant in the window.

use egui::Key;
use serde_json::json;
use testpion_gui::commands::collections::{Command, Target};
use testpion_llm::AiSettings;

use super::{Recorder, checks, pet_project};
use crate::window::Window;

fn send_request(window: &mut Window) {
    window
        .settle()
        .queue(Command::Open(Target::new("zoo", Some("pet"))))
        .click("Send")
        .sees("Suggest assertions")
        .settle();
}

#[test]
fn with_no_model_the_panel_leads_to_the_settings_and_then_answers() {
    let (_api, project) = pet_project();
    let model = Recorder::start(&project, &[json!("A **409** is a conflict.")]);
    project.home().update_settings(|settings: &mut AiSettings| settings.enabled = false).unwrap();
    let mut window = Window::open(&project);
    window.ctrl(Key::J).sees("The AI assistant is off").click("Set up AI");
    window.click("Turn on the AI assistant").click("Save settings").sees("Lab/tiny");
    assert!(model.server.requests().is_empty());
    window
        .fill("Question", "What is a 409?")
        .press(Key::Enter)
        .sees("A 409 is a conflict.")
        .sees("100 in / 10 out");
    window.fill("Question", "And then?").press(Key::Enter).settle();
    assert_eq!(model.received()[1]["messages"][2]["content"], "A **409** is a conflict.");
}

#[test]
fn the_eye_shows_each_level_and_sends_the_one_that_is_chosen() {
    let (_api, project) = pet_project();
    let model = Recorder::start(&project, &[json!("It is a pet.")]);
    let mut window = Window::open(&project);
    send_request(&mut window);
    window
        .click("Response actions")
        .click("Explain the response…")
        .sees("The exact messages")
        .sees("tokens in");
    window.click("Metadata only").settle();
    assert!(model.server.requests().is_empty());
    window.ctrl(Key::Enter).sees("It is a pet.");
    let sent = model.received()[0].to_string();
    assert!(sent.contains("name: string (3 chars)") && !sent.contains("Rex"), "{sent}");
}

#[test]
fn suggested_checks_are_reviewed_and_go_into_the_unsaved_request() {
    let (_api, project) = pet_project();
    let _model = Recorder::start(
        &project,
        &[checks(&[("equals", "$.name", json!("Rex")), ("equals", "$.visits", json!(1))])],
    );
    let saved = project.read("collections/zoo.json");
    let mut window = Window::open(&project);
    send_request(&mut window);
    window.click("Suggest assertions").sees("2 of 2 selected");
    window.click("Run now").sees("fails on the current response").sees("1 of 2 selected");
    window
        .click("type $.visits = \"number\"")
        .sees("2 of 2 selected")
        .ctrl(Key::Enter)
        .sees("Added 2 checks")
        .settle();
    assert_eq!(project.read("collections/zoo.json"), saved);
    window.ctrl(Key::S).settle();
    assert_eq!(
        project.read_json("collections/zoo.json")["items"][0]["assertions"][1],
        json!({"type": "type", "path": "$.visits", "expected": "number"})
    );
}

#[test]
fn a_described_test_is_written_once_accepted_and_can_be_undone() {
    let (_api, project) = pet_project();
    let _model = Recorder::start(&project, &[json!({"yaml": "name: Quick\nurl: \"{{baseUrl}}/pet\"\n"})]);
    let mut window = Window::open(&project);
    window
        .command("Write a test with AI")
        .fill("Describe it", "the pet answers")
        .ctrl(Key::Enter)
        .sees("parsed · linted");
    assert!(!project.path("tests/quick.yaml").exists());
    window.click("Save the file").sees("Wrote tests/quick.yaml").click("Undo").sees("Undone");
    assert!(!project.path("tests/quick.yaml").exists());
}

#[test]
fn a_missing_key_leads_to_its_provider() {
    let (_api, project) = pet_project();
    let model = Recorder::start(&project, &[json!("Hi.")]);
    super::use_provider(
        &project,
        json!({"id": "keyed", "kind": "anthropic", "baseUrl": model.server.url, "defaultModel": "m"}),
    );
    let mut window = Window::open(&project);
    window
        .ctrl(Key::J)
        .fill("Question", "Hello?")
        .press(Key::Enter)
        .sees("No API key for keyed")
        .click("Add the key");
    window
        .fill("API key", "a-key-that-works")
        .click("Save key")
        .sees("The key works")
        .sees("lasts until testpion closes");
    assert_eq!(model.server.requests(), ["GET /v1/models"]);
    assert!(!project.read("providers.json").contains("a-key-that-works"));
}
