//! Fuzzing a running API from its definition, and what is done with the findings.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_contracts::source::Source;
use testpion_format::{Error, Map, Result};
pub use testpion_fuzz::replay::Replayed;
pub use testpion_fuzz::stored::{DefinitionInput, FindingsInput, SavedFindings};
pub use testpion_fuzz::{
    Finding, FindingStep, FuzzReport, OperationReport, OperationState, Phase, Verdict, markdown,
};
use testpion_fuzz::{Fuzz, Options, accepted, aim, stored};
use testpion_report::Format;
use testpion_runner::{Control, Plan};
use testpion_store::runs::{Inputs, RunInfo};

use crate::run::{EnvironmentPlan, HttpOptions, Recording, RunOutput};
use crate::{Context, Progress, Registered, operations};

pub fn tools() -> Vec<Registered> {
    vec![Registered::of::<FuzzApi>(), Registered::of::<ReplayFinding>(), Registered::of::<SaveFindings>()]
}

operations! {
    /// Copy a fuzz run's record, reports and findings to a folder that the user named.
    CopyFuzzRun: Replace, self::copy_fuzz_run((FuzzOutput, PathBuf)) -> FuzzOutput;

    /// Fuzz a running API from its OpenAPI definition: boundaries, hard values, sequences and access. It changes
    /// only records that it creates. Each finding is reproduced, and has its shortest sequence and a test.
    FuzzApi: Network, self::api_fuzz(FuzzInput) -> FuzzOutput, asks fuzz_question;

    /// Send a fuzz finding's sequence again, on new records, and say whether its fault is still there.
    ReplayFinding: Network, self::replay_finding(ReplayInput) -> Replayed, asks replay_question;

    /// Write fuzz findings as test files under tests/fuzz, which fail until the faults are fixed.
    SaveFindings: Write, stored::save_findings_as_tests(FindingsInput) -> SavedFindings;

    /// Add fuzz findings to those that fail no run.
    AcceptFindings: Write, stored::accept_findings(FindingsInput) -> usize;

    /// Let accepted fuzz findings fail runs again.
    ReopenFindings: Write, stored::reopen_findings(FindingsInput) -> usize;

    /// The latest fuzz run of a definition.
    LastFuzzRun: Read, stored::last_fuzz_run(DefinitionInput) -> Option<FuzzReport>;
}

/// Which server is sent to, and as whom.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Server {
    /// Default: the variable baseUrl, else the definition's server.
    pub base_url: Option<String>,
    /// The environment's name or id. One that is marked as production is refused.
    pub environment: Option<String>,
    /// Variables that outrank the environment's and the files', such as accessToken and otherAccessToken.
    pub variables: Map,
    /// Allows a host that is not on this computer or its private network.
    pub allow_remote: bool,
    #[schemars(skip)]
    #[serde(skip)]
    pub http: HttpOptions,
}

/// The definition to fuzz, the server to try it on, and the bounds of the search.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FuzzInput {
    /// The definition's path.
    pub spec: String,
    #[serde(flatten)]
    pub server: Server,
    /// Only these, each as "POST /pets", an operation's id, a path or a tag.
    pub operations: Vec<String>,
    /// Repeats an earlier run.
    pub seed: Option<u64>,
    /// Goes on with random requests for this long. Default: it stops when it has tried everything once.
    pub duration_ms: Option<u64>,
    /// The most cases for one operation. Default: 400.
    pub max: Option<usize>,
    /// One part of the operations, such as 2/5.
    pub shard: Option<String>,
    /// Lists what would be fuzzed and what is left out, and sends nothing.
    pub dry_run: bool,
    #[serde(skip)]
    pub reports: Option<Vec<Format>>,
    /// Gets the report so far, a few times a second.
    #[serde(skip)]
    pub watch: Option<Arc<dyn Fn(FuzzReport) + Send + Sync>>,
}

/// The findings and, unless nothing was sent, the run that records them.
#[derive(Clone, Debug, Serialize)]
pub struct FuzzOutput {
    #[serde(flatten)]
    pub report: FuzzReport,
    /// Nothing for a dry run.
    #[serde(flatten)]
    pub run: Option<RunOutput>,
}

fn copy_fuzz_run(_: &Context, (mut output, folder): (FuzzOutput, PathBuf)) -> Result<FuzzOutput> {
    if let Some(run) = &mut output.run {
        run.copy_to(&folder)?;
    }
    stored::write(&folder, &output.report)?;
    Ok(output)
}

