//! Runs each monitor when it is due.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures::FutureExt;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;
use testpion_format::{Error, Result};
use testpion_operation::{Context, Surface};

use crate::monitors::{
    LATEST, LONGEST_MINUTES, Latest, Monitor, MonitorId, MonitorState, Outcome, list_monitors,
};
use crate::uptime::{self, MonitorResult, Status};

/// The monitors are read again this often, so that edits and a computer's sleep need no handling.
const TICK: Duration = Duration::from_secs(5);
const AT_ONCE: usize = 8;

/// What a monitor needs of the engine.
#[derive(Clone, Copy)]
pub struct Engine {
    pub run_tests: fn(&Context, &Monitor) -> Result<MonitorResult>,
    /// Tells the monitor's webhook of this result.
    pub alert: fn(&Context, &Monitor, &MonitorResult) -> Result<()>,
}

/// Starts the monitors that are due, each on a thread of its own.
pub struct Scheduler<'a> {
    pub context: &'a Context,
    pub engine: Engine,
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

    /// Runs the monitors that are due now, one after the other, as from cron.
    pub fn run_due(&self) -> Result<()> {
        for monitor in self.due()? {
            if self.claim(&monitor)? {
                (self.finished)(&monitor, &run(self.context, &monitor, self.engine)?);
            }
        }
        Ok(())
    }

    fn due(&self) -> Result<Vec<Monitor>> {
        let is_ours = |state: &MonitorState| state.runs_in_window || self.context.surface != Surface::App;
        let all = list_monitors(self.context)?.into_iter().filter(is_ours);
        Ok(all
            .filter(|state| state.paused_until.is_none())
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
        match run(self.context, monitor, self.engine) {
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
fn run(context: &Context, monitor: &Monitor, engine: Engine) -> Result<Outcome> {
    let output = (engine.run_tests)(context, monitor);
    context.check_cancelled()?;
    let result = output.unwrap_or_else(|error| MonitorResult::of_error(&error));
    let is_failing = result.status != Status::Passed;
    let is_news = update(context, monitor, |latest| {
        if let Err(error) = uptime::append(context, monitor, &result) {
            context.warn(format!("{}: this run does not count in its uptime: {error}", monitor.name));
        }
        latest.outcome = Some(result.outcome());
        latest.failures_in_a_row = if is_failing { latest.failures_in_a_row.saturating_add(1) } else { 0 };
        let is_down = latest.failures_in_a_row >= monitor.data.alert_after.unwrap_or(1);
        if is_failing { is_down && !latest.is_alerted } else { latest.is_alerted }
    })?;
    if is_news && monitor.data.webhook.is_some() {
        match (engine.alert)(context, monitor, &result) {
            Ok(()) => update(context, monitor, |latest| latest.is_alerted = is_failing)?,
            Err(error) => context.warn(format!(
                "{}: its webhook was not told, and is tried again after the next run: {error}",
                monitor.name
            )),
        }
    }
    Ok(result.outcome())
}

/// Runs a monitor whether or not it is due. Its period starts again.
pub fn run_now(context: &Context, monitor: &Monitor, engine: Engine) -> Result<Outcome> {
    update(context, monitor, |latest| latest.started_at = Some(Timestamp::now()))?;
    run(context, monitor, engine)
}

/// Which monitor rests on this computer, and for how long.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct PauseInput {
    /// The monitor's id or name.
    pub monitor: String,
    /// 0 ends a pause.
    pub minutes: u32,
}

/// Gives the time at which it runs again. The workspace's file stays as it is.
pub fn pause_monitor(context: &Context, PauseInput { monitor, minutes }: PauseInput) -> Result<Timestamp> {
    if minutes > LONGEST_MINUTES {
        return Err(Error::config("a pause lasts at most a year"));
    }
    let end = Timestamp::now() + SignedDuration::from_mins(minutes.into());
    let monitor = MonitorId { monitor }.find(context)?;
    update(context, &monitor, |latest| latest.paused_until = (minutes > 0).then_some(end))?;
    Ok(end)
}
