//! Gives a step's scripts their inputs and their few ways out of the sandbox.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use testpion_checks::{Subject, bounded};
use testpion_format::result::{CheckResult, TestResult};
use testpion_format::step::block::Block;
use testpion_format::step::http::{Body, HttpRequest, PartKind};
use testpion_format::step::{Action, Language, Step};
use testpion_format::{Error, ErrorKind, Result};
use testpion_script::{Event, Info, Outcome, Request, Response, Scope, Script, ScriptJob, Services};

use super::{Attempt, MAX_LOG_LINES, Policy, Report, http};
use crate::collection::nested;
use crate::load::{normalize, read_text};
use crate::record;

/// Whether `code` is the path of a script file and not code itself.
pub fn is_file(code: &str) -> bool {
    let path = code.trim();
    (path.ends_with(".js") || path.ends_with(".rhai")) && !path.contains(['\n', '(', ';', '=', '\'', '"'])
}

pub fn response(subject: &Subject) -> Response {
    Response {
        url: subject.url.clone(),
        status: subject.status,
        reason: subject.reason.clone(),
        headers: subject.headers.clone(),
        body: subject.body.bytes().clone(),
        time: Duration::try_from_secs_f64(subject.latency_ms.unwrap_or(0.0) / 1_000.0).unwrap_or_default(),
    }
}

impl Attempt<'_> {
    /// The credentials of a script's request are masked in this step's result too.
    pub(crate) fn keep_secrets(&self, report: &mut Report) {
        for secret in &report.secrets {
            self.variables.file.own.add_secret(secret);
        }
        for secret in record::secrets_in(report, &self.run.plan.masker) {
            self.variables.file.own.add_secret(&secret);
        }
    }

    pub(super) fn has_scripts(&self, event: Event) -> bool {
        match self.task.policy {
            Policy::Native => code_of(self.step, event).is_some(),
            Policy::Newman(turn) => !turn.request.scripts(event).is_empty(),
        }
    }
}

fn code_of(step: &Step, event: Event) -> Option<&str> {
    match (event, &step.action) {
        (Event::PreRequest, _) => step.pre_request_script.as_deref(),
        (Event::Test, _) => step.test_script.as_deref(),
        (Event::Script, Action::Block(Block::Script(block))) => Some(&block.script),
        (Event::Script, _) => None,
    }
}

/// Runs the step's chain of scripts for `event`. Their variables, tests and logs are taken into `report`.
pub async fn run(
    attempt: &Attempt<'_>,
    event: Event,
    request: Option<Request>,
    response: Option<Response>,
    report: &mut Report,
) -> Result<Outcome> {
    let (step, policy) = (attempt.step, attempt.task.policy);
    let mut job = ScriptJob {
        dialect: policy.dialect(),
        request,
        response,
        info: Info {
            event,
            iteration: attempt.variables.iteration(),
            request_name: step.name.clone(),
            request_id: step.id.clone(),
            environment_name: attempt.run.plan.environment.name.clone(),
            ..Info::default()
        },
        timeout: attempt.timeout,
        ..ScriptJob::new(Vec::new(), attempt.variables.clone())
    };
    let mut outcome = match policy {
        Policy::Native => {
            job.scripts.extend(code_of(step, event).map(|code| script(attempt, code, event)).transpose()?);
            testpion_script::run(job, attempt).await
        }
        Policy::Newman(turn) => {
            job.scripts = turn.request.scripts(event).to_vec();
            job.timeout = turn.request.script_timeout;
            job.info.iteration = turn.iteration;
            job.info.iteration_count = turn.iteration_count;
            job.info.request_description.clone_from(&turn.request.description);
            job.info.location.clone_from(&turn.request.location);
            let mut outcome = if job.scripts.iter().any(|script| script.source.contains("runRequest")) {
                Box::pin(nested::run_scripts(job, turn, attempt)).await
            } else {
                turn.run_scripts(job, attempt).await
            };
            // A change to the data row ends with the script, as in Newman.
            outcome.changes.retain(|change| change.scope != Scope::Data);
            outcome
        }
    };
    let result = &mut report.result;
    for (name, value) in outcome.changes.drain(..).filter_map(|change| attempt.variables.apply(change)) {
        result.variables.insert(name, bounded(&value));
    }
    result.checks.extend(outcome.tests.drain(..).filter_map(|test| test.into_check()));
    if let Some(error) = attempt.unanswered.lock().take() {
        result.checks.push(CheckResult::new("script", "sendRequest", false, error.message));
    }
    let room = MAX_LOG_LINES.saturating_sub(result.metadata.logs.len());
    result.metadata.logs.extend(outcome.logs.drain(..).take(room).map(|log| log.to_string()));
    report.next = outcome.next.take().or(report.next.take());
    Ok(outcome)
}

