//! What the assistant has used, and what is left of the caps.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::Result;
use testpion_llm::usage::{Call, LAB_TASK, Ledger, Total};
use testpion_llm::{AiSettings, Caps};
use testpion_operation::Context;

const USUAL_DAYS: u32 = 30;
const MOST_DAYS: u32 = 3_660;
const LATEST: usize = 50;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UsageInput {
    /// How many days to cover, today included. Default: 30.
    pub days: Option<u32>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub days: u32,
    pub today: Total,
    pub period: Total,
    pub limits: Caps,
    pub tokens_left_today: Option<u64>,
    pub cost_left_today: Option<f64>,
    pub by_task: Vec<Share>,
    pub by_model: Vec<Share>,
    pub by_surface: Vec<Share>,
    /// Newest first.
    pub latest: Vec<Call>,
    /// The AI Lab's own prompts, which are in none of the figures above.
    pub lab_by_model: Vec<Share>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Share {
    pub name: String,
    #[serde(flatten)]
    pub total: Total,
}

pub fn ai_usage(context: &Context, input: UsageInput) -> Result<Usage> {
    let days = input.days.unwrap_or(USUAL_DAYS).clamp(1, MOST_DAYS);
    let ledger = Ledger::of(&context.home, context.workspace_if_any())?;
    let limits = context.home.settings::<AiSettings>()?.limits;
    let (lab, calls): (Vec<_>, Vec<_>) =
        ledger.calls(days)?.into_iter().partition(|call| call.task == LAB_TASK);
    let today = Total::of(ledger.calls(1)?.iter().filter(|call| call.task != LAB_TASK));
    Ok(Usage {
        days,
        today,
        period: Total::of(&calls),
        limits,
        tokens_left_today: today.tokens_left(limits),
        cost_left_today: today.cost_left(limits),
        by_task: shares(&calls, |call| &call.task),
        by_model: shares(&calls, |call| &call.model),
        by_surface: shares(&calls, |call| &call.surface),
        lab_by_model: shares(&lab, |call| &call.model),
        latest: calls.into_iter().take(LATEST).collect(),
    })
}

/// The largest first.
fn shares(calls: &[Call], key: impl Fn(&Call) -> &String) -> Vec<Share> {
    let mut totals = BTreeMap::<_, Total>::new();
    for call in calls {
        totals.entry(key(call)).or_default().add(call.tokens, call.cost_usd);
    }
    let mut shares: Vec<_> =
        totals.into_iter().map(|(name, total)| Share { name: name.clone(), total }).collect();
    shares.sort_by_key(|share| std::cmp::Reverse(share.total.tokens.total_tokens));
    shares
}
