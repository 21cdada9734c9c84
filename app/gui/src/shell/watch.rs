//! Notices files that change outside the window.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use notify::{RecursiveMode, Watcher as _};
use parking_lot::Mutex;

/// Editors and git write in bursts; a burst is reported once.
const QUIET: Duration = Duration::from_millis(80);
const LONGEST_BURST: Duration = Duration::from_secs(1);

enum Signal {
    Changed(Vec<PathBuf>),
    Stop,
}

pub(super) struct Watcher {
    changed: Arc<Mutex<BTreeSet<String>>>,
    signals: mpsc::Sender<Signal>,
}

impl Watcher {
    pub fn start(root: PathBuf, egui: egui::Context) -> Self {
        let (signals, received) = mpsc::channel();
        let changed = Arc::<Mutex<BTreeSet<String>>>::default();
        let (sender, reported) = (signals.clone(), Arc::clone(&changed));
        std::thread::spawn(move || {
            let forward = move |event: notify::Result<notify::Event>| {
                if let Some(event) = event.ok().filter(|event| !event.kind.is_access()) {
                    sender.send(Signal::Changed(event.paths)).ok();
                }
            };
            // Without a watcher, a save still refuses to overwrite what changed outside.
            let Ok(mut watcher) = notify::recommended_watcher(forward) else { return };
            watcher.watch(&root, RecursiveMode::NonRecursive).ok();
            let entries = std::fs::read_dir(&root).into_iter().flatten().flatten();
            entries.for_each(|entry| watch_folder(&mut watcher, &entry.path()));
            while let Some(paths) = next_burst(&received) {
                let in_root = paths.iter().filter(|path| path.parent() == Some(&root));
                in_root.for_each(|path| watch_folder(&mut watcher, path));
                let relative = paths.iter().map(|path| testpion_ops::facade::store::relative_to(&root, path));
                let mut reported = reported.lock();
                reported.extend(relative.filter(|path| !path.is_empty() && !path.split('/').any(is_ignored)));
                if !reported.is_empty() {
                    egui.request_repaint();
                }
            }
        });
        Self { changed, signals }
    }

    pub fn changes(&self) -> Option<Vec<String>> {
        let changed = std::mem::take(&mut *self.changed.lock());
        (!changed.is_empty()).then(|| changed.into_iter().collect())
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.signals.send(Signal::Stop).ok();
    }
}

fn is_ignored(name: &str) -> bool {
    name.starts_with('.') || name == "node_modules"
}

fn watch_folder(watcher: &mut impl notify::Watcher, folder: &Path) {
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    if folder.is_dir() && !is_ignored(name) && name != "target" {
        // A run's files change thousands of times a second; only its start is of interest.
        let mode = if name == "runs" { RecursiveMode::NonRecursive } else { RecursiveMode::Recursive };
        watcher.watch(folder, mode).ok();
    }
}

fn next_burst(signals: &mpsc::Receiver<Signal>) -> Option<BTreeSet<PathBuf>> {
    let mut signal = signals.recv().ok()?;
    let (mut paths, began) = (BTreeSet::new(), Instant::now());
    loop {
        let Signal::Changed(more) = signal else { return None };
        paths.extend(more);
        if began.elapsed() > LONGEST_BURST {
            return Some(paths);
        }
        let Ok(next) = signals.recv_timeout(QUIET) else { return Some(paths) };
        signal = next;
    }
}
