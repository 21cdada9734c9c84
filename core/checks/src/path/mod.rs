//! JSONPath: RFC 9535, and the spellings that people bring from other tools.

mod filter;
mod parse;

use std::borrow::Cow;
use std::cell::Cell;

use filter::Filter;
use testpion_format::{Error, Result};

use crate::item::Item;
use crate::json::{Kind, Node};

/// Descendant segments multiply each other, so a short path could otherwise run for hours.
const MAX_VISITS: usize = 200_000_000;
const MAX_MATCHES: usize = 20_000_000;

#[derive(Debug)]
pub struct JsonPath<'p> {
    segments: Vec<Segment<'p>>,
}

#[derive(Debug)]
struct Segment<'p> {
    /// Written `..`: applies at every depth.
    descends: bool,
    selectors: Vec<Selector<'p>>,
}

#[derive(Debug)]
enum Selector<'p> {
    Name(Cow<'p, str>),
    Wildcard,
    Index(i64),
    Slice { start: Option<i64>, end: Option<i64>, step: i64 },
    Filter(Filter<'p>),
}

struct Search<'a> {
    root: Node<'a>,
    visits: Cell<usize>,
}

impl<'p> JsonPath<'p> {
    pub fn parse(text: &'p str) -> Result<Self> {
        parse::path(text.trim())
    }

    /// Whether the syntax allows more than one match.
    pub fn is_plural(&self) -> bool {
        let is_single =
            |segment: &Segment| matches!(segment.selectors[..], [Selector::Name(_) | Selector::Index(_)]);
        self.segments.iter().any(|segment| segment.descends || !is_single(segment))
    }

    /// Whether it starts with `..`.
    pub(crate) fn searches_everywhere(&self) -> bool {
        self.segments.first().is_some_and(|segment| segment.descends)
    }

    pub(crate) fn find<'a>(&self, root: Node<'a>) -> Result<Vec<Item<'a>>> {
        self.find_from(root, &Search { root, visits: Cell::new(0) })
    }

    fn find_from<'a>(&self, start: Node<'a>, search: &Search<'a>) -> Result<Vec<Item<'a>>> {
        let (mut items, mut found) = (vec![Item::Node(start)], Vec::new());
        for segment in &self.segments {
            for item in items.drain(..) {
                let Item::Node(node) = item else { continue };
                if segment.descends {
                    node.containers().try_for_each(|inner| segment.pick(inner, search, &mut found))?
                } else {
                    segment.pick(node, search, &mut found)?
                }
            }
            std::mem::swap(&mut items, &mut found);
        }
        Ok(items)
    }
}

impl Segment<'_> {
    fn pick<'a>(&self, node: Node<'a>, search: &Search<'a>, found: &mut Vec<Item<'a>>) -> Result<()> {
        search.visits.set(search.visits.get() + 1);
        if search.visits.get() > MAX_VISITS || found.len() > MAX_MATCHES {
            return Err(
                Error::limit("the path visits too many values").hint("narrow it, with fewer `..` steps")
            );
        }
        let is_array = node.kind() == Kind::Array;
        for selector in &self.selectors {
            match selector {
                Selector::Name(name) if node.kind() == Kind::Object => {
                    found.extend(node.member(name).map(Item::Node))
                }
                Selector::Name(_) if self.descends => {}
                Selector::Name(name) if name == "length" => {
                    found.extend(Item::Node(node).length().map(|length| Item::Value(length.into())));
                }
                Selector::Name(name) => {
                    found.extend(name.parse().ok().and_then(|at| node.children().nth(at)).map(Item::Node))
                }
                Selector::Wildcard => found.extend(node.children().map(Item::Node)),
                Selector::Index(index) if is_array => {
                    let at = if *index < 0 { node.children().count() as i64 + index } else { *index };
                    found.extend(
                        usize::try_from(at).ok().and_then(|at| node.children().nth(at)).map(Item::Node),
                    );
                }
                Selector::Slice { start, end, step } if is_array => {
                    let children: Vec<Node> = node.children().collect();
                    found.extend(
                        slice(children.len() as i64, *start, *end, *step).map(|at| Item::Node(children[at])),
                    );
                }
                Selector::Index(_) | Selector::Slice { .. } => {}
                Selector::Filter(filter) => {
                    for child in node.children() {
                        if filter.holds(child, search)? {
                            found.push(Item::Node(child));
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

fn slice(length: i64, start: Option<i64>, end: Option<i64>, step: i64) -> impl Iterator<Item = usize> {
    let (lowest, highest) = if step < 0 { (-1, length - 1) } else { (0, length) };
    let place = |at: i64| (if at < 0 { length + at } else { at }).clamp(lowest, highest);
    let (first, stop) = if step < 0 { (highest, lowest) } else { (lowest, highest) };
    let (first, stop) = (start.map_or(first, place), end.map_or(stop, place));
    let is_inside = move |at: &i64| (step > 0 && *at < stop) || (step < 0 && *at > stop);
    std::iter::successors(Some(first), move |at| at.checked_add(step))
        .take_while(is_inside)
        .map(|at| at as usize)
}
