//! Checks on a response, with fields that come from the registry of check types.

use egui::{ScrollArea, Ui};
use testpion_format::check::{Check, CheckType, Group, Key, KeyShape, Need, check_types};
use testpion_format::{Map, Value, yaml};
use testpion_kit::{self as kit, Button, KnownVariables, MenuItem, Tone, icon, text};

/// In less room, a check takes a line for each of its fields.
const ONE_LINE: f32 = 440.0;

/// The types of check that can be added.
#[derive(Clone, Copy, PartialEq)]
pub enum Offered {
    /// Those that suit a request's response.
    ForRequests,
    All,
}

pub fn checks_form(ui: &mut Ui, checks: &mut Vec<Check>, offered: Offered, known: &KnownVariables) {
    let mut number = 0;
    checks.retain_mut(|check| {
        number += 1;
        let is_kept = ui.push_id(number, |ui| one_check(ui, check, number, offered, known)).inner;
        if let Some(problem) = check.problem() {
            text::toned(ui, problem.message, Tone::Warning);
        }
        is_kept
    });
    kit::menu(&Button::new("Add a check").icon(icon::PLUS).caret().show(ui), |ui| {
        let example = |kind: &CheckType| yaml::to_value(kind.example).ok()?.as_object().cloned();
        checks.extend(pick_type(ui, offered).and_then(example).map(Check::from));
    });
}

fn pick_type(ui: &mut Ui, offered: Offered) -> Option<&'static CheckType> {
    let offered = check_types().iter().filter(|kind| {
        offered == Offered::All || matches!(kind.group, Group::Value | Group::Http | Group::Protocol)
    });
    let chosen = |ui: &mut Ui, kind: &CheckType| {
        MenuItem::new("", kind.name).show(ui).on_hover_text(text::without_backticks(kind.help)).clicked()
    };
    ScrollArea::vertical()
        .max_height(320.0)
        .show(ui, |ui| offered.filter(|kind| chosen(ui, kind)).last())
        .inner
}

/// Returns whether the check stays.
fn one_check(
    ui: &mut Ui,
    check: &mut Check,
    number: usize,
    offered: Offered,
    known: &KnownVariables,
) -> bool {
    let is_shown = |key: &&Key| {
        key.need != Need::Optional
            || ["path", "expected"].contains(&key.name)
            || check.get(key.name).is_some()
    };
    let keys = check.definition().into_iter().flat_map(CheckType::all_keys).filter(|key| key.name != "type");
    let (shown, hidden): (Vec<&Key>, Vec<&Key>) = keys.partition(is_shown);
    let on_one_line = ui.available_width() >= ONE_LINE;
    let head = ui.horizontal(|ui| {
        let kind = ui.allocate_ui(egui::vec2(130.0, kit::size::CONTROL), |ui| {
            ui.set_min_width(130.0);
            Button::new(check.type_name()).caret().show(ui)
        });
        kit::menu(&kind.inner, |ui| {
            if let Some(kind) = pick_type(ui, offered) {
                let mut keys: Map = check.keys().clone();
                keys.retain(|key, _| kind.key(key).is_some());
                *check = Check::from(keys).with("type", kind.name);
            }
        });
        if on_one_line {
            let width =
                (ui.available_width() - 68.0) / shown.len().max(1) as f32 - ui.spacing().item_spacing.x;
            for key in &shown {
                field(ui, check, key, number, width, known);
            }
        }
        kit::right(ui, |ui| {
            let removed = kit::icon_button(ui, icon::X, &format!("Remove check {number}")).clicked();
            kit::more_menu(ui, &format!("Options of check {number}"), |ui| {
                for key in hidden {
                    if MenuItem::new(icon::PLUS, key.name)
                        .show(ui)
                        .on_hover_text(text::without_backticks(key.help))
                        .clicked()
                    {
                        set(
                            check,
                            key,
                            Some(if key.shape == KeyShape::Flag { true.into() } else { "".into() }),
                        );
                    }
                }
            });
            !removed
        })
    });
    if !on_one_line {
        for key in shown {
            kit::form_row(ui, &crate::record::label_of(key.name), |ui| {
                field(ui, check, key, number, f32::INFINITY, known)
            });
        }
        ui.add_space(kit::space::XS);
    }
    head.inner
}

fn field(ui: &mut Ui, check: &mut Check, key: &Key, number: usize, width: f32, known: &KnownVariables) {
    let name = format!("Check {} {number}", key.name);
    if key.shape == KeyShape::Flag
        && let Some(&Value::Bool(mut is_on)) = check.get(key.name)
    {
        if kit::checkbox(ui, &mut is_on, &format!("{}\t of check {number}", key.name)).changed() {
            set(check, key, Some(is_on.into()));
        }
        return;
    }
    let written = check.get(key.name).map(|value| as_typed(value, key.shape)).unwrap_or_default();
    let choices = if let KeyShape::Choice(choices) = key.shape { choices } else { &[] };
    let typed = kit::derived_field(ui, &name, written, |ui, typed| {
        kit::Field::new(&name, typed)
            .hint(key.name)
            .mono()
            .variables(known)
            .suggestions(choices)
            .width(width)
            .show(ui)
    });
    if let Some(typed) = typed {
        set(check, key, (!typed.is_empty()).then(|| read(&typed, key.shape)));
    }
}

fn set(check: &mut Check, key: &Key, value: Option<Value>) {
    let mut keys = check.keys().clone();
    let spelling = key.spellings().find(|spelling| keys.contains_key(*spelling)).unwrap_or(key.name);
    match value {
        Some(value) => keys.insert(spelling.to_owned(), value),
        None => keys.shift_remove(spelling),
    };
    *check = keys.into();
}

/// `200` is a number and `"200"` is text; anything that is not JSON is text as it stands.
fn read(typed: &str, shape: KeyShape) -> Value {
    match shape {
        KeyShape::Text | KeyShape::Path | KeyShape::Choice(_) => typed.into(),
        _ => typed.parse().unwrap_or_else(|_| typed.into()),
    }
}

fn as_typed(value: &Value, shape: KeyShape) -> String {
    let plain = value
        .as_str()
        .filter(|text| read(text, shape) == *value && !(text.is_empty() && shape == KeyShape::Any));
    plain.map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expected_value_keeps_its_type_through_the_field() {
        for value in
            serde_json::json!([200, "200", "Rex", "", null, "null", [1], "{{id}}"]).as_array().unwrap()
        {
            assert_eq!(read(&as_typed(value, KeyShape::Any), KeyShape::Any), *value);
        }
    }
}
