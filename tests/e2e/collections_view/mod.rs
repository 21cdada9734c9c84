//! The Collections view, against servers on loopback.

mod everyday;
mod live;

use axum::Router;
use axum::http::HeaderMap;
use axum::routing::{any, get};
use egui::Key;
use serde_json::{Value, json};
use testpion_format::diff;
use testpion_tests::{Project, Server};

use crate::window::Window;

const FILE: &str = "collections/shop.json";

fn shop() -> Value {
    let request = |id: &str, name: &str, method: &str| {
        let request = json!({"method": method, "url": format!("{{{{baseUrl}}}}/echo/{id}")});
        json!({"kind": "http", "id": id, "name": name, "request": request})
    };
    let items = [request("list", "List orders", "GET"), request("add", "Add an order", "POST")];
    json!({
        "id": "shop",
        "name": "Shop",
        "auth": {"type": "apiKey", "key": "X-Team", "value": "{{team}}"},
        "variables": [{"key": "team", "value": "blue"}],
        "x-owner": "kept",
        "items": [{"kind": "folder", "id": "orders", "name": "Orders", "items": items}],
    })
}

fn open() -> (Server, Project, Window) {
    let echo = async |headers: HeaderMap, body: String| {
        let team = headers.get("x-team").map(|team| team.to_str().unwrap().to_owned());
        ([("set-cookie", "visit=7; Path=/")], axum::Json(json!({"team": team, "got": body, "total": 3})))
    };
    let server = Server::start(
        Router::new().route("/echo/{id}", any(echo)).route("/never", get(std::future::pending::<()>)),
    );
    let project = Project::with_base_url(&server.url);
    project.write(FILE, format!("{:#}\n", shop()));
    let mut window = Window::open(&project);
    window.click("Collections view");
    (server, project, window)
}

fn saved(project: &Project, index: usize) -> Value {
    project.read_json(FILE)["items"][0]["items"][index].clone()
}

