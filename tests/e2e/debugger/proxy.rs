use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use testpion_tests::{Demo, Project, Server, wait_until};

use super::{Recorder, entries};

/// Answers one connection with `talk`, and gives the address.
fn raw_server<T: Send + 'static>(
    talk: impl FnOnce(std::net::TcpStream) -> T + Send + 'static,
) -> (String, std::thread::JoinHandle<T>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (address, std::thread::spawn(move || talk(listener.accept().unwrap().0)))
}

fn read_head(stream: &mut impl Read) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.push(byte[0]);
    }
    String::from_utf8(head).unwrap()
}

#[test]
fn a_request_passes_as_written_and_a_stream_as_it_comes() {
    let (go_on, waiting) = std::sync::mpsc::channel::<()>();
    let (address, server) = raw_server(move |mut stream| {
        let head = read_head(&mut stream);
        let start =
            "HTTP/1.1 200 Fine\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
        write!(stream, "{start}9\r\ndata: 1\n\n\r\n").unwrap();
        let _ = waiting.recv();
        head
    });
    let project = Project::new();
    let recorder = Recorder::start(&project, &["debug"]);
    let mut client = recorder.connect();
    let headers = format!("Host: {address}\r\nx-ODD-Case: 1\r\nAccept: a/b\r\n");
    write!(
        client,
        "GET http://{address}/a/../b%2f?q=%7e HTTP/1.1\r\nProxy-Connection: keep-alive\r\n{headers}\r\n"
    )
    .unwrap();
    assert!(read_head(&mut client).starts_with("HTTP/1.1 200 Fine\r\nContent-Type:"));
    assert!(BufReader::new(&client).lines().any(|line| line.unwrap() == "data: 1"));
    drop(go_on);
    assert_eq!(server.join().unwrap(), format!("GET /a/../b%2f?q=%7e HTTP/1.1\r\n{headers}\r\n"));
}

