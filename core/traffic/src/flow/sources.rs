//! The values that a response gives, each with the path that extracts it.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use regex::Regex;
use testpion_format::template::display;
use testpion_format::{Value, json_path};

use super::names::{Meaning, is_distinctive, is_number, is_route_word};
use crate::{Exchange, Response};

/// A longer text is content, which nobody sends back as a reference.
const LONGEST_VALUE: usize = 8 << 10;
/// The fields by which people tell the items of a list apart.
const LABELS: [&str; 7] = ["slug", "name", "username", "login", "email", "title", "sku"];
/// These wrap a record without saying what it is.
const WRAPPERS: [&str; 10] =
    ["data", "result", "value", "content", "payload", "body", "node", "edge", "record", "row"];
const UNINTERESTING_HEADERS: [&str; 6] =
    ["date", "expires", "content-type", "content-length", "server", "vary"];

#[derive(Clone, Debug)]
pub struct Source {
    pub value: String,
    pub path: String,
    /// What the response calls it.
    pub field: String,
    /// The kinds of record that it may belong to, the likeliest first.
    pub owners: Vec<String>,
    /// How surely the path finds the same thing in another run: a record that was just made is
    /// surer than a row of a list.
    pub reliability: i32,
    /// Whether small values count: the field is called an id, or it is a part of an address.
    pub identifies: bool,
}

pub fn of(exchange: &Exchange) -> Vec<Source> {
    let Some(response) = &exchange.response else { return Vec::new() };
    let route =
        exchange.request.path().split('/').map(|segment| segment.split('.').next().unwrap_or_default());
    let mut things = route
        .filter(|segment| segment.len() > 1 && is_route_word(segment))
        .rev()
        .filter_map(|word| Meaning::of(word).thing);
    let mut owners = Vec::from_iter(things.next());
    // In `/orders/create`, the last word is a verb.
    if owners
        .first()
        .is_some_and(|word| ["create", "new", "add", "search", "list", "me", "current"].contains(&&**word))
    {
        owners = Vec::from_iter(things.next());
    }
    let creates = !testpion_format::step::http::is_read_only(&exchange.request.method);
    let mut sources = Sources(Vec::new());
    sources.headers(response, &owners);
    if let Some(body) = response.body.json() {
        sources.json(
            &body,
            &Place { path: "$".into(), field: "", owners, reliability: if creates { 8 } else { 4 } },
        );
    } else if let Some(page) = response.body.text() {
        sources.form_inputs(page);
    }
    sources.0
}

struct Place<'a> {
    path: String,
    field: &'a str,
    owners: Vec<String>,
    reliability: i32,
}

struct Sources(Vec<Source>);

impl Sources {
    fn add(&mut self, value: &str, place: &Place) {
        if !value.is_empty() && value.len() <= LONGEST_VALUE {
            let meaning = Meaning::of(place.field);
            self.0.push(Source {
                value: value.to_owned(),
                path: place.path.clone(),
                field: place.field.to_owned(),
                identifies: meaning.id_word.is_some(),
                owners: meaning.thing.map_or_else(|| place.owners.clone(), |thing| vec![thing]),
                reliability: place.reliability,
            });
        }
    }

    fn headers(&mut self, response: &Response, owners: &[String]) {
        for (name, value) in &response.headers {
            let name = name.to_lowercase();
            let place = |path, field| Place { path, field, owners: owners.to_vec(), reliability: 5 };
            if name == "set-cookie" {
                if let Some((cookie, value)) = value.split(';').next().and_then(|pair| pair.split_once('=')) {
                    let value = percent_decode_str(value.trim()).decode_utf8_lossy();
                    self.add(&value, &place(format!("$cookies.{}", cookie.trim()), cookie));
                }
            } else if ["location", "content-location", "operation-location"].contains(&name.as_str()) {
                self.address(value, &format!("$headers.{name}"), 6);
            } else if !UNINTERESTING_HEADERS.contains(&name.as_str()) {
                self.add(value, &place(format!("$headers.{name}"), &name));
            }
        }
    }

