//! How each test stood in one run. Saved as a baseline, it gives a fresh clone each test's last pass; two of
//! them give a comparison of runs. It holds no value of any request or response.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use testpion_format::result::{
    CheckSource, Exchange, RecordedResponse, Status, TestResult, Timestamp, test_key,
};
use testpion_format::{Map, lenient::is_default};

use crate::case::Recorded;
use crate::diff::body_value;
use crate::edits::{Steps, short_hash};
use crate::facts::announced::{deprecation, is_version_name};
use crate::shape::Shape;

pub const VERSION: u32 = 1;
/// Of one step's failing data rows, this many are told apart.
const MOST_ROWS: usize = 1_000;
/// A test is slower when it takes a quarter longer, and at least this much.
const SLOWER_MS: f64 = 50.0;
const SLOWER_SHARE: f64 = 1.25;
/// An AI test is worse when it takes a fifth more tokens, or scores this many hundredths lower.
const TOKENS_SHARE: f64 = 1.2;
const SCORE_DROP: u64 = 5;

/// The tests of a run by `file#id`. The data rows of a step are one test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Baseline {
    pub version: u32,
    pub name: String,
    pub created_at: Timestamp,
    pub run_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    pub tests: BTreeMap<String, Standing>,
}

/// How one test did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Standing {
    /// The worst of its rows.
    pub status: Status,
    /// The mean time of its passing answers.
    #[serde(skip_serializing_if = "is_default")]
    pub ms: u64,
    /// Of an AI test: the most that a row took, and its lowest score in hundredths.
    #[serde(skip_serializing_if = "is_default")]
    tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<u64>,
    /// Hashes, since a row's id may be somebody's name.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    failing_rows: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_pass: Option<Pass>,
    #[serde(skip)]
    name: String,
    #[serde(skip)]
    problem: Option<String>,
    #[serde(skip)]
    timed: (f64, u32),
}

/// What triage needs of a passing result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pass {
    #[serde(skip_serializing_if = "Option::is_none")]
    http_status: Option<u16>,
    /// The media type, the API's version, and whether it announced a deprecation.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    shape: Shape,
    /// A hash of each key of the step, and of each check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Map>,
}

impl Pass {
    fn of(result: &TestResult) -> Self {
        let Some(response) = result.response() else { return Self::default() };
        let mut headers = BTreeMap::new();
        for (name, value) in &response.headers {
            let name = name.to_lowercase();
            // The build's version would change the file with every deployment.
            let is_of_api = is_version_name(&name)
                && crate::facts::announced::is_api_version(&name, "", value)
                && value.len() <= 24;
            if name == "content-type" || is_of_api {
                headers.insert(name, value.split("; boundary").next().unwrap_or_default().to_owned());
            }
        }
        if deprecation(response).is_some() {
            headers.insert("deprecation".to_owned(), "true".to_owned());
        }
        let shape = body_value(response).map(|body| Shape::of(&body)).unwrap_or_default();
        Self { http_status: Some(response.status), headers, shape, definition: None }
    }
}

impl Baseline {
    /// `with_passes` is false when only a comparison is wanted.
    pub fn add(&mut self, result: &TestResult, with_passes: bool) {
        if !result.counts() && !result.status.is_failure() {
            return;
        }
        let test = self.tests.entry(test_key(&result.file, result.step_id(), None)).or_default();
        if test.name.is_empty() {
            test.name.clone_from(&result.name);
        }
        if result.status.is_failure() {
            test.status = Status::Failed;
            test.problem =
                test.problem.take().or_else(|| result.problem().map(|problem| crate::shorten(&problem, 200)));
            if let Some(row) = result.row.as_ref()
                && test.failing_rows.len() < MOST_ROWS
            {
                test.failing_rows.insert(short_hash(&row.id));
            }
        } else if result.status == Status::Passed {
            if test.status == Status::Skipped {
                test.status = Status::Passed;
            }
            if let Some(ms) = result.latency_ms {
                test.timed = (test.timed.0 + ms, test.timed.1 + 1);
                test.ms = (test.timed.0 / f64::from(test.timed.1)).ceil() as u64;
            }
            test.tokens = test.tokens.max(result.tokens.map_or(0, |tokens| tokens.total_tokens));
            let scored = result.checks.iter().filter(|check| check.source != CheckSource::Deterministic);
            test.score = scored
                .filter_map(|check| check.score)
                .map(|score| (score * 100.0).round() as u64)
                .chain(test.score)
                .min();
            if with_passes && test.last_pass.is_none() {
                test.last_pass = Some(Pass::of(result));
            }
        }
    }

    /// Takes from the baseline that this one replaces the passes of tests that have none now, and the times
    /// that have hardly moved, so that the file changes only when a test does.
    pub fn steady(&mut self, old: &Self) {
        for (key, test) in &mut self.tests {
            let Some(old) = old.tests.get(key) else { continue };
            test.last_pass = test.last_pass.take().or_else(|| old.last_pass.clone());
            if test.ms == 0 || (old.ms > 0 && !is_slower(old.ms, test.ms) && !is_slower(test.ms, old.ms)) {
                test.ms = old.ms;
            }
        }
    }

