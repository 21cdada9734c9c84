//! Where models are served: the entries of `providers.json`, and those that need no entry.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::lenient::{self, is_default};
use testpion_format::workspace::Pairs;
use testpion_format::{Error, ErrorKind, Map, Remedy, Result, Value};
use testpion_http::is_loopback;
use url::Url;

pub const PROVIDERS_FILE: &str = "providers.json";
/// Claude with the user's own key, in every workspace.
pub const CLAUDE_APP: &str = "claude-app";

pub(crate) const ANTHROPIC_URL: &str = "https://api.anthropic.com";
pub(crate) const OPENAI_URL: &str = "https://api.openai.com/v1";
const GEMINI_URL: &str = "https://generativelanguage.googleapis.com/v1beta/openai";
const OLLAMA_URL: &str = "http://127.0.0.1:11434";
const LM_STUDIO_URL: &str = "http://127.0.0.1:1234/v1";
const CLAUDE_MODEL: &str = "claude-sonnet-5-5";

/// The content of `providers.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProviderList {
    pub providers: Vec<Provider>,
    /// Keys that we do not know, kept for writing back.
    #[serde(flatten)]
    pub other: Map,
}

/// A server or program that answers prompts, and how to sign in to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Provider {
    pub id: String,
    pub name: String,
    pub kind: Kind,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub base_url: String,
    /// A template such as `{{openaiKey}}`, for a key that is not saved with the provider.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub api_key: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub default_model: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub embedding_model: String,
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Pairs,
    /// The longest silence to wait through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Requests a minute: a number, `{ requestsPerMinute }` or `{ requestsPerSecond }`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<Value>,
    /// Keys that we do not know, kept for writing back.
    #[serde(flatten)]
    pub other: Map,
}

/// The protocol that a provider speaks.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    #[default]
    #[serde(alias = "openai")]
    OpenaiCompatible,
    Anthropic,
    /// Through its OpenAI-compatible endpoint.
    Gemini,
    Ollama,
    Mock,
    /// The user's own `claude` program.
    #[serde(alias = "claude_code")]
    ClaudeCode,
    AzureOpenai,
    Bedrock,
}

impl Kind {
    pub const SUPPORTED: [Self; 6] =
        [Self::OpenaiCompatible, Self::Anthropic, Self::Gemini, Self::Ollama, Self::ClaudeCode, Self::Mock];

    pub fn label(self) -> &'static str {
        match self {
            Self::OpenaiCompatible => "OpenAI-compatible",
            Self::Anthropic => "Anthropic",
            Self::Gemini => "Gemini",
            Self::Ollama => "Ollama",
            Self::Mock => "Offline mock",
            Self::ClaudeCode => "Claude Code",
            Self::AzureOpenai => "Azure OpenAI",
            Self::Bedrock => "Amazon Bedrock",
        }
    }

    /// `None` for the kinds that are not reached over HTTP.
    pub fn default_url(self) -> Option<&'static str> {
        match self {
            Self::OpenaiCompatible => Some(OPENAI_URL),
            Self::Anthropic => Some(ANTHROPIC_URL),
            Self::Gemini => Some(GEMINI_URL),
            Self::Ollama => Some(OLLAMA_URL),
            Self::Mock | Self::ClaudeCode | Self::AzureOpenai | Self::Bedrock => None,
        }
    }
}

/// Made once, since each AI step looks its provider up.
static PRESETS: LazyLock<[Provider; 7]> = LazyLock::new(|| {
    [
        Provider::new("ollama", "Ollama", Kind::Ollama, ""),
        Provider {
            base_url: LM_STUDIO_URL.into(),
            ..Provider::new("lm-studio", "LM Studio", Kind::OpenaiCompatible, "")
        },
        Provider::new("anthropic", "Anthropic", Kind::Anthropic, CLAUDE_MODEL),
        Provider::new("openai", "OpenAI", Kind::OpenaiCompatible, ""),
        Provider::new("gemini", "Gemini", Kind::Gemini, ""),
        Provider::new("claude_code", "Claude Code", Kind::ClaudeCode, "sonnet"),
        Provider::new("mock", "Offline mock", Kind::Mock, "mock"),
    ]
});

impl Provider {
    fn new(id: &str, name: &str, kind: Kind, default_model: &str) -> Self {
        let base_url = kind.default_url().unwrap_or_default().to_owned();
        Self {
            id: id.into(),
            name: name.into(),
            kind,
            base_url,
            default_model: default_model.into(),
            ..Self::default()
        }
    }

    /// What one click adds to a workspace. Each also works by its id alone.
    pub fn presets() -> Vec<Self> {
        PRESETS.to_vec()
    }

    pub(crate) fn built_in(id: &str) -> Option<Self> {
        let id = match id {
            CLAUDE_APP => return Some(Self::new(CLAUDE_APP, "Claude", Kind::Anthropic, CLAUDE_MODEL)),
            "openai-compatible" => "openai",
            "claude-code" => "claude_code",
            other => other,
        };
        PRESETS.iter().find(|preset| preset.id == id).cloned()
    }

    pub fn title(&self) -> &str {
        if self.name.is_empty() { &self.id } else { &self.name }
    }

    /// `None` for a provider that is not reached over HTTP. Placeholders must be filled by now.
    pub fn url(&self) -> Result<Option<Url>> {
        if matches!(self.kind, Kind::AzureOpenai | Kind::Bedrock) {
            let message = format!("{} providers are not supported (\"{}\")", self.kind.label(), self.title());
            return Err(Error::new(ErrorKind::Unsupported, message)
                .hint("Use the service's OpenAI-compatible endpoint, with the kind openai-compatible.")
                .remedy(Remedy::OpenProvider(self.id.clone())));
        }
        let Some(default) = self.kind.default_url() else { return Ok(None) };
        let written = Some(self.base_url.trim()).filter(|url| !url.is_empty()).unwrap_or(default);
        let url = Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Some).ok_or_else(|| {
            Error::config(format!(
                "the base URL of {} is not an http or https address: {written}",
                self.title()
            ))
            .hint(format!("Write it like {default}."))
            .remedy(Remedy::OpenProvider(self.id.clone()))
        })
    }

    /// Whether the server is on this computer.
    pub fn is_local(&self) -> bool {
        match self.url() {
            Ok(Some(url)) => self.kind != Kind::Anthropic && self.kind != Kind::Gemini && is_loopback(&url),
            Ok(None) => self.kind == Kind::Mock,
            Err(_) => false,
        }
    }

    /// Whether the service is known to refuse every request without a key.
    pub fn needs_key(&self) -> bool {
        match self.kind {
            Kind::Anthropic | Kind::Gemini => true,
            Kind::OpenaiCompatible => self.url().ok().flatten().is_some_and(|url| {
                url.scheme() == "https" && !is_loopback(&url) && self.headers.enabled().next().is_none()
            }),
            _ => false,
        }
    }

    pub(crate) fn requests_per_minute(&self) -> Option<f64> {
        let limit = self.rate_limit.as_ref()?;
        let by_minute = limit.get("requestsPerMinute").unwrap_or(limit).as_f64();
        let by_second = limit["requestsPerSecond"].as_f64().map(|rate| rate * 60.0);
        by_minute.into_iter().chain(by_second).filter(|rate| *rate >= 0.01).reduce(f64::min)
    }
}
