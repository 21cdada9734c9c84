//! The commands that change collections.

use std::sync::Arc;

use parking_lot::Mutex;
use testpion_format::Result;
use testpion_format::collection::{Details, Edit, Item};
use testpion_kit::{Answer, Prompt};
use testpion_ops::Context;
use testpion_ops::collections::{
    CollectionName, CreateCollection, DeleteCollection, DuplicateCollection, EditCollection, EditInput,
    Edited, ExampleInput, MoveInput, MoveItem, NewCollection, SaveExample,
};

use super::document::OnDisk;
use super::scratch::{Destination, SaveDialog};
use super::{Command, State, Target};
use crate::Shell;
use crate::shell::Toast;

/// Changes take turns, since two to one file would refuse each other.
#[derive(Default)]
pub struct Writer {
    turn: Arc<Mutex<()>>,
    under_way: usize,
}

impl Writer {
    pub fn is_idle(&self) -> bool {
        self.under_way == 0
    }
}

enum Purpose {
    Collection,
    Folder(Target),
    Rename(Target),
}

pub struct Naming(Purpose, Prompt);

impl Naming {
    pub fn collection() -> Self {
        Self(Purpose::Collection, Prompt::new("New collection", "Create", ""))
    }

    pub fn folder(parent: Target) -> Self {
        Self(Purpose::Folder(parent), Prompt::new("New folder", "Create", ""))
    }

    pub fn rename(target: Target, name: &str) -> Self {
        Self(Purpose::Rename(target), Prompt::new("Rename", "Rename", name))
    }
}

fn edit(collection: String, edit: Edit) -> impl FnOnce(&Context) -> Result<Edited> {
    |context| context.call::<EditCollection>(EditInput { collection, edit })
}

fn target_of(edited: &Edited) -> Target {
    Target::new(&edited.collection, edited.item.as_deref())
}

fn open(_: &mut State, edited: Edited, shell: &mut Shell) {
    shell.announce(&edited.commit);
    shell.queue(Command::Open(target_of(&edited)));
}

fn offer_undo(message: String) -> impl FnOnce(&mut State, Edited, &mut Shell) {
    |_, edited, shell| shell.committed(&edited.commit, Toast::success(message))
}

