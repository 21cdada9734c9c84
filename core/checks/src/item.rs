//! The values that a path picks from a subject.

use std::borrow::Cow;

use testpion_format::{Error, Result, Value, template};

use crate::json::{Kind, Node};
use crate::{JsonPath, Subject};

/// A larger value is recorded as a note of its size, since a part of it could hold half a secret.
const RECORDED_BYTES: usize = 4 << 10;
/// A larger value is described in a message, not quoted.
const QUOTED_BYTES: usize = 200;
const LEFT_OUT: &str = "[not recorded: ";

#[derive(Clone, Debug)]
pub enum Item<'a> {
    Node(Node<'a>),
    Text(Cow<'a, str>),
    /// Worked out, such as a length, or written in a filter.
    Value(Value),
}

impl Item<'_> {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Node(node) => node.kind(),
            Self::Text(_) => Kind::String,
            Self::Value(value) => Kind::of(value),
        }
    }

    pub fn to_value(&self) -> Result<Value> {
        match self {
            Self::Node(node) => node.to_value(),
            Self::Text(text) => Ok(text.as_ref().into()),
            Self::Value(value) => Ok(value.clone()),
        }
    }

    /// A string as it is, anything else as JSON.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Node(node) => node.as_str().unwrap_or_else(|| String::from_utf8_lossy(node.raw())),
            Self::Text(text) => Cow::Borrowed(text),
            Self::Value(value) => template::display(value),
        }
    }

    /// Items, keys or characters.
    pub fn length(&self) -> Option<usize> {
        match (self.kind(), self) {
            (Kind::String, _) => Some(self.text().chars().count()),
            (Kind::Array | Kind::Object, Self::Node(node)) => Some(node.children().count()),
            _ => None,
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Node(node) => node.raw().len(),
            _ => self.text().len(),
        }
    }

    /// As a result keeps it.
    pub fn recorded(&self) -> Value {
        let whole = (self.size() <= RECORDED_BYTES).then(|| self.to_value().ok()).flatten();
        whole.unwrap_or_else(|| left_out(self.size()))
    }

    /// As a message names it.
    pub fn quoted(&self) -> String {
        match (self.size() <= QUOTED_BYTES).then(|| self.to_value()) {
            Some(Ok(value)) => value.to_string(),
            _ => described(self.kind(), self.size()),
        }
    }
}

pub fn quoted(value: &Value) -> String {
    let json = value.to_string();
    if json.len() <= QUOTED_BYTES { json } else { described(Kind::of(value), json.len()) }
}

fn described(kind: Kind, size: usize) -> String {
    let article = if matches!(kind, Kind::Array | Kind::Object) { "an" } else { "a" };
    format!("{article} {} of {size} bytes", kind.name())
}

fn left_out(size: usize) -> Value {
    format!("{LEFT_OUT}{size} bytes]").into()
}

/// A value as a result keeps it: whole, or as a note of its size.
pub fn bounded(value: &Value) -> Value {
    match template::display(value).len() {
        ..=RECORDED_BYTES => value.clone(),
        size => left_out(size),
    }
}

/// Whether a recorded value is only the note that [`bounded`] leaves.
pub fn is_left_out(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(LEFT_OUT))
}

pub struct Selection<'a> {
    pub items: Vec<Item<'a>>,
    /// The path's syntax allows several matches, however many there are.
    pub is_plural: bool,
    /// Why there was nothing to search.
    pub not_json: Option<&'a str>,
}

impl<'a> Selection<'a> {
    pub fn of(path: &str, subject: &'a Subject) -> Result<Self> {
        let path = path.trim();
        // A filter has `=~` too, and ends in a bracket.
        let Some((path, pattern)) = path.strip_suffix('/').and_then(|rest| rest.rsplit_once(" =~ /")) else {
            return Self::at(path, subject);
        };
        let pattern = crate::regex(pattern, "")?;
        let mut selection = Self::at(path.trim(), subject)?;
        let mut parts = Vec::new();
        for item in &selection.items {
            parts.extend(pattern.part_of(&item.text())?.map(|part| Item::Text(part.to_owned().into())));
        }
        selection.items = parts;
        Ok(selection)
    }

    fn at(path: &str, subject: &'a Subject) -> Result<Self> {
        let single =
            |item: Option<Item<'a>>| Self { items: Vec::from_iter(item), is_plural: false, not_json: None };
        match path {
            "$status" => return Ok(single(Some(Item::Value(subject.status.into())))),
            "$text" => return Ok(single(Some(Item::Text(subject.searched_body().text())))),
            _ => {}
        }
        if let Some(name) = path.strip_prefix("$headers.") {
            return Ok(single(subject.header(name).map(|value| Item::Text(value.into()))));
        }
        if let Some(name) = path.strip_prefix("$cookies.") {
            return Ok(single(cookie(subject, name).map(Item::Text)));
        }
        if let Some(name) = path.strip_prefix("$form.") {
            let field = crate::form_fields(&subject.body.text()).find(|(field, _)| field == name);
            return Ok(single(field.map(|(_, value)| Item::Text(value.into()))));
        }
        let parsed = JsonPath::parse(path)?;
        let is_plural = parsed.is_plural();
        let body = if parsed.searches_everywhere() { subject.searched_body() } else { &subject.body };
        Ok(match body.document() {
            Ok(document) => Self { items: parsed.find(document.root())?, is_plural, not_json: None },
            Err(_) if path == "$" => Self::whole(subject),
            Err(why) => Self { items: Vec::new(), is_plural, not_json: Some(why) },
        })
    }

    /// The body as JSON if it is that, else as text.
    pub fn whole(subject: &'a Subject) -> Self {
        let item = match subject.body.document() {
            Ok(document) => Item::Node(document.root()),
            Err(_) => Item::Text(subject.body.text()),
        };
        Self { items: vec![item], is_plural: false, not_json: None }
    }

    /// Refuses a body that a path cannot read, so that an error page never passes for "no matches".
    pub fn searched(self) -> Result<Self> {
        match self.not_json {
            Some(why) => Err(Error::parse(format!("the body is not JSON: {why}"))),
            None => Ok(self),
        }
    }
}

/// The value that the response sets, as a page's script would read it.
fn cookie<'a>(subject: &'a Subject, name: &str) -> Option<Cow<'a, str>> {
    let set = subject.headers.iter().rev().filter(|(header, _)| header.eq_ignore_ascii_case("set-cookie"));
    let mut cookies = set.filter_map(|(_, cookie)| cookie.split(';').next()?.split_once('='));
    let (_, value) = cookies.find(|(key, _)| key.trim() == name)?;
    Some(percent_encoding::percent_decode_str(value.trim()).decode_utf8_lossy())
}
