//! Models that think before they answer. Their thinking counts against the output limit.

use crate::{Chat, Choice, Kind};

/// Added to the output limit of a model that thinks even when it is asked for the least.
const ALLOWANCE: u32 = 4000;

/// How much a model is to think.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reasoning {
    /// As the provider sees fit.
    #[default]
    Unset,
    /// As little as the model can, and on top of the output limit.
    Least,
    /// In the provider's words, such as `none`, `low` or `high`.
    Effort(String),
}

/// Whether a model of this name thinks unless it is told not to. No provider's list of models says.
pub(crate) fn thinks(model: &str) -> bool {
    let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    let is_from = |family: &str, first: (u32, u32)| name.starts_with(family) && version(&name) >= first;
    let words = ["gpt-oss", "qwen3", "qwq", "-r1", "magistral", "minimax-m", "think", "reason"];
    is_openai_reasoner(&name)
        || is_from("gemini", (2, 5))
        || is_from("claude", (4, 6))
        || is_from("deepseek-v", (4, 0))
        || is_from("glm", (4, 5))
        || is_from("grok", (4, 0))
        || is_from("kimi", (2, 5))
        || words.iter().any(|word| name.contains(word))
}

pub(crate) fn is_openai_reasoner(name: &str) -> bool {
    let is_numbered =
        |family: &str| name.strip_prefix(family).is_some_and(|rest| rest.starts_with(char::is_numeric));
    is_numbered("o") || (is_numbered("gpt-") && (5..35).contains(&version(name).0))
}

/// `(4, 6)` for `claude-opus-4-6`. A name with no number, such as `gemini-flash-latest`, is the newest.
fn version(name: &str) -> (u32, u32) {
    let mut numbers =
        name.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| matches!(digits.len(), 1 | 2));
    let mut next = || numbers.next()?.parse().ok();
    (next().unwrap_or(u32::MAX), next().unwrap_or(0))
}

impl Choice {
    /// The limit that the provider is given, and that caps count with.
    pub fn output_limit(&self, chat: &Chat) -> Option<u32> {
        let thinks = thinks(&self.model) || self.provider.kind == Kind::ClaudeCode;
        let allowance = if thinks && chat.reasoning == Reasoning::Least { ALLOWANCE } else { 0 };
        chat.max_tokens.map(|limit| limit.saturating_add(allowance))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_models_are_known_by_name() {
        for name in [
            "o3-mini",
            "openai/gpt-5.4",
            "gpt-6-sol",
            "gemini-2.5-pro",
            "gemini-flash-latest",
            "claude-sonnet-5-5",
            "qwen3:8b",
            "z-ai/glm-4.6",
        ] {
            assert!(thinks(name), "{name}");
        }
        for name in [
            "gpt-4o",
            "gpt-35-turbo",
            "gemini-2.0-flash",
            "claude-sonnet-4-20250514",
            "claude-haiku-4-5",
            "kimi-k2-0905",
            "olmo2",
            "llama3.2",
        ] {
            assert!(!thinks(name), "{name}");
        }
    }
}
