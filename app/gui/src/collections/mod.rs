//! The Collections view: saved requests, their editor and what they answer.

mod document;
mod edits;
mod group;
mod history;
mod library;
mod main_view;
mod manage;
mod menus;
mod mock;
mod protocols;
mod request;
mod response;
mod runner;
mod scratch;
mod sidebar;
mod tabs;
mod transfer;

use egui::{Key, Modifiers, Ui};
use testpion_format::collection::{FOLDER, Item};
use testpion_kit::icon;
use testpion_ops::collections::{HistoryEntry, SendInput, history_entry};

use crate::commands::collections::{Command, OpenRequest, Part, Target};
use crate::shell::Reach;
use crate::shell::Toast;
use crate::{Action, Area, Event, Place, Shell, View};

#[derive(Default)]
pub struct State {
    library: library::Library,
    tabs: tabs::Tabs,
    writer: manage::Writer,
    naming: Option<manage::Naming>,
    transfer: transfer::Dialogs,
    mocks: mock::Mocks,
    saving: Option<scratch::SaveDialog>,
    history: history::AllHistory,
    /// The sidebar has the history in place of the tree.
    shows_history: bool,
}

impl State {
    /// What the active tab is about.
    pub fn active(&self) -> Option<&Target> {
        self.tabs.active().map(|document| &document.target)
    }

    fn open(&mut self, target: Target, part: Option<Part>, shell: &mut Shell) {
        self.tabs.open(target, part, &self.library, shell);
        shell.show_view(View::Collections);
    }

    fn open_scratch(&mut self, item: Item, shell: &mut Shell) -> Target {
        let target = self.tabs.add_scratch(item);
        self.open(target.clone(), None, shell);
        target
    }

    /// Unsaved edits in the request's own tab stay one undo away.
    fn restore(&mut self, entry: HistoryEntry, shell: &mut Shell) {
        let saved = Target::new(&entry.collection, Some(&entry.item));
        let is_saved = self.library.name(&saved).is_some();
        let showing = self
            .tabs
            .list
            .iter()
            .find(|open| open.response.has_sent(&entry.id))
            .map(|open| open.target.clone());
        let target = match showing {
            _ if is_saved => saved,
            Some(scratch) => scratch,
            None => self
                .tabs
                .add_scratch(entry.draft.clone().unwrap_or_else(|| response::request_of(&entry.result))),
        };
        self.open(target.clone(), None, shell);
        let Some(document) = self.tabs.get_mut(&target) else { return };
        if let Some(sent) = entry.draft.or_else(|| is_saved.then(|| document.base.clone())) {
            document.change(|draft| {
                *draft = Item {
                    id: draft.id.clone(),
                    name: draft.name.clone(),
                    examples: std::mem::take(&mut draft.examples),
                    ..sent
                }
            });
        }
        if !is_saved {
            document.lender = Some(entry.collection);
            document.update_from(&self.library);
        }
        document.response.restore(entry.id, entry.result);
        self.tabs.remember(shell);
    }

    fn travel(&mut self, target: &Target, is_undo: bool, shell: &mut Shell) {
        let Some(document::Document { edits, draft, .. }) = self.tabs.get_mut(target) else { return };
        let message = if is_undo {
            edits.undo(draft).map(|what| format!("Undone: the edit of {what}"))
        } else {
            edits.redo(draft).map(|what| format!("Redone: the edit of {what}"))
        };
        let nothing = || {
            Toast::info(if is_undo { "Nothing to undo in this tab" } else { "Nothing to redo in this tab" })
        };
        let back =
            |toast: Toast| if is_undo { toast.action("Redo", Command::Redo(target.clone())) } else { toast };
        shell.toast(message.map_or_else(nothing, |message| back(Toast::success(message))));
        self.tabs.remember(shell);
    }

