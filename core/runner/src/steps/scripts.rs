//! Gives a step's scripts their inputs and their few ways out of the sandbox.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use testpion_checks::{Subject, bounded};
use testpion_format::result::TestResult;
use testpion_format::step::Language;
use testpion_format::step::http::{Body, HttpRequest, PartKind};
use testpion_format::{Error, ErrorKind, Result};
use testpion_script::{Event, Info, Job, Outcome, Request, Response, Script, Services};

use super::{Attempt, MAX_LOG_LINES, Report, http};
use crate::load::{normalize, read_text};

/// Whether `code` is the path of a script file and not code itself.
pub fn is_file(code: &str) -> bool {
    let path = code.trim();
    (path.ends_with(".js") || path.ends_with(".rhai")) && !path.contains(['\n', '(', ';', '=', '\'', '"'])
}

pub fn response(subject: &Subject) -> Response {
    Response {
        status: subject.status,
        reason: String::new(),
        headers: subject.headers.clone(),
        body: subject.body.bytes().clone(),
        time: Duration::try_from_secs_f64(subject.latency_ms.unwrap_or(0.0) / 1_000.0).unwrap_or_default(),
    }
}

/// Runs one script of a native step. Its variables, tests and logs are taken into `report`.
pub async fn run(
    attempt: &Attempt<'_>,
    code: &str,
    event: Event,
    request: Option<Request>,
    subject: Option<&Subject>,
    report: &mut Report,
) -> Result<Outcome> {
    let step = attempt.step;
    let info = Info {
        event,
        iteration: attempt.variables.iteration(),
        request_name: step.name.clone(),
        request_id: step.id.clone(),
        environment_name: attempt.run.plan.environment.name.clone(),
        ..Info::default()
    };
    let job = Job::new(vec![script(attempt, code, event)?], attempt.variables.clone());
    let job = Job { request, response: subject.map(response), info, timeout: attempt.timeout, ..job };
    let mut outcome = testpion_script::run(job, attempt).await;
    take_outcome(&mut outcome, attempt, report);
    Ok(outcome)
}

/// Applies the variable changes, and moves the tests and logs into `report`.
pub fn take_outcome(outcome: &mut Outcome, attempt: &Attempt, report: &mut Report) {
    let result = &mut report.result;
    for (name, value) in outcome.changes.drain(..).filter_map(|change| attempt.variables.apply(change)) {
        result.variables.insert(name, bounded(&value));
    }
    result.checks.extend(outcome.tests.drain(..).filter_map(|test| test.into_check()));
    let room = MAX_LOG_LINES.saturating_sub(result.metadata.logs.len());
    result.metadata.logs.extend(outcome.logs.drain(..).take(room).map(|log| log.to_string()));
}

fn script(attempt: &Attempt, code: &str, event: Event) -> Result<Script> {
    let is_rhai =
        attempt.step.language == Some(Language::Rhai) || (is_file(code) && code.trim().ends_with(".rhai"));
    let language =
        if is_rhai { testpion_script::Language::Rhai } else { testpion_script::Language::JavaScript };
    if !is_file(code) {
        let label = match event {
            Event::PreRequest => "pre-request script",
            Event::Test => "test script",
            Event::Script => "script",
        };
        return Ok(Script::new(code, language, label));
    }
    let path = normalize(&attempt.folder.join(code.trim()));
    let mut files = attempt.run.script_files.lock();
    let source = match files.get(&path) {
        Some(source) => source.clone(),
        None => files.entry(path.clone()).or_insert(read_text(&path)?.into()).clone(),
    };
    Ok(Script::new(source, language, code.trim().to_owned()))
}

impl Services for Attempt<'_> {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move {
            refuse_files(&request)?;
            let mut report = Report::new(TestResult::default());
            let subject = http::send(&request, self, &mut report).await;
            report.secrets.iter().for_each(|secret: &Arc<str>| self.variables.file.own.add_secret(secret));
            subject.map(|subject| response(&subject))
        })
    }

    fn cookies(&self, url: &str) -> Vec<(String, String)> {
        url.parse().map(|url| self.run.plan.cookies.cookies(&url)).unwrap_or_default()
    }

    fn set_cookie(&self, url: &str, name: &str, value: Option<&str>) {
        let cookie = value
            .map_or_else(|| format!("{name}=; Path=/; Max-Age=0"), |value| format!("{name}={value}; Path=/"));
        if let Ok(url) = url.parse() {
            self.run.plan.cookies.set(&url, &cookie);
        }
    }

    fn package(&self, name: &str) -> Option<String> {
        read_text(&self.run.plan.root.join("packages").join(format!("{name}.js"))).ok()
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
