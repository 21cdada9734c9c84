//! One turn of one saved request: the scripts before it, the sending, the scripts after it, its checks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use testpion_checks::Subject;
use testpion_format::collection::{Collection, Entry, UNSUPPORTED_AUTH, typed_value};
use testpion_format::duration::as_millis;
use testpion_format::result::{CheckResult, Skip, TestResult};
use testpion_format::step::http::{Auth, HttpRequest};
use testpion_format::step::{Action, Language, Step};
use testpion_format::workspace::Pairs;
use testpion_format::{Error, ErrorKind, Map, Result, Value, template};
use testpion_script::{Dialect, Event, Info, Job, Next, Outcome, Request, Response, Scope, Script};

use super::iterations::Iteration;
use super::{CollectionRun, Runner, wire};
use crate::schedule::Skipped;
use crate::steps::{self, Attempt, Report};
use crate::variables::{FileVariables, StepVariables};

/// Postman sets no limit, and scripts that sleep for a minute are common.
const SCRIPT_TIMEOUT: Duration = Duration::from_secs(300);
/// The keys under which the other protocols hold what scripts see as the URL and the headers.
const ADDRESS_KEYS: [&str; 3] = ["endpoint", "target", "url"];

/// The pre-request and test scripts that a request inherits, then its own, each pair with its owner's name.
pub fn scripts<'a>(
    collection: &'a Collection,
    entry: &Entry<'a>,
) -> impl Iterator<Item = (&'a str, [&'a str; 2])> {
    let of_items =
        entry.chain().map(|item| (item.name.as_str(), [item.pre_request_script.as_str(), &item.test_script]));
    [(collection.name.as_str(), [collection.pre_request_script.as_str(), &collection.test_script])]
        .into_iter()
        .chain(of_items)
}

/// The saved request as a step without scripts.
pub fn step(asked: &CollectionRun, entry: &Entry) -> Step {
    let item = entry.item;
    let inherited = entry.inherited_auth(&asked.collection);
    let mut step = match item.http() {
        Some(saved) => {
            Step { type_name: "http", action: http_action(asked, saved, inherited), ..Step::default() }
        }
        None => protocol_step(item.kind(), item.step_keys(inherited)),
    };
    let has_no_auth =
        matches!(&step.action, Action::Http(request) if matches!(request.auth, Auth::None | Auth::Inherit));
    if let Some(reason) = item.other.get(UNSUPPORTED_AUTH).filter(|_| has_no_auth) {
        let error = Error::new(ErrorKind::Unsupported, template::display(reason));
        step.action = Action::Invalid(error.hint("choose another auth for the request"));
    }
    Step {
        id: item.id.clone(),
        name: item.name.clone(),
        safe: item.safe,
        assertions: item.assertions.clone(),
        ..step
    }
}

fn http_action(asked: &CollectionRun, saved: &HttpRequest, inherited: &Auth) -> Action {
    let mut request = Box::new(saved.clone());
    if request.auth == Auth::Inherit {
        request.auth = inherited.clone();
    }
    if asked.ignore_redirects {
        request.settings.follow_redirects.get_or_insert(false);
    }
    Action::Http(request)
}

fn protocol_step(kind: &str, mut keys: Map) -> Step {
    keys.insert("type".to_owned(), kind.into());
    Step::from_value(keys.into())
}

pub struct Turn<'a> {
    runner: &'a Runner<'a>,
    entry: &'a Entry<'a>,
    iteration: &'a Iteration,
    /// What the last script to call `setNextRequest` asked for.
    next: Option<Next>,
}

impl<'a> Turn<'a> {
    pub fn new(runner: &'a Runner<'a>, entry: &'a Entry<'a>, iteration: &'a Iteration) -> Self {
        Self { runner, entry, iteration, next: None }
    }

