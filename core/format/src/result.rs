//! What a run records: one `TestResult` a line in `results.jsonl`, and a `Summary`.

use std::collections::BTreeMap;
use std::fmt::Write as _;

pub use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::lenient::{self, is_default};
use crate::{Error, Fingerprint, Map, Value};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TestResult {
    /// The step's id, followed by `:<row id>` for a row of its own `dataset`.
    pub id: String,
    pub name: String,
    /// The step's type, such as `http`.
    #[serde(rename = "type")]
    pub kind: String,
    pub status: Status,
    /// Where the step is defined, from the workspace's root, with `/` separators.
    pub file: String,
    /// Counted from 1; 0 when unknown.
    #[serde(skip_serializing_if = "is_default")]
    pub line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<RowRef>,
    /// Of the step as it was written, so that a rerun can tell whether it was edited.
    #[serde(skip_serializing_if = "is_default")]
    pub fingerprint: Fingerprint,
    #[serde(skip_serializing_if = "is_default")]
    pub role: Role,
    /// Set when one run covers several environments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    pub started_at: Timestamp,
    pub duration_ms: f64,
    pub attempts: u32,
    pub checks: Vec<CheckResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The prompt or question of an AI step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    /// A model's answer, a log message, or the values that a block produced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// The run variables that this step extracted or set.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub variables: Map,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Metadata,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exchange: Option<Box<Exchange>>,
}

impl TestResult {
    /// The test's identity across runs: `file#id`, then `@row` for a data row.
    pub fn key(&self) -> String {
        test_key(&self.file, self.step_id(), self.row.as_ref().map(|row| row.id.as_str()))
    }

    /// The id of the step in its file, without the row.
    pub fn step_id(&self) -> &str {
        let own_row = self.row.as_ref().filter(|row| row.from_dataset);
        own_row.and_then(|row| self.id.strip_suffix(&row.id)?.strip_suffix(':')).unwrap_or(&self.id)
    }

    /// Whether the result belongs in the run's totals.
    pub fn counts(&self) -> bool {
        self.role != Role::Prerequisite
    }

    pub fn failed_checks(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| !check.passed)
    }

    pub fn response(&self) -> Option<&RecordedResponse> {
        self.exchange.as_ref()?.response.as_ref()
    }

    /// One line on why the test did not pass.
    pub fn problem(&self) -> Option<String> {
        match (&self.error, self.failed_checks().next()) {
            (Some(error), _) => Some(error.message.clone()),
            (None, Some(check)) if check.message.is_empty() => Some(check.name.clone()),
            (None, Some(check)) => Some(format!("{}: {}", check.name, check.message)),
            (None, None) => self.metadata.reason.clone(),
        }
    }
}

pub fn test_key(file: &str, step_id: &str, row_id: Option<&str>) -> String {
    let mut key = format!("{file}#{step_id}");
    if let Some(row_id) = row_id {
        let _ = write!(key, "@{row_id}");
    }
    key
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::IntoStaticStr,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Passed,
    /// A check did not hold.
    Failed,
    #[default]
    Skipped,
    /// The step could not be carried out.
    Error,
}

impl Status {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Error)
    }
}

/// Why a step was in the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Test,
    /// From a suite's `setup`.
    Setup,
    /// From a suite's `teardown`.
    Teardown,
    /// Not asked for, but needed by a step that was. Reported, and left out of the totals.
    Prerequisite,
}

impl Role {
    pub fn label(self) -> Option<&'static str> {
        match self {
            Self::Test => None,
            Self::Setup | Self::Prerequisite => Some("[setup]"),
            Self::Teardown => Some("[teardown]"),
        }
    }
}

