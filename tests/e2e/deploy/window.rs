use testpion_gui::deploy::Command;
use testpion_tests::{Demo, Project};

use crate::window::Window;

#[test]
fn the_dialog_deploys_a_flow_in_each_way() {
    let demo = Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    project.write("tests/up.yaml", "# Keep me.\nname: Up\nurl: '{{baseUrl}}/status/503'\n");
    let mut window = Window::open(&project);
    window
        .queue(Command::Deploy("tests/up.yaml".into()))
        .click("Add a monitor")
        .sees("The monitor up failed");
    assert_eq!(project.run_ids().len(), 1);
    window.click("Webhook").fill("Webhook secret", "{{hook}}").click("Save the webhook").sees("/hooks/up -H");
    window.click("MCP tool").click("Save the tool").sees("mcpServers");
    let text = project.read("tests/up.yaml");
    assert!(["# Keep me.", "{{hook}}", "tool: up"].iter().all(|part| text.contains(part)), "{text}");
    project.write(".github/workflows/testpion.yml", "mine");
    window.click("CI").fill("Command that starts the API", "make serve").settle();
    // What was typed outlasts a change to the file.
    project.write("tests/up.yaml", text.replace("tool: up", "tool: is_up"));
    window.click("MCP tool").sees("is_up").click("CI");
    window.click("Write the file").click("Replace the existing file").sees("Wrote the pipeline");
    let pipeline = project.read(".github/workflows/testpion.yml");
    assert!(pipeline.contains("testpion test tests/up.yaml") && pipeline.contains("make serve"));
}

#[test]
fn a_monitor_that_came_with_the_workspace_waits_to_be_switched_on() {
    let demo = Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    project.write("tests/up.yaml", "url: '{{baseUrl}}/health'");
    project.write("library/monitors.json", r#"{"folders": [7], "items": [{"id": "m", "name": "Theirs", "data": {"testFile": "tests/up.yaml"}}]}"#);
    let mut window = Window::open(&project);
    window.command("Settings: Monitors").sees("set up elsewhere");
    assert!(project.run_ids().is_empty());
    window.click("Theirs").sees("Passed").sees("100% up in 30 days");
    window.click("Alerts and limits").fill("Highest p95 in ms", "800").click("Save alerts");
    testpion_tests::wait_until("it is saved", || {
        window.sees("Theirs");
        project.read_json("library/monitors.json")["items"][0]["data"]["maxP95Ms"] == 800
    });
    assert_eq!(project.read_json("library/monitors.json")["folders"][0], 7);
    window.click("Pause for a while").click("Pause for 2 hours").sees("Paused until");
    project.run(&["monitor"]).exits(0).says("paused until");
    window.click("Resume now").no_longer_sees("Paused until");
}

#[test]
fn an_arazzo_document_opens_as_a_flow() {
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    project.write("clinic.arazzo.yaml", super::arazzo::WORKFLOWS);
    Window::open(&project)
        .queue(Command::ImportArazzo(Some("clinic.arazzo.yaml".into())))
        .sees("Imported 2 flows");
}
