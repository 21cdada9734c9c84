//! History, and what it survives.

use super::{FAILS, PASSES, project, rows};

#[test]
fn a_test_that_keeps_changing_is_flaky_also_after_its_index_is_ruined() {
    let (_demo, project) = project();
    project.write(
        "tests/a.yaml",
        "name: Probe\nurl: '{{baseUrl}}/status/{{code}}'\nassertions: [{ type: status }]",
    );
    project.run(&["test", "--var", "code=200"]);
    project.run(&["test", "--var", "code=500"]);
    project.run(&["history", "flaky"]).exits(0);
    project.run(&["test", "--var", "code=200"]);
    project.run(&["history", "flaky"]).exits(1).says("Probe");
    let is_index = |entry: &std::fs::DirEntry| entry.file_name().to_string_lossy().contains("sqlite");
    let indexes: Vec<_> =
        std::fs::read_dir(project.path(".local")).unwrap().flatten().filter(is_index).collect();
    assert!(!indexes.is_empty());
    for index in &indexes {
        std::fs::write(index.path(), "not a database".repeat(999)).unwrap();
    }
    project.run(&["history", "test", "probe"]).exits(0).says("2 passed, 1 failed").says("Flaky");
}

#[test]
fn problems_has_the_failing_test_until_it_passes() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", FAILS).run(&["test"]);
    project.run(&["problems"]).exits(1).says("Down failed");
    project.write("tests/a.yaml", FAILS.replace("503", "200")).run(&["test"]);
    project.run(&["problems"]).exits(0);
}

#[test]
fn pruning_keeps_the_newest() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", PASSES);
    for _ in 0..3 {
        project.run(&["test"]);
    }
    let newest = project.last_run_id();
    project.run(&["history", "prune", "--keep", "1", "--dry-run"]).says("Would delete 2 runs");
    project.run(&["history", "prune", "--keep", "1"]).says("Deleted 2 runs");
    assert_eq!(project.run_ids(), [newest]);
}

#[test]
fn processes_share_a_workspace() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", PASSES).write("rows.csv", rows(100));
    let commands = [&["test", "--data", "rows.csv"][..], &["history", "flaky"]];
    let running: Vec<_> = commands.iter().cycle().take(8).map(|command| project.spawn(command)).collect();
    for process in running {
        process.wait().exits(0);
    }
    let history = project.run(&["history", "test", "tests/a.yaml#a:up@100", "--json"]).exits(0).data();
    assert_eq!(history["results"].as_array().unwrap().len(), 4);
}

#[test]
fn a_workspace_that_cannot_be_written_still_runs() {
    let (_demo, project) = project();
    // A file in the folder's place refuses even root, whom permissions do not stop.
    project.write("tests/a.yaml", PASSES).write("runs", "");
    project.run(&["test", "-o", "out"]).exits(0).says("this run is recorded in");
    assert!(project.path("out/junit.xml").exists());
    project.run(&["test", "-o", "runs/out"]).exits(3).says("cannot create");
    let home = project.write("home/folders", "").path("home");
    project.env("TESTPION_HOME", home.to_str().unwrap()).run(&["test"]).exits(3).says("TESTPION_HOME");
}

#[test]
fn a_step_is_one_problem_and_rows_that_are_gone_are_none() {
    let (_demo, project) = project();
    project
        .write("tests/a.yaml", "id: a@b\nurl: '{{baseUrl}}/status/{{id}}'")
        .write("rows.csv", "id\n200\n500\n501\n");
    project.run(&["test", "--data", "rows.csv"]).exits(1);
    project.run(&["problems"]).exits(1).says("and 1 more row");
    project.write("rows.csv", "id\n200\n").run(&["test", "--data", "rows.csv"]).exits(0);
    project.run(&["problems"]).exits(0);
    project.environment("A", false, &[("id", "500")]).environment("B", false, &[("id", "200")]);
    project.run(&["test", "--env-matrix", "A,B"]).exits(1);
    project.run(&["problems"]).exits(1);
}
