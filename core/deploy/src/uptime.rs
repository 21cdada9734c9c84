//! Every result of each monitor, in `runs/.monitors/<id>.jsonl`. They outlast the runs, which are pruned.

use std::fs::{self, File};
use std::io::{self, Write};

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::result::{Summary, TestResult};
use testpion_format::{Error, Result, file_name};
use testpion_operation::{Context, to_json};
use testpion_store::{ContentHash, is_plain_id, replace_file};

use crate::monitors::{Monitor, MonitorId, Outcome, Schedule, list_monitors};

/// Past this size the older half of a log is dropped. That leaves three months of a run every minute.
const MOST_LOG_BYTES: u64 = 64 << 20;
pub(crate) const USUAL_DAYS: u32 = 30;
const USUAL_RESULTS: usize = 20;

/// How one run of a monitor went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MonitorResult {
    pub started_at: Timestamp,
    pub run_id: Option<String>,
    pub status: Status,
    pub total: u64,
    pub passed: u64,
    pub failed: u64,
    pub errors: u64,
    pub p50_ms: f64,
    pub p95_ms: f64,
    /// Why it did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// Whether a monitor's run counts as up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Passed,
    Failed,
    /// It could not start.
    Error,
}

/// The certificate of a run that ends first.
pub struct Certificate {
    pub host: String,
    pub expiry: Timestamp,
}

impl Certificate {
    pub fn keep_earliest(earliest: &mut Option<Self>, result: &TestResult) {
        if let Some(exchange) = &result.exchange
            && let Some(expiry) = exchange.certificate_expiry
            && earliest.as_ref().is_none_or(|known| expiry < known.expiry)
        {
            let url = url::Url::parse(&exchange.request.url).ok();
            let host = url.as_ref().and_then(url::Url::host_str).unwrap_or("the server").to_owned();
            *earliest = Some(Self { host, expiry });
        }
        for part in &result.metadata.steps {
            Self::keep_earliest(earliest, part);
        }
    }
}

impl MonitorResult {
    /// `problem` is what failed among the tests. With none, the monitor's own limits decide.
    pub fn of(
        summary: Summary,
        problem: Option<String>,
        certificate: Option<Certificate>,
        limits: &Schedule,
    ) -> Self {
        let Summary { run_id, started_at, total, passed, failed, errors, latency, .. } = summary;
        let slow = limits.max_p95_ms.filter(|most| latency.p95 > f64::from(*most));
        let slow = slow.map(|most| format!("p95 was {:.0} ms, and the limit is {most} ms", latency.p95));
        let expiring = limits.min_cert_days.filter(|days| *days > 0).and_then(|fewest| {
            let Some(Certificate { host, expiry }) = certificate else {
                return Some("it has a limit on certificates, and no HTTPS response showed one".to_owned());
            };
            let days = expiry.duration_since(started_at).as_hours() / 24;
            (days < i64::from(fewest))
                .then(|| format!("the certificate of {host} has {days} days left, and the limit is {fewest}"))
        });
        let reason = problem.or(slow).or(expiring);
        let status = if reason.is_some() { Status::Failed } else { Status::Passed };
        Self {
            started_at,
            run_id: Some(run_id),
            status,
            total,
            passed,
            failed,
            errors,
            p50_ms: latency.p50,
            p95_ms: latency.p95,
            reason,
        }
    }

    pub(crate) fn of_error(error: &Error) -> Self {
        Self {
            started_at: Timestamp::now(),
            status: Status::Error,
            reason: Some(error.to_string()),
            ..Self::default()
        }
    }

    pub fn outcome(&self) -> Outcome {
        Outcome { run_id: self.run_id.clone(), problem: self.reason.clone() }
    }
}

fn log_name(monitor: &Monitor) -> String {
    // The log is this computer's own, so only Windows has to keep off the names that it reserves.
    let is_usable = is_plain_id(&monitor.id) && (!cfg!(windows) || file_name::check(&monitor.id).is_ok());
    let stem = if is_usable { monitor.id.clone() } else { ContentHash::of(&monitor.id).to_string() };
    format!(".monitors/{stem}.jsonl")
}

/// The caller holds the lock on the monitors' state.
pub(crate) fn append(context: &Context, monitor: &Monitor, result: &MonitorResult) -> Result<()> {
    let path = context.workspace()?.runs_path(&log_name(monitor))?;
    // The line break comes first, so that half a line from a full disk spoils no other.
    let line = format!("\n{}", to_json(result)?);
    let write = || -> io::Result<u64> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = File::options().create(true).append(true).open(&path)?;
        file.write_all(line.as_bytes())?;
        Ok(file.metadata()?.len())
    };
    if write().map_err(|error| Error::io("write", &path, error))? > MOST_LOG_BYTES {
        let log = fs::read(&path).map_err(|error| Error::io("read", &path, error))?;
        let newer = &log[log.len() / 2..];
        replace_file(&path, &newer[newer.iter().position(|byte| *byte == b'\n').unwrap_or(0)..])?;
    }
    Ok(())
}

