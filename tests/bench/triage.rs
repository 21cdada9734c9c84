//! Triage of a run with 100,000 failures.

use std::io::Write;

use testpion_demo::Preset;
use testpion_tests::{Demo, Project};

use crate::Bench;

const FAILURES: usize = 100_000;
const ENDPOINTS: usize = 50;

pub fn run(bench: &Bench) {
    let demo = Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    let mut rows = std::io::BufWriter::new(std::fs::File::create(project.path("rows.csv")).unwrap());
    writeln!(rows, "number,area").unwrap();
    for row in 0..FAILURES {
        writeln!(rows, "{row},area{}", row % ENDPOINTS).unwrap();
    }
    drop(rows);
    project.write(
        "tests/rows.yaml",
        "dataset: ../rows.csv\nurl: '{{baseUrl}}/echo/{{area}}/{{number}}'\nassertions: [{ type: status }]",
    );
    let run_tests = |code| {
        project.command(&["test", "-c", "16", "-r", "junit"]).output().unwrap().status.code() == Some(code)
    };
    assert!(run_tests(0));
    demo.set_faults(Preset::named("outage").unwrap().faults());
    assert!(run_tests(1));
    for when in ["the first time, which indexes both runs", "again"] {
        let cost = bench.once(&project.command(&["ai", "triage", "--no-ai"]));
        println!(
            "100,000 failures in 50 groups, each with a passing run, {when}: {:.2?}, {:.0} MB",
            cost.time, cost.peak_mb
        );
    }
    bench.command(&project, "ai triage --no-ai --probe");
    bench.tools(&project, [("ai_triage_run", serde_json::json!({ "noAi": true }))]);
    assert_eq!(project.run(&["ai", "triage", "--no-ai", "--json"]).data()["failures"], FAILURES);
}
