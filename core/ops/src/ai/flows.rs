//! Flows that are proposed from a collection or a description.

use testpion_assist::flow::{self, EngineFlows};
use testpion_assist::job::TaskPlan;
use testpion_assist::proposal::Proposal;
use testpion_format::Result;
use testpion_format::result::TestResult;

use super::{FlowRequest, ModelRules, RunTask, TaskInput, TaskOutput};
use crate::collections::{Found, SaveAsTest, SaveTestInput};
use crate::{Context, ItemRef, generate};

pub(super) fn flow_generate(context: &Context, request: FlowRequest) -> Result<TaskOutput> {
    context.call::<RunTask>(request.into_task()?)
}

pub(super) fn job(context: &Context, input: &TaskInput, rules: Option<&ModelRules>) -> Result<TaskPlan> {
    flow::job(context, input, rules, draft)
}

/// The user's own text for one item of a proposal.
pub struct Revision {
    pub proposal: String,
    pub item: String,
    pub text: String,
}

pub(super) fn ai_revise_flow(context: &Context, input: Revision) -> Result<(Proposal, Vec<TestResult>)> {
    flow::revise_flow(context, &input.proposal, &input.item, &input.text, draft)
}

fn draft(context: &Context, reference: &ItemRef, found: &Found) -> Result<EngineFlows> {
    let collection = &found.document.value;
    if let Ok(mut generated) = generate::draft_flows(collection, found.item.as_deref(), &collection.name) {
        // The last file is their suite.
        generated.files.pop();
        return Ok(EngineFlows {
            drafts: generated.files.into_iter().map(|(_, text)| text).collect(),
            notes: generated.notes,
            lacking: Vec::from_iter(generated.variables),
        });
    }
    let input =
        SaveTestInput { reference: Some(reference.clone()), dry_run: true, ..SaveTestInput::default() };
    let note = "No record is created and read back here, so the draft sends the requests in their order.";
    let drafts = Vec::from_iter(context.call::<SaveAsTest>(input)?.text);
    Ok(EngineFlows { drafts, notes: vec![note.to_owned()], lacking: Vec::new() })
}
