//! What an import brought, kept so that a second one can tell the user's edits from the source's.
//!
//! Records are under `.local`, which git ignores: one may hold a value that the user has since made a secret.
//! Other clones get only its outline, which has names and ids.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use testpion_convert::credentials::Secret;
use testpion_format::collection::{Collection, Item};
use testpion_format::workspace::Environment;
use testpion_format::{Result, Value};
use testpion_operation::Context;
use testpion_store::{Change, ContentHash, Owner, Workspace, json_text};

const FOLDER: &str = "imports.v1";
const OUTLINES: &str = "imports";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// The name in the source.
    pub name: String,
    /// Of the path or URL. Empty for pasted text.
    pub origin: String,
    /// Each with the id that it has in the workspace.
    pub collection: Option<Collection>,
    pub environments: Vec<Environment>,
    pub files: BTreeMap<String, ContentHash>,
    /// The mask of each secret's value as the source had it, by its name in the secret store.
    pub secrets: BTreeMap<String, String>,
    /// It was made from an [`Outline`], so its values say nothing.
    #[serde(skip)]
    pub is_outline: bool,
}

/// What every clone knows of an import. With it, what differs from the source counts as the user's.
#[derive(Serialize, Deserialize)]
struct Outline {
    version: u32,
    name: String,
    collection: String,
    items: Vec<String>,
    /// Each id by the name in the source.
    environments: BTreeMap<String, String>,
}

impl From<Outline> for Record {
    fn from(Outline { name, collection: id, items, environments, .. }: Outline) -> Self {
        let items = items.into_iter().map(|id| Item { id, ..Item::folder("", Vec::new()) }).collect();
        Self {
            collection: Some(Collection { id, items, ..Collection::default() }),
            environments: environments
                .into_iter()
                .map(|(name, id)| Environment { id, name, ..Environment::default() })
                .collect(),
            name,
            is_outline: true,
            ..Self::default()
        }
    }
}

impl Record {
    /// One that cannot be read only means that its source is imported as a new copy.
    pub fn all(workspace: &Workspace) -> Result<Vec<Self>> {
        let paths = workspace.list(&format!(".local/{FOLDER}"), ".json")?;
        let own = paths.iter().filter_map(|path| workspace.read_local(path.strip_prefix(".local/")?).ok()?);
        let outline = |path: &String| serde_json::from_str::<Outline>(&workspace.read(path).ok()?.text).ok();
        Ok(own.chain(workspace.list(OUTLINES, ".json")?.iter().filter_map(outline).map(Self::from)).collect())
    }

    pub fn outline_change(&self) -> Result<Option<Change>> {
        let Some(collection) = &self.collection else { return Ok(None) };
        let outline = Outline {
            version: 1,
            name: self.name.clone(),
            collection: collection.id.clone(),
            items: collection.entries().map(|entry| entry.item.id.clone()).collect(),
            environments: self.environments.iter().map(|own| (own.name.clone(), own.id.clone())).collect(),
        };
        Ok(Some(Change::overwrite(format!("{OUTLINES}/{}.json", collection.id), json_text(&outline)?)))
    }

    /// It is written with the import, so that undoing the one undoes the other.
    pub fn change(&self, workspace: &Workspace) -> Result<Change> {
        let name = match (&self.collection, self.environments.first()) {
            (Some(collection), _) => format!("collection-{}", collection.id),
            (None, environment) => format!("environment-{}", environment.map_or("", |own| &own.id)),
        };
        let path = workspace.local_path(&format!("{FOLDER}/{name}.json"))?;
        Ok(Change::overwrite(workspace.relative(&path), json_text(self)?))
    }

    /// Of the source's secrets, those to store: the new ones, and the changed ones that the user left alone.
    pub fn secrets_to_store(
        &mut self,
        context: &Context,
        owner: Owner,
        secrets: Vec<Secret>,
    ) -> Result<Vec<Secret>> {
        let (workspace, mask) = (context.workspace()?, masks(context)?);
        let mut wanted = Vec::new();
        for (key, value) in secrets {
            let name = workspace.secret_name(owner, &key);
            let before = self.secrets.insert(name.clone(), mask(&value));
            let is_the_users = workspace
                .secrets()
                .get(&name)
                .is_some_and(|stored| before.map_or(self.is_outline, |before| mask(&stored) != before));
            if !is_the_users {
                wanted.push((key, value));
            }
        }
        Ok(wanted)
    }

    /// Credentials that were typed into requests get numbered names, which would shift when the source gains
    /// one. So each keeps the name that its value had, and another value gets a name that no request uses.
    pub fn keep_secret_names(
        &self,
        context: &Context,
        collection: &mut Collection,
        secrets: &mut [Secret],
        id: &str,
    ) -> Result<()> {
        let (workspace, mask) = (context.workspace()?, masks(context)?);
        let stored = |key: &str| self.secrets.get(&workspace.secret_name(Owner::Collection(id), key));
        let earlier = self.collection.iter().flat_map(|base| base.variables.iter());
        let earlier: Vec<&str> =
            earlier.map(|variable| variable.key.as_str()).filter(|key| key.starts_with(GENERATED)).collect();
        let mut taken: Vec<String> = secrets.iter().map(|(key, _)| key.clone()).collect();
        let mut text = serde_json::json!(collection).to_string();
        for (key, value) in secrets.iter_mut().filter(|(key, _)| key.starts_with(GENERATED)) {
            let name = match earlier.iter().find(|own| stored(own) == Some(&mask(value))) {
                Some(own) => (*own).to_owned(),
                None if stored(key).is_none() => key.clone(),
                None => (2..)
                    .map(|number| format!("{key}_{number}"))
                    .find(|own| stored(own).is_none() && !taken.contains(own))
                    .unwrap_or_default(),
            };
            // The mark keeps a new name from being taken for an old one, and cannot stand in JSON text.
            text = text
                .replace(&format!("{{{{{key}}}}}"), &format!("{{{{\0{name}}}}}"))
                .replace(&format!("\"key\":\"{key}\""), &format!("\"key\":\"\0{name}\""));
            taken.push(name.clone());
            *key = name;
        }
        *collection = serde_json::from_str(&text.replace('\0', ""))
            .map_err(|error| testpion_format::Error::parse(error.to_string()))?;
        Ok(())
    }
}

/// How the names of credentials that an import takes out of requests start.
pub(super) const GENERATED: &str = "imported_";

/// A mask tells two values apart, and without this computer's key says nothing on either.
fn masks(context: &Context) -> Result<impl Fn(&str) -> String + use<>> {
    let masker = context.masker()?;
    Ok(move |value: &str| {
        let mut digest = Value::from(ContentHash::of(value).as_str());
        masker.named("password", &mut digest);
        testpion_format::lenient::into_text(digest)
    })
}
