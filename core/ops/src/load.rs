//! Load tests: from a request to a plan, and from the figures to a recorded run.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use testpion_format::load::{Ending, LoadResult};
use testpion_format::result::Role;
use testpion_format::{Error, Map, Result};
pub use testpion_load::history::{HistoryInput, LoadRunId, PastLoad};
pub use testpion_load::saved::{SavedLoadTest, SavedName};
pub use testpion_load::{LoadPlan, LoadTest, Model, Profile, Reach, Stage, Target, check_thresholds};
use testpion_load::{LoadRun, Settings, history, saved, shards, verdicts_as_results};
use testpion_report::Format;
use testpion_store::Commit;
use testpion_store::runs::{Inputs, Run, RunInfo, Trigger};

use crate::collections::CollectionRequest;
use crate::run::{DataRequest, HttpOptions, MergeInput, Recording, RunJob, RunOutput, RunRequest};
use crate::{Context, Registered, Surface, operations};

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    vec![Registered::of::<RunLoadTest>(), Registered::of::<LoadHistory>()]
}

operations! {
    /// Put load on a local URL, test file, collection or gRPC method, with at most 50 users for at most
    /// 60 s. Returns throughput, latency percentiles in ms, errors and the verdict of each threshold.
    RunLoadTest: Network, self::load_test(LoadRequest) -> RunOutput;

    /// Check a load test, and say what it would send to which hosts.
    PlanLoadTest: Read, self::plan_load_test(LoadRequest) -> LoadPlan;

    /// List the latest load tests, with their throughput, percentiles and verdicts.
    LoadHistory: Read, history::load_history(HistoryInput) -> Vec<PastLoad>;

    /// Read all the figures of one load test.
    GetLoadResult: Read, history::get_load_result(LoadRunId) -> LoadResult;

    /// List the saved load tests.
    ListLoadTests: Read, saved::list_load_tests() -> Vec<SavedLoadTest>;

    /// Read a saved load test.
    GetLoadTest: Read, saved::get_load_test(SavedName) -> SavedLoadTest;

    /// Save a load test in the workspace's library. Returns its id.
    SaveLoadTest: Write, saved::save_load_test(SavedLoadTest) -> (String, Commit);

    /// Delete a saved load test. Its runs stay.
    DeleteLoadTest: Replace, saved::delete_load_test(SavedName) -> Commit;
}

/// A load test with what belongs to one run of it. Only a person's own front end can set the skipped fields.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadRequest {
    /// A saved load test's name or id. The other arguments replace what it says.
    pub saved: Option<String>,
    #[serde(flatten)]
    pub test: LoadTest,
    /// The environment's name or id.
    pub environment: Option<String>,
    /// Variables that outrank the environment's and the files'.
    pub variables: Map,
    /// The timeout of steps that set none.
    pub timeout_ms: Option<u64>,
    /// The run's name in lists and reports.
    pub name: Option<String>,
    /// The saved test that `test` is an edited copy of.
    #[serde(skip)]
    pub saved_id: Option<String>,
    #[serde(skip)]
    pub shard: Option<String>,
    #[serde(skip)]
    pub start_at: Option<Timestamp>,
    /// Default: only local hosts.
    #[serde(skip)]
    pub reach: Option<Reach>,
    #[serde(skip)]
    pub http: HttpOptions,
    #[serde(skip)]
    pub reports: Option<Vec<Format>>,
}

