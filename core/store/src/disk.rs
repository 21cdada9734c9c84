//! The few file operations that everything else in this crate is built on.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use testpion_files::{Replacement, TEMPORARY_PREFIX};
use testpion_format::{Error, ErrorKind, Result};

use crate::errors::IoContext;

/// Whether a write must survive a power cut, which costs milliseconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    Synced,
    Cached,
}

pub(crate) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).cannot("read", path),
    }
}

pub(crate) fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.cannot("delete", path),
    }
}

/// Replaces a file in one step, so that no reader and no crash meets half of it.
pub(crate) fn replace(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut replacement = Replacement::begin(path)?;
        replacement.write_all(bytes)?;
        if durability == Durability::Synced {
            replacement.sync()?;
        }
        replacement.finish()
    };
    write().cannot("write", path)
}

/// Removes what killed writers left in `folder`. The caller holds the lock that those writers held.
pub(crate) fn remove_temporary_files(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// `runs/` and `.local/` hold only what testpion wrote, and it writes no links. One that came with a
/// clone would turn a read or write of ours onto any other file.
pub(crate) fn refuse_link(path: &Path) -> Result<()> {
    if !path.is_symlink() {
        return Ok(());
    }
    let message = format!("{} is a link, and none is followed in runs/ or .local/", path.display());
    Err(Error::new(ErrorKind::Refused, message).hint("Remove the link."))
}

/// [`refuse_link`] for `folder` and what it holds, down to `depth` levels.
pub(crate) fn refuse_links_in(folder: &Path, depth: u8) -> Result<()> {
    refuse_link(folder)?;
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_symlink() || (kind.is_dir() && depth > 1)) {
            refuse_links_in(&entry.path(), depth.saturating_sub(1))?;
        }
    }
    Ok(())
}

/// Waits until no other thread or process holds the lock at `path`. Dropping the file releases it.
pub(crate) fn lock(path: &Path) -> Result<File> {
    refuse_link(path)?;
    let file = File::options().create(true).append(true).read(true).open(path).cannot("open", path)?;
    file.lock().cannot("lock", path)?;
    Ok(file)
}

/// Makes a folder whose content git leaves alone.
pub(crate) fn create_ignored_folder(path: &Path) -> Result<()> {
    refuse_link(path)?;
    if !path.is_dir() {
        fs::create_dir_all(path).cannot("create", path)?;
        if let Err(error) = replace(&path.join(".gitignore"), b"*\n", Durability::Cached) {
            // Left there, the folder would never get the file, and what it holds could be committed.
            let _ = fs::remove_dir(path);
            return Err(error);
        }
    }
    Ok(())
}

/// The names in a folder, sorted; none if it does not exist.
pub(crate) fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.cannot("list", folder)?,
    };
    let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort_unstable();
    Ok(names)
}
