//! Failures with the same failed check or error, the same status and the same endpoint are one group.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use testpion_format::result::{CheckResult, TestResult};

use crate::values::{Format, regex, shorten};

/// The most groups that an analysis describes. The failures of the others are counted.
pub const MAX_GROUPS: usize = 200;
/// Each different step of a group is kept, up to this many, so that each can get its own fix.
const MAX_EXAMPLES: usize = 10;
/// Once this many examples are held, a group gets its first only by growing to `LATE_GROUP`.
const EXAMPLE_BUDGET: usize = 2_000;
const LATE_GROUP: u64 = 20;

/// What the failures of one group have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The failed check, or the kind of error.
    pub problem: String,
    pub status: Option<u16>,
    /// Method, host and path, with ids as `{id}`.
    pub endpoint: Option<String>,
    /// Of a failed `openapi` check: how the answer breaks the definition, whatever the field and its value.
    pub departure: Option<String>,
}

impl Signature {
    pub fn of(result: &TestResult) -> Self {
        let result = culprit(result);
        let endpoint = crate::sent::request_of(result).filter(|request| !request.url.is_empty());
        let endpoint = endpoint.map(|request| format!("{} {}", request.method, endpoint_of(&request.url)));
        let problem = match (&result.error, main_check(result)) {
            (Some(error), _) if endpoint.is_some() => error.kind.code().to_owned(),
            (Some(error), _) => generalise(&error.message),
            (None, Some(check)) if check.kind == crate::foreign::CHECK_TYPE => generalise(&check.message),
            (None, Some(CheckResult { kind, path: Some(path), .. })) => format!("{kind} {path}"),
            (None, Some(check)) if check.index.is_some() => check.kind.clone(),
            (None, Some(check)) => generalise(&check.name),
            (None, None) => "failed".to_owned(),
        };
        let departure = result.failed_checks().find(|check| check.kind == "openapi").map(departure);
        Self { problem, status: result.response().map(|response| response.status), endpoint, departure }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problem)?;
        if let Some(status) = &self.status {
            write!(f, " · {status}")?;
        }
        if let Some(endpoint) = &self.endpoint {
            write!(f, " · {endpoint}")?;
        }
        Ok(())
    }
}

/// The step that failed: inside a sub-flow, the first of its steps that did.
pub fn culprit(result: &TestResult) -> &TestResult {
    result.metadata.steps.iter().find(|step| step.status.is_failure()).map_or(result, culprit)
}

/// The first failed check that the test wrote itself, else the first of any.
pub fn main_check(result: &TestResult) -> Option<&CheckResult> {
    result.failed_checks().find(|check| check.index.is_some()).or_else(|| result.failed_checks().next())
}

