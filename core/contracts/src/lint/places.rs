//! From a value of the parsed definition to its way from the root, and from that to its line and column.

use std::collections::HashMap;
use std::ops::Range;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use testpion_format::{Value, yaml};

use super::linter::address;

/// The keys and list positions that lead from a file's root to a value.
pub(super) type Trail = Vec<String>;

/// Where a finding is marked: within one line.
#[derive(Clone, Debug, Default)]
pub(super) struct Place {
    pub span: Range<usize>,
    pub line: u32,
    pub column: u32,
}

/// The trail of each of `values`, by its address. One pass, so that the rules need not carry trails.
pub(super) fn trails<'a>(root: &Value, values: impl Iterator<Item = &'a Value>) -> HashMap<usize, Trail> {
    enum Step<'a> {
        Key(&'a str),
        Index(usize),
    }
    fn search<'a>(
        value: &'a Value,
        steps: &mut Vec<Step<'a>>,
        wanted: &[usize],
        found: &mut HashMap<usize, Trail>,
    ) {
        if wanted.binary_search(&address(value)).is_ok() {
            let text = |step: &Step| match step {
                Step::Key(key) => (*key).to_owned(),
                Step::Index(index) => index.to_string(),
            };
            found.insert(address(value), steps.iter().map(text).collect());
        }
        let keyed = value.as_object().into_iter().flatten().map(|(key, child)| (Step::Key(key), child));
        let listed = value.as_array().into_iter().flatten().enumerate();
        for (step, child) in keyed.chain(listed.map(|(index, child)| (Step::Index(index), child))) {
            steps.push(step);
            search(child, steps, wanted, found);
            steps.pop();
        }
    }
    let mut wanted: Vec<usize> = values.map(address).collect();
    wanted.sort_unstable();
    let mut found = HashMap::new();
    if !wanted.is_empty() {
        search(root, &mut Vec::new(), &wanted, &mut found);
    }
    found
}

/// The place in `text` of each trail's value, or of its key where the flag asks for that.
pub(super) fn places(text: &str, wanted: &[(&[String], bool)]) -> Vec<Place> {
    let mut spans = vec![0..0; wanted.len()];
    let all = (0..wanted.len()).collect();
    // Reading JSON as YAML gives the same places, ten times more slowly.
    if let Ok(root) = serde_json::from_str::<&RawValue>(text) {
        descend(Json { text, own: root }, None, 0, all, wanted, &mut spans);
    } else if let Ok(root) = yaml::parse(text) {
        descend(&root, None, 0, all, wanted, &mut spans);
    }
    with_lines(text, spans)
}

/// A parsed text whose parts know their bytes.
trait Spanned: Sized {
    fn span(&self) -> Range<usize>;
    fn is_scalar(&self) -> bool;
    /// Each child with its step of a trail and, in a map, the bytes of its key.
    fn children(&self) -> Vec<(String, Option<Range<usize>>, Self)>;
}

fn descend<Node: Spanned>(
    node: Node,
    key: Option<Range<usize>>,
    depth: usize,
    here: Vec<usize>,
    wanted: &[(&[String], bool)],
    spans: &mut [Range<usize>],
) {
    let mut deeper: HashMap<&str, Vec<usize>> = HashMap::new();
    for index in here {
        let (trail, is_about_key) = wanted[index];
        let marks_value = node.is_scalar() && !is_about_key && !node.span().is_empty();
        // Also the place of a deeper value that only a merge key brings.
        spans[index] = if marks_value { node.span() } else { key.clone().unwrap_or_else(|| node.span()) };
        if let Some(step) = trail.get(depth) {
            deeper.entry(step).or_default().push(index);
        }
    }
    if deeper.is_empty() {
        return;
    }
    for (step, key, child) in node.children() {
        if let Some(here) = deeper.remove(&*step) {
            descend(child, key, depth + 1, here, wanted, spans);
        }
    }
}

impl Spanned for &yaml::Node<'_> {
    fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    fn is_scalar(&self) -> bool {
        self.as_str().is_some()
    }

    fn children(&self) -> Vec<(String, Option<Range<usize>>, Self)> {
        let keyed = self.as_map().unwrap_or_default().iter();
        let keyed = keyed
            .map(|(key, child)| (key.as_str().unwrap_or_default().to_owned(), Some(key.span.clone()), child));
        let listed = self.as_list().unwrap_or_default().iter().enumerate();
        keyed.chain(listed.map(|(index, child)| (index.to_string(), None, child))).collect()
    }
}

struct Json<'a> {
    text: &'a str,
    own: &'a RawValue,
}

impl Spanned for Json<'_> {
    fn span(&self) -> Range<usize> {
        let start = self.own.get().as_ptr().addr() - self.text.as_ptr().addr();
        start..start + self.own.get().len()
    }

    fn is_scalar(&self) -> bool {
        !self.own.get().starts_with(['{', '['])
    }

    fn children(&self) -> Vec<(String, Option<Range<usize>>, Self)> {
        let part = |own| Json { text: self.text, own };
        if let Ok(RawEntries(entries)) = serde_json::from_str(self.own.get()) {
            let name = |key: &RawValue| serde_json::from_str(key.get()).unwrap_or_default();
            return entries
                .into_iter()
                .map(|(key, child)| (name(key), Some(part(key).span()), part(child)))
                .collect();
        }
        let items: Vec<&RawValue> = serde_json::from_str(self.own.get()).unwrap_or_default();
        items.into_iter().enumerate().map(|(index, child)| (index.to_string(), None, part(child))).collect()
    }
}

/// An object's keys and values, as slices of the text.
struct RawEntries<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for RawEntries<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RawEntries(Vec::new()))
    }
}

impl<'a> Visitor<'a> for RawEntries<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// Counts on from one span to the next, so that a file of one long line costs no more than another.
fn with_lines(text: &str, spans: Vec<Range<usize>>) -> Vec<Place> {
    const LONGEST_MARK: usize = 200;
    let mut order: Vec<usize> = (0..spans.len()).collect();
    order.sort_by_key(|index| spans[*index].start);
    let mut places = vec![Place::default(); spans.len()];
    let (mut counted, mut line, mut column) = (0, 1, 1);
    for index in order {
        let Range { start, end } = spans[index];
        let between = &text[counted..start];
        line += memchr::memchr_iter(b'\n', between.as_bytes()).count() as u32;
        column = match between.rsplit_once('\n') {
            Some((_, rest)) => 1 + rest.chars().count() as u32,
            None => column + between.chars().count() as u32,
        };
        counted = start;
        let marked = testpion_format::words::prefix(&text[start..end], LONGEST_MARK);
        let length = marked.find(['\r', '\n']).unwrap_or(marked.len());
        places[index] = Place { span: start..start + length, line, column };
    }
    places
}
