//! The one way that files of a workspace change: all or nothing, checked against what was read, undoable.

use std::collections::HashSet;
use std::fs::File;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use testpion_format::{Error, Result, file_name};

use crate::disk::{self, Durability};
use crate::{ContentHash, Workspace, errors};

/// Holds the id of a commit while it is being written.
const UNFINISHED: &str = ".local/unfinished-commit";
const WRITERS: usize = 16;
/// Where users and testpion choose the names. Elsewhere are copies, which other files know by the names that they came with.
const NAMED_HERE: [&str; 4] = ["tests/", "collections/", "environments/", "baselines/"];

/// What a file must be for a change to go ahead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expect {
    Anything,
    Missing,
    Content(ContentHash),
}

impl From<Option<ContentHash>> for Expect {
    fn from(hash: Option<ContentHash>) -> Self {
        hash.map_or(Self::Missing, Self::Content)
    }
}

/// What a commit does to one file.
#[derive(Clone, Debug)]
pub struct Change {
    /// Relative to the workspace's root.
    pub path: String,
    /// `None` deletes the file.
    pub content: Option<Vec<u8>>,
    pub expect: Expect,
}

impl Change {
    /// A new file; refused if one exists.
    pub fn create(path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), content: Some(content.into()), expect: Expect::Missing }
    }

    /// New content for a file; refused if it changed since it was read with this hash.
    pub fn replace(path: impl Into<String>, content: impl Into<Vec<u8>>, read: ContentHash) -> Self {
        Self { expect: Expect::Content(read), ..Self::create(path, content) }
    }

    pub fn overwrite(path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        Self { expect: Expect::Anything, ..Self::create(path, content) }
    }

    pub fn delete(path: impl Into<String>, expect: Expect) -> Self {
        Self { path: path.into(), content: None, expect }
    }
}

/// Changes that were made together, and that [`Workspace::undo`] takes back together.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    pub id: String,
    pub label: String,
    pub at: jiff::Timestamp,
    /// The files whose bytes changed.
    pub files: Vec<ChangedFile>,
    /// `files` are the old and the new path of a file or folder whose name changed only in letter case.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_respelling: bool,
}

/// A hash is `None` where the file did not exist.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub before: Option<ContentHash>,
    pub after: Option<ContentHash>,
}

pub(crate) struct Checked {
    pub path: String,
    target: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
}

/// Each write waits milliseconds for the disk, and writes that wait together take no longer than one.
fn put_all(files: &[&Checked]) -> Result<()> {
    if files.len() <= 2 {
        return put_each(files);
    }
    std::thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(WRITERS));
        let writers: Vec<_> = shares.map(|share| scope.spawn(|| put_each(share))).collect();
        writers.into_iter().try_for_each(|writer| writer.join().unwrap_or_else(|_| Err(Error::cancelled())))
    })
}

fn put_each(files: &[&Checked]) -> Result<()> {
    files.iter().try_for_each(|file| match &file.after {
        Some(bytes) => disk::replace(&file.target, bytes, Durability::Synced),
        None => disk::remove_if_present(&file.target),
    })
}

impl Workspace {
    /// Makes all the changes or none. `label` says what they are for, as in "Save tests/a.yaml".
    pub fn commit(&self, label: &str, changes: impl IntoIterator<Item = Change>) -> Result<Commit> {
        let changes = Vec::from_iter(changes);
        for change in changes.iter().filter(|change| change.content.is_some()) {
            self.check_new_names(&change.path)?;
        }
        self.commit_any_names(label, changes)
    }

