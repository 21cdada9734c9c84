//! A load test in the terminal: a live line while it runs, and its figures at the end.

use serde_json::json;
use testpion_format::load::{Ending, LoadResult};
use testpion_format::result::{Role, Status};
use testpion_ops::load::{LoadPlan, PastLoad};
use testpion_ops::run::RunOutput;
use testpion_report::Format;
use testpion_report::display::{counted, duration, number, shorten};
use testpion_report::load::{STEP_COLUMNS, details, figure, percent, seconds, step_row};

use crate::run::status_mark;
use crate::terminal::Terminal;
use crate::{Line, Session};

/// Where no line can be redrawn, as in a CI log, one is printed for every so many seconds.
const LOGGED_EVERY: u32 = 10;

pub fn show_progress(terminal: &Terminal, load: &LoadResult) {
    let Some(now) = load.series.last() else { return };
    terminal.event("second", &json!({ "point": now, "requests": load.requests, "errors": load.errors }));
    let line = format!(
        "{} of {} · {} · {} requests a second · p95 {} · {} errors",
        seconds(now.t.into()),
        seconds(load.duration_sec),
        counted(now.vus, "user"),
        figure(now.rps),
        now.p95.map_or_else(|| "–".to_owned(), duration),
        percent(load.error_rate),
    );
    if terminal.interactive {
        terminal.progress(|bar| bar.set_message(line));
    } else if now.t.is_multiple_of(LOGGED_EVERY) && f64::from(now.t) < load.duration_sec {
        terminal.say(&Line::new().dim(line));
    }
}

fn mark(passed: Option<bool>) -> Line {
    status_mark(passed.map_or(Status::Skipped, |passed| if passed { Status::Passed } else { Status::Failed }))
}

fn counts<'a>(counts: impl IntoIterator<Item = (&'a String, &'a u64)>) -> String {
    counts
        .into_iter()
        .map(|(label, count)| format!("{label}: {}", number(*count)))
        .collect::<Vec<_>>()
        .join(" · ")
}

pub fn show_result(session: &Session, load: &LoadResult, output: &RunOutput) {
    let heading = STEP_COLUMNS.map(|column| Line::new().dim(column)).to_vec();
    let steps = load
        .per_request
        .iter()
        .map(|step| step_row(step).map(|cell| Line::from(shorten(&cell, 60))).to_vec());
    session.say(Line::from("\n").then(Line::table([heading].into_iter().chain(steps))).plain("\n"));

    let mut facts: Vec<_> =
        details(load).into_iter().map(|fact| vec![Line::new().dim(fact.label), fact.value.into()]).collect();
    if !load.status_codes.is_empty() {
        facts.push(vec![Line::new().dim("Statuses"), counts(&load.status_codes).into()]);
    }
    if load.errors > 0 {
        facts.push(vec![Line::new().dim("Errors"), Line::new().bad(counts(&load.error_kinds))]);
    }
    session.say(Line::table(facts).plain("\n"));

    let mut shown = Vec::new();
    for example in load.examples.iter().filter(|example| example.status.is_failure()) {
        let problem = format!("{}: {}", example.name, shorten(&example.problem().unwrap_or_default(), 200));
        if shown.len() < 5 && !shown.contains(&problem) {
            session.say(Line::new().dim("For example  ").plain(&problem));
            shown.push(problem);
        }
    }
    for note in &load.notes {
        session.say(Line::new().caution(note));
    }
    for failure in output.failures.iter().filter(|failure| failure.role == Role::Teardown) {
        session.say(Line::new().bad("The teardown failed  ").plain(&failure.name));
    }
    session.say(Line::table(load.thresholds.iter().map(|verdict| {
        let remark = if verdict.passed.is_none() { ", judged once the shards are merged" } else { "" };
        vec![
            mark(verdict.passed).plain(" ").plain(&verdict.expr),
            Line::new().dim(format!("{}{remark}", verdict.shown)),
        ]
    })));
    let verdict = match load.ending {
        Ending::Stopped => Line::new().caution("\nStopped"),
        _ if output.summary.has_failures() => Line::new().bad("\nFailed"),
        _ => Line::new().good("\nPassed"),
    };
    let mut totals =
        format!("  {} in {}", counted(load.requests, "request"), duration(load.elapsed_sec * 1e3));
    totals += &format!(" · {} a second · {} errors", figure(load.throughput), percent(load.error_rate));
    if load.latency.count > 0 {
        totals += &format!(" · p50 {} · p95 {}", duration(load.latency.p50), duration(load.latency.p95));
    }
    let report = output.reports.get(&Format::Html).unwrap_or(&output.out_dir);
    let report = testpion_store::relative_to(&std::env::current_dir().unwrap_or_default(), report);
    session.say(verdict.plain(totals).dim(format!("\nReport  {report}")));
}

pub fn show_plan(session: &Session, plan: &LoadPlan) {
    session.say(Line::new().bold(&plan.target).dim(format!("  {}", plan.profile.describe())));
    for step in &plan.steps {
        session.say(format!("  {step}"));
    }
    if !plan.remote_hosts.is_empty() {
        session.say(
            Line::new().caution(format!("It needs --allow-remote for {}.", plan.remote_hosts.join(" and "))),
        );
    }
    session.say("Nothing was sent.");
}

pub fn show_history(session: &Session, past: &[PastLoad]) {
    if past.is_empty() {
        return session.say("No load test has run here yet.");
    }
    let heading = ["", "Run", "Name", "Load", "Per second", "p95", "Errors"]
        .map(|column| Line::new().dim(column))
        .to_vec();
    let rows = past.iter().map(|load| {
        vec![
            mark((load.ending != Ending::Stopped).then_some(load.passed)),
            Line::new().dim(&load.id),
            shorten(&load.name, 50).into(),
            load.shard
                .as_ref()
                .map_or(load.profile.clone(), |shard| format!("{}, shard {shard}", load.profile))
                .into(),
            figure(load.throughput).into(),
            duration(load.p95).into(),
            percent(load.error_rate).into(),
        ]
    });
    session.say(Line::table([heading].into_iter().chain(rows)));
}
