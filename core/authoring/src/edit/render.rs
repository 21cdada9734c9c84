//! Writes a draft as text, copying from the source whatever did not change.

use std::ops::Range;

use serde::Serialize;
use serde_json::json;
use serde_json::ser::{PrettyFormatter, Serializer};
use testpion_format::Value;
use testpion_format::yaml::{self, Kind, Layout, Node, Style};

use super::draft::{Collection, EditedNode, Entry};
use super::source::{Place, Source};

/// A range of the source and the text that takes its place.
type Splice = (Range<usize>, String);

/// What holds a value.
#[derive(Clone, Copy)]
enum Slot {
    Root,
    /// A key or a dash in this column.
    Block {
        column: usize,
        is_item: bool,
    },
    Flow {
        is_multiline: bool,
    },
}

pub(super) struct Renderer<'t> {
    text: &'t str,
    source: Source<'t>,
    newline: &'static str,
    is_json: bool,
    /// Writes each new value on one line.
    one_line: bool,
}

impl<'t> Renderer<'t> {
    pub fn new(text: &'t str, one_line: bool) -> Self {
        let source = Source(text);
        Self { text, source, newline: source.newline(), is_json: source.is_json(), one_line }
    }

    /// Gives up, with `None`, on text that is laid out in a way that it does not know.
    pub fn document(&self, root: &Node, draft: &EditedNode) -> Option<String> {
        let splice = self.value(root, draft, 0, Slot::Root)?;
        self.spliced(0..self.text.len(), splice)
    }

    fn spliced(&self, within: Range<usize>, (range, new): Splice) -> Option<String> {
        Some(
            [self.text.get(within.start..range.start)?, &new, self.text.get(range.end..within.end)?].concat(),
        )
    }

    fn value(&self, node: &Node, draft: &EditedNode, from: usize, slot: Slot) -> Option<Splice> {
        let unchanged = Some((from..from, String::new()));
        match (draft, &node.kind) {
            (EditedNode::Kept(_), _) => unchanged,
            (EditedNode::Open(collection), Kind::Map(_, layout) | Kind::List(_, layout))
                if collection.in_source && !collection.entries.is_empty() =>
            {
                let places = self.source.places(node, from)?;
                match layout {
                    Layout::Block => self.block(collection, &places, from, slot),
                    Layout::Flow => self.flow(collection, &places, node),
                }
            }
            _ => match draft.to_value() {
                value if value == node.to_value() => unchanged,
                value => self.replacement(node, &value, from, slot),
            },
        }
    }

    fn entry(&self, entry: &Entry, place: &Place, slot: Slot) -> Option<String> {
        let splice = self.value(place.value, &entry.value, place.value_from, slot)?;
        match place.key.filter(|key| key.as_str() != Some(&entry.key)) {
            Some(key) => Some(self.key(&entry.key) + &self.spliced(key.span.end..place.end, splice)?),
            None => self.spliced(place.start..place.end, splice),
        }
    }

    fn block(&self, collection: &Collection, places: &[Place], from: usize, slot: Slot) -> Option<Splice> {
        let (first, last) = (places.first()?, places.last()?);
        let column = self.source.column(first.start);
        let indent = " ".repeat(column);
        // Comments at the top of a file are about the file, not about its first entry.
        let start = match slot {
            Slot::Root => first.start,
            _ => self.source.comments_above(first.start, from),
        };
        let is_spaced = |pair: &[Place]| {
            self.text[pair[0].end..pair[1].start]
                .split_inclusive('\n')
                .skip(1)
                .any(|line| line.ends_with('\n') && line.trim().is_empty())
        };
        let blank_lines = usize::from(!collection.is_map && places.windows(2).last().is_some_and(is_spaced));
        let usual_gap = self.newline.repeat(1 + blank_lines) + &indent;
        // The text from the end of the entry before to this one: line breaks, comments, indentation.
        let gap = |origin: usize| match origin.checked_sub(1) {
            Some(before) => self.text.get(places[before].end..places[origin].start).map(str::to_owned),
            None => Some(usual_gap.clone() + &self.text[start..first.start]),
        };
        let mut out = String::new();
        let mut orphans = Orphans::new(collection, places.len());
        let slot = Slot::Block { column, is_item: !collection.is_map };
        for entry in &collection.entries {
            let Some(origin) = entry.origin else {
                let head = if collection.is_map { self.key(&entry.key) + ":" } else { "-".to_owned() };
                out += &[usual_gap.as_str(), &head, &self.in_block(&entry.value.to_value(), slot)].concat();
                continue;
            };
            for removed in orphans.before(origin) {
                out += gap(removed)?.trim_end();
            }
            out += &gap(origin)?;
            out += &self.entry(entry, &places[origin], slot)?;
        }
        for removed in orphans.before(places.len()) {
            out += gap(removed)?.trim_end();
        }
        Some((start..last.end, out.trim_start().to_owned()))
    }

