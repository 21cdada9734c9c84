//! Recording another framework's JUnit report as a run.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use testpion_format::result::{TestResult, Timestamp};
use testpion_format::{Error, Result};
use testpion_privacy::Masker;
use testpion_store::runs::{Inputs, Run, RunInfo, Trigger};
use testpion_triage::foreign::junit;

use crate::generate::locate;
use crate::run::{EnvironmentPlan, Recording, RunOutput};
use crate::{Context, Effect, Operation};

/// In the run's folder: the path of the code that the tests ran from.
const CHECKOUT: &str = "checkout.v1.txt";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct IngestInput {
    /// JUnit XML files, or folders of them. Together they are one run.
    pub reports: Vec<String>,
    /// The folder that the tests ran from. Only a failure summary reads it, and only when that is switched on.
    pub checkout: Option<String>,
    /// The run's name. Default: the first report's.
    pub name: Option<String>,
    /// The environment that the tests ran in, as a label.
    pub environment: Option<String>,
}

pub struct Ingest;

impl Operation for Ingest {
    const NAME: &'static str = "ingest_junit";
    const DESCRIPTION: &'static str = "Record JUnit XML from pytest, Go, Jest, Vitest, Behave or another framework \
        as a run, so that history, flaky detection and triage work on it.";
    const EFFECT: Effect = Effect::Write;
    type Input = IngestInput;
    type Output = RunOutput;

    fn run(context: &Context, input: IngestInput) -> Result<RunOutput> {
        let files = report_files(context, &input.reports)?;
        let checkout = input.checkout.as_deref().map(|folder| locate(context, folder)).transpose()?;
        if let Some(file) = checkout.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Error::config(format!("the checkout {} is not a folder", file.display())));
        }
        // Half a report must not become a run, so each is read through once before any is recorded.
        let mut duration_ms = 0.0;
        for file in &files {
            read(file, &mut |result| {
                duration_ms += result.duration_ms;
                context.check_cancelled()
            })?;
        }
        let known = input
            .environment
            .as_deref()
            .filter(|name| context.workspace().is_ok_and(|own| own.environment(name).is_ok()));
        let masker = EnvironmentPlan::new(context, known)?.plan.masker;
        let first_name = || {
            input
                .reports
                .first()
                .and_then(|report| Path::new(report).file_name())
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let info = RunInfo {
            environment: input.environment,
            ..RunInfo::new(input.name.unwrap_or_else(first_name), Trigger::Import)
        };
        let mut recording = Recording::start(context, info, &Inputs::new(), None)?;
        let mut record = |mut result: TestResult| {
            mask(&masker, &mut result);
            recording.add(&result)
        };
        if let Err(error) = files.iter().try_for_each(|file| read(file, &mut record)) {
            return Err(recording.abandon(error));
        }
        let output = recording.finish(|summary| summary.duration_ms = duration_ms)?;
        if let Some(checkout) = checkout {
            let path = output.out_dir.join(CHECKOUT);
            std::fs::write(&path, &*checkout.to_string_lossy())
                .map_err(|error| Error::io("write", &path, error))?;
        }
        Ok(output)
    }
}

/// The checkout that was named when the run was ingested.
pub(super) fn checkout_of(run: &Run) -> Option<PathBuf> {
    std::fs::read_to_string(run.folder.join(CHECKOUT)).ok().map(PathBuf::from)
}

fn report_files(context: &Context, reports: &[String]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for report in reports {
        let entries = walkdir::WalkDir::new(locate(context, report)?)
            .max_depth(1)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let is_xml = |path: &Path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xml"));
        let wanted = entries
            .filter(|entry| entry.file_type().is_file() && (entry.depth() == 0 || is_xml(entry.path())));
        files.extend(wanted.map(walkdir::DirEntry::into_path));
    }
    if files.is_empty() { Err(Error::not_found("there is no XML report to ingest")) } else { Ok(files) }
}

fn read(path: &Path, each: &mut dyn FnMut(TestResult) -> Result<()>) -> Result<()> {
    let file = std::fs::File::open(path).map_err(|error| Error::io("read", path, error))?;
    let text = BufReader::new(testpion_data::decoded(file));
    junit::read(text, Timestamp::now(), each).map_err(|error| error.in_file(path.display().to_string()))
}

fn mask(masker: &Masker, result: &mut TestResult) {
    let messages = result
        .checks
        .iter_mut()
        .map(|check| &mut check.message)
        .chain(result.error.iter_mut().map(|error| &mut error.message));
    messages
        .chain(&mut result.metadata.reason)
        .chain([&mut result.id, &mut result.name])
        .for_each(|text| masker.in_place(text));
    masker.map(&mut result.metadata.other);
    result.metadata.earlier_attempts.iter_mut().for_each(|attempt| mask(masker, attempt));
}
