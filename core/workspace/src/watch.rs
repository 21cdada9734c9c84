//! Noticing files that change outside the app.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak, mpsc};
use std::time::{Duration, Instant};

use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use testpion_format::{Error, ErrorKind, Result};
use testpion_store::relative_to;

/// An editor's save is several events; they are handed over once none has come for this long.
const QUIET: Duration = Duration::from_millis(60);
const LONGEST_WAIT: Duration = Duration::from_millis(500);
const RUNS: &str = "runs";

/// Watches until it is dropped.
pub struct Watch {
    _watcher: Arc<Mutex<RecommendedWatcher>>,
}

/// Calls `changed`, on a thread of its own, with the paths from `root` that were written, made or removed.
/// Dot files, `node_modules` and `target` are left out. Of `runs/`, only a run's folder is named, when it
/// appears or goes.
pub fn watch(root: &Path, changed: impl FnMut(BTreeSet<String>) + Send + 'static) -> Result<Watch> {
    let failed = |error| Error::new(ErrorKind::Io, format!("cannot watch {}: {error}", root.display()));
    let (sender, events) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        let event = event.ok().filter(|event| !matches!(event.kind, EventKind::Access(_)));
        for path in event.into_iter().flat_map(|event| event.paths) {
            drop(sender.send(path));
        }
    })
    .map_err(failed)?;
    // Folder by folder, since a thousand run folders or a `.git` would use up the system's watches.
    watcher.watch(root, RecursiveMode::NonRecursive).map_err(failed)?;
    for entry in std::fs::read_dir(root).map_err(|error| Error::io("list", root, error))?.flatten() {
        add_top_folder(&mut watcher, root, &entry.path()).map_err(failed)?;
    }
    let watcher = Arc::new(Mutex::new(watcher));
    let (root, weak) = (root.to_owned(), Arc::downgrade(&watcher));
    std::thread::spawn(move || hand_over(&root, &events, &weak, changed));
    Ok(Watch { _watcher: watcher })
}

fn hand_over(
    root: &Path,
    events: &mpsc::Receiver<PathBuf>,
    watcher: &Weak<Mutex<RecommendedWatcher>>,
    mut changed: impl FnMut(BTreeSet<String>),
) {
    while let Ok(first) = events.recv() {
        let deadline = Instant::now() + LONGEST_WAIT;
        let later =
            std::iter::from_fn(|| (Instant::now() < deadline).then(|| events.recv_timeout(QUIET).ok())?);
        let paths: BTreeSet<_> = later.chain([first]).collect();
        let Some(watcher) = watcher.upgrade() else { return };
        for path in paths.iter().filter(|path| path.parent() == Some(root)) {
            // It may be gone again already.
            let _ = add_top_folder(&mut watcher.lock(), root, path);
        }
        let names = paths.iter().map(|path| relative_to(root, path));
        let names: BTreeSet<_> = names.filter(|name| !is_ignored(name)).collect();
        if !names.is_empty() {
            changed(names);
        }
    }
}

fn add_top_folder(watcher: &mut RecommendedWatcher, root: &Path, path: &Path) -> notify::Result<()> {
    match relative_to(root, path).as_str() {
        name if is_ignored(name) || !path.is_dir() => Ok(()),
        RUNS => watcher.watch(path, RecursiveMode::NonRecursive),
        _ => watcher.watch(path, RecursiveMode::Recursive),
    }
}

fn is_ignored(path: &str) -> bool {
    let is_noise = |part: &str| {
        part.is_empty() || part.starts_with('.') || part.ends_with('~') || part == "node_modules"
    };
    path.split('/').any(is_noise) || path.split('/').next() == Some("target")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_is_reported_without_its_temp_file_and_journal() {
        let (_folder, context) = testpion_operation::scratch();
        let workspace = context.workspace().unwrap();
        let (sender, changes) = mpsc::channel();
        let _watch = watch(workspace.root(), move |paths| drop(sender.send(paths))).unwrap();
        workspace.commit("edit", [testpion_store::Change::overwrite("tests/health.yaml", "url: x")]).unwrap();
        let paths = changes.recv_timeout(Duration::from_secs(20)).unwrap();
        assert!(
            paths.contains("tests/health.yaml") && paths.iter().all(|path| !path.contains("/.")),
            "{paths:?}"
        );
    }
}
