use serde_json::json;
use testpion_format::{ErrorKind, Remedy};
use testpion_ops::protocols::{ListMcpTools, McpInput, TrustCommand, command_to_trust};
use testpion_ops::{Context, Surface};
use testpion_tests::binary;

use super::{example, fails};
use crate::http::{errors, passes};

fn pharmacy_command() -> serde_json::Value {
    json!({ "command": binary(), "args": ["mcp", "mock", "mocks/pharmacy.mcp-mock.yaml"] })
}

#[test]
fn a_command_and_a_mock_serve_tools_resources_and_prompts() {
    let (project, _demo) = example();
    let tests = r#"
tests:
  - { id: ping, assertions: [{ type: equals, path: $.ok, expected: true }] }
  - { id: tool, tool: { name: check_stock }, args: { medicine: 'a "b"' }, assertions: [{ type: equals, path: $.medicine, expected: 'a "b"' }] }
  - { id: invalid, tool: check_stock, assertions: [{ type: status, expected: error }, { type: contains, expected: medicine }] }
  - { id: resource, resource: "pharmacy://hours", assertions: [{ type: contains, expected: Monday }] }
  - id: prompt
    prompt: { name: label, arguments: { medicine: 7 } }
    assertions: [{ type: contains, path: "$.messages[0].content.text", expected: for 7 }]
"#;
    for server in [pharmacy_command(), json!({ "name": "pharmacy" })] {
        passes(&project, &format!("defaults: {{ type: mcp, server: {server} }}{tests}"));
    }
}

#[test]
fn a_mock_may_compute_its_answer() {
    let (project, _demo) = example();
    project.write(
        "sum.mcp-mock.yaml",
        "tools: [{ name: add, responses: [{ script: 'return { sum: args.a + args.b }' }] }]",
    );
    let call = "server: { mockFile: sum.mcp-mock.yaml }, tool: add, args: { a: 2, b: 3 }";
    passes(&project, &format!("{{ {call}, assertions: [{{ type: equals, path: $.sum, expected: 5 }}] }}"));
}

#[test]
fn a_mock_refuses_arguments_in_its_own_words_or_else_the_schemas() {
    let (project, _demo) = example();
    let script = "if (args.sum === 0) throw new Error('nothing to pay'); return 'paid'";
    let schema = "{ properties: { sum: { minimum: 1 } } }";
    project.write(
        "pay.mcp-mock.yaml",
        format!(r#"tools: [{{ name: pay, inputSchema: {schema}, responses: [{{ script: "{script}" }}] }}]"#),
    );
    for (sum, said) in [(0, "nothing to pay"), (-1, "less than the minimum")] {
        let checks = format!("[{{ type: status, expected: error }}, {{ type: contains, expected: {said} }}]");
        passes(
            &project,
            &format!(
                "{{ server: {{ mockFile: pay.mcp-mock.yaml }}, tool: pay, args: {{ sum: {sum} }}, assertions: {checks} }}"
            ),
        );
    }
}

#[test]
fn an_error_does_not_pass_unnoticed() {
    let (project, _demo) = example();
    fails(&project, "{ server: Clinic, tool: get_treatment, args: { code: haircut } }", "was not found");
    fails(
        &project,
        "{ server: Clinic, tool: nothing, assertions: [{ type: not-contains, expected: password }] }",
        "no tool",
    );
    let result = errors(&project, "{ server: Clinc, tool: a }", "not-found", "no server called");
    assert_eq!(result["error"]["hint"], "did you mean `Clinic`?");
    let broken = json!({ "command": binary(), "args": ["mcp", "mock", "gone.yaml"] });
    errors(&project, &format!("{{ server: {broken}, tool: a }}"), "connect", "gone.yaml");
    errors(&project, "{ server: { url: '{{baseUrl}}/status/401' }, tool: a }", "network", "401");
}

#[test]
fn the_terminal_lists_and_calls_tools() {
    let (project, _demo) = example();
    project.run(&["mcp", "servers"]).exits(0).says("Pharmacy  mocks/pharmacy.mcp-mock.yaml");
    project.run(&["mcp", "tools", "Clinic"]).exits(0).says("get_treatment(code)");
    project.run(&["mcp", "call", "Clinic", "get_treatment", r#"{"code":"x-ray"}"#]).exits(0).says("9500");
    project.run(&["mcp", "call", "Clinic", "get_treatment"]).exits(1);
}

#[test]
fn the_window_asks_once_for_each_command() {
    let (project, _demo) = example();
    let context = Context::new(Some(project.workspace()), project.home(), Surface::App);
    let list = |server| context.call::<ListMcpTools>(McpInput { server, environment: None });
    let error = list(pharmacy_command()).unwrap_err();
    assert!(error.message.ends_with("mcp mock mocks/pharmacy.mcp-mock.yaml"), "{error}");
    let Some(Remedy::TrustCommand(fingerprint)) = error.remedy else { panic!("{error:?}") };
    assert_eq!(context.call::<TrustCommand>("from a record".into()).unwrap_err().kind, ErrorKind::Refused);
    assert!(!command_to_trust(&fingerprint).unwrap().is_empty());
    context.call::<TrustCommand>(fingerprint.clone()).unwrap();
    assert_eq!(list(pharmacy_command()).unwrap()[0].name, "check_stock");

    let mut changed = pharmacy_command();
    changed["env"] = json!({ "MODE": "other" });
    assert_eq!(list(changed).unwrap_err().kind, ErrorKind::NeedsConfirmation);
}
