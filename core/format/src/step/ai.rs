//! LLM, RAG and agent steps.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::json;

use super::{Action, Step, StepType, read_keys};
use crate::shape::stray::without_free_keys;
use crate::template::{self, Variables};
use crate::{Error, Map, Result, Value, lenient};

pub const DEFAULT_MAX_STEPS: u32 = 8;
pub const MOST_MAX_STEPS: u32 = 100;

#[derive(Clone, Debug)]
pub enum AiAction {
    Llm(Llm),
    Rag(Box<Rag>),
    Agent(Agent),
}

/// The keys that the three types share.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ModelKeys {
    /// provider/name, or a map with its settings. `mock` answers offline.
    pub model: Option<ModelTemplate>,
    /// The system prompt.
    #[serde(deserialize_with = "lenient::optional_text")]
    pub system: Option<String>,
    /// The reference answer, for evaluators. With no checks, the answer must equal it, in any letter case.
    pub expected: Option<Value>,
    /// Bounds that become checks.
    pub limits: Limits,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Llm {
    /// What to ask, or a map of template and system. Default: the input.
    pub prompt: Option<Prompt>,
    /// Variables for the prompt, or one value that it reads as {{input}}.
    pub input: Option<Value>,
    /// text, json, or a map of type and schema. The answer is checked against it.
    pub response_format: Option<ResponseFormat>,
    /// Streams the answer, which measures its first token. Default: only for a first-token check.
    pub stream: Option<bool>,
    #[serde(flatten)]
    pub model_keys: ModelKeys,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Rag {
    /// What the user asked.
    #[serde(default, deserialize_with = "lenient::optional_text")]
    pub question: Option<String>,
    /// What was retrieved, best first: texts, or maps of id, text, score and source.
    pub contexts: Option<Value>,
    /// The answer to evaluate. Without one, the model writes it.
    #[serde(default, deserialize_with = "lenient::optional_text")]
    pub answer: Option<String>,
    /// What to ask the model, with {{context}} and {{question}}.
    pub prompt: Option<Prompt>,
    /// The ids of the contexts that should have been retrieved.
    #[serde(rename = "referenceIds")]
    pub reference_ids: Option<Value>,
    /// The model that scores the step's evaluators, where they name none.
    pub judge: Option<ModelTemplate>,
    /// A service to ask, whose response gives the answer and the contexts.
    pub target: Option<RagTarget>,
    #[serde(flatten)]
    pub model_keys: ModelKeys,
}

/// The service that a rag step sends its question to.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RagTarget {
    /// The type of `step`, where that names none.
    pub protocol: Option<String>,
    /// A request of any protocol, which may use {{question}}.
    pub step: Map,
    pub mapping: RagMapping,
    #[serde(skip)]
    pub action: Option<Box<Action>>,
}

/// Where a target's response has what a rag step scores.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RagMapping {
    /// The JSONPath of the answer.
    pub answer: String,
    /// The JSONPath of the contexts.
    pub contexts: String,
    /// The JSONPaths of `text`, `id` and `score` within one context. Default: the fields of those names.
    #[serde(default)]
    pub context: BTreeMap<String, String>,
}

