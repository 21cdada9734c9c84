//! Triage in a workspace: what `testpion-triage` needs to know from runs, files and baselines, what a model is
//! asked about it, and what is kept beside the run.
//!
//! Nothing here sends a request to an API. Experiments go through a [`experiments::Rerun`] that the caller gives.

pub mod attempt;
pub mod baselines;
pub mod corrections;
pub mod definitions;
mod evidence;
pub mod experiments;
pub mod explain;
mod fixes;
pub mod flaky;
pub mod ingest;
pub mod outcome;
pub mod overview;
mod records;
mod specs;
pub mod summary;

use testpion_format::{Error, Result};
use testpion_operation::{Context, ItemRef};
use testpion_store::runs::{Run, RunState};

/// The run that `item` names, by its reference or its id alone. `last` is the newest finished run with failures.
pub fn failed_run(context: &Context, item: Option<&ItemRef>) -> Result<Run> {
    let id = match item {
        Some(ItemRef::Run { id, .. }) => id.clone(),
        Some(other) => other.to_string(),
        None => "last".to_owned(),
    };
    let listed = "`testpion history` lists the runs.";
    if id == "last" {
        let newest = context.runs().newest(|run| run.state == RunState::Finished && run.has_failures())?;
        return newest.ok_or_else(|| Error::not_found("No finished run has failures").hint(listed));
    }
    let run = context.runs().get(&id)?;
    if !run.summary_so_far()?.has_failures() {
        return Err(Error::not_found(format!("Run {id} has no failures to triage")).hint(listed));
    }
    Ok(run)
}
