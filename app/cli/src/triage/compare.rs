//! Baselines, and comparing runs.

use clap::Args;
use testpion_format::Result;
use testpion_ops::run::RunOutput;
use testpion_ops::to_json;
use testpion_ops::triage::{
    CompareInput, CompareRuns, RunComparison, SaveBaseline, SaveBaselineInput, UseBaseline, UseBaselineInput,
    read_baseline,
};

use crate::{Exit, Line, Reply, Session};

const TESTS_SHOWN: usize = 20;

// Of every command that ends with a run. A doc comment here would replace each one's description.
#[derive(Args, Clone, Default)]
pub struct BaselineFlags {
    /// Save the run as baselines/NAME.json, which gives a fresh clone each test's last pass
    #[arg(long, value_name = "NAME")]
    save_baseline: Option<String>,
    /// Compare the run with this baseline; its triage uses it too
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// With --baseline: also exit 1 if a test got slower, costlier or scores lower
    #[arg(long, requires = "baseline")]
    fail_on_regression: bool,
}

impl BaselineFlags {
    /// Refuses a baseline that cannot be used, before anything is sent.
    pub fn check(&self, session: &Session) -> Result<()> {
        if self.save_baseline.is_some() {
            session.context.workspace()?;
        }
        if let Some(name) = &self.baseline {
            read_baseline(&session.context, name)?;
        }
        Ok(())
    }

    pub fn follow(&self, session: &Session, output: &RunOutput, reply: &mut Reply) -> Result<()> {
        let run = &output.summary.run_id;
        if output.summary.cancelled || output.nothing_ran {
            return Ok(());
        }
        if let Some(name) = self.baseline.clone() {
            let comparison = session.call::<UseBaseline>(UseBaselineInput { name, run: run.clone() })?;
            session.say("");
            show(session, &comparison);
            if self.fail_on_regression && comparison.tests.has_regression() {
                reply.exit = Exit::Failed;
            }
            reply.data["baseline"] = to_json(&comparison)?;
        }
        if let Some(name) = self.save_baseline.clone() {
            reply.data["savedBaseline"] = save(session, name, run)?;
        }
        Ok(())
    }
}

fn save(session: &Session, name: String, run: &str) -> Result<testpion_format::Value> {
    let saved = session.call::<SaveBaseline>(SaveBaselineInput { name, run: Some(run.to_owned()) })?;
    session.say(Line::new().dim(format!(
        "Baseline  {}{}",
        saved.path,
        if saved.changed { "" } else { " (unchanged)" }
    )));
    to_json(&saved)
}

#[derive(Args)]
pub struct Arguments {
    /// A run's id or a baseline's name [default: the run of the same tests before AFTER]
    before: Option<String>,
    /// A run's id [default: the newest finished run]
    after: Option<String>,
    /// Exit 1 if a test newly fails, or got slower, costlier or scores lower
    #[arg(long)]
    fail_on_regression: bool,
}

pub fn run(Arguments { before, after, fail_on_regression }: Arguments, session: &Session) -> Result<Reply> {
    let comparison = session.call::<CompareRuns>(CompareInput { before, after, limit: Some(usize::MAX) })?;
    show(session, &comparison);
    Ok(Reply::new(&comparison)?.failed_if(fail_on_regression && comparison.tests.has_regression()))
}

fn show(session: &Session, comparison: &RunComparison) {
    let what = if comparison.is_baseline { "the baseline " } else { "" };
    session.say(
        Line::new().bold(format!("Compared with {what}{}  ", comparison.before)).plain(&comparison.summary),
    );
    for (heading, tests) in comparison.tests.lists().into_iter().filter(|(_, tests)| !tests.is_empty()) {
        session.say(format!("  {heading}"));
        for test in tests.iter().take(TESTS_SHOWN) {
            let file = test.key.split('#').next().unwrap_or_default();
            let detail = test.detail.as_ref().map(|detail| format!(" · {detail}")).unwrap_or_default();
            session.say(Line::new().plain(format!("    {}", test.name)).dim(format!("  {file}{detail}")));
        }
        if tests.len() > TESTS_SHOWN {
            session.say(Line::new().dim("    …"));
        }
    }
}
