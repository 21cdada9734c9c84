//! Protocols other than plain HTTP: asks a server what it offers, and tries one step.

mod mcp;

pub use mcp::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_format::collection::{Collection, Item};
use testpion_format::result::TestResult;
use testpion_format::step::read_keys;
use testpion_format::{Error, Map, Result, Value, template};
use testpion_protocols::graphql::schema::INTROSPECTION_QUERY;
pub use testpion_protocols::graphql::schema::{Field, Schema};
use testpion_runner::collection::CollectionRun;
use testpion_runner::{Control, RunEvent};

use crate::run::EnvironmentPlan;
use crate::{Context, Registered, Surface, operations};

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    vec![
        Registered::of::<IntrospectGraphQl>(),
        Registered::of::<ListGrpcMethods>(),
        Registered::of::<ListMcpServers>(),
        Registered::of::<ListMcpTools>(),
    ]
}

operations! {
    /// Asks a GraphQL server for its types, fields and arguments.
    IntrospectGraphQl: Network, self::graphql_schema(ServerInput) -> Schema;

    /// Lists the methods of a gRPC server, from .proto files or by reflection, each with an example request.
    ListGrpcMethods: Network, self::grpc_methods(ServerInput) -> Vec<GrpcMethod>;
}

/// What one step gave.
#[derive(Clone, Debug, Serialize)]
pub struct Tried {
    pub result: TestResult,
    /// The whole body. Only the window gets it unmasked.
    pub body: String,
}

/// Runs one step with no record. A step that could not be carried out is an error; one that failed is not.
fn try_step(context: &Context, mut draft: EnvironmentPlan, keys: Value) -> Result<Tried> {
    let type_name = keys["type"].as_str().unwrap_or_default();
    let item = Item::of_step(type_name, type_name, read_keys(&keys)?);
    let collection = Collection { items: vec![item], ..Collection::default() };
    let masker = draft.plan.masker.clone();
    draft.plan.workload =
        CollectionRun { collection, folder: context.root(), is_lone: true, ..CollectionRun::default() }
            .into();
    draft.plan.keep_live = true;
    let mut finished = None;
    testpion_runner::run(draft.plan, &Control::with_cancel(context.cancel.clone()), &mut |event| {
        if let RunEvent::Finished { result, live } = event {
            finished = Some((*result, live.and_then(|live| live.subject)));
        }
    })?;
    let (result, subject) = finished.ok_or_else(Error::cancelled)?;
    if let Some(error) = result.error {
        return Err(match result.metadata.unresolved_variables.first() {
            Some(name) => template::unresolved(name, &[]).hint("choose an environment that sets it"),
            None => Error { location: None, ..error },
        });
    }
    let body = subject.ok_or_else(Error::cancelled)?.body.text().into_owned();
    Ok(Tried {
        result,
        body: if context.surface == Surface::App { body } else { masker.text(&body).into_owned() },
    })
}

/// The body of a step that must pass, as `T`.
fn ask<T: serde::de::DeserializeOwned>(
    context: &Context,
    draft: EnvironmentPlan,
    keys: Value,
    field: &str,
) -> Result<T> {
    let Tried { result, body } = try_step(context, draft, keys)?;
    if result.status.is_failure() {
        return Err(Error::config(result.problem().unwrap_or_default()));
    }
    let mut body: Map = serde_json::from_str(&body).unwrap_or_default();
    read_keys(&body.remove(field).unwrap_or_default())
}

/// How to reach a GraphQL or gRPC server that is to be asked what it offers.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ServerInput {
    /// The keys of a step that reach the server, such as `url` or `target`, `headers`, `auth` and `protos`.
    pub request: Map,
    /// The name of the environment whose variables apply.
    pub environment: Option<String>,
    /// More variables, below the environment's: those of a collection.
    pub variables: Map,
}

impl ServerInput {
    /// Of the request, only what says how to reach the server is kept.
    fn into_step(mut self, context: &Context, own: Value) -> Result<(EnvironmentPlan, Value)> {
        const REACH: &[&str] = &[
            "url", "endpoint", "target", "address", "headers", "metadata", "auth", "settings", "tls",
            "protos", "proto",
        ];
        let mut draft = EnvironmentPlan::new(context, self.environment.as_deref())?;
        draft.hide_sensitive(&self.variables);
        draft.plan.variables.collection = self.variables;
        self.request.retain(|key, _| REACH.contains(&key.as_str()));
        self.request.extend(own.as_object().cloned().unwrap_or_default());
        Ok((draft, self.request.into()))
    }
}

fn graphql_schema(context: &Context, input: ServerInput) -> Result<Schema> {
    let (draft, keys) =
        input.into_step(context, json!({ "type": "graphql", "query": INTROSPECTION_QUERY }))?;
    let Tried { result, body } = try_step(context, draft, keys)?;
    let status = result.response().map_or(0, |response| response.status);
    Schema::from_response(&body.parse().unwrap_or_default())
        .map_err(|error| error.context(format!("status {status}")))
}

/// A method that a server offers, with a request to start from.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GrpcMethod {
    /// As a step's `method` takes it.
    pub method: String,
    pub client_streaming: bool,
    pub server_streaming: bool,
    /// The request with each field at its default.
    pub example: Value,
}

fn grpc_methods(context: &Context, input: ServerInput) -> Result<Vec<GrpcMethod>> {
    let (draft, keys) = input.into_step(context, json!({ "type": "grpc" }))?;
    ask(context, draft, keys, "methods")
}
