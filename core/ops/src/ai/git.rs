//! The workspace's uncommitted changes.

use serde::Serialize;
use testpion_format::{Error, Result, Value, diff, yaml};
use testpion_privacy::Masker;
use testpion_store::Git;

use crate::{Context, NoInput, operations};

/// Of any other file only the name is sent: it may hold values of variables, or a checkout's source.
const WITH_CONTENT: [&str; 5] = ["tests/", "collections/", "specs/", "mocks/", "library/"];
const MOST_DIFFS: usize = 30;

operations! {
    /// List the workspace's files that differ from the last git commit.
    GitChanges: Read, self::git_changes() -> Vec<Changed>;
}

/// A file that differs from the last git commit.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Changed {
    pub file: String,
    /// `added`, `changed` or `deleted`.
    pub change: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

fn git_changes(context: &Context) -> Result<Vec<Changed>> {
    let git = Git::at(context.workspace()?.root())?;
    let prefix = git.run(&["rev-parse", "--show-prefix"])?;
    // A submodule has a configuration of its own.
    let status = "status --porcelain -z --no-renames --untracked-files=all --ignore-submodules=all -- .";
    let status = git.run(&status.split(' ').collect::<Vec<_>>())?;
    let changed = |line: &str| {
        let (state, path) = line.split_at_checked(3)?;
        let change = if state.contains(['A', '?']) {
            "added"
        } else if state.contains('D') {
            "deleted"
        } else {
            "changed"
        };
        Some(Changed { file: path.strip_prefix(prefix.trim_end())?.to_owned(), change, diff: None })
    };
    Ok(status.split('\0').filter_map(changed).collect())
}

pub(super) fn described_changes(context: &Context, masker: &Masker) -> Result<Vec<Changed>> {
    let mut changes = context.call::<GitChanges>(NoInput {})?;
    if changes.is_empty() {
        return Err(Error::config("the workspace has no uncommitted changes"));
    }
    let is_ours = |file: &str| {
        WITH_CONTENT.iter().any(|folder| file.starts_with(folder))
            && testpion_format::file::is_test_file(file)
    };
    let git = Git::at(context.workspace()?.root())?;
    for changed in changes.iter_mut().filter(|changed| is_ours(&changed.file)).take(MOST_DIFFS) {
        let before = git.run(&["cat-file", "blob", &format!("HEAD:./{}", changed.file)]).unwrap_or_default();
        let after = context.workspace()?.read(&changed.file).map(|file| file.text).unwrap_or_default();
        // A header's name and its value may stand on different lines, so secrets are found in the parsed files.
        let parsed: Result<Vec<Value>> =
            [&before, &after].into_iter().map(|text| yaml::to_value(text)).collect();
        let Ok(parsed) = parsed else { continue };
        let mut found = masker.find();
        for file in &parsed {
            found.value(file);
        }
        let masker = found.masker();
        let (before, after) = (masker.text(&before), masker.text(&after));
        let mut shown = String::new();
        for passage in diff::passages(&before, &after, 2) {
            shown += "@@\n";
            shown.extend(passage.iter().map(|line| format!("{}{}\n", line.change, line.text)));
        }
        changed.diff = Some(shown);
    }
    Ok(changes)
}
