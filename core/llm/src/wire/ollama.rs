//! Ollama's own API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Attempt, Endpoint, PartialAnswer, merged, openai, parse, some_list};
use crate::reasoning::thinks;
use crate::{Chat, Format, Message, Reasoning, Role, Stop};

/// Ollama gives a model at least this much by itself, and more on a larger computer.
const SMALLEST_CONTEXT: u64 = 4096;
const USUAL_OUTPUT: u32 = 1024;
const USUAL_OUTPUT_WITH_THINKING: u32 = 8192;
/// A step's other options belong under the request's `options`.
const OUTER_OPTIONS: [&str; 5] = ["options", "think", "keep_alive", "logprobs", "top_logprobs"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    message: Said,
    done: bool,
    done_reason: Option<String>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Said {
    content: String,
    thinking: Option<Value>,
    tool_calls: Vec<openai::Call>,
}

#[derive(Deserialize)]
pub struct Listed {
    pub name: String,
    #[serde(default)]
    remote_host: String,
}

impl Listed {
    pub fn is_remote(&self) -> bool {
        !self.remote_host.is_empty()
    }

    pub fn is_called(&self, name: &str) -> bool {
        let plain = |name: &str| {
            let name = name.trim().to_lowercase();
            let name = name.trim_start_matches("registry.ollama.ai/").trim_start_matches("library/");
            name.trim_end_matches(":local").trim_end_matches(":latest").to_owned()
        };
        plain(&self.name) == plain(name)
    }
}

pub async fn chat(
    endpoint: &Endpoint,
    model: &str,
    chat: &Chat,
    draft: &mut PartialAnswer<'_>,
) -> Attempt<()> {
    let read = |piece: &str| {
        let chunk: Chunk = parse(piece)?;
        if let Some(error) = chunk.error {
            return Err(endpoint.refusal(None, &error));
        }
        draft.push(&chunk.message.content);
        draft.keep("thinking", chunk.message.thinking);
        for call in chunk.message.tool_calls {
            call.add_to(&mut draft.calls);
        }
        if chunk.done {
            draft.stop =
                Some(if chunk.done_reason.as_deref() == Some("stop") { Stop::Finished } else { Stop::Cut });
            (draft.input_tokens, draft.output_tokens) = (chunk.prompt_eval_count, chunk.eval_count);
        }
        Ok(())
    };
    endpoint.stream("api/chat", &request(model, chat), read).await
}

/// The context for a prompt of this many tokens and its answer. Each new size reloads the model, so there are few.
fn context_for(prompt_tokens: u64, model: &str, chat: &Chat) -> u64 {
    let usual = if thinks(model) { USUAL_OUTPUT_WITH_THINKING } else { USUAL_OUTPUT };
    (prompt_tokens + u64::from(chat.max_tokens.unwrap_or(usual))).next_power_of_two()
}

/// For a prompt that had more tokens than we estimated. None has more than it has bytes.
pub fn widen_context(model: &str, chat: &mut Chat) -> bool {
    if chat.options.contains_key("num_ctx") {
        return false;
    }
    let bytes = request(model, chat).to_string().len() as u64;
    chat.options.insert("num_ctx".into(), context_for(bytes, model, chat).into());
    true
}

fn request(model: &str, chat: &Chat) -> Value {
    let mut chat = chat.clone();
    // The schema only becomes a grammar, which has no place for a required field that is not described.
    if let Format::Schema(schema) = &chat.format
        && (schema["required"].as_array().into_iter().flatten())
            .any(|name| name.as_str().is_some_and(|name| schema["properties"].get(name).is_none()))
    {
        chat.state_format();
    }
    let context = context_for(chat.estimate_tokens() * 5 / 4, model, &chat);
    let think = match &chat.reasoning {
        Reasoning::Unset => Value::Null,
        // It ignores `false`.
        Reasoning::Least if model.contains("gpt-oss") => "low".into(),
        Reasoning::Effort(effort) if effort != "none" => effort.as_str().into(),
        Reasoning::Least | Reasoning::Effort(_) => false.into(),
    };
    let (outer, inner) =
        chat.options.clone().into_iter().partition(|(name, _)| OUTER_OPTIONS.contains(&name.as_str()));
    let options = json!({
        "num_ctx": (context > SMALLEST_CONTEXT).then_some(context),
        "num_predict": chat.max_tokens,
        "temperature": chat.temperature,
        "top_p": chat.top_p,
        "seed": chat.seed,
    });
    let request = json!({
        "model": model,
        "messages": chat.messages.iter().map(message).collect::<Vec<_>>(),
        "tools": some_list(chat.tools.iter().map(openai::tool)),
        "format": match &chat.format {
            Format::Text => Value::Null,
            Format::Json => "json".into(),
            Format::Schema(schema) => schema.clone(),
        },
        "options": merged(options, &inner),
        "think": think,
        // Without these two, Ollama drops the start of a long prompt and says nothing.
        "truncate": false,
        "shift": false,
        "stream": chat.stream,
    });
    merged(request, &outer)
}

fn message(message: &Message) -> Value {
    let mut written = json!({"role": message.role, "content": message.content});
    if let (Role::Tool, Some(call)) = (message.role, message.tool_calls.first()) {
        written["tool_name"] = call.name.as_str().into();
        written["tool_call_id"] = call.id.as_str().into();
    } else if !message.tool_calls.is_empty() {
        let calls = message.tool_calls.iter();
        written["tool_calls"] = calls
            .map(|call| json!({"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}))
            .collect();
    }
    merged(written, &message.verbatim)
}

pub async fn embed(endpoint: &Endpoint, model: &str, texts: &[String]) -> Attempt<Vec<Vec<f32>>> {
    #[derive(Deserialize)]
    struct Embedded {
        embeddings: Vec<Vec<f32>>,
    }
    let request = json!({"model": model, "input": texts, "truncate": false});
    Ok(endpoint.post::<Embedded>("api/embed", &request).await?.embeddings)
}

pub async fn models(endpoint: &Endpoint) -> Attempt<Vec<Listed>> {
    #[derive(Deserialize)]
    struct Tags {
        models: Vec<Listed>,
    }
    Ok(endpoint.get::<Tags>("api/tags").await?.models)
}
