//! Cuts lines into rows that fit the view, so that no row is costly to draw however long its line is.

use std::ops::Range;

use super::buffer::{Buffer, Shift};

/// In a larger text, rows are cut by their bytes, which needs no look at the characters.
const MOST_BYTES_WRAPPED_AT_WORDS: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Rows {
    /// Where each row starts that continues a line.
    breaks: Vec<usize>,
    columns: Option<usize>,
    /// What was edited since the breaks were made.
    edited: Option<Range<usize>>,
    /// The rows that folds hide, in order. They count as rows only within this file.
    hidden: Vec<Range<usize>>,
}

impl Rows {
    /// Keeps the breaks on their text, so that only the edited lines need be cut again.
    pub fn follow(&mut self, shift: &Shift) {
        let first = self.breaks.partition_point(|&at| at < shift.start);
        self.breaks.drain(first..self.breaks.partition_point(|&at| at <= shift.offset));
        for at in &mut self.breaks[first..] {
            *at = at.saturating_add_signed(shift.bytes);
        }
        let before = self.edited.take().unwrap_or(shift.start..shift.offset);
        let end = before.end.max(shift.offset).saturating_add_signed(shift.bytes);
        self.edited = Some(before.start.min(shift.start)..end);
    }

    pub fn update(&mut self, buffer: &Buffer, columns: usize) {
        let text = buffer.text.as_str();
        if self.columns.replace(columns) != Some(columns) {
            self.breaks.clear();
            self.edited = Some(0..text.len());
        }
        let Some(edited) = self.edited.take() else { return };
        self.hidden.clear();
        let (first, last) = (buffer.line_of(edited.start), buffer.line_of(edited.end));
        let mut breaks = Vec::new();
        for line in first..=last {
            let Range { mut start, end } = buffer.line(line);
            while end - start > columns {
                start = if text.len() > MOST_BYTES_WRAPPED_AT_WORDS {
                    text.floor_char_boundary(start + columns)
                } else {
                    start + fitting(&text[start..end], columns)
                };
                breaks.extend((start < end).then_some(start));
            }
        }
        let before = |line: usize| {
            buffer
                .line_starts
                .get(line)
                .map_or(self.breaks.len(), |&start| self.breaks.partition_point(|&at| at < start))
        };
        let replaced = before(first)..before(last + 1);
        self.breaks.splice(replaced, breaks);
    }

    /// Leaves these lines out. They are in order, and do not overlap.
    pub fn hide(&mut self, buffer: &Buffer, lines: impl Iterator<Item = Range<usize>>) {
        let rows = |lines: Range<usize>| {
            self.unfolded_row_of(buffer, buffer.line_starts[lines.start])
                ..self.unfolded_row_of(buffer, buffer.line(lines.end - 1).end) + 1
        };
        self.hidden = lines.map(rows).collect();
    }

    pub fn count(&self, buffer: &Buffer) -> usize {
        (buffer.line_starts.len() + self.breaks.len())
            .saturating_sub(self.hidden.iter().map(Range::len).sum())
            .max(1)
    }

    fn unfolded_row_of(&self, buffer: &Buffer, offset: usize) -> usize {
        buffer.line_of(offset) + self.breaks.partition_point(|&start| start <= offset)
    }

    pub fn row_of(&self, buffer: &Buffer, offset: usize) -> usize {
        let row = self.unfolded_row_of(buffer, offset);
        row - self.hidden.iter().map(|hidden| (hidden.start..hidden.end.min(row)).len()).sum::<usize>()
    }

    /// The row's line, and its part of the text.
    pub fn row(&self, buffer: &Buffer, row: usize) -> (usize, Range<usize>) {
        let row = self
            .hidden
            .iter()
            .fold(row, |row, hidden| if hidden.start <= row { row + hidden.len() } else { row });
        // How many breaks start a row up to this one.
        let (mut passed, mut most) = (0, self.breaks.len());
        while passed < most {
            let middle = passed.midpoint(most);
            if buffer.line_of(self.breaks[middle]) + middle < row {
                passed = middle + 1
            } else {
                most = middle
            }
        }
        let line = row - passed;
        let whole = buffer.line(line);
        let start = passed.checked_sub(1).map_or(whole.start, |last| self.breaks[last].max(whole.start));
        (line, start..self.breaks.get(passed).map_or(whole.end, |&next| next.min(whole.end)))
    }
}

/// How many bytes of `text` go on one row, ending after a space or a comma if one is near.
fn fitting(text: &str, columns: usize) -> usize {
    let (mut used, mut after_word) = (0, None);
    for (at, c) in text.char_indices() {
        used += match c {
            '\t' => 4,
            '\u{2e80}'.. => 2,
            _ => 1,
        };
        if used > columns {
            return after_word.unwrap_or(at);
        }
        if matches!(c, ' ' | ',') && used > columns * 2 / 3 {
            after_word = Some(at + 1);
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_cover_every_line_once_and_in_order() {
        let buffer = Buffer::new(format!("short\r\n{}\n\n{} end", "患".repeat(25), "word ".repeat(9)));
        let mut rows = Rows::default();
        rows.update(&buffer, 20);
        let mut lines = vec![String::new(); 4];
        for row in 0..rows.count(&buffer) {
            let (line, range) = rows.row(&buffer, row);
            assert_eq!(rows.row_of(&buffer, range.start), row);
            assert!(buffer.text[range.clone()].chars().count() <= 20);
            lines[line] += &buffer.text[range];
        }
        assert_eq!(lines, buffer.text.lines().collect::<Vec<_>>());
    }
}
