//! Bringing other tools' files into a workspace. A second import of the same source updates the first.

mod location;
mod record;

use location::Location;
pub(crate) use location::{download, read_text};
pub use location::{fetch, is_url, list_imports};
use record::Record;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_convert::credentials::{Secret, take_from_collection, take_from_variables};
use testpion_convert::update::{self, Update};
use testpion_convert::{Import, NoFolder, Notes, Source, curl};
use testpion_format::collection::{Collection, Edit, Ids, Item};
use testpion_format::workspace::{Environment, Pairs};
use testpion_format::{Error, Result, file_name};
use testpion_operation::Context;
use testpion_privacy::is_sensitive_name;
use testpion_store::{Change, Commit, ContentHash, Document, Owner, Workspace};

use crate::editing::{free_name, new_document, store_secrets};
use crate::saved::{load, load_all};
use crate::transfer::take_credentials;

/// Where a curl command goes when no collection is named.
const LOOSE_REQUESTS: &str = "Imported requests";
/// The share of requests or variables that a source of the same name must have in common with an earlier
/// import from elsewhere, to count as its next version.
const LEAST_IN_COMMON: f64 = 0.5;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ImportInput {
    /// A file or folder of Postman, Bruno, Insomnia, OpenAPI, AsyncAPI, HAR, curl or .http; for import_url, a URL.
    pub path: Option<String>,
    /// In place of `path`: the text itself.
    pub text: Option<String>,
    /// For a curl command: the collection that gets the request.
    pub collection: Option<String>,
    /// For a curl command: a folder of that collection.
    pub folder: Option<String>,
    /// Replaces the name that the source gives.
    pub name: Option<String>,
    /// Makes another copy, even if this source was imported before.
    pub new_copy: bool,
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
    /// The names of the environments that came with a collection.
    pub environments: Vec<String>,
    /// The workspace's copies of the files that came with it.
    pub files: Vec<String>,
    /// Present when an earlier import was updated.
    pub update: Option<Update>,
    /// The variables whose values went to the secret store.
    pub secrets: Vec<String>,
    /// What could not be carried over.
    pub notes: Vec<String>,
    /// Absent for a dry run.
    pub commit: Option<Commit>,
}

impl Imported {
    /// Sentences on what an update changed, and on what came along.
    pub fn details(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let (Some(Update { added, changed, removed, kept }), Some(_)) = (&self.update, &self.collection) {
            lines.push(format!("Requests: {added} added, {changed} changed, {removed} removed"));
            if !kept.is_empty() {
                lines.push(format!(
                    "You and the source both changed these, and yours stay: {}",
                    kept.join(", ")
                ));
            }
        }
        for (label, names) in [("Environments", &self.environments), ("Files", &self.files)] {
            if !names.is_empty() {
                lines.push(format!("{label}: {}", testpion_format::words::prefix(&names.join(", "), 600)));
            }
        }
        lines
    }
}

pub fn import(context: &Context, input: ImportInput) -> Result<Imported> {
    let mut copies = Vec::new();
    let read = match (&input.text, &input.path) {
        (Some(text), _) if curl::is_command(text) => {
            let files = context.files()?;
            curl::import(text, &|path| files.read_to_string(context.locate(path).ok()?).ok())?
        }
        (Some(text), url) => {
            let address = url.as_deref().and_then(|url| url.split(['?', '#']).next());
            Source::file(address.and_then(|own| own.rsplit('/').next()).unwrap_or_default(), text, &NoFolder)
                .read()?
        }
        (None, Some(path)) => {
            let location = Location::of(context, path)?;
            let mut read = location.convert()?;
            for (copy, original) in std::mem::take(&mut read.files) {
                match location.bytes(&original) {
                    Ok(bytes) => copies.push(Change::create(copy, bytes)),
                    Err(error) => {
                        read.notes.push(format!("{original} was not copied to {copy}: {}", error.message))
                    }
                }
            }
            read
        }
        (None, None) => return Err(Error::config("give a path or the text to import")),
    };
    write(context, &input, read, copies)
}

