//! Making a run's reports again, in its folder or as a file to share.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::words::{prefix, slug};
use testpion_format::{Error, ErrorKind, Result};
use testpion_operation::{Context, to_json};
use testpion_report::{Format, Reports, TriageSection, timeline_page, zip_files};
use testpion_store::runs::{Run, RunState};
use testpion_store::{copy_file, replace_file};

use crate::replay::{find_run, replay};
use crate::timeline;

/// Kept beside the results, so that a report made later has the section too.
const TRIAGE_SECTION: &str = "triage-section.v1.json";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WriteReportsInput {
    /// The run's id. The newest finished run when left out.
    pub run: Option<String>,
    /// JUnit, JSON, HTML and Markdown when left out.
    pub formats: Vec<Format>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Written {
    pub run_id: String,
    pub reports: BTreeMap<Format, PathBuf>,
}

pub fn write_reports(context: &Context, input: WriteReportsInput) -> Result<Written> {
    let run = find_run(context, input.run.as_deref())?;
    if run.state == RunState::Running {
        let message = format!("{} is still running, and writes its reports when it ends", run.id());
        return Err(Error::new(ErrorKind::Conflict, message));
    }
    let formats = if input.formats.is_empty() { &Format::DEFAULT[..] } else { &input.formats };
    let reports = write(context, &run, &run.folder, formats)?.into_iter().collect();
    Ok(Written { run_id: run.id().to_owned(), reports })
}

/// Adds the section to the reports that the run has, in its folder and in `copies`, such as that of `--out`.
pub fn add_triage(
    context: &Context,
    run_id: &str,
    section: &TriageSection,
    copies: &[PathBuf],
) -> Result<()> {
    let run = find_run(context, Some(run_id))?;
    keep_triage(&run, section)?;
    for folder in copies.iter().chain([&run.folder]) {
        let present = Format::DEFAULT.into_iter().filter(|format| {
            // A file of that name that the run did not write is the user's own.
            [folder, &run.folder].iter().all(|folder| folder.join(format.file_name()).is_file())
        });
        write(context, &run, folder, &present.collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Keeps the section for the reports that are made from now on.
pub fn keep_triage(run: &Run, section: &TriageSection) -> Result<()> {
    replace_file(&run.folder.join(TRIAGE_SECTION), to_json(section)?.to_string())
}

fn write(context: &Context, run: &Run, folder: &Path, formats: &[Format]) -> Result<Vec<(Format, PathBuf)>> {
    let mut reports = Reports::create(folder, formats)?;
    reports.load = run.load_result()?;
    let summary = replay(context, run, |result| reports.add(result))?;
    let triage = fs::read(run.folder.join(TRIAGE_SECTION)).ok();
    let triage: Option<TriageSection> = triage.and_then(|bytes| serde_json::from_slice(&bytes).ok());
    reports.finish(&summary, triage.as_ref())
}

/// What a run can be saved as.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Export {
    #[default]
    Html,
    Json,
    Junit,
    Markdown,
    Csv,
    /// Every report and the timeline.
    Zip,
    Timeline,
}

impl Export {
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    pub fn format(self) -> Option<Format> {
        match self {
            Self::Html => Some(Format::Html),
            Self::Json => Some(Format::Json),
            Self::Junit => Some(Format::Junit),
            Self::Markdown => Some(Format::Markdown),
            Self::Csv => Some(Format::Csv),
            Self::Zip | Self::Timeline => None,
        }
    }

    /// The export that a file of this name is meant to hold.
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "htm" => Some(Self::Html),
            "xml" => Some(Self::Junit),
            "md" => Some(Self::Markdown),
            other => other.parse().ok(),
        }
    }

    /// A name to save it under, such as `smoke-report.html`.
    pub fn file_name(self, run_name: &str) -> String {
        let own = match self.format() {
            Some(format) => format.file_name(),
            None if self == Self::Zip => "reports.zip",
            None => "timeline.html",
        };
        match prefix(&slug(run_name), 60).trim_end_matches('-') {
            "" => own.to_owned(),
            run_name => format!("{run_name}-{own}"),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ExportInput {
    pub run: Option<String>,
    pub export: Export,
    /// The file to write, or a folder to put it in.
    pub path: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Exported {
    pub run_id: String,
    pub path: PathBuf,
}

/// Writes wherever the user says, so agents are not offered it.
pub fn export_run(context: &Context, ExportInput { run, export, path }: ExportInput) -> Result<Exported> {
    let run = find_run(context, run.as_deref())?;
    let path = if path.is_dir() { path.join(export.file_name(&run.info.name)) } else { path };
    // Made aside first, so that a cancel or a broken record leaves the chosen file as it was.
    let scratch = tempfile::tempdir().map_err(|error| Error::io("write in", &std::env::temp_dir(), error))?;
    let made = make(context, &run, export, scratch.path())?;
    copy_file(&made, &path)?;
    Ok(Exported { run_id: run.id().to_owned(), path })
}

fn make(context: &Context, run: &Run, export: Export, folder: &Path) -> Result<PathBuf> {
    let path = folder.join(export.file_name(""));
    if let Some(format) = export.format() {
        write(context, run, folder, &[format])?;
    } else if export == Export::Timeline {
        let (summary, timeline) = timeline::of_run(context, run, None)?;
        timeline_page(&summary, &timeline)
            .and_then(|page| fs::write(&path, page))
            .map_err(|error| Error::io("write", &path, error))?;
    } else {
        let mut files: Vec<_> =
            write(context, run, folder, &Format::ALL)?.into_iter().map(|it| it.1).collect();
        files.push(make(context, run, Export::Timeline, folder)?);
        zip_files(&files, &path)?;
    }
    Ok(path)
}
