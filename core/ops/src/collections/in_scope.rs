//! The variables that a request sees, each from the scope that wins.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::Serialize;
use testpion_format::collection::typed_value;
use testpion_format::template::{self, Variable, Variables};
use testpion_format::{Error, Result, Value};
use testpion_privacy::Masker;
use testpion_runner::Plan;

use super::Found;
use super::send::{SendInput, find};
use crate::protocols::ServerInput;
use crate::run::EnvironmentPlan;
use crate::{Context, operations};

operations! {
    /// The variables that a collection, folder or request sees, with their scopes.
    VariablesInScope: Read, self::variables_in_scope(SendInput) -> Vec<ScopedVariable>;
}

/// A variable as a request would see it, for completion and hover.
#[derive(Clone, Debug, Serialize)]
pub struct ScopedVariable {
    pub name: String,
    /// Nothing for a secret.
    pub value: Option<String>,
    pub scope: Origin,
}

/// Where a variable gets its value. A later one wins over an earlier one.
#[derive(Clone, Copy, Debug, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Origin {
    Global,
    Workspace,
    Collection,
    Environment,
    Folder,
    Request,
}

impl Origin {
    pub(super) fn is_in_collection(self) -> bool {
        matches!(self, Self::Collection | Self::Folder | Self::Request)
    }
}

/// The variables that a request would be sent with, each from the scope that wins.
pub(super) struct Known {
    values: IndexMap<String, (Value, Origin)>,
    masker: Masker,
}

impl Known {
    pub(super) fn of(context: &Context, found: &Found, environment: Option<&str>) -> Result<Self> {
        let mut draft = EnvironmentPlan::new(context, environment)?;
        let own = &found.document.value;
        let collection =
            draft.resolve(context, testpion_store::Owner::Collection(&own.id), &own.variables)?;
        let Plan { variables, masker, .. } = draft.plan;
        let scopes = [
            (variables.global, Origin::Global),
            (variables.workspace, Origin::Workspace),
            (collection, Origin::Collection),
            (variables.environment, Origin::Environment),
        ];
        let mut values: IndexMap<_, _> = scopes
            .into_iter()
            .flat_map(|(values, scope)| values.into_iter().map(move |(name, value)| (name, (value, scope))))
            .collect();
        for item in found.entry().iter().flat_map(|entry| entry.chain()) {
            let scope = if item.is_folder() { Origin::Folder } else { Origin::Request };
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
    let own = known.values.into_iter().filter(|(_, (_, scope))| scope.is_in_collection());
    Ok(ServerInput {
        request: entry.item.step_keys(entry.inherited_auth(&found.document.value)),
        environment: input.environment.clone(),
        variables: own.map(|(name, (value, _))| (name, value)).collect(),
    })
}

fn variables_in_scope(context: &Context, input: SendInput) -> Result<Vec<ScopedVariable>> {
    let Known { values, masker } = Known::of(context, &find(context, &input)?, input.environment.as_deref())?;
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
