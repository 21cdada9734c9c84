//! Flows from a collection: the draft, a model's version, and the verifiers.

use axum::Router;
use serde_json::{Value, json};
use testpion_demo::Demo;
use testpion_tests::{Project, Server};

use super::Recorder;

const GENERATE: [&str; 6] = ["flow", "generate", "--collection", "Veterinary API", "--folder", "Patients"];
const FLOW: &str = r#"name: One patient
tests:
  - id: login
    method: POST
    url: "{{baseUrl}}/auth/token"
    body: { client_id: "{{clientId}}", client_secret: "{{clientSecret}}" }
    extract: { accessToken: $.access_token }
  - id: create
    dependsOn: login
    method: POST
    url: "{{baseUrl}}/patients"
    auth: { type: bearer, token: "{{accessToken}}" }
    body: { name: Bo, species: dog }
    extract: { patientId: $.id }
    assertions:
      - { type: status, expected: 201 }
      - { type: equals, path: $.name, expected: Bo }
"#;

fn answer(yaml: &str) -> Value {
    json!({"summary": "A flow.", "yaml": yaml})
}

fn generate(project: &Project, more: &[&str]) -> testpion_tests::Output {
    project.run(&[&GENERATE[..], more].concat())
}

#[test]
fn without_a_model_the_draft_fits_the_mock_and_passes_on_the_real_api() {
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    generate(&project, &["--path", "draft.yaml"])
        .exits(0)
        .says("made without AI")
        .says("10 of 10 requests fit the mock");
    assert!(!project.path("tests/draft.yaml").exists());
    generate(&project, &["--path", "draft.yaml", "--no-ai", "--apply"]).exits(0);
    project.run(&["test", "draft.yaml", "-e", "Development"]).exits(0).says("10 passed");
}

#[test]
fn what_the_verifiers_find_goes_back_to_the_model() {
    let project = Project::example("http://127.0.0.1:1");
    let unordered = FLOW.replace("    dependsOn: login\n", "");
    let answers =
        [unordered, FLOW.replace("$.id", "$.patient.id"), FLOW.to_owned()].map(|yaml| answer(&yaml));
    let model = Recorder::start(&project, &answers);
    generate(&project, &["--apply"]).exits(0).says("2 of 2 requests fit the mock");
    let sent: Vec<_> = model.received().iter().map(Value::to_string).collect();
    assert!(
        sent[0].contains("/auth/token")
            && sent[0].contains("the life of a patient")
            && !sent[0].contains("demo-secret")
    );
    assert!(
        sent[1].contains("`accessToken` is set by `login`, which `create` does not wait for"),
        "{}",
        sent[1]
    );
    assert!(sent[2].contains("`$.patient.id` of step `create` matches nothing"), "{}", sent[2]);
    assert_eq!(project.read("tests/one-patient.yaml"), FLOW);
}

#[test]
fn a_flow_that_stays_wrong_is_not_applied_and_the_draft_is_offered() {
    let project = Project::example("http://127.0.0.1:1");
    // Another file extracts `jobId`, which is no help to a flow that runs alone.
    let _model = Recorder::start(&project, &[answer(&FLOW.replace("name: Bo", "name: \"{{jobId}}\""))]);
    generate(&project, &["--apply"])
        .exits(1)
        .says("nothing sets `jobId`")
        .says("(drafted without AI)")
        .says("Nothing applied");
    assert!(!project.path("tests/one-patient.yaml").exists());
}

#[test]
fn trying_a_flow_calls_no_server_but_the_mock() {
    let real = Server::start(Router::new().fallback(async || "{}"));
    let project = Project::example(&real.url);
    let url = &real.url;
    let yaml = format!(
        "{FLOW}  - {{ id: direct, url: '{url}/health', testScript: \"tp.sendRequest('{url}/script')\", settings: {{ proxy: '{url}' }} }}\n  \
         - {{ id: rows, url: '{{{{baseUrl}}}}/elsewhere', forEach: {{ url: '{url}/rows' }} }}\n  \
         - {{ id: nested, type: flow, file: health.yaml }}\n"
    );
    let _model = Recorder::start(&project, &[answer(&yaml)]);
    generate(&project, &["-e", "Development"])
        .exits(0)
        .says("3 of 4 requests fit the mock")
        .says("no saved example answers it");
    assert_eq!(real.requests(), [""; 0]);
}

#[test]
fn a_lower_privacy_level_sends_neither_the_draft_nor_the_values() {
    let project = Project::example("http://127.0.0.1:1");
    let model = Recorder::start(&project, &[answer(FLOW)]);
    generate(&project, &["--dry-run"]).exits(0).says("Clover");
    generate(&project, &["--dry-run", "--privacy", "metadata"])
        .exits(0)
        .says("/patients")
        .never_says("Clover");
    generate(&project, &["--dry-run", "--privacy", "names"])
        .exits(0)
        .says("Register a patient")
        .never_says("/patients");
    assert!(model.received().is_empty());
}

#[test]
fn a_collection_with_no_records_and_no_examples_still_gives_a_draft() {
    let (_api, project) = super::pet_project();
    project
        .run(&["flow", "generate", "--collection", "Zoo", "--apply"])
        .exits(0)
        .says("no mock")
        .says("in their order");
    project.run(&["lint-tests", "--strict"]).exits(0).says("2 files");
    project.run(&["flow", "generate"]).exits(2);
}

#[cfg(feature = "gui")]
#[test]
fn a_flow_is_reviewed_on_a_canvas_edited_tried_and_saved() {
    use testpion_gui::ShellCommand;

    let project = Project::example("http://127.0.0.1:1");
    let model = Recorder::start(&project, &[answer(FLOW)]);
    let mut window = crate::window::Window::open(&project);
    window.queue(ShellCommand::OpenFlow("tests/health.yaml".into()));
    window.click("Generate with AI").click("From Veterinary API / Patients…").sees("saved requests");
    assert!(model.received().is_empty());
    window.click("Send").sees("AI-generated").sees("create card");

    window.click("YAML").fill("The flow's YAML", &FLOW.replace("$.id", "$.key")).sees("choose Check again");
    window.click("Try on mock").sees("“$.key” of step “create” matches nothing").sees("create: failed");
    let edited = FLOW.replace("Bo", "Mia");
    window
        .click("YAML")
        .fill("The flow's YAML", &edited)
        .click("Check again")
        .sees("2 of 2 requests fit the mock");
    assert!(!project.path("tests/one-patient.yaml").exists());
    window.click("Save the file").sees("Wrote tests/one-patient.yaml").sees("login card");
    assert_eq!(project.read("tests/one-patient.yaml"), edited);
}
