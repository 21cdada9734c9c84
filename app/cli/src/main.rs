//! The `testpion` binary: the commands, the MCP server and, with no command, the window.

mod ai;
mod args;
mod authoring;
mod collections;
mod contracts;
mod debugger;
mod demo;
mod deploy;
mod fuzz;
mod generate;
mod help;
mod history;
mod interrupt;
mod load;
mod logging;
mod mcp_server;
mod protocols;
mod reply;
mod reports;
mod run;
mod security;
mod session;
mod snippet;
mod terminal;
mod text;
mod triage;
mod typed_paths;
mod workspace;

use std::process::ExitCode;
use std::time::Instant;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches};

use args::{Cli, Common};
pub use reply::{Exit, Reply};
pub use session::Session;
pub use snippet::{Severity, Snippet};
use terminal::{Mode, Terminal};
use testpion_format::Error;
pub use text::Line;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let started = Instant::now();
    let mut command_line = help::grouped(Cli::command());
    let parsed = command_line.try_get_matches_from_mut(std::env::args_os()).and_then(|matches| {
        typed_paths::allow(&command_line, &matches);
        Ok((args::command_name(&matches), Cli::from_arg_matches(&matches)?))
    });
    let (name, Cli { command, common }) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return refuse_arguments(&help::with_tip(error, command_line), started),
    };
    logging::start(command.is_none());
    let terminal = Terminal::new(common.mode(), name);
    let Some(command) = command else { return open_window(common, &terminal, started) };
    let session = Session::new(common, terminal.clone(), command.needs_workspace());
    let root = session.as_ref().map(|session| session.context.root()).unwrap_or_default();
    let outcome = session.and_then(|session| command.run(&session));
    reply::finish(&terminal, outcome, &root, started)
}

/// A script that asked for JSON gets an envelope even for a mistyped flag.
fn refuse_arguments(error: &clap::Error, started: Instant) -> ExitCode {
    let wants_json = std::env::args_os().any(|argument| argument == "--json" || argument == "--jsonl");
    if !wants_json || matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) {
        error.exit();
    }
    let text = error.render().to_string();
    let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let error = Error::config(message).hint("See `testpion --help`.");
    reply::finish(&Terminal::new(Mode::JsonLines, String::new()), Err(error), "".as_ref(), started)
}

fn open_window(common: Common, terminal: &Terminal, started: Instant) -> ExitCode {
    #[cfg(feature = "gui")]
    let outcome = testpion_gui::open(common.workspace);
    #[cfg(not(feature = "gui"))]
    let outcome = {
        drop(common);
        Err(Error::config("this build has no window").hint("Name a command; see `testpion --help`."))
    };
    reply::finish(terminal, outcome.map(|()| Reply::empty()), "".as_ref(), started)
}
