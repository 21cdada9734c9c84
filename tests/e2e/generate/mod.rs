//! Suites and flows from API definitions, run against real servers.

mod agents;
mod confined;
mod existing;
mod refusals;
#[cfg(feature = "gui")]
mod window;

use std::process::Command;

use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use testpion_demo::Preset;
use testpion_tests::{Demo, Project, Running, Server};

#[test]
fn what_is_generated_for_the_demo_lints_clean_passes_twice_and_catches_a_broken_contract() {
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    project
        .run(&["tests-from-spec", "specs/clinic.yaml"])
        .exits(0)
        .says("clientSecret")
        .says("set in Development");
    project.run(&["integration-suite", "specs/clinic.yaml"]).exits(0);
    project.run(&["integration-suite", "Veterinary API"]).exits(0);
    project.run(&["lint-tests", "tests/clinic", "tests/veterinary-api"]).exits(0).never_says("warning:");
    for suite in ["clinic", "clinic-integration", "veterinary-api-integration"].repeat(2) {
        project.run(&["run", "--suite", suite, "-e", "Development"]).exits(0);
    }
    project.run(&["coverage", "specs/clinic.yaml", "--history", "--min", "90"]).exits(0);

    demo.set_faults(Preset::named("renamed-field").unwrap().faults());
    project
        .run(&["run", "--suite", "clinic", "-e", "Development"])
        .exits(1)
        .says("\"species\" is a required property");
}

#[test]
fn files_that_exist_are_kept_and_a_dry_run_writes_nothing() {
    let project = Project::example("http://127.0.0.1:4010");
    project.write("tests/clinic/patients.yaml", "# mine\n");
    project.run(&["tests-from-spec", "specs/clinic.yaml", "--dry-run"]).exits(0).says("would write");
    assert!(!project.path("tests/clinic.suite.yaml").exists());
    let generated = project.run(&["tests-from-spec", "specs/clinic.yaml", "--json"]).data();
    assert_eq!(generated["kept"][0], "tests/clinic/patients.yaml");
    assert_eq!(project.read("tests/clinic/patients.yaml"), "# mine\n");
}

