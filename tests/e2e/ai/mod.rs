//! The assistant, from the terminal and the window, against models that the tests script.

mod flows;
mod golden;
mod privacy;
mod proposals;
mod setup;
#[cfg(feature = "gui")]
mod window;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::routing::{get, post};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use testpion_llm::{AiSettings, ModelRef, Provider};
use testpion_tests::{Project, Server};

/// An OpenAI-compatible server that keeps what it is sent, and gives its answers in turn.
struct Recorder {
    server: Server,
    received: Arc<Mutex<Vec<Value>>>,
}

impl Recorder {
    /// Also makes it the project's assistant. The last answer repeats.
    fn start(project: &Project, answers: &[Value]) -> Self {
        let received = Arc::new(Mutex::new(Vec::new()));
        let (log, answers) = (Arc::clone(&received), answers.to_vec());
        let complete = async move |Json(request): Json<Value>| {
            let mut log = log.lock();
            let answer = answers[log.len().min(answers.len() - 1)].clone();
            log.push(request);
            let message = json!({"content": testpion_format::lenient::into_text(answer)});
            Json(
                json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}),
            )
        };
        let models = async || Json(json!({"data": [{"id": "tiny"}]}));
        let server = Server::start(
            Router::new().route("/v1/chat/completions", post(complete)).route("/v1/models", get(models)),
        );
        use_provider(
            project,
            json!({"id": "lab", "name": "Lab", "kind": "openai-compatible", "baseUrl": server.url, "defaultModel": "tiny"}),
        );
        Self { server, received }
    }

    fn received(&self) -> Vec<Value> {
        self.received.lock().clone()
    }
}

fn use_provider(project: &Project, provider: Value) {
    let assistant = ModelRef { provider: provider["id"].as_str().unwrap().into(), model: String::new() };
    project.write("providers.json", json!({"providers": [provider]}).to_string());
    let address = serde_json::from_value::<Provider>(provider).unwrap().address();
    project
        .home()
        .update_settings(|settings: &mut AiSettings| {
            settings.chosen_at.insert(assistant.provider.clone(), address);
            (settings.enabled, settings.assistant) = (true, assistant)
        })
        .unwrap();
}

/// Makes the offline mock the assistant, with these answers in turn.
pub fn use_mock(project: &Project, answers: &[Value]) {
    let rules = json!([{"match": "", "responses": answers}]).to_string();
    use_provider(
        project,
        json!({"id": "offline", "name": "Offline mock", "kind": "mock", "headers": [{"key": "x-mock-rules", "value": rules}]}),
    );
}

const PET_TEST: &str = "tests:\n  # Rex is in every environment.\n  - id: pet\n    url: \"{{baseUrl}}/pet\"\n    assertions:\n      - { type: status, expected: 200 }\n";

/// A test file and a saved request for an API whose `visits` grows with each request.
fn pet_project() -> (Server, Project) {
    let visits = Arc::new(AtomicU32::new(0));
    let pet = async move || {
        Json(
            json!({"id": 7, "name": "Rex", "visits": visits.fetch_add(1, Ordering::Relaxed) + 1, "tags": ["dog"]}),
        )
    };
    let api = Server::start(Router::new().route("/pet", get(pet)));
    let project = Project::with_base_url(&api.url);
    let request = json!({"id": "pet", "name": "Get the pet", "kind": "http", "request": {"url": "{{baseUrl}}/pet"}, "testScript": "// mine"});
    project.write("tests/pet.yaml", PET_TEST).write(
        "collections/zoo.json",
        format!("{:#}", json!({"id": "zoo", "name": "Zoo", "items": [request]})),
    );
    (api, project)
}

fn checks(checks: &[(&str, &str, Value)]) -> Value {
    json!({"checks": checks.iter().map(|(kind, path, expected)| json!({"path": path, "type": kind, "expected": expected})).collect::<Vec<_>>()})
}
