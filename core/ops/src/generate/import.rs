//! An OpenAPI definition as a collection, and an AsyncAPI document's servers as an environment.

use std::sync::LazyLock;

use regex::Regex;
use testpion_collections::importing;
use testpion_convert::asyncapi::Events;
use testpion_convert::openapi::{Api, to_collection};
use testpion_convert::{Import, NoFolder};
use testpion_format::Result;
use testpion_format::workspace::{Environment, KeyValue};
use testpion_store::{Change, Document, Workspace};

use super::source::{Source, locate, read_text};
use crate::collections::{ImportInput, Imported};
use crate::{Context, Surface};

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
        .is_some_and(|text| VERSION.is_match(&text) && !is_of_another_tool(&text))
}

/// An export or a curl command may hold a definition. Finding out costs a parse, so it needs a sign first.
fn is_of_another_tool(text: &str) -> bool {
    let has_sign = text.trim_start().starts_with("curl")
        || ["__export_format", ".insomnia.rest/"].iter().any(|sign| text.contains(sign));
    has_sign && testpion_convert::Source::file("", text, &NoFolder).is_known()
}

/// The definition itself goes to `specs/`, where contract checks and generated tests find it.
pub(crate) fn import_definition(context: &Context, input: &ImportInput) -> Result<Imported> {
    let workspace = context.workspace()?;
    let Source { document, path: spec, copies: mut changes } = match &input.text {
        Some(text) => Source::from_text(workspace, text)?,
        None => Source::read(context, input.path.as_deref().unwrap_or_default())?,
    };
    let mut imported = if document.is_asyncapi() {
        let environment = Events::read(&document)?.environment();
        changes.extend(add_environment(workspace, &environment)?);
        let name = document.title();
        let commit =
            (!input.dry_run).then(|| workspace.commit(&format!("Import {name}"), changes)).transpose()?;
        Imported {
            name,
            path: spec.clone(),
            environment: Some(environment.id),
            commit,
            ..Imported::default()
        }
    } else {
        let api = Api::read(document)?;
        let collection = to_collection(&api)?;
        let served = serving_environment(&api, input.path.as_deref(), &collection.name);
        let mut read = testpion_convert::Imported::new(Import::Collection(Box::new(collection)), Vec::new());
        read.environments.extend(served);
        importing::write(context, input, read, changes)?
    };
    // An update puts the definition where the first import did.
    let spec = imported.files.first().unwrap_or(&spec);
    let note = format!("The definition is {spec}; `testpion tests-from-spec {spec}` writes tests for it");
    // The window has a button for that.
    if context.surface != Surface::App {
        imported.notes.push(note);
    }
    Ok(imported)
}

/// A definition that names no host describes the server that it was fetched from.
fn serving_environment(api: &Api, source: Option<&str>, name: &str) -> Option<Environment> {
    let mut url = testpion_http::Url::parse(source?).ok()?;
    if !api.base_url().is_empty() || !url.scheme().starts_with("http") {
        return None;
    }
    url.set_username("").and(url.set_password(None)).ok()?;
    let base =
        url.join(api.servers.first().filter(|path| !path.is_empty()).map_or("/", String::as_str)).ok()?;
    let variables = [KeyValue::new("baseUrl", base.as_str().trim_end_matches('/'))].into_iter().collect();
    Some(Environment { name: name.to_owned(), variables, ..Environment::default() })
}

/// Nothing when the workspace has that environment already.
pub(super) fn add_environment(workspace: &Workspace, environment: &Environment) -> Result<Option<Change>> {
    let path = format!("environments/{}.json", environment.id);
    let is_new = workspace.environment(&environment.name).is_err() && !workspace.exists(&path);
    is_new.then(|| Document::new(path, environment.clone()).change()).transpose()
}