/// Newest first, for as long as `wanted` says so.
fn read(
    context: &Context,
    monitor: &Monitor,
    mut wanted: impl FnMut(usize, &MonitorResult) -> bool,
) -> Result<Vec<MonitorResult>> {
    let path = context.workspace()?.resolve(&format!("runs/{}", log_name(monitor)))?;
    let log = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| Error::io("read", &path, error))?,
    };
    let results = log.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    Ok(results.enumerate().map_while(|(count, result)| wanted(count, &result).then_some(result)).collect())
}

/// Which of a monitor's results to list.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ResultsInput {
    /// The monitor's id or name.
    pub monitor: String,
    /// How many of the newest results. Default: 20.
    pub limit: Option<usize>,
}

pub fn monitor_results(
    context: &Context,
    ResultsInput { monitor, limit }: ResultsInput,
) -> Result<Vec<MonitorResult>> {
    read(context, &MonitorId { monitor }.find(context)?, |count, _| count < limit.unwrap_or(USUAL_RESULTS))
}

/// Which monitors to sum up, and over how long.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UptimeInput {
    /// The monitor's id or name. Default: all of them.
    pub monitor: Option<String>,
    /// How far back to count. Default: 30.
    pub days: Option<u32>,
}

/// How a monitor did over some days, on this computer.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Uptime {
    pub id: String,
    pub name: String,
    pub days: u32,
    pub runs: usize,
    /// The share of the runs that passed, in per cent and rounded down. Absent when there were none.
    pub percent: Option<f64>,
    /// Failures in a row count as one.
    pub outages: usize,
    pub last_failure_at: Option<Timestamp>,
}

pub fn monitor_uptime(context: &Context, input: UptimeInput) -> Result<Vec<Uptime>> {
    let days = input.days.unwrap_or(USUAL_DAYS);
    let monitors = match input.monitor {
        Some(monitor) => vec![MonitorId { monitor }.find(context)?],
        None => list_monitors(context)?.into_iter().map(|state| state.monitor).collect(),
    };
    let of = |monitor: Monitor| Ok(Uptime::of(&monitor, days, &results_within(context, &monitor, days)?));
    monitors.into_iter().map(of).collect()
}

/// Newest first.
pub(crate) fn results_within(context: &Context, monitor: &Monitor, days: u32) -> Result<Vec<MonitorResult>> {
    let (now, period) = (Timestamp::now(), SignedDuration::from_hours(24 * i64::from(days)));
    read(context, monitor, |_, result| now.duration_since(result.started_at) <= period)
}

impl Uptime {
    pub(crate) fn of(monitor: &Monitor, days: u32, results: &[MonitorResult]) -> Self {
        let is_up = |result: &MonitorResult| result.status == Status::Passed;
        let passed = results.iter().filter(|result| is_up(result)).count();
        Self {
            id: monitor.id.clone(),
            name: monitor.name.clone(),
            days,
            runs: results.len(),
            percent: (passed * 10_000).checked_div(results.len()).map(|hundredths| hundredths as f64 / 100.0),
            outages: results
                .chunk_by(|a, b| is_up(a) == is_up(b))
                .filter(|streak| !is_up(&streak[0]))
                .count(),
            last_failure_at: results.iter().find(|result| !is_up(result)).map(|result| result.started_at),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_passes_can_still_break_a_limit() {
        let limits = Schedule { max_p95_ms: Some(200), min_cert_days: Some(14), ..Schedule::default() };
        let reason = |p95: f64, days: i64| {
            let mut summary = Summary::default();
            summary.latency.p95 = p95;
            let expiry = summary.started_at + SignedDuration::from_hours(24 * days);
            MonitorResult::of(summary, None, Some(Certificate { host: "h".into(), expiry }), &limits).reason
        };
        assert_eq!(reason(200.0, 14), None);
        assert_eq!(reason(201.0, 14).unwrap(), "p95 was 201 ms, and the limit is 200 ms");
        assert_eq!(reason(1.0, 13).unwrap(), "the certificate of h has 13 days left, and the limit is 14");
        let plain = MonitorResult::of(Summary::default(), None, None, &limits);
        assert!(plain.reason.unwrap().contains("no HTTPS response"));
    }
}
