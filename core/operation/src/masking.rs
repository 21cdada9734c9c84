//! The masker that every operation starts from.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use testpion_format::{Result, lenient};
use testpion_privacy::Masker;
use testpion_store::{Owner, Resolved, SettingsSection};

use crate::Context;

const KEY_FILE: &str = "mask-key.v1.json";

/// Kept with the user's settings, so that a workspace cannot widen what its files may read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretSettings {
    /// Names of fields, headers and variables to mask, beside the usual ones.
    pub sensitive_names: Vec<String>,
    /// What `{{$env.NAME}}` may read in the window and for agents.
    pub allowed_os_variables: Vec<String>,
}

impl SettingsSection for SecretSettings {
    const KEY: &'static str = "secrets";
}

/// The values of the `TESTPION_SECRET_` variables.
fn secrets_of_process() -> impl Iterator<Item = String> {
    let ours = std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("TESTPION_SECRET_"));
    ours.filter_map(|(_, value)| value.into_string().ok())
}

/// Masks a line of the log or of a crash report, which no run's masker has seen.
pub fn for_log(text: &str) -> String {
    static MASKER: LazyLock<Masker> =
        LazyLock::new(|| Masker::new(secrets_of_process(), [""; 0], uuid::Uuid::new_v4().as_bytes()));
    MASKER.text_and_keys(text).into_owned()
}

impl Context {
    /// Knows the user's sensitive names and no secret values yet. Its key stays on this computer, so a value has
    /// the same mask in every run here, and a shared report gives nothing to test guesses against.
    pub fn masker(&self) -> Result<Masker> {
        let names = self.home.settings::<SecretSettings>()?.sensitive_names;
        let key = self.home.read_state::<String>(KEY_FILE).ok().flatten().unwrap_or_else(|| {
            let key = uuid::Uuid::new_v4().to_string();
            // Where it cannot be kept, masks merely differ from run to run.
            let _ = self.home.write_state(KEY_FILE, &key);
            key
        });
        Ok(Masker::new([""; 0], names, key.as_bytes()))
    }

    /// [`Self::masker`], knowing also the secret variables of the workspace, of all its environments and of this process.
    pub fn workspace_masker(&self) -> Result<Masker> {
        let (workspace, masker) = (self.workspace()?, self.masker()?);
        let environments = workspace.environments()?.list;
        let lists =
            environments.iter().map(|found| (Owner::Environment(&found.value.id), &found.value.variables));
        let own = workspace.manifest()?.value.variables;
        let mut secrets = Vec::new();
        for (owner, variables) in lists.chain([(Owner::Workspace, &own)]) {
            let Resolved { values, secret_keys, .. } = workspace.resolve_variables(owner, variables);
            for (name, value) in values {
                secrets.extend(masker.secrets_of(&name, &value));
                secrets.extend(secret_keys.contains(&name).then(|| lenient::into_text(value)));
            }
        }
        Ok(masker.with(secrets.into_iter().chain(secrets_of_process())))
    }
}
