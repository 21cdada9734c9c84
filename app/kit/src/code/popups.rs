//! Completion and hover help.

use std::ops::Range;
use std::sync::Arc;

use egui::{EventFilter, Id, Key, Modifiers, Popup, PopupKind, Rect, Response, Ui};

use super::Code;
use super::keys::indent_of;
use super::paint::Placed;
use crate::later::Later;
use crate::variables::named_placeholders;
use crate::{KnownVariables, List, Row, Tone, text};

pub(crate) const ALL_KEYS: EventFilter =
    EventFilter { tab: true, horizontal_arrows: true, vertical_arrows: true, escape: true };

/// What an editor knows about its language. It is asked on another thread; offsets are in bytes.
pub trait Help: Send + Sync {
    fn complete(&self, text: &str, offset: usize) -> Option<Completions>;
    fn hover(&self, text: &str, offset: usize) -> Option<Hover>;

    /// With these, a hovered `{{variable}}` gets a card on which it can be changed.
    fn variables(&self) -> Option<&KnownVariables> {
        None
    }

    /// Whether the text may give its own variables values, so that an unknown one gets no card.
    fn sets_variables(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug)]
pub struct Completions {
    pub replace: Range<usize>,
    pub items: Vec<Completion>,
}

#[derive(Clone, Debug)]
pub struct Completion {
    pub label: String,
    /// Lines after the first are indented like the line that they are put on.
    pub insert: String,
    pub help: String,
}

#[derive(Clone, Debug)]
pub struct Hover {
    pub span: Range<usize>,
    pub title: String,
    pub help: String,
}

pub(super) struct OpenList {
    list: Completions,
    chosen: usize,
    /// The length of the text that the list was made for; typing since then has moved its end.
    text_length: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Choice {
    Accept,
    Dismiss,
}

pub(crate) fn list_keys(ui: &Ui, chosen: &mut usize, count: usize) -> Option<Choice> {
    let pressed = |key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
    if pressed(Key::ArrowDown) {
        *chosen = (*chosen + 1) % count;
    }
    if pressed(Key::ArrowUp) {
        *chosen = (*chosen + count - 1) % count;
    }
    if pressed(Key::Enter) || pressed(Key::Tab) {
        return Some(Choice::Accept);
    }
    pressed(Key::Escape).then_some(Choice::Dismiss)
}

/// Returns the item that was clicked, and whether the pointer is on the list.
pub(crate) fn completion_list(
    ui: &Ui,
    id: Id,
    under: Rect,
    items: &[Completion],
    chosen: usize,
) -> (Option<usize>, bool) {
    let mut clicked = None;
    let moved = ui.input(|input| input.pointer.latest_pos().is_none() || !input.keys_down.is_empty());
    let popup = Popup::new(id.with("completions"), ui.ctx().clone(), under, ui.layer_id());
    let shown = popup.gap(2.0).width(440.0).show(|ui| {
        ui.set_width(440.0);
        List::new("items", items.len()).max_rows(9).reveal(moved.then_some(chosen)).show(ui, |ui, index| {
            let item = &items[index];
            if Row::new(&item.label)
                .detail(&text::without_backticks(&item.help))
                .selected(index == chosen)
                .show(ui)
                .clicked()
            {
                clicked = Some(index);
            }
        });
    });
    (clicked, shown.is_some_and(|shown| shown.response.contains_pointer()))
}

pub(crate) fn hover_text(ui: &mut Ui, hover: &Hover) {
    ui.set_max_width(400.0);
    text::strong(ui, &hover.title);
    text::muted(ui, text::without_backticks(&hover.help));
}

impl Code {
    fn ask_for_completions(&mut self, ui: &Ui) {
        let Some(help) = self.help.clone() else { return };
        let (text, offset) = (Arc::clone(&self.buffer.text), self.buffer.selection.head);
        self.completing = Some(Later::start(ui, move || {
            let list = help.complete(&text, offset)?;
            let typed = text.get(list.replace.clone())?;
            let is_done = |item: &Completion| item.insert == typed;
            (!list.items.iter().all(is_done)).then(|| OpenList { list, chosen: 0, text_length: text.len() })
        }));
    }

    pub(super) fn close_completions(&mut self) {
        (self.completion, self.completing, self.wants_completions) = (None, None, false);
    }

    pub(super) fn completion_keys(&mut self, ui: &Ui) {
        let Some(open) = &mut self.completion else { return };
        match list_keys(ui, &mut open.chosen, open.list.items.len()) {
            Some(Choice::Accept) => self.accept_completion(),
            Some(Choice::Dismiss) => self.close_completions(),
            None => {}
        }
    }

