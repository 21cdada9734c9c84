//! AI steps on the mock model, and 10,000 evaluations beside promptfoo on its echo provider with the same checks.

use std::process::Command;

use testpion_tests::Project;

use crate::Bench;

const ROWS: u32 = 10_000;

const OURS: &str = r#"
name: Summary
type: llm
model: mock
dataset: ../rows.csv
prompt: "Summarise the visit of {{pet}}: {{note}}"
assertions:
  - { type: contains, expected: "{{pet}}" }
  - { type: not-contains, expected: error }
  - { type: regex, pattern: "visit \\d+" }
"#;

const PROMPTFOO: &str = r#"
prompts: ["Summarise the visit of {{pet}}: {{note}}"]
providers: [echo]
tests: file://rows.csv
defaultTest:
  assert:
    - { type: contains, value: "{{pet}}" }
    - { type: not-contains, value: error }
    - { type: regex, value: "visit \\d+" }
"#;

pub fn run(bench: &Bench) {
    each_type(bench);
    beside_promptfoo(bench);
}

fn each_type(bench: &Bench) {
    let project = Project::new();
    let steps = [
        ("llm", "model: mock, prompt: Say hello, assertions: [{ type: similarity, expected: Say hello }]"),
        ("rag", "question: When do you open?, contexts: [We open at nine.], answer: We open at nine."),
        (
            "agent",
            "model: mock, input: Find Rex, tools: [{ name: find }], assertions: [{ type: tool-called, tool: find }]",
        ),
    ];
    let mut runners = steps.map(|(kind, keys)| {
        let file = format!("tests/{kind}.yaml");
        project.write(&file, format!("- {{ type: {kind}, {keys} }}\n").repeat(1_000));
        (kind, project.command(&["test", &file]))
    });
    bench.race("1,000 steps of each type", 5, &mut runners);
}

fn beside_promptfoo(bench: &Bench) {
    let project = Project::new();
    let rows: String =
        (0..ROWS).map(|row| format!("Pet {row},visit {row} went well and the weight is stable\n")).collect();
    project.write("rows.csv", format!("pet,note\n{rows}")).write("tests/summary.yaml", OURS);
    bench.race("10,000 evaluations with three checks", 5, &mut [("testpion", project.command(&["test"]))]);
    assert_eq!(project.read_json(format!("runs/{}/summary.json", project.last_run_id()))["passed"], ROWS);

    let Some(program) = bench.program("promptfoo") else { return };
    project.write("promptfooconfig.yaml", PROMPTFOO);
    let mut promptfoo = Command::new(program);
    promptfoo
        .args(["eval", "--no-table", "--no-progress-bar", "--no-cache", "-o", "out.json"])
        .current_dir(project.root());
    promptfoo.env("PROMPTFOO_CONFIG_DIR", project.path(".promptfoo"));
    promptfoo.envs(["PROMPTFOO_DISABLE_TELEMETRY", "PROMPTFOO_DISABLE_UPDATE"].map(|name| (name, "1")));
    let cost = bench.once(&promptfoo);
    println!("  promptfoo, once: {:.1?}, {:.0} MB", cost.time, cost.peak_mb);
}
