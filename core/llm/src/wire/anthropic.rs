//! Anthropic's Messages API.

use serde::Deserialize;
use serde_json::{Value, json};
use testpion_format::Map;

use super::{
    Attempt, Endpoint, PartialAnswer, PartialCall, anthropic_schema, append, merged, parse, some_list,
    without_unset,
};
use crate::reasoning::thinks;
use crate::{Chat, Format, Reasoning, Role, Stop};

/// The API has no default.
const MAX_TOKENS: u32 = 4096;
const MAX_TOKENS_WITH_THINKING: u32 = 16_000;

/// A whole message, or any event of a stream.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Event {
    message: Option<Box<Event>>,
    content: Vec<Map>,
    content_block: Option<Map>,
    delta: Option<Value>,
    stop_reason: Option<String>,
    usage: Option<Usage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
pub(super) struct Usage {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl Usage {
    pub(super) fn add_to(&self, draft: &mut PartialAnswer<'_>) {
        let cached = [self.cache_creation_input_tokens, self.cache_read_input_tokens].into_iter().flatten();
        draft.input_tokens =
            self.input_tokens.map(|fresh| cached.fold(fresh, u64::saturating_add)).or(draft.input_tokens);
        draft.output_tokens = self.output_tokens.or(draft.output_tokens);
    }
}

impl Event {
    pub(super) fn add_to(self, draft: &mut PartialAnswer<'_>) {
        if let Some(message) = self.message {
            message.add_to(draft);
        }
        if let Some(usage) = self.usage {
            usage.add_to(draft);
        }
        for block in self.content.into_iter().chain(self.content_block) {
            start_block(block, draft);
        }
        let delta = self.delta.unwrap_or_default();
        continue_block(&delta, draft);
        draft.stop = match delta["stop_reason"].as_str().or(self.stop_reason.as_deref()) {
            None => draft.stop,
            Some("end_turn" | "stop_sequence" | "tool_use") => Some(Stop::Finished),
            Some("refusal") => Some(Stop::Refused),
            Some(_) => Some(Stop::Cut),
        };
    }
}

pub async fn chat(
    endpoint: &Endpoint,
    model: &str,
    chat: &Chat,
    draft: &mut PartialAnswer<'_>,
) -> Attempt<()> {
    let read = |piece: &str| {
        let event: Event = parse(piece)?;
        if let Some(error) = &event.error {
            return Err(endpoint.refusal(None, error));
        }
        event.add_to(draft);
        Ok(())
    };
    endpoint.stream("v1/messages", &request(model, chat), read).await?;
    if let Some(Value::Array(blocks)) = draft.verbatim.get_mut("content") {
        // The API sends empty texts, and refuses them.
        blocks.retain(|block| block["text"] != "");
        for (block, call) in blocks.iter_mut().filter(|block| block["type"] == "tool_use").zip(&draft.calls) {
            block["input"] = call.arguments.parse().unwrap_or_else(|_| json!({}));
        }
    }
    Ok(())
}

fn start_block(block: Map, draft: &mut PartialAnswer<'_>) {
    let block = Value::Object(block);
    let text = |name: &str| block[name].as_str().unwrap_or_default().to_owned();
    draft.push(&text("text"));
    if block["type"] == "tool_use" {
        // In a stream the input starts empty and follows in pieces.
        let arguments = if block["input"] == json!({}) { String::new() } else { block["input"].to_string() };
        draft.calls.push(PartialCall {
            id: text("id"),
            name: text("name"),
            arguments,
            ..PartialCall::default()
        });
    }
    draft.keep("content", Some(json!([block])));
}

fn continue_block(delta: &Value, draft: &mut PartialAnswer<'_>) {
    draft.push(delta["text"].as_str().unwrap_or_default());
    if let (Some(call), Some(piece)) = (draft.calls.last_mut(), delta["partial_json"].as_str()) {
        call.arguments.push_str(piece);
    }
    let blocks = draft.verbatim.get_mut("content").and_then(Value::as_array_mut);
    if let Some(Value::Object(block)) = blocks.and_then(|blocks| blocks.last_mut()) {
        for name in ["text", "thinking", "signature"] {
            append(block, name, delta[name].clone());
        }
    }
}

fn request(model: &str, chat: &Chat) -> Value {
    let mut chat = chat.clone();
    let schema = match &chat.format {
        Format::Schema(schema) => anthropic_schema::fitted(schema),
        Format::Text | Format::Json => None,
    };
    if schema.clone().is_none_or(|schema| chat.format != Format::Schema(schema)) {
        chat.state_format();
    }
    let (effort, thinking) = match &chat.reasoning {
        Reasoning::Effort(effort) if effort == "none" => (None, Some(json!({"type": "disabled"}))),
        Reasoning::Effort(effort) => (Some(effort.as_str()), None),
        // Some models cannot be told not to think at all.
        Reasoning::Least if thinks(model) => (Some("low"), None),
        Reasoning::Least | Reasoning::Unset => (None, None),
    };
    let format = schema.map(|schema| json!({"type": "json_schema", "schema": schema}));
    let output = without_unset(json!({"format": format, "effort": effort}));
    let tools = (chat.tools.iter()).map(
        |tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.input_schema}),
    );
    let request = json!({
        "model": model,
        "max_tokens": chat.max_tokens.unwrap_or(if thinks(model) { MAX_TOKENS_WITH_THINKING } else { MAX_TOKENS }),
        "system": Some(chat.system_text()).filter(|system| !system.is_empty()),
        "messages": turns(&chat),
        "tools": some_list(tools),
        "output_config": (output != json!({})).then_some(&output),
        "thinking": thinking,
        "temperature": chat.temperature,
        "top_p": chat.top_p,
        "stream": chat.stream,
    });
    merged(request, &chat.options)
}

/// The results of one turn's tool calls go back together, in one user message.
fn turns(chat: &Chat) -> Vec<Value> {
    let spoken: Vec<_> = chat.messages.iter().filter(|message| message.role != Role::System).collect();
    let turns = spoken.chunk_by(|one, next| one.role == Role::Tool && next.role == Role::Tool).map(|turn| {
        let first = turn[0];
        if first.tool_calls.is_empty() {
            return json!({"role": first.role, "content": first.content});
        }
        if first.role == Role::Tool {
            let results = turn.iter().flat_map(|message| {
                let result =
                    |id: &str| json!({"type": "tool_result", "tool_use_id": id, "content": message.content});
                message.tool_calls.first().map(|call| result(&call.id))
            });
            return json!({"role": "user", "content": results.collect::<Value>()});
        }
        // Its thinking blocks are signed, and must come back as they were, in their places.
        merged(json!({"role": "assistant"}), &first.verbatim)
    });
    turns.collect()
}
