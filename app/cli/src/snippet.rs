//! Problems shown with the source lines that they are about.

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer};
use testpion_format::Error;
pub use testpion_ops::problems::Severity;

use crate::text::{safe, without_ci_commands};

pub struct Snippet<'a> {
    pub severity: Severity,
    pub title: &'a str,
    pub hint: Option<&'a str>,
    pub path: &'a str,
    /// The whole file, and the bytes of it to underline.
    pub source: Option<(&'a str, Range<usize>)>,
}

impl Snippet<'_> {
    pub fn render(&self, colours: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Info => Level::INFO,
        };
        let mut group = Group::with_title(level.primary_title(safe(self.title)));
        match &self.source {
            Some((text, span)) => {
                let start = text.floor_char_boundary(span.start);
                let end = text.floor_char_boundary(span.end).max(start);
                // Only these lines, since the library indexes all that it is given for each snippet.
                // The end of the file belongs to its last line.
                let before = if start == text.len() { text.trim_end() } else { &text[..start] };
                let from = before.rfind('\n').map_or(0, |at| at + 1);
                let to = text[end..].find('\n').map_or(text.len(), |at| end + at + 1);
                let source = annotate_snippets::Snippet::source(&text[from..to])
                    .line_start(1 + text[..from].matches('\n').count())
                    .path(safe(self.path));
                group =
                    group.element(source.annotation(AnnotationKind::Primary.span(start - from..end - from)));
            }
            None if !self.path.is_empty() => group = group.element(Origin::path(safe(self.path))),
            None => {}
        }
        if let Some(hint) = self.hint {
            group = group.element(Level::HELP.message(safe(hint)));
        }
        let renderer = if colours { Renderer::styled() } else { Renderer::plain() };
        // The library shows the other control characters of a source line as symbols.
        let shown = renderer.render(&[group]).replace(|c| matches!(c, '\u{80}'..='\u{9f}'), "\u{fffd}");
        without_ci_commands(&shown).into_owned() + "\n"
    }
}

/// An error with the line that it points at, if its file can be read from `root`.
pub fn of_error(error: &Error, root: &Path, colours: bool) -> String {
    let place = error.location.as_deref().filter(|place| !place.file.is_empty());
    let read = |file: &str| testpion_store::Home::locate().files(root).ok()?.read_to_string(file).ok();
    let text = place.filter(|place| place.line > 0).and_then(|at| read(&at.file));
    let source =
        text.as_deref().zip(place).map(|(text, place)| (text, rest_of_line(text, place.line, place.column)));
    let path = place.map(|place| if source.is_some() { place.file.clone() } else { place.to_string() });
    let (hint, path) = (error.hint.as_deref(), &path.unwrap_or_default());
    Snippet { severity: Severity::Error, title: &error.message, hint, path, source }.render(colours)
}

fn rest_of_line(text: &str, line: u32, column: u32) -> Range<usize> {
    let start: usize = text.split_inclusive('\n').take(line as usize - 1).map(str::len).sum();
    let line = text[start..].lines().next().unwrap_or_default().trim_end();
    let offset = match column {
        0 => line.len() - line.trim_start().len(),
        _ => line.char_indices().nth(column as usize - 1).map_or(line.len(), |(offset, _)| offset),
    };
    start + offset..start + line.len()
}
