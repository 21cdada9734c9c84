//! What is asked of a model and what it answers, whichever provider serves it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::result::Tokens;
use testpion_format::{Map, Value};

use crate::Reasoning;

/// Settings that are `None` are left out of the request.
#[derive(Clone, Debug, Default)]
pub struct Chat {
    pub messages: Vec<Message>,
    pub format: Format,
    pub tools: Vec<Tool>,
    pub max_tokens: Option<u32>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub seed: Option<i64>,
    pub reasoning: Reasoning,
    /// More members of the request, in the provider's own words.
    pub options: Map,
    pub stream: bool,
}

/// The form that an answer must have.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// Providers may ignore the schema, so the caller still validates the answer.
    Schema(Value),
}

/// Who says a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

/// One turn of a chat.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub role: Role,
    pub content: String,
    /// The calls that the assistant makes, or the one call that a tool's message answers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// See [`Answer::verbatim`].
    #[serde(skip)]
    pub verbatim: Map,
}

/// A function that the model may ask to have called.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}

/// A model's request to call a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// A string when the model wrote arguments that are not JSON.
    pub arguments: Value,
    /// Gemini's `extra_content`, whose thought signature must go back with the call.
    #[serde(skip)]
    pub extra_content: Option<Value>,
}

/// What a model said, and what that took.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    /// Members of the provider's own message, such as signed thinking, that go back to it unchanged.
    pub verbatim: Map,
    pub stop: Stop,
    /// As the provider counted them, else estimated.
    pub tokens: Tokens,
    /// `None` when the model has no price.
    pub cost_usd: Option<f64>,
    pub latency_ms: f64,
    /// Equal to the latency when the answer was not streamed.
    pub first_token_ms: f64,
}

/// Why a model stopped writing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    #[default]
    Finished,
    ToolCalls,
    /// At the output limit, or at the end of the model's context.
    Cut,
    Refused,
}

/// The vectors of some texts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Embeddings {
    /// One for each text, in their order.
    pub vectors: Vec<Vec<f32>>,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), tool_calls: Vec::new(), verbatim: Map::new() }
    }

    pub fn system(content: impl Into<String>) -> Self {
        Self::new(Role::System, content)
    }

    pub fn user(content: impl Into<String>) -> Self {
        Self::new(Role::User, content)
    }

    pub fn tool_result(call: &ToolCall, content: impl Into<String>) -> Self {
        Self { tool_calls: vec![call.clone()], ..Self::new(Role::Tool, content) }
    }
}

impl Answer {
    /// The answer as a turn of the conversation.
    pub fn message(&self) -> Message {
        Message {
            tool_calls: self.tool_calls.clone(),
            verbatim: self.verbatim.clone(),
            ..Message::new(Role::Assistant, &self.text)
        }
    }
}

impl Chat {
    pub fn estimate_tokens(&self) -> u64 {
        const PER_MESSAGE: u64 = 4;
        let messages = self.messages.iter().map(|message| estimate_tokens(&message.content) + PER_MESSAGE);
        let tools = (self.tools.iter())
            .map(|tool| estimate_tokens(&tool.description) + estimate_tokens(&tool.input_schema.to_string()));
        let spoken = self.messages.iter().filter(|message| message.role == Role::Assistant);
        let calls = spoken
            .flat_map(|message| &message.tool_calls)
            .map(|call| estimate_tokens(&call.arguments.to_string()));
        messages.chain(tools).chain(calls).sum()
    }

    /// Asks for the format in the system prompt, for a provider that has no other way or needs both.
    pub(crate) fn state_format(&mut self) {
        let wish = match &self.format {
            Format::Text => return,
            Format::Json => "Answer with JSON and nothing else.".to_owned(),
            Format::Schema(schema) => format!("Answer with JSON of this schema and nothing else: {schema}"),
        };
        match self.messages.first_mut() {
            Some(first) if first.role == Role::System => {
                first.content = format!("{}\n\n{wish}", first.content)
            }
            _ => self.messages.insert(0, Message::system(wish)),
        }
    }

    pub(crate) fn system_text(&self) -> String {
        let system = self.messages.iter().filter(|message| message.role == Role::System);
        system.map(|message| message.content.as_str()).collect::<Vec<_>>().join("\n\n")
    }
}

/// About as many tokens as common tokenizers make: digits, punctuation and other scripts cost more than words.
pub fn estimate_tokens(text: &str) -> u64 {
    let twentieths = |byte: u8| match byte {
        b'a'..=b'z' | b' ' => 4,
        b'0'..=b'9' => 14,
        b'A'..=b'Z' | 128.. => 8,
        _ => 12,
    };
    text.bytes().map(twentieths).sum::<u64>().div_ceil(20)
}

/// The JSON in an answer: all of it, a fenced block, or what stands between its outer brackets.
pub fn find_json(text: &str) -> Option<Value> {
    let text = text
        .strip_prefix("<think>")
        .and_then(|rest| rest.rsplit_once("</think>"))
        .map_or(text, |(_, after)| after);
    let fenced = text.split("```").nth(1).map(|block| block.trim_start_matches(char::is_alphabetic));
    let candidates = [Some(text), fenced, outermost(text)];
    candidates.into_iter().flatten().find_map(|candidate| serde_json::from_str(candidate).ok())
}

/// Never a part of a broken map or list, which would let the whole pass for JSON. A list must start its
/// line or follow a colon, unless it holds a map, since `[1]` in a sentence is a citation.
fn outermost(text: &str) -> Option<&str> {
    let start = match text.find('{') {
        Some(brace) => {
            let mut open_lists = Vec::new();
            for (at, bracket) in text[..brace].match_indices(['[', ']']) {
                if bracket == "[" {
                    open_lists.push(at);
                } else {
                    open_lists.pop();
                }
            }
            open_lists.first().copied().unwrap_or(brace)
        }
        None => {
            let start = text.find('[')?;
            let before = text[..start].trim_end_matches(' ');
            (before.is_empty() || before.ends_with(['\n', ':'])).then_some(start)?
        }
    };
    let closer = if text[start..].starts_with('{') { '}' } else { ']' };
    text.get(start..=text.rfind(closer)?)
}

pub(crate) fn tokens(input_tokens: u64, output_tokens: u64) -> Tokens {
    Tokens { input_tokens, output_tokens, total_tokens: input_tokens.saturating_add(output_tokens) }
}
