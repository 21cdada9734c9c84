//! Builds the tree from the parser's events.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Span, StrInput};

use super::{Kind, Layout, Node, Style};
use crate::{Error, Result};

pub const MAX_DEPTH: usize = 100;
/// What aliases may add to a document, in bytes of the text that they repeat.
const MAX_ALIAS_BYTES: usize = 32 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';
/// Up to this many keys, comparing each with the others is quicker than hashing.
const FEW_KEYS: usize = 16;
/// Each costs one more pass over the text.
const MAX_SHALLOW_QUOTES: usize = 100;

/// Parses one document. An empty one is a null scalar.
pub fn parse(text: &str) -> Result<Node<'_>> {
    let body = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    // JSON writes an emoji as two escapes, which YAML refuses. The parser gets a stand-in of the
    // same length, and the strings are read from the real text.
    if (body.contains("\\ud") || body.contains("\\uD"))
        && serde_json::from_str::<serde::de::IgnoredAny>(body).is_ok()
    {
        return build(text, &body.replace("\\ud", "\\ue").replace("\\uD", "\\uE"), Hidden::Surrogates);
    }
    build(text, body, Hidden::Nothing).or_else(|error| {
        let stand_in = without_shallow_quotes(body);
        stand_in.and_then(|stand_in| build(text, &stand_in, Hidden::ShallowQuotes).ok()).ok_or(error)
    })
}

/// The error for the first key that a map has twice. JSON readers keep the last without a word.
pub fn repeated_key(text: &str) -> Option<Error> {
    parse(text).err().filter(|error| error.message.ends_with(REPEATED))
}

/// What the parser's stand-in for the real text hides from it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hidden {
    Nothing,
    Surrogates,
    ShallowQuotes,
}

/// Most parsers let a quoted text go on at its key's own indentation, and real definitions do that.
/// Each such text becomes `""` and spaces. Nothing when there is none.
fn without_shallow_quotes(body: &str) -> Option<String> {
    let mut stand_in = body.to_owned();
    for _ in 0..MAX_SHALLOW_QUOTES {
        let Some(error) = Parser::new_from_str(&stand_in).find_map(Result::err) else {
            return (stand_in != body).then_some(stand_in);
        };
        if error.info() != "invalid indentation in quoted scalar" {
            return None;
        }
        let (start, quote) = stand_in.char_indices().nth(error.marker().index())?;
        let quoted = &stand_in[start..start + quoted_length(&stand_in[start..])];
        if !quoted.ends_with(quote) || quoted[1..].starts_with(['\r', '\n']) {
            return None;
        }
        let blank = quoted.chars().skip(2).map(|letter| if "\r\n".contains(letter) { letter } else { ' ' });
        let (end, blanked) =
            (start + quoted.len(), [quote, quote].into_iter().chain(blank).collect::<String>());
        stand_in.replace_range(start..end, &blanked);
    }
    None
}

/// `stand_in` has as many characters as `text` without its byte order mark.
fn build<'a>(text: &'a str, stand_in: &str, hidden: Hidden) -> Result<Node<'a>> {
    let body = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let start = text.len() - body.len();
    let mut builder = Builder {
        text,
        parser: Parser::new_from_str(stand_in),
        hidden,
        offsets: (!body.is_ascii()).then_some(Offsets { characters: 0, bytes: start }),
        start,
        anchors: HashMap::new(),
        alias_bytes: 0,
    };
    let mut root: Option<Node> = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => break,
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd | Event::Nothing, _) => {}
            (event, span) => {
                let (node, _) = builder.node(event, span, 0)?;
                if root.as_ref().is_none_or(Node::is_null) {
                    root = Some(node);
                } else if !node.is_null() {
                    let error = Error::parse("a second YAML document starts here");
                    return Err(node.locate(error.hint("remove the `---`, or list the steps under `tests:`")));
                }
            }
        }
    }
    Ok(root.unwrap_or(Node {
        span: start..start,
        line: 1,
        column: 1,
        kind: Kind::Scalar("".into(), Style::Plain),
    }))
}

/// The parser counts characters; this follows it in bytes.
struct Offsets {
    characters: usize,
    bytes: usize,
}

struct Anchor<'a> {
    node: Arc<Node<'a>>,
    expanded_bytes: usize,
    height: usize,
}

struct Builder<'a, 'p> {
    text: &'a str,
    parser: Parser<'p, StrInput<'p>>,
    hidden: Hidden,
    /// Absent for ASCII text, where characters and bytes agree.
    offsets: Option<Offsets>,
    start: usize,
    anchors: HashMap<usize, Anchor<'a>>,
    alias_bytes: usize,
}

