//! nginx on loopback: a server that is quick enough not to be what is measured.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use testpion_tests::{Running, wait_until};

/// Answers any path with 1 KB of JSON: `{ id: 1, name: "Rex", owner: { city: "Oslo" }, visits: […] }`.
pub struct Nginx {
    pub url: String,
    folder: TempDir,
    _process: Running,
}

fn visit(number: usize) -> Value {
    json!({ "id": number, "reason": "Yearly check-up and vaccination", "price": 42.5, "paid": true, "tags": ["routine", "clinic"] })
}

/// A record with this many visits, of about 105 bytes each.
pub fn record(visits: usize) -> String {
    let visits: Vec<String> = (0..visits).map(|number| visit(number).to_string()).collect();
    format!(r#"{{"id":1,"name":"Rex","visits":[{}],"owner":{{"city":"Oslo"}}}}"#, visits.join(","))
}

impl Nginx {
    pub fn start(program: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path .;"))
            .join(" ");
        let configuration = format!(
            "daemon off; master_process off; pid nginx.pid; events {{ worker_connections 4096; }}
            http {{
                access_log off; sendfile on; keepalive_requests 100000000; default_type application/json; {temporary}
                server {{ listen {address}; location / {{ return 200 '{}'; }} location /files/ {{ alias ./; }} }}
            }}",
            record(9)
        );
        std::fs::write(folder.path().join("nginx.conf"), configuration).unwrap();
        let process = Running::start(
            Command::new(program).args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path()),
        );
        wait_until("nginx listens", || TcpStream::connect(address).is_ok());
        Self { url: format!("http://{address}"), folder, _process: process }
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }

    /// Serves `content` at the URL that is returned.
    pub fn serve(&self, name: &str, content: &str) -> String {
        std::fs::write(self.path(name), content).unwrap();
        format!("{}/files/{name}", self.url)
    }
}
