//! The open documents: opening and closing them, and bringing them back after a restart.

use egui::{Key, Modifiers};
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use testpion_format::collection::{Collection, Item};
use testpion_format::workspace::KeyValue;
use testpion_kit::{self as kit, Closing, icon};
use testpion_ops::collections::Language;
use testpion_ops::collections::SendInput;
use testpion_ops::facade::convert::credentials::take_typed;

use super::document::{Document, OnDisk};
use super::library::Library;
use super::manage::Writer;
use super::{Command, Part, Target, menus};
use crate::shell::{Pane, Reach};
use crate::views::{self};
use crate::{Action, Shell};

const MOST_CLOSED: usize = 20;
const KEY: &str = "collections.tabs";

#[derive(Default)]
pub struct Tabs {
    pub list: Vec<Document>,
    pub active: Option<Target>,
    /// Tabs that are to close: first the user decides about their changes, then those are saved.
    undecided: Vec<Target>,
    saving: Vec<Target>,
    /// The latest last, with the edits that were discarded.
    closed: Vec<Document>,
}

#[derive(Default, Serialize, Deserialize)]
struct Remembered {
    active: Option<Target>,
    /// Each with its unsaved draft, and what that was made from.
    open: Vec<(Target, Option<(Item, Item)>)>,
    #[serde(default)]
    scratch: Vec<RememberedScratch>,
}

#[derive(Serialize, Deserialize)]
struct RememberedScratch {
    target: Target,
    lender: Option<String>,
    /// The ids of its history entries.
    sent: Vec<String>,
}

/// A credential that was typed but not saved is not written anywhere: an unset variable takes its place.
fn without_credentials(Document { draft, base, known, .. }: &Document) -> (Item, Item) {
    let variables = known.0.keys().map(|name| KeyValue::new(name, "")).collect();
    let mut holder = Collection { items: vec![draft.clone()], variables, ..Collection::default() };
    let before = serde_json::to_string(base).unwrap_or_default();
    take_typed(&mut holder, Some(&draft.id), &before, testpion_ops::facade::privacy::is_sensitive_name);
    let mut draft = holder.items.remove(0);
    crate::views::drop_secret_values(&mut draft.variables, &base.variables);
    (draft, base.clone())
}

impl Tabs {
    pub fn get(&self, target: &Target) -> Option<&Document> {
        self.list.iter().find(|document| document.target == *target)
    }

    pub fn get_mut(&mut self, target: &Target) -> Option<&mut Document> {
        self.list.iter_mut().find(|document| document.target == *target)
    }

    pub fn active(&self) -> Option<&Document> {
        self.get(self.active.as_ref()?)
    }

    pub fn open(&mut self, target: Target, part: Option<Part>, library: &Library, shell: &mut Shell) {
        if self.get(&target).is_none() {
            let mut document = Document::new(target.clone());
            if !library.is_loading() {
                document.update_from(library);
            }
            self.list.push(document);
        }
        if let Some((document, part)) = self.get_mut(&target).zip(part) {
            document.part = part;
        }
        self.active = Some(target);
        self.remember(shell);
    }

    pub fn add_scratch(&mut self, item: Item) -> Target {
        let numbered = (1..).map(|number| Target::new("", Some(&format!("scratch-{number}"))));
        let is_free =
            |target: &Target| self.list.iter().chain(&self.closed).all(|open| open.target != *target);
        let target = numbered.into_iter().find(is_free).unwrap_or_else(|| Target::new("", None));
        let mut document = Document::new(target.clone());
        document.base = Item { id: "scratch".to_owned(), ..*menus::new_request() };
        document.draft = Item { id: "scratch".to_owned(), ..item };
        self.list.push(document);
        target
    }

    /// Gives `target` the preview tab, unless it has a tab already.
    pub fn preview(&mut self, target: &Target, library: &Library) {
        if self.get(target).is_some() {
            return;
        }
        let mut document = Document::new(target.clone());
        document.is_preview = true;
        if !library.is_loading() {
            document.update_from(library);
        }
        match self.list.iter_mut().find(|open| open.is_preview && !open.is_unsaved()) {
            Some(replaced) => *replaced = document,
            None => self.list.push(document),
        }
    }

