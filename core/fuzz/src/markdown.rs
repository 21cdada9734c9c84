//! A fuzz run as Markdown, for a pull request or a ticket.

use std::fmt::Write as _;

use testpion_report::Markdown;
use testpion_report::display::{counted, shorten};

use crate::{FuzzReport, OperationState};

pub fn of(report: &FuzzReport) -> String {
    let mut text = format!("# Fuzzing {}\n\n{}\n", Markdown(&report.definition), Markdown(&report.totals()));
    for note in report.stopped.iter().chain(&report.notes) {
        let _ = write!(text, "\n{}\n", Markdown(note));
    }
    for finding in &report.findings {
        let accepted = if finding.accepted { " (accepted)" } else { "" };
        let _ = write!(
            text,
            "\n## {}{accepted}\n\n{} · {}\n\n",
            finding.verdict.title(),
            Markdown(&finding.title()),
            finding.id
        );
        for (number, step) in (1..).zip(&finding.steps) {
            let _ = writeln!(text, "{number}. {}", Markdown(&shorten(&step.line(&report.base_url), 400)));
        }
    }
    let untested: Vec<_> =
        report.operations.iter().filter(|own| own.state != OperationState::Tested).collect();
    if !untested.is_empty() {
        text += "\n## Not tested\n\n";
    }
    for own in untested {
        let _ = writeln!(
            text,
            "- {}: {}",
            Markdown(&own.operation),
            Markdown(own.reason.as_deref().unwrap_or("The run ended first."))
        );
    }
    if !report.left_behind.is_empty() {
        text += "\n## Left on the server\n\n";
    }
    for left in &report.left_behind {
        let _ =
            writeln!(text, "- {}: {}", Markdown(&counted(left.count, &left.kind)), Markdown(&left.reason));
    }
    text
}
