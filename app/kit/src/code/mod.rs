//! The code editor, which is also the viewer of bodies. A frame costs the same whatever the text's size.

mod buffer;
mod find;
mod fold;
mod highlight;
mod json;
mod keys;
mod menu;
mod paint;
pub(crate) mod popups;
#[cfg(test)]
mod tests;
mod wrap;

use std::ops::Range;
use std::sync::Arc;

use egui::{Context, CursorIcon, Id, Key, Modifiers, Rect, Response, Sense, Ui, UiBuilder, vec2};
use testpion_format::result::Status;

use self::buffer::{Buffer, Selection};
pub use self::find::Query;
pub use self::highlight::Language;
pub use self::menu::{set_wraps_lines, wraps_lines};
pub use self::popups::{Completion, Completions, Help, Hover};
use crate::later::Later;
use crate::list::{Scroll, Viewport};
use crate::{Tone, colors, font, size};

/// Even unwrapped, a line is cut here, so that no row is costly to lay out.
const LONGEST_ROW: usize = 1_500;

/// Work on the whole of a larger text waits for a pause in typing, so that a keystroke costs the same in any text.
const SMALL_BYTES: usize = 32 << 10;
const PAUSE_SECONDS: f64 = 0.12;

/// A mistake that is underlined, and explained on hover.
#[derive(Clone, Debug)]
pub struct Marker {
    /// In bytes.
    pub span: Range<usize>,
    pub tone: Tone,
    pub message: String,
}

/// A line that can be run: a button in the gutter, and its latest result after the text.
#[derive(Clone, Debug)]
pub struct Note {
    /// Counted from 1.
    pub line: usize,
    pub name: String,
    pub status: Option<Status>,
    pub text: String,
}

#[derive(Default)]
pub struct CodeOutput {
    pub changed: bool,
    /// The note whose button was clicked.
    pub run: Option<usize>,
    /// The note whose text was clicked.
    pub opened: Option<usize>,
}

/// Make it once and keep it; make one of many megabytes in a background job.
#[derive(Default)]
pub struct Code {
    pub markers: Vec<Marker>,
    /// In the order of their lines.
    pub notes: Vec<Note>,
    pub help: Option<Arc<dyn Help>>,
    buffer: Buffer,
    rows: wrap::Rows,
    columns: usize,
    scroll: Scroll,
    rows_shown: f64,
    /// How far unwrapped text is scrolled sideways, in points.
    sideways: f32,
    /// The lines that are hidden, as of the revision `folded_at`.
    folds: Vec<Range<usize>>,
    folded_at: u64,
    /// What was typed into Go to line, while that is open.
    wanted_line: Option<String>,
    highlighter: highlight::Highlighter,
    find: Option<find::Find>,
    completion: Option<popups::OpenList>,
    wants_completions: bool,
    json: json::JsonCheck,
    /// The latest revision, and when it was first drawn.
    edited: (u64, f64),
    completing: Option<Later<Option<popups::OpenList>>>,
    hover: Option<Hover>,
    hovering: Option<Later<Option<Hover>>>,
    hovered: Option<usize>,
    /// The column that Up and Down try to keep.
    wanted_column: Option<usize>,
    show_cursor: bool,
    centre_cursor: bool,
    take_focus: bool,
}

/// Whether keys go to a text input, so that shortcuts such as Ctrl+Z belong to it.
pub fn is_typing(context: &Context) -> bool {
    let focused = context.memory(|memory| memory.focused());
    context.text_edit_focused()
        || (focused.is_some() && focused == context.data(|data| data.get_temp(Id::new(TYPING))))
}

const TYPING: &str = "editor with the focus";

impl Code {
    pub fn new(text: impl Into<String>, language: Language) -> Self {
        Self {
            buffer: Buffer::new(text.into()),
            highlighter: highlight::Highlighter::new(language),
            ..Self::default()
        }
    }

    pub fn text(&self) -> &str {
        &self.buffer.text
    }

    /// The text as it is now, for a background job, without a copy.
    pub fn snapshot(&self) -> Arc<String> {
        Arc::clone(&self.buffer.text)
    }

