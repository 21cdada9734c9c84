//! Taking back changes to the workspace, and making them again. Texts and forms have their own undo.

use testpion_format::Result;
use testpion_kit::icon;
use testpion_ops::ai::{ApplyInput, ApplyProposal, ProposalId, UndoProposal};
use testpion_ops::facade::assist::proposal::Proposal;
use testpion_ops::facade::store::Commit;
use testpion_ops::files::{UndoChange, UndoInput};
use testpion_ops::{Context, Operation};

use super::{Action, Event, Pane, Reach, Shell, ShellCommand, Toast, View};
use crate::commands::ai;

#[derive(Clone)]
enum Change {
    /// By id, in the order in which they were made. Undoing the undo of a commit redoes it.
    Commits(Vec<String>),
    /// With the items that were applied, where those are not simply the ticked ones.
    Proposal(Option<Vec<String>>),
}

/// One thing that the user did. It keeps its id through any number of undos and redos.
#[derive(Clone)]
struct Step {
    id: String,
    label: String,
    /// Ctrl/⌘+Z reaches it only from here, so that it never changes something out of sight.
    view: View,
    change: Change,
}

/// A step is in one of the two lists, or in neither while a job works on it. The latest is last.
#[derive(Default)]
pub(super) struct UndoHistory {
    done: Vec<Step>,
    undone: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Undo,
    Redo,
}

impl UndoHistory {
    fn waiting(&mut self, direction: Direction) -> &mut Vec<Step> {
        match direction {
            Direction::Undo => &mut self.done,
            Direction::Redo => &mut self.undone,
        }
    }
}

impl Step {
    /// Gives the files that changed and, for a proposal, its new state.
    fn travel(&mut self, direction: Direction, context: &Context) -> Result<(Vec<String>, Option<Proposal>)> {
        let id = self.id.clone();
        let applied = match (&mut self.change, direction) {
            (Change::Proposal(_), Direction::Undo) => context.call::<UndoProposal>(ProposalId { id })?,
            (Change::Proposal(items), Direction::Redo) => {
                context.call::<ApplyProposal>(ApplyInput { id, items: items.clone(), dry_run: false })?
            }
            (Change::Commits(ids), _) => {
                let undo = |id: &String| context.call::<UndoChange>(UndoInput { change: id.clone() });
                let commits: Vec<_> = ids.iter().rev().map(undo).collect::<Result<_>>()?;
                *ids = commits.iter().map(|commit| commit.id.clone()).collect();
                return Ok((
                    commits.into_iter().flat_map(|commit| commit.files).map(|file| file.path).collect(),
                    None,
                ));
            }
        };
        Ok((applied.files, Some(applied.proposal)))
    }
}

impl Shell {
    /// Tells the areas of a change to the workspace, and shows `toast` with Undo added.
    pub fn committed(&mut self, commit: &Commit, toast: Toast) {
        self.committed_together(std::slice::from_ref(commit), &commit.label, toast);
    }

    /// Carries out an operation that changes files, then shows `message` with Undo, or the error.
    pub fn commit<O: Operation<Input: Send + 'static, Output = Commit>>(
        &mut self,
        input: O::Input,
        message: impl Into<String>,
    ) {
        let message: String = message.into();
        self.perform::<O>(input, |commit, shell| shell.committed(&commit, Toast::success(message)));
    }

    /// For several commits that one Undo is to take back.
    pub fn committed_together(&mut self, commits: &[Commit], label: &str, toast: Toast) {
        let Some(first) = commits.first() else { return };
        for commit in commits {
            self.announce(commit);
        }
        let ids = commits.iter().map(|commit| commit.id.clone()).collect();
        self.add_step(&first.id, label, Change::Commits(ids));
        self.toast(toast.action("Undo", ShellCommand::Undo(first.id.clone())));
    }

    /// Keeps Undo on offer for an applied proposal, also after its review has closed.
    pub fn proposal_applied(&mut self, proposal: &Proposal, items: Option<Vec<String>>) {
        if items.is_some() || self.undo_history.done.iter().all(|step| step.id != proposal.id) {
            self.add_step(&proposal.id, &proposal.title, Change::Proposal(items));
        }
    }

    /// Also for one that was applied before this window opened.
    pub fn undo_proposal(&mut self, id: &str) {
        if self.undo_history.done.iter().all(|step| step.id != id) {
            self.add_step(id, "the applied proposal", Change::Proposal(None));
        }
        self.travel(id, Direction::Undo);
    }

    fn add_step(&mut self, id: &str, label: &str, change: Change) {
        let step = Step { id: id.to_owned(), label: label.to_owned(), view: self.view(), change };
        self.undo_history.done.retain(|earlier| earlier.id != id);
        self.undo_history.done.push(step);
        self.undo_history.undone.clear();
    }

    /// The label of the latest change, and the command that takes it back.
    pub(crate) fn latest_change(&self) -> Option<(&str, ShellCommand)> {
        self.undo_history.done.last().map(|step| (step.label.as_str(), ShellCommand::Undo(step.id.clone())))
    }

    /// A step that fails, as when its file was edited since, is dropped, so that earlier ones can be reached.
    pub(super) fn travel(&mut self, id: &str, direction: Direction) {
        let Some(mut step) = self.undo_history.waiting(direction).extract_if(.., |step| step.id == id).next()
        else {
            return;
        };
        let work = move |context: &Context| Ok((step.travel(direction, context)?, step));
        self.after(work, move |((files, proposal), step), shell| {
            shell.emit(Event::FilesChanged(files));
            if let Some(proposal) = proposal {
                shell.queue(ai::Command::Refresh(Box::new(proposal)));
            }
            let (id, label) = (step.id.clone(), &step.label);
            let (toast, back) = match direction {
                Direction::Undo => (
                    Toast::success(format!("Undone: {label}")).action("Redo", ShellCommand::Redo(id)),
                    Direction::Redo,
                ),
                Direction::Redo => (
                    Toast::success(format!("Redone: {label}")).action("Undo", ShellCommand::Undo(id)),
                    Direction::Undo,
                ),
            };
            shell.toast(toast);
            shell.undo_history.waiting(back).push(step);
        });
    }

    /// Their keys work in the sidebar only, which is where files and requests come and go.
    pub(super) fn undo_actions(&self) -> Vec<Action> {
        let UndoHistory { done, undone } = &self.undo_history;
        let command = egui::Modifiers::COMMAND;
        let ways = [
            (done.last(), icon::ARROW_COUNTER_CLOCKWISE, "Undo", command, ShellCommand::Undo as fn(_) -> _),
            (
                undone.last(),
                icon::ARROW_CLOCKWISE,
                "Redo",
                command | egui::Modifiers::SHIFT,
                ShellCommand::Redo,
            ),
        ];
        let mut actions = Vec::new();
        for (step, icon, verb, modifiers, command) in ways {
            let Some(step) = step else { continue };
            let action = Action::new(icon, format!("{verb}: {}", step.label), command(step.id.clone()));
            let has_keys = self.focus.pane == Pane::Sidebar && step.view == self.view();
            actions.push(if has_keys {
                action.shortcut(modifiers, egui::Key::Z).reach(Reach::View)
            } else {
                action
            });
        }
        actions
    }
}
