//! What the Flow tab keeps and reads beside a flow: breakpoints, pinned responses and earlier runs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use testpion_checks::Subject;
use testpion_format::result::{RecordedBody, RecordedResponse, Status, TestResult, Timestamp};
use testpion_format::{Error, Result};
use testpion_operation::Context;
use testpion_privacy::is_masked;

const VERSION: u32 = 1;
const MAX_PIN_BYTES: usize = 1_000_000;
const RUNS_LISTED: usize = 30;
/// A run is found through its tests; this many of a file's are enough to find nearly all.
const TESTS_SEARCHED: usize = 200;

/// A flow's breakpoints and pins on this computer, by step id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Debugging {
    version: u32,
    pub breakpoints: BTreeSet<String>,
    pub pins: BTreeMap<String, Pinned>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pinned {
    #[serde(flatten)]
    pub response: RecordedResponse,
    /// It may hold a secret, so it is never written to disk.
    #[serde(skip)]
    pub is_fleeting: bool,
}

impl Pinned {
    /// `live` is the response as it came, if this window still has it.
    pub fn of(result: &TestResult, live: Option<&Subject>) -> Result<Self> {
        let mut response =
            result.response().cloned().ok_or_else(|| Error::config("this step has no response to pin"))?;
        let is_whole = |body: &RecordedBody| !body.cut && !body.binary && !is_masked(&body.text);
        let has_lost_parts = result.exchange.as_ref().is_some_and(|exchange| exchange.over_budget)
            || !response.body.as_ref().is_none_or(is_whole);
        response.headers.retain(|(_, value)| !is_masked(value));
        match live {
            _ if !has_lost_parts => Ok(Self { response, is_fleeting: false }),
            None => Err(Error::config("the record has only a masked or cut copy of this response")
                .hint("Run the step again, then pin it.")),
            Some(live) if live.body.bytes().len() > MAX_PIN_BYTES => {
                Err(Error::limit("a pinned response is at most 1 MB"))
            }
            Some(live) => {
                let text = live.body.text().into_owned();
                let body = Some(RecordedBody { size: text.len() as u64, text, ..RecordedBody::default() });
                Ok(Self { response: RecordedResponse { body, ..live.recorded() }, is_fleeting: true })
            }
        }
    }
}

impl Debugging {
    fn name(path: &str) -> String {
        format!("flows/{path}.json")
    }

    pub fn read(context: &Context, path: &str) -> Result<Self> {
        Ok(context.workspace()?.read_local(&Self::name(path))?.unwrap_or_default())
    }
}

/// `path` is the flow's.
pub fn save_debugging(context: &Context, (path, mut debugging): (String, Debugging)) -> Result<()> {
    debugging.version = VERSION;
    debugging.pins.retain(|_, pin| !pin.is_fleeting);
    if debugging.breakpoints.is_empty() && debugging.pins.is_empty() {
        context.workspace()?.remove_local(&Debugging::name(&path))
    } else {
        context.workspace()?.write_local(&Debugging::name(&path), &debugging)
    }
}

/// A run as far as one file goes.
#[derive(Clone, Debug)]
pub struct FlowRun {
    pub id: String,
    pub started_at: Timestamp,
    pub environment: Option<String>,
    pub passed: u64,
    pub failed: u64,
}

impl FlowRun {
    /// The latest runs that had a step of this file, newest first.
    pub fn list(context: &Context, path: &str) -> Result<Vec<Self>> {
        let history = context.runs().history()?;
        let mut runs: HashMap<String, Self> = HashMap::new();
        for (test, _) in history.latest(Some(path))?.iter().take(TESTS_SEARCHED) {
            for entry in history.entries(&test.key, RUNS_LISTED)? {
                let (id, started_at, environment) = (entry.run_id, entry.started_at, entry.environment);
                let run = runs.entry(id.clone()).or_insert(Self {
                    id,
                    started_at,
                    environment,
                    passed: 0,
                    failed: 0,
                });
                run.started_at = run.started_at.min(started_at);
                run.passed += u64::from(entry.status == Status::Passed);
                run.failed += u64::from(entry.status.is_failure());
            }
        }
        let mut runs: Vec<_> = runs.into_values().collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.started_at));
        runs.truncate(RUNS_LISTED);
        Ok(runs)
    }
}

/// One result for each step of a file, by its id.
#[derive(Default)]
pub struct StepResults(pub HashMap<String, Arc<TestResult>>);

impl StepResults {
    pub fn read(context: &Context, path: &str, run_id: &str) -> Result<Self> {
        let mut results = Self::default();
        for result in context.runs().get(run_id)?.stream()? {
            context.check_cancelled()?;
            let result = result?;
            if result.file == path {
                results.add(result);
            }
        }
        Ok(results)
    }

    /// Of a step that ran for several rows or environments, the first failure stays. Returns whether it was kept.
    pub fn add(&mut self, result: TestResult) -> bool {
        let is_kept = self.0.get(result.step_id()).is_none_or(|before| !before.status.is_failure());
        if is_kept {
            self.0.insert(result.step_id().to_owned(), result.into());
        }
        is_kept
    }
}

#[cfg(test)]
mod tests {
    use testpion_format::result::Exchange;

    use super::*;

    #[test]
    fn a_pin_that_holds_a_secret_never_reaches_the_disk() {
        let (_folder, context) = testpion_operation::scratch();
        let pin = |body: serde_json::Value| {
            let (live, mut masked) = (Subject::from_value(&body), body);
            context.masker().unwrap().value(&mut masked);
            let exchange =
                Exchange { response: Some(Subject::from_value(&masked).recorded()), ..Exchange::default() };
            Pinned::of(&TestResult { exchange: Some(exchange.into()), ..TestResult::default() }, Some(&live))
                .unwrap()
        };
        let pins = [
            ("login", pin(serde_json::json!({"access_token": "s3cret-value"}))),
            ("read", pin(serde_json::json!({"id": 1}))),
        ];
        assert!(pins[0].1.response.body.as_ref().unwrap().text.contains("s3cret-value"));
        let pins = pins.map(|(id, pin)| (id.to_owned(), pin)).into();
        save_debugging(&context, ("tests/a/b.yaml".into(), Debugging { pins, ..Debugging::default() }))
            .unwrap();
        assert_eq!(
            Vec::from_iter(Debugging::read(&context, "tests/a/b.yaml").unwrap().pins.keys()),
            ["read"]
        );
    }
}
