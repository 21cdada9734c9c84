//! Finds what is wrong, or probably not meant, in a test file or a suite.

mod code;
mod keys;
mod references;
mod steps;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::{BTreeSet, HashSet};
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::Range;

use serde::Serialize;
pub use testpion_format::Severity;
use testpion_format::file::{Suite, is_suite_file, step_nodes};
use testpion_format::shape::stray;
use testpion_format::step::{Action, Step, read_keys, step_type};
use testpion_format::yaml::{self, Kind, Node, Style};
use testpion_format::{Error, words};

use crate::Known;
use crate::flow::Flow;

/// Past this many, the rest of a file's findings are left out.
const MAX_DIAGNOSTICS: usize = 1_000;
/// A slip is held against so many of a workspace's names on each side of it, in the order of the alphabet.
const NEIGHBOURS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    Syntax,
    InvalidFile,
    InvalidStep,
    InvalidCheck,
    UnknownKey,
    UnknownDependency,
    OutsideDependency,
    Cycle,
    WaitsOnFinally,
    WhenWithoutCondition,
    Unreachable,
    UnsetVariable,
    InvalidCode,
    Assignment,
    MissingFile,
    UnknownEnvironment,
    Empty,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Bytes of the text, within one line.
    #[serde(skip)]
    pub span: Range<usize>,
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    /// What was probably meant, to put in place of `span`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement: Option<String>,
    /// The id of the step that this is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
}

impl Diagnostic {
    /// For a file that could not be read at all.
    pub fn unreadable(error: &Error) -> Self {
        Self {
            severity: Severity::Error,
            code: Code::InvalidFile,
            message: error.message.clone(),
            hint: error.hint.clone(),
            span: 0..0,
            line: 1,
            column: 1,
            replacement: None,
            step: None,
        }
    }

    fn hint(&mut self, hint: impl Into<String>) -> &mut Self {
        self.hint = Some(hint.into());
        self
    }

    /// Offers the candidate that `word`, which the span covers, is a slip for.
    fn suggest<'a>(&mut self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> &mut Self {
        if let Some(near) = words::nearest(word, candidates) {
            self.hint = Some(format!("did you mean `{near}`?"));
            self.replacement = (self.span.len() == word.len()).then(|| near.to_owned());
        }
        self
    }
}

/// The findings in a test file, or in a suite when `path` names one, in the order of the text.
pub fn lint(text: &str, path: &str, known: &Known) -> Vec<Diagnostic> {
    let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let mut linter = Linter { text, path, known, line_starts, step: None, found: Vec::new() };
    match yaml::parse(text) {
        Err(error) => linter.error(Code::Syntax, &error),
        Ok(root) if is_suite_file(path) => linter.suite(&root),
        Ok(root) => linter.test_file(&root),
    }
    linter.finish()
}

struct Linter<'a> {
    text: &'a str,
    path: &'a str,
    known: &'a Known,
    line_starts: Vec<usize>,
    /// The id of the step being looked at.
    step: Option<String>,
    found: Vec<Diagnostic>,
}

