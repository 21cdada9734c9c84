//! Folding: a line hides the lines below it that are indented further.

use std::ops::Range;

use egui::{Align2, Id, Rect, Response, Sense, Ui, WidgetInfo, WidgetType, vec2};

use super::Code;
use super::buffer::{Buffer, Selection};
use super::keys::indent_of;
use super::paint::Placed;
use crate::{colors, font, icon};

/// Nothing for a blank line.
fn depth(buffer: &Buffer, line: usize) -> Option<usize> {
    let text = &buffer.text[buffer.line(line)];
    Some(indent_of(text).len()).filter(|indent| *indent < text.len())
}

/// The lines that `line` would hide, looking at no more than `most`.
fn block(buffer: &Buffer, line: usize, most: usize) -> Range<usize> {
    let own = depth(buffer, line).unwrap_or(usize::MAX);
    let below = (line + 1..buffer.line_starts.len()).take(most);
    let inside =
        below.filter_map(|line| Some((line, depth(buffer, line)?))).take_while(|(_, depth)| *depth > own);
    line + 1..inside.last().map_or(line, |(last, _)| last) + 1
}

impl Code {
    /// Brings the rows up to date. A fold opens when the cursor gets into it.
    pub(super) fn arrange_rows(&mut self) {
        self.follow_edits();
        self.rows.update(&self.buffer, self.columns);
        let buffer = &self.buffer;
        if std::mem::replace(&mut self.folded_at, buffer.revision) != buffer.revision {
            self.folds.retain(|fold| (1..=buffer.line_starts.len()).contains(&fold.start));
            for fold in &mut self.folds {
                *fold = block(buffer, fold.start - 1, usize::MAX);
            }
        }
        let cursor = buffer.line_of(buffer.selection.head);
        self.folds.retain(|fold| !fold.is_empty() && !fold.contains(&cursor));
        self.folds.sort_by_key(|fold| fold.start);
        self.folds.dedup_by(|inner, outer| inner.start < outer.end);
        self.rows.hide(buffer, self.folds.iter().cloned());
    }

    pub(super) fn toggle_fold(&mut self, line: usize) {
        if let Some(index) = self.folds.iter().position(|fold| fold.start == line + 1) {
            self.folds.remove(index);
            return;
        }
        let lines = block(&self.buffer, line, usize::MAX);
        if lines.contains(&self.buffer.line_of(self.buffer.selection.head)) {
            self.buffer.select(Selection::at(self.buffer.line(line).end));
        }
        self.folds.push(lines);
    }

    /// The carets between the line numbers and the text.
    pub(super) fn fold_marks(&mut self, ui: &Ui, id: Id, editor: &Response, rows: &[Placed]) {
        for row in rows {
            let is_folded = self.folds.iter().any(|fold| fold.start == row.line + 1);
            let can_fold = editor.contains_pointer() && !block(&self.buffer, row.line, 3).is_empty();
            if row.range.start != self.buffer.line_starts[row.line] || !(is_folded || can_fold) {
                continue;
            }
            let place = Rect::from_center_size(
                row.rect.left_center() - vec2(9.0, 0.0),
                vec2(13.0, row.rect.height()),
            );
            let mark = ui.interact(place, id.with(("fold", row.line)), Sense::CLICK);
            let (caret, verb, ink) = if is_folded {
                (icon::CARET_RIGHT, "Unfold", colors(ui).accent)
            } else {
                (icon::CARET_DOWN, "Fold", colors(ui).faint)
            };
            mark.widget_info(|| {
                WidgetInfo::labeled(WidgetType::Button, true, format!("{verb} line {}", row.line + 1))
            });
            ui.painter().text(place.center(), Align2::CENTER_CENTER, caret, font::icon(10.0), ink);
            if is_folded {
                ui.painter().rect_filled(row.rect, 0.0, colors(ui).accent.gamma_multiply(0.08));
            }
            if mark.clicked() {
                self.toggle_fold(row.line);
                ui.request_repaint();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language;

    fn shown(code: &mut Code) -> String {
        code.arrange_rows();
        (0..code.rows.count(&code.buffer))
            .map(|row| &code.text()[code.rows.row(&code.buffer, row).1])
            .collect()
    }

    #[test]
    fn a_fold_follows_edits_and_opens_for_the_cursor() {
        let mut code = Code { columns: 80, ..Code::new("a:\n b:\n  c\n\n d\ne:\n f", Language::Yaml) };
        code.toggle_fold(1);
        code.toggle_fold(5);
        assert_eq!(shown(&mut code), "a: b: de:");
        code.buffer.replace(0..0, "z\n");
        assert_eq!(shown(&mut code), "za: b: de:");
        code.toggle_fold(1);
        assert_eq!(shown(&mut code), "za:e:");
        code.go_to(8, 1);
        assert_eq!(shown(&mut code), "za:e: f");
        code.set_text("x");
        assert_eq!(shown(&mut code), "x");
    }
}
