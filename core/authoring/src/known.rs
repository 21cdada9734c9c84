//! What lint and completion know of the workspace around a file.

use std::collections::{BTreeMap, BTreeSet};

use testpion_format::check::Check;
use testpion_format::file::{TestFile, is_test_file};
use testpion_format::step::block::Block;
use testpion_format::step::{Action, Language, Step};
use testpion_format::{Error, yaml};

use crate::flow::variables::provided;

/// `None` means unknown, so nothing is reported as missing. Paths are relative to the workspace.
#[derive(Clone, Debug, Default)]
pub struct Known {
    /// The variables of the workspace, its environments and the user's globals.
    pub variables: Option<BTreeSet<String>>,
    /// The ids of every test file's steps.
    pub step_ids: Option<BTreeSet<String>>,
    /// The names and ids of the environments.
    pub environments: Option<BTreeSet<String>>,
    pub files: Option<BTreeSet<String>>,
    /// Variables that test files set, or hand to a sub-flow.
    pub set_by_steps: BTreeSet<String>,
    /// The `file` of each sub-flow step, as written, by the file that holds the step.
    pub sub_flows: BTreeMap<String, Vec<String>>,
    pub compiler: Option<&'static dyn Compiler>,
}

/// Compiles code, paths and patterns without running them.
pub trait Compiler: std::fmt::Debug + Sync {
    fn expression(&self, source: &str) -> Option<CodeFault>;
    fn script(&self, source: &str, language: Language) -> Option<CodeFault>;
    /// Why the check's path or pattern cannot be used.
    fn check(&self, check: &Check) -> Option<Error>;
    /// Why the path of an `extract` cannot be used.
    fn path(&self, path: &str) -> Option<Error>;
}

pub struct CodeFault {
    pub message: String,
    /// Counted from the code's first line.
    pub line: Option<u32>,
}

impl Known {
    /// Adds what a test file offers to the others. A file that does not load offers nothing.
    pub fn learn(&mut self, text: &str, path: &str) {
        if !is_test_file(path) {
            return;
        }
        let Ok(file) = yaml::parse(text).and_then(|root| TestFile::despite_stray_keys(&root, path)) else {
            return;
        };
        self.set_by_steps.extend(file.output.iter().flat_map(|output| output.keys().cloned()));
        for step in file.steps {
            self.set_by_steps.extend(provided(&step));
            self.step_ids.get_or_insert_default().insert(step.id);
            if let Action::Block(Block::Flow(sub_flow)) = step.action {
                self.set_by_steps.extend(sub_flow.inputs.into_iter().map(|(name, _)| name));
                self.sub_flows.entry(path.to_owned()).or_default().push(sub_flow.file);
            }
        }
    }

    /// Adds what another has learnt from files.
    pub fn absorb(&mut self, learnt: Self) {
        self.set_by_steps.extend(learnt.set_by_steps);
        self.step_ids.get_or_insert_default().extend(learnt.step_ids.into_iter().flatten());
        self.sub_flows.extend(learnt.sub_flows);
    }

    /// The file that a sub-flow step of `from` runs, if it exists.
    pub fn sub_flow(&self, from: &str, step: &Step) -> Option<String> {
        let Action::Block(Block::Flow(flow)) = &step.action else { return None };
        self.resolve(from, &flow.file).ok()?
    }

    /// The file or folder that `from` means by `written`: beside itself, else in `tests`, else in the
    /// workspace. `Ok(None)` when that cannot be told.
    pub(crate) fn resolve(&self, from: &str, written: &str) -> Result<Option<String>, Missing> {
        let is_opaque = written.contains(['{', '*', '?', '[', ':']) || written.starts_with(['/', '\\']);
        let Some(files) = self.files.as_ref() else {
            return Ok(None);
        };
        if is_opaque || from.starts_with('/') {
            return Ok(None);
        }
        let folder = from.rsplit_once('/').map_or("", |(folder, _)| folder);
        for base in [folder, "tests", ""] {
            let Some(path) = normalize(&format!("{base}/{written}")) else {
                return if base == folder { Ok(None) } else { Err(Missing) };
            };
            let inside = format!("{path}/");
            let is_folder =
                files.range(inside.clone()..).next().is_some_and(|file| file.starts_with(&inside));
            if is_folder || path.is_empty() || files.contains(&path) {
                return Ok(Some(path));
            }
        }
        Err(Missing)
    }
}

pub(crate) struct Missing;

/// Without `.` and `..`; nothing when the path leaves the workspace.
fn normalize(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