#[test]
fn a_websocket_passes_both_ways_and_its_messages_are_recorded_masked() {
    let demo = Demo::start(0).unwrap();
    let project = Project::new();
    let recorder = Recorder::start(&project, &["record", &demo.url()]);
    let url = recorder.url.replace("http", "ws");
    let step = json!({"type": "websocket", "url": format!("{url}/ws"), "send": r#"{"say":"hello","password":"correct-horse"}"#, "assertions": [{"type": "contains", "expected": "hello"}]});
    project.write("tests/a.json", step.to_string());
    project.run(&["test"]).exits(0);
    wait_until("the connection has ended", || project.read("out.har").contains("_webSocketMessages"));
    let entry = entries(&project).remove(0);
    assert_eq!(entry["response"]["status"], 101);
    for direction in ["send", "receive"] {
        let says_hello =
            |message: &Value| message["type"] == direction && message["data"].to_string().contains("hello");
        assert!(entry["_webSocketMessages"].as_array().unwrap().iter().any(says_hello), "{entry}");
    }
    assert!(!project.read("out.har").contains("correct-horse"));
}

/// gRPC needs all of it: streams in both directions, and a status that comes in the trailers.
#[test]
fn http2_passes_with_its_streams_and_trailers() {
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    let recorder = Recorder::start(&project, &["record", &demo.url()]);
    let through = format!("baseUrl={}", recorder.url);
    project.run(&["test", "tests/protocols/grpc.yaml", "--var", &through]).exits(0).says("4 passed");
    let entries = entries(&project);
    let is_call = |entry: &Value| entry["request"]["url"].as_str().unwrap().ends_with("Prices/GetTreatment");
    assert!(
        entries.iter().any(is_call)
            && entries.iter().all(|entry| entry["request"]["httpVersion"] == "HTTP/2.0")
    );
}

#[test]
fn a_flood_that_the_client_leaves_is_recorded_in_part_and_as_unfinished() {
    let (address, _server) = raw_server(|mut stream| {
        read_head(&mut stream);
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        while stream.write_all(&[b'x'; 1 << 16]).is_ok() {}
    });
    let project = Project::new();
    let recorder = Recorder::start(&project, &["record", &address]);
    let mut client = recorder.connect();
    client.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    client.read_exact(&mut vec![0; 4 << 20]).unwrap();
    drop(client);
    wait_until("it is recorded", || project.read("out.har").contains("closed before the response ended"));
    assert!(project.read("out.har").len() < 2 << 20);
}

#[test]
fn a_kill_loses_no_finished_exchange_and_leaves_no_credential() {
    let token = "9f86d081884c7d659a2feaa0c55ad015";
    let router = Router::new().route("/keys", post(move || async move { Json(json!({"sha1": token})) }));
    let server = Server::start(router.route("/big", get(|| async { "x".repeat(3 << 20) })));
    let project = Project::new();
    let recorder = Recorder::start(&project, &["record", &server.url]);
    recorder.send("POST /keys", r#"{"password":"correct-horse"}"#);
    assert!(recorder.send(&format!("GET /big\nAuthorization: token {token}"), "").len() > 3 << 20);
    drop(recorder);
    let (saved, entries) = (project.read("out.har"), entries(&project));
    assert!(!saved.contains(token) && !saved.contains("correct-horse"));
    assert_eq!((entries.len(), &entries[1]["response"]["bodySize"].as_f64()), (2, &Some(f64::from(3 << 20))));
    assert!(saved.len() < 2 << 20);
}

#[test]
fn a_dead_server_is_a_502_that_says_why_and_the_proxy_is_no_target() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let project = Project::new();
    let recorder = Recorder::start(&project, &["debug"]);
    let answer = recorder.send(&format!("GET http://{closed}/"), "");
    assert!(answer.starts_with("HTTP/1.1 502") && answer.contains("connection refused"), "{answer}");
    for target in ["/".to_owned(), format!("{}/", recorder.url)] {
        assert!(recorder.send(&format!("GET {target}"), "").starts_with("HTTP/1.1 403"));
    }
    assert_eq!(entries(&project).len(), 1);
}

#[test]
fn a_file_that_is_not_a_capture_is_kept() {
    let project = Project::new();
    project.write("notes.har", "mine");
    project.run(&["debug", "-p", "0", "-o", "notes.har"]).exits(2).says("is not a capture of ours");
    assert_eq!(project.read("notes.har"), "mine");
}

#[test]
fn rules_answer_change_and_hide_requests() {
    let demo = Demo::start(0).unwrap();
    let project = Project::new();
    let set = json!([{"op": "set", "name": "X-Added", "value": "yes"}]);
    let rules = json!([
        {"name": "Down", "kind": "reply", "match": {"url": "/treatments*"}, "reply": {"status": 503, "body": "closed"}},
        {"kind": "modify", "match": {"method": "POST"}, "requestHeaders": set, "requestBody": "changed"},
        {"kind": "ignore", "match": {"url": "/health"}},
    ]);
    project.write("rules.json", json!({"active": "a", "profiles": {"a": rules}}).to_string());
    let recorder = Recorder::start(&project, &["record", &demo.url(), "--rules", "rules.json"]);
    assert!(recorder.send("GET /treatments", "").starts_with("HTTP/1.1 503"));
    assert!(recorder.send("GET /health", "").starts_with("HTTP/1.1 200"));
    let echo = recorder.json("POST /echo", "original");
    assert_eq!((&echo["body"], &echo["headers"]["x-added"]), (&json!("changed"), &json!("yes")));
    let entries = entries(&project);
    assert_eq!((entries.len(), &entries[0]["_rules"]), (2, &json!(["Down"])));
}

/// An HTTPS server with a certificate of its own, which is written to `server.pem`. It closes without TLS's
/// closing message.
fn tls_server(project: &Project, rest_of_answer: &'static str) -> String {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    project.write("server.pem", made.cert.pem());
    let config = Arc::new(crate::http::tls_config(&made.cert, &made.signing_key));
    let (address, _) = raw_server(move |stream| {
        let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config).unwrap(), stream);
        if stream.read(&mut [0; 4096]).is_ok() {
            write!(stream, "HTTP/1.1 200 OK\r\n{rest_of_answer}").unwrap();
        }
    });
    address.replace("127.0.0.1", "https://localhost")
}

