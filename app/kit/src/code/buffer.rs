//! The text of an editor, with its lines, selection and undo history.

use std::ops::Range;
use std::sync::Arc;

const MOST_UNDO_STEPS: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Selection {
    pub anchor: usize,
    /// The end that moves, where the cursor is.
    pub head: usize,
}

impl Selection {
    pub fn at(offset: usize) -> Self {
        Self { anchor: offset, head: offset }
    }

    pub fn of(range: Range<usize>) -> Self {
        Self { anchor: range.start, head: range.end }
    }

    pub fn range(self) -> Range<usize> {
        self.anchor.min(self.head)..self.anchor.max(self.head)
    }
}

struct Edit {
    at: usize,
    removed: String,
    inserted: String,
    selection: Selection,
}

/// How an edit moved the text behind it.
pub(super) struct Shift {
    /// Where the replaced text began.
    pub start: usize,
    /// Where the replaced text ended: its offset, and the first line that starts there or later.
    pub offset: usize,
    pub line: usize,
    pub bytes: isize,
    pub lines: isize,
}

/// Offsets are in bytes, and always between characters.
#[derive(Default)]
pub(super) struct Buffer {
    pub text: Arc<String>,
    pub line_starts: Vec<usize>,
    pub selection: Selection,
    pub revision: u64,
    /// Since the last frame.
    pub shifts: Vec<Shift>,
    undo: Vec<Edit>,
    redo: Vec<Edit>,
    /// The last edit was typing, which the next letter joins.
    typing: bool,
}

