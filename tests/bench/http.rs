//! The same requests, checks and JUnit report in testpion, Hurl and k6.

use std::path::PathBuf;
use std::process::Command;

use testpion_tests::Project;

use crate::nginx::record;
use crate::{Bench, bare_loop};

pub const CHECKS: &str = "assertions:
      - { type: status, expected: 200 }
      - { type: equals, path: $.name, expected: Rex }
      - { type: equals, path: $.owner.city, expected: Oslo }
    extract: { id: $.id }";

const HURL_REPORT: &str = "hurl.xml";
const HURL_CHECKS: &str = r#"HTTP 200
[Captures]
id: jsonpath "$.id"
[Asserts]
jsonpath "$.name" == "Rex"
jsonpath "$.owner.city" == "Oslo"
"#;

/// `files` chains of `length` requests, each of which uses the id that the one before it gave.
struct Work<'a> {
    name: &'a str,
    url: &'a str,
    files: usize,
    length: usize,
    workers: usize,
    rounds: usize,
}

pub fn run(bench: &Bench) {
    let Some(nginx) = bench.nginx() else { return };
    let (url, large) = (&format!("{}/patients", nginx.url), nginx.serve("large.json", &record(470_000)));
    for work in [
        Work { name: "1 request, whole process", url, files: 1, length: 1, workers: 1, rounds: 21 },
        Work { name: "2,000 requests in one chain", url, files: 1, length: 2_000, workers: 1, rounds: 5 },
        Work {
            name: "1,000 files of 10 chained requests, 8 workers",
            url,
            files: 1_000,
            length: 10,
            workers: 8,
            rounds: 5,
        },
        Work { name: "One 50 MB JSON response", url: &large, files: 1, length: 1, workers: 1, rounds: 3 },
    ] {
        let project = Project::new();
        let mut runners = vec![("testpion", work.testpion(&project))];
        runners.extend(bench.program("hurl").map(|program| ("Hurl", work.hurl(&project, program))));
        runners.extend(bench.program("k6").map(|program| ("k6", work.k6(&project, Command::new(program)))));
        if work.files == 1 && work.length > 1 {
            runners.push(("reqwest", bare_loop::command(work.url, work.length)));
        }
        // Hurl appends to a report that exists, which would slow each later round.
        let clear_report = || drop(std::fs::remove_file(project.path(HURL_REPORT)));
        bench.race_after(work.name, work.rounds, &mut runners, clear_report);
        assert_eq!(project.results().len(), work.files * work.length);
        if work.files > 1 {
            // A first run also keeps a copy of each file for triage, as every run of a CI job does.
            let forget = || {
                clear_report();
                std::fs::remove_dir_all(project.path(".local")).unwrap();
            };
            bench.race_after("The same, each time in a fresh checkout", work.rounds, &mut runners, forget);
        }
    }
}

impl Work<'_> {
    fn url(&self, step: usize) -> String {
        format!("{}{}", self.url, if step == 0 { "" } else { "?after={{id}}" })
    }

    fn testpion(&self, project: &Project) -> Command {
        let step = |step: usize| {
            let waits =
                step.checked_sub(1).map(|before| format!("    dependsOn: s{before}\n")).unwrap_or_default();
            format!(
                "  - id: s{step}\n    name: Step {step}\n{waits}    url: {}\n    {CHECKS}\n",
                self.url(step)
            )
        };
        let steps: String = (0..self.length).map(step).collect();
        for file in 0..self.files {
            project.write(format!("tests/{file}.yaml"), format!("name: File {file}\ntests:\n{steps}"));
        }
        project.command(&["test", "-c", &self.workers.to_string(), "-r", "junit"])
    }

    fn hurl(&self, project: &Project, hurl: PathBuf) -> Command {
        let text: String =
            (0..self.length).map(|step| format!("GET {}\n{HURL_CHECKS}\n", self.url(step))).collect();
        for file in 0..self.files {
            project.write(format!("hurl/{file}.hurl"), &text);
        }
        let mut command = Command::new(hurl);
        command.args(["--test", "--noproxy", "*", "--report-junit", HURL_REPORT, "hurl", "--jobs"]);
        command.arg(self.workers.to_string()).current_dir(project.root());
        command
    }

    fn k6(&self, project: &Project, mut k6: Command) -> Command {
        let Self { url, files, length, workers, .. } = self;
        let script = format!(
            "import http from 'k6/http'; import {{ check }} from 'k6';
            export const options = {{ vus: {workers}, iterations: {files}, thresholds: {{ checks: ['rate==1'] }} }};
            export default function () {{
              for (let step = 0, id; step < {length}; step++) {{
                const response = http.get(step ? `{url}?after=${{id}}` : '{url}');
                check(response, {{ status: r => r.status === 200, name: r => r.json('name') === 'Rex', city: r => r.json('owner.city') === 'Oslo' }});
                id = response.json('id');
              }}
            }}"
        );
        project.write("k6.js", script);
        k6.args(["run", "--quiet", "--no-usage-report", "k6.js"]).current_dir(project.root());
        k6
    }
}