    /// Goes up with every change, undo included.
    pub fn revision(&self) -> u64 {
        self.buffer.revision
    }

    /// Changes the text as one step of undo, and keeps the cursor in its place.
    pub fn set_text(&mut self, text: &str) {
        self.buffer.replace_all(text);
        self.close_completions();
        self.follow_edits();
    }

    pub fn set_language(&mut self, language: Language) {
        if language != self.highlighter.language {
            self.highlighter = highlight::Highlighter::new(language);
        }
    }

    pub fn undo(&mut self) {
        self.buffer.undo();
    }

    pub fn redo(&mut self) {
        self.buffer.redo();
    }

    /// The cursor's line, counted from 1.
    pub fn cursor_line(&self) -> usize {
        self.buffer.line_of(self.buffer.selection.head) + 1
    }

    /// Puts the cursor at a place counted from 1, and scrolls to it.
    pub fn go_to(&mut self, line: usize, column: usize) {
        let line = self.buffer.line(line.clamp(1, self.buffer.line_starts.len()) - 1);
        let within = self.buffer.text[line.clone()].char_indices().nth(column.saturating_sub(1));
        self.buffer.select(Selection::at(within.map_or(line.end, |(at, _)| line.start + at)));
        self.centre_cursor = true;
    }

    pub fn focus(&mut self) {
        self.take_focus = true;
    }

    /// Read-only, filling the free space. `name` is the accessible name.
    pub fn view(&mut self, ui: &mut Ui, name: &str) {
        self.show(ui, name, false);
    }

    /// Editable, filling the free space.
    pub fn edit(&mut self, ui: &mut Ui, name: &str) -> CodeOutput {
        self.show(ui, name, true)
    }

    /// In a frame as tall as the text, within `lines`; for a form or a dialog. Returns whether the text changed.
    pub fn boxed(
        &mut self,
        ui: &mut Ui,
        name: &str,
        lines: std::ops::RangeInclusive<usize>,
        editable: bool,
    ) -> bool {
        let rows = self.rows.count(&self.buffer).clamp(*lines.start(), *lines.end());
        let height = rows as f32 * size::CODE_LINE + 9.0 + if self.find.is_some() { size::BAR } else { 0.0 };
        let frame = egui::Frame::new().fill(colors(ui).field).stroke((1.0, colors(ui).border_strong));
        let shown = frame.corner_radius(size::RADIUS).show(ui, |ui| {
            let layout = egui::Layout::top_down(egui::Align::Min);
            ui.allocate_ui_with_layout(vec2(ui.available_width(), height), layout, |ui| {
                self.show(ui, name, editable)
            })
        });
        shown.inner.inner.changed
    }

