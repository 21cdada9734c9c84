//! How the user's unsaved version differs from the one on disk.

use std::hash::Hash;
use std::sync::Arc;

use egui::{Id, Ui};
use testpion_kit::{Diff, text};

#[derive(Clone)]
pub struct Conflict {
    version: u64,
    diff: Arc<Diff>,
}

impl Conflict {
    /// `texts` gives the disk's and the user's, and is called again only when `version` changes.
    pub fn of(ui: &Ui, version: impl Hash, texts: impl FnOnce() -> (String, String)) -> Self {
        let (id, version) = (Id::new("conflict"), egui::util::hash(version));
        if let Some(kept) = ui.data(|data| data.get_temp::<Self>(id)).filter(|kept| kept.version == version) {
            return kept;
        }
        let (disk, mine) = texts();
        let made = Self { version, diff: Arc::new(Diff::new(&disk, &mine)) };
        ui.data_mut(|data| data.insert_temp(id, made.clone()));
        made
    }

    pub fn show(&self, ui: &mut Ui) {
        text::small(ui, "Lines with − are on disk, and lines with + are yours.");
        self.diff.show(ui, "conflict", 8);
    }
}
