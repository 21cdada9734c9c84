//! Flows on a schedule, behind a webhook, as tools for agents, and in CI. The caller supplies the runs.

pub mod alert;
pub mod ci;
pub mod flows;
pub mod monitors;
pub mod offer;
pub mod scheduler;
pub mod status;
pub mod uptime;
pub mod webhooks;
