//! Runs each monitor when it is due.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use serde_json::json;
use testpion_format::{Result, words};
use testpion_runner::Control;
use testpion_store::runs::Trigger;

use super::monitors::{LATEST, Latest};
use super::{ListMonitors, Monitor, MonitorId, MonitorState, Outcome};
use crate::run::{RunJob, RunOutput, RunRequest};
use crate::{Context, Effect, NoInput, Operation, Surface};

/// The monitors are read again this often, so that edits and a computer's sleep need no handling.
const TICK: Duration = Duration::from_secs(5);
const AT_ONCE: usize = 8;

pub struct Scheduler<'a> {
    pub context: &'a Context,
    /// Gets each monitor after its run.
    pub finished: &'a (dyn Fn(&Monitor, &Outcome) + Sync),
}

impl Scheduler<'_> {
    /// Goes on until the context is cancelled. A slow monitor holds up no other, and never overlaps itself.
    pub fn run(&self) {
        let mut last_error = None;
        std::thread::scope(|scope| {
            let mut running: HashMap<String, std::thread::ScopedJoinHandle<()>> = HashMap::new();
            while !self.context.cancel.is_cancelled() {
                running.retain(|_, thread| !thread.is_finished());
                let started = self.due().and_then(|due| {
                    for monitor in due {
                        if running.len() < AT_ONCE
                            && !running.contains_key(&monitor.id)
                            && self.claim(&monitor)?
                        {
                            running.insert(monitor.id.clone(), scope.spawn(move || self.carry_out(&monitor)));
                        }
                    }
                    Ok(())
                });
                if let Some(error) =
                    started.as_ref().err().filter(|error| last_error.as_ref() != Some(*error))
                {
                    self.context.warn(format!("monitors cannot start: {error}"));
                }
                last_error = started.err();
                let _ = self.context.block_on(async { tokio::time::sleep(TICK).map(Ok).await });
            }
        });
    }

    fn due(&self) -> Result<Vec<Monitor>> {
        let is_ours = |state: &MonitorState| state.runs_in_window || self.context.surface != Surface::App;
        let all = self.context.call::<ListMonitors>(NoInput {})?.into_iter().filter(is_ours);
        Ok(all
            .filter(|state| state.monitor.is_due(state.last_started_at, Timestamp::now()))
            .map(|state| state.monitor)
            .collect())
    }

    /// The window and `testpion serve` may both be open, and only one of them must run it.
    fn claim(&self, monitor: &Monitor) -> Result<bool> {
        update(self.context, monitor, |latest| {
            let is_due = monitor.is_due(latest.started_at, Timestamp::now());
            if is_due {
                latest.started_at = Some(Timestamp::now());
            }
            is_due
        })
    }

    fn carry_out(&self, monitor: &Monitor) {
        match run(self.context, monitor) {
            Ok(outcome) => (self.finished)(monitor, &outcome),
            Err(_) if self.context.cancel.is_cancelled() => {}
            Err(error) => self.context.warn(format!("{}: {error}", monitor.name)),
        }
    }
}

fn update<T>(context: &Context, monitor: &Monitor, edit: impl FnOnce(&mut Latest) -> T) -> Result<T> {
    context.workspace()?.update_local(LATEST, |all: &mut BTreeMap<String, Latest>| {
        Ok(edit(all.entry(monitor.id.clone()).or_default()))
    })
}

/// A monitor that cannot start has failed. One that is cancelled keeps its earlier outcome.
fn run(context: &Context, monitor: &Monitor) -> Result<Outcome> {
    let output = run_tests(context, monitor);
    context.check_cancelled()?;
    let outcome = match output {
        Ok(output) => Outcome { problem: problem(&output), run_id: Some(output.summary.run_id) },
        Err(error) => Outcome { problem: Some(error.to_string()), run_id: None },
    };
    update(context, monitor, |latest| latest.outcome = Some(outcome.clone()))?;
    Ok(outcome)
}

fn run_tests(context: &Context, Monitor { name, data, .. }: &Monitor) -> Result<RunOutput> {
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
    job.run(&Control::with_cancel(context.cancel.child_token()), &mut drop)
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

pub struct RunMonitor;

impl Operation for RunMonitor {
    const NAME: &'static str = "run_monitor";
    const DESCRIPTION: &'static str = "Run a monitor now.";
    const EFFECT: Effect = Effect::Network;
    type Input = MonitorId;
    type Output = Outcome;

    fn run(context: &Context, input: MonitorId) -> Result<Outcome> {
        let monitor = input.find(context)?;
        update(context, &monitor, |latest| latest.started_at = Some(Timestamp::now()))?;
        run(context, &monitor)
    }
}
