//! Lint, the schema and edits of flows.

mod flow;

use clap::Subcommand;
pub use flow::{FlowCommand, run_flow};
use testpion_authoring::{Diagnostic, json_schema, suite_json_schema};
use testpion_format::Result;
use testpion_format::words::count;
use testpion_ops::authoring::{LintInput, LintTests};

use crate::{Line, Reply, Session, Snippet};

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
    for finding in &report.problems {
        let text = report.texts.get(&finding.file).map_or("", String::as_str);
        show(session, &finding.file, text, &finding.diagnostic);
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