fn script(attempt: &Attempt, code: &str, event: Event) -> Result<Script> {
    let is_rhai =
        attempt.step.language == Some(Language::Rhai) || (is_file(code) && code.trim().ends_with(".rhai"));
    let language = if is_rhai { Language::Rhai } else { Language::JavaScript };
    let label = if is_file(code) { Cow::Owned(code.trim().to_owned()) } else { label(event).into() };
    Ok(Script::new(source_of(attempt, code)?, language, label))
}

/// What errors call the script of an event.
pub fn label(event: Event) -> &'static str {
    match event {
        Event::PreRequest => "pre-request script",
        Event::Test => "test script",
        Event::Script => "script",
    }
}

/// The code itself, or the text of the file that it names.
pub fn source_of(attempt: &Attempt, code: &str) -> Result<Arc<str>> {
    if !is_file(code) {
        return Ok(code.into());
    }
    let path = normalize(&attempt.folder.join(code.trim()));
    let mut files = attempt.run.files.scripts.lock();
    Ok(match files.get(&path) {
        Some(source) => source.clone(),
        None => {
            files.entry(path.clone()).or_insert(read_text(attempt.run.plan.files(), &path)?.into()).clone()
        }
    })
}

impl Services for Attempt<'_> {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move {
            refuse_files(&request)?;
            let mut report = Report::new(TestResult::default());
            self.task.wait_for_turn(&mut report).await?;
            let subject = http::send(&request, self, &mut report).await;
            report.subject = subject.as_ref().ok().cloned().map(Arc::new);
            if self.run.observer.is_some() {
                report.result.latency_ms = subject.as_ref().ok().and_then(|subject| subject.latency_ms);
                report.conclude(subject.as_ref().map(drop).map_err(Error::clone));
                self.task.observe(&format!("{} (script)", self.task.name()), &report, true);
            }
            self.keep_secrets(&mut report);
            if let Err(error) = &subject
                && self.task.policy.fails_with_script_request(error)
            {
                self.unanswered.lock().get_or_insert_with(|| error.clone());
            }
            subject.map(|subject| response(&subject))
        })
    }

    fn cookies(&self, url: &str) -> Vec<testpion_format::Value> {
        url.parse().map(|url| self.run.cookies.described(&url)).unwrap_or_default()
    }

    fn set_cookie(&self, url: &str, cookie: &str) {
        if let Ok(url) = url.parse() {
            self.run.cookies.set(&url, cookie);
        }
    }

    fn package(&self, name: &str) -> Option<String> {
        read_text(self.run.plan.files(), &self.run.plan.root.join("packages").join(format!("{name}.js"))).ok()
    }
}

/// A script has no access to files, and a request that uploads one would be a way round that.
fn refuse_files(request: &HttpRequest) -> Result<()> {
    match &request.body {
        Body::Multipart(parts) if parts.iter().all(|part| part.kind == PartKind::Text) => Ok(()),
        Body::Multipart(_) | Body::Binary { .. } => {
            Err(Error::new(ErrorKind::Refused, "a script cannot send a file"))
        }
        _ => Ok(()),
    }
}
