//! Listing, applying, undoing, discarding and verifying proposals again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::{Error, Result, words};
use testpion_llm::usage::{Ledger, Outcome};
use testpion_operation::Context;
use testpion_workspace::known;

use crate::model_choice::full_masker;
use crate::proposal::{Change, Item, Proposal, ProposalStore, Status};
use crate::verify::{Responses, test_file};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProposalsInput {
    /// Only this proposal.
    pub id: Option<String>,
    pub status: Option<Status>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProposalList {
    /// Newest first.
    pub proposals: Vec<Proposal>,
}

pub fn ai_proposals(context: &Context, input: ProposalsInput) -> Result<ProposalList> {
    let store = ProposalStore(context.workspace()?);
    let mut proposals =
        input.id.map_or_else(|| store.list(), |id| store.get(&id).map(|proposal| vec![proposal]))?;
    proposals.retain(|proposal| input.status.is_none_or(|status| proposal.status == status));
    Ok(ProposalList { proposals })
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplyInput {
    pub id: String,
    /// The ids of the items to apply. Default: the ticked ones.
    pub items: Option<Vec<String>>,
    /// Lists what would be applied, and writes nothing.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Applied {
    pub id: String,
    pub items: Vec<String>,
    pub files: Vec<String>,
    pub dry_run: bool,
    #[serde(skip)]
    pub proposal: Proposal,
}

pub fn ai_apply_proposal(context: &Context, input: ApplyInput) -> Result<Applied> {
    let ApplyInput { id, items, dry_run } = input;
    let store = ProposalStore(context.workspace()?);
    if dry_run {
        let proposal = store.get(&id)?;
        let files =
            store.changes(&proposal, items.as_deref())?.into_iter().map(|change| change.path).collect();
        let items = proposal.chosen(items.as_deref())?.into_iter().map(|item| item.id.clone()).collect();
        return Ok(Applied { id, items, files, dry_run, proposal });
    }
    let (proposal, commit) = store.apply(&id, items.as_deref())?;
    conclude(context, &id, Outcome::Accepted);
    let files = commit.files.into_iter().map(|file| file.path).collect();
    Ok(Applied { id, items: proposal.applied.clone(), files, dry_run, proposal })
}

/// What the user is asked before an agent's call goes ahead.
pub fn ai_apply_proposal_question(context: &Context, input: &ApplyInput) -> Option<String> {
    let planned = ai_apply_proposal(context, ApplyInput { dry_run: true, ..input.clone() });
    let what = planned.map_or(input.id.clone(), |planned| {
        format!(
            "{} of \"{}\" to {}",
            words::count(planned.items.len() as u64, "item"),
            planned.proposal.title,
            planned.files.join(", ")
        )
    });
    (!input.dry_run).then(|| format!("Apply {what}?"))
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ProposalId {
    pub id: String,
}

pub fn ai_undo_proposal(context: &Context, ProposalId { id }: ProposalId) -> Result<Applied> {
    let (proposal, commit) = ProposalStore(context.workspace()?).undo(&id)?;
    conclude(context, &id, Outcome::Ok);
    Ok(Applied {
        id,
        items: Vec::new(),
        files: commit.files.into_iter().map(|file| file.path).collect(),
        dry_run: false,
        proposal,
    })
}

pub fn ai_discard_proposal(context: &Context, ProposalId { id }: ProposalId) -> Result<Proposal> {
    close(context, &id, Status::Discarded, Outcome::Discarded, Vec::new())
}

/// The ids of a proposal and of the items that the user took from it.
pub struct AcceptedItems {
    pub proposal: String,
    pub items: Vec<String>,
}

pub fn ai_accept_in_editor(context: &Context, input: AcceptedItems) -> Result<Proposal> {
    close(context, &input.proposal, Status::Applied, Outcome::Accepted, input.items)
}

/// Which of their safer forms some items of a proposal are to take.
pub struct SaferForms {
    pub proposal: String,
    /// The items as a review shows them, with the user's ticks. Default: the stored ones.
    pub shown: Option<Vec<Item>>,
    /// An item's id, and the form's position from 0.
    pub choices: Vec<(String, usize)>,
}

pub fn ai_choose_safer(context: &Context, input: SaferForms) -> Result<Proposal> {
    let chosen = ProposalStore(context.workspace()?).update(&input.proposal, |proposal| {
        if let Some(shown) = input.shown {
            proposal.draft.items = shown;
        }
        for (item, form) in input.choices {
            proposal.item_mut(&item)?.choose_safer(form)?;
        }
        Ok(())
    });
    chosen.map(|(proposal, ())| proposal)
}

fn close(
    context: &Context,
    id: &str,
    status: Status,
    outcome: Outcome,
    applied: Vec<String>,
) -> Result<Proposal> {
    let (proposal, ()) = ProposalStore(context.workspace()?).update(id, |proposal| {
        proposal.require(Status::Open)?;
        (proposal.status, proposal.applied) = (status, applied);
        Ok(())
    })?;
    conclude(context, id, outcome);
    Ok(proposal)
}

/// The files are written by now, so a log that cannot be is only worth a warning.
fn conclude(context: &Context, id: &str, outcome: Outcome) {
    if let Err(error) =
        Ledger::of(&context.home, context.workspace_if_any()).and_then(|ledger| ledger.conclude(id, outcome))
    {
        context.warn(error.message);
    }
}

/// Puts the user's edit in the place of a generated test file, and verifies it.
pub(crate) fn revise_file(context: &Context, id: &str, item: &str, text: &str) -> Result<Proposal> {
    let (known, masker) = (known::known(context)?, full_masker(context)?);
    let revised = ProposalStore(context.workspace()?).update(id, |proposal| {
        let item = proposal.item_mut(item)?;
        let Change::File { path, .. } = &item.change else {
            return Err(Error::config("only a generated file can be edited"));
        };
        *item = test_file(text, path, &known).item;
        proposal.problems.clear();
        proposal.finish(context.workspace_if_any(), &masker);
        Ok(())
    });
    revised.map(|(proposal, ())| proposal)
}

/// Tries every item of a proposal on these responses, and keeps the verdicts.
pub fn verify_again(context: &Context, id: &str, after: Responses) -> Result<Proposal> {
    let masker = full_masker(context)?;
    let after = after.masked(&masker);
    let verified = ProposalStore(context.workspace()?).update(id, |proposal| {
        for item in &mut proposal.draft.items {
            *item = after.verify_again(item);
        }
        proposal.problems.clear();
        proposal.finish(context.workspace_if_any(), &masker);
        Ok(())
    });
    verified.map(|(proposal, ())| proposal)
}
