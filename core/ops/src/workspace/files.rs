//! The files of a workspace.

use testpion_store::{Commit, TextFile};
pub use testpion_workspace::git::{CommitInput, Versions};
pub use testpion_workspace::search::{ReplaceInput, SearchInput, SearchResult};
use testpion_workspace::{copy_in, files, git, search};

pub use testpion_workspace::files::{
    ExportedFile, FileEntry, FileKind, MoveInput, PathInput, SaveFileInput, Saved, UndoInput,
};

use super::data_preview;
use crate::operations;

operations! {
    /// List a folder's whole tree, depth first, with folders before files.
    ListFiles: Read, files::list_files(PathInput) -> Vec<FileEntry>;

    /// Read a text file exactly as it is, with the hash that saving it needs.
    ReadFile: Read, files::read_file(PathInput) -> TextFile;

    /// Write a text file, unless it changed since it was read.
    SaveFile: Write, files::save_file(SaveFileInput) -> Saved;

    /// Write a file at a path that the user gave, in the workspace or not.
    WriteExport: Replace, files::write_export(ExportedFile) -> ();

    /// Make an empty folder.
    CreateFolder: Write, files::create_folder(PathInput) -> ();

    /// Rename or move a file or folder. It can be undone.
    MovePath: Write, files::move_path(MoveInput) -> Commit;

    /// Delete a file or folder. It can be undone.
    DeletePath: Replace, files::delete_path(PathInput) -> Commit;

    /// Put back the files that a change replaced, unless they were edited since.
    UndoChange: Write, files::undo_change(UndoInput) -> Commit;

    /// Copy a file that the user chose into the workspace.
    CopyIn: Write, copy_in::copy_in(PathInput) -> String;

    /// The first rows of a data file, masked.
    PreviewData: Read, data_preview::preview_data(PathInput) -> Vec<testpion_format::Map>;

    /// Find a text or a regular expression in the workspace's files.
    SearchFiles: Read, search::search_files(SearchInput) -> SearchResult;

    /// Replace what a search found. It can be undone.
    ReplaceInFiles: Replace, search::replace_in_files(ReplaceInput) -> Commit;

    /// A file as the last git commit has it, and as it is now.
    GitVersions: Read, git::git_versions(PathInput) -> Versions;

    /// Commit files with git.
    GitCommit: Write, git::git_commit(CommitInput) -> ();
}
