use axum::Router;
use axum::routing::any;
use egui::Key;
use testpion_tests::{Project, Server};

use super::{open, saved};

const FLOW: &str = r#"tests:
  - { id: make, name: Make, url: "{{baseUrl}}/make", extract: { id: $.id } }
  - { id: read, name: Read, dependsOn: make, url: "{{baseUrl}}/read/{{id}}" }
  - { id: last, name: Last, dependsOn: read, url: "{{baseUrl}}/last" }
  - { id: clean, name: Clean, finally: true, url: "{{baseUrl}}/clean" }
"#;

fn project() -> (Server, Project) {
    let server = Server::start(Router::new().fallback(any(async || r#"{"id": 7, "state": "new"}"#)));
    let project = Project::with_base_url(&server.url);
    (server, project)
}

#[test]
fn a_paused_run_takes_new_values_and_stopping_it_still_cleans_up() {
    let (server, project) = project();
    let mut window = open(&project, FLOW);
    window
        .click("Read card")
        .press(Key::F9)
        .sees("Read: breakpoint")
        .press(Key::F5)
        .sees("Paused before Read");
    assert_eq!(server.requests(), ["GET /make"]);
    window.fill("Value of id", "42").click("Step").sees("Paused before Last").click("Stop").sees("3 passed");
    assert_eq!(server.requests(), ["GET /make", "GET /read/42", "GET /clean"]);

    window.settle();
    window.close();
    open(&project, FLOW).sees("Read: passed, breakpoint");
}

#[test]
fn run_from_here_starts_with_the_earlier_values_and_a_pin_sends_nothing() {
    let (server, project) = project();
    let mut window = open(&project, FLOW);
    window.click("Run flow").sees("4 passed").right_click("Read card").click("Run from here");
    window.until("the second run", |_| server.requests().len() == 7).sees("Run flow");
    assert_eq!(server.requests()[4..], ["GET /read/7", "GET /last", "GET /clean"]);

    window
        .click("Fit the flow")
        .right_click("Make card")
        .click("Pin the response")
        .sees("pinned")
        .click("Run flow");
    window.until("the third run", |_| server.requests().len() == 10).sees("Run flow");
    assert_eq!(server.requests()[7], "GET /read/7");
    project.run(&["test", "flow.yaml"]).exits(0);
    assert_eq!(server.requests()[10], "GET /make");
}

#[test]
fn a_clicked_value_becomes_a_check_and_history_shows_an_earlier_run() {
    let (_server, project) = project();
    let mut window = open(&project, FLOW);
    window.click("Run flow").sees("4 passed").click("Make card").click("Pick values").click("$.state");
    window.click("Check that it equals new");
    assert!(
        saved(&mut window, &project).contains("assertions: [{ type: equals, path: $.state, expected: new }]")
    );

    window
        .fill("Check expected 1", "old")
        .click("Run flow")
        .sees("Make: failed")
        .sees("Read: skipped")
        .settle();
    window.click("History").click("just now · 4 passed").sees("Make: passed");
}
