//! Syntax colours, worked out for the visible lines only.
//!
//! Each line is parsed by itself, so a jump to the end of a huge text costs no more than its first screen.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Once, OnceLock};
use std::time::{Duration, Instant};

use egui::Color32;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::Colors;

const LONGEST_LINE: usize = 1500;
const TIME_PER_FRAME: Duration = Duration::from_millis(3);
const MOST_LINES_KEPT: usize = 4000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    Plain,
    Yaml,
    Json,
    JavaScript,
    Xml,
    Html,
}

impl Language {
    /// From a file's name or a media type.
    pub fn guess(name: &str) -> Self {
        let name = name.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        match name.rsplit(['.', '/', '+', '-']).next().unwrap_or_default() {
            "yaml" | "yml" => Self::Yaml,
            "json" | "jsonl" | "ndjson" | "har" => Self::Json,
            "js" | "javascript" | "rhai" => Self::JavaScript,
            "xml" | "svg" => Self::Xml,
            "html" => Self::Html,
            _ => Self::Plain,
        }
    }

    pub(super) fn line_comment(self) -> Option<&'static str> {
        match self {
            Self::Yaml => Some("#"),
            Self::JavaScript => Some("//"),
            _ => None,
        }
    }

    /// The syntax's file extension, and lines that make it compile its usual patterns.
    fn syntax(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Plain => None,
            Self::Yaml => {
                Some(("yaml", "# c\n- a: { b: \"c\\n\", d: [1, 'e', true], f: $.g }\nh: |\ni: j k # l"))
            }
            Self::Json => Some(("json", "{\"a\": [1.5, \"b\\n\", null]}")),
            Self::JavaScript => {
                Some(("js", "const a = b.c('d', \"e\", () => { if (f[1]) return `${g}`; }); // h"))
            }
            Self::Xml => Some(("xml", "<?xml a=\"b\"?><c:d e='f'>&amp;</c:d><!-- g -->")),
            Self::Html => Some(("html", "<!DOCTYPE html><a href=\"b\" class='c'>d</a>")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    Comment,
    Key,
    Text,
    Number,
    Keyword,
    Punctuation,
    Variable,
}

impl Kind {
    pub fn color(self, colors: &Colors) -> Color32 {
        match self {
            Self::Plain => colors.text,
            Self::Comment => colors.faint,
            Self::Key => colors.code_key,
            Self::Text => colors.code_string,
            Self::Number => colors.code_number,
            Self::Keyword => colors.code_keyword,
            Self::Punctuation => colors.muted,
            Self::Variable => colors.code_variable,
        }
    }
}

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_nonewlines);

/// The first of these that any scope of a token falls under decides its kind.
static KINDS: LazyLock<Vec<(Scope, Kind)>> = LazyLock::new(|| {
    let kinds = [
        ("comment", Kind::Comment),
        ("entity.name.tag", Kind::Key),
        ("string.unquoted", Kind::Plain),
        ("string", Kind::Text),
        ("constant.numeric", Kind::Number),
        ("constant", Kind::Keyword),
        ("keyword.operator", Kind::Punctuation),
        ("keyword", Kind::Keyword),
        ("storage", Kind::Keyword),
        ("entity.other.attribute-name", Kind::Number),
        ("variable.function", Kind::Key),
        ("support.function", Kind::Key),
        ("punctuation", Kind::Punctuation),
    ];
    kinds.into_iter().filter_map(|(scope, kind)| Some((Scope::new(scope).ok()?, kind))).collect()
});

