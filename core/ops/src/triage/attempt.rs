//! Applying a flaky test's fix and running the test again and again.

use testpion_assist::proposal::{ProposalStore, Status};
use testpion_diagnose::attempt::{ATTEMPT_KEY, Attempt, AttemptInput, Attempted, flaky_test};
use testpion_diagnose::flaky::FlakyRecord;
use testpion_format::{Error, ErrorKind, Remedy, Result, result};
use testpion_runner::Control;

use super::rerun::{job_of, recorded_request};
use crate::ai::{ApplyInput, ApplyProposal};
use crate::run::{RunJob, RunRequest, TestPlan};
use crate::{Context, Progress, Surface, operations, to_json};

const USUAL_TIMES: u32 = 5;
const MOST_TIMES: u32 = 20;

operations! {
    /// Apply a flaky analysis's fix and run the test several times. The verdict is stable, flaky or failing;
    /// ai_undo_proposal puts the test back.
    AttemptFix: Network, self::ai_attempt_fix(AttemptInput) -> Attempted, asks ai_attempt_fix_question;
}

fn ai_attempt_fix(context: &Context, input: AttemptInput) -> Result<Attempted> {
    let times = input.times.unwrap_or(USUAL_TIMES);
    if !(1..=MOST_TIMES).contains(&times) {
        return Err(Error::config(format!("a fix is attempted 1 to {MOST_TIMES} times")));
    }
    let store = ProposalStore(context.workspace()?);
    let proposal = store.get(&input.id)?;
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
        let output = prepare(&quiet, &test)?.run(&Control::with_cancel(context.cancel.clone()), &mut drop)?;
        context.check_cancelled()?;
        failures.extend(match context.runs().get(&output.summary.run_id)?.results()?.find(&test.key)? {
            Some((_, result)) if result.status == result::Status::Passed => None,
            Some((_, result)) => Some(result.problem().unwrap_or_default()),
            None => Some("the test did not run".to_owned()),
        });
        run_ids.push(output.summary.run_id);
    }
    let attempt = Attempt::of(run_ids, failures);
    let (proposal, _) = store.update(&input.id, |proposal| {
        Ok(proposal.draft.data.insert(ATTEMPT_KEY.to_owned(), to_json(&attempt)?))
    })?;
    Ok(Attempted { attempt, proposal })
}

fn ai_attempt_fix_question(context: &Context, input: &AttemptInput) -> Option<String> {
    let test =
        context.workspace().and_then(|workspace| flaky_test(&ProposalStore(workspace).get(&input.id)?));
    let what = test.map_or(input.id.clone(), |test| format!("\"{}\" in {}", test.name, test.file));
    Some(format!("Change {what} and send its requests {} times?", input.times.unwrap_or(USUAL_TIMES)))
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
    let (Some(environment), true) = (guarded.first(), steps.iter().any(|step| step.changes_data)) else {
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
    let recorded = context.runs().get(&test.run_id).map(|run| recorded_request(&run)).unwrap_or_default();
    let request = RunRequest {
        environment: test.environment.clone(),
        environments: Vec::new(),
        tags: Vec::new(),
        grep: None,
        steps: Vec::new(),
        to: None,
        retries: Some(0),
        name: Some(format!("Attempt to fix {}", test.name)),
        ..recorded
    };
    job_of(context, request, std::slice::from_ref(&test.file))
}