/// Writes what was read, with `copies` of the files that belong to it.
pub fn write(
    context: &Context,
    input: &ImportInput,
    read: testpion_convert::Imported,
    copies: Vec<Change>,
) -> Result<Imported> {
    let origin = input
        .path
        .as_deref()
        .map(|path| context.locate(path).map_or_else(|_| path.to_owned(), |real| real.display().to_string()));
    let origin = origin.map(|origin| ContentHash::of(origin).as_str().to_owned()).unwrap_or_default();
    let mut staging = Staging {
        context,
        workspace: context.workspace()?,
        input,
        record: Record { origin, ..Record::default() },
        imported: Imported { notes: read.notes, ..Imported::default() },
        changes: Vec::new(),
        secrets: Vec::new(),
    };
    staging
        .imported
        .notes
        .extend(read.files.values().map(|path| format!("{path} is needed, and did not come with the text")));
    match read.import {
        Import::Collection(found) => staging.collection(*found)?,
        Import::Environment(found) => staging.lone_environment(found)?,
        Import::Globals(found) => staging.globals(found.variables)?,
        Import::Request(found) => staging.request(*found)?,
    }
    for environment in read.environments {
        let name = staging.environment(environment.name.clone(), environment)?.name;
        staging.imported.environments.push(name);
    }
    for copy in copies {
        staging.file(copy)?;
    }
    staging.finish()
}

/// Whose secret it is. [`Owner`] borrows its id.
enum Holder {
    Workspace,
    Collection(String),
    Environment(String),
}

/// An import on its way to being one commit.
struct Staging<'a> {
    context: &'a Context,
    workspace: &'a Workspace,
    input: &'a ImportInput,
    /// The earlier import's, if this one updates it.
    record: Record,
    imported: Imported,
    changes: Vec<Change>,
    secrets: Vec<(Holder, Vec<Secret>)>,
}

