//! The open documents: their strip, closing them, and bringing them back after a restart.

use egui::{Key, Ui};
use serde::{Deserialize, Serialize};
use testpion_format::collection::{Collection, Item};
use testpion_format::workspace::KeyValue;
use testpion_kit::{self as kit, Button, Closing, Tab, Tone, icon, text};
use testpion_ops::collections::SendInput;
use testpion_ops::facade::convert::credentials::take_typed;

use super::document::{Document, OnDisk};
use super::library::{Library, tag};
use super::manage::Writer;
use super::{Command, Part, State, Target, group, menus, request};
use crate::{Action, Shell};

const KEY: &str = "collections.tabs";

#[derive(Default)]
pub struct Tabs {
    pub list: Vec<Document>,
    active: Option<Target>,
    /// Tabs that are to close: first the user decides about their changes, then those are saved.
    undecided: Vec<Target>,
    saving: Vec<Target>,
}

#[derive(Default, Serialize, Deserialize)]
struct Remembered {
    active: Option<Target>,
    /// Each with its unsaved draft, and what that was made from.
    open: Vec<(Target, Option<(Item, Item)>)>,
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
                document.meet(library);
            }
            self.list.push(document);
        }
        if let Some((document, part)) = self.get_mut(&target).zip(part) {
            document.part = part;
        }
        self.active = Some(target);
        self.remember(shell);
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

    pub fn meet(&mut self, library: &Library, shell: &mut Shell) {
        self.list.iter_mut().for_each(|document| document.meet(library));
        let is_gone = |document: &&Document| document.on_disk == OnDisk::Deleted && !document.is_unsaved();
        let gone: Vec<_> = self.list.iter().filter(is_gone).map(|document| document.target.clone()).collect();
        gone.iter().for_each(|target| self.remove(target));
        self.remember(shell);
    }

    pub fn variables_changed(&mut self) {
        self.list.iter_mut().for_each(|document| document.known_is_current = false);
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
        self.list.remove(index);
        if self.active.as_ref() == Some(target) {
            self.active = self.list.get(index).or(self.list.last()).map(|document| document.target.clone());
        }
    }

    pub fn close(&mut self, targets: Vec<Target>, shell: &mut Shell) {
        let (unsaved, clean): (_, Vec<_>) =
            targets.into_iter().partition(|target| self.get(target).is_some_and(Document::is_unsaved));
        clean.iter().for_each(|target| self.remove(target));
        self.undecided = unsaved;
        self.remember(shell);
    }

    pub fn ask_about_closing(&mut self, context: &egui::Context, writer: &Writer, shell: &mut Shell) {
        if writer.is_idle() && !self.saving.is_empty() {
            let mut saved = std::mem::take(&mut self.saving);
            // A save that failed leaves the tab open.
            saved.retain(|target| self.get(target).is_some_and(|document| !document.is_unsaved()));
            saved.iter().for_each(|target| self.remove(target));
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
            (document.target.clone(), document.is_unsaved().then(|| without_credentials(document)))
        };
        shell.remember(
            KEY,
            &Remembered { active: self.active.clone(), open: self.list.iter().map(keep).collect() },
        );
    }

    pub fn restore(&mut self, shell: &Shell) {
        let Remembered { active, open } = shell.recall(KEY).unwrap_or_default();
        for (target, unsaved) in open {
            let mut document = Document::new(target);
            (document.draft, document.base) = unsaved.unwrap_or_default();
            self.list.push(document);
        }
        self.active = active;
    }

    pub fn actions(&self) -> Vec<Action> {
        let Some(position) = self.list.iter().position(|open| Some(&open.target) == self.active.as_ref())
        else {
            return Vec::new();
        };
        let document = &self.list[position];
        let target = || document.target.clone();
        let step = |by: usize| Command::Open(self.list[(position + by) % self.list.len()].target.clone());
        let is_request = !document.draft.is_folder();
        let send = if is_request { "Send request" } else { "Run these requests" };
        let mut actions = vec![
            Action::new(icon::PAPER_PLANE_TILT, send, Command::Send(target())).key(Key::Enter),
            Action::new(icon::FLOPPY_DISK, "Save", Command::Save(target())).key(Key::S),
            Action::new(icon::X, "Close tab", Command::Close(vec![target()])).key(Key::W),
            Action::new(icon::PENCIL_SIMPLE, "Rename…", Command::Rename(target()))
                .shortcut(egui::Modifiers::NONE, Key::F2),
            Action::new(icon::COPY, "Duplicate", Command::Duplicate(target())),
            Action::new(icon::LIST_CHECKS, "Save as test", Command::SaveAsTest(target())),
            Action::new(icon::ARROW_RIGHT, "Next tab", step(1)).key(Key::PageDown),
            Action::new(icon::ARROW_LEFT, "Previous tab", step(self.list.len() - 1)).key(Key::PageUp),
        ];
        if document.draft.http().is_some() {
            actions.push(Action::new(icon::TERMINAL, "Copy as curl", Command::CopyAsCurl(target())));
            actions.push(Action::new(icon::LINK, "Go to the URL", Command::FocusUrl).key(Key::L));
        }
        actions
    }
}