    fn receive(&mut self, shell: &mut Shell) {
        if self.library.receive(shell) {
            self.tabs.update_from(&self.library, shell);
            self.mocks.update_from(&self.library);
        }
    }
}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match command {
            Command::Open(target) => {
                self.open(target.clone(), None, shell);
                self.tabs.keep(&target);
            }
            Command::Preview(target) => {
                self.tabs.preview(&target, &self.library);
                self.open(target, None, shell);
            }
            Command::Scratch(item) => drop(self.open_scratch(*item, shell)),
            Command::Restore(id) => {
                shell.spawn(
                    move |context| history_entry(context.workspace()?, &id),
                    |state: &mut Self, entry, shell| {
                        if let Some(entry) = shell.ok(entry) {
                            state.restore(entry, shell);
                        }
                    },
                );
            }
            Command::ShowHistory => {
                self.shows_history = true;
                shell.show_view(View::Collections);
                shell.queue(crate::ShellCommand::ShowSidebar(true));
            }
            Command::Reopen => self.tabs.reopen(&self.library, shell),
            Command::Undo(target) => self.travel(&target, true, shell),
            Command::Redo(target) => self.travel(&target, false, shell),
            Command::OpenAt(target, part) => self.open(target, Some(part), shell),
            Command::Close(targets) => self.tabs.close(targets, shell),
            Command::Save(target) => self.save(&target, shell),
            Command::Send(target) => self.send(target, shell),
            Command::FocusTree => {
                self.shows_history = false;
                self.library.tree.focus();
                shell.queue(crate::ShellCommand::ShowSidebar(true));
            }
            Command::FocusUrl => {
                if let Some(field) = self.tabs.active().and_then(|document| document.editors.address.0) {
                    shell.egui.memory_mut(|memory| memory.request_focus(field));
                }
            }
            Command::NewCollection => self.naming = Some(manage::Naming::collection()),
            Command::NewFolder(parent) => self.naming = Some(manage::Naming::folder(parent)),
            Command::Add(parent, item) => self.add(parent, item, shell),
            Command::Rename(target) if target.is_scratch() => self.save(&target, shell),
            Command::Rename(target) => {
                self.naming = self.library.name(&target).map(|name| manage::Naming::rename(target, name));
            }
            Command::Duplicate(target) if target.is_scratch() => {
                if let Some(copy) = self.tabs.get(&target).map(|document| document.draft.clone()) {
                    self.open_scratch(copy, shell);
                }
            }
            Command::Duplicate(target) => self.duplicate(target, shell),
            Command::Delete(target) => self.delete(target, shell),
            Command::Move { items, into, index } => self.move_items(items, into, index, shell),
            Command::Import(into) => self.transfer.ask(into),
            Command::Export(input) => transfer::export(input, shell),
            Command::CopyAs(target, language) => {
                transfer::copy_as(self.tabs.send_input(&target, shell), language, shell)
            }
            Command::SaveAsTest(target) if target.is_scratch() => {
                let Some(document) = self.tabs.get(&target) else { return };
                let draft = Some(Box::new(scratch::with_sources(document, &self.tabs.list)));
                transfer::save_as_test(SendInput { draft, ..document.send_input(shell) }, shell);
            }
            Command::SaveAsTest(target) => {
                transfer::save_as_test(self.tabs.send_input(&target, shell), shell)
            }
            Command::SaveSentAsTest(id) => transfer::save_sent_as_test(&id, shell),
            Command::SaveSentAsExample(id) => self.save_example(id, shell),
            Command::SaveTest(input) => transfer::save_test(*input, shell),
            Command::Amend(target, part, change) => {
                if let Some(document) = self.tabs.get_mut(&target) {
                    document.change(change);
                }
                self.open(target, Some(part), shell);
            }
            Command::Mock(id, true) => self.mocks.start(&id, &self.library, shell),
            Command::Mock(id, false) => self.mocks.stop(&id),
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        self.receive(shell);
        match place {
            Place::Sidebar(View::Collections) => sidebar::show(ui, self, shell),
            Place::Main(View::Collections) => {
                transfer::import_dropped_files(ui, shell);
                main_view::show(ui, self, shell);
            }
            Place::StatusBar => self.mocks.status(ui, shell),
            Place::Dialogs => {
                self.ask_for_name(ui, shell);
                self.ask_where_to_save(ui, shell);
                self.tabs.ask_about_closing(ui, &self.writer, shell);
                self.transfer.show(ui, shell);
                self.start_waiting_runs(shell);
            }
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let in_view = shell.view() == View::Collections;
        let mut actions = if in_view { self.tabs.actions(shell) } else { Vec::new() };
        let filter = Action::new(icon::FUNNEL, "Filter the requests", Command::FocusTree);
        actions.extend(
            in_view.then(|| {
                filter.shortcut(Modifiers::COMMAND | Modifiers::SHIFT, Key::E).reach(Reach::Anywhere)
            }),
        );
        for kind in &protocols::KINDS {
            actions.push(Action::new(
                kind.icon,
                format!("New {} request", kind.title),
                Command::Scratch(kind.new_item()),
            ));
        }
        let new_request = Action::new(icon::PLUS, "New request", Command::Scratch(menus::new_request()));
        actions.extend([
            // In Tests, the key makes a test file.
            if shell.view() == View::Tests {
                new_request
            } else {
                new_request.key(Key::N).reach(Reach::Anywhere)
            },
            Action::new(
                icon::CLOCK_COUNTER_CLOCKWISE,
                "Show the history of all requests",
                Command::ShowHistory,
            )
            .key(Key::H)
            .reach(Reach::Anywhere),
            Action::new(icon::STACK_PLUS, "New collection…", Command::NewCollection),
            Action::new(icon::DOWNLOAD_SIMPLE, "Import…", Command::Import(None))
                .detail("from Postman, Bruno, Insomnia, OpenAPI, HAR, curl or .http"),
        ]);
        actions
    }

    fn destinations(&self, _: &Shell) -> Vec<Action> {
        let open = |node: &library::Node| {
            let icon = if node.is_folder { icon::STACK } else { icon::PAPER_PLANE_TILT };
            let library::Listed { target, tag, url, place } = &node.value;
            Action::new(icon, &node.label, Command::Open(target.clone()))
                .detail(format!("{tag} {url}  {place}").trim())
        };
        self.library.tree.nodes().iter().map(open).collect()
    }

    fn has_unsaved_edits(&self) -> bool {
        self.tabs.list.iter().any(document::Document::is_unsaved)
    }

    fn open_request(&self, target: Option<&Target>) -> Option<OpenRequest> {
        let document = self.tabs.get(target.or(self.active())?)?;
        Some(OpenRequest {
            target: document.target.clone(),
            draft: document.draft.clone(),
            live: document.response.live().cloned(),
        })
    }

    fn on(&mut self, event: &Event, shell: &mut Shell) {
        if *event == Event::WorkspaceOpened {
            self.tabs.restore(shell);
        }
        if *event == Event::WorkspaceClosing {
            self.tabs.remember(shell);
        }
        if *event == Event::WorkspaceOpened || event.touches(FOLDER) {
            self.library.reload(shell);
        }
        if matches!(event, Event::EnvironmentChanged | Event::RunFinished { .. }) {
            self.tabs.variables_changed();
            self.history.outdate();
        }
    }
}
