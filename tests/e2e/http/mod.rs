//! HTTP steps: what goes on the wire, and what is made of the answer.

mod auth;
mod connections;
pub mod http2;
mod requests;
mod responses;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::Value;
use testpion_tests::Project;

/// Runs a test file that must pass, and gives its results.
#[track_caller]
pub fn passes(project: &Project, yaml: &str) -> Vec<Value> {
    project.write("tests/case.yaml", yaml).run(&["test", "tests/case.yaml"]).exits(0);
    project.results()
}

/// Runs one step that must end in an error of `kind` whose message holds `text`, and gives its result.
#[track_caller]
pub fn errors(project: &Project, yaml: &str, kind: &str, text: &str) -> Value {
    assert_ne!(project.write("tests/case.yaml", yaml).run(&["test", "tests/case.yaml"]).code, 0, "{yaml}");
    let result = project.results().remove(0);
    assert_eq!(result["error"]["kind"], kind, "{result:#}");
    assert!(result["error"]["message"].as_str().unwrap().contains(text), "{result:#}");
    result
}

/// For a server that shows this certificate and asks for none.
pub fn tls_config(certificate: &rcgen::Certificate, key: &rcgen::KeyPair) -> rustls::ServerConfig {
    let key = rustls::pki_types::PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let builder = rustls::ServerConfig::builder_with_provider(testpion_http::crypto_provider());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    builder.with_single_cert(vec![certificate.der().clone()], key).unwrap()
}

/// A server that `answer` writes byte by byte, given each request as text. Returns its URL.
pub fn raw(answer: impl Fn(&str, &mut TcpStream) + Clone + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    serve(listener, answer);
    url
}

fn serve(listener: TcpListener, answer: impl Fn(&str, &mut TcpStream) + Clone + Send + 'static) {
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || {
                let (mut reader, mut request) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut request).is_ok_and(|length| length > 2) {}
                let length = header(&request, "content-length").map_or(0, |length| length.parse().unwrap());
                let _ = reader.take(length).read_to_string(&mut request);
                answer(&request, &mut stream);
            });
        }
    });
}

pub fn header<'a>(request: &'a str, name: &str) -> Option<&'a str> {
    let mut headers = request.lines().filter_map(|line| line.split_once(": "));
    headers.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// `head` is the status and any headers, with `\n` between them.
pub fn respond(stream: &mut TcpStream, head: &str, body: impl AsRef<[u8]>) {
    let (head, body) = (head.replace('\n', "\r\n"), body.as_ref());
    let head = format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
}

/// A server that keeps each request as it arrived.
pub struct Tap {
    pub url: String,
    seen: std::sync::mpsc::Receiver<String>,
}

impl Tap {
    pub fn new() -> Self {
        Self::with(|_, stream| respond(stream, "200 OK", ""))
    }

    pub fn with(answer: impl Fn(&str, &mut TcpStream) + Clone + Send + 'static) -> Self {
        let (keep, seen) = std::sync::mpsc::channel();
        let url = raw(move |request, stream| {
            let _ = keep.send(request.to_owned());
            answer(request, stream);
        });
        Self { url, seen }
    }

    /// Those that came since the last call.
    pub fn requests(&self) -> Vec<String> {
        self.seen.try_iter().collect()
    }
}

/// The one request that a step sends to `{{baseUrl}}`.
#[track_caller]
fn on_the_wire(yaml: &str) -> String {
    let tap = Tap::new();
    let project = Project::with_base_url(&tap.url);
    project.write("tests/note.txt", "from a file");
    passes(&project, yaml);
    tap.requests().remove(0)
}