impl RagTarget {
    fn read_action(&mut self) -> Result<()> {
        let mut keys = self.step.clone();
        if let Some(protocol) = &self.protocol {
            keys.entry("type").or_insert(protocol.as_str().into());
        }
        let step = Step::from_value(keys.into());
        let only_sends = step.assertions.is_empty()
            && step.extract.is_empty()
            && step.pre_request_script.is_none()
            && step.test_script.is_none();
        match step.action {
            Action::Invalid(error) => return Err(error.context("`target.step`")),
            action @ (Action::Http(_) | Action::Protocol(_)) if only_sends => {
                self.action = Some(Box::new(action))
            }
            _ => {
                return Err(Error::parse(
                    "`target.step` is one request, with no checks, extracts or scripts",
                ));
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    /// The user's message.
    #[serde(default, deserialize_with = "lenient::optional_text")]
    pub input: Option<String>,
    /// Tools that give a fixed result.
    #[serde(default)]
    pub tools: Vec<MockTool>,
    /// MCP servers whose tools the model may call: ids, names or whole configurations.
    #[serde(default, deserialize_with = "one_or_more")]
    pub mcp_servers: Vec<Value>,
    /// The most turns of the model. Default: 8.
    pub max_steps: Option<u32>,
    #[serde(flatten)]
    pub model_keys: ModelKeys,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MockTool {
    /// What the model calls it.
    pub name: String,
    /// Tells the model what it is for.
    #[serde(default)]
    pub description: String,
    /// The JSON Schema of its arguments.
    #[serde(alias = "input_schema", alias = "parameters")]
    #[schemars(extend("x-aliases" = ["input_schema", "parameters"]))]
    pub input_schema: Option<Value>,
    /// What a call gives. {{args.x}} is an argument. Default: { ok: true }.
    pub result: Option<Value>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limits {
    /// The most milliseconds.
    #[serde(alias = "latencyMs")]
    #[schemars(extend("x-aliases" = ["latencyMs"]))]
    pub latency_ms: Option<Value>,
    /// The most tokens, in and out.
    pub tokens: Option<Value>,
    /// The most tokens of the answer.
    #[serde(alias = "outputTokens")]
    #[schemars(extend("x-aliases" = ["outputTokens"]))]
    pub output_tokens: Option<Value>,
    /// The most US dollars.
    pub cost: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ModelSettings {
    /// A provider's id, name or kind.
    pub provider: Option<String>,
    /// The model's name. Default: the provider's default model.
    #[serde(alias = "model", deserialize_with = "lenient::optional_text")]
    #[schemars(extend("x-aliases" = ["model"]))]
    pub name: Option<String>,
    /// Higher is more varied.
    #[serde(deserialize_with = "number")]
    pub temperature: Option<f64>,
    /// Samples from this share of the likeliest tokens.
    #[serde(alias = "top_p", deserialize_with = "number")]
    #[schemars(extend("x-aliases" = ["top_p"]))]
    pub top_p: Option<f64>,
    /// Cuts the answer at this many tokens.
    #[serde(alias = "max_tokens", deserialize_with = "number")]
    #[schemars(extend("x-aliases" = ["max_tokens"]))]
    pub max_tokens: Option<u32>,
    /// Makes answers repeatable, where the provider can.
    #[serde(deserialize_with = "number")]
    pub seed: Option<i64>,
    /// How much the model thinks, in the provider's words, such as `none`, `low` or `high`.
    #[serde(alias = "reasoning_effort")]
    #[schemars(extend("x-aliases" = ["reasoning_effort"]))]
    pub reasoning_effort: Option<String>,
    /// More members of the request, in the provider's own words.
    pub options: Map,
}

impl ModelSettings {
    /// From `provider/name`, `provider` or a map, with no placeholders left.
    pub fn read(value: &Value) -> Result<Self> {
        let Value::String(text) = value else { return read_keys(&without_free_keys(value.clone())) };
        let (provider, name) =
            text.split_once('/').map_or((&**text, None), |(provider, name)| (provider, Some(name)));
        Ok(Self { provider: Some(provider.to_owned()), name: name.map(str::to_owned), ..Self::default() })
    }
}

/// [`ModelSettings`] as written, where any part may be a `{{variable}}`.
#[derive(Clone, Debug)]
pub struct ModelTemplate(Value);

impl ModelTemplate {
    pub fn fill(&self, variables: &dyn Variables) -> Result<ModelSettings> {
        ModelSettings::read(&template::value(&self.0, variables)?).map_err(|error| error.context("`model`"))
    }
}

impl<'de> Deserialize<'de> for ModelTemplate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Value::deserialize(deserializer)?;
        if !template::has_placeholders(&written) {
            ModelSettings::read(&written).map_err(|error| D::Error::custom(error.message))?;
        }
        Ok(Self(written))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct PromptParts {
    /// The user's message.
    #[serde(deserialize_with = "lenient::text")]
    pub template: String,
    /// The system prompt.
    pub system: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Prompt(pub PromptParts);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct FormatParts {
    /// Default: json_schema with a schema, else text.
    #[serde(rename = "type")]
    pub kind: Option<FormatKind>,
    /// The JSON Schema that the answer must fit.
    pub schema: Option<Value>,
    /// What to call the schema in this file.
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FormatKind {
    Text,
    #[serde(alias = "json_object")]
    Json,
    JsonSchema,
}

#[derive(Clone, Debug)]
pub struct ResponseFormat(pub FormatParts);

/// A map, or text that stands for the map with only `$key`.
macro_rules! text_or_map {
    ($name:ident, $parts:ident $(, $key:literal)?) => {
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<$parts>()]})
            }
        }

        $(impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let parts = match Value::deserialize(deserializer)? {
                    map @ Value::Object(_) => map,
                    text => json!({ $key: text }),
                };
                $parts::deserialize(parts).map(Self).map_err(D::Error::custom)
            }
        })?
    };
}

text_or_map!(ModelTemplate, ModelSettings);
text_or_map!(Prompt, PromptParts, "template");
text_or_map!(ResponseFormat, FormatParts, "type");

/// Also from text, since an environment's variables hold nothing else.
fn number<'de, D: Deserializer<'de>, T: std::str::FromStr>(deserializer: D) -> Result<Option<T>, D::Error> {
    let parse = |text: String| {
        text.trim().parse().map_err(|_| D::Error::custom(format!("{text} is not a fitting number")))
    };
    lenient::optional_text(deserializer)?.map(parse).transpose()
}

fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Value>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::Array(items) => items,
        one => vec![one],
    })
}

