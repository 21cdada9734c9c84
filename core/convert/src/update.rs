//! A second import of the same source, laid over what the user has made of the first.
//!
//! It is a merge of three: the first import (the base), the user's version, and the new import. Whatever only
//! one side changed takes that change. Where both changed the same value, the user's stays.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use testpion_format::collection::{Collection, Entry, Ids, Item};
use testpion_format::{Error, Map, Result, Value, words};

/// What a second import did, in requests.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Update {
    pub added: usize,
    pub changed: usize,
    pub removed: usize,
    /// What both the user and the source changed. The user's version stays.
    pub kept: Vec<String>,
}

/// What an item is recognised by, given its method and URL.
type Key = fn(&Entry, Option<String>) -> Option<String>;

/// Gives each item of `new` the id that it had in `base`, and the others ids that nothing in `own` has.
/// Returns the share of the smaller collection's requests that were recognised.
pub fn recognise(base: &Collection, own: &Collection, new: &mut Collection) -> f64 {
    let target =
        |entry: &Entry| entry.item.http().map(|request| format!("{} {}", request.method, request.url));
    let keys: [Key; 5] = [
        // An id that was not made from the name is the source's own.
        |entry, _| {
            (!entry.item.id.starts_with(words::prefix(&words::slug(&entry.item.name), 50)))
                .then(|| entry.item.id.clone())
        },
        |entry, target| Some(format!("{}\n{target:?}", entry.path())),
        |entry, target| Some(format!("{}\n{}", entry.item.name, target?)),
        |entry, _| Some(entry.path()),
        |_, target| target,
    ];
    let (mut earlier, mut taken) = (HashMap::new(), HashSet::new());
    for key in keys {
        let key = |entry: &Entry| Some((entry.item.is_folder(), key(entry, target(entry))?));
        let mut free: HashMap<_, Vec<&str>> = HashMap::new();
        for entry in base.entries().filter(|entry| !taken.contains(&entry.item.id)) {
            free.entry(key(&entry)).or_default().insert(0, &entry.item.id);
        }
        free.remove(&None);
        for entry in new.entries() {
            if !earlier.contains_key(&entry.item.id)
                && let Some(id) = free.get_mut(&key(&entry)).and_then(Vec::pop)
            {
                taken.insert(id.to_owned());
                earlier.insert(entry.item.id.clone(), id.to_owned());
            }
        }
    }
    let recognised = new.requests().filter(|entry| earlier.contains_key(&entry.item.id)).count();
    let mut in_use: HashSet<String> =
        base.entries().chain(own.entries()).map(|entry| entry.item.id.clone()).collect();
    let mut ids: Ids =
        in_use.iter().cloned().chain(new.entries().map(|entry| entry.item.id.clone())).collect();
    for item in &mut new.items {
        item.visit_mut(&mut |item| match earlier.remove(&item.id) {
            Some(id) => item.id = id,
            None if !in_use.insert(item.id.clone()) => item.id = ids.claim(&item.name),
            None => {}
        });
    }
    recognised as f64 / base.requests().count().min(new.requests().count()).max(1) as f64
}

/// An item without its children, and the id of its folder, which is empty at the top.
struct Flat {
    parent: String,
    fields: Value,
    is_request: bool,
}

fn flatten(collection: &Collection) -> IndexMap<String, Flat> {
    let flat = |entry: Entry| {
        let mut fields = json!(entry.item);
        if entry.item.is_folder() {
            fields["items"] = json!([]);
        }
        let parent = entry.folders.last().map(|folder| folder.id.clone()).unwrap_or_default();
        (entry.item.id.clone(), Flat { parent, fields, is_request: !entry.item.is_folder() })
    };
    collection.entries().map(flat).collect()
}

