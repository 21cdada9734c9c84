//! The recording proxy, and the flows that are made from what it saw.

mod flows;
mod proxy;
#[cfg(feature = "gui")]
mod window;

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;
use testpion_tests::{Project, Running, wait_until};

/// `record` or `debug`, listening on a free port and writing `out.har`.
struct Recorder {
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix can interrupt it"))]
    process: Running,
    url: String,
}

impl Recorder {
    fn start(project: &Project, arguments: &[&str]) -> Self {
        let mut process = project.spawn(&[arguments, &["-p", "0", "-o", "out.har", "--jsonl"]].concat());
        process.wait_for_text("listening");
        wait_until("the line is whole", || process.stdout().ends_with('\n'));
        let event: Value = process.stdout().lines().next().unwrap().parse().unwrap();
        Self { url: event["data"]["url"].as_str().unwrap().to_owned(), process }
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect(self.url.trim_start_matches("http://")).unwrap()
    }

    /// Gives the whole response. `head` is the request's line without its version, and any headers.
    fn send(&self, head: &str, body: &str) -> String {
        let (line, headers) =
            head.split_once('\n').map_or((head, String::new()), |(line, rest)| (line, format!("{rest}\r\n")));
        let host = if headers.contains("Host:") { "" } else { "Host: localhost\r\n" };
        let mut stream = self.connect();
        let length = body.len();
        write!(
            stream,
            "{line} HTTP/1.1\r\n{host}{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        )
        .unwrap();
        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();
        String::from_utf8_lossy(&response).into_owned()
    }

    fn json(&self, head: &str, body: &str) -> Value {
        self.send(head, body).split_once("\r\n\r\n").unwrap().1.parse().unwrap()
    }

    #[cfg(unix)]
    fn stop(self) {
        self.process.interrupt();
        self.process.wait().exits(0);
    }
}

fn entries(project: &Project) -> Vec<Value> {
    project.read_json("out.har")["log"]["entries"].as_array().unwrap().clone()
}