    /// Fills in how the test of `result` went.
    pub async fn take(mut self, result: TestResult) -> (Report, Option<Next>) {
        let (run, asked) = (self.runner.run, self.runner.asked);
        let began = Instant::now();
        let mut report =
            Report::new(TestResult { attempts: 1, started_at: jiff::Timestamp::now(), ..result });
        let step = step(asked, self.entry);
        let own_timeout = self.entry.item.http().and_then(|request| request.settings.timeout_ms);
        let timeout = step.timeout_ms.or(own_timeout).or(run.plan.timeout).filter(|timeout| timeout.0 > 0);
        let attempt = Attempt::new(run, &step, self.variables(), &asked.folder, timeout);

        let cancel = &run.control.cancel;
        loop {
            let outcome = cancel.run_until_cancelled(self.carry_out(&attempt, &mut report)).await;
            report.conclude(outcome.unwrap_or_else(|| Err(Error::cancelled())));
            let again = steps::prepare_retry(&mut report, run.plan.retries, cancel).await;
            if again == Ok(false) {
                break;
            }
            self.next = None;
            if again.is_err() {
                report.skip(&Skipped::new(Skip::Stopped, "cancelled"));
                break;
            }
        }
        report.result.duration_ms = as_millis(began.elapsed());
        report.result.metadata.unresolved_variables = attempt.variables.take_unresolved();
        report.secrets.extend(attempt.variables.file.secrets());
        (report, self.next)
    }

    fn variables(&self) -> Arc<StepVariables> {
        let own = self.entry.chain().flat_map(|item| item.variables.enabled());
        let defaults = Arc::new(own.map(|variable| (variable.key.clone(), typed_value(variable))).collect());
        let file =
            FileVariables { defaults, row: self.iteration.row.clone(), ..self.runner.variables.clone() };
        Arc::new(StepVariables::new(file, &Map::new(), None, Dialect::Postman))
    }

    async fn carry_out(&mut self, attempt: &Attempt<'_>, report: &mut Report) -> Result<()> {
        let mut action = attempt.step.action.clone();
        if let Some(job) = self.job(Event::PreRequest, attempt) {
            let job = Job { request: Some(Request::from(&self.as_http(&action))), ..job };
            let outcome = self.run_scripts(job, attempt, report).await;
            // Newman sends the request even so, and counts the failure.
            report.result.error = outcome.failures.into_iter().next().map(Error::from);
            if report.result.error.is_some() && self.runner.asked.is_lone {
                return Ok(());
            }
            if outcome.skip_request {
                report.skip(&Skipped::new(Skip::Asked, "skipped by a pre-request script"));
                return Ok(());
            }
            if let Some(changed) = outcome.request {
                action = self.changed(action, changed);
            }
        }
        if let Action::Http(request) = &mut action {
            wire::adjust(request, &*attempt.variables)?;
        }
        let sent = attempt.bounded(&attempt.run.control.cancel, attempt.perform(&action, report)).await;
        // Newman runs them after a network fault too, and collections use that to try again.
        if sent.as_ref().err().is_none_or(|error| error.kind.is_transport()) {
            self.test(report.subject.clone().as_deref(), attempt, report).await;
        }
        if let Some(subject) = report.subject.clone().filter(|_| sent.is_ok()) {
            attempt.check(&attempt.step.assertions, &subject, report).await;
        }
        // A script that failed first is the likelier cause.
        sent.or_else(|error| if report.result.error.is_some() { Ok(()) } else { Err(error) })
    }

    async fn test(&mut self, subject: Option<&Subject>, attempt: &Attempt<'_>, report: &mut Report) {
        let Some(job) = self.job(Event::Test, attempt) else { return };
        let request = report.result.exchange.as_ref().map(|exchange| Request::from(&exchange.request));
        let response = Some(subject.map_or_else(Response::default, steps::scripts::response));
        let outcome = self.run_scripts(Job { request, response, ..job }, attempt, report).await;
        let checks = &mut report.result.checks;
        match subject {
            Some(_) => checks.extend(
                outcome
                    .failures
                    .into_iter()
                    .map(|failure| CheckResult::new("script", "test script", false, failure.to_string())),
            ),
            None => checks.iter_mut().filter(|check| !check.passed).for_each(|check| {
                *check = CheckResult::new(
                    "script",
                    std::mem::take(&mut check.name),
                    false,
                    "there is no response",
                );
            }),
        }
    }

