//! Which model a name, a tier or a flag means, and whether it may be used.

use std::collections::HashMap;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::template::{self, Variables};
use testpion_format::{Error, ErrorKind, Remedy, Result, words};
use testpion_store::{Home, Workspace};
use url::Url;

use crate::provider::{CLAUDE_APP, PROVIDERS_FILE, ProviderList};
use crate::trust::VariableSettings;
use crate::{AiSettings, Kind, Model, ModelRef, Price, Provider, Tier};

/// The user's settings and a workspace's providers, as they were when this was opened.
pub struct Models {
    pub settings: AiSettings,
    pub providers: Vec<Provider>,
    pub(crate) allowed_os_variables: Vec<String>,
    connected: Mutex<HashMap<(String, String), Model>>,
}

/// What a command or an agent asks for, above the environment and the settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Overrides {
    /// A provider's id or name, in place of the configured one.
    pub provider: Option<String>,
    /// A model's name, in place of the configured one.
    pub model: Option<String>,
}

/// Where the choice of a model was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    Settings,
    Env,
    Flags,
}

/// A model by name. It cannot send anything.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub provider: Provider,
    pub model: String,
    pub source: Source,
    pub price: Option<Price>,
    pub(crate) url: Option<Url>,
}

impl Choice {
    /// As in `Ollama/llama3.2`.
    pub fn label(&self) -> String {
        format!("{}/{}", self.provider.title(), self.model)
    }

    /// Ollama names the models that it relays to its cloud `…-cloud` or `…:cloud`, in any letter case.
    pub fn is_local(&self) -> bool {
        let tag = self.model.rsplit(':').next().unwrap_or_default().trim().to_lowercase();
        self.provider.is_local() && tag != "cloud" && !tag.ends_with("-cloud")
    }

    /// The provider and its host, as in `Ollama at 127.0.0.1:11434`.
    pub fn destination(&self) -> String {
        match &self.url {
            Some(url) => format!(
                "{} at {}",
                self.provider.title(),
                &url[url::Position::BeforeHost..url::Position::AfterPort]
            ),
            None => self.provider.title().to_owned(),
        }
    }

    /// Where the context goes, in words. A compatible server may relay it with no sign of that.
    pub fn whereabouts(&self) -> String {
        // By the host, since a workspace can call its provider anything.
        let host = self.url.as_ref().map(|url| &url[url::Position::BeforeHost..url::Position::AfterPort]);
        match (host, self.provider.kind) {
            (None, Kind::ClaudeCode) => "sent to Anthropic by your claude program".into(),
            (None, _) => "stays on this computer".into(),
            (Some(host), Kind::OpenaiCompatible) if self.is_local() => {
                format!("stays on this computer, unless the server at {host} relays it")
            }
            (Some(host), _) if self.is_local() => format!("stays on this computer, at {host}"),
            (Some(host), _) if self.provider.is_local() => {
                format!("relayed to the cloud by the server at {host}")
            }
            (Some(host), _) => format!("sent to {host}"),
        }
    }
}

pub(crate) fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Whether a switch in the environment is set to anything but a way of saying no.
fn is_on(name: &str) -> bool {
    environment(name).is_some_and(|value| !["0", "false", "no", "off"].contains(&&*value.to_lowercase()))
}

impl Models {
    pub fn open(home: &Home, workspace: Option<&Workspace>) -> Result<Self> {
        let mut settings: AiSettings = home.settings()?;
        settings.local_only |= is_on("TESTPION_AI_LOCAL_ONLY");
        let list = workspace.map(|workspace| workspace.read_json_or_default::<ProviderList>(PROVIDERS_FILE));
        let providers = list.transpose()?.map(|list| list.value.providers).unwrap_or_default();
        let VariableSettings { allowed_os_variables } = home.settings()?;
        Ok(Self { settings, providers, allowed_os_variables, connected: Mutex::default() })
    }

    /// A provider of the workspace by id or name, a built-in one, or the workspace's first of that kind.
    pub fn provider(&self, wanted: &str) -> Result<Provider> {
        let lower = wanted.trim().to_lowercase();
        let rules: [&dyn Fn(&Provider) -> bool; 3] = [
            &|provider| provider.id.to_lowercase() == lower,
            &|provider| provider.name.to_lowercase() == lower,
            &|provider| <&str>::from(provider.kind) == lower,
        ];
        // No workspace can stand in for the provider that holds the user's own key.
        let own = rules.iter().find_map(|rule| self.providers.iter().find(|provider| rule(provider)));
        match own {
            Some(provider) if lower != CLAUDE_APP => Ok(provider.clone()),
            _ => Provider::of_user(&lower).ok_or_else(|| self.unknown(wanted)),
        }
    }

    /// Like [`Self::provider`], for a name that the user gave and the workspace did not: a built-in id is
    /// never another server that merely has that name or kind.
    pub fn named_by_user(&self, wanted: &str) -> Result<Provider> {
        let (provider, lower) = (self.provider(wanted)?, wanted.trim().to_lowercase());
        match Provider::of_user(&lower) {
            Some(built_in) if provider.id.to_lowercase() != built_in.id && !provider.stands_for(&lower) => {
                Ok(built_in)
            }
            _ => Ok(provider),
        }
    }

    fn unknown(&self, wanted: &str) -> Error {
        let mut ids: Vec<_> =
            self.providers.iter().cloned().chain(Provider::presets()).map(|provider| provider.id).collect();
        ids.sort();
        ids.dedup();
        let hint = match words::nearest(wanted, ids.iter().map(String::as_str)) {
            Some(id) => format!("Did you mean \"{id}\"?"),
            None => format!("The providers are {}.", ids.join(", ")),
        };
        Error::not_found(format!("unknown provider \"{wanted}\"")).hint(hint).remedy(Remedy::SetUpAi)
    }

