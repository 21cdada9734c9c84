//! A model that can be asked: pacing, retries, timing and cost around a provider's wire format.
//!
//! Its futures are boxed, since an `async fn` is compiled again in each crate that awaits it.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use testpion_format::template::Variables;
use testpion_format::{Error, ErrorKind, Remedy, Result, Value};
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep, sleep_until};

use crate::chat::{self, estimate_tokens};
use crate::models::leaves_the_computer;
use crate::wire::mock::Mock;
use crate::wire::{Endpoint, Failure, PartialAnswer, anthropic, claude_code, ollama, openai};
use crate::{Answer, Chat, Choice, Embeddings, Format, Kind, Reasoning};

const OWN_MEMBERS: [&str; 4] = ["model", "models", "messages", "stream"];
const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Receives an answer's text as it arrives.
pub type OnText<'a> = &'a mut (dyn FnMut(&str) + Send);

/// Cheap to clone. Dropping a call's future cancels the call.
#[derive(Clone)]
pub struct Model(Arc<Connected>);

struct Connected {
    choice: Choice,
    wire: Wire,
    local_only: bool,
    relayed: OnceCell<bool>,
    next_turn: Mutex<Instant>,
}

enum Wire {
    OpenAi(Endpoint),
    Anthropic(Endpoint),
    Ollama(Endpoint),
    ClaudeCode,
    Mock(Mock),
}

impl Model {
    pub(crate) fn new(
        choice: Choice,
        key: Option<String>,
        local_only: bool,
        variables: &dyn Variables,
    ) -> Result<Self> {
        let provider = &choice.provider;
        let endpoint =
            choice.url.as_ref().map(|url| Endpoint::new(provider, url, key, variables)).transpose()?;
        let wire = match (endpoint, provider.kind) {
            (Some(endpoint), Kind::Anthropic) => Wire::Anthropic(endpoint),
            (Some(endpoint), Kind::Ollama) => Wire::Ollama(endpoint),
            (Some(endpoint), _) => Wire::OpenAi(endpoint),
            (None, Kind::ClaudeCode) => Wire::ClaudeCode,
            (None, _) => Wire::Mock(Mock::new(provider)?),
        };
        let next_turn = Mutex::new(Instant::now());
        Ok(Self(Arc::new(Connected { choice, wire, local_only, relayed: OnceCell::new(), next_turn })))
    }

    pub fn choice(&self) -> &Choice {
        &self.0.choice
    }

    /// The API key, for the masker.
    pub fn key(&self) -> Option<&str> {
        match &self.0.wire {
            Wire::OpenAi(endpoint) | Wire::Anthropic(endpoint) | Wire::Ollama(endpoint) => {
                endpoint.key.as_deref()
            }
            Wire::ClaudeCode | Wire::Mock(_) => None,
        }
    }

