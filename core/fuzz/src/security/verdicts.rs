//! What a run of a file of probes means.

use serde::Serialize;
use testpion_format::file::TestFile;
use testpion_format::result::{Skip, Status, TestResult};

use super::probes::PROBE_TAG;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProbeOutcome {
    /// The server did what it should have refused.
    Finding,
    Pass,
    /// The request failed for another reason, or its records could not be set up.
    Inconclusive,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProbeResult {
    pub id: String,
    pub name: String,
    /// Such as `bola`.
    pub probe: String,
    pub outcome: ProbeOutcome,
    pub message: String,
}

impl ProbeResult {
    /// Nothing for a step that only sets a probe up. `result` is masked.
    pub fn of(result: &TestResult) -> Option<Self> {
        let probe = result.tags.iter().skip_while(|tag| *tag != PROBE_TAG).nth(1)?.clone();
        let status = result.response().map(|response| response.status);
        let problem = || result.problem().unwrap_or_default();
        let (outcome, message) = match (result.status, status) {
            (Status::Passed, Some(status)) => (ProbeOutcome::Pass, format!("answered {status}")),
            (Status::Failed, Some(status @ 200..300)) => {
                (ProbeOutcome::Finding, format!("was allowed, with {status}"))
            }
            (Status::Skipped, _) if result.metadata.skip == Some(Skip::NotTaken) => (
                ProbeOutcome::Inconclusive,
                "the record may be shared with the other user, or may have been there already".to_owned(),
            ),
            _ => (ProbeOutcome::Inconclusive, problem()),
        };
        Some(Self { id: result.id.clone(), name: result.name.clone(), probe, outcome, message })
    }
}

/// The `baseUrl` that a file sets for itself, which outranks an environment's.
pub fn base_url_of(file: &TestFile) -> Option<String> {
    file.variables.get("baseUrl")?.as_str().map(str::to_owned)
}
