//! The shell's own commands.

use std::path::PathBuf;

use egui::{Key, Modifiers};
use strum::VariantArray;
use testpion_format::{Location, Remedy};
use testpion_kit::icon;
use testpion_ops::facade::store::Workspace;
use testpion_ops::setup::{InitWorkspace, NewWorkspace};

use super::undo::Direction;
use super::{SettingsPage, Shell, TestsTab, Theme};
use crate::{Action, Event, View};

/// What changes the window as a whole: its view, panels, workspace and environment.
pub enum ShellCommand {
    Show(View),

    Settings(SettingsPage),
    ShowAssistant(bool),
    ShowProblems(bool),
    /// Opens Problems with the focus on the first one.
    FocusProblems,
    ShowSidebar(bool),
    /// The Tests view, at one of its tabs.
    ShowTab(TestsTab),
    /// Opens a text file of the workspace in the Tests view, at a line unless that is 0.
    OpenFile(Location),
    /// Opens a file in a tab that the next such file takes, unless it is edited first.
    PreviewFile(String),
    /// Opens a test file on the Flow tab.
    OpenFlow(String),
    Palette,
    GoTo,
    /// By id.
    ChooseEnvironment(Option<String>),
    PickWorkspace,
    /// For a system that has no file dialog.
    TypeWorkspacePath,
    NewWorkspace,
    OpenWorkspace(PathBuf),
    OpenExample,
    /// Shows a file or folder in the system's own program for it.
    OpenOutside(PathBuf),
    Theme(Theme),
    /// Takes back the change with this id.
    Undo(String),
    Redo(String),
    Remedy(Remedy),
}

impl crate::AreaCommand for ShellCommand {}

impl ShellCommand {
    pub fn open_file(path: impl Into<String>) -> Self {
        Self::OpenFile(Location { file: path.into(), line: 0, column: 0 })
    }

    pub fn open_line(path: &str, line: u32) -> Self {
        Self::OpenFile(Location { file: path.to_owned(), line, column: 1 })
    }
}

impl Shell {
    pub(crate) fn run(&mut self, command: ShellCommand) {
        match command {
            ShellCommand::Show(view) => self.show_view(view),
            ShellCommand::Settings(page) => {
                page.look().1.clone_into(&mut self.layout.settings_section);
                self.show_view(View::Settings);
            }
            ShellCommand::ShowAssistant(open) => self.layout.assistant_open = open,
            ShellCommand::ShowProblems(open) => self.layout.problems_open = open,
            ShellCommand::FocusProblems => {
                (self.layout.problems_open, self.problems.wants_focus) = (true, true)
            }
            ShellCommand::ShowSidebar(open) => {
                self.layout.assistant_open &= !(open && self.layout.is_crowded());
                self.layout.sidebar_open = open;
            }
            ShellCommand::ShowTab(tab) => {
                self.files.tab = tab;
                self.show_view(View::Tests);
            }
            ShellCommand::OpenFile(location) => self.open_file(location, TestsTab::File, false),
            ShellCommand::PreviewFile(file) => {
                self.open_file(Location { file, line: 0, column: 0 }, TestsTab::File, true)
            }
            ShellCommand::OpenFlow(file) => {
                self.open_file(Location { file, line: 0, column: 0 }, TestsTab::Flow, false)
            }
            ShellCommand::Palette => self.palette_wanted = Some(false),
            ShellCommand::GoTo => self.palette_wanted = Some(true),
            ShellCommand::ChooseEnvironment(id) => self.choose_environment(id),
            ShellCommand::PickWorkspace => {
                let paths = self.paths.clone();
                self.open_workspace(move |_| Workspace::open(&paths.folder("Open a workspace")?));
            }
            ShellCommand::TypeWorkspacePath => {
                let paths = self.paths.clone();
                self.open_workspace(move |_| {
                    Workspace::open(&paths.typed("Open the workspace at a path", "Open", "")?)
                });
            }
            ShellCommand::NewWorkspace => {
                let paths = self.paths.clone();
                self.open_workspace(move |context| {
                    let folder = paths.folder("Choose a folder for the workspace")?;
                    context.call::<InitWorkspace>(NewWorkspace { folder, name: None })
                });
            }
            ShellCommand::OpenWorkspace(root) => self.open_workspace(move |_| Workspace::open(&root)),
            ShellCommand::OpenExample => self.open_example(),
            ShellCommand::OpenOutside(path) => {
                self.after(
                    move |_| {
                        open::that_detached(&path)
                            .map_err(|error| testpion_format::Error::io("open", &path, error))
                    },
                    |(), _| (),
                );
            }
            ShellCommand::Theme(theme) => {
                self.layout.theme = theme;
                self.layout.apply(&self.egui);
            }
            ShellCommand::Undo(id) => self.travel(&id, Direction::Undo),
            ShellCommand::Redo(id) => self.travel(&id, Direction::Redo),
            ShellCommand::Remedy(Remedy::OpenEnvironment) => {
                self.run(ShellCommand::Settings(SettingsPage::Environments))
            }
            ShellCommand::Remedy(remedy) => self.emit(Event::Remedy(remedy)),
        }
    }