fn prepare(context: &Context, request: LoadRequest) -> Result<(LoadRun, Trigger)> {
    let LoadRequest { mut test, mut name, mut saved_id, .. } = request;
    if let Some(wanted) = request.saved {
        let saved = saved::get_load_test(context, SavedName { name: wanted })?;
        test = saved.data.overlaid(&test)?;
        name = name.or(Some(saved.name));
        saved_id = Some(saved.id);
    }
    let filled = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    let mut asked = RunRequest {
        environment: request.environment,
        variables: request.variables,
        timeout_ms: request.timeout_ms,
        http: request.http,
        data: filled(&test.data).map(|source| DataRequest { source: Some(source), ..DataRequest::default() }),
        ..RunRequest::default()
    };
    match test.target()? {
        Target::TestFile => asked.paths = vec![test.test_file.clone()],
        Target::Collection => {
            let folders = Vec::from_iter(filled(&test.folder_id));
            asked.collection =
                Some(CollectionRequest { folders, ..CollectionRequest::of(&test.collection_id) });
        }
        // Its one step stands in no file, and takes the place of these.
        Target::Url | Target::Grpc => asked.paths = vec![".".to_owned()],
    }
    let mut job = RunJob::assemble(context, asked)?;
    let planned = job.plans.pop().ok_or_else(|| Error::config("there is nothing to load"))?;
    let settings = Settings {
        name,
        saved_id,
        shard: request.shard.as_deref().map(str::parse).transpose()?,
        start_at: request.start_at,
        reach: request.reach.unwrap_or_else(Reach::local),
    };
    Ok((LoadRun::prepare(context, test, settings, planned.plan, planned.name)?, job.trigger))
}

fn plan_load_test(context: &Context, request: LoadRequest) -> Result<LoadPlan> {
    Ok(prepare(context, request)?.0.plan)
}

fn load_test(context: &Context, request: LoadRequest) -> Result<RunOutput> {
    let formats = request.reports.clone();
    let (run, trigger) = prepare(context, request)?;
    run.check_hosts()?;
    let info = RunInfo {
        environment: run.plan.environment.clone(),
        is_load_test: true,
        ..RunInfo::new(format!("Load: {}", run.plan.name), trigger)
    };
    let mut recording = Recording::start(context, info, &Inputs::new(), formats.as_deref())?;
    let folder = recording.folder().to_owned();
    let mut written: Result<()> = Ok(());
    let load = run.run(context, &folder, &mut |result| written = written.clone().and(recording.add(&result)));
    let mut output = match written.and(load) {
        Ok(load) => {
            let figures = figures_in_brief(&load);
            record(recording, load).map_err(|error| error.hint(figures))?
        }
        Err(error) => return Err(recording.abandon(error)),
    };
    if let (Surface::Mcp, Some(load)) = (context.surface, &mut output.load) {
        load.examples.clear();
    }
    Ok(output)
}

/// What a test measured is worth having even when the disk has no room for it.
fn figures_in_brief(load: &LoadResult) -> String {
    let facts = testpion_report::load::headline(load).into_iter();
    let facts: Vec<_> = facts.map(|fact| format!("{} {}", fact.label, fact.value)).collect();
    format!("The test itself {}: {}.", if load.passed { "passed" } else { "did not pass" }, facts.join(", "))
}

fn record(mut recording: Recording, mut load: LoadResult) -> Result<RunOutput> {
    for result in verdicts_as_results(&load) {
        recording.add_quietly(&result)?;
    }
    recording.set_load(&mut load)?;
    let run = recording.finish(|summary| {
        summary.cancelled = load.ending == Ending::Stopped;
        summary.latency = load.latency;
        summary.duration_ms = summary.duration_ms.max(load.elapsed_sec * 1e3);
    })?;
    Ok(RunOutput { load: Some(load.into()), nothing_ran: false, ..run })
}

/// Joins the shards of a load test.
pub(crate) fn merge(context: &Context, parts: &[Run], input: MergeInput) -> Result<RunOutput> {
    let mut load = shards::merge(parts)?;
    load.name = input.name.unwrap_or(load.name);
    let info = RunInfo {
        environment: load.environment.clone(),
        started_at: load.started_at,
        is_load_test: true,
        ..RunInfo::new(format!("Load: {}", load.name), Trigger::Merge)
    };
    let mut recording = Recording::start(context, info, &Inputs::new(), input.reports.as_deref())?;
    for part in parts {
        for result in part.stream()? {
            let result = result?;
            if result.role == Role::Teardown && result.status.is_failure() {
                recording.add(&result)?;
            }
        }
    }
    record(recording, load)
}
