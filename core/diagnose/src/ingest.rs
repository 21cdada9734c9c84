//! Reading another framework's JUnit reports, to be recorded as a run.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use testpion_format::result::{TestResult, Timestamp};
use testpion_format::{Error, Result};
use testpion_operation::Context;
use testpion_privacy::Masker;
use testpion_store::runs::Run;
use testpion_triage::foreign::junit;

/// In the run's folder: the path of the code that the tests ran from.
pub const CHECKOUT: &str = "checkout.v1.txt";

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

/// The checkout that was named when the run was ingested. A record may be a stranger's, and name any folder.
pub(crate) fn checkout_of(context: &Context, run: &Run) -> Option<PathBuf> {
    let allowed = context.files().ok()?.allowing(context.home.typed_for(run.id()).ok()?);
    allowed.resolve(std::fs::read_to_string(run.folder.join(CHECKOUT)).ok()?).ok()
}

pub fn report_files(reports: &[String], locate: impl Fn(&str) -> Result<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for report in reports {
        let entries =
            walkdir::WalkDir::new(locate(report)?).max_depth(1).sort_by_file_name().into_iter().flatten();
        let is_xml = |path: &Path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xml"));
        let wanted = entries
            .filter(|entry| entry.file_type().is_file() && (entry.depth() == 0 || is_xml(entry.path())));
        files.extend(wanted.map(walkdir::DirEntry::into_path));
    }
    if files.is_empty() { Err(Error::not_found("there is no XML report to ingest")) } else { Ok(files) }
}

/// Reads every report through, and gives the time of their tests. An empty file among others is left out,
/// as is one that only accompanies them.
pub fn survey(context: &Context, files: &mut Vec<PathBuf>) -> Result<f64> {
    let (mut tests, mut duration_ms) = (0, 0.0);
    let is_empty = |file: &mut PathBuf| file.metadata().is_ok_and(|file| file.len() == 0);
    for file in files.extract_if(.., is_empty) {
        context.warn(format!("{} is empty, so its tests are not in this run", file.display()));
    }
    if files.len() > 1 {
        files.retain(|path| !File::open(path).is_ok_and(|file| junit::is_companion(BufReader::new(file))));
    }
    for file in files.iter() {
        read(file, &mut |result| {
            (tests, duration_ms) = (tests + 1, duration_ms + result.duration_ms);
            context.check_cancelled()
        })?;
    }
    if tests == 0 { Err(Error::parse("the reports hold no test case")) } else { Ok(duration_ms) }
}

pub fn read(path: &Path, each: &mut dyn FnMut(TestResult) -> Result<()>) -> Result<()> {
    let file = File::open(path).map_err(|error| Error::io("read", path, error))?;
    let text = BufReader::new(testpion_data::decoded(file));
    junit::read(text, Timestamp::now(), each).map_err(|error| error.in_file(path.display().to_string()))
}

pub fn mask(masker: &Masker, result: &mut TestResult) {
    let messages = result
        .checks
        .iter_mut()
        .map(|check| &mut check.message)
        .chain(result.error.iter_mut().map(|error| &mut error.message));
    for text in messages.chain(&mut result.metadata.reason).chain([&mut result.id, &mut result.name]) {
        masker.in_place(text);
    }
    masker.map(&mut result.metadata.other);
    for attempt in &mut result.metadata.earlier_attempts {
        mask(masker, attempt);
    }
}
