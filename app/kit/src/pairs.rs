//! Tables of names and values.

use egui::{Frame, Label, Margin, Rect, RichText, Sense, Ui, vec2};
use testpion_format::workspace::KeyValue;

use crate::{
    Button, Field, KnownVariables, List, checkbox, colors, font, icon, icon_button, size, space, text,
};

const ROW_HEIGHT: f32 = size::CONTROL + 4.0;
const MOST_ROWS_SHOWN: usize = 14;

/// An editable table whose last, empty line adds an entry. Cells are named "<name> name 1", "<name> value 1".
#[must_use]
pub struct PairsTable<'a> {
    name: &'a str,
    pairs: &'a mut Vec<KeyValue>,
    secrets: bool,
    variables: Option<&'a KnownVariables>,
    names: &'a [&'a str],
    /// For a map, the hint of a new value.
    map_hint: Option<&'a str>,
}

impl<'a> PairsTable<'a> {
    /// `name` is that of one entry, such as "Header".
    pub fn new(name: &'a str, pairs: &'a mut Vec<KeyValue>) -> Self {
        Self { name, pairs, secrets: false, variables: None, names: &[], map_hint: None }
    }

    /// Adds a lock that marks a value as secret.
    pub fn secrets(self) -> Self {
        Self { secrets: true, ..self }
    }

    pub fn variables(self, variables: &'a KnownVariables) -> Self {
        Self { variables: Some(variables), ..self }
    }

    /// Usual names, which complete as the user types.
    pub fn names(self, names: &'a [&'a str]) -> Self {
        Self { names, ..self }
    }

    /// For the entries of a map, which cannot be switched off. `hint` is that of a new value.
    pub fn of_map(self, hint: &'a str) -> Self {
        Self { map_hint: Some(hint), ..self }
    }

    /// Returns whether an entry changed.
    pub fn show(self, ui: &mut Ui) -> bool {
        // Text would show what the lock hides, and can switch a line off.
        if self.secrets || self.map_hint.is_some() {
            return self.rows(ui);
        }
        let (id, name) = (ui.id().with(("as text", self.name)), self.name);
        let as_text = ui.data(|data| data.get_temp(id).unwrap_or(false));
        let changed = if as_text { self.text(ui) } else { self.rows(ui) };
        let label = if as_text { "Back to the table" } else { "Bulk edit" };
        let link = ui
            .horizontal(|ui| {
                crate::right(ui, |ui| {
                    ui.add(egui::Link::new(RichText::new(label).font(font::small()).color(colors(ui).muted)))
                })
            })
            .inner;
        ui.accesskit_node_builder(link.id, |node| {
            node.set_role(egui::accesskit::Role::Button);
            node.set_label(format!("{label}: {name}"));
        });
        if link.clicked() {
            ui.data_mut(|data| data.insert_temp(id, !as_text));
        }
        changed
    }

    fn text(self, ui: &mut Ui) -> bool {
        let name = format!("{} lines", self.name);
        let typed = crate::derived_field(ui, &name, as_lines(self.pairs), |ui, typed| {
            let field = Field::new(&name, typed)
                .hint("name: value, one on each line. # switches a line off.")
                .mono()
                .rows(6);
            match self.variables {
                Some(known) => field.variables(known),
                None => field,
            }
            .show(ui)
        });
        let Some(typed) = typed else { return false };
        *self.pairs = from_lines(&typed, self.pairs);
        true
    }

    fn rows(mut self, ui: &mut Ui) -> bool {
        let (mut changed, mut removed) = (false, None);
        let count = self.pairs.len();
        self.pairs.push(KeyValue::default());
        let frame = Frame::new().stroke((1.0, colors(ui).border)).corner_radius(6.0);
        frame.show(ui, |ui| {
            let list = List::new(("pairs", self.name), count + 1).row_height(ROW_HEIGHT);
            list.max_rows(MOST_ROWS_SHOWN).show(ui, |ui, index| {
                let rect = ui.max_rect();
                if index > 0 {
                    ui.painter().hline(rect.x_range(), rect.top(), (1.0, colors(ui).border));
                }
                let (edited, remove) = self.line(ui, index, rect);
                changed |= edited;
                removed = removed.or(remove.then_some(index));
            });
        });
        self.pairs.pop_if(|added| added.key.is_empty() && added.value.is_empty());
        if let Some(index) = removed {
            self.pairs.remove(index);
        }
        changed || removed.is_some()
    }

    /// Returns whether the entry was edited, and whether it is to be removed.
    fn line(&mut self, ui: &mut Ui, index: usize, rect: Rect) -> (bool, bool) {
        let Self { name: table, secrets, variables: known, names, map_hint, .. } = *self;
        let (number, is_new) = (index + 1, index + 1 == self.pairs.len());
        let pair = &mut self.pairs[index];
        let controls = if secrets {
            96.0
        } else if map_hint.is_some() {
            36.0
        } else {
            68.0
        };
        let room = rect.width() - controls;
        crate::layout::within(ui, rect, |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            ui.add_space(if map_hint.is_some() { 0.0 } else { space::S });
            // Hidden, not left out, so that a field keeps its id and the focus when its line becomes an entry.
            let tick = |ui: &mut Ui| checkbox(ui, &mut pair.enabled, &format!("\tUse {table} {number}"));
            let mut changed = false;
            if map_hint.is_none() {
                changed = ui.scope(|ui| ui.add_visible(!is_new, tick).changed()).inner;
                ui.add_space(space::XS);
            }
            let hidden = secrets && pair.secret;
            let description = description_of(pair).to_owned();
            let share = if map_hint.is_some() { 0.44 } else { 0.36 };
            let cells =
                [("name", &mut pair.key, share, false), ("value", &mut pair.value, 1.0 - share, hidden)];
            for (part, value, share, password) in cells {
                let name = format!("{table} {part} {number}");
                let hint = match (is_new, part) {
                    (true, "name") if map_hint.is_some() => "Name",
                    (true, "name") => table,
                    (true, _) => map_hint.unwrap_or("Value"),
                    (false, _) if password => "Secret: type to set or replace it",
                    (false, "value") => &description,
                    (false, _) => "",
                };
                let mut field = Field::new(&name, value).mono().bare().hint(hint).password(password);
                if let Some(known) = known {
                    field = field.variables(known);
                }
                if part == "name" {
                    field = field.suggestions(names);
                }
                let cell = field.width(room * share).show(ui);
                changed |= cell.changed();
                if part == "name" && !description.is_empty() {
                    cell.on_hover_text(&description);
                }
            }
            if is_new {
                return (changed, false);
            }
            if secrets {
                let lock = if pair.secret { icon::LOCK_SIMPLE } else { icon::LOCK_SIMPLE_OPEN };
                let name = format!("Keep {table} {number} secret");
                if Button::icon_only(lock, &name).selected(pair.secret).tooltip("Secret").clicked(ui) {
                    (pair.secret, changed) = (!pair.secret, true);
                }
            }
            (changed, icon_button(ui, icon::X, &format!("Remove {table} {number}")).clicked())
        })
    }
}