impl<'a, 'p> Builder<'a, 'p> {
    fn next(&mut self) -> Result<(Event<'p>, Span)> {
        match self.parser.next_event() {
            Some(event) => event.map_err(|error| explain(&error, self.text)),
            None => Err(Error::parse("the text ends too early")),
        }
    }

    fn byte(&mut self, marker: Marker) -> usize {
        let Some(at) = &mut self.offsets else { return (self.start + marker.index()).min(self.text.len()) };
        while at.characters < marker.index() {
            at.bytes = self.text.ceil_char_boundary(at.bytes + 1);
            at.characters += 1;
        }
        while at.characters > marker.index() {
            at.bytes = self.text.floor_char_boundary(at.bytes.saturating_sub(1));
            at.characters -= 1;
        }
        at.bytes
    }

    /// The node that `event` starts, and how many levels it holds.
    fn node(&mut self, event: Event<'p>, span: Span, depth: usize) -> Result<(Node<'a>, usize)> {
        let (line, column) = position(span.start);
        let too_deep = || Error::limit(format!("nested more than {MAX_DEPTH} levels deep")).at(line, column);
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let start = self.byte(span.start);
        let mut end = self.byte(span.end).max(start);
        let aliases_before = self.alias_bytes;
        let mut height = 0;
        let (kind, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_text = tag.is_some_and(|tag| tag.suffix == "str");
                (self.scalar(text, style, is_text, start, &mut end), anchor)
            }
            Event::Alias(id) => {
                let target = self.anchors.get(&id);
                let target = target
                    .ok_or_else(|| Error::parse("this alias is inside its own anchor").at(line, column))?;
                self.alias_bytes += target.expanded_bytes;
                height = target.height;
                if self.alias_bytes > MAX_ALIAS_BYTES {
                    let message = format!("aliases repeat more than {} MB of text", MAX_ALIAS_BYTES >> 20);
                    return Err(Error::limit(message).at(line, column));
                }
                if depth + height > MAX_DEPTH {
                    return Err(too_deep());
                }
                (Kind::Alias(target.node.clone()), 0)
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                let is_map = matches!(event, Event::MappingStart(..));
                let opener = if is_map { "{" } else { "[" };
                let is_flow = self.text.get(start..end).is_some_and(|token| token.starts_with(opener));
                let layout = if is_flow { Layout::Flow } else { Layout::Block };
                let mut children = Vec::with_capacity(8);
                let closer = loop {
                    match self.next()? {
                        (Event::SequenceEnd | Event::MappingEnd, span) => break span,
                        (event, span) => {
                            let (child, levels) = self.node(event, span, depth + 1)?;
                            height = height.max(levels + 1);
                            children.push(child);
                        }
                    }
                };
                end = match layout {
                    Layout::Flow => self.text.ceil_char_boundary(self.byte(closer.start) + 1),
                    Layout::Block => {
                        children.iter().rev().take(2).map(|child| child.span.end).max().unwrap_or(end)
                    }
                };
                (
                    if is_map { Kind::Map(pair_up(children)?, layout) } else { Kind::List(children, layout) },
                    anchor,
                )
            }
            _ => return Err(Error::parse("a value is missing").at(line, column)),
        };
        let node = Node { span: start..end, line, column, kind };
        if anchor != 0 {
            let expanded_bytes = node.span.len() + 1 + self.alias_bytes - aliases_before;
            self.anchors.insert(anchor, Anchor { node: Arc::new(node.clone()), expanded_bytes, height });
        }
        Ok((node, height))
    }

    fn scalar(
        &self,
        text: Cow<'p, str>,
        style: ScalarStyle,
        is_text: bool,
        start: usize,
        end: &mut usize,
    ) -> Kind<'a> {
        let is_quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
        let may_be_blanked = self.hidden == Hidden::ShallowQuotes && is_quoted && text.is_empty();
        let source = self.text.get(start..if may_be_blanked { self.text.len() } else { *end });
        let source = source.unwrap_or_default();
        let (style, length) = match style {
            // The parser gives a value that was left out the span of whatever follows.
            ScalarStyle::Plain if text.is_empty() || (text == "~" && source != "~") => {
                *end = start;
                return Kind::Scalar("".into(), if is_text { Style::Tagged } else { Style::Plain });
            }
            ScalarStyle::Plain => (if is_text { Style::Tagged } else { Style::Plain }, source.len()),
            ScalarStyle::SingleQuoted => (Style::SingleQuoted, quoted_length(source)),
            ScalarStyle::DoubleQuoted => (Style::DoubleQuoted, quoted_length(source)),
            ScalarStyle::Literal => (Style::Literal, source.trim_end().len()),
            ScalarStyle::Folded => (Style::Folded, source.trim_end().len()),
        };
        *end = start + length;
        let real: Option<String> = if self.hidden == Hidden::Surrogates && style == Style::DoubleQuoted {
            serde_json::from_str(&source[..length]).ok()
        } else if may_be_blanked {
            let alone = &source[..length];
            let parsed = build(alone, alone, Hidden::Nothing).ok();
            Some(parsed.as_ref().and_then(Node::as_str).unwrap_or(alone).to_owned())
        } else {
            None
        };
        let text = match real {
            Some(real) => real.into(),
            // The parser's own copy of even the shortest word takes over 128 bytes.
            None if text == source => source.into(),
            None => text.into_owned().into(),
        };
        Kind::Scalar(text, style)
    }
}

