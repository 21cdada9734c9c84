//! What each commit replaced, under `.local/journal/<id>/`, so that it can be undone.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use testpion_format::{Error, Result};

use crate::disk::{self, Durability};
use crate::errors::{self, IoContext};
use crate::writer::Checked;
use crate::{Change, ChangedFile, Commit, ContentHash, Workspace, is_plain_id, new_id};

const FOLDER: &str = ".local/journal";
const ENTRY: &str = "commit.v1.json";
const ALWAYS_KEPT: usize = 200;
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(48);

impl Workspace {
    /// Takes a commit back, unless one of its files changed since. Undoing the returned commit redoes it.
    pub fn undo(&self, id: &str) -> Result<Commit> {
        let commit = self.journal_entry(id)?;
        let label = format!("Undo {}", commit.label);
        if commit.is_respelling
            && let [from, to] = &commit.files[..]
        {
            return self.respell(&label, &to.path, &from.path);
        }
        let mut changes = Vec::new();
        for (index, file) in commit.files.into_iter().enumerate() {
            let now = disk::read_if_present(&self.resolve(&file.path)?)?.map(ContentHash::of);
            // Already as it was: put back by hand, or never written because the process died.
            if now == file.before {
                continue;
            }
            if now != file.after {
                let message =
                    format!("{} changed after \"{}\", so nothing was undone", file.path, commit.label);
                return Err(errors::conflict(message));
            }
            let content = self.bytes_before(id, index, &file)?;
            changes.push(Change { path: file.path, content, expect: now.into() });
        }
        self.commit_any_names(&label, changes)
    }

    /// What the commit's file at `index` held; `None` if it did not exist.
    pub(crate) fn bytes_before(&self, id: &str, index: usize, file: &ChangedFile) -> Result<Option<Vec<u8>>> {
        let Some(hash) = &file.before else { return Ok(None) };
        let saved = self.resolve(&format!("{FOLDER}/{id}/{index}"))?;
        let bytes = fs::read(&saved).cannot("read", &saved)?;
        if ContentHash::of(&bytes) != *hash {
            return Err(errors::failed(format!("the saved copy of {} is damaged", file.path)));
        }
        Ok(Some(bytes))
    }

    pub fn journal_entry(&self, id: &str) -> Result<Commit> {
        let missing = || Error::not_found(format!("there is no change {id} to undo"));
        if !is_plain_id(id) {
            return Err(missing());
        }
        let path = format!("{FOLDER}/{id}/{ENTRY}");
        crate::document::parse(&path, &disk::read_if_present(&self.resolve(&path)?)?.ok_or_else(missing)?)
    }

    pub(crate) fn journal_add(&self, label: &str, files: &[Checked], is_respelling: bool) -> Result<Commit> {
        let hashes = |file: &Checked| ChangedFile {
            path: file.path.clone(),
            before: file.before.as_ref().map(ContentHash::of),
            after: file.after.as_ref().map(ContentHash::of),
        };
        let commit = Commit {
            id: new_id("change"),
            label: label.to_owned(),
            at: Timestamp::now(),
            files: files.iter().map(hashes).collect(),
            is_respelling,
        };
        let folder = self.resolve(FOLDER)?.join(&commit.id);
        let write = || {
            for (index, file) in files.iter().enumerate() {
                if let Some(bytes) = &file.before {
                    disk::replace(&folder.join(index.to_string()), bytes, Durability::Cached)?;
                }
            }
            disk::replace(&folder.join(ENTRY), crate::json_text(&commit)?.as_bytes(), Durability::Cached)
        };
        // Half an entry would keep the last room of a full disk.
        write().inspect_err(|_| self.journal_remove(&commit.id))?;
        self.prune_journal()?;
        Ok(commit)
    }

    pub(crate) fn journal_remove(&self, id: &str) {
        if let Ok(folder) = self.resolve(FOLDER) {
            // An entry that stays behind only takes space.
            let _ = fs::remove_dir_all(folder.join(id));
        }
    }

    fn prune_journal(&self) -> Result<()> {
        let ids = disk::names_in(&self.resolve(FOLDER)?)?;
        let recent = |id: &str| {
            self.journal_entry(id).is_ok_and(|commit| Timestamp::now().duration_since(commit.at) < KEPT_FOR)
        };
        let surplus = ids.iter().take(ids.len().saturating_sub(ALWAYS_KEPT));
        for id in surplus.take_while(|id| !recent(id)) {
            self.journal_remove(id);
        }
        Ok(())
    }
}