impl Server {
    /// A plan that has passed the guards, with `baseUrl` set, and that address.
    pub(crate) fn plan(&self, context: &Context, fallback_url: &str) -> Result<(Plan, String)> {
        let mut planned = EnvironmentPlan::new(context, self.environment.as_deref())?;
        planned.use_http(context, &self.http)?;
        planned.hide_sensitive(&self.variables);
        planned.plan.variables.run.clone_from(&self.variables);
        let url =
            aim::at_server(&mut planned.plan, self.base_url.as_deref(), fallback_url, self.allow_remote)?;
        Ok((planned.plan, url))
    }

    /// An agent cannot allow a remote host by itself.
    pub(crate) fn question(&self, context: &Context, fallback_url: &str) -> Option<String> {
        let url = self.plan(context, fallback_url).map_or("a remote host".to_owned(), |(_, url)| url);
        self.allow_remote
            .then(|| format!("Send many unusual requests to {url}, and create and delete records there?"))
    }
}

fn fuzz_question(context: &Context, input: &FuzzInput) -> Option<String> {
    let api = Source::file(context, &input.spec).and_then(|source| source.api(context));
    input.server.question(context, api.as_ref().map_or("", |api| api.base_url()))
}

fn api_fuzz(context: &Context, input: FuzzInput) -> Result<FuzzOutput> {
    if input.spec.contains("://") {
        return Err(
            Error::config("a definition cannot be read from a URL").hint("Download it, and name the file.")
        );
    }
    let source = Source::file(context, &input.spec)?;
    let api = source.api(context)?;
    let (plan, base_url) = input.server.plan(context, api.base_url())?;
    let options = Options {
        definition: source.path.clone(),
        text: source.read(&source.path)?,
        base_url,
        operations: input.operations,
        shard: input.shard.as_deref().map(str::parse).transpose()?,
        seed: input.seed,
        duration: input.duration_ms.map(Duration::from_millis),
        max_cases: input.max.unwrap_or(400).max(1),
        accepted: accepted::ids(context)?,
    };
    let fuzz = Fuzz::new(api, &plan, options)?;
    if input.dry_run {
        return Ok(FuzzOutput { report: fuzz.preview(), run: None });
    }
    let environment = plan.environment.name.clone();
    let info = RunInfo { environment, ..RunInfo::new(stored::run_name(&source.path), context.trigger()) };
    let mut recording = Recording::start(context, info, &Inputs::new(), input.reports.as_deref())?;
    let checkpoint = stored::checkpoint(recording.folder());
    let fuzzed = fuzz.run(context, plan, &|report| {
        checkpoint.keep(&report);
        context.report(Progress::Stage(&report.progress()));
        if let Some(watch) = &input.watch {
            watch(report);
        }
    });
    let fuzzed = match fuzzed {
        Ok(fuzzed) => fuzzed,
        Err(error) => return Err(recording.abandon(error)),
    };
    let report = FuzzReport { run_id: recording.id().to_owned(), ..fuzzed.report };
    let unsaved = |error: Error| error.hint(format!("The run itself ended with {}.", report.totals()));
    stored::write(recording.folder(), &report).map_err(unsaved)?;
    for result in &fuzzed.results {
        recording.add_quietly(result).map_err(unsaved)?;
    }
    let run = recording.finish(|summary| summary.cancelled = report.stopped.is_some()).map_err(unsaved)?;
    Ok(FuzzOutput { report, run: Some(run) })
}

/// One finding of an earlier run, and the server to send its requests to again.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ReplayInput {
    /// The id of a fuzz run, or `last`.
    pub run: String,
    pub finding: String,
    #[serde(flatten)]
    pub server: Server,
}

fn replay_question(context: &Context, input: &ReplayInput) -> Option<String> {
    input.server.question(context, &stored::read(context, &input.run).unwrap_or_default().base_url)
}

fn replay_finding(context: &Context, ReplayInput { run, finding, server }: ReplayInput) -> Result<Replayed> {
    let report = stored::read(context, &run)?;
    let chosen = FindingsInput { run, findings: vec![finding] }.chosen(&report)?;
    let (plan, _) = server.plan(context, &report.base_url)?;
    testpion_fuzz::replay::replay(chosen[0], plan, &Control::with_cancel(context.cancel.clone()))
}