fn departure(check: &CheckResult) -> String {
    static FIELD_AND_VALUE: LazyLock<Regex> = LazyLock::new(|| regex(r#"^\$\S*: (.* (is not|does not) )?"#));
    let first = check.message.split("; ").next().unwrap_or_default();
    generalise(&FIELD_AND_VALUE.replace(first, ""))
}

/// Host and path, without scheme, credentials or query, and with ids as `{id}`.
pub fn endpoint_of(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let mut parts = url.split_once("://").map_or(url, |(_, rest)| rest).split('/');
    let host = parts.next().and_then(|authority| authority.rsplit('@').next()).unwrap_or_default();
    parts.fold(host.to_owned(), |path, part| path + "/" + if is_id(part) { "{id}" } else { part })
}

fn is_id(segment: &str) -> bool {
    let digits = segment.bytes().filter(u8::is_ascii_digit).count();
    let number = segment.rsplit(['-', '_']).next().unwrap_or(segment);
    // A gRPC service, such as `clinic.v1.Prices`, is a name.
    let is_long_key = segment.len() >= 16 && !segment.contains('.');
    digits >= 4
        || (!number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()))
        || (is_long_key && (digits > 0 || Format::of(segment).is_some()))
}

/// The first line of a message without what differs from one test to the next. Three-digit numbers
/// stay, since they are usually statuses.
fn generalise(message: &str) -> String {
    static PARTICULAR: LazyLock<Regex> =
        LazyLock::new(|| regex(r"0x[0-9a-f]+|[0-9a-f]{8}-[0-9a-f-]{27}|[0-9]+(\.[0-9]+)*"));
    let line = message.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or("failed");
    let general =
        PARTICULAR.replace_all(testpion_format::words::prefix(line, 300), |found: &regex::Captures| {
            let is_status = found[0].parse::<u16>().is_ok_and(|number| (200..600).contains(&number));
            if is_status { found[0].to_owned() } else { "N".to_owned() }
        });
    shorten(&general, 140)
}

/// A failure that is kept whole.
#[derive(Debug)]
pub struct Example {
    /// Its place in the run.
    pub position: usize,
    pub result: TestResult,
    /// The failures that it stands for: those of its step, or of the steps that have no example.
    pub count: u64,
}

/// Failures with one signature.
#[derive(Debug)]
pub struct Group {
    pub signature: Signature,
    pub count: u64,
    /// Never empty. Their counts add up to the group's.
    pub examples: Vec<Example>,
}

#[derive(Default)]
struct Members {
    first_seen: u64,
    count: u64,
    examples: Vec<Example>,
}

/// Takes a run's results one at a time and keeps only counts and a few examples.
#[derive(Default)]
pub struct Grouper {
    groups: HashMap<Signature, Members>,
    failures: u64,
    examples: usize,
}

impl Grouper {
    pub fn add(&mut self, position: usize, result: TestResult) {
        if !result.status.is_failure() {
            return;
        }
        self.failures += 1;
        let new = || Members { first_seen: self.failures, ..Members::default() };
        let members = self.groups.entry(Signature::of(&result)).or_insert_with(new);
        members.count += 1;
        let kept = &mut members.examples;
        let is_same_step = |example: &Example| {
            example.result.file == result.file && example.result.step_id() == result.step_id()
        };
        let of_step = kept.iter().position(is_same_step);
        let is_wanted = if self.examples < EXAMPLE_BUDGET {
            kept.len() < 2 || (kept.len() < MAX_EXAMPLES && of_step.is_none())
        } else {
            kept.is_empty() && members.count >= LATE_GROUP
        };
        if is_wanted {
            let count = if kept.is_empty() { members.count } else { 1 };
            kept.reserve_exact(1);
            kept.push(Example { position, result, count });
            self.examples += 1;
        } else if let Some(example) = kept.get_mut(of_step.unwrap_or(0)) {
            example.count += 1;
        }
    }

    pub fn failures(&self) -> u64 {
        self.failures
    }

    /// The largest groups first, and how many groups were left out.
    pub fn finish(self) -> (Vec<Group>, usize) {
        let total = self.groups.len();
        let mut groups: Vec<_> =
            self.groups.into_iter().filter(|(_, members)| !members.examples.is_empty()).collect();
        groups.sort_by_key(|(_, members)| (std::cmp::Reverse(members.count), members.first_seen));
        groups.truncate(MAX_GROUPS);
        let omitted = total - groups.len();
        let group = |(signature, Members { count, examples, .. })| Group { signature, count, examples };
        (groups.into_iter().map(group).collect(), omitted)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::samples::run;

    #[test]
    fn ids_do_not_split_a_group() {
        assert_eq!(endpoint_of("https://u:p@a.test/v2/jobs/job-7/s3?x=1"), "a.test/v2/jobs/{id}/s3");
        let mut grouper = Grouper::default();
        let checks = json!([{ "type": "status", "expected": 200 }]);
        for number in 0..500 {
            grouper.add(0, run(&format!("GET /patients/{number}"), 401, &json!({}), &checks));
        }
        grouper.add(0, run("GET /patients/1", 500, &json!({}), &checks));
        grouper.add(0, run("GET /patients/1", 200, &json!({}), &checks));
        assert_eq!(grouper.failures(), 501);
        let (groups, omitted) = grouper.finish();
        assert_eq!((groups.len(), omitted, groups[0].count, groups[0].examples.len()), (2, 0, 500, 2));
        assert_eq!(groups[0].signature.to_string(), "status · 401 · GET clinic.test/patients/{id}");
    }

    #[test]
    fn a_large_group_that_starts_late_is_still_described() {
        let failure = |problem: String| TestResult {
            status: testpion_format::result::Status::Failed,
            checks: vec![CheckResult { path: Some(problem), ..CheckResult::default() }],
            ..TestResult::default()
        };
        let mut grouper = Grouper::default();
        for number in 0..3050 {
            grouper.add(number, failure(format!("$.field{}", number.min(3000))));
        }
        let (groups, omitted) = grouper.finish();
        assert_eq!((groups[0].count, groups.len() + omitted), (50, 3001));
    }
}
