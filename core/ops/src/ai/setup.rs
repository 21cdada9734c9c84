//! Choosing models and keeping their keys. Agents have none of this.

use std::time::Duration;

use serde::Serialize;
use testpion_format::{Error, Result};
use testpion_llm::{AiSettings, CLAUDE_APP, Models, Overrides, PROVIDERS_FILE, Provider, ProviderList, Tier};
use testpion_store::{Commit, SecretStorage};

use crate::Context;
use crate::run::EnvironmentPlan;
use testpion_format::template::Variables;

const PROBE_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AiStatus {
    pub settings: AiSettings,
    pub small: TierStatus,
    pub large: TierStatus,
    /// The workspace's.
    pub providers: Vec<ProviderStatus>,
    pub claude: ProviderStatus,
}

/// The model that a tier's tasks would use now, or why there is none.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TierStatus {
    pub model: Option<String>,
    pub whereabouts: Option<String>,
    pub destination: Option<String>,
    pub local: bool,
    pub problem: Option<Error>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProviderStatus {
    /// It may hold a key that was typed into the file.
    #[serde(skip)]
    pub provider: Provider,
    pub id: String,
    pub local: bool,
    /// Where its key is, if it has one.
    pub key: Option<SecretStorage>,
}

/// What fills the placeholders of a provider's URL, key and headers.
pub(super) type ProviderVariables = Box<dyn Variables + Send + Sync>;

pub(super) fn provider_variables(context: &Context, environment: Option<&str>) -> Result<ProviderVariables> {
    Ok(Box::new(EnvironmentPlan::new(context, environment)?.plan.starting_variables()))
}

fn open(context: &Context) -> Result<(Models, ProviderVariables)> {
    Ok((Models::open(&context.home, context.workspace_if_any())?, provider_variables(context, None)?))
}

pub fn status(context: &Context) -> Result<AiStatus> {
    let (models, variables) = open(context)?;
    let tier = |tier| match models.assistant(tier, &Overrides::default(), &*variables) {
        Ok(choice) => TierStatus {
            model: Some(choice.label()),
            whereabouts: Some(choice.whereabouts()),
            destination: Some(choice.destination()),
            local: choice.is_local(),
            problem: models
                .permit(&choice)
                .and_then(|()| choice.require_model())
                .and_then(|()| models.connect(&choice, &*variables))
                .err(),
        },
        Err(error) => TierStatus { problem: Some(error), ..TierStatus::default() },
    };
    let described = |provider: &Provider| {
        let filled = models
            .choose(&provider.id, None, &*variables)
            .map_or_else(|_| provider.clone(), |choice| choice.provider);
        let key = models.stored_key(&filled).map(|(_, storage)| storage);
        ProviderStatus { provider: provider.clone(), id: provider.id.clone(), local: filled.is_local(), key }
    };
    Ok(AiStatus {
        settings: context.home.settings()?,
        small: tier(Tier::Small),
        large: tier(Tier::Large),
        providers: models.providers.iter().map(described).collect(),
        claude: described(&models.provider(CLAUDE_APP)?),
    })
}

/// Edits the settings. Consent to share test source ends when its model's destination changes.
pub fn update_settings(context: &Context, edit: impl FnOnce(&mut AiSettings)) -> Result<AiStatus> {
    let opened = open(context);
    context.home.update_settings(|settings: &mut AiSettings| {
        edit(settings);
        if let Ok((models, variables)) = &opened {
            models.note_addresses(settings, &**variables);
        }
    })?;
    let now = status(context)?;
    let consent = &now.settings.share_test_source;
    if consent.is_none() || *consent == now.small.destination {
        return Ok(now);
    }
    context.home.update_settings(|settings: &mut AiSettings| settings.share_test_source = None)?;
    status(context)
}

/// Has the provider check the key, then keeps it.
pub fn save_key(context: &Context, provider: &str, key: &str) -> Result<SecretStorage> {
    let (models, variables) = open(context)?;
    context.block_on(models.save_key(&models.choose(provider, None, &*variables)?, key, &*variables))
}

pub fn forget_key(context: &Context, provider: &str) -> Result<()> {
    let (models, variables) = open(context)?;
    models.choose(provider, None, &*variables)?.provider.forget_key()
}

pub fn list_models(context: &Context, provider: &str) -> Result<Vec<String>> {
    let (models, variables) = open(context)?;
    context.block_on(models.connect(&models.choose(provider, None, &*variables)?, &*variables)?.list())
}

#[derive(Clone, Debug, Serialize)]
pub struct FoundServer {
    /// The id that chooses it.
    pub provider: String,
    pub name: String,
    pub models: Vec<String>,
}

/// Asks Ollama and LM Studio, at their addresses on this computer, for their models.
pub fn find_local_servers(context: &Context) -> Result<Vec<FoundServer>> {
    let (models, variables) = open(context)?;
    let mut found = Vec::new();
    for id in ["ollama", "lm-studio"] {
        let choice = models.choose(id, None, &*variables)?;
        if !choice.is_local() {
            continue;
        }
        let model = models.connect(&choice, &*variables)?;
        if let Ok(Ok(names)) =
            context.block_on(async { Ok(tokio::time::timeout(PROBE_TIME, model.list()).await) })?
        {
            found.push(FoundServer {
                name: choice.destination(),
                provider: choice.provider.id,
                models: names,
            });
        }
    }
    Ok(found)
}

/// Changes `providers.json` through the workspace's writer.
pub fn edit_providers(
    context: &Context,
    label: &str,
    edit: impl FnOnce(&mut Vec<Provider>),
) -> Result<Commit> {
    let workspace = context.workspace()?;
    let mut document = workspace.read_json_or_default::<ProviderList>(PROVIDERS_FILE)?;
    let before = document.value.providers.clone();
    edit(&mut document.value.providers);
    let commit = workspace.commit(label, [document.change()?])?;
    // An address that the user typed is one that the user chose.
    let is_typed = |id: &String| {
        document
            .value
            .providers
            .iter()
            .any(|now| now.id == *id && before.iter().all(|old| old.address() != now.address()))
    };
    if context.home.settings::<AiSettings>()?.chosen_at.keys().any(is_typed) {
        update_settings(context, |settings| settings.chosen_at.retain(|id, _| !is_typed(id)))?;
    }
    Ok(commit)
}
