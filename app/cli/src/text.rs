//! Text for a terminal. Whatever a user or a server wrote stays text: it cannot move the cursor, set colours
//! or give orders to the CI system that reads the log.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use console::Style;

/// `text` with control characters other than newline and tab, and CI commands, written as escapes.
pub fn safe(text: &str) -> Cow<'_, str> {
    let text = without_controls(text);
    match without_ci_commands(&text) {
        Cow::Owned(changed) => changed.into(),
        Cow::Borrowed(_) => text,
    }
}

/// Azure Pipelines obeys `##vso[…]` and TeamCity `##teamcity[…]` anywhere in a log, and GitHub Actions
/// `##[…]` and a line that starts with `::name::`. The escapes are JSON's, so JSON keeps its meaning.
pub fn without_ci_commands(text: &str) -> Cow<'_, str> {
    if !text.contains("##") && !text.contains("::") {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let command = line.trim_start().strip_prefix("::");
        if command.is_some_and(|rest| rest.starts_with(char::is_alphabetic) && rest.contains("::")) {
            shown += &line.replacen(':', "\\u003a", 1);
        } else {
            shown += line;
        }
    }
    for name in ["vso[", "teamcity[", "["] {
        shown = shown.replace(&format!("##{name}"), &format!("#\\u0023{name}"));
    }
    shown.into()
}

fn without_controls(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.replace("\r\n", "\n").chars() {
        if is_unsafe(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// Styled output, built piece by piece: `Line::new().good("✓").plain(name)`.
#[derive(Clone, Default)]
pub struct Line {
    pieces: Vec<(Style, String)>,
}

impl Line {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn plain(self, text: impl Display) -> Self {
        self.push(Style::new(), text)
    }

    pub fn bold(self, text: impl Display) -> Self {
        self.push(Style::new().bold(), text)
    }

    pub fn dim(self, text: impl Display) -> Self {
        self.push(Style::new().dim(), text)
    }

    pub fn good(self, text: impl Display) -> Self {
        self.push(Style::new().green(), text)
    }

    pub fn bad(self, text: impl Display) -> Self {
        self.push(Style::new().red(), text)
    }

    pub fn caution(self, text: impl Display) -> Self {
        self.push(Style::new().yellow(), text)
    }

    pub fn then(mut self, other: Self) -> Self {
        self.pieces.extend(other.pieces);
        self
    }

    /// Aligned columns, a row a line.
    pub fn table(rows: impl IntoIterator<Item = Vec<Self>>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for (width, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            widths[width] = widths[width].max(cell.width());
        }
        let mut table = Self::new();
        for (number, row) in rows.into_iter().enumerate() {
            let mut gap = if number == 0 { String::new() } else { "\n".to_owned() };
            for (cell, width) in row.into_iter().zip(&widths) {
                let next_gap = " ".repeat(width - cell.width() + 2);
                table = table.plain(std::mem::replace(&mut gap, next_gap)).then(cell);
            }
        }
        table
    }

    pub fn render(&self, colours: bool) -> String {
        let mut text = String::new();
        for (style, piece) in &self.pieces {
            let _ = write!(text, "{}", style.clone().force_styling(colours).apply_to(safe(piece)));
        }
        text
    }

    fn width(&self) -> usize {
        self.pieces.iter().map(|(_, piece)| console::measure_text_width(&safe(piece))).sum()
    }

    fn push(mut self, style: Style, text: impl Display) -> Self {
        self.pieces.push((style, text.to_string()));
        self
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        Self::new().plain(text.as_ref())
    }
}
