//! The timeline of one flow's run.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::result::Summary;
use testpion_format::{Error, Result, Tally};
use testpion_operation::Context;
use testpion_report::{Timeline, TimelineBuilder, timeline_page};
use testpion_store::runs::Run;

use crate::replay::{find_run, replay};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct FlowReportInput {
    /// The test file.
    pub file: String,
    /// A run's id. The latest run of the file when left out.
    #[serde(default)]
    pub run: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FlowReportOutput {
    /// Of the file's steps only.
    pub summary: Summary,
    pub timeline: Timeline,
}

impl FlowReportOutput {
    pub fn save_html(&self, path: &Path) -> Result<()> {
        let page = timeline_page(&self.summary, &self.timeline);
        testpion_store::replace_file(path, page.map_err(|error| Error::io("write", path, error))?)
    }
}

pub fn flow_report(context: &Context, input: FlowReportInput) -> Result<FlowReportOutput> {
    let path = context.locate(&input.file)?;
    let file = path.strip_prefix(context.root()).unwrap_or(&path).to_string_lossy().replace('\\', "/");
    let run_id = match input.run {
        Some(id) => id,
        None => latest_run_of(context, &file)?,
    };
    let (summary, timeline) = of_run(context, &find_run(context, Some(&run_id))?, Some(&file))?;
    if timeline.bars.is_empty() && timeline.skipped == 0 {
        return Err(Error::not_found(format!("the run {} has no step of {file}", summary.run_id)));
    }
    Ok(FlowReportOutput { summary, timeline })
}

fn latest_run_of(context: &Context, file: &str) -> Result<String> {
    let latest = context.runs().history()?.latest(Some(file))?;
    let newest = latest.into_iter().map(|(_, entry)| entry).max_by_key(|entry| entry.started_at);
    newest.map(|entry| entry.run_id).ok_or_else(|| {
        Error::not_found(format!("{file} has not run yet"))
            .hint(format!("Run it with `testpion test {file}`."))
    })
}

/// The timeline of the whole run, or of one file's steps with a summary of those alone.
pub(super) fn of_run(context: &Context, run: &Run, file: Option<&str>) -> Result<(Summary, Timeline)> {
    let (mut builder, mut tally) = (TimelineBuilder::default(), Tally::default());
    let whole = replay(context, run, |result| {
        if file.is_none_or(|file| file == result.file) {
            builder.add(result);
            tally.add(result);
        } else {
            builder.pass_over();
        }
        Ok(())
    })?;
    let timeline = builder.build();
    let Some(file) = file else { return Ok((whole, timeline)) };
    let Summary { run_id, started_at, finished_at, environment, cancelled, .. } = whole;
    let (name, duration_ms) = (file.to_owned(), timeline.total_ms);
    let summary = Summary {
        run_id,
        name,
        started_at,
        finished_at,
        duration_ms,
        environment,
        cancelled,
        ..tally.summary()
    };
    Ok((summary, timeline))
}
