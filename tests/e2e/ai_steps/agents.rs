use serde_json::json;

use super::{failed, scripted};

#[test]
fn a_mock_tool_answers_from_its_arguments_and_wrong_calls_show() {
    let rules = json!([
        {"match": "find", "toolCall": {"name": "search", "arguments": {"pet": "{{Rex}}"}}},
        {"match": "vague", "toolCall": {"name": "search", "arguments": {}}},
        {"match": "invent", "toolCall": {"name": "erase", "arguments": {}}}
    ]);
    let test = r#"
defaults:
  type: agent
  model: scripted
  tools: [{ name: search, inputSchema: { required: [pet] }, result: "found {{args.pet}}" }]
  assertions: [{ type: tool-args-valid }, { type: allowed-tools, expected: [search] }]
tests:
  - { name: Right, input: find him }
  - { name: Vague, input: be vague }
  - { name: Inventive, input: invent one }
  - { name: Hurried, input: find him, maxSteps: 1 }
"#;
    let project = scripted(rules, test);
    project.run(&["test"]).exits(1);
    let right = project.result("Right");
    assert_eq!(
        (&right["status"], &right["output"]),
        (&json!("passed"), &json!("Based on the tool result: found {{Rex}}"))
    );
    assert_eq!(right["metadata"]["toolCalls"][0]["tool"], "search");
    assert_eq!(failed(&project.result("Vague")), ["tool-args-valid"]);
    assert!(failed(&project.result("Inventive")).contains(&"allowed-tools"));
    assert_eq!(failed(&project.result("Hurried")), ["maxSteps"]);
}

#[test]
fn mcp_tools_are_called_under_the_production_guard() {
    let test = r#"
defaults: { type: agent, model: scripted, mcp_servers: [{ mockFile: shop.mcp-mock.yaml }] }
tests:
  - { name: Reads, input: use stock, assertions: [{ type: equals, path: $.packs, expected: 12 }] }
  - { name: Writes, input: use order }
"#;
    let tools = "tools:\n\
                 - { name: stock, annotations: { readOnlyHint: true }, responses: [{ json: { packs: 12 } }] }\n\
                 - { name: order, responses: [{ text: ordered }] }";
    let project = scripted(json!([]), test);
    project.write("shop.mcp-mock.yaml", tools).environment("Live", true, &[]);
    project.run(&["test", "-e", "Live"]).exits(1).says("needs confirmation: the tool order");
    assert_eq!(project.result("Reads")["status"], "passed");
    project.run(&["test", "-e", "Live", "--allow-production"]).exits(0);
}

#[test]
fn a_row_says_which_tools_to_call() {
    let rules =
        json!([{"match": "find", "toolCall": {"name": "search", "arguments": {"pet": "Rex", "age": 3}}}]);
    let test = "{ type: agent, model: scripted, tools: [{ name: search }], dataset: { path: rows.csv } }";
    let project = scripted(rules, test);
    let rows = "input,should_call,should_not_call\nfind,\"search(pet=Rex, age=3)\",erase\nfind,search(pet=Tom),search\n";
    project.write("tests/rows.csv", rows).run(&["test"]).exits(1).says("1 passed");
    let results = project.results();
    let wrong: Vec<_> = results.iter().flat_map(failed).collect();
    assert_eq!(wrong, ["should_call search(pet=Tom)", "should_not_call search"]);
}
