//! The host API: all that a script of either language can see and do.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::limits::{self, Watch};
use crate::pool::{Call, Link, Outgoing};
use crate::variables::Overlay;
use crate::{
    Dialect, Event, Failure, FailureKind, Info, Log, Outcome, Request, Response, Scope, Script, ScriptJob,
    Services, Test, TestStatus,
};

/// The host of the running job, as the bindings of one thread share it. It is empty between jobs, and
/// never borrowed while a script's code runs.
#[derive(Clone)]
pub struct Shared {
    host: Rc<RefCell<Option<Host>>>,
    pub watch: Rc<Watch>,
}

impl Default for Shared {
    fn default() -> Self {
        Self { host: Rc::default(), watch: Rc::new(Watch::new()) }
    }
}

impl Shared {
    /// `act` must not call back into a script. Outside a job, gives the default.
    pub fn with<T: Default>(&self, act: impl FnOnce(&mut Host) -> T) -> T {
        self.host.borrow_mut().as_mut().map(act).unwrap_or_default()
    }

    /// As [`Self::with`], for what can be refused.
    pub fn attempt<T>(&self, act: impl FnOnce(&mut Host) -> Result<T, String>) -> Result<T, String> {
        self.with(|host| Some(act(host))).unwrap_or_else(|| Err("The script has ended".to_owned()))
    }

    pub fn enter(&self, host: Host) {
        self.host.replace(Some(host));
    }

    pub fn leave(&self) -> Outcome {
        self.host.take().map(Host::into_outcome).unwrap_or_default()
    }

    /// Starts the clock and the memory allowance afresh.
    pub fn begin_script(&self) {
        let body_bytes = self.with(|host| host.response(0).map_or(0, |response| response.body.len()));
        self.watch.start(self.time_allowed(), body_bytes);
    }

    /// A step's timeout binds its scripts too. In Postman, a request's timeout does not.
    pub fn time_allowed(&self) -> Duration {
        let timeout = self.with(|host| (host.dialect == Dialect::Native).then_some(host.timeout));
        timeout.map_or(limits::SCRIPT_TIME, |timeout| timeout.min(limits::SCRIPT_TIME))
    }

    /// Whether the job's next script should run.
    pub fn end_script(&self, script: &Script, ended: Result<(), Failure>) -> bool {
        self.with(|host| host.end_script(script, ended))
    }
}

/// Why a test failed.
#[derive(Default)]
pub struct Fault {
    pub message: String,
    pub line: Option<u32>,
    pub expected: Option<Value>,
    pub actual: Option<Value>,
}

/// A pending `setTimeout` or, with `every`, `setInterval`.
struct Timer {
    id: u32,
    due: Instant,
    every: Option<Duration>,
}

/// What a waiting script is woken by, with the id that it was given.
pub enum Wake {
    Timer(u32),
    /// The index of the response, or why there is none.
    Answer(u32, testpion_format::Result<usize>),
}

/// The state of one job while its scripts run: what they were given, and what they have done so far.
/// Open tests, timers and requests in flight belong to one script, and end with it.
pub struct Host {
    pub dialect: Dialect,
    pub info: Info,
    pub variables: Overlay,
    pub outcome: Outcome,
    request: Option<Request>,
    /// The job's own response first, then those of `sendRequest`.
    responses: Vec<Option<Response>>,
    /// The indices of tests that have begun and not ended.
    open_tests: Vec<usize>,
    timers: Vec<Timer>,
    in_flight: Vec<u32>,
    sent: usize,
    last_id: u32,
    timeout: Duration,
    began: Instant,
    link: Link,
}

impl Host {
    pub fn new(job: ScriptJob, link: Link) -> Self {
        Self {
            dialect: job.dialect,
            info: job.info,
            variables: Overlay::new(job.variables, job.dialect),
            outcome: Outcome::default(),
            request: job.request,
            responses: vec![job.response],
            open_tests: Vec::new(),
            timers: Vec::new(),
            in_flight: Vec::new(),
            sent: 0,
            last_id: 0,
            timeout: job.timeout,
            began: Instant::now(),
            link,
        }
    }

    fn into_outcome(mut self) -> Outcome {
        Outcome { changes: self.variables.take_changes(), ..self.outcome }
    }

