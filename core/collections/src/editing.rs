//! Changes to collections. Each is one commit, which `Workspace::undo` takes back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_convert::credentials::take_typed;
use testpion_format::collection::{Collection, Edit, FOLDER, Ids};
use testpion_format::{Error, Result, file_name};
use testpion_operation::{Context, to_json};
use testpion_privacy::is_sensitive_name;
use testpion_store::{Change, Commit, Document, Owner, Workspace};
use testpion_workspace::environments;

use crate::saved::{load, load_all};

#[derive(Clone, Debug, Serialize)]
pub struct Edited {
    pub commit: Commit,
    /// The collection's id.
    pub collection: String,
    /// The id of the item that was made or changed.
    pub item: Option<String>,
}

/// A file for a collection that is not in the workspace yet, under an id that is free.
pub fn new_document(workspace: &Workspace, mut collection: Collection) -> Result<Document<Collection>> {
    let existing = load_all(workspace)?.list;
    let stem = |path: &str| path[FOLDER.len() + 1..].trim_end_matches(".json").to_lowercase();
    let files = workspace.list(FOLDER, ".json")?;
    let taken =
        files.iter().map(|path| stem(path)).chain(existing.iter().map(|other| other.value.id.clone()));
    collection.name = free_name(
        &collection.name,
        &existing.iter().map(|other| other.value.name.as_str()).collect::<Vec<_>>(),
    );
    collection.id = taken.collect::<Ids>().claim(&file_name::stem(&collection.name, "collection"));
    Ok(Document::new(format!("{FOLDER}/{}.json", collection.id), collection))
}

/// `name`, or `name 2` and so on.
pub(super) fn free_name(name: &str, taken: &[&str]) -> String {
    let is_free = |name: &String| !taken.iter().any(|other| other.eq_ignore_ascii_case(name));
    [name.to_owned()]
        .into_iter()
        .chain((2..).map(|number| format!("{name} {number}")))
        .find(is_free)
        .unwrap_or_default()
}

/// Puts values into the secret store, and says so when they will not last.
pub(super) fn store_secrets(context: &Context, owner: Owner, secrets: Vec<(String, String)>) -> Result<()> {
    for notice in environments::store_secrets(context.workspace()?, owner, secrets)? {
        context.warn(notice);
    }
    Ok(())
}

fn save(
    context: &Context,
    label: &str,
    mut document: Document<Collection>,
    item: Option<String>,
) -> Result<Edited> {
    let secrets = environments::take_secrets(&mut document.value.variables);
    store_secrets(context, Owner::Collection(&document.value.id), secrets)?;
    let commit = context.workspace()?.commit(label, [document.change()?])?;
    Ok(Edited { commit, collection: document.value.id, item })
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct NewCollection {
    pub name: String,
}

pub fn create_collection(context: &Context, input: NewCollection) -> Result<Edited> {
    let name = Some(input.name.trim())
        .filter(|name| !name.is_empty())
        .ok_or_else(|| Error::config("a name cannot be empty"))?;
    save(context, &format!("Create {name}"), new_document(context.workspace()?, Collection::new(name))?, None)
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct CollectionName {
    /// The collection's name or id.
    pub collection: String,
}

pub fn duplicate_collection(context: &Context, input: CollectionName) -> Result<Edited> {
    let workspace = context.workspace()?;
    let mut copy = load(workspace, &input.collection)?.value;
    let label = format!("Duplicate {}", copy.name);
    for variable in copy.variables.iter_mut().filter(|variable| variable.secret) {
        let name = workspace.secret_name(Owner::Collection(&copy.id), &variable.key);
        variable.value = workspace.secrets().get(&name).unwrap_or_default();
    }
    copy.name += " copy";
    save(context, &label, new_document(workspace, copy)?, None)
}

pub fn delete_collection(context: &Context, input: CollectionName) -> Result<Edited> {
    let workspace = context.workspace()?;
    let document = load(workspace, &input.collection)?;
    let change = Change::delete(&document.path, document.hash().cloned().into());
    let commit = workspace.commit(&format!("Delete {}", document.value.name), [change])?;
    Ok(Edited { commit, collection: document.value.id, item: None })
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct EditInput {
    /// The collection's name or id.
    pub collection: String,
    pub edit: Edit,
}

pub fn edit_collection(context: &Context, input: EditInput) -> Result<Edited> {
    let mut document = load(context.workspace()?, &input.collection)?;
    let label = label(&document.value, &input.edit);
    let collection = &mut document.value;
    let before = match &input.edit {
        Edit::Add { .. } => Some(String::new()),
        Edit::Save { item, .. } => {
            Some(to_json(&collection.entry(&item.id).map(|entry| entry.item))?.to_string())
        }
        Edit::Details(_) => Some(to_json(&collection.auth)?.to_string()),
        _ => None,
    };
    let item = collection.apply(input.edit)?;
    let typed = before.map(|before| take_typed(collection, item.as_deref(), &before, is_sensitive_name));
    store_secrets(context, Owner::Collection(&collection.id), typed.unwrap_or_default())?;
    save(context, &label, document, item)
}

/// What the user is asked before an agent's call goes ahead.
pub fn edit_collection_question(context: &Context, input: &EditInput) -> Option<String> {
    let collection = load(context.workspace().ok()?, &input.collection).ok()?.value;
    let only_adds = matches!(input.edit, Edit::Add { .. } | Edit::Duplicate { .. });
    (!only_adds)
        .then(|| format!("{} in the collection {}?", label(&collection, &input.edit), collection.name))
}

fn label(collection: &Collection, edit: &Edit) -> String {
    let name = |id: &str| collection.entry(id).map_or_else(|| id.to_owned(), |entry| entry.item.name.clone());
    match edit {
        Edit::Add { item, .. } => format!("Add {}", item.name),
        Edit::Save { item, .. } => format!("Save {}", item.name),
        Edit::Rename { id, .. } => format!("Rename {}", name(id)),
        Edit::Move { id, .. } => format!("Move {}", name(id)),
        Edit::Duplicate { id } => format!("Duplicate {}", name(id)),
        Edit::Delete { id } => format!("Delete {}", name(id)),
        Edit::Details(_) => format!("Change {}", collection.name),
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MoveInput {
    pub collection: String,
    /// The item's id.
    pub item: String,
    pub to_collection: String,
    /// The id of a folder there.
    pub parent: Option<String>,
    pub index: Option<usize>,
}

pub fn move_item(
    context: &Context,
    MoveInput { collection, item, to_collection, parent, index }: MoveInput,
) -> Result<Edited> {
    let workspace = context.workspace()?;
    let (mut from, mut to) = (load(workspace, &collection)?, load(workspace, &to_collection)?);
    if from.path == to.path {
        return edit_collection(
            context,
            EditInput { collection, edit: Edit::Move { id: item, parent, index } },
        );
    }
    let moved = Box::new(from.value.take(&item)?);
    let label = format!("Move {} to {}", moved.name, to.value.name);
    let item = to.value.apply(Edit::Add { parent, index, item: moved })?;
    Ok(Edited {
        commit: workspace.commit(&label, [from.change()?, to.change()?])?,
        collection: to.value.id,
        item,
    })
}
