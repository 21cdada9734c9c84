//! Linting a workspace's definitions, less the findings that were accepted.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::file::is_yaml_or_json;
use testpion_format::{Error, ErrorKind, Result};
use testpion_operation::Context;
use testpion_store::{Change, Commit, json_text};
use walkdir::WalkDir;

use super::{Problem, Rule, Severity};
use crate::source::{Source, read_text};

const ACCEPTED_ENDING: &str = ".lint-accepted.json";
const ACCEPTED_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LintInput {
    /// OpenAPI files, and folders of them. Default: the workspace's specs folder.
    pub specs: Vec<String>,
    /// Lints this text in place of what a file holds.
    pub text: Option<String>,
    /// That file, from the workspace's root. Default: the one that `specs` names.
    pub edited: Option<String>,
    /// Rules to leave out.
    pub disable: Vec<String>,
    /// The least severe findings to list. Default: warning. With info, the rules on style count too.
    pub severity: Option<Severity>,
    /// The most findings to list for a definition, the most severe first. Default: 200.
    pub limit: Option<usize>,
}

/// The findings of one definition, in all its files.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LintReport {
    pub file: String,
    pub problems: Vec<Problem>,
    pub counts: Counts,
    pub operations: usize,
    /// The files that the problems are in, by path.
    #[serde(skip)]
    pub texts: HashMap<String, String>,
}

/// Of all findings, listed or not.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub error: usize,
    pub warning: usize,
    pub info: usize,
    /// Findings that the file of accepted ones holds. The other counts leave them out.
    pub accepted: usize,
}

impl Counts {
    pub fn at_least(self, severity: Severity) -> usize {
        match severity {
            Severity::Error => self.error,
            Severity::Warning => self.error + self.warning,
            Severity::Info => self.error + self.warning + self.info,
        }
    }
}

/// The file of accepted findings, beside its definition.
#[derive(Default, Serialize, Deserialize)]
struct AcceptedFile {
    version: u32,
    accepted: Vec<Accepted>,
}

/// A finding by what stays the same when lines move.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Accepted {
    rule: String,
    /// From the definition's folder. Empty for its own file.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    file: String,
    pointer: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    about: String,
}

impl Accepted {
    fn of(problem: &Problem, spec: &str) -> Self {
        let (own, other): (Vec<_>, Vec<_>) = (spec.split('/').collect(), problem.file.split('/').collect());
        let shared = own.iter().zip(&other).take_while(|(own, other)| own == other).count();
        let up = "../".repeat(own.len().saturating_sub(shared + 1));
        let (rule, file) = (problem.rule.to_string(), up + other[shared..].join("/").as_str());
        Self { rule, file, pointer: problem.pointer.clone(), about: problem.about.clone() }
    }
}

fn accepted_path(spec: &str) -> String {
    format!("{}{ACCEPTED_ENDING}", Path::new(spec).with_extension("").to_string_lossy())
}

fn accepted(source: &Source) -> Result<HashSet<Accepted>> {
    let path = accepted_path(&source.path);
    let text = match source.read(&path) {
        Err(error) if error.kind == ErrorKind::NotFound => return Ok(HashSet::new()),
        text => text?,
    };
    let file: AcceptedFile = serde_json::from_str(&text).map_err(|error| {
        let (line, column) = (error.line() as u32, error.column() as u32);
        Error::parse(format!("the accepted findings cannot be read: {error}")).at(line, column).in_file(&path)
    })?;
    if file.version > ACCEPTED_VERSION {
        return Err(Error::config(format!("{path} was written by a newer testpion")));
    }
    Ok(file.accepted.into_iter().collect())
}

pub fn openapi_lint(context: &Context, input: LintInput) -> Result<Vec<LintReport>> {
    if input.text.is_some() && input.edited.is_none() && input.specs.len() != 1 {
        return Err(Error::config("name the one file that the text stands for"));
    }
    let lint = |source: &Source| {
        context.check_cancelled()?;
        report(source, &input, &accepted(source)?)
    };
    sources(context, &input.specs)?.iter().map(lint).collect()
}

fn report(source: &Source, input: &LintInput, accepted: &HashSet<Accepted>) -> Result<LintReport> {
    let disabled: Vec<Rule> = input.disable.iter().map(|name| Rule::named(name)).collect::<Result<_>>()?;
    let mut linted = super::check(&source.path, &|path| match &input.text {
        Some(text) if path == input.edited.as_ref().unwrap_or(&source.path) => Ok(text.clone()),
        _ => source.read(path),
    })?;
    let mut counts = Counts::default();
    // A file that cannot be read was not checked at all, which must never pass.
    linted.problems.retain(|problem| problem.rule == Rule::Syntax || !disabled.contains(&problem.rule));
    linted.problems.retain(|problem| {
        let is_accepted = !accepted.is_empty() && accepted.contains(&Accepted::of(problem, &source.path));
        *match problem.severity {
            _ if is_accepted => &mut counts.accepted,
            Severity::Error => &mut counts.error,
            Severity::Warning => &mut counts.warning,
            Severity::Info => &mut counts.info,
        } += 1;
        !is_accepted && problem.severity <= input.severity.unwrap_or(Severity::Warning)
    });
    let mut problems = linted.problems;
    problems.sort_by_key(|problem| problem.severity);
    problems.truncate(input.limit.unwrap_or(200));
    Ok(LintReport {
        file: source.path.clone(),
        problems,
        counts,
        operations: linted.operations,
        texts: linted.texts,
    })
}