/// `new` has been through [`recognise`].
pub fn merge_collection(
    base: &Collection,
    own: &Collection,
    new: &Collection,
) -> Result<(Collection, Update)> {
    let (before, mine, theirs) = (flatten(base), flatten(own), flatten(new));
    let (mut update, mut merged) = (Update::default(), HashMap::new());
    for id in merged_order(&before, &mine, &theirs) {
        let mut clashes = false;
        let kept = match (before.get(id), mine.get(id), theirs.get(id)) {
            // The user deleted it.
            (Some(_), None, _) | (None, None, None) => None,
            (None, None, Some(added)) => {
                update.added += usize::from(added.is_request);
                Some((&added.parent, added.fields.clone()))
            }
            (Some(base), Some(own), None) if own.is_request && base.fields == own.fields => {
                update.removed += 1;
                None
            }
            (base, Some(own), None) => {
                clashes = base.is_some() && own.is_request;
                Some((&own.parent, own.fields.clone()))
            }
            (base, Some(own), Some(new)) => {
                let fields = merge_value(
                    base.map(|base| &base.fields),
                    Some(&own.fields),
                    Some(&new.fields),
                    &mut clashes,
                )
                .unwrap_or_default();
                // A folder follows only the user, since moves by both could put it inside itself.
                let follows = own.is_request && base.is_some_and(|base| base.parent == own.parent);
                let parent = if follows { &new.parent } else { &own.parent };
                update.changed +=
                    usize::from(own.is_request && (fields != own.fields || *parent != own.parent));
                Some((parent, fields))
            }
        };
        if clashes {
            update.kept.extend(mine.get(id).map(|own| crate::import::text(&own.fields["name"])));
        }
        if let Some((parent, fields)) = kept {
            let position = merged.len();
            merged.insert(id, (position, parent.as_str(), read::<Item>(fields)?));
        }
    }
    let mut children: HashMap<&str, Vec<(usize, Item)>> = HashMap::new();
    let present: HashSet<&str> = merged.keys().copied().collect();
    for (_, (position, parent, item)) in merged {
        // What is new in a folder that the user deleted goes to the top.
        children
            .entry(if present.contains(parent) { parent } else { "" })
            .or_default()
            .push((position, item));
    }
    let is_obsolete = |id: &str| {
        !theirs.contains_key(id)
            && before.get(id).zip(mine.get(id)).is_some_and(|(base, own)| base.fields == own.fields)
    };
    let head = |collection: &Collection| json!(Collection { items: Vec::new(), ..collection.clone() });
    let mut clashes = false;
    let top =
        merge_value(Some(&head(base)), Some(&head(own)), Some(&head(new)), &mut clashes).unwrap_or_default();
    update.kept.extend(clashes.then(|| own.name.clone()));
    let items = assemble("", &mut children, &is_obsolete);
    Ok((Collection { id: own.id.clone(), name: own.name.clone(), items, ..read(top)? }, update))
}

fn assemble(
    parent: &str,
    children: &mut HashMap<&str, Vec<(usize, Item)>>,
    is_obsolete: &dyn Fn(&str) -> bool,
) -> Vec<Item> {
    let mut own = children.remove(parent).unwrap_or_default();
    own.sort_by_key(|(position, _)| *position);
    let mut items: Vec<Item> = own.into_iter().map(|(_, item)| item).collect();
    for item in &mut items {
        let below = assemble(&item.id, children, is_obsolete);
        if let Some(own) = item.children_mut() {
            *own = below;
        }
    }
    items.retain(|item| !(item.is_folder() && item.children().is_empty() && is_obsolete(&item.id)));
    items
}

/// Every key, in the order of the side that changed the order. The other side's own keys follow their neighbours.
fn merged_order<'a, T>(
    base: &'a IndexMap<String, T>,
    own: &'a IndexMap<String, T>,
    new: &'a IndexMap<String, T>,
) -> Vec<&'a str> {
    let is_reordered = !own
        .keys()
        .filter(|key| base.contains_key(*key))
        .eq(base.keys().filter(|key| own.contains_key(*key)));
    let (leading, other) = if is_reordered { (own, new) } else { (new, own) };
    let (mut following, mut neighbour): (HashMap<Option<&str>, Vec<&str>>, _) = (HashMap::new(), None);
    for key in other.keys() {
        if leading.contains_key(key) {
            neighbour = Some(key.as_str());
        } else {
            following.entry(neighbour).or_default().push(key);
        }
    }
    let anchors = [None].into_iter().chain(leading.keys().map(|key| Some(key.as_str())));
    anchors
        .flat_map(|anchor| anchor.into_iter().chain(following.remove(&anchor).unwrap_or_default()))
        .collect()
}

/// For an environment, or anything else without items.
pub fn merge<T: Serialize + DeserializeOwned>(base: &T, own: &T, new: &T) -> Result<T> {
    read(
        merge_value(Some(&json!(base)), Some(&json!(own)), Some(&json!(new)), &mut false).unwrap_or_default(),
    )
}

/// By way of text, which keeps every digit of a number inside a flattened struct.
fn read<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_str(&value.to_string())
        .map_err(|error| Error::parse(format!("the two versions cannot be joined: {error}")))
}

