//! Where accepted items go: to files, into the request editor, or to whoever asked.

use egui::Id;
use testpion_format::words;
use testpion_ops::ai::{AcceptInEditor, AcceptedItems, ApplyInput, ApplyProposal};
use testpion_ops::facade::assist::proposal::{Change, Item, Level, Proposal};

use super::Ready;
use crate::ai::{Ask, Command, State};
use crate::commands::collections::{self, Part, Target};
use crate::shell::Toast;
use crate::{Event, Shell, ShellCommand};

pub enum Way {
    Write,
    /// The user saves them with the request.
    Editor(Target),
    /// To the button with this id.
    Caller(Id),
    Clipboard,
}

impl Way {
    /// `None` when there is nothing to accept, as in an analysis with no fix.
    pub fn of(proposal: &Proposal, ask: &Ask, shell: &Shell) -> Option<Self> {
        let items = &proposal.draft.items;
        let extends_request = items
            .iter()
            .any(|item| matches!(item.change, Change::AddCheck { .. } | Change::AddScript { .. }));
        let is_open = |target: &Target| shell.open_request(Some(target)).is_some();
        match ask.request.clone().filter(|target| extends_request && is_open(target)) {
            Some(target) => Some(Self::Editor(target)),
            None if items.iter().any(|item| item.change.path().is_some()) => Some(Self::Write),
            None if items.is_empty() || !proposal.draft.findings.is_empty() => None,
            None => Some(ask.receiver.map_or(Self::Clipboard, Self::Caller)),
        }
    }

    pub fn label(&self, proposal: &Proposal) -> &'static str {
        match (self, proposal.draft.items.first().map(|item| &item.change)) {
            (Self::Caller(_), _) => "Use it",
            (Self::Clipboard, _) => "Copy and close",
            (_, Some(Change::AddCheck { .. })) => "Add to the checks",
            (_, Some(Change::AddScript { .. })) => "Add to the Post-response script",
            (_, Some(Change::AddRequest { .. })) => "Open as a new request",
            (_, Some(Change::File { .. })) => "Save the file",
            _ => "Apply selected fixes",
        }
    }

    fn chosen<'a>(&self, proposal: &'a Proposal) -> impl Iterator<Item = &'a Item> {
        let has_ticks = matches!(self, Self::Write | Self::Editor(_));
        proposal
            .draft
            .items
            .iter()
            .filter(move |item| if has_ticks { item.ticked } else { item.verdict.level != Level::Failed })
    }

    pub fn has_something(&self, proposal: &Proposal) -> bool {
        self.chosen(proposal).next().is_some()
    }

    /// Returns whether the review stays open.
    pub fn accept(self, ready: &Ready, shell: &mut Shell) -> bool {
        let proposal = &ready.content.proposal;
        let items: Vec<_> = self.chosen(proposal).collect();
        let (id, ids) = (proposal.id.clone(), items.iter().map(|item| item.id.clone()).collect());
        let texts = || items.iter().filter_map(|item| item.change.text()).collect::<Vec<_>>();
        match self {
            Self::Write => {
                shell.call::<ApplyProposal, State>(
                    ApplyInput { id, items: Some(ids), dry_run: false },
                    applied,
                );
                return true;
            }
            Self::Editor(target) => {
                if texts().iter().any(|text| testpion_ops::facade::privacy::is_masked(text)) {
                    shell.fail(testpion_format::Error::config(
                        "An item holds a masked placeholder, which is not a real value: untick it",
                    ));
                    return true;
                }
                let changes: Vec<_> = items.iter().map(|item| item.change.clone()).collect();
                let add = move |draft: &mut testpion_format::collection::Item| {
                    for change in changes {
                        change.add_to(draft);
                    }
                };
                let are_checks = items.iter().any(|item| matches!(item.change, Change::AddCheck { .. }));
                let (part, noun) = if are_checks { (Part::Tests, "check") } else { (Part::Scripts, "test") };
                shell.queue(collections::Command::Amend(target, part, Box::new(add)));
                shell.toast(
                    Toast::success(format!("Added {}", words::count(items.len() as u64, noun)))
                        .detail("Save the request to keep them."),
                );
            }
            Self::Caller(button) => {
                shell.egui.data_mut(|data| *data.get_temp_mut_or_default(button) = texts())
            }
            Self::Clipboard => {
                shell.egui.copy_text(texts().join("\n\n"));
                shell.toast(Toast::success("Copied"));
            }
        }
        shell.perform::<AcceptInEditor>(AcceptedItems { proposal: id, items: ids }, |_, _| ());
        false
    }
}

fn applied(
    state: &mut State,
    outcome: testpion_format::Result<testpion_ops::ai::Applied>,
    shell: &mut Shell,
) {
    let applied = match (outcome, state.review.as_mut().map(|review| &mut review.stage)) {
        (Ok(applied), _) => applied,
        (Err(error), Some(super::Stage::Ready(ready))) => return ready.error = Some(error),
        (Err(error), _) => return shell.fail(error),
    };
    shell.emit(Event::FilesChanged(applied.files.clone()));
    shell.proposal_applied(&applied.proposal, Some(applied.items.clone()));
    // After an analysis there is more to do here, such as running the tests again.
    if !applied.proposal.draft.findings.is_empty() {
        return shell.queue(Command::Review(Box::new(applied.proposal)));
    }
    state.review = None;
    let message = format!("Wrote {}", applied.files.join(", "));
    shell.toast(Toast::success(message).action("Undo", Command::Undo(applied.id)));
    match applied.proposal.draft.items.first().map(|item| &item.change) {
        Some(Change::File { path, .. }) if testpion_ops::ai::proposes_flows(&applied.proposal) => {
            shell.queue(ShellCommand::OpenFlow(path.clone()))
        }
        Some(Change::File { path, .. }) if path.starts_with("tests/") => {
            shell.queue(ShellCommand::open_file(path))
        }
        Some(Change::AddRequest { path, request, .. }) => {
            let (path, name) = (path.clone(), request.name.clone());
            let find = move |context: &testpion_ops::Context| {
                let collection = testpion_ops::collections::load(context.workspace()?, &path)?.value;
                let newest = collection.requests().filter(|entry| entry.item.name == name).last();
                Ok(Target::new(&collection.id, newest.map(|entry| entry.item.id.as_str())))
            };
            shell.after(find, |target, shell| shell.queue(collections::Command::Open(target)));
        }
        _ => {}
    }
}