    fn show(&mut self, ui: &mut Ui, name: &str, editable: bool) -> CodeOutput {
        let (id, revision) = (ui.id().with(name), self.buffer.revision);
        self.find_bar(ui, editable);
        self.line_bar(ui);
        let (_, rect) =
            ui.allocate_space(ui.available_size().clamp(egui::Vec2::ZERO, ui.content_rect().size()));
        let mut ui = ui.new_child(UiBuilder::new().max_rect(rect));
        ui.shrink_clip_rect(rect);
        let ui = &ui;
        let response = ui.interact(rect, id, Sense::click_and_drag()).on_hover_cursor(CursorIcon::Text);
        let is_pressed = response.is_pointer_button_down_on() || response.clicked();
        if std::mem::take(&mut self.take_focus) || is_pressed {
            response.request_focus();
        }

        let character = ui.fonts_mut(|fonts| fonts.glyph_width(&font::mono(), '0'));
        let digits = (self.buffer.line_starts.len().ilog10() + 1).max(2);
        let gutter = digits as f32 * character + if self.notes.is_empty() { 29.0 } else { 45.0 };
        let (wraps, room) = (wraps_lines(ui), rect.width() - gutter - 14.0);
        self.columns = if wraps { ((room / character) as usize).max(16) } else { LONGEST_ROW };
        self.menu(&response, editable);
        if response.has_focus() {
            self.keyboard(ui, id, editable, (rect.height() / size::CODE_LINE) as usize);
        }
        self.arrange_rows();
        if self.edited.0 != self.buffer.revision {
            self.edited = (self.buffer.revision, ui.input(|input| input.time));
        }
        if editable {
            self.check_json(ui);
        }
        let view = Viewport {
            rect: rect.shrink2(vec2(0.0, 4.0)),
            row_height: size::CODE_LINE,
            rows: self.rows.count(&self.buffer),
        };
        self.highlighter.begin_frame();
        self.pointer(ui, &response, view, gutter);
        let seeks_cursor = self.show_cursor || self.centre_cursor;
        self.follow_cursor(view);
        self.scroll.follow_wheel(ui, view);

        let rows: Vec<_> = self.scroll.visible(view).map(|row| self.place(ui, view, gutter, row)).collect();
        let cursor = self.paint(ui, &rows, rect.left(), editable && response.has_focus());
        self.fold_marks(ui, id, &response, &rows);
        self.scroll_sideways(ui, &rows, if seeks_cursor { cursor } else { None }, room);
        let mut output = CodeOutput::default();
        self.show_notes(ui, id, &rows, rect.left(), &mut output);
        self.scroll.bar(ui, id, view);
        self.show_completions(ui, &response, cursor);
        self.show_hover(ui, &response, &rows);
        self.describe(&response, name, &rows, if editable { cursor } else { None });
        output.changed = self.buffer.revision != revision;
        output
    }

    fn is_small(&self) -> bool {
        self.buffer.text.len() < SMALL_BYTES
    }

    /// Whether work on the whole text may start. If not, a frame follows when it may.
    fn may_read_all(&self, ui: &Ui) -> bool {
        let wait = self.edited.1 + PAUSE_SECONDS - ui.input(|input| input.time);
        if self.is_small() || wait <= 0.0 {
            return true;
        }
        ui.request_repaint_after_secs(wait as f32);
        false
    }

    /// Keeps markers and notes on their text until they are worked out again.
    fn follow_edits(&mut self) {
        for shift in self.buffer.shifts.drain(..) {
            self.rows.follow(&shift);
            let ends =
                self.markers.iter_mut().flat_map(|marker| [&mut marker.span.start, &mut marker.span.end]);
            for end in ends.filter(|end| **end >= shift.offset) {
                *end = end.saturating_add_signed(shift.bytes);
            }
            for note in self.notes.iter_mut().filter(|note| note.line > shift.line) {
                note.line = note.line.saturating_add_signed(shift.lines);
            }
            for fold in self.folds.iter_mut().filter(|fold| fold.start > shift.line) {
                fold.start = fold.start.saturating_add_signed(shift.lines);
            }
        }
    }

