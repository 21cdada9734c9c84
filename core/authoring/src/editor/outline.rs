//! The maps and lists of a file that may be half typed, and the place of the cursor among them.
//!
//! This follows indentation and brackets only, so it never fails where a parser would.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Outline<'t> {
    pub containers: Vec<Container<'t>>,
    pub spot: Option<Spot<'t>>,
}

pub(super) struct Container<'t> {
    pub parent: Option<usize>,
    /// The parent's key for it; empty in a list.
    pub key: &'t str,
    pub is_list: bool,
    pub is_flow: bool,
    /// Keys with their values' text, which is empty for a map or a list.
    pub entries: Vec<(&'t str, &'t str)>,
    column: usize,
}

pub(super) struct Spot<'t> {
    pub container: usize,
    pub role: Role<'t>,
    /// The word under the cursor, without quotes; it may be empty.
    pub span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role<'t> {
    /// A key with its colon.
    Key,
    /// A word that may become a key, or be a list's item.
    Word,
    ValueOf(&'t str),
}

impl<'t> Container<'t> {
    pub fn value_of(&self, key: &str) -> Option<&'t str> {
        self.entries.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }
}

impl<'t> Outline<'t> {
    pub fn read(text: &'t str, cursor: usize) -> Self {
        let mut scanner =
            Scanner { text, cursor, outline: Self::default(), open: Vec::new(), scalar_below: None };
        let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
        for line in text[start..].split('\n') {
            scanner.line(start..start + line.trim_end_matches('\r').len());
            start += line.len() + 1;
        }
        scanner.outline
    }
}

struct Scanner<'t> {
    text: &'t str,
    cursor: usize,
    outline: Outline<'t>,
    open: Vec<usize>,
    /// Lines indented deeper than this belong to a `|` or `>` text.
    scalar_below: Option<usize>,
}

