//! A definition's tabs and its mock, as tools of the MCP server.

use serde_json::json;
use testpion_tests::Project;

use crate::mcp_server::{Agent, User};

#[test]
fn an_agent_reads_lints_compares_mocks_and_covers_a_definition() {
    const SPEC: &str = "specs/clinic.yaml";
    let project = Project::example("http://127.0.0.1:1");
    project.write("specs/next.yaml", project.read(SPEC).replace("  /health:", "  /status:"));
    let agent = Agent::start(&project, &[], User::default());
    let overview = agent.call("preview_definition", json!({ "spec": SPEC }));
    assert!(overview.to_string().contains("/patients"), "{overview}");
    let lint = agent.call("openapi_lint", json!({ "specs": [SPEC] }));
    assert!(lint.to_string().contains("\"problems\":[]"), "{lint}");
    let diff = agent.call("openapi_diff", json!({ "old": SPEC, "new": "specs/next.yaml" }));
    assert_eq!(diff["breaking"][0]["kind"], "operation-removed", "{diff}");

    let mock = agent.call("start_mock", json!({ "spec": SPEC, "stateful": true }));
    let url = mock["url"].as_str().unwrap_or_else(|| panic!("{mock}"));
    project.write("tests/mocked.yaml", format!("url: {url}/health\nassertions: [{{ type: status }}]"));
    let run = || agent.call("run_tests", json!({ "paths": ["mocked.yaml"] }))["summary"]["passed"].clone();
    assert_eq!(run(), 1);
    assert_eq!(agent.call("api_coverage", json!({ "spec": SPEC }))["summary"]["covered"], 1);
    assert_eq!(agent.call("stop_mock", mock.clone()), mock);
    assert_eq!(run(), 0);
    assert!(agent.call("stop_mock", mock.clone())["error"].is_object());
}
