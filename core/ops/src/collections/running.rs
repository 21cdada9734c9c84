//! What a run of a collection is asked to do, and how that becomes a plan.

use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_convert::{Import, Imported};
use testpion_format::collection::{Collection, FOLDER};
use testpion_format::lenient::is_default;
use testpion_format::{Error, Map, Result};
use testpion_runner::collection::CollectionRun;
use testpion_store::{Document, Owner, relative_to};

use super::load;
use crate::run::{DataRequest, EnvironmentPlan, RunOutput, RunRequest, RunTests};
use crate::{Context, operations};
use testpion_collections::remote::Remote;
use testpion_collections::transfer::{read_file, read_variables_file};

operations! {
    /// Run a collection, or some of its folders and requests. Returns the totals, the first failures and the
    /// run's id.
    RunCollection: Network, self::run_collection(RunCollectionInput) -> RunOutput;
}

/// Recorded with the run as `RunRequest::collection`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CollectionRequest {
    /// A saved collection's name or id, or the path or URL of a Postman collection file.
    #[serde(skip_serializing_if = "is_default")]
    pub source: String,
    /// Only these folders and requests, by name, path or id.
    #[serde(skip_serializing_if = "is_default")]
    pub folders: Vec<String>,
    /// Default: one for each data row, else one.
    #[serde(skip_serializing_if = "is_default")]
    pub iterations: Option<u64>,
    /// The pause between two requests.
    #[serde(skip_serializing_if = "is_default")]
    pub delay_ms: u64,
    /// Values that replace those of the environment.
    #[serde(skip_serializing_if = "is_default")]
    pub environment_variables: Map,
    /// The path of a Postman globals file.
    #[serde(skip_serializing_if = "is_default")]
    pub globals: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub global_variables: Map,
    /// How long a request's scripts may wait. Default: five minutes.
    #[serde(skip_serializing_if = "is_default")]
    pub script_timeout_ms: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub ignore_redirects: bool,
    /// Where the paths of uploaded files start. Default: the workspace, else the current folder.
    #[serde(skip_serializing_if = "is_default")]
    pub working_dir: Option<String>,
}

impl CollectionRequest {
    pub fn of(source: impl Into<String>) -> Self {
        Self { source: source.into(), ..Self::default() }
    }

    /// A run request that asks for this and nothing else.
    pub fn into_run(self) -> RunRequest {
        RunRequest { collection: Some(self), ..RunRequest::default() }
    }
}

/// A path as a run records it starts from the root; one that a user typed may start from the current folder.
fn locate(context: &Context, path: &str) -> Result<PathBuf> {
    context.locate(&context.root().join(path).to_string_lossy()).or_else(|_| context.locate(path))
}

/// A saved collection, or a file that is converted as it is read.
pub fn open(context: &Context, source: &str) -> Result<Document<Collection>> {
    if source.contains("://") {
        return Err(
            Error::config("only run-collection reads a collection from a URL").hint("import it first")
        );
    }
    let is_path =
        [".json", ".postman_collection", ".har"].iter().any(|end| source.to_lowercase().ends_with(end));
    let workspace = context.workspace_if_any();
    if !is_path && let Some(workspace) = workspace {
        return load(workspace, source);
    }
    let full = locate(context, source)?;
    let path = relative_to(&context.root(), &full);
    if is_saved(&path)
        && let Some(saved) = workspace.and_then(|workspace| load(workspace, &path).ok())
    {
        return Ok(saved);
    }
    converted(context, path, read_file(&full)?)
}

fn converted(context: &Context, path: String, read: Imported) -> Result<Document<Collection>> {
    let Import::Collection(collection) = read.import else {
        return Err(Error::config(format!("{path} is not a collection")));
    };
    for note in &read.notes {
        context.warn(note);
    }
    Ok(Document::new(path, *collection))
}

fn is_saved(path: &str) -> bool {
    Path::new(path).parent() == Some(Path::new(FOLDER))
}

