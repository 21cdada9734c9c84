//! The one way that files of a workspace change: all or nothing, checked against what was read, undoable.

use std::collections::HashSet;
use std::fs::File;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use testpion_format::{Error, Result};

use crate::disk::{self, Durability};
use crate::{ContentHash, Workspace, errors};

/// Holds the id of a commit while it is being written.
const UNFINISHED: &str = ".local/unfinished-commit";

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

impl Checked {
    fn put(&self, content: Option<&[u8]>) -> Result<()> {
        match content {
            Some(bytes) => disk::replace(&self.target, bytes, Durability::Synced),
            None => disk::remove_if_present(&self.target),
        }
    }
}

impl Workspace {
    /// Makes all the changes or none. `label` says what they are for, as in "Save tests/a.yaml".
    pub fn commit(&self, label: &str, changes: impl IntoIterator<Item = Change>) -> Result<Commit> {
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
        let commit = self.journal_add(label, &files)?;
        let marker = self.resolve(UNFINISHED)?;
        disk::replace(&marker, commit.id.as_bytes(), Durability::Cached)?;
        for (done, file) in files.iter().enumerate() {
            if let Err(error) = file.put(file.after.as_deref()) {
                // The journal keeps the old bytes if putting them back fails too.
                files[..done].iter().try_for_each(|file| file.put(file.before.as_deref()))?;
                self.journal_remove(&commit.id);
                disk::remove_if_present(&marker)?;
                return Err(error);
            }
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
            let id = String::from_utf8_lossy(&id);
            let files = self.journal_entry(&id).map(|commit| commit.files).unwrap_or_default();
            let targets = files.iter().filter_map(|file| self.resolve(&file.path).ok());
            let folders: HashSet<PathBuf> =
                targets.filter_map(|path| Some(path.parent()?.to_owned())).collect();
            for folder in folders {
                disk::remove_temporary_files(&folder);
            }
            for (index, file) in files.iter().enumerate() {
                // A file that is not as the commit left it was never reached, or was edited since.
                if let Ok(written) = self.check(Change::delete(&file.path, file.after.clone().into())) {
                    written.put(self.bytes_before(&id, index, file)?.as_deref())?;
                }
            }
            disk::remove_if_present(&marker)?;
        }
        Ok(lock)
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
