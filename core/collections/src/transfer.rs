//! Export, and reading another tool's file for one run.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_convert::credentials::{Secret, take_from_collection, take_from_variables};
use testpion_convert::{Import as Source, Notes, postman};
use testpion_format::collection::{Collection, Item};
use testpion_format::workspace::Environment;
use testpion_format::{Error, Result, Value};
use testpion_operation::Context;
use testpion_privacy::{Masker, is_sensitive_name};
use testpion_store::json_text;

use crate::importing::read_text;
use crate::saved::load;

const WITHOUT_VALUES: &str = "Secret variables are written without their values";

/// Masks by name and shape alone, for text that no run has touched.
pub(super) fn plain_masker() -> Masker {
    Masker::new([""; 0], [""; 0], b"collections")
}

/// A file that the user named, converted.
pub fn read_file(path: &Path) -> Result<testpion_convert::Imported> {
    let text = read_text(path)?;
    testpion_convert::read(&text).map_err(|error| error.in_file(path.display().to_string()))
}

/// A Postman environment or globals file.
pub fn read_variables_file(context: &Context, path: &Path) -> Result<Environment> {
    let document: Value = serde_json::from_str(&read_text(path)?).unwrap_or_default();
    if document["name"].is_string() && ["values", "requests"].iter().all(|key| document.get(key).is_none()) {
        context.warn(format!("{} has no `values`, so it sets no variable", path.display()));
        return Ok(Environment::default());
    }
    match read_file(path)?.import {
        Source::Environment(environment) | Source::Globals(environment) => Ok(environment),
        _ => Err(Error::config(format!("{} holds requests, not variables", path.display()))),
    }
}

/// Replaces the collection's credentials by secret variables, masks them in its examples, and returns them.
pub(crate) fn take_credentials(collection: &mut Collection) -> Vec<Secret> {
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
