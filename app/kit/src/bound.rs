//! Inputs for values that are not one plain line of text.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use egui::{Response, Ui};

use crate::{Button, Code, Field, Help, KnownVariables, Language, icon};

/// A field for a value that is shown as `written`. While it has the focus it keeps what was typed, which may
/// not be a whole value yet. Returns the text when it changed.
pub fn derived_field(
    ui: &mut Ui,
    name: &str,
    written: String,
    show: impl FnOnce(&mut Ui, &mut String) -> Response,
) -> Option<String> {
    let id = ui.auto_id_with(name).with("typed");
    // Beside the text is kept what it came to, so that a change from elsewhere, such as an undo, shows.
    let kept: Option<(String, Option<String>)> = ui.data_mut(|data| data.remove_temp(id));
    let kept = kept.filter(|(_, came_to)| came_to.as_ref().is_none_or(|came_to| *came_to == written));
    let mut text = kept.map_or_else(|| written.clone(), |(text, _)| text);
    let response = show(ui, &mut text);
    if response.has_focus() {
        ui.data_mut(|data| data.insert_temp(id, (text.clone(), (!response.changed()).then_some(written))));
    }
    response.changed().then_some(text)
}

/// Empty means `None`. Returns whether the value changed.
pub fn optional_field(
    ui: &mut Ui,
    name: &str,
    hint: &str,
    value: &mut Option<String>,
    known: &KnownVariables,
) -> bool {
    let mut text = value.clone().unwrap_or_default();
    let changed = Field::new(name, &mut text).hint(hint).mono().variables(known).show(ui).changed();
    if changed {
        *value = Some(text).filter(|text| !text.is_empty());
    }
    changed
}

/// Hidden unless it names a variable, or the user asks to see it. Returns whether the value changed.
pub fn secret_field(ui: &mut Ui, name: &str, value: &mut String, known: &KnownVariables) -> bool {
    let id = ui.id().with(name);
    let is_shown = ui.data(|data| data.get_temp(id).unwrap_or(false));
    let is_hidden = !is_shown && !value.starts_with('{');
    let field = Field::new(name, value).hint("A value or a {{variable}}").mono().password(is_hidden);
    let changed = field.variables(known).width(ui.available_width() - 34.0).show(ui).changed();
    if Button::icon_only(icon::EYE, &format!("Show {name}")).selected(is_shown).clicked(ui) {
        ui.data_mut(|data| data.insert_temp(id, !is_shown));
    }
    changed
}

/// For a whole number. Empty means `None`, and a key that would not leave a number is ignored.
pub fn number_field<T: Display + FromStr>(ui: &mut Ui, name: &str, hint: &str, value: &mut Option<T>) {
    let mut text = value.as_ref().map(T::to_string).unwrap_or_default();
    if Field::new(name, &mut text).hint(hint).mono().width(84.0).show(ui).changed() {
        *value = if text.is_empty() { None } else { text.parse().ok().or(value.take()) };
    }
}

/// For a number that is not negative. Empty means `None`, and what is not a number yet changes nothing.
pub fn decimal_field(ui: &mut Ui, name: &str, hint: &str, value: &mut Option<f64>) {
    let written = value.map(|value| value.to_string()).unwrap_or_default();
    let field =
        |ui: &mut Ui, text: &mut String| Field::new(name, text).hint(hint).mono().width(84.0).show(ui);
    let Some(typed) = derived_field(ui, name, written, field) else { return };
    match typed.trim().replace(',', ".").parse() {
        Ok(number @ 0.0..=f64::MAX) => *value = Some(number),
        _ if typed.trim().is_empty() => *value = None,
        _ => {}
    }
}

/// An editor for a `String` that lives elsewhere, and may be changed there too.
#[derive(Default)]
pub struct TextEditor {
    code: Option<Code>,
    help: Option<Arc<dyn Help>>,
    known: Option<Arc<KnownVariables>>,
    is_boxed: bool,
}

impl TextEditor {
    pub fn with_help(help: impl Help + 'static) -> Self {
        Self { help: Some(Arc::new(help)), ..Self::default() }
    }

    /// One that is as tall as its text, for a form.
    pub fn boxed() -> Self {
        Self { is_boxed: true, ..Self::default() }
    }

    /// Fills the free space, unless it is boxed. Returns whether the user changed `text`.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        name: &str,
        text: &mut String,
        language: Language,
        known: Option<&KnownVariables>,
    ) -> bool {
        let code = self.code.get_or_insert_with(|| Code::new(text.as_str(), language));
        if code.text() != text {
            code.set_text(text);
        }
        code.set_language(language);
        code.help = code.help.take().or_else(|| self.help.clone());
        if let Some(known) = known.filter(|known| self.known.as_deref() != Some(known)) {
            code.help = Some(Arc::clone(self.known.insert(Arc::new(known.clone()))) as _);
        }

        let changed =
            if self.is_boxed { code.boxed(ui, name, 3..=14, true) } else { code.edit(ui, name).changed };
        if changed {
            code.text().clone_into(text);
            ui.request_repaint();
        }
        changed
    }
}
