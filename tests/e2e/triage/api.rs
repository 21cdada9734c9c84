//! A small API whose answers a test sets, in another style than the demo's.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::{Method, StatusCode, Uri};
use axum::{Json, Router};
use serde_json::{Value, json};
use testpion_tests::{Project, Server};

#[derive(Default)]
pub struct State {
    /// By method and path. They outrank the built-in routes.
    pub answers: HashMap<String, (u16, Value)>,
    /// What `POST /users` made and `DELETE /users/NAME` removes.
    pub users: HashSet<String>,
    pub deletes_nothing: bool,
    /// How long a new user stays out of `GET /users/NAME`.
    pub lag: Duration,
    created: Option<Instant>,
}

impl State {
    fn answer(&mut self, method: &Method, path: &str, body: &str) -> (u16, Value) {
        let name = path.strip_prefix("/users/").unwrap_or_default();
        let is_visible =
            self.users.contains(name) && self.created.is_none_or(|time| time.elapsed() >= self.lag);
        match (self.answers.get(&format!("{method} {path}")), method.as_str()) {
            (Some(answer), _) => answer.clone(),
            (_, "POST") => {
                let name =
                    serde_json::from_str::<Value>(body).unwrap()["username"].as_str().unwrap().to_owned();
                self.created = Some(Instant::now());
                if self.users.insert(name.clone()) {
                    return (201, json!({ "username": name }));
                }
                (400, json!({ "username": ["A user with that username already exists."] }))
            }
            (_, "DELETE") if self.deletes_nothing || self.users.remove(name) => (200, json!({})),
            (_, "GET") if is_visible => (200, json!({ "username": name })),
            _ => (404, json!({ "detail": "Not found." })),
        }
    }
}

pub struct Api {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

impl Api {
    /// With a workspace that has `tests` as its one file.
    pub fn with(tests: &str) -> (Self, Project) {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = Arc::clone(&state);
        let server = Server::start(Router::new().fallback(move |method: Method, uri: Uri, body: String| {
            let (status, body) = shared.lock().unwrap().answer(&method, uri.path(), &body);
            async move { (StatusCode::from_u16(status).unwrap(), Json(body)) }
        }));
        let project = Project::with_base_url(&server.url);
        project.write(FILE, tests);
        (Self { server, state }, project)
    }

    pub fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn answer(&self, request: &str, status: u16, body: Value) {
        self.state().answers.insert(request.to_owned(), (status, body));
    }
}

pub const FILE: &str = "tests/a.yaml";

/// Creates a user, reads it, and deletes it.
pub const USERS: &str = "tests:
  - { id: add, method: POST, url: '{{baseUrl}}/users', json: { username: qa-bot }, extract: { user: $.username }, checks: [{ type: status, expected: 201 }] }
  - { id: read, dependsOn: add, url: '{{baseUrl}}/users/{{user}}', checks: [{ type: status }] }
  - { id: drop, finally: true, method: DELETE, url: '{{baseUrl}}/users/{{user}}' }
";

pub const LABELS: &str =
    "id: labels\nurl: '{{baseUrl}}/labels'\nchecks:\n  - { type: equals, path: $.count, expected: 2 }\n";

/// A list with one label of each owner.
pub fn labels(owners: &[&str]) -> Value {
    let rows: Vec<Value> = owners
        .iter()
        .enumerate()
        .map(|(id, owner)| json!({ "id": id, "name": format!("Label {id}"), "organization": owner }))
        .collect();
    json!({ "count": rows.len(), "results": rows })
}

pub fn triage(project: &Project, flags: &[&str]) -> Value {
    project.run(&[&["ai", "triage", "--json"], flags].concat()).exits(0).data()
}

pub fn ticked(triage: &Value) -> Vec<&Value> {
    triage["proposal"]["items"].as_array().unwrap().iter().filter(|item| item["ticked"] == true).collect()
}
