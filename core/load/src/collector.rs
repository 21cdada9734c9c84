//! Turns what a thread's users do into samples, and keeps a few requests as examples.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use testpion_format::result::{CheckResult, Status, TestResult};
use testpion_format::{Error, ErrorKind};
use testpion_privacy::Masker;
use testpion_runner::{Report, Tried};

use crate::measures::{Batch, Code, Sample};

const EXAMPLES_OF_A_KIND: usize = 3;
const SLOWEST: usize = 5;
/// A script may name each of its tests differently. Kinds past this many are counted together.
const MOST_KINDS: usize = 30;
/// The key in an example's metadata that holds its kind of error.
const KIND: &str = "errorKind";

pub struct Collector {
    pub batch: Batch,
    pub active_users: u64,
    /// A fault of the test itself, which going on cannot mend.
    pub fatal: Option<Error>,
    start: Instant,
    /// A collection's request passes whatever its status. Under load, that would hide a server that gave way.
    judges_status: bool,
    masker: Masker,
    has_sent: bool,
    steps: HashSet<Arc<str>>,
    /// By their text as it came: the masked text, and how many examples are kept.
    kinds: HashMap<String, (Arc<str>, usize)>,
    failures: Vec<Report>,
    slowest: Vec<(u64, Report)>,
}

fn micros(milliseconds: f64) -> u64 {
    (milliseconds * 1_000.0).round() as u64
}

impl Collector {
    pub fn new(start: Instant, judges_status: bool, masker: Masker) -> Self {
        Self {
            batch: Batch::default(),
            active_users: 0,
            fatal: None,
            start,
            judges_status,
            masker,
            has_sent: false,
            steps: HashSet::new(),
            kinds: HashMap::new(),
            failures: Vec::new(),
            slowest: Vec::new(),
        }
    }

    /// Takes an attempt that set out `lateness` microseconds late. Returns whether it was an error.
    /// `is_stopped`: the user has stopped the test, so a request that is cut off is no fault of the server's.
    pub fn take(&mut self, tried: &Tried, lateness: u64, is_stopped: bool) -> bool {
        let Report { result, subject, .. } = tried.report;
        let is_request = tried.is_request();
        let error_kind = result.error.as_ref().map(|error| error.kind);
        if error_kind == Some(ErrorKind::Cancelled) && (is_stopped || !is_request) {
            self.batch.counts.unanswered += u64::from(is_request);
            return false;
        }
        // Whatever left the clean-up with nothing to remove has been counted.
        if error_kind == Some(ErrorKind::UnresolvedVariable) && tried.is_clean_up() {
            return false;
        }
        let code = subject.as_ref().map(|subject| match &subject.grpc_status {
            Some(status) => Code::Grpc(status.code),
            None => Code::Http(subject.status),
        });
        let unchecked = match code {
            Some(Code::Http(status)) if self.judges_status && result.status == Status::Passed => (status
                >= 500
                || (status >= 400 && result.checks.is_empty()))
            .then(|| CheckResult::new("status", "status", false, format!("the server answered {status}"))),
            _ => None,
        };
        let has_failed = tried.is_judged && (result.status.is_failure() || unchecked.is_some());
        if !is_request && !has_failed {
            return false;
        }
        self.has_sent |= is_request;
        let was_reached =
            is_request && !matches!(error_kind, Some(ErrorKind::Dns | ErrorKind::Connect | ErrorKind::Tls));
        let mut sample = self.blank_sample(tried.name);
        sample.is_request = is_request;
        if was_reached {
            // A request that timed out has no latency of its own, and must still show in the percentiles.
            let waited = || tried.elapsed().map(|elapsed| elapsed.as_micros() as u64);
            sample.service = result.latency_ms.map(micros).or_else(waited);
            sample.lateness = lateness;
            sample.code = code;
            self.take_transfer(tried.report, &mut sample);
        }
        if has_failed {
            let keep = || {
                let mut example = tried.keep();
                example.result.checks.extend(unchecked);
                example.conclude(Ok(()));
                example
            };
            sample.error = Some(self.take_failure(tried.report, code, keep));
        } else if let Some(service) = sample.service {
            self.consider_as_slowest(service, tried);
        }
        self.batch.samples.push(sample);
        has_failed
    }

    /// Takes a step that failed outside any attempt, as one does whose `if` throws.
    pub fn take_step(&mut self, report: Report) {
        let mut sample = self.blank_sample(&report.result.name);
        let label = Report::new(TestResult {
            error: report.result.error.clone(),
            checks: report.result.checks.clone(),
            ..TestResult::default()
        });
        sample.error = Some(self.take_failure(&label, None, || report));
        self.batch.samples.push(sample);
    }

