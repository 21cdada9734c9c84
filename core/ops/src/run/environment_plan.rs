//! A plan with the workspace's variables, secrets and guard in it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use testpion_collections::importing::is_url;
use testpion_collections::remote::Remote;
use testpion_convert::Import;
use testpion_format::collection::typed_value;
use testpion_format::step::block::Scope as StepScope;
use testpion_format::workspace::{Environment, Pairs};
use testpion_format::{Error, Map, Result, Value};
use testpion_http::{Certificates, Jar};
use testpion_report::display::plain;
use testpion_runner::{ActiveEnvironment, ExternalValues, Plan, ScopeChange};
use testpion_store::{
    ContentHash, CurrentValue, Document, Files, MANIFEST, Owner, Scope, Secrets, TextFile, Workspace,
};

use super::{HttpOptions, RunRequest, hooks};
use crate::masking::SecretSettings;
use crate::{Context, Surface};

/// A plan for one environment. To run it without a record, give `plan` to `testpion_runner::run`.
pub struct EnvironmentPlan {
    pub plan: Plan,
    /// The run's name, unless the request gives one.
    pub name: String,
    /// Files that the run depends on, beside the plan's test files.
    pub files: Vec<PathBuf>,
    pub environment: Option<Environment>,
    /// Whose current values receive what scripts write to the collection scope.
    pub collection_id: Option<String>,
}

impl EnvironmentPlan {
    /// Has no tests yet. `environment` is a name, an id, or the path of an environment file.
    pub fn new(context: &Context, environment: Option<&str>) -> Result<Self> {
        Self::for_request(context, environment, &RunRequest::default())
    }

    pub(super) fn for_request(
        context: &Context,
        environment: Option<&str>,
        request: &RunRequest,
    ) -> Result<Self> {
        let mut planned = Self {
            plan: Plan::new(context.root(), context.masker()?),
            name: String::new(),
            files: Vec::new(),
            environment: None,
            collection_id: None,
        };
        if let Some(workspace) = context.workspace_if_any() {
            let variables = workspace.manifest()?.value.variables;
            planned.plan.variables.workspace = planned.resolve(context, Owner::Workspace, &variables)?;
            planned.plan.variables.global = planned.current_values(context, &Scope::Global)?;
            planned.files.push(MANIFEST.into());
        }
        planned.use_http(context, &request.http)?;
        let api_key = request.http.postman_api_key.as_deref();
        if let Some(remote) = environment.and_then(|wanted| Remote::of(wanted, api_key)) {
            let environment = remote.read_variables(context, &planned.plan.http)?;
            planned.plan.variables.environment = planned.given_values(&environment.variables);
            planned.environment = Some(environment);
        } else if let Some(wanted) = environment {
            let Document { path, value: environment, .. } = find_environment(context, wanted)?;
            let owner = Owner::Environment(&environment.id);
            planned.plan.variables.environment = planned.resolve(context, owner, &environment.variables)?;
            planned.files.push(path.into());
            planned.environment = Some(environment);
        }
        planned.plan.environment = ActiveEnvironment {
            name: planned.environment.as_ref().map(|environment| environment.name.clone()),
            is_production: planned.environment.as_ref().is_some_and(|environment| environment.is_production),
            allow_production: context.allow_production,
            label_results: !request.environments.is_empty(),
        };
        planned.hide_sensitive(&request.variables);
        planned.hide_sensitive(&request.inputs);
        planned.plan.variables.run.clone_from(&request.variables);
        planned.plan.inputs.clone_from(&request.inputs);
        planned.plan.variables.external = Some(Arc::new(Computer::of(context)?));
        let files = &mut planned.plan.http.files;
        *files = request.paths.iter().chain(&request.suite).fold(files.clone(), Files::around);
        hooks::prepare(context, request, &mut planned)?;
        Ok(planned)
    }

    /// Has the plan's requests use these TLS and proxy settings, unless they have their own.
    pub fn use_http(&mut self, context: &Context, options: &HttpOptions) -> Result<()> {
        let locate = |path: &Option<String>| {
            path.as_ref().map(|path| context.locate(&context.root().join(path).to_string_lossy())).transpose()
        };
        let http = &mut self.plan.http;
        http.files = context.files()?;
        http.insecure = options.insecure;
        http.proxy.clone_from(&options.proxy);
        http.ca_path = locate(&options.ca_path)?;
        http.cert_path = locate(&options.cert_path)?;
        http.key_path = locate(&options.key_path)?;
        http.passphrase.clone_from(&options.passphrase);
        if let Some(path) = locate(&options.cert_list_path)? {
            http.certificates = Certificates::read(&path, &http.files)?;
        }
        if let Some(path) = locate(&options.cookie_jar_path)? {
            self.plan.cookies = Jar::read(&path, &http.files)?.into();
        }
        Ok(())
    }

