//! Counts and histograms. They take the same room however long a test runs, and those of shards add up.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hdrhistogram::Histogram;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use testpion_format::load::{Connections, Generator, Iterations, LoadResult, Point, StepFigures, share};
use testpion_format::result::Latency;
use testpion_report::display::counted;

/// So many steps get histograms of three digits. The rest get two, which take an eighth of the room.
const PRECISE_STEPS: usize = 32;
/// Over this share of a moment, a thread had no time to spare.
const SATURATED: f64 = 0.9;

/// Times in microseconds.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "StoredTimes", into = "StoredTimes")]
pub struct Times {
    histogram: Histogram<u64>,
    min: u64,
    max: u64,
    sum: u64,
}

#[derive(Serialize, Deserialize)]
struct StoredTimes {
    digits: u8,
    min: u64,
    max: u64,
    sum: u64,
    /// Values and how often each occurred.
    counts: Vec<(u64, u64)>,
}

impl From<Times> for StoredTimes {
    fn from(Times { histogram, min, max, sum }: Times) -> Self {
        let counts =
            histogram.iter_recorded().map(|entry| (entry.value_iterated_to(), entry.count_at_value()));
        Self { digits: histogram.sigfig(), min, max, sum, counts: counts.collect() }
    }
}

impl From<StoredTimes> for Times {
    fn from(StoredTimes { digits, min, max, sum, counts }: StoredTimes) -> Self {
        let mut times = Self { min, max, sum, ..Self::new(digits.clamp(1, 3)) };
        for (value, count) in counts {
            // The histogram grows to fit, so recording cannot fail.
            let _ = times.histogram.record_n(value, count);
        }
        times
    }
}

impl Default for Times {
    fn default() -> Self {
        Self::new(3)
    }
}

impl Times {
    fn new(digits: u8) -> Self {
        let histogram = Histogram::new(digits).expect("up to five digits are allowed");
        Self { histogram, min: u64::MAX, max: 0, sum: 0 }
    }

    fn record(&mut self, micros: u64) {
        let _ = self.histogram.record(micros);
        self.min = self.min.min(micros);
        self.max = self.max.max(micros);
        self.sum = self.sum.saturating_add(micros);
    }

    fn add(&mut self, other: &Self) {
        let _ = self.histogram.add(&other.histogram);
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.sum = self.sum.saturating_add(other.sum);
    }

    fn at(&self, quantile: f64) -> Option<f64> {
        let micros = self.histogram.value_at_quantile(quantile).min(self.max).max(self.min);
        (!self.histogram.is_empty()).then_some(micros as f64 / 1_000.0)
    }

    fn latency(&self) -> Option<Latency> {
        let count = self.histogram.len();
        Some(Latency {
            count,
            mean: self.sum.checked_div(count)? as f64 / 1_000.0,
            min: self.min as f64 / 1_000.0,
            max: self.max as f64 / 1_000.0,
            p50: self.at(0.5)?,
            p90: self.at(0.9)?,
            p95: self.at(0.95)?,
            p99: self.at(0.99)?,
        })
    }
}

/// How a server answered.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    Http(u16),
    Grpc(u8),
}

impl Code {
    pub fn label(self) -> String {
        match self {
            Self::Http(status) => status.to_string(),
            Self::Grpc(code) => {
                testpion_checks::GrpcStatus { code, message: String::new() }.name().to_owned()
            }
        }
    }
}

/// One request, or one failure of a step that sends none, on its way to the histograms.
pub struct Sample {
    /// In which it ended, from 0.
    pub second: u32,
    pub step: Arc<str>,
    pub is_request: bool,
    /// Its kind.
    pub error: Option<Arc<str>>,
    pub code: Option<Code>,
    /// Microseconds from sending. Absent if the server was not reached.
    pub service: Option<u64>,
    /// Microseconds by which it set out later than planned.
    pub lateness: u64,
    pub first_byte: Option<u64>,
    pub first_token: Option<u64>,
}

/// What is only counted.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Counts {
    pub bytes: u64,
    pub output_tokens: u64,
    pub new_connections: u64,
    pub reused_connections: u64,
    pub setup_micros: u64,
    pub failed_iterations: u64,
    pub late_starts: u64,
    pub dropped_starts: u64,
    pub unanswered: u64,
}

impl Counts {
    fn add(&mut self, more: &Self) {
        self.bytes += more.bytes;
        self.output_tokens += more.output_tokens;
        self.new_connections += more.new_connections;
        self.reused_connections += more.reused_connections;
        self.setup_micros += more.setup_micros;
        self.failed_iterations += more.failed_iterations;
        self.late_starts += more.late_starts;
        self.dropped_starts += more.dropped_starts;
        self.unanswered += more.unanswered;
    }
}