    fn blank_sample(&mut self, step: &str) -> Sample {
        let known = self.steps.get(step).cloned();
        let step = known.unwrap_or_else(|| {
            let step = Arc::<str>::from(step);
            self.steps.insert(step.clone());
            step
        });
        Sample {
            second: self.start.elapsed().as_secs() as u32,
            step,
            is_request: false,
            error: None,
            code: None,
            service: None,
            lateness: 0,
            first_byte: None,
            first_token: None,
        }
    }

    fn take_transfer(&mut self, report: &Report, sample: &mut Sample) {
        let counts = &mut self.batch.counts;
        let Some(subject) = &report.subject else { return };
        counts.bytes += subject.raw_body.as_ref().unwrap_or(subject.body.bytes()).len() as u64;
        counts.output_tokens += subject.tokens.map_or(0, |tokens| tokens.output_tokens);
        sample.first_token = subject.first_token_ms.map(micros);
        if let Some(timing) = report.result.exchange.as_ref().and_then(|exchange| exchange.timing) {
            let setup = micros(timing.dns_ms + timing.connect_ms + timing.tls_ms);
            sample.first_byte = Some(micros(timing.wait_ms));
            counts.setup_micros += setup;
            counts.new_connections += u64::from(setup > 0);
            counts.reused_connections += u64::from(setup == 0);
        }
    }

    /// The kind of the failure. The first few of each kind are kept.
    fn take_failure(
        &mut self,
        report: &Report,
        code: Option<Code>,
        keep: impl FnOnce() -> Report,
    ) -> Arc<str> {
        let result = &report.result;
        if let Some(error) = &result.error
            && (error.kind == ErrorKind::NeedsConfirmation
                || (error.kind.is_configuration() && !self.has_sent))
        {
            let (mut error, masker) = (error.clone(), self.masker.with(&report.secrets));
            masker.in_place(&mut error.message);
            self.fatal.get_or_insert(error);
        }
        let failed = result.failed_checks().next();
        let mut kind = match (&result.error, failed, code) {
            (Some(error), ..) if error.kind == ErrorKind::Cancelled => "unanswered at the end".to_owned(),
            (Some(error), ..) => error.kind.code().to_owned(),
            (None, _, Some(code @ (Code::Http(400..) | Code::Grpc(1..)))) => {
                format!("status {}", code.label())
            }
            (None, Some(check), _) => format!("check: {}", check.name),
            (None, None, _) => "failed".to_owned(),
        };
        if self.kinds.len() >= MOST_KINDS && !self.kinds.contains_key(&kind) {
            kind = "other".to_owned();
        }
        if let Some((label, EXAMPLES_OF_A_KIND)) = self.kinds.get(&kind) {
            return label.clone();
        }
        let mut example = keep();
        if let Some(error) = example.result.error.as_mut().filter(|error| error.kind == ErrorKind::Cancelled)
        {
            *error = Error::new(ErrorKind::Timeout, "the server had not answered long after the test's end");
        }
        let masked = |kind: &String| (self.masker.with(&example.secrets).text(kind).as_ref().into(), 0);
        let (label, kept) = self.kinds.entry(kind).or_insert_with_key(masked);
        *kept += 1;
        example.result.metadata.other.insert(KIND.to_owned(), label.to_string().into());
        self.failures.push(example);
        label.clone()
    }

    fn consider_as_slowest(&mut self, service: u64, tried: &Tried) {
        let place = self.slowest.partition_point(|(other, _)| *other >= service);
        if place < SLOWEST && tried.is_judged {
            self.slowest.insert(place, (service, tried.keep()));
            self.slowest.truncate(SLOWEST);
        }
    }

    /// Not yet masked.
    pub fn take_examples(&mut self) -> Vec<Report> {
        self.failures.drain(..).chain(self.slowest.drain(..).map(|(_, report)| report)).collect()
    }
}

/// Of the examples of several threads or shards: a few of each kind of error, then the slowest requests.
pub fn choose_examples(all: Vec<TestResult>) -> Vec<TestResult> {
    let (mut failures, mut slowest): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|result| result.status.is_failure());
    let kind = |result: &TestResult| result.metadata.other.get(KIND).map(ToString::to_string);
    failures.sort_by_key(kind);
    let mut kept = HashMap::new();
    failures.retain(|result| {
        *kept.entry(kind(result)).and_modify(|count| *count += 1).or_insert(1) <= EXAMPLES_OF_A_KIND
    });
    slowest.sort_by(|a, b| b.latency_ms.unwrap_or(0.0).total_cmp(&a.latency_ms.unwrap_or(0.0)));
    failures.extend(slowest.into_iter().take(SLOWEST));
    failures
}
