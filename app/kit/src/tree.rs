//! A tree that can be folded and filtered.

use std::collections::{BTreeMap, BTreeSet};

use egui::{EventFilter, Key, Response, Ui};

use crate::{Field, List, Row, filter_field, padded, text};

/// A tree with more nodes than this starts with its inner folders closed.
const MOST_NODES_UNFOLDED: usize = 60;

pub struct TreeNode<T> {
    /// Unique, and the same after a reload.
    pub key: String,
    pub label: String,
    pub depth: usize,
    pub is_folder: bool,
    /// What the filter looks in, in lower case.
    pub searched: String,
    pub value: T,
}

pub struct Tree<T> {
    /// The folders that the user opened or closed, by key.
    pub folds: BTreeMap<String, bool>,
    nodes: Vec<TreeNode<T>>,
    filter: String,
    rows: Vec<usize>,
    /// The node that was last brought into view.
    revealed: String,
    focus_filter: bool,
    focus_row: Option<usize>,
    /// The keys of the rows that were chosen together, with Ctrl/⌘ or Shift.
    marked: BTreeSet<String>,
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        let (nodes, rows) = (Vec::new(), Vec::new());
        Self {
            folds: BTreeMap::new(),
            nodes,
            filter: String::new(),
            rows,
            revealed: String::new(),
            focus_filter: false,
            focus_row: None,
            marked: BTreeSet::new(),
        }
    }
}

impl<T> Tree<T> {
    /// Depth first.
    pub fn set_nodes(&mut self, nodes: Vec<TreeNode<T>>) {
        self.nodes = nodes;
        self.marked.clear();
        self.arrange();
    }

    pub fn nodes(&self) -> &[TreeNode<T>] {
        &self.nodes
    }

    pub fn filter_field(&mut self, ui: &mut Ui, name: &str) {
        let field = filter_field(ui, name, &mut self.filter);
        if std::mem::take(&mut self.focus_filter) {
            field.request_focus();
        }
        if field.changed() {
            self.arrange();
        }
        if Field::submitted(&field)
            || field.has_focus() && ui.input(|input| input.key_pressed(Key::ArrowDown))
        {
            let is_match = |index: &usize| self.filter.is_empty() || !self.nodes[*index].is_folder;
            self.focus_row = self.rows.iter().position(is_match);
        }
    }

    /// Gives the filter the focus. From there, Down or Enter goes to the first match.
    pub fn focus(&mut self) {
        self.focus_filter = true;
    }

    fn is_open(&self, node: &TreeNode<T>) -> bool {
        let at_first = node.depth == 0 || self.nodes.len() <= MOST_NODES_UNFOLDED;
        !self.filter.trim().is_empty() || self.folds.get(&node.key).copied().unwrap_or(at_first)
    }

    fn arrange(&mut self) {
        let filter = self.filter.to_lowercase();
        let words: Vec<_> = filter.split_whitespace().map(memchr::memmem::Finder::new).collect();
        let mut rows = Vec::new();
        if words.is_empty() {
            let mut closed_at = usize::MAX;
            for (index, node) in self.nodes.iter().enumerate() {
                if node.depth <= closed_at {
                    closed_at = if self.is_open(node) { usize::MAX } else { node.depth };
                    rows.push(index);
                }
            }
        } else {
            // Backwards, so that a match is met before the folders that hold it.
            let mut held_at = 0;
            for (index, node) in self.nodes.iter().enumerate().rev() {
                if node.depth < held_at
                    || words.iter().all(|word| word.find(node.searched.as_bytes()).is_some())
                {
                    held_at = node.depth;
                    rows.push(index);
                }
            }
            rows.reverse();
        }
        self.rows = rows;
    }

    /// Opens the folders around a newly selected node, and gives its row.
    fn reveal(&mut self, key: &str) -> Option<usize> {
        if key == self.revealed {
            return None;
        }
        let index = self.nodes.iter().position(|node| node.key == key)?;
        key.clone_into(&mut self.revealed);
        let mut depth = self.nodes[index].depth;
        for node in self.nodes[..index].iter().rev() {
            if node.depth < depth {
                depth = node.depth;
                self.folds.insert(node.key.clone(), true);
            }
        }
        self.arrange();
        self.rows.binary_search(&index).ok()
    }