impl State {
    fn change<T: Send + 'static>(
        &mut self,
        shell: &mut Shell,
        work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
        done: impl FnOnce(&mut Self, T, &mut Shell) + 'static,
    ) {
        let turn = Arc::clone(&self.writer.turn);
        self.writer.under_way += 1;
        let in_turn = move |context: &Context| {
            let _turn = turn.lock();
            work(context)
        };
        shell.spawn(in_turn, |state: &mut Self, edited, shell| {
            state.writer.under_way -= 1;
            if let Some(edited) = shell.ok(edited) {
                done(state, edited, shell);
            }
        });
    }

    pub(super) fn ask_for_name(&mut self, context: &egui::Context, shell: &mut Shell) {
        let Some(answer) = self.naming.as_mut().and_then(|naming| naming.1.show(context, None)) else {
            return;
        };
        let (Some(Naming(purpose, prompt)), Answer::Yes) = (self.naming.take(), answer) else {
            return;
        };
        let name = prompt.value().to_owned();
        match purpose {
            Purpose::Collection => {
                self.change(shell, |context| context.call::<CreateCollection>(NewCollection { name }), open);
            }
            Purpose::Folder(parent) => self.add(parent, Box::new(Item::folder(name, Vec::new())), shell),
            Purpose::Rename(Target { collection, item }) => {
                let done = offer_undo(format!("Renamed to {name}"));
                let renaming = match item {
                    Some(id) => Edit::Rename { id, name },
                    None => Edit::Details(Box::new(Details { name: Some(name), ..Details::default() })),
                };
                self.change(shell, edit(collection, renaming), done);
            }
        }
    }

    pub(super) fn save(&mut self, target: &Target, shell: &mut Shell) {
        let Some(document) = self.tabs.get(target) else { return };
        if matches!(document.on_disk, OnDisk::Nowhere | OnDisk::Deleted) {
            let (name, lender) = (&document.draft.name, document.lender.as_deref());
            return self.saving = Some(SaveDialog::new(target.clone(), name, lender, &self.library, shell));
        }
        if !document.is_unsaved() {
            return;
        }
        if document.on_disk != OnDisk::Same {
            return shell.queue(Command::Open(target.clone()));
        }
        let (target, sent) = (target.clone(), document.draft.clone());
        self.change(shell, edit(target.collection.clone(), document.save()), move |state, edited, shell| {
            if let Some(document) = state.tabs.get_mut(&target) {
                document.base = sent;
            }
            state.tabs.remember(shell);
            shell.announce(&edited.commit);
        });
    }

    pub(super) fn ask_where_to_save(&mut self, ui: &egui::Ui, shell: &mut Shell) {
        let Some(answer) = self.saving.as_mut().and_then(|dialog| dialog.show(ui)) else { return };
        let (Some(dialog), Answer::Yes) = (self.saving.take(), answer) else { return };
        let Some(document) = self.tabs.get(&dialog.target) else { return };
        let sent = Item { name: dialog.name.trim().to_owned(), ..document.draft.clone() };
        let (destination, item) = (dialog.destination(shell), Box::new(sent.clone()));
        let work = |context: &Context| {
            let parent = match destination {
                Destination::Existing(parent) => parent,
                Destination::NewCollection(name) => {
                    target_of(&context.call::<CreateCollection>(NewCollection { name })?)
                }
            };
            edit(parent.collection, Edit::Add { parent: parent.item, index: None, item })(context)
        };
        self.change(shell, work, move |state, edited, shell| {
            if let Some(document) = state.tabs.get_mut(&dialog.target) {
                document.draft.name.clone_from(&sent.name);
                (document.base, document.on_disk, document.lender) = (sent, OnDisk::Same, None);
            }
            state.tabs.follow(&dialog.target, &target_of(&edited));
            state.tabs.remember(shell);
            shell.announce(&edited.commit);
        });
    }

    pub(super) fn add(&mut self, parent: Target, item: Box<Item>, shell: &mut Shell) {
        self.change(
            shell,
            edit(parent.collection, Edit::Add { parent: parent.item, index: None, item }),
            open,
        );
    }

    /// Does `work` for each of `targets`, as one step of undo. `verbs` are such as "Move" and "Moved".
    fn change_each(
        &mut self,
        targets: Vec<Target>,
        (verb, past): (&'static str, &'static str),
        shell: &mut Shell,
        work: impl Fn(&Context, Target) -> Result<Edited> + Send + 'static,
    ) {
        let what = match &targets[..] {
            [only] => self.library.name(only).unwrap_or_default().to_owned(),
            several => format!("{} items", several.len()),
        };
        let each = move |context: &Context| {
            Ok(targets.into_iter().map(|target| (work(context, target.clone()), target)).collect::<Vec<_>>())
        };
        self.change(shell, each, move |state, outcomes, shell| {
            let mut commits = Vec::new();
            for (edited, target) in outcomes {
                let Some(edited) = shell.ok(edited) else { continue };
                if edited.item.is_some() {
                    state.tabs.follow(&target, &target_of(&edited));
                }
                commits.push(edited.commit);
            }
            shell.committed_together(
                &commits,
                &format!("{verb} {what}"),
                Toast::success(format!("{past} {what}")),
            );
        });
    }

    pub(super) fn duplicate(&mut self, Target { collection, item }: Target, shell: &mut Shell) {
        let work = |context: &Context| match item {
            Some(id) => edit(collection, Edit::Duplicate { id })(context),
            None => context.call::<DuplicateCollection>(CollectionName { collection }),
        };
        self.change(shell, work, open);
    }

    pub(super) fn delete(&mut self, targets: Vec<Target>, shell: &mut Shell) {
        self.change_each(targets, ("Delete", "Deleted"), shell, |context, target| match target.item {
            Some(id) => edit(target.collection, Edit::Delete { id })(context),
            None => context.call::<DeleteCollection>(CollectionName { collection: target.collection }),
        });
    }

    pub(super) fn move_items(
        &mut self,
        mut items: Vec<Target>,
        into: Target,
        index: Option<usize>,
        shell: &mut Shell,
    ) {
        items.retain(|from| from.item.is_some());
        // Each that is put at the index pushes those before it down.
        if index.is_some() {
            items.reverse();
        }
        self.change_each(items, ("Move", "Moved"), shell, move |context, from| {
            let (to_collection, parent) = (into.collection.clone(), into.item.clone());
            context.call::<MoveItem>(MoveInput {
                collection: from.collection,
                item: from.item.unwrap_or_default(),
                to_collection,
                parent,
                index,
            })
        });
    }

    pub(super) fn save_example(&mut self, history: String, shell: &mut Shell) {
        let work = |context: &Context| context.call::<SaveExample>(ExampleInput { history, name: None });
        self.change(shell, work, offer_undo("Saved as an example".to_owned()));
    }
}
