//! Monitors, webhooks, CI pipelines and Arazzo.

mod arazzo;
mod ci;
mod monitors;
mod serve;
#[cfg(feature = "gui")]
mod window;