    fn end_script(&mut self, script: &Script, ended: Result<(), Failure>) -> bool {
        while let Some(index) = self.open_tests.pop() {
            let message = "The test never finished: its promise did not settle, or `done` was not called";
            self.fail_test(index, Fault { message: message.to_owned(), ..Fault::default() });
        }
        self.timers.clear();
        self.in_flight.clear();
        self.sent = 0;
        match ended {
            // `skipRequest` ends the script by throwing.
            _ if self.outcome.skip_request => false,
            Ok(()) => true,
            Err(failure) => {
                let goes_on = self.dialect == Dialect::Postman && failure.kind != FailureKind::Cancelled;
                self.outcome.failures.push(Failure { script: script.label.to_string(), ..failure });
                goes_on
            }
        }
    }

    /// In Postman, the requests that a script began before it threw are still answered. Its timers end here.
    pub fn outlasts_throw(&mut self) -> bool {
        self.timers.clear();
        self.dialect == Dialect::Postman && !self.outcome.skip_request && !self.in_flight.is_empty()
    }

    pub fn info_json(&self) -> Value {
        json!({
            "eventName": match self.info.event {
                Event::PreRequest => "prerequest",
                Event::Test => "test",
                Event::Script => "script",
            },
            "iteration": self.info.iteration,
            "iterationCount": self.info.iteration_count.max(1),
            "requestName": self.info.request_name,
            "requestId": self.info.request_id,
            "requestDescription": self.info.request_description,
            "environmentName": self.info.environment_name,
            "location": self.info.location,
            "postman": self.dialect == Dialect::Postman,
        })
    }

    pub fn set_variable(
        &mut self,
        scope: Option<Scope>,
        name: String,
        mut value: Option<Value>,
    ) -> Result<(), String> {
        if let Some(plain @ (Value::Number(_) | Value::Bool(_))) = &mut value
            && scope == Some(Scope::Collection)
            && self.info.text_variables.contains(&name)
        {
            *plain = plain.to_string().into();
        }
        self.variables.set(scope, name, value)
    }

    pub fn request(&self) -> Option<&Request> {
        self.outcome.request.as_ref().or(self.request.as_ref())
    }

    pub fn set_request(&mut self, request: Request) {
        if self.info.event == Event::PreRequest {
            self.outcome.request = (self.request.as_ref() != Some(&request)).then_some(request);
        }
    }

    /// Gives the error that ends the script.
    pub fn skip_request(&mut self) -> String {
        self.outcome.skip_request = self.info.event != Event::Test;
        "skipRequest works only before the request is sent".to_owned()
    }

    pub fn response(&self, index: usize) -> Option<&Response> {
        self.responses.get(index)?.as_ref()
    }

    pub fn begin_test(&mut self, name: String, skipped: bool) -> Result<usize, String> {
        let index = self.outcome.tests.len();
        if index == limits::TESTS {
            return Err(format!("A step may have at most {} script tests", limits::TESTS));
        }
        let status = if skipped { TestStatus::Skipped } else { TestStatus::Passed };
        let name = shortened(name);
        self.outcome.tests.push(Test {
            name,
            status,
            message: None,
            line: None,
            expected: None,
            actual: None,
        });
        self.open_tests.extend((!skipped).then_some(index));
        Ok(index)
    }

    pub fn close_test(&mut self, index: usize) {
        self.open_tests.retain(|&open| open != index);
    }

    /// The first fault stands, even after `done` was called.
    pub fn fail_test(&mut self, index: usize, fault: Fault) {
        self.close_test(index);
        if let Some(test) = self.outcome.tests.get_mut(index).filter(|test| test.status == TestStatus::Passed)
        {
            test.status = TestStatus::Failed;
            test.message = Some(shortened(fault.message));
            (test.line, test.expected, test.actual) = (fault.line, fault.expected, fault.actual);
        }
    }

    pub fn log(&mut self, level: String, text: String) {
        let logs = &mut self.outcome.logs;
        if logs.len() < limits::LOG_LINES {
            logs.push(Log { level, text: shortened(text) });
        } else if logs.len() == limits::LOG_LINES {
            logs.push(Log {
                level: "warn".into(),
                text: format!("Only the first {} lines are kept", logs.len()),
            });
        }
    }

    fn next_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    pub fn add_timer(&mut self, milliseconds: f64, repeats: bool) -> Result<u32, String> {
        if self.timers.len() == limits::TIMERS {
            return Err(format!("A script may have at most {} timers", limits::TIMERS));
        }
        let delay =
            Duration::try_from_secs_f64(milliseconds.min(f64::from(i32::MAX)) / 1000.0).unwrap_or_default();
        let id = self.next_id();
        let every = repeats.then_some(delay.max(Duration::from_millis(1)));
        self.timers.push(Timer { id, due: Instant::now() + delay, every });
        Ok(id)
    }

