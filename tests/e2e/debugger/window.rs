use std::io::{Read, Write};
use std::net::TcpStream;

use testpion_tests::{Demo, Project};

use crate::window::Window;

/// Starts recording the demo, and gives the proxy's host and port.
fn start(window: &mut Window, demo: &Demo) -> String {
    window.command("Record HTTP traffic…").fill("Server", &demo.url()).fill("Port", "0").click("Start");
    window.sees("Waiting for requests");
    window.texts().iter().find_map(|text| text.strip_prefix("http://").map(str::to_owned)).unwrap()
}

fn call(proxy: &str, line: &str) -> String {
    let mut stream = TcpStream::connect(proxy).unwrap();
    write!(stream, "{line} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn recorded_rows_are_read_resent_and_become_a_proven_flow() {
    let (demo, project) = (Demo::start(0).unwrap(), Project::new());
    let mut window = Window::open(&project);
    let proxy = start(&mut window, &demo);
    call(&proxy, "GET /treatments");
    call(&proxy, "GET /treatments/check-up");
    window.sees("2 exchanges").click("GET /treatments/check-up").click("Resend").sees("3 exchanges");
    window.click("Exchange actions").click("Save as an example").sees("Saved in the collection Recorded");
    assert!(project.read("collections/recorded.json").contains("priceCents"));

    window.click("Stop").click("Make a flow").sees("repeats (1)").click("Replay and add checks");
    window.sees("It passed a replay").click("Save").sees("Saved tests/recorded/recorded-flow.yaml");
    assert!(project.read("tests/recorded/recorded-flow.yaml").contains("/treatments/{{treatmentCode}}"));
    project.run(&["test", "-e", "Recorded"]).exits(0);
}

#[test]
fn a_breakpoint_holds_a_request_until_it_is_edited() {
    let (demo, project) = (Demo::start(0).unwrap(), Project::new());
    let mut window = Window::open(&project);
    let proxy = start(&mut window, &demo);
    window
        .click("Rules")
        .click("Add a rule")
        .click("What the rule does")
        .click("Hold for editing")
        .click("Save");
    window.sees("Saved the rules");
    let client = std::thread::spawn(move || call(&proxy, "GET /echo/before"));
    window.sees("Held at a breakpoint").click("Edit…").fill("URL", &format!("{}/echo/after", demo.url()));
    window.click("Send it on");
    assert!(client.join().unwrap().contains("/echo/after"));
}
