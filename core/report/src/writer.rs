//! Writes several reports in one pass over a run's results.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_files::Replacement;
use testpion_format::load::LoadResult;
use testpion_format::result::{Summary, TestResult};
use testpion_format::{Error, Result};
use zip::write::SimpleFileOptions;

use crate::{Breakdown, csv_rows, html, json, junit, markdown};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    Junit,
    Json,
    Html,
    Markdown,
    Csv,
}

impl Format {
    /// What a run writes unless it is told otherwise.
    pub const DEFAULT: [Self; 4] = [Self::Junit, Self::Json, Self::Html, Self::Markdown];
    pub const ALL: [Self; 5] = [Self::Junit, Self::Json, Self::Html, Self::Markdown, Self::Csv];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Junit => "junit.xml",
            Self::Json => "report.json",
            Self::Html => "report.html",
            Self::Markdown => "report.md",
            Self::Csv => "results.csv",
        }
    }

    fn renderer(self) -> Box<dyn Renderer> {
        match self {
            Self::Junit => Box::<junit::Junit>::default(),
            Self::Json => Box::<json::Json>::default(),
            Self::Html => Box::<html::Html>::default(),
            Self::Markdown => Box::<markdown::MarkdownReport>::default(),
            Self::Csv => Box::<csv_rows::Csv>::default(),
        }
    }
}

/// The causes of a run's failures. All of it is plain text; each report escapes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TriageSection {
    pub summary: String,
    pub findings: Vec<TriageFinding>,
    /// No model had a part in it.
    #[serde(default, rename = "byRules")]
    pub by_rules: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TriageFinding {
    pub title: String,
    /// The first says what kind of cause it is, and the last what to do.
    pub details: Vec<String>,
}

impl TriageSection {
    pub(crate) fn heading(&self) -> &'static str {
        if self.by_rules { "Triage" } else { "Triage (AI)" }
    }
}

pub(crate) type Out = BufWriter<Replacement>;

/// What is known only after the last result.
pub(crate) struct Ending<'a> {
    pub summary: &'a Summary,
    pub breakdown: &'a Breakdown,
    pub triage: Option<&'a TriageSection>,
    pub load: Option<&'a LoadResult>,
}

pub(crate) trait Renderer: Send {
    fn begin(&mut self, out: &mut Out) -> io::Result<()>;
    fn add(&mut self, out: &mut Out, result: &TestResult) -> io::Result<()>;
    fn end(&mut self, out: &mut Out, ending: &Ending) -> io::Result<()>;
}

struct Report {
    format: Format,
    path: PathBuf,
    out: Out,
    renderer: Box<dyn Renderer>,
}

/// Reports being written. An older report of the same name stays until [`Reports::finish`].
pub struct Reports {
    reports: Vec<Report>,
    breakdown: Breakdown,
    /// The figures of a run that was a load test.
    pub load: Option<LoadResult>,
}

impl Reports {
    /// Starts `formats` in `folder`, each under its [`Format::file_name`].
    pub fn create(folder: &Path, formats: &[Format]) -> Result<Self> {
        fs::create_dir_all(folder).map_err(|error| Error::io("create", folder, error))?;
        let start = |format: Format| {
            let path = folder.join(format.file_name());
            let mut renderer = format.renderer();
            let mut out =
                BufWriter::with_capacity(64 << 10, Replacement::begin(&path).map_err(unwritable(&path))?);
            renderer.begin(&mut out).map_err(unwritable(&path))?;
            Ok(Report { format, path, out, renderer })
        };
        let reports = Format::ALL.into_iter().filter(|format| formats.contains(format)).map(start);
        Ok(Self { reports: reports.collect::<Result<_>>()?, breakdown: Breakdown::default(), load: None })
    }

    pub fn add(&mut self, result: &TestResult) -> Result<()> {
        self.breakdown.add(result);
        self.reports.iter_mut().try_for_each(|Report { path, out, renderer, .. }| {
            renderer.add(out, result).map_err(unwritable(path))
        })
    }

    /// Completes the files and says where they are.
    pub fn finish(self, summary: &Summary, triage: Option<&TriageSection>) -> Result<Vec<(Format, PathBuf)>> {
        let ending = Ending { summary, breakdown: &self.breakdown, triage, load: self.load.as_ref() };
        let finish = |Report { format, path, mut out, mut renderer }| {
            renderer.end(&mut out, &ending).map_err(unwritable(&path))?;
            publish(out).map_err(unwritable(&path))?;
            Ok((format, path))
        };
        self.reports.into_iter().map(finish).collect()
    }
}

fn publish(out: Out) -> io::Result<()> {
    out.into_inner().map_err(io::IntoInnerError::into_error)?.finish()
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::io("write", path, error)
}

/// Packs `files` into the ZIP file `archive`, each under its own name.
pub fn zip_files(files: &[PathBuf], archive: &Path) -> Result<()> {
    let pack = || -> io::Result<()> {
        let mut zip = zip::ZipWriter::new(BufWriter::new(Replacement::begin(archive)?));
        for path in files {
            let mut file = File::open(path)?;
            let is_large = file.metadata()?.len() >= u64::from(u32::MAX);
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            zip.start_file(name, SimpleFileOptions::default().large_file(is_large))?;
            io::copy(&mut file, &mut zip)?;
        }
        publish(zip.finish()?)
    };
    pack().map_err(unwritable(archive))
}