    fn accept_completion(&mut self) {
        let Some(OpenList { list, chosen, text_length }) = self.completion.take() else { return };
        self.close_completions();
        let range =
            list.replace.start..(list.replace.end + self.buffer.text.len()).saturating_sub(text_length);
        if self.buffer.text.get(range.clone()).is_some() {
            let line = &self.buffer.text[self.buffer.line(self.buffer.line_of(range.start))];
            let insert = list.items[chosen].insert.replace('\n', &format!("\n{}", indent_of(line)));
            self.insert(range, &insert);
            (self.show_cursor, self.take_focus) = (true, true);
        }
    }

    pub(super) fn show_completions(&mut self, ui: &Ui, editor: &Response, cursor: Option<Rect>) {
        if let Some(found) = Later::finish(&mut self.completing) {
            self.completion = found;
        }
        if self.wants_completions && self.may_read_all(ui) {
            self.wants_completions = false;
            self.ask_for_completions(ui);
        }
        let (Some(open), Some(cursor)) = (&mut self.completion, cursor) else { return };
        let under = cursor.translate(egui::vec2(-16.0, 0.0));
        let (clicked, pointed_at) = completion_list(ui, editor.id, under, &open.list.items, open.chosen);
        if let Some(index) = clicked {
            open.chosen = index;
            self.accept_completion();
        } else if !editor.has_focus() && !pointed_at {
            self.close_completions();
        }
    }

    /// Returns whether a card is open, or is about to be.
    fn show_variable_card(&self, ui: &Ui, id: Id, pointed: Option<(&Placed, usize)>) -> bool {
        let Some(help) = &self.help else { return false };
        let Some(known) = help.variables() else { return false };
        let variable = pointed.and_then(|(row, offset)| {
            let start = row.range.start;
            let (name, span) = named_placeholders(self.text().get(row.range.clone())?)
                .find(|(_, span)| span.contains(&(offset - start)))?;
            (known.find(name).is_some() || !help.sets_variables())
                .then(|| (name, row.part(&(start + span.start..start + span.end))))
        });
        crate::variable_card::show(ui, id, variable, known) || variable.is_some()
    }

    /// Explains the variable, the marker or the word under the resting pointer.
    pub(super) fn show_hover(&mut self, ui: &Ui, editor: &Response, rows: &[Placed]) {
        let pointer = if self.completion.is_none() && !editor.dragged() { editor.hover_pos() } else { None };
        let pointed =
            pointer.and_then(|pointer| rows.iter().find_map(|row| Some((row, row.character_at(pointer)?))));
        let has_card =
            self.show_variable_card(ui, editor.id, pointed.map(|(row, (offset, _))| (row, offset)));
        let (Some((_, (offset, place))), false) = (pointed, has_card) else {
            (self.hover, self.hovering, self.hovered) = (None, None, None);
            return;
        };
        if let Some(found) = Later::finish(&mut self.hovering) {
            self.hover = found;
        }
        self.hover.take_if(|hover| !hover.span.contains(&offset));
        let resting = ui.input(|input| input.pointer.time_since_last_movement());
        let delay = ui.style().interaction.tooltip_delay;
        if self.hover.is_none() && resting < delay {
            ui.request_repaint_after_secs(delay - resting);
            return;
        }
        if self.hover.is_none()
            && self.hovered != Some(offset)
            && let Some(help) = self.help.clone()
        {
            let text = Arc::clone(&self.buffer.text);
            self.hovering = Some(Later::start(ui, move || help.hover(&text, offset)));
        }
        self.hovered = Some(offset);
        let mut markers =
            self.shown_markers().iter().filter(|marker| marker.span.contains(&offset)).peekable();
        if markers.peek().is_none() && self.hover.is_none() {
            return;
        }
        let popup = Popup::new(editor.id.with("hover"), ui.ctx().clone(), place, ui.layer_id());
        popup.kind(PopupKind::Tooltip).interactable(false).gap(2.0).width(400.0).show(|ui| {
            egui::Frame::new().inner_margin(4.0).show(ui, |ui| {
                for marker in markers {
                    text::toned(
                        ui,
                        &marker.message,
                        if marker.tone == Tone::Neutral { Tone::Accent } else { marker.tone },
                    );
                }
                if let Some(hover) = &self.hover {
                    hover_text(ui, hover);
                }
            });
        });
    }
}
