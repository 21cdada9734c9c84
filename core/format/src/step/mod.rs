//! One step of a test file: the keys that every step has, and the action that its type adds.

pub mod ai;
pub mod block;
pub mod http;
pub mod protocol;
pub(crate) mod read;
mod registry;

use std::borrow::Cow;

use indexmap::IndexMap;
pub use read::read_keys;
pub use registry::{KEY_ALIASES, StepType, infer_type, step_type, step_types};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::check::Check;
use crate::dataset::Rows;
use crate::duration::Millis;
use crate::{Error, Fingerprint, Map, Value, lenient};

pub const DEFAULT_TIMEOUT: Millis = Millis(30_000);
pub const MAX_ITERATIONS: u32 = 10_000;
pub const MAX_RETRIES: u32 = 100;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Step {
    /// What other steps call this one in dependsOn. Default: the file's name and the step's, as slugs.
    #[serde(deserialize_with = "lenient::text")]
    pub id: String,
    /// The name shown in results.
    #[serde(deserialize_with = "lenient::text")]
    pub name: String,
    /// Notes for readers.
    #[serde(deserialize_with = "lenient::text")]
    pub description: String,
    /// Labels to select tests by.
    #[serde(deserialize_with = "lenient::texts")]
    #[schemars(schema_with = "lenient::texts_schema")]
    pub tags: Vec<String>,
    /// true, or a reason, leaves the step out and reports it as skipped.
    #[serde(deserialize_with = "skip_reason")]
    #[schemars(schema_with = "skip_schema")]
    pub skip: Option<String>,
    /// Statuses that make the step a skip, with the server's words, in place of running its checks.
    pub skip_on: Vec<u16>,
    /// How long one attempt may take. Default: 30 s.
    pub timeout_ms: Option<Millis>,
    /// How often to try again after a failure or an error.
    pub retries: Option<u32>,
    /// The ids of the steps that must pass first.
    #[serde(deserialize_with = "lenient::texts")]
    #[schemars(schema_with = "lenient::texts_schema")]
    pub depends_on: Vec<String>,
    /// Variables for this step alone.
    pub vars: Map,
    /// Variables to take from the response: a name and a JSONPath, $status or $text.
    pub extract: IndexMap<String, String>,
    /// Checks on the response.
    pub assertions: Vec<Check>,
    /// More checks, usually the scored ones of an AI step. The loader moves them to `assertions`.
    pub evaluators: Vec<Check>,
    /// Code that runs before the request and may change it.
    pub pre_request_script: Option<String>,
    /// Code that runs on the response, before the checks.
    pub test_script: Option<String>,
    /// The language of this step's scripts. Default: javascript, or rhai for a .rhai file.
    pub language: Option<Language>,
    /// Runs the step only when this expression is true.
    #[serde(rename = "if", deserialize_with = "lenient::optional_text")]
    pub condition: Option<String>,
    /// The branch of a condition in dependsOn that this step is on.
    pub when: Option<bool>,
    /// Sends the request again until an expression is true.
    pub until: Option<Until>,
    /// Runs after every other step of the file, whatever happened to them.
    pub finally: bool,
    /// The name of a group whose steps run side by side.
    #[serde(deserialize_with = "lenient::optional_text")]
    pub parallel: Option<String>,
    /// Runs the step this many times.
    pub repeat: Option<u32>,
    /// Runs the step once for each row: a list, a {{variable}} that holds one, or a dataset.
    pub for_each: Option<Rows>,
    /// Makes one test of this step for each row.
    pub dataset: Option<Rows>,
    /// Marks a request as changing nothing, so that it passes the production guard.
    pub safe: bool,
    /// The canonical name of the step's type; empty when it has none that we know.
    #[serde(skip)]
    pub type_name: &'static str,
    #[serde(skip)]
    pub action: Action,
    /// Where the step starts in its file.
    #[serde(skip)]
    pub line: u32,
    /// Where each of `assertions` stands, as far as known.
    #[serde(skip)]
    pub check_lines: Vec<u32>,
    /// Changes when the step's keys or its file's `defaults` do.
    #[serde(skip)]
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Debug)]
pub enum Action {
    Http(Box<http::HttpRequest>),
    Block(block::Block),
    Protocol(Box<protocol::ProtocolAction>),
    Ai(Box<ai::AiAction>),
    /// The step cannot be run as written. The rest of its file can.
    Invalid(Error),
}

impl Default for Action {
    fn default() -> Self {
        Self::Block(block::Block::Condition)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    #[serde(alias = "js")]
    JavaScript,
    Rhai,
}

/// Polling: the expression alone, or a map with its timing.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UntilOptions {
    /// The expression that ends the wait, on this step's response and the variables.
    #[serde(rename = "if", deserialize_with = "lenient::text")]
    pub condition: String,
    /// The first pause between tries. Default: 2s.
    pub every: Option<Millis>,
    /// When to give up. Default: 60s; at most 1h.
    pub timeout: Option<Millis>,
    /// Multiplies the pause after each try: 1 to 10. Default: 1.
    pub backoff: Option<f64>,
    /// The longest pause. Default: 30s.
    pub max_every: Option<Millis>,
}

/// `until`, with its defaults filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Until {
    pub condition: String,
    pub every: Millis,
    pub timeout: Millis,
    pub backoff: f64,
    pub max_every: Millis,
}

impl<'de> Deserialize<'de> for Until {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let options = match Value::deserialize(deserializer)? {
            map @ Value::Object(_) => map,
            expression => serde_json::json!({ "if": expression }),
        };
        let options = UntilOptions::deserialize(options).map_err(D::Error::custom)?;
        let until = Self {
            condition: options.condition,
            every: options.every.unwrap_or(Millis(2_000)),
            timeout: options.timeout.unwrap_or(Millis(60_000)),
            backoff: options.backoff.unwrap_or(1.0),
            max_every: options.max_every.unwrap_or(Millis(30_000)),
        };
        if until.condition.trim().is_empty() {
            Err(D::Error::custom("the expression to wait for is missing"))
        } else if until.timeout > Millis(3_600_000) {
            Err(D::Error::custom("the timeout is at most one hour"))
        } else if !(1.0..=10.0).contains(&until.backoff) {
            Err(D::Error::custom("the backoff is a number from 1 to 10"))
        } else {
            Ok(until)
        }
    }
}

impl JsonSchema for Until {
    fn schema_name() -> Cow<'static, str> {
        "Until".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<UntilOptions>()]})
    }
}

fn skip_reason<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null | Value::Bool(false) => Ok(None),
        Value::Bool(true) => Ok(Some("marked skip".to_owned())),
        Value::String(text) if ["", "false", "no", "off"].contains(&text.to_lowercase().as_str()) => Ok(None),
        Value::String(reason) => Ok(Some(reason)),
        _ => Err(D::Error::custom("expected true, false or a reason")),
    }
}

fn skip_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["boolean", "string"]})
}