    pub(super) fn own_actions(&self) -> Vec<Action> {
        use ShellCommand::*;
        let layout = &self.layout;
        let shifted = Modifiers::COMMAND | Modifiers::SHIFT;
        let mut actions = vec![
            Action::new(icon::MAGNIFYING_GLASS, "Go to file or request…", GoTo).key(Key::P),
            Action::new(icon::COMMAND, "Show all commands", Palette).key(Key::K),
            Action::new(icon::SPARKLE, "Toggle the assistant", ShowAssistant(!layout.assistant_open))
                .key(Key::J),
            Action::new(
                icon::WARNING,
                "Toggle Problems",
                if layout.problems_open { ShowProblems(false) } else { FocusProblems },
            )
            .shortcut(shifted, Key::M),
            Action::new(icon::SIDEBAR_SIMPLE, "Toggle the sidebar", ShowSidebar(!layout.shows_sidebar()))
                .key(Key::B),
            Action::new(icon::FOLDER_OPEN, "Open workspace…", PickWorkspace).key(Key::O),
            Action::new(icon::PATH, "Open workspace by its path…", TypeWorkspacePath),
            Action::new(icon::FOLDER_PLUS, "New workspace…", NewWorkspace),
            Action::new(icon::BOOK_OPEN, "Open the example", OpenExample),
        ];
        if self.has_workspace() {
            actions.push(Action::new(
                icon::GLOBE_SIMPLE,
                "New environment…",
                crate::commands::settings::Command::NewEnvironment,
            ));
        }

        let digits = [
            Key::Num1,
            Key::Num2,
            Key::Num3,
            Key::Num4,
            Key::Num5,
            Key::Num6,
            Key::Num7,
            Key::Num8,
            Key::Num9,
        ];
        for (view, key) in View::RAIL.concat().into_iter().zip(digits).chain([(View::Settings, Key::Comma)]) {
            let (icon, name) = view.look();
            actions.push(Action::new(icon, format!("Go to {name}"), Show(view)).key(key));
        }
        actions.extend(SettingsPage::VARIANTS.iter().map(|page| {
            Action::new(icon::GEAR_SIX, format!("Settings: {}", page.look().1), Settings(*page))
        }));
        actions.extend(self.workspace.environments.iter().map(|environment| {
            let choose = ChooseEnvironment(Some(environment.id.clone()));
            Action::new(icon::GLOBE_SIMPLE, format!("Use environment: {}", environment.name), choose)
        }));
        let themes = super::Theme::ALL
            .map(|(theme, name)| Action::new(icon::CIRCLE_HALF, format!("Theme: {name}"), Theme(theme)));
        actions.extend(themes);
        actions
    }
}
