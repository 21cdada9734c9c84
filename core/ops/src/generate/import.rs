//! An OpenAPI definition as a collection, and an AsyncAPI document's servers as an environment.

use std::sync::LazyLock;

use regex::Regex;
use testpion_convert::asyncapi::Events;
use testpion_convert::openapi::{Api, to_collection};
use testpion_format::Result;
use testpion_format::collection::Collection;
use testpion_format::workspace::Environment;
use testpion_store::{Change, Document, Workspace};

use super::source::{Source, locate, read_text};
use crate::Context;
use crate::collections::{ImportInput, Imported, new_document};

/// Whether what is to be imported names a version of OpenAPI or AsyncAPI.
pub(crate) fn is_definition(context: &Context, input: &ImportInput) -> bool {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)(^|["'])(openapi|swagger|asyncapi)["']?\s*:\s*["']?[23]\.[0-9]"#)
            .expect("the pattern is valid")
    });
    let from_file = || read_text(&locate(context, input.path.as_deref()?).ok()?).ok();
    input
        .text
        .clone()
        .or_else(from_file)
        .is_some_and(|text| !text.trim_start().starts_with("curl") && VERSION.is_match(&text))
}

/// The definition itself goes to `specs/`, where contract checks and generated tests find it.
pub(crate) fn import_definition(context: &Context, input: &ImportInput) -> Result<Imported> {
    let workspace = context.workspace()?;
    let Source { document, path: spec, copies: mut changes } = match &input.text {
        Some(text) => Source::from_text(workspace, text)?,
        None => Source::read(context, input.path.as_deref().unwrap_or_default())?,
    };
    let mut imported = Imported { name: document.title(), path: spec.clone(), ..Imported::default() };
    if document.is_asyncapi() {
        let environment = Events::read(&document)?.environment();
        changes.extend(add_environment(workspace, &environment)?);
        imported.environment = Some(environment.id);
    } else {
        let collection = to_collection(&Api::read(document)?)?;
        let name = input.name.clone().filter(|name| !name.trim().is_empty()).unwrap_or(collection.name);
        let saved = new_document(workspace, Collection { name, ..collection })?;
        imported.requests = saved.value.requests().count();
        changes.push(saved.change()?);
        (imported.name, imported.path, imported.collection) =
            (saved.value.name, saved.path, Some(saved.value.id));
    }
    imported
        .notes
        .push(format!("The definition is {spec}; `testpion tests-from-spec {spec}` writes tests for it"));
    if !input.dry_run {
        imported.commit = Some(workspace.commit(&format!("Import {}", imported.name), changes)?);
    }
    Ok(imported)
}

/// Nothing when the workspace has that environment already.
pub(super) fn add_environment(workspace: &Workspace, environment: &Environment) -> Result<Option<Change>> {
    let path = format!("environments/{}.json", environment.id);
    let is_new = workspace.environment(&environment.name).is_err() && !workspace.exists(&path);
    is_new.then(|| Document::new(path, environment.clone()).change()).transpose()
}
