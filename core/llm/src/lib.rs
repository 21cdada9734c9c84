//! Language models: providers and their keys, the local-only rule, prices, caps and the usage log.
//!
//! [`Models::choose`] names a model and touches neither a key nor the network. [`Models::connect`]
//! applies the local-only rule, then finds the key, and gives the only value that can send.

mod chat;
mod keys;
mod model;
mod models;
mod provider;
mod reasoning;
mod settings;
#[cfg(test)]
mod tests;
mod trust;
pub mod usage;
mod wire;

pub use chat::{
    Answer, Chat, Embeddings, Format, Message, Role, Stop, Tool, ToolCall, estimate_tokens, find_json,
};
pub use model::{Model, OnText};
pub use models::{Choice, Models, Overrides, Source};
pub use provider::{CLAUDE_APP, Kind, PROVIDERS_FILE, Provider, ProviderList};
pub use reasoning::Reasoning;
pub use settings::{AiSettings, Caps, ModelRef, Price, Tier};
