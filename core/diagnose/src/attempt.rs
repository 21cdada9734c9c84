//! What came of applying a flaky test's fix and running the test several times.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_assist::proposal::Proposal;
use testpion_format::{Error, Result};

use crate::flaky::{FLAKY_KEY, FlakyRecord};

pub const ATTEMPT_KEY: &str = "attempt";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct AttemptInput {
    /// The proposal of a flaky analysis.
    pub id: String,
    /// From 1 to 20. Default: 5.
    #[serde(default)]
    pub times: Option<u32>,
    /// The ids of the items to apply. Default: the ticked ones.
    #[serde(default)]
    pub items: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stability {
    Stable,
    Flaky,
    Failing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub verdict: Stability,
    pub passed: u32,
    pub times: u32,
    pub first_failure: Option<String>,
    pub run_ids: Vec<String>,
}

impl Attempt {
    /// `failures` says why each run that failed did.
    pub fn of(run_ids: Vec<String>, failures: Vec<String>) -> Self {
        let (times, passed) = (run_ids.len() as u32, (run_ids.len() - failures.len()) as u32);
        let verdict = match passed {
            0 => Stability::Failing,
            _ if failures.is_empty() => Stability::Stable,
            _ => Stability::Flaky,
        };
        Self { verdict, passed, times, first_failure: failures.into_iter().next(), run_ids }
    }

    pub fn in_proposal(proposal: &Proposal) -> Option<Self> {
        Self::deserialize(proposal.draft.data.get(ATTEMPT_KEY)?).ok()
    }
}

impl std::fmt::Display for Attempt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verdict = match self.verdict {
            Stability::Stable => "Stable",
            Stability::Flaky => "Still flaky",
            Stability::Failing => "Failing",
        };
        write!(f, "{verdict}: passed {}/{}", self.passed, self.times)?;
        if let Some(why) = &self.first_failure {
            write!(f, " · first failure: {why}")?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Attempted {
    pub attempt: Attempt,
    pub proposal: Proposal,
}

/// The test that a flaky analysis is about.
pub fn flaky_test(proposal: &Proposal) -> Result<FlakyRecord> {
    let record = proposal.draft.data.get(FLAKY_KEY).and_then(|record| FlakyRecord::deserialize(record).ok());
    record.ok_or_else(|| Error::config(format!("{} is not the analysis of a flaky test", proposal.id)))
}
