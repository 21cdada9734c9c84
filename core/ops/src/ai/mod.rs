//! The AI assistant's tasks, proposals, set-up and usage.

mod flows;
mod git;
mod jobs;
mod run;
mod run_now;
mod setup;

pub use flows::revise_flow;
pub use git::{Changed, GitChanges};
pub use run::{ListTasks, Planned, RunTask, TaskList};
pub use run_now::run_now;
pub use setup::{
    AiStatus, FoundServer, ProviderStatus, TierStatus, edit_providers, find_local_servers, forget_key,
    list_models, save_key, status, update_settings,
};
pub use testpion_assist::ModelRules;
pub use testpion_assist::deciding::{
    Applied, ApplyInput, ProposalId, ProposalList, ProposalsInput, accept_in_editor, revise_file,
};
pub use testpion_assist::flow::{FlowRequest, proposes_flows};
pub use testpion_assist::input::{TaskInput, TaskOutput};
pub use testpion_assist::job::Job;
use testpion_assist::proposal::Proposal;
pub use testpion_assist::usage::{Share, Usage, UsageInput};
use testpion_assist::{deciding, usage};

use crate::{Registered, operations};

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    vec![
        Registered::of::<ListTasks>(),
        Registered::of::<RunTask>(),
        Registered::of::<GenerateFlow>(),
        Registered::of::<ListProposals>(),
        Registered::of::<ApplyProposal>(),
        Registered::of::<UndoProposal>(),
        Registered::of::<DiscardProposal>(),
        Registered::of::<AiUsage>(),
    ]
}

operations! {
    /// List the workspace's AI proposals of the last day, with their items and verdicts.
    ListProposals: Read, deciding::ai_proposals(ProposalsInput) -> ProposalList;

    /// Write a proposal's items to the workspace. ai_undo_proposal takes them back.
    ApplyProposal: Replace, deciding::ai_apply_proposal(ApplyInput) -> Applied, asks deciding::ai_apply_proposal_question;

    /// Put back what an applied proposal replaced, unless its files changed since.
    UndoProposal: Write, deciding::ai_undo_proposal(ProposalId) -> Applied;

    /// Drop a proposal without applying it.
    DiscardProposal: Write, deciding::ai_discard_proposal(ProposalId) -> Proposal;

    /// The calls, tokens and cost of the AI features today and over some days, and what is left of the
    /// caps.
    AiUsage: Read, usage::ai_usage(UsageInput) -> Usage;

    /// Propose an integration flow from a collection, a folder or a description, verified on a mock of the
    /// saved examples. ai_apply_proposal writes it.
    GenerateFlow: Model, flows::flow_generate(FlowRequest) -> TaskOutput;
}
