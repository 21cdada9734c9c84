//! Where a definition's files are read from: the disk, or a commit of its git repository.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use testpion_files::{Files, Git, relative_to};
use testpion_format::definition::{Definition, MAX_BYTES};
use testpion_format::file::is_yaml_or_json;
use testpion_format::{Error, ErrorKind, Result};
use testpion_openapi::Api;
use testpion_operation::Context;

use crate::lint::{self, Rule};

/// A definition's first file, and the way to read it and those that it refers to.
pub struct Source {
    /// From the workspace's root, or else absolute.
    pub path: String,
    files: Files,
    commit: Option<Commit>,
}

struct Commit {
    git: Git,
    /// As the user wrote it.
    reference: String,
    id: String,
    /// The repository's top folder.
    top: PathBuf,
}

impl Commit {
    /// Those of its files that could be a definition.
    fn documents(&self) -> Result<BTreeSet<PathBuf>> {
        let listed = self.git.run(&["ls-tree", "-r", "-z", "--name-only", "--full-tree", &self.id])?;
        Ok(listed.split('\0').filter(|path| is_yaml_or_json(path)).map(|path| self.top.join(path)).collect())
    }
}

impl Source {
    pub fn file(context: &Context, path: &str) -> Result<Self> {
        Self::at(context, &context.locate(path)?)
    }

    pub(crate) fn at(context: &Context, file: &Path) -> Result<Self> {
        let files = context.files()?.around(file);
        Ok(Self { path: relative_to(files.root(), file), files, commit: None })
    }

    /// The two sides of a comparison. Each is a file, `REF:FILE`, or a git ref alone for the other's file.
    pub fn sides(context: &Context, old: &str, new: &str) -> Result<(Self, Self)> {
        match (Self::side(context, old)?, Self::side(context, new)?) {
            (Some(old), Some(new)) => Ok((old, new)),
            (None, Some(new)) => Ok((new.same_file().in_commit(old)?, new)),
            (Some(old), None) => Ok(old.same_file().in_commit(new).map(|new| (old, new))?),
            (None, None) => Err(Error::not_found(format!("neither {old} nor {new} is a file"))),
        }
    }

    /// Nothing for what can only be a git ref.
    fn side(context: &Context, written: &str) -> Result<Option<Self>> {
        let error = match Self::file(context, written) {
            Ok(source) if source.files.root().join(&source.path).is_file() => return Ok(Some(source)),
            // A branch may have the name of a folder.
            Ok(_) => return Ok(None),
            Err(error) => error,
        };
        match written.split_once(':') {
            Some((reference, path)) if !Path::new(written).is_absolute() && !path.starts_with("//") => {
                // The file need not exist any longer.
                let file = context.locate(path).or_else(|_| context.files()?.resolve(path))?;
                Self::at(context, &file)?.in_commit(reference).map(Some)
            }
            None if !is_yaml_or_json(written) => Ok(None),
            _ => Err(error),
        }
    }

    fn same_file(&self) -> Self {
        Self { path: self.path.clone(), files: self.files.clone(), commit: None }
    }