/// The kind of each byte of `line`.
fn kinds(extension: &str, line: &str) -> Option<Vec<Kind>> {
    let operations =
        ParseState::new(SYNTAXES.find_syntax_by_extension(extension)?).parse_line(line, &SYNTAXES).ok()?;
    let (mut kinds, mut stack, mut kind) = (Vec::with_capacity(line.len()), ScopeStack::new(), Kind::Plain);
    for (at, operation) in operations {
        kinds.resize(at.clamp(kinds.len(), line.len()), kind);
        stack.apply(&operation).ok()?;
        let applies =
            |(scope, _): &&(Scope, Kind)| stack.as_slice().iter().any(|open| scope.is_prefix_of(*open));
        kind = KINDS.iter().find(applies).map_or(Kind::Plain, |(_, kind)| *kind);
    }
    kinds.resize(line.len(), kind);
    if extension == "json" {
        // A line by itself does not show that it is inside an object, so a key is known by its colon.
        let colons: Vec<_> =
            line.match_indices("\":").map(|(at, _)| at + 1).filter(|&at| kinds[at] != Kind::Text).collect();
        for colon in colons {
            for kind in kinds[..colon].iter_mut().rev().take_while(|kind| **kind == Kind::Text) {
                *kind = Kind::Key;
            }
        }
    }
    Some(kinds)
}

/// Whether the language's patterns are compiled. The first call starts that on a thread.
fn is_ready(
    context: &egui::Context,
    language: Language,
    extension: &'static str,
    sample: &'static str,
) -> bool {
    static STARTED: [Once; 6] = [const { Once::new() }; 6];
    static READY: [OnceLock<()>; 6] = [const { OnceLock::new() }; 6];
    STARTED[language as usize].call_once(|| {
        let context = context.clone();
        std::thread::spawn(move || {
            for line in sample.lines() {
                kinds(extension, line);
            }
            READY[language as usize].get_or_init(|| ());
            context.request_repaint();
        });
    });
    READY[language as usize].get().is_some()
}

#[derive(Default)]
pub(super) struct Highlighter {
    pub language: Language,
    known: HashMap<String, Arc<[Kind]>>,
    spent: Duration,
}

impl Highlighter {
    pub fn new(language: Language) -> Self {
        Self { language, ..Self::default() }
    }

    pub fn begin_frame(&mut self) {
        self.spent = Duration::ZERO;
        if self.known.len() > MOST_LINES_KEPT {
            self.known.clear();
        }
    }

    /// The runs of one kind in `part` of `line`. Lines beyond this frame's time are plain until the next.
    pub fn runs(
        &mut self,
        context: &egui::Context,
        line: &str,
        part: Range<usize>,
    ) -> Vec<(Range<usize>, Kind)> {
        let Some(kinds) = self.line(context, line) else { return vec![(part, Kind::Plain)] };
        let mut start = part.start;
        let run = |same: &[Kind]| {
            start += same.len();
            (start - same.len()..start, same[0])
        };
        kinds[part].chunk_by(|a, b| a == b).map(run).collect()
    }

    fn line(&mut self, context: &egui::Context, line: &str) -> Option<Arc<[Kind]>> {
        if line.len() > LONGEST_LINE {
            return None;
        }
        let (extension, sample) = self.language.syntax()?;
        if let Some(kinds) = self.known.get(line) {
            return Some(Arc::clone(kinds));
        }
        if !is_ready(context, self.language, extension, sample) {
            return None;
        }
        if self.spent > TIME_PER_FRAME {
            context.request_repaint_after(Duration::from_millis(20));
            return None;
        }
        let began = Instant::now();
        let mut kinds = kinds(extension, line).unwrap_or_else(|| vec![Kind::Plain; line.len()]);
        for span in crate::variables::placeholders(line) {
            kinds[span].fill(Kind::Variable);
        }
        self.spent += began.elapsed();
        Some(Arc::clone(self.known.entry(line.to_owned()).or_insert(kinds.into())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_json_line_tells_its_key_from_its_value() {
        let line = r#"  "a": "b\": c", 12"#;
        let kinds = kinds("json", line).unwrap();
        assert_eq!([kinds[3], kinds[8], kinds[line.len() - 1]], [Kind::Key, Kind::Text, Kind::Number]);
    }
}
