//! The editor's right-click menu, and Go to line.

use egui::{Context, Id, Key, Response, Ui, ViewportCommand};

use super::Code;
use super::buffer::Selection;
use crate::{Field, MenuItem, bar, context_menu, divider, icon, menu_item, text};

const WRAPS: &str = "editors wrap lines";

/// One setting for every editor and viewer.
pub fn wraps_lines(context: &Context) -> bool {
    context.data(|data| data.get_temp(Id::new(WRAPS)).unwrap_or(true))
}

pub fn set_wraps_lines(context: &Context, wraps: bool) {
    context.data_mut(|data| data.insert_temp(Id::new(WRAPS), wraps));
}

impl Code {
    /// Asks for a line to go to, as Ctrl/⌘+G does.
    pub fn ask_for_line(&mut self) {
        self.wanted_line = Some(String::new());
    }

    pub(super) fn line_bar(&mut self, ui: &mut Ui) {
        let Some(mut typed) = self.wanted_line.take() else { return };
        let field = bar(ui, |ui| {
            let field = Field::new("Line", &mut typed).hint("Line, or line:column").width(160.0).show(ui);
            text::small(ui, format!("1 to {}", self.buffer.line_starts.len()));
            field
        });
        let mut numbers = typed.split(':').map_while(|number| number.trim().parse().ok());
        if field.changed()
            && let Some(line) = numbers.next()
        {
            self.go_to(line, numbers.next().unwrap_or(1));
        }
        if field.lost_focus() {
            self.take_focus =
                ui.input(|input| input.key_pressed(Key::Enter) || input.key_pressed(Key::Escape));
            return;
        }
        if !field.has_focus() {
            field.request_focus();
        }
        self.wanted_line = Some(typed);
    }

    pub(super) fn menu(&mut self, editor: &Response, editable: bool) {
        context_menu(editor, |ui| {
            let selected = self.buffer.selection.range();
            let cut =
                editable && MenuItem::new(icon::SCISSORS, "Cut").enabled(!selected.is_empty()).clicked(ui);
            if MenuItem::new(icon::COPY, "Copy").enabled(!selected.is_empty()).clicked(ui) || cut {
                ui.copy_text(self.buffer.text[selected.clone()].to_owned());
            }
            if cut {
                self.buffer.replace(selected, "");
            }
            if editable && menu_item(ui, icon::CLIPBOARD, "Paste") {
                editor.request_focus();
                ui.send_viewport_cmd(ViewportCommand::RequestPaste);
            }
            if menu_item(ui, icon::SELECTION_ALL, "Select all") {
                self.buffer.select(Selection::of(0..self.buffer.text.len()));
                self.take_focus = true;
            }
            divider(ui);
            if menu_item(ui, icon::MAGNIFYING_GLASS, if editable { "Find and replace" } else { "Find" }) {
                self.open_find();
            }
            if menu_item(ui, icon::HASH, "Go to line") {
                self.ask_for_line();
            }
            divider(ui);
            if menu_item(ui, icon::CARET_UP_DOWN, "Fold or unfold the cursor's line") {
                self.toggle_fold(self.cursor_line() - 1);
            }
            if MenuItem::new("", "Unfold all").enabled(!self.folds.is_empty()).clicked(ui) {
                self.folds.clear();
            }
            let wraps = wraps_lines(ui);
            if MenuItem::choice("Wrap long lines", wraps).clicked(ui) {
                set_wraps_lines(ui, !wraps);
            }
        });
    }
}
