//! A definition's lint, changes, coverage and drift.

mod coverage;
mod diff;
mod drift;
mod lint;

use clap::Subcommand;
use testpion_format::Result;
use testpion_report::Markdown;

use crate::{Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Tell which operations and statuses of a definition the recorded runs met
    Coverage(coverage::Arguments),
    /// Check OpenAPI definitions for mistakes
    OpenapiLint(lint::Arguments),
    /// Compare two versions of an OpenAPI definition, and name the tests that each change touches
    OpenapiDiff(diff::Arguments),
    /// List where recorded traffic departs from an OpenAPI definition
    OpenapiDrift(drift::Arguments),
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    match command {
        Command::Coverage(arguments) => coverage::run(arguments, session),
        Command::OpenapiLint(arguments) => lint::run(arguments, session),
        Command::OpenapiDiff(arguments) => diff::run(arguments, session),
        Command::OpenapiDrift(arguments) => drift::run(arguments, session),
    }
}

fn markdown_table<const COLUMNS: usize>(
    head: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> String {
    let row = |cells: [String; COLUMNS]| {
        format!("| {} |\n", cells.map(|cell| Markdown(&cell).to_string()).join(" | "))
    };
    format!(
        "{}{}|\n{}",
        row(head.map(str::to_owned)),
        "|---".repeat(COLUMNS),
        rows.map(row).collect::<String>()
    )
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
