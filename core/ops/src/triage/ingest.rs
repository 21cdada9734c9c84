//! Recording another framework's JUnit report as a run.

use std::path::Path;

use testpion_diagnose::ingest::{CHECKOUT, IngestInput, mask, read, report_files, survey};
use testpion_format::result::TestResult;
use testpion_format::{Error, Result};
use testpion_store::runs::{Inputs, RunInfo, Trigger};
use testpion_store::{Home, replace_file};

use crate::generate::locate;
use crate::run::{EnvironmentPlan, Recording, RunOutput};
use crate::{Context, operations};

operations! {
    /// Record JUnit XML from pytest, Go, Jest, Vitest, Behave or another framework as a run, so that history,
    /// flaky detection and triage work on it.
    Ingest: Write, self::ingest_junit(IngestInput) -> RunOutput;
}

fn ingest_junit(context: &Context, input: IngestInput) -> Result<RunOutput> {
    let mut files = report_files(&input.reports, |report| locate(context, report))?;
    let checkout = input.checkout.as_deref().map(|folder| locate(context, folder)).transpose()?;
    if let Some(file) = checkout.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(Error::config(format!("the checkout {} is not a folder", file.display())));
    }
    if let Some(checkout) = &checkout {
        Home::allow_path(checkout);
    }
    // Half a report must not become a run, so each is read through once before any is recorded.
    let duration_ms = survey(context, &mut files)?;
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
        replace_file(&output.out_dir.join(CHECKOUT), &*checkout.to_string_lossy())?;
    }
    Ok(output)
}
