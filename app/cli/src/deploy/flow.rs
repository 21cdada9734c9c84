//! `flow deploy`, and `flow import` and `flow export` for Arazzo.

use std::path::PathBuf;

use clap::Subcommand;
use testpion_format::Result;
use testpion_ops::deploy::{ExportArazzo, ExportArazzoInput, ImportArazzo, ImportArazzoInput};

use crate::{Line, Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum FlowCommand {
    /// Offer a flow as a webhook or as a tool for agents
    Deploy(super::offer::Arguments),
    /// Make a flow of each workflow of an Arazzo 1.0 document
    Import {
        path: String,
        /// An OpenAPI definition for sources that are no file beside the document [default: those in specs/]
        #[arg(long, value_name = "FILE")]
        spec: Vec<String>,
    },
    /// Write a flow as an Arazzo 1.0 workflow
    Export {
        file: String,
        /// An OpenAPI definition that describes its requests [default: those in specs/]
        #[arg(long, value_name = "FILE")]
        spec: Vec<String>,
        /// The file to write [default: print it]
        #[arg(short, long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

pub fn run_flow(command: FlowCommand, session: &Session) -> Result<Reply> {
    let warn = |notes: &[String]| {
        for note in notes {
            session.context.warn(note);
        }
    };
    match command {
        FlowCommand::Deploy(arguments) => super::offer::run(arguments, session),
        FlowCommand::Import { path, spec } => {
            let dry_run = session.dry_run();
            let imported = session.call::<ImportArazzo>(ImportArazzoInput { path, specs: spec, dry_run })?;
            for file in &imported.files {
                session.say(
                    if dry_run { Line::from("Would write ") } else { Line::new().good("✓ ") }.plain(file),
                );
            }
            warn(&imported.notes);
            session.say(format!(
                "Set {}, then: testpion run --suite {}",
                imported.variables.join(", "),
                imported.suite
            ));
            Reply::new(&imported)
        }
        FlowCommand::Export { file, spec, out } => {
            let exported = session.call::<ExportArazzo>(ExportArazzoInput {
                file,
                specs: spec,
                out: if session.dry_run() { None } else { out },
            })?;
            session.say(match &exported.path {
                Some(path) => Line::new().good("✓ ").plain(format!("Wrote {}", path.display())),
                None => exported.content.trim_end().into(),
            });
            warn(&exported.notes);
            Reply::new(&exported)
        }
    }
}