impl<'t> Scanner<'t> {
    fn top(&self) -> Option<&Container<'t>> {
        self.open.last().map(|&index| &self.outline.containers[index])
    }

    fn in_flow(&self) -> bool {
        self.top().is_some_and(|top| top.is_flow)
    }

    fn push(&mut self, column: usize, is_list: bool, is_flow: bool) {
        let key = self.top().and_then(|top| top.entries.last()).map_or("", |(key, _)| *key);
        let parent = self.open.last().copied();
        self.open.push(self.outline.containers.len());
        self.outline.containers.push(Container {
            parent,
            key,
            is_list,
            is_flow,
            entries: Vec::new(),
            column,
        });
    }

    /// Makes the block map or list in this column the current one.
    fn enter(&mut self, column: usize, is_list: bool) {
        while self
            .top()
            .is_some_and(|top| top.column > column || (top.column == column && top.is_list && !is_list))
        {
            self.open.pop();
        }
        if !self.top().is_some_and(|top| top.column == column && top.is_list == is_list) {
            self.push(column, is_list, false);
        }
    }

    fn skip_spaces(&self, at: usize, end: usize) -> usize {
        end - self.text[at..end].trim_start_matches([' ', '\t']).len()
    }

    fn line(&mut self, line: Range<usize>) {
        let mut at = self.skip_spaces(line.start, line.end);
        let has_cursor = (line.start..=line.end).contains(&self.cursor);
        if at == line.end && has_cursor {
            at = self.cursor;
        } else if at == line.end
            || self.text[at..].starts_with('#')
            || self.text[line.clone()].starts_with("---")
        {
            return;
        }
        let indent = at - line.start;
        if self.scalar_below.is_some_and(|column| indent > column) {
            return;
        }
        self.scalar_below = None;
        // A bracket that is never closed ends where the indentation says so.
        let closes = self.text[at..line.end].starts_with([']', '}']);
        while self
            .top()
            .is_some_and(|top| top.is_flow && top.parent.is_some() && indent < top.column && !closes)
        {
            self.open.pop();
        }
        if self.in_flow() {
            return self.flow(at, line.end);
        }
        while self.text[at..line.end].starts_with("- ") || &self.text[at..line.end] == "-" {
            self.enter(at - line.start, true);
            let next = self.skip_spaces(at + 1, line.end);
            at = if next == line.end && self.cursor > at + 1 { self.cursor.min(next) } else { next };
        }
        if self.opens_bracket(at, line.end) {
            return self.flow(at, line.end);
        }
        self.enter(at - line.start, false);
        let end = self.entry(at, line.end, false);
        if self.text[end..line.end].starts_with(['|', '>']) {
            self.scalar_below = Some(at - line.start);
        } else if self.opens_bracket(end, line.end) {
            self.flow(end, line.end);
        }
    }

    fn opens_bracket(&self, at: usize, end: usize) -> bool {
        self.text[at..end].starts_with(['[', '{']) && !self.text[at..end].starts_with("{{")
    }

    fn flow(&mut self, mut at: usize, end: usize) {
        loop {
            let from = at;
            at = self.skip_spaces(at, end);
            let rest = &self.text[at..end];
            let is_gap = self.in_flow() && (rest.is_empty() || rest.starts_with([',', ']', '}']));
            let follows_separator = self.text[..from].trim_end().ends_with([',', '[', '{']);
            if is_gap && follows_separator && (from..=at).contains(&self.cursor) {
                self.mark(Role::Word, self.cursor..self.cursor, self.cursor..self.cursor);
            }
            match rest.as_bytes().first() {
                None | Some(b'#') => return,
                Some(&bracket @ (b'[' | b'{')) if self.opens_bracket(at, end) => {
                    let column = self.top().map_or(0, |top| top.column + usize::from(!top.is_flow));
                    self.push(column, bracket == b'[', true);
                }
                _ if !self.in_flow() => return,
                Some(b']' | b'}') => drop(self.open.pop()),
                Some(b',') => {}
                Some(_) => {
                    at = self.entry(at, end, true).max(self.text.ceil_char_boundary(at + 1));
                    continue;
                }
            }
            at += 1;
        }
    }

    /// Reads a word, or a key and the scalar after it, and says where it stopped.
    fn entry(&mut self, at: usize, end: usize, in_flow: bool) -> usize {
        let (word, after) = self.scalar(at, end, in_flow, true);
        if !self.text[after..end].starts_with(':') {
            self.mark(Role::Word, word, at..after);
            return after;
        }
        let key = &self.text[word.clone()];
        self.mark(Role::Key, word, at..after);
        let start = self.skip_spaces(after + 1, end);
        let is_scalar = !self.opens_bracket(start, end) && !self.text[start..end].starts_with(['|', '>']);
        let (value, stop) =
            if is_scalar { self.scalar(start, end, in_flow, false) } else { (start..start, start) };
        if is_scalar && self.cursor > after + 1 {
            let span = if value.is_empty() { self.cursor..self.cursor } else { value.clone() };
            self.mark(Role::ValueOf(key), span, after + 1..stop);
        }
        if let Some(&top) = self.open.last() {
            self.outline.containers[top].entries.push((key, &self.text[value]));
        }
        stop
    }

    /// A scalar's text, and where the next token starts.
    fn scalar(&self, at: usize, end: usize, in_flow: bool, may_be_key: bool) -> (Range<usize>, usize) {
        let rest = &self.text[at..end];
        if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '"' | '\'')) {
            let is_closer = |&(index, _): &(usize, &str)| index > 0 && !rest[..index].ends_with('\\');
            let close = rest.match_indices(quote).find(is_closer).map_or(end, |(index, _)| at + index);
            return (at + 1..close, self.skip_spaces((close + 1).min(end), end));
        }
        let bytes = rest.as_bytes();
        let mut braces = 0;
        let length = (0..bytes.len()).find(|&index| match bytes[index] {
            b':' => may_be_key && matches!(bytes.get(index + 1), None | Some(b' ')),
            b'#' => index == 0 || bytes[index - 1] == b' ',
            b'{' | b'[' => (braces += 1, false).1,
            b'}' | b']' if braces > 0 => (braces -= 1, false).1,
            b',' | b'}' | b']' => in_flow,
            _ => false,
        });
        let length = length.unwrap_or(bytes.len());
        (at..at + rest[..length].trim_end().len(), at + length)
    }

    /// Takes the token as the cursor's spot when the cursor is within `reach`.
    fn mark(&mut self, role: Role<'t>, span: Range<usize>, reach: Range<usize>) {
        if (reach.start..=reach.end).contains(&self.cursor)
            && let Some(&container) = self.open.last()
        {
            self.outline.spot = Some(Spot { container, role, span });
        }
    }
}