/// Nothing stands for a value that is absent.
fn merge_value(
    base: Option<&Value>,
    own: Option<&Value>,
    new: Option<&Value>,
    clashes: &mut bool,
) -> Option<Value> {
    if own == base || own == new {
        return new.cloned();
    }
    if new == base {
        return own.cloned();
    }
    match (own, new) {
        // Fields of two kinds of auth or body do not mix.
        (Some(Value::Object(mine)), Some(Value::Object(theirs)))
            if ["type", "kind"].iter().all(|key| mine.get(*key) == theirs.get(*key)) =>
        {
            let keys: IndexSet<&String> = mine.keys().chain(theirs.keys()).collect();
            let field = |key: &String| {
                Some((
                    key.clone(),
                    merge_value(
                        base.and_then(|base| base.get(key)),
                        mine.get(key),
                        theirs.get(key),
                        clashes,
                    )?,
                ))
            };
            Some(keys.into_iter().filter_map(field).collect::<Map>().into())
        }
        _ if [base, own, new].iter().flatten().all(|value| value.is_array()) => {
            let (before, mine, theirs) = (keyed(base), keyed(own), keyed(new));
            let item = |key: &str| {
                merge_value(
                    before.get(key).copied(),
                    mine.get(key).copied(),
                    theirs.get(key).copied(),
                    clashes,
                )
            };
            Some(merged_order(&before, &mine, &theirs).into_iter().filter_map(item).collect())
        }
        _ => {
            *clashes = true;
            own.cloned()
        }
    }
}

/// A list's items by what names them: a header's or variable's key, an example's id, a check's type and path.
fn keyed(list: Option<&Value>) -> IndexMap<String, &Value> {
    let mut keyed = IndexMap::new();
    let mut counts: HashMap<String, usize> = HashMap::new();
    for item in list.and_then(Value::as_array).into_iter().flatten() {
        let name = match item.get("key").or(item.get("id")) {
            Some(name) => name.to_string(),
            None if item.is_object() => format!("{} {}", item["type"], item["path"]),
            None => item.to_string(),
        };
        let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        keyed.insert(format!("{name} {count}"), item);
    }
    keyed
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collection(items: Value) -> Collection {
        let mut collection: Collection = read(json!({"name": "C", "items": items})).unwrap();
        collection.complete_ids();
        collection
    }

    fn request(name: &str, url: &str, headers: Value) -> Value {
        json!({"name": name, "request": {"url": url, "headers": headers}})
    }

    #[test]
    fn each_side_keeps_what_only_it_changed() {
        let plain = |name: &str| request(name, &format!("/{name}"), json!({}));
        let folder = |items: Value| json!({"name": "F", "items": items});
        let base = collection(json!([
            folder(json!([plain("gone")])),
            request("a", "/a", json!({"A": "1"})),
            plain("b"),
            plain("deleted"),
            plain("old"),
            plain("edited")
        ]));
        let mut own = base.clone();
        own.items.remove(3);
        own.items[1].http_mut().unwrap().headers.push(testpion_format::workspace::KeyValue::new("Mine", "1"));
        own.items[2].http_mut().unwrap().url = "/mine".into();
        own.items[4].test_script = "// mine".into();
        own.items.push(Item { id: "new".into(), ..read(plain("own")).unwrap() });
        let renamed = request("renamed", "/old", json!({}));
        let mut new = collection(json!([
            plain("new"),
            request("a", "/a2", json!({"A": "2"})),
            request("b", "/theirs", json!({})),
            plain("deleted"),
            renamed
        ]));

        assert!(recognise(&base, &own, &mut new) > 0.7);
        let (merged, update) = merge_collection(&base, &own, &new).unwrap();
        let line = |item: &Item| format!("{} {} {}", item.id, item.name, item.http().unwrap().url);
        let expected = [
            "new-2 new /new",
            "a a /a2",
            "b b /mine",
            "old renamed /old",
            "edited edited /edited",
            "new own /own",
        ];
        assert_eq!(merged.items.iter().map(line).collect::<Vec<_>>(), expected);
        let headers = &merged.items[1].http().unwrap().headers;
        assert_eq!((headers.header("A"), headers.header("Mine")), (Some("2"), Some("1")));
        assert_eq!(
            update,
            Update { added: 1, changed: 2, removed: 1, kept: vec!["b".into(), "edited".into()] }
        );
        assert_eq!(merge_collection(&new, &merged, &new).unwrap(), (merged, Update::default()));
    }
}
