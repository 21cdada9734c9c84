//! One file's uncommitted change, and committing changes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::{Error, Result};
use testpion_operation::Context;
use testpion_store::Git;

use crate::files::PathInput;

const HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];

/// Each is empty where there is no such text.
#[derive(Debug, Serialize)]
pub struct Versions {
    pub committed: String,
    pub now: String,
}

pub fn git_versions(context: &Context, PathInput { path }: PathInput) -> Result<Versions> {
    let workspace = context.workspace()?;
    let committed = Git::at(workspace.root())?.run(&["cat-file", "blob", &format!("HEAD:./{path}")]);
    Ok(Versions {
        committed: committed.unwrap_or_default(),
        now: workspace.read_if_present(&path)?.map(|file| file.text).unwrap_or_default(),
    })
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct CommitInput {
    pub message: String,
    /// From the workspace's root. Whatever else is staged stays staged.
    pub files: Vec<String>,
}

pub fn git_commit(context: &Context, CommitInput { message, files }: CommitInput) -> Result<()> {
    if message.trim().is_empty() || files.is_empty() {
        return Err(Error::config("a commit needs a message and at least one file"));
    }
    let workspace = context.workspace()?;
    let git = Git::at(workspace.root())?;
    let on_files = |arguments: &[&str]| {
        let settings = ["--literal-pathspecs", "-c", "gc.auto=0", "-c", "maintenance.auto=false"];
        git.run(
            &[&settings, arguments, &["--"], &files.iter().map(String::as_str).collect::<Vec<_>>()].concat(),
        )
    };
    // No program of the repository is ever started. A commit that left one out could skip a check for
    // secrets, or store in the clear what a filter encrypts, so it is refused.
    let hooks = workspace.root().join(git.run(&["rev-parse", "--git-common-dir"])?.trim_end()).join("hooks");
    let needs = [
        (files.iter().any(|file| workspace.root().join(file).is_dir()), "a repository inside it"),
        (
            HOOKS.iter().any(|hook| hooks.join(hook).exists())
                || git.run(&["config", "--get-all", "core.hooksPath"])?.lines().count() > 1,
            "hooks",
        ),
        (
            on_files(&["check-attr", "-z", "filter"])?
                .split('\0')
                .skip(2)
                .step_by(3)
                .any(|filter| !["unspecified", "unset"].contains(&filter)),
            "a filter on these files",
        ),
        (
            git.run(&["config", "--bool", "commit.gpgsign"]).is_ok_and(|value| value.trim() == "true"),
            "signed commits",
        ),
    ];
    if let Some((_, what)) = needs.iter().find(|(is_needed, _)| *is_needed) {
        let message =
            format!("this repository has {what}, and testpion starts none of a repository's programs");
        return Err(Error::config(message).hint("Commit with your own git client."));
    }
    on_files(&["add", "--all"])?;
    on_files(&["commit", "--quiet", "--no-gpg-sign", "--only", "--message", &message]).map(drop)
}
