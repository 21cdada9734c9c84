//! Choosing models and keeping their keys. Agents have none of this.

use std::time::Duration;

use serde::Serialize;
use testpion_format::template::{self, Variables};
use testpion_format::{Error, Result};
use testpion_llm::{AiSettings, CLAUDE_APP, Models, Overrides, PROVIDERS_FILE, Provider, ProviderList, Tier};
use testpion_privacy::is_sensitive_name;
use testpion_store::{Commit, SecretStorage};

use crate::Context;
use crate::run::EnvironmentPlan;

const PROBE_TIME: Duration = Duration::from_secs(2);

/// The AI settings with what follows from them now. Working it out asks no provider.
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

/// A provider, whether it stays on this computer, and whether it has a key.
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

pub(super) fn ai_status(context: &Context) -> Result<AiStatus> {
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

pub(super) fn ai_save_settings(context: &Context, edited: AiSettings) -> Result<AiStatus> {
    update_settings(context, |settings| *settings = edited)
}

fn update_settings(context: &Context, edit: impl FnOnce(&mut AiSettings)) -> Result<AiStatus> {
    let opened = open(context);
    context.home.update_settings(|settings: &mut AiSettings| {
        edit(settings);
        if let Ok((models, variables)) = &opened {
            models.note_addresses(settings, &**variables);
        }
    })?;
    let now = ai_status(context)?;
    let consent = &now.settings.share_test_source;
    if consent.is_none() || *consent == now.small.destination {
        return Ok(now);
    }
    context.home.update_settings(|settings: &mut AiSettings| settings.share_test_source = None)?;
    ai_status(context)
}

/// A key as the user typed it, for the provider with this id.
pub struct ProviderKey {
    pub provider: String,
    pub key: String,
}

pub(super) fn ai_save_key(
    context: &Context,
    ProviderKey { provider, key }: ProviderKey,
) -> Result<SecretStorage> {
    let (models, variables) = open(context)?;
    context.block_on(models.save_key(&models.choose(&provider, None, &*variables)?, &key, &*variables))
}

pub(super) fn ai_forget_key(context: &Context, provider: String) -> Result<()> {
    let (models, variables) = open(context)?;
    models.choose(&provider, None, &*variables)?.provider.forget_key()
}

pub(super) fn ai_list_models(context: &Context, provider: String) -> Result<Vec<String>> {
    let (models, variables) = open(context)?;
    context.block_on(models.connect(&models.choose(&provider, None, &*variables)?, &*variables)?.list())
}

/// A model server that answered on this computer.
#[derive(Clone, Debug, Serialize)]
pub struct FoundServer {
    /// The id that chooses it.
    pub provider: String,
    pub name: String,
    pub models: Vec<String>,
}

pub(super) fn ai_find_local_servers(context: &Context) -> Result<Vec<FoundServer>> {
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

/// The file goes into git, so a credential that was typed into a header is refused.
pub(super) fn ai_save_provider(context: &Context, provider: Provider) -> Result<Commit> {
    let is_typed = |value: &str| !value.is_empty() && template::names(value).next().is_none();
    if let Some(header) =
        provider.headers.iter().find(|header| is_typed(&header.value) && is_sensitive_name(&header.key))
    {
        return Err(Error::config(format!("{} would be saved in providers.json as it is typed", header.key))
            .hint("Use the API key field, or a {{variable}} that is marked secret."));
    }
    edit_providers(context, &format!("Save the provider {}", provider.title()), |all| {
        match all.iter_mut().find(|saved| saved.id == provider.id) {
            Some(saved) => *saved = provider,
            None => all.push(provider),
        }
    })
}

pub(super) fn ai_delete_provider(context: &Context, provider: Provider) -> Result<Commit> {
    let label = format!("Delete the provider {}", provider.title());
    edit_providers(context, &label, |all| all.retain(|other| other.id != provider.id))
}

fn edit_providers(context: &Context, label: &str, edit: impl FnOnce(&mut Vec<Provider>)) -> Result<Commit> {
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
