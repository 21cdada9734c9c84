//! Applying a flaky test's fix and running the test again and again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_assist::proposal::{Proposal, Shelf, Status};
use testpion_format::{Error, ErrorKind, Remedy, Result, result};
use testpion_runner::Control;

use super::flaky::{FLAKY_KEY, FlakyRecord};
use crate::ai::{ApplyInput, ApplyProposal};
use crate::run::{RunJob, RunRequest, TestPlan};
use crate::{Context, Effect, Operation, Progress, Surface, to_json};

const ATTEMPT_KEY: &str = "attempt";
const USUAL_TIMES: u32 = 5;
const MOST_TIMES: u32 = 20;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct AttemptInput {
    /// The proposal of a flaky analysis.
    pub id: String,
    /// From 1 to 20. Default: 5.
    #[serde(default)]
    pub times: Option<u32>,
    /// The ids of the items to apply. Default: the ticked ones.
    #[serde(default)]
    pub items: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stability {
    Stable,
    Flaky,
    Failing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub verdict: Stability,
    pub passed: u32,
    pub times: u32,
    pub first_failure: Option<String>,
    pub run_ids: Vec<String>,
}

impl Attempt {
    pub fn in_proposal(proposal: &Proposal) -> Option<Self> {
        Self::deserialize(proposal.draft.data.get(ATTEMPT_KEY)?).ok()
    }
}

impl std::fmt::Display for Attempt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verdict = match self.verdict {
            Stability::Stable => "Stable",
            Stability::Flaky => "Still flaky",
            Stability::Failing => "Failing",
        };
        write!(f, "{verdict}: passed {}/{}", self.passed, self.times)?;
        self.first_failure.iter().try_for_each(|why| write!(f, " · first failure: {why}"))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Attempted {
    pub attempt: Attempt,
    pub proposal: Proposal,
}

pub struct AttemptFix;

impl Operation for AttemptFix {
    const NAME: &'static str = "ai_attempt_fix";
    const DESCRIPTION: &'static str = "Apply a flaky analysis's fix and run the test several times. The verdict is \
        stable, flaky or failing; ai_undo_proposal puts the test back.";
    const EFFECT: Effect = Effect::Network;
    type Input = AttemptInput;
    type Output = Attempted;

    fn run(context: &Context, input: AttemptInput) -> Result<Attempted> {
        let times = input.times.unwrap_or(USUAL_TIMES);
        if !(1..=MOST_TIMES).contains(&times) {
            return Err(Error::config(format!("a fix is attempted 1 to {MOST_TIMES} times")));
        }
        let shelf = Shelf(context.workspace()?);
        let proposal = shelf.get(&input.id)?;
        let test = flaky_test(&proposal)?;
        require_runnable(context, &test)?;
        if proposal.status != Status::Applied {
            context.call::<ApplyProposal>(ApplyInput {
                id: input.id.clone(),
                items: input.items,
                dry_run: false,
            })?;
        }
        let (mut failures, mut run_ids) = (Vec::new(), Vec::new());
        let quiet = context.clone().with_listener(|_| {});
        for number in 1..=times {
            context.report(Progress::Stage(&format!("Running \"{}\", {number} of {times}", test.name)));
            let output =
                prepare(&quiet, &test)?.run(&Control::with_cancel(context.cancel.clone()), &mut drop)?;
            context.check_cancelled()?;
            failures.extend(
                match context.runs().get(&output.summary.run_id)?.results()?.find(&test.key)? {
                    Some((_, result)) if result.status == result::Status::Passed => None,
                    Some((_, result)) => Some(result.problem().unwrap_or_default()),
                    None => Some("the test did not run".to_owned()),
                },
            );
            run_ids.push(output.summary.run_id);
        }
        let passed = times - failures.len() as u32;
        let verdict = match passed {
            0 => Stability::Failing,
            _ if failures.is_empty() => Stability::Stable,
            _ => Stability::Flaky,
        };
        let attempt = Attempt { verdict, passed, times, first_failure: failures.into_iter().next(), run_ids };
        let (proposal, _) = shelf.update(&input.id, |proposal| {
            Ok(proposal.draft.data.insert(ATTEMPT_KEY.to_owned(), to_json(&attempt)?))
        })?;
        Ok(Attempted { attempt, proposal })
    }

    fn confirmation(context: &Context, input: &AttemptInput) -> Option<String> {
        let test = context.workspace().and_then(|workspace| flaky_test(&Shelf(workspace).get(&input.id)?));
        let what = test.map_or(input.id.clone(), |test| format!("\"{}\" in {}", test.name, test.file));
        Some(format!("Change {what} and send its requests {} times?", input.times.unwrap_or(USUAL_TIMES)))
    }
}

fn flaky_test(proposal: &Proposal) -> Result<FlakyRecord> {
    let record = proposal.draft.data.get(FLAKY_KEY).and_then(|record| FlakyRecord::deserialize(record).ok());
    record.ok_or_else(|| Error::config(format!("{} is not the analysis of a flaky test", proposal.id)))
}

/// Asked before the fix is applied, so that a refusal changes nothing.
fn require_runnable(context: &Context, test: &FlakyRecord) -> Result<()> {
    if !context.workspace()?.exists(&test.file) {
        return Err(Error::not_found(format!(
            "\"{}\" can't be run again: its test file or request is gone",
            test.name
        )));
    }
    let TestPlan { steps, guarded, .. } = prepare(context, test)?.list()?;
    let Some(environment) = guarded.first().filter(|_| steps.iter().any(|step| step.changes_data)) else {
        return Ok(());
    };
    let error = Error::new(
        ErrorKind::NeedsConfirmation,
        format!("{environment} is a production environment, and the test may change data there"),
    );
    Err(error.remedy(Remedy::AllowProduction).hint(match context.surface {
        Surface::Mcp => "Start `testpion mcp-server --allow-production`, or attempt the fix in the window.",
        _ => "Pass --allow-production to run it anyway.",
    }))
}

/// The test's whole file, run as it was when it last failed, but with no retries beyond its own.
fn prepare<'a>(context: &'a Context, test: &FlakyRecord) -> Result<RunJob<'a>> {
    let recorded =
        context.runs().get(&test.run_id).ok().and_then(|run| RunRequest::deserialize(&run.info.request).ok());
    let RunRequest { suite, collection, mut variables, inputs, data, timeout_ms, .. } =
        recorded.unwrap_or_default();
    variables.retain(|_, value| !testpion_privacy::holds_mask(value));
    let is_in_suite = suite.is_some();
    let request = RunRequest {
        paths: if is_in_suite || collection.is_some() {
            Vec::new()
        } else {
            vec![context.root().join(&test.file).to_string_lossy().into_owned()]
        },
        environment: test.environment.clone(),
        retries: Some(0),
        name: Some(format!("Attempt to fix {}", test.name)),
        suite,
        collection,
        variables,
        inputs,
        data,
        timeout_ms,
        ..RunRequest::default()
    };
    let mut job = RunJob::prepare(context, request)?;
    // The suite's setup and teardown still run around the file.
    for planned in &mut job.plans {
        if is_in_suite && let testpion_runner::Workload::Files(files) = &mut planned.plan.workload {
            files.tests = vec![test.file.as_str().into()];
        }
    }
    Ok(job)
}
