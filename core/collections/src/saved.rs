//! Finding and reading saved collections and their items.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::collection::{Collection, Entry, FOLDER, Item};
use testpion_format::{Error, Result, Value, words};
use testpion_operation::{Context, ItemRef, to_json};
use testpion_store::{Document, Workspace};

use crate::transfer::plain_masker;

/// The collections that could be read, by file name, and what is wrong with the other files.
#[derive(Clone, Debug, Default)]
pub struct Collections {
    pub list: Vec<Document<Collection>>,
    pub broken: Vec<Error>,
}

pub fn load_all(workspace: &Workspace) -> Result<Collections> {
    let mut found = Collections::default();
    for path in workspace.list(FOLDER, ".json")? {
        match read(workspace, &path) {
            Ok(document) => found.list.push(document),
            Err(error) => found.broken.push(error),
        }
    }
    Ok(found)
}

fn read(workspace: &Workspace, path: &str) -> Result<Document<Collection>> {
    let mut document = workspace.read_json::<Collection>(path)?;
    let collection = &mut document.value;
    if collection.other.contains_key("item") {
        let hint = format!("import it with `testpion import {path}`, then remove this file");
        return Err(Error::parse("this is a Postman collection").in_file(path).hint(hint));
    }
    if collection.id.is_empty() {
        collection.id = path.rsplit('/').next().unwrap_or(path).trim_end_matches(".json").to_owned();
    }
    if collection.name.is_empty() {
        collection.name.clone_from(&collection.id);
    }
    collection.complete_ids();
    Ok(document)
}

/// The collection with this id, name or path.
pub fn load(workspace: &Workspace, wanted: &str) -> Result<Document<Collection>> {
    // A collection's file is usually named after its id, which spares reading the others.
    let usual = read(workspace, &format!("{FOLDER}/{}.json", words::slug(wanted)));
    if let Some(document) = usual.ok().filter(|document| document.value.id == wanted) {
        return Ok(document);
    }
    let Collections { mut list, broken } = load_all(workspace)?;
    let lower = wanted.trim().to_lowercase();
    type Saved = Document<Collection>;
    let rules: [&dyn Fn(&Saved) -> bool; 3] = [
        &|document| document.value.id == wanted || document.path == wanted,
        &|document| document.value.name == wanted,
        &|document| document.value.name.to_lowercase() == lower,
    ];
    for rule in rules {
        match list.iter().enumerate().filter(|(_, document)| rule(document)).collect::<Vec<_>>()[..] {
            [] => {}
            [(only, _)] => return Ok(list.swap_remove(only)),
            [(_, first), (_, second), ..] => {
                let message = format!("both {} and {} are called \"{wanted}\"", first.path, second.path);
                return Err(Error::config(message).hint("name the one you mean by its path"));
            }
        }
    }
    if let Some(error) = broken.into_iter().next() {
        return Err(error.context(format!("\"{wanted}\" is in no file that can be read")));
    }
    let names: Vec<_> = list.iter().map(|document| document.value.name.as_str()).collect();
    Err(Error::not_found(format!("unknown collection \"{wanted}\"")).hint(
        match words::nearest(wanted, names.iter().copied()) {
            Some(name) => format!("did you mean \"{name}\"?"),
            None if wanted.ends_with(".yaml") || wanted.ends_with(".yml") => {
                "for a test file use `test` or `lint-tests`, and for a definition `import` or `openapi-lint`"
                    .to_owned()
            }
            None if names.is_empty() => "this workspace has no collections".to_owned(),
            None => format!("the collections are {}", names.join(", ")),
        },
    ))
}

/// A collection, or one item of it.
#[derive(Clone, Debug)]
pub struct Found {
    pub document: Document<Collection>,
    /// The item's id.
    pub item: Option<String>,
}

