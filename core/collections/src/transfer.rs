//! Import and export.

use std::io::Read;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_convert::credentials::{Secret, take_from_collection, take_from_variables};
use testpion_convert::{Import as Source, Notes, curl, postman};
use testpion_format::collection::{Collection, Edit, Ids, Item};
use testpion_format::workspace::{Environment, Pairs};
use testpion_format::{Error, Result, Value};
use testpion_operation::{Context, Surface};
use testpion_privacy::{Masker, is_sensitive_name};
use testpion_store::{Change, Commit, Document, Owner, Workspace, json_text};

use crate::editing::{free_name, new_document, store_secrets};
use crate::saved::{load, load_all};

const MOST_FILE_BYTES: u64 = 512 << 20;
const WITHOUT_VALUES: &str = "Secret variables are written without their values";
/// Where a curl command goes when no collection is named.
const LOOSE_REQUESTS: &str = "Imported requests";

/// Masks by name and shape alone, for text that no run has touched.
pub(super) fn plain_masker() -> Masker {
    Masker::new([""; 0], [""; 0], b"collections")
}

/// A file that the user named, converted.
pub fn read_file(path: &Path) -> Result<testpion_convert::Imported> {
    let unreadable = |error| Error::io("read", path, error);
    let file = std::fs::File::open(path).map_err(unreadable)?;
    if file.metadata().map_err(unreadable)?.len() > MOST_FILE_BYTES {
        return Err(Error::limit(format!("{} is larger than {} MB", path.display(), MOST_FILE_BYTES >> 20)));
    }
    let mut text = String::new();
    testpion_data::decoded(file).read_to_string(&mut text).map_err(unreadable)?;
    testpion_convert::read(&text).map_err(|error| error.in_file(path.display().to_string()))
}

