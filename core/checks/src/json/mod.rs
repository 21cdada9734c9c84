//! An index over JSON text, so that a path reads a large body without building a tree of it.

mod tokens;

use std::borrow::Cow;

use bytes::Bytes;
use serde::de::IgnoredAny;
use testpion_format::{Error, Result, Value};
use tokens::Token;

#[derive(Debug)]
pub struct Document {
    text: Bytes,
    /// Every key and value, in the order of the text.
    tokens: Vec<Token>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    pub fn name(self) -> &'static str {
        ["null", "boolean", "number", "string", "array", "object"][self as usize]
    }
}

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes))
}

/// JSON text with each escape replaced by the character that it stands for.
pub fn unescaped(json: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(start) = rest.find('\\') {
        plain.push_str(&rest[..start]);
        rest = &rest[start..];
        // Escapes that follow each other are read together, since two may make one character.
        let mut end = 0;
        while rest.as_bytes().get(end) == Some(&b'\\') {
            end += if rest.as_bytes().get(end + 1) == Some(&b'u') { 6 } else { 2 };
        }
        let (escapes, after) = rest.split_at(rest.ceil_char_boundary(end));
        plain.push_str(
            &serde_json::from_str(&format!("\"{escapes}\"")).unwrap_or_else(|_| escapes.to_owned()),
        );
        rest = after;
    }
    plain + rest
}

impl Document {
    /// Otherwise, why the text is not JSON.
    pub fn parse(text: Bytes) -> Result<Self, String> {
        let text = text.slice(if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }..);
        if text.trim_ascii().is_empty() {
            return Err("it is empty".to_owned());
        }
        if u32::try_from(text.len()).is_err() {
            return Err("it is larger than 4 GB".to_owned());
        }
        let checked = str::from_utf8(&text).map_err(|_| "it is not text".to_owned())?;
        match tokens::of(checked) {
            Some(tokens) => Ok(Self { tokens, text }),
            None => {
                let fault = serde_json::from_str::<IgnoredAny>(checked).err();
                Err(fault.map(|fault| fault.to_string()).unwrap_or_default())
            }
        }
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self, index: 0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    document: &'a Document,
    index: u32,
}

impl<'a> Node<'a> {
    fn token(self) -> Token {
        self.document.tokens[self.index as usize]
    }

    fn at(self, index: u32) -> Self {
        Self { index, ..self }
    }

    /// The value's own text.
    pub fn raw(self) -> &'a [u8] {
        let Token { start, end, .. } = self.token();
        &self.document.text[start as usize..end as usize]
    }

    pub fn kind(self) -> Kind {
        match self.raw()[0] {
            b'{' => Kind::Object,
            b'[' => Kind::Array,
            b'"' => Kind::String,
            b't' | b'f' => Kind::Boolean,
            b'n' => Kind::Null,
            _ => Kind::Number,
        }
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let inside = self.raw().strip_prefix(b"\"")?.strip_suffix(b"\"")?;
        let unescaped = inside.contains(&b'\\').then(|| serde_json::from_slice(self.raw()).ok()).flatten();
        Some(unescaped.map_or_else(|| String::from_utf8_lossy(inside), Cow::Owned))
    }

    pub fn to_value(self) -> Result<Value> {
        serde_json::from_slice(self.raw())
            .map_err(|error| Error::parse(format!("the value cannot be read: {error}")))
    }

    /// Keys and values in turns, for an object.
    fn inside(self) -> impl Iterator<Item = Self> {
        let within = move |index: u32| (index < self.token().after).then(|| self.at(index));
        std::iter::successors(within(self.index + 1), move |node| within(node.token().after))
    }

    /// The items of an array, or the values of an object.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let keys = usize::from(self.kind() == Kind::Object);
        self.inside().skip(keys).step_by(keys + 1)
    }

    /// Of two members with one name the last counts, as in JavaScript.
    pub fn member(self, name: &str) -> Option<Self> {
        let is_named = |key: &Self| {
            let written = &key.raw()[1..key.raw().len() - 1];
            if written.len() > name.len() && written.contains(&b'\\') {
                key.as_str().is_some_and(|key| key == name)
            } else {
                written == name.as_bytes() && !name.contains('\\')
            }
        };
        let keys = (self.kind() == Kind::Object).then(|| self.inside().step_by(2))?;
        keys.filter(is_named).last().map(|key| self.at(key.index + 1))
    }

    /// This value and each array or object within it, outermost first.
    pub fn containers(self) -> impl Iterator<Item = Self> {
        let within = (self.index..self.token().after).map(move |index| self.at(index));
        within.filter(|node| matches!(node.kind(), Kind::Array | Kind::Object))
    }
}
