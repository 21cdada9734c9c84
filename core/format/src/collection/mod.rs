//! Saved requests, in collections and folders.

mod edit;
mod item;
pub mod postman_auth;
mod protocol;

use std::collections::HashSet;

pub use edit::{Details, Edit};
pub use item::{Content, Example, ExampleRequest, Item};
pub use protocol::{OtherStep, Protocol, ProtocolRequest};
use serde::{Deserialize, Serialize};

use crate::lenient::{self, is_default};
use crate::step::http::Auth;
use crate::workspace::{KeyValue, Pairs, SCHEMA_VERSION};
use crate::{Error, Map, Result, Value, words};

pub const FOLDER: &str = "collections";
/// An imported request has this key when its auth cannot be sent. It holds the reason.
pub const UNSUPPORTED_AUTH: &str = "unsupportedAuth";
/// As [`UNSUPPORTED_AUTH`], for auth that Postman cannot make either, and so leaves out.
pub const UNUSABLE_AUTH: &str = "unusableAuth";
/// Well inside the 128 levels that a JSON file may have, of which each folder takes two.
pub const MAX_FOLDER_DEPTH: usize = 40;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Collection {
    #[serde(deserialize_with = "lenient::text")]
    pub schema_version: String,
    #[serde(deserialize_with = "lenient::text")]
    pub id: String,
    #[serde(deserialize_with = "lenient::text")]
    pub name: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub variables: Pairs,
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "is_default")]
    pub auth: Auth,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub pre_request_script: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub test_script: String,
    pub items: Vec<Item>,
    /// Keys that we do not know, kept for writing back.
    #[serde(flatten)]
    pub other: Map,
}

/// An item with the folders that hold it, outermost first.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub folders: Vec<&'a Item>,
    pub item: &'a Item,
}

impl<'a> Entry<'a> {
    /// The folders, then the item.
    pub fn chain(&self) -> impl DoubleEndedIterator<Item = &'a Item> + '_ {
        self.folders.iter().copied().chain([self.item])
    }

    /// "Patients / List patients", as results name it.
    pub fn path(&self) -> String {
        self.chain().map(|item| item.name.as_str()).collect::<Vec<_>>().join(" / ")
    }

    /// The auth that `inherit` stands for here: that of the nearest folder with one, else the collection's.
    pub fn inherited_auth(&self, collection: &'a Collection) -> &'a Auth {
        self.folders
            .iter()
            .rev()
            .map(|folder| &folder.auth)
            .find(|auth| **auth != Auth::Inherit)
            .unwrap_or(&collection.auth)
    }

    pub fn is_within(&self, id: &str) -> bool {
        self.chain().any(|item| item.id == id)
    }
}

impl Collection {
    pub fn new(name: &str) -> Self {
        let id = Ids::default().claim(name);
        Self { schema_version: SCHEMA_VERSION.to_owned(), id, name: name.to_owned(), ..Self::default() }
    }

