//! End-to-end tests of `lint-tests`, `schema` and `flow edit`.

use testpion_tests::Project;

#[test]
fn the_example_workspace_is_clean() {
    Project::example("http://127.0.0.1:1")
        .run(&["lint-tests", "--strict"])
        .exits(0)
        .says("0 errors, 0 warnings");
}

#[test]
fn findings_show_their_source_and_errors_fail() {
    let project = Project::with_base_url("http://127.0.0.1:1");
    project.write("tests/warn.yaml", "name: Slip\nurl: \"{{baseURL}}\"\n");
    project.run(&["lint-tests"]).exits(0).says("tests/warn.yaml:2:9").says("did you mean `baseUrl`?");
    project.run(&["lint-tests", "--strict"]).exits(1);

    project.write("tests/bad.yaml", "url: u\nassertions:\n  - { type: exists, path: $.items[0].id }\n");
    project.run(&["lint-tests"]).exits(1).says("quote the path").says("^^^^^^^^^^^^^");
    let data = project.run(&["lint-tests", "bad.yaml", "--json"]).exits(1).data();
    assert_eq!((&data["files"], &data["problems"][0]["line"]), (&1.into(), &3.into()));
    project.run(&["lint-tests", "nowhere"]).exits(2);
}

#[test]
fn a_finding_that_is_everywhere_does_not_bury_the_others() {
    let project = Project::new();
    project.write("tests/a.yaml", "- url: '{{host}}'\n".repeat(25) + "- url: '{{other}}'\n");
    project
        .run(&["lint-tests"])
        .exits(0)
        .says("In 15 more places: nothing sets `host`")
        .says("tests/a.yaml:26:11");
    assert_eq!(project.run(&["lint-tests", "--json"]).data()["problems"].as_array().unwrap().len(), 26);
}

#[test]
fn scripts_and_expressions_must_compile() {
    let project = Project::without_workspace();
    project.write(
        "a.yaml",
        "- url: u\n  if: status ==\n- type: script\n  script: |\n    let a = 1;\n    let = = 2;\n",
    );
    let data = project.run(&["lint-tests", "a.yaml", "--json"]).exits(1).data();
    let lines: Vec<_> = data["problems"].as_array().unwrap().iter().map(|found| &found["line"]).collect();
    assert_eq!(lines, [2, 6]);
}

#[test]
fn paths_and_patterns_must_compile() {
    let project = Project::without_workspace();
    let text = "url: u\nextract:\n  a: $status\n  b: '$.items['\nchecks:\n  - { type: regex, pattern: '(' }\n  - { type: xpath, path: //a }\n";
    project.write("a.yaml", text);
    let data = project.run(&["lint-tests", "a.yaml", "--json"]).exits(1).data();
    let lines: Vec<_> = data["problems"].as_array().unwrap().iter().map(|found| &found["line"]).collect();
    assert_eq!(lines, [4, 6]);
}

#[test]
fn the_schema_is_plain_json() {
    let schema = Project::without_workspace().run(&["schema"]).exits(0).json();
    assert!(
        schema["definitions"]["step"]["properties"]["type"]["enum"]
            .as_array()
            .unwrap()
            .contains(&"delay".into())
    );
}

#[test]
fn saved_requests_can_be_added_to_a_flow() {
    let project = Project::example("http://127.0.0.1:1");
    let add = "{ op: addFromCollection, ref: Veterinary API/Patients }";
    let data = project.run(&["flow", "edit", "new.yaml", "--create", "--op", add, "--json"]).exits(0).data();
    assert!(data["added"].as_array().unwrap().len() > 1, "{data}");
    assert!(project.read("tests/new.yaml").contains("{{baseUrl}}/patients"));
}

#[test]
fn flow_edit_changes_only_what_it_is_told() {
    let project = Project::new();
    let text = "tests:\n  # first\n  - { id: a, url: u }\n  - id: b # second\n    url: u\n";
    project.write("tests/f.yaml", text);
    let connect = ["flow", "edit", "f.yaml", "--op", "{ op: connect, from: a, to: b }"];
    project.run(&[&connect[..], &["--dry-run"]].concat()).exits(0).says("+     dependsOn: [a]");
    assert_eq!(project.read("tests/f.yaml"), text);
    project.run(&connect).exits(0);
    assert_eq!(project.read("tests/f.yaml"), text.replace("second\n", "second\n    dependsOn: [a]\n"));
    project
        .run(&["flow", "edit", "f.yaml", "--op", "{ op: connect, from: b, to: a }"])
        .exits(2)
        .says("a → b → a");
    project.run(&["flow", "edit", "workspace.json", "--op", "{ op: setName, name: x }"]).exits(2);
    project
        .run(&[
            "flow",
            "edit",
            "new.yaml",
            "--create",
            "--op",
            "{ op: addStep, step: { type: delay, ms: 5 } }",
        ])
        .exits(0);
    project.run(&["flow", "show", "new.yaml"]).exits(0).says("delay");
}
