//! The `ai` section of the user's settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::result::Tokens;
use testpion_privacy::Level;
use testpion_store::SettingsSection;

/// The user's choice of assistant, and its limits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AiSettings {
    pub enabled: bool,
    pub assistant: ModelRef,
    /// Empty means the same as the assistant.
    pub small: ModelRef,
    pub large: ModelRef,
    /// By id, the [`crate::Provider::address`] that each of these providers had when it was chosen.
    pub chosen_at: BTreeMap<String, String>,
    pub local_only: bool,
    pub privacy: Level,
    pub mask_personal_data: bool,
    pub limits: Caps,
    pub prices: Vec<Price>,
    /// The [`crate::Choice::destination`] that test source may be sent to. Any other gets none.
    pub share_test_source: Option<String>,
}

impl Default for AiSettings {
    fn default() -> Self {
        Self {
            enabled: false,
            assistant: ModelRef::default(),
            small: ModelRef::default(),
            large: ModelRef::default(),
            chosen_at: BTreeMap::new(),
            local_only: false,
            privacy: Level::Full,
            mask_personal_data: true,
            limits: Caps::default(),
            prices: Vec::new(),
            share_test_source: None,
        }
    }
}

impl SettingsSection for AiSettings {
    const KEY: &'static str = "ai";
}

/// A model, as the settings name it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ModelRef {
    pub provider: String,
    /// Empty means the provider's default model.
    pub model: String,
}

/// How capable a model a task needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Tier {
    Small,
    Large,
}

impl Tier {
    pub fn max_tokens(self) -> u32 {
        match self {
            Self::Small => 2000,
            Self::Large => 4000,
        }
    }
}

/// Counted for each workspace. `None` is no cap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Caps {
    pub tokens_per_call: Option<u64>,
    pub tokens_per_day: Option<u64>,
    pub cost_per_day: Option<f64>,
}

/// In US dollars for a million tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Price {
    /// A model's name. A `*` at the end stands for any rest.
    pub model: String,
    pub input: f64,
    pub output: f64,
}

impl Price {
    pub fn of(&self, tokens: Tokens) -> f64 {
        (tokens.input_tokens as f64 * self.input + tokens.output_tokens as f64 * self.output) / 1e6
    }
}

impl AiSettings {
    /// The price under the model's own name, else under the longest pattern that fits.
    pub fn price(&self, model: &str) -> Option<&Price> {
        let fits =
            |price: &&Price| price.model.strip_suffix('*').is_some_and(|start| model.starts_with(start));
        let exact = self.prices.iter().find(|price| price.model.eq_ignore_ascii_case(model));
        exact.or_else(|| self.prices.iter().filter(fits).max_by_key(|price| price.model.len()))
    }
}
