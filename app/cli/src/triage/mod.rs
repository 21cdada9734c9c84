//! The causes of failed runs and flaky tests.

mod compare;
mod scorecard;

use clap::Subcommand;
pub use compare::BaselineFlags;
use testpion_format::{ErrorKind, Result, Value, words};
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::triage::{
    AddTriageToReports, AttemptFix, AttemptInput, CorrectCause, CorrectionInput, Diagnose, DiagnoseInput,
    Ingest, IngestInput, Investigate, InvestigateInput, Investigation, Kind, Stability, Triage,
    rerun_command,
};
use testpion_ops::{ItemRef, to_json};

use crate::ai::{self, AiFlags};
use crate::{Line, Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record JUnit XML from pytest, Go, Jest, Vitest or Behave as a run
    Ingest {
        /// Reports, or folders of them; together they are one run
        #[arg(required = true, value_name = "JUNIT.xml")]
        reports: Vec<String>,
        /// The folder that the tests ran from, for `ai setup --share-test-source`
        #[arg(long, value_name = "FOLDER")]
        checkout: Option<String>,
        /// The run's name [default: the first report's]
        #[arg(long)]
        name: Option<String>,
        /// Triage the run if it has failures
        #[arg(long)]
        triage: bool,
    },
    /// Compare two runs, or a run and a baseline: newly failing, fixed, slower, new and gone
    Compare(compare::Arguments),
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    match command {
        Command::Ingest { reports, checkout, name, triage } => ingest(
            IngestInput { reports, checkout, name, environment: session.environment.clone() },
            triage,
            session,
        ),
        Command::Compare(arguments) => compare::run(arguments, session),
    }
}