    fn keyboard(&mut self, ui: &Ui, id: Id, editable: bool, page: usize) {
        // Esc leaves the editor, so that Tab moves on; while something is open, it closes that first.
        let escape = self.completion.is_some() || self.find.is_some();
        let filter = egui::EventFilter { tab: editable, escape, ..popups::ALL_KEYS };
        ui.memory_mut(|memory| memory.set_focus_lock_filter(id, filter));
        if editable {
            ui.data_mut(|data| data.insert_temp(Id::new(TYPING), id));
        }
        let pressed = |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key));
        self.completion_keys(ui);
        if pressed(Modifiers::COMMAND, Key::F) {
            self.open_find();
        }
        if pressed(Modifiers::COMMAND, Key::G) {
            self.ask_for_line();
        }
        if self.find.is_some() && pressed(Modifiers::NONE, Key::Escape) {
            self.find = None;
        }
        let asked = editable && pressed(Modifiers::CTRL, Key::Space);
        let before = (self.buffer.revision, self.buffer.selection);
        let typed = self.take_input(ui, editable, page);
        let in_word = || {
            self.buffer.text[..self.buffer.selection.head]
                .ends_with(|c| buffer::is_word(c) || "{$.".contains(c))
        };
        if asked || (typed && in_word()) {
            self.wants_completions = true;
        } else if before != (self.buffer.revision, self.buffer.selection) {
            self.close_completions();
        }
    }

    fn pointer(&mut self, ui: &Ui, response: &Response, view: Viewport, gutter: f32) {
        let Some(pointer) = response.interact_pointer_pos() else { return };
        let offset = self.place(ui, view, gutter, self.scroll.row_at(view, pointer.y)).offset_at(pointer.x);
        let (pressed, shift) = ui.input(|input| (input.pointer.primary_pressed(), input.modifiers.shift));
        // The menu acts on the selection, so the click that opens it leaves one alone.
        let selection = if response.secondary_clicked() && self.buffer.selection.range().is_empty() {
            Selection::at(offset)
        } else if response.triple_clicked() {
            Selection::of(self.buffer.line(self.buffer.line_of(offset)))
        } else if response.double_clicked() {
            Selection::of(self.buffer.word_at(offset))
        } else if pressed && !shift {
            Selection::at(offset)
        } else if pressed || response.dragged_by(egui::PointerButton::Primary) {
            Selection { head: offset, ..self.buffer.selection }
        } else {
            return;
        };
        self.buffer.select(selection);
        self.close_completions();
        self.wanted_column = None;
        if !view.rect.y_range().contains(pointer.y) {
            self.show_cursor = true;
            ui.request_repaint();
        }
    }

    /// Follows the wheel and `cursor`, as far as the widest of `rows` is wider than `room`.
    fn scroll_sideways(&mut self, ui: &Ui, rows: &[paint::Placed], cursor: Option<Rect>, room: f32) {
        let before = self.sideways;
        if ui.rect_contains_pointer(ui.max_rect()) {
            self.sideways -= ui.input(|input| input.smooth_scroll_delta.x);
        }
        if let Some((cursor, row)) = cursor.zip(rows.first()) {
            let x = cursor.left() - row.rect.left();
            self.sideways += x - x.clamp(0.0, room.max(0.0));
        }
        let widest = if wraps_lines(ui) {
            0.0
        } else {
            rows.iter().map(|row| row.galley.size().x).fold(0.0, f32::max)
        };
        self.sideways = self.sideways.min(widest - room).max(0.0);
        if self.sideways != before {
            ui.request_repaint();
        }
    }

    fn follow_cursor(&mut self, view: Viewport) {
        let row = self.rows.row_of(&self.buffer, self.buffer.selection.head);
        if std::mem::take(&mut self.centre_cursor) && !self.scroll.visible(view).contains(&row) {
            self.scroll.top = row as f64 - view.rows_shown() / 3.0;
        }
        // A bar that appears must not cover the line that is being typed.
        let shown_before = std::mem::replace(&mut self.rows_shown, view.rows_shown());
        let is_covered = (view.rows_shown() - 1.0..shown_before).contains(&(row as f64 - self.scroll.top));
        if std::mem::take(&mut self.show_cursor) || (is_covered && view.rows_shown() < shown_before) {
            self.scroll.reveal(view, row);
        }
    }

    /// Tells screen readers the visible text, and the input method where to open.
    fn describe(&self, response: &Response, name: &str, rows: &[paint::Placed], cursor: Option<Rect>) {
        response.ctx.accesskit_node_builder(response.id, |node| {
            node.set_role(egui::accesskit::Role::MultilineTextInput);
            node.set_label(name);
            if let Some(first) = self.shown_markers().first() {
                node.set_description(&*first.message);
            }
            if let (Some(first), Some(last)) = (rows.first(), rows.last()) {
                node.set_value(self.buffer.text.get(first.range.start..last.range.end).unwrap_or_default());
            }
        });
        if response.has_focus()
            && let Some(cursor_rect) = cursor
        {
            let ime = egui::output::IMEOutput {
                purpose: egui::IMEPurpose::Normal,
                rect: response.rect,
                cursor_rect,
                should_interrupt_composition: false,
            };
            response.ctx.output_mut(|output| output.ime = Some(ime));
        }
    }
}
