//! Flows on a schedule, behind a webhook and in CI.

mod ci;
mod flow;
mod monitors;
mod offer;
mod serve;

use clap::Subcommand;
pub use flow::{FlowCommand, run_flow};
use testpion_format::Result;

use crate::{Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run the monitors on their schedules, and the flows that have a webhook when they are posted to
    Serve(serve::Arguments),
    /// List, add and remove the tests that run on a schedule
    #[command(visible_alias = "monitors")]
    Monitor {
        #[command(subcommand)]
        command: Option<monitors::Command>,
    },
    /// Write a pipeline that runs the tests in CI
    Ci(ci::Arguments),
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    match command {
        Command::Serve(arguments) => serve::run(arguments, session),
        Command::Monitor { command } => monitors::run(command.unwrap_or(monitors::Command::List), session),
        Command::Ci(arguments) => ci::run(arguments, session),
    }
}
