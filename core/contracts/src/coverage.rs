//! Which operations and statuses of a definition the recorded runs really met.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::Result;
use testpion_openapi::{Api, Operation, Status};
use testpion_operation::{Context, next_offset};

use crate::source::Source;
use crate::traffic::{self, Answered};
use crate::written;

/// Different requests that match no operation. Further ones are only counted.
const MOST_UNMATCHED: usize = 200;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CoverageInput {
    /// An OpenAPI file, such as specs/clinic.yaml.
    pub spec: String,
    /// The ids of the runs to count. Default: the latest run.
    pub runs: Vec<String>,
    /// In place of `runs`: counts this many of the latest runs.
    pub history: Option<usize>,
    /// Counts only requests under this address, which stands for the definition's server.
    pub base_url: Option<String>,
    pub exclude_deprecated: bool,
    /// Lists only the operations that never answered with success.
    pub untested: bool,
    pub offset: usize,
    /// Default: 200.
    pub limit: Option<usize>,
}

/// How far the tests got with an operation. Only the first counts as covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    #[strum(to_string = "answered with success")]
    Succeeded,
    /// It answered, and never with success.
    #[strum(to_string = "only reached")]
    Reached,
    /// A test names it, and the runs have no answer from it.
    #[strum(to_string = "only written")]
    Written,
    #[strum(to_string = "no test")]
    Untested,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub title: String,
    /// The ids of the runs that were counted.
    pub runs: Vec<String>,
    pub summary: CoverageSummary,
    pub operations: Vec<CoveredOperation>,
    /// Requests that the definition has no operation for.
    pub unmatched: Vec<Unmatched>,
    pub next_offset: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CoverageSummary {
    pub operations: usize,
    /// Answered with success.
    pub covered: usize,
    pub only_reached: usize,
    pub only_written: usize,
    pub untested: usize,
    pub operation_pct: f64,
    /// `default` is not counted, since no test can aim at it.
    pub documented_statuses: usize,
    pub tested_statuses: usize,
    pub status_pct: f64,
    /// Answers, matched or not.
    pub observations: u64,
    pub unmatched: u64,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CoveredOperation {
    pub method: &'static str,
    pub path: String,
    pub name: String,
    pub tag: String,
    pub deprecated: bool,
    pub covered: bool,
    pub reach: Reach,
    pub calls: u64,
    /// How often each status came.
    pub statuses: BTreeMap<u16, u64>,
    pub untested_statuses: Vec<String>,
    pub undocumented_statuses: Vec<u16>,
    /// The number of tests that are written to send it.
    pub tests: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unmatched {
    /// Such as `GET /pets/{id}`.
    pub request: String,
    pub calls: u64,
}

impl CoverageSummary {
    /// Judged on the counts, so that rounding lets no run through.
    pub fn is_below(&self, percent: f64) -> bool {
        (self.covered as f64) * 100.0 < percent * self.operations.max(1) as f64
    }
}

/// The answers so far, by operation.
struct Tally<'a> {
    api: &'a Api,
    base_url: Option<&'a str>,
    statuses: Vec<BTreeMap<u16, u64>>,
    unmatched: IndexMap<String, u64>,
    summary: CoverageSummary,
}

impl Tally<'_> {
    fn add(&mut self, Answered { exchange, status, .. }: Answered) {
        let request = &exchange.request;
        let url = match self.base_url.map(|base| request.url.strip_prefix(base.trim_end_matches('/'))) {
            None => &request.url,
            Some(Some(rest)) if rest.is_empty() || rest.starts_with(['/', '?']) => rest,
            Some(_) => return,
        };
        self.summary.observations += 1;
        if let Some(route) = self.api.find(&request.method, url) {
            *self.statuses[route.operation.id.0].entry(status).or_default() += 1;
            return;
        }
        self.summary.unmatched += 1;
        let endpoint = traffic::endpoint(&request.method, &request.url);
        if self.unmatched.len() < MOST_UNMATCHED || self.unmatched.contains_key(&endpoint) {
            *self.unmatched.entry(endpoint).or_default() += 1;
        }
    }
}

pub fn api_coverage(context: &Context, input: CoverageInput) -> Result<Coverage> {
    let api = Source::file(context, &input.spec)?.api(context)?;
    let runs = traffic::runs(context, &input.runs, input.history)?;
    let mut tally = Tally {
        api: &api,
        base_url: input.base_url.as_deref(),
        statuses: vec![BTreeMap::new(); api.operations.len()],
        unmatched: IndexMap::new(),
        summary: CoverageSummary::default(),
    };
    for run in &runs {
        traffic::each_answer(context, run, &mut |answered| tally.add(answered))?;
    }
    let written = written::of(context, &api)?;
    let (mut summary, mut operations) = (tally.summary, Vec::new());
    for (operation, statuses) in api.operations.iter().zip(tally.statuses) {
        if input.exclude_deprecated && operation.deprecated {
            continue;
        }
        let covered = judge(operation, statuses, written.of(operation.id).len());
        let documented = operation.responses.iter().filter(|own| own.status != Status::Default).count();
        summary.operations += 1;
        summary.documented_statuses += documented;
        summary.tested_statuses += documented - covered.untested_statuses.len();
        *match covered.reach {
            Reach::Succeeded => &mut summary.covered,
            Reach::Reached => &mut summary.only_reached,
            Reach::Written => &mut summary.only_written,
            Reach::Untested => &mut summary.untested,
        } += 1;
        if !(input.untested && covered.covered) {
            operations.push(covered);
        }
    }
    summary.operation_pct = percent(summary.covered, summary.operations);
    summary.status_pct = percent(summary.tested_statuses, summary.documented_statuses);
    let limit = input.limit.unwrap_or(200);
    Ok(Coverage {
        title: api.title.clone(),
        runs: runs.iter().map(|run| run.id().to_owned()).collect(),
        summary,
        next_offset: next_offset(input.offset, limit, operations.len()),
        operations: operations.into_iter().skip(input.offset).take(limit).collect(),
        unmatched: tally.unmatched.into_iter().map(|(request, calls)| Unmatched { request, calls }).collect(),
    })
}

fn judge(operation: &Operation, statuses: BTreeMap<u16, u64>, tests: usize) -> CoveredOperation {
    let documenting = |status: &u16| operation.response(*status).map(|response| response.status);
    let is_success = |status: &u16| operation.succeeds_with(*status);
    let reach = match (statuses.keys().any(is_success), statuses.len(), tests) {
        (true, ..) => Reach::Succeeded,
        (_, 1.., _) => Reach::Reached,
        (_, _, 1..) => Reach::Written,
        _ => Reach::Untested,
    };
    let met: Vec<Status> = statuses.keys().filter_map(documenting).collect();
    let documented = operation.responses.iter().map(|response| response.status);
    CoveredOperation {
        method: operation.method.as_str(),
        path: operation.path.clone(),
        name: operation.title(),
        tag: operation.tag().to_owned(),
        deprecated: operation.deprecated,
        covered: reach == Reach::Succeeded,
        reach,
        calls: statuses.values().sum(),
        untested_statuses: documented
            .filter(|own| *own != Status::Default && !met.contains(own))
            .map(|own| own.to_string())
            .collect(),
        undocumented_statuses: statuses
            .keys()
            .copied()
            .filter(|status| documenting(status).is_none())
            .collect(),
        statuses,
        tests,
    }
}

/// To one decimal, rounded down, so that 100 means all.
fn percent(part: usize, whole: usize) -> f64 {
    (part * 1000).checked_div(whole).unwrap_or(0) as f64 / 10.0
}
