//! `{{variables}}` in inputs: their colour, completion and value on hover.

use std::collections::BTreeMap;
use std::ops::Range;

use egui::text::{CCursor, CCursorRange, LayoutJob};
use egui::text_edit::TextEditOutput;
use egui::{FontId, Id, TextEdit, TextFormat, Ui};
use testpion_format::template::{self, Part};

use crate::code::popups::{self, Choice};
use crate::{Colors, Completion, Completions, Help, Hover};

#[derive(Clone, Debug, PartialEq)]
pub struct KnownVariable {
    /// As it may be shown: a secret is given masked.
    pub value: String,
    /// Where the value comes from, such as "Environment".
    pub scope: String,
    /// It has a saved value, which can be changed where the variable is hovered.
    pub is_editable: bool,
}

/// The variables that an input can use, by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KnownVariables(pub BTreeMap<String, KnownVariable>);

/// The name of each `{{…}}` of a text, and where it is, braces included.
pub(crate) fn named_placeholders(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    template::parts(text).filter_map(|part| match part {
        Part::Placeholder { name, span } => Some((name, span)),
        Part::Text(_) => None,
    })
}

pub(crate) fn placeholders(text: &str) -> impl Iterator<Item = Range<usize>> {
    named_placeholders(text).map(|(_, span)| span)
}

impl KnownVariables {
    /// Adds those that every request has, such as `$guid`.
    pub fn with_built_in(mut self) -> Self {
        let fresh = template::dynamic::names().map(|name| (name, "A new value at each use"));
        let prefixes =
            [("$env", "$env.NAME is a variable of the system"), ("$secret", "$secret.NAME is a secret")];
        for (name, value) in fresh.chain(prefixes) {
            self.0.insert(
                name.to_owned(),
                KnownVariable { value: value.to_owned(), scope: "Built in".to_owned(), is_editable: false },
            );
        }
        self
    }

    pub fn find(&self, name: &str) -> Option<&KnownVariable> {
        self.0.get(name).or_else(|| self.0.get(name.split(['.', '[', '(']).next()?))
    }
}

impl Help for KnownVariables {
    fn complete(&self, text: &str, offset: usize) -> Option<Completions> {
        let (before, after) = text.split_at_checked(offset)?;
        let typed = before.rsplit_once("{{")?.1;
        if typed.contains(['}', '\n']) {
            return None;
        }
        let rest =
            after.split_once("}}").map(|(rest, _)| rest).filter(|rest| !rest.contains(['{', '\n', ' ']));
        let wanted = typed.trim().to_lowercase();
        let mut items: Vec<_> = (self.0.iter())
            .filter(|(name, _)| name.to_lowercase().contains(&wanted))
            .map(|(name, known)| Completion {
                label: name.clone(),
                insert: format!("{name}}}}}"),
                help: known.scope.clone(),
            })
            .collect();
        items.sort_by_key(|item| item.label.starts_with('$'));
        Some(Completions {
            replace: offset - typed.len()..offset + rest.map_or(0, |rest| rest.len() + 2),
            items,
        })
    }

    fn hover(&self, text: &str, offset: usize) -> Option<Hover> {
        let (name, span) = named_placeholders(text).find(|(_, span)| span.contains(&offset))?;
        let help = match self.find(name) {
            Some(known) => format!("{}\n{}", testpion_format::words::prefix(&known.value, 400), known.scope),
            None => "Not set in this environment, collection or workspace.".to_owned(),
        };
        Some(Hover { span, title: name.to_owned(), help })
    }

    fn variables(&self) -> Option<&KnownVariables> {
        Some(self)
    }
}

pub(crate) fn coloured(
    text: &str,
    font: &FontId,
    colors: &Colors,
    known: Option<&KnownVariables>,
) -> LayoutJob {
    let mut job = LayoutJob::default();
    let mut append = |part: &str, color| job.append(part, 0.0, TextFormat::simple(font.clone(), color));
    let mut done = 0;
    for (name, span) in named_placeholders(text) {
        let is_set = known.is_none_or(|known| known.find(name).is_some());
        append(&text[done..span.start], colors.text);
        done = span.end;
        append(&text[span], if is_set { colors.code_variable } else { colors.danger });
    }
    append(&text[done..], colors.text);
    job
}

fn byte_offset(text: &str, cursor: CCursor) -> usize {
    text.char_indices().nth(cursor.index.0).map_or(text.len(), |(offset, _)| offset)
}

/// The completions at the cursor, and which is chosen, while the list of field `id` is open.
fn open_list(ui: &Ui, id: Id, text: &str, known: &dyn Help) -> Option<(Completions, usize)> {
    let chosen = ui.data(|data| data.get_temp::<usize>(id.with("completion")))?;
    let cursor = TextEdit::load_state(ui, id)?.cursor.char_range()?.primary;
    let list = known.complete(text, byte_offset(text, cursor)).filter(|list| !list.items.is_empty())?;
    let chosen = chosen.min(list.items.len() - 1);
    Some((list, chosen))
}

