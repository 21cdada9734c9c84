//! Collections and their requests.

use serde::{Deserialize, Serialize};
use testpion_format::collection::Item;
use testpion_ops::collections::{ExportInput, SaveTestInput};
use testpion_ops::facade::runner::Live;

use crate::{AreaCommand, Subject};

pub enum Command {
    Open(Target),
    OpenAt(Target, Part),
    /// Opens it in a tab that the next preview takes, unless it is edited or sent first.
    Preview(Target),
    /// Opens a request in a tab, without writing it to any collection.
    Scratch(Box<Item>),
    /// Opens the request and the response of the history entry with this id.
    Restore(String),
    ShowHistory,
    /// Brings back the tab that was closed last.
    Reopen,
    /// Of the edits in the tab.
    Undo(Target),
    Redo(Target),
    /// Closes these tabs, asking about each that has unsaved changes.
    Close(Vec<Target>),
    Save(Target),
    /// Sends a request as its tab has it, or runs a folder or a collection.
    Send(Target),
    FocusTree,
    FocusUrl,
    NewCollection,
    NewFolder(Target),
    /// Adds an item to a folder or a collection, and opens it.
    Add(Target, Box<Item>),
    Rename(Target),
    Duplicate(Target),
    Delete(Vec<Target>),
    /// Moves items into a folder or a collection, at `index` or else at its end.
    Move {
        items: Vec<Target>,
        into: Target,
        index: Option<usize>,
    },
    /// Asks for a file or a text to import. A curl command goes into the given folder or collection.
    Import(Option<Target>),
    Export(ExportInput),
    CopyAs(Target, testpion_ops::collections::Language),
    SaveAsTest(Target),
    /// By the id of a history entry.
    SaveSentAsTest(String),
    SaveSentAsExample(String),
    /// Writes a test file, and offers to run it.
    SaveTest(Box<SaveTestInput>),
    /// Changes an open request without saving it, and shows this part of it.
    Amend(Target, Part, Box<dyn FnOnce(&mut Item)>),
    /// Starts or stops the mock server of the collection with this id.
    Mock(String, bool),
}

impl AreaCommand for Command {}

/// A collection, or a folder or a request in it, by id. A scratch request has no collection.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub collection: String,
    pub item: Option<String>,
}

impl Target {
    pub fn new(collection: impl Into<String>, item: Option<&str>) -> Self {
        Self { collection: collection.into(), item: item.map(str::to_owned) }
    }

    pub fn is_scratch(&self) -> bool {
        self.collection.is_empty()
    }

    pub(crate) fn key(&self) -> String {
        format!("{}/{}", self.collection, self.item.as_deref().unwrap_or_default())
    }

    pub(crate) fn subject(&self, is_folder: bool) -> Subject {
        match (self.collection.clone(), self.item.clone()) {
            (id, None) => Subject::Collection { id },
            (collection, Some(id)) if is_folder => Subject::Folder { collection, id },
            (collection, Some(id)) => Subject::Request { collection, id },
        }
    }
}

/// The tabs inside a document.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Part {
    /// A request's parameters or its protocol's fields; a folder's overview.
    #[default]
    First,
    Headers,
    Body,
    Auth,
    Variables,
    Scripts,
    Tests,
    Examples,
    Settings,
    Run,
    Mock,
}

/// A request, a folder or a collection as its tab has it.
pub struct OpenRequest {
    pub target: Target,
    /// With its unsaved changes.
    pub draft: Item,
    /// The whole, unmasked response, if that has just arrived.
    pub live: Option<Live>,
}
