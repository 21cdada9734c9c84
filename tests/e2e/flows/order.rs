//! Which steps run, and when.

use testpion_tests::wait_until;

use super::{start, statuses};

#[test]
fn a_failure_skips_what_waits_for_it_and_finally_still_runs() {
    let (server, project) = start(&[(
        "flow.yaml",
        "- { id: clean, url: /ok/clean, finally: true }
- { id: broken, url: /status/500 }
- { id: after, url: /ok/after, dependsOn: broken }",
    )]);
    project.run(&["test"]).exits(1).says("the server answered 500");
    assert_eq!(statuses(&project), ["after skipped", "broken failed", "clean passed"]);
    assert_eq!(project.result("after")["metadata"]["reason"], "dependency broken did not pass");
    assert_eq!(server.requests(), ["GET /status/500", "GET /ok/clean"]);
}

#[test]
fn a_server_error_passes_only_where_something_reads_the_status() {
    let (_server, project) = start(&[(
        "flow.yaml",
        "- { id: checked, url: /status/503, assertions: [{ type: status, expected: 5xx }] }
- { id: read, url: /status/503 }
- { id: branch, type: condition, if: status == 503, dependsOn: read }",
    )]);
    project.run(&["test"]).exits(0);
    assert_eq!(project.result("branch")["metadata"]["condition"], true);
}

#[test]
fn a_condition_takes_one_branch_and_a_merge_follows_either() {
    let (_server, project) = start(&[(
        "flow.yaml",
        r#"- { id: me, url: /ok/admin }
- { id: is-admin, type: condition, if: "$.path == 'admin'", dependsOn: me }
- { id: then, url: /ok/then, dependsOn: is-admin, when: true }
- { id: else, url: /ok/else, dependsOn: is-admin, when: false }
- { id: else-more, url: /ok/more, dependsOn: else }
- { id: merge, url: /ok/merge, dependsOn: [then, else-more] }"#,
    )]);
    project.run(&["test"]).exits(0);
    let expected =
        ["else skipped", "else-more skipped", "is-admin passed", "me passed", "merge passed", "then passed"];
    assert_eq!(statuses(&project), expected);
    assert_eq!(project.result("else")["metadata"]["reason"], "branch not taken: is-admin came out true");
}

