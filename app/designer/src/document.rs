//! What the canvas shows: a flow, its mistakes, and how a run of it went.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use testpion_authoring::flow::Flow;
use testpion_authoring::{Diagnostic, Known, Severity, lint};
use testpion_format::Result;
use testpion_format::result::TestResult;
use testpion_kit::Tone;

/// Reading one takes long for a large file, so do it in a job.
#[derive(Default)]
pub struct Document {
    pub flow: Flow,
    /// Lint's errors and warnings by step id, the worst first.
    problems: HashMap<String, Vec<Diagnostic>>,
}

impl Document {
    pub fn read(text: &str, path: &str, known: &Known) -> Result<Self> {
        let flow = Flow::read(text, path)?;
        let mut found = lint(text, path, known);
        found.sort_by_key(|found| found.severity);
        let mut problems: HashMap<_, Vec<_>> = HashMap::new();
        for found in found.into_iter().filter(|found| found.severity != Severity::Info) {
            problems.entry(found.step.clone().unwrap_or_default()).or_default().push(found);
        }
        Ok(Self { flow, problems })
    }

    /// The tone and the words of each. Those of the file as a whole belong to the Start card.
    pub(crate) fn problems(&self, item: &Item) -> impl Iterator<Item = (Tone, String)> {
        let id = if *item == Item::Start { Some("") } else { item.step() };
        id.and_then(|id| self.problems.get(id)).into_iter().flatten().map(|found| {
            let tone = if found.severity == Severity::Error { Tone::Danger } else { Tone::Warning };
            let hint = found
                .hint
                .as_ref()
                .map(|hint| format!("\n{}", testpion_kit::text::advice(hint)))
                .unwrap_or_default();
            (tone, format!("{}{hint}", testpion_kit::text::without_backticks(&found.message)))
        })
    }
}

/// Something on the canvas that can be selected. Steps, notes and frames are named by id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Start,
    Output,
    Step(String),
    Edge { from: String, to: String },
    Note(String),
    Frame(String),
}

impl Item {
    pub fn step(&self) -> Option<&str> {
        if let Self::Step(id) = self { Some(id) } else { None }
    }
}

#[derive(Clone, Debug)]
pub enum Progress {
    Running,
    /// A debugged run waits before this step.
    Paused,
    Done(Arc<TestResult>),
}

impl Progress {
    pub(crate) fn result(&self) -> Option<&Arc<TestResult>> {
        if let Self::Done(result) = self { Some(result) } else { None }
    }
}

/// What is laid over the cards, by step id.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    pub progress: HashMap<String, Progress>,
    pub breakpoints: BTreeSet<String>,
    pub pinned: BTreeSet<String>,
}

impl Marks {
    pub fn results(&self) -> impl Iterator<Item = &Arc<TestResult>> {
        self.progress.values().filter_map(Progress::result)
    }

    pub fn result(&self, step: &str) -> Option<&Arc<TestResult>> {
        self.progress.get(step)?.result()
    }
}
