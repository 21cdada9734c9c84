//! What works on the whole workspace: search and replace, and git.

use std::process::Command;

use egui::Key;
use testpion_tests::Project;

use super::Window;

#[test]
fn a_replacement_changes_every_file_or_none_and_can_be_undone() {
    let project = Project::with_base_url("http://127.0.0.1:1");
    project.write("tests/pets/old/a.YML", "url: /v1/pets\r\nname: V1 stays\r\n");
    project.write(
        "collections/c.json",
        r#"{"id": "c", "name": "C", "items": [{"name": "r", "request": {"url": "/v1/toys"}}]}"#,
    );
    let mut window = Window::open(&project);
    window.command("Search and replace").fill("Search for", "v1").sees("Found 3 places in 2 files");
    window
        .click("Match case")
        .sees("Found 2 places")
        .fill("Replace with", "\"")
        .click("Replace all")
        .sees("nothing was replaced");
    assert!(project.read("tests/pets/old/a.YML").contains("/v1/"));

    window
        .click("Regular expression")
        .fill("Search for", r"/v1/(\w+)")
        .fill("Replace with", "/$1/v2")
        .settle()
        .click("Replace all")
        .sees("Replaced 2 places");
    assert_eq!(project.read("tests/pets/old/a.YML"), "url: /pets/v2\r\nname: V1 stays\r\n");
    window.click("Undo").sees("Undone: Replace");
    assert!(project.read("collections/c.json").contains("/v1/toys"));

    window.command("Search and replace").fill("Search for", "stays").sees("Found 1 place");
    window.fill("Replace with", "is: broken").click("Replace all").sees("a.YML could no longer be read");
}

#[test]
fn ticked_changes_are_shown_and_committed_unless_that_would_skip_a_hook() {
    let project = Project::with_base_url("http://127.0.0.1:1");
    let git = |line: &str| {
        String::from_utf8(
            Command::new("git").args(line.split(' ')).current_dir(project.root()).output().unwrap().stdout,
        )
        .unwrap()
    };
    project.write("tests/a.yaml", "url: /old\n");
    for line in [
        "init",
        "config user.name T",
        "config user.email t@example.test",
        "config commit.gpgsign false",
        "add .",
        "commit -m first",
    ] {
        git(line);
    }
    project.write("tests/a.yaml", "url: /new\n");
    project.write("tests/b.yaml", "url: /later\n");
    project.write(".git/hooks/pre-commit", "");
    let mut window = Window::open(&project);
    window.click("2 changes").sees("-url: /old").sees("+url: /new").click("Commit tests/b.yaml");
    window.fill("Commit message", "Move it").ctrl(Key::Enter).sees("this repository has hooks");
    std::fs::remove_file(project.path(".git/hooks/pre-commit")).unwrap();
    window.click("Commit 1 file").sees("Committed");
    assert_eq!(git("log -1 --format=%s --name-only"), "Move it\n\ntests/a.yaml\n");
}

#[test]
fn add_block_finds_saved_requests_and_operations_and_start_shares_their_headers() {
    let project = Project::with_base_url("http://127.0.0.1:1");
    project.write("tests/f.yaml", "tests:\n  - { id: one, name: One, url: /one }\n");
    project.write("collections/c.json", r#"{"id": "c", "name": "C", "items": [{"id": "r", "name": "Feed", "request": {"method": "POST", "url": "/feed", "body": {"type": "json", "content": "{\"kg\": 2}"}}}]}"#);
    project.write("specs/s.yaml", "openapi: 3.0.0\ninfo: { title: S, version: '1' }\npaths:\n  /walks: { get: { summary: List walks, responses: { '200': { description: ok } } } }\n");
    let mut window = Window::open(&project);
    window.queue(testpion_gui::ShellCommand::OpenFlow("tests/f.yaml".into())).click("One card");
    window
        .click("Add block")
        .fill("Search blocks", "post feed")
        .click("Feed")
        .sees("Feed card")
        .sees("{\"kg\": 2}")
        .settle();
    window
        .click("Add block")
        .fill("Search blocks", "/walks")
        .click("List walks")
        .sees("List walks card")
        .settle();
    window
        .click("Fit the flow")
        .click("Start card")
        .fill("Headers name 1", "X-Team")
        .fill("Headers value 1", "blue")
        .click("One card")
        .settle();
    let file = testpion_format::yaml::to_value(&project.read("tests/f.yaml")).unwrap();
    assert_eq!([&file["tests"][1]["dependsOn"][0], &file["tests"][2]["dependsOn"][0]], ["one", "feed"]);
    assert_eq!(file["defaults"]["headers"]["X-Team"], "blue");
}

#[test]
fn run_with_data_shows_the_first_rows_masked() {
    let project = Project::with_base_url("http://127.0.0.1:1");
    project.write("tests/a.yaml", "url: /a");
    project.write("datasets/rows.csv", "name,password\nRex,hunter2-hunter2\n");
    let mut window = Window::open(&project);
    window
        .queue(testpion_gui::commands::runs::Command::RunWithData("tests/a.yaml".into()))
        .fill("Data", "datasets/rows.csv")
        .sees("Rex, ");
    assert!(!window.shows("hunter2"));
}
