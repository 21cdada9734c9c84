//! What was sent from the request editor: one masked file for each exchange, on this computer only.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::collection::{Edit, Example, ExampleRequest, Ids, Item};
use testpion_format::result::TestResult;
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, Result};
use testpion_operation::Context;
use testpion_store::{ContentHash, Workspace, is_plain_id, new_id};

use crate::editing::{EditInput, Edited, edit_collection};
use crate::saved::load;

const FOLDER: &str = "history.v1";
const MOST_FOR_A_REQUEST: usize = 25;
const MOST_IN_ALL: usize = 2000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HistoryEntry {
    /// Ends with a hash of the request's identity, so that its entries are found by name.
    pub id: String,
    pub at: Timestamp,
    /// The ids of the saved request; empty for one that was never saved.
    pub collection: String,
    pub item: String,
    pub environment: Option<String>,
    /// The request as it was written, where that is not what was saved. Credentials are taken out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft: Option<Item>,
    pub result: TestResult,
}

fn suffix(collection: &str, item: &str) -> String {
    format!("-{}", &ContentHash::of(format!("{collection}\n{item}")).as_str()[..12])
}

/// Oldest first.
fn ids(workspace: &Workspace, suffix: &str) -> Result<Vec<String>> {
    let paths = workspace.list(&format!(".local/{FOLDER}"), &format!("{suffix}.json"))?;
    Ok(paths
        .iter()
        .filter_map(|path| path.rsplit('/').next()?.strip_suffix(".json"))
        .map(str::to_owned)
        .collect())
}

fn file(id: &str) -> String {
    format!("{FOLDER}/{id}.json")
}

impl HistoryEntry {
    /// Gives the entry its id, writes it, and drops the oldest ones past the limits.
    pub fn record(&mut self, workspace: &Workspace) -> Result<()> {
        let suffix = suffix(&self.collection, &self.item);
        self.id = new_id("sent") + suffix.as_str();
        workspace.write_local(&file(&self.id), self)?;
        let all = ids(workspace, "")?;
        // Requests that were never saved share one suffix, so only the limit for all holds them.
        let most = if self.item.is_empty() { MOST_IN_ALL } else { MOST_FOR_A_REQUEST };
        let of_request = all.iter().rev().filter(|id| id.ends_with(&suffix)).skip(most);
        of_request
            .chain(all.iter().rev().skip(MOST_IN_ALL))
            .try_for_each(|id| workspace.remove_local(&file(id)))
    }
}

pub fn history_entry(workspace: &Workspace, id: &str) -> Result<HistoryEntry> {
    let entry = is_plain_id(id).then(|| workspace.read_local(&file(id))).transpose()?.flatten();
    entry.ok_or_else(|| Error::not_found(format!("the history has no entry `{id}`")))
}

/// Newest first. An entry that cannot be read is passed over.
pub(super) fn entries(
    workspace: &Workspace,
    request: Option<(&str, &str)>,
    limit: usize,
) -> Result<Vec<HistoryEntry>> {
    let ids =
        ids(workspace, &request.map(|(collection, item)| suffix(collection, item)).unwrap_or_default())?;
    Ok(ids.iter().rev().filter_map(|id| history_entry(workspace, id).ok()).take(limit).collect())
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HistoryInput {
    /// The collection's id. Leave out both ids for everything that was sent.
    pub collection: Option<String>,
    /// The request's id.
    pub item: Option<String>,
    /// Default: 25.
    pub limit: Option<usize>,
}

impl HistoryInput {
    fn request(&self) -> Result<Option<(&str, &str)>> {
        match (&self.collection, &self.item) {
            (Some(collection), Some(item)) => Ok(Some((collection, item))),
            (None, None) => Ok(None),
            _ => Err(Error::config("give both the collection's id and the request's, or neither")),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct History {
    /// Newest first.
    pub entries: Vec<HistoryEntry>,
}

pub fn request_history(context: &Context, input: HistoryInput) -> Result<History> {
    Ok(History {
        entries: entries(context.workspace()?, input.request()?, input.limit.unwrap_or(MOST_FOR_A_REQUEST))?,
    })
}

pub fn clear_history(context: &Context, input: HistoryInput) -> Result<usize> {
    let workspace = context.workspace()?;
    let ids = ids(
        workspace,
        &input.request()?.map(|(collection, item)| suffix(collection, item)).unwrap_or_default(),
    )?;
    ids.iter().try_for_each(|id| workspace.remove_local(&file(id))).map(|()| ids.len())
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ExampleInput {
    /// The id of the history entry whose response is saved.
    pub history: String,
    /// Default: the status, such as "200 OK".
    pub name: Option<String>,
}

pub fn save_example(context: &Context, input: ExampleInput) -> Result<Edited> {
    let workspace = context.workspace()?;
    let sent = history_entry(workspace, &input.history)?;
    if sent.item.is_empty() {
        return Err(Error::config(
            "save the request and send it again: an example belongs to a saved request",
        ));
    }
    let mut item = Box::new(load(workspace, &sent.collection)?.value.find(&sent.item)?.item.clone());
    let mut example = example(&sent.result)?;
    example.name = input.name.filter(|name| !name.trim().is_empty()).unwrap_or(example.name);
    example.id = item.examples.iter().map(|other| other.id.clone()).collect::<Ids>().claim(&example.name);
    item.examples.push(example);
    edit_collection(context, EditInput { collection: sent.collection, edit: Edit::Save { item, base: None } })
}

fn example(result: &TestResult) -> Result<Example> {
    const OF_ONE_EXCHANGE: [&str; 7] = [
        "date",
        "connection",
        "keep-alive",
        "content-length",
        "content-encoding",
        "transfer-encoding",
        "set-cookie",
    ];
    let (exchange, response) = result
        .exchange
        .as_ref()
        .zip(result.response())
        .ok_or_else(|| Error::config("there is no response to save"))?;
    let body = response.body.clone().unwrap_or_default();
    if body.cut || body.binary {
        return Err(Error::limit("only a text response of at most 256 KB can be saved as an example"));
    }
    let status_text = http::StatusCode::from_u16(response.status)
        .ok()
        .and_then(|status| status.canonical_reason())
        .unwrap_or_default();
    let headers =
        response.headers.iter().filter(|(name, _)| !OF_ONE_EXCHANGE.contains(&name.to_lowercase().as_str()));
    let request = &exchange.request;
    Ok(Example {
        id: String::new(),
        name: format!("{} {status_text}", response.status).trim().to_owned(),
        status: response.status,
        status_text: status_text.to_owned(),
        headers: headers.map(|(name, value)| KeyValue::new(name, value)).collect(),
        body: body.text,
        request: Some(ExampleRequest {
            method: request.method.clone(),
            url: request.url.clone(),
            body: request.body.clone().unwrap_or_default().text,
            ..ExampleRequest::default()
        }),
    })
}
