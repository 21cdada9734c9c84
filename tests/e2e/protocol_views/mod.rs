//! The editors of GraphQL, gRPC and WebSocket requests, and the MCP view, against the demo API.

use egui::Key;
use serde_json::{Value, json};
use testpion_tests::{Demo, Project};

use crate::window::Window;

fn open(servers: Value) -> (Demo, Project, Window) {
    let demo = Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    project
        .write("collections/clinic.json", json!({"id": "clinic", "name": "Clinic", "items": []}).to_string());
    project.write("mcp-servers.json", json!({ "servers": servers }).to_string());
    let window = Window::open(&project);
    (demo, project, window)
}

fn new_request(window: &mut Window, kind: &str, url: &str) {
    window
        .click("Collections view")
        .right_click("Clinic")
        .click(&format!("New {kind} request"))
        .fill("URL", url);
}

/// Saves the open request, and runs the test that is made of it. Gives the request as the file has it.
fn saves_and_passes_as_a_test(window: &mut Window, project: &Project, kind: &str) -> Value {
    window
        .ctrl(Key::S)
        .no_longer_sees("(unsaved)")
        .right_click(&format!("New {kind} request"))
        .click("Save as test")
        .sees("Saved 1 test");
    project.run(&["lint-tests"]).exits(0);
    project.run(&["test"]).exits(0);
    project.run(&["run-collection", "clinic"]).exits(0);
    project.read_json("collections/clinic.json")["items"][0]["request"].take()
}