#[test]
fn https_is_tunnelled_unless_decrypted_and_the_server_is_still_verified() {
    for (flags, status, is_read) in [
        (&[][..], 200, false),
        (&["--decrypt", "--ssl-extra-ca-certs", "server.pem"], 200, true),
        (&["--decrypt"], 502, false),
    ] {
        let project = Project::new();
        let url = tls_server(&project, "Content-Length: 6\r\n\r\ninside");
        let recorder = Recorder::start(&project, &[&["debug"], flags].concat());
        let root = project.home().folder().join("debugger/root.pem");
        let trusted = if flags.is_empty() { project.path("server.pem") } else { root };
        project.write(
            "tests/a.json",
            json!({"url": url, "assertions": [{"type": "status", "expected": status}]}).to_string(),
        );
        project
            .run(&["test", "--proxy", &recorder.url, "--ssl-extra-ca-certs", trusted.to_str().unwrap()])
            .exits(0);
        assert_eq!(project.read("out.har").contains("inside"), is_read, "{flags:?}");
    }
}

#[test]
fn a_close_without_tlss_closing_message_ends_only_a_body_that_has_no_other_end() {
    for (answer, code) in [
        ("\r\ninside", 0),
        ("Content-Length: 7\r\n\r\ninside", 1),
        ("Transfer-Encoding: chunked\r\n\r\n6\r\ninside\r\n", 1),
    ] {
        let project = Project::new();
        let recorder = Recorder::start(&project, &["debug", "--decrypt", "-k"]);
        for flags in [&[][..], &["--proxy", &recorder.url]] {
            let checks = json!([{"type": "contains", "expected": "inside"}]);
            let step = json!({"url": tls_server(&project, answer), "assertions": checks});
            project.write("tests/a.json", step.to_string());
            project.run(&[&["test", "-k"], flags].concat()).exits(code).never_says("rustls");
        }
    }
}

#[test]
fn requests_do_not_wait_for_one_http2_connection_to_the_server() {
    crate::http::http2::all_reach_the_server_at_once(|project, command| {
        let recorder = Recorder::start(project, &["debug", "--decrypt", "-k"]);
        project.run(&[command, &["--proxy", &recorder.url]].concat()).exits(0);
    });
}

#[test]
fn a_request_that_an_http2_server_declines_goes_again_from_the_proxy_or_else_the_client() {
    let declines = Arc::new(AtomicBool::new(true));
    let (project, _serving) = crate::http::http2::serving(move |mut response| {
        if declines.fetch_not(Ordering::Relaxed) {
            response.send_reset(h2::Reason::REFUSED_STREAM);
        } else {
            response.send_response(axum::http::Response::new(()), true).unwrap();
        }
    });
    let recorder = Recorder::start(&project, &["debug", "--decrypt", "-k"]);
    for (size, exchanges) in [(10, 1), (1_100_000, 3)] {
        let step = json!({"method": "POST", "url": "{{baseUrl}}", "body": "x".repeat(size)});
        project.write("tests/a.json", step.to_string());
        project.run(&["test", "-k", "--proxy", &recorder.url]).exits(0);
        wait_until("the exchanges are recorded", || entries(&project).len() == exchanges);
    }
    assert_eq!(entries(&project)[0]["request"]["postData"]["text"], "x".repeat(10));
    assert!(project.read("out.har").contains("asked to repeat"));
}

#[cfg(unix)]
#[test]
fn a_program_gets_the_proxy_and_a_root_whose_key_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new();
    let script = "echo $https_proxy; head -1 $SSL_CERT_FILE; exit 4";
    project
        .run(&["debug", "--decrypt", "--", "sh", "-c", script])
        .exits(1)
        .says("BEGIN CERTIFICATE")
        .says("Saved 0 exchanges");
    let key = project.home().folder().join("debugger/root-key.pem").metadata().unwrap();
    assert_eq!(key.permissions().mode() & 0o077, 0);
    assert_eq!(project.read("debugger/.gitignore"), "*.har\n");
}
