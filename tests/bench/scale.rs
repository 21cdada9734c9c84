//! Data-driven runs of up to a million tests, and what an `if` adds to a step.

use testpion_tests::Project;

use crate::Bench;
use crate::http::CHECKS;

pub fn run(bench: &Bench) {
    if let Some(nginx) = bench.nginx() {
        for rows in [100_000, 1_000_000] {
            data_driven(bench, &nginx.url, rows);
        }
    }
    conditions(bench);
}

fn data_driven(bench: &Bench, url: &str, rows: u32) {
    let project = Project::new();
    let table: String = (0..rows).map(|row| format!("{row},Patient {row}\n")).collect();
    project.write("datasets/rows.csv", format!("number,label\n{table}"));
    let step = format!(
        "name: Read\n    dataset: ../datasets/rows.csv\n    url: {url}/patients/{{{{number}}}}\n    {CHECKS}"
    );
    project.write("tests/rows.yaml", format!("tests:\n  - {step}\n"));
    let cost = bench.once(&project.command(&["test", "-c", "32"]));
    assert_eq!(project.read_json(format!("runs/{}/summary.json", project.last_run_id()))["passed"], rows);
    let rate = f64::from(rows) / cost.time.as_secs_f64();
    println!(
        "{rows} rows with all four reports: {:.1?}, {rate:.0} tests a second, {:.0} MB",
        cost.time, cost.peak_mb
    );
}

fn conditions(bench: &Bench) {
    const STEPS: u32 = 20_000;
    let project = Project::new();
    let mut runners =
        [("plain", ""), ("with if", ", if: \"{{n}} > 0 && vars.n < 9\"")].map(|(name, condition)| {
            let file = format!("tests/{name}.yaml");
            project.write(
                &file,
                format!("- {{ type: log, message: Here{condition} }}\n").repeat(STEPS as usize),
            );
            (name, project.command(&["test", &file, "--var", "n=1", "-r", "junit"]))
        });
    let costs = bench.race("20,000 log steps", 5, &mut runners);
    println!("An if adds {:.1?} to a step", costs[1].time.saturating_sub(costs[0].time) / STEPS);
}