fn action(action: AiAction) -> Action {
    Action::Ai(Box::new(action))
}

/// Serde loses the path of a flattened key, so those are read first by themselves.
fn read_all<T: serde::de::DeserializeOwned>(keys: &Value) -> Result<T> {
    read_keys(keys).or_else(|error| read_keys::<ModelKeys>(keys).and(Err(error)))
}

fn has_rows(keys: &Value) -> bool {
    keys.get("dataset").is_some()
}

/// The mock repeats its prompt, so as a default it would pass most checks on an answer.
fn require_model(keys: &Value) -> Result<()> {
    match &keys["model"] {
        Value::String(text) if !text.trim().is_empty() => Ok(()),
        settings if settings.get("provider").is_some() => Ok(()),
        _ => Err(no_model()),
    }
}

pub fn no_model() -> Error {
    Error::config("this step names no model")
        .hint("write `model: provider/name`, or `model: mock` for the offline stand-in")
}

fn read_llm(keys: &Value) -> Result<Action> {
    let llm: Llm = read_all(keys)?;
    if llm.prompt.is_none() && llm.input.is_none() && !has_rows(keys) {
        return Err(Error::parse("an llm step needs `prompt`"));
    }
    if let Some(ResponseFormat(FormatParts { kind: Some(FormatKind::JsonSchema), schema: None, .. })) =
        llm.response_format
    {
        return Err(Error::parse("`responseFormat`: json_schema needs `schema`"));
    }
    require_model(keys)?;
    Ok(action(AiAction::Llm(llm)))
}

fn read_rag(keys: &Value) -> Result<Action> {
    let mut rag: Rag = read_all(keys)?;
    if let Some(target) = &mut rag.target {
        target.read_action()?;
        if rag.answer.is_some() || rag.contexts.is_some() {
            return Err(Error::parse("a rag step has either a `target`, or its own `answer` and `contexts`"));
        }
    }
    if (rag.question.is_none() || (rag.contexts.is_none() && rag.target.is_none())) && !has_rows(keys) {
        return Err(Error::parse("a rag step needs `question` and `contexts`"));
    }
    Ok(action(AiAction::Rag(Box::new(rag))))
}

fn read_agent(keys: &Value) -> Result<Action> {
    let agent: Agent = read_all(keys)?;
    if agent.input.is_none() && !has_rows(keys) {
        return Err(Error::parse("an agent step needs `input`"));
    }
    if agent.max_steps.is_some_and(|steps| !(1..=MOST_MAX_STEPS).contains(&steps)) {
        return Err(Error::parse(format!("`maxSteps`: a number from 1 to {MOST_MAX_STEPS}")));
    }
    require_model(keys)?;
    Ok(action(AiAction::Agent(agent)))
}

pub(super) const TYPES: &[StepType] = &[
    StepType {
        name: "llm",
        aliases: &["prompt"],
        title: "LLM prompt",
        help: "Asks a language model and checks its answer.",
        example: "model: mock\nprompt: Say hello\nassertions:\n  - { type: contains, expected: hello, ignoreCase: true }",
        key_aliases: &[("variables", "input"), ("response_format", "responseFormat")],
        schema: Llm::json_schema,
        read: read_llm,
    },
    StepType {
        name: "rag",
        aliases: &[],
        title: "RAG evaluation",
        help: "Scores an answer against the contexts that were retrieved for its question.",
        example: "question: When does the clinic open?\ncontexts: [The clinic opens at nine.]\nanswer: The clinic opens at nine.",
        key_aliases: &[
            ("query", "question"),
            ("retrieved", "contexts"),
            ("documents", "contexts"),
            ("reference_ids", "referenceIds"),
        ],
        schema: Rag::json_schema,
        read: read_rag,
    },
    StepType {
        name: "agent",
        aliases: &[],
        title: "Agent",
        help: "Lets a model call tools until it answers, and checks the calls.",
        example: "model: mock\ninput: Search for Rex\ntools:\n  - { name: search, result: { found: 1 } }\nassertions:\n  - { type: tool-called, tool: search }",
        key_aliases: &[("prompt", "input"), ("mcp_servers", "mcpServers"), ("max_steps", "maxSteps")],
        schema: Agent::json_schema,
        read: read_agent,
    },
];
