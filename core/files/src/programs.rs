//! Finding the programs that users name.

use std::ffi::OsString;

/// The `PATH` for a program that we start. An app that the Finder opened has only the system's folders,
/// without those in which Homebrew and installers put `npx`, `claude` and their like.
pub fn search_path() -> OsString {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    if !cfg!(target_os = "macos") {
        return inherited;
    }
    let own = std::env::home_dir().map(|home| home.join(".local/bin"));
    let usual = ["/opt/homebrew/bin", "/usr/local/bin"].map(Into::into).into_iter().chain(own);
    std::env::join_paths(std::env::split_paths(&inherited).chain(usual)).unwrap_or_else(|_| inherited.clone())
}

/// What to start for `name`. On Windows `npx`, `claude` and their like are scripts, which are found only
/// with their extension.
pub fn program_name(name: &str) -> String {
    if !cfg!(windows) {
        return name.to_owned();
    }
    let folders = search_path();
    let names = ["exe", "cmd", "bat"].map(|extension| format!("{name}.{extension}"));
    let found = std::env::split_paths(&folders)
        .find_map(|folder| names.iter().find(|name| folder.join(name).is_file()));
    found.map_or(name, String::as_str).to_owned()
}
