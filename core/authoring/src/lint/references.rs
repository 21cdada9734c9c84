//! Files and environments that a test file or a suite names.

use std::collections::HashSet;

use testpion_format::dataset::Rows;
use testpion_format::file::Suite;
use testpion_format::step::block::Block;
use testpion_format::step::{Action, Step};
use testpion_format::yaml::Node;

use super::{Code, Linter, Severity, entry, inner, items, neighbours};
use crate::flow::variables::collect;

const MAX_FLOW_DEPTH: usize = 5;

impl Linter<'_> {
    pub(super) fn step_files(&mut self, step: &Step, node: &Node) {
        // The text that names the file, under `key`.
        let written = |key: &str, path: &str| {
            let mut texts = Vec::new();
            collect("", &entry(step, node, key)?.1, &mut texts);
            texts.iter().find(|text| text.text == path).map(|text| text.node)
        };
        for (key, rows) in [("forEach", &step.for_each), ("dataset", &step.dataset)] {
            if let Some(Rows(dataset)) = rows
                && let Some(at) = dataset.path.as_deref().and_then(|path| written(key, path))
            {
                self.file(at);
            }
        }
        if let Action::Block(Block::Flow(flow)) = &step.action
            && let Some(at) = written("file", &flow.file)
            && let Some(file) = self.file(at)
            && let Some(message) =
                self.nesting_fault(&mut vec![self.path.to_owned(), file], &mut HashSet::new())
        {
            self.report(Severity::Error, Code::Cycle, inner(at), message);
        }
    }

    /// Follows the sub-flows of the last file of `chain`.
    fn nesting_fault(&self, chain: &mut Vec<String>, seen: &mut HashSet<(String, usize)>) -> Option<String> {
        let (file, callers) = chain.split_last()?;
        if callers.contains(file) {
            return Some(format!("a flow runs itself: {}", chain.join(" → ")));
        } else if callers.len() > MAX_FLOW_DEPTH {
            return Some(format!("flows nest deeper than {MAX_FLOW_DEPTH} levels: {}", chain.join(" → ")));
        }
        let file = file.clone();
        let inner = self.known.sub_flows.get(&file)?;
        if !seen.insert((file.clone(), chain.len())) {
            return None;
        }
        inner.iter().filter_map(|written| self.known.resolve(&file, written).ok()?).find_map(|next| {
            chain.push(next);
            let fault = self.nesting_fault(chain, seen);
            chain.pop();
            fault
        })
    }

    /// The workspace path that `node` names. Reports it when there is no such file.
    pub(super) fn file(&mut self, node: &Node) -> Option<String> {
        let (written, known) = (node.as_str()?, self.known);
        known.resolve(self.path, written).unwrap_or_else(|_| {
            let folder = self.path.rfind('/').map_or("", |slash| &self.path[..=slash]);
            let near = neighbours(known.files.as_ref(), &format!("{folder}{written}"));
            let beside = near.iter().filter_map(|file| file.strip_prefix(folder));
            let folders = beside.clone().filter_map(|file| Some(file.rsplit_once('/')?.0));
            self.report(
                Severity::Error,
                Code::MissingFile,
                inner(node),
                format!("`{written}` does not exist"),
            )
            .hint("a path is relative to this file")
            .suggest(written, beside.chain(folders));
            None
        })
    }

    pub(super) fn suite_references(&mut self, suite: &Suite, root: &Node) {
        if suite.tests.is_empty() {
            self.report(Severity::Warning, Code::Empty, root.span.clone(), "this suite lists no tests")
                .hint("name files, folders or globs under `tests`");
        }
        for list in ["tests", "setup", "teardown"].iter().filter_map(|key| root.get(key)) {
            for item in items(list).iter().filter(|item| !item.is_null()) {
                self.file(item);
            }
        }
        if let (Some(name), Some(known)) = (&suite.environment, &self.known.environments)
            && !known.iter().any(|known| known.eq_ignore_ascii_case(name))
        {
            let span = inner(root.get("environment").unwrap_or(root));
            self.report(
                Severity::Error,
                Code::UnknownEnvironment,
                span,
                format!("there is no environment `{name}`"),
            )
            .suggest(name, known.iter().map(String::as_str));
        }
    }
}