    pub fn clear_timer(&mut self, id: u32) {
        self.timers.retain(|timer| timer.id != id);
    }

    pub fn send(&mut self, request: Request) -> Result<u32, String> {
        let mut request = Box::new(request.into_http(self.dialect));
        if self.dialect == Dialect::Postman {
            request.settings.redirect_keeps_method = Some(false);
            request.settings.redirect_adds_referer = Some(true);
        }
        self.start(|_| Outgoing::Request(request))
    }

    /// The changes to variables are handed over with it, so that the two requests see each other's.
    pub fn run_saved(&mut self, name: String) -> Result<u32, String> {
        self.start(|host| Outgoing::Saved(name, host.variables.take_changes()))
    }

    fn start(&mut self, outgoing: impl FnOnce(&mut Self) -> Outgoing) -> Result<u32, String> {
        let most = match self.dialect {
            Dialect::Native => limits::REQUESTS,
            Dialect::Postman => limits::COLLECTION_REQUESTS,
        };
        if self.sent == most {
            return Err(format!("A script may send at most {most} requests"));
        }
        let outgoing = outgoing(self);
        let id = self.next_id();
        self.link.calls.send(Call::Send(id, outgoing)).map_err(|_| "Cancelled")?;
        self.sent += 1;
        self.in_flight.push(id);
        Ok(id)
    }

    /// Has the task that awaits the job do something quick.
    pub fn ask<T: Default + Send + 'static>(
        &self,
        errand: impl FnOnce(&dyn Services) -> T + Send + 'static,
    ) -> T {
        let (reply, replied) = mpsc::channel();
        drop(self.link.calls.send(Call::Ask(Box::new(move |services| drop(reply.send(errand(services)))))));
        replied.recv().unwrap_or_default()
    }

    /// Blocks until a timer is due or a request is answered; nothing when none is pending.
    pub fn wait(&mut self, watch: &Watch) -> Result<Option<Wake>, Failure> {
        while !self.timers.is_empty() || !self.in_flight.is_empty() {
            let left = self.timeout.saturating_sub(self.began.elapsed());
            let timer = self.timers.iter_mut().min_by_key(|timer| (timer.due, timer.id));
            let until_due = timer.as_ref().map(|timer| timer.due.saturating_duration_since(Instant::now()));
            let patience = until_due.map_or(left, |until_due| until_due.min(left));
            match watch.paused(|| self.link.waiting(|| self.link.answers.recv_timeout(patience))) {
                // The answer to an earlier script that failed.
                Ok((id, _)) if !self.in_flight.contains(&id) => {}
                Ok((id, answer)) => {
                    self.in_flight.retain(|&other| other != id);
                    let index = answer.map(|response| {
                        watch.allow_body(response.body.len());
                        self.responses.push(Some(response));
                        self.responses.len() - 1
                    });
                    return Ok(Some(Wake::Answer(id, index)));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Failure::new(FailureKind::Cancelled, "Cancelled", None));
                }
                Err(RecvTimeoutError::Timeout) => {
                    let (Some(timer), true) = (timer, patience < left) else {
                        let what = if self.in_flight.is_empty() { "a timer" } else { "sendRequest" };
                        let message = format!("Timed out after {:?}, still waiting for {what}", self.timeout);
                        return Err(Failure::new(FailureKind::Timeout, message, None));
                    };
                    let id = timer.id;
                    match timer.every {
                        Some(every) => timer.due = Instant::now() + every,
                        None => self.clear_timer(id),
                    }
                    return Ok(Some(Wake::Timer(id)));
                }
            }
        }
        Ok(None)
    }
}

fn shortened(mut text: String) -> String {
    if text.len() > limits::LOG_LINE_BYTES {
        text.truncate(text.floor_char_boundary(limits::LOG_LINE_BYTES));
        // The cut may have split a secret, which masking would then miss.
        text.truncate(text.rfind([' ', '\n', '"', ',']).unwrap_or(0));
        text.push('…');
        text.shrink_to_fit();
    }
    text
}

/// `tp.crypto`: hashes in hexadecimal, and base64.
pub fn digest(algorithm: &str, text: &str, key: &str) -> String {
    match algorithm {
        "sha256" => hex::encode(Sha256::digest(text)),
        "md5" => hex::encode(md5::Md5::digest(text)),
        "hmacSha256" => Hmac::<Sha256>::new_from_slice(key.as_bytes())
            .map(|mac| hex::encode(mac.chain_update(text).finalize().into_bytes()))
            .unwrap_or_default(),
        _ => BASE64_STANDARD.encode(text),
    }
}
