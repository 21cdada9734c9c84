//! Baselines under `baselines/`, and comparing a run with one or with another run.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::{Error, ErrorKind, Result, words};
use testpion_operation::Context;
use testpion_store::runs::{Run, RunState};
use testpion_store::{Change, Workspace, json_text, replace_file};
use testpion_triage::baseline::{Baseline, Comparison, VERSION};
use testpion_triage::edits::Steps;

use crate::definitions;

const FOLDER: &str = "baselines";
/// In a run's folder: the name of the baseline that it was compared with.
const CHOSEN: &str = "baseline.v1.txt";
const USUAL_LIMIT: usize = 100;

fn path(name: &str) -> Result<String> {
    let slug = words::slug(name.trim_end_matches(".json").trim_start_matches("baselines/"));
    if slug.is_empty() {
        return Err(Error::config(format!("\"{name}\" cannot name a baseline"))
            .hint("Use letters or digits, such as main."));
    }
    Ok(format!("{FOLDER}/{slug}.json"))
}

/// The names of the workspace's baselines.
pub fn list_baselines(context: &Context) -> Result<Vec<String>> {
    let paths = context.workspace()?.list(FOLDER, ".json")?;
    Ok(paths.iter().map(|path| testpion_format::file::stem(path).to_owned()).collect())
}

fn read_if_present(workspace: &Workspace, name: &str) -> Result<Option<Baseline>> {
    let Some(file) = workspace.read_if_present(&path(name)?)? else { return Ok(None) };
    let unreadable = |error: serde_json::Error| {
        let message = format!("this is not a baseline: {error}");
        Error::parse(message)
            .at(error.line() as u32, error.column() as u32)
            .in_file(&file.path)
            .hint("Delete it, and save the baseline again.")
    };
    let baseline: Baseline = serde_json::from_str(&file.text).map_err(unreadable)?;
    if baseline.version > VERSION {
        return Err(
            Error::new(ErrorKind::Unsupported, "a newer testpion wrote this baseline").in_file(&file.path)
        );
    }
    Ok(Some(baseline))
}

/// The baseline of this name. Its absence is an error that lists the others.
pub fn read(context: &Context, name: &str) -> Result<Baseline> {
    read_if_present(context.workspace()?, name)?.ok_or_else(|| {
        let known = list_baselines(context).unwrap_or_default();
        let others = if known.is_empty() {
            String::new()
        } else {
            format!("The baselines are {}. ", known.join(", "))
        };
        Error::not_found(format!("there is no baseline \"{name}\""))
            .hint(format!("{others}A run with --save-baseline makes one."))
    })
}

/// The baseline that the run was compared with, else the newest one of its environment.
pub(crate) fn of_run(context: &Context, run: &Run) -> Option<Baseline> {
    let workspace = context.workspace_if_any()?;
    if let Ok(name) = std::fs::read_to_string(run.folder.join(CHOSEN)) {
        return read_if_present(workspace, &name).ok()?;
    }
    let all = list_baselines(context)
        .ok()?
        .into_iter()
        .filter_map(|name| read_if_present(workspace, &name).ok()?);
    all.filter(|baseline| {
        baseline.environment == run.info.environment && baseline.created_at < run.info.started_at
    })
    .max_by_key(|baseline| baseline.created_at)
}

