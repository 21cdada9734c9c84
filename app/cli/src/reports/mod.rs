//! Reports and exports of runs.

mod tables;

use std::path::PathBuf;

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use testpion_format::{Error, Result};
use testpion_ops::reports::{
    Export, ExportInput, ExportRun, FlowReport, FlowReportInput, RunBreakdown, RunRef, WriteReports,
    WriteReportsInput,
};

pub use self::tables::matrix_table;
use crate::{Line, Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write a run's reports again, or save one as a file
    Report {
        /// The run's id [default: the newest finished run]
        run: Option<String>,
        /// What to write [default: by the ending of --out, else the four reports of a run]
        #[arg(short, long, ignore_case = true, value_parser = exports())]
        format: Option<Export>,
        /// The file or folder to save it in [default: the run's folder]
        #[arg(short, long, value_name = "PATH")]
        out: Option<PathBuf>,
    },
    /// Show a run's response times, slowest tests, failing checks and scores
    Breakdown {
        /// The run's id [default: the newest finished run]
        run: Option<String>,
    },
}

fn exports() -> impl TypedValueParser<Value = Export> {
    PossibleValuesParser::new(Export::NAMES).try_map(|name| name.parse::<Export>())
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    match command {
        Command::Report { run, format, out: None } if format.is_none_or(|it| it.format().is_some()) => {
            let formats = format.and_then(Export::format).into_iter().collect();
            let written = session.call::<WriteReports>(WriteReportsInput { run, formats })?;
            for path in written.reports.values() {
                session.say(path.display().to_string());
            }
            Reply::new(&written)
        }
        Command::Report { run, format, out } => {
            let path = out.unwrap_or_else(|| ".".into());
            let export = format.or_else(|| Export::of_path(&path)).or(path.is_dir().then_some(Export::Html));
            let export = export.ok_or_else(|| {
                Error::config(format!("the name {} does not say which report to write", path.display()))
                    .hint("End it with .html, .json, .xml, .md, .csv or .zip, or add --format.")
            })?;
            let exported = session.call::<ExportRun>(ExportInput { run, export, path })?;
            session.say(exported.path.display().to_string());
            Reply::new(&exported)
        }
        Command::Breakdown { run } => {
            let breakdown = session.call::<RunBreakdown>(RunRef { run })?;
            tables::say_breakdown(session, &breakdown);
            Reply::new(&breakdown)
        }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum FlowCommand {
    /// Show the timeline of a flow's latest run
    Report {
        /// The test file
        file: String,
        /// Another run's id
        #[arg(long)]
        run: Option<String>,
        /// Save the timeline as one HTML file
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
    },
}

pub fn run_flow(FlowCommand::Report { file, run, html }: FlowCommand, session: &Session) -> Result<Reply> {
    let report = session.call::<FlowReport>(FlowReportInput { file, run })?;
    match html {
        Some(path) if session.dry_run() => {
            session.say(Line::new().dim(format!("Would write {}", path.display())))
        }
        Some(path) => {
            report.save_html(&path)?;
            session.say(path.display().to_string());
        }
        None => tables::say_timeline(session, &report),
    }
    Reply::new(&report)
}
