//! The changes that can be made to a collection.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Collection, Ids, Item, MAX_FOLDER_DEPTH};
use crate::step::http::Auth;
use crate::workspace::Pairs;
use crate::{Error, ErrorKind, Result};

/// Items are named by id. No `parent` means the collection itself, and no `index` the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Edit {
    Add {
        parent: Option<String>,
        index: Option<usize>,
        item: Box<Item>,
    },
    /// Saves the item with `item.id`. A folder keeps what it holds. With `base`, the state that the
    /// user started from, only the parts that differ from it are written, and a part that someone
    /// else changed too is a conflict.
    Save {
        item: Box<Item>,
        base: Option<Box<Item>>,
    },
    Rename {
        id: String,
        name: String,
    },
    /// `index` counts the parent's items without the moved one.
    Move {
        id: String,
        parent: Option<String>,
        index: Option<usize>,
    },
    Duplicate {
        id: String,
    },
    Delete {
        id: String,
    },
    /// Changes the collection itself.
    Details(Box<Details>),
}

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Details {
    pub name: Option<String>,
    pub description: Option<String>,
    pub variables: Option<Pairs>,
    pub auth: Option<Auth>,
    pub pre_request_script: Option<String>,
    pub test_script: Option<String>,
}

impl Collection {
    /// Gives the id of the item that was made or changed. After an error, discard the collection.
    pub fn apply(&mut self, edit: Edit) -> Result<Option<String>> {
        Ok(Some(match edit {
            Edit::Add { parent, index, mut item } => {
                let mut ids = Ids::of(self);
                item.name = named(&item.name)?;
                item.visit_mut(&mut |item| {
                    item.id = ids.claim(if item.id.is_empty() { &item.name } else { &item.id })
                });
                self.insert(parent.as_deref(), index, *item)?
            }
            Edit::Save { item, base } => {
                let id = item.id.clone();
                save(self.existing(&id)?, *item, base.as_deref())?;
                id
            }
            Edit::Rename { id, name } => {
                self.existing(&id)?.name = named(&name)?;
                id
            }
            Edit::Move { id, parent, index } => {
                if parent
                    .as_deref()
                    .and_then(|parent| self.entry(parent))
                    .is_some_and(|parent| parent.is_within(&id))
                {
                    return Err(Error::config("a folder cannot be moved into itself"));
                }
                let item = self.take(&id)?;
                self.insert(parent.as_deref(), index, item)?
            }
            Edit::Duplicate { id } => {
                let (parent, index) = self.place(&id)?;
                let mut item = Box::new(self.existing(&id)?.clone());
                item.name += " copy";
                item.visit_mut(&mut |item| item.id.clear());
                return self.apply(Edit::Add { parent, index: Some(index + 1), item });
            }
            Edit::Delete { id } => return self.take(&id).map(|_| None),
            Edit::Details(details) => {
                fn set<T>(field: &mut T, value: Option<T>) {
                    if let Some(value) = value {
                        *field = value;
                    }
                }
                set(&mut self.name, details.name.as_deref().map(named).transpose()?);
                set(&mut self.description, details.description);
                set(&mut self.variables, details.variables);
                set(&mut self.auth, details.auth);
                set(&mut self.pre_request_script, details.pre_request_script);
                set(&mut self.test_script, details.test_script);
                return Ok(None);
            }
        }))
    }

    /// Removes an item and gives it.
    pub fn take(&mut self, id: &str) -> Result<Item> {
        let (parent, index) = self.place(id)?;
        Ok(self.items_of(parent.as_deref())?.remove(index))
    }

    fn existing(&mut self, id: &str) -> Result<&mut Item> {
        self.item_mut(id).ok_or_else(|| gone(id))
    }

    fn place(&self, id: &str) -> Result<(Option<String>, usize)> {
        let parent = self.entry(id).ok_or_else(|| gone(id))?.folders.pop();
        let index = parent.map_or(&self.items[..], Item::children).iter().position(|item| item.id == id);
        Ok((parent.map(|parent| parent.id.clone()), index.ok_or_else(|| gone(id))?))
    }

    fn items_of(&mut self, parent: Option<&str>) -> Result<&mut Vec<Item>> {
        match parent {
            None => Ok(&mut self.items),
            Some(id) => self
                .existing(id)?
                .children_mut()
                .ok_or_else(|| Error::config(format!("`{id}` is not a folder"))),
        }
    }

    fn insert(&mut self, parent: Option<&str>, index: Option<usize>, item: Item) -> Result<String> {
        let id = item.id.clone();
        let items = self.items_of(parent)?;
        items.insert(index.map_or(items.len(), |index| index.min(items.len())), item);
        if self.entries().any(|entry| entry.folders.len() > MAX_FOLDER_DEPTH) {
            return Err(Error::limit(format!("folders may be nested at most {MAX_FOLDER_DEPTH} deep")));
        }
        Ok(id)
    }
}

fn save(stored: &mut Item, mut edited: Item, base: Option<&Item>) -> Result<()> {
    edited.name = named(&edited.name)?;
    if stored.is_folder() != edited.is_folder() {
        return Err(Error::config("a folder cannot become a request, nor a request a folder"));
    }
    macro_rules! merge {
        ($($field:ident)*) => {$(
            match base {
                Some(base) if base.$field == edited.$field => {}
                Some(base) if base.$field != stored.$field && stored.$field != edited.$field => {
                    let message = format!("\"{}\" was changed on disk since it was opened", stored.name);
                    return Err(Error::new(ErrorKind::Conflict, message).hint("reload it, or save it as a copy"));
                }
                _ => stored.$field = edited.$field,
            }
        )*};
    }
    if !stored.is_folder() {
        merge!(content);
    }
    merge!(name description variables auth pre_request_script test_script assertions extract examples safe);
    Ok(())
}

fn named(name: &str) -> Result<String> {
    Some(name.trim().to_owned())
        .filter(|name| !name.is_empty())
        .ok_or_else(|| Error::config("a name cannot be empty"))
}

fn gone(id: &str) -> Error {
    Error::not_found(format!("the collection has no item with the id `{id}`"))
}

#[cfg(test)]
mod tests {
    use super::super::tests::sample;
    use super::*;

    #[test]
    fn items_move_and_copy() {
        let mut collection = sample();
        let moved = |parent: &str| Edit::Move { id: "pets".into(), parent: Some(parent.into()), index: None };
        assert!(collection.apply(moved("old")).is_err());
        assert_eq!(collection.apply(Edit::Duplicate { id: "pets".into() }).unwrap().unwrap(), "pets-copy");
        collection.apply(moved("old-2")).unwrap();
        collection.apply(Edit::Delete { id: "list-2".into() }).unwrap();
        let paths: Vec<_> =
            collection.requests().map(|entry| (entry.item.id.as_str(), entry.path())).collect();
        assert_eq!(
            paths,
            [("list-3", "Pets copy / List".into()), ("list", "Pets copy / Old / Pets / List".into())]
        );
    }

    #[test]
    fn saving_keeps_what_changed_meanwhile() {
        let mut collection = sample();
        let base = Box::new(collection.entry("list").unwrap().item.clone());
        let edit = |script: &str| {
            let item = Box::new(Item { test_script: script.into(), ..(*base).clone() });
            Edit::Save { item, base: Some(base.clone()) }
        };
        collection.apply(Edit::Rename { id: "list".into(), name: "All".into() }).unwrap();
        collection.apply(edit("a")).unwrap();
        assert_eq!(collection.find("All").unwrap().item.test_script, "a");
        assert_eq!(collection.apply(edit("b")).unwrap_err().kind, ErrorKind::Conflict);
    }
}
