//! `test`, `run` and `merge`, and what every command that runs tests shares.

mod console;
mod export;
mod failure;
mod options;
mod outcome;
mod watch;

use std::path::Path;

use clap::{Args, Subcommand};
use serde_json::json;
use testpion_format::Result;
use testpion_ops::collections::{ExportScope, ScopeExport};
use testpion_ops::run::{
    CopyRun, MergeInput, MergeRuns, PlanTests, RunJob, RunOutput, RunPrepared, RunRequest, WatchedRun,
};
use testpion_runner::Control;
use testpion_store::Workspace;

use crate::{Exit, Reply, Session, collections, triage};
use console::Console;
use options::TestOptions;
pub use options::{ConsoleFlags, HttpFlags, OutputOptions, RunOptions, assignments};
pub use outcome::{status_mark, totals};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run test files, folders or globs
    Test(Test),
    /// Run a suite, with its setup and teardown
    Run {
        /// The suite's name or file
        #[arg(short, long, required_unless_present_any = ["resume", "rerun_failed"])]
        suite: Option<String>,
        #[command(flatten)]
        tests: TestOptions,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Join the shards of a run into one run with one set of reports
    Merge {
        /// Run ids, or folders that hold the shards' results
        #[arg(required = true)]
        sources: Vec<String>,
        /// The merged run's name [default: the first shard's]
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        output: OutputOptions,
    },
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub struct Test {
    #[command(subcommand)]
    command: Option<collections::TestCommand>,
    /// Files, folders and globs [default: the tests folder]
    paths: Vec<String>,
    #[command(flatten)]
    tests: TestOptions,
    #[command(flatten)]
    options: RunOptions,
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    testpion_format::shape::prepare_ahead();
    match command {
        Command::Test(Test { command: Some(command), .. }) => collections::run_test(command, session),
        Command::Test(Test { paths, tests, options, .. }) => {
            let own_workspace = match paths.first().map(Path::new).filter(|path| path.exists()) {
                Some(path) if session.context.workspace_if_any().is_none() => Workspace::find(path)?,
                _ => None,
            };
            let moved = own_workspace.map(|workspace| session.in_workspace(workspace));
            execute(moved.as_ref().unwrap_or(session), RunRequest { paths, ..tests.request() }, &options)
        }
        Command::Run { suite, tests, options } => {
            execute(session, RunRequest { suite, ..tests.request() }, &options)
        }
        Command::Merge { sources, name, output } => merge(session, sources, name, &output),
    }
}

/// Completes `request` from `options` and `--environment`, runs it, and shows its results.
pub fn execute(session: &Session, request: RunRequest, options: &RunOptions) -> Result<Reply> {
    execute_with(session, request, options, &|_| {})
}

/// [`execute`], with a last say on the plans.
pub fn execute_with(
    session: &Session,
    request: RunRequest,
    options: &RunOptions,
    adjust: &dyn Fn(&mut RunJob),
) -> Result<Reply> {
    let request = options.complete(request, session.environment.clone())?;
    options.output.baseline.check(session)?;
    if session.dry_run() {
        let plan = session.call::<PlanTests>(request)?;
        outcome::show_plan(session, &plan);
        let is_sound = !plan.steps.is_empty() && plan.steps.iter().all(|step| step.error.is_none());
        return Ok(Reply::new(&plan)?.failed_if(!is_sound));
    }
    let prepare = || {
        let mut job = RunJob::prepare(&session.context, request.clone())?;
        job.forecasts = session.terminal.interactive;
        adjust(&mut job);
        Ok(job)
    };
    let run = |job: RunJob| run_job(session, job, options);
    if options.watch { watch::repeat(session, &prepare, &run) } else { run(prepare()?) }
}

fn run_job(session: &Session, mut job: RunJob, options: &RunOptions) -> Result<Reply> {
    if options.export_environment.is_some() || options.export_globals.is_some() {
        job.learn_secrets()?;
    }
    let exports = job.plans.last().map(|draft| export::wanted(draft, options)).unwrap_or_default();
    let jar = job.plans.last().map(|planned| planned.plan.cookies.clone());
    let mut console = Console::new(session, &options.output);
    let control = Control::with_cancel(session.context.cancel.clone());
    let output = session.context.call::<RunPrepared>(WatchedRun {
        job,
        control,
        watch: &mut |event| console.follow(event),
    });
    console.finish();
    let output = output?;
    for export in exports {
        export.write(session, &output.changes)?;
    }
    if let Some((path, jar)) = options.export_cookie_jar.clone().zip(jar) {
        session.call::<ExportScope>(ScopeExport::of_cookies(path, &jar))?;
    }
    conclude(session, output, &options.output)
}

fn merge(
    session: &Session,
    sources: Vec<String>,
    name: Option<String>,
    options: &OutputOptions,
) -> Result<Reply> {
    let output = session.call::<MergeRuns>(MergeInput { sources, name, reports: options.reports() })?;
    if session.is_human() && output.load.is_none() {
        let mut results = session.context.runs().get(&output.summary.run_id)?.results()?;
        for failure in &output.failures {
            session.say(failure::describe(&results.get(failure.position)?));
        }
    }
    conclude(session, output, options)
}

/// Copies, shows and triages a finished run, and gives its exit code.
pub fn conclude(session: &Session, mut output: RunOutput, options: &OutputOptions) -> Result<Reply> {
    let record = output.out_dir.clone();
    if let Some(folder) = &options.out {
        output = session.context.call::<CopyRun>((output, folder.clone()))?;
    }
    match &output.load {
        Some(load) => crate::load::show_result(session, load, &output),
        None if options.console.no_summary => {}
        None => outcome::show(session, &output, options.allow_skipped),
    }
    let mut reply = Reply::new(&output)?;
    reply.exit = if output.summary.cancelled {
        Exit::CouldNotRun
    } else if output.summary.has_failures() || (output.nothing_ran && !options.allow_skipped) {
        Exit::Failed
    } else {
        Exit::Passed
    };
    options.baseline.follow(session, &output, &mut reply)?;
    if options.triage && output.summary.has_failures() && !output.summary.cancelled {
        reply.data["triage"] = triage::after_run(session, &output.summary.run_id, options.probe)
            .unwrap_or_else(|error| {
                session.context.warn(format!("the triage failed: {error}"));
                json!(null)
            });
        // Triage adds its files to the record, and a section to the reports.
        if let Some(folder) = &options.out {
            session.context.call::<CopyRun>((RunOutput { out_dir: record, ..output }, folder.clone()))?;
        }
    }
    Ok(reply)
}
