//! Keeps the workspace's problems up to date.

use std::collections::HashMap;
use std::sync::Arc;

use testpion_kit::{Icon, Tone, icon};
use testpion_ops::NoInput;
use testpion_ops::problems::{ListProblems, Problem, Severity};

use super::{BackgroundJob, Shell};

/// What the Problems panel lists, and the trees mark.
#[derive(Default)]
pub struct Problems {
    /// The most severe first.
    pub list: Vec<Arc<Problem>>,
    /// Goes up whenever `list` is replaced.
    pub revision: u64,
    pub(crate) wants_focus: bool,
    /// The worst problem of each file, and of each folder above one.
    worst: HashMap<String, Severity>,
    loading: BackgroundJob,
    outdated: bool,
}

pub fn severity_look(severity: Severity) -> (Icon, Tone) {
    match severity {
        Severity::Error => (icon::X_CIRCLE, Tone::Danger),
        Severity::Warning => (icon::WARNING, Tone::Warning),
        Severity::Info => (icon::INFO, Tone::Accent),
    }
}

impl Problems {
    fn set(&mut self, problems: Vec<Problem>) {
        self.revision += 1;
        self.worst.clear();
        for problem in &problems {
            let Some(file) = problem.location.as_ref().map(|location| &location.file) else { continue };
            for end in file.match_indices('/').map(|(end, _)| end).chain([file.len()]) {
                self.worst.entry(file[..end].to_owned()).or_insert(problem.severity);
            }
        }
        self.list = problems.into_iter().map(Arc::new).collect();
    }

    pub(super) fn reset(&mut self) {
        *self = Self { revision: self.revision + 1, ..Self::default() };
    }

    pub fn worst_in(&self, path: &str) -> Option<Severity> {
        self.worst.get(path).copied()
    }

    pub fn count(&self, severity: Severity) -> usize {
        let before = |severity| self.list.partition_point(|problem| problem.severity < severity);
        self.list.partition_point(|problem| problem.severity <= severity) - before(severity)
    }
}

impl Shell {
    /// The shell does this itself when a file changes or a run ends.
    pub fn refresh_problems(&mut self) {
        self.problems.outdated = self.problems.loading.is_running();
        if self.problems.outdated {
            return;
        }
        self.problems.loading = self.start(
            |context| context.call::<ListProblems>(NoInput {}),
            |found, shell| {
                if let Some(found) = shell.ok(found) {
                    shell.problems.set(found.problems);
                }
                if shell.problems.outdated {
                    shell.refresh_problems();
                }
            },
        );
    }
}
