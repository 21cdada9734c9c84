//! The commands, and the tools of agents, in a large workspace.

use serde_json::{Value, json};
use testpion_ops::{Context, Surface};
use testpion_tests::Project;

const SIZE: usize = 5_000;

fn large_workspace(url: &str, size: usize) -> Project {
    let project = Project::with_base_url(url);
    for file in 0..size {
        let step = |step: usize| {
            format!(
                "  - {{ id: t{}, url: '{{{{baseUrl}}}}/patients/{step}', assertions: [{{ type: status }}] }}\n",
                file * 10 + step
            )
        };
        let folder = if file < 20 { String::new() } else { format!("area{}/", file / 100) };
        project.write(
            format!("tests/{folder}f{file}.yaml"),
            format!("tests:\n{}", (0..10).map(step).collect::<String>()),
        );
    }
    project.write("tests/small.suite.yaml", "tests: [f0.yaml]");
    project.write(
        "tests/needs.yaml",
        format!("{{ url: '{{{{baseUrl}}}}/patients/1', dependsOn: t{} }}", size * 10 - 1),
    );
    let request = |number: usize| json!({ "kind": "http", "id": format!("r{number}"), "name": format!("Request {number}"), "request": { "url": "{{baseUrl}}/patients/1" } });
    project.write(
        "collections/large.json",
        json!({ "id": "large", "name": "Large", "items": (0..size).map(request).collect::<Value>() })
            .to_string(),
    );
    crate::history::record_runs(&project);
    project
}

pub fn run(bench: &crate::Bench) {
    let Some(nginx) = bench.nginx() else { return };
    let size = bench.size(SIZE);
    let project = large_workspace(&nginx.url, size);
    project.run(&["test", "tests/f0.yaml"]).exits(0);
    project.run(&["history", "flaky"]);
    println!("{size} files of 10 steps, {size} saved requests and 1,000 runs; whole process");
    let commands = [
        "test tests/f0.yaml",
        "test tests/needs.yaml",
        "run --suite small",
        "test --dry-run",
        "lint-tests",
        "lint-tests tests/f0.yaml",
        "problems",
        "history",
        "history test t7",
        "history flaky",
        "flow report tests/f0.yaml",
        "run-collection large --folder r7",
        "ci github --dry-run",
    ];
    for line in commands {
        let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
        bench.time(line, 3, || {
            assert!(command.output().unwrap().status.code().is_some_and(|code| code < 2), "{line}")
        });
    }
    let context = Context::new(Some(project.workspace()), project.home(), Surface::Mcp);
    bench.time("listing the flows that are tools", 3, || {
        assert!(testpion_ops::deploy::offered_flows(&context).unwrap().is_empty())
    });
    let calls = [
        ("list_tests", json!({})),
        ("read_test", json!({ "path": "f0.yaml" })),
        ("lint_tests", json!({ "paths": ["tests/f0.yaml"] })),
        ("flow_read", json!({ "file": "tests/f0.yaml" })),
        (
            "flow_edit",
            json!({ "file": "tests/f0.yaml", "edits": [{ "op": "setName", "name": "New" }], "dryRun": true }),
        ),
        ("run_tests", json!({ "paths": ["f0.yaml"] })),
        ("list_runs", json!({})),
        ("list_results", json!({})),
        ("run_breakdown", json!({})),
        ("test_history", json!({ "test": "t7" })),
        ("flaky_tests", json!({})),
        ("list_collections", json!({})),
        ("list_problems", json!({})),
    ];
    bench.tools(&project, calls);
    #[cfg(feature = "gui")]
    search(&project);
}

#[cfg(feature = "gui")]
fn search(project: &Project) {
    let mut screen = crate::screen::Screen::open(project);
    screen.settle();
    screen.app.shell.queue(testpion_gui::commands::tests::Command::Search);
    screen.click("Search for");
    let began = std::time::Instant::now();
    screen.frame([egui::Event::Text("id: t4999,".into())]);
    screen.find("Found 1 place");
    println!("Searching the workspace in the window: {:.0?}", began.elapsed());
}
