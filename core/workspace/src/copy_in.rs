//! Bringing a file from elsewhere into the workspace, so that others have it too.

use std::path::Path;

use testpion_format::{Error, Result};
use testpion_operation::Context;

use crate::files::PathInput;

const DATA: [&str; 8] = ["csv", "tsv", "json", "jsonl", "ndjson", "sqlite", "sqlite3", "db"];

/// Data goes to `datasets/`, and anything else to `files/`, under a name that is free. Gives the new path.
pub fn copy_in(context: &Context, PathInput { path }: PathInput) -> Result<String> {
    let (workspace, from) = (context.workspace()?, Path::new(&path));
    let name =
        from.file_name().ok_or_else(|| Error::config(format!("{path} is not a file")))?.to_string_lossy();
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    let folder = if DATA.contains(&extension.trim_start_matches('.').to_lowercase().as_str()) {
        "datasets"
    } else {
        "files"
    };
    let numbered = (2..).map(|number| format!("{folder}/{stem}-{number}{extension}"));
    let to = [format!("{folder}/{name}")]
        .into_iter()
        .chain(numbered)
        .find(|to| !workspace.exists(to))
        .unwrap_or_default();
    testpion_store::copy_file(from, &workspace.resolve(&to)?)?;
    Ok(to)
}
