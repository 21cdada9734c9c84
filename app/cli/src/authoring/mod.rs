//! Lint, the schema and edits of flows.

mod flow;

use std::collections::BTreeMap;

use clap::Subcommand;
pub use flow::{FlowCommand, run_flow};
use testpion_authoring::{Diagnostic, json_schema, suite_json_schema};
use testpion_format::Result;
use testpion_format::words::count;
use testpion_ops::authoring::{LintInput, LintTests};

use crate::{Line, Reply, Session, Snippet};

/// One missing variable can be a finding in every step, and would bury all the others.
const MOST_ALIKE: u64 = 10;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check test files and suites for mistakes, without running them
    LintTests {
        /// Files and folders [default: the workspace's tests]
        paths: Vec<String>,
        /// Fail on warnings too
        #[arg(long)]
        strict: bool,
    },
    /// Print the JSON Schema of test files, for editors
    Schema {
        /// Print the schema of suites instead
        #[arg(long)]
        suite: bool,
    },
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    match command {
        Command::LintTests { paths, strict } => lint_tests(paths, strict, session),
        Command::Schema { suite } => {
            let schema = if suite { suite_json_schema() } else { json_schema() };
            session.say(format!("{schema:#}"));
            Reply::new(&schema)
        }
    }
}

fn lint_tests(paths: Vec<String>, strict: bool, session: &Session) -> Result<Reply> {
    let report = session.call::<LintTests>(LintInput { paths, text: None })?;
    let mut times: BTreeMap<&str, u64> = BTreeMap::new();
    for finding in &report.problems {
        let seen = times.entry(&finding.diagnostic.message).or_default();
        *seen += 1;
        if *seen <= MOST_ALIKE {
            let text = report.texts.get(&finding.file).map_or("", String::as_str);
            show(session, &finding.file, text, &finding.diagnostic);
        }
    }
    for (message, seen) in times.into_iter().filter(|(_, seen)| *seen > MOST_ALIKE) {
        let places = count(seen - MOST_ALIKE, "more place");
        session.say(Line::from(format!("In {places}: {message}")).dim("  --json lists them all"));
    }
    let failed = report.errors > 0 || (strict && report.warnings > 0);
    let [files, errors, warnings] =
        [(report.files, "file"), (report.errors, "error"), (report.warnings, "warning")]
            .map(|(number, noun)| count(number as u64, noun));
    let mark = if failed { Line::new().bad("✗") } else { Line::new().good("✓") };
    session.say(mark.plain(format!(" {files} checked: {errors}, {warnings}")));
    Ok(Reply::new(&report)?.failed_if(failed))
}

fn show(session: &Session, path: &str, text: &str, found: &Diagnostic) {
    session.show(&Snippet {
        severity: found.severity,
        title: &found.message,
        hint: found.hint.as_deref(),
        path,
        source: (!text.is_empty()).then(|| (text, found.span.clone())),
    });
}
