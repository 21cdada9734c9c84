//! Requests that build on a recorded run: resuming it, rerunning its failures, or taking its values.

use testpion_format::result::{Status, TestResult};
use testpion_format::{Error, ErrorKind, Map, Result, Value};
use testpion_privacy::holds_mask;
use testpion_runner::Earlier;
use testpion_store::runs::{Run, RunState, Trigger};

use super::{EnvironmentPlan, RunRequest};
use crate::{Context, to_json};

/// The keys of a request that may change when it is resumed, since they choose no tests and no values.
const PACE: [&str; 6] = ["concurrency", "retries", "timeoutMs", "bail", "reports", "name"];

pub(super) enum Basis {
    Fresh,
    Resume(Run),
    RerunFailed(Run),
    Seed(Run),
}

/// Finds the run that `request` builds on, and completes the request from that run's own.
pub(super) fn recall(context: &Context, request: &mut RunRequest) -> Result<Basis> {
    match (request.resume.take(), request.rerun_failed.take(), request.seed_run.clone()) {
        (None, None, None) => Ok(Basis::Fresh),
        (Some(id), None, None) => {
            let run = find(context, &id, |run| run.info.trigger != Trigger::Merge)?;
            let recorded = resumable_request(&run)?;
            require_same(&run, &recorded, request)?;
            *request = overlay(&run, recorded, request)?;
            Ok(Basis::Resume(run))
        }
        (None, Some(id), None) => {
            let run = find(context, &id, |_| true)?;
            if !run.summary_so_far()?.has_failures() {
                return Err(Error::not_found(format!("{} has no failures to run again", run.id())));
            }
            if run.state != RunState::Finished {
                context.warn(format!(
                    "{} did not finish, and the tests that it never reached are left out",
                    run.id()
                ));
            }
            let mut recorded = recorded_request(&run)?.unwrap_or_default();
            (recorded.shard, recorded.seed_run, recorded.name, recorded.failures) =
                (None, None, None, Vec::new());
            if request.names_tests() {
                (recorded.paths, recorded.suite) = (Vec::new(), None);
                recorded.collection.take_if(|_| request.collection.is_none());
            }
            if request.environment.is_some() || !request.environments.is_empty() {
                (recorded.environment, recorded.environments) = (None, Vec::new());
            }
            *request =
                RunRequest { rerun_failed: Some(run.id().into()), ..overlay(&run, recorded, request)? };
            Ok(Basis::RerunFailed(run))
        }
        (None, None, Some(id)) => {
            if request.from.is_none() && request.steps.is_empty() {
                return Err(Error::config("a seed run needs a step to start from").hint("Add --from <step>."));
            }
            let same_files = |run: &Run| {
                let recorded = recorded_request(run).ok().flatten().unwrap_or_default();
                (&recorded.paths, &recorded.suite) == (&request.paths, &request.suite)
                    && recorded.seed_run.is_none()
            };
            let run = find(context, &id, same_files)?;
            request.seed_run = Some(run.id().into());
            Ok(Basis::Seed(run))
        }
        _ => Err(Error::config("resume, rerun the failures or seed from a run, but only one of them")),
    }
}

fn find(context: &Context, id: &str, fits_last: impl Fn(&Run) -> bool) -> Result<Run> {
    let run = match id {
        "last" => context.runs().newest(|run| run.state != RunState::Running && fits_last(run))?,
        _ => Some(context.runs().get(id)?),
    };
    match run {
        Some(run) if run.state == RunState::Running => {
            Err(Error::new(ErrorKind::Conflict, format!("{id} is still running")))
        }
        Some(run) => Ok(run),
        None => Err(Error::not_found("there is no earlier run of these tests")),
    }
}

fn recorded_request(run: &Run) -> Result<Option<RunRequest>> {
    RunRequest::from_record(&run.info.request)
        .map_err(|error| Error::parse(format!("cannot read what {} was asked to do: {error}", run.id())))
}

