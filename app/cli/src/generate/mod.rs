//! Tests and flows made from API definitions.

use clap::Subcommand;
use testpion_format::{Result, words};
use testpion_ops::generate::{FlowsInput, GenerateFlows, GenerateTests, GeneratedSuite, TestsInput};

use crate::{Line, Reply, Session};

/// Longer lists of files and notes are cut; `--json` has them all.
const LINES_SHOWN: usize = 20;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write a first suite from an OpenAPI or AsyncAPI definition
    TestsFromSpec {
        /// The definition's file; one from outside the workspace is copied to specs/
        spec: String,
        /// The name of the folder under tests/ and of the suite [default: the file's]
        #[arg(long)]
        name: Option<String>,
    },
    /// Write a flow for each kind of record: create, read, update, list, delete, gone
    IntegrationSuite {
        /// An OpenAPI file, a collection, or "Collection/Folder"
        source: String,
        /// The name of the folder under tests/ and of the suite [default: the source's]
        #[arg(long)]
        name: Option<String>,
    },
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    match command {
        Command::TestsFromSpec { spec, name } => report(
            &session.call::<GenerateTests>(TestsInput { spec, name, dry_run: session.dry_run() })?,
            session,
        ),
        Command::IntegrationSuite { source, name } => report(
            &session.call::<GenerateFlows>(FlowsInput { source, name, dry_run: session.dry_run() })?,
            session,
        ),
    }
}

fn report(generated: &GeneratedSuite, session: &Session) -> Result<Reply> {
    let list = |label: &str, lines: &[String]| {
        for line in lines.iter().take(LINES_SHOWN) {
            session.say(Line::new().dim(format!("  {label:<12}")).plain(line));
        }
        if lines.len() > LINES_SHOWN {
            session.say(Line::new().dim(format!("  {label:<12}{} more", lines.len() - LINES_SHOWN)));
        }
    };
    session.say(Line::new().bold(format!(
        "{}: {}",
        generated.suite,
        words::count(generated.tests as u64, "test")
    )));
    list(if session.dry_run() { "would write" } else { "wrote" }, &generated.written);
    list("kept", &generated.kept);
    list("note", &generated.notes);
    session.say("\nThe tests read these variables:");
    session.say(Line::table(generated.variables.iter().map(|variable| {
        let state = if variable.set_in.is_empty() {
            Line::new().caution("not set yet")
        } else {
            Line::new().dim(format!("set in {}", variable.set_in.join(", ")))
        };
        vec![Line::from(format!("  {}", variable.name)), state]
    })));
    session.say(format!(
        "\nThe example values come from the source, so look them over. Then: testpion run --suite {} -e <environment>",
        generated.suite
    ));
    Reply::new(generated)
}
