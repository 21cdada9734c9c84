//! The files of a workspace.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::file::{self, MAX_FILE_BYTES};
use testpion_format::{Error, ErrorKind, Result};
use testpion_operation::Context;
use testpion_store::{Change, Commit, ContentHash, Expect, TextFile, Workspace};
use walkdir::WalkDir;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Folder,
    Test,
    Suite,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FileEntry {
    /// From the workspace's root.
    pub path: String,
    pub kind: FileKind,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct PathInput {
    /// From the workspace's root, such as tests/users/crud.yaml.
    pub path: String,
}

impl<T: Into<String>> From<T> for PathInput {
    fn from(path: T) -> Self {
        Self { path: path.into() }
    }
}

pub fn list_files(context: &Context, input: PathInput) -> Result<Vec<FileEntry>> {
    let workspace = context.workspace()?;
    let walk = WalkDir::new(workspace.resolve(&input.path)?)
        .min_depth(1)
        .sort_by_key(|entry| (!entry.file_type().is_dir(), entry.file_name().to_ascii_lowercase()));
    let shown = |entry: &walkdir::DirEntry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.file_name() != "node_modules"
    };
    let describe = |entry: walkdir::DirEntry| {
        let path = workspace.relative(entry.path());
        let kind = if entry.file_type().is_dir() {
            FileKind::Folder
        } else if file::is_suite_file(&path) {
            FileKind::Suite
        } else if file::is_test_file(&path) {
            FileKind::Test
        } else {
            FileKind::Other
        };
        FileEntry { path, kind }
    };
    Ok(walk.into_iter().filter_entry(shown).flatten().map(describe).collect())
}

