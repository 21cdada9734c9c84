//! What an item does to a file.

use serde::{Deserialize, Serialize};
use testpion_authoring::edit::{self, Edit};
use testpion_contracts::lint::Patch;
use testpion_format::check::Check;
use testpion_format::collection::{self, Collection};
use testpion_format::workspace::{Environment, KeyValue};
use testpion_format::{Error, ErrorKind, Result, Value, yaml};
use testpion_store::{ContentHash, Document, TextFile};
use testpion_triage::case::{Definition, Place};
use testpion_triage::fix;

/// The collection that takes a new request when none is named.
pub const NEW_REQUESTS: &str = "Described requests";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    /// Without a place, the check or script is for a request that is not saved.
    AddCheck {
        place: Option<Place>,
        check: Check,
    },
    AddScript {
        place: Option<Place>,
        script: String,
    },
    /// `path` is the collection's file, and `folder` a folder's id.
    AddRequest {
        path: String,
        folder: Option<String>,
        request: Box<collection::Item>,
    },
    /// The whole text of a file.
    File {
        path: String,
        text: String,
    },
    /// `path` is the environment's file.
    SetVariable {
        path: String,
        name: String,
        value: String,
    },
    /// A change inside a file of an API's definition.
    Definition {
        path: String,
        patch: Patch,
    },
    /// A change inside a step or a saved request.
    Fix(fix::Change),
    /// Changes nothing: the user copies it.
    Text(String),
}

impl Change {
    /// The file that it writes, from the workspace's root.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::AddCheck { place, .. } | Self::AddScript { place, .. } => {
                place.as_ref().map(|place| place.file.as_str())
            }
            Self::AddRequest { path, .. }
            | Self::File { path, .. }
            | Self::Definition { path, .. }
            | Self::SetVariable { path, .. } => Some(path),
            Self::Fix(fix) => fix.place().map(|place| place.file.as_str()),
            Self::Text(_) => None,
        }
    }

    /// What Copy gives.
    pub fn text(&self) -> Option<String> {
        match self {
            Self::AddCheck { check, .. } => Some(yaml::inline(&check.keys().clone().into())),
            Self::AddScript { script: text, .. } | Self::File { text, .. } | Self::Text(text) => {
                Some(text.clone())
            }
            Self::AddRequest { request, .. } => {
                request.http().map(|request| yaml::to_text(&serde_json::json!(request)))
            }
            Self::SetVariable { .. } | Self::Definition { .. } | Self::Fix(_) => None,
        }
    }

    /// Refuses a file that this kind of change has no business in. `path` has its links resolved.
    pub(crate) fn confine(&self, path: &str) -> Result<()> {
        let folders: &[&str] = match self {
            Self::AddRequest { .. } => &["collections/"],
            Self::SetVariable { .. } => &["environments/"],
            Self::Definition { .. } if ["openapi", "swagger"].iter().any(|name| path.contains(name)) => &[""],
            Self::Definition { .. } => &["specs/"],
            Self::File { .. } if path.ends_with(".mcp-mock.yaml") => &["mocks/"],
            Self::File { .. } => &["tests/", "datasets/"],
            _ => &["tests/", "collections/"],
        };
        let is_data = testpion_format::file::is_yaml_or_json(path) && !format!("/{path}").contains("/.");
        if is_data && folders.iter().any(|folder| path.starts_with(folder)) {
            return Ok(());
        }
        let message = format!(
            "a proposal may not write {path}: only a YAML or JSON file under {}",
            folders.join(" or ")
        );
        Err(Error::new(ErrorKind::Refused, message))
    }

    /// Adds a check or a script to a request, after those that it has.
    pub fn add_to(&self, request: &mut collection::Item) {
        match self {
            Self::AddCheck { check, .. } => request.assertions.push(check.clone()),
            Self::AddScript { script, .. } => request.test_script = appended(&request.test_script, script),
            _ => {}
        }
    }

    /// The file's text after the change; `before` is empty for a new file.
    pub fn apply_to(&self, before: &str) -> Result<String> {
        let after = match self {
            Self::AddCheck { place: Some(place), .. } | Self::AddScript { place: Some(place), .. }
                if place.is_saved_request() =>
            {
                edit_json(&place.file, before, |collection: &mut Collection| {
                    collection.complete_ids();
                    let request = collection.item_mut(&place.id);
                    request.map(|request| self.add_to(request)).ok_or_else(|| {
                        Error::not_found(format!("{} has no request {}", place.file, place.id))
                    })
                })?
            }
            Self::AddCheck { place: Some(place), check } => {
                edit_step(place, before, &["assertions", "checks"], |checks| {
                    Ok(checks
                        .as_array()
                        .into_iter()
                        .flatten()
                        .cloned()
                        .chain([check.keys().clone().into()])
                        .collect())
                })?
            }
            Self::AddScript { place: Some(place), script } => {
                edit_step(place, before, &["testScript", "test_script", "script"], |own| {
                    match own.as_str().unwrap_or_default() {
                        own if own.ends_with(".js") || own.ends_with(".rhai") => Err(Error::config(format!(
                            "the step's script is the file {own}: copy the test there"
                        ))),
                        own => Ok(appended(own, script).into()),
                    }
                })?
            }
            Self::AddRequest { path, folder, request } => {
                let empty = testpion_store::json_text(&Collection::new(NEW_REQUESTS))?;
                edit_json(
                    path,
                    if before.is_empty() { &empty } else { before },
                    |collection: &mut Collection| {
                        collection.complete_ids();
                        collection
                            .apply(collection::Edit::Add {
                                parent: folder.clone(),
                                index: None,
                                item: request.clone(),
                            })
                            .map(drop)
                    },
                )?
            }
            Self::SetVariable { path, name, value } => {
                edit_json(path, before, |environment: &mut Environment| {
                    match environment.variables.iter_mut().find(|variable| variable.key == *name) {
                        Some(variable) if variable.secret => {
                            return Err(Error::new(
                                ErrorKind::Refused,
                                format!("{name} is a secret: set it yourself"),
                            ));
                        }
                        Some(variable) => (variable.value, variable.enabled) = (value.clone(), true),
                        None => environment.variables.push(KeyValue::new(name, value)),
                    }
                    Ok(())
                })?
            }
            Self::File { text, .. } => text.clone(),
            Self::Definition { patch, .. } => Patch::apply(std::slice::from_ref(patch), before)?,
            Self::Fix(fix) => fix.apply_to(before)?,
            Self::AddCheck { .. } | Self::AddScript { .. } | Self::Text(_) => before.to_owned(),
        };
        let masked_lines = |text: &str| text.lines().filter(|line| testpion_privacy::is_masked(line)).count();
        if masked_lines(&after) > masked_lines(before) {
            return Err(Error::new(
                ErrorKind::Refused,
                "it holds a masked placeholder, which is never written in place of a real value",
            ));
        }
        Ok(after)
    }
}

