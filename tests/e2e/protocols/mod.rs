//! GraphQL, gRPC, WebSocket, Socket.IO, MQTT and MCP steps.

mod graphql;
mod grpc;
mod interop;
mod mcp;
mod messages;

use serde_json::Value;
use testpion_tests::{Demo, Project};

fn example() -> (Project, Demo) {
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    let mut manifest = project.read_json("workspace.json");
    manifest["variables"] = serde_json::json!([{ "key": "baseUrl", "value": demo.url() }]);
    project.write("workspace.json", manifest.to_string());
    (project, demo)
}

/// Runs one step that must fail a check whose message holds `text`.
#[track_caller]
fn fails(project: &Project, yaml: &str, text: &str) -> Value {
    project.write("tests/case.yaml", yaml).run(&["test", "tests/case.yaml"]).exits(1).says(text);
    let result = project.results().remove(0);
    assert_eq!(result["status"], "failed", "{result:#}");
    result
}

#[test]
fn the_examples_pass() {
    let (project, _demo) = example();
    project.run(&["test", "tests/protocols"]).exits(0);
    assert_eq!(project.results().len(), 13);
}

#[test]
fn production_lets_only_reads_through() {
    let (project, demo) = example();
    project.environment(
        "Live",
        true,
        &[("baseUrl", &demo.url()), ("broker", &demo.url().replace("http", "mqtt"))],
    );
    project.write(
        "tests/case.yaml",
        r#"
- { name: read 1, type: graphql, url: "{{baseUrl}}/graphql", query: "{ treatments { code } } # mutation" }
- { name: read 2, type: grpc, target: "{{baseUrl}}", method: Prices/GetTreatment, message: { code: x-ray } }
- { name: read 3, type: websocket, url: "{{baseUrl}}/ws", events: 1 }
- { name: read 4, type: mcp, server: Clinic, tool: get_treatment, args: { code: x-ray } }
- { name: read 5, type: websocket, url: "{{baseUrl}}/ws", send: hello, events: 2, safe: true }
- { name: write 6, type: graphql, url: "{{baseUrl}}/graphql", vars: { verb: mutation }, query: '{{verb}} { book(code: "x-ray") { position } }' }
- { name: write 7, type: grpc, target: "{{baseUrl}}", method: Prices/Estimate, message: [] }
- { name: write 8, type: websocket, url: "{{baseUrl}}/ws", send: hello, events: 1 }
- { name: write 9, type: socketio, url: "{{baseUrl}}", send: { event: hello }, events: 1 }
- { name: write 10, type: mqtt, url: "{{broker}}", publish: { topic: a } }
- { name: write 11, type: mcp, server: Clinic, tool: book_treatment, args: { code: x-ray } }
"#,
    );
    project.run(&["test", "tests/case.yaml", "-e", "Live"]);
    assert_eq!(project.results().len(), 11);
    for result in project.results() {
        if result["name"].as_str().unwrap().starts_with("read") {
            assert_eq!(result["status"], "passed", "{result:#}")
        } else {
            assert_eq!(result["error"]["kind"], "needs-confirmation", "{result:#}")
        }
    }
    project.run(&["test", "tests/case.yaml", "-e", "Live", "--allow-production"]).exits(0);
}