    /// The ids in the path and the values in the query of a URL that stands at `path`.
    fn address(&mut self, url: &str, path: &str, reliability: i32) {
        let (route, query) = url.split('#').next().unwrap_or_default().split_once('?').unwrap_or((url, ""));
        let route = route.split('#').next().unwrap_or_default();
        let route =
            route.split_once("://").map_or(route, |(_, rest)| rest.find('/').map_or("", |at| &rest[at..]));
        let segments: Vec<&str> = route.split('/').collect();
        for (index, pair) in segments.windows(2).enumerate() {
            let (before, value) = (pair[0], pair[1]);
            if !is_number(value) && !is_distinctive(value) {
                continue;
            }
            let pattern = if is_route_word(before) && !segments[..index].contains(&before) {
                format!(r"\/{}\/([^\/?#]+)", regex::escape(before))
            } else if index + 2 == segments.len() {
                r"([^\/?#]+)(?:[?#]|$)".to_owned()
            } else {
                continue;
            };
            self.0.push(Source {
                value: value.to_owned(),
                path: format!("{path} =~ /{pattern}/"),
                field: "id".to_owned(),
                owners: Vec::from_iter(Meaning::of(before).thing),
                reliability,
                identifies: true,
            });
        }
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            let path = format!("{path} =~ /[?&]{}=([^&#]+)/", regex::escape(&name));
            self.add(&value, &Place { path, field: &name, owners: Vec::new(), reliability });
        }
    }

    fn json(&mut self, value: &Value, place: &Place) {
        match value {
            Value::String(text) => {
                self.add(text, place);
                if text.starts_with('/') || text.starts_with("http") {
                    self.address(text, &place.path, place.reliability - 2);
                }
            }
            Value::Number(_) => self.add(&display(value), place),
            Value::Object(members) => {
                let mut owners = place.owners.clone();
                let mut reliability = place.reliability;
                match Meaning::of(place.field).thing {
                    None => {}
                    Some(thing) if WRAPPERS.contains(&thing.as_str()) => {}
                    // `items` may be the rows of a page, or the items of a cart.
                    Some(thing) if thing == "item" => owners.push(thing),
                    Some(thing) => {
                        reliability -= i32::from(!owners.contains(&thing)) * 3;
                        owners = vec![thing];
                    }
                }
                for (field, member) in members {
                    let path = json_path::member(&place.path, field);
                    self.json(member, &Place { path, field, owners: owners.clone(), reliability });
                }
            }
            Value::Array(items) => {
                let label = LABELS.into_iter().find(|label| tells_apart(label, items));
                for (index, item) in items.iter().enumerate() {
                    // A list's order is the likeliest thing to change.
                    let path = match label {
                        Some(label) => format!("{}[?(@.{label} == {})]", place.path, item[label]),
                        None => json_path::item(&place.path, index),
                    };
                    let (field, owners) = (place.field, place.owners.clone());
                    self.json(item, &Place { path, field, owners, reliability: place.reliability - 3 });
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn form_inputs(&mut self, page: &str) {
        let mut seen = HashSet::new();
        for (field, value) in testpion_checks::form_fields(page) {
            if seen.insert(field.clone()) {
                let path = format!("$form.{field}");
                self.add(&value, &Place { path, field: &field, owners: Vec::new(), reliability: 5 });
            }
        }
    }
}

fn tells_apart(label: &str, items: &[Value]) -> bool {
    let is_steady = |text: &&str| !is_distinctive(text) && !text.contains("{{");
    let labels: HashSet<&str> =
        items.iter().filter_map(|item| item[label].as_str().filter(is_steady)).collect();
    labels.len() == items.len()
}

/// The path that finds `value` in a page or another text by what stands just before it.
pub fn in_text(text: &str, value: &str, before: Option<&str>) -> Option<String> {
    const CONTEXT: usize = 28;
    const TRIES: usize = 8;
    let class = if is_number(value) { r"\d+" } else { r#"[^\s"'<>&;?#]+"# };
    for (at, _) in text
        .match_indices(value)
        .filter(|(at, _)| before.is_none_or(|word| text[..*at].ends_with(word)))
        .take(TRIES)
    {
        let near = &text[text.ceil_char_boundary(at.saturating_sub(CONTEXT))..at];
        // Digits and masks before it may well differ in the next run.
        let steady = near.rsplit(|letter: char| letter.is_ascii_digit() || "\n]{}".contains(letter)).next();
        let context = before.or(steady).unwrap_or_default().trim_start();
        for class in [class, r#"[^\s"'<>&;?#\/]+"#] {
            let pattern = format!("{}({class})", regex::escape(context).replace('/', r"\/"));
            let first = Regex::new(&pattern).ok()?.captures(text).and_then(|found| found.get(1));
            if context.len() >= 3 && first.is_some_and(|first| first.as_str() == value) {
                return Some(format!("$text =~ /{pattern}/"));
            }
        }
    }
    None
}
