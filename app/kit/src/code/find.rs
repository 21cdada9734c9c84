//! Find and replace.

use std::ops::Range;
use std::sync::Arc;

use egui::{Key, Ui};

use super::Code;
use super::buffer::Selection;
use crate::later::Later;
use crate::{Button, Field, bar, icon, icon_button, text};

const MOST_MATCHES: usize = 100_000;

#[derive(Default)]
pub(super) struct Find {
    query: Query,
    replacement: String,
    pub matches: Vec<Range<usize>>,
    /// The query and revision that `matches` or `search` are for.
    searched: (Query, u64),
    search: Option<Later<Vec<Range<usize>>>>,
    /// Go to the first match once it is known.
    jump: bool,
    take_focus: bool,
}

/// What to look for, in one text or in many.
#[derive(Clone, Default, PartialEq)]
pub struct Query {
    pub text: String,
    pub matches_case: bool,
    pub is_regex: bool,
}

impl Query {
    /// The two switches beside a search field. Returns whether one was pressed.
    pub fn switches(&mut self, ui: &mut Ui) -> bool {
        let mut changed = false;
        for (is_on, icon, label) in [
            (&mut self.matches_case, icon::TEXT_AA, "Match case"),
            (&mut self.is_regex, icon::ASTERISK, "Regular expression"),
        ] {
            if Button::icon_only(icon, label).selected(*is_on).clicked(ui) {
                (*is_on, changed) = (!*is_on, true);
            }
        }
        changed
    }

    /// Nothing for an empty query, or an expression that is not valid.
    fn pattern(&self) -> Option<regex::Regex> {
        if self.text.is_empty() {
            return None;
        }
        let source = if self.is_regex { self.text.clone() } else { regex::escape(&self.text) };
        regex::RegexBuilder::new(&source)
            .case_insensitive(!self.matches_case)
            .multi_line(true)
            .crlf(true)
            .build()
            .ok()
    }

    fn matches_in(&self, text: &str) -> Vec<Range<usize>> {
        let Some(pattern) = self.pattern() else { return Vec::new() };
        pattern
            .find_iter(text)
            .filter(|found| !found.is_empty())
            .take(MOST_MATCHES)
            .map(|found| found.range())
            .collect()
    }

    /// What takes the place of each match. With a regular expression, `$1` stands for its first group.
    fn replacements(&self, text: &str, matches: &[Range<usize>], with: &str) -> Vec<String> {
        let pattern = if self.is_regex { self.pattern() } else { None };
        let replacement = |found: &Range<usize>| {
            let Some(groups) = pattern.as_ref().and_then(|pattern| pattern.captures_at(text, found.start))
            else {
                return with.to_owned();
            };
            let mut expanded = String::new();
            groups.expand(with, &mut expanded);
            expanded
        };
        matches.iter().map(replacement).collect()
    }
}

impl Code {
    /// Opens the find bar, as Ctrl/⌘+F does.
    pub fn open_find(&mut self) {
        let selected = &self.buffer.text[self.buffer.selection.range()];
        let find = self.find.get_or_insert_default();
        if (1..200).contains(&selected.len()) && !selected.contains('\n') {
            selected.clone_into(&mut find.query.text);
        }
        find.take_focus = true;
    }

