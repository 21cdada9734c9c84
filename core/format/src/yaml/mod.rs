//! YAML, and so JSON, as a tree that knows where each part stands and keeps a number's digits.

mod parse;
mod write;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub use parse::{MAX_DEPTH, parse, repeated_key};
pub use write::{inline, to_text};

use crate::{Error, Map, Result, Value};

const MERGE_KEY: &str = "<<";

#[derive(Clone, Debug, PartialEq)]
pub struct Node<'a> {
    /// Bytes of the source, with quotes and brackets. A block collection ends with its last child;
    /// a block scalar starts at its `|` or `>`.
    pub span: Range<usize>,
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    pub kind: Kind<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind<'a> {
    /// A value that was left out (`key:`) is plain, with empty text.
    Scalar(Cow<'a, str>, Style),
    List(Vec<Node<'a>>, Layout),
    Map(Vec<(Node<'a>, Node<'a>)>, Layout),
    /// `*name`, with the node that it stands for.
    Alias(Arc<Node<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    /// Plain, but text whatever it looks like, because of a `!!str` tag.
    Tagged,
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Block,
    /// In brackets or braces.
    Flow,
}

/// Reads a document straight to a value.
pub fn to_value(text: &str) -> Result<Value> {
    parse(text).map(|node| node.to_value())
}

impl<'a> Node<'a> {
    /// The node itself, or what it is an alias of.
    pub fn resolved(&self) -> &Node<'a> {
        match &self.kind {
            Kind::Alias(target) => target,
            _ => self,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.resolved().kind {
            Kind::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Node<'a>]> {
        match &self.resolved().kind {
            Kind::List(items, _) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&[(Node<'a>, Node<'a>)]> {
        match &self.resolved().kind {
            Kind::Map(entries, _) => Some(entries),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.resolved().kind, Kind::Scalar(text, Style::Plain) if plain_value(text) == Some(Value::Null))
    }

    /// The key and value of a map's own entry.
    pub fn entry(&self, key: &str) -> Option<&(Node<'a>, Node<'a>)> {
        self.as_map()?.iter().find(|(name, _)| name.as_str() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.entry(key).map(|(_, value)| value)
    }

    /// Places `error` at this node.
    pub fn locate(&self, error: Error) -> Error {
        error.at(self.line, self.column)
    }

    pub fn to_value(&self) -> Value {
        match &self.kind {
            Kind::Scalar(text, Style::Plain) => plain_value(text).unwrap_or_else(|| text.as_ref().into()),
            Kind::Scalar(text, _) => text.as_ref().into(),
            Kind::List(items, _) => items.iter().map(Node::to_value).collect(),
            Kind::Map(entries, _) => Value::Object(entries_to_map(entries.iter())),
            Kind::Alias(target) => target.to_value(),
        }
    }
}

pub(crate) fn entries_to_map<'n, 'a: 'n>(entries: impl Iterator<Item = &'n (Node<'a>, Node<'a>)>) -> Map {
    let mut map = Map::with_capacity(entries.size_hint().0);
    for (key, value) in entries {
        let is_merge = matches!(&key.kind, Kind::Scalar(text, Style::Plain) if text == MERGE_KEY);
        match value.to_value() {
            Value::Object(source) if is_merge => merge(&mut map, source),
            Value::Array(sources) if is_merge => {
                for source in sources {
                    if let Value::Object(source) = source {
                        merge(&mut map, source);
                    }
                }
            }
            value => {
                map.insert(key.as_str().unwrap_or_default().to_owned(), value);
            }
        }
    }
    map
}

fn merge(map: &mut Map, source: Map) {
    for (key, value) in source {
        map.entry(key).or_insert(value);
    }
}

/// What unquoted text stands for, unless it is just text. `007`, `+4912` and `0xFF` are text,
/// because as numbers they would be sent with other digits than were typed.
fn plain_value(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(Value::Bool(true)),
        "false" | "False" | "FALSE" => Some(Value::Bool(false)),
        _ => match text.as_bytes() {
            [b'0'..=b'9' | b'-', ..] => text.parse().ok().map(Value::Number),
            [b'.', b'0'..=b'9', ..] => format!("0{text}").parse().ok().map(Value::Number),
            _ => None,
        },
    }
}
