//! The command line. Each area brings its own commands, and its part of the groups that several share.

use std::path::PathBuf;

use clap::{ArgMatches, Args, Parser, Subcommand};
use testpion_format::Result;

use crate::terminal::Mode;
use crate::{Reply, Session};
use crate::{
    ai, authoring, collections, contracts, debugger, demo, deploy, fuzz, generate, history, mcp_server,
    protocols, reports, run, security, triage, workspace,
};

/// Test APIs from a native window, the terminal or an AI agent. With no command, the window opens.
#[derive(Parser)]
#[command(name = "testpion", version, max_term_width = 110)]
#[command(
    after_help = "Exit codes: 0 passed, 1 a test failed, 2 bad configuration, 3 could not run or cancelled."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub common: Common,
}

// The flags that every command takes.
#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The workspace's folder [default: the nearest with a workspace.json]
    #[arg(short, long, global = true, value_name = "FOLDER")]
    pub workspace: Option<PathBuf>,
    /// The environment, by name or id
    #[arg(short, long, alias = "env", global = true, value_name = "NAME")]
    pub environment: Option<String>,
    /// Print one JSON envelope and nothing else
    #[arg(long, global = true)]
    pub json: bool,
    /// Print JSON lines as things happen, the envelope last
    #[arg(long, global = true, conflicts_with = "json")]
    pub jsonl: bool,
    /// Show what would be done, without sending or writing anything
    #[arg(long, global = true)]
    pub dry_run: bool,
    /// Allow data-changing requests in an environment marked as production
    #[arg(long, global = true)]
    pub allow_production: bool,
    /// Let tests read this folder or file, though it is outside the workspace (repeatable)
    #[arg(long, global = true, value_name = "PATH")]
    pub allow_path: Vec<PathBuf>,
}

impl Common {
    pub fn mode(&self) -> Mode {
        match (self.json, self.jsonl) {
            (_, true) => Mode::JsonLines,
            (true, _) => Mode::Json,
            _ => Mode::Human,
        }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
#[allow(clippy::large_enum_variant, reason = "there is one value per process")]
pub enum Command {
    #[command(flatten)]
    Run(run::Command),
    #[command(flatten)]
    Load(crate::load::Command),
    /// List the recorded runs, one test's results over time, or the flaky tests
    History(history::Arguments),
    /// Serve the demo API, or run the example workspace against it
    Demo(demo::Arguments),
    #[command(flatten)]
    Workspace(workspace::Command),
    #[command(flatten)]
    Collections(collections::Command),
    #[command(flatten)]
    Authoring(authoring::Command),
    #[command(flatten)]
    Reports(reports::Command),
    /// Edit, generate, import, export and report on flows
    #[command(subcommand)]
    Flow(FlowCommand),
    /// Explain and fix with a model, and review what it proposes
    #[command(subcommand)]
    Ai(AiCommand),
    #[command(flatten)]
    Generate(generate::Command),
    #[command(flatten)]
    Contracts(contracts::Command),
    /// Find bugs in a running API from its OpenAPI definition
    Fuzz(fuzz::Arguments),
    /// Write and run security tests for a collection
    #[command(subcommand)]
    Security(security::Command),
    /// Review a collection for typed-in secrets and unsafe settings
    Lint(security::Lint),
    #[command(flatten)]
    Protocols(protocols::Command),
    #[command(flatten)]
    Triage(triage::Command),
    #[command(flatten)]
    Debugger(debugger::Command),
    #[command(flatten)]
    Deploy(deploy::Command),
    #[command(flatten)]
    McpServer(mcp_server::Command),
}

#[derive(Subcommand)]
#[command(defer = true)]
#[allow(clippy::large_enum_variant, reason = "there is one value per process")]
pub enum FlowCommand {
    #[command(flatten)]
    Authoring(authoring::FlowCommand),
    #[command(flatten)]
    Generate(ai::FlowCommand),
    #[command(flatten)]
    Reports(reports::FlowCommand),
    #[command(flatten)]
    Recorded(debugger::FlowCommand),
    #[command(flatten)]
    Deploy(deploy::FlowCommand),
}

#[derive(Subcommand)]
#[command(defer = true)]
#[allow(clippy::large_enum_variant, reason = "there is one value per process")]
pub enum AiCommand {
    #[command(flatten)]
    Assistant(ai::AiCommand),
    #[command(flatten)]
    Triage(triage::AiCommand),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Reply> {
        match self {
            Self::Run(command) => run::run(command, session),
            Self::Load(command) => crate::load::run(command, session),
            Self::History(arguments) => history::run(arguments, session),
            Self::Demo(arguments) => demo::run(arguments, session),
            Self::Workspace(command) => workspace::run(command, session),
            Self::Collections(command) => collections::run(command, session),
            Self::Authoring(command) => authoring::run(command, session),
            Self::Reports(command) => reports::run(command, session),
            Self::Generate(command) => generate::run(command, session),
            Self::Contracts(command) => contracts::run(command, session),
            Self::Fuzz(arguments) => fuzz::run(arguments, session),
            Self::Security(command) => security::run(command, session),
            Self::Lint(arguments) => security::lint(arguments, session),
            Self::Protocols(command) => protocols::run(command, session),
            Self::Triage(command) => triage::run(command, session),
            Self::Debugger(command) => debugger::run(command, session),
            Self::Deploy(command) => deploy::run(command, session),
            Self::McpServer(command) => mcp_server::run(command, session),
            Self::Flow(FlowCommand::Authoring(command)) => authoring::run_flow(command, session),
            Self::Flow(FlowCommand::Generate(command)) => ai::run_flow(command, session),
            Self::Flow(FlowCommand::Reports(command)) => reports::run_flow(command, session),
            Self::Flow(FlowCommand::Recorded(command)) => debugger::run_flow(command, session),
            Self::Flow(FlowCommand::Deploy(command)) => deploy::run_flow(command, session),
            Self::Ai(AiCommand::Assistant(command)) => ai::run_ai(command, session),
            Self::Ai(AiCommand::Triage(command)) => triage::run_ai(command, session),
        }
    }

    /// False for the commands that must work where a workspace is missing or broken.
    pub fn needs_workspace(&self) -> bool {
        match self {
            Self::Workspace(command) => !command.stands_alone(),
            Self::Demo(_) => false,
            _ => true,
        }
    }
}

/// The words that name the command, such as `history flaky`.
pub fn command_name(matches: &ArgMatches) -> String {
    let levels = std::iter::successors(matches.subcommand(), |(_, matches)| matches.subcommand());
    levels.map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}
