//! What an area is, and how the shell reaches the areas without knowing any.

use std::any::Any;
use std::cell::RefCell;

use egui::{Key, KeyboardShortcut, Modifiers, Ui};
use testpion_format::Remedy;
use testpion_kit::Icon;

use super::Reach;
use crate::commands::collections::{OpenRequest, Target};
use crate::{Place, Shell};

/// A part of the window. Its state starts afresh with each workspace.
pub trait Area: Default + 'static {
    /// In [`crate::commands`] if another area sends it, and else in the area itself.
    type Command: AreaCommand;

    fn run(&mut self, command: Self::Command, shell: &mut Shell);

    /// Called for every place in every frame: match on those that this area has something for.
    fn draw(&mut self, _ui: &mut Ui, _place: Place<'_>, _shell: &mut Shell) {}

    /// What can be done right now, for the palette and the shortcuts.
    fn actions(&self, _shell: &Shell) -> Vec<Action> {
        Vec::new()
    }

    /// What Ctrl/⌘+P can open.
    fn destinations(&self, _shell: &Shell) -> Vec<Action> {
        Vec::new()
    }

    fn on(&mut self, _event: &Event, _shell: &mut Shell) {}

    /// Whether closing the window now would lose something that was typed here.
    fn has_unsaved_edits(&self) -> bool {
        false
    }

    /// The request that this area has open for `target`, or with none the one in front.
    fn open_request(&self, _target: Option<&Target>) -> Option<OpenRequest> {
        None
    }
}

/// News that every area gets.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    WorkspaceOpened,
    /// The last chance to [`Shell::remember`] something.
    WorkspaceClosing,
    /// Paths from the workspace's root, whoever changed them. A path may be a folder.
    FilesChanged(Vec<String>),
    /// Another environment was chosen, or the variables of one changed.
    EnvironmentChanged,
    RunStarted {
        id: String,
    },
    RunFinished {
        id: String,
    },
    /// The user pressed the button of an error, such as "Add the key".
    Remedy(Remedy),
}

impl Event {
    /// Whether a file in `folder`, or the file of that path, changed.
    pub fn touches(&self, folder: &str) -> bool {
        matches!(self, Self::FilesChanged(paths) if paths.iter().any(|path| is_within(path, folder)))
    }
}

/// Whether `path` is `folder` or lies inside it.
pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A command with its label and shortcut.
pub struct Action {
    pub icon: Icon,
    pub label: String,
    pub detail: String,
    pub shortcut: Option<KeyboardShortcut>,
    pub command: Command,
    pub(super) reach: Reach,
    pub(super) overrides_text: bool,
}

impl Action {
    pub fn new(icon: Icon, label: impl Into<String>, command: impl Into<Command>) -> Self {
        Self {
            icon,
            label: label.into(),
            detail: String::new(),
            shortcut: None,
            command: command.into(),
            reach: Reach::Document,
            overrides_text: false,
        }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    /// Ctrl/⌘ and `key`.
    pub fn key(self, key: Key) -> Self {
        self.shortcut(Modifiers::COMMAND, key)
    }

    /// By default a shortcut works only while the focus is in the document.
    pub fn reach(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    /// Takes the shortcut even from a text input, as a form's undo does.
    pub fn overrides_text(self, overrides_text: bool) -> Self {
        Self { overrides_text, ..self }
    }

    /// An area's shortcut wins over the shell's. None works in a dialog, and a text input keeps the keys
    /// that edit text.
    pub fn shortcut(self, modifiers: Modifiers, key: Key) -> Self {
        Self { shortcut: Some(KeyboardShortcut::new(modifiers, key)), ..self }
    }
}

/// Marks the command type of exactly one [`Area`], or the shell's own.
pub trait AreaCommand: Any {}

/// Anything that the user can ask for. Its type decides which area carries it out.
pub struct Command(Box<dyn Any>);

impl<C: AreaCommand> From<C> for Command {
    fn from(command: C) -> Self {
        Self(Box::new(command))
    }
}

impl Command {
    /// Gives the command back if it is of another type.
    pub(super) fn downcast<C: AreaCommand>(self) -> Result<C, Self> {
        self.0.downcast().map(|command| *command).map_err(Self)
    }
}

/// An [`Area`] with its types hidden. One that is being called is borrowed, so it neither draws inside
/// itself nor answers its own questions.
pub(super) trait Mounted: Any {
    /// Gives back a command that is not this area's.
    fn run(&self, command: Command, shell: &mut Shell) -> Option<Command>;
    fn draw(&self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell);
    fn on(&self, event: &Event, shell: &mut Shell);
    fn actions(&self, shell: &Shell) -> Vec<Action>;
    fn destinations(&self, shell: &Shell) -> Vec<Action>;
    fn has_unsaved_edits(&self) -> bool;
    fn open_request(&self, target: Option<&Target>) -> Option<OpenRequest>;
}

impl<A: Area> Mounted for RefCell<A> {
    fn run(&self, command: Command, shell: &mut Shell) -> Option<Command> {
        command.downcast().map(|command| self.borrow_mut().run(command, shell)).err()
    }

    fn draw(&self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        if let Ok(mut area) = self.try_borrow_mut() {
            area.draw(ui, place, shell);
        }
    }

    fn on(&self, event: &Event, shell: &mut Shell) {
        self.borrow_mut().on(event, shell);
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        self.borrow().actions(shell)
    }

    fn destinations(&self, shell: &Shell) -> Vec<Action> {
        self.borrow().destinations(shell)
    }

    fn has_unsaved_edits(&self) -> bool {
        self.try_borrow().is_ok_and(|area| area.has_unsaved_edits())
    }

    fn open_request(&self, target: Option<&Target>) -> Option<OpenRequest> {
        self.try_borrow().ok()?.open_request(target)
    }
}

/// The state of every area, for one workspace.
#[derive(Default)]
pub struct Areas(pub(super) Vec<Box<dyn Mounted>>);

impl Areas {
    pub fn with<A: Area>(mut self) -> Self {
        self.0.push(Box::new(RefCell::new(A::default())));
        self
    }

    pub(super) fn find<A: Area>(&self) -> Option<&RefCell<A>> {
        self.0.iter().find_map(|area| (&**area as &dyn Any).downcast_ref())
    }
}
