//! One request from the editor: sending it, its variables, and its code in other languages.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_collections::snippets::{self, Language};
use testpion_convert::Notes;
use testpion_convert::credentials::take_from_collection;
use testpion_format::collection::{Collection, Item, typed_value};
use testpion_format::duration::Millis;
use testpion_format::result::TestResult;
use testpion_format::step::block::Scope;
use testpion_format::step::read_keys;
use testpion_format::template::{self, Variable, Variables};
use testpion_format::{Error, ErrorKind, Remedy, Result, Value};
use testpion_http::Tap;
use testpion_privacy::{Masker, is_sensitive_name};
use testpion_runner::collection::CollectionRun;
use testpion_runner::{Control, Live, Plan, RunEvent, Workload};

use super::{Found, HistoryEntry, cookies, running};
use crate::protocols::ServerInput;
use crate::run::EnvironmentPlan;
use crate::{Context, Effect, Operation, Surface, to_json};
use testpion_collections::save_test::with_draft;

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

pub struct SendRequest;

impl Operation for SendRequest {
    const NAME: &'static str = "send_request";
    const DESCRIPTION: &'static str = "Send one saved request or a draft, with the auth, variables and scripts that it inherits. Returns the masked exchange and its checks.";
    const EFFECT: Effect = Effect::Network;
    type Input = SendInput;
    type Output = Sent;

    fn run(context: &Context, input: SendInput) -> Result<Sent> {
        send(context, input, None)
    }
}

/// The timeout of a connection that a person holds open, which then lasts an hour.
const LONGEST_CONNECTION: Millis = Millis(4_000_000);

/// A request, and the line on which the window watches it.
#[derive(Deserialize, JsonSchema)]
pub struct WatchInput {
    pub request: SendInput,
    #[serde(skip)]
    pub tap: Option<Tap>,
}

fn watch_request(context: &Context, input: WatchInput) -> Result<Sent> {
    send(context, input.request, input.tap)
}

