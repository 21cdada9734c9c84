//! A JSON value as a tree whose values can be picked.

use std::sync::Arc;

use egui::{Response, Sense, Ui, WidgetInfo, WidgetType, pos2};
use serde_json::Value;
use testpion_format::{json_path, words};

use crate::button::{focus_ring, paint_caret};
use crate::{List, colors, context_menu, font, icon, menu_item, text};

const ROW_HEIGHT: f32 = 22.0;
/// Levels are opened at the start for as long as the tree stays under this many rows.
const ROWS_AT_FIRST: usize = 300;

#[derive(Debug, PartialEq)]
enum Step {
    Key(String),
    Index(usize),
}

/// The way from the root to a value; rows share the part that they have in common.
#[derive(Debug, Default)]
struct Trail(Option<(Arc<Trail>, Step)>);

impl Trail {
    fn follow<'a>(&self, root: &'a Value) -> &'a Value {
        match &self.0 {
            None => root,
            Some((parent, Step::Key(key))) => &parent.follow(root)[key],
            Some((parent, Step::Index(index))) => &parent.follow(root)[index],
        }
    }

    fn path(&self) -> String {
        match &self.0 {
            None => json_path::ROOT.to_owned(),
            Some((parent, Step::Index(index))) => json_path::item(&parent.path(), *index),
            Some((parent, Step::Key(key))) => json_path::member(&parent.path(), key),
        }
    }
}

struct Node {
    trail: Arc<Trail>,
    depth: usize,
    open: bool,
}

/// The value that was clicked.
#[derive(Clone, Debug, PartialEq)]
pub struct JsonPick {
    /// Its JSONPath.
    pub path: String,
    pub value: Value,
}

/// Make it once and keep it. Each row's accessible name is its JSONPath.
pub struct JsonTree {
    root: Arc<Value>,
    rows: Vec<Node>,
}

impl JsonTree {
    pub fn new(root: impl Into<Arc<Value>>) -> Self {
        let mut tree =
            Self { root: root.into(), rows: vec![Node { trail: Arc::default(), depth: 0, open: false }] };
        tree.toggle(0);
        for depth in 1..6 {
            let level: Vec<_> = (0..tree.rows.len()).filter(|&row| tree.rows[row].depth == depth).collect();
            let more: usize =
                level.iter().map(|&row| children(tree.rows[row].trail.follow(&tree.root))).sum();
            if tree.rows.len() + more > ROWS_AT_FIRST {
                break;
            }
            for row in level.into_iter().rev() {
                tree.toggle(row);
            }
        }
        tree
    }

    fn toggle(&mut self, row: usize) {
        let node = &mut self.rows[row];
        node.open = !node.open;
        let (trail, depth, open) = (Arc::clone(&node.trail), node.depth + 1, node.open);
        let child =
            |step| Node { trail: Arc::new(Trail(Some((Arc::clone(&trail), step)))), depth, open: false };
        let shown = self.rows[row + 1..].iter().take_while(|node| node.depth >= depth).count();
        let added = match trail.follow(&self.root) {
            Value::Object(map) if open => map.keys().map(|key| child(Step::Key(key.clone()))).collect(),
            Value::Array(items) if open => (0..items.len()).map(|index| child(Step::Index(index))).collect(),
            _ => Vec::new(),
        };
        self.rows.splice(row + 1..row + 1 + shown, added);
    }

    /// Fills the free space. Returns the plain value that was clicked; a click on a list or map opens it.
    pub fn show(&mut self, ui: &mut Ui, id: impl egui::AsId) -> Option<JsonPick> {
        self.show_with_menu(ui, id, |_, _, _| ())
    }

    /// `entries` adds to the right-click menu of a value, given its JSONPath.
    pub fn show_with_menu(
        &mut self,
        ui: &mut Ui,
        id: impl egui::AsId,
        mut entries: impl FnMut(&mut Ui, &str, &Value),
    ) -> Option<JsonPick> {
        let (mut picked, mut toggled) = (None, None);
        List::new(id, self.rows.len()).row_height(ROW_HEIGHT).show(ui, |ui, row| {
            let node = &self.rows[row];
            let value = node.trail.follow(&self.root);
            let response = node.show(ui, value);
            if response.clicked() && children(value) > 0 {
                toggled = Some(row);
            } else if response.clicked() {
                picked = Some(JsonPick { path: node.trail.path(), value: value.clone() });
            }
            context_menu(&response, |ui| {
                let path = node.trail.path();
                entries(ui, &path, value);
                if menu_item(ui, icon::COPY, "Copy value") {
                    ui.copy_text(value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned));
                }
                if menu_item(ui, icon::PATH, "Copy JSONPath") {
                    ui.copy_text(path);
                }
            });
        });
        if let Some(row) = toggled {
            self.toggle(row);
        }
        picked
    }
}

fn children(value: &Value) -> usize {
    match value {
        Value::Object(map) => map.len(),
        Value::Array(items) => items.len(),
        _ => 0,
    }
}

impl Node {
    fn show(&self, ui: &mut Ui, value: &Value) -> Response {
        let colors = colors(ui);
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, self.trail.path()));
        if response.hovered() {
            ui.painter().rect_filled(rect, 0.0, colors.hover);
        }
        focus_ring(ui, &response, rect);
        let at = |x| pos2(x, rect.center().y);
        let left = rect.left() + 26.0 + self.depth as f32 * 14.0;
        if children(value) > 0 {
            paint_caret(
                ui,
                at(left - 10.0),
                if self.open { icon::CARET_DOWN } else { icon::CARET_RIGHT },
                colors.faint,
            );
        }
        let (name, ink) = match &self.trail.0 {
            None => ("$".to_owned(), colors.faint),
            Some((_, Step::Index(index))) => (index.to_string(), colors.faint),
            Some((_, Step::Key(key))) => (words::prefix(key, 200).to_owned(), colors.code_key),
        };
        let left =
            text::paint_line(ui, at(left), text::line(ui, &name, font::mono(), ink, rect.width() / 2.0))
                + 8.0;
        let (shown, ink) = match value {
            Value::Object(map) => (format!("{{ {} }}", words::count(map.len() as u64, "key")), colors.faint),
            Value::Array(items) => {
                (format!("[ {} ]", words::count(items.len() as u64, "item")), colors.faint)
            }
            Value::String(text) => (format!("\"{}\"", words::prefix(text, 600)), colors.code_string),
            Value::Number(number) => (number.to_string(), colors.code_number),
            other => (other.to_string(), colors.code_keyword),
        };
        text::paint_line(ui, at(left), text::line(ui, &shown, font::mono(), ink, rect.right() - left - 12.0));
        response
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_have_their_json_paths_and_close_with_their_parent() {
        let mut tree = JsonTree::new(serde_json::json!({"items": [{"id": 1}], "content-type": "a"}));
        let paths = |tree: &JsonTree| tree.rows.iter().map(|node| node.trail.path()).collect::<Vec<_>>();
        assert_eq!(paths(&tree), ["$", "$.items", "$.items[0]", "$.items[0].id", "$[\"content-type\"]"]);
        tree.toggle(1);
        assert_eq!(paths(&tree), ["$", "$.items", "$[\"content-type\"]"]);
    }
}
