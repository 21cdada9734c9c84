//! The commands about a workspace as a whole.

use std::path::PathBuf;

use clap::{CommandFactory, Subcommand};
use serde_json::json;
use testpion_format::{Result, words};
use testpion_ops::NoInput;
use testpion_ops::problems::{ListProblems, Severity};
use testpion_ops::setup::{InitWorkspace, NewWorkspace};

use crate::{Line, Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a workspace with an environment and a first test
    Init {
        /// Where to make it [default: --workspace, else the current folder]
        folder: Option<PathBuf>,
        #[arg(from_global)]
        workspace: Option<PathBuf>,
        /// The workspace's name [default: the folder's]
        #[arg(long)]
        name: Option<String>,
    },
    /// List lint findings, failing tests and flaky tests; exits 1 on errors
    Problems,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn stands_alone(&self) -> bool {
        !matches!(self, Self::Problems)
    }
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    match command {
        Command::Init { folder, workspace, name } => {
            let folder = folder.or(workspace).unwrap_or_else(|| ".".into());
            if session.dry_run() {
                session.say(format!("Would make a workspace in {}.", folder.display()));
                return Reply::new(&json!({ "path": folder }));
            }
            let workspace = session.call::<InitWorkspace>(NewWorkspace { folder, name })?;
            session.say(
                Line::new().good("✓ ").plain(format!("Made a workspace in {}", workspace.root().display())),
            );
            session.say(
                Line::new().dim("  In it, run `testpion` for the window or `testpion test -e Development`."),
            );
            Reply::new(&json!({ "path": workspace.root(), "id": workspace.id() }))
        }
        Command::Problems => problems(session),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut crate::args::Cli::command(), "testpion", &mut script);
            let script = String::from_utf8_lossy(&script);
            session.say(&script);
            Reply::new(&json!({ "script": script }))
        }
    }
}

fn problems(session: &Session) -> Result<Reply> {
    let found = session.call::<ListProblems>(NoInput {})?;
    for problem in &found.problems {
        let mut line = match problem.severity {
            Severity::Error => Line::new().bad("error    "),
            Severity::Warning => Line::new().caution("warning  "),
            Severity::Info => Line::new().dim("info     "),
        };
        if let Some(location) = &problem.location {
            line = line.bold(location).plain("  ");
        }
        line = line.plain(&problem.message);
        session.say(problem.hint.iter().fold(line, |line, hint| line.dim(format!("\n         {hint}"))));
    }
    session.say(match found.problems.len() {
        0 => "No problems.".to_owned(),
        count => format!("\n{}.", words::count(count as u64, "problem")),
    });
    Ok(Reply::new(&found)?
        .failed_if(found.problems.iter().any(|problem| problem.severity == Severity::Error)))
}
