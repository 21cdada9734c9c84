//! `testpion mcp-server`, through the official SDK's client.

use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequestParams, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ProtocolVersion,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RequestContext, RunningService};
use rmcp::transport::TokioChildProcess;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use testpion_tests::{Demo, Project};

/// Answers each question with the next of `answers`; with none, it says that it cannot ask.
#[derive(Clone, Default)]
pub struct User {
    pub answers: Arc<Mutex<Vec<ElicitationAction>>>,
    /// Speaks the protocol of 2026, which has no handshake and asks its questions in replies.
    pub is_stateless: bool,
}

impl ClientHandler for User {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.capabilities.elicitation = (!self.answers.lock().unwrap().is_empty()).then(Default::default);
        config
    }

    async fn create_elicitation(
        &self,
        _: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(ElicitResult::new(self.answers.lock().unwrap().remove(0)))
    }
}

pub struct Agent {
    client: RunningService<RoleClient, User>,
    runtime: tokio::runtime::Runtime,
}

impl Agent {
    pub fn start(project: &Project, flags: &[&str], user: User) -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let command = tokio::process::Command::from(project.command(&[&["mcp-server"], flags].concat()));
        let lifecycle = if user.is_stateless {
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
        } else {
            ClientLifecycleMode::Initialize
        };
        let client = runtime.block_on(async {
            user.serve_with_lifecycle(TokioChildProcess::new(command).unwrap(), lifecycle).await.unwrap()
        });
        Self { client, runtime }
    }

    pub fn tools(&self) -> Vec<rmcp::model::Tool> {
        self.runtime.block_on(self.client.list_all_tools()).unwrap()
    }

    /// The reply, which has `error` when the call failed.
    pub fn call(&self, tool: &'static str, arguments: Value) -> Value {
        let call = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().cloned().unwrap());
        match self.runtime.block_on(self.client.call_tool(call)) {
            Ok(reply) => reply.structured_content.unwrap(),
            Err(error) => json!({ "error": { "message": error.to_string() } }),
        }
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        drop(self.runtime.block_on(self.client.close()));
    }
}

fn agent(flags: &[&str]) -> (Demo, Project, Agent) {
    let demo = Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    project.environment("Live", true, &[("apiKey", "k3y-in-the-file")]);
    let agent = Agent::start(&project, flags, User::default());
    (demo, project, agent)
}

#[test]
fn an_agent_writes_runs_and_reads_a_test() {
    let (_demo, _project, agent) = agent(&[]);
    let text = "name: Down\nurl: '{{baseUrl}}/status/503'\nwhen: true\nassertions: [{ type: status }]\n";
    let written = agent.call("write_test", json!({ "path": "a.yaml", "text": text }));
    assert_eq!(
        (&written["path"], &written["problems"][0]["line"]),
        (&json!("tests/a.yaml"), &json!(3)),
        "{written}"
    );
    assert_eq!(agent.call("list_tests", json!({}))["files"][0]["steps"], json!(["a:down"]));
    let run = agent.call("run_tests", json!({ "paths": ["a.yaml"] }));
    assert_eq!(
        (&run["summary"]["failed"], &run["failures"][0]["key"]),
        (&json!(1), &json!("tests/a.yaml#a:down")),
        "{run}"
    );
    assert_eq!(
        agent.call("get_result", json!({ "test": run["failures"][0]["key"] }))["checks"][0]["actual"],
        503
    );
    assert_eq!(agent.call("list_runs", json!({}))["runs"][0]["trigger"], "mcp");

    assert_eq!(
        agent.call("write_test", json!({ "path": "a.yaml", "text": "url: x" }))["error"]["code"],
        "conflict"
    );
    let read = agent.call("read_test", json!({ "path": "a.yaml" }));
    assert_eq!(read["text"], text);
    assert!(agent.call("write_test", json!({ "path": "a.yaml", "text": "url: x", "hash": read["hash"] }))["error"].is_null());
}

#[test]
fn every_tool_has_a_name_of_its_own_and_an_object_schema() {
    let tools = agent(&[]).2.tools();
    let names: std::collections::BTreeSet<_> = tools.iter().map(|tool| &*tool.name).collect();
    assert_eq!(names.len(), tools.len());
    for tool in &tools {
        assert_eq!(tool.input_schema["type"], "object", "{}", tool.name);
    }
    for name in [
        "lint_tests",
        "save_test",
        "generate_tests",
        "generate_flows",
        "test_history",
        "flaky_tests",
        "run_breakdown",
        "flow_edit",
        "flow_generate",
        "ai_list_tasks",
        "ai_run_task",
        "ai_proposals",
        "ai_apply_proposal",
        "ai_undo_proposal",
        "ai_usage",
        "ai_triage_run",
        "ai_analyze_flaky",
        "ai_attempt_fix",
    ] {
        assert!(names.contains(name), "{name}");
    }
    assert_eq!(agent(&["--profile", "minimal"]).2.tools().len(), 10);
}

