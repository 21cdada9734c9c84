//! The Tests view: the workspace's files, their tabs and the editor.

mod assist;
mod editor;
mod latest;
mod manage;
mod search;
mod sidebar;
mod tabs;

use egui::{Key, Modifiers, Ui};
use testpion_format::file::{is_suite_file, is_test_file};
use testpion_kit::{Icon, Tone, icon};
use testpion_ops::files::MoveInput;

use crate::commands::runs;
use crate::commands::tests::{Command, NewKind};
use crate::shell::Reach;
use crate::shell::TestsTab;
use crate::shell::is_within;
use crate::{Action, Area, Event, Place, Shell, ShellCommand, Subject, View};

const TESTS: &str = "tests";

#[derive(Default)]
pub struct State {
    files: sidebar::Files,
    assist: assist::Assist,
    latest: latest::Latest,
    naming: Option<manage::Naming>,
    closing: tabs::Closing,
    search: search::Search,
}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match command {
            Command::New { kind, folder } => self.naming = Some(manage::Naming::new(kind, folder)),
            Command::Rename(path) => self.naming = Some(manage::Naming::rename(path)),
            Command::Move { paths, folder } => {
                let moved = |from: String| MoveInput {
                    to: format!("{folder}{}", &from[parent(&from).len()..]),
                    from,
                };
                manage::move_paths(paths.into_iter().map(moved).collect(), shell);
            }
            Command::Duplicate(path) => manage::duplicate(path, shell),
            Command::Delete(paths) => manage::delete(paths, shell),
            Command::Reopen(path) => {
                shell.files.closed.retain(|closed| *closed != path);
                shell.queue(ShellCommand::open_file(path));
            }
            Command::Save(path) => shell.save_file(&path),
            Command::Search => self.search.open(shell),
            Command::SaveAll => shell.save_all_files(),
            Command::Close(paths) => self.closing.ask(paths, shell),
            Command::Find => {
                if let Some(file) = shell.files.active_mut() {
                    file.code.open_find();
                }
            }
            Command::FocusTree => {
                self.files.tree.focus();
                shell.queue(ShellCommand::ShowSidebar(true));
            }
            Command::RunAtCursor => {
                if let Some(command) = shell.files.active().and_then(|file| self.assist.run_at_cursor(file)) {
                    shell.queue(command);
                }
            }
            Command::Fix => {
                if let Some(file) = shell.files.active_mut() {
                    self.assist.fix(file);
                }
            }
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        self.files.receive(shell);
        self.latest.receive();
        match place {
            Place::Sidebar(View::Tests) => self.files.show(ui, &self.latest, shell),
            Place::Main(View::Tests) => {
                tabs::strip(ui, shell);
                let tab = shell.files.tab;
                crate::fill(ui, tab, |ui| match tab {
                    TestsTab::File => editor::show(ui, &mut self.assist, &self.latest, shell),
                    TestsTab::Flow => shell.draw(ui, Place::FlowTab),
                    TestsTab::Runs => shell.draw(ui, Place::RunsTab),
                });
            }
            Place::Dialogs => {
                self.naming.take_if(|naming| naming.show(ui, &self.files, shell));
                self.closing.show(ui, shell);
                self.search.show(ui, shell);
            }
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let (in_view, shifted) = (shell.view() == View::Tests, Modifiers::COMMAND | Modifiers::SHIFT);
        let mut actions = if in_view { file_actions(shell) } else { Vec::new() };
        actions.extend(self.files.definition_actions());
        let filter = || {
            Action::new(icon::FUNNEL, "Filter the files", Command::FocusTree)
                .shortcut(shifted, Key::E)
                .reach(Reach::Anywhere)
        };
        actions.extend(in_view.then(filter));
        if in_view && let Some(path) = shell.files.closed.iter().rfind(|path| shell.files.get(path).is_none())
        {
            actions.push(
                Action::new(icon::ARROW_U_UP_LEFT, "Reopen the closed tab", Command::Reopen(path.clone()))
                    .shortcut(shifted, Key::T)
                    .reach(Reach::View),
            );
        }
        let new = |kind: NewKind| {
            let (icon, label) = kind.look();
            Action::new(icon, label, Command::New { kind, folder: folder_for_new(shell) })
        };
        actions.extend([
            if in_view { new(NewKind::Test).key(Key::N).reach(Reach::View) } else { new(NewKind::Test) },
            new(NewKind::Flow),
            new(NewKind::Suite),
            Action::new(icon::MAGNIFYING_GLASS, "Search and replace in the workspace…", Command::Search)
                .shortcut(shifted, Key::H)
                .reach(Reach::Anywhere),
            Action::new(icon::FLOPPY_DISK, "Save all files", Command::SaveAll)
                .shortcut(shifted, Key::S)
                .reach(Reach::Anywhere),
        ]);
        actions
    }

    fn destinations(&self, _: &Shell) -> Vec<Action> {
        let files = self.files.tree.nodes().iter().filter(|node| !node.is_folder);
        files
            .map(|node| {
                Action::new(file_look(&node.key).0, &node.label, ShellCommand::open_file(&node.key))
                    .detail(parent(&node.key))
            })
            .collect()
    }

    fn on(&mut self, event: &Event, shell: &mut Shell) {
        self.files.on(event, shell);
        let sources_changed =
            matches!(event, Event::FilesChanged(paths) if paths.iter().any(|path| !is_within(path, "runs")));
        if sources_changed || *event == Event::EnvironmentChanged {
            self.assist.workspace_changed();
        }
        if matches!(event, Event::WorkspaceOpened | Event::RunFinished { .. }) || event.touches("runs") {
            self.latest.reload(shell);
        }
    }
}

