//! How a load test sees each request of a user, retries, polls and rounds included, and paces them.

use std::time::{Duration, Instant};

use testpion_format::Result;
use testpion_format::result::TestResult;

use crate::steps::{Report, StepTask};

/// Called on the thread that runs the steps, so it must be quick.
pub trait Observer: Send + Sync {
    /// Asked before each request: when it may go, if not at once. An error ends its step instead.
    fn turn(&self, is_clean_up: bool) -> Result<Option<Instant>>;

    fn tried(&self, tried: &Tried);
}

/// An attempt of a step, or a request of its script, that has just ended.
pub struct Tried<'a> {
    pub name: &'a str,
    pub report: &'a Report,
    /// False for a poll that is followed by another: its checks may fail, since that is what it waits for.
    pub is_judged: bool,
    pub(crate) task: &'a StepTask<'a>,
}

impl Tried<'_> {
    /// How long ago its request set out. Nothing if it sent none.
    pub fn elapsed(&self) -> Option<Duration> {
        self.report.sent_at.map(|sent_at| sent_at.elapsed())
    }

    pub fn is_request(&self) -> bool {
        self.report.sent_at.is_some()
            && self.report.result.error.as_ref().is_none_or(|error| !error.kind.is_configuration())
    }

    pub fn is_clean_up(&self) -> bool {
        self.task.is_clean_up
    }

    /// A copy to keep and record later. It holds only the start of a large body.
    pub fn keep(&self) -> Report {
        let TestResult { id, kind, file, line, .. } = self.task.source.blank_result(self.task.index);
        let mut result =
            TestResult { id, name: self.name.to_owned(), kind, file, line, ..self.report.result.clone() };
        result.duration_ms = self.elapsed().map_or(0.0, testpion_format::duration::as_millis);
        result.started_at = jiff::Timestamp::now();
        let mut kept = Report::new(result);
        kept.subject.clone_from(&self.report.subject);
        kept.complete_exchange();
        kept.subject = None;
        kept.secrets = [&self.report.secrets[..], &self.task.variables.secrets()].concat();
        kept
    }
}

impl StepTask<'_> {
    /// What a step is called in a load test.
    pub(crate) fn name(&self) -> &str {
        match self.policy {
            crate::steps::Policy::Native => &self.step().name,
            crate::steps::Policy::Newman(turn) => &turn.request.path,
        }
    }

    /// Waits until the observer lets a request go.
    pub(crate) async fn wait_for_turn(&self, report: &mut Report) -> Result<()> {
        if let Some(observer) = &self.run.observer {
            if let Some(turn) = observer.turn(self.is_clean_up)? {
                Box::pin(tokio::time::sleep_until(turn.into())).await;
            }
            report.sent_at = Some(Instant::now());
        }
        Ok(())
    }

    pub(crate) fn observe(&self, name: &str, report: &Report, is_judged: bool) {
        if let Some(observer) = &self.run.observer {
            observer.tried(&Tried { name, report, is_judged, task: self });
        }
    }
}