    fn flow(&self, collection: &Collection, places: &[Place], node: &Node) -> Option<Splice> {
        let (first, last) = (places.first()?, places.last()?);
        let is_multiline = self.text.get(node.span.start..first.start)?.contains('\n');
        let indent = if is_multiline { self.source.indentation(first.start) } else { "" };
        let usual_gap = if is_multiline { format!("{}{indent}", self.newline) } else { " ".to_owned() };
        // The text between the entry before and this one, without its comma.
        let gap = |origin: usize| match origin.checked_sub(1) {
            Some(before) => {
                let between = self.text.get(places[before].end..places[origin].start)?;
                let comma = self.source.content_from(places[before].end) - places[before].end;
                Some([between.get(..comma)?, between.get(comma..)?.strip_prefix(',')?].concat())
            }
            None => Some(usual_gap.clone()),
        };
        let mut orphans = Orphans::new(collection, places.len());
        let mut comments_before = |origin| -> String {
            orphans.before(origin).filter_map(gap).filter(|gap| gap.contains('#')).collect()
        };
        let mut out = String::new();
        for (position, entry) in collection.entries.iter().enumerate() {
            let (lead, body) = match entry.origin {
                Some(origin) => (
                    comments_before(origin) + &gap(origin)?,
                    self.entry(entry, &places[origin], Slot::Flow { is_multiline })?,
                ),
                None => {
                    let head = if collection.is_map { self.key(&entry.key) + ": " } else { String::new() };
                    let indent = is_multiline.then_some(indent);
                    (usual_gap.clone(), head + &self.in_flow(&entry.value.to_value(), indent))
                }
            };
            match position {
                0 if !lead.contains('#') => {}
                0 => out += &lead,
                _ => out += &format!(",{lead}"),
            }
            out += &body;
        }
        out += &comments_before(places.len());
        Some((first.start..last.end, out))
    }

