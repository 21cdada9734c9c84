//! Save as test: a request, a history entry, a folder or a collection as a test file.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_convert::{Notes, test_file};
use testpion_format::collection::{Collection, Edit, Entry, Item};
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, Result, file_name};
use testpion_operation::{Context, ItemRef};
use testpion_runner::collection::{Given, Needs};
use testpion_store::{Change, Commit, Document, Owner, Workspace};

use crate::history;
use crate::history::{HistoryEntry, history_entry};
use crate::saved::{Found, load, resolve};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SaveTestInput {
    /// "Collection/Folder/Request", or a ref: request:c:r, folder:c:f, collection:c or history:id.
    #[serde(rename = "ref")]
    pub reference: Option<ItemRef>,
    /// In place of `ref`: the collection's name or id.
    pub collection: Option<String>,
    /// With `collection`: the name, path or id of a request or folder.
    pub request: Option<String>,
    /// Unsaved changes to that request, or a request that is in no collection.
    pub draft: Option<Box<Item>>,
    /// The name of the test file. Default: the item's.
    pub name: Option<String>,
    /// Gives the text without writing it.
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct SavedTest {
    pub path: String,
    /// How many tests the file has.
    pub tests: usize,
    #[serde(rename = "ref")]
    pub reference: ItemRef,
    /// What works otherwise in a test file.
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// Only for a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

pub fn save_test(context: &Context, input: SaveTestInput) -> Result<SavedTest> {
    let workspace = context.workspace()?;
    let sent = match &input.reference {
        Some(ItemRef::Sent(id)) => Some(history_entry(workspace, id)?),
        _ => None,
    };
    let found = match (&sent, &input.reference) {
        (Some(sent), _) => as_sent(workspace, sent)?,
        (None, Some(reference)) => resolve(workspace, reference)?,
        (None, None) => {
            with_draft(workspace, input.collection.as_deref(), input.request.as_deref(), input.draft)?
        }
    };
    let collection = &found.document.value;
    let own_name = found.entry().map_or(&collection.name, |entry| &entry.item.name);
    let name = input.name.as_ref().filter(|name| !name.trim().is_empty()).unwrap_or(own_name);
    if found.requests().next().is_none() {
        return Err(Error::config(format!("\"{own_name}\" has no requests")));
    }

    let environments =
        workspace.environments()?.list.into_iter().map(|environment| environment.value.variables);
    let defined =
        environments.chain([workspace.manifest()?.value.variables]).flat_map(|variables| variables.0);
    let defined: Vec<_> = defined.filter(|variable| variable.enabled).collect();
    let mut notes = Notes::default();
    let requests = with_prerequisites(&found, &defined, &mut notes);
    let last_status = |item: &Item| {
        let latest = || history::entries(workspace, Some((&collection.id, &item.id)), 1).ok()?.pop();
        // An error in the editor is more often a mistake than what the test should expect.
        let status = sent.clone().or_else(latest)?.result.response()?.status;
        (sent.is_some() || status < 400).then_some(status)
    };
    let source = test_file::Source {
        name,
        collection,
        requests,
        defined: defined.into_iter().map(|variable| variable.key).collect(),
        secret_name: &|key| workspace.secret_name(Owner::Collection(&collection.id), key),
        last_status: &last_status,
    };
    let text = test_file::write(&source, &mut notes);
    let path = free_test_path(workspace, name);
    let commit = (!input.dry_run)
        .then(|| workspace.commit(&format!("Save {name} as a test"), [Change::create(&path, text.as_str())]));
    Ok(SavedTest {
        reference: ItemRef::test_file(&path),
        tests: source.requests.len(),
        notes: notes.into_lines(),
        commit: commit.transpose()?,
        text: input.dry_run.then_some(text),
        path,
    })
}

/// The requests to save, and the earlier ones whose scripts set a variable that would have no value without them.
fn with_prerequisites<'a>(found: &'a Found, defined: &[KeyValue], notes: &mut Notes) -> Vec<Entry<'a>> {
    let collection = &found.document.value;
    let mut values: HashMap<&str, Given> = HashMap::new();
    for variable in defined.iter().chain(collection.variables.enabled()) {
        let given = values.entry(&variable.key).or_default();
        given.texts.push(variable.value.clone());
        given.suffices |= variable.secret || !variable.value.is_empty();
    }
    let given = |name: &str| values.get(name).cloned().unwrap_or_default();
    let all: Vec<_> = collection.requests().collect();
    let is_asked = |entry: &Entry| found.item.as_deref().is_none_or(|id| entry.is_within(id));
    let mut marked: Vec<_> = all.iter().map(is_asked).collect();
    Needs::find(collection, &all, &given).include(&mut marked);
    let requests: Vec<_> =
        all.into_iter().zip(marked).filter_map(|(entry, is_marked)| is_marked.then_some(entry)).collect();
    for added in requests.iter().filter(|entry| !is_asked(entry)) {
        notes.add(&added.item.name, "The file also has the requests that set its variables");
    }
    requests
}

fn as_sent(workspace: &Workspace, sent: &HistoryEntry) -> Result<Found> {
    let given = |id| Some(id).filter(|id: &&str| !id.is_empty());
    with_draft(workspace, given(&sent.collection), given(&sent.item), sent.draft.clone().map(Box::new))
}

/// The collection as it would be with the draft saved. Without a collection, one that holds only the draft.
pub fn with_draft(
    workspace: &Workspace,
    collection: Option<&str>,
    item: Option<&str>,
    draft: Option<Box<Item>>,
) -> Result<Found> {
    let mut document = match collection {
        Some(collection) => load(workspace, collection)?,
        None if draft.is_some() => Document::new("", Collection::default()),
        None => return Err(Error::config("name a collection and a request")),
    };
    let saved = item.map(|item| document.value.find(item).map(|entry| entry.item.id.clone())).transpose()?;
    let Some(mut item) = draft else { return Ok(Found { document, item: saved }) };
    if item.name.trim().is_empty() {
        item.name = "Request".to_owned();
    }
    let item = document.value.apply(match saved {
        Some(id) => Edit::Save { item: Box::new(Item { id, ..*item }), base: None },
        None => Edit::Add { parent: None, index: None, item },
    })?;
    Ok(Found { document, item })
}

pub fn free_test_path(workspace: &Workspace, name: &str) -> String {
    let stem = file_name::stem(name, "test");
    let numbered = (2..).map(|number| format!("tests/{stem}-{number}.yaml"));
    [format!("tests/{stem}.yaml")]
        .into_iter()
        .chain(numbered)
        .find(|path| !workspace.exists(path))
        .unwrap_or_default()
}
