//! `llm`, `rag` and `agent` steps, and the checks that score an answer.

mod agents;
#[cfg(feature = "gui")]
mod lab;
mod scores;

use std::sync::{Arc, Mutex};

use axum::Json;
use serde_json::{Value, json};
use testpion_tests::{Project, Server};

/// A workspace with this test file, whose provider `scripted` answers by these rules.
fn scripted(rules: Value, test: &str) -> Project {
    let project = Project::new();
    let headers = json!([{"key": "x-mock-rules", "value": rules.to_string()}]);
    let providers = json!({"providers": [{"id": "scripted", "kind": "mock", "headers": headers}]});
    project.write("providers.json", providers.to_string()).write("tests/ai.yaml", test);
    project
}

/// A workspace whose provider `wire` is a server that always answers `text`, and the bodies that it got.
fn served(text: &'static str, test: &str) -> (Project, Server, Arc<Mutex<Vec<Value>>>) {
    let bodies = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&bodies);
    let server = Server::start(axum::Router::new().fallback(async move |Json(body): Json<Value>| {
        log.lock().unwrap().push(body);
        Json(json!({
            "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 11, "completion_tokens": 4}
        }))
    }));
    let project = Project::new();
    let provider =
        json!({"id": "wire", "kind": "openai-compatible", "baseUrl": server.url, "defaultModel": "small"});
    project
        .write("providers.json", json!({"providers": [provider]}).to_string())
        .write("tests/ai.yaml", test);
    (project, server, bodies)
}

/// The names of a result's checks that did not pass.
fn failed(result: &Value) -> Vec<&str> {
    let checks = result["checks"].as_array().unwrap().iter();
    checks.filter(|check| check["passed"] == false).map(|check| check["name"].as_str().unwrap()).collect()
}

#[test]
fn a_step_sets_the_reasoning_effort_and_other_options() {
    let test = "
        type: llm
        model: { provider: wire, reasoningEffort: high, options: { verbosity: low, metadata: { run: 7 } } }
        prompt: Say yes
        expected: yes please";
    let (project, _server, bodies) = served("yes please", test);
    project.run(&["lint-tests"]).exits(0).never_says("warning:");
    project.run(&["test"]).exits(0);
    let sent = bodies.lock().unwrap().remove(0);
    assert_eq!(
        json!([sent["reasoning_effort"], sent["verbosity"], sent["metadata"]]),
        json!(["high", "low", {"run": 7}])
    );
}

#[test]
fn the_ai_tests_of_the_example_pass_offline() {
    let project = Project::example("http://127.0.0.1:4010");
    let summary = project.run(&["test", "tests/ai", "--json"]).exits(0).data()["summary"].take();
    assert_eq!((&summary["passed"], &summary["scores"]["llm-judge"]["mean"]), (&json!(5), &json!(0.9)));
    let report = project.read(format!("runs/{}/report.html", project.last_run_id()));
    assert!(
        ["groundedness", "ai-judge", "Scripted mock/receptionist", "It greets the owner", "Tool calls"]
            .iter()
            .all(|part| report.contains(part))
    );
}

