//! Writing a first suite, or integration flows, into the workspace.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_convert::asyncapi::Events;
use testpion_convert::openapi::{Generated, collection_flows, integration_suite, test_suite};
use testpion_format::Result;
use testpion_format::collection::Collection;
use testpion_format::workspace::Environment;
use testpion_store::{Change, Commit};

use super::import::add_environment;
use super::source::{Source, api_of};
use crate::{Context, collections, operations};

operations! {
    /// Write a suite from an API definition, with no model: valid, invalid and unauthorised requests for each
    /// OpenAPI operation, on records that the tests create and remove, or a test for each AsyncAPI channel.
    /// Files that exist are kept.
    GenerateTests: Write, self::generate_tests(TestsInput) -> GeneratedSuite;

    /// Write an integration flow for each kind of record of an OpenAPI definition or a collection, with no
    /// model: create, read, update, list, delete, gone. Files that exist are kept.
    GenerateFlows: Write, self::generate_flows(FlowsInput) -> GeneratedSuite;
}

/// What a generator wrote or would write, what it left as it was, and what the user must still set.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GeneratedSuite {
    /// The name for `run --suite`.
    pub suite: String,
    pub suite_path: String,
    /// In all the files, also those that were kept.
    pub tests: usize,
    pub written: Vec<String>,
    /// Files that were there already, and are unchanged.
    pub kept: Vec<String>,
    /// What the tests read and no step of theirs sets.
    pub variables: Vec<NeededVariable>,
    /// What was left out, and why.
    pub notes: Vec<String>,
    /// Absent for a dry run, and when every file was kept.
    pub commit: Option<Commit>,
}

/// A variable that the generated tests read, and the environments that set it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NeededVariable {
    pub name: String,
    /// The environments that have it, or `workspace`. Empty when it is still to be set.
    pub set_in: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TestsInput {
    /// An OpenAPI or AsyncAPI file, such as specs/clinic.yaml.
    pub spec: String,
    /// Of the folder under tests/ and of the suite. Default: the file's.
    pub name: Option<String>,
    /// Says what would be written without writing it.
    pub dry_run: bool,
}

fn generate_tests(context: &Context, input: TestsInput) -> Result<GeneratedSuite> {
    let source = Source::read(context, &input.spec)?;
    let name = input.name.unwrap_or_else(|| source.name());
    let (generated, servers) = if source.document.is_asyncapi() {
        let events = Events::read(&source.document)?;
        (events.test_suite(&source.path, &name)?, Some(events.environment()))
    } else {
        (test_suite(&api_of(context, &input.spec, source.document)?, &source.path, &name)?, None)
    };
    write(context, generated, source.copies, servers, input.dry_run)
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FlowsInput {
    /// An OpenAPI file, a collection's name or id, or "Collection/Folder".
    pub source: String,
    /// Of the folder under tests/ and of the suite. Default: the source's.
    pub name: Option<String>,
    /// Says what would be written without writing it.
    pub dry_run: bool,
}

fn generate_flows(context: &Context, input: FlowsInput) -> Result<GeneratedSuite> {
    if testpion_format::file::is_yaml_or_json(&input.source) && !input.source.starts_with("collections/") {
        let source = Source::read(context, &input.source)?;
        let name = input.name.unwrap_or_else(|| source.name());
        let generated =
            integration_suite(&api_of(context, &input.source, source.document)?, &source.path, &name)?;
        return write(context, generated, source.copies, None, input.dry_run);
    }
    let found = collections::resolve(context.workspace()?, &input.source.into())?;
    let collection = &found.document.value;
    let generated =
        draft_flows(collection, found.item.as_deref(), input.name.as_deref().unwrap_or(&collection.name))?;
    write(context, generated, Vec::new(), None, input.dry_run)
}

/// The flows of a collection, or of its folder with this id, as text. Their suite is the last file.
pub fn draft_flows(collection: &Collection, folder: Option<&str>, name: &str) -> Result<Generated> {
    collection_flows(collection, folder, name)
}

fn write(
    context: &Context,
    generated: Generated,
    mut changes: Vec<Change>,
    servers: Option<Environment>,
    dry_run: bool,
) -> Result<GeneratedSuite> {
    let workspace = context.workspace()?;
    let Generated { files, suite, tests, variables, notes, .. } = generated;
    let suite_path = files.last().map(|(path, _)| path.clone()).unwrap_or_default();
    let (kept, new): (Vec<_>, Vec<_>) = files.into_iter().partition(|(path, _)| workspace.exists(path));
    changes.extend(new.into_iter().map(|(path, text)| Change::create(path, text)));

    let mut environments: Vec<Environment> =
        workspace.environments()?.list.into_iter().map(|saved| saved.value).collect();
    if let Some(servers) = servers
        && let Some(change) = add_environment(workspace, &servers)?
    {
        changes.push(change);
        environments.push(servers);
    }
    let mut owners = vec![("workspace".to_owned(), workspace.manifest()?.value.variables)];
    owners.extend(environments.into_iter().map(|environment| (environment.name, environment.variables)));
    let needed = |name: String| {
        let having =
            owners.iter().filter(|(_, variables)| variables.enabled().any(|variable| variable.key == name));
        NeededVariable { set_in: having.map(|(owner, _)| owner.clone()).collect(), name }
    };

    let written: Vec<String> = changes.iter().map(|change| change.path.clone()).collect();
    let commit = (!dry_run && !changes.is_empty())
        .then(|| workspace.commit(&format!("Generate {suite}"), changes))
        .transpose()?;
    let (kept, variables) =
        (kept.into_iter().map(|(path, _)| path).collect(), variables.into_iter().map(needed).collect());
    Ok(GeneratedSuite { suite, suite_path, tests, written, kept, variables, notes, commit })
}
