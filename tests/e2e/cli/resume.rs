//! Building on an earlier run.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use testpion_tests::{Project, Running, Server, wait_until};

use super::{FAILS, PASSES, names, project, rows};

/// Holds the request for row 40 until it is released.
fn stuck_run() -> (Server, Arc<AtomicBool>, Project, Running) {
    let released = Arc::new(AtomicBool::new(false));
    let gate = released.clone();
    let answer = async move |Path(id): Path<u32>| {
        if id == 40 && !gate.load(Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
        format!(r#"{{"id": {id}}}"#)
    };
    let server =
        Server::start(Router::new().route("/{id}", get(answer.clone())).route("/again/{id}", get(answer)));
    let project = Project::with_base_url(&server.url);
    project.write("rows.csv", rows(60)).write(
        "tests/a.yaml",
        "- { id: first, url: '{{baseUrl}}/1?row={{id}}', extract: { one: $.id } }
- { id: second, dependsOn: first, url: '{{baseUrl}}/again/{{id}}?one={{one}}' }",
    );
    let running = project.spawn(&["test", "--data", "rows.csv"]);
    wait_until("row 40 is half done", || running.stdout().matches("[40]").count() == 1);
    wait_until("its request arrives", || server.requests().len() == 80);
    (server, released, project, running)
}

fn assert_each_once(project: &Project) {
    let results = project.results();
    let distinct: HashSet<_> =
        results.iter().map(|result| format!("{} {}", result["id"], result["row"]["id"])).collect();
    assert_eq!((results.len(), distinct.len(), project.run_ids().len()), (120, 120, 1));
    assert_eq!(
        project.read(format!("runs/{}/junit.xml", project.last_run_id())).matches("<testcase ").count(),
        120
    );
}

#[test]
fn a_killed_run_with_a_torn_line_resumes_with_no_result_lost_or_doubled() {
    let (server, released, project, running) = stuck_run();
    project.run(&["test", "--resume", &project.last_run_id()]).exits(2).says("still running");
    drop(running);
    let record = format!("runs/{}/results.jsonl", project.last_run_id());
    project.write(&record, project.read(&record) + r#"{"id":"second","na"#);
    project.run(&["history"]).says("interrupted");
    released.store(true, Ordering::Relaxed);
    project.run(&["test", "--resume"]).exits(0).says("are sent again").says("120 passed");
    assert_each_once(&project);
    assert_eq!(server.requests().len(), 121, "only the request in flight is sent again");
}

#[cfg(unix)]
#[test]
fn ctrl_c_exits_3_and_the_same_command_resumes() {
    let (_server, released, project, running) = stuck_run();
    running.interrupt();
    running.wait().exits(3).says("--resume");
    released.store(true, Ordering::Relaxed);
    project.run(&["test", "--data", "rows.csv", "--resume", &project.last_run_id()]).exits(0);
    assert_each_once(&project);
}

#[test]
fn changed_inputs_are_refused() {
    let (_server, _, project, running) = stuck_run();
    drop(running);
    project.run(&["test", "--resume", "--var", "a=1"]).exits(2).says("`variables`");
    project.write("rows.csv", rows(61)).run(&["test", "--resume"]).exits(2).says("rows.csv changed");
}

#[test]
fn a_rerun_has_the_failures_and_what_they_need() {
    let (_demo, project) = project();
    let flow = "- { id: login, name: Login, url: '{{baseUrl}}/echo?n=7', extract: { n: $.query.n } }
- { name: Use, dependsOn: login, url: '{{baseUrl}}/status/{{code}}?n={{n}}', assertions: [{ type: status }] }";
    project.write("tests/a.yaml", flow).write("tests/b.yaml", PASSES);
    project.run(&["test", "--var", "code=500"]).exits(1);
    project
        .run(&["test", "--rerun-failed", "--var", "code=200"])
        .exits(0)
        .says("[setup] Login")
        .says("1 passed");
    assert_eq!(names(&project), ["Login", "Use"]);
    project.run(&["test", "--rerun-failed"]).exits(2).says("no failures");
}

#[test]
fn from_and_to_run_a_part_with_the_values_of_a_seed_run() {
    let (_demo, project) = project();
    let flow = "- { id: a, name: A, url: '{{baseUrl}}/echo?n=7', extract: { n: $.query.n } }
- { id: b, name: B, dependsOn: a, url: '{{baseUrl}}/echo?n={{n}}' }
- { id: c, name: C, dependsOn: b, url: '{{baseUrl}}/health' }";
    project.write("tests/a.yaml", flow).write("tests/b.yaml", FAILS);
    project.run(&["test", "tests/a.yaml", "--to", "b"]).exits(0);
    assert_eq!(names(&project), ["A", "B"]);
    project.run(&["test", "tests/b.yaml"]).exits(1);
    project.run(&["test", "tests/a.yaml", "--from", "b", "--seed-run"]).exits(0);
    assert_eq!(names(&project), ["B", "C"]);
}

#[test]
fn a_rerun_takes_in_what_was_edited_and_leaves_out_what_passed() {
    let (_demo, project) = project();
    let file = |second: &str, code: u16| {
        format!(
            "- {{ name: Up, url: '{{{{baseUrl}}}}/health' }}\n- {{ name: {second}, url: '{{{{baseUrl}}}}/status/{code}' }}"
        )
    };
    let with_rows = "{ name: Row, url: '{{baseUrl}}/status/{{id}}', dataset: ../rows.csv }";
    project
        .write("tests/a.yaml", file("Down", 500))
        .write("tests/b.yaml", with_rows)
        .write("rows.csv", "id\n200\n");
    project.run(&["test"]).exits(1);
    project.write("tests/a.yaml", file("Renamed", 500)).write("rows.csv", "id\n201\n200\n");
    project.run(&["test", "--rerun-failed"]).exits(1);
    assert_eq!(names(&project), ["Renamed", "Row [201]"]);
    project.write("tests/a.yaml", file("Renamed", 200)).run(&["test", "--rerun-failed"]).exits(0);
    assert_eq!(names(&project), ["Renamed"]);
}

#[test]
fn a_rerun_does_not_reach_past_a_run_that_could_not_start() {
    let (_demo, project) = project();
    project.write("tests/a.yaml", FAILS).run(&["test"]).exits(1);
    project.run(&["test", "-e", "Typo"]).exits(2);
    project.run(&["test", "--rerun-failed"]).exits(2).says("could not start");
    project.run(&["test", "--rerun-failed", &project.last_run_id()]).exits(1);
}

#[test]
fn rows_that_a_variable_names_are_compared_as_they_are_read() {
    let (_demo, project) = project();
    let step = "{ url: '{{baseUrl}}/status/{{id}}', dataset: '../{{table}}.csv' }";
    project.write("tests/a.yaml", step).write("qa.csv", "id\n500\n200\n");
    project.run(&["test", "--var", "table=qa", "--bail", "-c", "1"]).exits(1);
    project
        .write("qa.csv", "id\n503\n500\n200\n")
        .run(&["test", "--resume"])
        .exits(2)
        .says("row 1 of the data");
    project.write("qa.csv", "id\n500\n200\n").run(&["test", "--resume"]).exits(1).says("1 passed, 1 failed");
}