impl Found {
    pub fn entry(&self) -> Option<Entry<'_>> {
        self.document.value.entry(self.item.as_deref()?)
    }

    /// The request, or all those in the folder or collection.
    pub fn requests(&self) -> impl Iterator<Item = Entry<'_>> {
        self.document
            .value
            .requests()
            .filter(|entry| self.item.as_deref().is_none_or(|id| entry.is_within(id)))
    }
}

/// Reads `request:c:r`, `folder:c:f`, `collection:c`, or `Collection/Folder/Request`.
pub fn resolve(workspace: &Workspace, reference: &ItemRef) -> Result<Found> {
    let within = |document: Document<Collection>, item: Option<&str>| {
        let item =
            item.map(|item| document.value.find(item).map(|entry| entry.item.id.clone())).transpose()?;
        Ok(Found { document, item })
    };
    match reference {
        ItemRef::Collection(collection) => return within(load(workspace, collection)?, None),
        ItemRef::Request { collection, id } | ItemRef::Folder { collection, id } => {
            return within(load(workspace, collection)?, Some(id));
        }
        _ => {}
    }
    // A collection's name may hold a slash too.
    let (reference, mut first_error) = (reference.to_string(), None);
    for end in reference.match_indices('/').map(|(at, _)| at).chain([reference.len()]) {
        match load(workspace, reference[..end].trim()) {
            Ok(document) => return within(document, reference.get(end + 1..).map(str::trim)),
            Err(error) => drop(first_error.get_or_insert(error)),
        }
    }
    Err(first_error.unwrap_or_else(|| Error::not_found(format!("unknown collection \"{reference}\""))))
}

/// What [`resolve`] reads back as this item.
pub fn item_ref(collection: &Collection, item: &Item) -> ItemRef {
    let (collection, id) = (&collection.id, &item.id);
    if item.is_folder() { ItemRef::folder(collection, id) } else { ItemRef::request(collection, id) }
}

#[derive(Clone, Debug, Serialize)]
pub struct CollectionSummary {
    pub id: String,
    pub name: String,
    pub path: String,
    pub requests: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct CollectionList {
    pub collections: Vec<CollectionSummary>,
}

pub fn list_collections(context: &Context) -> Result<CollectionList> {
    let Collections { list, broken } = load_all(context.workspace()?)?;
    for error in &broken {
        context.warn(error.to_string());
    }
    let summary = |Document { path, value, .. }: Document<Collection>| {
        let requests = value.requests().count();
        CollectionSummary { id: value.id, name: value.name, path, requests }
    };
    Ok(CollectionList { collections: list.into_iter().map(summary).collect() })
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ItemInput {
    /// "Collection/Folder/Request", or a ref: collection:c, folder:c:f or request:c:r.
    #[serde(rename = "ref")]
    pub reference: ItemRef,
}

#[derive(Clone, Debug, Serialize)]
pub struct ItemSummary {
    #[serde(rename = "ref")]
    pub reference: ItemRef,
    pub path: String,
    /// The method of an HTTP request, else the item's kind.
    pub method: String,
    /// The whole request, masked, when it is the one asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<Value>,
}

pub fn get_requests(context: &Context, input: ItemInput) -> Result<Requests> {
    let found = resolve(context.workspace()?, &input.reference)?;
    let summary = |entry: Entry| {
        let mut saved =
            (found.item.as_ref() == Some(&entry.item.id)).then(|| to_json(entry.item)).transpose()?;
        if let Some(saved) = &mut saved {
            plain_masker().value(saved);
        }
        let method = entry.item.http().map_or(entry.item.kind(), |request| &request.method).to_owned();
        Ok(ItemSummary {
            reference: item_ref(&found.document.value, entry.item),
            path: entry.path(),
            method,
            saved,
        })
    };
    Ok(Requests { requests: found.requests().map(summary).collect::<Result<_>>()? })
}

#[derive(Clone, Debug, Serialize)]
pub struct Requests {
    pub requests: Vec<ItemSummary>,
}
