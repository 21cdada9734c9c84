//! Gives AI steps their providers.

use testpion_format::Result;
use testpion_llm::Models;

use crate::Context;
use crate::run::EnvironmentPlan;

pub(super) fn prepare(context: &Context, planned: &mut EnvironmentPlan) -> Result<()> {
    planned.plan.ai.models = Some(Models::open(&context.home, context.workspace_if_any()));
    Ok(())
}