    /// Every folder and request, in running order.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut folders = Vec::new();
        let mut levels = vec![self.items.iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(item) = levels.last_mut()?.next() else {
                    levels.pop();
                    folders.pop();
                    continue;
                };
                let entry = Entry { folders: folders.clone(), item };
                if item.is_folder() {
                    folders.push(item);
                    levels.push(item.children().iter());
                }
                return Some(entry);
            }
        })
    }

    pub fn requests(&self) -> impl Iterator<Item = Entry<'_>> {
        self.entries().filter(|entry| !entry.item.is_folder())
    }

    pub fn entry(&self, id: &str) -> Option<Entry<'_>> {
        self.entries().find(|entry| entry.item.id == id)
    }

    pub fn item_mut(&mut self, id: &str) -> Option<&mut Item> {
        fn search<'a>(items: &'a mut [Item], id: &str) -> Option<&'a mut Item> {
            items
                .iter_mut()
                .find_map(|item| if item.id == id { Some(item) } else { search(item.children_mut()?, id) })
        }
        search(&mut self.items, id)
    }

    /// The one item that a user means by an id, a `Folder/Request` path or a name.
    pub fn find(&self, wanted: &str) -> Result<Entry<'_>> {
        let plain = |text: &str| text.split('/').map(str::trim).collect::<Vec<_>>().join("/").to_lowercase();
        let loose = plain(wanted);
        let rules: [&dyn Fn(&Entry) -> bool; 4] = [
            &|entry| entry.item.id == wanted,
            &|entry| entry.item.name == wanted,
            &|entry| plain(&entry.path()) == loose,
            &|entry| plain(&entry.item.name) == loose,
        ];
        for rule in rules {
            let mut found = self.entries().filter(rule);
            match (found.next(), found.next()) {
                (None, _) => {}
                (Some(only), None) => return Ok(only),
                (Some(first), Some(second)) => {
                    let hint = format!(
                        "use an id: `{}` is {}, `{}` is {}",
                        first.item.id,
                        first.path(),
                        second.item.id,
                        second.path()
                    );
                    return Err(Error::config(format!(
                        "several items of {} are named \"{wanted}\"",
                        self.name
                    ))
                    .hint(hint));
                }
            }
        }
        let error = Error::not_found(format!("{} has no folder or request \"{wanted}\"", self.name));
        Err(match words::nearest(wanted, self.entries().map(|entry| entry.item.name.as_str())) {
            Some(near) => error.hint(format!("did you mean \"{near}\"?")),
            None => error,
        })
    }

    /// Gives an id to each item that has none or shares one. The same items always get the same ids.
    pub fn complete_ids(&mut self) {
        let mut ids = Ids::of(self);
        let mut seen = HashSet::new();
        for item in &mut self.items {
            item.visit_mut(&mut |item| {
                if item.id.is_empty() || !seen.insert(item.id.clone()) {
                    item.id = ids.claim(&item.name);
                }
            });
        }
    }
}

/// A variable's value. With `type: json` it is not text: Postman's variables may be numbers or booleans.
pub fn typed_value(variable: &KeyValue) -> Value {
    let is_json = variable.other.get("type").is_some_and(|kind| kind == "json");
    is_json.then(|| variable.value.parse().ok()).flatten().unwrap_or_else(|| variable.value.as_str().into())
}

/// Makes readable ids from names: `list`, `list-2`, `list-3`.
#[derive(Default)]
pub struct Ids {
    /// Each id in use, with the last number that was tried after it.
    taken: std::collections::HashMap<String, u64>,
}

impl Ids {
    fn of(collection: &Collection) -> Self {
        collection.entries().map(|entry| entry.item.id.clone()).collect()
    }

    pub fn claim(&mut self, name: &str) -> String {
        let slug = words::slug(name);
        let stem = if slug.is_empty() { "item" } else { words::prefix(&slug, 60).trim_end_matches('-') };
        let mut id = stem.to_owned();
        while self.taken.contains_key(&id) {
            let number = self.taken.entry(stem.to_owned()).or_insert(1);
            *number += 1;
            id = format!("{stem}-{number}");
        }
        self.taken.insert(id.clone(), 1);
        id
    }
}

impl FromIterator<String> for Ids {
    fn from_iter<I: IntoIterator<Item = String>>(taken: I) -> Self {
        Self { taken: taken.into_iter().map(|id| (id, 1)).collect() }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::json;

    use super::*;

    pub fn sample() -> Collection {
        let list = json!({"name": "List", "request": {"url": "/a", "settings": {"maxRedirects": 2}}, "x-team": 1.50});
        let folder = json!({"kind": "folder", "name": "Pets", "auth": {"type": "none"}, "items": [list, {"name": "Old", "items": []}]});
        let query = json!({"kind": "graphql", "name": "List", "request": {"endpoint": "/g"}});
        let mut collection: Collection =
            serde_json::from_str(&json!({"name": "C", "items": [folder, query]}).to_string()).unwrap();
        collection.complete_ids();
        collection
    }

    #[test]
    fn items_are_found_and_read_back() {
        let collection = sample();
        assert_eq!(
            collection.entries().map(|entry| entry.item.id.as_str()).collect::<Vec<_>>(),
            ["pets", "list", "old", "list-2"]
        );
        let list = collection.find("pets/list").unwrap();
        assert_eq!((list.path().as_str(), list.inherited_auth(&collection)), ("Pets / List", &Auth::None));
        assert!(collection.find("List").unwrap_err().hint.unwrap().contains("`list-2`"));
        let text = serde_json::to_string(&collection).unwrap();
        assert!(text.contains(r#""x-team":1.5"#) && text.contains(r#""kind":"graphql""#), "{text}");
        assert_eq!(serde_json::from_str::<Collection>(&text).unwrap(), collection);
    }
}