    pub(super) fn find_bar(&mut self, ui: &mut Ui, editable: bool) {
        let Some(mut find) = self.find.take() else { return };
        let mut open = true;
        bar(ui, |ui| {
            let width = ((ui.available_width() - 390.0) / 2.0).clamp(70.0, 240.0);
            let field = Field::new("Find", &mut find.query.text)
                .hint("Find")
                .icon(icon::MAGNIFYING_GLASS)
                .width(width)
                .show(ui);
            ui.spacing_mut().item_spacing.x = 2.0;
            find.jump |= field.changed() | find.query.switches(ui);
            self.search(ui, &mut find);
            let entered = Field::submitted(&field);
            if std::mem::take(&mut find.take_focus) || entered {
                field.request_focus();
            }
            let back = entered && ui.input(|input| input.modifiers.shift);
            let selected = self.buffer.selection.range();
            if icon_button(ui, icon::ARROW_UP, "Previous match").clicked() || back {
                let before = find.matches.partition_point(|found| found.start < selected.start);
                self.go_to_match(&find, before + find.matches.len().saturating_sub(1));
            }
            if icon_button(ui, icon::ARROW_DOWN, "Next match").clicked() || (entered && !back) {
                self.go_to_match(&find, find.matches.partition_point(|found| found.start < selected.end));
            }
            let escaped = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Escape));
            open = !icon_button(ui, icon::X, "Close find").clicked() && !escaped;
            if editable {
                self.replace_controls(ui, &mut find, width);
            }
            text::small(ui, find.position(&self.buffer.selection.range()));
        });
        self.take_focus |= !open;
        self.find = open.then_some(find);
    }

    fn search(&mut self, ui: &Ui, find: &mut Find) {
        if let Some(matches) = Later::finish(&mut find.search) {
            find.matches = matches;
        }
        if (&find.query, self.buffer.revision) != (&find.searched.0, find.searched.1) {
            find.matches.clear();
            // One search at a time, so that typing in a huge text does not start a thread for each letter.
            if find.search.is_none() {
                find.searched = (find.query.clone(), self.buffer.revision);
                let (query, text) = (find.query.clone(), Arc::clone(&self.buffer.text));
                find.search = Some(Later::start(ui, move || query.matches_in(&text)));
            }
        } else if find.search.is_none() && std::mem::take(&mut find.jump) {
            let from = self.buffer.selection.range().start;
            self.go_to_match(find, find.matches.partition_point(|found| found.start < from));
        }
    }

    fn go_to_match(&mut self, find: &Find, index: usize) {
        if let Some(index) = index.checked_rem(find.matches.len()) {
            self.buffer.select(Selection::of(find.matches[index].clone()));
            self.centre_cursor = true;
        }
    }

    fn replace_controls(&mut self, ui: &mut Ui, find: &mut Find, width: f32) {
        Field::new("Replace with", &mut find.replacement).hint("Replace with").width(width).show(ui);
        let selected = self.buffer.selection.range();
        if Button::ghost("Replace").enabled(find.current(&selected).is_some()).clicked(ui) {
            let with = find.query.replacements(
                &self.buffer.text,
                std::slice::from_ref(&selected),
                &find.replacement,
            );
            self.buffer.replace(selected, &with[0]);
            find.matches.clear();
            find.jump = true;
        }
        if Button::ghost("All").tooltip("Replace all").enabled(!find.matches.is_empty()).clicked(ui) {
            let (mut replaced, mut done) = (String::new(), 0);
            let with = find.query.replacements(&self.buffer.text, &find.matches, &find.replacement);
            for (found, with) in find.matches.drain(..).zip(&with) {
                replaced.extend([&self.buffer.text[done..found.start], with]);
                done = found.end;
            }
            replaced += &self.buffer.text[done..];
            self.buffer.replace_all(&replaced);
        }
    }
}

impl Find {
    fn current(&self, selected: &Range<usize>) -> Option<usize> {
        let index = self.matches.partition_point(|found| found.start < selected.start);
        (self.matches.get(index) == Some(selected)).then_some(index)
    }

    fn position(&self, selected: &Range<usize>) -> String {
        let more = if self.matches.len() == MOST_MATCHES { "+" } else { "" };
        match (self.matches.len(), self.current(selected)) {
            _ if self.query.text.is_empty() || self.search.is_some() => String::new(),
            (0, _) if self.query.is_regex && self.query.pattern().is_none() => {
                "Not a valid expression".to_owned()
            }
            (0, _) => "No match".to_owned(),
            (count, Some(index)) => format!("{} of {count}{more}", index + 1),
            (count, None) => format!("{count}{more} found"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Query;

    #[test]
    fn case_and_groups_are_followed() {
        let query = |text: &str, matches_case, is_regex| Query { text: text.into(), matches_case, is_regex };
        let text = "id: a.1\r\nID: b22\r\n";
        assert_eq!(
            [query("id", false, false), query("id", true, false), query(".", false, false)]
                .map(|query| query.matches_in(text).len()),
            [2, 1, 1]
        );
        let digits = query(r"(\d+)$", false, true);
        assert_eq!(digits.replacements(text, &digits.matches_in(text), "<$1>"), ["<1>", "<22>"]);
    }
}
