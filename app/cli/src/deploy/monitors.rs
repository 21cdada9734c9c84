//! `monitor`.

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;
use testpion_format::duration::Millis;
use testpion_format::{Result, words};
use testpion_ops::NoInput;
use testpion_ops::deploy::{
    DeleteMonitor, GetMonitorStatus, ListMonitors, Monitor, MonitorId, MonitorResults, MonitorUptime,
    Outcome, PauseInput, PauseMonitor, ResultsInput, RunDueMonitors, RunMonitor, SaveMonitor, Schedule,
    StatusInput, StatusPageInput, UptimeInput, WriteStatusPage,
};
use testpion_report::status::Health;

use crate::{Line, Reply, Session};

const NO_MONITORS: &str = "No monitors. Add one with `testpion monitor add <path>`.";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the monitors, and how each last went
    List,
    /// Run a test file, folder, suite or collection on a schedule
    Add {
        #[arg(required_unless_present = "collection", conflicts_with = "collection")]
        path: Option<String>,
        #[arg(long)]
        collection: Option<String>,
        /// Minutes, or 15m, 2h
        #[arg(long, default_value = "15m", value_name = "TIME", value_parser = |text: &str| Millis::parse(text, 60_000))]
        every: Millis,
        #[arg(long)]
        name: Option<String>,
        /// POST here when it begins to fail and when it passes again; may be a {{secret}}
        #[arg(long, value_name = "URL")]
        webhook: Option<String>,
        /// Tell the webhook only after this many failures in a row [default: 1]
        #[arg(long, value_name = "N")]
        alert_after: Option<u32>,
        /// Fail when the 95th percentile of a run's latency is above this
        #[arg(long, value_name = "TIME", value_parser = |text: &str| Millis::parse(text, 1))]
        max_p95: Option<Millis>,
        /// Fail when a server's certificate has fewer days left
        #[arg(long, value_name = "DAYS")]
        min_cert_days: Option<u32>,
    },
    /// Run a monitor now; exits 1 if it fails
    Run {
        #[arg(required_unless_present = "due", conflicts_with = "due")]
        monitor: Option<String>,
        /// Run every monitor that is due, as from cron
        #[arg(long)]
        due: bool,
    },
    /// List a monitor's newest results
    Results {
        monitor: String,
        #[arg(long, default_value_t = 20)]
        limit: usize,
    },
    /// Show the share of runs that passed, and the outages
    Uptime {
        monitor: Option<String>,
        #[arg(long, default_value_t = 30)]
        days: u32,
    },
    /// Show how every monitor stands, or write that as a status page
    Status {
        /// The HTML file to write
        #[arg(short, long, value_name = "FILE")]
        out: Option<PathBuf>,
        #[arg(long, default_value_t = 30)]
        days: u32,
    },
    /// Run the monitors on their schedules until Ctrl+C
    Start,
    /// Stop running a monitor
    Pause {
        monitor: String,
        /// Only for this long, on this computer: minutes, or 90m, 2h
        #[arg(long = "for", value_name = "TIME", value_parser = |text: &str| Millis::parse(text, 60_000))]
        length: Option<Millis>,
    },
    /// Run a monitor on its schedule again, also in the window on this computer
    Resume { monitor: String },
    /// Delete a monitor; its runs stay
    Remove { monitor: String },
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    let done = |text: &str, commit| {
        session.say(Line::new().good("✓ ").plain(text));
        Reply::new(&commit)
    };
    let switch = |monitor, enabled| {
        let mut monitor = MonitorId { monitor }.find(&session.context)?;
        monitor.data.enabled = enabled;
        session.call::<SaveMonitor>(monitor)
    };
    match command {
        Command::List => list(session),
        Command::Add { path, collection, every, name, webhook, alert_after, max_p95, min_cert_days } => {
            let name = name.unwrap_or_default();
            let every_minutes = u32::try_from(every.0 / 60_000).unwrap_or(u32::MAX);
            let environment = session.environment.clone();
            let data = Schedule {
                test_file: path,
                collection_id: collection,
                environment,
                every_minutes,
                webhook,
                alert_after,
                max_p95_ms: max_p95.map(|time| u32::try_from(time.0).unwrap_or(u32::MAX)),
                min_cert_days,
                ..Schedule::default()
            };
            let commit = session.call::<SaveMonitor>(Monitor { name, data, ..Monitor::default() })?;
            done("Added. It runs while the window is open, or under `testpion serve`.", commit)
        }
        Command::Results { monitor, limit } => results(session, ResultsInput { monitor, limit: Some(limit) }),
        Command::Uptime { monitor, days } => uptime(session, UptimeInput { monitor, days: Some(days) }),
        Command::Run { monitor: None, .. } => run_due(session),
        Command::Run { monitor: Some(monitor), .. } => {
            let outcome = session.call::<RunMonitor>(MonitorId { monitor })?;
            session.say(describe(&outcome));
            Ok(Reply::new(&outcome)?.failed_if(outcome.problem.is_some()))
        }
        Command::Status { out, days } => status(session, out, Some(days)),
        Command::Start => super::serve::run(super::serve::Arguments::for_monitors(), session),
        Command::Pause { monitor, length: None } => done("Paused.", switch(monitor, false)?),
        Command::Pause { monitor, length: Some(length) } => {
            let minutes = u32::try_from(length.0.div_ceil(60_000)).unwrap_or(u32::MAX);
            let end = session.call::<PauseMonitor>(PauseInput { monitor, minutes })?;
            session.say(Line::new().good("✓ ").plain("Paused until ").then(crate::history::when(end)));
            Reply::new(&json!({ "pausedUntil": end }))
        }
        Command::Resume { monitor } => {
            let commit = switch(monitor.clone(), true)?;
            session.call::<PauseMonitor>(PauseInput { monitor, minutes: 0 })?;
            done("Resumed.", commit)
        }
        Command::Remove { monitor } => {
            done("Removed.", session.call::<DeleteMonitor>(MonitorId { monitor })?)
        }
    }
}

