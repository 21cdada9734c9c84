//! The runs that monitors, webhooks and pipelines stand for.

use serde_json::json;
use testpion_deploy::ci::{self, ResolvedTests};
use testpion_deploy::scheduler::{self, Engine};
use testpion_deploy::uptime::{Certificate, MonitorResult};
use testpion_format::{Map, Result, words};
use testpion_runner::{Control, RunEvent};
use testpion_store::runs::Trigger;

use super::{CallFlow, CiInput, FlowReply, Monitor, MonitorId, Offered, Outcome, Pipeline, Webhooks};
use crate::Context;
use crate::history::ResultRow;
use crate::run::{EnvironmentPlan, RunJob, RunOutput, RunRequest};
use crate::triage::{ModelOptions, TriageInput, TriageRun};

const ENGINE: Engine = Engine { run_tests, alert };
const STEPS_IN_REPLY: usize = 200;

/// Runs each monitor when it is due, until the context is cancelled.
pub struct Scheduler<'a> {
    pub context: &'a Context,
    /// Gets each monitor after its run.
    pub finished: &'a (dyn Fn(&Monitor, &Outcome) + Sync),
}

impl Scheduler<'_> {
    pub fn run(&self) {
        scheduler::Scheduler { context: self.context, finished: self.finished, engine: ENGINE }.run();
    }
}

pub(super) fn run_monitor(context: &Context, input: MonitorId) -> Result<Outcome> {
    scheduler::run_now(context, &input.find(context)?, ENGINE)
}

/// The outcomes, each with its monitor's name.
pub(super) fn run_due_monitors(context: &Context) -> Result<Vec<(String, Outcome)>> {
    let outcomes = parking_lot::Mutex::new(Vec::new());
    let finished =
        |monitor: &Monitor, outcome: &Outcome| outcomes.lock().push((monitor.name.clone(), outcome.clone()));
    scheduler::Scheduler { context, finished: &finished, engine: ENGINE }.run_due()?;
    Ok(outcomes.into_inner())
}

fn alert(context: &Context, monitor: &Monitor, result: &MonitorResult) -> Result<()> {
    // An environment that is gone is one of the things to report.
    let planned = EnvironmentPlan::new(context, monitor.data.environment.as_deref())
        .or_else(|_| EnvironmentPlan::new(context, None))?;
    let cause = result.run_id.clone().and_then(|run| {
        let options = ModelOptions { no_ai: true, ..ModelOptions::default() };
        let finding = context
            .call::<TriageRun>(TriageInput {
                run: Some(crate::ItemRef::run(run)),
                options,
                ..TriageInput::default()
            })
            .ok()?
            .findings
            .into_iter()
            .next()?;
        Some(format!("{}. {}", finding.title.trim_end_matches('.'), finding.explanation))
    });
    testpion_deploy::alert::send(context, monitor, result, cause.as_deref(), &planned.plan)
}

fn run_tests(context: &Context, Monitor { name, data, .. }: &Monitor) -> Result<MonitorResult> {
    let mut request = RunRequest {
        name: Some(name.clone()),
        environment: data.environment.clone(),
        ..RunRequest::default()
    };
    match &data.test_file {
        Some(path) => request.paths.push(path.clone()),
        None => {
            let asked = json!({ "source": data.collection_id, "folders": data.selection.as_array().unwrap_or(&Vec::new()) });
            request.collection = Some(testpion_format::step::read_keys(&asked)?);
        }
    }
    let mut job = RunJob::prepare(context, request)?;
    (job.trigger, job.forecasts) = (Trigger::Schedule, false);
    let mut certificate = None;
    let output = job.run(&Control::with_cancel(context.cancel.child_token()), &mut |event| {
        if let RunEvent::Finished { result, .. } = event {
            Certificate::keep_earliest(&mut certificate, &result);
        }
    })?;
    let problem = problem(&output);
    Ok(MonitorResult::of(output.summary, problem, certificate, data))
}

fn problem(output: &RunOutput) -> Option<String> {
    let summary = &output.summary;
    match output.failures.first() {
        None => (!output.passed()).then(|| "no test ran".to_owned()),
        Some(first) => {
            let others = (summary.failed + summary.errors + summary.setup_failures).saturating_sub(1);
            let more = if others > 0 {
                format!(" (and {})", words::count(others, "more failure"))
            } else {
                String::new()
            };
            Some(format!("{}: {}{more}", first.name, first.problem.as_deref().unwrap_or_default()))
        }
    }
}

/// Every flow with a `webhook`, ready to serve.
pub fn find_webhooks(context: &Context, environment: Option<String>) -> Result<Webhooks> {
    let starting = EnvironmentPlan::new(context, environment.as_deref())?.plan.variables;
    Webhooks::find(context, environment, &starting, |context, flow, inputs, environment, trigger| {
        context.call::<CallFlow>(FlowCall { flow: flow.clone(), inputs, environment, trigger })
    })
}

/// What a webhook or an agent asks of a flow that is offered to it.
pub struct FlowCall {
    pub flow: Offered,
    pub inputs: Map,
    pub environment: Option<String>,
    pub trigger: Trigger,
}

pub(super) fn call_flow(context: &Context, call: FlowCall) -> Result<FlowReply> {
    let FlowCall { flow, mut inputs, environment, trigger } = call;
    let request = RunRequest {
        environment,
        ..RunRequest::of_paths([context.root().join(&flow.path).to_string_lossy()])
    };
    let bare = RunJob::prepare(context, request.clone())?;
    let is_taken = |name: &str| {
        let mut scopes = bare.plans.iter().map(|draft| &draft.plan.variables);
        scopes.any(|own| {
            own.environment.contains_key(name)
                || own.workspace.contains_key(name)
                || own.unset_secrets.contains_key(name)
        })
    };
    let ignored_inputs = flow.admit(&mut inputs, is_taken)?;

    let mut job = RunJob::prepare(context, RunRequest { inputs, ..request })?;
    job.trigger = trigger;
    let mut steps = Vec::new();
    let output = job.run(&Control::with_cancel(context.cancel.child_token()), &mut |event| match event {
        RunEvent::Finished { result, .. } if steps.len() < STEPS_IN_REPLY => {
            steps.push(ResultRow::of(steps.len(), *result))
        }
        _ => {}
    })?;
    Ok(FlowReply {
        ok: output.passed(),
        run_id: output.summary.run_id,
        output: output.output,
        steps,
        ignored_inputs,
    })
}

pub(super) fn write_pipeline(context: &Context, input: CiInput) -> Result<Pipeline> {
    ci::write_pipeline(context, input, resolve_tests)
}

fn resolve_tests(context: &Context, input: &CiInput) -> Result<ResolvedTests> {
    let request = RunRequest {
        suite: input.suite.clone(),
        environment: input.environment.clone(),
        ..RunRequest::of_paths(&input.tests)
    };
    let job = RunJob::assemble(context, request)?;
    Ok(ResolvedTests {
        suite: job.request().suite.clone(),
        paths: job.request().paths.clone(),
        environment: job.plans.first().and_then(|draft| Some(draft.environment.as_ref()?.id.clone())),
        files: job.inputs()?.into_keys().collect(),
    })
}