#[test]
fn a_graphql_query_completes_from_the_schema() {
    let (_demo, project, mut window) = open(json!([]));
    new_request(&mut window, "GraphQL", "{{baseUrl}}/graphql");
    window.click("Load schema").sees("Reload schema");
    window
        .fill("GraphQL query", "query($code: String) { treatment(code: $code) { ")
        .type_text("p")
        .sees("priceCents");
    window
        .press(Key::Enter)
        .type_text(" } }")
        .click("Variables")
        .fill("GraphQL variables", r#"{"code": "x-ray"}"#);
    window.ctrl(Key::Enter).sees(r#""priceCents": "#);
    let saved = saves_and_passes_as_a_test(&mut window, &project, "GraphQL");
    assert_eq!(saved["query"], "query($code: String) { treatment(code: $code) { priceCents } }");
}

#[test]
fn a_grpc_method_is_chosen_by_reflection_and_its_stream_is_listed() {
    let (_demo, project, mut window) = open(json!([]));
    new_request(&mut window, "gRPC", "{{baseUrl}}");
    window.click("Methods").click("clinic.v1.Prices/GetTreatment").sees(r#""code": """#);
    window.ctrl(Key::Enter).sees("was not found");
    assert!(window.texts().contains(&"NOT_FOUND".into()) && !window.texts().contains(&"200".into()));
    window
        .click("Methods")
        .click("clinic.v1.Prices/ListTreatments")
        .ctrl(Key::Enter)
        .sees("Messages")
        .sees(r#"{"code":"x-ray""#);
    let saved = saves_and_passes_as_a_test(&mut window, &project, "gRPC");
    assert_eq!(
        saved,
        json!({"target": "{{baseUrl}}", "message": "{}", "method": "clinic.v1.Prices/ListTreatments"})
    );
}

#[test]
fn a_websocket_conversation_is_logged() {
    let (_demo, project, mut window) = open(json!([]));
    new_request(&mut window, "WebSocket", "{{baseUrl}}/ws");
    window.click("Add message").settle().type_text(r#"{"say": "hello"}"#).fill("Stop after messages", "2");
    window.ctrl(Key::Enter).sees(r#"{"say":"hello"}"#);
    let saved = saves_and_passes_as_a_test(&mut window, &project, "WebSocket");
    assert_eq!(saved, json!({"url": "{{baseUrl}}/ws", "send": [{"say": "hello"}], "events": 2}));
}

#[test]
fn the_form_of_any_protocol_changes_only_what_is_typed() {
    let request =
        json!({"url": "mqtt://{{broker}}", "own": 1, "wait": "2s", "events": "{{n}}", "clientId": "a"});
    let items = json!([{"id": "greet", "name": "Greet", "kind": "mqtt", "request": request}]);
    let project = Project::with_base_url("http://localhost");
    project.write(
        "collections/clinic.json",
        json!({"id": "clinic", "name": "Clinic", "items": items}).to_string(),
    );
    let mut window = Window::open(&project);
    window
        .click("Collections view")
        .click("Greet")
        .fill("Listen for", "5s")
        .fill("Client id", "")
        .press(Key::Backspace)
        .fill("Password", "typed-0123456789")
        .ctrl(Key::S);
    let saved = || project.read_json("collections/clinic.json")["items"][0]["request"].to_string();
    window.until("it is saved", |_| saved().contains("5s"));
    assert_eq!(
        saved(),
        r#"{"url":"mqtt://{{broker}}","own":1,"wait":"5s","events":"{{n}}","password":"{{secret_password}}"}"#
    );
}

#[test]
fn a_tool_is_called_from_its_form_and_saved_as_a_test() {
    let (_demo, project, mut window) = open(json!([]));
    window.click("MCP view").click("Add a server").fill("Server name", "Prices").click("HTTP");
    window.fill("Header name 1", "Authorization").fill("Header value 1", "Bearer typed-0123456789");
    window.fill("Server URL", "{{baseUrl}}/mcp").click("Save").click("Prices").click("get_treatment");
    window.click("Call").sees("code is required").fill("Code", "none").ctrl(Key::Enter).sees("Tool error");
    window.fill("Code", "x-ray").ctrl(Key::Enter).sees("Success").click("Save as test").sees("Saved 1 test");
    assert!(!project.read("mcp-servers.json").contains("typed-0123456789"));
    // Windows may not delete a folder that is being watched.
    drop(window);
    project
        .env("TESTPION_SECRET_MCP_PRICES_AUTHORIZATION", "Bearer t")
        .run(&["test", "tests/get-treatment.yaml"])
        .exits(0);
}

#[cfg(unix)]
#[test]
fn a_command_runs_only_once_the_user_has_allowed_it() {
    let (_demo, project, mut window) =
        open(json!([{"name": "Local", "command": "sh", "args": ["-c", "echo x >> started"]}]));
    let starts = || std::fs::read_to_string(project.path("started")).unwrap_or_default().lines().count();
    window.click("MCP view").click("Local").sees("echo x >> started").click("Cancel").settle();
    assert_eq!(starts(), 0);
    window.click("Connect").click("Allow and run").until("the command starts", |_| starts() > 0).settle();
    let before = starts();
    window.click("Connect").until("it starts unasked", |_| starts() > before);
}

#[test]
fn a_model_writes_a_query_and_a_tools_arguments() {
    let (_demo, project, mut window) = open(json!([{"name": "Prices", "url": "{{baseUrl}}/mcp"}]));
    crate::ai::use_mock(&project, &[json!({"summary": "One code.", "json": r#"{"code": "x-ray"}"#})]);
    window.click("MCP view").click("Prices").click("get_treatment").click("Write arguments").sees("Use it");
    window.ctrl(Key::Enter).no_longer_sees("Use it").settle().click("Call").sees("Success");

    crate::ai::use_mock(
        &project,
        &[json!({"summary": "All names.", "query": "{ treatments { name } }", "variables": ""})],
    );
    new_request(&mut window, "GraphQL", "{{baseUrl}}/graphql");
    window
        .click("Load schema")
        .click("Write a query")
        .settle()
        .type_text("All names")
        .ctrl(Key::Enter)
        .sees("Use it");
    window.ctrl(Key::Enter).no_longer_sees("Use it").settle().click("Send").sees(r#""name": "Check-up""#);
}