/// What an import knew about an entry.
pub fn description_of(pair: &KeyValue) -> &str {
    pair.other.get("description").and_then(|text| text.as_str()).unwrap_or_default()
}

fn line_of(pair: &KeyValue) -> String {
    format!("{}{}: {}", if pair.enabled { "" } else { "# " }, pair.key, pair.value.replace('\n', " "))
}

fn as_lines(pairs: &[KeyValue]) -> String {
    pairs.iter().map(line_of).collect::<Vec<_>>().join("\n")
}

/// An entry whose line was not touched stays exactly as it was, and one of the same name keeps its description.
fn from_lines(text: &str, before: &[KeyValue]) -> Vec<KeyValue> {
    let read = |line: &str| {
        if let Some(untouched) = before.iter().find(|pair| line_of(pair) == line) {
            return untouched.clone();
        }
        let (enabled, line) = line.trim_start().strip_prefix('#').map_or((true, line), |rest| (false, rest));
        let (key, value) = line.split_once([':', '=']).unwrap_or((line, ""));
        let other = before
            .iter()
            .find(|pair| pair.key == key.trim())
            .map(|pair| pair.other.clone())
            .unwrap_or_default();
        KeyValue { enabled, other, ..KeyValue::new(key.trim(), value.trim()) }
    };
    text.lines().filter(|line| !line.trim().is_empty()).map(read).collect()
}

/// A read-only table, such as a response's headers. Its values can be selected.
pub fn facts<'a>(ui: &mut Ui, rows: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let colors = colors(ui);
    let name_width = (ui.available_width() * 0.34).min(220.0);
    ui.vertical(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        for (name, value) in rows {
            Frame::new().inner_margin(Margin::symmetric(0, 5)).show(ui, |ui| {
                ui.spacing_mut().interact_size.y = 16.0;
                ui.horizontal_top(|ui| {
                    let (rect, _) = ui.allocate_exact_size(vec2(name_width, 16.0), Sense::hover());
                    text::paint_line(
                        ui,
                        rect.left_center(),
                        text::line(ui, name, font::mono(), colors.muted, name_width),
                    );
                    let shown = testpion_format::words::prefix(value, 8192);
                    ui.add(Label::new(RichText::new(shown).font(font::mono())).wrap());
                });
            });
            crate::divider(ui);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bulk_text_keeps_what_was_not_touched() {
        let before =
            [KeyValue::new("a:b", " two\nlines "), KeyValue { enabled: false, ..KeyValue::new("off", "1") }];
        let after = from_lines(&format!("{}\n\nurl: http://x/?a=1\n#q=a:b", as_lines(&before)), &before);
        assert_eq!(after[..2], before);
        assert_eq!(
            after[2..],
            [KeyValue::new("url", "http://x/?a=1"), KeyValue { enabled: false, ..KeyValue::new("q", "a:b") }]
        );
    }
}
