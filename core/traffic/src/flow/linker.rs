//! Decides, for each value that a request sends, where it came from.
//!
//! A distinctive value, such as a token, is linked wherever it turns up. A small one, such as `3`,
//! is linked only when the names on both sides speak of the same thing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use regex::{Captures, Regex};
use testpion_format::Map;
use testpion_privacy::{Masker, is_masked};

use super::names::{self, Meaning, camel, is_distinctive, is_number, is_same_thing};
use super::sources::{self, Source};
use super::{Flow, Link};
use crate::Exchange;
use crate::request::literal;

/// How many pages back a value is looked for in the text, and how many of its sources are compared.
const RECENT: usize = 20;
const SOURCES_COMPARED: usize = 200;

/// The runs of characters that a token can be, the widest first.
static TOKENS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [r"\[masked:[\w:]+\]|[\w.~+/-]{6,}=*", r"[\w-]{6,}"]
        .iter()
        .filter_map(|source| Regex::new(source).ok())
        .collect()
});

/// Where in a request a value stands.
#[derive(Clone, Copy)]
pub enum Slot<'a> {
    /// A segment of the path, after this one.
    Segment {
        after: &'a str,
    },
    /// A parameter or a field of the body. `owner` is the record that the request or the map is about.
    Field {
        name: &'a str,
        owner: &'a str,
    },
    Header {
        name: &'a str,
    },
    /// It proves who is asking, whatever it is called.
    Credential {
        name: &'a str,
    },
}

impl Slot<'_> {
    fn name(&self) -> &str {
        match self {
            Self::Segment { after: name }
            | Self::Field { name, .. }
            | Self::Header { name }
            | Self::Credential { name } => name,
        }
    }
}

pub struct Linker<'a> {
    masker: &'a Masker,
    unique: &'a HashSet<String>,
    /// The number of steps so far, which is the index of the one being written.
    step: usize,
    /// Whether that step may create something.
    is_post: bool,
    given: HashMap<String, Vec<(usize, Source)>>,
    pages: Vec<(usize, String)>,
    /// What the client sent before any response gave it: its own words, which responses only echo.
    chosen: HashSet<String>,
    cookies: HashSet<String>,
    /// The variable of each origin.
    origins: IndexMap<String, String>,
    /// The variable of each value that is a secret, or is made anew for each run.
    own: HashMap<String, String>,
    /// The variable of each step and path.
    extracts: IndexMap<(usize, String), String>,
    /// Each index into `extracts`, with a step that uses it.
    uses: IndexSet<(usize, usize)>,
    /// The steps whose values the current one sends. A sign-in is left out, or it would have an edge to all.
    needed: BTreeSet<usize>,
    names: HashSet<String>,
    made: Map,
    secrets: IndexMap<String, Option<String>>,
    notes: IndexSet<String>,
}

