//! Draws the visible rows, and finds the text under the pointer.

use std::ops::Range;
use std::sync::Arc;

use egui::text::{CCursor, LayoutJob};
use egui::{
    Align2, Galley, Id, Pos2, Rect, Sense, Shape, TextFormat, Ui, WidgetInfo, WidgetType, pos2, vec2,
};

use super::{Code, CodeOutput, Note};
use crate::list::Viewport;
use crate::{Tone, colors, font, icon, status_look, text};

/// A visible row, laid out.
pub(super) struct Placed {
    pub line: usize,
    pub range: Range<usize>,
    /// From the start of the text to the right edge of the view.
    pub rect: Rect,
    /// Where the text starts: left of `rect` when it is scrolled sideways.
    left: f32,
    pub galley: Arc<Galley>,
}

impl Placed {
    fn x(&self, offset: usize) -> f32 {
        let bytes = offset.clamp(self.range.start, self.range.end) - self.range.start;
        let characters = self.galley.text().char_indices().take_while(|(at, _)| *at < bytes).count();
        self.left + self.galley.pos_from_cursor(CCursor::new(characters)).left()
    }

    pub fn offset_at(&self, x: f32) -> usize {
        let cursor = self.galley.cursor_from_pos(vec2(x - self.left, self.galley.size().y / 2.0));
        self.galley
            .text()
            .char_indices()
            .nth(cursor.index.0)
            .map_or(self.range.end, |(at, _)| self.range.start + at)
    }

    /// The character under `pointer`, and where it is.
    pub fn character_at(&self, pointer: Pos2) -> Option<(usize, Rect)> {
        let offset = self.offset_at(pointer.x - 3.5);
        let on_text = self.rect.contains(pointer) && offset < self.range.end;
        on_text.then(|| (offset, self.part(&(offset..offset))))
    }

    pub fn part(&self, span: &Range<usize>) -> Rect {
        Rect::from_x_y_ranges(self.x(span.start)..=self.x(span.end), self.rect.y_range())
    }

    fn touches(&self, span: &Range<usize>) -> bool {
        span.start <= self.range.end && span.end > self.range.start
    }
}

impl Code {
    pub(super) fn place(&mut self, ui: &Ui, view: Viewport, gutter: f32, row: usize) -> Placed {
        let (line, range) = self.rows.row(&self.buffer, row);
        let whole = self.buffer.line(line);
        let text = &self.buffer.text[whole.clone()];
        let mut job =
            LayoutJob { break_on_newline: false, keep_trailing_whitespace: true, ..LayoutJob::default() };
        for (run, kind) in self.highlighter.runs(ui, text, range.start - whole.start..range.end - whole.start)
        {
            job.append(&text[run], 0.0, TextFormat::simple(font::mono(), kind.color(colors(ui))));
        }
        let rect = self.scroll.row_rect(view, row).with_min_x(view.rect.left() + gutter);
        Placed { line, range, rect, left: rect.left() - self.sideways, galley: ui.painter().layout_job(job) }
    }

