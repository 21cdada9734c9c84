//! How every monitor stands, for a terminal and for a status page.

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;
use testpion_format::{Error, Result};
use testpion_operation::Context;
use testpion_report::status::{Day, Health, MonitorStatus, StatusPage};

use crate::monitors::{MonitorState, list_monitors};
use crate::uptime::{MonitorResult, Status, USUAL_DAYS, Uptime, results_within};

const MOST_DAYS: u32 = 366;
/// A monitor that has missed so many runs is run by nobody, and its last result says nothing of today.
const MISSED_RUNS: i64 = 3;

/// How far back a status looks.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StatusInput {
    /// Default: 30.
    pub days: Option<u32>,
}

/// Where a status page goes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct StatusPageInput {
    pub out: PathBuf,
    /// Default: 30.
    pub days: Option<u32>,
}

pub fn monitor_status(context: &Context, input: StatusInput) -> Result<StatusPage> {
    let days = input.days.unwrap_or(USUAL_DAYS);
    if !(1..=MOST_DAYS).contains(&days) {
        return Err(Error::config(format!("a status covers 1 to {MOST_DAYS} days")));
    }
    let (now, mut monitors) = (Timestamp::now(), Vec::new());
    for state in list_monitors(context)? {
        let results = results_within(context, &state.monitor, days)?;
        let Uptime { name, percent, outages, .. } = Uptime::of(&state.monitor, days, &results);
        let (health, days) = (health(&state, results.first(), now), by_day(&results, days, now));
        monitors.push(MonitorStatus { name, health, percent, outages, days });
    }
    Ok(StatusPage { name: context.workspace()?.manifest()?.value.name, made_at: now, days, monitors })
}

pub fn write_status_page(
    context: &Context,
    StatusPageInput { out, days }: StatusPageInput,
) -> Result<StatusPage> {
    let page = monitor_status(context, StatusInput { days })?;
    testpion_store::replace_file(&out, page.html().map_err(|error| Error::io("write", &out, error))?)?;
    Ok(page)
}

fn health(state: &MonitorState, latest: Option<&MonitorResult>, now: Timestamp) -> Health {
    let schedule = &state.monitor.data;
    let too_old = SignedDuration::from_mins(MISSED_RUNS * i64::from(schedule.every_minutes.max(1)));
    match latest {
        _ if !schedule.enabled || state.paused_until.is_some() => Health::Paused,
        Some(result) if now.duration_since(result.started_at) > too_old => Health::Unknown,
        Some(result) if result.status == Status::Passed => Health::Up,
        Some(_) => Health::Down,
        None => Health::Unknown,
    }
}

/// Oldest first, in UTC.
fn by_day(results: &[MonitorResult], days: u32, now: Timestamp) -> Vec<Day> {
    let date = |time: Timestamp| time.to_zoned_datetime(TimeZone::UTC).date();
    let mut counts: HashMap<_, (u64, u64)> = HashMap::new();
    for result in results {
        let (runs, passed) = counts.entry(date(result.started_at)).or_default();
        *runs += 1;
        *passed += u64::from(result.status == Status::Passed);
    }
    let day = |back: u32| {
        let date = date(now - SignedDuration::from_hours(24 * i64::from(back)));
        let (runs, passed) = counts.get(&date).copied().unwrap_or_default();
        Day { date: date.to_string(), runs, passed }
    };
    (0..days).rev().map(day).collect()
}
