//! The files of a workspace.

use testpion_store::{Commit, TextFile};
use testpion_workspace::files;
pub use testpion_workspace::files::{
    FileEntry, FileKind, MoveInput, PathInput, SaveFileInput, Saved, UndoInput,
};

use crate::operations;

operations! {
    /// List a folder's whole tree, depth first, with folders before files.
    ListFiles: Read, files::list_files(PathInput) -> Vec<FileEntry>;

    /// Read a text file exactly as it is, with the hash that saving it needs.
    ReadFile: Read, files::read_file(PathInput) -> TextFile;

    /// Write a text file, unless it changed since it was read.
    SaveFile: Write, files::save_file(SaveFileInput) -> Saved;

    /// Make an empty folder.
    CreateFolder: Write, files::create_folder(PathInput) -> ();

    /// Rename or move a file or folder. It can be undone.
    MovePath: Write, files::move_path(MoveInput) -> Commit;

    /// Delete a file or folder. It can be undone.
    DeletePath: Replace, files::delete_path(PathInput) -> Commit;

    /// Put back the files that a change replaced, unless they were edited since.
    UndoChange: Write, files::undo_change(UndoInput) -> Commit;
}
