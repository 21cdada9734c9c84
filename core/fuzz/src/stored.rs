//! A fuzz run's findings in its folder, and what is done with them later.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::{Error, ErrorKind, Result, words};
use testpion_operation::Context;
use testpion_store::runs::{Checkpoint, RunState};
use testpion_store::{Change, Commit, json_text, replace_file};

use crate::{Finding, FuzzReport, Phase, accepted, sarif};

const FILE: &str = "fuzz.v1.json";
/// How many of the newest runs are searched for a definition's last fuzz run.
const RUNS_SEARCHED: usize = 200;

/// Writes the report and its SARIF into a folder of results.
pub fn write(folder: &std::path::Path, report: &FuzzReport) -> Result<()> {
    replace_file(&folder.join(FILE), json_text(report)?)?;
    replace_file(&folder.join(sarif::FILE), json_text(&sarif::of(report))?)
}

/// Takes the report so far, for [`read`] to find if the run is killed.
pub fn checkpoint(folder: &std::path::Path) -> Checkpoint {
    Checkpoint::at(folder.join(FILE))
}

/// With each finding marked as the file of accepted findings has it now.
pub fn read(context: &Context, run: &str) -> Result<FuzzReport> {
    let run = context.runs().get(run)?;
    let path = run.folder.join(FILE);
    if !path.exists() {
        return Err(Error::not_found(format!("{} is not a fuzz run", run.id())));
    }
    let bytes = std::fs::read(&path).map_err(|error| Error::io("read", &path, error))?;
    let mut report: FuzzReport = serde_json::from_slice(&bytes)
        .map_err(|error| Error::parse(error.to_string()).in_file(path.to_string_lossy()))?;
    if report.phase != Phase::Done {
        if run.state == RunState::Running {
            return Err(Error::new(ErrorKind::Conflict, format!("{} is still running", run.id())));
        }
        report.stopped = Some("It was cut off, so the last records that it made may still be there.".into());
        (report.phase, report.current) = (Phase::Done, None);
    }
    let accepted = accepted::ids(context)?;
    for finding in &mut report.findings {
        finding.accepted = accepted.contains(&finding.id);
    }
    Ok(FuzzReport { run_id: run.id().to_owned(), ..report })
}

/// What a run of a definition is called.
pub fn run_name(definition: &str) -> String {
    format!("Fuzz {definition}")
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct DefinitionInput {
    /// The definition's path in the workspace.
    pub spec: String,
}

pub fn last_fuzz_run(context: &Context, input: DefinitionInput) -> Result<Option<FuzzReport>> {
    let (runs, name) = (context.runs(), run_name(&input.spec));
    // A run that the workspace could not take is in the home folder.
    let at_home = context.home.runs_of(&context.root());
    let mut own: Vec<_> = [&runs, &at_home]
        .into_iter()
        .flat_map(|runs| runs.list().into_iter().flatten().take(RUNS_SEARCHED))
        .filter(|run| run.info.name == name)
        .collect();
    own.sort_by_key(|run| std::cmp::Reverse(run.info.started_at));
    Ok(own.iter().find_map(|run| read(context, run.id()).ok()))
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindingsInput {
    /// The id of a fuzz run, or `last`.
    pub run: String,
    /// The ids of its findings. Default: all that are not accepted.
    #[serde(default)]
    pub findings: Vec<String>,
}

impl FindingsInput {
    pub fn chosen<'a>(&self, report: &'a FuzzReport) -> Result<Vec<&'a Finding>> {
        if self.findings.is_empty() {
            return Ok(report.findings.iter().filter(|finding| !finding.accepted).collect());
        }
        let find = |id: &String| {
            let found = report.findings.iter().find(|finding| finding.id == *id);
            found.ok_or_else(|| Error::not_found(format!("{} has no finding {id}", report.run_id)))
        };
        self.findings.iter().map(find).collect()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct SavedFindings {
    /// One for each finding. A file that was there already is left as it is.
    pub files: Vec<String>,
    pub commit: Option<Commit>,
}

pub fn save_findings_as_tests(context: &Context, input: FindingsInput) -> Result<SavedFindings> {
    let (workspace, report) = (context.workspace()?, read(context, &input.run)?);
    let path = |finding: &Finding| {
        let name = words::slug(&format!("{} {}", finding.operation, finding.verdict));
        format!("tests/fuzz/{}-{}.yaml", words::prefix(&name, 80), words::slug(&finding.id))
    };
    let findings = input.chosen(&report)?;
    let new = findings.iter().filter(|finding| !workspace.exists(&path(finding)));
    let changes: Vec<Change> =
        new.map(|finding| Change::create(path(finding), finding.test.as_str())).collect();
    let commit =
        if changes.is_empty() { None } else { Some(workspace.commit("Save findings as tests", changes)?) };
    Ok(SavedFindings { files: findings.into_iter().map(path).collect(), commit })
}

/// Says how many there were.
pub fn accept_findings(context: &Context, input: FindingsInput) -> Result<usize> {
    mark(context, &input, true)
}

pub fn reopen_findings(context: &Context, input: FindingsInput) -> Result<usize> {
    mark(context, &input, false)
}

fn mark(context: &Context, input: &FindingsInput, is_accepted: bool) -> Result<usize> {
    let report = read(context, &input.run)?;
    let findings = input.chosen(&report)?;
    accepted::set(context, &findings, is_accepted).map(|()| findings.len())
}
