//! What will be sent.

use std::collections::BTreeSet;

use serde::Serialize;
use testpion_format::Value;
use testpion_llm::{Format, Message, Source, Tier, estimate_tokens};
use testpion_privacy::{Level, Masked};
use testpion_report::display::{cost, number};

use crate::{ModelRules, Prepared, Task};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    pub task: Task,
    pub title: &'static str,
    pub tier: Tier,
    pub provider: String,
    pub model: String,
    pub source: Source,
    pub local: bool,
    /// Where the context goes, in words.
    pub whereabouts: String,
    pub privacy: Level,
    /// More than one when the context is sent in batches. Repairs come on top.
    pub calls: usize,
    pub estimate: Estimate,
    pub sections: Vec<SectionPreview>,
    pub masked: Vec<Masked>,
    pub messages: Vec<Message>,
    /// The form that the answer must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    /// Why sending would be refused, such as a cap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<testpion_format::Error>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Estimate {
    pub input_tokens: u64,
    pub max_output_tokens: u64,
    /// `None` when the model has no price.
    pub max_cost_usd: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SectionPreview {
    pub name: String,
    pub tokens: u64,
    pub fitted: Vec<String>,
}

impl Preview {
    pub fn of(rules: &ModelRules, calls: &[Prepared]) -> Self {
        let ModelRules { task, model, .. } = rules;
        let mut total = testpion_llm::usage::Total::default();
        for (tokens, cost) in calls.iter().map(|call| model.worst_case(&call.chat)) {
            total.add(tokens, cost);
        }
        let sections = calls.iter().flat_map(|call| call.redacted.sections()).map(|section| SectionPreview {
            name: section.name.clone(),
            tokens: estimate_tokens(&section.value.to_string()),
            fitted: section.fitted.clone(),
        });
        let schema = |call: &Prepared| {
            if let Format::Schema(schema) = &call.chat.format { Some(schema.clone()) } else { None }
        };
        Self {
            task: *task,
            title: task.title(),
            tier: task.info().tier,
            provider: model.provider.title().to_owned(),
            model: model.model.clone(),
            source: model.source,
            local: model.is_local(),
            whereabouts: model.whereabouts(),
            privacy: rules.level,
            calls: calls.len(),
            estimate: Estimate {
                input_tokens: total.tokens.input_tokens,
                max_output_tokens: total.tokens.output_tokens,
                max_cost_usd: total.cost_usd,
            },
            sections: sections.collect(),
            masked: calls.iter().flat_map(|call| call.redacted.masked()).cloned().collect(),
            messages: calls.iter().flat_map(|call| &call.chat.messages).cloned().collect(),
            schema: calls.first().and_then(schema),
            obstacle: None,
        }
    }

    /// `Ollama / llama3.2 (small task, from env) · stays on this computer`
    pub fn model_line(&self) -> String {
        format!(
            "{} / {} ({} task, from {}) · {}",
            self.provider, self.model, self.tier, self.source, self.whereabouts
        )
    }

    /// `≈ 168 tokens in, up to 2,000 out · at most $0.0305`
    pub fn estimate_line(&self) -> String {
        let Estimate { input_tokens, max_output_tokens, max_cost_usd } = self.estimate;
        let calls = if self.calls > 1 { format!(" in {} calls", self.calls) } else { String::new() };
        let cost = max_cost_usd.map_or("no price for this model (Settings ▸ Model pricing)".into(), |usd| {
            format!("at most {}", cost(usd))
        });
        format!(
            "≈ {} tokens in, up to {} out{calls} · {cost}",
            number(input_tokens),
            number(max_output_tokens)
        )
    }

    /// The messages, and the schema that goes with them, one under the other.
    pub fn transcript(&self) -> String {
        let messages =
            self.messages.iter().map(|message| format!("--- {} ---\n{}", message.role, message.content));
        let schema = self.schema.iter().map(|schema| format!("--- answer schema ---\n{schema}"));
        messages.chain(schema).collect::<Vec<_>>().join("\n\n")
    }

    /// `3: email, sensitive-name`
    pub fn masked_line(&self) -> String {
        let reasons: BTreeSet<&str> = self.masked.iter().map(|masked| masked.reason.into()).collect();
        match self.masked.iter().map(|masked| masked.count).sum::<usize>() {
            0 => "nothing".into(),
            count => format!("{count}: {}", Vec::from_iter(reasons).join(", ")),
        }
    }
}

impl std::fmt::Display for SectionPreview {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {} tokens", self.name, number(self.tokens))?;
        for how in &self.fitted {
            write!(f, " · {how}")?;
        }
        Ok(())
    }
}