    pub fn keep(&mut self, target: &Target) {
        if let Some(document) = self.get_mut(target) {
            document.is_preview = false;
        }
    }

    pub fn reopen(&mut self, library: &Library, shell: &mut Shell) {
        let Some(mut document) = self.closed.pop() else { return };
        let target = document.target.clone();
        if self.get(&target).is_none() {
            document.is_preview = false;
            document.update_from(library);
            self.list.push(document);
        }
        self.open(target, None, library, shell);
    }

    /// A tab follows its item into another collection.
    pub fn follow(&mut self, from: &Target, to: &Target) {
        if let Some(document) = self.get_mut(from) {
            document.target = to.clone();
            for item in [&mut document.draft, &mut document.base] {
                item.id = to.item.clone().unwrap_or_default();
            }
        }
        if self.active.as_ref() == Some(from) {
            self.active = Some(to.clone());
        }
    }

    pub fn update_from(&mut self, library: &Library, shell: &mut Shell) {
        for document in &mut self.list {
            document.update_from(library);
        }
        let is_gone = |document: &&Document| document.on_disk == OnDisk::Deleted && !document.is_unsaved();
        let gone: Vec<_> = self.list.iter().filter(is_gone).map(|document| document.target.clone()).collect();
        for target in &gone {
            self.remove(target);
        }
        self.remember(shell);
    }

    pub fn variables_changed(&mut self) {
        for document in &mut self.list {
            document.known_is_current = false;
        }
    }

    pub fn send_input(&self, target: &Target, shell: &Shell) -> SendInput {
        let saved = || SendInput {
            collection: Some(target.collection.clone()),
            request: target.item.clone(),
            draft: None,
            environment: shell.environment_id(),
        };
        self.get(target).map_or_else(saved, |document| document.send_input(shell))
    }

    pub fn remove(&mut self, target: &Target) {
        let Some(index) = self.list.iter().position(|document| document.target == *target) else { return };
        let mut closed = self.list.remove(index);
        if closed.on_disk != OnDisk::Deleted || closed.is_unsaved() {
            // Its response may be large, and its history has it.
            closed.response.put_away();
            self.closed.push(closed);
        }
        if self.closed.len() > MOST_CLOSED {
            self.closed.remove(0);
        }
        if self.active.as_ref() == Some(target) {
            self.active = self.list.get(index).or(self.list.last()).map(|document| document.target.clone());
        }
    }

    pub fn close(&mut self, targets: Vec<Target>, shell: &mut Shell) {
        let (unsaved, clean): (_, Vec<_>) =
            targets.into_iter().partition(|target| self.get(target).is_some_and(Document::is_unsaved));
        for target in &clean {
            self.remove(target);
        }
        self.undecided = unsaved;
        self.remember(shell);
    }

    pub fn ask_about_closing(&mut self, context: &egui::Context, writer: &Writer, shell: &mut Shell) {
        if writer.is_idle() && !self.saving.is_empty() {
            let mut saved = std::mem::take(&mut self.saving);
            // A save that failed leaves the tab open.
            saved.retain(|target| self.get(target).is_some_and(|document| !document.is_unsaved()));
            for target in &saved {
                self.remove(target);
            }
            self.remember(shell);
            context.request_repaint();
        }
        let Some(target) = self.undecided.last().cloned() else { return };
        match self
            .get(&target)
            .map_or(Some(Closing::Discard), |open| kit::ask_to_save(context, &open.draft.name))
        {
            None => return,
            Some(Closing::Cancel) => self.undecided.clear(),
            Some(Closing::Discard) => self.remove(&target),
            Some(Closing::Save) => {
                shell.queue(Command::Save(target.clone()));
                self.saving.push(target);
            }
        }
        self.undecided.pop();
        self.remember(shell);
    }

