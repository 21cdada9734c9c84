//! The Collections view: saved requests, their editor and what they answer.

mod document;
mod group;
mod library;
mod manage;
mod menus;
mod mock;
mod protocols;
mod request;
mod response;
mod runner;
mod sidebar;
mod tabs;
mod transfer;

use egui::{Key, Modifiers, Ui};
use testpion_format::collection::FOLDER;
use testpion_kit::icon;

use crate::commands::collections::{Command, OpenRequest, Part, Target};
use crate::{Action, Area, Event, Place, Shell, View};

#[derive(Default)]
pub struct State {
    library: library::Library,
    tabs: tabs::Tabs,
    writer: manage::Writer,
    naming: Option<manage::Naming>,
    transfer: transfer::Dialogs,
    mocks: mock::Mocks,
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

    fn receive(&mut self, shell: &mut Shell) {
        if self.library.receive(shell) {
            self.tabs.meet(&self.library, shell);
            self.mocks.meet(&self.library);
        }
    }
}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match command {
            Command::Open(target) => self.open(target, None, shell),
            Command::OpenAt(target, part) => self.open(target, Some(part), shell),
            Command::Close(targets) => self.tabs.close(targets, shell),
            Command::Save(target) => self.save(&target, shell),
            Command::Send(target) => self.send(target, shell),
            Command::FocusTree => {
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
            Command::Rename(target) => {
                self.naming = self.library.name(&target).map(|name| manage::Naming::rename(target, name));
            }
            Command::Duplicate(target) => self.duplicate(target, shell),
            Command::Delete(target) => self.delete(target, shell),
            Command::Move { item, into, index } => self.move_item(item, into, index, shell),
            Command::Import(into) => self.transfer.ask(into),
            Command::Export(input) => transfer::export(input, shell),
            Command::CopyAsCurl(target) => {
                transfer::copy_as_curl(self.tabs.send_input(&target, shell), shell)
            }
            Command::SaveAsTest(target) => {
                transfer::save_as_test(self.tabs.send_input(&target, shell), shell)
            }
            Command::SaveSentAsTest(id) => transfer::save_sent_as_test(&id, shell),
            Command::SaveSentAsExample(id) => self.save_example(id, shell),
            Command::SaveTest(input) => transfer::save_test(*input, shell),
            Command::Amend(target, part, change) => {
                if let Some(document) = self.tabs.get_mut(&target) {
                    change(&mut document.draft);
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
                tabs::show(ui, self, shell);
            }
            Place::StatusBar => self.mocks.status(ui, shell),
            Place::Dialogs => {
                self.ask_for_name(ui, shell);
                self.tabs.ask_about_closing(ui, &self.writer, shell);
                self.transfer.show(ui, shell);
                self.start_waiting_runs(shell);
            }
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let in_view = shell.view() == View::Collections;
        let mut actions = if in_view { self.tabs.actions() } else { Vec::new() };
        let filter = Action::new(icon::FUNNEL, "Filter the requests", Command::FocusTree);
        actions.extend(in_view.then(|| filter.shortcut(Modifiers::COMMAND | Modifiers::SHIFT, Key::E)));
        let new_request = Action::new(icon::PLUS, "New request", Command::Add(None, menus::new_request()));
        actions.extend([
            if in_view { new_request.key(Key::N) } else { new_request },
            Action::new(icon::STACK_PLUS, "New collection…", Command::NewCollection),
            Action::new(icon::DOWNLOAD_SIMPLE, "Import from Postman, curl or HAR…", Command::Import(None)),
        ]);
        actions
    }

    fn destinations(&self, _: &Shell) -> Vec<Action> {
        let open = |node: &library::Node| {
            let icon = if node.is_folder { icon::STACK } else { icon::PAPER_PLANE_TILT };
            Action::new(icon, &node.label, Command::Open(node.value.target.clone()))
                .detail(&*node.value.place)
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
        if *event == Event::WorkspaceOpened || event.touches(FOLDER) {
            self.library.reload(shell);
        }
        if matches!(event, Event::EnvironmentChanged | Event::RunFinished { .. }) {
            self.tabs.variables_changed();
        }
    }
}
