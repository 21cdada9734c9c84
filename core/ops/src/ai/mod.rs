//! The AI assistant's tasks, proposals, set-up and usage.

mod flows;
mod git;
mod jobs;
mod run;
mod run_now;
mod setup;

pub use flows::Revision;
pub use git::{Changed, GitChanges};
pub use run::{ListTasks, Planned, RunTask, TaskList};
pub use run_now::RunNowInput;
pub use setup::{AiStatus, FoundServer, ProviderKey, ProviderStatus, TierStatus};
pub use testpion_assist::deciding::{
    AcceptedItems, Applied, ApplyInput, ProposalId, ProposalList, ProposalsInput, SaferForms,
};
pub use testpion_assist::flow::{FlowRequest, proposes_flows};
pub use testpion_assist::input::{TaskInput, TaskOutput};
use testpion_assist::proposal::Proposal;
pub use testpion_assist::usage::{Share, Usage, UsageInput};
pub use testpion_assist::{ModelRules, Task};
use testpion_assist::{deciding, usage};
use testpion_format::result::TestResult;
use testpion_llm::{AiSettings, Provider};
use testpion_store::{Commit, SecretStorage};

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

    /// Send what a preview showed, and keep the proposal that comes of it.
    SendPlanned: Model, run::ai_send_planned(Planned) -> TaskOutput;

    /// Note that items went into an editor or to the clipboard, where the user saves them.
    AcceptInEditor: Write, deciding::ai_accept_in_editor(AcceptedItems) -> Proposal;

    /// Put safer forms in the place of a proposal's items.
    ChooseSafer: Write, deciding::ai_choose_safer(SaferForms) -> Proposal;

    /// Put the user's edit in the place of a proposed flow, and verify it. The results are those on the mock.
    ReviseFlow: Write, flows::ai_revise_flow(Revision) -> (Proposal, Vec<TestResult>);

    /// Send a proposal's request again, and try every item on the new response and the one before it.
    RunNow: Network, run_now::ai_run_now(RunNowInput) -> Proposal;

    /// Say which models the tasks would use now, and where each provider's key is.
    ReadAiStatus: Read, setup::ai_status() -> AiStatus;

    /// Save the AI settings. Consent to share test source ends when its model's destination changes.
    SaveAiSettings: Write, setup::ai_save_settings(AiSettings) -> AiStatus;

    /// Add a provider to the workspace, or change the one with its id.
    SaveProvider: Write, setup::ai_save_provider(Provider) -> Commit;

    /// Remove a provider from the workspace. It can be undone.
    DeleteProvider: Replace, setup::ai_delete_provider(Provider) -> Commit;

    /// Have a provider check a key, then keep it.
    SaveKey: Network, setup::ai_save_key(ProviderKey) -> SecretStorage;

    /// Remove the key of the provider with this id from this computer.
    ForgetKey: Replace, setup::ai_forget_key(String) -> ();

    /// Ask the provider with this id for its models.
    ListModels: Network, setup::ai_list_models(String) -> Vec<String>;

    /// Ask Ollama and LM Studio, at their addresses on this computer, for their models.
    FindLocalServers: Network, setup::ai_find_local_servers() -> Vec<FoundServer>;
}