#[cfg(unix)]
#[test]
fn no_file_gets_a_name_that_windows_reserves() {
    let project = Project::new();
    project
        .write("com1.yaml", "openapi: 3.0.3\ninfo: { title: CON }\npaths: { /a: { get: { tags: [Aux.] } } }");
    project.run(&["tests-from-spec", "com1.yaml"]).exits(0);
    project.run(&["import", "com1.yaml"]).exits(0);
    project.write("e.json", r#"{ "name": "nul", "values": [{ "key": "a", "value": "1" }] }"#);
    project.run(&["import", "e.json"]).exits(0);
    project.write("prn.http", "POST http://h.test/\n\n< ./aux.png").write("aux.png", "a picture");
    project.run(&["import", "prn.http"]).exits(0);
    assert!(project.path("files/_prn/_aux.png").exists());
    for made in [
        "tests/com1-api/aux-api.yaml",
        "collections/con-collection.json",
        "environments/nul-environment.json",
    ] {
        assert!(project.path(made).exists(), "{made}");
    }
}

#[test]
fn an_import_brings_a_definition_and_its_other_files_into_the_workspace() {
    let (project, elsewhere) = (Project::new(), Project::without_workspace());
    elsewhere.write(
        "api/main.yaml",
        "\u{feff}openapi: 3.0.3\ninfo: { title: Pets }\npaths: { /pets: { $ref: ../shared/pets.yaml } }",
    );
    elsewhere.write("shared/pets.yaml", "get: { responses: { 200: { description: All } } }");
    let imported =
        project.run(&["import", elsewhere.path("api/main.yaml").to_str().unwrap(), "--json"]).data();
    assert_eq!(
        (&imported["imports"][0]["path"], &imported["imports"][0]["requests"]),
        (&"collections/pets.json".into(), &1.into())
    );
    project.run(&["coverage", "specs/pets/api/main.yaml"]).exits(0).says("1 only written");
}

#[test]
fn a_fastapi_service_passes_its_own_definition_until_it_strays() {
    let Some(python) = testpion_tests::service("TESTPION_TEST_FASTAPI_PYTHON") else { return };
    let project = Project::new();
    project.write("library.py", include_str!("library.py"));
    for (fault, suite, problem) in [
        ("", "", ""),
        ("missing-field", "library", "\"name\" is a required property"),
        ("wrong-type", "library", "$.pages"),
        ("any-token", "library", "✗ List Authors: refuses wrong credentials"),
        ("no-limit", "library", "✗ List Authors: keeps to the page size"),
        ("patch-loses", "library", "✗ Change Book in one field only"),
        ("no-delete", "library-integration", "The author is gone"),
    ] {
        let mut server = Running::start(
            Command::new(&python).arg("library.py").env("BREAK", fault).current_dir(project.root()),
        );
        server.wait_for_text("is ready");
        let url = server.stdout().split(' ').next().unwrap().to_owned();
        project.environment(
            "Local",
            false,
            &[("baseUrl", &url), ("username", "reader"), ("password", "bookworm")],
        );
        let run = |suite| project.run(&["run", "--suite", suite, "-e", "Local"]);
        if fault.is_empty() {
            project.run(&["tests-from-spec", "openapi.json"]).exits(0).never_says("not set yet");
            project.run(&["integration-suite", "openapi.json"]).exits(0).never_says("not set yet");
            project.run(&["lint-tests", "tests/library"]).exits(0).never_says("warning:");
            run("library").exits(0);
            run("library-integration").exits(0);
        } else {
            run(suite).exits(1).says(problem);
        }
    }
}

#[test]
fn a_django_service_is_left_as_it_was_and_its_faults_are_caught() {
    let Some(python) = testpion_tests::service("TESTPION_TEST_DJANGO_PYTHON") else { return };
    let project = Project::new();
    project.write("blog.py", include_str!("blog.py"));
    for (fault, problem) in [
        ("", ""),
        ("title-too-short", "✗ Create an article with the highest values"),
        ("views-can-be-set", "read-only fields cannot be set"),
        ("any-parent", "not found under another article"),
        ("others-read", "refuses another user"),
    ] {
        let mut server = Running::start(
            Command::new(&python).arg("blog.py").env("BREAK", fault).current_dir(project.root()),
        );
        server.wait_for_text("is ready");
        let url = server.stdout().split(' ').next().unwrap().to_owned();
        let users = [("username", "alice"), ("password", "secret-pw"), ("otherAccessToken", "bob-token")];
        project.environment("Local", false, &[&[("baseUrl", url.as_str())], &users[..]].concat());
        let run = || project.run(&["run", "--suite", "blog", "-e", "Local"]);
        if !fault.is_empty() {
            run().exits(1).says(problem);
            continue;
        }
        project.run(&["tests-from-spec", "openapi.json"]).exits(0);
        project.run(&["lint-tests", "tests/blog"]).exits(0).never_says("warning:");
        project.write("tests/state.yaml", "name: State\nurl: '{{baseUrl}}/_state'");
        let state = || {
            project.run(&["test", "tests/state.yaml", "-e", "Local"]).exits(0);
            project.result("State")["exchange"]["response"]["body"].clone()
        };
        let before = state();
        run().exits(0);
        run().exits(0);
        project.run(&["coverage", "openapi.json", "--min", "100"]).exits(0);
        assert!(before.to_string().contains("Old 13") && state() == before);
    }
}

#[test]
fn asyncapi_channels_are_tested_through_their_servers() {
    const SPEC: &str = "specs/asyncapi/clinic-events.yaml";
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    project.write(SPEC, project.read(SPEC).replace(":4010", &format!(":{}", demo.port())));
    project.run(&["tests-from-spec", SPEC]).exits(0).says("set in Clinic events servers");
    project.run(&["lint-tests", "tests/clinic-events"]).exits(0).never_says("warning:");
    project.run(&["run", "--suite", "clinic-events"]).exits(0).says("2 passed");

    project.write(
        SPEC,
        project.read(SPEC).replace("[type, waiting]", "[type, queue]").replace("maximum: 50", "maximum: 9"),
    );
    project.run(&["run", "--suite", "clinic-events"]).exits(1).says("2 failed").says("$.celsius");
}

#[test]
fn a_stateful_mock_of_a_definition_passes_the_flows_of_that_definition() {
    let project = Project::example("http://127.0.0.1:1");
    let mut mock = Running::start(&mut project.command(&[
        "mock",
        "specs/clinic.yaml",
        "--stateful",
        "-p",
        "0",
        "--jsonl",
    ]));
    mock.wait_for_text("listening");
    let listening: serde_json::Value = serde_json::from_str(mock.stdout().lines().next().unwrap()).unwrap();
    let base_url = format!("baseUrl={}", listening["data"]["url"].as_str().unwrap());
    project.run(&["integration-suite", "specs/clinic.yaml"]).exits(0);
    project
        .run(&["run", "--suite", "clinic-integration", "-e", "Development", "--var", &base_url])
        .exits(0)
        .says("✓ The patient is gone");
    project.run(&["mock", "Veterinary API", "--stateful"]).exits(2).says("--stateful takes an OpenAPI file");
}

#[test]
fn a_broken_or_cyclic_definition_is_an_error_at_its_place() {
    let project = Project::new();
    let start = "openapi: 3.0.3\ninfo: { title: A, version: '1' }\npaths:\n  /a:\n";
    project.write("specs/broken.yaml", format!("{start}    $ref: '#/nothing'\n"));
    project.write("specs/cyclic.yaml", format!("{start}    $ref: '#/paths/~1a'\n"));
    let part = "{ allOf: [{ $ref: '#/paths/~1a/parameters/0/schema' }] }";
    project.write(
        "specs/part.yaml",
        format!("{start}    parameters: [{{ name: a, in: query, schema: {part} }}]\n    get: {{}}\n"),
    );
    for spec in ["specs/broken.yaml", "specs/cyclic.yaml", "specs/part.yaml"] {
        for command in ["tests-from-spec", "integration-suite", "mock"] {
            project.run(&[command, spec]).exits(2).says(&format!("{spec}:5"));
        }
    }
}

#[test]
fn a_record_that_a_refusal_names_is_never_changed() {
    let taken = || async { (StatusCode::CONFLICT, Json(serde_json::json!({ "id": 1 }))) };
    let server = Server::start(Router::new().route("/pets", post(taken)));
    let project = Project::new();
    project.write(
        "specs/pets.yaml",
        "openapi: 3.1.0\npaths: { /pets: { post: {} }, '/pets/{id}': { delete: {} } }",
    );
    project.run(&["tests-from-spec", "specs/pets.yaml"]).exits(0);
    project
        .run(&["run", "--suite", "pets", "--var", &format!("baseUrl={}", server.url)])
        .exits(1)
        .says("409");
    assert!(server.requests().iter().all(|request| request == "POST /pets"), "{:?}", server.requests());
}

#[test]
fn a_form_that_should_have_been_refused_is_removed_by_the_key_that_it_sent() {
    let codes = std::sync::Arc::new(std::sync::Mutex::new(std::collections::HashSet::new()));
    let (added, removed) = (codes.clone(), codes.clone());
    let add = move |form: String| async move {
        match form.split('&').find_map(|pair| pair.strip_prefix("code=")) {
            Some(code) if added.lock().unwrap().insert(code.to_owned()) => StatusCode::NO_CONTENT,
            _ => StatusCode::CONFLICT,
        }
    };
    let remove = move |axum::extract::Path(code): axum::extract::Path<String>| async move {
        if removed.lock().unwrap().remove(&code) { StatusCode::NO_CONTENT } else { StatusCode::NOT_FOUND }
    };
    let routes =
        Router::new().route("/vouchers", post(add)).route("/vouchers/{code}", axum::routing::delete(remove));
    let (server, project) = (Server::start(routes), Project::new());
    project.write(
        "specs/vouchers.yaml",
        "openapi: 3.1.0
paths:
  /vouchers:
    post:
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: { required: [note, code], properties: { note: { type: string }, code: { type: string } } }
      responses: { 204: {}, 409: {} }
  /vouchers/{code}: { delete: { responses: { 204: {}, 404: {} } } }",
    );
    project.run(&["tests-from-spec", "specs/vouchers.yaml"]).exits(0);
    project
        .run(&["run", "--suite", "vouchers", "--var", &format!("baseUrl={}", server.url)])
        .exits(1)
        .says("refuses a missing note");
    assert_eq!(*codes.lock().unwrap(), Default::default());
}
