//! The review of a proposal, from the wait for it to accepting it.

mod accept;
mod content;
mod finding;

use std::sync::Arc;

use egui::{ScrollArea, Ui};
use testpion_format::{Error, ErrorKind};
use testpion_kit::{self as kit, Button, Dialog, Field, Tone, icon, space, text};
use testpion_ops::ai::{
    ChooseSafer, DiscardProposal, Planned, ProposalId, RunNow, RunNowInput, SaferForms, TaskInput, TaskOutput,
};
use testpion_ops::facade::assist::proposal::{Change, Proposal, Status};

use self::content::Content;
use super::assistant::remedies;
use super::{Ask, Command};
use crate::{Pending, Place, Shell, Subject};

pub struct Review {
    ask: Ask,
    stage: Stage,
    hint: String,
}

enum Stage {
    /// `in_background` hides the dialog until the answer is there.
    Waiting {
        pending: Option<Pending<TaskOutput>>,
        in_background: bool,
    },
    Failed(Error),
    Ready(Box<Ready>),
}

struct Ready {
    content: Content,
    usage: Option<String>,
    /// Work that ends in a new state of the proposal.
    working: Option<Pending<Proposal>>,
    error: Option<Error>,
}

impl Ready {
    fn stage(proposal: Proposal, usage: Option<String>) -> Stage {
        Stage::Ready(Box::new(Self { content: Content::new(proposal), usage, working: None, error: None }))
    }

    fn run_now(&mut self, task: &TaskInput, allow_production: bool, shell: &mut Shell) {
        let input = RunNowInput { proposal: self.content.proposal.id.clone(), task: task.clone() };
        (self.working, self.error) = (Some(shell.send::<RunNow>(input, allow_production)), None);
    }
}

impl Review {
    pub fn start(ask: Ask, planned: Option<Box<Planned>>, shell: &mut Shell) -> Self {
        let pending = ask.send(planned, shell);
        pending.job.clone().titled(ask.title());
        Self {
            ask,
            stage: Stage::Waiting { pending: Some(pending), in_background: false },
            hint: String::new(),
        }
    }

    /// A proposal that was made earlier, here or in a terminal.
    pub fn of(proposal: Proposal) -> Self {
        let input = TaskInput {
            item: proposal.item.clone(),
            question: proposal.question.clone(),
            ..TaskInput::new(proposal.task)
        };
        Self { ask: input.into(), stage: Ready::stage(proposal, None), hint: String::new() }
    }

    pub fn is_of(&self, proposal: &Proposal) -> bool {
        matches!(&self.stage, Stage::Ready(ready) if ready.content.proposal.id == proposal.id)
    }

    pub fn replace(&mut self, proposal: Proposal) {
        if let Stage::Ready(ready) = &mut self.stage {
            ready.content.replace(proposal);
        }
    }

    /// Returns whether it stays open.
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) -> bool {
        self.catch_up();
        let title = self.ask.title();
        let mut stays = true;
        let dismissed = match &mut self.stage {
            Stage::Waiting { in_background: true, .. } => false,
            Stage::Waiting { pending, in_background } => Dialog::new(title).show(ui.ctx(), |ui| {
                ui.horizontal(|ui| {
                    kit::spinner(ui);
                    let progress =
                        pending.as_ref().map(|pending| pending.job.progress().clone()).unwrap_or_default();
                    text::body(ui, if progress.stage.is_empty() { "Preparing" } else { &progress.stage });
                    if let Some(total) = &progress.total {
                        text::muted(ui, format!("part {} of {total}", progress.done + 1));
                    }
                });
                Dialog::buttons(ui, |ui| {
                    stays = !Button::new("Cancel").clicked(ui);
                    *in_background = Button::ghost("Keep working meanwhile").clicked(ui);
                });
            }),
            Stage::Failed(error) if error.kind == ErrorKind::Cancelled => true,
            Stage::Failed(error) => Dialog::new(title).width(560.0).show(ui.ctx(), |ui| {
                kit::error_banner(ui, error, |_| ());
                ui.add_space(space::S);
                if remedies(ui, error, &mut self.ask, shell) {
                    shell.queue(Command::Start(self.ask.clone()));
                }
            }),
            Stage::Ready(ready) => {
                let dismissed =
                    Dialog::new(title).width(860.0).height(ready.content.height()).show(ui.ctx(), |ui| {
                        egui::Panel::bottom("buttons").frame(egui::Frame::NONE).show(ui, |ui| {
                            stays = buttons(ui, ready, &self.ask, &mut self.hint, shell);
                        });
                        body(ui, ready, shell);
                    });
                if ready.error.as_ref().is_some_and(|error| error.kind == ErrorKind::NeedsConfirmation)
                    && kit::agreed(&mut ready.error, |error| {
                        crate::views::confirm_production(ui, &error.message)
                    })
                    .is_some()
                {
                    ready.run_now(&self.ask.input, true, shell);
                }
                dismissed
            }
        };
        stays && !dismissed
    }

    fn catch_up(&mut self) {
        match &mut self.stage {
            Stage::Waiting { pending, .. } => match Pending::finish(pending) {
                None => {}
                Some(Err(error)) => self.stage = Stage::Failed(error),
                Some(Ok(output)) => {
                    let usage = output.usage_line();
                    let unusable = Error::new(
                        ErrorKind::Model,
                        format!("Still wrong after the repairs: {}", output.problems.join("; ")),
                    )
                    .hint("Try again, or choose a larger model for large tasks.");
                    self.stage = output
                        .proposal
                        .map_or(Stage::Failed(unusable), |proposal| Ready::stage(proposal, usage));
                }
            },
            Stage::Ready(ready) => {
                if let Some(proposal) = Pending::finish_or_note(&mut ready.working, &mut ready.error) {
                    ready.content.replace(proposal);
                }
            }
            Stage::Failed(_) => {}
        }
    }
}

