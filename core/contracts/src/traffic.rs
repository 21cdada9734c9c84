//! The requests that recorded runs really sent, with their answers.

use testpion_format::Result;
use testpion_format::result::{Exchange, Status, TestResult};
use testpion_operation::Context;
use testpion_store::runs::{Run, RunState};

/// The runs with these ids; else the latest `history` ones; else the latest alone, if there is one.
pub(crate) fn runs(context: &Context, ids: &[String], history: Option<usize>) -> Result<Vec<Run>> {
    let runs = context.runs();
    if !ids.is_empty() {
        let mut found: Vec<Run> = ids.iter().map(|id| runs.get(id)).collect::<Result<_>>()?;
        found.sort_by(|one, other| one.id().cmp(other.id()));
        found.dedup_by(|one, other| one.id() == other.id());
        return Ok(found);
    }
    Ok(runs.list()?.filter(|run| run.state != RunState::Running).take(history.unwrap_or(1)).collect())
}

/// One answer. A step that loops keeps the exchange of one round, and of the others only their statuses.
pub(crate) struct Answered<'a> {
    pub test: &'a TestResult,
    pub exchange: &'a Exchange,
    pub status: u16,
    /// Whether the exchange's headers and bodies are this answer's.
    pub is_whole: bool,
}

pub(crate) fn each_answer(context: &Context, run: &Run, visit: &mut dyn FnMut(Answered)) -> Result<()> {
    for result in run.stream()? {
        context.check_cancelled()?;
        let result = result?;
        answers_of(&result, &result, visit);
    }
    Ok(())
}

pub(crate) fn answers_of(test: &TestResult, part: &TestResult, visit: &mut dyn FnMut(Answered)) {
    let metadata = &part.metadata;
    for inner in metadata.earlier_attempts.iter().chain(&metadata.steps) {
        answers_of(test, inner, visit);
    }
    if part.status == Status::Skipped || metadata.pinned {
        return;
    }
    let (Some(exchange), Some(response)) = (part.exchange.as_deref(), part.response()) else { return };
    if !exchange.request.url.to_ascii_lowercase().starts_with("http") {
        return;
    }
    visit(Answered { test, exchange, status: response.status, is_whole: !exchange.over_budget });
    let mut rounds: Vec<u16> =
        metadata.iteration_results.iter().filter_map(|round| round.http_status).collect();
    if let Some(kept) = rounds.iter().position(|status| *status == response.status) {
        rounds.swap_remove(kept);
    }
    for status in rounds {
        visit(Answered { test, exchange, status, is_whole: false });
    }
}

/// The host and port of a URL, and its path.
pub(crate) fn split_url(url: &str) -> (&str, &str) {
    let address = url.split(['?', '#']).next().unwrap_or_default();
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    (authority.rsplit('@').next().unwrap_or_default(), path)
}

/// `GET /pets/{id}` for a request that no operation documents, so that a thousand ids are one line.
pub(crate) fn endpoint(method: &str, url: &str) -> String {
    let is_id = |segment: &str| {
        let digits = segment.bytes().filter(u8::is_ascii_digit).count();
        testpion_privacy::is_masked(segment)
            || (digits > 0 && (digits == segment.len() || segment.len() >= 16))
    };
    let segments = split_url(url).1.split('/').map(|segment| if is_id(segment) { "{id}" } else { segment });
    let path = segments.collect::<Vec<_>>().join("/");
    format!("{} {}", method.to_uppercase(), if path.is_empty() { "/" } else { &path })
}
