//! The caller's side of a running test, and its verdict.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use testpion_format::Result;
use testpion_format::load::{Ending, LoadResult};
use testpion_format::result::{CheckResult, Role, RowRef, Status, TestResult};
use testpion_operation::{Context, Progress};
use testpion_runner::Control;
use testpion_store::runs::Checkpoint;

use crate::Model;
use crate::measures::{Measures, Second};
use crate::shards::Journal;
use crate::threshold::Threshold;
use crate::worker::{Message, Shared};

/// Iterations that are under way at the end may take this long to finish.
const GRACE_AT_END: Duration = Duration::from_secs(30);
/// After a stop, requests that are under way may take this long, so that what they create is cleaned up.
const GRACE_AFTER_STOP: Duration = Duration::from_secs(3);
/// How soon a stop is noticed.
pub const POLL: Duration = Duration::from_millis(50);

/// Adds up what the workers hand over, and decides when they stop.
pub struct Tally<'a> {
    measures: Measures,
    /// The seconds that some worker has not got past.
    open: BTreeMap<u32, Second>,
    /// How far after the start each worker has handed over.
    reached: Vec<Duration>,
    /// For each open second, the most users that each worker had.
    users: BTreeMap<u32, Vec<u64>>,
    pub journal: Option<Journal>,
    checkpoint: Checkpoint,
    result: LoadResult,
    thresholds: &'a [Threshold],
    /// Whether a threshold may stop the test.
    pub aborts: bool,
    shared: &'a Shared,
}

impl<'a> Tally<'a> {
    /// `result` says what the test is, and has no figures yet.
    pub fn new(
        shared: &'a Shared,
        steps: &[String],
        workers: usize,
        result: LoadResult,
        thresholds: &'a [Threshold],
        checkpoint: Checkpoint,
    ) -> Self {
        Self {
            measures: Measures::of_steps(steps),
            open: BTreeMap::new(),
            reached: vec![Duration::ZERO; workers],
            users: BTreeMap::new(),
            journal: None,
            checkpoint,
            result,
            thresholds,
            aborts: false,
            shared,
        }
    }

    /// Returns when every worker has ended.
    pub fn follow(
        &mut self,
        context: &Context,
        messages: &Receiver<Message>,
        cut_off: &Control,
    ) -> Result<()> {
        let mut deadline = self.shared.end + GRACE_AT_END;
        let mut outcome = Ok(());
        loop {
            match messages.recv_timeout(POLL) {
                Ok(Message::Batch(worker, reached, batch)) => {
                    self.measures.take(&batch);
                    for sample in &batch.samples {
                        self.open
                            .entry(sample.second)
                            .or_insert_with(|| Second::new(sample.second))
                            .take(sample);
                    }
                    let second = reached.saturating_sub(batch.span / 2).as_secs() as u32;
                    let users =
                        &mut self.users.entry(second).or_insert_with(|| vec![0; self.reached.len()])[worker];
                    *users = batch.users.max(*users);
                    self.reached[worker] = reached;
                }
                Ok(Message::Fatal(error)) => outcome = outcome.and(Err(error)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return outcome,
            }
            let passed = self.reached.iter().min().map_or(0, Duration::as_secs) as u32;
            if self.next_second() < passed {
                outcome = outcome.and(self.close_seconds(passed));
                if self.aborts
                    && self.result.ending == Ending::Running
                    && self.thresholds.iter().any(|rule| rule.is_breached(&self.result))
                {
                    self.result.ending = Ending::Aborted;
                }
                self.checkpoint.keep(&self.result);
                context.report(Progress::Load(&self.result));
            }
            if context.cancel.is_cancelled() && self.result.ending == Ending::Running {
                self.result.ending = Ending::Stopped;
            }
            if (self.result.ending != Ending::Running || outcome.is_err())
                && !self.shared.is_stopped.swap(true, Relaxed)
            {
                deadline = Instant::now() + GRACE_AFTER_STOP;
            }
            if Instant::now() > deadline {
                cut_off.cancel();
            }
        }
    }

    fn next_second(&self) -> u32 {
        self.result.series.last().map_or(0, |point| point.t)
    }

    /// Makes points of the seconds before `end`, and brings the figures up to date.
    fn close_seconds(&mut self, end: u32) -> Result<()> {
        let elapsed = self.reached.iter().max().copied().unwrap_or_default();
        self.result.elapsed_sec = elapsed.as_millis() as f64 / 1_000.0;
        let mut written = Ok(());
        for index in self.next_second()..end {
            let mut second = self.open.remove(&index).unwrap_or_else(|| Second::new(index));
            second.users = self.users.remove(&index).into_iter().flatten().sum();
            self.result.virtual_users = self.result.virtual_users.max(second.users);
            self.result.series.extend(second.point(self.result.elapsed_sec));
            if let Some(journal) = &mut self.journal {
                written = written.and(journal.add_second(second));
            }
        }
        self.measures.describe(&mut self.result, self.shared.profile.model == Model::Rate);
        // The verdicts that stopped a test stand, whatever the last requests add.
        if self.result.ending != Ending::Aborted {
            self.result.thresholds = self.thresholds.iter().map(|rule| rule.judge(&self.result)).collect();
        }
        written
    }

    pub fn finish(mut self, examples: Vec<TestResult>) -> Result<LoadResult> {
        self.close_seconds(self.reached.iter().max().map_or(0, Duration::as_secs) as u32 + 1)?;
        let mut result = self.result;
        if result.ending == Ending::Running {
            result.ending = Ending::Finished;
        }
        result.examples = examples;
        conclude(&mut result);
        if let Some(journal) = self.journal {
            journal.finish(self.measures)?;
        }
        Ok(result)
    }
}

/// Sets the verdict of the whole from those of the thresholds.
pub(crate) fn conclude(result: &mut LoadResult) {
    result.passed = result.ending == Ending::Finished
        && result.thresholds.iter().all(|verdict| verdict.passed != Some(false));
    if result.ending == Ending::Aborted {
        result.notes.insert(0, "A threshold stopped the test early.".to_owned());
    }
}

/// What stands for a load test in its run's results, and so in JUnit and triage: a test for each
/// threshold and, if one failed, the examples of errors.
pub fn verdicts_as_results(load: &LoadResult) -> Vec<TestResult> {
    let mut results = Vec::new();
    for verdict in &load.thresholds {
        let Some(passed) = verdict.passed else { continue };
        let message = if passed { String::new() } else { format!("it was {}", verdict.shown) };
        results.push(TestResult {
            id: format!("load:{}:{}", load.name, verdict.expr),
            name: verdict.expr.clone(),
            kind: "threshold".to_owned(),
            status: if passed { Status::Passed } else { Status::Failed },
            started_at: load.started_at,
            attempts: 1,
            checks: vec![CheckResult {
                actual: Some(verdict.shown.as_str().into()),
                ..CheckResult::new("threshold", &verdict.expr, passed, message)
            }],
            ..TestResult::default()
        });
    }
    if results.iter().any(|result| result.status.is_failure()) {
        for (index, example) in (0..).zip(load.examples.iter().filter(|example| example.status.is_failure()))
        {
            // As a row, so that the examples of one step have different keys.
            let row = RowRef { index, id: format!("under load {}", index + 1), ..RowRef::default() };
            results.push(TestResult { row: Some(row), role: Role::Test, ..example.clone() });
        }
    }
    results
}
