//! Finds the test files that paths, folders and globs stand for.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use testpion_files::Files;
use testpion_format::file::is_test_file;
use testpion_format::{Error, Result};
use walkdir::{DirEntry, WalkDir};

const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

/// The test files of `paths`, each once, folders in order of name.
pub fn discover(allowed: &Files, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let (root, mut files) = (allowed.root(), Vec::new());
    for written in paths {
        let path = normalize(&root.join(written));
        allowed.resolve(&path)?;
        if path.is_dir() {
            walk(allowed, &path, &mut files)?;
        } else if path.exists() {
            files.push(path);
        } else if !glob(allowed, &path, &mut files)? {
            let message = format!("there is no test file or folder at {}", relative_path(root, &path));
            return Err(Error::not_found(message));
        }
    }
    if paths.len() > 1 {
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.clone()));
    }
    Ok(files)
}

/// The name that results give a file: from the root, with `/` on every platform.
pub fn relative_path(root: &Path, path: &Path) -> String {
    let name = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    name.replace(std::path::MAIN_SEPARATOR, "/")
}

/// Removes `.` and `..`, so that one file has one name.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            Component::CurDir => {}
            other => normal.push(other),
        }
    }
    normal
}

fn walk(allowed: &Files, folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let is_walked = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules")
    };
    // The entries of one folder differ only in their names, which are slower to get at than their paths.
    let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
    for entry in WalkDir::new(folder).follow_links(true).sort_by(by_name).into_iter().filter_entry(is_walked)
    {
        match entry {
            Ok(entry) if entry.path_is_symlink() && entry.file_type().is_dir() => {
                allowed.resolve(entry.path())?;
            }
            Ok(entry)
                if entry.file_type().is_file() && is_test_file(&entry.file_name().to_string_lossy()) =>
            {
                files.push(entry.into_path());
            }
            // A link back up the tree leads only to files that are found anyway.
            Err(error) if error.loop_ancestor().is_none() => {
                let path = error.path().unwrap_or(folder).to_owned();
                return Err(Error::io("read", &path, error.into()));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Whether `pattern` is a glob that matches a test file, or a folder that holds one.
fn glob(allowed: &Files, pattern: &Path, files: &mut Vec<PathBuf>) -> Result<bool> {
    let Some(base) = pattern.ancestors().find(|ancestor| ancestor.is_dir()) else { return Ok(false) };
    let rest = relative_path(base, pattern);
    if !rest.contains(GLOB_CHARACTERS) {
        return Ok(false);
    }
    let glob = GlobBuilder::new(&rest).literal_separator(true).build();
    let matcher = glob.map_err(|error| Error::config(error.to_string()))?.compile_matcher();
    let mut found = Vec::new();
    walk(allowed, base, &mut found)?;
    found.retain(|file| {
        file.strip_prefix(base).is_ok_and(|file| file.ancestors().any(|part| matcher.is_match(part)))
    });
    let matched = !found.is_empty();
    files.extend(found);
    Ok(matched)
}