fn line_starts_in(text: &str, offset: usize) -> impl Iterator<Item = usize> + '_ {
    memchr::memchr_iter(b'\n', text.as_bytes()).map(move |at| offset + at + 1)
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Buffer {
    pub fn new(text: String) -> Self {
        let line_starts = std::iter::once(0).chain(line_starts_in(&text, 0)).collect();
        Self { text: Arc::new(text), line_starts, ..Self::default() }
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }

    /// Without its line ending.
    pub fn line(&self, line: usize) -> Range<usize> {
        let start = self.line_starts[line];
        let Some(&next) = self.line_starts.get(line + 1) else { return start..self.text.len() };
        start..next - if self.text[start..next].ends_with("\r\n") { 2 } else { 1 }
    }

    pub fn line_ending(&self) -> &'static str {
        if self.text[self.line(0).end..].starts_with('\r') { "\r\n" } else { "\n" }
    }

    /// The nearest place at or before `offset` where the cursor can be.
    pub fn snap(&self, offset: usize) -> usize {
        let offset = self.text.floor_char_boundary(offset);
        offset.min(self.line(self.line_of(offset)).end)
    }

    pub fn previous(&self, offset: usize) -> usize {
        self.snap(offset.saturating_sub(1))
    }

    pub fn next(&self, offset: usize) -> usize {
        let rest = &self.text[offset..];
        offset + if rest.starts_with("\r\n") { 2 } else { rest.chars().next().map_or(0, char::len_utf8) }
    }

    pub fn previous_word(&self, offset: usize) -> usize {
        self.text[..offset].trim_end_matches(|c| !is_word(c)).trim_end_matches(is_word).len()
    }

    pub fn next_word(&self, offset: usize) -> usize {
        self.text.len()
            - self.text[offset..].trim_start_matches(|c| !is_word(c)).trim_start_matches(is_word).len()
    }

    pub fn word_at(&self, offset: usize) -> Range<usize> {
        let (before, after) = self.text.split_at(offset);
        before.trim_end_matches(is_word).len()..self.text.len() - after.trim_start_matches(is_word).len()
    }

    pub fn select(&mut self, selection: Selection) {
        self.selection = Selection { anchor: self.snap(selection.anchor), head: self.snap(selection.head) };
        self.typing = false;
    }

    /// One step of undo, after which the cursor stands behind the new text.
    pub fn replace(&mut self, range: Range<usize>, inserted: &str) {
        if range.is_empty() && inserted.is_empty() {
            return;
        }
        let is_letter = inserted.chars().count() == 1 && inserted.chars().all(is_word);
        let joins = self.typing && is_letter && range.is_empty();
        match self.undo.last_mut() {
            Some(last) if joins && last.at + last.inserted.len() == range.start => {
                last.inserted.push_str(inserted)
            }
            _ => {
                let removed = self.text[range.clone()].to_owned();
                self.undo.push(Edit {
                    at: range.start,
                    removed,
                    inserted: inserted.to_owned(),
                    selection: self.selection,
                });
            }
        }
        if self.undo.len() > MOST_UNDO_STEPS {
            self.undo.remove(0);
        }
        self.redo.clear();
        self.splice(range, inserted);
        self.typing = is_letter;
    }

    /// Replaces only the part that differs, so that the cursor stays where it was.
    pub fn replace_all(&mut self, text: &str) {
        let old = Arc::clone(&self.text);
        let start =
            old.floor_char_boundary(old.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count());
        let tail =
            old[start..].bytes().rev().zip(text[start..].bytes().rev()).take_while(|(a, b)| a == b).count();
        let end = old.ceil_char_boundary(old.len() - tail);
        let new_end = text.len() - (old.len() - end);
        let head = self.selection.head;
        self.typing = false;
        self.replace(start..end, &text[start..new_end]);
        self.select(Selection::at(if head >= end && head > start {
            head - end + new_end
        } else {
            head.min(new_end)
        }));
    }

    pub fn undo(&mut self) {
        if let Some(edit) = self.undo.pop() {
            self.splice(edit.at..edit.at + edit.inserted.len(), &edit.removed);
            self.select(edit.selection);
            self.redo.push(edit);
        }
    }

    pub fn redo(&mut self) {
        if let Some(edit) = self.redo.pop() {
            self.splice(edit.at..edit.at + edit.removed.len(), &edit.inserted);
            self.undo.push(edit);
        }
    }

    fn splice(&mut self, range: Range<usize>, inserted: &str) {
        let replaced_lines = self.line_of(range.start) + 1..self.line_of(range.end) + 1;
        self.shifts.push(Shift {
            start: range.start,
            offset: range.end,
            line: self.line_starts.partition_point(|&start| start < range.end),
            bytes: inserted.len() as isize - range.len() as isize,
            lines: line_starts_in(inserted, 0).count() as isize - replaced_lines.len() as isize,
        });
        for start in &mut self.line_starts[replaced_lines.end..] {
            *start = *start - range.len() + inserted.len();
        }
        self.line_starts.splice(replaced_lines, line_starts_in(inserted, range.start));
        let end = range.start + inserted.len();
        Arc::make_mut(&mut self.text).replace_range(range, inserted);
        self.select(Selection::at(end));
        self.revision += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_follow_edits_and_undo_restores_every_byte() {
        let original = "name: é\r\ntests:\r\n  - a\r\n";
        let mut buffer = Buffer::new(original.into());
        buffer.replace(6..12, "x\ny\nz");
        buffer.replace_all("name: è\nq");
        assert_eq!(buffer.line_starts, Buffer::new(buffer.text.to_string()).line_starts);
        buffer.undo();
        buffer.undo();
        assert_eq!(*buffer.text, original);
        assert_eq!(buffer.line_starts, Buffer::new(original.into()).line_starts);
        buffer.redo();
        buffer.redo();
        assert_eq!(*buffer.text, "name: è\nq");
    }

    #[test]
    fn a_typed_word_is_one_step_of_undo() {
        let mut buffer = Buffer::new(String::new());
        for letter in ["a", " ", "b", "c"] {
            buffer.replace(buffer.selection.range(), letter);
        }
        buffer.undo();
        assert_eq!(*buffer.text, "a ");
    }

    #[test]
    fn the_cursor_steps_over_a_windows_line_ending() {
        let buffer = Buffer::new("a\r\nb".into());
        assert_eq!((buffer.next(1), buffer.previous(3), buffer.line_ending()), (3, 1, "\r\n"));
    }
}
