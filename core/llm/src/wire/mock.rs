//! The offline model, which answers by the rules in its provider's headers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fancy_regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use testpion_format::lenient::into_text;
use testpion_format::{Error, Remedy, Result};

use super::{Attempt, PartialAnswer, PartialCall};
use crate::{Chat, Format, Provider, Role, Stop, estimate_tokens};

const DIMENSIONS: usize = 256;

pub struct Mock {
    rules: Vec<(Regex, Rule)>,
    latency: Duration,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    #[serde(rename = "match")]
    pattern: String,
    response: Value,
    /// Given in turn; the last one repeats.
    responses: Vec<Value>,
    tool_call: Option<ScriptedCall>,
    #[serde(skip)]
    hits: AtomicUsize,
}

#[derive(Deserialize)]
struct ScriptedCall {
    name: String,
    #[serde(default)]
    arguments: Value,
}

impl Mock {
    pub fn new(provider: &Provider) -> Result<Self> {
        let invalid = |header: &str, error: &dyn std::fmt::Display| {
            Error::config(format!("the {header} header of {} is not valid: {error}", provider.title()))
                .remedy(Remedy::OpenProvider(provider.id.clone()))
        };
        let written = provider.headers.header("x-mock-rules").unwrap_or("[]");
        let rules: Vec<Rule> =
            serde_json::from_str(written).map_err(|error| invalid("x-mock-rules", &error))?;
        let compile = |rule: Rule| {
            let pattern = Regex::new(&format!("(?i){}", rule.pattern));
            Ok((pattern.map_err(|error| invalid("x-mock-rules", &error))?, rule))
        };
        let latency = provider.headers.header("x-mock-latency-ms").unwrap_or("0").trim().parse();
        Ok(Self {
            rules: rules.into_iter().map(compile).collect::<Result<_>>()?,
            latency: Duration::from_millis(latency.map_err(|error| invalid("x-mock-latency-ms", &error))?),
        })
    }

    pub async fn chat(&self, chat: &Chat, draft: &mut PartialAnswer<'_>) -> Attempt<()> {
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        draft.stop = Some(Stop::Finished);
        let text = match self.reply(chat) {
            Reply::Text(text) => text,
            Reply::Call(name, arguments) => {
                draft.calls.push(PartialCall {
                    name,
                    arguments: into_text(arguments),
                    ..PartialCall::default()
                });
                return Ok(());
            }
        };
        let allowed =
            chat.max_tokens.map_or(1.0, |limit| f64::from(limit) / estimate_tokens(&text).max(1) as f64);
        let said = &text[..text.floor_char_boundary((text.len() as f64 * allowed.min(1.0)) as usize)];
        if said.len() < text.len() {
            draft.stop = Some(Stop::Cut);
        }
        for word in said.split_inclusive(|c| chat.stream && c == ' ') {
            draft.push(word);
        }
        Ok(())
    }

    fn reply(&self, chat: &Chat) -> Reply {
        let asked = chat.messages.iter().rev().filter(|message| message.role == Role::User);
        let mut asked = asked.map(|message| message.content.as_str()).peekable();
        let prompt = asked.peek().copied().unwrap_or_default();
        let tool_result = chat.messages.last().filter(|message| message.role == Role::Tool);
        // A request to repair structured output is still about the question before it.
        let questions = if matches!(chat.format, Format::Schema(_)) { usize::MAX } else { 1 };
        let rule = asked.take(questions).find_map(|question| {
            let mut usable =
                self.rules.iter().filter(|(_, rule)| rule.tool_call.is_none() || tool_result.is_none());
            usable.find(|(pattern, _)| pattern.is_match(question).unwrap_or(false))
        });
        if let Some((_, rule)) = rule {
            return rule.reply();
        }
        if let Some(result) = tool_result {
            return Reply::Text(format!("Based on the tool result: {}", result.content));
        }
        let named = chat.tools.iter().find(|tool| prompt.to_lowercase().contains(&tool.name.to_lowercase()));
        match (named.or(chat.tools.first()), &chat.format) {
            (Some(tool), _) => Reply::Call(tool.name.clone(), json!({})),
            (None, Format::Text) => Reply::Text(format!("Mock response: {prompt}")),
            (None, Format::Schema(schema))
                if let Some(offered) = schema["properties"]["chosen"]["items"]["enum"].as_array() =>
            {
                let most = schema["properties"]["chosen"]["maxItems"]
                    .as_u64()
                    .map_or(usize::MAX, |most| most as usize);
                Reply::Text(json!({"chosen": &offered[..most.min(offered.len())]}).to_string())
            }
            (None, _) => Reply::Text(json!({"echo": prompt}).to_string()),
        }
    }

    /// Texts that share words get similar vectors.
    pub fn embed(text: &str) -> Vec<f32> {
        let mut vector = vec![0.0; DIMENSIONS];
        for word in text.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
        {
            vector[word.bytes().fold(0, |place, byte| (place * 31 + usize::from(byte)) % DIMENSIONS)] += 1.0;
        }
        vector
    }
}

enum Reply {
    Text(String),
    Call(String, Value),
}

impl Rule {
    fn reply(&self) -> Reply {
        if let Some(call) = &self.tool_call {
            return Reply::Call(call.name.clone(), call.arguments.clone());
        }
        let turn = self.hits.fetch_add(1, Ordering::Relaxed);
        Reply::Text(into_text(
            self.responses.get(turn).or(self.responses.last()).unwrap_or(&self.response).clone(),
        ))
    }
}
