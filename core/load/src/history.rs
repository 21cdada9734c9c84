//! The load tests among the recorded runs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::load::{Ending, LoadResult, Verdict};
use testpion_format::result::Timestamp;
use testpion_format::{Error, Result};
use testpion_operation::Context;

const LISTED: usize = 20;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HistoryInput {
    /// Only the runs of the load test with this name or id.
    pub name: Option<String>,
    /// Default: 20.
    pub limit: Option<usize>,
}

/// One run of a load test, in brief.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PastLoad {
    pub id: String,
    pub started_at: Timestamp,
    pub saved_id: Option<String>,
    pub name: String,
    pub target: String,
    pub profile: String,
    pub environment: Option<String>,
    pub shard: Option<String>,
    pub virtual_users: u64,
    pub duration_sec: f64,
    pub requests: u64,
    pub throughput: f64,
    pub error_rate: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub status_codes: BTreeMap<String, u64>,
    pub thresholds: Vec<Verdict>,
    pub ending: Ending,
    pub passed: bool,
}

/// Newest first.
pub fn load_history(context: &Context, input: HistoryInput) -> Result<Vec<PastLoad>> {
    let is_wanted = |load: &PastLoad| {
        input
            .name
            .as_ref()
            .is_none_or(|name| load.name.eq_ignore_ascii_case(name) || load.saved_id.as_ref() == Some(name))
    };
    let brief = |run: testpion_store::runs::Run| {
        let load = run.load_result().ok()??;
        Some(PastLoad {
            id: run.info.id,
            started_at: load.started_at,
            saved_id: load.saved_id,
            name: load.name,
            target: load.target,
            profile: load.profile,
            environment: load.environment,
            shard: load.shard,
            virtual_users: load.virtual_users,
            duration_sec: load.elapsed_sec,
            requests: load.requests,
            throughput: load.throughput,
            error_rate: load.error_rate,
            p50: load.latency.p50,
            p95: load.latency.p95,
            p99: load.latency.p99,
            status_codes: load.status_codes,
            thresholds: load.thresholds,
            ending: load.ending,
            passed: load.passed,
        })
    };
    Ok(context
        .runs()
        .list()?
        .filter_map(brief)
        .filter(is_wanted)
        .take(input.limit.unwrap_or(LISTED))
        .collect())
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct LoadRunId {
    pub run: String,
}

pub fn get_load_result(context: &Context, LoadRunId { run }: LoadRunId) -> Result<LoadResult> {
    context
        .runs()
        .get(&run)?
        .load_result()?
        .ok_or_else(|| Error::not_found(format!("{run} is not a load test")))
}