/// What one thread measured since it last handed over.
#[derive(Default)]
pub struct Batch {
    pub samples: Vec<Sample>,
    /// How many microseconds each took.
    pub iterations: Vec<u64>,
    pub counts: Counts,
    /// The most that were active at once.
    pub users: u64,
    /// The time that the batch covers, and how much of it the thread was not waiting.
    pub span: Duration,
    pub busy: Duration,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct StepMeasures {
    requests: u64,
    errors: u64,
    latency: Times,
}

/// Everything about a whole test.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Measures {
    steps: IndexMap<String, StepMeasures>,
    latency: Times,
    service: Times,
    first_byte: Times,
    first_token: Times,
    iterations: Times,
    codes: Vec<(Code, u64)>,
    error_kinds: BTreeMap<String, u64>,
    connection_failures: u64,
    counts: Counts,
    /// Microseconds of all threads: in all, not waiting, and in moments with no time to spare.
    thread_time: [u64; 3],
}

impl Measures {
    /// The steps keep this order, and are listed even if they never run.
    pub fn of_steps(names: &[String]) -> Self {
        let mut measures = Self::default();
        for name in names {
            measures.step(name);
        }
        measures
    }

    fn step(&mut self, name: &str) -> &mut StepMeasures {
        let index = self.steps.get_index_of(name).unwrap_or_else(|| {
            let latency = Times::new(if self.steps.len() < PRECISE_STEPS { 3 } else { 2 });
            self.steps.insert_full(name.to_owned(), StepMeasures { requests: 0, errors: 0, latency }).0
        });
        &mut self.steps[index]
    }

    fn count_code(&mut self, code: Code, times: u64) {
        match self.codes.iter_mut().find(|(known, _)| *known == code) {
            Some((_, count)) => *count += times,
            None => self.codes.push((code, times)),
        }
    }

    pub fn take(&mut self, batch: &Batch) {
        for sample in &batch.samples {
            let step = self.step(&sample.step);
            step.requests += u64::from(sample.is_request);
            step.errors += u64::from(sample.error.is_some());
            if let Some(service) = sample.service {
                step.latency.record(service + sample.lateness);
                self.latency.record(service + sample.lateness);
                self.service.record(service);
            } else if sample.is_request {
                self.connection_failures += 1;
            }
            if let Some(micros) = sample.first_byte {
                self.first_byte.record(micros);
            }
            if let Some(micros) = sample.first_token {
                self.first_token.record(micros);
            }
            if let Some(code) = sample.code {
                self.count_code(code, 1);
            }
            if let Some(kind) = &sample.error {
                *self.error_kinds.entry(kind.to_string()).or_default() += 1;
            }
        }
        for micros in &batch.iterations {
            self.iterations.record(*micros);
        }
        self.counts.add(&batch.counts);
        let (span, busy) = (batch.span.as_micros() as u64, batch.busy.as_micros() as u64);
        self.add_thread_time([span, busy, if busy as f64 > SATURATED * span as f64 { span } else { 0 }]);
    }

    fn add_thread_time(&mut self, more: [u64; 3]) {
        for (total, more) in self.thread_time.iter_mut().zip(more) {
            *total += more;
        }
    }

    pub fn requests(&self) -> u64 {
        self.steps.values().map(|step| step.requests).sum()
    }

    /// Adds those of another shard.
    pub fn add(&mut self, other: &Self) {
        for (name, more) in &other.steps {
            let step = self.step(name);
            step.requests += more.requests;
            step.errors += more.errors;
            step.latency.add(&more.latency);
        }
        self.latency.add(&other.latency);
        self.service.add(&other.service);
        self.first_byte.add(&other.first_byte);
        self.first_token.add(&other.first_token);
        self.iterations.add(&other.iterations);
        for (code, count) in &other.codes {
            self.count_code(*code, *count);
        }
        for (kind, count) in &other.error_kinds {
            *self.error_kinds.entry(kind.clone()).or_default() += count;
        }
        self.connection_failures += other.connection_failures;
        self.counts.add(&other.counts);
        self.add_thread_time(other.thread_time);
    }

