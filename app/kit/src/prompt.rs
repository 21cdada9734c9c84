//! Small questions: a name, and what becomes of unsaved changes.

use egui::Context;
use egui::text::{CCursor, CCursorRange};

use crate::{Answer, Button, Dialog, Field, Tone, text};

/// Asks for one line of text. Keep it until it is answered.
pub struct Prompt {
    title: String,
    button: &'static str,
    field: &'static str,
    value: String,
    is_new: bool,
}

impl Prompt {
    pub fn new(title: impl Into<String>, button: &'static str, value: impl Into<String>) -> Self {
        Self { title: title.into(), button, field: "Name", value: value.into(), is_new: true }
    }

    /// The field's hint and accessible name, in place of "Name".
    pub fn field(self, field: &'static str) -> Self {
        Self { field, ..self }
    }

    pub fn value(&self) -> &str {
        self.value.trim()
    }

    /// `None` while it is open. A `fault` says why the value cannot be accepted.
    pub fn show(&mut self, context: &Context, fault: Option<&str>) -> Option<Answer> {
        let mut answer = None;
        let dismissed = Dialog::new(&self.title).show(context, |ui| {
            let field = Field::new(self.field, &mut self.value).hint(self.field).show(ui);
            let is_valid = fault.is_none() && !self.value.trim().is_empty();
            let submitted = Field::submitted(&field);
            if self.is_new {
                select_name(&field, &self.value);
                self.is_new = !field.has_focus();
            }
            if self.is_new || submitted {
                field.request_focus();
            }
            if let Some(fault) = fault {
                text::toned(ui, fault, Tone::Danger);
            }
            Dialog::buttons(ui, |ui| {
                if Button::primary(self.button).enabled(is_valid).clicked(ui) || (submitted && is_valid) {
                    answer = Some(Answer::Yes);
                }
                if Button::new("Cancel").clicked(ui) {
                    answer = Some(Answer::No);
                }
            });
        });
        answer.or(dismissed.then_some(Answer::No))
    }
}

/// Selects a name, or of a path the part between its folder and its extension.
fn select_name(field: &egui::Response, value: &str) {
    let start = value.rfind('/').map_or(0, |slash| slash + 1);
    let end = match value[start..].find('.') {
        Some(dot) if start > 0 => start + dot,
        _ => value.len(),
    };
    select(field, value, start, end);
}

/// Selects the whole `value` of a field, so that typing replaces it.
pub fn select_all(field: &egui::Response, value: &str) {
    select(field, value, 0, value.len());
}

fn select(field: &egui::Response, value: &str, start: usize, end: usize) {
    let [start, end] = [start, end].map(|offset| CCursor::new(value[..offset].chars().count()));
    let mut state = egui::TextEdit::load_state(&field.ctx, field.id).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::two(start, end)));
    state.store(&field.ctx, field.id);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closing {
    Save,
    Discard,
    Cancel,
}

/// The question before a tab with unsaved changes is closed. `None` while it is open.
pub fn ask_to_save(context: &Context, name: &str) -> Option<Closing> {
    let mut answer = None;
    let dismissed = Dialog::new("Save your changes?").show(context, |ui| {
        text::body(ui, format!("{name} has changes that are not saved."));
        Dialog::buttons(ui, |ui| {
            if Dialog::default_button(ui, Button::primary("Save and close")) {
                answer = Some(Closing::Save);
            }
            for (label, choice) in [("Discard", Closing::Discard), ("Cancel", Closing::Cancel)] {
                if Button::new(label).clicked(ui) {
                    answer = Some(choice);
                }
            }
        });
    });
    answer.or(dismissed.then_some(Closing::Cancel))
}