/// Gives the plan the collection's variables and, with `run`'s other options, the collection itself.
pub(super) fn aim(
    context: &Context,
    document: Document<Collection>,
    run: CollectionRun,
    planned: &mut EnvironmentPlan,
) -> Result<()> {
    let is_saved = document.hash().is_some();
    let Document { path, value: collection, .. } = document;
    let values = if is_saved {
        planned.resolve(context, Owner::Collection(&collection.id), &collection.variables)?
    } else {
        // A file that merely has the same id as a saved collection must not get its secrets.
        planned.given_values(&collection.variables)
    };
    planned.plan.variables.collection = values;
    planned.learn_usage([crate::to_json(&collection)?.to_string()]);
    planned.collection_id = is_saved.then(|| collection.id.clone());
    planned.name.clone_from(&collection.name);
    planned.files.push(path.clone().into());
    planned.plan.workload = CollectionRun { collection, file: path, ..run }.into();
    Ok(())
}

pub(crate) fn plan(
    context: &Context,
    asked: CollectionRequest,
    api_key: Option<&str>,
    planned: &mut EnvironmentPlan,
) -> Result<()> {
    if asked.iterations == Some(0) {
        return Err(Error::config("the number of iterations starts at 1"));
    }
    let document = match Remote::of(&asked.source, api_key) {
        Some(remote) => converted(context, remote.name(), remote.read(context, &planned.plan.http)?)?,
        None => open(context, &asked.source)?,
    };
    let collection = &document.value;
    let selected = asked.folders.iter().map(|wanted| Ok(collection.find(wanted)?.item.id.clone()));
    let located = |path: &Option<String>| path.as_deref().map(|path| locate(context, path)).transpose();
    let run = CollectionRun {
        selected: selected.collect::<Result<_>>()?,
        folder: located(&asked.working_dir)?.unwrap_or_else(|| context.root()),
        iterations: asked.iterations,
        delay: Duration::from_millis(asked.delay_ms),
        script_timeout: asked.script_timeout_ms.filter(|timeout| *timeout > 0).map(Duration::from_millis),
        ignore_redirects: asked.ignore_redirects,
        ..CollectionRun::default()
    };
    planned.plan.http.http1_only = document.hash().is_none();
    aim(context, document, run, planned)?;

    if let Some(remote) = asked.globals.as_deref().and_then(|written| Remote::of(written, api_key)) {
        let values = planned.given_values(&remote.read_variables(context, &planned.plan.http)?.variables);
        planned.plan.variables.global.extend(values);
    } else if let Some(path) = located(&asked.globals)? {
        let values = planned.given_values(&read_variables_file(context, &path)?.variables);
        planned.plan.variables.global.extend(values);
        planned.files.push(path);
    }
    planned.hide_sensitive(&asked.global_variables);
    planned.hide_sensitive(&asked.environment_variables);
    let variables = &mut planned.plan.variables;
    // Workspace variables are what Postman's globals become, so a value given for one must replace it.
    variables.workspace.retain(|name, _| !asked.global_variables.contains_key(name));
    variables.global.extend(asked.global_variables);
    variables.environment.extend(asked.environment_variables);
    Ok(())
}

/// The few options of a collection run that an agent needs. It becomes a [`RunRequest`].
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct RunCollectionInput {
    /// A saved collection's name or id, or the path of a Postman collection file.
    pub collection: String,
    /// Only these folders and requests, by name, path or id.
    pub folders: Vec<String>,
    /// The environment's name or id.
    pub environment: Option<String>,
    /// Variables that outrank the environment's and the files'.
    pub variables: Map,
    /// A data file with one row for each iteration.
    pub data: Option<String>,
    /// Default: one for each data row, else one.
    pub iterations: Option<u64>,
    /// Skips the remaining requests after the first failure.
    pub bail: bool,
}

fn run_collection(context: &Context, input: RunCollectionInput) -> Result<RunOutput> {
    let RunCollectionInput { collection, folders, environment, variables, data, iterations, bail } = input;
    let data = data.map(|source| DataRequest { source: Some(source), ..DataRequest::default() });
    let request = CollectionRequest { folders, iterations, ..CollectionRequest::of(collection) }.into_run();
    context.call::<RunTests>(RunRequest { environment, variables, data, bail, ..request })
}