/// The data row, or the collection iteration, that a step ran with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RowRef {
    /// Counted from 0.
    pub index: u64,
    pub id: String,
    /// The row is from the step's own `dataset`, not from data that the whole file runs with.
    #[serde(skip_serializing_if = "is_default")]
    pub from_dataset: bool,
    /// Of the row's fields, without those that are named like secrets.
    #[serde(skip_serializing_if = "is_default")]
    pub fingerprint: Fingerprint,
    /// The row's fields, on the first result of the row only.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub values: Map,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    /// Why the step was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<Skip>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unresolved_variables: Vec<String>,
    /// How a `condition` came out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<bool>,
    /// How often `until` sent the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tries: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waited_ms: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub iteration_results: Vec<Iteration>,
    /// The attempts that failed before the one that this result shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_attempts: Vec<TestResult>,
    /// The steps of a sub-flow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<TestResult>,
    /// What scripts printed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<String>,
    /// The response was a pinned one; nothing was sent.
    #[serde(skip_serializing_if = "is_default")]
    pub pinned: bool,
    /// The names of the cookies that the step put in the run's jar.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cookies: Vec<String>,
    /// What a step type or another tool adds.
    #[serde(flatten)]
    pub other: Map,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Skip {
    /// `skip: true`, or a script's `skipRequest`.
    Asked,
    /// Its `if` was false, its branch was not taken, or it had no rows.
    NotTaken,
    /// A step that it waits for, or the suite's setup, did not pass.
    Dependency,
    /// The run bailed or was cancelled first; resuming runs it.
    Stopped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Iteration {
    pub index: u32,
    pub status: Status,
    pub duration_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http_status: Option<u16>,
    /// Why it did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CheckResult {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    pub passed: bool,
    pub source: CheckSource,
    /// The check's place among the step's `assertions`; absent for implicit checks and script tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<u32>,
    /// The line of a check that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    #[serde(deserialize_with = "lenient::present", skip_serializing_if = "Option::is_none")]
    pub expected: Option<Value>,
    /// Absent when the path matched nothing.
    #[serde(deserialize_with = "lenient::present", skip_serializing_if = "Option::is_none")]
    pub actual: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
}

impl CheckResult {
    pub fn new(kind: &str, name: impl Into<String>, passed: bool, message: impl Into<String>) -> Self {
        Self { kind: kind.to_owned(), name: name.into(), passed, message: message.into(), ..Self::default() }
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CheckSource {
    #[default]
    Deterministic,
    Heuristic,
    Semantic,
    AiJudge,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: u64,
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.total_tokens = self.total_tokens.saturating_add(more.total_tokens);
    }
}

/// What was sent and what came back, for any protocol. Masked and bounded once recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exchange {
    pub request: RecordedRequest,
    /// Those that were followed on the way to the response, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub redirects: Vec<Redirect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<RecordedResponse>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    /// When the server's certificate ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificate_expiry: Option<Timestamp>,
    /// Headers and bodies were left out, because the run had used up its budget for them.
    #[serde(skip_serializing_if = "is_default")]
    pub over_budget: bool,
}

/// An answer that sent a request on to another address.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Redirect {
    pub status: u16,
    pub to: String,
}

pub type Headers = Vec<(String, String)>;

/// The first of that name, in any letter case.
pub fn header<'a>(headers: &'a Headers, name: &str) -> Option<&'a str> {
    headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RecordedRequest {
    pub method: String,
    pub url: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub headers: Headers,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<RecordedBody>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RecordedResponse {
    pub status: u16,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub http_version: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub headers: Headers,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<RecordedBody>,
}

impl RecordedResponse {
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RecordedBody {
    /// Empty when the body is not text.
    pub text: String,
    /// Of the whole body, in bytes.
    pub size: u64,
    /// `text` is only the start.
    #[serde(skip_serializing_if = "is_default")]
    pub cut: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub binary: bool,
}

impl RecordedBody {
    /// The most of one body that a record keeps.
    pub const LIMIT: usize = 256 << 10;
    /// Kept past the limit until masking is done, so that a secret at the cut is still recognised.
    pub const MARGIN: usize = 16 << 10;

    /// The start of `bytes`, ready for masking; nothing for an empty body.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let start = &bytes[..bytes.len().min(Self::LIMIT + Self::MARGIN)];
        let binary = memchr::memchr(0, start).is_some();
        let (text, _) = encoding_rs::UTF_8.decode_without_bom_handling(if binary { &[] } else { start });
        (!bytes.is_empty()).then_some(Self {
            text: text.into_owned(),
            size: bytes.len() as u64,
            cut: start.len() < bytes.len(),
            binary,
        })
    }
}

/// Where a request's time went. The first three are zero on a reused connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Timing {
    #[serde(skip_serializing_if = "is_default")]
    pub dns_ms: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub connect_ms: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub tls_ms: f64,
    pub wait_ms: f64,
    pub download_ms: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Summary {
    pub run_id: String,
    pub name: String,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    pub duration_ms: f64,
    pub total: u64,
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
    pub errors: u64,
    /// Prerequisites that did not pass. They are not in the totals, yet they fail the run.
    #[serde(skip_serializing_if = "is_default")]
    pub setup_failures: u64,
    pub latency: Latency,
    pub tokens: Tokens,
    pub cost_usd: f64,
    pub cancelled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    /// By check type.
    pub scores: BTreeMap<String, Score>,
}

impl Summary {
    pub fn has_failures(&self) -> bool {
        self.failed + self.errors + self.setup_failures > 0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Latency {
    pub count: u64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub p50: f64,
    pub p90: f64,
    pub p95: f64,
    pub p99: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Score {
    pub mean: f64,
    pub count: u64,
}