fn resumable_request(run: &Run) -> Result<RunRequest> {
    let refuse = |why: &str| Error::config(format!("{} cannot be resumed: {why}", run.id()));
    let request = recorded_request(run)?.filter(|_| run.info.trigger != Trigger::Merge);
    match request.ok_or_else(|| refuse("it was not started here"))? {
        RunRequest { rerun_failed: Some(id), .. } => {
            Err(refuse("it is a rerun").hint(format!("Rerun the failures of {id} again.")))
        }
        RunRequest { seed_run: Some(_), .. } => {
            Err(refuse("it took its values from another run").hint("Start it again."))
        }
        request => Ok(request),
    }
}

fn fields(request: &RunRequest) -> Result<Map> {
    Ok(match to_json(request)? {
        Value::Object(fields) => fields,
        _ => Map::new(),
    })
}

/// A resumed run is one run, so its second half must not test something else.
fn require_same(run: &Run, recorded: &RunRequest, given: &RunRequest) -> Result<()> {
    fn agrees(recorded: &Value, given: &Value) -> bool {
        match given {
            Value::Object(given) => given.iter().all(|(key, value)| agrees(&recorded[key], value)),
            _ => recorded == given || holds_mask(recorded),
        }
    }
    let recorded = to_json(recorded)?;
    match fields(given)?
        .iter()
        .find(|(key, value)| !PACE.contains(&key.as_str()) && !agrees(&recorded[key], value))
    {
        Some((key, _)) => {
            let message = format!("{} cannot be resumed with other `{key}` than it started with", run.id());
            Err(Error::new(ErrorKind::Conflict, message).hint("Resuming needs only the run's id."))
        }
        None => Ok(()),
    }
}

/// `recorded` with whatever `given` sets. Secrets were masked in the record, so they must be given again.
fn overlay(run: &Run, recorded: RunRequest, given: &RunRequest) -> Result<RunRequest> {
    let mut merged = fields(&recorded)?;
    for (key, value) in fields(given)? {
        match (merged.get_mut(&key), value) {
            (Some(Value::Object(old)), Value::Object(new)) => old.extend(new),
            (_, value) => drop(merged.insert(key, value)),
        }
    }
    let mut values = merged.values().filter_map(Value::as_object).flatten();
    if let Some((name, _)) = values.find(|(_, value)| holds_mask(value)) {
        let message = format!("{} was given a secret in `{name}`, which its record does not keep", run.id());
        return Err(Error::config(message).hint("Give it again, as you did the first time."));
    }
    serde_json::from_value(merged.into()).map_err(|error| Error::config(error.to_string()))
}

/// Hands a recorded result to the plan of its environment, or to all if none has its label.
pub(super) fn distribute(result: &TestResult, plans: &mut [EnvironmentPlan]) {
    let is_own = |planned: &EnvironmentPlan| planned.plan.environment.name == result.environment;
    let has_own = plans.iter().any(is_own);
    for planned in plans.iter_mut().filter(|planned| !has_own || is_own(planned)) {
        if let Some(earlier) = &mut planned.plan.earlier {
            earlier.add(result);
        }
    }
}

impl Basis {
    /// A resumed run's results are handed over later, while its record is reopened.
    pub(super) fn inform(&self, request: &RunRequest, plans: &mut [EnvironmentPlan]) -> Result<()> {
        let (run, earlier): (_, fn() -> Earlier) = match self {
            Self::Fresh => return Ok(()),
            Self::Resume(_) => (None, Earlier::resume),
            Self::RerunFailed(run) => (Some(run), Earlier::rerun_failed),
            Self::Seed(run) => (Some(run), Earlier::seed),
        };
        plans.iter_mut().for_each(|planned| planned.plan.earlier = Some(earlier()));
        let Some(run) = run else { return Ok(()) };
        for result in run.stream()? {
            let mut result = result?;
            if result.status.is_failure()
                && !request.failures.is_empty()
                && !request.failures.contains(&result.key())
            {
                result.status = Status::Passed;
            }
            distribute(&result, plans);
        }
        Ok(())
    }
}