impl<'a> Linker<'a> {
    pub fn new<'e>(
        exchanges: impl Iterator<Item = &'e Exchange>,
        masker: &'a Masker,
        unique: &'a HashSet<String>,
    ) -> Self {
        let mut counts: IndexMap<&str, usize> = IndexMap::new();
        for exchange in exchanges {
            *counts.entry(exchange.request.origin_and_target().0).or_default() += 1;
        }
        counts.sort_by(|_, one, _, other| other.cmp(one));
        let mut linker = Self {
            masker,
            unique,
            step: 0,
            is_post: false,
            given: HashMap::new(),
            pages: Vec::new(),
            chosen: HashSet::new(),
            cookies: HashSet::new(),
            origins: IndexMap::new(),
            own: HashMap::new(),
            extracts: IndexMap::new(),
            uses: IndexSet::new(),
            needed: BTreeSet::new(),
            names: HashSet::new(),
            made: Map::new(),
            secrets: IndexMap::new(),
            notes: IndexSet::new(),
        };
        for (index, origin) in counts.into_keys().enumerate() {
            let label =
                origin.rsplit('/').next().and_then(|host| host.split(['.', ':']).next()).unwrap_or_default();
            let label = if index == 0 {
                "base"
            } else if names::is_route_word(label) {
                label
            } else {
                "other"
            };
            let variable = linker.claim(&format!("{label} url"));
            linker.origins.insert(origin.to_owned(), variable);
        }
        linker
    }

    pub fn start_step(&mut self, method: &str) {
        self.is_post = method == "POST";
    }

    /// Takes in what the step's response gave.
    pub fn finish_step(&mut self, exchange: &Exchange) {
        for source in sources::of(exchange) {
            if let Some(cookie) = source.path.strip_prefix("$cookies.") {
                self.cookies.insert(cookie.to_owned());
            }
            // A small number may be an id here though it was a quantity there.
            let is_small_id = source.identifies && is_number(&source.value) && !is_distinctive(&source.value);
            if is_small_id || !self.chosen.contains(&source.value) {
                self.given.entry(source.value.clone()).or_default().push((self.step, source));
            }
        }
        if let Some(response) = &exchange.response
            && !response.media_type().contains("json")
            && let Some(text) = response.body.text()
        {
            self.pages.push((self.step, text.to_owned()));
        }
        self.step += 1;
    }

    pub fn take_needed_steps(&mut self) -> BTreeSet<usize> {
        std::mem::take(&mut self.needed)
    }

    pub fn finish(self, flow: &mut Flow) {
        for (extract, user) in self.uses {
            if let Some(((from, path), variable)) = self.extracts.get_index(extract) {
                let (from, to) = (flow.steps[*from].id.clone(), flow.steps[user].id.clone());
                flow.links.push(Link { variable: variable.clone(), from, path: path.clone(), to });
            }
        }
        flow.variables = self.origins.into_iter().map(|(origin, variable)| (variable, origin)).collect();
        (flow.made, flow.secrets) = (self.made, self.secrets);
        flow.notes.extend(self.notes);
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.insert(note.into());
    }

    /// Whether a run's cookie jar will have it.
    pub fn has_cookie(&self, name: &str) -> bool {
        self.cookies.contains(name)
    }

    pub fn is_sensitive(&self, name: &str) -> bool {
        self.masker.is_sensitive_name(name)
    }

    /// The template for a value, or nothing when it is sent as it is.
    pub fn template(&mut self, slot: Slot, value: &str) -> Option<String> {
        if value.is_empty() {
            return None;
        }
        if let Some(variable) = self.variable(slot, value) {
            return Some(placeholder(&variable));
        }
        let template = self.text(value);
        if template == value {
            self.chosen.insert(value.to_owned());
            return None;
        }
        Some(template)
    }

    /// A text with variables for the hosts and the distinctive values inside it.
    pub fn text(&mut self, text: &str) -> String {
        let mut text = literal(text);
        for (origin, variable) in &self.origins {
            let is_whole = |(at, _): (usize, &str)| {
                !text[at + origin.len()..]
                    .starts_with(|next: char| next.is_alphanumeric() || ":.-".contains(next))
            };
            if text.match_indices(origin).all(is_whole) {
                text = text.replace(origin, &placeholder(variable));
            }
        }
        for token in TOKENS.iter() {
            let replaced = token.replace_all(&text, |found: &Captures| {
                let value = &found[0];
                let is_secret = self.is_secret(value);
                let slot =
                    if is_secret { Slot::Credential { name: "secret" } } else { Slot::Header { name: "" } };
                let is_known = self.own.contains_key(value) || self.given.contains_key(value);
                if (is_secret || (is_known && is_distinctive(value)))
                    && let Some(variable) = self.variable(slot, value)
                {
                    return placeholder(&variable);
                }
                value.to_owned()
            });
            text = replaced.into_owned();
        }
        text
    }

    fn variable(&mut self, slot: Slot, value: &str) -> Option<String> {
        let is_secret = match slot {
            Slot::Credential { .. } => true,
            Slot::Field { name, .. } | Slot::Header { name } => {
                self.is_sensitive(name) && !["true", "false"].contains(&value)
            }
            Slot::Segment { .. } => false,
        } || self.is_secret(value);
        // The password `admin` is not the `admin` of a path.
        if let Some(variable) = self.own.get(value)
            && (is_secret || is_distinctive(value) || self.unique.contains(value))
        {
            return Some(variable.clone());
        }
        if let Some((step, source)) = self.source(slot, value, is_secret) {
            return Some(self.extract(step, &source, slot));
        }
        let made = if self.unique.contains(value) {
            let (start, domain) = value.split_at(value.find('@').unwrap_or(value.len()));
            Some(format!("{}{{{{$randomInt(10000,99999)}}}}{}", literal(start), literal(domain)))
        } else if names::is_uuid(value) && self.is_made_by_client(slot) {
            Some("{{$guid}}".to_owned())
        } else if is_secret {
            None
        } else {
            return None;
        };
        let variable = match slot {
            Slot::Field { name, owner } if made.is_some() => {
                self.claim(&format!("{} {name}", testpion_format::words::singular(owner)))
            }
            _ => self.claim(slot.name()),
        };
        self.own.insert(value.to_owned(), variable.clone());
        self.chosen.insert(value.to_owned());
        if let Some(template) = made {
            self.made.insert(variable.clone(), template.into());
        } else {
            self.secrets.insert(variable.clone(), (!is_masked(value)).then(|| value.to_owned()));
        }
        Some(variable)
    }

    /// Whether the whole value is a mask, or would be one in a saved capture.
    fn is_secret(&self, value: &str) -> bool {
        let masked = self.masker.text(value);
        masked.starts_with("[masked:") && masked.find(']') == Some(masked.len() - 1)
    }

    fn is_made_by_client(&self, slot: Slot) -> bool {
        let words = testpion_format::words::of_name(slot.name());
        let says = |known: &[&str]| words.iter().any(|word| known.contains(&word.as_str()));
        says(&["idempotency", "correlation", "nonce", "mutation"])
            || (matches!(slot, Slot::Header { .. }) && says(&["request", "trace"]))
            || (matches!(slot, Slot::Field { .. })
                && self.is_post
                && words.len() == 1
                && says(&["id", "uuid", "guid"]))
    }

    fn source(&self, slot: Slot, value: &str, is_secret: bool) -> Option<(usize, Source)> {
        let is_distinctive = is_distinctive(value);
        let candidates = self.given.get(value).into_iter().flatten().rev().take(SOURCES_COMPARED);
        let scored = candidates.filter_map(|(step, source)| {
            let support = support(slot, source).or_else(|| {
                let is_same_secret = is_secret && self.is_sensitive(&source.field);
                (is_distinctive || is_same_secret).then_some(0)
            })?;
            // A token may be replaced by each response, so the latest counts. An id is best taken where it was made.
            let rank = if is_secret { 0 } else { support + source.reliability };
            Some(((rank, *step, support + source.reliability), source))
        });
        if let Some(((_, step, _), source)) = scored.max_by_key(|(rank, _)| *rank) {
            return Some((step, source.clone()));
        }
        let before = match slot {
            Slot::Segment { after } if is_number(value) && names::is_route_word(after) => {
                Some(format!("/{after}/"))
            }
            _ if is_distinctive && !self.chosen.contains(value) => None,
            _ => return None,
        };
        self.pages.iter().rev().take(RECENT).find_map(|(step, page)| {
            let path = sources::in_text(page, value, before.as_deref())?;
            let field = if before.is_some() { "id" } else { slot.name() }.to_owned();
            let owners = Vec::from_iter(Meaning::of(slot.name()).thing);
            Some((
                *step,
                Source { value: value.to_owned(), path, field, owners, reliability: 0, identifies: true },
            ))
        })
    }

    fn extract(&mut self, step: usize, source: &Source, slot: Slot) -> String {
        let key = (step, source.path.clone());
        if !self.extracts.contains_key(&key) {
            let wanted = Meaning::of(slot.name()).thing;
            let owner =
                source.owners.iter().find(|owner| Some(*owner) == wanted.as_ref()).or(source.owners.first());
            let name = match (Meaning::of(&source.field).thing, owner) {
                // Its name has it masked from the moment that it is extracted.
                _ if matches!(slot, Slot::Credential { .. }) && !self.is_sensitive(&source.field) => {
                    "token".to_owned()
                }
                (None, Some(owner)) => format!("{owner} {}", source.field),
                _ => source.field.clone(),
            };
            let variable = self.claim(&name);
            self.extracts.insert(key.clone(), variable);
        }
        self.uses.extend(self.extracts.get_index_of(&key).map(|extract| (extract, self.step)));
        if !matches!(slot, Slot::Credential { .. }) {
            self.needed.insert(step);
        }
        self.extracts[&key].clone()
    }

    fn claim(&mut self, words: &str) -> String {
        let stem = camel(words);
        let mut name = stem.clone();
        let mut number = 1;
        while !self.names.insert(name.clone()) {
            number += 1;
            name = format!("{stem}{number}");
        }
        name
    }
}

