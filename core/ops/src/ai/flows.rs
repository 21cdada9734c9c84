//! Flows that are proposed from a collection or a description.

use testpion_assist::flow::{self, EngineFlows};
use testpion_assist::proposal::Proposal;
use testpion_format::Result;
use testpion_format::result::TestResult;

use super::{FlowRequest, Job, ModelRules, RunTask, TaskInput, TaskOutput};
use crate::collections::{Found, SaveAsTest, SaveTestInput};
use crate::{Context, generate};

pub(super) fn flow_generate(context: &Context, request: FlowRequest) -> Result<TaskOutput> {
    context.call::<RunTask>(request.into_task()?)
}

pub(super) fn job(context: &Context, input: &TaskInput, asking: Option<&ModelRules>) -> Result<Job> {
    flow::job(context, input, asking, draft)
}

/// Puts `text` in the place of a proposed flow and verifies it. The results are those on the mock.
pub fn revise_flow(
    context: &Context,
    id: &str,
    item: &str,
    text: &str,
) -> Result<(Proposal, Vec<TestResult>)> {
    flow::revise_flow(context, id, item, text, draft)
}

fn draft(context: &Context, reference: &str, found: &Found) -> Result<EngineFlows> {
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
        SaveTestInput { reference: Some(reference.to_owned()), dry_run: true, ..SaveTestInput::default() };
    let note = "No record is created and read back here, so the draft sends the requests in their order.";
    let drafts = Vec::from_iter(context.call::<SaveAsTest>(input)?.text);
    Ok(EngineFlows { drafts, notes: vec![note.to_owned()], lacking: Vec::new() })
}