    /// A stand-in for the test's last passing result.
    pub fn last_pass(&self, result: &TestResult) -> Option<Recorded> {
        let test = self.tests.get(&test_key(&result.file, result.step_id(), None))?;
        let pass = test.last_pass.as_ref()?;
        if result.row.as_ref().is_some_and(|row| test.failing_rows.contains(&short_hash(&row.id))) {
            return None;
        }
        let response = pass.http_status.map(|status| RecordedResponse {
            status,
            headers: pass.headers.clone().into_iter().collect(),
            ..RecordedResponse::default()
        });
        let result = TestResult {
            id: result.id.clone(),
            name: result.name.clone(),
            file: result.file.clone(),
            row: result.row.clone(),
            status: Status::Passed,
            started_at: self.created_at,
            latency_ms: (test.ms > 0).then_some(test.ms as f64),
            exchange: Some(Box::new(Exchange { response, ..Exchange::default() })),
            ..TestResult::default()
        };
        Some(Recorded {
            run_id: self.name.clone(),
            environment: self.environment.clone(),
            result,
            shape: Some(pass.shape.clone()),
        })
    }

    /// The steps of a file as they last passed, in the order that they have `now`.
    pub fn steps(&self, file: &str, now: &Steps) -> Steps {
        let known = |(id, _): &(String, Map)| {
            Some((
                id.clone(),
                self.tests.get(&test_key(file, id, None))?.last_pass.as_ref()?.definition.clone()?,
            ))
        };
        Steps { steps: now.steps.iter().filter_map(known).collect(), is_digest: true }
    }
}

fn is_slower(before: u64, after: u64) -> bool {
    after as f64 >= before as f64 * SLOWER_SHARE && after as f64 >= before as f64 + SLOWER_MS
}

fn worsening(old: &Standing, now: &Standing) -> Option<String> {
    match old.score.zip(now.score) {
        Some((old, now)) if now + SCORE_DROP <= old => {
            Some(format!("scores {:.2}, was {:.2}", now as f64 / 100.0, old as f64 / 100.0))
        }
        _ if old.tokens > 0 && now.tokens as f64 >= old.tokens as f64 * TOKENS_SHARE => {
            Some(format!("{} tokens, was {}", now.tokens, old.tokens))
        }
        _ => None,
    }
}

/// One test in a comparison.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Compared {
    /// `file#id`
    pub key: String,
    pub name: String,
    /// Why it fails, or how its time moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// What differs between two runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// They fail now, and did not before. A new test that fails is here, and not under `new`.
    pub newly_failing: Vec<Compared>,
    pub fixed: Vec<Compared>,
    pub slower: Vec<Compared>,
    /// AI tests that take more tokens or score lower.
    pub worse: Vec<Compared>,
    pub new: Vec<Compared>,
    pub gone: Vec<Compared>,
    pub still_failing: Vec<Compared>,
}

impl Comparison {
    pub fn between(before: &Baseline, after: &Baseline) -> Self {
        let compared = |key: &String, test: &Standing| {
            let name = if test.name.is_empty() { key.rsplit('#').next().unwrap_or(key) } else { &test.name };
            Compared { key: key.clone(), name: name.to_owned(), detail: test.problem.clone() }
        };
        let mut all = Self::default();
        for (key, now) in &after.tests {
            let old = before.tests.get(key);
            let failed_before = old
                .is_some_and(|old| old.status.is_failure() && now.failing_rows.is_subset(&old.failing_rows));
            match (old, now.status) {
                (_, Status::Failed | Status::Error) if failed_before => {
                    all.still_failing.push(compared(key, now))
                }
                (_, Status::Failed | Status::Error) => all.newly_failing.push(compared(key, now)),
                (None, _) => all.new.push(compared(key, now)),
                (Some(old), Status::Passed) if old.status.is_failure() => all.fixed.push(compared(key, now)),
                (Some(old), Status::Passed) if old.ms > 0 && is_slower(old.ms, now.ms) => {
                    all.slower.push(Compared {
                        detail: Some(format!("{} ms, was {} ms", now.ms, old.ms)),
                        ..compared(key, now)
                    });
                }
                (Some(old), Status::Passed) => {
                    all.worse.extend(
                        worsening(old, now).map(|how| Compared { detail: Some(how), ..compared(key, now) }),
                    );
                }
                _ => {}
            }
        }
        for (key, old) in before.tests.iter().filter(|(key, _)| !after.tests.contains_key(*key)) {
            all.gone.push(Compared { detail: None, ..compared(key, old) });
        }
        all
    }

    pub fn has_regression(&self) -> bool {
        !(self.newly_failing.is_empty() && self.slower.is_empty() && self.worse.is_empty())
    }

    /// Each list with its heading, in the order in which they are shown.
    pub fn lists(&self) -> [(&'static str, &[Compared]); 7] {
        [
            ("Newly failing", &self.newly_failing),
            ("Fixed", &self.fixed),
            ("Slower", &self.slower),
            ("Worse", &self.worse),
            ("New", &self.new),
            ("Gone", &self.gone),
            ("Still failing", &self.still_failing),
        ]
    }

    /// "2 newly failing, 1 fixed"
    pub fn counts(&self) -> String {
        let lists = self.lists().into_iter().filter(|(_, tests)| !tests.is_empty());
        let counts: Vec<String> =
            lists.map(|(heading, tests)| format!("{} {}", tests.len(), heading.to_lowercase())).collect();
        if counts.is_empty() { "no difference".to_owned() } else { counts.join(", ") }
    }

    /// Keeps the first tests of each list.
    pub fn truncate(&mut self, most: usize) {
        for list in [
            &mut self.newly_failing,
            &mut self.fixed,
            &mut self.slower,
            &mut self.worse,
            &mut self.new,
            &mut self.gone,
            &mut self.still_failing,
        ] {
            list.truncate(most);
        }
    }
}