fn placeholder(variable: &str) -> String {
    format!("{{{{{variable}}}}}")
}

/// How strongly the names on both sides say that they mean one value. Nothing when they do not.
fn support(slot: Slot, source: &Source) -> Option<i32> {
    let given = Meaning::of(&source.field);
    let belongs_to = |thing: &str| source.owners.iter().any(|owner| is_same_thing(owner, thing));
    match slot {
        Slot::Segment { after } => {
            let fits = source.identifies && belongs_to(&Meaning::of(after).thing?);
            // Where a record has both, its address has the number: that is what the number is for.
            let is_for_addresses = given
                .id_word
                .as_deref()
                .is_some_and(|word| ["number", "index", "iid", "slug"].contains(&word));
            fits.then_some(4 + i32::from(is_for_addresses))
        }
        Slot::Field { name, owner } => {
            let wanted = Meaning::of(name);
            let is_same_word = wanted.id_word == given.id_word;
            let thing = wanted.thing.or_else(|| Meaning::of(owner).thing);
            if source.identifies && thing.as_deref().is_some_and(belongs_to) {
                return Some(
                    4 + i32::from(is_same_word || (wanted.id_word.is_none() && source.field == "id")),
                );
            }
            let is_passed_on = ["cursor", "etag", "version", "revision", "nonce"]
                .iter()
                .any(|word| name.to_lowercase().contains(word));
            let is_same_name =
                testpion_format::words::of_name(name) == testpion_format::words::of_name(&source.field);
            let is_form_id = source.identifies && source.path.starts_with("$form.");
            (is_same_name && (is_passed_on || is_form_id)).then_some(3)
        }
        Slot::Header { name } | Slot::Credential { name } => {
            let is_match = name.eq_ignore_ascii_case("if-match") && source.field == "etag";
            let wanted = Meaning::of(name);
            let is_id = wanted.id_word.is_some()
                && source.identifies
                && wanted.thing.as_deref().is_some_and(belongs_to);
            (is_match || is_id).then_some(4)
        }
    }
}