/// The parser's span of a quoted scalar runs on over spaces and a comment.
fn quoted_length(source: &str) -> usize {
    let bytes = source.as_bytes();
    let mut at = 1;
    while at < bytes.len() {
        match (bytes[0], bytes[at], bytes.get(at + 1)) {
            (b'"', b'\\', _) | (b'\'', b'\'', Some(b'\'')) => at += 2,
            (quote, byte, _) if quote == byte => return at + 1,
            _ => at += 1,
        }
    }
    source.len()
}

fn position(marker: Marker) -> (u32, u32) {
    let narrow = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
    (narrow(marker.line()), narrow(marker.col() + 1))
}

fn pair_up(children: Vec<Node<'_>>) -> Result<Vec<(Node<'_>, Node<'_>)>> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        if key.as_str().is_none() {
            let error = Error::parse("a value that starts with `{{` needs quotes, or YAML reads it as a map");
            return Err(error.hint(QUOTE_TEMPLATE).at(key.line, key.column.saturating_sub(1).max(1)));
        }
        entries.push((key, value));
    }
    let repeated = if entries.len() <= FEW_KEYS {
        (1..entries.len())
            .find(|&i| entries[..i].iter().any(|(key, _)| key.as_str() == entries[i].0.as_str()))
    } else {
        let mut seen = HashSet::new();
        entries.iter().position(|(key, _)| !seen.insert(key.as_str()))
    };
    match repeated.map(|index| &entries[index].0) {
        Some(key) => {
            let error = Error::parse(format!("the key `{}` {REPEATED}", key.as_str().unwrap_or_default()));
            Err(key.locate(error.hint("keep one; to send two of one name, write a list of `{ key, value }`")))
        }
        None => Ok(entries),
    }
}

const REPEATED: &str = "is written twice";
const QUOTE_TEMPLATE: &str = "quote the value: \"{{name}}\"";

