//! The tests that a rerun may leave out: those that passed, and are still written as they were.
//!
//! Everything else runs, so a test that was renamed, added, edited or never reached cannot be missed.

use std::collections::{HashMap, HashSet};

use testpion_format::result::{Skip, Status, TestResult};
use testpion_format::step::Step;
use testpion_format::{Fingerprint, template};

use super::{RowKey, hash};
use crate::load::Source;

/// How the test files differ from when a recorded run read them. Each set holds their names.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub edited: HashSet<String>,
    /// They name a file of rows that changed.
    pub with_other_rows: HashSet<String>,
    /// They name another file that changed: a sub-flow, a script or a schema.
    pub with_other_parts: HashSet<String>,
    /// The run did not reach every test that is selected now.
    pub is_partial: bool,
}

/// From the most to the least settled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Passed,
    /// Its `if` was false, which may come out otherwise once the steps before it have run again.
    NotTaken,
    Open,
}

#[derive(Default)]
pub(super) struct Settled {
    /// By a hash of each test's identity, with the number of the run that had the last word. A step
    /// with a dataset has one more entry, for all its rows together.
    tests: HashMap<u64, (u32, Standing)>,
    /// Counts the runs that were taken in, oldest first.
    run: u32,
    changes: Changes,
}

/// A row goes by its content where that is known, so that inserting one does not shift the others.
fn key(file: &str, step_id: &str, step: Fingerprint, row: Option<RowKey>) -> u64 {
    let row =
        row.map(
            |row| {
                if row.fingerprint.is_known() { (0, row.fingerprint) } else { (row.index, row.fingerprint) }
            },
        );
    hash((file, step_id, step, row))
}

impl Settled {
    pub fn begin_run(&mut self, changes: Changes) {
        (self.run, self.changes) = (self.run + 1, changes);
    }

    pub fn add(&mut self, result: &TestResult) {
        let (changes, file) = (&self.changes, &result.file);
        let row = result.row.as_ref().map(RowKey::from);
        let has_other_rows = changes.with_other_rows.contains(file);
        let reads_rows_unseen = !result.metadata.iteration_results.is_empty()
            || row.is_some_and(|row| !row.fingerprint.is_known());
        let goes_by_place =
            !result.fingerprint.is_known() || row.is_some_and(|row| !row.fingerprint.is_known());
        let is_outdated = changes.with_other_parts.contains(file)
            || (has_other_rows && reads_rows_unseen)
            || (goes_by_place && changes.edited.contains(file));
        let standing = match (result.status, result.metadata.skip) {
            _ if is_outdated => Standing::Open,
            (Status::Passed, _) | (Status::Skipped, Some(Skip::Asked)) => Standing::Passed,
            (Status::Skipped, Some(Skip::NotTaken)) => Standing::NotTaken,
            _ => Standing::Open,
        };
        // A step that ran only for another's sake has not been counted as a test.
        if !result.counts() && !result.status.is_failure() {
            return;
        }
        let lacks_rows = changes.is_partial || has_other_rows;
        self.note(key(file, result.step_id(), result.fingerprint, row), standing);
        if result.row.as_ref().is_some_and(|row| row.from_dataset) {
            let of_all =
                if lacks_rows || standing == Standing::Open { Standing::Open } else { Standing::Passed };
            self.note(key(file, result.step_id(), result.fingerprint, None), of_all);
        }
    }

    /// A later run overrules an earlier one. Of two equal rows in one run, the worse counts.
    fn note(&mut self, key: u64, standing: Standing) {
        let entry = self.tests.entry(key).or_insert((self.run, standing));
        *entry = (*entry).max((self.run, standing));
    }

    fn standing(&self, file: &str, step_id: &str, step: Fingerprint, row: Option<RowKey>) -> Standing {
        self.recorded(file, step_id, step, row).unwrap_or(Standing::Open)
    }

    /// Whether a pass through a collection was recorded whole, with none of its requests open.
    pub fn has_passed<'a>(
        &self,
        file: &str,
        ids: impl Iterator<Item = &'a str>,
        row: Option<RowKey>,
    ) -> bool {
        let worst = ids.filter_map(|id| self.recorded(file, id, Fingerprint::default(), row)).max();
        !self.changes.is_partial && worst.is_some_and(|worst| worst != Standing::Open)
    }

    /// Collections, and the runs of the first release, record no fingerprints.
    fn recorded(
        &self,
        file: &str,
        step_id: &str,
        step: Fingerprint,
        row: Option<RowKey>,
    ) -> Option<Standing> {
        let by_index = row.map(|row| RowKey { fingerprint: Fingerprint::default(), ..row });
        let keys = [(step, row), (Fingerprint::default(), row), (Fingerprint::default(), by_index)];
        let found = keys.into_iter().find_map(|(step, row)| self.tests.get(&key(file, step_id, step, row)));
        found.map(|(_, standing)| *standing)
    }

    pub fn is_open(&self, file: &str, step_id: &str, step: Fingerprint, row: Option<RowKey>) -> bool {
        self.standing(file, step_id, step, row) == Standing::Open
    }

    /// For each step of a file, whether it is open or comes after one that is.
    pub fn steps_to_run(&self, source: &Source, row: Option<RowKey>) -> Vec<bool> {
        let steps = source.steps();
        let mut runs = Vec::with_capacity(steps.len());
        let mut follows_open = false;
        for step in steps {
            let standing = self.standing(&source.name, &step.id, step.fingerprint, row);
            follows_open |= standing == Standing::Open;
            runs.push(match standing {
                Standing::Passed => false,
                Standing::NotTaken => follows_open && step.condition.is_some(),
                Standing::Open => true,
            });
        }
        let mut dependants = vec![Vec::new(); steps.len()];
        for (index, links) in source.links.iter().enumerate().filter(|(index, _)| !steps[*index].finally) {
            for other in links.own() {
                dependants[other].push(index);
            }
        }
        let mut pending: Vec<usize> = (0..steps.len()).filter(|index| runs[*index]).collect();
        while let Some(index) = pending.pop() {
            pending.extend(
                dependants[index].iter().filter(|other| !std::mem::replace(&mut runs[**other], true)),
            );
        }
        runs.into_iter().zip(steps).map(|(runs, step)| runs || has_untracked_rows(step)).collect()
    }
}

/// Whether only reading the step's rows can tell if there are new ones.
fn has_untracked_rows(step: &Step) -> bool {
    step.dataset.as_ref().is_some_and(|rows| {
        let is_plain_path = rows.0.path.as_ref().is_some_and(|path| template::names(path).next().is_none());
        rows.0.records.is_none() && !is_plain_path
    })
}