    /// The values of a variable list, with its secrets and, in the window, its current values.
    /// The plan's masker learns the secrets.
    pub fn resolve(&mut self, context: &Context, owner: Owner<'_>, variables: &Pairs) -> Result<Map> {
        let mut values: Map = match context.workspace_if_any() {
            Some(workspace) => {
                let resolved = workspace.resolve_variables(owner, variables);
                for (key, name) in resolved.missing {
                    let how = format!("Enter it in the window, or set {}.", Secrets::variable_name(&name));
                    self.plan.variables.unset_secrets.insert(key, how);
                }
                resolved.values
            }
            None => variables.enabled().map(|pair| (pair.key.clone(), typed_value(pair))).collect(),
        };
        self.hide(variables.enabled().filter(|pair| pair.secret).filter_map(|pair| values.get(&pair.key)));
        values.extend(match owner {
            Owner::Workspace => Map::new(),
            Owner::Environment(id) => self.current_values(context, &Scope::Environment(id.into()))?,
            Owner::Collection(id) => self.current_values(context, &Scope::Collection(id.into()))?,
        });
        // Sent as it is, the reference would be a wrong credential.
        values.retain(|key, value| {
            let manager = secret_manager(key, value);
            if let Some(scheme) = manager {
                let how = format!(
                    "References to a secret manager ({scheme}) are not supported. Write {{{{$env.NAME}}}}."
                );
                self.plan.variables.unset_secrets.insert(key.clone(), how);
            }
            manager.is_none()
        });
        self.hide_sensitive(&values);
        Ok(values)
    }

    /// Variables from outside the workspace, which get none of its secrets. The masker learns their own.
    pub(crate) fn given_values(&mut self, variables: &Pairs) -> Map {
        let values = variables.enabled().map(|pair| (pair.key.clone(), typed_value(pair))).collect();
        let secrets = variables.enabled().filter(|pair| pair.secret);
        self.plan.masker = self.plan.masker.with(secrets.map(|pair| &pair.value));
        self.hide_sensitive(&values);
        values
    }

    /// Has the masker learn the secrets among these variables.
    pub fn hide_sensitive(&mut self, values: &Map) {
        self.plan.masker = self.plan.masker.with_variables(values);
    }

    /// Has the masker learn which variables these test files or collections use as credentials.
    pub fn learn_usage(&mut self, texts: impl IntoIterator<Item = String>) {
        let Plan { masker, variables, inputs, .. } = &mut self.plan;
        for text in texts {
            masker.learn_usage(&text);
        }
        let mut found = masker.find();
        for values in [
            &variables.global,
            &variables.workspace,
            &variables.collection,
            &variables.environment,
            &variables.run,
            inputs,
        ] {
            found.variables(values);
        }
        *masker = found.masker();
    }

    fn hide<'a>(&mut self, secrets: impl Iterator<Item = &'a Value>) {
        self.plan.masker = self.plan.masker.with(secrets.map(plain));
    }

    /// Only the window has them, so that a command does the same on every computer.
    fn current_values(&mut self, context: &Context, scope: &Scope) -> Result<Map> {
        let Some(workspace) = context.workspace_if_any() else {
            return Ok(Map::new());
        };
        if context.surface != Surface::App {
            return Ok(Map::new());
        }
        let values = workspace.current_values(scope)?;
        self.hide(values.values().filter(|current| current.secret).map(|current| &current.value));
        Ok(values.into_iter().map(|(name, current)| (name, current.value)).collect())
    }

    /// Where a run of this plan keeps what its steps write to a scope.
    pub fn scopes(&self) -> Scopes {
        let environment =
            self.environment.as_ref().map(|environment| Scope::Environment(environment.id.clone()));
        Scopes([
            (StepScope::Global, Some(Scope::Global)),
            (StepScope::Environment, environment),
            (StepScope::Collection, self.collection_id.clone().map(Scope::Collection)),
        ])
    }
}

/// Which stored scope each of a script's scopes writes to, if it has one.
pub struct Scopes([(StepScope, Option<Scope>); 3]);