#[test]
fn bail_reports_the_unstarted_as_skipped_and_cleans_up() {
    let (server, project) = start(&[
        (
            "a.yaml",
            "- { id: skip, url: /ok/a, skip: true }\n- { id: bad, url: /status/500 }\n- { id: clean, url: /ok/clean, finally: true }",
        ),
        ("b.yaml", "- { id: later, url: /ok/later }"),
    ]);
    project.run(&["test", "--bail", "-c", "1"]).exits(1);
    assert_eq!(statuses(&project), ["bad failed", "clean passed", "later skipped", "skip skipped"]);
    assert_eq!(server.requests().len(), 2);
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_a_request_and_still_cleans_up() {
    let (server, project) =
        start(&[("flow.yaml", "- { id: hang, url: /hang }\n- { id: clean, url: /ok/clean, finally: true }")]);
    let running = project.spawn(&["test"]);
    wait_until("the request arrives", || !server.requests().is_empty());
    running.interrupt();
    running.wait().exits(3);
    assert_eq!(statuses(&project), ["clean passed", "hang skipped"]);
}

#[test]
fn a_parallel_group_runs_together_on_one_worker() {
    let (_server, project) = start(&[(
        "flow.yaml",
        "- { id: a, url: /meet, parallel: both }\n- { id: b, url: /meet, parallel: both }",
    )]);
    project.run(&["test", "-c", "1", "--timeout", "10000"]).exits(0);
}

#[test]
fn retries_are_counted_and_a_timeout_is_an_error() {
    let (_server, project) = start(&[(
        "flow.yaml",
        "- { id: second, url: /count, retries: 3, assertions: [{ type: equals, path: $.count, expected: 2 }] }
- { id: slow, url: /hang, timeout: 50 }",
    )]);
    project.run(&["test"]).exits(1);
    assert_eq!(statuses(&project), ["second passed", "slow error"]);
    assert_eq!(project.result("second")["attempts"], 2);
    assert_eq!(project.result("slow")["error"]["kind"], "timeout");
}

#[test]
fn a_dependency_outside_the_selection_runs_as_setup_and_an_unknown_one_is_an_error() {
    let (server, project) = start(&[
        (
            "login.yaml",
            "- { id: login, url: /ok/abc, extract: { key: $.path } }\n- { id: other, url: /ok/other }",
        ),
        ("use.yaml", "- { id: use, url: '~/ok/use/{{key}}', dependsOn: login }"),
        ("typo.yaml", "- { id: lost, url: /ok/lost, dependsOn: logni }"),
    ]);
    let summary = project.run(&["test", "tests/use.yaml", "--json"]).exits(0).data()["summary"].take();
    assert_eq!(summary["total"], 1);
    assert_eq!(server.requests(), ["GET /ok/abc", "GET /ok/use/abc"]);
    project.run(&["test", "tests/typo.yaml"]).exits(1).says("did you mean `login`");
}

#[test]
fn a_failed_suite_setup_skips_the_tests_and_teardown_runs() {
    let (_server, project) = start(&[
        ("up.yaml", "{ id: up, url: /status/500 }"),
        ("test.yaml", "{ id: test, url: /ok/test }"),
        ("down.yaml", "{ id: down, url: /ok/down }"),
        ("all.suite.yaml", "{ name: all, setup: [up.yaml], tests: [.], teardown: [down.yaml] }"),
    ]);
    project.run(&["run", "--suite", "all"]).exits(1);
    assert_eq!(statuses(&project), ["down passed", "test skipped", "up failed"]);
}

#[test]
fn checks_that_would_never_run_are_an_error() {
    let check = "[{ type: status, expected: 404 }]";
    for (text, line) in [
        (format!("url: /ok/a\nassertion: {check}"), 2),
        (format!("url: /ok/a\nChecks: {check}"), 2),
        ("url: /ok/a\nexpect: { status: 404 }".to_owned(), 2),
        (format!("tests:\n- url: /ok/a\nassertions: {check}"), 3),
    ] {
        let (_server, project) = start(&[("a.yaml", &text)]);
        project.run(&["test"]).exits(1).says("is not a key of").says(&format!("tests/a.yaml:{line}"));
    }
}

#[test]
fn resuming_logs_in_again_without_repeating_a_finished_clean_up() {
    let (server, project) = start(&[
        (
            "a.yaml",
            "- { id: login, url: /ok/a-long-secret, extract: { accessToken: $.path } }
- { id: make, url: /ok/7, extract: { made: $.path }, dependsOn: login }
- { id: clean, url: '~/ok/clean/{{made}}', finally: true }",
        ),
        (
            "b.yaml",
            "- { id: wait, url: /count, until: { if: $.count > 1, every: 30s }, dependsOn: login }
- { id: use, url: '~/ok/use', auth: { type: bearer, token: '{{accessToken}}' }, dependsOn: wait }",
        ),
    ]);
    let running = project.spawn(&["test"]);
    let record = || {
        project
            .run_ids()
            .pop()
            .and_then(|id| std::fs::read_to_string(project.path(format!("runs/{id}/results.jsonl"))).ok())
    };
    wait_until("the first file is done", || record().is_some_and(|text| text.contains("\"clean\"")));
    wait_until("the second has asked once", || server.requests().contains(&"GET /count".to_owned()));
    drop(running);
    project.run(&["test", "--resume"]).exits(0);
    assert_eq!(server.requests().iter().filter(|sent| sent.contains("clean")).count(), 1);
}
