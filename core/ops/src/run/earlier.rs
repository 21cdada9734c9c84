//! Requests that build on a recorded run: resuming it, rerunning its failures, or taking its values.

use testpion_format::result::{Status, Summary, TestResult};
use testpion_format::{Error, ErrorKind, Map, Result, Value};
use testpion_privacy::holds_mask;
use testpion_runner::Earlier;
use testpion_store::runs::{Run, RunState, Trigger};

use super::inputs::Survey;
use super::{EnvironmentPlan, RunRequest};
use crate::{Context, Surface, to_json};

/// The keys of a request that may change when it is resumed, since they choose no tests and no values.
const PACE: [&str; 6] = ["concurrency", "retries", "timeoutMs", "bail", "reports", "name"];

/// The keys of a request that choose its tests.
pub(super) const SELECTION: [&str; 11] = [
    "paths",
    "suite",
    "collection",
    "environment",
    "environments",
    "data",
    "tags",
    "grep",
    "steps",
    "from",
    "to",
];

/// The recorded run, if any, that a request builds on.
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
            let mut recorded = recorded_request(&run)?.unwrap_or_default();
            (recorded.seed_run, recorded.name, recorded.failures) = (None, None, Vec::new());
            if request.names_tests() {
                (recorded.paths, recorded.suite) = (Vec::new(), None);
                if request.collection.is_none() {
                    recorded.collection = None;
                }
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
        "last" => context
            .runs()
            .newest(|run| run.state != RunState::Running && !run.info.is_load_test && fits_last(run))?,
        _ => Some(context.runs().get(id)?),
    };
    match run {
        Some(run) if run.state == RunState::Running => {
            Err(Error::new(ErrorKind::Conflict, format!("{id} is still running")))
        }
        Some(run) if run.info.is_load_test => {
            Err(Error::config(format!("{id} is a load test, which can only be run anew")))
        }
        Some(run) if id == "last" && run.is_superseded() => Err(Error::new(
            ErrorKind::Conflict,
            "the last run could not start, so there is nothing to build on",
        )
        .hint(format!("Put that right and run the tests, or name the run before it: {}.", run.id()))),
        Some(run) if context.surface == Surface::Mcp => Ok(run),
        Some(run) => context.home.recall_typed_paths(run.id()).map(|()| run),
        None => Err(Error::not_found("there is no earlier run of these tests")),
    }
}

/// Notes that a new run could not start. Otherwise `test || test --rerun-failed` would fall back on an
/// older run, and could pass with nearly nothing tested.
pub(super) fn note_refusal(context: &Context, request: &RunRequest) {
    let is_new = request.resume.is_none() && request.rerun_failed.is_none() && request.seed_run.is_none();
    if is_new
        && matches!(context.surface, Surface::Cli | Surface::Ci)
        && let Ok(Some(run)) = context.runs().newest(|run| run.state != RunState::Running)
        && let Err(error) = run.supersede()
    {
        context.warn(error.to_string());
    }
}

fn recorded_request(run: &Run) -> Result<Option<RunRequest>> {
    RunRequest::from_record(&run.info.request)
        .map_err(|error| Error::parse(format!("cannot read what {} was asked to do: {error}", run.id())))
}

fn resumable_request(run: &Run) -> Result<RunRequest> {
    let refuse = |why: &str| Error::config(format!("{} cannot be resumed: {why}", run.id()));
    let request = if run.info.trigger == Trigger::Merge { None } else { recorded_request(run)? };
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

/// Whether a recorded request has all that is given. A secret was recorded as a mask, which fits any.
fn agrees(recorded: &Value, given: &Value) -> bool {
    match given {
        Value::Object(given) => given.iter().all(|(key, value)| agrees(&recorded[key], value)),
        _ => recorded == given || holds_mask(recorded),
    }
}

/// The first of `keys` in which two recorded requests differ.
pub(super) fn first_difference<'k>(a: &Value, b: &Value, keys: &[&'k str]) -> Option<&'k str> {
    keys.iter().copied().find(|key| !agrees(&a[key], &b[key]) || !agrees(&b[key], &a[key]))
}

/// A resumed run is one run, so its second half must not test something else.
fn require_same(run: &Run, recorded: &RunRequest, given: &RunRequest) -> Result<()> {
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
    let inner = merged.values().filter_map(Value::as_object).flatten();
    let mut values = inner.chain(merged.iter().filter(|(_, value)| value.is_string()));
    if let Some((name, _)) = values.find(|(_, value)| holds_mask(value)) {
        let message = format!("{} was given a secret in `{name}`, which its record does not keep", run.id());
        return Err(Error::config(message).hint("Give it again, as you did the first time."));
    }
    let mut request: RunRequest =
        serde_json::from_value(merged.into()).map_err(|error| Error::config(error.to_string()))?;
    request.http.passphrase.clone_from(&given.http.passphrase);
    request.http.postman_api_key.clone_from(&given.http.postman_api_key);
    Ok(request)
}

