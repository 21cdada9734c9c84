//! What a whole run says about its servers and credentials, in a few counts.

use std::collections::{HashMap, HashSet};

use testpion_format::result::{Status, TestResult};

use crate::fact::Sign;
use crate::group::{culprit, endpoint_of};
use crate::said::{Said, is_page};
use crate::sent::{credential, request_of};

/// An outline reads no more results than this, spread over the run.
pub const OUTLINE_RESULTS: usize = 1_000;

/// How a request failed, in terms that are alike for every endpoint of a server that is down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Trouble {
    NoAnswer,
    Refused(Option<u16>, Option<Sign>),
    Page,
}

impl Trouble {
    /// Nothing for an answer that is merely not the expected one.
    pub fn of(result: &TestResult) -> Option<Self> {
        if result.error.as_ref().is_some_and(|error| error.kind.is_transport()) {
            return Some(Self::NoAnswer);
        }
        match Said::of(result) {
            Some(said) => Some(Self::Refused(said.status, said.meaning())),
            None => is_page(result.response()?).then_some(Self::Page),
        }
    }
}

/// The tests that share a server or a credential.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    /// The endpoints that gave a passing test a successful answer.
    pub working: HashSet<String>,
    /// The tests in each kind of trouble, by endpoint and body, since one address may serve many operations.
    pub troubled: HashMap<Trouble, HashSet<String>>,
    /// The files with a test in trouble.
    files: HashSet<String>,
}

impl Tally {
    pub fn count(&self, trouble: Trouble) -> usize {
        self.troubled.get(&trouble).map_or(0, HashSet::len)
    }

    /// Whether the trouble is wider than one test: it is everywhere, it stops every file at its first request,
    /// or several requests say that the same thing is down.
    pub fn is_outage(&self, trouble: Trouble) -> bool {
        let says_down =
            matches!(trouble, Trouble::Refused(_, Some(Sign::SaidDependencyDown | Sign::SaidUnavailable)));
        self.is_everywhere(trouble)
            || (self.working.is_empty() && self.files.len() > 1)
            || (says_down && self.count(trouble) > 1)
    }

    /// Whether several different requests met the trouble, and hardly any got through.
    pub fn is_everywhere(&self, trouble: Trouble) -> bool {
        let count = self.count(trouble);
        count >= 2 && count >= 2 * self.working.len() + usize::from(!self.working.is_empty())
    }
}

/// The state of each server and credential in one run.
#[derive(Debug, Default)]
pub struct Outline {
    hosts: HashMap<String, Tally>,
    credentials: HashMap<String, Tally>,
    /// By host, the name of a health check that failed.
    unhealthy: HashMap<String, String>,
    /// A step of each host that only reads and passed, as file and id.
    controls: HashMap<String, (String, String)>,
    /// The files that ran, in order.
    pub(crate) files: Vec<String>,
}

pub(crate) fn host_of(result: &TestResult) -> Option<String> {
    endpoint_of(&request_of(result)?.url).split('/').next().map(str::to_owned)
}

pub(crate) fn is_health_check(result: &TestResult) -> bool {
    const NAMES: [&str; 6] = ["health", "ready", "readiness", "livez", "liveness", "heartbeat"];
    let Some(request) = request_of(result).filter(|request| request.method == "GET") else { return false };
    let endpoint = endpoint_of(&request.url).to_lowercase();
    let segments: Vec<&str> = endpoint.split('/').skip(1).map(|segment| segment.trim_matches('_')).collect();
    let is_named = |segment: &&str| NAMES.iter().any(|name| segment.starts_with(name)) && segment.len() <= 12;
    !segments.contains(&"{id}")
        && (segments.iter().any(is_named) || matches!(segments[..], ["up" | "ping" | "status"] | [_, "ping"]))
}

impl Outline {
    pub fn add(&mut self, result: &TestResult) {
        if !self.files.contains(&result.file) {
            self.files.push(result.file.clone());
        }
        let step = culprit(result);
        let (Some(host), Some(request)) = (host_of(step), request_of(step)) else { return };
        let endpoint = format!("{} {}", request.method, endpoint_of(&request.url));
        let trouble = if step.status.is_failure() { Trouble::of(step) } else { None };
        let works =
            step.status == Status::Passed && step.response().is_some_and(|response| response.status < 400);
        if works && crate::sent::only_reads(step) {
            self.controls
                .entry(host.clone())
                .or_insert_with(|| (result.file.clone(), result.step_id().to_owned()));
        }
        let is_down = !matches!(trouble, Some(Trouble::Refused(Some(400..500), _)));
        if step.status.is_failure() && is_down && is_health_check(step) {
            self.unhealthy.insert(host.clone(), step.name.clone());
        }
        let of_credential = credential(step).map(|mask| self.credentials.entry(mask.to_owned()).or_default());
        for tally in [Some(self.hosts.entry(host).or_default()), of_credential].into_iter().flatten() {
            if let Some(trouble) = trouble {
                let body = match (&request.body, &step.row) {
                    (Some(body), None) => body.size,
                    _ => 0,
                };
                tally.files.insert(result.file.clone());
                tally.troubled.entry(trouble).or_default().insert(format!("{endpoint} {body}"));
            } else if works {
                tally.working.insert(endpoint.clone());
            }
        }
    }

    pub(crate) fn host(&self, result: &TestResult) -> Option<&Tally> {
        self.hosts.get(&host_of(result)?)
    }

    pub(crate) fn credential(&self, result: &TestResult) -> Option<&Tally> {
        self.credentials.get(credential(result)?)
    }

    pub(crate) fn failed_health_check(&self, result: &TestResult) -> Option<&str> {
        self.unhealthy.get(&host_of(result)?).map(String::as_str)
    }

    pub(crate) fn control(&self, result: &TestResult) -> Option<&(String, String)> {
        self.controls.get(&host_of(result)?)
    }
}