#[test]
fn a_draft_is_sent_with_inherited_auth_and_saved_as_a_small_change() {
    let (server, project, mut window) = open();
    let before = project.read(FILE);
    window.click("Add an order").fill("Parameter name 1", "q").fill("Parameter value 1", "a+b");
    window.click_first("Body").click("Body kind").click("JSON").fill("Request body", r#"{"price": 1.00}"#);
    window
        .ctrl(Key::Enter)
        .sees(r#""team": "blue""#)
        .sees(r#"price\": 1.00"#)
        .click("Cookies")
        .sees("7; Path=/");
    window.sees("visit=7").click("Clear cookies").no_longer_sees("visit=7");
    assert_eq!(server.requests(), ["POST /echo/add?q=a%2Bb"]);
    assert_eq!(project.read(FILE), before);

    window.ctrl(Key::S).no_longer_sees("(unsaved)");
    let after = project.read(FILE);
    assert!(
        diff::lines(&before, &after).iter().filter(|line| line.change == diff::Change::Removed).count() <= 1
    );
    assert_eq!(saved(&project, 1)["request"]["params"][0]["value"], "a+b");
}

#[test]
fn a_value_of_the_response_becomes_a_check_and_then_a_test_that_passes() {
    let (server, project, mut window) = open();
    window.click("List orders").click("Send").click("Tree").click("$.total").click("Check this value");
    window.click("Tests").fill("Check expected 1", "4").click("Send").sees("1 of 1 failed");
    window
        .fill("Check expected 1", "3")
        .click("More actions")
        .click("Save as test")
        .click("Run now")
        .settle();
    assert_eq!(project.result("List orders")["status"], "passed");
    assert!(project.read("tests/list-orders.yaml").contains("$.total"));
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_response_from_the_history_becomes_an_example_that_the_mock_serves() {
    let (_server, project, mut window) = open();
    window.click("List orders").click("Send").sees("\"total\"").click("History");
    window.right_click("just now").click("Save as example").sees("Saved as an example").settle();
    assert_eq!(saved(&project, 0)["examples"][0]["status"], 200);

    window.right_click("Shop").click("Mock server…").click("Serve the examples").sees("Mock on ");
    let mock =
        window.texts().iter().find_map(|text| Some(text.strip_prefix("Mock on ")?.to_owned())).unwrap();
    window.click("Add an order").click("Method").click("GET").fill("URL", &format!("{mock}/echo/list"));
    window.ctrl(Key::L).press(Key::Enter).sees("\"total\": 3");
}

#[test]
fn a_folder_runs_with_its_unsaved_changes() {
    let (server, _project, mut window) = open();
    window.click("List orders").fill("URL", "{{baseUrl}}/echo/edited");
    window.right_click("Orders").click("Run folder…").fill("Iterations", "2").click("Start run");
    window.until("four requests", |_| server.requests().len() == 4).sees("Orders / Add an order");
    assert_eq!(server.requests()[..2], ["GET /echo/edited", "POST /echo/add"]);
}

#[test]
fn production_asks_first_and_a_send_can_be_cancelled() {
    let (server, project, mut window) = open();
    project.environment("Live", true, &[]);
    window.click("Environment: none").click("Live").click("Add an order").click("Send");
    window.sees("Send to production?").click("Cancel").settle();
    assert!(server.requests().is_empty());
    window.click("Send").click("Send it").sees("\"total\"");

    window.click("List orders").fill("URL", "{{baseUrl}}/never").click("Send");
    window
        .until("the request", |_| server.requests().len() == 2)
        .click("Cancel")
        .settle()
        .sees("No response yet");
}

#[test]
fn items_are_renamed_and_deleted_with_undo_while_a_draft_survives() {
    let (_server, project, mut window) = open();
    window.click("List orders").fill("URL", "{{baseUrl}}/mine");
    window
        .press(Key::F2)
        .fill("Name", "All orders")
        .press(Key::Enter)
        .sees("Close All orders (unsaved)")
        .sees("/mine");
    window.right_click("Add an order").click("Delete").sees("Deleted Add an order");
    assert_eq!(saved(&project, 1), Value::Null);
    window.command("Undo").sees("Undone");
    assert_eq!(saved(&project, 1)["name"], "Add an order");

    window.close();
    Window::open(&project).sees("Close All orders (unsaved)").sees("/mine");
}

#[test]
fn an_outside_change_to_an_edited_request_is_the_users_to_settle() {
    let (_server, project, mut window) = open();
    window.click("List orders").fill("URL", "{{baseUrl}}/mine");
    project.write(FILE, project.read(FILE).replace("/echo/list", "/theirs"));
    window.sees("changed on disk").ctrl(Key::S).settle();
    assert_eq!(saved(&project, 0)["request"]["url"], "{{baseUrl}}/theirs");
    window.click("Keep mine").click("Save").no_longer_sees("(unsaved)");
    assert_eq!(saved(&project, 0)["request"]["url"], "{{baseUrl}}/mine");
}

#[test]
fn a_typed_token_reaches_the_server_and_no_file() {
    let (server, project, mut window) = open();
    window
        .click("List orders")
        .click("Auth")
        .click("Auth type")
        .click("Bearer token")
        .fill("Token", "t0p-s3cret-value");
    window.ctrl(Key::S).no_longer_sees("(unsaved)").settle().click("Send").sees("\"total\"");
    window.fill("Token", "t0p-s3cret-unsaved");
    window.close();
    assert_eq!(server.requests().len(), 1);
    let entries = walkdir::WalkDir::new(project.root()).into_iter().flatten();
    let mut texts = entries.filter_map(|entry| Some((std::fs::read_to_string(entry.path()).ok()?, entry)));
    assert_eq!(texts.find(|(text, _)| text.contains("t0p-s3cret")).map(|(_, entry)| entry.into_path()), None);
}

#[test]
fn curl_commands_are_imported_or_pasted_into_the_url() {
    let (server, project, mut window) = open();
    window
        .command("Import")
        .fill("Text to import", "nonsense")
        .click("Import")
        .settle()
        .sees("Text to import");
    window
        .fill("Text to import", &format!("curl {}/echo/imported", server.url))
        .click("Import")
        .sees("Imported ");
    window.click("Send").sees("\"total\"");
    assert!(project.path("collections/imported-requests.json").exists());

    window
        .fill("URL", &format!("curl -X PUT \\\n  {}/echo/pasted -d a=1", server.url))
        .click("Send")
        .sees("a=1");
    assert_eq!(server.requests(), ["GET /echo/imported", "PUT /echo/pasted"]);
}

#[test]
fn a_variable_that_was_sent_unfilled_is_named() {
    let (_server, _project, mut window) = open();
    window
        .click("List orders")
        .click("Headers")
        .fill("Header name 1", "X-Id")
        .fill("Header value 1", "{{orderId}}");
    window.click("Send").sees("{{orderId}} has no value");
}
