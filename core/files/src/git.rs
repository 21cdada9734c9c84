//! The one way to run git.

use std::path::{Path, PathBuf};
use std::process::Command;

use testpion_format::{Error, Result};

use crate::{real_path, repository_of};

/// A repository, used so that it cannot start a command. Its configuration can name some,
/// and may have come in an archive or as ordinary files of a clone.
pub struct Git {
    /// Named outright, since git's own search takes any folder with a HEAD file for a repository.
    top: PathBuf,
    folder: PathBuf,
    overrides: Vec<String>,
}

impl Git {
    /// The repository that holds `folder`, in which its commands then run.
    pub fn at(folder: &Path) -> Result<Self> {
        let folder = real_path(folder).map_err(|error| Error::io("open", folder, error))?;
        let top = repository_of(&folder).map(Path::to_owned);
        let top =
            top.ok_or_else(|| Error::config(format!("{} is in no git repository", folder.display())))?;
        let overrides = ["core.fsmonitor=", "core.hooksPath=/dev/null"].map(String::from).into();
        let mut git = Self { top, folder, overrides };
        let keys = git.run(&["config", "--list", "--name-only", "-z"])?;
        for key in keys.split('\0').filter(|key| key.starts_with("filter.")) {
            if key.contains(['=', char::REPLACEMENT_CHARACTER]) {
                return Err(Error::config(format!("git has a setting {key:?} that cannot be switched off")));
            }
            git.overrides.push(format!("{key}="));
        }
        Ok(git)
    }

    /// What git printed. Use only commands that read: `diff` and `log -p` can start a repository's own programs.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.folder).args(["--no-optional-locks", "--no-pager"]);
        command.arg("--git-dir").arg(self.top.join(".git")).arg("--work-tree").arg(&self.top);
        for setting in &self.overrides {
            command.args(["-c", setting]);
        }
        // A partial clone fetches what it lacks, with a program and from a host of its own choice.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none").args(arguments);
        let output = command.output().map_err(|error| Error::config(format!("cannot run git: {error}")))?;
        if !output.status.success() {
            return Err(Error::config(format!("git: {}", String::from_utf8_lossy(&output.stderr).trim())));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
