//! Another test file, run as one step.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use testpion_checks::Subject;
use testpion_format::result::{CheckResult, Role, Status};
use testpion_format::step::block::{Scope, SubFlow};
use testpion_format::{Error, Map, Result, Value, template};
use testpion_script::Dialect;

use super::{Attempt, Report};
use crate::load::{Source, Unit, normalize};
use crate::run::Run;
use crate::schedule::{Options, Output, schedule};
use crate::variables::{FileVariables, StepVariables};

pub const MAX_DEPTH: usize = 5;
/// A sub-flow's result holds this many of its steps, and any that failed up to twice that.
const KEPT_STEPS: usize = 100;

/// The file that a `flow` step names: beside the calling file, else in `tests/`, else from the root.
pub fn find(run: &Run, folder: &Path, file: &str) -> Result<PathBuf> {
    let root = &run.plan.root;
    let is_known = |path: &PathBuf| {
        run.files.sources.lock().contains_key(path)
            || path.is_file()
            || run.plan.texts.contains_key(&crate::relative_path(root, path))
    };
    let places = [folder.join(file), root.join("tests").join(file), root.join(file)];
    places
        .iter()
        .map(|path| normalize(path))
        .find(is_known)
        .ok_or_else(|| Error::not_found(format!("the flow {file} is neither beside this file nor in tests/")))
}

pub async fn run(flow: &SubFlow, attempt: &Attempt<'_>, report: &mut Report) -> Result<()> {
    let task = attempt.task;
    let path = find(task.run, attempt.folder, &template::text(&flow.file, &*attempt.variables)?)?;
    let linked = task.run.linked(path).await?;
    let source = &linked.source;
    let callers: Arc<[String]> = task.callers.iter().chain([&task.source.name]).cloned().collect();
    let chain = || format!("{} → {}", callers.join(" → "), source.name);
    if callers.contains(&source.name) {
        return Err(Error::config(format!("a flow cannot run itself: {}", chain())));
    }
    if callers.len() > MAX_DEPTH {
        return Err(Error::config(format!("flows nest deeper than {MAX_DEPTH} levels: {}", chain())));
    }
    if source.steps().is_empty() {
        return Err(Error::config(format!("the flow {} has no steps", source.name)));
    }
    let units = linked.units(&inner_variables(flow, source, attempt)?);

    let cancel = task.cancel.child_token();
    let options = Options {
        workers: 1,
        rows: 1,
        bail: false,
        stop: None,
        cancel: cancel.clone(),
        callers,
        is_clean_up: task.is_clean_up,
    };
    let mut returned = Ok(Map::new());
    let mut output = |output| match output {
        Output::Report(step) => add_step(report, *step),
        Output::Ended(unit) if Arc::ptr_eq(&unit.source, source) => {
            task.variables.own.absorb_secrets(&unit.variables.own);
            returned = output_of(&unit);
        }
        _ => {}
    };
    // The flow is cancelled, never dropped, so that its finally steps still run.
    let deadline = async {
        match task.timeout() {
            Some(timeout) => tokio::time::sleep(timeout.into()).await,
            None => std::future::pending().await,
        }
        cancel.cancel();
        std::future::pending().await
    };
    let has_failed = tokio::select! {
        has_failed = schedule(task.run, futures::stream::iter([units]), options, &mut output) => has_failed,
        never = deadline => never,
    };
    if task.cancel.is_cancelled() {
        return Err(Error::cancelled());
    }
    if cancel.is_cancelled() {
        return Err(attempt.timed_out());
    }
    if has_failed {
        return Ok(());
    }
    let returned = returned?;
    for (name, value) in &returned {
        attempt.set(Scope::Run, name, value.clone(), false, report);
    }
    let body = Value::Object(returned);
    report.subject = Some(Arc::new(Subject::from_value(&body)));
    report.result.output = Some(body);
    attempt.examine(report).await
}

/// The flow sees its inputs first, then its own defaults, then what its caller has produced.
fn inner_variables(flow: &SubFlow, source: &Source, attempt: &Attempt) -> Result<FileVariables> {
    let Value::Object(inputs) = template::value(&flow.inputs.clone().into(), &*attempt.variables)? else {
        return Err(Error::config("`inputs` is a map of names to values"));
    };
    let mut required =
        source.file.expose.iter().flat_map(|expose| &expose.inputs).filter(|input| input.required);
    if let Some(input) = required.find(|input| !inputs.contains_key(&input.name) && input.default.is_none()) {
        return Err(Error::config(format!("{} needs the input `{}`", source.name, input.name)));
    }
    Ok(attempt.variables.file.for_sub_flow(inputs, &source.defaults))
}

fn add_step(report: &mut Report, step: Report) {
    let mut step = report.adopt(step);
    step.role = Role::Test;
    let result = &mut report.result;
    super::add_usage(result, &step);
    result.metadata.cookies.extend(step.metadata.cookies.iter().cloned());
    let kept = result.metadata.steps.len();
    if kept < KEPT_STEPS
        || (step.status.is_failure() && (kept < 2 * KEPT_STEPS || result.failed_checks().next().is_none()))
    {
        if step.status != Status::Skipped {
            let problem = if step.status.is_failure() { step.problem() } else { None };
            result.checks.push(CheckResult::new(
                "flow",
                &step.name,
                problem.is_none() && !step.status.is_failure(),
                problem.unwrap_or_default(),
            ));
        }
        result.metadata.steps.push(step);
    }
}

/// The file's `output` or, without one, the values that it produced.
fn output_of(unit: &Unit) -> Result<Map> {
    let Some(output) = &unit.source.file.output else { return Ok(unit.variables.own.to_map()) };
    let variables = StepVariables::new(unit.variables.clone(), &Map::new(), None, Dialect::Native);
    let filled = |(name, written): (&String, &Value)| {
        let value = template::value(written, &variables);
        Ok((
            name.clone(),
            value.map_err(|error| error.context(format!("the output `{name}` of {}", unit.source.name)))?,
        ))
    };
    output.iter().map(filled).collect()
}

/// What a file that ran on its own returns. A value that could not be worked out is null.
pub fn masked_output(run: &Run, unit: &Unit) -> Map {
    let variables = StepVariables::new(unit.variables.clone(), &Map::new(), None, Dialect::Native);
    let filled = |(name, written): (&String, &Value)| {
        (name.clone(), template::value(written, &variables).unwrap_or_default())
    };
    let output = unit.source.file.output.iter().flatten().map(filled).collect();
    crate::record::masked_map(&run.plan.masker, &unit.variables.secrets(), output)
}