fn body(ui: &mut Ui, ready: &mut Ready, shell: &mut Shell) {
    ui.horizontal(|ui| {
        match &ready.content.proposal.model {
            Some(model) => {
                kit::badge(ui, "AI-generated", Tone::Ai);
                text::muted(ui, ready.usage.as_ref().unwrap_or(model));
            }
            None => drop(kit::badge(ui, "Made without AI", Tone::Neutral)),
        }
        if ready.content.proposal.status == Status::Applied {
            kit::badge(ui, "Applied", Tone::Success);
        }
    });
    if let Some(error) = ready.error.as_ref().filter(|error| error.kind != ErrorKind::NeedsConfirmation) {
        shell.error_banner(ui, error);
    }
    let chosen = ScrollArea::vertical().auto_shrink(false).show(ui, |ui| ready.content.show(ui, shell)).inner;
    if let Some(choice) = chosen {
        let Proposal { id, draft, .. } = &*ready.content.proposal;
        let input =
            SaferForms { proposal: id.clone(), shown: Some(draft.items.clone()), choices: vec![choice] };
        (ready.working, ready.error) = (Some(shell.request::<ChooseSafer>(input)), None);
    }
}

/// Returns whether the review stays open.
fn buttons(ui: &mut Ui, ready: &mut Ready, ask: &Ask, hint: &mut String, shell: &mut Shell) -> bool {
    let proposal = Arc::clone(&ready.content.proposal);
    let is_open = proposal.status == Status::Open;
    if is_open && proposal.model.is_some() {
        ui.add_space(space::S);
        ui.horizontal(|ui| {
            kit::right(ui, |ui| {
                let mut again = ask.clone();
                let button_hint = Some(hint.clone()).filter(|hint| !hint.trim().is_empty());
                again.input.hint = button_hint.or(again.input.hint);
                crate::views::ai_button(ui, shell, "Regenerate", || again.clone());
                if Field::submitted(
                    &Field::new("Hint", hint)
                        .hint("A hint for another try, such as: also test pagination")
                        .show(ui),
                ) {
                    shell.queue(Command::Start(again));
                }
            });
        });
    }
    Dialog::buttons(ui, |ui| {
        let mut stays = true;
        let is_idle = ready.working.is_none();
        if is_open {
            if let Some(way) = accept::Way::of(&proposal, ask, shell) {
                let can_accept = is_idle && way.has_something(&proposal);
                let button =
                    Button::primary(way.label(&proposal)).enabled(can_accept).tooltip("Ctrl/⌘+Enter");
                if button.clicked(ui) || (can_accept && Dialog::accept_pressed(ui.ctx())) {
                    stays = way.accept(ready, shell);
                }
            }
            if Button::new("Discard").clicked(ui) {
                shell.perform::<DiscardProposal>(ProposalId { id: proposal.id.clone() }, |_, _| ());
                stays = false;
            }
            let has_checks = proposal
                .draft
                .items
                .iter()
                .any(|item| matches!(item.change, Change::AddCheck { .. } | Change::AddScript { .. }));
            let run = Button::new("Run now")
                .icon(icon::PLAY)
                .enabled(is_idle)
                .tooltip("Sends the request again, and tries every item on the new response");
            if has_checks && ask.input.item.is_some() && run.clicked(ui) {
                ready.run_now(&ask.input, false, shell);
            }
        } else {
            stays = !Button::new("Close").clicked(ui);
            if proposal.commit.is_some()
                && Button::new("Undo").icon(icon::ARROW_COUNTER_CLOCKWISE).clicked(ui)
            {
                shell.queue(Command::Undo(proposal.id.clone()));
            }
        }
        shell.draw(ui, Place::Toolbar(&Subject::Proposal(proposal)));
        if !is_idle {
            kit::spinner(ui);
        }
        stays
    })
}
