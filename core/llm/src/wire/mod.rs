//! One module for each provider's wire format, and what they share.

pub mod anthropic;
mod anthropic_schema;
pub mod claude_code;
mod endpoint;
pub mod mock;
pub mod ollama;
pub mod openai;

use std::time::{Duration, Instant};

pub use endpoint::Endpoint;
use serde::de::DeserializeOwned;
use testpion_format::{Error, ErrorKind, Map, Remedy, Result, Value};

use crate::chat::{self, estimate_tokens};
use crate::{Answer, Chat, OnText, Stop, ToolCall};

/// Why one attempt to ask a provider failed.
pub struct Failure {
    pub error: Error,
    /// The provider is overloaded or limits the rate, so a later attempt may work.
    pub is_busy: bool,
    /// The provider did not take the request as it was written.
    pub is_bad_request: bool,
    pub retry_after: Option<Duration>,
}

pub type Attempt<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, is_busy: false, is_bad_request: false, retry_after: None }
    }
}

/// An answer that is still arriving.
pub struct PartialAnswer<'a> {
    on_text: OnText<'a>,
    started: Instant,
    first_token: Option<Duration>,
    text: String,
    pub calls: Vec<PartialCall>,
    pub verbatim: Map,
    pub stop: Option<Stop>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

#[derive(Default)]
pub struct PartialCall {
    /// The number by which a stream names it.
    pub index: Option<usize>,
    pub id: String,
    pub name: String,
    pub arguments: String,
    pub extra_content: Option<Value>,
}

impl<'a> PartialAnswer<'a> {
    pub fn new(on_text: OnText<'a>) -> Self {
        Self {
            on_text,
            started: Instant::now(),
            first_token: None,
            text: String::new(),
            calls: Vec::new(),
            verbatim: Map::new(),
            stop: None,
            input_tokens: None,
            output_tokens: None,
        }
    }

    pub fn push(&mut self, text: &str) {
        if !text.is_empty() {
            self.first_token.get_or_insert_with(|| self.started.elapsed());
            self.text.push_str(text);
            (self.on_text)(text);
        }
    }

    /// Adds a piece of a member that goes back to the provider: texts and lists come in several.
    pub fn keep(&mut self, name: &str, piece: Option<Value>) {
        append(&mut self.verbatim, name, piece.unwrap_or_default());
    }

    pub fn has_text(&self) -> bool {
        !self.text.is_empty()
    }

    pub fn finish(self, chat: &Chat) -> Result<Answer> {
        let stop = self.stop.ok_or_else(|| {
            Error::new(ErrorKind::Network, "the model's answer broke off before its end")
                .remedy(Remedy::TryAgain)
        })?;
        let latency = self.started.elapsed();
        let first_token = if chat.stream { self.first_token } else { None };
        let written = self.calls.iter().map(|call| estimate_tokens(&call.arguments)).sum::<u64>();
        let tokens = chat::tokens(
            self.input_tokens.unwrap_or_else(|| chat.estimate_tokens()),
            self.output_tokens.unwrap_or_else(|| estimate_tokens(&self.text) + written),
        );
        let finish_call = |(place, call): (usize, PartialCall)| ToolCall {
            id: if call.id.is_empty() { format!("call_{}_{place}", chat.messages.len()) } else { call.id },
            name: call.name,
            extra_content: call.extra_content,
            arguments: match call.arguments.trim() {
                "" => serde_json::json!({}),
                text => text.parse().unwrap_or_else(|_| text.into()),
            },
        };
        Ok(Answer {
            stop: if stop == Stop::Finished && !self.calls.is_empty() { Stop::ToolCalls } else { stop },
            text: self.text,
            tool_calls: self.calls.into_iter().enumerate().map(finish_call).collect(),
            verbatim: self.verbatim,
            tokens,
            cost_usd: None,
            latency_ms: latency.as_secs_f64() * 1e3,
            first_token_ms: first_token.unwrap_or(latency).as_secs_f64() * 1e3,
        })
    }
}

fn append(members: &mut Map, name: &str, piece: Value) {
    match (members.get_mut(name), piece) {
        (_, Value::Null) => {}
        (Some(Value::String(text)), Value::String(more)) => text.push_str(&more),
        (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
        (_, piece) => drop(members.insert(name.to_owned(), piece)),
    }
}

/// Sets `members` in `object`. Maps that both have are joined, and a null removes its member.
fn merged(mut object: Value, members: &Map) -> Value {
    for (name, value) in members {
        object[name] = match (object[name].take(), value) {
            (own @ Value::Object(_), Value::Object(more)) => merged(own, more),
            _ => value.clone(),
        };
    }
    without_unset(object)
}

fn parse<T: DeserializeOwned>(piece: &str) -> Result<T> {
    serde_json::from_str(piece).map_err(|error| {
        Error::new(
            ErrorKind::Model,
            format!("the provider's answer is not in the format of its kind: {error}"),
        )
        .hint("Check the provider's kind and base URL.")
    })
}

/// Leaves out the members of an object that are null.
fn without_unset(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}

/// `None` for an empty list, which some servers refuse.
fn some_list(items: impl Iterator<Item = Value>) -> Option<Vec<Value>> {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty())
}
