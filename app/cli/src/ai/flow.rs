//! `flow generate`.

use clap::{Args, Subcommand};
use testpion_format::Result;
use testpion_ops::ai::{FlowRequest, TaskInput};

use super::{AiFlags, carry_out};
use crate::{Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum FlowCommand {
    /// Propose an integration flow from a collection, a folder or words, verified on a mock
    Generate(Box<Arguments>),
}

#[derive(Args)]
pub struct Arguments {
    /// What the flow should do
    #[arg(required_unless_present = "collection")]
    description: Option<String>,
    /// The collection whose saved requests it is made from
    #[arg(long)]
    collection: Option<String>,
    /// One folder of the collection
    #[arg(long, requires = "collection")]
    folder: Option<String>,
    /// Where the flow goes, under tests/ [default: named after the flow]
    #[arg(long)]
    path: Option<String>,
    /// Write it at once, unless its verification failed
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    ai: AiFlags,
}

pub fn run_flow(FlowCommand::Generate(arguments): FlowCommand, session: &Session) -> Result<Reply> {
    let Arguments { description, collection, folder, path, apply, ai } = *arguments;
    let request = FlowRequest { collection, folder, description, path, ..FlowRequest::default() };
    let TaskInput { task, item, question, path, .. } = request.into_task()?;
    carry_out(TaskInput { item, question, path, ..ai.input(task, session) }, apply, None, session)
}