fn appended(script: &str, more: &str) -> String {
    format!("{}{}{}\n", script.trim_end(), if script.trim().is_empty() { "" } else { "\n\n" }, more.trim())
}

fn edit_json<T: Serialize + serde::de::DeserializeOwned>(
    path: &str,
    text: &str,
    edit: impl FnOnce(&mut T) -> Result<()>,
) -> Result<String> {
    let mut document =
        Document::parse(TextFile { path: path.into(), text: text.into(), hash: ContentHash::of(text) })?;
    edit(&mut document.value)?;
    document.text()
}

/// Extends a step's key, under whichever of `spellings` the file uses. A step's own value replaces the
/// file's default, so a step that has none starts from that default.
fn edit_step(
    place: &Place,
    text: &str,
    spellings: &[&str],
    extend: impl FnOnce(&Value) -> Result<Value>,
) -> Result<String> {
    let step = Definition::find(place, text.into())?;
    let defaults = yaml::to_value(text)?.get("defaults").cloned().unwrap_or_default();
    if spellings.contains(&"script")
        && [&step.written, &defaults].iter().any(|keys| keys["language"] == "rhai")
    {
        return Err(Error::config("the step's scripts are Rhai, and this test is JavaScript"));
    }
    let written = [&step.written, &defaults]
        .into_iter()
        .find_map(|keys| spellings.iter().find_map(|key| Some((*key, keys.get(key)?))));
    let (key, value) = written.unwrap_or((spellings[0], &Value::Null));
    edit::apply(text, &[Edit::Set(step.path.key(key), extend(value)?)])
}