pub fn show(ui: &mut Ui, state: &mut State, shell: &mut Shell) {
    let State { tabs, library, mocks, .. } = state;
    let Some(target) = tabs.active.clone() else { return nothing_open(ui, library, shell) };
    strip(ui, tabs, shell);
    let Some(document) = tabs.get_mut(&target).filter(|document| document.on_disk != OnDisk::Unread) else {
        return;
    };
    document.learn_variables(shell);
    let before = document.draft.clone();
    crate::fill(ui, &target, |ui| {
        header(ui, document, shell);
        conflict(ui, document, shell);
        match document.draft.is_folder() {
            true => group::show(ui, document, library, mocks, shell),
            false => request::show(ui, document, shell),
        }
    });
    if document.draft != before {
        document.known_is_current &= document.draft.variables == before.variables;
        tabs.remember(shell);
        ui.request_repaint();
    }
}

fn strip(ui: &mut Ui, tabs: &Tabs, shell: &mut Shell) {
    Tab::strip(ui, "collection tabs", |ui| {
        for document in tabs.list.iter().filter(|document| document.on_disk != OnDisk::Unread) {
            let (target, item) = (&document.target, &document.draft);
            let (icon, tone) = match (&target.item, item.is_folder()) {
                (None, _) => (icon::STACK, Tone::Neutral),
                (_, true) => (icon::FOLDER_SIMPLE, Tone::Neutral),
                (_, false) => (icon::PAPER_PLANE_TILT, kit::method_tone(&tag(item))),
            };
            let tab = Tab::new(icon, &item.name, tabs.active.as_ref() == Some(target)).tone(tone);
            let shown = tab.closable(document.is_unsaved()).show(ui);
            if shown.closed {
                shell.queue(Command::Close(vec![target.clone()]));
            } else if shown.response.clicked() {
                shell.queue(Command::Open(target.clone()));
            }
            kit::context_menu(&shown.response, |ui| {
                let all = || tabs.list.iter().map(|open| open.target.clone());
                if kit::menu_item(ui, icon::X, "Close others") {
                    shell.queue(Command::Close(all().filter(|other| other != target).collect()));
                }
                if kit::menu_item(ui, icon::X, "Close all") {
                    shell.queue(Command::Close(all().collect()));
                }
                kit::divider(ui);
                menus::entries(ui, target, &tag(item), shell);
            });
        }
        ui.add_space(kit::space::XS);
        if kit::icon_button(ui, icon::PLUS, "New request").clicked() {
            shell.queue(Command::Add(None, menus::new_request()));
        }
    });
}

fn header(ui: &mut Ui, document: &mut Document, shell: &mut Shell) {
    let target = document.target.clone();
    kit::bar(ui, |ui| {
        kit::right(ui, |ui| {
            kit::more_menu(ui, "More actions", |ui| {
                menus::entries(ui, &target, &tag(&document.draft), shell)
            });
            let is_unsaved = document.is_unsaved();
            if Button::new("Save").icon(icon::FLOPPY_DISK).enabled(is_unsaved).clicked(ui) {
                shell.queue(Command::Save(target.clone()));
            }
            if is_unsaved && kit::icon_button(ui, icon::ARROW_COUNTER_CLOCKWISE, "Revert").clicked() {
                document.draft = document.base.clone();
            }
            if !document.draft.is_folder() && !request::has_address(&document.draft) {
                request::send_button(ui, document, shell);
            }
            shell.draw(ui, crate::Place::Toolbar(&target.subject(document.draft.is_folder())));
            text::breadcrumb(ui, document.trail.iter().chain([&document.draft.name]).map(String::as_str));
        });
    });
}

fn conflict(ui: &mut Ui, document: &mut Document, shell: &mut Shell) {
    match document.on_disk {
        OnDisk::Unread | OnDisk::Same => {}
        OnDisk::Changed(_) => kit::padded(ui, |ui| {
            kit::banner(ui, Tone::Warning, "This changed on disk while you were editing it.", |ui| {
                if Button::new("Load from disk").clicked(ui) {
                    document.resolve(true);
                }
                if Button::new("Keep mine").clicked(ui) {
                    document.resolve(false);
                }
            });
        }),
        OnDisk::Deleted => kit::padded(ui, |ui| {
            kit::banner(
                ui,
                Tone::Warning,
                "This is no longer in its collection. Your changes are kept here.",
                |ui| {
                    if Button::new("Save a copy").clicked(ui) {
                        shell.queue(Command::Add(None, Box::new(document.draft.clone())));
                    }
                },
            );
        }),
    }
}

fn nothing_open(ui: &mut Ui, library: &Library, shell: &mut Shell) {
    let (title, advice) = match library.collections.is_empty() {
        _ if !library.is_read => return,
        true => (
            "No collections yet",
            "Write a request, or bring yours from Postman, a curl command or a HAR file.",
        ),
        false => ("No request is open", "Pick one on the left, or write a new one."),
    };
    kit::empty_state(ui, icon::STACK, title, advice, |ui| {
        if Button::primary("New request").clicked(ui) {
            shell.queue(Command::Add(None, menus::new_request()));
        }
        if Button::ghost("Import…").clicked(ui) {
            shell.queue(Command::Import(None));
        }
    });
}
