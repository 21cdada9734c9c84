//! Joining the shards of a run into one run with one set of reports.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::Deserialize;
use testpion_diagnose::definitions::Keeper;
use testpion_format::result::Role;
use testpion_format::{Error, ErrorKind, Result};
use testpion_report::Format;
use testpion_runner::Shard;
use testpion_store::runs::{Inputs, RESULTS, Run, RunInfo, RunState, SUMMARY, Trigger};
use walkdir::WalkDir;

use super::earlier::{SELECTION, agrees_with_summary, first_difference};
use super::{Recording, RunOutput};
use crate::{Context, operations};

/// Deep enough for `artifacts/shard-1/runs/<id>/results.jsonl`.
const SEARCH_DEPTH: usize = 5;

operations! {
    /// Join the shards of a run into one run with one set of reports.
    MergeRuns: Write, self::merge_runs(MergeInput) -> RunOutput;
}

/// The runs to join into one, such as the shards of a CI job.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MergeInput {
    /// Run ids, or folders that hold the shards' results at any level.
    pub sources: Vec<String>,
    pub name: Option<String>,
    pub reports: Option<Vec<Format>>,
}

fn merge_runs(context: &Context, input: MergeInput) -> Result<RunOutput> {
    let parts = gather(context, &input.sources)?;
    if parts.iter().any(|part| part.info.is_load_test) {
        // Without an earlier merge of these shards, which may lie beside them.
        let shards: Vec<Run> = parts.into_iter().filter(|part| part.info.trigger != Trigger::Merge).collect();
        return crate::load::merge(context, &shards, input);
    }
    let first = parts.first().ok_or_else(|| Error::config("name the runs to merge"))?;
    let are_shards = check_shards(&parts)?;
    for part in &parts {
        require_whole(part)?;
        if are_shards {
            require_same_run(first, part)?;
        }
    }
    let mut info = RunInfo::new(input.name.unwrap_or_else(|| first.info.name.clone()), Trigger::Merge);
    info.started_at = parts.iter().map(|part| part.info.started_at).min().unwrap_or(info.started_at);
    if parts.iter().all(|part| part.info.environment == first.info.environment) {
        info.environment.clone_from(&first.info.environment);
    }
    if are_shards {
        info.request = first.info.request.clone();
        info.request.as_object_mut().map(|request| request.shift_remove("shard"));
    }
    let inputs = if are_shards { shared_inputs(context, first) } else { Inputs::new() };
    let mut recording = Recording::start(context, info, &inputs, input.reports.as_deref())?;
    if let Err(error) = copy_results(context, &parts, are_shards, &mut recording) {
        return Err(recording.abandon(error));
    }
    let unfinished: Vec<_> = parts.iter().filter(|part| part.state != RunState::Finished).collect();
    for part in &unfinished {
        context.warn(format!("{} did not finish, so the merged run is incomplete", part.folder.display()));
    }
    let summaries = || parts.iter().filter_map(|part| part.summary.as_ref());
    recording.finish(|summary| {
        summary.cancelled = !unfinished.is_empty();
        summary.finished_at = summaries().map(|part| part.finished_at).max().unwrap_or(summary.started_at);
        summary.duration_ms = summary.finished_at.duration_since(summary.started_at).as_millis_f64();
    })
}

/// The files that the shards read, if this checkout has just those. A later triage compares their versions.
fn shared_inputs(context: &Context, shard: &Run) -> Inputs {
    let found = || {
        let request = serde_json::from_value(shard.info.request.clone()).ok()?;
        let job = super::RunJob::assemble(context, request).ok()?;
        let inputs = job.inputs().ok()?;
        let fingerprint = testpion_store::ContentHash::of(crate::to_json(&inputs).ok()?.to_string());
        if shard.info.fingerprint.as_ref() != Some(&fingerprint) {
            return None;
        }
        let masker = &job.plans.first()?.plan.masker;
        let workspace = context.workspace_if_any()?;
        if let Some(keeper) = Keeper::new(workspace, &inputs, &fingerprint, masker) {
            keeper.keep_rest(workspace);
        }
        Some(inputs)
    };
    found().unwrap_or_default()
}