    /// A provider's model; its default one without a name. `variables` fill the base URL.
    pub fn choose(&self, provider: &str, model: Option<&str>, variables: &dyn Variables) -> Result<Choice> {
        self.choice(self.provider(provider)?, model, variables)
    }

    fn choice(
        &self,
        mut provider: Provider,
        model: Option<&str>,
        variables: &dyn Variables,
    ) -> Result<Choice> {
        provider.base_url =
            template::text(&provider.base_url, &self.readable(&provider, variables))?.into_owned();
        provider.refuse_takeover()?;
        let model = match (model.filter(|model| !model.is_empty()), provider.kind) {
            (Some(model), _) => model.to_owned(),
            (None, Kind::Mock) if provider.default_model.is_empty() => "mock".to_owned(),
            (None, _) => provider.default_model.clone(),
        };
        let price = self.settings.price(&model).cloned();
        Ok(Choice { url: provider.url()?, provider, model, source: Source::Flags, price })
    }

    /// The assistant's model for a tier: flags, then the environment, then the settings.
    pub fn assistant(&self, tier: Tier, flags: &Overrides, variables: &dyn Variables) -> Result<Choice> {
        let (of_tier, tier_variable) = match tier {
            Tier::Small => (&self.settings.small, "TESTPION_AI_MODEL_SMALL"),
            Tier::Large => (&self.settings.large, "TESTPION_AI_MODEL_LARGE"),
        };
        let saved = |choice: &ModelRef| {
            let given = |text: &String| (self.settings.enabled && !text.is_empty()).then(|| text.clone());
            Overrides { provider: given(&choice.provider), model: given(&choice.model) }
        };
        let from_environment = Overrides {
            provider: environment("TESTPION_AI_PROVIDER"),
            model: environment(tier_variable).or_else(|| environment("TESTPION_AI_MODEL")),
        };
        let layers = [
            (Source::Flags, flags.clone()),
            (Source::Env, from_environment),
            (Source::Settings, saved(of_tier)),
            (Source::Settings, saved(&self.settings.assistant)),
        ];
        let named = layers.iter().find_map(|(source, layer)| Some((*source, layer.provider.as_deref()?)));
        let Some((named_in, wanted)) = named else {
            return Err(Error::new(ErrorKind::Model, "The AI assistant is off: no model is set up")
                .hint("Choose one in Settings ▸ AI assistant or with `testpion ai setup`, or pass --provider and --model.")
                .remedy(Remedy::SetUpAi));
        };
        // A model that was named for one provider means nothing to another.
        let provider = self.named_by_user(wanted)?;
        let is_for_it = |layer: &Overrides| {
            layer
                .provider
                .as_deref()
                .is_none_or(|other| self.named_by_user(other).is_ok_and(|other| other.id == provider.id))
        };
        let model =
            layers.iter().filter(|(_, layer)| is_for_it(layer)).find_map(|(_, layer)| layer.model.as_deref());
        let source = layers.iter().find(|(_, layer)| *layer != Overrides::default());
        let source = source.map_or(Source::Settings, |(source, _)| *source);
        let choice = Choice { source, ..self.choice(provider, model, variables)? };
        if named_in == Source::Settings {
            self.require_as_chosen(wanted, &choice)?;
        }
        Ok(choice)
    }

    /// Whether the user lets test source go to this model.
    pub fn shares_test_source(&self, choice: &Choice) -> bool {
        is_on("TESTPION_AI_SHARE_TEST_SOURCE")
            || self.settings.share_test_source == Some(choice.destination())
    }

    /// Refuses a model that Local only rules out.
    pub fn permit(&self, choice: &Choice) -> Result<()> {
        if self.settings.local_only && !choice.is_local() { Err(leaves_the_computer(choice)) } else { Ok(()) }
    }

    /// The error for a model that was shown as local, and that its server turns out to relay.
    pub fn relayed(&self, choice: &Choice) -> Error {
        if self.settings.local_only {
            return leaves_the_computer(choice);
        }
        let message = format!("{} would relay the context to its cloud, so nothing was sent", choice.label());
        Error::new(ErrorKind::Refused, message)
            .hint("Choose a model on this computer, or name the cloud model by its tag that ends in `cloud`.")
            .remedy(Remedy::SetUpAi)
    }

    /// The model, ready to be asked. Its connections are shared by every later call with the same choice.
    /// `variables` fill the provider's `apiKey` and headers.
    pub fn connect(&self, choice: &Choice, variables: &dyn Variables) -> Result<Model> {
        self.permit(choice)?;
        let place = (format!("{} {}", choice.provider.id, choice.provider.base_url), choice.model.clone());
        let mut connected = self.connected.lock();
        if let Some(model) = connected.get(&place) {
            return Ok(model.clone());
        }
        let variables = &self.readable(&choice.provider, variables);
        let key = self.key(&choice.provider, variables)?;
        let model = Model::new(choice.clone(), key, self.settings.local_only, variables)?;
        connected.insert(place, model.clone());
        Ok(model)
    }
}

pub(crate) fn leaves_the_computer(choice: &Choice) -> Error {
    let message = format!("Local only is on: {} would send the context off this computer", choice.label());
    Error::new(ErrorKind::Refused, message)
        .hint("Choose a model on this computer, or turn Local only off (and unset TESTPION_AI_LOCAL_ONLY).")
        .remedy(Remedy::SetUpAi)
}
