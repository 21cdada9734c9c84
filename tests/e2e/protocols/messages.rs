use std::time::Duration;

use axum::Router;
use axum::extract::Path;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::routing::get;
use testpion_tests::{Project, Server};

use super::{example, fails};
use crate::http::{errors, passes};

async fn behave(manner: String, mut socket: WebSocket) {
    if manner != "silent" {
        let _ = socket.send("first".into()).await;
    }
    match manner.as_str() {
        "silent" => {}
        "flood" => while socket.send("again".into()).await.is_ok() {},
        "drop" => return,
        "close" => {
            drop(socket.send(Message::Close(Some(CloseFrame { code: 4001, reason: "bye".into() }))).await)
        }
        _ => {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let _ = socket.send("late".into()).await;
        }
    }
    while let Some(Ok(_)) = socket.recv().await {}
}

/// Lets a Socket.IO client connect, and answers no event.
async fn ignore_events(mut socket: WebSocket) {
    for packet in ["0{}", "40"] {
        let _ = socket.send(packet.into()).await;
    }
    while let Some(Ok(_)) = socket.recv().await {}
}

fn server() -> (Project, Server) {
    let open =
        async |Path(manner), upgrade: WebSocketUpgrade| upgrade.on_upgrade(|socket| behave(manner, socket));
    let deaf = async |upgrade: WebSocketUpgrade| upgrade.on_upgrade(ignore_events);
    let server =
        Server::start(Router::new().route("/ws/{manner}", get(open)).route("/socket.io/", get(deaf)));
    (Project::with_base_url(&server.url.replace("http", "ws")), server)
}

fn step(manner: &str, rest: &str) -> String {
    format!("{{ type: websocket, url: '{{{{baseUrl}}}}/ws/{manner}', {rest} }}")
}

/// The wait is longer than the timeout, so a step that used all of it would end in an error.
#[test]
fn a_step_ends_once_its_checks_are_decided() {
    let (project, _server) = server();
    for asked in [
        "assertions: [{ type: equals, path: '$.received[1]', expected: late }]",
        "assertions: [{ type: contains, path: $.received, expected: late }]",
        "assertions: [{ type: length, path: $.received, min: 2 }, { type: status, expected: 101 }]",
        "extract: { word: '$.received[1]' }",
        "events: 2",
    ] {
        passes(&project, &step("slow", &format!("wait: 1h, {asked}")));
    }
    fails(
        &project,
        &step("slow", "wait: 1h, assertions: [{ type: equals, path: '$.received[0]', expected: other }]"),
        "first",
    );
}

#[test]
fn a_check_that_a_later_message_could_fail_waits_for_it() {
    let (project, _server) = server();
    for check in [
        "type: not-contains, path: $.received, expected: late",
        "type: length, path: $.received, expected: 1",
        "type: not-exists, path: '$.received[1]'",
        "type: equals, path: '$.received[-1]', expected: first",
        "type: equals, path: '$.received[*]', expected: first",
    ] {
        fails(&project, &step("slow", &format!("wait: 1s, assertions: [{{ {check} }}]")), "received");
    }
}

#[test]
fn a_search_finds_only_what_the_server_sent() {
    let (project, _server) = server();
    let asking = |check: &str| {
        step("slow", &format!("send: [{{ say: hello }}], events: 2, assertions: [{{ {check} }}]"))
    };
    fails(&project, &asking("type: contains, expected: hello"), "does not contain");
    fails(&project, &asking("type: contains, expected: received"), "does not contain");
    fails(&project, &asking("type: regex, path: $, pattern: hel+o"), "does not match");
    fails(&project, &asking("type: exists, path: $..say"), "$..say");
    passes(&project, &asking("type: contains, expected: late"));
    passes(&project, &asking("type: not-contains, expected: hello"));
    passes(&project, &asking("type: equals, path: '$.messages[0].data.say', expected: hello"));
}

#[test]
fn a_server_that_floods_drops_or_refuses_does_not_pass() {
    let (project, _server) = server();
    errors(&project, &step("flood", "wait: 20s"), "limit", "100000 messages");
    let result = errors(&project, &step("drop", "wait: 20s"), "network", "dropped the connection");
    assert!(result["exchange"]["response"]["body"]["text"].as_str().unwrap().contains("first"));
    errors(&project, &step("slow", "timeout: 1s"), "timeout", "before the end of its wait");
    errors(&project, &step("slow", "wait: 300ms, events: 3"), "timeout", "of 3 messages");
    fails(&project, &step("no/such", "assertions: [{ type: not-contains, expected: oops }]"), "answered 404");
    passes(&project, &step("no/such", "assertions: [{ type: status, expected: 404 }]"));
    passes(
        &project,
        &step(
            "close",
            "wait: 1h, assertions: [{ type: equals, path: $.closed, expected: { code: 4001, reason: bye } }]",
        ),
    );
}

#[test]
fn an_error_or_silence_that_nothing_examines_does_not_pass() {
    let (project, _server) = server();
    fails(&project, &step("close", "wait: 20s"), "code 4001 bye");
    fails(
        &project,
        &step("close", "wait: 20s, assertions: [{ type: not-contains, expected: oops }]"),
        "code 4001",
    );
    let timed = "wait: 100ms, assertions: [{ type: latency, max: 60000 }]";
    fails(&project, &step("silent", &format!("send: hello, {timed}")), "latency");
    passes(&project, &step("silent", timed));

    let emitting = "{ type: socketio, url: '{{baseUrl}}', wait: 1s, send: [{ event: arrived, ack: true }] }";
    fails(&project, emitting, "did not acknowledge");
    let (project, _demo) = example();
    passes(&project, emitting);
}

#[test]
fn a_namespace_that_socket_io_refuses_fails_the_step() {
    let (project, _demo) = example();
    fails(&project, "{ type: websocket, mode: socketio, url: '{{baseUrl}}/admin' }", "Invalid namespace");
}

#[test]
fn mqtt_delivers_each_quality_of_service_and_checks_topics() {
    let (project, demo) = example();
    let step = |rest: &str| format!("{{ type: ws, url: '{}', {rest} }}", demo.url().replace("http", "mqtt"));
    let messages = "[{ topic: a/0, payload: 0 }, { topic: b, qos: 1 }, { topic: a/2, payload: two, qos: 2 }]";
    let check = "assertions: [{ type: equals, path: '$.received[1].data', expected: two }]";
    passes(&project, &step(&format!("subscribe: 'a/#', publish: {messages}, {check}")));
    errors(&project, &step("publish: { topic: 'a/#' }"), "config", "not a topic");
    errors(&project, &step("publish: { topic: a, qos: 3 }"), "config", "0, 1 or 2");
}