fn file_actions(shell: &Shell) -> Vec<Action> {
    let Some(file) = shell.files.active() else { return Vec::new() };
    let (path, shifted) = (|| file.path.clone(), Modifiers::COMMAND | Modifiers::SHIFT);
    let position = shell.files.list.iter().position(|open| open.path == file.path).unwrap_or_default();
    let step =
        |by: usize| ShellCommand::open_file(&shell.files.list[(position + by) % shell.files.list.len()].path);
    // The Runs tab hides the file, and no key acts on what is out of sight.
    let is_in_sight = shell.files.tab != TestsTab::Runs;
    let key = |action: Action, key| if is_in_sight { action.key(key) } else { action };
    let own = [
        key(Action::new(icon::FLOPPY_DISK, "Save file", Command::Save(path())), Key::S),
        key(Action::new(icon::X, "Close file", Command::Close(vec![path()])), Key::W),
        Action::new(icon::PENCIL_SIMPLE, "Rename or move file…", Command::Rename(path())),
        Action::new(icon::FILE_TEXT, "Show the file's text", ShellCommand::open_file(path())).key(Key::E),
        Action::new(icon::FLOW_ARROW, "Show the Flow tab", ShellCommand::ShowTab(TestsTab::Flow)),
        Action::new(icon::PLAY_CIRCLE, "Show the Runs tab", ShellCommand::ShowTab(TestsTab::Runs)),
    ];
    let mut actions = Vec::from(own.map(|action| action.reach(Reach::View)));
    actions.extend(crate::views::tab_actions(shell.files.list.len(), step));
    let is_editing = shell.files.tab == TestsTab::File;
    if is_editing {
        actions.push(Action::new(icon::MAGNIFYING_GLASS, "Find and replace", Command::Find).key(Key::F));
    }
    if is_runnable(&file.path) {
        let run = key(Action::new(icon::PLAY, "Run file", runs::Command::RunPath(path())), Key::Enter);
        let at_cursor = [
            Action::new(icon::PLAY, "Run the test at the cursor", Command::RunAtCursor).key(Key::R),
            Action::new(icon::WRENCH, "Fix the mistake on this line", Command::Fix).shortcut(shifted, Key::F),
        ];
        if is_editing {
            actions.splice(..0, at_cursor);
        }
        actions.insert(0, run);
    }
    actions
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Beside the active file, if that is among the tests.
fn folder_for_new(shell: &Shell) -> String {
    let beside = shell.files.active().map(|file| parent(&file.path));
    beside.filter(|folder| is_within(folder, TESTS)).unwrap_or(TESTS).to_owned()
}

fn is_runnable(path: &str) -> bool {
    is_within(path, TESTS) && (is_test_file(path) || is_suite_file(path))
}

/// What other areas are told that a file is.
fn subject_of(path: &str) -> Option<Subject> {
    let is_spec = is_within(path, "specs") && is_test_file(path);
    let spec = || is_spec.then(|| Subject::Spec { path: path.to_owned() });
    is_runnable(path).then(|| Subject::TestFile { path: path.to_owned() }).or_else(spec)
}

fn file_look(path: &str) -> (Icon, Tone) {
    match path.split('/').next() {
        Some(TESTS) if is_suite_file(path) => (icon::STACK_SIMPLE, Tone::Accent),
        Some(TESTS) if is_test_file(path) => (icon::FILE_CODE, Tone::Neutral),
        Some("specs") => (icon::BOOK_OPEN_TEXT, Tone::Neutral),
        Some("datasets") => (icon::TABLE, Tone::Neutral),
        _ => (icon::FILE, Tone::Neutral),
    }
}
