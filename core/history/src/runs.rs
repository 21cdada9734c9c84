//! Listing runs and reading their results.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::result::{Role, Status, TestResult};
use testpion_format::{Error, Result};
use testpion_operation::{Context, next_offset};
use testpion_store::runs::{ResultFilter, Retention, Run};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RunId {
    /// A run's id, or `last` for the newest finished one.
    #[serde(default = "last")]
    pub run: String,
}

impl<T: Into<String>> From<T> for RunId {
    fn from(run: T) -> Self {
        Self { run: run.into() }
    }
}

fn last() -> String {
    "last".into()
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListRunsInput {
    pub offset: usize,
    pub limit: usize,
}

impl Default for ListRunsInput {
    fn default() -> Self {
        Self { offset: 0, limit: 20 }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunPage {
    /// Newest first. Each has a summary, with the counts so far if it has not finished.
    pub runs: Vec<Run>,
    pub total: usize,
    pub next_offset: Option<usize>,
}

pub fn list_runs(context: &Context, ListRunsInput { offset, limit }: ListRunsInput) -> Result<RunPage> {
    let ids = context.runs().ids()?;
    let page = ids.iter().skip(offset).take(limit);
    let runs = page.filter_map(|id| get_run(context, id.into()).ok()).collect();
    Ok(RunPage { runs, total: ids.len(), next_offset: next_offset(offset, limit, ids.len()) })
}

fn get_run(context: &Context, input: RunId) -> Result<Run> {
    let run = context.runs().get(&input.run)?;
    Ok(Run { summary: Some(run.summary_so_far()?), ..run })
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListResultsInput {
    /// A run's id, or `last`.
    pub run: String,
    #[serde(flatten)]
    pub filter: ResultFilter,
    pub offset: usize,
    pub limit: usize,
}

impl Default for ListResultsInput {
    fn default() -> Self {
        Self { run: last(), filter: ResultFilter::default(), offset: 0, limit: 50 }
    }
}

/// A result without its checks, request and response.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResultRow {
    /// Its place in the run.
    pub position: usize,
    pub key: String,
    pub name: String,
    pub status: Status,
    #[serde(skip_serializing_if = "testpion_format::lenient::is_default")]
    pub role: Role,
    pub line: u32,
    pub duration_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl ResultRow {
    pub fn of(position: usize, result: TestResult) -> Self {
        let (key, problem) = (result.key(), result.problem());
        let TestResult { name, status, role, line, duration_ms, environment, .. } = result;
        Self { position, key, name, status, role, line, duration_ms, environment, problem }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResultPage {
    pub run_id: String,
    pub results: Vec<ResultRow>,
    /// How many pass the filter.
    pub total: usize,
    pub next_offset: Option<usize>,
}

/// A view that scrolls should hold `Run::results()` instead, which keeps the file open and the filter's outcome.
pub fn list_results(
    context: &Context,
    ListResultsInput { run, filter, offset, limit }: ListResultsInput,
) -> Result<ResultPage> {
    let run = context.runs().get(&run)?;
    let mut record = run.results()?;
    let positions = record.select(&filter)?;
    let page = positions.iter().skip(offset).take(limit);
    let results = page.map(|at| Ok(ResultRow::of(*at, record.get(*at)?))).collect::<Result<_>>()?;
    let total = positions.len();
    Ok(ResultPage { run_id: run.info.id, results, total, next_offset: next_offset(offset, limit, total) })
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct GetResultInput {
    /// A run's id, or `last`.
    #[serde(default = "last")]
    pub run: String,
    /// The result's position in the run.
    pub position: Option<usize>,
    /// In place of `position`: the test's key, id or name.
    pub test: Option<String>,
}

pub fn get_result(context: &Context, input: GetResultInput) -> Result<TestResult> {
    let run = context.runs().get(&input.run)?;
    match (input.position, input.test) {
        (Some(position), _) => run.results()?.get(position),
        (None, Some(test)) => match run.results()?.find(&test)? {
            Some((_, result)) => Ok(result),
            None => Err(Error::not_found(format!("{} has no result \"{test}\"", run.id()))),
        },
        (None, None) => Err(Error::config("name the result by `position` or by `test`")),
    }
}

pub fn delete_run(context: &Context, input: RunId) -> Result<()> {
    context.runs().get(&input.run)?.delete()
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PruneInput {
    /// How many runs to keep, in place of the setting.
    pub keep: Option<usize>,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Pruned {
    pub deleted: Vec<String>,
}

pub fn prune_runs(context: &Context, input: PruneInput) -> Result<Pruned> {
    let mut retention: Retention = context.home.settings()?;
    retention.keep_runs = input.keep.unwrap_or(retention.keep_runs);
    let deleted = if input.dry_run {
        context.runs().prunable(retention)?.into_iter().map(|run| run.info.id).collect()
    } else {
        context.runs().prune(retention)?
    };
    Ok(Pruned { deleted })
}
