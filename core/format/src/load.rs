//! What a load test records: `load.json`, beside the other files of its run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Value;
use crate::result::{Latency, TestResult, Timestamp};

pub const FILE: &str = "load.json";
/// What a shard keeps for the merge.
pub const HISTOGRAMS: &str = "load-histograms.jsonl";
pub const VERSION: u32 = 1;

/// The figures of a load test, finished or under way. Times are in milliseconds, and all of it is masked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadResult {
    pub version: u32,
    pub run_id: String,
    pub name: String,
    /// The request, file or collection, in words.
    pub target: String,
    /// The users or the rate over time, in words.
    pub profile: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    /// As in `2/5`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<String>,
    /// The test as it was asked for.
    pub test: Value,
    pub started_at: Timestamp,
    pub duration_sec: f64,
    pub elapsed_sec: f64,
    pub ending: Ending,
    pub passed: bool,
    /// The most that were active at once.
    pub virtual_users: u64,
    pub requests: u64,
    pub errors: u64,
    /// Requests that never reached the server. They are among `requests` and `errors`, and have no latency.
    pub connection_failures: u64,
    /// From 0 to 1.
    pub error_rate: f64,
    /// Requests a second.
    pub throughput: f64,
    /// Of the responses' bodies.
    pub bytes: u64,
    /// With an arrival rate, an iteration's first request counts from when it was planned to start.
    pub latency: Latency,
    /// With an arrival rate: the time from sending alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_time: Option<Latency>,
    /// Iterations that started more than 10 ms after their time.
    pub late_starts: u64,
    /// Iterations that never started, for want of a free user.
    pub dropped_starts: u64,
    /// Requests that were still unanswered when the test had to end. They are not among `requests`.
    pub unanswered: u64,
    pub status_codes: BTreeMap<String, u64>,
    pub error_kinds: BTreeMap<String, u64>,
    pub series: Vec<Point>,
    pub per_request: Vec<StepFigures>,
    pub iterations: u64,
    pub iteration: Iterations,
    pub http: Connections,
    /// Of steps that call a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_token: Option<Latency>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_per_sec: Option<f64>,
    pub generator: Generator,
    pub thresholds: Vec<Verdict>,
    /// What a reader must know to trust the figures.
    pub notes: Vec<String>,
    /// A few of each kind of error, then the slowest requests.
    pub examples: Vec<TestResult>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    #[default]
    Running,
    Finished,
    /// By the user.
    Stopped,
    /// By a threshold.
    Aborted,
}

/// One second of a test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Point {
    /// When the second ended, from 1.
    pub t: u32,
    pub rps: f64,
    /// Absent in a second in which nothing was answered.
    pub p50: Option<f64>,
    pub p95: Option<f64>,
    pub p99: Option<f64>,
    pub errors: u64,
    pub vus: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepFigures {
    pub name: String,
    pub requests: u64,
    pub errors: u64,
    pub latency: Latency,
}

/// The passes through the flow that reached its end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Iterations {
    pub count: u64,
    pub failed: u64,
    pub latency: Latency,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Connections {
    /// From sending to the head of the response.
    pub ttfb: Latency,
    pub new_connections: u64,
    pub reused: u64,
    /// The mean time to look up, connect and shake hands.
    pub setup_ms: f64,
}

/// How hard the computer that made the load had to work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Generator {
    /// The share of the time that its threads were not waiting, from 0 to 1.
    pub busy: f64,
    /// It could go no faster, so the figures may say more about it than about the server.
    pub was_limit: bool,
}

/// How one threshold came out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    pub expr: String,
    /// Absent in a shard, for a total that only the merged run has.
    pub passed: Option<bool>,
    /// In the rule's unit: milliseconds, percent or a count. Absent if nothing was measured.
    pub actual: Option<f64>,
    /// `actual` with its unit.
    pub shown: String,
}

/// `part` of `whole`, from 0 to 1. Steps that send nothing can fail too, so `part` may be the larger.
pub fn share(part: u64, whole: u64) -> f64 {
    if part == 0 { 0.0 } else { part as f64 / whole.max(part) as f64 }
}
