//! The buttons that triage adds to a review: rerun what was fixed, or try a flaky test's fix.

use std::sync::Arc;

use egui::{Label, RichText, Ui};
use testpion_format::{Error, ErrorKind};
use testpion_kit::{self as kit, Button, Tone, icon, text};
use testpion_ops::ai::Task;
use testpion_ops::facade::assist::proposal::{Proposal, ProposalStore, Status};
use testpion_ops::triage::{
    Attempt, AttemptFix, AttemptInput, Attempted, Overview, Stability, affected_tests,
};

use crate::commands::{ai, runs};
use crate::shell::Toast;
use crate::{BackgroundJob, Event, Shell};

#[derive(Default)]
pub struct FollowUp {
    attempt: BackgroundJob,
    /// Why the attempt waits for the user's word.
    question: Option<String>,
}

impl FollowUp {
    pub fn buttons(&mut self, ui: &mut Ui, proposal: &Arc<Proposal>, shell: &mut Shell) {
        let is_applied = proposal.status == Status::Applied;
        if proposal.task == Task::AnalyzeFlaky {
            self.attempt_buttons(ui, proposal, is_applied, shell);
        } else if proposal.task == Task::TriageRun && !is_applied {
            if let Some(run_id) = Overview::run_to_investigate(proposal)
                && Button::new("Investigate").icon(icon::FLASK).clicked(ui)
            {
                shell.queue(super::Command::Investigate(run_id.to_owned()));
            }
        } else if proposal.task == Task::TriageRun
            && Button::primary("Rerun the affected tests").icon(icon::PLAY).clicked(ui)
        {
            let proposal = Arc::clone(proposal);
            shell.after(
                move |context| affected_tests(context, &proposal),
                |request, shell| {
                    let Some(request) = request else { return };
                    shell.queue(ai::Command::CloseReview);
                    shell.queue(runs::Command::Start(runs::Start::new(request)));
                },
            );
        }
    }

    fn attempt_buttons(&mut self, ui: &mut Ui, proposal: &Proposal, is_applied: bool, shell: &mut Shell) {
        if self.attempt.is_running() {
            if Button::new("Stop").icon(icon::STOP).clicked(ui) {
                self.attempt.cancel();
            }
            text::muted(ui, self.attempt.progress().stage.clone());
            kit::spinner(ui);
            return;
        }
        if is_applied && Button::primary("Keep the fix").clicked(ui) {
            shell.queue(ai::Command::CloseReview);
            shell
                .toast(Toast::success("Kept the fix").action("Undo", ai::Command::Undo(proposal.id.clone())));
        }
        let label = if is_applied { "Run 5 times again" } else { "Attempt to fix" };
        let button = Button::new(label)
            .icon(icon::REPEAT)
            .enabled(is_applied || proposal.draft.items.iter().any(|item| item.ticked));
        let has_fix = proposal.draft.items.iter().any(|item| item.change.path().is_some());
        if has_fix && button.tooltip("Applies the ticked fix, and runs the test 5 times").clicked(ui) {
            self.start(proposal, false, shell);
        }
        if let Some(attempt) = Attempt::in_proposal(proposal)
            && is_applied
        {
            let tone = if attempt.verdict == Stability::Stable { Tone::Success } else { Tone::Danger };
            ui.add(
                Label::new(RichText::new(attempt.to_string()).color(kit::colors(ui.ctx()).tone(tone)))
                    .truncate(),
            );
        }
        let ask = |question: &String| {
            kit::confirm(ui.ctx(), "Run against production?", question, Button::danger("Run anyway"))
        };
        if kit::agreed(&mut self.question, ask).is_some() {
            self.start(proposal, true, shell);
        }
    }

    fn start(&mut self, proposal: &Proposal, allow_production: bool, shell: &mut Shell) {
        let ticked = proposal.draft.items.iter().filter(|item| item.ticked).map(|item| item.id.clone());
        let input = AttemptInput { id: proposal.id.clone(), times: None, items: Some(ticked.collect()) };
        let attempt = move |context: &testpion_ops::Context| {
            let context = context.allowing_production(allow_production);
            let outcome = context.call::<AttemptFix>(input.clone());
            // A stopped attempt has applied its fix, and the review must say so.
            Ok((outcome, ProposalStore(context.workspace()?).get(&input.id)?))
        };
        self.attempt = shell.spawn(attempt, |state: &mut super::State, finished, shell| {
            let Some((outcome, proposal)) = shell.ok(finished) else { return };
            match outcome {
                Err(Error { kind: ErrorKind::NeedsConfirmation, message, .. }) => {
                    return state.follow_up.question = Some(format!("{message}."));
                }
                Err(error) => shell.fail(error),
                Ok(Attempted { attempt, .. }) => {
                    for id in attempt.run_ids {
                        shell.emit(Event::RunFinished { id });
                    }
                }
            }
            shell.emit(Event::FilesChanged(proposal.draft.files.keys().cloned().collect()));
            shell.queue(ai::Command::Review(Box::new(proposal)));
        });
    }
}
