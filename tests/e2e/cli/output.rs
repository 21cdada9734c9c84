//! What a run prints and writes.

use serde_json::Value;

use super::{FAILS, PASSES, project, rows};

#[test]
fn a_failure_shows_its_place_and_both_values() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", FAILS);
    project
        .run(&["test"])
        .exits(1)
        .says("tests/a.yaml:4")
        .says("Expected 200")
        .says("Actual   503")
        .never_says("\r");
}

#[test]
fn the_envelope_is_alone_on_stdout_also_for_errors() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", PASSES);
    let passed = project.run(&["test", "--json"]).exits(0).json();
    assert_eq!(
        (&passed["command"], &passed["status"], &passed["metrics"]["exit_code"]),
        (&"test".into(), &"ok".into(), &0.into())
    );
    assert_eq!(passed["data"]["reports"].as_object().unwrap().len(), 4);
    for arguments in [&["test", "--json", "-e", "nowhere"][..], &["test", "--json", "--nonsense"]] {
        let refused = project.run(arguments).exits(2).json();
        assert!(refused["status"] == "error" && refused["errors"][0]["message"].is_string(), "{refused}");
    }
}

#[test]
fn json_lines_stream_the_results_and_end_with_the_envelope() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", PASSES).write("tests/b.yaml", FAILS);
    let lines: Vec<Value> =
        project.run(&["test", "--jsonl"]).exits(1).stdout.lines().map(|line| line.parse().unwrap()).collect();
    let kinds: Vec<_> =
        lines.iter().map(|line| line["type"].as_str().or(line["status"].as_str()).unwrap()).collect();
    assert_eq!(kinds, ["start", "result", "result", "failed"]);
}

#[test]
fn reporters_choose_the_files_and_out_gets_a_copy() {
    let (_demo, project) = project();
    project
        .write("tests/a.yaml", PASSES)
        .run(&["test", "-r", "junit", "csv", "-o", "out"])
        .exits(0)
        .never_says("Up");
    for (file, is_written) in
        [("junit.xml", true), ("results.csv", true), ("results.jsonl", true), ("report.html", false)]
    {
        assert_eq!(project.path("out").join(file).exists(), is_written, "{file}");
    }
    assert_eq!(project.run_ids().len(), 1);
}

#[test]
fn a_long_run_keeps_its_log_short() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", "type: set\nset: { a: 1 }").write("rows.csv", rows(3_000));
    let output = project.run(&["test", "--data", "rows.csv"]).exits(0).says("3,000 passed");
    assert!(output.stdout.lines().count() < 1_020);
}

#[test]
fn environments_are_compared_step_by_step() {
    let (_demo, project) = project();
    project.environment("A", false, &[("code", "200")]).environment("B", false, &[("code", "404")]);
    project.write(
        "tests/a.yaml",
        "name: Probe\nurl: '{{baseUrl}}/status/{{code}}'\nassertions: [{ type: status }]",
    );
    project.run(&["test", "--env-matrix", "A,B"]).exits(1).says("result, status code");
    project.run(&["test", "--rerun-failed"]).exits(1);
    assert_eq!(project.results().iter().map(|result| &result["environment"]).collect::<Vec<_>>(), ["B"]);
}

#[test]
fn a_secret_on_the_command_line_is_in_no_output() {
    let (_demo, project) = project();
    let test = "method: POST\nurl: '{{baseUrl}}/echo?q={{password}}'\nbody: 'x={{password}}'\nassertions: [{ type: equals, path: $.body, expected: other }]";
    project
        .write("tests/a.yaml", test)
        .run(&["test", "--var", "password=tr0ub4dor%$3"])
        .exits(1)
        .never_says("tr0ub4dor");
    for entry in walkdir::WalkDir::new(project.path("runs"))
        .into_iter()
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap()).contains("tr0ub4dor"),
            "{entry:?}"
        );
    }
    project.run(&["test", "--rerun-failed"]).exits(2).says("`password`");
    project.run(&["test", "--rerun-failed", "--var", "password=tr0ub4dor%$3"]).exits(1);
}

