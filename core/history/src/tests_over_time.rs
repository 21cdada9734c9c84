//! Each test across runs: its history, its latest result, and whether it is flaky.

use indexmap::IndexMap;
use indexmap::map::Entry;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::Result;
use testpion_operation::Context;
use testpion_store::runs::{FLAKY_WINDOW, Flakiness, FlakyTest, HistoryEntry, KnownTest};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct TestHistoryInput {
    /// The test's name, id or key (`file#id`).
    #[serde(alias = "name")]
    pub test: String,
    /// How many results to return. Default: 30.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timeline {
    pub test: KnownTest,
    /// Newest first.
    pub results: Vec<HistoryEntry>,
    #[serde(flatten)]
    pub flakiness: Flakiness,
    pub flaky: bool,
    pub median_ms: Option<f64>,
}

pub fn test_history(context: &Context, input: TestHistoryInput) -> Result<Timeline> {
    let history = context.runs().history()?;
    let test = history.test(&input.test)?;
    let results = history.entries(&test.key, input.limit.unwrap_or(FLAKY_WINDOW))?;
    let mut times: Vec<_> =
        results.iter().filter(|entry| entry.is_verdict).map(|entry| entry.duration_ms).collect();
    times.sort_by(f64::total_cmp);
    let median_ms =
        (!times.is_empty()).then(|| times[(times.len() - 1) / 2].midpoint(times[times.len() / 2]));
    let flakiness = Flakiness::of(results.iter().take(FLAKY_WINDOW));
    Ok(Timeline { test, results, flakiness, flaky: flakiness.is_flaky(), median_ms })
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct FlakyInput {
    /// How many of the latest runs to look at. Default: 30.
    pub runs: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FlakyList {
    pub tests: Vec<FlakyTest>,
}

pub fn flaky_tests(context: &Context, input: FlakyInput) -> Result<FlakyList> {
    Ok(FlakyList { tests: context.runs().history()?.flaky(input.runs.unwrap_or(FLAKY_WINDOW))? })
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct LatestInput {
    /// Only the tests of this file, named from the workspace's root.
    pub file: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Latest {
    /// Of a step's data rows, one that failed stands for all.
    pub test: KnownTest,
    pub result: HistoryEntry,
    /// How many of its results in that run are in the history; 1 without data.
    pub rows: u64,
    pub failed_rows: u64,
}

impl Latest {
    pub fn step_id(&self) -> &str {
        step_id(&self.test)
    }

    fn add(&mut self, other: Self) {
        let (rows, failed_rows) = (self.rows + other.rows, self.failed_rows + other.failed_rows);
        if other.result.run_id != self.result.run_id {
            if other.result.started_at > self.result.started_at {
                *self = other;
            }
        } else if self.failed_rows == 0 && other.result.is_verdict {
            *self = Self { rows, failed_rows, ..other };
        } else {
            (self.rows, self.failed_rows) = (rows, failed_rows);
        }
    }
}

/// The key without its file and row. The step's own id may hold an `@` too.
pub fn step_id(test: &KnownTest) -> &str {
    let id = test.key.get(test.file.len() + 1..).unwrap_or_default();
    let shared = id.bytes().zip(test.id.bytes()).take_while(|(a, b)| a == b).count();
    &id[..id.floor_char_boundary(shared)]
}

pub fn latest_results(context: &Context, input: LatestInput) -> Result<Vec<Latest>> {
    let mut steps: IndexMap<(String, String), Latest> = IndexMap::new();
    for (test, result) in context.runs().history()?.latest(input.file.as_deref())? {
        let failed_rows = (result.is_verdict && result.status.is_failure()).into();
        let latest = Latest { test, result, rows: 1, failed_rows };
        match steps.entry((latest.test.file.clone(), latest.step_id().to_owned())) {
            Entry::Occupied(mut known) => known.get_mut().add(latest),
            Entry::Vacant(new) => _ = new.insert(latest),
        }
    }
    Ok(steps.into_values().collect())
}
