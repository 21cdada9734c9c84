//! A definition's lint, changes, coverage and drift, from the command line.

#[cfg(feature = "gui")]
mod window;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use testpion_tests::{Project, Server};

const SPEC: &str = "specs/zoo.yaml";
const ZOO: &str = "\
openapi: 3.0.3
info: { title: Zoo, version: '1' }
paths:
  /pets/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
    get:
      responses:
        '200': { description: A pet, content: { application/json: { schema: { $ref: pet.yaml } } } }
        '404': { description: None }
    delete: { responses: { '204': { description: Gone } } }
    put: { responses: { '204': { description: Changed } } }
    patch: { responses: { '204': { description: Changed } } }
";
const PET: &str = "# A pet\ntype: object\nrequired: [name]\nproperties:\n  name: { type: string }\n  age: { type: integer }\n";
const TESTS: &str = "\
tests:
  - { id: read, url: '{{baseUrl}}/pets/1', assertions: [{ type: exists, path: $.name }] }
  - { id: refused, method: DELETE, url: '{{baseUrl}}/pets/1', assertions: [{ type: status, expected: 403 }] }
  - { id: unsent, method: PUT, url: '{{baseUrl}}/pets/1', if: 'false' }
  - { id: skipped, method: PATCH, url: '{{baseUrl}}/pets/1', skip: later }
";

