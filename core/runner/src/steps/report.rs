//! A result in the making, with what must not outlive the run.

use std::sync::Arc;

use testpion_checks::Subject;
use testpion_format::result::{Metadata, Status, TestResult};
use testpion_format::{Error, Result};

use crate::schedule::Skipped;

/// How one step went, with its whole request and response. Nothing in it is masked, so it is stored or
/// shown only once it has been recorded.
pub struct Report {
    /// Not yet masked. Its exchange may lack the response's headers and body, which are taken from
    /// `subject` only if the record has room for them.
    pub result: TestResult,
    pub subject: Option<Arc<Subject>>,
    /// To mask, besides the secrets that the run began with.
    pub secrets: Vec<Arc<str>>,
    /// What the last script to call `setNextRequest` asked for.
    pub(crate) next: Option<testpion_script::Next>,
    /// When the request set out, if an observer watches.
    pub(crate) sent_at: Option<std::time::Instant>,
}

impl Report {
    pub fn new(result: TestResult) -> Self {
        Self { result, subject: None, secrets: Vec::new(), next: None, sent_at: None }
    }

    pub(crate) fn skipped(result: TestResult, skipped: &Skipped) -> Box<Self> {
        let mut report = Box::new(Self::new(result));
        report.skip(skipped);
        report
    }

    pub(crate) fn failed(result: TestResult, error: Error) -> Box<Self> {
        let mut report = Box::new(Self::new(result));
        report.conclude(Err(error));
        report
    }

    pub(crate) fn skip(&mut self, skipped: &Skipped) {
        let result = &mut self.result;
        (result.status, result.error) = (Status::Skipped, None);
        (result.metadata.skip, result.metadata.reason) =
            (Some(skipped.kind), Some(skipped.reason.to_string()));
    }

    /// Sets the status from the checks, the error and whether the step skipped itself.
    pub fn conclude(&mut self, outcome: Result<()>) {
        let result = &mut self.result;
        result.error = outcome.err().or(result.error.take());
        result.status = if result.error.is_some() {
            Status::Error
        } else if result.failed_checks().next().is_some() {
            Status::Failed
        } else if result.metadata.skip.is_some() {
            Status::Skipped
        } else {
            Status::Passed
        };
    }

    /// Clears what one try produced, and returns it as a result of its own.
    pub(crate) fn start_over(&mut self) -> TestResult {
        self.complete_exchange();
        self.subject = None;
        self.next = None;
        self.sent_at = None;
        let result = &mut self.result;
        let tried = TestResult {
            name: result.name.clone(),
            kind: result.kind.clone(),
            status: result.status,
            attempts: result.attempts,
            checks: std::mem::take(&mut result.checks),
            error: result.error.take(),
            latency_ms: result.latency_ms.take(),
            output: result.output.take(),
            exchange: result.exchange.take(),
            metadata: Metadata { logs: std::mem::take(&mut result.metadata.logs), ..Metadata::default() },
            ..TestResult::default()
        };
        result.metadata.steps.clear();
        tried
    }

    /// Takes in the report of a part of this step, and returns its result.
    pub(crate) fn adopt(&mut self, mut part: Report) -> TestResult {
        part.complete_exchange();
        part.secrets.retain(|secret| !self.secrets.contains(secret));
        self.secrets.append(&mut part.secrets);
        part.result
    }

    /// Copies the response's headers and body into the exchange.
    pub fn complete_exchange(&mut self) {
        let (Some(exchange), Some(subject)) = (&mut self.result.exchange, &self.subject) else { return };
        if exchange
            .response
            .as_ref()
            .is_none_or(|response| response.headers.is_empty() && response.body.is_none())
        {
            let http_version =
                exchange.response.take().map(|response| response.http_version).unwrap_or_default();
            exchange.response.insert(subject.recorded()).http_version = http_version;
        }
    }
}
