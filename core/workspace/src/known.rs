//! Gathers what lint and completion need to know of a workspace.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use testpion_authoring::{Code, CodeFault, Compiler, Diagnostic, Known, lint};
use testpion_checks::Subject;
use testpion_format::check::{Check, KeyShape};
use testpion_format::file::{MAX_FILE_BYTES, is_test_file};
use testpion_format::step::Language;
use testpion_format::{Error, Result, Value};
use testpion_operation::Context;
use testpion_script::{Dialect, Expression, Script, check_syntax};
use testpion_store::{Files, Scope, Workspace};

/// Folders of a workspace that hold records and build output, never tests or their data.
const NOT_SOURCES: &[&str] = &["runs", "traces", "target"];

/// Reads every test file, so call it off the window's thread. Outside a workspace it knows only how
/// to compile scripts.
pub fn known(context: &Context) -> Result<Known> {
    let mut linter = Linter::new(context)?;
    linter.read_workspace()?;
    Ok(linter.known)
}

/// Reads the workspace's other files only once a finding depends on them.
pub struct Linter<'a> {
    context: &'a Context,
    pub(super) known: Known,
    /// The workspace, while its files are still unread.
    unread: Option<&'a Workspace>,
}

impl<'a> Linter<'a> {
    pub fn new(context: &'a Context) -> Result<Self> {
        let mut known = Known { compiler: Some(&Sandbox), ..Known::default() };
        let unread = context.workspace_if_any();
        if let Some(workspace) = unread {
            add_variables(workspace, &mut known)?;
            (known.step_ids, known.files) = (Some(BTreeSet::new()), Some(BTreeSet::new()));
        }
        Ok(Self { context, known, unread })
    }

    pub fn lint(&mut self, text: &str, path: &str) -> Result<Vec<Diagnostic>> {
        let found = lint(text, path, &self.known);
        if self.unread.is_none() || !may_be_cleared_elsewhere(&found) {
            return Ok(found);
        }
        self.read_workspace()?;
        Ok(lint(text, path, &self.known))
    }

    /// The findings of each path and text, on all cores.
    pub(super) fn lint_each(&mut self, files: &[(String, Result<String>)]) -> Result<Vec<Vec<Diagnostic>>> {
        let lint_one = |(path, text): &(String, Result<String>), known: &Known| match text {
            Ok(text) => lint(text, path, known),
            Err(error) => vec![Diagnostic::unreadable(error)],
        };
        let found: Vec<_> = files.par_iter().map(|file| lint_one(file, &self.known)).collect();
        if self.unread.is_none() || !found.iter().any(|found| may_be_cleared_elsewhere(found)) {
            return Ok(found);
        }
        self.read_workspace()?;
        let settled = |(file, found): (_, Vec<Diagnostic>)| {
            if may_be_cleared_elsewhere(&found) { lint_one(file, &self.known) } else { found }
        };
        Ok(files.par_iter().zip(found).map(settled).collect())
    }

    fn read_workspace(&mut self) -> Result<()> {
        let Some(workspace) = self.unread.take() else { return Ok(()) };
        let (allowed, cancel) = (self.context.files()?, &self.context.cancel);
        let files = files_under(&allowed, workspace.root(), NOT_SOURCES);
        let files: Vec<_> = files
            .take_while(|_| !cancel.is_cancelled())
            .map(|file| (workspace.relative(&file), file))
            .collect();
        let learn = |mut known: Known, (path, file): &(String, PathBuf)| {
            // A file that cannot be read is reported when it is linted itself.
            if path.starts_with("tests/")
                && is_test_file(path)
                && !cancel.is_cancelled()
                && let Ok(text) = read(&allowed, file)
            {
                known.learn(&text, path);
            }
            known
        };
        for learnt in files.par_iter().fold(Known::default, learn).collect::<Vec<_>>() {
            self.known.absorb(learnt);
        }
        self.known.files.get_or_insert_default().extend(files.into_iter().map(|(path, _)| path));
        self.context.check_cancelled()
    }
}

fn may_be_cleared_elsewhere(found: &[Diagnostic]) -> bool {
    found
        .iter()
        .any(|found| matches!(found.code, Code::UnsetVariable | Code::UnknownDependency | Code::MissingFile))
}

fn add_variables(workspace: &Workspace, known: &mut Known) -> Result<()> {
    let mut variables: BTreeSet<_> =
        workspace.manifest()?.value.variables.enabled().map(|pair| pair.key.clone()).collect();
    variables.extend(workspace.current_values(&Scope::Global)?.into_keys());
    let environments = workspace.environments()?;
    let mut names = BTreeSet::new();
    for environment in environments.list.into_iter().map(|document| document.value) {
        variables.extend(environment.variables.enabled().map(|pair| pair.key.clone()));
        names.extend([environment.name, environment.id]);
    }
    // What a broken environment defines is unknown, so nothing can be called missing.
    if environments.broken.is_empty() {
        (known.variables, known.environments) = (Some(variables), Some(names));
    }
    Ok(())
}

/// By name, without hidden entries, `node_modules`, links to folders that are not allowed, and the top folders in `except`.
pub(super) fn files_under(allowed: &Files, folder: &Path, except: &[&str]) -> impl Iterator<Item = PathBuf> {
    let is_wanted = move |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_excepted = entry.depth() == 1 && except.contains(&name.as_ref());
        let leads_out =
            entry.path_is_symlink() && entry.file_type().is_dir() && allowed.resolve(entry.path()).is_err();
        !leads_out
            && (entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules" || is_excepted))
    };
    let entries = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted);
    entries.flatten().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

pub(super) fn read(allowed: &Files, file: &Path) -> Result<String> {
    if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES as u64) {
        return Err(Error::limit(format!("a test file is at most {} MB", MAX_FILE_BYTES >> 20)));
    }
    allowed.read_to_string(file)
}

#[derive(Debug)]
struct Sandbox;

impl Compiler for Sandbox {
    fn expression(&self, source: &str) -> Option<CodeFault> {
        Expression::new(source).check().err().map(|error| CodeFault { message: error.message, line: None })
    }

    fn check(&self, check: &Check) -> Option<Error> {
        let literal = |key| check.get(key)?.as_str().filter(|text| !text.contains("{{"));
        let is_json_path = check.definition()?.key("path").is_some_and(|key| key.shape == KeyShape::Path);
        let path = if is_json_path { literal("path").and_then(|path| self.path(path)) } else { None };
        path.or_else(|| {
            if check.definition().is_none_or(|kind| kind.key("flags").is_none()) {
                return None;
            }
            let pattern = literal("pattern")?;
            testpion_checks::regex(pattern, literal("flags").unwrap_or_default()).err()
        })
    }

    /// Against a body that any path can be tried on, the only fault left is the path's own.
    fn path(&self, path: &str) -> Option<Error> {
        testpion_checks::select(path, &Subject::from_value(&Value::Null)).err()
    }

    fn script(&self, source: &str, language: Language) -> Option<CodeFault> {
        let failure = check_syntax(&Script::new(source, language, "script"), Dialect::Native).err()?;
        Some(CodeFault {
            message: format!("this script does not compile: {}", failure.message),
            line: failure.line,
        })
    }
}
