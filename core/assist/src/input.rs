//! What a task is asked, and what it gives back.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::Value;
use testpion_format::collection::Item;
use testpion_llm::usage::Total;
use testpion_operation::ItemRef;
use testpion_privacy::Level;
use testpion_runner::Live;

use crate::proposal::Proposal;
use crate::{Preview, Task, Turn};

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskInput {
    /// The task's id, from ai_list_tasks.
    #[schemars(with = "String")]
    pub task: Task,
    /// What it is about: request:c:r, folder:c:f, collection:c, run:id[:result], test:path[:step],
    /// test-case:id, flow:path, spec:path or history:id.
    pub item: Option<ItemRef>,
    /// A question, or a description of what to write.
    pub question: Option<String>,
    /// More to examine. Each key of an object is one section.
    pub context: Option<Value>,
    /// Where a generated file goes, under tests/.
    pub path: Option<String>,
    /// The request, step, collection or folder that receives what is generated. Default: the item.
    pub target: Option<ItemRef>,
    /// Something that the model should know or do differently.
    pub hint: Option<String>,
    /// Default: the user's setting.
    pub privacy: Option<Level>,
    /// A provider's id or name, in place of the configured one.
    pub provider: Option<String>,
    /// A model's name, in place of the configured one.
    pub model: Option<String>,
    /// The most that the answer may take.
    pub max_tokens: Option<u32>,
    pub environment: Option<String>,
    /// The engine's own answer, for the tasks that have one.
    #[serde(default)]
    pub no_ai: bool,
    /// Shows what would be sent, and sends nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// The questions and answers before this one.
    #[serde(default)]
    #[schemars(skip)]
    pub conversation: Vec<Turn>,
    /// The request as it stands in the editor, saved or not.
    #[serde(skip)]
    pub draft: Option<Arc<Item>>,
    /// The item's response, whole and unmasked, for the verifiers.
    #[serde(skip)]
    pub live: Option<Arc<Live>>,
}

impl TaskInput {
    pub fn new(task: Task) -> Self {
        Self { task, ..Self::default() }
    }

    pub fn about(self, item: ItemRef) -> Self {
        Self { item: Some(item), ..self }
    }

    pub fn with_context(self, context: Value) -> Self {
        Self { context: Some(context), ..self }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskOutput {
    pub task: Task,
    /// `None` when no model answered.
    pub model: Option<String>,
    /// Of a task that answers in text.
    pub answer: Option<String>,
    pub proposal: Option<Proposal>,
    /// Of a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
    pub usage: Total,
    pub repairs: u32,
    /// What is still wrong after the repairs.
    pub problems: Vec<String>,
    /// Why the engine answered without a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
}

impl TaskOutput {
    /// `Offline mock/mock · 2,754 in / 180 out`
    pub fn usage_line(&self) -> Option<String> {
        use testpion_report::display::{cost, number};
        let Total { tokens, cost_usd, .. } = self.usage;
        let price = cost_usd.map(|usd| format!(" · {}", cost(usd))).unwrap_or_default();
        Some(format!(
            "{} · {} in / {} out{price}",
            self.model.as_ref()?,
            number(tokens.input_tokens),
            number(tokens.output_tokens)
        ))
    }
}
