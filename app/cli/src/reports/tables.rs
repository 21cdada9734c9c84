//! A run's charts, timeline and environment matrix as text.

use testpion_format::result::Status;
use testpion_ops::reports::{BreakdownOutput, FlowReportOutput};
use testpion_report::breakdown::phases;
use testpion_report::display::{cost, counted, duration, number, plain, shorten};
use testpion_report::matrix::Cell;
use testpion_report::{Matrix, facts, verdict};

use crate::{Line, Session};

const BAR_WIDTH: f64 = 40.0;
const NAME_BYTES: usize = 60;

fn text(text: impl AsRef<str>) -> Line {
    Line::new().plain(shorten(text.as_ref(), NAME_BYTES))
}

fn coloured(status: Status, text: impl std::fmt::Display) -> Line {
    match status {
        Status::Passed => Line::new().good(text),
        Status::Failed | Status::Error => Line::new().bad(text),
        Status::Skipped => Line::new().dim(text),
    }
}

fn bar(share: f64) -> String {
    "█".repeat((share * BAR_WIDTH).ceil().clamp(0.0, BAR_WIDTH) as usize)
}

pub fn say_breakdown(session: &Session, BreakdownOutput { summary, charts }: &BreakdownOutput) {
    let section = |heading: &str, rows: Vec<Vec<Line>>| {
        if !rows.is_empty() {
            session.say(Line::new().plain("\n").bold(heading));
            session.say(Line::table(rows));
        }
    };
    session.say(
        Line::new()
            .bold(format!("{}: {}", verdict(summary), summary.name))
            .dim(format!("  {}", summary.run_id)),
    );
    let measures: Vec<_> =
        facts(summary).iter().map(|fact| format!("{} {}", fact.label, fact.value)).collect();
    session.say(measures.join(" · "));

    let most = charts.response_times.iter().map(|range| range.counts.total()).max().unwrap_or(1) as f64;
    let rows = charts.response_times.iter().map(|range| {
        let failures = range.counts.total() - range.counts.passed;
        let bars = Line::new().good(bar(range.counts.passed as f64 / most)).bad(bar(failures as f64 / most));
        let failed = if failures > 0 { format!(" {} failed", number(failures)) } else { String::new() };
        vec![text(&range.label), text(number(range.counts.total())), bars.bad(failed)]
    });
    section("Response times", rows.collect());

    let rows = charts.by_type.iter().map(|(kind, counts)| {
        vec![text(kind), text(format!("{} of {} passed", number(counts.passed), number(counts.total())))]
    });
    section("Results by type", rows.collect());

    let rows =
        charts.slowest.iter().map(|it| vec![text(duration(it.duration_ms)), text(&it.name), text(&it.file)]);
    section("Slowest tests", rows.collect());

    let rows =
        charts.flaky.iter().map(|it| vec![text(counted(it.attempts.into(), "attempt")), text(&it.name)]);
    section("Passed after a retry", rows.collect());

    if charts.timed_requests > 0 {
        let timed = phases(&charts.timing).into_iter();
        section(
            "Where request time went",
            timed.map(|(label, ms)| vec![text(label), text(duration(ms))]).collect(),
        );
    }

    let rows = charts.failed_checks.iter().map(|check| vec![text(number(check.count)), text(&check.name)]);
    section("Checks that failed most", rows.collect());

    let rows = charts.scores.iter().map(|(evaluator, spread)| {
        let passed = format!("{} of {} passed", number(spread.passed), number(spread.count));
        [evaluator, &spread.source.to_string(), &format!("mean {:.2}", spread.mean), &passed].map(text).into()
    });
    section("Scores", rows.collect());

    let rows = charts.models.iter().map(|(model, used)| {
        let (tests, tokens) =
            (counted(used.counts.total(), "test"), counted(used.tokens.total_tokens, "token"));
        [model, &tests, &duration(used.mean_ms), &tokens, &cost(used.cost_usd)].map(text).into()
    });
    section("Models", rows.collect());
}

pub fn say_timeline(session: &Session, FlowReportOutput { summary, timeline }: &FlowReportOutput) {
    session.say(Line::new().bold(&summary.name).dim(format!("  {}", summary.run_id)));
    let total = timeline.total_ms.max(0.001);
    session.say(Line::table(timeline.bars.iter().map(|step| {
        let indent = " ".repeat((step.start_ms / total * BAR_WIDTH) as usize);
        vec![
            text(if step.critical { "◆" } else { "" }),
            text(&step.name),
            coloured(step.status, step.status),
            coloured(step.status, format!("{indent}{}", bar(step.duration_ms / total))),
            text(duration(step.duration_ms)).dim(format!(" {}", step.remarks)),
        ]
    })));
    let (total, critical) = (duration(timeline.total_ms), duration(timeline.critical_ms));
    session.say(format!("{total} in all, {critical} on the critical path (◆), {} skipped", timeline.skipped));
    if timeline.left_out > 0 {
        session.say(Line::new().dim(format!("Left out: {}.", counted(timeline.left_out, "later step"))));
    }
}

/// Steps by environment. A step that differs is marked, with the values that differ under it.
pub fn matrix_table(matrix: &Matrix) -> Line {
    let headings = ["Step"].into_iter().chain(matrix.environments()).chain(["Differs"]);
    let mut rows = vec![headings.map(|heading| Line::new().bold(heading)).collect::<Vec<_>>()];
    for step in matrix.rows() {
        let differences = step.differences();
        let mark = if differences.any() { format!("≠ {}", differences.describe()) } else { String::new() };
        let cells =
            step.cells.iter().map(|cell| cell.as_ref().map_or_else(|| Line::new().dim("not run"), outcome));
        rows.push([text(&step.name)].into_iter().chain(cells).chain([Line::new().caution(mark)]).collect());
        for name in &differences.values {
            let values = step.cells.iter().map(|cell| cell.as_ref().and_then(|cell| cell.values.get(name)));
            let values = values.map(|value| Line::new().dim(shorten(&value.map_or("–".into(), plain), 30)));
            rows.push([Line::new().dim(format!("  {name}"))].into_iter().chain(values).collect());
        }
    }
    if matrix.is_cut() {
        rows.push(vec![Line::new().dim("(later steps are left out)")]);
    }
    Line::table(rows)
}

fn outcome(cell: &Cell) -> Line {
    let code = cell.http_status.map(|code| format!(" {code}")).unwrap_or_default();
    let branch = cell.branch.map(|branch| format!(" {branch}")).unwrap_or_default();
    let time = if cell.status == Status::Skipped { String::new() } else { duration(cell.duration_ms) };
    coloured(cell.status, cell.status).plain(code).plain(branch).dim(format!(" {time}"))
}
