//! A document being edited, in which each part remembers the text that it came from.

use std::collections::HashMap;

use testpion_format::yaml::{Kind, Node};
use testpion_format::{Error, Map, Result, Value};

use super::{Edit, Path, Segment};

const MERGE_KEY: &str = "<<";

pub(super) enum EditedNode<'n> {
    Kept(&'n Node<'n>),
    New(Value),
    Open(Collection<'n>),
}

pub(super) struct Collection<'n> {
    pub is_map: bool,
    /// Whether the entries' origins refer to a collection in the text.
    pub in_source: bool,
    pub entries: Vec<Entry<'n>>,
    /// What the map gets through a merge key.
    inherited: Map,
}

pub(super) struct Entry<'n> {
    /// The entry's position in the text's collection.
    pub origin: Option<usize>,
    /// Empty in a list.
    pub key: String,
    pub value: EditedNode<'n>,
}

impl Entry<'_> {
    fn new(key: &str, value: Value) -> Self {
        Self { origin: None, key: key.to_owned(), value: EditedNode::New(value) }
    }
}

impl<'n> EditedNode<'n> {
    pub fn to_value(&self) -> Value {
        match self {
            Self::Kept(node) => node.to_value(),
            Self::New(value) => value.clone(),
            Self::Open(list) if !list.is_map => {
                list.entries.iter().map(|item| item.value.to_value()).collect()
            }
            Self::Open(map) => {
                let own = map.entries.iter().filter(|entry| entry.key != MERGE_KEY || entry.origin.is_none());
                let mut value = map.inherited.clone();
                value.extend(own.map(|entry| (entry.key.clone(), entry.value.to_value())));
                Value::Object(value)
            }
        }
    }

    pub fn apply(&mut self, edit: &Edit) -> Result<()> {
        let missing = |path: &Path| Error::not_found(format!("the file has nothing at `{path}`"));
        match edit {
            Edit::Set(path, value) => self.reach(&path.0, true).ok_or_else(|| missing(path))?.assign(value),
            Edit::Remove(path) => {
                if let Some((parent, position)) = self.locate(path) {
                    let entry = parent.entries.remove(position);
                    if parent.inherited.contains_key(&entry.key) {
                        return Err(super::unintended());
                    }
                }
            }
            Edit::Insert(path, value) => {
                let Some((Segment::Index(index), parent)) = path.0.split_last() else {
                    return Err(Error::config(format!("`{path}` does not end in a position in a list")));
                };
                let list = self.reach(parent, true).and_then(|parent| parent.open(false, true));
                let list =
                    list.ok_or_else(|| Error::config(format!("`{}` is not a list", Path(parent.into()))))?;
                list.entries.insert((*index).min(list.entries.len()), Entry::new("", value.clone()));
            }
            Edit::Move(path, to) => {
                let (parent, position) = self.locate(path).ok_or_else(|| missing(path))?;
                let entry = parent.entries.remove(position);
                parent.entries.insert((*to).min(parent.entries.len()), entry);
            }
            Edit::RenameKey(path, name) => {
                let found = self.locate(path).filter(|(parent, _)| parent.is_map);
                let (parent, position) = found.ok_or_else(|| missing(path))?;
                if parent.entries.iter().enumerate().any(|(at, entry)| at != position && entry.key == *name) {
                    return Err(Error::config(format!("there is a `{name}` here already")));
                }
                parent.entries[position].key.clone_from(name);
            }
        }
        Ok(())
    }

    /// The collection that holds what `path` names, and its position there.
    fn locate(&mut self, path: &Path) -> Option<(&mut Collection<'n>, usize)> {
        let (last, parent) = path.0.split_last()?;
        let parent = self.reach(parent, false)?.open(matches!(last, Segment::Key(_)), false)?;
        let position = parent.position(last, false)?;
        Some((parent, position))
    }

    fn reach(&mut self, path: &[Segment], create: bool) -> Option<&mut Self> {
        path.iter().try_fold(self, |draft, segment| {
            let parent = draft.open(matches!(segment, Segment::Key(_)), create)?;
            let position = parent.position(segment, create)?;
            Some(&mut parent.entries[position].value)
        })
    }

