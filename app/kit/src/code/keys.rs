//! What each key does to the text.

use std::ops::Range;

use egui::{Event, ImeEvent, Key, Modifiers, Ui};

use super::Code;
use super::buffer::Selection;

const INDENT: &str = "  ";

impl Code {
    /// Returns whether the last thing done was typing a character.
    pub(super) fn take_input(&mut self, ui: &Ui, editable: bool, page: usize) -> bool {
        let mut typed = false;
        for event in ui.input(|input| input.events.clone()) {
            let before = (self.buffer.revision, self.buffer.selection);
            let selected = self.buffer.selection.range();
            match &event {
                Event::Copy | Event::Cut if !selected.is_empty() => {
                    ui.copy_text(self.buffer.text[selected.clone()].to_owned());
                    if editable && event == Event::Cut {
                        self.buffer.replace(selected, "");
                    }
                }
                Event::Text(text) | Event::Ime(ImeEvent::Commit(text)) if editable && text != "\n" => {
                    self.buffer.replace(selected, text);
                }
                Event::Paste(text) if editable => self.insert(selected, text),
                Event::Key { key, pressed: true, modifiers, .. } => {
                    self.arrange_rows();
                    if !self.navigate(*key, *modifiers, page) && editable {
                        self.edit_key(*key, *modifiers);
                    }
                }
                _ => {}
            }
            if before != (self.buffer.revision, self.buffer.selection) {
                let erased =
                    matches!(event, Event::Key { key: Key::Backspace, .. }) && self.completion.is_some();
                typed = matches!(event, Event::Text(_)) || erased;
                self.show_cursor = true;
                if !matches!(event, Event::Key { key: Key::ArrowUp | Key::ArrowDown, .. }) {
                    self.wanted_column = None;
                }
            }
        }
        typed
    }

    /// Inserts text with the line endings of this file.
    pub(super) fn insert(&mut self, range: Range<usize>, text: &str) {
        self.buffer.replace(range, &text.replace("\r\n", "\n").replace('\n', self.buffer.line_ending()));
    }

    fn navigate(&mut self, key: Key, modifiers: Modifiers, page: usize) -> bool {
        let buffer = &self.buffer;
        let Selection { anchor, head } = buffer.selection;
        let line = buffer.line(buffer.line_of(head));
        let collapses = anchor != head && !modifiers.shift;
        let by_word = modifiers.alt || modifiers.ctrl;
        let to = match key {
            Key::A if modifiers.command => {
                self.buffer.select(Selection::of(0..self.buffer.text.len()));
                return true;
            }
            Key::Home | Key::ArrowUp if modifiers.command => 0,
            Key::End | Key::ArrowDown if modifiers.command => buffer.text.len(),
            Key::ArrowLeft if modifiers.mac_cmd => line.start,
            Key::ArrowRight if modifiers.mac_cmd => line.end,
            Key::ArrowLeft if by_word => buffer.previous_word(head),
            Key::ArrowRight if by_word => buffer.next_word(head),
            Key::ArrowLeft if collapses => anchor.min(head),
            Key::ArrowRight if collapses => anchor.max(head),
            Key::ArrowLeft => buffer.previous(head),
            Key::ArrowRight => buffer.next(head),
            Key::Home => {
                let indented = line.start + indent_of(&buffer.text[line.clone()]).len();
                if head == indented { line.start } else { indented }
            }
            Key::End => line.end,
            Key::ArrowUp => self.rows_away(-1),
            Key::ArrowDown => self.rows_away(1),
            Key::PageUp => self.rows_away(-(page as isize)),
            Key::PageDown => self.rows_away(page as isize),
            _ => return false,
        };
        self.buffer.select(Selection { anchor: if modifiers.shift { anchor } else { to }, head: to });
        true
    }

    fn rows_away(&mut self, rows: isize) -> usize {
        let (buffer, head) = (&self.buffer, self.buffer.selection.head);
        let from = self.rows.row_of(buffer, head);
        let start = self.rows.row(buffer, from).1.start;
        let column = *self.wanted_column.get_or_insert_with(|| buffer.text[start..head].chars().count());
        let Some(row) = from.checked_add_signed(rows) else { return 0 };
        if row >= self.rows.count(buffer) {
            return buffer.text.len();
        }
        let (line, range) = self.rows.row(buffer, row);
        // The end of a wrapped row is the start of the next one.
        let last = if range.end == buffer.line(line).end { range.end } else { buffer.previous(range.end) };
        buffer.text[range.clone()].char_indices().nth(column).map_or(last, |(at, _)| range.start + at)
    }