    /// Refuses a path with a part that is not there yet, and that not every system could hold.
    pub fn check_new_names(&self, path: &str) -> Result<()> {
        let inside = self.relative(&self.resolve(path)?);
        if !NAMED_HERE.iter().any(|folder| inside.starts_with(folder)) {
            return Ok(());
        }
        let mut so_far = self.root().to_owned();
        for name in inside.split('/') {
            so_far.push(name);
            if let Err(error) = file_name::check(name)
                && !so_far.exists()
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Changes the letter case of a file's or folder's name. On Windows and macOS both spellings are one
    /// file, so writing the new and deleting the old would leave none.
    pub fn respell(&self, label: &str, from: &str, to: &str) -> Result<Commit> {
        let _lock = self.lock_for_writing()?;
        let (folder, old) = from.rsplit_once('/').unwrap_or((".", from));
        let new = to.rsplit('/').next().unwrap_or(to);
        let place = self.resolve(folder)?;
        let target = self.resolve(from)?;
        if disk::names_in(&place)?.iter().any(|name| name == new) {
            return Err(errors::conflict(format!("{to} already exists")).hint("Choose another name."));
        }
        let unread =
            |path: &str| Checked { path: path.to_owned(), target: target.clone(), before: None, after: None };
        let commit = self.journal_add(label, &[unread(from), unread(to)], true)?;
        if let Err(error) = std::fs::rename(place.join(old), place.join(new)) {
            self.journal_remove(&commit.id);
            return Err(Error::io("rename", &place.join(old), error));
        }
        Ok(commit)
    }

    /// For undo, which puts back whatever was there.
    pub(crate) fn commit_any_names(&self, label: &str, changes: Vec<Change>) -> Result<Commit> {
        let _lock = self.lock_for_writing()?;
        let mut targets = HashSet::new();
        let mut files = Vec::new();
        for change in changes {
            let file = self.check(change)?;
            if !targets.insert(file.target.clone()) {
                return Err(Error::config(format!("{} is changed twice in one step", file.path)));
            }
            if file.before != file.after {
                files.push(file);
            }
        }
        let marker = self.resolve(UNFINISHED)?;
        let commit = self.journal_add(label, &files, false)?;
        disk::replace(&marker, commit.id.as_bytes(), Durability::Cached)
            .inspect_err(|_| self.journal_remove(&commit.id))?;
        // Deletions come last, so that a file that moves is always on the disk.
        let (writes, deletions): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.after.is_some());
        if let Err(error) = put_all(&writes).and_then(|()| put_all(&deletions)) {
            // If this fails too, the marker stays, and the next start or write tries again.
            return match self.take_back(&commit.id).and_then(|()| disk::remove_if_present(&marker)) {
                Ok(()) => {
                    self.journal_remove(&commit.id);
                    Err(error)
                }
                Err(_) => {
                    Err(error
                        .hint("Some files have changed. testpion puts them back once it can write again."))
                }
            };
        }
        disk::remove_if_present(&marker)?;
        tracing::info!(files = files.len(), id = commit.id, "changed the workspace");
        Ok(commit)
    }

    /// Takes back the half of a commit that a killed process left. Reading goes on if that fails; writing does not.
    pub(crate) fn recover(&self) {
        if self.root().join(UNFINISHED).exists() {
            drop(self.lock_for_writing());
        }
    }

    fn lock_for_writing(&self) -> Result<File> {
        let lock = disk::lock(&self.local_folder()?.join("write.lock"))?;
        let marker = self.resolve(UNFINISHED)?;
        if let Some(id) = disk::read_if_present(&marker)? {
            self.take_back(&String::from_utf8_lossy(&id))?;
            disk::remove_if_present(&marker)?;
        }
        Ok(lock)
    }

    /// Puts back the files that an unfinished commit has reached.
    fn take_back(&self, id: &str) -> Result<()> {
        let files = self.journal_entry(id).map(|commit| commit.files).unwrap_or_default();
        let targets = files.iter().filter_map(|file| self.resolve(&file.path).ok());
        let folders: HashSet<PathBuf> = targets.filter_map(|path| Some(path.parent()?.to_owned())).collect();
        for folder in folders {
            disk::remove_temporary_files(&folder);
        }
        let mut reached = Vec::new();
        for (index, file) in files.iter().enumerate() {
            // A file that is not as the commit left it was never reached, or was edited since.
            if let Ok(written) = self.check(Change::delete(&file.path, file.after.clone().into())) {
                reached.push(Checked { before: None, after: self.bytes_before(id, index, file)?, ..written });
            }
        }
        // Deletions come first, since a full disk needs the room.
        let (writes, deletions): (Vec<_>, Vec<_>) = reached.iter().partition(|file| file.after.is_some());
        put_all(&deletions)?;
        put_all(&writes).or_else(|_| put_each(&writes))
    }

    fn check(&self, change: Change) -> Result<Checked> {
        let Change { path, content, expect } = change;
        let target = self.resolve(&path)?;
        let inside = self.relative(&target);
        let before = disk::read_if_present(&target)?;
        match (&expect, &before) {
            (Expect::Missing, Some(_)) => {
                Err(errors::conflict(format!("{path} already exists")).hint("Choose another name."))
            }
            (Expect::Content(_), None) => {
                Err(errors::conflict(format!("{path} was deleted since it was read")))
            }
            (Expect::Content(hash), Some(bytes)) if *hash != ContentHash::of(bytes) => {
                Err(errors::conflict(format!("{path} changed since it was read, so nothing was written"))
                    .hint("Load it again and repeat the change."))
            }
            _ => Ok(Checked { path: inside, target, before, after: content }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::tests::scratch;

    #[test]
    fn a_stale_file_stops_every_change_of_the_commit() {
        let (_folder, workspace) = scratch();
        workspace.commit("add", [Change::create("tests/a.yaml", "1")]).unwrap();
        let stale = Change::replace("tests/a.yaml", "2", ContentHash::of("0"));
        let error = workspace.commit("edit", [Change::create("tests/b.yaml", "1"), stale]).unwrap_err();
        assert!(error.message.contains("changed since it was read"));
        assert!(!workspace.exists("tests/b.yaml"));
    }

    #[test]
    fn undo_puts_back_every_file_and_can_itself_be_undone() {
        let (_folder, workspace) = scratch();
        workspace.commit("add", [Change::create("a", "1"), Change::create("b", "1")]).unwrap();
        let changes =
            [Change::overwrite("a", "2"), Change::delete("b", Expect::Anything), Change::create("x/c", "2")];
        let undone = workspace.undo(&workspace.commit("edit", changes).unwrap().id).unwrap();
        assert_eq!(workspace.read("a").unwrap().text, "1");
        assert!(workspace.exists("b") && !workspace.exists("x/c"));
        workspace.undo(&undone.id).unwrap();
        assert_eq!(workspace.read("x/c").unwrap().text, "2");
    }

    #[test]
    fn half_a_commit_is_taken_back_at_the_next_start_and_later_edits_stay() {
        let (folder, workspace) = scratch();
        let names = ["written", "deleted", "unreached", "edited"];
        workspace.commit("add", names.map(|name| Change::create(name, "old"))).unwrap();
        let changes = ["written", "unreached", "edited", "made"].map(|name| Change::overwrite(name, "new"));
        let commit = workspace
            .commit("edit", changes.into_iter().chain([Change::delete("deleted", Expect::Anything)]))
            .unwrap();
        for (name, text) in [("unreached", "old"), ("edited", "mine"), (UNFINISHED, commit.id.as_str())] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        std::fs::write(folder.path().join(".testpion-half"), "ne").unwrap();
        let reopened = Workspace::open(folder.path()).unwrap();
        assert!(!reopened.exists(".testpion-half"));
        assert_eq!(names.map(|name| reopened.read(name).unwrap().text), ["old", "old", "old", "mine"]);
        assert!(!reopened.exists("made") && !reopened.exists(UNFINISHED));
    }

    #[cfg(unix)]
    #[test]
    fn a_name_that_windows_reserves_is_not_made_but_one_that_is_there_still_works() {
        let (folder, workspace) = scratch();
        for path in ["tests/aux.yaml", "tests/nul/a.yaml", "tests/old./a.yaml", "environments/COM1.json"] {
            let error = workspace.commit("add", [Change::create(path, "1")]).unwrap_err();
            assert!(error.message.contains("Windows") && !workspace.exists(path), "{path}");
        }
        std::fs::write(folder.path().join("tests/con.yaml"), "1").unwrap();
        workspace.commit("edit", [Change::overwrite("tests/con.yaml", "2")]).unwrap();
        let deleted =
            workspace.commit("delete", [Change::delete("tests/con.yaml", Expect::Anything)]).unwrap();
        workspace.undo(&deleted.id).unwrap();
        assert_eq!(workspace.read("tests/con.yaml").unwrap().text, "2");
    }

    #[test]
    fn a_write_that_fails_takes_the_others_back() {
        let (_folder, workspace) = scratch();
        let names = || (0..40).map(|number| format!("tests/{number}.yaml"));
        workspace.commit("add", names().map(|name| Change::create(name, "old"))).unwrap();
        // One of these is a file and the other needs a folder of that name.
        let clash = [Change::create("tests/a", "1"), Change::create("tests/a/b", "1")];
        let changes = clash.into_iter().chain(names().map(|name| Change::overwrite(name, "new")));
        assert!(workspace.commit("edit", changes).is_err());
        assert!(names().all(|name| workspace.read(&name).unwrap().text == "old"));
        assert!(!workspace.exists("tests/a") && !workspace.exists(UNFINISHED));
    }

    #[test]
    fn undo_keeps_later_edits() {
        let (_folder, workspace) = scratch();
        let commit = workspace.commit("add", [Change::create("a", "1")]).unwrap();
        std::fs::write(workspace.root().join("a"), "mine").unwrap();
        assert!(workspace.undo(&commit.id).is_err());
        assert_eq!(workspace.read("a").unwrap().text, "mine");
    }

    #[cfg(unix)]
    #[test]
    fn links_among_runs_and_local_state_are_not_followed() {
        use std::os::unix::fs::symlink;
        let (_folder, workspace) = scratch();
        let (root, test) = (workspace.root(), workspace.root().join("tests/health.yaml"));
        let info = crate::runs::RunInfo::new("a", Default::default());
        let run = workspace.runs().create(info, &Default::default()).unwrap().finish(|_| ()).unwrap();
        std::fs::create_dir(root.join(".local/usage")).unwrap();
        for link in [run.folder.join("running.lock"), root.join(".local/a.json"), root.join(".local/usage/a")]
        {
            symlink(&test, link).unwrap();
        }
        assert!(workspace.runs().get(run.id()).unwrap_err().message.contains("is a link"));
        assert!(workspace.write_local("a.json", &1).is_err() && workspace.local_path("usage").is_err());
        assert!(workspace.runs().history().is_err());
    }

    #[cfg(unix)]
    #[test]
    fn nothing_is_written_outside_the_workspace() {
        let (_folder, workspace) = scratch();
        let outside = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(outside.path(), workspace.root().join("link")).unwrap();
        let absolute = outside.path().join("a").display().to_string();
        for path in ["../a", "new/../../a", "link/a", "link/deep/a", ".git/config", &absolute] {
            assert!(workspace.commit("add", [Change::create(path, "1")]).is_err(), "{path}");
        }
        assert_eq!(std::fs::read_dir(outside.path()).unwrap().count(), 0);
    }
}
