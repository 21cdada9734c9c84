//! A large JSON text, read only as far as a sample of it needs.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// Past these, nothing more of a value is read.
const MOST_NODES: usize = 40_000;
const DEEPEST: usize = 24;

/// How much of a value is kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub items: usize,
    pub fields: usize,
    pub text: usize,
    pub depth: usize,
}

impl Limits {
    pub const NONE: Self = Self { items: usize::MAX, fields: usize::MAX, text: usize::MAX, depth: DEEPEST };

    /// Ever tighter limits for a value that must fit in `room` bytes.
    pub fn ladder(room: usize) -> [Self; 7] {
        [
            (20, 200, 1, DEEPEST),
            (20, 200, 2, 12),
            (8, 100, 4, 10),
            (4, 60, 8, 8),
            (2, 40, 16, 6),
            (1, 24, 32, 5),
            (1, 12, 64, 3),
        ]
        .map(|(items, fields, share, depth)| Self {
            items,
            fields,
            text: (room * 3 / 4 / share).max(80),
            depth,
        })
    }
}

pub(crate) enum Node {
    Leaf(Value),
    /// The items that were read, the most telling first, each with its place in the list.
    List {
        items: Vec<(usize, Node)>,
        total: usize,
    },
    Map {
        fields: Vec<(String, Node)>,
        total: usize,
    },
}

/// An object's members, not yet parsed.
struct Members<'a>(Vec<(Name<'a>, &'a RawValue)>);

#[derive(Deserialize, Hash)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Collect;
        impl<'de> Visitor<'de> for Collect {
            type Value = Members<'de>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Members)
            }
        }
        deserializer.deserialize_map(Collect)
    }
}

struct Reader {
    limits: Limits,
    nodes_left: usize,
}

impl Node {
    /// Text that is not JSON is one string.
    pub fn read(json: &str, limits: Limits) -> Self {
        Reader { limits, nodes_left: MOST_NODES }.read("", json, 0).unwrap_or_else(|| Self::Leaf(json.into()))
    }
}

impl Reader {
    fn read(&mut self, name: &str, json: &str, depth: usize) -> Option<Node> {
        self.nodes_left = self.nodes_left.saturating_sub(1);
        let limits = if depth >= self.limits.depth || self.nodes_left == 0 {
            Limits { items: 0, fields: 0, ..self.limits }
        } else {
            self.limits
        };
        Some(match json.trim_start().bytes().next()? {
            b'[' => {
                let all: Vec<&RawValue> = serde_json::from_str(json).ok()?;
                let wanted = if name == "headers" { limits.fields } else { limits.items };
                let read = |place: usize| Some((place, self.read("", all[place].get(), depth + 1)?));
                Node::List {
                    items: telling(&all, wanted).into_iter().filter_map(read).collect(),
                    total: all.len(),
                }
            }
            b'{' => {
                let Members(all) = serde_json::from_str(json).ok()?;
                let total = all.len();
                let read = |(Name(name), value): (Name, &RawValue)| {
                    let node = self.read(&name, value.get(), depth + 1)?;
                    Some((name.into_owned(), node))
                };
                Node::Map { fields: all.into_iter().take(limits.fields).filter_map(read).collect(), total }
            }
            _ => match serde_json::from_str(json).ok()? {
                Value::String(text) if name == "body" && text.trim_start().starts_with(['{', '[']) => {
                    self.read("", &text, depth).unwrap_or(Node::Leaf(text.into()))
                }
                value => Node::Leaf(value),
            },
        })
    }
}

/// The places of the first item, a failed one, the last, one of each shape, other failed ones, then the next in order.
fn telling(items: &[&RawValue], wanted: usize) -> Vec<usize> {
    if items.is_empty() || wanted == 0 {
        return Vec::new();
    }
    let (mut failed, mut unusual, mut shapes) = (Vec::new(), Vec::new(), HashSet::new());
    for (place, item) in items.iter().enumerate() {
        let members = serde_json::from_str(item.get()).map_or(Vec::new(), |Members(members)| members);
        let reports_failure = |(Name(name), value): &(Name, &RawValue)| match (&**name, value.get()) {
            ("passed" | "ok" | "success", value) => value == "false",
            ("error", value) => !matches!(value, "null" | "false" | "\"\""),
            ("status", "\"failed\"" | "\"error\"") => true,
            ("status", value) => value.parse::<u16>().is_ok_and(|code| code >= 400),
            _ => false,
        };
        if failed.len() < wanted && members.iter().any(reports_failure) {
            failed.push(place);
        }
        if unusual.len() < wanted {
            let kind = |json: &RawValue| json.get().bytes().next().filter(|byte| b"{[\"n".contains(byte));
            let hasher = BuildHasherDefault::<DefaultHasher>::default();
            let fields = members.iter().map(|(name, value)| hasher.hash_one((name, kind(value))));
            unusual.extend(shapes.insert((kind(item), fields.fold(0, u64::wrapping_add))).then_some(place));
        }
    }
    let first = [Some(0), failed.first().copied(), Some(items.len() - 1)].into_iter().flatten();
    let mut seen = HashSet::new();
    first
        .chain(unusual)
        .chain(failed)
        .chain(0..items.len())
        .filter(|place| seen.insert(*place))
        .take(wanted)
        .collect()
}