/// Adds the likely cause, in plain words, to the parser's complaint.
fn explain(error: &ScanError, text: &str) -> Error {
    let (line, column) = position(*error.marker());
    let source = text.lines().nth(error.marker().line().saturating_sub(1)).unwrap_or_default();
    let column_of = |byte: usize| u32::try_from(source[..byte].chars().count() + 1).unwrap_or(column);
    let unquoted = |start: &str| {
        [": ", "- ", "[", ", "]
            .iter()
            .find_map(|lead| source.find(&format!("{lead}{start}")).map(|at| at + lead.len()))
    };
    let path_in_braces =
        unquoted("$").filter(|&at| source[..at].contains(['{', '[']) && source[at..].contains('['));
    if let Some(at) = path_in_braces {
        let message = "a path with `[` cannot stand unquoted inside `{ }`: quote the path";
        return Error::parse(message).hint("write it as \"$.items[0].id\"").at(line, column_of(at));
    }
    if let Some(at) = unquoted("{{") {
        let message = "a value that starts with `{{` needs quotes, or YAML reads it as a map";
        return Error::parse(message).hint(QUOTE_TEMPLATE).at(line, column_of(at));
    }
    let pasted = text.lines().take(error.marker().line()).zip(1..).find_map(|(line, number)| {
        let has_hard_space = line.trim_start_matches(' ').starts_with('\u{a0}') || line.contains(":\u{a0}");
        let fault = if has_hard_space {
            "a no-break space, which YAML does not take for a space"
        } else {
            "a Markdown fence"
        };
        (has_hard_space || line.starts_with("```")).then_some((number, fault))
    });
    if let Some((line, fault)) = pasted {
        return Error::parse(format!("this line has {fault}"))
            .hint("it came along with pasted text; remove it")
            .at(line, 1);
    }
    let info = error.info();
    let hint = if source.trim_start_matches(' ').starts_with('\t') {
        "YAML is indented with spaces, not tabs"
    } else if info.contains("Unicode character escape") {
        "write the character itself; YAML has no pairs of `\\u` escapes, as JSON has"
    } else if info.contains("quoted scalar") {
        "close the quote; a backslash inside double quotes is written `\\\\`"
    } else if info.contains("mapping values are not allowed") {
        "check this line's indentation, and quote a value that holds `: `"
    } else if info.contains("flow") {
        "close each `{` and `[`, separate the items with commas, and quote a value that holds one of these"
    } else {
        "check that this line is indented like its neighbours"
    };
    Error::parse(format!("not valid YAML: {info}")).hint(hint).at(line, column)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ErrorKind;
    use crate::yaml::to_value;

    #[test]
    fn numbers_keep_their_digits() {
        let value =
            to_value("{a: 1.00, b: 1736184243098437392, c: 007, d: '1', e: +4912, f: .5, g: !!str 1}")
                .unwrap();
        let expected = r#"{"a":1.00,"b":1736184243098437392,"c":"007","d":"1","e":"+4912","f":0.5,"g":"1"}"#;
        assert_eq!(value.to_string(), expected);
    }

    #[test]
    fn a_quoted_text_may_go_on_at_the_indentation_of_its_key() {
        let text = "a:\n  b: \"é goes\n  on\\\"\" # c\n  c: 'and\n  so'\n  d: ''\ne: 1\n";
        assert_eq!(
            to_value(text).unwrap(),
            json!({"a": {"b": "é goes on\"", "c": "and so", "d": ""}, "e": 1})
        );
        assert_eq!(parse(text).unwrap().get("e").unwrap().line, 7);
        assert!(parse("a:\n  b: \"open\n  c: \"x\"\n").unwrap_err().message.contains("quoted scalar"));
    }

    #[test]
    fn spans_are_bytes_of_the_source() {
        let text = "\u{feff}é: [1, \"ü\" ] # ñ\r\nm: { k: 'v' }  # c\r\nl:\r\n  - a # x\r\n  - \"b\"  # y\r\n\r\ns: |\r\n  ö\r\n\r\nn:\r\nz: 1\r\n";
        let root = parse(text).unwrap();
        let source = |key| &text[root.get(key).unwrap().span.clone()];
        assert_eq!(source("é"), "[1, \"ü\" ]");
        assert_eq!(source("m"), "{ k: 'v' }");
        assert_eq!(source("l"), "- a # x\r\n  - \"b\"");
        assert_eq!(source("s"), "|\r\n  ö");
        assert_eq!(source("n"), "");
        assert_eq!((source("z"), root.get("z").unwrap().line), ("1", 11));
    }

    #[test]
    fn json_reads_as_json() {
        let text = "{\n\t\"a\":\t[1,\t{\"b\":null}],\n\t\"c\": \"\\u00e9\\/\\ud83d\\ude00\"\n}";
        assert_eq!(to_value(text).unwrap(), serde_json::from_str::<crate::Value>(text).unwrap());
    }

    #[test]
    fn anchors_and_merge_keys_work() {
        let value = to_value("base: &b {x: 1, y: 2}\nuse: {y: 3, <<: *b}").unwrap();
        assert_eq!(value["use"], json!({"y": 3, "x": 1}));
    }

    #[test]
    fn common_slips_are_explained_at_their_place() {
        let place = |text| {
            let error = parse(text).unwrap_err();
            let location = error.location.unwrap();
            (error.message, location.line, location.column)
        };
        let (message, line, column) = place("a:\n  - { type: exists, path: $.items[0].id }");
        assert!(message.contains("quote the path"), "{message}");
        assert_eq!((line, column), (2, 27));
        for text in ["url: {{base}}/pets", "url: {{base}}"] {
            let (message, line, column) = place(text);
            assert!(message.contains("needs quotes"), "{message}");
            assert_eq!((line, column), (1, 6));
        }
        assert!(parse(r#"a: "\ud83d\ude00""#).unwrap_err().hint.unwrap().contains("character itself"));
        assert_eq!(place("a: 1\nb: 2\na: 3"), ("the key `a` is written twice".into(), 3, 1));
    }

    #[test]
    fn alias_bombs_and_deep_nesting_are_refused() {
        let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
        for level in 1..20 {
            bomb += &format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 8].join(", "));
        }
        assert_eq!(parse(&bomb).unwrap_err().kind, ErrorKind::Limit);
        assert_eq!(parse(&("[".repeat(150) + &"]".repeat(150))).unwrap_err().kind, ErrorKind::Limit);
    }
}
