//! The window's frames with large files, responses and collections.

use std::time::Instant;

use egui::{Event, vec2};
use serde_json::{Value, json};
use testpion_gui::{ShellCommand, View};
use testpion_tests::{Project, Server};

use crate::Bench;
use crate::screen::Screen;

pub fn run(bench: &Bench) {
    typing(bench);
    large_response(bench);
    large_collection(bench, 5_000);
    large_collection(bench, 50_000);
}

fn typing(bench: &Bench) {
    let project = Project::with_base_url("http://127.0.0.1");
    let step = |number| {
        format!(
            "  - name: Step {number}\n    url: \"{{{{baseUrl}}}}/items/{number}\"\n    assertions:\n      \
             - {{ type: status, expected: 200 }}\n      - {{ type: exists, path: $.id }}\n"
        )
    };
    project.write("tests/long.yaml", format!("tests:\n{}", (0..2_000).map(step).collect::<String>()));
    let mut screen = Screen::open(&project);
    screen.click("long.yaml");
    screen.click("Step 3");
    screen.settle();
    let mut letters = "the quick brown fox ".chars().cycle();
    bench.time("A frame while typing in a 10,000-line file", 400, || {
        screen.frame(letters.next().map(|letter| Event::Text(letter.into())));
    });
}

fn request(name: &str, path: &str) -> Value {
    let headers = json!([{"key": "Accept", "value": "application/json"}]);
    json!({
        "kind": "http",
        "name": name,
        "request": {"method": "GET", "url": format!("{{{{baseUrl}}}}/{path}"), "headers": headers},
        "testScript": "pm.test('ok', () => pm.response.to.have.status(200));",
    })
}

fn large_response(bench: &Bench) {
    let item =
        |id| format!(r#"{{"id":{id},"name":"Item {id}","tags":["a","b"],"note":"{}"}}"#, "words ".repeat(24));
    let body = axum::body::Bytes::from(format!("[{}]", (0..500_000).map(item).collect::<Vec<_>>().join(",")));
    let megabytes = body.len() / 1_000_000;
    let server = Server::start(axum::Router::new().fallback(async move || body));
    let project = Project::with_base_url(&server.url);
    project.write(
        "collections/c.json",
        json!({"name": "C", "items": [request("Everything", "all")]}).to_string(),
    );
    let mut screen = Screen::open(&project);
    screen.app.shell.queue(ShellCommand::Show(View::Collections));
    screen.click("Everything");
    screen.click("Send");
    let began = Instant::now();
    let at = screen.find("\"Item 0\"");
    println!("From Send to a {megabytes} MB response on screen: {:.2?}", began.elapsed());
    bench.time("A frame while scrolling it", 400, || screen.scroll(at, vec2(0.0, -400.0)));
    screen.click("\"name\"");
    let (key, modifiers) = (egui::Key::PageDown, egui::Modifiers::NONE);
    let page_down = Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers };
    bench.time("A frame that turns a whole page of it", 400, || screen.frame([page_down.clone()]));
}

fn large_collection(bench: &Bench, requests: usize) {
    let folder = |folder: usize| {
        let items: Vec<_> =
            (0..50).map(|item| request(&format!("Request {folder}-{item}"), "items")).collect();
        json!({"kind": "folder", "name": format!("Folder {folder}"), "items": items})
    };
    let project = Project::new();
    let folders: Vec<_> = (0..requests / 50).map(folder).collect();
    project.write("collections/c.json", format!("{:#}", json!({"name": "Large", "items": folders})));
    let open = || {
        let mut screen = Screen::open(&project);
        screen.app.shell.queue(ShellCommand::Show(View::Collections));
        screen.find("Folder 0");
        screen
    };
    let mut opened = Vec::new();
    bench.time(&format!("From start to a tree of {requests} requests"), 3, || opened.push(open()));
    let Some(mut screen) = opened.pop() else { return };
    screen.click("Filter requests");
    let mut letters = "request 42-7".chars();
    bench.time("A frame that filters it", 12, || {
        screen.frame(letters.next().map(|letter| Event::Text(letter.into())))
    });
    screen.click("Request 42-7");
    screen.click("{{baseUrl}}");
    screen.settle();
    bench.time("A frame that types in one of its requests", 100, || screen.frame([Event::Text("a".into())]));
    let press = |key| Event::Key {
        key,
        physical_key: None,
        pressed: true,
        repeat: false,
        modifiers: egui::Modifiers::COMMAND,
    };
    screen.frame([press(egui::Key::N)]);
    screen.settle();
    bench.time("A frame that switches its tabs", 100, || screen.frame([press(egui::Key::PageDown)]));
}
