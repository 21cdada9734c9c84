//! Sends requests through the engine, one at a time: logs in, slows down when asked to, and notices a dead server.

use std::time::{Duration, Instant};

use serde_json::json;
use testpion_format::result::TestResult;
use testpion_format::step::Step as EngineStep;
use testpion_format::{Error, ErrorKind, Map, Value};
use testpion_openapi::Unique;
use testpion_operation::Context;
use testpion_runner::Driver;
use testpion_runner::steps::Report;

use super::{Credentials, Fill, as_template, compose, request_keys};
use crate::step::{Caller, Link};
use crate::target::Target;

const TIMEOUT_MS: u64 = 10_000;
const RECONNECTS: u32 = 3;
/// After so many requests in a row with no answer, the fault may be no longer theirs.
const SILENCES: u32 = 2;
const WAITS_ON_429: u32 = 6;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Why the fuzzer stops early.
#[derive(Clone, Debug)]
pub enum Halt {
    Cancelled,
    OutOfTime,
    ServerDown(Error),
    Throttled,
    Failed(Error),
}

pub struct Wire<'a> {
    target: &'a Target,
    context: &'a Context,
    driver: Driver,
    /// What logging in gave, by variable.
    tokens: Map,
    /// Whether a token has worked since it was fetched. One that never did is not worth renewing.
    is_token_proven: bool,
    /// The pause before each request, which grows with each 429 and fades after.
    pace: Duration,
    /// The latest read that was answered. Sent again, it tells a server that is gone from an input that hangs it.
    answered_read: Option<EngineStep>,
    silences: u32,
    pub sent: u64,
    pub deadline: Option<Instant>,
    /// Clean-up goes on after a cancel and after the deadline.
    pub is_cleaning: bool,
}

impl<'a> Wire<'a> {
    pub fn new(target: &'a Target, context: &'a Context, driver: Driver) -> Self {
        let (tokens, pace) = Default::default();
        Self {
            target,
            context,
            driver,
            tokens,
            is_token_proven: false,
            pace,
            answered_read: None,
            silences: 0,
            sent: 0,
            deadline: None,
            is_cleaning: false,
        }
    }

    /// Gets a token for a caller who has a password in place of one.
    pub fn log_in(&mut self, caller: Caller) -> Result<(), Halt> {
        let Some((step, path)) = self.target.credentials.login(&self.target.api, caller) else {
            return Ok(());
        };
        let Some(composed) = compose(self.target, &step, &mut Unlinked) else { return Ok(()) };
        let report = self.deliver(&request_keys(self.target, &composed, step.caller), caller)?;
        let token =
            report.subject.as_ref().and_then(|answer| testpion_checks::extract(&path, answer).ok()?);
        let Some(token) = token else {
            let answer = report.subject.map_or("nothing".to_owned(), |answer| answer.status.to_string());
            let login = &self.target.api[step.operation];
            let error =
                Error::config(format!("the login {login} answered {answer}, with no token at {path}"));
            let name = Credentials::token_variable(caller);
            return Err(Halt::Failed(error.hint(format!("Check the name and the password, or set {name}."))));
        };
        self.tokens.insert(Credentials::token_variable(caller), token);
        self.is_token_proven = false;
        Ok(())
    }

    pub fn send(&mut self, keys: &Map, caller: Caller) -> Result<Report, Halt> {
        let report = self.deliver(keys, caller)?;
        let is_renewable = matches!(caller, Caller::Owner | Caller::Other)
            && self.tokens.contains_key(&Credentials::token_variable(caller));
        match status(&report) {
            401 if is_renewable && self.is_token_proven => {
                self.log_in(caller)?;
                self.deliver(keys, caller)
            }
            status => {
                self.is_token_proven |= is_renewable && (200..300).contains(&status);
                Ok(report)
            }
        }
    }

    /// Masked and bounded, as a run records it.
    pub fn record(&mut self, mut report: Report) -> TestResult {
        report.secrets.extend(self.tokens.values().filter_map(Value::as_str).map(Into::into));
        self.driver.record(report)
    }

