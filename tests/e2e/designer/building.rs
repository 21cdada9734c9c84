use egui::{Key, vec2};
use testpion_demo::Demo;
use testpion_tests::Project;

use super::{PATH, edges, saved};
use crate::window::Window;

fn name(window: &mut Window, name: &str) {
    window.fill("Name", name).press(Key::Enter).sees(&format!("{name} card")).settle();
}

fn request(window: &mut Window, method: &str, path: &str, status: &str) {
    window
        .click("Method")
        .click(method)
        .fill("URL", &format!("{{{{baseUrl}}}}{path}"))
        .fill("Check expected 1", status);
}

fn bearer(window: &mut Window) {
    window.fill("Headers name 1", "Authorization").fill("Headers value 1", "Bearer {{accessToken}}");
}

#[test]
fn a_whole_flow_is_built_by_pointer_and_keyboard_and_runs_green() {
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    let mut window = Window::open(&project);
    window.ctrl(Key::W).command("New flow (designer)").fill("Name", "flow").press(Key::Enter);

    window.click("Add the first block").choose_block("http", "HTTP request");
    name(&mut window, "Sign in");
    request(&mut window, "POST", "/auth/token", "200");
    window
        .click("Body kind")
        .click("JSON")
        .fill("Request body", r#"{"client_id": "{{clientId}}", "client_secret": "{{clientSecret}}"}"#);
    window.click("Run flow").sees("Sign in: passed").click("Pick values").click("$.access_token");
    assert!(
        window.sees("Check that it exists").texts().iter().all(|text| !text.contains("equals")),
        "a token is no expected value"
    );
    window.click("Extract as accessToken").sees("Extract name 2");

    window.drag_by("Sign in out port", vec2(60.0, 150.0)).choose_block("http", "HTTP request");
    name(&mut window, "Create");
    request(&mut window, "POST", "/jobs", "202");
    bearer(&mut window);
    window.fill("Extract name 1", "jobId").fill("Extract value 1", "$.id");

    window.click("Create card").press(Key::A).choose_block("wait", "Wait until");
    window
        .fill("URL", "{{baseUrl}}/jobs/{{jobId}}")
        .fill("Until if", "$.status == 'done'")
        .fill("Until every", "20ms");

    window.click("Add block").choose_block("cond", "Condition").fill("If", "$.report.patients > 0");
    window.click("Condition true port").choose_block("log", "Log").fill("Message", "job {{jobId}} is done");

    window.click("Add block").choose_block("finally", "Finally").fill("URL", "{{baseUrl}}/health");
    window.ctrl(Key::Enter).sees("6 passed").click("Fit the flow");

    let text = saved(&mut window, &project);
    let expected =
        ["sign-in>create", "create>wait-until", "wait-until>condition", "condition>log true", "log>finally"];
    assert_eq!(edges(&text), expected, "{text}");
    window.sees("until … · ");
    project.run(&["lint-tests", "--strict", PATH]).exits(0);
    project.run(&["test", PATH, "-e", "Development"]).exits(0).says("6 passed");
}