#[test]
fn a_prompt_is_sent_as_written_with_its_settings() {
    let test = r#"
name: Ask
model: { provider: wire, name: org/big, temperature: "{{heat}}", seed: 7 }
prompt: { system: Be brief., template: "Greet {{who}}" }
variables: { who: "Ann \\{{x}}" }
limits: { tokens: 15, output_tokens: 3 }
assertions: [{ type: equals, path: $.to, expected: Ann }]
extract: { greeted: $.to }
"#;
    let (project, _server, bodies) = served("Sure:\n```json\n{\"to\": \"Ann\"}\n```", test);
    project.run(&["test", "--var", "heat=0.5"]).exits(1);
    let sent = bodies.lock().unwrap().remove(0);
    let messages =
        json!([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Greet Ann {{x}}"}]);
    assert_eq!(
        (&sent["model"], &sent["temperature"], &sent["messages"]),
        (&json!("org/big"), &json!(0.5), &messages)
    );
    let result = project.result("Ask");
    assert_eq!(failed(&result), ["limits.output_tokens"]);
    assert_eq!(
        (&result["tokens"]["totalTokens"], &result["variables"]["greeted"]),
        (&json!(15), &json!("Ann"))
    );
}

#[test]
fn each_row_is_held_to_its_own_expected_answer() {
    let rules = json!([{"match": "France", "response": " PARIS\n"}, {"match": "six", "response": "42"}]);
    let project = scripted(rules, "{ name: Quiz, type: llm, model: scripted, dataset: ../quiz.csv }");
    project.write(
        "quiz.csv",
        "id,Input,EXPECTED\na,Capital of France?,Paris\nb,six times seven,42\nc,Capital of Peru?,Lima\n",
    );
    project.run(&["test"]).exits(1);
    assert_eq!(
        ["a", "b", "c"].map(|row| project.result(&format!("Quiz [{row}]"))["status"].take()),
        ["passed", "passed", "failed"]
    );
}

#[test]
fn a_reference_column_of_another_name_is_not_passed_over() {
    let project =
        scripted(json!([]), "{ type: llm, model: mock, dataset: [{ input: Hi, expected_output: Bye }] }");
    project.run(&["test"]).exits(1).says("add `expectedField: expected_output`");
}

#[test]
fn json_within_an_answer_hides_none_of_its_text() {
    let rules = json!([{"match": ".", "response": "The code is swordfish. {\"ok\": true} ```[1]```"}]);
    let test = r#"
defaults: { model: scripted, prompt: Go }
tests:
  - { name: Text, assertions: [{ type: not-contains, expected: swordfish }, { type: no-leak, values: swordfish }] }
  - { name: Shape, responseFormat: { schema: { type: object, required: [name] } } }
"#;
    let project = scripted(rules, test);
    project.run(&["test"]).exits(1);
    assert_eq!(failed(&project.result("Text")), ["not-contains", "no-leak"]);
    assert_eq!(failed(&project.result("Shape")), ["responseFormat"]);
}

#[test]
fn mistakes_are_errors_and_never_reach_the_mock() {
    let test = "- { prompt: Hi, model: gpt-4o }\n\
                - { prompt: Hi, model: mock, limits: { latency: 5 } }\n\
                - { prompt: Hi, model: { temperature: warm } }\n\
                - { prompt: Hi }\n\
                - { prompt: Hi, model: { name: gpt-4o } }\n\
                - { type: rag, question: Why?, contexts: [Because.] }";
    let output = scripted(json!([]), test).run(&["test"]).exits(1).says("6 errors").says("names no model");
    output
        .says("unknown provider \"gpt-4o\"")
        .says("`latency` is not a key of `limits`")
        .says("warm is not")
        .says("needs `answer`");
}

#[test]
fn broken_providers_fail_only_the_steps_that_need_one() {
    let project = scripted(
        json!([]),
        "- { name: Note, type: log, message: Hi }\n- { name: Ask, model: mock, prompt: Hi }",
    );
    project.write("providers.json", "{ broken").run(&["test"]).exits(1).says("providers.json");
    assert_eq!(["Note", "Ask"].map(|name| project.result(name)["status"].take()), ["passed", "error"]);
}

#[test]
fn local_only_binds_a_test_too() {
    let project = scripted(json!([]), "{ prompt: Hi, model: claude_code }");
    project
        .env("TESTPION_AI_LOCAL_ONLY", "1")
        .env("PATH", "")
        .run(&["test"])
        .exits(1)
        .says("Local only is on");
}

#[test]
fn a_slow_model_ends_at_the_timeout() {
    let project = Project::new();
    let slow =
        json!({"id": "slow", "kind": "mock", "headers": [{"key": "x-mock-latency-ms", "value": "600000"}]});
    project.write("providers.json", json!({"providers": [slow]}).to_string());
    project
        .write("tests/ai.yaml", "{ prompt: Hi, model: slow, timeout: 20 }")
        .run(&["test"])
        .exits(1)
        .says("timed out");
}
