//! Holds the window's layers apart, by reading its source.

use std::path::{Path, PathBuf};

use regex::Regex;

/// Every other folder of the window is an area.
const SHARED: [&str; 4] = ["commands", "frame", "shell", "views"];

fn gui() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../gui")
}

#[test]
fn no_area_is_known_outside_itself() {
    let source = gui().join("src");
    let folders = std::fs::read_dir(&source).unwrap().flatten().filter(|entry| entry.path().is_dir());
    let mut areas: Vec<_> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    areas.retain(|name| !SHARED.contains(&name.as_str()));
    assert!(areas.len() > 10, "{areas:?}");

    let from_root = Regex::new(r"crate::(?:(\w+)|\{([^;]*)\};)").unwrap();
    let mut faults = Vec::new();
    for file in walkdir::WalkDir::new(&source).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        let own = file.path().strip_prefix(&source).unwrap().iter().next().unwrap();
        let text = std::fs::read_to_string(file.path()).unwrap();
        for found in from_root.captures_iter(&text) {
            let paths = found.get(1).or(found.get(2)).unwrap().as_str().split(',');
            let firsts = paths.filter_map(|path| path.trim().split("::").next());
            for area in firsts.filter(|first| own != *first && areas.iter().any(|area| area == first)) {
                faults.push(format!("{} uses the area {area}", file.path().display()));
            }
        }
    }
    assert!(faults.is_empty(), "Send a command, or move what is shared to views: {faults:#?}");
}

#[test]
fn the_window_imports_four_core_crates_at_most() {
    let manifest = std::fs::read_to_string(gui().join("Cargo.toml")).unwrap();
    let ours = manifest.lines().filter_map(|line| line.strip_prefix("testpion-")?.split('.').next());
    let core: Vec<_> = ours.filter(|name| gui().join("../../core").join(name).is_dir()).collect();
    assert_eq!(core, ["authoring", "format", "ops", "report"], "Add to testpion_ops::facade instead");
}

/// Clippy has no lint for this one.
#[test]
fn no_filter_stands_for_an_if() {
    let sources = ["app", "core"]
        .into_iter()
        .flat_map(|folder| walkdir::WalkDir::new(gui().join("../..").join(folder)));
    let mut files: Vec<_> = sources.flatten().map(walkdir::DirEntry::into_path).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rs"));
    assert!(files.len() > 500);
    files.retain(|file| std::fs::read_to_string(file).unwrap().contains(".filter(|_|"));
    assert!(files.is_empty(), "Write an `if`: {files:#?}");
}
