//! Writing a file so that no reader, kill or full disk ever leaves half of it.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempPath;
use testpion_format::{Error, Result};

/// Starts the name of a file that is about to be renamed.
pub const TEMPORARY_PREFIX: &str = ".testpion-";

/// Replaces or makes the file at `path`, and its folder, and waits until it is on the disk.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let write = || {
        let mut replacement = Replacement::begin(path)?;
        replacement.write_all(bytes.as_ref())?;
        replacement.sync()?;
        replacement.finish()
    };
    write().map_err(|error| Error::io("write", path, error))
}

/// [`replace`], with the content of another file and without the wait.
pub fn copy(source: &Path, path: &Path) -> Result<()> {
    let mut source = File::open(source).map_err(|error| Error::io("read", source, error))?;
    let write = move || {
        let mut replacement = Replacement::begin(path)?;
        io::copy(&mut source, &mut replacement.file)?;
        // It may be the very file that is replaced, which not every file system allows while it is open.
        drop(source);
        replacement.finish()
    };
    write().map_err(|error| Error::io("write", path, error))
}

/// A file's next content, which takes the file's place in [`Self::finish`]. Dropped before that, it leaves
/// nothing. A link at the path is replaced, never followed. Writes are not buffered.
pub struct Replacement {
    file: File,
    path: PathBuf,
    staging: Staging,
}

enum Staging {
    /// Has no name while it is written, so that even a kill leaves nothing.
    #[cfg(target_os = "linux")]
    Unnamed,
    Named(TempPath),
    /// `/dev/stdout` or a pipe, which cannot be replaced.
    Stream,
}

impl Replacement {
    pub fn begin(path: &Path) -> io::Result<Self> {
        let existing = path.symlink_metadata().ok();
        let is_special = existing.as_ref().is_some_and(|entry| !entry.is_file() && !entry.is_symlink());
        let (file, staging) =
            if is_special || path.parent() == Some("/dev".as_ref()) || path.starts_with("/dev/fd") {
                (File::options().append(true).open(path)?, Staging::Stream)
            } else {
                fs::create_dir_all(folder_of(path))?;
                stage(folder_of(path))?
            };
        if let Some(existing) = existing.filter(fs::Metadata::is_file) {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self { file, path: path.to_owned(), staging })
    }

    /// Makes what was written survive a power cut, which costs milliseconds.
    pub fn sync(&self) -> io::Result<()> {
        if matches!(self.staging, Staging::Stream) { Ok(()) } else { self.file.sync_data() }
    }

    pub fn finish(self) -> io::Result<()> {
        tracing::debug!(path = %self.path.display(), "writing a file");
        let mut named = match self.staging {
            Staging::Stream => return Ok(()),
            Staging::Named(named) => named,
            #[cfg(target_os = "linux")]
            Staging::Unnamed => match unnamed::link(&self.file, &self.path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    temporary(folder_of(&self.path), |name| unnamed::link(&self.file, name))?.1
                }
                linked => return linked,
            },
        };
        drop(self.file);
        rename(&named, &self.path)?;
        named.disable_cleanup(true);
        Ok(())
    }
}

/// Unlike the library's `persist`, this can replace a file that a reader has open on Windows. A virus
/// scanner or an editor there can still hold it for a moment.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const SHARING_VIOLATION: i32 = 32;
    let is_held = |error: &io::Error| {
        error.kind() == io::ErrorKind::PermissionDenied || error.raw_os_error() == Some(SHARING_VIOLATION)
    };
    for pause_ms in [5, 20, 100, 400] {
        match fs::rename(from, to) {
            Err(error) if cfg!(windows) && is_held(&error) => {
                std::thread::sleep(Duration::from_millis(pause_ms))
            }
            renamed => return renamed,
        }
    }
    fs::rename(from, to)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn stage(folder: &Path) -> io::Result<(File, Staging)> {
    #[cfg(target_os = "linux")]
    if let Some(file) = unnamed::create(folder) {
        return Ok((file, Staging::Unnamed));
    }
    // `File::create_new` gives the usual permissions, where the library's own file would be private.
    let (file, name) = temporary(folder, |name| File::create_new(name))?;
    Ok((file, Staging::Named(name)))
}

fn temporary<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    Ok(tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, make)?.into_parts())
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// `None` on a file system without such files, or without `/proc`.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        handle(&file).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for Replacement {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_content_stays_until_the_new_is_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/a");
        let entries = || fs::read_dir(folder.path().join("new")).unwrap().count();
        replace(&path, "old").unwrap();
        let mut given_up = Replacement::begin(&path).unwrap();
        given_up.write_all(b"half").unwrap();
        drop(given_up);
        assert_eq!((fs::read_to_string(&path).unwrap().as_str(), entries()), ("old", 1));
        replace(&path, "new").unwrap();
        copy(&path, &path).unwrap();
        assert_eq!((fs::read_to_string(&path).unwrap().as_str(), entries()), ("new", 1));
    }

    #[cfg(unix)]
    #[test]
    fn permissions_are_kept_and_a_link_is_not_followed() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (private, link) = (folder.path().join("private"), folder.path().join("link"));
        fs::write(&private, "old").unwrap();
        fs::set_permissions(&private, fs::Permissions::from_mode(0o600)).unwrap();
        symlink(&private, &link).unwrap();
        replace(&private, "mine").unwrap();
        replace(&link, "theirs").unwrap();
        assert_eq!(fs::read_to_string(&private).unwrap(), "mine");
        assert_eq!(private.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
