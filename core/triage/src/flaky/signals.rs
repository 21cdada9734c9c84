//! What a test's history shows in numbers.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use testpion_format::result::{Status, TestResult};
use testpion_format::words::count;

use crate::case::Recorded;
use crate::group::Signature;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Signals {
    /// Runs in which the test was not skipped.
    pub runs: u64,
    pub passed: u64,
    pub flips: u64,
    pub passed_after_retry: u64,
    pub passing_environments: BTreeSet<String>,
    pub failing_environments: BTreeSet<String>,
    /// Medians.
    pub passing_ms: Option<f64>,
    pub failing_ms: Option<f64>,
    /// Each failed check or error with its status, and how often it happened, retried attempts included.
    pub failures: BTreeMap<String, u64>,
    /// The hours of the day, in UTC.
    pub failing_hours: BTreeSet<u8>,
}

/// Every failed attempt, newest first.
pub(super) fn failures(history: &[Recorded]) -> impl Iterator<Item = (&Recorded, &TestResult)> {
    history.iter().flat_map(|past| {
        let attempts = [&past.result].into_iter().chain(past.result.metadata.earlier_attempts.iter().rev());
        attempts.filter(|attempt| attempt.status.is_failure()).map(move |attempt| (past, attempt))
    })
}

impl Signals {
    pub(super) fn of(history: &[Recorded]) -> Self {
        let ran: Vec<&Recorded> =
            history.iter().filter(|past| past.result.status != Status::Skipped).collect();
        let passes = || ran.iter().filter(|past| past.result.status == Status::Passed);
        let time = |result: &TestResult| result.latency_ms.unwrap_or(result.duration_ms);
        let mut kinds = BTreeMap::new();
        for (_, failure) in failures(history) {
            *kinds.entry(Signature { endpoint: None, ..Signature::of(failure) }.to_string()).or_default() +=
                1;
        }
        let flipped =
            |pair: &&[&Recorded]| pair[0].result.status.is_failure() != pair[1].result.status.is_failure();
        let hour =
            |(past, _): (&Recorded, _)| (past.result.started_at.as_second().rem_euclid(86_400) / 3_600) as u8;
        Self {
            runs: ran.len() as u64,
            passed: passes().count() as u64,
            flips: ran.windows(2).filter(flipped).count() as u64,
            passed_after_retry: passes().filter(|past| past.result.attempts > 1).count() as u64,
            passing_environments: passes().filter_map(|past| past.environment.clone()).collect(),
            failing_environments: failures(history)
                .filter_map(|(past, _)| past.environment.clone())
                .collect(),
            passing_ms: median(passes().map(|past| time(&past.result))),
            failing_ms: median(failures(history).map(|(_, failure)| time(failure))),
            failures: kinds,
            failing_hours: failures(history).map(hour).collect(),
        }
    }

    pub(super) fn fails_slowly(&self) -> bool {
        self.passing_ms.zip(self.failing_ms).is_some_and(|(passing, failing)| failing > 3.0 * passing + 200.0)
    }

    /// The one environment that every failure was in, when the test also ran in another.
    pub(super) fn only_environment(&self) -> Option<&str> {
        let [only] = Vec::from_iter(&self.failing_environments)[..] else { return None };
        self.passing_environments.iter().any(|other| other != only).then_some(only)
    }

    /// Sentences that quote no response, so that they may be sent at the metadata level.
    pub fn lines(&self) -> Vec<String> {
        let mut first = format!(
            "Passed {} of {}; its result changed {}",
            self.passed,
            count(self.runs, "run"),
            count(self.flips, "time")
        );
        if self.passed_after_retry > 0 {
            first += &format!("; {} passed only after a retry", self.passed_after_retry);
        }
        let kinds: Vec<String> =
            self.failures.iter().take(5).map(|(kind, times)| format!("{times} × {kind}")).collect();
        let hours: Vec<String> = self.failing_hours.iter().map(|hour| format!("{hour:02}")).collect();
        let mut lines =
            vec![first, format!("Failed attempts: {} (hours, UTC: {})", kinds.join(", "), hours.join(", "))];
        if let Some((passing, failing)) = self.passing_ms.zip(self.failing_ms) {
            lines.push(format!("Median time: {passing:.0} ms when it passes, {failing:.0} ms when it fails"));
        }
        lines.extend(self.only_environment().map(|name| format!("It fails only in the environment {name}")));
        lines
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
