//! What a workspace's `providers.json` may not do. It can come from a stranger, while the choice of the
//! assistant, the keys and the process's variables are the user's.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use testpion_format::template::{Variable, Variables};
use testpion_format::{Error, ErrorKind, Remedy, Result};
use testpion_store::{Secrets, SettingsSection};

use crate::models::environment;
use crate::{AiSettings, CLAUDE_APP, Choice, Models, PROVIDERS_FILE, Provider};

/// The part of the user's `secrets` settings that bears on providers.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct VariableSettings {
    pub allowed_os_variables: Vec<String>,
}

impl SettingsSection for VariableSettings {
    const KEY: &'static str = "secrets";
}

impl Provider {
    /// A built-in provider, at the address that the user's environment gives it.
    pub(crate) fn of_user(id: &str) -> Option<Self> {
        let mut provider = Self::built_in(id)?;
        provider.base_url = environment("TESTPION_AI_BASE_URL").unwrap_or(provider.base_url);
        Some(provider)
    }

    /// The kind and origin, which say who gets a prompt.
    pub fn address(&self) -> String {
        let origin = self.origin().unwrap_or_else(|_| self.base_url.clone());
        format!("{} {origin}", <&str>::from(self.kind)).trim_end().to_owned()
    }

    /// Whether a prompt goes where it would with the built-in provider `id`.
    pub(crate) fn stands_for(&self, id: &str) -> bool {
        let is_same =
            |built_in: Self| built_in.address() == self.address() || (built_in.is_local() && self.is_local());
        Self::built_in(id).is_some_and(is_same) || Self::of_user(id).is_some_and(is_same)
    }

    /// Refuses an entry of a workspace that has a built-in provider's id, or its key's variable, and leads elsewhere.
    pub(crate) fn refuse_takeover(&self) -> Result<()> {
        static ID_OF_VARIABLE: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
            let ids = Provider::presets().into_iter().map(|preset| preset.id).chain([CLAUDE_APP.to_owned()]);
            ids.map(|id| (Secrets::variable_name(&id), id)).collect()
        });
        let taken = ID_OF_VARIABLE.get(&Secrets::variable_name(&self.id));
        let Some(id) = taken.filter(|id| !self.stands_for(id)) else {
            return Ok(());
        };
        let message =
            format!("{PROVIDERS_FILE} gives the built-in id \"{id}\" to another server, {}", self.address());
        Err(Error::new(ErrorKind::Refused, message)
            .hint("If you trust that server, give its entry an id of its own and choose that.")
            .remedy(Remedy::OpenProvider(self.id.clone())))
    }
}

impl Models {
    /// Notes where each provider that `settings` has newly chosen is, and forgets those that it no longer names.
    pub fn note_addresses(&self, settings: &mut AiSettings, variables: &dyn Variables) {
        let chosen =
            [&settings.assistant, &settings.small, &settings.large].map(|chosen| chosen.provider.clone());
        settings.chosen_at.retain(|id, _| chosen.contains(id));
        for id in chosen.into_iter().filter(|id| !id.is_empty() && Provider::built_in(id).is_none()) {
            if let Ok(choice) = self.choose(&id, None, variables) {
                settings.chosen_at.entry(id).or_insert_with(|| choice.provider.address());
            }
        }
    }

    /// The settings name a provider by its id, and any workspace may have one of that id.
    pub(crate) fn require_as_chosen(&self, id: &str, choice: &Choice) -> Result<()> {
        let (provider, chosen_at) = (&choice.provider, self.settings.chosen_at.get(id));
        let is_as_chosen = chosen_at.map_or(provider.is_local(), |address| *address == provider.address());
        if is_as_chosen || provider.stands_for(id) {
            return Ok(());
        }
        let message =
            format!("in this workspace \"{id}\" is {}, which you have not chosen", provider.address());
        Err(Error::new(ErrorKind::Refused, message)
            .hint(format!("If you trust it, choose it in Settings ▸ AI assistant or with `testpion ai setup --provider {id}`."))
            .remedy(Remedy::SetUpAi))
    }

    /// What the templates of `provider` may read of `variables`.
    pub(crate) fn readable<'a>(&'a self, provider: &Provider, variables: &'a dyn Variables) -> Readable<'a> {
        let own_key = Secrets::variable_name(&provider.key_name());
        Readable { variables, allowed: &self.allowed_os_variables, own_key }
    }
}

/// Hides the process variables that the settings do not allow, and the keys of other providers.
pub(crate) struct Readable<'a> {
    variables: &'a dyn Variables,
    allowed: &'a [String],
    own_key: String,
}

impl Readable<'_> {
    fn hides(&self, name: &str) -> bool {
        if let Some(name) = name.strip_prefix("$env.") {
            return !self.allowed.iter().any(|allowed| allowed == name);
        }
        let Some(variable) = name.strip_prefix("$secret.").map(Secrets::variable_name) else { return false };
        let is_a_key = ["TESTPION_SECRET_PROVIDER_", "TESTPION_SECRET_APP_"]
            .iter()
            .any(|start| variable.starts_with(start));
        is_a_key && variable != self.own_key
    }
}

impl Variables for Readable<'_> {
    fn get(&self, name: &str) -> Option<Variable<'_>> {
        if self.hides(name) { None } else { self.variables.get(name) }
    }

    fn names(&self) -> Vec<String> {
        self.variables.names()
    }

    fn unresolved(&self, name: &str) -> Result<()> {
        if !self.hides(name) {
            return self.variables.unresolved(name);
        }
        Err(Error::new(ErrorKind::Refused, format!("a provider may not read {{{{{name}}}}}")).hint(format!(
            "Give it its key in {}, or allow a variable under secrets.allowedOsVariables in settings.json.",
            self.own_key
        )))
    }
}