pub fn describe(outcome: &Outcome) -> Line {
    let line = match &outcome.problem {
        Some(problem) => Line::new().bad("failed ").plain(problem.lines().next().unwrap_or_default()),
        None => Line::new().good("passed"),
    };
    outcome.run_id.iter().fold(line, |line, id| line.dim(format!("  {id}")))
}

fn run_due(session: &Session) -> Result<Reply> {
    let outcomes = session.call::<RunDueMonitors>(NoInput {})?;
    let rows = outcomes.iter().map(|(name, outcome)| vec![name.into(), describe(outcome)]);
    session.say(if outcomes.is_empty() { "No monitor is due.".into() } else { Line::table(rows) });
    let runs: Vec<_> = outcomes
        .iter()
        .map(|(name, outcome)| json!({ "name": name, "runId": outcome.run_id, "problem": outcome.problem }))
        .collect();
    Ok(Reply::new(&json!({ "runs": runs }))?
        .failed_if(outcomes.iter().any(|(_, outcome)| outcome.problem.is_some())))
}

fn results(session: &Session, input: ResultsInput) -> Result<Reply> {
    let results = session.call::<MonitorResults>(input)?;
    let rows = results.iter().map(|result| {
        vec![
            crate::history::when(result.started_at),
            Line::new().dim(format!("p95 {:.0} ms", result.p95_ms)),
            describe(&result.outcome()),
        ]
    });
    session.say(if results.is_empty() { "It has not run yet.".into() } else { Line::table(rows) });
    Reply::new(&json!({ "results": results }))
}

fn uptime(session: &Session, input: UptimeInput) -> Result<Reply> {
    let monitors = session.call::<MonitorUptime>(input)?;
    let rows = monitors.iter().map(|uptime| {
        let share = uptime.percent.map_or("–".to_owned(), |percent| format!("{percent}%"));
        let runs = format!(
            "{} in {}",
            words::count(uptime.runs as u64, "run"),
            words::count(uptime.days.into(), "day")
        );
        vec![
            (&uptime.name).into(),
            Line::new().bold(share),
            Line::new().dim(runs),
            words::count(uptime.outages as u64, "outage").into(),
        ]
    });
    session.say(if monitors.is_empty() { NO_MONITORS.into() } else { Line::table(rows) });
    Reply::new(&json!({ "monitors": monitors }))
}

fn status(session: &Session, out: Option<PathBuf>, days: Option<u32>) -> Result<Reply> {
    let page = match out.clone() {
        Some(out) => session.call::<WriteStatusPage>(StatusPageInput { out, days })?,
        None => session.call::<GetMonitorStatus>(StatusInput { days })?,
    };
    let rows = page.monitors.iter().map(|monitor| {
        let health = match monitor.health {
            Health::Up => Line::new().good("up"),
            Health::Down => Line::new().bad("down"),
            Health::Paused => Line::new().caution("paused"),
            Health::Unknown => Line::new().dim("no recent run"),
        };
        let share = monitor.percent.map(|percent| format!("{percent}% up")).unwrap_or_default();
        vec![(&monitor.name).into(), health, Line::new().dim(share)]
    });
    session.say(if page.monitors.is_empty() { NO_MONITORS.into() } else { Line::table(rows) });
    if let Some(out) = out {
        session.say(Line::new().good("✓ ").plain(format!("Wrote {}", out.display())));
    }
    Reply::new(&page)
}

fn list(session: &Session) -> Result<Reply> {
    let monitors = session.call::<ListMonitors>(NoInput {})?;
    let rows = monitors.iter().map(|state| {
        let Monitor { id, name, data, .. } = &state.monitor;
        vec![
            name.into(),
            Line::new().dim(id),
            match state.paused_until {
                _ if !data.enabled => Line::new().caution("paused"),
                Some(end) => Line::new().caution("paused until ").then(crate::history::when(end)),
                None => format!("every {} min", data.every_minutes).into(),
            },
            Line::new().dim(data.environment.as_deref().unwrap_or_default()),
            state.last.as_ref().map_or_else(|| Line::new().dim("not run yet"), describe),
        ]
    });
    session.say(if monitors.is_empty() { NO_MONITORS.into() } else { Line::table(rows) });
    Reply::new(&json!({ "monitors": monitors }))
}
