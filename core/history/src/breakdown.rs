//! A run's charts as figures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::Result;
use testpion_format::result::Summary;
use testpion_operation::Context;
use testpion_report::Breakdown;
use testpion_report::breakdown::Charts;

use crate::replay::{find_run, replay};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunRef {
    /// The run's id. The newest finished run when left out.
    #[serde(alias = "runId")]
    pub run: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct BreakdownOutput {
    pub summary: Summary,
    #[serde(flatten)]
    pub charts: Charts,
}

pub fn run_breakdown(context: &Context, input: RunRef) -> Result<BreakdownOutput> {
    let mut breakdown = Breakdown::default();
    let summary = replay(context, &find_run(context, input.run.as_deref())?, |result| {
        breakdown.add(result);
        Ok(())
    })?;
    Ok(BreakdownOutput { summary, charts: breakdown.charts() })
}
