//! Flows on a schedule, behind a webhook, as tools for agents, and in CI.

mod arazzo;
mod running;

pub use arazzo::{
    ExportArazzo, ExportArazzoInput, ExportedArazzo, ImportArazzo, ImportArazzoInput, ImportedArazzo,
};
pub use running::{FlowCall, Scheduler, find_webhooks};
pub use testpion_deploy::ci::{CiInput, CiSystem, Needed, Pipeline};
pub use testpion_deploy::flows::{FlowReply, Offered, offered_flows, tool_name};
pub use testpion_deploy::monitors::{Monitor, MonitorId, MonitorState, Outcome, Schedule};
pub use testpion_deploy::offer::{Offer, OfferInput};
pub use testpion_deploy::scheduler::PauseInput;
pub use testpion_deploy::status::{StatusInput, StatusPageInput};
pub use testpion_deploy::uptime::{MonitorResult, ResultsInput, Uptime, UptimeInput};
pub use testpion_deploy::webhooks::{
    DEFAULT_PORT, Delivery, SECRET_HEADER, WebhookLimits, Webhooks, webhook_path,
};
use testpion_deploy::{monitors, offer, scheduler, status, uptime};
use testpion_format::{Location, Result};
use testpion_report::status::StatusPage;
use testpion_store::Commit;

use crate::problems::{Problem, Severity, Source};
use crate::{Context, NoInput, Registered, operations};

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    vec![
        Registered::of::<ListMonitors>(),
        Registered::of::<MonitorResults>(),
        Registered::of::<MonitorUptime>(),
        Registered::of::<SaveMonitor>(),
        Registered::of::<RunMonitor>(),
    ]
}

operations! {
    /// List the tests that run on a schedule, and how each last went.
    ListMonitors: Read, monitors::list_monitors() -> Vec<MonitorState>;

    /// The newest results of a monitor.
    MonitorResults: Read, uptime::monitor_results(ResultsInput) -> Vec<MonitorResult>;

    /// The share of each monitor's runs that passed, and its outages.
    MonitorUptime: Read, uptime::monitor_uptime(UptimeInput) -> Vec<Uptime>;

    /// Whether each monitor is up, and its runs by day.
    GetMonitorStatus: Read, status::monitor_status(StatusInput) -> StatusPage;

    /// Write the monitors' status as a web page.
    WriteStatusPage: Write, status::write_status_page(StatusPageInput) -> StatusPage;

    /// Let a monitor rest on this computer for a while.
    PauseMonitor: Write, scheduler::pause_monitor(PauseInput) -> jiff::Timestamp;

    /// Add or change a monitor. The window runs one that an agent saved only once a person has switched it on.
    SaveMonitor: Write, monitors::save_monitor(Monitor) -> Commit;

    /// Delete a monitor. Its runs stay.
    DeleteMonitor: Replace, monitors::delete_monitor(MonitorId) -> Commit;

    /// Offer a flow as a webhook or as an agent's tool, or take that back.
    OfferFlow: Write, offer::offer_flow(OfferInput) -> Commit;

    /// Run and record a flow that a webhook or an agent called.
    CallFlow: Network, running::call_flow(FlowCall) -> FlowReply;

    /// Run a monitor now.
    RunMonitor: Network, running::run_monitor(MonitorId) -> Outcome;

    /// Run the monitors that are due.
    RunDueMonitors: Network, running::run_due_monitors() -> Vec<(String, Outcome)>;

    /// Write a CI pipeline that runs tests, and name the secrets that it needs.
    WritePipeline: Write, running::write_pipeline(CiInput) -> Pipeline;
}

/// The enabled monitors whose last run did not pass.
pub(crate) fn problems(context: &Context) -> Result<Vec<Problem>> {
    let failing = |MonitorState { monitor, last, .. }| {
        if !monitor.data.enabled {
            return None;
        }
        let Outcome { run_id, problem } = last?;
        let message = format!("The monitor {} is failing: {}", monitor.name, problem?);
        let location = monitor.data.test_file.map(|file| Location { file, line: 0, column: 0 });
        Some(Problem { run_id, location, ..Problem::new(Severity::Error, Source::Monitor, message) })
    };
    Ok(context.call::<ListMonitors>(NoInput {})?.into_iter().filter_map(failing).collect())
}
