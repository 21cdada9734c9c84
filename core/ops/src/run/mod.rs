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

use serde::Serialize;
use testpion_format::Result;
use testpion_runner::{Control, PlannedStep};

pub use environment_plan::{EnvironmentPlan, Scopes};
pub use job::RunJob;
pub use merge::{MergeInput, MergeRuns};
pub use reach::Reach;
pub use recording::{Recording, RunOutput};
pub use request::{DataRequest, HttpOptions, RunRequest};
pub use targets::{load_suite, suite_name};

use crate::{Context, Effect, Operation, Registered};

pub fn tools() -> Vec<Registered> {
    vec![Registered::of::<RunTests>()]
}

/// In the window, a run that would change production data is refused with `NeedsConfirmation` before it
/// starts: ask the user, then call again with `Context::allow_production`. Use [`RunJob`] to debug or adjust a run.
pub struct RunTests;

impl Operation for RunTests {
    const NAME: &'static str = "run_tests";
    const DESCRIPTION: &'static str =
        "Run test files, folders or a suite. Returns the totals, the first failures and the run's id.";
    const EFFECT: Effect = Effect::Network;
    type Input = RunRequest;
    type Output = RunOutput;

    fn run(context: &Context, request: RunRequest) -> Result<RunOutput> {
        RunJob::prepare(context, request)?.run(&Control::with_cancel(context.cancel.clone()), &mut drop)
    }
}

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
pub struct PlanTests;

impl Operation for PlanTests {
    const NAME: &'static str = "plan_tests";
    const DESCRIPTION: &'static str = "List the steps that a run would carry out, and the hosts, commands, files and process variables that it would use.";
    const EFFECT: Effect = Effect::Read;
    type Input = RunRequest;
    type Output = TestPlan;

    fn run(context: &Context, request: RunRequest) -> Result<TestPlan> {
        let mut listed = RunJob::assemble(context, request.clone())?.list()?;
        for planned in &RunJob::assemble(context, request)?.plans {
            listed.reach.add(planned, &listed.steps)?;
        }
        Ok(listed)
    }
}