/// A Postman environment or globals file.
pub fn read_variables_file(path: &Path) -> Result<Environment> {
    match read_file(path)?.import {
        Source::Environment(environment) | Source::Globals(environment) => Ok(environment),
        _ => Err(Error::config(format!("{} holds requests, not variables", path.display()))),
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ImportInput {
    /// A Postman collection, environment or globals file, an OpenAPI or AsyncAPI definition, a HAR file, or a file with a curl command.
    pub path: Option<String>,
    /// In place of `path`: the text itself.
    pub text: Option<String>,
    /// For a curl command: the collection that gets the request.
    pub collection: Option<String>,
    /// For a curl command: a folder of that collection.
    pub folder: Option<String>,
    /// Replaces the name that the source gives.
    pub name: Option<String>,
    /// Says what would be imported without writing it.
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Imported {
    pub name: String,
    /// The file that was made or changed.
    pub path: String,
    /// The ids of what was made.
    pub collection: Option<String>,
    pub item: Option<String>,
    pub environment: Option<String>,
    pub requests: usize,
    /// The variables whose values went to the secret store.
    pub secrets: Vec<String>,
    /// What could not be carried over.
    pub notes: Vec<String>,
    /// Absent for a dry run.
    pub commit: Option<Commit>,
}

/// An import that is ready to be written.
struct Staged {
    imported: Imported,
    change: Change,
    secrets: Vec<Secret>,
}

pub fn import(context: &Context, input: ImportInput) -> Result<Imported> {
    let workspace = context.workspace()?;
    let read = match (&input.text, &input.path) {
        (Some(text), _) if curl::is_command(text) => {
            let files = context.files()?;
            curl::import(text, &|path| files.read_to_string(context.locate(path).ok()?).ok())?
        }
        (Some(text), _) => testpion_convert::read(text)?,
        // The window's file dialog may give any file; an agent stays inside the workspace.
        (None, Some(path)) if context.surface == Surface::App => read_file(&workspace.root().join(path))?,
        (None, Some(path)) => read_file(&context.locate(path)?)?,
        (None, None) => return Err(Error::config("give a path or the text to import")),
    };
    let named = |own: String| input.name.clone().filter(|name| !name.trim().is_empty()).unwrap_or(own);
    let Staged { mut imported, change, secrets } = match read.import {
        Source::Collection(found) => collection(workspace, Collection { name: named(found.name), ..*found })?,
        Source::Environment(found) => {
            environment(workspace, Environment { name: named(found.name), ..found })?
        }
        Source::Globals(found) => globals(workspace, found.variables)?,
        Source::Request(found) => request(workspace, &input, Item { name: named(found.name), ..*found })?,
    };
    imported.path.clone_from(&change.path);
    imported.notes.extend(read.notes);
    imported.secrets = secrets.iter().map(|(key, _)| key.clone()).collect();
    if !input.dry_run {
        let owner = imported
            .collection
            .as_deref()
            .map(Owner::Collection)
            .or(imported.environment.as_deref().map(Owner::Environment));
        store_secrets(context, owner.unwrap_or(Owner::Workspace), secrets)?;
        imported.commit = Some(workspace.commit(&format!("Import {}", imported.name), [change])?);
    }
    Ok(imported)
}

/// Replaces the collection's credentials by secret variables, masks them in its examples, and returns them.
fn take_credentials(collection: &mut Collection) -> Vec<Secret> {
    let secrets = take_from_collection(collection, None, is_sensitive_name);
    let masker = plain_masker().with(secrets.iter().map(|(_, value)| value));
    let mut mask_examples = |item: &mut Item| {
        for example in &mut item.examples {
            masker.in_place(&mut example.body);
            for header in example.headers.iter_mut() {
                masker.header(&header.key, &mut header.value);
            }
        }
    };
    for item in &mut collection.items {
        item.visit_mut(&mut mask_examples);
    }
    secrets
}

fn collection(workspace: &Workspace, mut collection: Collection) -> Result<Staged> {
    let secrets = take_credentials(&mut collection);
    let document = new_document(workspace, collection)?;
    let Collection { id, name, .. } = &document.value;
    let requests = document.value.requests().count();
    let imported =
        Imported { name: name.clone(), collection: Some(id.clone()), requests, ..Imported::default() };
    Ok(Staged { imported, change: document.change()?, secrets })
}

fn request(workspace: &Workspace, input: &ImportInput, item: Item) -> Result<Staged> {
    let mut document = match &input.collection {
        Some(collection) => load(workspace, collection)?,
        None => {
            match load_all(workspace)?.list.into_iter().find(|document| document.value.name == LOOSE_REQUESTS)
            {
                Some(document) => document,
                None => new_document(workspace, Collection::new(LOOSE_REQUESTS))?,
            }
        }
    };
    let collection = &mut document.value;
    let parent = input
        .folder
        .as_deref()
        .map(|folder| collection.find(folder).map(|entry| entry.item.id.clone()))
        .transpose()?;
    let name = item.name.clone();
    let item = collection.apply(Edit::Add { parent, index: None, item: Box::new(item) })?;
    let secrets = take_from_collection(collection, item.as_deref(), is_sensitive_name);
    let imported =
        Imported { name, collection: Some(collection.id.clone()), item, requests: 1, ..Imported::default() };
    Ok(Staged { imported, change: document.change()?, secrets })
}

fn environment(workspace: &Workspace, mut environment: Environment) -> Result<Staged> {
    let existing = workspace.environments()?.list;
    environment.name = free_name(
        &environment.name,
        &existing.iter().map(|other| other.value.name.as_str()).collect::<Vec<_>>(),
    );
    let mut ids: Ids = existing.into_iter().map(|other| other.value.id).collect();
    let path = |id: &str| format!("environments/{id}.json");
    environment.id = std::iter::repeat_with(|| ids.claim(&environment.name))
        .find(|id| !workspace.exists(&path(id)))
        .unwrap_or_default();
    // Postman has no such mark, and a guard that is off by mistake costs more than one that is on.
    let words: Vec<_> = environment.id.split('-').collect();
    environment.is_production = words.iter().any(|word| ["prod", "production", "live"].contains(word))
        && !words.iter().any(|word| ["non", "pre"].contains(word));
    let secrets = take_from_variables(&mut environment.variables, is_sensitive_name);
    let notes =
        environment.is_production.then(|| "It is marked as production because of its name".to_owned());
    let imported = Imported {
        name: environment.name.clone(),
        environment: Some(environment.id.clone()),
        notes: notes.into_iter().collect(),
        ..Imported::default()
    };
    Ok(Staged { imported, change: Document::new(path(&environment.id), environment).change()?, secrets })
}

fn globals(workspace: &Workspace, variables: Pairs) -> Result<Staged> {
    let mut manifest = workspace.manifest()?;
    let own = &mut manifest.value.variables;
    let (kept, added): (Vec<_>, Vec<_>) =
        variables.0.into_iter().partition(|new| own.iter().any(|old| old.key == new.key));
    let mut notes = Notes::default();
    kept.iter().for_each(|variable| {
        notes.add(&variable.key, "The workspace has these variables already, and keeps its values")
    });
    let mut added = Pairs(added);
    let secrets = take_from_variables(&mut added, is_sensitive_name);
    own.extend(added.0);
    let imported = Imported { name: "globals".to_owned(), notes: notes.into_lines(), ..Imported::default() };
    Ok(Staged { imported, change: manifest.change()?, secrets })
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExportInput {
    /// The collection's name or id.
    pub collection: Option<String>,
    /// In place of `collection`: an environment's name or id.
    pub environment: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Exported {
    /// What Postman would call the file.
    pub file_name: String,
    pub text: String,
    /// What could not be carried over.
    pub notes: Vec<String>,
}

pub fn export(context: &Context, input: ExportInput) -> Result<Exported> {
    let workspace = context.workspace()?;
    let mut notes = Notes::default();
    let (id, kind, document): (_, _, Value) = match (input.collection, input.environment) {
        (Some(wanted), _) => {
            let mut collection = load(workspace, &wanted)?.value;
            for (key, _) in take_credentials(&mut collection) {
                notes.add(&key, WITHOUT_VALUES);
            }
            (collection.id.clone(), "collection", postman::write_collection(&collection, &mut notes))
        }
        (None, Some(wanted)) => {
            let Environment { id, name, mut variables, .. } = workspace.environment(&wanted)?.value;
            take_from_variables(&mut variables, is_sensitive_name);
            for secret in variables.iter().filter(|variable| variable.secret) {
                notes.add(&secret.key, WITHOUT_VALUES);
            }
            (id, "environment", postman::write_variables(&name, "environment", &variables))
        }
        (None, None) => return Err(Error::config("name a collection or an environment to export")),
    };
    Ok(Exported {
        file_name: format!("{id}.postman_{kind}.json"),
        text: json_text(&document)?,
        notes: notes.into_lines(),
    })
}
