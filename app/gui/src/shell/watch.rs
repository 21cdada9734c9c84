//! Notices files that change outside the window.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use testpion_ops::watch::{Watch, watch};

/// Collects the paths that changed on disk until a frame takes them. Dropping it ends the watch.
pub(super) struct Watcher {
    changed: Arc<Mutex<BTreeSet<String>>>,
    _watch: Arc<OnceLock<Option<Watch>>>,
}

impl Watcher {
    pub fn start(root: PathBuf, egui: egui::Context) -> Self {
        let watcher = Self { changed: Arc::default(), _watch: Arc::default() };
        let (changed, slot) = (Arc::clone(&watcher.changed), Arc::clone(&watcher._watch));
        let report = move |paths| {
            changed.lock().extend::<BTreeSet<String>>(paths);
            egui.request_repaint();
        };
        // Starting visits every folder. If it fails, a save still refuses to overwrite what changed outside.
        std::thread::spawn(move || drop(slot.set(watch(&root, report).ok())));
        watcher
    }

    pub fn changes(&self) -> Option<Vec<String>> {
        let changed = std::mem::take(&mut *self.changed.lock());
        (!changed.is_empty()).then(|| changed.into_iter().collect())
    }
}
