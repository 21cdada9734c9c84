//! Environments, workspace variables and their secrets.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::workspace::{Environment, Manifest, Pairs};
use testpion_format::{Error, ErrorKind, Result, file_name};
use testpion_operation::{Context, Surface};
use testpion_store::{
    Change, Commit, ContentHash, Document, Owner, Scope, SecretStorage, Secrets, Workspace,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EnvironmentFile {
    /// Empty for one that is not saved yet.
    pub path: String,
    /// Of the file as it was read.
    pub hash: Option<ContentHash>,
    pub environment: Environment,
}

impl From<Document<Environment>> for EnvironmentFile {
    fn from(document: Document<Environment>) -> Self {
        Self { hash: document.hash().cloned(), path: document.path, environment: document.value }
    }
}

impl EnvironmentFile {
    pub fn unsaved(name: impl Into<String>) -> Self {
        Self {
            path: String::new(),
            hash: None,
            environment: Environment { name: name.into(), ..Default::default() },
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct EnvironmentList {
    pub environments: Vec<EnvironmentFile>,
    /// The files that cannot be read.
    pub broken: Vec<Error>,
}

pub fn list_environments(context: &Context) -> Result<EnvironmentList> {
    let found = context.workspace()?.environments()?;
    let mut environments: Vec<EnvironmentFile> = found.list.into_iter().map(Into::into).collect();
    if context.surface == Surface::Mcp {
        let variables = environments.iter_mut().flat_map(|file| file.environment.variables.iter_mut());
        for variable in variables.filter(|variable| variable.secret) {
            variable.value.clear();
        }
    }
    Ok(EnvironmentList { environments, broken: found.broken })
}

#[derive(Clone, Debug, Serialize)]
pub struct SavedVariables<T> {
    /// As it is on disk now, with the secret values empty.
    pub saved: T,
    pub change: String,
    /// One for each secret that will not outlast the app, for want of a keychain.
    pub notices: Vec<String>,
}

/// A secret variable's value, when not empty, goes to the keychain and never to the file.
pub fn save_environment(
    context: &Context,
    EnvironmentFile { path, hash, mut environment }: EnvironmentFile,
) -> Result<SavedVariables<EnvironmentFile>> {
    let workspace = context.workspace()?;
    environment.name = environment.name.trim().to_owned();
    let others: Vec<_> =
        workspace.environments()?.list.into_iter().filter(|other| other.path != path).collect();
    if environment.name.is_empty() {
        return Err(Error::config("an environment needs a name"));
    }
    if others.iter().any(|other| other.value.name == environment.name) {
        return Err(Error::new(
            ErrorKind::Conflict,
            format!("another environment is called {}", environment.name),
        ));
    }
    let mut document = if path.is_empty() {
        let stem = file_name::stem(&environment.name, "environment");
        let ids = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
        let path_of = |id: &str| format!("environments/{id}.json");
        let is_free =
            |id: &String| !workspace.exists(&path_of(id)) && others.iter().all(|other| other.value.id != *id);
        environment.id = ids.into_iter().find(is_free).unwrap_or_default();
        Document::new(path_of(&environment.id), Environment::default())
    } else {
        workspace.read_json(&path)?
    };
    let secrets = take_secrets(&mut environment.variables);
    document.value = environment;
    let change = Change { expect: hash.into(), ..document.change()? };
    let hash = change.content.as_ref().map(ContentHash::of);
    let notices = store_secrets(workspace, Owner::Environment(&document.value.id), secrets)?;
    let commit = workspace.commit(&format!("Save the environment {}", document.value.name), [change])?;
    Ok(SavedVariables { saved: EnvironmentFile { hash, ..document.into() }, change: commit.id, notices })
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct EnvironmentName {
    /// The environment's id or name.
    pub environment: String,
}

/// Its secrets stay in the keychain, so that undo brings it back whole.
pub fn delete_environment(context: &Context, input: EnvironmentName) -> Result<Commit> {
    let workspace = context.workspace()?;
    let document = workspace.environment(&input.environment)?;
    let change = Change::delete(&document.path, document.hash().cloned().into());
    workspace.commit(&format!("Delete the environment {}", document.value.name), [change])
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ManifestFile {
    pub hash: Option<ContentHash>,
    pub manifest: Manifest,
}

pub fn read_workspace(context: &Context) -> Result<ManifestFile> {
    let document = context.workspace()?.manifest()?;
    Ok(ManifestFile { hash: document.hash().cloned(), manifest: document.value })
}

/// Treats secret variables as [`SaveEnvironment`] does.
pub fn save_workspace(
    context: &Context,
    ManifestFile { hash, mut manifest }: ManifestFile,
) -> Result<SavedVariables<ManifestFile>> {
    let workspace = context.workspace()?;
    let secrets = take_secrets(&mut manifest.variables);
    let mut document = workspace.manifest()?;
    document.value = manifest;
    let change = Change { expect: hash.into(), ..document.change()? };
    let saved = ManifestFile { hash: change.content.as_ref().map(ContentHash::of), manifest: document.value };
    let notices = store_secrets(workspace, Owner::Workspace, secrets)?;
    let commit = workspace.commit("Save the workspace's settings", [change])?;
    Ok(SavedVariables { saved, change: commit.id, notices })
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct SecretVariable {
    /// The environment's id; absent for a variable of the workspace.
    pub environment: Option<String>,
    pub key: String,
}

impl SecretVariable {
    fn name(&self, workspace: &Workspace) -> String {
        workspace
            .secret_name(self.environment.as_deref().map_or(Owner::Workspace, Owner::Environment), &self.key)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct SecretState {
    /// Absent when this computer has no value for it.
    pub storage: Option<SecretStorage>,
    /// The `TESTPION_SECRET_*` variable that supplies it in CI.
    pub variable: String,
    /// For the user's own eyes; never serialised.
    #[serde(skip)]
    pub value: Option<String>,
}

pub fn read_secret(context: &Context, input: SecretVariable) -> Result<SecretState> {
    let name = input.name(context.workspace()?);
    let (value, storage) = context.workspace()?.secrets().find(&name).unzip();
    Ok(SecretState { storage, variable: Secrets::variable_name(&name), value })
}

pub fn forget_secret(context: &Context, input: SecretVariable) -> Result<()> {
    context.workspace()?.secrets().delete(&input.name(context.workspace()?))
}

pub fn reset_current_values(context: &Context, scope: Scope) -> Result<()> {
    context.workspace()?.reset_current_values(&scope)
}

/// Empties the secret variables and returns the values that they held.
pub fn take_secrets(variables: &mut Pairs) -> Vec<(String, String)> {
    let filled = variables.iter_mut().filter(|variable| variable.secret && !variable.value.is_empty());
    filled.map(|variable| (variable.key.clone(), std::mem::take(&mut variable.value))).collect()
}

/// Returns a notice for each that could only be kept in memory. Call it before the file loses the values.
pub fn store_secrets(
    workspace: &Workspace,
    owner: Owner<'_>,
    secrets: Vec<(String, String)>,
) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    for (key, value) in secrets {
        let name = workspace.secret_name(owner, &key);
        if workspace.secrets().set(&name, &value)? == SecretStorage::Memory {
            notices.push(Secrets::memory_notice(&name));
        }
    }
    Ok(notices)
}

#[cfg(test)]
mod tests {
    use testpion_format::workspace::KeyValue;

    use super::*;

    #[test]
    fn a_secret_never_reaches_the_file() {
        let (_folder, context) = testpion_operation::scratch();
        let mut new = EnvironmentFile::unsaved("QA 2");
        new.environment.variables.push(KeyValue { secret: true, ..KeyValue::new("dbPass", "hunter2") });
        let first = save_environment(&context, new).unwrap();
        assert!(first.notices[0].contains("TESTPION_SECRET_ENV_QA_2_DBPASS"));
        assert!(
            !context.workspace().unwrap().read("environments/qa-2.json").unwrap().text.contains("hunter2")
        );

        let mut edited = first.saved.clone();
        edited.environment.is_production = true;
        save_environment(&context, edited).unwrap();
        let variable = SecretVariable { environment: Some("qa-2".into()), key: "dbPass".into() };
        assert_eq!(read_secret(&context, variable).unwrap().value.as_deref(), Some("hunter2"));
        assert_eq!(save_environment(&context, first.saved).unwrap_err().kind, ErrorKind::Conflict);
    }
}