    pub fn remember(&self, shell: &mut Shell) {
        let keep = |document: &Document| {
            let has_draft = document.is_unsaved() || document.target.is_scratch();
            (document.target.clone(), has_draft.then(|| without_credentials(document)))
        };
        let scratch = self.list.iter().filter(|document| document.target.is_scratch()).map(|document| {
            RememberedScratch {
                target: document.target.clone(),
                lender: document.lender.clone(),
                sent: document.response.sent_ids().to_vec(),
            }
        });
        let open = self.list.iter().map(keep).collect();
        shell.remember(KEY, &Remembered { active: self.active.clone(), open, scratch: scratch.collect() });
    }

    pub fn restore(&mut self, shell: &Shell) {
        let Remembered { active, open, scratch } = shell.recall(KEY).unwrap_or_default();
        for (target, unsaved) in open {
            let mut document = Document::new(target);
            (document.draft, document.base) = unsaved.unwrap_or_default();
            self.list.push(document);
        }
        for RememberedScratch { target, lender, sent } in scratch {
            if let Some(document) = self.get_mut(&target) {
                (document.lender, document.response) = (lender, super::response::Pane::after(sent));
            }
        }
        self.active = active;
    }

    pub fn actions(&self, shell: &Shell) -> Vec<Action> {
        let shifted = Modifiers::COMMAND | Modifiers::SHIFT;
        let reopen = || {
            Action::new(icon::ARROW_U_UP_LEFT, "Reopen the closed tab", Command::Reopen)
                .shortcut(shifted, Key::T)
                .reach(Reach::View)
        };
        let mut actions = Vec::from_iter((!self.closed.is_empty()).then(reopen));
        let Some(position) = self.list.iter().position(|open| Some(&open.target) == self.active.as_ref())
        else {
            return actions;
        };
        let document = &self.list[position];
        let target = || document.target.clone();
        let step = |by: usize| Command::Preview(self.list[(position + by) % self.list.len()].target.clone());
        let send = if document.draft.is_folder() { "Run these requests" } else { "Send request" };
        actions.extend([
            Action::new(icon::PAPER_PLANE_TILT, send, Command::Send(target())).key(Key::Enter),
            Action::new(icon::FLOPPY_DISK, "Save", Command::Save(target())).key(Key::S).reach(Reach::View),
            Action::new(icon::X, "Close tab", Command::Close(vec![target()])).key(Key::W).reach(Reach::View),
            Action::new(icon::PENCIL_SIMPLE, "Rename…", Command::Rename(target()))
                .shortcut(Modifiers::NONE, Key::F2),
            Action::new(icon::COPY, "Duplicate", Command::Duplicate(target())),
            Action::new(icon::LIST_CHECKS, "Save as test", Command::SaveAsTest(target())),
        ]);
        actions.extend(views::tab_actions(self.list.len(), step));
        if shell.focus.pane == Pane::Main {
            // A filter in the response keeps its own undo.
            let in_form = !shell.focus.widget.is_some_and(|at| document.response.contains(at));
            let travels = [
                Action::new(icon::ARROW_U_UP_LEFT, "Take back the last edit", Command::Undo(target()))
                    .key(Key::Z),
                Action::new(icon::ARROW_U_UP_RIGHT, "Make the edit again", Command::Redo(target()))
                    .shortcut(shifted, Key::Z),
                Action::new(icon::ARROW_U_UP_RIGHT, "Make the edit again", Command::Redo(target()))
                    .key(Key::Y),
            ];
            actions.extend(travels.map(|action| action.overrides_text(in_form)));
        }
        if document.draft.http().is_some() {
            for language in Language::VARIANTS {
                actions.push(Action::new(
                    icon::CODE,
                    format!("Copy as {language}"),
                    Command::CopyAs(target(), *language),
                ));
            }
            actions.push(
                Action::new(icon::LINK, "Go to the URL", Command::FocusUrl)
                    .key(Key::L)
                    .reach(Reach::Anywhere),
            );
        }
        actions
    }
}