/// The named files, and the OpenAPI definitions in the named folders.
fn sources(context: &Context, specs: &[String]) -> Result<Vec<Source>> {
    let usual = ["specs".to_owned()];
    let specs = if specs.is_empty() { &usual[..] } else { specs };
    let mut sources = Vec::new();
    for spec in specs {
        let found = context.locate(spec)?;
        if !found.is_dir() {
            sources.push(Source::file(context, spec)?);
            continue;
        }
        let files = context.files()?.around(&found);
        let is_ours = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules")
        };
        for entry in WalkDir::new(&found).sort_by_file_name().into_iter().filter_entry(is_ours).flatten() {
            let path = testpion_files::relative_to(files.root(), entry.path());
            if is_yaml_or_json(&path)
                && !entry.file_type().is_dir()
                && names_a_version(&read_text(&files, &path)?)
            {
                sources.push(Source::at(context, entry.path())?);
            }
        }
    }
    if sources.is_empty() {
        return Err(Error::not_found(format!("there is no OpenAPI definition in {}", specs.join(", "))));
    }
    Ok(sources)
}

/// Whether a text, which may be broken, has `openapi:` or `swagger:` with a number. The files that a
/// definition refers to have not.
pub fn names_a_version(text: &str) -> bool {
    let is_version = |rest: &str| {
        let value = rest.trim_start_matches(['"', '\'', ' ']).strip_prefix(':');
        value.is_some_and(|value| value.trim_start_matches(['"', '\'', ' ']).starts_with(['2', '3']))
    };
    ["openapi", "swagger"]
        .iter()
        .any(|key| text.match_indices(key).any(|(at, _)| is_version(&text[at + key.len()..])))
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AcceptInput {
    /// OpenAPI files, and folders of them. Default: the workspace's specs folder.
    pub specs: Vec<String>,
    /// Rules to leave out.
    pub disable: Vec<String>,
    /// The least severe findings to accept. Default: warning.
    pub severity: Option<Severity>,
    /// Accepts only the findings at this JSON Pointer.
    pub pointer: Option<String>,
    pub dry_run: bool,
}

/// A file of accepted findings, as it now is.
#[derive(Clone, Debug, Serialize)]
pub struct AcceptedFindings {
    pub path: String,
    pub accepted: usize,
    /// Absent for a dry run, and for a file outside the workspace.
    pub commit: Option<Commit>,
}

/// Findings that are gone leave the file, so that they count again if they come back.
pub fn accept_lint_findings(context: &Context, input: AcceptInput) -> Result<Vec<AcceptedFindings>> {
    let everything =
        LintInput { severity: Some(Severity::Info), limit: Some(usize::MAX), ..LintInput::default() };
    let disabled: Vec<Rule> = input.disable.iter().map(|name| Rule::named(name)).collect::<Result<_>>()?;
    let is_asked = |problem: &Problem| {
        problem.severity <= input.severity.unwrap_or(Severity::Warning)
            && !disabled.contains(&problem.rule)
            && input.pointer.as_ref().is_none_or(|pointer| *pointer == problem.pointer)
    };
    let mut written = Vec::new();
    for source in sources(context, &input.specs)? {
        let (before, path) = (accepted(&source)?, accepted_path(&source.path));
        let mut accepted = Vec::new();
        for problem in report(&source, &everything, &HashSet::new())?.problems {
            if problem.rule == Rule::Syntax {
                let error =
                    Error::parse(problem.message).at(problem.line, problem.column).in_file(problem.file);
                return Err(error.hint("A file that cannot be read cannot be accepted."));
            }
            let finding = Accepted::of(&problem, &source.path);
            if is_asked(&problem) || before.contains(&finding) {
                accepted.push(finding);
            }
        }
        if accepted.is_empty() && before.is_empty() {
            continue;
        }
        let (count, text) =
            (accepted.len(), json_text(&AcceptedFile { version: ACCEPTED_VERSION, accepted })?);
        let commit = if input.dry_run { None } else { write(context, &path, text)? };
        written.push(AcceptedFindings { path, accepted: count, commit });
    }
    Ok(written)
}

/// A definition often lives beside its service's code, outside the workspace and its undo.
fn write(context: &Context, path: &str, text: String) -> Result<Option<Commit>> {
    match context.workspace_if_any() {
        Some(workspace) if !Path::new(path).is_absolute() => {
            workspace.commit("Accept lint findings", [Change::overwrite(path, text)]).map(Some)
        }
        _ => {
            let file = context.root().join(path);
            testpion_files::replace(&file, text.as_bytes()).map(|()| None)
        }
    }
}
