//! Sending one request from the editor.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_collections::save_test::with_draft;
use testpion_convert::credentials::take_from_collection;
use testpion_format::collection::{Collection, Item};
use testpion_format::duration::Millis;
use testpion_format::result::TestResult;
use testpion_format::step::block::Scope;
use testpion_format::{Error, ErrorKind, Remedy, Result};
use testpion_http::Tap;
use testpion_privacy::{Masker, is_sensitive_name};
use testpion_runner::collection::CollectionRun;
use testpion_runner::{Control, Live, Plan, RunEvent, Workload};

use super::{Found, HistoryEntry, cookies, running};
use crate::run::EnvironmentPlan;
use crate::{Context, Surface, operations, to_json};

operations! {
    /// Send one saved request or a draft, with the auth, variables and scripts that it inherits. Returns the
    /// masked exchange and its checks.
    SendRequest: Network, self::send_request(SendInput) -> Sent;

    /// Send a request, with its messages told as they come.
    WatchRequest: Network, self::watch_request(WatchInput) -> Sent;
}

/// A request as the editor has it: saved, changed or saved nowhere, in an environment.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SendInput {
    /// The collection's name or id.
    pub collection: Option<String>,
    /// The saved request's name, path or id.
    pub request: Option<String>,
    /// Unsaved changes to that request, or a request that is saved nowhere.
    pub draft: Option<Box<Item>>,
    /// The environment's name or id.
    pub environment: Option<String>,
}

/// What one send gave.
#[derive(Serialize)]
pub struct Sent {
    /// Masked.
    pub result: TestResult,
    /// The id of its entry in the history, unless that could not be written.
    pub history: Option<String>,
    /// The exchange and the whole response, unmasked, in the window only.
    #[serde(skip)]
    pub live: Option<Live>,
}

fn send_request(context: &Context, input: SendInput) -> Result<Sent> {
    send(context, input, None)
}

/// The timeout of a connection that a person holds open, which then lasts an hour.
const LONGEST_CONNECTION: Millis = Millis(4_000_000);

/// A request, and the line on which the window watches it.
pub struct WatchInput {
    pub request: SendInput,
    pub tap: Option<Tap>,
}

fn watch_request(context: &Context, input: WatchInput) -> Result<Sent> {
    send(context, input.request, input.tap)
}

fn send(context: &Context, input: SendInput, tap: Option<Tap>) -> Result<Sent> {
    let workspace = context.workspace()?;
    let Found { document, item } = find(context, &input)?;
    let item = item
        .and_then(|id| document.value.entry(&id))
        .map(|entry| entry.item)
        .filter(|item| !item.is_folder());
    let item =
        item.ok_or_else(|| Error::config("name a request to send, not a folder or a collection"))?.clone();
    let mut entry = HistoryEntry {
        at: jiff::Timestamp::now(),
        collection: document.value.id.clone(),
        item: if input.request.is_some() { item.id.clone() } else { String::new() },
        ..HistoryEntry::default()
    };
    let variables = document.value.variables.clone();
    let mut draft = EnvironmentPlan::new(context, input.environment.as_deref())?;
    let run = CollectionRun {
        selected: vec![item.id.clone()],
        folder: context.root(),
        is_lone: true,
        ..CollectionRun::default()
    };
    running::aim(context, document, run, &mut draft)?;
    let stays_open = tap.as_ref().is_some_and(Tap::stays_open);
    confirm(&draft.plan, &item, stays_open)?;

    let (scopes, masker, mut plan) = (draft.scopes(), draft.plan.masker.clone(), draft.plan);
    entry.environment.clone_from(&plan.environment.name);
    plan.cookies = cookies::jar(context, input.environment.clone());
    if stays_open {
        plan.timeout = Some(LONGEST_CONNECTION);
    }
    plan.http.tap = tap;
    plan.keep_live = context.surface == Surface::App;
    let mut live = None;
    let mut ending =
        testpion_runner::run(plan, &Control::with_cancel(context.cancel.clone()), &mut |event| {
            if let RunEvent::Finished { result, live: whole } = event {
                (entry.result, live) = (*result, whole.map(|whole| *whole));
            }
        })?;
    context.check_cancelled()?;
    if let Some(refusal) =
        entry.result.error.as_ref().filter(|error| error.kind == ErrorKind::NeedsConfirmation)
    {
        return Err(refusal.clone());
    }

    // With no environment chosen, what the request extracts would be forgotten before the next one is sent.
    if entry.environment.is_none() {
        for change in ending.changes.iter_mut().filter(|change| item.extract.contains_key(&change.name)) {
            change.scope = Scope::Global;
        }
    }
    entry.draft = input.draft.and_then(|_| {
        without_credentials(Collection { variables, items: vec![item], ..Collection::default() }, &masker)
    });
    let kept = if context.surface == Surface::App { scopes.keep(workspace, &ending.changes) } else { Ok(()) };
    let recorded = entry.record(workspace);
    for error in [&kept, &recorded].into_iter().filter_map(|outcome| outcome.as_ref().err()) {
        context.warn(format!("the request was sent, but not all that it left could be kept: {error}"));
    }
    Ok(Sent { history: recorded.is_ok().then_some(entry.id), result: entry.result, live })
}

pub(super) fn find(context: &Context, input: &SendInput) -> Result<Found> {
    with_draft(
        context.workspace()?,
        input.collection.as_deref(),
        input.request.as_deref(),
        input.draft.clone(),
    )
}

/// Asks before anything runs, since a script that the guard stops half-way could not be told from a broken one.
fn confirm(plan: &Plan, item: &Item, stays_open: bool) -> Result<()> {
    let Workload::Collection(run) = &plan.workload else { return Ok(()) };
    if plan.environment.is_guarded()
        && (stays_open || testpion_runner::collection::list(run).iter().any(|step| step.changes_data))
    {
        let message = format!(
            "\"{}\" may change data in {}",
            item.name,
            plan.environment.name.as_deref().unwrap_or("production")
        );
        return Err(Error::new(ErrorKind::NeedsConfirmation, message).remedy(Remedy::AllowProduction));
    }
    Ok(())
}

/// The one item of `holder`, with a variable in place of each typed credential and other secrets masked.
fn without_credentials(mut holder: Collection, masker: &Masker) -> Option<Item> {
    let id = holder.items.first()?.id.clone();
    let secrets = take_from_collection(&mut holder, Some(&id), is_sensitive_name);
    let mut item = to_json(&Item { examples: Vec::new(), ..holder.items.pop()? }).ok()?;
    masker.with(secrets.iter().map(|(_, value)| value)).value(&mut item);
    Item::deserialize(item).ok()
}