    fn edit_key(&mut self, key: Key, modifiers: Modifiers) {
        let buffer = &mut self.buffer;
        let selected = buffer.selection.range();
        let head = selected.start;
        let before = &buffer.text[buffer.line_starts[buffer.line_of(head)]..head];
        let by_word = modifiers.alt || modifiers.ctrl;
        match key {
            Key::Z if modifiers.command && modifiers.shift => buffer.redo(),
            Key::Z if modifiers.command => buffer.undo(),
            Key::Y if modifiers.command => buffer.redo(),
            Key::Backspace | Key::Delete if !selected.is_empty() => buffer.replace(selected, ""),
            Key::Backspace if by_word => buffer.replace(buffer.previous_word(head)..head, ""),
            Key::Backspace if before.ends_with(INDENT) && before.trim().is_empty() => {
                buffer.replace(head - INDENT.len()..head, "");
            }
            Key::Backspace => buffer.replace(buffer.previous(head)..head, ""),
            Key::Delete if by_word => buffer.replace(head..buffer.next_word(head), ""),
            Key::Delete => buffer.replace(head..buffer.next(head), ""),
            Key::Enter if !modifiers.command => {
                let new_line = format!("\n{}", indent_after(before));
                self.insert(selected, &new_line);
            }
            Key::Tab if modifiers.command => {}
            Key::Tab if modifiers.shift => {
                self.change_lines(|line| {
                    line.strip_prefix(INDENT).or(line.strip_prefix([' ', '\t'])).unwrap_or(line).into()
                });
            }
            Key::Tab if selected.is_empty() => buffer.replace(selected, INDENT),
            Key::Tab => self.change_lines(|line| format!("{INDENT}{line}")),
            Key::Slash if modifiers.command => self.toggle_comment(),
            _ => {}
        }
    }

    fn selected_lines(&self) -> Range<usize> {
        let (buffer, selected) = (&self.buffer, self.buffer.selection.range());
        let last = if selected.is_empty() { selected.end } else { selected.end - 1 };
        buffer.line(buffer.line_of(selected.start)).start..buffer.line(buffer.line_of(last)).end
    }

    fn change_lines(&mut self, change: impl Fn(&str) -> String) {
        let (lines, selection) = (self.selected_lines(), self.buffer.selection);
        let changed: String = self.buffer.text[lines.clone()].split_inclusive('\n').map(change).collect();
        self.buffer.replace(lines.clone(), &changed);
        self.buffer.select(if selection.anchor == selection.head {
            Selection::at((selection.head + changed.len()).saturating_sub(lines.len()).max(lines.start))
        } else {
            Selection::of(lines.start..lines.start + changed.len())
        });
    }

    fn toggle_comment(&mut self) {
        let Some(sign) = self.highlighter.language.line_comment() else { return };
        let mut lines = self.buffer.text[self.selected_lines()].lines().map(str::trim);
        let commented = lines.all(|line| line.is_empty() || line.starts_with(sign));
        self.change_lines(|line| {
            let (indent, rest) = line.split_at(indent_of(line).len());
            match rest.strip_prefix(sign) {
                Some(rest) if commented => format!("{indent}{}", rest.strip_prefix(' ').unwrap_or(rest)),
                _ if rest.trim().is_empty() => line.to_owned(),
                _ => format!("{indent}{sign} {rest}"),
            }
        });
    }
}

pub(super) fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The indent of the line that follows one which starts with `before`.
fn indent_after(before: &str) -> String {
    let content = before.trim();
    let in_item = content.starts_with("- ") && content.contains(':') && !content.starts_with("- {");
    let opens = content.ends_with([':', '{', '[', '(']) || content.ends_with(": |");
    indent_of(before).to_owned() + &INDENT.repeat(usize::from(in_item) + usize::from(opens))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language;

    #[test]
    fn a_new_line_continues_the_item_or_opens_a_block() {
        let indents =
            ["  - name: a", "  - assertions:", "    - { type: status }", "url: x"].map(indent_after);
        assert_eq!(indents.map(|indent| indent.len()), [4, 6, 4, 0]);
    }

    #[test]
    fn commenting_twice_changes_nothing() {
        let mut code = Code::new("a:\r\n\r\n  b: 1\r\n", Language::Yaml);
        code.buffer.select(Selection::of(0..code.text().len()));
        code.toggle_comment();
        assert_eq!(code.text(), "# a:\r\n\r\n  # b: 1\r\n");
        code.toggle_comment();
        assert_eq!(code.text(), "a:\r\n\r\n  b: 1\r\n");
    }
}