fn gather(context: &Context, sources: &[String]) -> Result<Vec<Run>> {
    let mut parts = Vec::new();
    for source in sources {
        let path = match context.locate(source) {
            Ok(path) => path,
            Err(missing) => context.runs().get(source).map_err(|_| missing)?.folder,
        };
        let before = parts.len();
        for entry in WalkDir::new(path).max_depth(SEARCH_DEPTH).sort_by_file_name().into_iter().flatten() {
            if entry.file_name() == RESULTS
                && let Some(folder) = entry.path().parent()
            {
                parts.push(Run::open(folder.to_owned())?);
            }
        }
        if parts.len() == before {
            return Err(Error::not_found(format!("{source} holds no {RESULTS}")));
        }
    }
    // A run may be found twice, under `runs/` and as its `--out` copy, and so may an earlier merge of these shards.
    let mut seen = HashSet::new();
    parts.retain(|part| part.id().is_empty() || seen.insert(part.id().to_owned()));
    if parts.iter().any(|part| shard_of(part).is_some()) {
        parts.retain(|part| part.info.trigger != Trigger::Merge);
    }
    parts.sort_by_key(|part| shard_of(part).map(|shard| shard.number));
    Ok(parts)
}

fn shard_of(run: &Run) -> Option<Shard> {
    let request = &run.info.request;
    // A rerun of a shard's failures has only a part of its results.
    if request.get("rerunFailed").is_some() { None } else { request.get("shard")?.as_str()?.parse().ok() }
}

fn require_whole(part: &Run) -> Result<()> {
    if agrees_with_summary(part)? {
        return Ok(());
    }
    let message = format!("the results in {} do not add up to its {SUMMARY}", part.folder.display());
    Err(Error::new(ErrorKind::Conflict, message)
        .hint("They were cut short or mixed up. Upload them again, or run it again."))
}

/// Each shard works out its own part, so shards that saw different tests leave some to nobody.
fn require_same_run(first: &Run, other: &Run) -> Result<()> {
    let (a, b) = (&first.info, &other.info);
    let difference = match first_difference(&a.request, &b.request, &SELECTION) {
        Some(key) => format!("were given different `{key}`"),
        None if a.fingerprint != b.fingerprint => "read different files".to_owned(),
        None => return Ok(()),
    };
    let message =
        format!("the shards in {} and {} {difference}", first.folder.display(), other.folder.display());
    Err(Error::new(ErrorKind::Conflict, message)
        .hint("Run every shard from the same commit, with the same flags."))
}

/// Whether the parts are shards. A missing shard would pass for a green run, so it is refused.
fn check_shards(parts: &[Run]) -> Result<bool> {
    let Some(count) = parts.iter().find_map(shard_of).map(|shard| shard.count) else {
        return match parts.iter().find(|part| part.info.request.get("shard").is_some()) {
            Some(part) => Err(Error::config(format!(
                "{} is a rerun of a shard, not a whole one",
                part.folder.display()
            ))),
            None => Ok(false),
        };
    };
    let mut present = BTreeMap::new();
    for part in parts {
        let place = part.folder.display();
        let Some(shard) = shard_of(part).filter(|shard| shard.count == count) else {
            return Err(Error::config(format!("{place} is not one of {count} shards, as the others are")));
        };
        if let Some(other) = present.insert(shard.number, part) {
            let message =
                format!("both {} and {place} are shard {}/{count}", other.folder.display(), shard.number);
            return Err(Error::config(message).hint("Name only the one that should count."));
        }
    }
    match (1..=count).find(|number| !present.contains_key(number)) {
        Some(missing) => {
            Err(Error::not_found(format!("shard {missing}/{count} is missing ({} found)", present.len()))
                .hint("Run it, or check that its results were uploaded."))
        }
        None => Ok(true),
    }
}

fn copy_results(context: &Context, parts: &[Run], are_shards: bool, recording: &mut Recording) -> Result<()> {
    let mut shared = HashSet::new();
    for part in parts {
        for result in part.stream()? {
            context.check_cancelled()?;
            let result = result?;
            // Every shard runs the suite's setup and teardown; each outcome of theirs counts once.
            let is_shared = are_shards && result.role != Role::Test;
            if is_shared
                && !shared.insert((
                    result.key(),
                    result.environment.clone(),
                    result.role.label(),
                    result.status,
                ))
            {
                continue;
            }
            if result.status.is_failure() {
                recording.add(&result)?
            } else {
                recording.add_quietly(&result)?
            }
        }
    }
    Ok(())
}