/// Hands a recorded result to the plan of its environment, or to all if none has its label. Tells
/// whether a resumed run keeps it.
pub(super) fn distribute(result: &TestResult, plans: &mut [EnvironmentPlan]) -> bool {
    let is_own = |planned: &EnvironmentPlan| planned.plan.environment.name == result.environment;
    let has_own = plans.iter().any(is_own);
    let mut stands = true;
    for planned in plans.iter_mut().filter(|planned| !has_own || is_own(planned)) {
        if let Some(earlier) = &mut planned.plan.earlier {
            stands &= earlier.add(result);
        }
    }
    stands
}

impl Basis {
    /// A resumed run's results are handed over later, while its record is reopened.
    pub(super) fn inform(
        &self,
        context: &Context,
        request: &mut RunRequest,
        plans: &mut [EnvironmentPlan],
    ) -> Result<()> {
        for planned in plans.iter_mut() {
            planned.plan.earlier = match self {
                Self::Fresh => None,
                Self::Resume(run) => Some(Earlier::resume(run.state == RunState::Cancelled)),
                Self::RerunFailed(_) if request.failures.is_empty() => Some(Earlier::rerun_failed()),
                Self::RerunFailed(_) => Some(Earlier::rerun_chosen()),
                Self::Seed(_) => Some(Earlier::seed()),
            };
        }
        match self {
            Self::Fresh | Self::Resume(_) => Ok(()),
            Self::RerunFailed(run) if request.failures.is_empty() => {
                let now = super::job::survey(plans)?;
                // Other files are dealt out in another way, and a failure could fall to another shard.
                if run.info.request.get("shard").is_some() && run.inputs()? != now.inputs {
                    leave_shard(request, plans);
                }
                lineage(context, run).iter().rev().try_for_each(|run| hand_over(run, request, &now, plans))
            }
            Self::RerunFailed(run) | Self::Seed(run) => {
                if matches!(self, Self::RerunFailed(_)) {
                    leave_shard(request, plans);
                }
                for result in run.stream()? {
                    let mut result = result?;
                    let is_chosen =
                        || request.failures.is_empty() || request.failures.contains(&result.key());
                    if result.status.is_failure() && !is_chosen() {
                        result.status = Status::Passed;
                    }
                    distribute(&result, plans);
                }
                Ok(())
            }
        }
    }
}

fn leave_shard(request: &mut RunRequest, plans: &mut [EnvironmentPlan]) {
    request.shard = None;
    for planned in plans {
        planned.plan.selection.shard = None;
    }
}

/// A run, then the one whose failures it ran again, and so on. One that was pruned ends the list,
/// and the tests that only it had passed then run again.
fn lineage(context: &Context, run: &Run) -> Vec<Run> {
    let mut runs = vec![run.clone()];
    while let Some(id) = runs.last().and_then(|run| run.info.request.get("rerunFailed")?.as_str())
        && let Ok(before) = context.runs().get(id)
        && runs.iter().all(|run| run.id() != before.id())
    {
        runs.push(before);
    }
    runs
}

fn hand_over(run: &Run, request: &RunRequest, now: &Survey, plans: &mut [EnvironmentPlan]) -> Result<()> {
    let mut changes = now.changes_since(&run.inputs()?);
    changes.is_partial = run.state != RunState::Finished
        || !agrees_with_summary(run)?
        || first_difference(&run.info.request, &to_json(request)?, &["tags", "grep", "shard"]).is_some()
        || run.info.request.get("failures").is_some();
    for earlier in plans.iter_mut().filter_map(|planned| planned.plan.earlier.as_mut()) {
        earlier.begin_run(changes.clone());
    }
    for result in run.stream()? {
        distribute(&result?, plans);
    }
    Ok(())
}

/// Whether the results are all there, as far as the run's totals can tell.
pub(super) fn agrees_with_summary(run: &Run) -> Result<bool> {
    let totals = |summary: &Summary| {
        [summary.passed, summary.failed, summary.skipped, summary.errors, summary.setup_failures]
    };
    let counted = totals(&run.results()?.counts());
    Ok(run.summary.as_ref().is_none_or(|summary| totals(summary) == counted))
}