#[test]
fn a_read_only_server_neither_offers_nor_runs_the_rest() {
    let (_demo, project, agent) = agent(&["--read-only"]);
    project.write("tests/a.yaml", "expose: { tool: ping }\nurl: '{{baseUrl}}/health'");
    assert!(agent.tools().iter().all(|tool| tool.annotations.as_ref().unwrap().read_only_hint == Some(true)));
    for tool in ["run_tests", "write_test", "ping"] {
        assert!(agent.call(tool, json!({}))["error"]["message"].as_str().unwrap().contains("read-only"));
    }
    assert!(project.run_ids().is_empty());
}

#[test]
fn production_needs_the_flag_on_the_server() {
    for (flags, passed) in [(&["-e", "Live"][..], 0), (&["-e", "Live", "--allow-production"], 1)] {
        let (_demo, project, agent) = agent(flags);
        project.write("tests/a.yaml", "method: POST\nurl: '{{baseUrl}}/echo'");
        assert_eq!(agent.call("run_tests", json!({}))["summary"]["passed"], passed);
    }
}

#[test]
fn replies_are_masked_and_bounded_and_files_stay_under_tests() {
    let (_demo, project, agent) = agent(&[]);
    project.write("tests/a.yaml", "url: '{{baseUrl}}/echo?x=k3y-in-the-file'");
    project.write("tests/large.yaml", format!("url: x\ndescription: {}", "word ".repeat(100_000)));
    let read = agent.call("read_test", json!({ "path": "a.yaml" }));
    assert!(!format!("{read}{}", agent.call("list_environments", json!({}))).contains("k3y-in-the-file"));
    assert_eq!(
        agent.call("write_test", json!({ "path": "a.yaml", "text": read["text"], "hash": read["hash"] }))["error"]
            ["code"],
        "refused"
    );
    let large = agent.call("read_test", json!({ "path": "large.yaml" }));
    assert!(large["cut"].is_string() && large.to_string().len() < 70_000);
    for path in ["../environments/live.json", "tests/../workspace.json", "a.js"] {
        assert_eq!(
            agent.call("write_test", json!({ "path": path, "text": "{}" }))["error"]["code"],
            "refused",
            "{path}"
        );
    }
}

#[test]
fn a_deployed_flow_is_a_tool_with_inputs_and_output() {
    let (_demo, project, agent) = agent(&[]);
    let flow = "defaults: { vars: { pet: Rex } }\noutput: { heard: '{{heard}}' }\ntests:\n  - { url: '{{baseUrl}}/echo', params: { p: '{{pet}}' }, extract: { heard: $.query.p } }\n";
    project.write("tests/greet-pet.yaml", flow).run(&["flow", "deploy", "greet-pet.yaml", "--tool"]).exits(0);
    let tool = agent.tools().into_iter().find(|tool| tool.name == "greet_pet").unwrap();
    assert!(tool.input_schema["properties"]["pet"].is_object());
    assert_eq!(agent.call("greet_pet", json!({}))["output"]["heard"], "Rex");
    assert_eq!(agent.call("greet_pet", json!({ "pet": "Tom" }))["output"]["heard"], "Tom");
}

#[test]
fn applying_a_proposal_waits_for_the_user() {
    let project = Project::new();
    // The operation is reached when it says that it knows no such proposal.
    let apply =
        |agent: &Agent| agent.call("ai_apply_proposal", json!({ "id": "ai-none" }))["error"]["code"].clone();
    for is_stateless in [false, true] {
        let answers = Arc::new(Mutex::new(vec![ElicitationAction::Decline, ElicitationAction::Accept]));
        let agent = Agent::start(&project, &[], User { answers, is_stateless });
        assert_eq!([apply(&agent), apply(&agent)], ["refused", "not-found"], "{is_stateless}");
    }
    assert_eq!(apply(&Agent::start(&project, &[], User::default())), "needs-confirmation");
    assert_eq!(apply(&Agent::start(&project, &["--no-confirm"], User::default())), "not-found");
}