fn set_list(ui: &Ui, id: Id, chosen: Option<usize>) {
    ui.data_mut(|data| match chosen {
        Some(chosen) => drop(data.insert_temp(id.with("completion"), chosen)),
        None => data.remove::<usize>(id.with("completion")),
    });
}

fn accept(ui: &Ui, id: Id, text: &mut String, list: &Completions, index: usize) {
    let insert = &list.items[index].insert;
    text.replace_range(list.replace.clone(), insert);
    let mut state = TextEdit::load_state(ui, id).unwrap_or_default();
    let end = text[..list.replace.start + insert.len()].chars().count();
    state.cursor.set_char_range(Some(CCursorRange::one(CCursor::new(end))));
    state.store(ui, id);
    set_list(ui, id, None);
    ui.memory_mut(|memory| memory.request_focus(id));
}

/// Takes the keys that are meant for the open list before the field sees them. Returns whether `text` changed.
pub(crate) fn take_keys(ui: &Ui, id: Id, text: &mut String, known: &dyn Help) -> bool {
    let Some((list, mut chosen)) = open_list(ui, id, text, known) else { return false };
    let choice = popups::list_keys(ui, &mut chosen, list.items.len());
    set_list(ui, id, choice.is_none().then_some(chosen));
    if choice == Some(Choice::Accept) {
        accept(ui, id, text, &list, chosen);
    }
    choice == Some(Choice::Accept)
}

/// Shows the completion list and the hover. Returns whether `text` changed.
pub(crate) fn assist(ui: &Ui, field: &TextEditOutput, text: &mut String, known: &FieldHelp<'_>) -> bool {
    let response = &field.response.response;
    let id = response.id;
    if response.changed() {
        set_list(ui, id, Some(0));
    }
    if let Some((list, chosen)) = open_list(ui, id, text, known) {
        let start = CCursor::new(text[..list.replace.start].chars().count());
        let x = field.galley_pos.x + field.galley.pos_from_cursor(start).left();
        let anchor = egui::Rect::from_x_y_ranges(x..=x, response.rect.y_range());
        let (clicked, pointed_at) = popups::completion_list(ui, id, anchor, &list.items, chosen);
        if let Some(index) = clicked {
            accept(ui, id, text, &list, index);
            return true;
        }
        if response.has_focus() {
            ui.memory_mut(|memory| memory.set_focus_lock_filter(id, popups::ALL_KEYS));
        } else if !pointed_at {
            set_list(ui, id, None);
        }
        return false;
    }
    set_list(ui, id, None);
    let pointed = response.hover_pos().and_then(|pointer| {
        let offset = byte_offset(text, field.galley.cursor_from_pos(pointer - field.galley_pos));
        let (name, span) = named_placeholders(text).find(|(_, span)| span.contains(&offset))?;
        let x = |offset| {
            field.galley_pos.x
                + field.galley.pos_from_cursor(CCursor::new(text[..offset].chars().count())).left()
        };
        Some((name, egui::Rect::from_x_y_ranges(x(span.start)..=x(span.end), response.rect.y_range())))
    });
    if let Some(variables) = known.variables {
        crate::variable_card::show(ui, id, pointed, variables);
    }
    false
}

/// What a field completes: variables, and whole values that are usual for it.
pub(crate) struct FieldHelp<'a> {
    pub variables: Option<&'a KnownVariables>,
    pub suggestions: &'a [&'a str],
}

impl Help for FieldHelp<'_> {
    fn complete(&self, text: &str, offset: usize) -> Option<Completions> {
        self.variables.and_then(|variables| variables.complete(text, offset)).or_else(|| {
            if text.is_empty() || self.suggestions.iter().any(|word| word.eq_ignore_ascii_case(text)) {
                return None;
            }
            let typed = text.to_lowercase();
            let mut fitting: Vec<_> = self
                .suggestions
                .iter()
                .filter_map(|word| Some((word.to_lowercase().find(&typed)?, *word)))
                .collect();
            fitting.sort_by_key(|(at, _)| *at > 0);
            let item = |(_, word): (usize, &str)| Completion {
                label: word.to_owned(),
                insert: word.to_owned(),
                help: String::new(),
            };
            Some(Completions { replace: 0..text.len(), items: fitting.into_iter().map(item).collect() })
        })
    }

    fn hover(&self, _: &str, _: usize) -> Option<Hover> {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completion_replaces_the_rest_of_a_placeholder_and_closes_it() {
        let variable = KnownVariable { value: "x".into(), scope: "Environment".into(), is_editable: true };
        let known = KnownVariables([("baseUrl".to_owned(), variable)].into());
        for (text, offset) in [("{{ba/x", 4), ("{{bad}}/x", 4)] {
            let list = known.complete(text, offset).unwrap();
            let mut text = text.to_owned();
            text.replace_range(list.replace, &list.items[0].insert);
            assert_eq!(text, "{{baseUrl}}/x");
        }
        assert!(known.complete("{{a}}/b", 7).is_none());
    }
}
