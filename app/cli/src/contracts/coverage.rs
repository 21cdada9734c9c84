//! `coverage`.

use clap::Args;
use testpion_format::words::count;
use testpion_format::{Error, ErrorKind, Result};
use testpion_ops::generate::contracts::{Coverage, CoverageInput, CoveredOperation, MeasureCoverage, Reach};
use testpion_ops::generate::{PreviewDefinition, PreviewInput};
use testpion_report::Markdown;

use super::{listed, markdown_table};
use crate::{Line, Reply, Session};

const UNMATCHED_SHOWN: usize = 10;

#[derive(Args)]
pub struct Arguments {
    /// An OpenAPI or AsyncAPI file
    spec: String,
    /// The runs to count [default: the latest]
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    run: Vec<String>,
    /// Count this many of the latest runs
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "1000", conflicts_with = "run")]
    history: Option<usize>,
    /// Count only the requests under this address
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Leave out the deprecated operations
    #[arg(long)]
    exclude_deprecated: bool,
    /// Fail when a smaller share of the operations answered with success
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min: Option<f64>,
    /// List only the operations that never answered with success
    #[arg(long)]
    untested: bool,
    /// Print Markdown
    #[arg(long)]
    markdown: bool,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("give a number from 0 to 100")
}

pub fn run(arguments: Arguments, session: &Session) -> Result<Reply> {
    let Arguments { spec, run: runs, history, base_url, exclude_deprecated, min, untested, markdown } =
        arguments;
    let limit = Some(usize::MAX);
    let input = CoverageInput {
        spec: spec.clone(),
        runs,
        history,
        base_url,
        exclude_deprecated,
        untested,
        offset: 0,
        limit,
    };
    let coverage = match session.call::<MeasureCoverage>(input) {
        Err(error) if error.kind == ErrorKind::Unsupported && min.is_none() => {
            return channels(spec, untested, session);
        }
        Err(error) if error.kind == ErrorKind::Unsupported => {
            return Err(Error { hint: Some("--min needs an OpenAPI definition.".to_owned()), ..error });
        }
        measured => measured?,
    };
    if markdown {
        session.say(as_markdown(&coverage));
    } else {
        show(&coverage, session);
    }
    let missed = min.filter(|min| coverage.summary.is_below(*min));
    if let Some(min) = missed {
        session.note(
            Line::new().bad(format!("✗ {}% is below the minimum of {min}%.", coverage.summary.operation_pct)),
        );
    }
    Ok(Reply::new(&coverage)?.failed_if(missed.is_some()))
}

fn met(operation: &CoveredOperation) -> String {
    let status = |status: &u16| {
        format!(
            "{status}{}",
            if operation.undocumented_statuses.contains(status) { " (not documented)" } else { "" }
        )
    };
    listed(operation.statuses.keys().map(status))
}

fn verdict(Coverage { summary, runs, .. }: &Coverage) -> [String; 2] {
    let source = match &runs[..] {
        [] => "No run is recorded yet".to_owned(),
        [only] => format!("From {only}"),
        all => format!("From {}", count(all.len() as u64, "run")),
    };
    [
        format!(
            "{} of {} answered with success ({}%).",
            summary.covered,
            count(summary.operations as u64, "operation"),
            summary.operation_pct
        ),
        format!(
            "{} only reached, {} only written, {} with no test. Documented statuses met: {} of {} ({}%). {source}.",
            summary.only_reached,
            summary.only_written,
            summary.untested,
            summary.tested_statuses,
            summary.documented_statuses,
            summary.status_pct
        ),
    ]
}

fn show(coverage: &Coverage, session: &Session) {
    session.say(Line::table(coverage.operations.iter().map(|operation| {
        let (mark, reach) = match operation.reach {
            Reach::Succeeded => (Line::new().good("✓"), Line::new()),
            Reach::Reached => (Line::new().caution("!"), Line::new().caution("only reached: ")),
            other => (Line::new().bad("✗"), Line::new().dim(other)),
        };
        let mut statuses = reach.plain(met(operation));
        if operation.calls > 0 && !operation.untested_statuses.is_empty() {
            statuses = statuses.dim(format!("  not met: {}", listed(&operation.untested_statuses)));
        }
        vec![mark, Line::new().bold(operation.method), Line::from(&operation.path), statuses]
    })));
    if !coverage.unmatched.is_empty() {
        session.say(format!("\n{} matched no operation:", count(coverage.summary.unmatched, "answer")));
        for unmatched in coverage.unmatched.iter().take(UNMATCHED_SHOWN) {
            session
                .say(Line::from(format!("  {}", unmatched.request)).dim(format!("  ×{}", unmatched.calls)));
        }
    }
    let [first, second] = verdict(coverage);
    session.say(Line::new().bold(format!("\n{}: {first}\n", coverage.title)).plain(second));
}

fn as_markdown(coverage: &Coverage) -> String {
    let rows = coverage.operations.iter().map(|operation| {
        let name = format!("{} {}", operation.method, operation.path);
        [name, operation.reach.to_string(), met(operation), listed(&operation.untested_statuses)]
    });
    let table = markdown_table(["Operation", "Result", "Statuses met", "Not met"], rows);
    format!("## Coverage of {}\n\n{}\n\n{table}", Markdown(&coverage.title), verdict(coverage).join(" "))
}

/// An AsyncAPI document has channels, and no statuses to count.
fn channels(spec: String, untested: bool, session: &Session) -> Result<Reply> {
    let preview = session.call::<PreviewDefinition>(PreviewInput {
        spec,
        untested,
        offset: 0,
        limit: Some(usize::MAX),
    })?;
    session.say(Line::table(preview.operations.iter().map(|channel| {
        let mark = if channel.tested { Line::new().good("✓") } else { Line::new().bad("✗") };
        vec![mark, Line::from(&channel.path), Line::new().dim(&channel.name)]
    })));
    session.say(format!(
        "\n{}: tests are written for {} of {}.",
        preview.title,
        preview.tested,
        count(preview.total as u64, "channel")
    ));
    Reply::new(&preview)
}