impl Staging<'_> {
    fn given_name(&self) -> Option<String> {
        self.input.name.clone().filter(|name| !name.trim().is_empty())
    }

    /// The records that this import may continue, the one from the same place first.
    fn candidates(&self, name: &str) -> Result<Vec<(Record, bool)>> {
        let records = if self.input.new_copy { Vec::new() } else { Record::all(self.workspace)? };
        let is_same_place =
            |record: &Record| !record.origin.is_empty() && record.origin == self.record.origin;
        let mut found: Vec<_> = records
            .into_iter()
            .filter(|own| own.name == name || is_same_place(own))
            .map(|own| {
                // A file of the same name in Downloads may be something else altogether.
                let is_certain = own.name == name && is_same_place(&own);
                (own, is_certain)
            })
            .collect();
        found.sort_by_key(|(_, is_certain)| !is_certain);
        Ok(found)
    }

    fn collection(&mut self, mut new: Collection) -> Result<()> {
        let mut secrets = take_credentials(&mut new);
        let mut earlier = None;
        for (record, is_certain) in self.candidates(&new.name)? {
            let Some(base) = &record.collection else { continue };
            let Ok(own) = load(self.workspace, &format!("collections/{}.json", base.id)) else { continue };
            let mut recognised = new.clone();
            let in_common = update::recognise(
                if record.is_outline { &own.value } else { base },
                &own.value,
                &mut recognised,
            );
            if (is_certain || in_common >= LEAST_IN_COMMON)
                && self.given_name().is_none_or(|name| name == own.value.name)
            {
                record.keep_secret_names(self.context, &mut recognised, &mut secrets, &own.value.id)?;
                recognised.id.clone_from(&base.id);
                let (merged, update) = update::merge_collection(
                    base,
                    &own.value,
                    &Collection { name: base.name.clone(), ..recognised.clone() },
                )?;
                if record.is_outline && (update.added > 0 || !update.kept.is_empty()) {
                    // Their numbers may have shifted, and a credential must not reach another request than its own.
                    let is_known = |key: &str| own.value.variables.iter().any(|variable| variable.key == key);
                    secrets.retain(|(key, _)| !(key.starts_with(record::GENERATED) && is_known(key)));
                }
                (new, self.imported.update) = (recognised, Some(update));
                self.record = Record { origin: self.record.origin.clone(), ..record };
                earlier = Some((own, merged));
                break;
            }
        }
        let document = match earlier {
            Some((mut own, merged)) => {
                own.value = merged;
                own
            }
            None => new_document(
                self.workspace,
                Collection { name: self.given_name().unwrap_or_else(|| new.name.clone()), ..new.clone() },
            )?,
        };
        let Collection { id, name, .. } = &document.value;
        self.record.name.clone_from(&new.name);
        self.record.collection = Some(Collection { id: id.clone(), name: name.clone(), ..new });
        let secrets = self.record.secrets_to_store(self.context, Owner::Collection(id), secrets)?;
        self.secrets.push((Holder::Collection(id.clone()), secrets));
        (self.imported.name, self.imported.collection) = (name.clone(), Some(id.clone()));
        self.imported.requests = document.value.requests().count();
        self.changes.push(document.change()?);
        Ok(())
    }

    fn lone_environment(&mut self, new: Environment) -> Result<()> {
        let is_its_own = |(record, is_certain): &(Record, bool)| {
            let ([base], None) = (&record.environments[..], &record.collection) else { return false };
            let Ok(own) = self.workspace.environment(&base.id) else { return false };
            let in_common = new.variables.iter().filter(|one| {
                base.variables.iter().any(|other| one.key == other.key && one.value == other.value)
            });
            let is_alike = record.name == new.name
                && in_common.count() as f64 >= LEAST_IN_COMMON * base.variables.len() as f64;
            (*is_certain || is_alike) && self.given_name().is_none_or(|name| name == own.value.name)
        };
        if let Some((record, _)) = self.candidates(&new.name)?.into_iter().find(is_its_own) {
            self.record = Record { origin: self.record.origin.clone(), ..record };
            self.imported.update = Some(Update::default());
        }
        self.record.name.clone_from(&new.name);
        let written = self.environment(self.given_name().unwrap_or_else(|| new.name.clone()), new)?;
        (self.imported.name, self.imported.environment) = (written.name, Some(written.id));
        Ok(())
    }

    /// Gives the environment as it will be in the workspace.
    fn environment(&mut self, name: String, mut new: Environment) -> Result<Environment> {
        let secrets = take_from_variables(&mut new.variables, is_sensitive_name);
        let position = self.record.environments.iter().position(|base| base.name == new.name);
        let base = position.map(|position| self.record.environments.remove(position));
        let document = match base.and_then(|base| Some((self.workspace.environment(&base.id).ok()?, base))) {
            Some((mut own, base)) => {
                own.value =
                    update::merge(&base, &own.value, &Environment { id: base.id.clone(), ..new.clone() })?;
                own
            }
            None => self.new_environment(Environment { name, ..new.clone() })?,
        };
        let id = document.value.id.clone();
        let secrets = self.record.secrets_to_store(self.context, Owner::Environment(&id), secrets)?;
        self.record.environments.push(Environment { id: id.clone(), ..new });
        self.secrets.push((Holder::Environment(id), secrets));
        self.changes.push(document.change()?);
        Ok(document.value)
    }

    fn new_environment(&mut self, mut environment: Environment) -> Result<Document<Environment>> {
        let existing = self.workspace.environments()?.list;
        environment.name = free_name(
            &environment.name,
            &existing.iter().map(|other| other.value.name.as_str()).collect::<Vec<_>>(),
        );
        let staged = self.record.environments.iter().map(|other| other.id.clone());
        let mut ids: Ids = existing.into_iter().map(|other| other.value.id).chain(staged).collect();
        let path = |id: &str| format!("environments/{id}.json");
        environment.id =
            std::iter::repeat_with(|| ids.claim(&file_name::stem(&environment.name, "environment")))
                .find(|id| !self.workspace.exists(&path(id)))
                .unwrap_or_default();
        // Other tools have no such mark, and a guard that is off by mistake costs more than one that is on.
        let words: Vec<_> = environment.id.split('-').collect();
        environment.is_production = words.iter().any(|word| ["prod", "production", "live"].contains(word))
            && !words.iter().any(|word| ["non", "pre"].contains(word));
        if environment.is_production {
            self.imported
                .notes
                .push(format!("{} is marked as production because of its name", environment.name));
        }
        Ok(Document::new(path(&environment.id), environment))
    }

    fn request(&mut self, item: Item) -> Result<()> {
        let loose = || {
            load_all(self.workspace)
                .map(|all| all.list.into_iter().find(|own| own.value.name == LOOSE_REQUESTS))
        };
        let mut document = match &self.input.collection {
            Some(collection) => load(self.workspace, collection)?,
            None => {
                loose()?.map_or_else(|| new_document(self.workspace, Collection::new(LOOSE_REQUESTS)), Ok)?
            }
        };
        let collection = &mut document.value;
        let parent = self
            .input
            .folder
            .as_deref()
            .map(|folder| collection.find(folder).map(|entry| entry.item.id.clone()))
            .transpose()?;
        let name = self.given_name().unwrap_or_else(|| item.name.clone());
        let item = collection.apply(Edit::Add {
            parent,
            index: None,
            item: Box::new(Item { name: name.clone(), ..item }),
        })?;
        self.secrets.push((
            Holder::Collection(collection.id.clone()),
            take_from_collection(collection, item.as_deref(), is_sensitive_name),
        ));
        (self.imported.name, self.imported.collection) = (name, Some(collection.id.clone()));
        (self.imported.item, self.imported.requests) = (item, 1);
        self.changes.push(document.change()?);
        Ok(())
    }

    fn globals(&mut self, variables: Pairs) -> Result<()> {
        let mut manifest = self.workspace.manifest()?;
        let own = &mut manifest.value.variables;
        let (kept, added): (Vec<_>, Vec<_>) =
            variables.0.into_iter().partition(|new| own.iter().any(|old| old.key == new.key));
        let mut notes = Notes::default();
        for variable in &kept {
            notes.add(&variable.key, "The workspace has these variables already, and keeps its values");
        }
        let mut added = Pairs(added);
        self.secrets.push((Holder::Workspace, take_from_variables(&mut added, is_sensitive_name)));
        own.extend(added.0);
        self.imported.name = "globals".to_owned();
        self.imported.notes.extend(notes.into_lines());
        self.changes.push(manifest.change()?);
        Ok(())
    }

    /// A file is replaced only if an earlier import wrote it, and it is still as that left it.
    fn file(&mut self, mut copy: Change) -> Result<()> {
        let on_disk =
            |path: &str| std::fs::read(self.workspace.resolve(path).ok()?).ok().map(ContentHash::of);
        let is_unedited = |path: &String| {
            self.record.files.get(path).is_some_and(|hash| on_disk(path).as_ref() == Some(hash))
        };
        // A definition that differs from the earlier one arrives under a numbered name.
        let is_same_part = |path: &&String| {
            path.starts_with("specs/") && path.split('/').skip(2).eq(copy.path.split('/').skip(2))
        };
        if copy.path.starts_with("specs/")
            && let Some(earlier) =
                self.record.files.keys().find(is_same_part).filter(|path| is_unedited(path))
        {
            copy.path.clone_from(earlier);
        }
        let (new, present) =
            (ContentHash::of(copy.content.as_deref().unwrap_or_default()), on_disk(&copy.path));
        self.imported.files.push(copy.path.clone());
        if present.is_none() || is_unedited(&copy.path) {
            self.record.files.insert(copy.path.clone(), new);
            self.changes.push(Change { expect: present.into(), ..copy });
        } else if present != Some(new) {
            self.imported.notes.push(format!("{} differs from the source's, and stays as it is", copy.path));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Imported> {
        self.imported.path = self.changes.first().map(|change| change.path.clone()).unwrap_or_default();
        self.imported.secrets =
            self.secrets.iter().flat_map(|(_, secrets)| secrets).map(|(key, _)| key.clone()).collect();
        if self.input.dry_run {
            return Ok(self.imported);
        }
        if self.record.collection.is_some() || !self.record.environments.is_empty() {
            self.changes.push(self.record.change(self.workspace)?);
            self.changes.extend(self.record.outline_change()?);
        }
        for (holder, secrets) in self.secrets {
            let owner = match &holder {
                Holder::Workspace => Owner::Workspace,
                Holder::Collection(id) => Owner::Collection(id),
                Holder::Environment(id) => Owner::Environment(id),
            };
            store_secrets(self.context, owner, secrets)?;
        }
        self.imported.commit =
            Some(self.workspace.commit(&format!("Import {}", self.imported.name), self.changes)?);
        Ok(self.imported)
    }
}