fn ingest(input: IngestInput, triage: bool, session: &Session) -> Result<Reply> {
    let output = session.call::<Ingest>(input)?;
    let summary = &output.summary;
    session.say(format!(
        "Recorded {} as run {}: {} passed, {} failed, {}, {} skipped.",
        words::count(summary.total, "test"),
        summary.run_id,
        summary.passed,
        summary.failed,
        words::count(summary.errors, "error"),
        summary.skipped
    ));
    let mut reply = Reply::new(&output)?;
    if triage && summary.has_failures() {
        reply.data["triage"] = after_run(session, &summary.run_id, false)?;
    } else if summary.has_failures() {
        session.say(Line::new().dim("Next: testpion ai triage · testpion ai run summarize-failures"));
    }
    Ok(reply)
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AiCommand {
    /// Group a run's failures by cause and propose verified fixes; needs no model
    Triage {
        /// The run's id; `last` is the newest finished run with failures
        #[arg(long, default_value = "last")]
        run: String,
        /// First rerun the failing files a few times, to find the cause and verify the fixes
        #[arg(long)]
        probe: bool,
        /// Write the ticked fixes at once
        #[arg(long)]
        apply: bool,
        /// With --apply, the fixes to write, such as i1,i3
        #[arg(long, value_delimiter = ',', requires = "apply")]
        items: Option<Vec<String>>,
        #[command(flatten)]
        ai: AiFlags,
    },
    /// Correct the cause of a failure, and keep that as a rule in triage.yaml
    NotTheCause {
        /// The failed test: its name, id or key
        test: String,
        /// The true cause: api-regression, stale-test, auth, environment, test-data, flaky or timing
        #[arg(long = "is", value_name = "KIND")]
        kind: Kind,
        /// The code or text in the answer that shows it [default: the API's own words]
        #[arg(long, value_name = "TEXT")]
        says: Option<String>,
        /// What to do about such a failure
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// The run's id [default: the newest finished run with failures]
        #[arg(long)]
        run: Option<String>,
    },
    /// Apply a flaky test's fix and run the test several times; exits 0 whatever the verdict
    AttemptFix {
        /// The proposal of `ai run analyze-flaky`
        id: String,
        /// From 1 to 20
        #[arg(long, default_value_t = 5)]
        times: u32,
        /// The fixes to apply in place of the ticked ones, such as i1,i3
        #[arg(long, value_delimiter = ',')]
        items: Option<Vec<String>>,
    },
    /// Score triage on faults put into the demo API; exits 1 if a regression is hidden
    Scorecard(scorecard::Arguments),
}

pub fn run_ai(command: AiCommand, session: &Session) -> Result<Reply> {
    match command {
        AiCommand::Triage { run, probe, apply, items, ai } => {
            if probe && session.dry_run() {
                return Reply::new(&investigate(session, &run)?);
            }
            let investigation = probe.then(|| investigate(session, &run)).transpose()?;
            let task = ai.input(Task::TriageRun, session).about(run.into());
            let triage = session.context.call::<Diagnose>(DiagnoseInput { task, investigation })?;
            show(session, &triage, !apply)?;
            let mut reply = Reply::new(&triage)?;
            match &triage.output.proposal {
                _ if !apply => {}
                Some(proposal) if items.is_some() || proposal.draft.items.iter().any(|item| item.ticked) => {
                    session.say("");
                    reply.data["applied"] = to_json(&ai::apply(session, proposal.id.clone(), items)?)?;
                    let rerun = rerun_command(&session.context.runs().get(&triage.overview.run_id)?);
                    if let Some(command) = &rerun {
                        session.say(format!("Rerun the affected tests: {command}"));
                    }
                    reply.data["rerun"] = rerun.into();
                }
                Some(_) => session.context.warn("Nothing applied: no fix was ticked"),
                None => {}
            }
            Ok(reply)
        }
        AiCommand::NotTheCause { test, kind, says, note, run } => {
            let dry_run = session.dry_run();
            let correction = session.call::<CorrectCause>(CorrectionInput {
                run: run.map(ItemRef::from),
                test,
                kind,
                says,
                note,
                dry_run,
            })?;
            session.say(format!(
                "{} {}: {}.",
                if dry_run { "Would add to" } else { "Added to" },
                correction.path,
                correction.text
            ));
            Reply::new(&correction)
        }
        AiCommand::AttemptFix { id, times, items } => {
            let attempted = session.call::<AttemptFix>(AttemptInput { id, times: Some(times), items })?;
            let attempt = &attempted.attempt;
            session.say(if attempt.verdict == Stability::Stable {
                Line::new().good(attempt)
            } else {
                Line::new().bad(attempt)
            });
            session.say(
                Line::new()
                    .dim(format!("The fix is applied · undo: testpion ai undo {}", attempted.proposal.id)),
            );
            Reply::new(&attempted)
        }
        AiCommand::Scorecard(arguments) => scorecard::run(arguments, session),
    }
}

/// Shows the plan, then carries it out unless this is a dry run.
fn investigate(session: &Session, run: &str) -> Result<Investigation> {
    let planned = session.call::<Investigate>(InvestigateInput { run: Some(run.into()), dry_run: true })?;
    session.terminal.end_progress();
    session.say(Line::new().bold("Experiments  ").plain(planned.headline()));
    for plan in &planned.plan {
        session
            .say(Line::new().plain(format!("  {}", plan.file)).dim(format!("  {}", plan.tests.join(", "))));
        for trial in &plan.trials {
            session.say(Line::new().dim(format!("    - {trial}")));
        }
    }
    session.say("");
    if session.dry_run() || planned.plan.is_empty() {
        return Ok(planned);
    }
    session.call::<Investigate>(InvestigateInput { run: Some(ItemRef::run(planned.run_id)), dry_run: false })
}

/// What `--triage` does after a run with failures. The value joins the reply's data as `triage`.
pub fn after_run(session: &Session, run_id: &str, probe: bool) -> Result<Value> {
    session.say("");
    let investigation = probe.then(|| investigate(session, run_id)).transpose()?;
    let task = TaskInput::new(Task::TriageRun).about(ItemRef::run(run_id));
    let asked = DiagnoseInput { task, investigation: investigation.clone() };
    let triage = match session.context.call::<Diagnose>(asked) {
        Err(error) if error.kind != ErrorKind::Cancelled => {
            let by_rules =
                session.context.call::<Diagnose>(DiagnoseInput::by_rules(run_id, investigation))?;
            session.context.warn(format!("no model answered, so the triage is by rules alone: {error}"));
            by_rules
        }
        triage => triage?,
    };
    let triage = session.context.call::<AddTriageToReports>(triage)?;
    show(session, &triage, true)?;
    to_json(&triage)
}

fn show(session: &Session, triage: &Triage, offers_apply: bool) -> Result<()> {
    session.terminal.end_progress();
    session
        .say(Line::new().bold(if triage.ai { "Triage (AI)  " } else { "Triage  " }).plain(triage.headline()));
    let Some(proposal) = &triage.output.proposal else {
        for finding in &triage.findings {
            ai::show_finding(session, finding);
        }
        session.say("");
        ai::show(session, &triage.output);
        return Ok(());
    };
    ai::show(session, &triage.output);
    let run = session.context.runs().get(&triage.overview.run_id)?;
    if offers_apply && proposal.draft.items.iter().any(|item| item.change.path().is_some()) {
        let choice = if proposal.draft.items.iter().any(|item| item.ticked) { "" } else { " --items <id>" };
        let rerun = rerun_command(&run).map(|command| format!(" · then: {command}")).unwrap_or_default();
        session.say(format!("\nApply: testpion ai apply {}{choice}{rerun}", proposal.id));
    }
    let path = testpion_store::relative_to(&session.context.root(), &run.folder.join("triage.md"));
    session.say(Line::new().dim(format!("Triage  {path}")));
    Ok(())
}
