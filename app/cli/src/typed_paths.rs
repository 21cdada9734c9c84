//! A path that the user types is always allowed, whichever command it is given to.

use std::path::Path;

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use testpion_store::Home;

/// Options whose folder is meant to be read. Elsewhere `/` or `..` may be any text.
const FOLDER_OPTIONS: [&str; 2] = ["allow_path", "working_dir"];

pub fn allow(command: &Command, matches: &ArgMatches) {
    for argument in command.get_arguments() {
        let id = argument.get_id().as_str();
        let Ok(Some(values)) = matches.try_get_raw(id) else { continue };
        if matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        let takes_folders = argument.is_positional() || FOLDER_OPTIONS.contains(&id);
        for value in values.map(|value| value.to_string_lossy()) {
            // As in `--var photo=/tmp/a.png`.
            let assigned = value.split_once('=').map(|(_, path)| path);
            for path in [&*value].into_iter().chain(assigned).map(Path::new) {
                if path.is_file() {
                    Home::allow_path(path);
                }
            }
            if takes_folders {
                Home::allow_path(before_wildcards(&value));
            }
        }
    }
    if let Some((name, matches)) = matches.subcommand()
        && let Some(command) = command.find_subcommand(name)
    {
        allow(command, matches);
    }
}

/// The folder that a glob starts in.
fn before_wildcards(path: &str) -> &str {
    match path.split_once(['*', '?', '[', '{']) {
        Some((start, _)) if !Path::new(path).exists() => start.rsplit_once(['/', '\\']).unwrap_or_default().0,
        _ => path,
    }
}
