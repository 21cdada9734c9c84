//! One case for each task. With `AI_EVAL_LIVE=1` the model of `TESTPION_AI_*` answers in place of the
//! script, and a scorecard is printed; `AI_EVAL_TASKS=a,b` keeps it to some tasks.

use serde_json::{Value, json};
use testpion_assist::Task;
use testpion_tests::Project;

use super::{checks, pet_project, use_mock};

/// Their cases need a failed run, a flaky test or a collection, and stand with those features' tests.
const TESTED_ELSEWHERE: [&str; 4] =
    ["triage-run", "analyze-flaky", "summarize-failures", "flow-from-collection"];

const FILE: &str = "name: The pet\ntests:\n  - id: read\n    url: {{baseUrl}}/pet\n    assertions:\n      - { type: status, expected: 200 }\n";
const TOOLSET: &str = "name: Pets\ntools:\n  - { name: find, description: Finds a pet, inputSchema: { type: object }, responses: [{ json: { id: 7 } }] }\n";
const TOOL: &str = r#"{"tool": {"name": "find_pet", "inputSchema": {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}}}"#;
const SPEC: &str = "openapi: 3.1.0\ninfo: { title: Zoo, version: '1' }\npaths:\n  /owners:\n    get: { responses: { '404': { description: none } } }\n";

/// A task's arguments, something that its prompt must hold, and a good answer.
fn case(task: &str) -> (Vec<&'static str>, &'static str, Value) {
    let (on_pet, text) = (vec!["--item", "test:pet.yaml:pet"], json!("It is **fine**."));
    let file = json!({"summary": "Reads the pet.", "yaml": FILE});
    match task {
        "explain-response" | "explain-exchange" | "explain-test-failure" => (on_pet, r#""name":"Rex""#, text),
        "explain-timing" => (on_pet, "waitMs", text),
        "explain-test-history" => (vec!["--item", "test-case:tests/pet.yaml#pet"], "history", text),
        "analyze" => (vec!["--item", "run:last"], r#""passed":1"#, text),
        "free" => (vec!["-q", "What does a 409 mean?"], "409", text),
        "triage-attention" => (vec![], "unknown check type", text),
        "fix-openapi-lint" => (
            vec!["--item", "spec:specs/zoo.yaml"],
            "/owners",
            json!({"fixes": [{"id": "p1", "pointer": "/paths/~1owners/get/responses/200", "yaml": "description: The owners"}]}),
        ),
        "write-commit-message" => (
            vec!["--context", r#"{"changes": [{"file": "tests/pet.yaml", "change": "added"}]}"#],
            "added",
            json!({"subject": "Test the pet", "body": ""}),
        ),
        "generate-request" => (
            vec!["-q", "Add a cat named Miso to /pets"],
            "baseUrl",
            json!({"name": "Add", "method": "POST", "url": "{{baseUrl}}/pets", "headers": [], "body": "{\"name\": \"Miso\"}"}),
        ),
        "generate-args" => (vec!["--context", TOOL], "find_pet", json!({"json": "{\"id\": 7}"})),
        "generate-mock-data" => (
            vec![
                "--context",
                r#"{"schema": {"type": "array", "items": {"type": "string"}}}"#,
                "-q",
                "Pet names",
            ],
            "array",
            json!({"json": "[\"Rex\"]"}),
        ),
        "generate-assertions" => (
            on_pet,
            "existingChecks",
            checks(&[("equals", "$.name", json!("Rex")), ("type", "$.id", json!("number"))]),
        ),
        "generate-pm-tests" => (
            on_pet,
            "tp.response:",
            json!({"tests": [{"name": "name", "code": "tp.expect(tp.response.json().name).to.equal('Rex');"}]}),
        ),
        "generate-test" | "design-flow" => (vec!["-q", "GET /pet answers 200"], "dependsOn", file),
        "suggest-coverage-tests" => (vec!["--item", "spec:specs/zoo.yaml"], "/owners", file),
        "generate-query" => (
            vec![
                "--context",
                r#"{"schema": "type Query { pet: Pet } type Pet { name: String }"}"#,
                "-q",
                "The pet's name",
            ],
            "type Pet",
            json!({"query": "{ pet { name } }", "variables": ""}),
        ),
        "design-toolset" => {
            (vec!["-q", "Look up pets"], "inputSchema", json!({"summary": "One tool.", "yaml": TOOLSET}))
        }
        _ => (
            vec!["--context", r#"{"findings": [{"name": "GET /pet answered 500 after 9 s"}]}"#],
            "answered 500",
            text,
        ),
    }
}

fn is_sound(output: &Value) -> bool {
    let verified = |item: &Value| item["verdict"]["level"] == "verified";
    output["answer"].as_str().is_some_and(|text| !text.is_empty())
        || output["proposal"]["items"].as_array().is_some_and(|items| items.iter().any(verified))
}

fn prepare(project: &Project) {
    project.run(&["test"]).exits(0);
    project.run(&["test"]).exits(0);
    project
        .write("specs/zoo.yaml", SPEC)
        .write("tests/slip.yaml", "url: /a\nassertions: [{ type: equal }]\n");
}

#[test]
fn every_task_has_a_prompt_that_holds_its_subject_and_takes_a_good_answer() {
    let (_api, project) = pet_project();
    prepare(&project);
    assert_eq!(project.run(&["ai", "tasks", "--json"]).data()["tasks"].as_array().unwrap().len(), 30);
    for task in Task::all().map(Task::info).filter(|task| !TESTED_ELSEWHERE.contains(&task.id)) {
        let (arguments, in_prompt, answer) = case(task.id);
        use_mock(&project, &[answer]);
        let command = [&["ai", "run", task.id], &arguments[..]].concat();
        project
            .run(&[&command[..], &["--dry-run"]].concat())
            .exits(0)
            .says(in_prompt)
            .says("Nothing was sent");
        let output = project.run(&[&command[..], &["--json"]].concat()).exits(0).data();
        assert!(
            is_sound(&output) && output["repairs"] == 0 && output["proposal"].is_object() == task.proposes,
            "{output:#}"
        );
    }
}

#[test]
fn a_real_model_is_scored_when_asked_for() {
    if std::env::var_os("AI_EVAL_LIVE").is_none() {
        return eprintln!("skipped: set AI_EVAL_LIVE=1 and TESTPION_AI_PROVIDER to score a real model");
    }
    let (_api, project) = pet_project();
    prepare(&project);
    let wanted = std::env::var("AI_EVAL_TASKS").ok();
    let is_wanted = |id: &str| {
        !TESTED_ELSEWHERE.contains(&id)
            && wanted.as_ref().is_none_or(|wanted| wanted.split(',').any(|task| task == id))
    };
    let mut sound = 0;
    for task in Task::all().map(Task::info).filter(|task| is_wanted(task.id)) {
        let mut command =
            project.command(&[&["ai", "run", task.id, "--json"], &case(task.id).0[..]].concat());
        command.envs(
            std::env::vars()
                .filter(|(name, _)| name.starts_with("TESTPION_AI_") || name.ends_with("_API_KEY")),
        );
        let envelope: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        let (output, error) =
            (&envelope["data"], envelope["errors"][0]["message"].as_str().unwrap_or_default());
        sound += usize::from(is_sound(output));
        let verdict = if is_sound(output) { "usable" } else { "unusable" };
        eprintln!(
            "{:<24} {verdict:<9} {} repairs, {} tokens {error}",
            task.id, output["repairs"], output["usage"]["tokens"]["totalTokens"]
        );
    }
    assert!(sound > 0, "the model gave no usable answer");
}
