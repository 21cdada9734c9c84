//! The rule for calling a test flaky.

use std::collections::HashMap;

use serde::Serialize;
use testpion_format::Result;
use testpion_format::result::Status;

use super::{History, HistoryEntry, KnownTest};

/// How many of the latest runs the rule looks at.
pub const FLAKY_WINDOW: usize = 30;

/// How steady a test has been in recent runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Flakiness {
    pub passed: usize,
    pub failed: usize,
    /// How often the result changed between passing and failing.
    pub flips: usize,
    /// How often it passed only after a retry.
    pub retried_passes: usize,
}

/// A test that both passes and fails.
#[derive(Clone, Debug, Serialize)]
pub struct FlakyTest {
    #[serde(flatten)]
    pub test: KnownTest,
    #[serde(flatten)]
    pub flakiness: Flakiness,
    /// Newest first.
    pub recent: Vec<Status>,
    #[serde(rename = "lastRunId")]
    pub last_run_id: String,
}

impl Flakiness {
    /// Of one test's results, in order of time.
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a HistoryEntry>) -> Self {
        let (mut counted, mut previous) = (Self::default(), HashMap::new());
        for entry in entries.into_iter().filter(|entry| entry.is_verdict) {
            let passed = entry.status == Status::Passed;
            *if passed { &mut counted.passed } else { &mut counted.failed } += 1;
            counted.retried_passes += usize::from(passed && entry.attempts > 1);
            counted.flips += usize::from(previous.insert(&entry.lane, passed) == Some(!passed));
        }
        counted
    }

    pub fn is_flaky(&self) -> bool {
        self.flips >= 2 || self.retried_passes > 0
    }

    /// Such as "changed its result 3 times in 8 runs".
    pub fn reason(&self) -> String {
        let runs = testpion_format::words::count((self.passed + self.failed) as u64, "run");
        match self.flips {
            2.. => format!("changed its result {} times in {runs}", self.flips),
            _ => format!("passed only after a retry in {} of {runs}", self.retried_passes),
        }
    }
}

impl History {
    /// The flaky tests of the latest `runs` runs, the worst first.
    pub fn flaky(&self, runs: usize) -> Result<Vec<FlakyTest>> {
        let recent = self.recent(runs)?;
        let judge = |rows: &[(KnownTest, HistoryEntry)]| {
            let ((test, newest), entries) = (rows.first()?, rows.iter().map(|(_, entry)| entry));
            let flakiness = Some(Flakiness::of(entries.clone())).filter(Flakiness::is_flaky)?;
            let recent = entries.map(|entry| entry.status).collect();
            Some(FlakyTest { test: test.clone(), flakiness, recent, last_run_id: newest.run_id.clone() })
        };
        let mut flaky: Vec<_> = recent.chunk_by(|a, b| a.0.key == b.0.key).filter_map(judge).collect();
        flaky.sort_by_key(|test| std::cmp::Reverse(test.flakiness.flips + test.flakiness.retried_passes));
        Ok(flaky)
    }
}
