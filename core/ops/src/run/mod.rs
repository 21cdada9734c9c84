//! Running tests: from a request to a plan, and from its results to a recorded run.

mod earlier;
mod environment_plan;
mod forecast;
mod hooks;
mod inputs;
mod job;
mod merge;
mod reach;
mod recording;
mod request;
mod targets;

use std::marker::PhantomData;
use std::path::PathBuf;

use serde::Serialize;
use testpion_format::Result;
use testpion_runner::{Control, PlannedStep, RunEvent};

pub use environment_plan::{EnvironmentPlan, Scopes};
pub use job::RunJob;
pub use merge::{MergeInput, MergeRuns};
pub use reach::Reach;
pub use recording::{Recording, RunOutput};
pub use request::{DataRequest, HttpOptions, RunRequest};
pub use targets::{load_suite, suite_name};

use crate::{Context, Effect, Operation, Registered, operations};

pub fn tools() -> Vec<Registered> {
    vec![Registered::of::<RunTests>()]
}

operations! {
    /// Run test files, folders or a suite. Returns the totals, the first failures and the run's id.
    RunTests: Network, self::run_tests(RunRequest) -> RunOutput;

    /// List the steps that a run would carry out, and the hosts, commands, files and process variables that
    /// it would use.
    PlanTests: Read, self::plan_tests(RunRequest) -> TestPlan;

    /// Copy a run's record and reports to a folder that the user named. The output then names the copies.
    CopyRun: Replace, self::copy_run((RunOutput, PathBuf)) -> RunOutput;
}

/// In the window, a run that would change production data is refused with `NeedsConfirmation` before it
/// starts: ask the user, then call again with `Context::allow_production`.
fn run_tests(context: &Context, request: RunRequest) -> Result<RunOutput> {
    RunJob::prepare(context, request)?.run(&Control::with_cancel(context.cancel.clone()), &mut drop)
}

fn copy_run(_: &Context, (mut output, folder): (RunOutput, PathBuf)) -> Result<RunOutput> {
    output.copy_to(&folder).map(|()| output)
}

/// [`RunTests`] for a front end that has adjusted the run, and follows or steers it.
pub struct RunPrepared<'a>(PhantomData<&'a ()>);

/// A prepared run, with what steers it and what follows it.
pub struct WatchedRun<'a> {
    pub job: RunJob<'a>,
    /// Make it with `Control::with_cancel(context.cancel.clone())`.
    pub control: Control,
    /// Gets each event, a result after it is recorded.
    pub watch: &'a mut dyn FnMut(RunEvent),
}

impl<'a> Operation for RunPrepared<'a> {
    const NAME: &'static str = "run_prepared";
    const DESCRIPTION: &'static str = "Carry out and record a run that was prepared and adjusted.";
    const EFFECT: Effect = Effect::Network;
    type Input = WatchedRun<'a>;
    type Output = RunOutput;

    fn run(_: &Context, WatchedRun { job, control, watch }: WatchedRun<'a>) -> Result<RunOutput> {
        job.run(&control, watch)
    }
}

/// What a run would do, found without sending anything.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TestPlan {
    pub steps: Vec<PlannedStep>,
    pub environments: Vec<String>,
    /// Those of `environments` where the guard would stop the steps that change data.
    pub guarded: Vec<String>,
    /// Only [`PlanTests`] works it out.
    pub reach: Reach,
}

/// Sends nothing and reads no data.
fn plan_tests(context: &Context, request: RunRequest) -> Result<TestPlan> {
    let mut listed = RunJob::assemble(context, request.clone())?.list()?;
    for planned in &RunJob::assemble(context, request)?.plans {
        listed.reach.add(planned, &listed.steps)?;
    }
    Ok(listed)
}