    /// Writes the figures into `result`, whose `elapsed_sec` is set. `has_rate`: iterations had planned starts.
    pub fn describe(&self, result: &mut LoadResult, has_rate: bool) {
        let counts = self.counts;
        let per_second = |count: u64| round(count as f64 / result.elapsed_sec.max(0.001));
        let figures = |(name, step): (&String, &StepMeasures)| StepFigures {
            name: name.clone(),
            requests: step.requests,
            errors: step.errors,
            latency: step.latency.latency().unwrap_or_default(),
        };
        result.per_request = self.steps.iter().map(figures).collect();
        result.requests = self.requests();
        result.errors = self.steps.values().map(|step| step.errors).sum();
        result.error_rate = share(result.errors, result.requests);
        result.throughput = per_second(result.requests);
        result.tokens_per_sec = (counts.output_tokens > 0).then(|| per_second(counts.output_tokens));
        result.connection_failures = self.connection_failures;
        result.bytes = counts.bytes;
        result.latency = self.latency.latency().unwrap_or_default();
        result.service_time = has_rate.then(|| self.service.latency().unwrap_or_default());
        result.first_token = self.first_token.latency();
        result.late_starts = counts.late_starts;
        result.dropped_starts = counts.dropped_starts;
        result.unanswered = counts.unanswered;
        result.status_codes = self.codes.iter().map(|(code, count)| (code.label(), *count)).collect();
        result.error_kinds.clone_from(&self.error_kinds);
        let latency = self.iterations.latency().unwrap_or_default();
        result.iterations = latency.count;
        result.iteration = Iterations { count: latency.count, failed: counts.failed_iterations, latency };
        result.http = Connections {
            ttfb: self.first_byte.latency().unwrap_or_default(),
            new_connections: counts.new_connections,
            reused: counts.reused_connections,
            setup_ms: counts.setup_micros.checked_div(counts.new_connections).unwrap_or(0) as f64 / 1_000.0,
        };
        let [span, busy, saturated] = self.thread_time;
        result.generator =
            Generator { busy: round(share(busy, span)), was_limit: share(saturated, span) > 0.25 };
        result.notes = notes(result);
    }
}

fn notes(result: &LoadResult) -> Vec<String> {
    let mut notes = Vec::new();
    if result.generator.was_limit {
        notes.push("This computer was the limit: it had no time to spare, so the server may manage more, and the latencies include waiting here. Spread the test over shards.".to_owned());
    }
    if result.dropped_starts > 0 {
        notes.push(format!(
            "The rate was not reached: {} never started, because every user was busy.",
            counted(result.dropped_starts, "iteration")
        ));
    }
    if result.late_starts > 0 {
        notes.push(format!(
            "{} started late. The wait is part of the latency.",
            counted(result.late_starts, "iteration")
        ));
    }
    if result.unanswered > 0 {
        notes
            .push(format!("The test was stopped with {} unanswered.", counted(result.unanswered, "request")));
    }
    notes
}

fn round(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

/// One second of a test.
#[derive(Serialize, Deserialize)]
pub struct Second {
    /// From 0.
    pub index: u32,
    requests: u64,
    errors: u64,
    pub users: u64,
    latency: Times,
}

impl Second {
    pub fn new(index: u32) -> Self {
        Self { index, requests: 0, errors: 0, users: 0, latency: Times::new(2) }
    }

    pub fn take(&mut self, sample: &Sample) {
        self.requests += u64::from(sample.is_request);
        self.errors += u64::from(sample.error.is_some());
        if let Some(service) = sample.service {
            self.latency.record(service + sample.lateness);
        }
    }

    /// Adds the same second of another shard.
    pub fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.errors += other.errors;
        self.users += other.users;
        self.latency.add(&other.latency);
    }

    /// Nothing for the sliver of a second in which the last requests end, whose rate would mean nothing.
    pub fn point(&self, elapsed_sec: f64) -> Option<Point> {
        let length = (elapsed_sec - f64::from(self.index)).clamp(0.001, 1.0);
        (length >= 0.5 || self.index == 0).then(|| Point {
            t: self.index + 1,
            rps: round(self.requests as f64 / length),
            p50: self.latency.at(0.5),
            p95: self.latency.at(0.95),
            p99: self.latency.at(0.99),
            errors: self.errors,
            vus: self.users,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_parts_add_up_to_the_percentiles_of_the_whole() {
        let (mut whole, mut parts) = (Times::default(), [Times::default(), Times::default()]);
        for number in 0..10_000u64 {
            let (part, micros) = if number % 10 == 0 { (0, number * 317) } else { (1, 200 + number % 977) };
            whole.record(micros);
            parts[part].record(micros);
        }
        let mut merged = Times::default();
        for part in parts {
            merged.add(&serde_json::from_str(&serde_json::to_string(&part).unwrap()).unwrap());
        }
        assert_eq!(merged.latency(), whole.latency());
        assert!((whole.at(0.95).unwrap() - 1_585.0).abs() < 5.0);
    }
}