impl Linter<'_> {
    fn test_file(&mut self, root: &Node) {
        let flow = match Flow::from_node(root, self.path) {
            Ok(flow) => flow,
            Err(error) => return self.error(Code::InvalidFile, &error),
        };
        let steps = flow.steps.iter().map(|step| &step.step);
        self.stray_keys(stray::in_file(root, &flow.file.defaults, steps), root);
        if let Some(defaults) = root.get("defaults") {
            self.checks(defaults);
        }
        if flow.steps.is_empty() {
            self.report(Severity::Info, Code::Empty, root.span.clone(), "this file has no steps yet");
        }
        let nodes = step_nodes(root);
        for (index, (step, node)) in flow.steps.iter().zip(nodes).enumerate() {
            if self.is_full() {
                return;
            }
            self.step = Some(step.step.id.clone());
            self.step_keys(&step.step, node, &flow.file.defaults, std::ptr::eq(node, root));
            if let Action::Invalid(error) = &step.step.action {
                self.error(Code::InvalidStep, error);
            }
            self.dependencies(&flow, index, node);
            self.expressions(&step.step, node);
            self.scripts(&step.step, node);
            self.extracts(&step.step, node);
            self.step_files(&step.step, node);
        }
        self.order(&flow, nodes);
        self.variables(&flow, root);
    }

    fn suite(&mut self, root: &Node) {
        let keys = root.to_value();
        self.stray_keys(keys.as_object().map(stray::in_suite).unwrap_or_default(), root);
        if let Err(error) = Suite::load(self.text, self.path) {
            self.error(Code::InvalidFile, &error);
        }
        if let Ok(suite) = read_keys(&keys) {
            self.suite_references(&suite, root);
        }
    }

    fn is_full(&self) -> bool {
        self.found.len() > MAX_DIAGNOSTICS
    }

    fn report(
        &mut self,
        severity: Severity,
        code: Code,
        span: Range<usize>,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        let line = self.line_starts.partition_point(|&start| start <= span.start);
        let before = self.text[self.line_starts[line - 1]..span.start].trim_start_matches('\u{feff}');
        let first_line = self.text[span.clone()].lines().next().unwrap_or_default();
        let narrow = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
        self.found.push_mut(Diagnostic {
            severity,
            code,
            message: message.into(),
            hint: None,
            span: span.start..span.start + first_line.len(),
            line: narrow(line),
            column: narrow(before.chars().count() + 1),
            replacement: None,
            step: self.step.clone(),
        })
    }

    /// Reports an error of the loader, from its place to the end of the value there.
    fn error(&mut self, code: Code, error: &Error) {
        // The loader's error for a stray key repeats what was found already.
        if self.found.iter().any(|found| found.code == Code::UnknownKey && found.message == error.message) {
            return;
        }
        let (line, column) =
            error.location.as_ref().map_or((1, 1), |at| (at.line.max(1), at.column as usize));
        let line_start = self.line_starts.get(line as usize - 1).copied().unwrap_or(self.text.len());
        let rest = self.text[line_start..].trim_start_matches('\u{feff}');
        let source = rest.lines().next().unwrap_or_default();
        let offset = match column {
            0 => source.len() - source.trim_start().len(),
            _ => source.char_indices().nth(column - 1).map_or(source.len(), |(at, _)| at),
        };
        let value = [", ", " }", " #"]
            .iter()
            .fold(&source[offset..], |value, end| value.split(end).next().unwrap_or(value));
        let start = self.text.len() - rest.len() + offset;
        let found = self.report(Severity::Error, code, start..start + value.trim_end().len(), &error.message);
        found.hint.clone_from(&error.hint);
        let is_word = value.trim_end().chars().all(|c| c.is_alphanumeric() || c == '-');
        if is_word && let Some(testpion_format::Remedy::Respell(meant)) = &error.remedy {
            found.replacement = Some(meant.clone());
        }
    }

    fn finish(mut self) -> Vec<Diagnostic> {
        // What comes from `defaults` or an anchor is met once for each step that uses it.
        let mut seen = HashSet::new();
        self.found
            .retain(|found| seen.insert((found.span.start, found.severity == Severity::Error, found.code)));
        self.found.sort_by_key(|found| found.severity);
        self.found.truncate(MAX_DIAGNOSTICS);
        self.found.sort_by_key(|found| found.span.start);
        self.found
    }
}

/// The names that `word` is compared with. With all of them, the work would grow with the square of a workspace.
fn neighbours<'n>(names: Option<&'n BTreeSet<String>>, word: &str) -> Vec<&'n str> {
    let Some(names) = names else { return Vec::new() };
    let before = names.range::<str, _>((Unbounded, Excluded(word))).rev().take(NEIGHBOURS);
    let after = names.range::<str, _>((Included(word), Unbounded)).take(NEIGHBOURS);
    before.chain(after).map(String::as_str).collect()
}

/// A scalar's span without its quotes.
fn inner(node: &Node) -> Range<usize> {
    match node.kind {
        Kind::Scalar(_, Style::SingleQuoted | Style::DoubleQuoted) => node.span.start + 1..node.span.end - 1,
        _ => node.span.clone(),
    }
}

/// The key and value that a step has for `name`, in any spelling.
fn entry<'n>(step: &Step, node: &'n Node<'n>, name: &str) -> Option<&'n (Node<'n>, Node<'n>)> {
    let kind = step_type(step.type_name);
    let is_named = |key: &str| kind.map_or(key, |kind| kind.canonical_key(key)) == name;
    node.as_map()?.iter().find(|(key, _)| key.as_str().is_some_and(is_named))
}

/// The items of a list, or the one value that stands for a list.
fn items<'n>(node: &'n Node<'n>) -> &'n [Node<'n>] {
    node.as_list().unwrap_or(std::slice::from_ref(node))
}
