//! OpenAI's chat completions, and the servers that imitate them.

use serde::Deserialize;
use serde_json::{Value, json};
use testpion_format::lenient::{self, or_default};
use testpion_http::is_loopback;

use super::{Attempt, Endpoint, PartialAnswer, PartialCall, merged, parse, some_list, without_unset};
use crate::reasoning::{is_openai_reasoner, thinks};
use crate::{Chat, Format, Kind, Message, Reasoning, Role, Stop, Tool};

const MOST_PAGES: usize = 50;

/// A whole completion, or one chunk of a stream.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Completion {
    #[serde(deserialize_with = "or_default")]
    choices: Vec<Candidate>,
    usage: Option<Usage>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Candidate {
    message: Option<Said>,
    delta: Option<Said>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Said {
    /// Text, or from Mistral a list of thinking and text.
    content: Value,
    reasoning: Option<Value>,
    reasoning_content: Option<Value>,
    reasoning_details: Option<Value>,
    extra_content: Option<Value>,
    refusal: Option<String>,
    #[serde(deserialize_with = "or_default")]
    tool_calls: Vec<Call>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Call {
    index: Option<usize>,
    id: Option<String>,
    function: Function,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function {
    name: Option<String>,
    #[serde(deserialize_with = "lenient::any_text")]
    arguments: String,
}

#[derive(Deserialize)]
struct Usage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
}

impl Usage {
    /// Gemini counts thinking only in the total.
    fn output_tokens(&self) -> Option<u64> {
        let rest =
            self.total_tokens.zip(self.prompt_tokens).map(|(total, prompt)| total.saturating_sub(prompt));
        self.completion_tokens.max(rest)
    }
}

impl Call {
    /// A stream sends a call in pieces. Servers number the calls from 0, from 1, all alike or not at all, and
    /// Gemini may send a call's signature as a piece of its own.
    pub(super) fn add_to(self, calls: &mut Vec<PartialCall>) {
        let Self { index, id, function: Function { name, arguments }, extra_content } = self;
        let (id, name) = (id.unwrap_or_default(), name.unwrap_or_default());
        let is_continued = |known: &&mut PartialCall| {
            let lacks_more = || arguments.is_empty() || known.arguments.parse::<Value>().is_err();
            (id.is_empty() || id == known.id)
                && (name.is_empty() || (index.is_some() && name == known.name && lacks_more()))
        };
        match calls.iter_mut().rfind(|known| index.is_none() || known.index == index).filter(is_continued) {
            Some(known) => {
                known.arguments.push_str(&arguments);
                known.extra_content = known.extra_content.take().or(extra_content);
            }
            None => calls.push(PartialCall { index, id, name, arguments, extra_content }),
        }
    }
}

pub async fn chat(
    endpoint: &Endpoint,
    model: &str,
    chat: &Chat,
    draft: &mut PartialAnswer<'_>,
) -> Attempt<()> {
    let mut refused = false;
    let read = |piece: &str| {
        let completion: Completion = parse(piece)?;
        if let Some(error) = completion.error {
            return Err(endpoint.refusal(None, &error));
        }
        if let Some(usage) = completion.usage {
            (draft.input_tokens, draft.output_tokens) = (usage.prompt_tokens, usage.output_tokens());
        }
        let Some(candidate) = completion.choices.into_iter().next() else { return Ok(()) };
        let is_whole = candidate.message.is_some();
        let said = candidate.message.or(candidate.delta).unwrap_or_default();
        refused |= said.refusal.as_ref().is_some_and(|refusal| !refusal.is_empty());
        let listed = said.content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
        for text in listed.chain(said.content.as_str()).chain(said.refusal.as_deref()) {
            draft.push(text);
        }
        if is_whole && said.content.is_array() {
            draft.keep("content", Some(said.content));
        }
        draft.keep("reasoning", said.reasoning);
        draft.keep("reasoning_content", said.reasoning_content);
        draft.keep("reasoning_details", said.reasoning_details);
        draft.keep("extra_content", said.extra_content);
        for call in said.tool_calls {
            call.add_to(&mut draft.calls);
        }
        draft.stop = match candidate.finish_reason.as_deref() {
            None | Some("") if !is_whole => draft.stop,
            Some("length") => Some(Stop::Cut),
            Some("content_filter") => Some(Stop::Refused),
            _ => Some(if refused { Stop::Refused } else { Stop::Finished }),
        };
        Ok(())
    };
    endpoint.stream("chat/completions", &request(endpoint, model, chat), read).await?;
    // Under a schema, LM Studio puts a reasoning model's whole answer there.
    if !draft.has_text()
        && draft.calls.is_empty()
        && draft.stop == Some(Stop::Finished)
        && let Some(Value::String(reasoning)) = draft.verbatim.shift_remove("reasoning_content")
    {
        draft.push(&reasoning);
    }
    Ok(())
}

fn request(endpoint: &Endpoint, model: &str, chat: &Chat) -> Value {
    let mut chat = chat.clone();
    // OpenAI refuses its JSON mode unless a message has the word.
    if chat.format == Format::Json
        && !chat.messages.iter().any(|message| message.content.to_lowercase().contains("json"))
    {
        chat.state_format();
    }
    let effort = match &chat.reasoning {
        Reasoning::Effort(effort) => Some(effort.as_str()),
        // The one level that every such model has.
        Reasoning::Least if thinks(model) => Some("low"),
        Reasoning::Least | Reasoning::Unset => None,
    };
    let is_gemini = endpoint.kind == Kind::Gemini
        || endpoint.base.host_str() == Some("generativelanguage.googleapis.com");
    let is_openai = endpoint.base.host_str() == Some("api.openai.com");
    let limit = if is_openai_reasoner(model) || is_openai { "max_completion_tokens" } else { "max_tokens" };
    let with_schema = |schema: &Value| json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": is_strict(schema), "schema": schema}});
    let format = match &chat.format {
        Format::Text => Value::Null,
        // LM Studio refuses `json_object`.
        Format::Json if is_loopback(&endpoint.base) => with_schema(&json!({"type": "object"})),
        Format::Json => json!({"type": "json_object"}),
        Format::Schema(schema) => with_schema(schema),
    };
    let request = json!({
        "model": model,
        "messages": chat.messages.iter().map(message).collect::<Vec<_>>(),
        "tools": some_list(chat.tools.iter().map(tool)),
        "response_format": format,
        limit: chat.max_tokens,
        "temperature": chat.temperature,
        "top_p": chat.top_p,
        "seed": if is_gemini { None } else { chat.seed },
        "reasoning_effort": effort,
        "stream": chat.stream,
        "stream_options": chat.stream.then(|| json!({"include_usage": true})),
    });
    merged(request, &chat.options)
}

fn message(message: &Message) -> Value {
    let mut written = json!({"role": message.role, "content": message.content});
    if let (Role::Tool, Some(call)) = (message.role, message.tool_calls.first()) {
        written["tool_call_id"] = call.id.as_str().into();
    } else if !message.tool_calls.is_empty() {
        let calls = message.tool_calls.iter().map(|call| {
            let function =
                json!({"name": call.name, "arguments": lenient::into_text(call.arguments.clone())});
            without_unset(json!({"id": call.id, "type": "function", "function": function, "extra_content": call.extra_content}))
        });
        written["tool_calls"] = calls.collect();
    }
    merged(written, &message.verbatim)
}

pub(super) fn tool(tool: &Tool) -> Value {
    let function =
        json!({"name": tool.name, "description": tool.description, "parameters": tool.input_schema});
    json!({"type": "function", "function": function})
}

/// Strict mode takes only an object, and only objects that are closed and require every field.
fn is_strict(schema: &Value) -> bool {
    fn is_closed(schema: &Value) -> bool {
        match schema {
            Value::Object(members) => {
                let fields = schema["properties"].as_object().map_or(0, |fields| fields.len());
                let closed = schema["additionalProperties"] == false
                    && schema["required"].as_array().map_or(0, Vec::len) == fields;
                (closed || schema["type"] != "object") && members.values().all(is_closed)
            }
            Value::Array(items) => items.iter().all(is_closed),
            _ => true,
        }
    }
    schema["type"] == "object" && is_closed(schema)
}

#[derive(Deserialize)]
struct Data<T> {
    data: Vec<T>,
    #[serde(default)]
    has_more: bool,
}

pub async fn embed(endpoint: &Endpoint, model: &str, texts: &[String]) -> Attempt<Vec<Vec<f32>>> {
    #[derive(Deserialize)]
    struct Embedding {
        #[serde(default)]
        index: usize,
        embedding: Vec<f32>,
    }
    let mut list: Data<Embedding> =
        endpoint.post("embeddings", &json!({"model": model, "input": texts})).await?;
    list.data.sort_by_key(|item| item.index);
    Ok(list.data.into_iter().map(|item| item.embedding).collect())
}

/// Anthropic lists its models in the same form.
pub async fn models(endpoint: &Endpoint, path: &str) -> Attempt<Vec<String>> {
    #[derive(Deserialize)]
    struct Listed {
        id: String,
    }
    let cursor = if endpoint.kind == Kind::Anthropic { "after_id" } else { "after" };
    let mut names: Vec<String> = Vec::new();
    for _ in 0..MOST_PAGES {
        let page = names.last().map_or(path.to_owned(), |last| format!("{path}?{cursor}={last}"));
        let Data { data, has_more } = endpoint.get::<Data<Listed>>(&page).await?;
        let known = names.len();
        for model in data {
            if !names.contains(&model.id) {
                names.push(model.id);
            }
        }
        if !has_more || names.len() == known {
            break;
        }
    }
    Ok(names)
}
