//! Running some files of a recorded run again, as that run did.

use std::time::{Duration, Instant};

use serde::Deserialize;
use testpion_format::result::TestResult;
use testpion_format::{Error, Result};
use testpion_runner::{Control, RunEvent, Workload};
use testpion_store::runs::Run;
use testpion_triage::probe::Trial;

use crate::Context;
use crate::run::{RunJob, RunRequest};

/// Past either, a trial is stopped. Its clean-ups still run.
const MOST_RESULTS: usize = 500;
const LONGEST_TRIAL: Duration = Duration::from_secs(60);

/// What the run was asked to do, without what tied it to other runs.
pub(super) fn recorded_request(run: &Run) -> RunRequest {
    let mut request = RunRequest::deserialize(&run.info.request).unwrap_or_default();
    request.variables.retain(|_, value| !testpion_privacy::holds_mask(value));
    RunRequest {
        resume: None,
        rerun_failed: None,
        failures: Vec::new(),
        shard: None,
        from: None,
        seed_run: None,
        bail: false,
        ..request
    }
}

/// A suite's setup and teardown still run around the files.
pub(super) fn job_of<'a>(
    context: &'a Context,
    mut request: RunRequest,
    files: &[String],
) -> Result<RunJob<'a>> {
    if request.suite.is_none() && request.collection.is_none() {
        request.paths =
            files.iter().map(|file| context.root().join(file).to_string_lossy().into_owned()).collect();
    }
    let mut job = RunJob::prepare(context, request)?;
    for planned in &mut job.plans {
        if let Workload::Files(own) = &mut planned.plan.workload {
            own.tests = files.iter().map(Into::into).collect();
        }
    }
    Ok(job)
}

/// One experiment, under the production guard like any run. Nothing of it is recorded.
pub(super) fn trial(context: &Context, run: &Run, trial: &Trial) -> Result<Vec<TestResult>> {
    let mut request = recorded_request(run);
    if trial.environment.is_some() {
        (request.environment, request.environments) = (trial.environment.clone(), Vec::new());
    }
    if let Some(data) = &mut request.data {
        data.limit = Some(trial.rows);
    }
    if let Some(step) = trial.step.as_ref()
        && request.collection.is_none()
    {
        if trial.is_replay {
            (request.from, request.to, request.seed_run) =
                (Some(step.clone()), Some(step.clone()), Some(run.id().to_owned()));
        } else {
            request.steps = vec![step.clone()];
        }
    }
    let quiet = context.clone().with_listener(|_| {});
    let Some(mut plan) = job_of(&quiet, request, &trial.files)?.plans.pop().map(|planned| planned.plan)
    else {
        return Ok(Vec::new());
    };
    match (&mut plan.workload, trial.files.first().zip(trial.text.as_ref())) {
        (Workload::Files(_), Some((file, text))) => drop(plan.texts.insert(file.clone(), text.clone())),
        (Workload::Collection(own), Some((_, text))) => {
            own.collection = serde_json::from_str(text).map_err(|error| Error::parse(error.to_string()))?;
        }
        (_, None) => {}
    }
    let (control, started) = (Control::with_cancel(context.cancel.child_token()), Instant::now());
    let mut results = Vec::new();
    let ended = testpion_runner::run(plan, &control, &mut |event| {
        if let RunEvent::Finished { result, .. } = event {
            if results.len() < MOST_RESULTS {
                results.push(*result);
            }
            if results.len() >= MOST_RESULTS || started.elapsed() > LONGEST_TRIAL {
                control.cancel();
            }
        }
    });
    if let Err(error) = ended {
        context.warn(format!("an experiment could not be run: {error}"));
    }
    Ok(results)
}