    /// Nothing when the request has no script for the event.
    fn job(&self, event: Event, attempt: &Attempt) -> Option<Job> {
        let (asked, item) = (self.runner.asked, self.entry.item);
        let (which, label) =
            if event == Event::Test { (1, "test script") } else { (0, "pre-request script") };
        let own = self.entry.folders.len() + 1;
        let script = |(depth, (owner, pair)): (usize, (&str, [&str; 2]))| {
            let label = || {
                if depth == own {
                    label.into()
                } else {
                    std::borrow::Cow::from(format!("{label} of {owner}"))
                }
            };
            (!pair[which].trim().is_empty()).then(|| Script::new(pair[which], Language::JavaScript, label()))
        };
        let found: Vec<_> = scripts(&asked.collection, self.entry).enumerate().filter_map(script).collect();
        (!found.is_empty()).then(|| Job {
            dialect: Dialect::Postman,
            timeout: asked.script_timeout.unwrap_or(SCRIPT_TIMEOUT),
            info: Info {
                event,
                iteration: self.iteration.index,
                iteration_count: self.iteration.count,
                request_name: item.name.clone(),
                request_id: item.id.clone(),
                environment_name: self.runner.run.plan.environment.name.clone(),
                location: scripts(&asked.collection, self.entry).map(|(owner, _)| owner.to_owned()).collect(),
            },
            ..Job::new(found, attempt.variables.clone())
        })
    }

    async fn run_scripts(&mut self, job: Job, attempt: &Attempt<'_>, report: &mut Report) -> Outcome {
        let mut outcome = self.runner.scripts.run(job, attempt).await;
        // A change to the data row ends with the script, as in Newman.
        outcome.changes.retain(|change| change.scope != Scope::Data);
        steps::scripts::take_outcome(&mut outcome, attempt, report);
        self.next = outcome.next.take().or(self.next.take());
        outcome
    }

    fn protocol_keys(&self) -> Map {
        self.entry.item.step_keys(self.entry.inherited_auth(&self.runner.asked.collection))
    }

    fn headers_key(&self) -> &'static str {
        if self.entry.item.kind() == "grpc" { "metadata" } else { "headers" }
    }

    /// What `pm.request` shows. Another protocol has its address and headers there, so that a folder's
    /// script can sign every request.
    fn as_http(&self, action: &Action) -> HttpRequest {
        if let Action::Http(request) = action {
            return (**request).clone();
        }
        let keys = self.protocol_keys();
        HttpRequest {
            method: "POST".to_owned(),
            url: ADDRESS_KEYS.iter().find_map(|key| keys.get(*key)?.as_str()).unwrap_or_default().to_owned(),
            headers: keys
                .get(self.headers_key())
                .and_then(|headers| Pairs::deserialize(headers).ok())
                .unwrap_or_default(),
            ..HttpRequest::default()
        }
    }

    fn changed(&self, action: Action, changed: Request) -> Action {
        let mut request = self.as_http(&action);
        changed.apply(&mut request, Dialect::Postman);
        match action {
            Action::Http(_) => Action::Http(Box::new(request)),
            Action::Protocol(_) => {
                let mut keys = self.protocol_keys();
                if let Some((_, address)) =
                    keys.iter_mut().find(|(key, _)| ADDRESS_KEYS.contains(&key.as_str()))
                {
                    *address = Value::String(request.url);
                }
                keys.insert(self.headers_key().to_owned(), json!(request.headers));
                protocol_step(self.entry.item.kind(), keys).action
            }
            other => other,
        }
    }
}
