#![cfg(unix)]

use testpion_tests::{Demo, Project};

use super::Recorder;

const SECRET: &str = "clientSecret=demo-secret";

/// Signs in, adds and reads a patient, waits for a job and deletes the patient.
fn record(project: &Project, demo: &Demo) {
    let recorder = Recorder::start(project, &["record", &demo.url()]);
    let json = "Content-Type: application/json";
    let signed_in = recorder.json(
        &format!("POST /auth/token\n{json}"),
        r#"{"client_id":"demo-client","client_secret":"demo-secret"}"#,
    );
    let headers = format!("{json}\r\nAuthorization: Bearer {}", signed_in["access_token"].as_str().unwrap());
    let patient =
        recorder.json(&format!("POST /patients\n{headers}"), r#"{"name":"Biscuit","species":"dog"}"#);
    let patient = testpion_format::template::display(&patient["id"]).into_owned();
    recorder.send(&format!("GET /patients/{patient}\n{headers}"), "");
    let job = recorder.json(&format!("POST /jobs\n{json}"), r#"{"kind":"report"}"#);
    while recorder.json(&format!("GET /jobs/{}", testpion_format::template::display(&job["id"])), "")["status"]
        != "done"
    {}
    recorder.send(&format!("DELETE /patients/{patient}\n{headers}"), "");
    recorder.stop();
}

#[test]
fn a_recording_becomes_a_flow_that_passes_on_another_server() {
    let (demo, project) = (Demo::start(0).unwrap(), Project::new());
    record(&project, &demo);
    assert!(!project.read("out.har").contains("demo-secret"));
    project
        .run(&["flow", "from-har", "out.har", "--replay"])
        .exits(2)
        .says("needs the value of clientSecret");
    let flow = project
        .run(&["flow", "from-har", "out.har", "--replay", "--var", SECRET, "-e", "Local", "--json"])
        .exits(0)
        .data();
    assert_eq!((&flow["steps"], &flow["proof"]["passed"]), (&6.into(), &6.into()));
    let text = project.read("tests/recorded/out.yaml");
    for part in ["{{baseUrl}}/patients/{{patientId}}", "until:", "path: $.name, expected: Biscuit"] {
        assert!(text.contains(part), "{part} is missing from:\n{text}");
    }
    project.run(&["lint-tests", "-e", "Local"]).exits(0);
    let fresh = Demo::start(0).unwrap();
    project
        .run(&["test", "-e", "Local", "--var", SECRET, "--var", &format!("baseUrl={}", fresh.url())])
        .exits(0);
}

#[test]
fn a_replay_is_guarded_where_a_production_environment_names_the_server() {
    let (demo, project) = (Demo::start(0).unwrap(), Project::new());
    record(&project, &demo);
    project.environment("Live", true, &[("api", &format!("{}/v1", demo.url()))]);
    project
        .run(&["flow", "from-har", "out.har", "--replay", "--var", SECRET])
        .exits(2)
        .says("--allow-production");
    assert!(!project.path("tests/recorded").exists());
}

#[test]
fn a_file_that_is_no_har_is_refused_with_its_place() {
    let project = Project::new();
    project.write("a.har", "{\"log\":\n{\"entries\": 5}}");
    project.run(&["flow", "from-har", "a.har"]).exits(2).says("this is not a HAR file").says("a.har:2");
}