crate::operations! {
    /// Send a request, with its messages told as they come.
    WatchRequest: Network, self::watch_request(WatchInput) -> Sent;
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

fn find(context: &Context, input: &SendInput) -> Result<Found> {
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

#[derive(Clone, Debug, Serialize)]
pub struct ScopedVariable {
    pub name: String,
    /// Nothing for a secret.
    pub value: Option<String>,
    /// `global`, `workspace`, `collection`, `environment`, `folder` or `request`.
    pub scope: &'static str,
}

/// The variables that a request would be sent with, each from the scope that wins.
struct Known {
    values: IndexMap<String, (Value, &'static str)>,
    masker: Masker,
}

impl Known {
    fn of(context: &Context, found: &Found, environment: Option<&str>) -> Result<Self> {
        let mut draft = EnvironmentPlan::new(context, environment)?;
        let own = &found.document.value;
        let collection =
            draft.resolve(context, testpion_store::Owner::Collection(&own.id), &own.variables)?;
        let Plan { variables, masker, .. } = draft.plan;
        let scopes = [
            (variables.global, "global"),
            (variables.workspace, "workspace"),
            (collection, "collection"),
            (variables.environment, "environment"),
        ];
        let mut values: IndexMap<_, _> = scopes
            .into_iter()
            .flat_map(|(values, scope)| values.into_iter().map(move |(name, value)| (name, (value, scope))))
            .collect();
        for item in found.entry().iter().flat_map(|entry| entry.chain()) {
            let scope = if item.is_folder() { "folder" } else { "request" };
            values.extend(
                item.variables
                    .enabled()
                    .map(|variable| (variable.key.clone(), (typed_value(variable), scope))),
            );
        }
        Ok(Self { values, masker })
    }
}

impl Variables for Known {
    fn get(&self, name: &str) -> Option<Variable<'_>> {
        self.values.get(name).map(|(value, _)| Variable { value: Cow::Borrowed(value), nests: true })
    }

    fn names(&self) -> Vec<String> {
        self.values.keys().cloned().collect()
    }

    fn unresolved(&self, _: &str) -> Result<()> {
        Ok(())
    }
}

/// What reaches a request's server, with the auth and the variables that the request would be sent with.
pub fn server_input(context: &Context, input: &SendInput) -> Result<ServerInput> {
    let found = find(context, input)?;
    let entry = found.entry().ok_or_else(|| Error::config("name a request"))?;
    let known = Known::of(context, &found, input.environment.as_deref())?;
    let own = known
        .values
        .into_iter()
        .filter(|(_, (_, scope))| ["collection", "folder", "request"].contains(scope));
    Ok(ServerInput {
        request: entry.item.step_keys(entry.inherited_auth(&found.document.value)),
        environment: input.environment.clone(),
        variables: own.map(|(name, (value, _))| (name, value)).collect(),
    })
}

pub struct VariablesInScope;

impl Operation for VariablesInScope {
    const NAME: &'static str = "variables_in_scope";
    const DESCRIPTION: &'static str =
        "The variables that a collection, folder or request sees, with their scopes.";
    const EFFECT: Effect = Effect::Read;
    type Input = SendInput;
    type Output = Vec<ScopedVariable>;

    fn run(context: &Context, input: SendInput) -> Result<Vec<ScopedVariable>> {
        let Known { values, masker } =
            Known::of(context, &find(context, &input)?, input.environment.as_deref())?;
        let scoped = |(name, (value, scope)): (String, (Value, _))| {
            let value = Some(template::display(&value).into_owned());
            ScopedVariable {
                value: value.filter(|text| !masker.is_sensitive_name(&name) && !masker.holds_secret(text)),
                name,
                scope,
            }
        };
        Ok(values.into_iter().map(scoped).collect())
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct CopyInput {
    pub request: SendInput,
    pub language: Language,
}

#[derive(Clone, Debug, Serialize)]
pub struct RequestCode {
    /// Holds the real credentials: it is for the user's clipboard.
    pub code: String,
    /// What the code lacks.
    pub notes: Vec<String>,
}

pub struct CopyAsCode;

impl Operation for CopyAsCode {
    const NAME: &'static str = "copy_as_code";
    const DESCRIPTION: &'static str = "A request as a curl command or as code, with its variables filled in.";
    const EFFECT: Effect = Effect::Read;
    type Input = CopyInput;
    type Output = RequestCode;

    fn run(context: &Context, CopyInput { request: input, language }: CopyInput) -> Result<RequestCode> {
        let found = find(context, &input)?;
        let collection = &found.document.value;
        let entry = found.entry().ok_or_else(|| Error::config("name a request"))?;
        let mut keys = Value::from(entry.item.step_keys(entry.inherited_auth(collection)));
        match entry.item.kind() {
            "http" => {}
            "graphql" => keys = graphql_over_http(&keys),
            other => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("only an HTTP or GraphQL request can be copied as {language}, not a {other} one"),
                ));
            }
        }
        let keys = template::value(&keys, &Known::of(context, &found, input.environment.as_deref())?)?;
        let mut notes = Notes::default();
        for name in template::names(&keys.to_string()) {
            notes.add(name, "These variables have no value");
        }
        let scripts =
            entry.chain().map(|item| &item.pre_request_script).chain([&collection.pre_request_script]);
        if scripts.into_iter().any(|script| !script.trim().is_empty()) {
            notes.add("", "What the pre-request scripts do is not in the code");
        }
        let code = snippets::write(&read_keys(&keys)?, language, &mut notes)?;
        Ok(RequestCode { code, notes: notes.into_lines() })
    }
}

fn graphql_over_http(keys: &Value) -> Value {
    let either = |first: &str, second: &str| keys.get(first).unwrap_or(&keys[second]);
    let variables = either("variables", "graphqlVariables");
    let variables =
        variables.as_str().map_or_else(|| variables.clone(), |text| text.parse().unwrap_or_default());
    let mut body =
        json!({"query": keys["query"], "variables": variables, "operationName": keys["operationName"]});
    if let Some(body) = body.as_object_mut() {
        body.retain(|_, value| !value.is_null() && value != "");
    }
    json!({"method": "POST", "url": either("endpoint", "url"), "headers": keys["headers"], "auth": keys["auth"], "body": body})
}