impl Scopes {
    /// Makes `changes` the current values on this computer.
    pub fn keep(&self, workspace: &Workspace, changes: &[ScopeChange]) -> Result<()> {
        for (written, kept) in &self.0 {
            let current = |change: &ScopeChange| {
                (
                    change.name.clone(),
                    change.value.clone().map(|value| CurrentValue { value, secret: change.is_secret }),
                )
            };
            let values: Vec<_> =
                changes.iter().filter(|change| change.scope == *written).map(current).collect();
            if !values.is_empty()
                && let Some(scope) = kept.as_ref()
            {
                workspace.set_current_values(scope, values)?;
            }
        }
        Ok(())
    }
}

/// How TestPion's reference to a secret manager starts, if this credential is one.
fn secret_manager(key: &str, value: &Value) -> Option<&'static str> {
    let schemes = ["op://", "vault://", "aws-sm://", "azure-kv://", "gcp-sm://"];
    let scheme =
        schemes.into_iter().find(|scheme| value.as_str().is_some_and(|text| text.starts_with(scheme)))?;
    testpion_privacy::is_sensitive_name(key).then_some(scheme)
}

pub(super) fn is_environment_file(wanted: &str) -> bool {
    wanted.to_ascii_lowercase().ends_with(".json") && !is_url(wanted)
}

/// A file may be one of ours or a Postman export.
fn find_environment(context: &Context, wanted: &str) -> Result<Document<Environment>> {
    // An agent could write a copy of the production environment that lacks its mark.
    if !is_environment_file(wanted) || context.surface == Surface::Mcp {
        return context
            .workspace()
            .map_err(|error| error.context(format!("unknown environment \"{wanted}\"")))?
            .environment(wanted);
    }
    let path = context.root().join(wanted);
    let text = std::io::read_to_string(testpion_data::decoded(context.files()?.open(&path)?));
    let text = text.map_err(|error| Error::io("read", &path, error))?;
    let mut document = Document::<Environment>::parse(TextFile {
        path: wanted.into(),
        hash: ContentHash::of(&text),
        text: text.clone(),
    })?;
    let Environment { name, variables, other, .. } = &document.value;
    if variables.is_empty() && !name.is_empty() && !other.is_empty() && !other.contains_key("values") {
        context.warn(format!("{wanted} has no `values`, so it sets no variable"));
    } else if variables.is_empty() && !other.is_empty() {
        let (Import::Environment(found) | Import::Globals(found)) =
            testpion_convert::read(&text).map_err(|error| error.in_file(wanted))?.import
        else {
            return Err(Error::config(format!("{wanted} is not an environment")));
        };
        document.value = Environment { is_production: document.value.is_production, ..found };
    }
    let environment = &mut document.value;
    for label in [&mut environment.id, &mut environment.name].into_iter().filter(|label| label.is_empty()) {
        *label = testpion_format::file::stem(wanted).to_owned();
    }
    Ok(document)
}

/// Answers `{{$secret.NAME}}` and `{{$env.NAME}}`.
struct Computer {
    secrets: Option<Secrets>,
    /// The keychain takes milliseconds to answer.
    known: Mutex<HashMap<String, Option<String>>>,
    /// Absent for a command that the user typed, which may read any.
    allowed_variables: Option<Vec<String>>,
}

impl Computer {
    fn of(context: &Context) -> Result<Self> {
        let allowed_variables = match context.surface {
            Surface::Cli | Surface::Ci => None,
            Surface::App | Surface::Mcp => {
                Some(context.home.settings::<SecretSettings>()?.allowed_os_variables)
            }
        };
        let secrets = context.workspace_if_any().map(Workspace::secrets);
        Ok(Self { secrets, known: Mutex::default(), allowed_variables })
    }
}

impl ExternalValues for Computer {
    fn secret(&self, name: &str) -> Option<String> {
        let find = || match &self.secrets {
            Some(secrets) => secrets.get(name),
            None => std::env::var(Secrets::variable_name(name)).ok().filter(|value| !value.is_empty()),
        };
        self.known.lock().entry(name.to_owned()).or_insert_with(find).clone()
    }

    fn os_variable(&self, name: &str) -> Option<String> {
        let is_allowed =
            self.allowed_variables.as_ref().is_none_or(|names| names.iter().any(|allowed| allowed == name));
        if is_allowed { std::env::var(name).ok() } else { None }
    }
}