fn standings(context: &Context, run: &Run, with_passes: bool) -> Result<Baseline> {
    let mut baseline = Baseline {
        version: VERSION,
        created_at: run.info.started_at,
        run_id: run.id().to_owned(),
        environment: run.info.environment.clone(),
        ..Baseline::default()
    };
    for result in run.stream()? {
        baseline.add(&result?, with_passes);
        context.check_cancelled()?;
    }
    Ok(baseline)
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveBaselineInput {
    /// Such as main. One of that name is replaced.
    pub name: String,
    /// The run's id. Default: the newest finished run.
    #[serde(default)]
    pub run: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SavedBaseline {
    pub path: String,
    pub tests: usize,
    /// False when the file already said the same.
    pub changed: bool,
}

pub fn save_baseline(context: &Context, input: SaveBaselineInput) -> Result<SavedBaseline> {
    let (workspace, path) = (context.workspace()?, path(&input.name)?);
    let run = context.runs().get(input.run.as_deref().unwrap_or("last"))?;
    if run.state != RunState::Finished {
        return Err(Error::config(format!(
            "{} did not run to its end, so it cannot be a baseline",
            run.id()
        )));
    }
    let mut baseline = Baseline { name: input.name.clone(), ..standings(context, &run, true)? };
    let (inputs, masker) = (run.inputs()?, context.masker()?);
    let mut files: HashMap<String, Option<Steps>> = HashMap::new();
    for (key, test) in &mut baseline.tests {
        let Some(((file, id), pass)) = key.split_once('#').zip(test.last_pass.as_mut()) else { continue };
        let digest = || {
            Some(
                Steps::of(&definitions::version(workspace, file, inputs.get(file)?, &masker)?, file)?
                    .digest(),
            )
        };
        pass.definition = files
            .entry(file.to_owned())
            .or_insert_with(digest)
            .as_ref()
            .and_then(|steps| steps.get(id))
            .cloned();
    }
    let old = read_if_present(workspace, &input.name)?;
    if let Some(old) = &old {
        baseline.steady(old);
    }
    let tests = |baseline: &Baseline| json_text(&baseline.tests);
    let changed = old.as_ref().map(tests).transpose()? != Some(tests(&baseline)?);
    if changed {
        workspace.commit(
            &format!("Save the baseline {}", input.name),
            [Change::overwrite(&path, json_text(&baseline)?)],
        )?;
    }
    Ok(SavedBaseline { path, tests: baseline.tests.len(), changed })
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CompareInput {
    /// A run's id or a baseline's name. Default: the run of the same name and environment before `after`.
    pub before: Option<String>,
    /// A run's id. Default: the newest finished run.
    pub after: Option<String>,
    /// The most tests in each list. Default: 100.
    pub limit: Option<usize>,
}

/// A comparison, and what was compared.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunComparison {
    /// A run's id or a baseline's name.
    pub before: String,
    pub is_baseline: bool,
    pub before_started_at: testpion_format::result::Timestamp,
    pub after: String,
    /// Counts every test, also those that `limit` leaves out of the lists.
    pub summary: String,
    #[serde(flatten)]
    pub tests: Comparison,
}

pub fn compare_runs(context: &Context, input: CompareInput) -> Result<RunComparison> {
    let runs = context.runs();
    let after = runs.get(input.after.as_deref().unwrap_or("last"))?;
    let is_earlier = |run: &Run| {
        run.state == RunState::Finished
            && run.info.started_at < after.info.started_at
            && (&run.info.name, &run.info.environment) == (&after.info.name, &after.info.environment)
    };
    let before = match input.before.as_deref().map(|wanted| (wanted, runs.get(wanted))) {
        Some((_, Ok(run))) => standings(context, &run, false)?,
        Some((wanted, Err(error))) if wanted.starts_with("run-") || context.workspace_if_any().is_none() => {
            return Err(error);
        }
        Some((wanted, Err(_))) => Baseline { name: wanted.to_owned(), ..read(context, wanted)? },
        None => {
            let none = || {
                Error::not_found(format!("no earlier run of \"{}\" is on record", after.info.name))
                    .hint("Name the run or the baseline to compare with.")
            };
            standings(context, &runs.newest(is_earlier)?.ok_or_else(none)?, false)?
        }
    };
    Ok(compare(&before, &standings(context, &after, false)?, input.limit))
}

fn compare(before: &Baseline, after: &Baseline, limit: Option<usize>) -> RunComparison {
    let mut tests = Comparison::between(before, after);
    let (summary, is_baseline) = (tests.counts(), !before.name.is_empty());
    tests.truncate(limit.unwrap_or(USUAL_LIMIT).max(1));
    let name = if is_baseline { &before.name } else { &before.run_id };
    RunComparison {
        before: name.clone(),
        is_baseline,
        before_started_at: before.created_at,
        after: after.run_id.clone(),
        summary,
        tests,
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UseBaselineInput {
    pub name: String,
    pub run: String,
}

/// Compares the run with the baseline, and notes it beside the run for a later triage.
pub fn use_baseline(context: &Context, input: UseBaselineInput) -> Result<RunComparison> {
    let (run, baseline) = (context.runs().get(&input.run)?, read(context, &input.name)?);
    replace_file(&run.folder.join(CHOSEN), &input.name)?;
    Ok(compare(&Baseline { name: input.name, ..baseline }, &standings(context, &run, false)?, None))
}
