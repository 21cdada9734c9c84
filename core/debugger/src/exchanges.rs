//! Listing and reading a capture's exchanges, and keeping one as an example.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_collections::editing::{Edited, new_document};
use testpion_collections::saved::load_all;
use testpion_convert::credentials::take_from_collection;
use testpion_format::collection::{Collection, Edit, Example, Item};
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, Result, result};
use testpion_operation::{Context, next_offset};
use testpion_privacy::is_sensitive_name;
use testpion_proxy::{Row, RowFilter};
use testpion_store::Owner;
use testpion_workspace::environments::store_secrets;

use crate::Session;
use crate::session::CaptureName;

const PAGE: usize = 50;
const LONGEST_PAGE: usize = 500;
const EXAMPLES_COLLECTION: &str = "Recorded";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListInput {
    /// The path of a HAR file. Default: the latest capture.
    pub capture: Option<String>,
    /// Words that must all hold: a method, a status such as `404` or `5xx`, or a part of the URL.
    pub filter: String,
    pub offset: usize,
    /// Default: 50.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub capture: String,
    pub total: usize,
    pub exchanges: Vec<Row>,
    pub next_offset: Option<usize>,
}

pub fn debugger_exchanges(context: &Context, input: ListInput) -> Result<Page> {
    let session = Session::find(context, &CaptureName { capture: input.capture })?;
    let (filter, limit) = (RowFilter::new(&input.filter), input.limit.unwrap_or(PAGE).min(LONGEST_PAGE));
    let (total, mut exchanges): (_, Vec<Row>) = session.capture.rows(|rows| {
        let matching = || rows.iter().filter(|row| filter.matches(row));
        (matching().count(), matching().skip(input.offset).take(limit).cloned().collect())
    });
    let masker = session.capture.masker();
    for row in &mut exchanges {
        row.url = masker.text(&row.url).into();
    }
    Ok(Page {
        capture: session.name.clone(),
        total,
        exchanges,
        next_offset: next_offset(input.offset, limit, total),
    })
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ExchangeId {
    /// The path of a HAR file. Default: the latest capture.
    #[serde(default)]
    pub capture: Option<String>,
    /// As the list gives it.
    pub id: usize,
}

impl ExchangeId {
    pub(crate) fn session(&self, context: &Context) -> Result<std::sync::Arc<Session>> {
        Session::find(context, &CaptureName { capture: self.capture.clone() })
    }
}

/// One exchange, masked.
#[derive(Clone, Debug, Serialize)]
pub struct Shown {
    pub id: usize,
    pub exchange: result::Exchange,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The rules that acted on it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
}

pub fn debugger_exchange(context: &Context, input: ExchangeId) -> Result<Shown> {
    let masked = input.session(context)?.capture.masked(input.id)?;
    Ok(Shown { id: input.id, exchange: masked.to_recorded(), error: masked.error, rules: masked.rules })
}

/// Adds the request, with its response as an example, to the collection Recorded.
pub fn save_exchange_as_example(context: &Context, input: ExchangeId) -> Result<Edited> {
    let (workspace, session) = (context.workspace()?, input.session(context)?);
    let (sent, masked) = (session.capture.unmasked(input.id)?.request, session.capture.masked(input.id)?);
    let response = masked.response.ok_or_else(|| Error::config("this request got no response to keep"))?;
    let is_of_encoding = |name: &str| {
        ["content-length", "content-encoding", "transfer-encoding"].contains(&&*name.to_lowercase())
    };
    let headers = response.headers.iter().filter(|(name, _)| !is_of_encoding(name));
    let example = Example {
        id: "recorded".into(),
        name: "Recorded".into(),
        status: response.status,
        headers: headers.map(|(name, value)| KeyValue::new(name, value)).collect(),
        body: response.body.text().unwrap_or_default().to_owned(),
        ..Example::default()
    };
    let name = format!("{} {}", sent.method, masked.request.path());
    let item = Item { examples: vec![example], ..Item::request(&name, sent.to_written()) };
    let existing =
        load_all(workspace)?.list.into_iter().find(|found| found.value.name == EXAMPLES_COLLECTION);
    let mut document =
        existing.map_or_else(|| new_document(workspace, Collection::new(EXAMPLES_COLLECTION)), Ok)?;
    let collection = &mut document.value;
    let item = collection.apply(Edit::Add { parent: None, index: None, item: Box::new(item) })?;
    let secrets = take_from_collection(collection, item.as_deref(), is_sensitive_name);
    if let Some(request) = item.as_deref().and_then(|id| collection.item_mut(id)?.http_mut()) {
        // A credential that stands under no telling name.
        let mut written = serde_json::json!(request);
        session.capture.masker().value(&mut written);
        *request = testpion_format::step::read_keys(&written)?;
    }
    let commit = workspace.commit(&format!("Save {name} as an example"), [document.change()?])?;
    for notice in store_secrets(workspace, Owner::Collection(&document.value.id), secrets)? {
        context.warn(notice);
    }
    Ok(Edited { commit, collection: document.value.id, item })
}
