//! The window: a frame around a set of areas.
//!
//! An [`Area`] owns the state of one part of the product, and knows no other area. It may use
//! - the [`shell`]: the workspace, open files, jobs, toasts and the queue of commands;
//! - [`commands`]: what it can ask other areas to do;
//! - [`views`]: what several areas draw, such as a body or a run.
//!
//! Only `areas` names them all. `tests/e2e/window/layers.rs` holds these rules.

mod app;
pub mod commands;
mod frame;
pub mod shell;
pub mod views;

mod ai;
mod collections;
mod debugger;
mod definitions;
pub mod deploy;
mod flow;
mod fuzz;
pub mod generate;
mod home;
mod lab;
mod load;
mod mcp;
mod runs;
mod settings;
mod tests;
mod triage;

pub use app::{App, open};
pub use shell::{
    Action, Area, AreaCommand, BackgroundJob, Command, Event, Launch, Pending, Place, Shell, ShellCommand,
    Subject, View,
};
pub use views::fill;

/// In the order in which they add to a menu or a toolbar.
fn areas() -> shell::Areas {
    shell::Areas::default()
        .with::<settings::State>()
        .with::<flow::State>()
        .with::<tests::State>()
        .with::<collections::State>()
        .with::<runs::State>()
        .with::<load::State>()
        .with::<home::State>()
        .with::<mcp::State>()
        .with::<definitions::State>()
        .with::<fuzz::State>()
        .with::<generate::State>()
        .with::<triage::State>()
        .with::<ai::State>()
        .with::<lab::State>()
        .with::<debugger::State>()
        .with::<deploy::State>()
}