    /// Makes the entries of a map or list editable. With `create`, null becomes an empty one.
    fn open(&mut self, is_map: bool, create: bool) -> Option<&mut Collection<'n>> {
        let collection = |in_source, entries, inherited| Collection { is_map, in_source, entries, inherited };
        let kept = |(index, (key, node)): (usize, (&str, &'n Node<'n>))| Entry {
            origin: Some(index),
            key: key.to_owned(),
            value: EditedNode::Kept(node),
        };
        match *self {
            Self::Open(_) => {}
            Self::Kept(node @ Node { kind: Kind::Map(pairs, _), .. }) if is_map && !pairs.is_empty() => {
                let pairs = pairs.iter().map(|(key, value)| (key.as_str().unwrap_or_default(), value));
                *self = Self::Open(collection(true, pairs.enumerate().map(kept).collect(), inherited(node)));
            }
            Self::Kept(Node { kind: Kind::List(items, _), .. }) if !is_map && !items.is_empty() => {
                let entries = items.iter().map(|item| ("", item)).enumerate().map(kept).collect();
                *self = Self::Open(collection(true, entries, Map::new()));
            }
            _ => {
                let entries = match self.to_value() {
                    Value::Object(map) if is_map => map.into_iter().map(|(k, v)| Entry::new(&k, v)).collect(),
                    Value::Array(items) if !is_map => items.into_iter().map(|v| Entry::new("", v)).collect(),
                    Value::Null if create => Vec::new(),
                    _ => return None,
                };
                *self = Self::Open(collection(false, entries, Map::new()));
            }
        }
        match self {
            Self::Open(collection) if collection.is_map == is_map => Some(collection),
            _ => None,
        }
    }

    fn assign(&mut self, new: &Value) {
        let old = self.to_value();
        match (&old, new) {
            _ if old == *new => {}
            (Value::Object(_), Value::Object(new)) if let Some(map) = self.open(true, false) => {
                map.assign_keys(new)
            }
            (Value::Array(old), Value::Array(new)) if let Some(list) = self.open(false, false) => {
                list.assign_items(old, new);
            }
            _ => *self = Self::New(new.clone()),
        }
    }
}

fn inherited(map: &Node) -> Map {
    match map.get(MERGE_KEY).map(Node::to_value) {
        Some(Value::Object(source)) => source,
        // The first source wins.
        Some(Value::Array(sources)) => sources
            .iter()
            .rev()
            .filter_map(Value::as_object)
            .flatten()
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
        _ => Map::new(),
    }
}

impl Collection<'_> {
    fn position(&mut self, segment: &Segment, create: bool) -> Option<usize> {
        match segment {
            Segment::Index(index) => (*index < self.entries.len()).then_some(*index),
            Segment::Key(key) => self.entries.iter().position(|entry| entry.key == *key).or_else(|| {
                let value = self.inherited.get(key).cloned().or(create.then_some(Value::Null))?;
                self.entries.push(Entry::new(key, value));
                Some(self.entries.len() - 1)
            }),
        }
    }

    /// Keys that stay keep their order; a new key goes after the one that it follows in `new`.
    fn assign_keys(&mut self, new: &Map) {
        let keeps_merge =
            !self.inherited.is_empty() && self.inherited.keys().all(|key| new.contains_key(key));
        if !keeps_merge {
            self.inherited.clear();
        }
        self.entries.retain(|entry| new.contains_key(&entry.key) || (keeps_merge && entry.key == MERGE_KEY));
        let positions: HashMap<String, usize> =
            self.entries.iter().enumerate().map(|(at, entry)| (entry.key.clone(), at)).collect();
        let mut ranked = Vec::new();
        let mut rank = 0;
        for (key, value) in new {
            if let Some(&at) = positions.get(key) {
                self.entries[at].value.assign(value);
                rank = 2 * at + 2;
            } else if self.inherited.get(key) != Some(value) {
                ranked.push((rank, Entry::new(key, value.clone())));
            }
        }
        ranked.extend(self.entries.drain(..).enumerate().map(|(at, entry)| (2 * at + 1, entry)));
        ranked.sort_by_key(|(rank, _)| *rank);
        self.entries = ranked.into_iter().map(|(_, entry)| entry).collect();
    }

    /// Items that match at the start and the end stay; those between are paired in order.
    fn assign_items(&mut self, old: &[Value], new: &[Value]) {
        let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
        let paired = old.len().min(new.len()) - tail;
        for (entry, value) in self.entries[head..paired].iter_mut().zip(&new[head..]) {
            entry.value.assign(value);
        }
        let added = new[paired..new.len() - tail].iter().map(|value| Entry::new("", value.clone()));
        self.entries.splice(paired..old.len() - tail, added);
    }
}
