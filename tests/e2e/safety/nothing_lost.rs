use axum::Router;
use axum::body::Body;
use axum::routing::post;
use serde_json::json;
use testpion_tests::{Project, Server};

#[test]
fn an_export_over_its_own_input_keeps_the_secrets_and_any_other_has_none() {
    let project = Project::new();
    let values = json!([
        {"key": "kept", "value": "ONLYCOPY1", "type": "secret"},
        {"key": "apiKey", "value": "ONLYCOPY2"},
        {"key": "refreshToken", "value": "old-token-1"},
        {"key": "off", "value": "1", "enabled": false},
    ]);
    project.write("e.json", json!({"name": "E", "values": values, "note": "mine"}).to_string());
    let script = "for (const name of ['refreshToken', 'accessToken']) tp.environment.set(name, 'new-token-2'); tp.environment.set('n', '7')";
    project.write("tests/a.yaml", json!({"type": "script", "script": script}).to_string());
    let export = |file: &str| {
        project.run(&["test", "tests/a.yaml", "-e", "e.json", "--export-environment", file]).exits(0);
        project.read_json(file)
    };
    let other = export("other.json").to_string();
    assert!(!other.contains("ONLYCOPY") && !other.contains("-token-"), "{other}");
    let own = export("./e.json");
    let now: Vec<_> = own["values"].as_array().unwrap().iter().map(|variable| &variable["value"]).collect();
    assert_eq!(now, ["ONLYCOPY1", "ONLYCOPY2", "new-token-2", "1", "", "7"]);
    assert_eq!(own["note"], "mine");
}

#[test]
fn an_output_folder_loses_only_the_triage_of_an_earlier_run() {
    let project = Project::new();
    project.write(
        "tests/a.yaml",
        "{type: script, script: 'tp.test(\"a\", () => expect({{n}}).to.equal(\"1\"))'}",
    );
    let run =
        |folder: &str, n: &str| project.run(&["test", "tests/a.yaml", "--var", n, "--triage", "-o", folder]);
    project.write("mine/triage.md", "mine");
    run("mine", "n=1").exits(0);
    run("mine", "n=1").exits(0);
    assert_eq!(project.read("mine/triage.md"), "mine");
    run("out", "n=2").exits(1);
    assert!(project.path("out/triage.md").exists());
    run("out", "n=1").exits(0);
    assert!(!project.path("out/triage.md").exists() && !project.path("out/triage.json").exists());
}

#[test]
fn a_large_upload_arrives_whole_also_after_a_redirect() {
    let count = async |body: Body| {
        let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        format!("{} {}", bytes.len(), bytes.iter().map(|byte| u64::from(*byte)).sum::<u64>())
    };
    let moved = async move |body: Body| {
        count(body).await;
        axum::response::Redirect::temporary("/count")
    };
    let server = Server::start(Router::new().route("/count", post(count)).route("/moved", post(moved)));
    let project = Project::with_base_url(&server.url);
    project.write("tests/up.bin", vec![2; 3_000_000]);
    let step = "{url: '{{baseUrl}}/moved', method: POST, body: {type: binary, filePath: up.bin}, assertions: [{type: contains, expected: 3000000 6000000}]}";
    project.write("tests/a.yaml", step).run(&["test", "tests/a.yaml"]).exits(0);
    assert_eq!(project.results()[0]["exchange"]["request"]["body"]["size"], 3_000_000);
}
