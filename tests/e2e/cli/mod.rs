//! The commands that run tests and read their history, as a user types them.

mod faults;
mod output;
mod records;
mod resume;
mod shards;
mod splitting;
mod verdicts;
mod workspaces;

use testpion_tests::{Demo, Project};

const PASSES: &str = "name: Up\nurl: '{{baseUrl}}/health'\nassertions: [{ type: status }]\n";
const FAILS: &str =
    "name: Down\nurl: '{{baseUrl}}/status/503'\nassertions:\n  - { type: status, expected: 200 }\n";

fn project() -> (Demo, Project) {
    let demo = Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    (demo, project)
}

/// The names of the latest run's results, sorted.
fn names(project: &Project) -> Vec<String> {
    let mut names: Vec<_> =
        project.results().iter().map(|result| result["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

fn rows(count: usize) -> String {
    (1..=count).fold("id\n".to_owned(), |text, id| format!("{text}{id}\n"))
}