    fn in_commit(self, reference: &str) -> Result<Self> {
        let file = self.files.resolve(&self.path)?;
        let top = testpion_files::repository_of(&file).ok_or_else(|| {
            Error::not_found(format!("{reference} is no file, and {} is in no git repository", self.path))
        })?;
        let git = Git::at(top)?;
        let id = git.run(&["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")]);
        let id = id.map_err(|error| {
            Error::not_found(format!("{reference} is neither a file nor a git ref ({})", error.message))
                .hint("A shallow clone has only its own branch: fetch the other one first.")
        })?;
        let (reference, id, top) = (reference.to_owned(), id.trim().to_owned(), top.to_owned());
        Ok(Self { commit: Some(Commit { git, reference, id, top }), ..self })
    }

    /// As a user would write it.
    pub fn name(&self) -> String {
        self.name_of(&self.path)
    }

    fn name_of(&self, path: &str) -> String {
        self.commit.as_ref().map_or_else(|| path.to_owned(), |commit| format!("{}:{path}", commit.reference))
    }

    /// The text of the definition's own file, or of one that it refers to.
    pub fn read(&self, path: &str) -> Result<String> {
        let Some(commit) = &self.commit else { return read_text(&self.files, path) };
        let inside = relative_to(&commit.top, &self.files.resolve(path)?);
        if commit.git.run(&["--literal-pathspecs", "ls-tree", &commit.id, "--", &inside])?.is_empty() {
            return Err(Error::not_found(format!("{} has no {path}", commit.reference)));
        }
        let text = commit.git.run(&["cat-file", "blob", &format!("{}:{inside}", commit.id)])?;
        Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
    }

    /// Whether this is a commit from before the file was added.
    pub(crate) fn is_absent(&self, error: &Error) -> bool {
        let is_missing = |error: &Error| error.kind == ErrorKind::NotFound;
        self.commit.is_some() && is_missing(error) && self.read(&self.path).as_ref().is_err_and(is_missing)
    }

    /// The path that `new` had in this commit, if it was renamed since: that of the definition which is gone.
    pub(crate) fn former_path(&self, new: &Self) -> Result<Option<String>> {
        let Some(commit) = &self.commit else { return Ok(None) };
        let later = new.commit.as_ref().map(Commit::documents).transpose()?;
        let stays =
            |file: &PathBuf| later.as_ref().map_or_else(|| file.exists(), |later| later.contains(file));
        let mut gone = Vec::new();
        for file in commit.documents()?.iter().filter(|file| !stays(file)) {
            let path = relative_to(self.files.root(), file);
            if self.read(&path).is_ok_and(|text| lint::report::names_a_version(&text)) {
                gone.push(path);
            }
        }
        if let [first, second, ..] = gone.as_slice() {
            let message =
                format!("{} has no {}, and its {first} and {second} are gone", commit.reference, new.path);
            return Err(
                Error::not_found(message).hint(format!("Name the old one, as in {}.", self.name_of(first)))
            );
        }
        Ok(gone.pop())
    }

    /// The model. A reference that is broken or goes in a circle is an error with its place, since any
    /// verdict on the part behind it would be a guess. Lesser faults are warnings.
    pub fn api(&self, context: &Context) -> Result<Api> {
        let read = Definition::load(&self.path, &|path| self.read(path)).and_then(Api::read);
        if read.as_ref().is_ok_and(|api| api.faults.is_empty()) {
            return read;
        }
        let linted = lint::check(&self.path, &|path| self.read(path))?;
        let placed = |problem: &lint::Problem| {
            Error::parse(&problem.message)
                .at(problem.line, problem.column)
                .in_file(self.name_of(&problem.file))
        };
        let is_fatal = |rule| [Rule::Syntax, Rule::RefUnresolved, Rule::RefCycle].contains(&rule);
        if let Some(problem) = linted.problems.iter().find(|problem| is_fatal(problem.rule)) {
            return Err(
                placed(problem).hint(format!("`testpion openapi-lint {}` lists every problem.", self.path))
            );
        }
        let mut errors = linted.problems.iter().filter(|problem| problem.severity == lint::Severity::Error);
        if let Some(first) = errors.next() {
            context.warn(match errors.count() {
                0 => placed(first).to_string(),
                others => format!("{} (lint finds {others} more)", placed(first)),
            });
        }
        read
    }
}

pub(crate) fn read_text(files: &Files, path: &str) -> Result<String> {
    read_at_most(files, path, MAX_BYTES)
}

pub(crate) fn read_at_most(files: &Files, path: &str, most: usize) -> Result<String> {
    let file = files.open(path)?;
    let size = file.metadata().map_or(0, |metadata| metadata.len() as usize);
    if size > most {
        return Err(Error::limit(format!("{path} is larger than {} MB", most >> 20)));
    }
    let mut text = String::with_capacity(size + 1);
    testpion_data::decoded(file)
        .read_to_string(&mut text)
        .map_err(|error| Error::io("read", path.as_ref(), error))?;
    Ok(text)
}