    fn replacement(&self, node: &Node, value: &Value, from: usize, slot: Slot) -> Option<Splice> {
        let end = self.source.content_end(node);
        let is_block = matches!(node.kind, Kind::Map(_, Layout::Block) | Kind::List(_, Layout::Block));
        let requoted = match (&node.kind, value.as_str()) {
            (_, Some(text)) if text.contains(|c: char| c.is_control() || !c.is_ascii()) => None,
            (Kind::Scalar(_, Style::SingleQuoted), Some(text)) => {
                Some(format!("'{}'", text.replace('\'', "''")))
            }
            (Kind::Scalar(_, Style::DoubleQuoted), Some(_)) => Some(value.to_string()),
            _ => None,
        };
        if let Some(quoted) = requoted {
            return Some((node.span.clone(), quoted));
        }
        let document = || yaml::to_text(value).trim_end().replace('\n', self.newline);
        match (slot, end) {
            (Slot::Root, None) => {
                let is_open =
                    !self.text.trim_start_matches('\u{feff}').is_empty() && !self.text.ends_with('\n');
                let lead = if is_open { self.newline } else { "" };
                Some((self.text.len()..self.text.len(), [lead, &document(), self.newline].concat()))
            }
            (Slot::Root, Some(_)) if self.is_json => Some((node.span.clone(), self.in_flow(value, Some("")))),
            (Slot::Root, Some(end)) => Some((self.source.content_from(0)..end, document())),
            (Slot::Flow { .. }, None) => {
                let colon = if self.text[..from].ends_with(':') { " " } else { ": " };
                Some((from..from, colon.to_owned() + &self.in_flow(value, None)))
            }
            (Slot::Flow { is_multiline }, Some(_)) => {
                let indent = is_multiline.then(|| self.source.indentation(from));
                Some((node.span.clone(), self.in_flow(value, indent)))
            }
            (Slot::Block { .. }, _) => {
                // Comments around the old value stay, from the first line of the new one on.
                let end = end.unwrap_or(from);
                let line_end = self.source.line_end(end);
                let start = self.source.content_from(from).min(end);
                let mut around = vec![self.text.get(from..start)?];
                match &node.kind {
                    _ if is_block => {
                        let places = self.source.places(node, from)?;
                        around.extend(
                            places.windows(2).filter_map(|two| self.text.get(two[0].end..two[1].start)),
                        );
                    }
                    Kind::Scalar(_, Style::Literal | Style::Folded) => {
                        let header = &self.text[start..self.source.line_end(start)];
                        around.extend(header.find(' ').map(|space| &header[space..]));
                    }
                    _ => around.push(&self.text[end..line_end]),
                }
                let comments: String =
                    around.into_iter().filter(|text| text.contains('#')).map(str::trim_end).collect();
                let new = self.in_block(value, slot);
                let (head, rest) = new.split_at(new.find(['\r', '\n']).unwrap_or(new.len()));
                Some((from..line_end, [head, &comments, rest].concat()))
            }
        }
    }

    fn key(&self, key: &str) -> String {
        if self.is_json { Value::from(key).to_string() } else { yaml::inline(&key.into()) }
    }

    /// What follows the colon or the dash.
    fn in_block(&self, value: &Value, slot: Slot) -> String {
        let Slot::Block { column, is_item } = slot else { return yaml::inline(value) };
        if self.one_line {
            return format!(" {}", yaml::inline(value));
        }
        let (wrapped, head) = if is_item { (json!([value]), "-") } else { (json!({ "k": value }), "k:") };
        let written = yaml::to_text(&wrapped);
        self.indented(&written[head.len()..], &" ".repeat(column))
    }

    /// With an `indent`, JSON is spread over lines like its neighbours.
    fn in_flow(&self, value: &Value, indent: Option<&str>) -> String {
        if !self.is_json {
            return yaml::inline(value);
        }
        let Some(indent) = indent else { return value.to_string() };
        let second_line = self.text.find('\n').map_or("", |newline| self.source.indentation(newline + 1));
        let unit = if second_line.is_empty() { "  " } else { second_line };
        let mut out = Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(unit.as_bytes()));
        match value.serialize(&mut out) {
            Ok(()) => self.indented(&String::from_utf8_lossy(&out.into_inner()), indent),
            Err(_) => value.to_string(),
        }
    }

    fn indented(&self, text: &str, indent: &str) -> String {
        let line = |(number, line): (usize, &str)| {
            if number == 0 || line.is_empty() { line.to_owned() } else { format!("{indent}{line}") }
        };
        text.lines().enumerate().map(line).collect::<Vec<_>>().join(self.newline)
    }
}

/// The entries that were removed. The comments above them stay in the file.
struct Orphans {
    is_removed: Vec<bool>,
    next: usize,
}

impl Orphans {
    fn new(collection: &Collection, count: usize) -> Self {
        let mut is_removed = vec![true; count];
        for origin in collection.entries.iter().filter_map(|entry| entry.origin) {
            is_removed[origin] = false;
        }
        Self { is_removed, next: 0 }
    }

    /// Those that stood before `origin` and were not given out yet.
    fn before(&mut self, origin: usize) -> impl Iterator<Item = usize> {
        let range = self.next..origin;
        self.next = self.next.max(origin);
        range.filter(|&index| self.is_removed[index])
    }
}
