//! The saved requests and the operations of definitions that can be added to a flow.

use testpion_contracts::source::Source;
use testpion_convert::openapi::{Api, to_collection};
use testpion_format::collection::{Collection, Item};
use testpion_format::definition::Definition;
use testpion_format::{Error, Result, file};

use crate::Context;
use crate::collections::{SaveAsTest, SaveTestInput, item_ref, load_all};

/// A saved request or a definition's operation, as Add block lists it.
pub struct StepSource {
    pub name: String,
    /// Its method, address and origin, to search by.
    pub detail: String,
    /// For `FlowEdit::AddFromCollection`.
    pub reference: String,
}

fn as_collection(context: &Context, spec: &str) -> Result<Collection> {
    let source = Source::file(context, spec)?;
    to_collection(&Api::read(Definition::load(spec, &|path| source.read(path))?)?)
}

/// Such as "GET /pets/:id".
fn route(item: &Item) -> String {
    item.http()
        .map(|request| format!("{} {}", request.method, request.url.trim_start_matches("{{baseUrl}}")))
        .unwrap_or_default()
}

/// A file that cannot be read is passed over: Problems names it.
pub fn step_sources(context: &Context) -> Result<Vec<StepSource>> {
    let workspace = context.workspace()?;
    let source = |item: &Item, origin: &str, reference| StepSource {
        name: item.name.clone(),
        detail: format!("{} · {origin}", route(item)),
        reference,
    };
    let mut sources = Vec::new();
    for collection in load_all(workspace)?.list.into_iter().map(|document| document.value) {
        sources.extend(collection.requests().map(|entry| {
            source(entry.item, &collection.name, item_ref(&collection, entry.item).to_string())
        }));
    }
    for spec in workspace.list("specs", "")?.into_iter().filter(|path| file::is_test_file(path)) {
        let Ok(collection) = as_collection(context, &spec) else { continue };
        sources.extend(
            collection
                .requests()
                .map(|entry| source(entry.item, &spec, format!("{spec}#{}", route(entry.item)))),
        );
    }
    Ok(sources)
}

/// The text of a test file with the steps that `reference` stands for.
pub(super) fn steps_of(context: &Context, reference: String) -> Result<String> {
    let mut input = SaveTestInput { dry_run: true, ..SaveTestInput::default() };
    if let Some((spec, wanted)) = reference.split_once('#').filter(|(spec, _)| spec.starts_with("specs/")) {
        let collection = as_collection(context, spec)?;
        let entry = collection.requests().find(|entry| route(entry.item) == wanted);
        let entry = entry.ok_or_else(|| Error::not_found(format!("{spec} has no operation {wanted}")))?;
        let mut item = entry.item.clone();
        if let Some(request) = item.http_mut().filter(|request| request.auth == Default::default()) {
            request.auth = entry.inherited_auth(&collection).clone();
        }
        input.draft = Some(Box::new(item));
    } else {
        input.reference = Some(reference.into());
    }
    Ok(context.call::<SaveAsTest>(input)?.text.unwrap_or_default())
}
