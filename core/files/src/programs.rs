//! Finding the programs that users name.

/// What to start for `name`. On Windows `npx`, `claude` and their like are scripts, which are found only
/// with their extension.
pub fn program_name(name: &str) -> String {
    if !cfg!(windows) {
        return name.to_owned();
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let names = ["exe", "cmd", "bat"].map(|extension| format!("{name}.{extension}"));
    let found = std::env::split_paths(&folders)
        .find_map(|folder| names.iter().find(|name| folder.join(name).is_file()));
    found.map_or(name, String::as_str).to_owned()
}
