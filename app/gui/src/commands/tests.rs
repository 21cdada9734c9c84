//! The files of the Tests view.

use testpion_kit::{Icon, icon};

use crate::AreaCommand;

pub enum Command {
    /// Asks for a name, then makes the file or folder in `folder`.
    New {
        kind: NewKind,
        folder: String,
    },
    Rename(String),
    /// Into a folder.
    Move {
        paths: Vec<String>,
        folder: String,
    },
    Duplicate(String),
    Delete(Vec<String>),
    /// Opens a tab again that was closed.
    Reopen(String),
    Save(String),
    SaveAll,
    /// Closes these tabs, asking about each that has unsaved edits.
    Close(Vec<String>),
    Find,
    /// In all files of the workspace.
    Search,
    FocusTree,
    RunAtCursor,
    /// Puts in what lint suggests for the cursor's line.
    Fix,
}

impl AreaCommand for Command {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NewKind {
    Test,
    Flow,
    Suite,
    Folder,
}

impl NewKind {
    pub fn look(self) -> (Icon, &'static str) {
        match self {
            Self::Test => (icon::FILE_PLUS, "New test file…"),
            Self::Flow => (icon::FLOW_ARROW, "New flow (designer)…"),
            Self::Suite => (icon::STACK_PLUS, "New suite…"),
            Self::Folder => (icon::FOLDER_PLUS, "New folder…"),
        }
    }
}