    fn deliver(&mut self, keys: &Map, caller: Caller) -> Result<Report, Halt> {
        let is_read = keys.get("method").is_none_or(|method| method == "GET");
        let mut keys = keys.clone();
        keys.insert("timeout".into(), TIMEOUT_MS.into());
        // A redirect could lead to another host, or turn a write on a record that is not ours.
        keys.insert(
            "settings".into(),
            json!({ "followRedirects": false, "disableCookieJar": caller != Caller::Owner }),
        );
        let step = EngineStep::from_value(as_template(keys.into()));
        let report = self.deliver_patiently(&step)?;
        if report.subject.is_some() {
            self.silences = 0;
            if is_read {
                self.answered_read = Some(step);
            }
        } else if report.result.exchange.is_some() {
            self.silences += 1;
            self.check_server()?;
        }
        Ok(report)
    }

    /// A server that hangs, drops or floods every request would have each one blamed for it, for hours.
    fn check_server(&mut self) -> Result<(), Halt> {
        if self.silences < SILENCES {
            return Ok(());
        }
        let Some(read) = self.answered_read.clone() else { return Ok(()) };
        let report = self.deliver_patiently(&read)?;
        if let (None, Some(error)) = (report.subject, report.result.error) {
            return Err(Halt::ServerDown(error));
        }
        self.silences = 0;
        Ok(())
    }

    /// Waits when the server asks for it, and while it restarts.
    fn deliver_patiently(&mut self, step: &EngineStep) -> Result<Report, Halt> {
        let (mut waits, mut failures) = (0, 0);
        loop {
            self.pause(self.pace)?;
            self.sent += 1;
            let report = self.driver.step(step.clone(), self.tokens.clone());
            let retry_after = report.subject.as_ref().and_then(|answer| answer.header("retry-after"));
            let retry_after =
                retry_after.and_then(|seconds| seconds.trim().parse().ok()).map(Duration::from_secs);
            if status(&report) == 429 || (status(&report) == 503 && retry_after.is_some()) {
                waits += 1;
                if waits > WAITS_ON_429 || retry_after > Some(LONGEST_WAIT) {
                    return Err(Halt::Throttled);
                }
                self.pace = (self.pace * 2).clamp(Duration::from_millis(10), Duration::from_secs(2));
                self.pause(retry_after.unwrap_or(Duration::from_millis(250 << waits)))?;
                continue;
            }
            self.pace =
                if self.pace < Duration::from_millis(1) { Duration::ZERO } else { self.pace.mul_f32(0.97) };
            let (None, Some(error)) = (&report.subject, &report.result.error) else { return Ok(report) };
            failures += 1;
            match error.kind {
                ErrorKind::Connect if failures <= RECONNECTS && self.sent > u64::from(failures) => {
                    self.pause(Duration::from_millis(250 << failures))?;
                }
                ErrorKind::Connect | ErrorKind::Dns | ErrorKind::Tls => {
                    return Err(Halt::ServerDown(error.clone()));
                }
                // After an error, many servers close a connection that we have just written to again.
                ErrorKind::Network if failures == 1 => {}
                ErrorKind::Refused | ErrorKind::NeedsConfirmation => return Err(Halt::Failed(error.clone())),
                _ if !report.result.metadata.unresolved_variables.is_empty() => {
                    return Err(Halt::Failed(error.clone()));
                }
                _ => return Ok(report),
            }
        }
    }

    /// Ends early for a cancel.
    pub fn pause(&self, length: Duration) -> Result<(), Halt> {
        let end = Instant::now() + length;
        loop {
            if !self.is_cleaning && self.context.cancel.is_cancelled() {
                return Err(Halt::Cancelled);
            }
            if !self.is_cleaning && self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Err(Halt::OutOfTime);
            }
            match end.checked_duration_since(Instant::now()) {
                Some(left) => std::thread::sleep(left.min(Duration::from_millis(50))),
                None => return Ok(()),
            }
        }
    }
}

fn status(report: &Report) -> u16 {
    report.subject.as_ref().map_or(0, |answer| answer.status)
}

/// Fills a step that names no record.
struct Unlinked;

impl Fill for Unlinked {
    fn unique(&mut self, _: &str, unique: &Unique) -> Value {
        unique.value(&mut fastrand::Rng::new())
    }

    fn linked(&mut self, _: &Link) -> Option<Value> {
        None
    }
}
