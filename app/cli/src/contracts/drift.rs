//! `openapi-drift`.

use clap::Args;
use testpion_format::Result;
use testpion_format::words::count;
use testpion_ops::generate::contracts::{DriftInput, FindDrift};

use super::listed;
use crate::{Line, Reply, Session};

#[derive(Args)]
pub struct Arguments {
    /// The OpenAPI file
    #[arg(long, value_name = "FILE")]
    spec: String,
    /// The runs to read [default: the latest, and the requests sent from the window]
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    run: Vec<String>,
    /// A HAR file to read
    #[arg(long, value_name = "FILE")]
    har: Option<String>,
    /// Read only the requests to this host
    #[arg(long)]
    host: Option<String>,
    /// How many of the window's latest requests to read [default: 300]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Fail when there is a finding
    #[arg(long)]
    fail_on_drift: bool,
}

pub fn run(arguments: Arguments, session: &Session) -> Result<Reply> {
    let Arguments { spec, run: runs, har, host, limit, fail_on_drift } = arguments;
    let drift = session.call::<FindDrift>(DriftInput { spec, runs, har, host, limit })?;
    for group in
        drift.findings.chunk_by(|one, other| (&one.operation, one.status) == (&other.operation, other.status))
    {
        session.say(Line::new().bold(format!("{} {}", group[0].operation, group[0].status)));
        for finding in group {
            let what = format!("{} expected {}, got {}", finding.pointer, finding.expected, finding.observed);
            let seen = format!(
                "\n    in {} of {}: {}",
                finding.count,
                count(finding.of, "answer"),
                listed(&finding.examples)
            );
            session
                .say(Line::new().caution(format!("  {} ", finding.kind)).plain(what.trim_start()).dim(seen));
        }
    }
    let has_drift = !drift.findings.is_empty() || drift.matched == 0;
    let mark = if has_drift { Line::new().bad("✗") } else { Line::new().good("✓") };
    let [findings, answers] =
        [count(drift.findings.len() as u64, "finding"), count(drift.exchanges, "answer")];
    session.say(
        mark.plain(format!(" {findings} in {answers}, of which {} matched an operation.", drift.matched)),
    );
    if drift.without_body > 0 {
        session.say(
            Line::new().dim(format!(
                "  The record lacks the whole body of {}.",
                count(drift.without_body, "answer")
            )),
        );
    }
    Ok(Reply::new(&drift)?.failed_if(fail_on_drift && has_drift))
}