pub fn read_file(context: &Context, PathInput { path }: PathInput) -> Result<TextFile> {
    let workspace = context.workspace()?;
    if workspace.resolve(&path)?.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES as u64) {
        return Err(Error::limit(format!("{path} is larger than {} MB", MAX_FILE_BYTES >> 20)));
    }
    workspace.read(&path)
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct SaveFileInput {
    /// From the workspace's root.
    pub path: String,
    pub text: String,
    /// The hash that reading the file gave. Leave it out for a new file.
    #[serde(default)]
    pub hash: Option<ContentHash>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Saved {
    pub path: String,
    pub hash: ContentHash,
    /// What `undo_change` takes.
    pub change: String,
}

pub fn save_file(context: &Context, SaveFileInput { path, text, hash }: SaveFileInput) -> Result<Saved> {
    let new_hash = ContentHash::of(&text);
    let change = Change { path: path.clone(), content: Some(text.into_bytes()), expect: hash.into() };
    let commit = context.workspace()?.commit(&format!("Save {path}"), [change])?;
    Ok(Saved { path, hash: new_hash, change: commit.id })
}

/// A file anywhere, at a path that the user gave for it.
pub struct ExportedFile {
    pub path: PathBuf,
    pub content: Vec<u8>,
}

pub fn write_export(_: &Context, file: ExportedFile) -> Result<()> {
    testpion_store::replace_file(&file.path, &file.content)
}

pub fn create_folder(context: &Context, input: PathInput) -> Result<()> {
    let workspace = context.workspace()?;
    workspace.check_new_names(&input.path)?;
    let folder = workspace.resolve(&input.path)?;
    std::fs::create_dir_all(&folder).map_err(|error| Error::io("create", &folder, error))
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct MoveInput {
    pub from: String,
    pub to: String,
}

pub fn move_path(context: &Context, MoveInput { from, to }: MoveInput) -> Result<Commit> {
    let workspace = context.workspace()?;
    let label = format!("Move {from} to {to}");
    if from.to_lowercase() == to.to_lowercase() && Path::new(&from).parent() == Path::new(&to).parent() {
        return workspace.respell(&label, &from, &to);
    }
    if workspace.exists(&to) {
        return Err(
            Error::new(ErrorKind::Conflict, format!("{to} already exists")).hint("Choose another name.")
        );
    }
    let mut changes = Vec::new();
    for (suffix, bytes) in files_at(workspace, &from)? {
        let removal = Change::delete(format!("{from}{suffix}"), Expect::Content(ContentHash::of(&bytes)));
        changes.extend([Change::create(format!("{to}{suffix}"), bytes), removal]);
    }
    if changes.is_empty() {
        create_folder(context, to.as_str().into())?;
    }
    let commit = workspace.commit(&label, changes)?;
    remove_empty_folders(workspace, &from).map(|()| commit)
}

pub fn delete_path(context: &Context, PathInput { path }: PathInput) -> Result<Commit> {
    let workspace = context.workspace()?;
    let files = files_at(workspace, &path)?;
    let changes = files.iter().map(|(suffix, _)| Change::delete(format!("{path}{suffix}"), Expect::Anything));
    let commit = workspace.commit(&format!("Delete {path}"), changes)?;
    remove_empty_folders(workspace, &path).map(|()| commit)
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct UndoInput {
    /// The id that the change returned.
    pub change: String,
}

pub fn undo_change(context: &Context, input: UndoInput) -> Result<Commit> {
    context.workspace()?.undo(&input.change)
}

/// The file at `path`, or those below it: what each adds to `path`, and its bytes.
fn files_at(workspace: &Workspace, path: &str) -> Result<Vec<(String, Vec<u8>)>> {
    let top = workspace.resolve(path)?;
    if top == workspace.root() {
        return Err(Error::config("the workspace itself cannot be moved or deleted from inside"));
    }
    let mut files = Vec::new();
    // Walked from the path as written, so that a link is met as a link and its target is left alone.
    let written = workspace.root().join(path);
    for entry in WalkDir::new(&written).follow_root_links(false) {
        let entry = entry.map_err(|error| Error::io("read", &top, error.into()))?;
        if entry.path_is_symlink() {
            let message =
                format!("{} is a symbolic link, which undo cannot restore", workspace.relative(entry.path()));
            return Err(Error::new(ErrorKind::Refused, message).hint("Use your file manager for it."));
        }
        if entry.file_type().is_file() {
            let bytes =
                std::fs::read(entry.path()).map_err(|error| Error::io("read", entry.path(), error))?;
            let below = testpion_store::relative_to(&written, entry.path());
            files.push((if below.is_empty() { below } else { format!("/{below}") }, bytes));
        }
    }
    Ok(files)
}

fn remove_empty_folders(workspace: &Workspace, path: &str) -> Result<()> {
    for entry in WalkDir::new(workspace.resolve(path)?).contents_first(true).into_iter().flatten() {
        // Fails for anything but an empty folder, which is the intent.
        let _ = std::fs::remove_dir(entry.path());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_and_deleting_a_folder_can_be_undone() {
        let (_folder, context) = testpion_operation::scratch();
        let paths = || -> Vec<_> {
            list_files(&context, "tests".into()).unwrap().into_iter().map(|entry| entry.path).collect()
        };
        let new = SaveFileInput { path: "tests/a/b.yaml".into(), text: "url: x".into(), hash: None };
        save_file(&context, new.clone()).unwrap();
        assert_eq!(save_file(&context, new).unwrap_err().kind, ErrorKind::Conflict);
        move_path(&context, MoveInput { from: "tests/a".into(), to: "tests/z".into() }).unwrap();
        assert_eq!(paths(), ["tests/z", "tests/z/b.yaml", "tests/health.yaml"]);
        let deleted = delete_path(&context, "tests/z".into()).unwrap();
        assert_eq!(paths(), ["tests/health.yaml"]);
        undo_change(&context, UndoInput { change: deleted.id }).unwrap();
        assert_eq!(read_file(&context, "tests/z/b.yaml".into()).unwrap().text, "url: x");
    }

    #[test]
    fn a_name_changes_its_letter_case_and_back() {
        let (_folder, context) = testpion_operation::scratch();
        let first = || list_files(&context, "tests".into()).unwrap().remove(0).path;
        let rename =
            |from: &str, to: &str| move_path(&context, MoveInput { from: from.into(), to: to.into() });
        let renamed = rename("tests/health.yaml", "tests/Health.yaml").unwrap();
        assert_eq!(first(), "tests/Health.yaml");
        undo_change(&context, UndoInput { change: renamed.id }).unwrap();
        assert_eq!(first(), "tests/health.yaml");
        assert_eq!(rename("tests/HEALTH.yaml", "tests/health.yaml").unwrap_err().kind, ErrorKind::Conflict);
        rename("tests/health.yaml", "tests/über/health.yaml").unwrap();
        rename("tests/über", "tests/Über").unwrap();
        assert_eq!(first(), "tests/Über");
        assert!(
            rename("tests/Über", "tests/prn").is_err() && create_folder(&context, "tests/a.".into()).is_err()
        );
    }
}
