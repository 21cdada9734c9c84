//! The MCP server: the operations, and the flows that are exposed, as tools on stdio.

mod consent;
mod handler;
mod replies;
mod tools;

use clap::{Args, Subcommand, ValueEnum};
use rmcp::ServiceExt;
use testpion_format::{Error, ErrorKind, Result};
use testpion_ops::Surface;

use crate::{Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve the workspace to an AI agent, over MCP on stdin and stdout
    McpServer(Options),
}

#[derive(Args, Clone, Copy)]
pub struct Options {
    /// Offer only tools that write nothing, send nothing and ask no model
    #[arg(long)]
    read_only: bool,
    /// Which tools to offer
    #[arg(long, value_enum, default_value_t = Profile::Full)]
    profile: Profile,
    /// Do not ask before applying a proposal; for a client that asks before each tool call itself
    #[arg(long)]
    no_confirm: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Profile {
    Full,
    /// What writing and running tests needs, for a small context
    Minimal,
}

pub fn run(Command::McpServer(mut options): Command, session: &Session) -> Result<Reply> {
    if !session.is_human() {
        return Err(Error::config("`mcp-server` needs stdout for MCP, so it takes no --json"));
    }
    options.read_only |= session.dry_run();
    let mut context = session.context.clone();
    context.workspace()?;
    context.surface = Surface::Mcp;
    if let Some(environment) = &session.environment {
        context.workspace()?.environment(environment)?;
    }
    let handler = handler::Handler::new(context.clone(), options, session.environment.clone());
    let calls = handler.calls.clone();
    let failed =
        |error: String| Error::new(ErrorKind::Network, format!("the MCP connection failed: {error}"));
    let served = context.block_on(async {
        let service =
            handler.serve(rmcp::transport::stdio()).await.map_err(|error| failed(error.to_string()))?;
        service.waiting().await.map_err(|error| failed(error.to_string()))
    });
    // Runs that are still going get to clean up.
    let was_stopped = context.cancel.is_cancelled();
    context.cancel.cancel();
    drop(calls.write());
    if was_stopped { Ok(Reply::empty()) } else { served.map(|_| Reply::empty()) }
}
