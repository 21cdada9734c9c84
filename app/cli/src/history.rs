//! `history`: the recorded runs, and each test across them.

use clap::{Args, Subcommand};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use testpion_format::Result;
use testpion_ops::history::{
    FlakyInput, FlakyTests, ListRuns, ListRunsInput, PruneInput, PruneRuns, TestHistory, TestHistoryInput,
};
use testpion_report::display::{counted, duration, shorten};
use testpion_store::runs::{FLAKY_WINDOW, RunState};

use crate::run::{status_mark, totals};
use crate::{Line, Reply, Session};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// How many runs to list
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: usize,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Show one test's results in the latest runs
    Test {
        /// The test's name, id or key (file#id)
        name: String,
        /// How many results to show
        #[arg(short = 'n', long, default_value_t = FLAKY_WINDOW)]
        limit: usize,
    },
    /// List the tests that keep changing their result or need a retry; exits 1 if there are any
    Flaky {
        /// How many of the latest runs to look at
        #[arg(long, default_value_t = FLAKY_WINDOW)]
        runs: usize,
    },
    /// Delete the oldest runs now
    Prune {
        /// How many runs to keep [default: the setting]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        keep: Option<u32>,
    },
}

pub fn run(Arguments { command, limit }: Arguments, session: &Session) -> Result<Reply> {
    match command {
        None => runs(session, limit),
        Some(Command::Test { name, limit }) => test(session, name, limit),
        Some(Command::Flaky { runs }) => flaky(session, runs),
        Some(Command::Prune { keep }) => {
            let dry_run = session.dry_run();
            let pruned =
                session.call::<PruneRuns>(PruneInput { keep: keep.map(|keep| keep as usize), dry_run })?;
            let verb = if dry_run { "Would delete" } else { "Deleted" };
            session.say(format!("{verb} {}.", counted(pruned.deleted.len() as u64, "run")));
            Reply::new(&pruned)
        }
    }
}

pub fn when(time: Timestamp) -> Line {
    Line::new().dim(time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M"))
}

fn runs(session: &Session, limit: usize) -> Result<Reply> {
    let page = session.call::<ListRuns>(ListRunsInput { offset: 0, limit })?;
    let rows = page.runs.iter().map(|run| {
        let summary = run.summary.clone().unwrap_or_default();
        let state = match run.state {
            RunState::Running => Line::new().caution("running"),
            RunState::Interrupted => Line::new().caution("interrupted"),
            RunState::Cancelled => Line::new().caution("stopped"),
            RunState::Finished if summary.has_failures() => Line::new().bad("failed"),
            RunState::Finished if summary.passed == 0 => Line::new().caution("nothing ran"),
            RunState::Finished => Line::new().good("passed"),
        };
        let environment = Line::new().dim(run.info.environment.as_deref().unwrap_or_default());
        vec![
            run.id().into(),
            when(run.info.started_at),
            state,
            shorten(&run.info.name, 48).into(),
            environment,
            totals(&summary),
        ]
    });
    session.say(if page.runs.is_empty() { "No runs yet.".into() } else { Line::table(rows) });
    if page.next_offset.is_some() {
        session.say(
            Line::new().dim(format!("{} in all; --limit lists more.", counted(page.total as u64, "run"))),
        );
    }
    Reply::new(&page)
}

fn test(session: &Session, test: String, limit: usize) -> Result<Reply> {
    let timeline = session.call::<TestHistory>(TestHistoryInput { test, limit: Some(limit) })?;
    session.say(Line::new().bold(&timeline.test.name).dim(format!("  {}", timeline.test.key)));
    session.say(Line::table(timeline.results.iter().map(|entry| {
        vec![
            status_mark(entry.status),
            when(entry.started_at),
            (&entry.run_id).into(),
            Line::new().dim(entry.environment.as_deref().unwrap_or_default()),
            duration(entry.duration_ms).into(),
            match &entry.problem {
                Some(problem) => shorten(problem.lines().next().unwrap_or_default(), 100).into(),
                None if entry.attempts > 1 => Line::new().caution(counted(entry.attempts.into(), "attempt")),
                None => Line::new(),
            },
        ]
    })));
    let mut line =
        Line::from(format!("{} passed, {} failed", timeline.flakiness.passed, timeline.flakiness.failed));
    line = timeline
        .median_ms
        .iter()
        .fold(line, |line, median| line.plain(format!(", median {}", duration(*median))));
    session.say(if timeline.flaky {
        line.caution(format!("\nFlaky: it {}.", timeline.flakiness.reason()))
    } else {
        line
    });
    Reply::new(&timeline)
}

fn flaky(session: &Session, runs: usize) -> Result<Reply> {
    let found = session.call::<FlakyTests>(FlakyInput { runs: Some(runs) })?;
    let rows = found.tests.iter().map(|flaky| {
        let strip =
            flaky.recent.iter().rev().fold(Line::new(), |strip, status| strip.then(status_mark(*status)));
        let place = Line::new().dim(format!("{}:{}", flaky.test.file, flaky.test.line));
        vec![(&flaky.test.name).into(), place, strip, flaky.flakiness.reason().into()]
    });
    session.say(match found.tests.len() {
        0 => format!("No test was flaky in the latest {}.", counted(runs as u64, "run")).into(),
        count => Line::table(rows).plain(format!("\n{}.", counted(count as u64, "flaky test"))),
    });
    Ok(Reply::new(&found)?.failed_if(!found.tests.is_empty()))
}
