//! HTTP steps, and the requests that scripts and datasets make.

use std::path::Path;
use std::sync::Arc;

use testpion_checks::Subject;
use testpion_format::result::Headers;
use testpion_format::step::DEFAULT_TIMEOUT;
use testpion_format::step::http::{HttpRequest, is_read_only};
use testpion_format::template::Variables;
use testpion_format::{Error, Result};
use testpion_http::{Jar, prepare};

use super::{Attempt, Report};
use crate::run::Run;

pub async fn perform(request: &HttpRequest, attempt: &Attempt<'_>, report: &mut Report) -> Result<()> {
    let subject = send(request, attempt, report).await?;
    report.result.latency_ms = subject.latency_ms;
    report.subject = Some(Arc::new(subject));
    Ok(())
}

/// Sends under the production guard, with the run's cookies. The exchange goes into `report`.
pub async fn send(request: &HttpRequest, attempt: &Attempt<'_>, report: &mut Report) -> Result<Subject> {
    let run = attempt.run;
    let prepared = prepare(request, &*attempt.variables, attempt.folder)?;
    if !is_read_only(prepared.method().as_ref()) {
        attempt.guard(|| format!("{} {}", prepared.method(), prepared.url().path()))?;
    }
    let sent = run.http.send(prepared, &run.cookies, attempt.timeout).await;
    report.secrets.extend(sent.secrets.into_iter().map(Arc::from));
    report.result.exchange = Some(Box::new(sent.exchange));
    let subject = sent.subject?;
    if sent.set_cookies {
        report.result.metadata.cookies = cookie_names(&subject.headers);
    }
    Ok(subject)
}

pub(super) fn cookie_names(headers: &Headers) -> Vec<String> {
    let set = headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("set-cookie"));
    let names: Vec<String> =
        set.filter_map(|(_, cookie)| Some(cookie.split_once('=')?.0.trim().to_owned())).collect();
    // With none in the last response, a redirect on the way set them.
    if names.is_empty() { vec!["(by a redirect)".to_owned()] } else { names }
}

/// The body of a dataset's URL. It has a client of its own, since it may be fetched on another thread.
pub async fn download(
    run: &Run,
    request: &HttpRequest,
    variables: &dyn Variables,
    folder: &Path,
) -> Result<Vec<u8>> {
    let prepared = prepare(request, variables, folder)?;
    let timeout = run.plan.timeout.unwrap_or(DEFAULT_TIMEOUT).into();
    let sent =
        testpion_http::Client::new(run.plan.http.clone()).send(prepared, &Jar::default(), timeout).await;
    match sent.subject.map_err(|error| error.context("the dataset's URL"))? {
        Subject { status: 200..300, body, .. } => Ok(body.bytes().to_vec()),
        Subject { status, .. } => {
            Err(Error::config(format!("the dataset's URL answered with status {status}")))
        }
    }
}
