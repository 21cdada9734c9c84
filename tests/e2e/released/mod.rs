//! What release 0.1.0 stored still opens. The archive is its example workspace after three runs and a
//! triage, with the settings that its `ai setup` wrote. Never write it again with a later version.

use std::io::Cursor;

use serde_json::json;
use testpion_tests::{Demo, Project};

const RED_RUN: &str = "run-1a2d5ff0a050rr";
const COLLECTION_RUN: &str = "run-1a2d5ff45d20kb";
const SUITE_RUN: &str = "run-1a2d5ff45ef9tv";
const PROPOSAL: &str = "ai-1a2d5ff0aa13qo";

/// The archive holds the folders `project` and `home`.
fn released() -> Project {
    let project = Project::without_workspace();
    let mut archive = zip::ZipArchive::new(Cursor::new(include_bytes!("0.1.0.zip"))).unwrap();
    archive.extract(project.root().parent().unwrap()).unwrap();
    project
}

#[test]
fn its_runs_have_every_result_in_history_and_reports() {
    let project = released();
    let runs = project.run(&["history", "--json"]).exits(0).data()["runs"].take();
    for (index, (id, total, failed)) in
        [(SUITE_RUN, 29, 0), (COLLECTION_RUN, 11, 0), (RED_RUN, 50, 2)].into_iter().enumerate()
    {
        let summary = &runs[index]["summary"];
        assert_eq!(
            json!([runs[index]["id"], summary["total"], summary["failed"]]),
            json!([id, total, failed])
        );
        project.run(&["report", id, "-o", "again.xml"]).exits(0);
        assert_eq!(project.read("again.xml").matches("<testcase ").count(), total);
        project.run(&["report", id, "-o", "again.html"]).exits(0);
        // Reading a result and writing it again loses nothing.
        let recorded = project.read(format!("runs/{id}/results.jsonl"));
        let results = project.workspace().runs().get(id).unwrap().stream().unwrap();
        for (line, result) in recorded.lines().zip(results) {
            assert_eq!(json!(result.unwrap()), line.parse::<serde_json::Value>().unwrap());
        }
    }
    project.run(&["history", "test", "Read the report"]).exits(0).says(RED_RUN).says("got \"running\"");
    project.run(&["merge", COLLECTION_RUN, SUITE_RUN]).exits(0).says("40 passed");
}

#[test]
fn its_proposal_can_be_applied_and_undone() {
    let project = released();
    let files = || ["tests/fails-on-purpose.yaml", "tests/jobs/report.yaml"].map(|path| project.read(path));
    let before = files();
    // A proposal is kept for a day, so this one is made young again.
    let path = format!(".local/ai/proposals/{PROPOSAL}.json");
    let mut proposal: serde_json::Value = project.read(&path).parse().unwrap();
    *proposal.get_mut("createdAt").unwrap() = json!(jiff::Timestamp::now());
    project.write(&path, proposal.to_string());
    project
        .run(&["ai", "proposals", "--id", PROPOSAL])
        .exits(0)
        .says("The result is read before it is ready");
    project.run(&["ai", "apply", PROPOSAL, "--items", "i1,i2"]).exits(0);
    assert!(files()[0].contains("expected: 20 }") && files()[1].contains("until"));
    project.run(&["ai", "undo", PROPOSAL]).exits(0);
    assert_eq!(files(), before);
}

#[test]
fn its_settings_hold() {
    let settings = released().run(&["ai", "setup", "--json"]).exits(0).data()["settings"].take();
    assert_eq!(
        json!([
            settings["enabled"],
            settings["assistant"]["provider"],
            settings["localOnly"],
            settings["privacy"]
        ]),
        json!([true, "offline", true, "metadata"])
    );
    assert_eq!(
        json!([settings["limits"]["tokensPerDay"], settings["prices"][0]["model"]]),
        json!([12345, "my-model*"])
    );
}

#[test]
fn its_tests_run_and_its_failures_run_again() {
    let (project, demo) = (released(), Demo::start(0).unwrap());
    project.run(&["lint-tests"]).exits(0);
    let base_url = format!("baseUrl={}", demo.url());
    project
        .run(&["test", "--rerun-failed", RED_RUN, "--var", &base_url])
        .exits(1)
        .says("expected 30, got 20");
    let tests = project.results().into_iter().filter(|result| result["role"].is_null());
    assert_eq!(tests.count(), 2);
    project.run(&["run", "--suite", "smoke", "--var", &base_url]).exits(0).says("29 passed");
    project
        .run(&["run-collection", "Veterinary API", "-e", "Development", "--env-var", &base_url])
        .exits(0)
        .says("11 passed");
}
