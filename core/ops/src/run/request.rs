//! What a run is asked to do. It is recorded with the run, so that the run can be resumed or repeated.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::lenient::is_default;
use testpion_format::{Map, Value};
use testpion_report::Format;

use crate::collections::CollectionRequest;

/// All that a front end says about a run. It is recorded with the run, so that resume and rerun can repeat
/// it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct RunRequest {
    /// Test files, folders and globs. Default: the whole tests folder.
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
    /// A suite's name or path, in place of `paths`.
    #[serde(skip_serializing_if = "is_default")]
    pub suite: Option<String>,
    /// A collection and its options, in place of `paths`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(skip)]
    pub collection: Option<CollectionRequest>,
    /// The environment's name or id.
    #[serde(skip_serializing_if = "is_default")]
    pub environment: Option<String>,
    /// Several environments to run in, one after the other, in place of `environment`.
    #[serde(skip_serializing_if = "is_default")]
    pub environments: Vec<String>,
    /// Variables that outrank the environment's and the files'.
    #[serde(skip_serializing_if = "is_default")]
    pub variables: Map,
    /// The flow's inputs.
    #[serde(skip_serializing_if = "is_default")]
    pub inputs: Map,
    /// Runs each file once for each row.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Option<DataRequest>,
    /// Only tests that have one of these tags.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// Only tests whose name or id matches this text or regular expression.
    #[serde(skip_serializing_if = "is_default")]
    pub grep: Option<String>,
    /// Only these steps, by id or name, with the steps that they need.
    #[serde(skip_serializing_if = "is_default")]
    pub steps: Vec<String>,
    /// Only this step and those that wait for it.
    #[serde(skip_serializing_if = "is_default")]
    pub from: Option<String>,
    /// Only this step and those that it waits for.
    #[serde(skip_serializing_if = "is_default")]
    pub to: Option<String>,
    /// The run, or `last`, whose values stand in for the steps that `from` leaves out.
    #[serde(skip_serializing_if = "is_default")]
    pub seed_run: Option<String>,
    /// One part of the run, such as 2/5.
    #[serde(skip_serializing_if = "is_default")]
    pub shard: Option<String>,
    /// How many steps run at once. Default: 4.
    #[serde(skip_serializing_if = "is_default")]
    pub concurrency: Option<usize>,
    /// Retries for steps that set none.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: Option<u32>,
    /// The timeout of steps that set none.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout_ms: Option<u64>,
    /// TLS and proxy settings for the requests that have none of their own.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(skip)]
    pub http: HttpOptions,
    /// Skips the remaining tests after the first failure.
    #[serde(skip_serializing_if = "is_default")]
    pub bail: bool,
    /// Continues this interrupted run, or the `last` one, with what it was asked to do.
    #[serde(skip_serializing_if = "is_default")]
    pub resume: Option<String>,
    /// Runs the failures of this run, or of the `last` one, again.
    #[serde(skip_serializing_if = "is_default")]
    pub rerun_failed: Option<String>,
    /// With `rerunFailed`: only the failures with these keys.
    #[serde(skip_serializing_if = "is_default")]
    pub failures: Vec<String>,
    /// The reports to write. Default: junit, json, html and markdown.
    #[serde(skip_serializing_if = "is_default")]
    pub reports: Option<Vec<Format>>,
    /// The run's name in lists and reports.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
}

/// Rows to run each file once for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DataRequest {
    /// A data file, or a postgres:// or mysql:// address. Default: each test file's own `data`.
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<String>,
    /// One read-only SQL statement.
    #[serde(skip_serializing_if = "is_default")]
    pub query: Option<String>,
    /// The most rows to use.
    #[serde(skip_serializing_if = "is_default")]
    pub limit: Option<u64>,
    /// How many rows run at once. Default: 1.
    #[serde(skip_serializing_if = "is_default")]
    pub concurrency: Option<usize>,
}

/// How a run reaches its servers. Paths start from the root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpOptions {
    /// Accepts any TLS certificate.
    #[serde(skip_serializing_if = "is_default")]
    pub insecure: bool,
    /// The URL of a proxy.
    #[serde(skip_serializing_if = "is_default")]
    pub proxy: Option<String>,
    /// A PEM file of more authorities to trust.
    #[serde(skip_serializing_if = "is_default")]
    pub ca_path: Option<String>,
    /// A PEM file with a client certificate.
    #[serde(skip_serializing_if = "is_default")]
    pub cert_path: Option<String>,
    /// A PEM file with that certificate's key.
    #[serde(skip_serializing_if = "is_default")]
    pub key_path: Option<String>,
    /// Of that key. It is never recorded.
    #[serde(skip)]
    pub passphrase: Option<String>,
    /// For a collection or an environment in Postman's cloud. It is never recorded.
    #[serde(skip)]
    pub postman_api_key: Option<String>,
    /// A JSON file that lists client certificates by address.
    #[serde(skip_serializing_if = "is_default")]
    pub cert_list_path: Option<String>,
    /// A JSON file of cookies to start with.
    #[serde(skip_serializing_if = "is_default")]
    pub cookie_jar_path: Option<String>,
}

impl HttpOptions {
    pub(super) fn paths_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [
            &mut self.ca_path,
            &mut self.cert_path,
            &mut self.key_path,
            &mut self.cert_list_path,
            &mut self.cookie_jar_path,
        ]
        .into_iter()
        .flatten()
    }
}

impl RunRequest {
    /// What a recorded run was asked to do, if it was started here.
    pub fn from_record(recorded: &Value) -> serde_json::Result<Option<Self>> {
        let mut request = Option::<Self>::deserialize(recorded)?;
        // Release 0.1 kept the TLS settings among the collection's options.
        if let Some(request) = &mut request
            && request.collection.is_some()
            && is_default(&request.http)
        {
            request.http = HttpOptions::deserialize(&recorded["collection"])?;
        }
        Ok(request)
    }

    pub fn of_paths(paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub fn resuming(run: impl Into<String>) -> Self {
        Self { resume: Some(run.into()), ..Self::default() }
    }

    pub fn rerunning_failed(run: impl Into<String>) -> Self {
        Self { rerun_failed: Some(run.into()), ..Self::default() }
    }

    /// Whether it says what to run, as against leaving that to an earlier run or the default.
    pub(super) fn names_tests(&self) -> bool {
        !self.paths.is_empty() || self.suite.is_some() || self.collection.is_some()
    }
}
