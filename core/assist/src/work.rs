//! What a task plugs into the runner.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use testpion_format::{Map, Value};
use testpion_privacy::Section;
use testpion_store::ContentHash;
use testpion_triage::Finding;
use testpion_triage::fix::Level;

use crate::proposal::Item;

/// One question to a model, and the judge of its answer.
pub trait Work: Send {
    fn sections(&self) -> Vec<Section>;

    /// Added to the task's prompt. It is not masked, so it holds nothing of the user's.
    fn reference(&self) -> String {
        String::new()
    }

    /// `None` asks for text, which is streamed and not reviewed.
    fn schema(&self) -> Option<Value> {
        None
    }

    /// Verifies a structured answer. An error means that nothing of it can be used.
    fn review(&self, _answer: &Value) -> Result<Review, Problem> {
        Ok(Review::default())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Review {
    pub draft: ProposalContent,
    /// They go back to the model, up to twice.
    pub problems: Vec<Problem>,
}

/// What is wrong with an answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// Sent at every privacy level, so it quotes nothing but the model's own answer.
    pub text: String,
    /// May quote a response. Sent only at the Full level.
    pub detail: String,
}

/// The content of a proposal.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProposalContent {
    pub summary: String,
    /// What the engine changed in the model's answer.
    pub notes: Vec<String>,
    pub findings: Vec<Finding>,
    pub items: Vec<Item>,
    /// Each file that an item changes, as it was read; `None` if it did not exist. A file that is not
    /// here is read when the proposal is made.
    pub files: BTreeMap<String, Option<ContentHash>>,
    /// What the task keeps for later, such as the run that it analysed.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub data: Map,
}

impl Problem {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), detail: String::new() }
    }

    pub fn quoting(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.detail.as_str() {
            "" => f.write_str(&self.text),
            detail => write!(f, "{}: {detail}", self.text),
        }
    }
}

impl Review {
    pub fn of(summary: String, items: Vec<Item>, problems: Vec<Problem>) -> Self {
        Self { draft: ProposalContent { summary, items, ..ProposalContent::default() }, problems }
    }

    /// Higher is better: an answer with no problem, then the one with the most sound items.
    pub(crate) fn merit(&self) -> (bool, usize, std::cmp::Reverse<usize>) {
        let sound = self.draft.items.iter().filter(|item| item.verdict.level != Level::Failed).count();
        (self.problems.is_empty() && sound > 0, sound, std::cmp::Reverse(self.problems.len()))
    }
}

impl ProposalContent {
    /// Adds the draft of another batch.
    pub fn absorb(&mut self, other: Self) {
        self.summary = format!("{} {}", self.summary, other.summary).trim().to_owned();
        self.notes.extend(other.notes);
        self.findings.extend(other.findings);
        self.items.extend(other.items);
        self.files.extend(other.files);
        self.data.extend(other.data);
    }
}

/// The schema of `T` in the form that every provider takes: no references, each object closed, each field
/// required. A field with a serde default may still be missing when the answer is read.
pub fn schema_of<T: JsonSchema>() -> Value {
    let close = |schema: &mut Schema| {
        for keyword in ["title", "description", "default", "format"] {
            schema.remove(keyword);
        }
        let names = schema
            .get("properties")
            .and_then(Value::as_object)
            .map(|fields| fields.keys().cloned().collect());
        if let Some(names) = names {
            schema.insert("required".into(), names);
            schema.insert("additionalProperties".into(), false.into());
        }
    };
    let settings = SchemaSettings::draft07()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    settings.with_transform(RecursiveTransform(close)).into_generator().into_root_schema_for::<T>().into()
}

pub fn read_answer<T: DeserializeOwned>(answer: &Value) -> Result<T, Problem> {
    serde_path_to_error::deserialize(answer)
        .map_err(|error| Problem::new(format!("the answer does not match the schema: {error}")))
}
