//! Getting started, with and without a workspace.

use testpion_tests::{Demo, Project};

use super::{PASSES, project};

#[test]
fn a_new_workspace_runs_its_first_test() {
    let (demo, project) = (Demo::start(0).unwrap(), Project::without_workspace());
    project.run(&["init", "api"]).exits(0);
    project.run(&["init", "-w", "api"]).exits(2).says("a workspace already");
    project.run(&["test", "-w", "api"]).exits(1).says("Try -e development");
    project
        .run(&["test", "api/tests", "-e", "Development", "--var", &format!("baseUrl={}", demo.url())])
        .exits(0);
}

#[test]
fn a_file_runs_outside_any_workspace_and_leaves_its_folder_alone() {
    let (demo, project) = (Demo::start(0).unwrap(), Project::without_workspace());
    project.write("a.yaml", PASSES.replace("{{baseUrl}}", &demo.url())).run(&["test", "a.yaml"]).exits(0);
    assert_eq!(std::fs::read_dir(project.root()).unwrap().count(), 1);
    project.run(&["history"]).says("a.yaml");
}

#[test]
fn the_example_suite_passes_with_one_command() {
    Project::without_workspace().run(&["demo", "--suite"]).exits(0).says("Passed");
}

#[test]
fn paths_mean_the_same_from_any_folder() {
    let (_demo, project) = project();
    project.write("tests/deep/a.yaml", PASSES).write("tests/deep/all.suite.yaml", "tests: ['*.yaml']");
    for path in ["a.yaml", "*.yaml", ".", "deep/a.yaml", "tests/deep", "all.suite.yaml"] {
        let status =
            project.command(&["test", path]).current_dir(project.path("tests/deep")).output().unwrap().status;
        assert!(status.success(), "{path}");
        assert_eq!(project.result("Up")["file"], "tests/deep/a.yaml");
    }
}

#[test]
fn with_no_keychain_a_secret_comes_from_the_variable_that_the_error_names() {
    let (_demo, project) = project();
    project.write(
        "environments/qa-2.json",
        r#"{"name": "QA", "variables": [{"key": "dbPass", "secret": true}]}"#,
    );
    project.write(
        "tests/a.yaml",
        "url: '{{baseUrl}}/echo?p={{dbPass}}'\nassertions: [{ type: length, path: $.query.p, expected: 11 }]",
    );
    project.run(&["test", "-e", "QA"]).exits(1).says("TESTPION_SECRET_ENV_QA_2_DBPASS");
    let project = project.env("TESTPION_SECRET_ENV_QA_2_DBPASS", "s3cret-pass");
    project.run(&["test", "-e", "QA", "--jsonl"]).exits(0).never_says("s3cret-pass");
}

#[test]
fn completions_cover_every_command() {
    let project = Project::without_workspace();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        project.run(&["completions", shell]).exits(0).says("rerun-failed");
    }
}
