//! What follows a run's results: the comparison of environments, the totals, and what to do next.

use std::path::Path;

use testpion_format::Location;
use testpion_format::result::{Status, Summary};
use testpion_ops::run::{Reach, RunOutput, TestPlan};
use testpion_report::Format;
use testpion_report::display::{self, counted, duration, number};

use crate::reports::matrix_table;
use crate::{Line, Session};

pub fn status_mark(status: Status) -> Line {
    match status {
        Status::Passed => Line::new().good("✓"),
        Status::Failed => Line::new().bad("✗"),
        Status::Error => Line::new().bad("!"),
        Status::Skipped => Line::new().caution("-"),
    }
}

/// "12 passed, 1 failed, 2 skipped".
pub fn totals(summary: &Summary) -> Line {
    let mut line = Line::from(format!("{} passed", number(summary.passed)));
    let troubles = [
        (summary.failed, format!("{} failed", number(summary.failed))),
        (summary.errors, counted(summary.errors, "error")),
        (summary.setup_failures, counted(summary.setup_failures, "setup failure")),
    ];
    for (_, text) in troubles.into_iter().filter(|(count, _)| *count > 0) {
        line = line.plain(", ").bad(text);
    }
    if summary.skipped > 0 {
        line.plain(", ").caution(format!("{} skipped", number(summary.skipped)))
    } else {
        line
    }
}

pub fn show(session: &Session, output: &RunOutput, allow_skipped: bool) {
    if !session.is_human() {
        return;
    }
    let summary = &output.summary;
    let mut text = output
        .matrix
        .as_ref()
        .map(|matrix| Line::from("\n").then(matrix_table(matrix)).plain("\n"))
        .unwrap_or_default();
    for (name, value) in &output.output {
        text = text.dim(format!("\n{name} = ")).plain(display::shorten(&value.to_string(), 300));
    }
    text = if summary.cancelled {
        text.caution("\nStopped")
    } else if summary.has_failures() {
        text.bad("\nFailed")
    } else if output.nothing_ran {
        text.caution("\nNothing ran")
    } else {
        text.good("\nPassed")
    };
    text = text.plain("  ").then(totals(summary)).dim(format!(" in {}", duration(summary.duration_ms)));
    if summary.latency.count > 1 {
        text = text.dim(format!(
            " · p50 {} · p95 {}",
            duration(summary.latency.p50),
            duration(summary.latency.p95)
        ));
    }
    if summary.tokens.total_tokens > 0 {
        text = text.dim(format!(
            " · {} · {}",
            counted(summary.tokens.total_tokens, "token"),
            display::cost(summary.cost_usd)
        ));
    }
    text = summary.environment.iter().fold(text, |text, name| text.dim(format!(" · {name}")));
    let report = output.reports.get(&Format::Html).unwrap_or(&output.out_dir);
    text = text.dim(format!("\nReport  {}", from_here(report)));
    session.say(
        advice(session, output, allow_skipped)
            .into_iter()
            .fold(text, |text, line| text.dim(format!("\n{line}"))),
    );
}

fn advice(session: &Session, output: &RunOutput, allow_skipped: bool) -> Option<String> {
    let Summary { run_id, environment, .. } = &output.summary;
    if output.summary.cancelled {
        return Some(format!("Resume  testpion test --resume {run_id}"));
    }
    if output.summary.has_failures() {
        let lacks_variable = output
            .failures
            .iter()
            .flat_map(|failure| &failure.problem)
            .any(|text| text.contains("}} is not set"));
        let workspace =
            if lacks_variable && environment.is_none() { session.context.workspace_if_any() } else { None };
        return Some(
            match workspace.and_then(|workspace| {
                workspace.environments().ok()?.list.into_iter().find(|found| !found.value.is_production)
            }) {
                Some(found) => format!("No environment was chosen. Try -e {}", found.value.id),
                None => format!("Rerun   testpion test --rerun-failed {run_id}"),
            },
        );
    }
    (output.nothing_ran && !allow_skipped)
        .then(|| "No test was selected, or all were skipped. --allow-skipped accepts that.".into())
}

fn from_here(path: &Path) -> String {
    testpion_store::relative_to(&std::env::current_dir().unwrap_or_default(), path)
}

pub fn show_plan(session: &Session, plan: &TestPlan) {
    let rows = plan.steps.iter().map(|step| {
        let name =
            step.role.label().map_or_else(|| step.name.clone(), |label| format!("{label} {}", step.name));
        let remark = match &step.error {
            Some(error) => Line::new().bad(&error.message),
            None if step.changes_data && !plan.guarded.is_empty() => {
                Line::new().caution("needs --allow-production")
            }
            None => Line::new().dim(if step.has_rows { "for each row" } else { "" }),
        };
        vec![
            Line::new().dim(Location { file: step.file.clone(), line: step.line, column: 0 }),
            Line::new().dim(&step.kind),
            name.into(),
            remark,
        ]
    });
    let place = if plan.environments.is_empty() {
        String::new()
    } else {
        format!(" in {}", plan.environments.join(" and "))
    };
    let Reach { hosts, commands, files, process_variables } = &plan.reach;
    let kinds = [
        ("Hosts", hosts),
        ("Commands", commands),
        ("Files", files),
        ("Process variables", process_variables),
    ];
    let reached = kinds.into_iter().flat_map(|(label, items)| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        labels.zip(items).map(|(label, item)| vec![Line::new().dim(label), item.clone().into()])
    });
    session.say(Line::table(rows));
    session.say(Line::table(reached).plain(format!(
        "\nWould run {}{place}. Nothing was sent.",
        counted(plan.steps.len() as u64, "step")
    )));
}