    /// The nodes that were chosen together, in order, without those inside a chosen folder.
    pub fn marked(&self) -> Vec<&TreeNode<T>> {
        let (mut marked, mut inside) = (Vec::new(), usize::MAX);
        if self.marked.is_empty() {
            return marked;
        }
        for node in &self.nodes {
            if node.depth <= inside {
                inside = usize::MAX;
                if self.marked.contains(&node.key) {
                    inside = node.depth;
                    marked.push(node);
                }
            }
        }
        marked
    }

    /// Ctrl/⌘ adds or removes a row, Shift adds those up to it, and a plain click ends the choice.
    fn mark(&mut self, row: usize, selected: Option<&str>, held: egui::Modifiers) {
        let key = |row: usize| self.nodes[self.rows[row]].key.clone();
        if !held.command && !held.shift {
            return self.marked.clear();
        }
        if self.marked.is_empty() {
            self.marked.extend(selected.map(str::to_owned));
        }
        if held.shift {
            let from =
                self.rows.iter().position(|&node| self.marked.contains(&self.nodes[node].key)).unwrap_or(row);
            self.marked.extend((from.min(row)..=from.max(row)).map(key));
        } else if !self.marked.remove(&key(row)) {
            self.marked.insert(key(row));
        }
    }

    /// `draw` completes and shows each visible row. Returns whether a folder was opened or closed.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        selected: Option<&str>,
        mut draw: impl FnMut(&mut Ui, &TreeNode<T>, Row<'_>) -> Response,
    ) -> bool {
        if self.rows.is_empty() && !self.nodes.is_empty() {
            padded(ui, |ui| text::muted(ui, "Nothing matches."));
        }
        let focus = self.focus_row.take();
        let reveal = selected.and_then(|key| self.reveal(key)).or(focus);
        let (mut folded, mut clicked) = (None, None);
        List::new("tree", self.rows.len()).reveal(reveal).show(ui, |ui, index| {
            let node = &self.nodes[self.rows[index]];
            let open = node.is_folder.then(|| self.is_open(node));
            let is_selected = if self.marked.is_empty() {
                selected == Some(&node.key)
            } else {
                self.marked.contains(&node.key)
            };
            let response = draw(ui, node, Row::tree(&node.label, node.depth, open).selected(is_selected));
            if response.clicked() {
                clicked = Some(index);
            }
            if focus == Some(index) {
                response.request_focus();
                ui.memory_mut(|memory| memory.move_focus(egui::FocusDirection::None));
            }
            if let Some(open) = open
                && (is_plain_click(&response) || folds_by_key(&response, open))
            {
                folded = Some((node.key.clone(), !open));
            }
        });
        if let Some(row) = clicked {
            self.mark(row, selected, ui.input(|input| input.modifiers));
        }
        let Some((key, open)) = folded else { return false };
        self.folds.insert(key, open);
        self.arrange();
        ui.request_repaint();
        true
    }
}

/// A click that opens a row of a tree. One with Ctrl/⌘ or Shift only chooses it.
pub fn is_plain_click(row: &Response) -> bool {
    row.clicked() && row.ctx.input(|input| !input.modifiers.command && !input.modifiers.shift)
}

fn folds_by_key(row: &Response, open: bool) -> bool {
    let sideways = EventFilter { horizontal_arrows: true, ..EventFilter::default() };
    row.has_focus() && {
        row.ctx.memory_mut(|memory| memory.set_focus_lock_filter(row.id, sideways));
        row.ctx.input(|input| input.key_pressed(if open { Key::ArrowLeft } else { Key::ArrowRight }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_is_shown_with_its_folders_even_when_they_are_closed() {
        let node = |path: &str| TreeNode {
            key: path.to_owned(),
            label: String::new(),
            depth: path.matches('/').count(),
            is_folder: !path.contains('.'),
            searched: path.to_owned(),
            value: (),
        };
        let mut tree = Tree { folds: [("a/b".to_owned(), false)].into(), ..Tree::default() };
        tree.set_nodes(["a", "a/b", "a/b/x.1", "a/b/y.2", "a/z.3", "c", "c/w.4"].map(node).into());
        assert_eq!(tree.rows, [0, 1, 4, 5, 6]);
        tree.filter = "Y 2".into();
        tree.arrange();
        assert_eq!(tree.rows, [0, 1, 3]);
    }
}
