//! Reading a run's record from start to end.

use testpion_format::result::{Summary, TestResult};
use testpion_format::{Result, Tally};
use testpion_operation::{Context, Progress};
use testpion_store::runs::{Run, RunState};

pub(crate) fn find_run(context: &Context, id: Option<&str>) -> Result<Run> {
    context.runs().get(id.unwrap_or("last"))
}

/// Hands each result to `take`, and gives the summary, also of a run that never wrote one.
pub(crate) fn replay(
    context: &Context,
    run: &Run,
    mut take: impl FnMut(&TestResult) -> Result<()>,
) -> Result<Summary> {
    let total = run.summary.as_ref().map(|summary| summary.total);
    let (mut tally, mut last_start) = (Tally::default(), run.info.started_at);
    for (done, result) in (1..).zip(run.stream()?) {
        let result = result?;
        take(&result)?;
        if run.summary.is_none() {
            tally.add(&result);
            last_start = last_start.max(result.started_at);
        }
        if done % 4_096 == 0 {
            context.check_cancelled()?;
            context.report(Progress::Count { done, total });
        }
    }
    Ok(run.summary.clone().unwrap_or_else(|| Summary {
        run_id: run.id().to_owned(),
        name: run.info.name.clone(),
        environment: run.info.environment.clone(),
        started_at: run.info.started_at,
        finished_at: last_start,
        duration_ms: last_start.duration_since(run.info.started_at).as_secs_f64() * 1_000.0,
        // Part of a run must never read as a pass.
        cancelled: run.state != RunState::Finished,
        ..tally.summary()
    }))
}