#[test]
fn an_exported_environment_carries_values_to_the_next_run() {
    let (_demo, project) = project();
    project
        .environment("A", false, &[])
        .write("first.yaml", "type: set\nscope: environment\nset: { code: 204, token: abc123xyz }");
    project.write(
        "second.yaml",
        "url: '{{baseUrl}}/status/{{code}}'\nassertions: [{ type: status, expected: 204 }]",
    );
    project.run(&["test", "first.yaml", "-e", "A", "--export-environment", "after.json"]).exits(0);
    assert!(!project.read("after.json").contains("abc123xyz"));
    project.run(&["test", "second.yaml", "-e", "after.json"]).exits(0);
}

#[cfg(unix)]
#[test]
fn watch_runs_again_after_an_edit_and_not_otherwise() {
    let (_demo, project) = project();
    let mut watching = project.write("tests/a.yaml", FAILS).spawn(&["test", "--watch", "-o", "out"]);
    watching.wait_for_text("Watching");
    project.write("notes.txt", "unrelated").write("tests/a.yaml", PASSES);
    watching.wait_for_text("Passed");
    watching.interrupt();
    watching.wait().exits(0);
    assert_eq!(project.run_ids().len(), 2);
}

#[test]
fn the_log_has_each_request_and_retry_and_only_when_asked() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", FAILS);
    project.run(&["test"]).exits(1).never_says("sent a request");
    let project = project.env("TESTPION_LOG", "debug");
    project.run(&["test", "--retries", "1"]).exits(1).says("method=GET status=503").says("retrying");
}

#[test]
fn the_log_holds_no_secret() {
    let (_demo, project) = project();
    let token = ["ghp", "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"].join("_");
    let step =
        "url: '{{baseUrl}}/health?key={{$secret.key}}', headers: { Authorization: 'Bearer {{$secret.key}}' }";
    let script = "testScript: 'console.log(pm.request.url.toString()); throw pm.request.url.toString()'";
    project.write(
        "tests/a.yaml",
        format!("tests:\n  - {{ id: {token}, {step}, {script} }}\n  - {{ id: plain-words-here, {step} }}\n"),
    );
    let project = project.env("TESTPION_LOG", "debug").env("TESTPION_SECRET_KEY", "plain-words-here");
    let output = project.command(&["test", "--retries", "1"]).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let log: String = stderr.lines().filter(|line| line.contains("DEBUG") || line.contains("INFO")).collect();
    assert!(log.contains("sent a request") && log.contains("running a script"), "{stderr}");
    assert!(!log.contains("plain-words-here") && !log.contains("A1b2C3"), "{log}");
}

#[test]
fn a_commands_help_starts_with_what_the_list_says_of_it() {
    let project = testpion_tests::Project::new();
    let listed = regex::Regex::new(r"(?m)^  ([a-z][a-z-]+)  +(.{1,30})").unwrap();
    let (mut pending, mut count) = (vec![(Vec::new(), String::new())], 0);
    while let Some((command, summary)) = pending.pop() {
        let words: Vec<&str> = command.iter().map(String::as_str).chain(["--help"]).collect();
        let help = project.run(&words).exits(0).stdout;
        assert!(help.starts_with(&summary), "{command:?}: {help}");
        for found in listed.captures_iter(&help).filter(|found| &found[1] != "help") {
            pending.push(([&command[..], &[found[1].to_owned()]].concat(), found[2].to_owned()));
            count += 1;
        }
    }
    assert!(count > 60, "{count}");
}

#[test]
fn the_wrong_command_for_a_job_names_the_right_one() {
    let project = testpion_tests::Project::new();
    project
        .write("c.json", r#"{"info": {"name": "C"}, "item": []}"#)
        .write("api.yaml", "openapi: 3.1.0\ninfo: {}");
    project.run(&["run", "c.json"]).exits(2).says("`run-collection FILE`");
    project.run(&["triage"]).exits(2).says("'ai triage'");
    project.run(&["test", "c.json"]).says("this is a collection").says("run-collection");
    project.run(&["lint-tests", "api.yaml"]).says("this is an API definition");
    project.run(&["lint", "api.yaml"]).exits(2).says("openapi-lint");
}