fn zoo() -> (Server, Project) {
    let pet = async || Json(json!({"name": "Rex", "age": "3", "token": "s3cr3t-t0ken-value"}));
    let server =
        Server::start(Router::new().route("/pets/{id}", get(pet).delete(async || StatusCode::FORBIDDEN)));
    let project = Project::with_base_url(&server.url);
    project.write(SPEC, ZOO).write("specs/pet.yaml", PET).write("tests/pets.yaml", TESTS);
    (server, project)
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn only_an_answer_with_success_covers_an_operation() {
    let (_server, project) = zoo();
    project
        .run(&["coverage", SPEC, "--min", "1"])
        .exits(1)
        .says("0 of 4 operations")
        .says("No run is recorded");
    project.run(&["test"]).exits(0);
    let coverage = project.run(&["coverage", SPEC, "--min", "25", "--json"]).exits(0).data();
    assert_eq!(
        column(&coverage["operations"], "reach"),
        json!(["succeeded", "reached", "written", "untested"])
    );
    assert_eq!(column(&coverage["operations"], "undocumentedStatuses"), json!([[], [403], [], []]));
    assert_eq!(coverage["operations"][0]["untestedStatuses"], json!(["404"]));
    project.run(&["coverage", SPEC, "--min", "26", "--markdown"]).exits(1).says("| only reached |");
    project.run(&["coverage", SPEC, "--base-url", "http://other.test"]).says("0 of 4");

    project.write("tests/pets.yaml", "method: DELETE\nurl: '{{baseUrl}}/pets/1'").run(&["test"]).exits(1);
    project.run(&["coverage", SPEC]).says("0 of 4");
    project.run(&["coverage", SPEC, "--history"]).says("1 of 4");
}

#[test]
fn drift_reads_a_run_and_a_capture_alike() {
    let (_server, project) = zoo();
    project.run(&["openapi-drift", "--spec", SPEC]).exits(2).says("no recorded answer");
    project.run(&["test"]).exits(0);
    let recorded =
        project.run(&["openapi-drift", "--spec", SPEC, "--fail-on-drift", "--json"]).exits(1).data();
    assert_eq!(
        column(&recorded["findings"], "kind"),
        json!(["undocumented-status", "type-change", "undocumented-field"])
    );
    assert_eq!(recorded["findings"][1]["examples"], json!(["tests/pets.yaml#read"]));

    let response = json!({"status": 200, "content": {"mimeType": "application/json", "text": r#"{"name": "Rex", "age": "4"}"#}});
    let request = json!({"method": "GET", "url": "https://zoo.test/pets/2?api_key=s3cr3t-k3y-value"});
    project.write(
        "capture.har",
        json!({"log": {"entries": [{"request": request, "response": response}]}}).to_string(),
    );
    let captured = project
        .run(&["openapi-drift", "--spec", SPEC, "--har", "capture.har", "--json"])
        .exits(0)
        .never_says("s3cr3t")
        .data();
    assert_eq!(column(&captured["findings"], "id"), json!([recorded["findings"][1]["id"]]));
}

#[test]
fn accepted_findings_stay_quiet_and_fixes_keep_the_file() {
    let (_server, project) = zoo();
    project.run(&["openapi-lint"]).exits(0).says("4 operations: 0 errors, 0 warnings");
    project.run(&["openapi-lint", "--fail-on", "info"]).exits(1).says("operation-id");
    project.write("specs/pet.yaml", PET.replace("type: object", "type: OBJECT"));
    project.run(&["openapi-lint"]).exits(1).says("specs/pet.yaml:2:7");
    project.run(&["openapi-lint", "--disable", "schema-typ"]).exits(2).says("Did you mean schema-type?");
    project.run(&["openapi-lint", "--accept"]).exits(0);
    project.write("specs/pet.yaml", format!("\n{}", project.read("specs/pet.yaml")));
    project.run(&["openapi-lint"]).exits(0).says("1 accepted");

    project
        .write("specs/pet.yaml", PET.replace("integer", "int"))
        .write(SPEC, ZOO.replace("required: true, ", ""));
    project.run(&["openapi-lint", "--fix"]).exits(0).says("0 would be left");
    project.run(&["openapi-lint"]).exits(1).says("2 errors");
    project.run(&["openapi-lint", "--fix", "--apply"]).exits(0);
    project.run(&["openapi-lint"]).exits(0);
    assert_eq!(project.read("specs/pet.yaml"), PET);
}

#[test]
fn a_broken_or_cyclic_definition_is_an_error_with_its_place() {
    let (_server, project) = zoo();
    for (pet, place) in [
        ("allOf:\n  - $ref: '#/none'", "pet.yaml:2:11"),
        ("\n$ref: pet.yaml", "pet.yaml:2:7"),
        ("a: [", "pet.yaml:"),
    ] {
        project.write("specs/pet.yaml", pet);
        project.run(&["coverage", SPEC]).exits(2).says(place);
        project.run(&["openapi-diff", SPEC, SPEC]).exits(2).says(place);
        project.run(&["openapi-lint", SPEC]).exits(1).says(place);
    }
}

#[cfg(unix)]
#[test]
fn a_renamed_or_mistyped_definition_does_not_pass_as_a_new_one() {
    let (_server, project) = zoo();
    let shell = |script: &str| project.spawn_in_shell(script).wait().exits(0);
    let commit =
        "git add -A && git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm a";
    let diff = |old, new| project.run(&["openapi-diff", old, new, "--fail-on-breaking"]);
    shell(&format!("git init -qb main . && {commit} && cp {SPEC} specs/copy.yaml"));
    diff("main:specs/zo.yaml", SPEC).exits(2).says("main has no specs/zo.yaml");
    diff("main", "specs/copy.yaml").exits(0).says("every operation is new");
    shell(&format!("{commit} && mv {SPEC} specs/park.yaml"));
    diff("main", "specs/park.yaml").exits(0).says("0 added");
    project.write("specs/pet.yaml", PET.replace("name", "title"));
    diff("main", "specs/park.yaml").exits(1).says("$.name");
    shell(&format!("{commit} && rm specs/copy.yaml"));
    diff("main~1", "main:specs/park.yaml").exits(1).says("$.name");
    diff("main~1", "specs/park.yaml").exits(2).says("main~1:specs/copy.yaml");
}

#[cfg(unix)]
#[test]
fn a_pull_request_is_compared_with_its_base_and_names_the_tests() {
    let (_server, project) = zoo();
    let shell = |script: &str| project.spawn_in_shell(script).wait();
    let commit = "git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm change";
    shell(&format!("git init -qb main . && git add tests && {commit} && git add specs && {commit}")).exits(0);
    project
        .run(&["openapi-diff", "main~1", SPEC, "--fail-on-breaking"])
        .exits(0)
        .says("every operation is new");
    project.run(&["openapi-diff", "mian", SPEC]).exits(2).says("neither a file nor a git ref");
    project.write("specs/pet.yaml", PET.replace("name", "title"));
    let diff = project.run(&["openapi-diff", "main:specs/zoo.yaml", SPEC, "--json"]).exits(0).data();
    assert_eq!(column(&diff["breaking"], "where"), json!(["GET /pets/{id} response 200 $.name"]));
    let test = &diff["breaking"][0]["tests"][0];
    assert_eq!((&test["id"], &test["namesField"]), (&json!("read"), &json!(true)));
    let explain = [
        "ai",
        "run",
        "explain-api-changes",
        "--item",
        "spec:specs/zoo.yaml",
        "--provider",
        "mock",
        "--dry-run",
    ];
    project.run(&explain).exits(0).says("response-property-removed");

    shell(&format!("git add specs && {commit}")).exits(0);
    for system in ["github", "azure", "jenkins", "gitlab"] {
        project.run(&["ci", system, "--openapi", SPEC, "--install", "true"]).exits(0);
    }
    assert!(
        project.read("Jenkinsfile").contains("changeRequest()")
            && project.read("azure-pipelines.yml").contains("HEAD^1")
    );
    let github = testpion_format::yaml::to_value(&project.read(".github/workflows/testpion.yml")).unwrap();
    let script = github["jobs"]["api-changes"]["steps"][1]["run"].as_str().unwrap();
    project.write("step.sh", script);
    shell("GITHUB_STEP_SUMMARY=summary.md bash -eo pipefail step.sh").exits(1);
    assert!(project.read("summary.md").contains("1 breaking change"));
    let gitlab = testpion_format::yaml::to_value(&project.read(".gitlab-ci.yml")).unwrap();
    shell(&format!(
        "CI_MERGE_REQUEST_DIFF_BASE_SHA=HEAD\n{}",
        gitlab["api-changes"]["script"][1].as_str().unwrap()
    ))
    .exits(0);
}
