//! Streams and conversations while they are open, and the way that a request took.

use axum::extract::ws::WebSocketUpgrade;
use axum::response::{Redirect, sse};
use axum::routing::get;
use egui::Key;
use futures::{StreamExt, stream};
use testpion_tests::{Project, Server};

use super::open;

fn server() -> Server {
    let events = async || {
        sse::Sse::new(
            stream::iter([Ok::<_, std::io::Error>(sse::Event::default().data("first tick"))])
                .chain(stream::pending()),
        )
    };
    let echo = async |upgrade: WebSocketUpgrade| {
        upgrade.on_upgrade(async |mut socket| {
            while let Some(Ok(message)) = socket.recv().await {
                socket.send(format!("heard {}", message.to_text().unwrap()).into()).await.ok();
            }
        })
    };
    let routes = axum::Router::new()
        .route("/events", get(events))
        .route("/ws", get(echo))
        .route(
            "/old",
            get(async || Redirect::permanent("/between?access_token=hop-secret-4711&code=grant-0815-abcdef")),
        )
        .route("/between", get(async || Redirect::to("/new")))
        .route("/new", get(async || "here"));
    Server::start(routes)
}

#[test]
fn events_show_as_they_come_and_are_kept_on_disconnect() {
    let (server, (_other, _project, mut window)) = (server(), open());
    window
        .ctrl(Key::N)
        .fill("URL", &format!("{}/events", server.url))
        .click("Send")
        .sees("Connected")
        .sees("data: first tick");
    window.click("Disconnect").no_longer_sees("Connected").sees("200").sees("data: first tick");
}

#[test]
fn a_socket_can_be_answered_while_it_is_connected() {
    let (server, (_other, _project, mut window)) = (server(), open());
    window
        .click("New")
        .click("New WebSocket request")
        .fill("URL", &format!("{}/ws", server.url))
        .click("Connect");
    window
        .fill("Next message", "hello")
        .press(Key::Enter)
        .sees("heard hello")
        .type_text("again")
        .press(Key::Enter)
        .sees("heard again");
    window.click("Disconnect").no_longer_sees("Connected").sees("101").sees("heard hello");
}

#[test]
fn redirects_are_listed_with_their_secrets_masked() {
    let (server, (_other, _project, mut window)) = (server(), open());
    window
        .ctrl(Key::N)
        .fill("URL", &format!("{}/old", server.url))
        .click("Send")
        .click("Redirects")
        .sees("308")
        .sees("303")
        .sees("/new");
    assert!(window.shows("/between?access_token=") && !window.shows("hop-secret"));

    let project = Project::with_base_url(&server.url);
    project.write(
        "tests/a.yaml",
        "name: moved\nurl: '{{baseUrl}}/old'\nassertions: [{ type: status, expected: 404 }]\n",
    );
    let printed = project.run(&["test", "tests/a.yaml", "--out", "out"]).exits(1).text();
    for text in [
        printed,
        project.read("out/report.html"),
        project.read("out/junit.xml"),
        project.read("out/results.jsonl"),
    ] {
        assert!(text.contains("308") && text.contains("between?access_token="), "{text}");
        assert!(!text.contains("hop-secret") && !text.contains("grant-0815"), "{text}");
    }
}