    /// Returns where the cursor is, if it is in view.
    pub(super) fn paint(&self, ui: &Ui, rows: &[Placed], left: f32, focused: bool) -> Option<Rect> {
        let (colors, painter) = (colors(ui), ui.painter());
        let (selected, head) = (self.buffer.selection.range(), self.buffer.selection.head);
        let current_line = self.buffer.line_of(head);
        let matches = self.find.as_ref().map_or(&[][..], |find| &find.matches);
        let mut cursor = None;
        for row in rows {
            if focused && row.line == current_line && selected.is_empty() {
                painter.rect_filled(row.rect.with_min_x(left), 0.0, colors.hover.gamma_multiply(0.6));
            }
            let in_text = painter.with_clip_rect(ui.clip_rect().with_min_x(row.rect.left() - 1.0));
            let first_match = matches.partition_point(|found| found.end <= row.range.start);
            for found in matches[first_match..].iter().take_while(|found| found.start < row.range.end) {
                in_text.rect_filled(row.part(found), 2.0, colors.warning.gamma_multiply(0.25));
            }
            if !selected.is_empty() && row.touches(&selected) {
                let mut rect = row.part(&selected);
                rect.max.x += if selected.end > row.range.end { 5.0 } else { 0.0 };
                in_text.rect_filled(rect, 0.0, ui.visuals().selection.bg_fill);
            }
            let mut number_color =
                if focused && row.line == current_line { colors.text } else { colors.faint };
            for marker in self.shown_markers().iter().filter(|marker| row.touches(&marker.span)) {
                number_color = colors.tone(marker.tone);
                squiggle(ui, row.part(&marker.span), marker.tone);
            }
            if row.range.start == self.buffer.line_starts[row.line] {
                let at = row.rect.left_center() - vec2(17.0, 0.0);
                painter.text(
                    at,
                    Align2::RIGHT_CENTER,
                    row.line + 1,
                    font::mono(),
                    number_color.gamma_multiply(0.8),
                );
            }
            in_text.galley(
                pos2(row.left, row.rect.center().y - row.galley.size().y / 2.0),
                Arc::clone(&row.galley),
                colors.text,
            );
            if (row.range.start..=row.range.end).contains(&head) {
                cursor = Some(row.part(&(head..head)));
            }
        }
        if focused && let Some(cursor) = cursor {
            painter.vline(cursor.left(), cursor.y_range().shrink(1.0), ui.visuals().text_cursor.stroke);
        }
        cursor
    }

    pub(super) fn show_notes(&self, ui: &Ui, id: Id, rows: &[Placed], left: f32, output: &mut CodeOutput) {
        for row in rows {
            let Ok(index) = self.notes.binary_search_by_key(&(row.line + 1), |note| note.line) else {
                continue;
            };
            let (note, whole) = (&self.notes[index], self.buffer.line(row.line));
            if row.range.start == whole.start
                && note.run_button(ui, id, pos2(left + 13.0, row.rect.center().y))
            {
                output.run = Some(index);
            }
            if row.range.end == whole.end && note.label(ui, id, row.rect.with_min_x(row.x(whole.end) + 24.0))
            {
                output.opened = Some(index);
            }
        }
    }
}

fn squiggle(ui: &Ui, under: Rect, tone: Tone) {
    let steps = (under.width().max(8.0) / 2.0) as usize;
    let point =
        |step: usize| pos2(under.left() + step as f32 * 2.0, under.bottom() - 1.0 - (step % 2) as f32 * 2.0);
    ui.painter().add(Shape::line((0..=steps).map(point).collect(), (1.0, colors(ui).tone(tone))));
}

impl Note {
    fn run_button(&self, ui: &Ui, id: Id, center: Pos2) -> bool {
        let name = format!("Run {}", self.name);
        let button = ui.interact(
            Rect::from_center_size(center, vec2(20.0, 18.0)),
            id.with(("run", self.line)),
            Sense::CLICK,
        );
        button.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, &name));
        let (icon, tone) = match self.status {
            _ if button.hovered() => (icon::PLAY, Tone::Accent),
            Some(status) => status_look(status),
            None => (icon::PLAY, Tone::Neutral),
        };
        ui.painter().text(center, Align2::CENTER_CENTER, icon, font::icon(13.0), colors(ui).tone(tone));
        button.on_hover_cursor(egui::CursorIcon::PointingHand).on_hover_text(name).clicked()
    }

    fn label(&self, ui: &Ui, id: Id, room: Rect) -> bool {
        if self.text.is_empty() || room.width() < 60.0 {
            return false;
        }
        let colors = colors(ui);
        let ink = self
            .status
            .filter(|status| status.is_failure())
            .map_or(colors.faint, |status| colors.tone(status_look(status).1));
        let label = text::line(ui, &self.text, font::small(), ink, room.width() - 16.0);
        let rect = room.with_max_x(room.left() + label.size().x);
        let link = ui.interact(rect, id.with(("note", self.line)), Sense::CLICK);
        link.widget_info(|| {
            WidgetInfo::labeled(WidgetType::Link, true, format!("{}: {}", self.name, self.text))
        });
        if link.hovered() {
            ui.painter().hline(rect.x_range(), rect.bottom() - 2.0, (1.0, ink));
        }
        text::paint_line(ui, rect.left_center(), label);
        link.on_hover_cursor(egui::CursorIcon::PointingHand).clicked()
    }
}
