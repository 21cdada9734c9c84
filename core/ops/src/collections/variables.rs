//! Changing one variable without opening the file that holds it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::collection::{Details, Edit};
use testpion_format::workspace::{KeyValue, Pairs};
use testpion_format::{Error, Result, Value};
use testpion_store::{CurrentValue, MANIFEST, Scope};

use crate::collections::{EditCollection, EditInput, SendInput, VariablesInScope, load};
use crate::environments::{EnvironmentFile, ReadManifest, SaveEnvironment, SaveManifest};
use crate::{Context, NoInput};

/// A new value for a variable, and the request from which its scope is found.
#[derive(Deserialize, JsonSchema)]
pub struct SetVariableInput {
    /// The request that uses the variable, which decides the scope.
    pub request: SendInput,
    pub name: String,
    pub value: String,
}

/// Where the value went, so that the user can be told.
#[derive(Serialize)]
pub struct VariableSet {
    /// The name of the environment, collection or folder that has it.
    pub place: String,
    pub path: String,
}

fn set_variable(
    context: &Context,
    SetVariableInput { request, name, value }: SetVariableInput,
) -> Result<VariableSet> {
    let workspace = context.workspace()?;
    let known = context.call::<VariablesInScope>(request.clone())?;
    let scope = known.iter().find(|variable| variable.name == name).map(|variable| variable.scope);
    let is_sensitive = context.masker()?.is_sensitive_name(&name);
    let set = |variables: &mut Pairs| match variables.iter_mut().rfind(|old| old.enabled && old.key == name) {
        Some(old) => old.value.clone_from(&value),
        None => variables.push(KeyValue { secret: is_sensitive, ..KeyValue::new(&name, &value) }),
    };
    let (place, path, written, notices) = match (scope, request.collection, request.environment) {
        (Some(scope), collection, _) if scope.is_in_collection() => {
            let document =
                load(workspace, &collection.ok_or_else(|| Error::config("save the request first"))?)?;
            let collection = document.value;
            let chain: Vec<_> = request.request.iter().filter_map(|id| collection.entry(id)).collect();
            let holder = chain
                .iter()
                .flat_map(|entry| entry.chain())
                .rfind(|item| item.variables.enabled().any(|old| old.key == name));
            let (place, edit) = if let Some(base) = holder {
                let mut item = Box::new(base.clone());
                set(&mut item.variables);
                (&base.name, Edit::Save { item, base: Some(Box::new(base.clone())) })
            } else {
                let mut variables = collection.variables.clone();
                set(&mut variables);
                (
                    &collection.name,
                    Edit::Details(Box::new(Details { variables: Some(variables), ..Details::default() })),
                )
            };
            context.call::<EditCollection>(EditInput { collection: collection.id.clone(), edit })?;
            (place.clone(), document.path, Scope::Collection(collection.id.clone()), Vec::new())
        }
        (Some(super::in_scope::Origin::Environment) | None, _, Some(environment)) => {
            let mut file = EnvironmentFile::from(workspace.environment(&environment)?);
            set(&mut file.environment.variables);
            let outcome = context.call::<SaveEnvironment>(file)?;
            let EnvironmentFile { path, environment, .. } = outcome.saved;
            (environment.name, path, Scope::Environment(environment.id), outcome.notices)
        }
        _ => {
            let mut file = context.call::<ReadManifest>(NoInput {})?;
            set(&mut file.manifest.variables);
            let notices = context.call::<SaveManifest>(file)?.notices;
            ("the workspace".to_owned(), MANIFEST.to_owned(), Scope::Global, notices)
        }
    };
    for notice in notices {
        context.warn(notice);
    }
    // What a script wrote would otherwise hide the new value.
    workspace.set_current_values(&written, [(name, None)])?;
    Ok(VariableSet { place, path })
}

/// A value from a response that later requests are to have.
#[derive(Deserialize, JsonSchema)]
pub struct KeepValueInput {
    /// The environment's id. Without one, the value is global.
    pub environment: Option<String>,
    pub name: String,
    pub value: Value,
    /// The name says nothing of it, but the value was masked where it came from.
    pub is_secret: bool,
}

fn keep_value(
    context: &Context,
    KeepValueInput { environment, name, value, is_secret }: KeepValueInput,
) -> Result<()> {
    let secret = is_secret || context.masker()?.is_sensitive_name(&name);
    let scope = environment.map_or(Scope::Global, Scope::Environment);
    context.workspace()?.set_current_values(&scope, [(name, Some(CurrentValue { value, secret }))])
}

crate::operations! {
    /// Save a variable's value in the scope that a request gets it from. A new one goes to the environment,
    /// or else the workspace.
    SetVariable: Write, self::set_variable(SetVariableInput) -> VariableSet;

    /// Give a variable a current value on this computer, as a script does.
    KeepValue: Write, self::keep_value(KeepValueInput) -> ();
}