    pub fn chat<'a>(&'a self, chat: &'a Chat, on_text: OnText<'a>) -> BoxFuture<'a, Result<Answer>> {
        Box::pin(async move {
            let model = self.ready().await?;
            // With another `model` there, Local only and the caps would judge the wrong one.
            if let Some(name) = chat.options.keys().find(|name| OWN_MEMBERS.contains(&&*name.to_lowercase()))
            {
                return Err(Error::config(format!("a model's `options` cannot set `{name}`")));
            }
            let mut chat = Chat { max_tokens: self.0.choice.output_limit(chat), ..chat.clone() };
            let mut retries = 0;
            let mut answer = loop {
                self.take_turn().await;
                let mut draft = PartialAnswer::new(on_text);
                let outcome = match &self.0.wire {
                    Wire::OpenAi(endpoint) => openai::chat(endpoint, model, &chat, &mut draft).await,
                    Wire::Anthropic(endpoint) => anthropic::chat(endpoint, model, &chat, &mut draft).await,
                    Wire::Ollama(endpoint) => ollama::chat(endpoint, model, &chat, &mut draft).await,
                    Wire::ClaudeCode => claude_code::chat(model, &chat, &mut draft).await,
                    Wire::Mock(mock) => mock.chat(&chat, &mut draft).await,
                };
                match outcome {
                    Ok(()) => break draft.finish(&chat)?,
                    // The listener has seen text that a second attempt would repeat.
                    Err(failure) if draft.has_text() => return Err(failure.error),
                    Err(failure)
                        if failure.is_bad_request && self.adapt(&mut chat, &failure.error.message) => {}
                    Err(failure) => pause(failure, &mut retries).await?,
                }
            };
            answer.cost_usd = self.0.choice.price.as_ref().map(|price| price.of(answer.tokens));
            tracing::info!(model = self.0.choice.label(), retries, usd = answer.cost_usd, "a model answered");
            Ok(answer)
        })
    }

    /// Changes what the provider complained of, where that was our choice and not the user's. What a model
    /// takes cannot be looked up, and a refused request is not billed. Each change can be made only once.
    fn adapt(&self, chat: &mut Chat, complaint: &str) -> bool {
        let complaint = complaint.to_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        if mentions(&["reasoning_effort to 'none'"]) && !matches!(chat.reasoning, Reasoning::Effort(_)) {
            chat.reasoning = Reasoning::Effort("none".into());
        } else if mentions(&["effort", "think"]) && chat.reasoning == Reasoning::Least {
            chat.reasoning = Reasoning::Unset;
        } else if mentions(&["schema", "response_format", "output_config"]) && chat.format != Format::Text {
            chat.state_format();
            chat.format = Format::Text;
        } else if mentions(&["use 'max_completion_tokens'"]) && !chat.options.contains_key("max_tokens") {
            // A gateway's name for a model need not show that it is one of OpenAI's newer ones.
            chat.options.insert("max_tokens".into(), Value::Null);
            chat.options.insert("max_completion_tokens".into(), chat.max_tokens.into());
        } else if mentions(&["stream_options"]) && !chat.options.contains_key("stream_options") {
            chat.options.insert("stream_options".into(), Value::Null);
        } else if mentions(&["context"]) && matches!(self.0.wire, Wire::Ollama(_)) {
            return ollama::widen_context(&self.0.choice.model, chat);
        } else {
            return false;
        }
        true
    }

    /// Connect to the provider's `embedding_model` for this.
    pub fn embed<'a>(&'a self, texts: &'a [String]) -> BoxFuture<'a, Result<Embeddings>> {
        Box::pin(async move {
            let model = self.ready().await?;
            let mut retries = 0;
            let vectors = loop {
                self.take_turn().await;
                let outcome = match &self.0.wire {
                    Wire::OpenAi(endpoint) => openai::embed(endpoint, model, texts).await,
                    Wire::Ollama(endpoint) => ollama::embed(endpoint, model, texts).await,
                    Wire::Mock(_) => Ok(texts.iter().map(|text| Mock::embed(text)).collect()),
                    Wire::Anthropic(_) | Wire::ClaudeCode => {
                        let message = format!("{} has no embedding models", self.0.choice.provider.title());
                        return Err(Error::new(ErrorKind::Unsupported, message));
                    }
                };
                match outcome {
                    Ok(vectors) => break vectors,
                    Err(failure) => pause(failure, &mut retries).await?,
                }
            };
            if vectors.len() != texts.len() {
                let message = format!(
                    "{} gave {} embeddings for {} texts",
                    self.0.choice.label(),
                    vectors.len(),
                    texts.len()
                );
                return Err(Error::new(ErrorKind::Model, message));
            }
            let tokens = chat::tokens(texts.iter().map(|text| estimate_tokens(text)).sum(), 0);
            Ok(Embeddings {
                vectors,
                tokens,
                cost_usd: self.0.choice.price.as_ref().map(|price| price.of(tokens)),
            })
        })
    }

    /// The names of the provider's models.
    pub fn list(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async move {
            let listed = match &self.0.wire {
                Wire::OpenAi(endpoint) => openai::models(endpoint, "models").await,
                Wire::Anthropic(endpoint) => openai::models(endpoint, "v1/models").await,
                Wire::Ollama(endpoint) => ollama::models(endpoint).await.map(|models| {
                    let usable = models.into_iter().filter(|model| !(self.0.local_only && model.is_remote()));
                    usable.map(|model| model.name).collect()
                }),
                Wire::ClaudeCode => Ok(claude_code::ALIASES.map(String::from).into()),
                Wire::Mock(_) => Ok(vec!["mock".into()]),
            };
            listed.map_err(|failure| failure.error)
        })
    }

    /// Whether Ollama on this computer would pass the call on to its cloud.
    pub fn is_relayed(&self) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            let ask = || async {
                let listed = match &self.0.wire {
                    Wire::Ollama(endpoint) => {
                        ollama::models(endpoint).await.map_err(|failure| failure.error)?
                    }
                    // The server may be Ollama's compatible endpoint; any other has no such list.
                    Wire::OpenAi(endpoint) if self.0.local_only => {
                        ollama::models(&endpoint.root()).await.unwrap_or_default()
                    }
                    _ => Vec::new(),
                };
                Ok(listed.iter().any(|model| model.is_remote() && model.is_called(&self.0.choice.model)))
            };
            self.0.relayed.get_or_try_init(ask).await.copied()
        })
    }

    async fn ready(&self) -> Result<&str> {
        let choice = &self.0.choice;
        choice.require_model()?;
        if self.0.local_only && self.is_relayed().await? {
            return Err(leaves_the_computer(choice));
        }
        Ok(&choice.model)
    }

    async fn take_turn(&self) {
        let Some(rate) = self.0.choice.provider.requests_per_minute() else { return };
        let turn = {
            let mut next = self.0.next_turn.lock();
            let turn = (*next).max(Instant::now());
            *next = turn + Duration::from_secs_f64(60.0 / rate);
            turn
        };
        sleep_until(turn).await;
    }
}

impl Choice {
    pub fn require_model(&self) -> Result<()> {
        if !self.model.is_empty() {
            return Ok(());
        }
        Err(Error::config(format!("No model name given for provider {}", self.provider.title()))
            .hint("Set its default model in AI Lab ▸ Providers, or pass --model or TESTPION_AI_MODEL.")
            .remedy(Remedy::OpenProvider(self.provider.id.clone())))
    }
}

/// Waits before the next attempt, or gives up.
async fn pause(failure: Failure, retries: &mut u32) -> Result<()> {
    let pause = failure.retry_after.unwrap_or(FIRST_PAUSE * 2u32.pow(*retries));
    if !failure.is_busy || *retries == RETRIES || pause > LONGEST_PAUSE {
        return Err(failure.error);
    }
    *retries += 1;
    tracing::debug!(ms = pause.as_millis(), "the model is busy, waiting to retry");
    sleep(pause).await;
    Ok(())
}
