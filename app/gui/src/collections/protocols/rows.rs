//! The fields that the editors of several protocols have.

use egui::Ui;
use testpion_format::Value;
use testpion_format::duration::Millis;
use testpion_kit::{self as kit, Field, KnownVariables};

use crate::views::as_text;

/// A map or a list is shown as JSON, and becomes text only once it is edited.
pub fn edit_as_text<R>(value: &mut Value, edit: impl FnOnce(&mut String) -> R) {
    let before = as_text(value);
    let mut text = before.clone();
    edit(&mut text);
    if text != before {
        *value = if text.is_empty() { Value::Null } else { text.into() };
    }
}

/// A list of names, typed with commas between them.
pub fn names(ui: &mut Ui, names: &mut Vec<String>, label: &str, hint: &str, known: &KnownVariables) {
    let field =
        |ui: &mut Ui, text: &mut String| Field::new(label, text).hint(hint).mono().variables(known).show(ui);
    if let Some(typed) = kit::form_row(ui, label, |ui| kit::derived_field(ui, label, names.join(", "), field))
    {
        *names = typed.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect();
    }
}

pub fn millis(ui: &mut Ui, time: &mut Option<Millis>, label: &str, hint: &str) {
    let mut number = time.map(|time| time.0);
    kit::form_row(ui, label, |ui| kit::number_field(ui, label, hint, &mut number));
    *time = number.map(Millis);
}

/// When a stream or a conversation ends.
pub fn listening(ui: &mut Ui, events: &mut Option<usize>, wait: &mut Option<Millis>, usual_wait: &str) {
    let label = "Stop after messages";
    kit::form_row(ui, label, |ui| kit::number_field(ui, label, "Any", events));
    millis(ui, wait, "Listen for ms", usual_wait);
}
