//! The text files that are open in the Tests view. The editor and the canvas both work on these.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use testpion_format::{ErrorKind, Location, Map, Result};
use testpion_kit::{Code, Language};
use testpion_ops::facade::store::{ContentHash, TextFile, Workspace};
use testpion_ops::files::{ReadFile, SaveFile, SaveFileInput, Saved};

use super::{Event, Shell};
use crate::View;
use crate::shell::is_within;

const KEY: &str = "files";

/// What the middle of the Tests view shows: the active file as text or on the canvas, or the runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TestsTab {
    /// The text of the active file.
    #[default]
    File,
    Flow,
    Runs,
}

/// How the file on disk stands to the one that the open text started from.
pub enum OnDisk {
    Same,
    /// It changed while there were unsaved edits; the user decides.
    Changed(TextFile),
    Deleted,
}

/// A file with a tab. `saved` and `saved_hash` are always of the same text: the one last read or written.
pub struct OpenFile {
    pub path: String,
    /// The text with its unsaved edits. `code.revision()` tells when it changed.
    pub code: Code,
    pub on_disk: OnDisk,
    saved: Arc<String>,
    saved_hash: ContentHash,
    saving: bool,
    save_again: bool,
}

impl OpenFile {
    fn new(file: TextFile) -> Self {
        let code = Code::new(file.text, Language::guess(&file.path));
        let (saved, on_disk) = (code.snapshot(), OnDisk::Same);
        Self {
            path: file.path,
            code,
            on_disk,
            saved,
            saved_hash: file.hash,
            saving: false,
            save_again: false,
        }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_unsaved(&self) -> bool {
        !Arc::ptr_eq(&self.code.snapshot(), &self.saved) && self.code.text() != *self.saved
    }

    pub fn is_saving(&self) -> bool {
        self.saving
    }

    /// Ends a conflict. The user's text stays one undo away if the disk's is taken.
    pub fn resolve(&mut self, take_disk: bool) {
        if let OnDisk::Changed(file) = std::mem::replace(&mut self.on_disk, OnDisk::Same) {
            if take_disk {
                self.code.set_text(&file.text);
            }
            (self.saved, self.saved_hash) = (Arc::new(file.text), file.hash);
        }
    }

    fn update_from(&mut self, disk: Option<TextFile>) {
        match disk {
            None => self.on_disk = OnDisk::Deleted,
            Some(file) if file.hash == self.saved_hash => self.on_disk = OnDisk::Same,
            Some(file) => {
                let nothing_to_lose = !self.is_unsaved() || file.text == self.code.text();
                self.on_disk = OnDisk::Changed(file);
                if nothing_to_lose {
                    self.resolve(true);
                }
            }
        }
    }
}

/// The tabs of the Tests view, in their order. No path is in `list` twice.
#[derive(Default)]
pub struct OpenFiles {
    pub list: Vec<OpenFile>,
    pub tab: TestsTab,
    active: String,
    /// The tab that a single click opened, until it is kept.
    preview: Option<String>,
    /// The paths of tabs that were closed, the latest last.
    pub closed: Vec<String>,
}

impl OpenFiles {
    pub fn active(&self) -> Option<&OpenFile> {
        self.get(&self.active)
    }

    pub fn active_mut(&mut self) -> Option<&mut OpenFile> {
        self.list.iter_mut().find(|file| file.path == self.active)
    }

    pub fn get(&self, path: &str) -> Option<&OpenFile> {
        self.list.iter().find(|file| file.path == path)
    }

    pub fn get_mut(&mut self, path: &str) -> Option<&mut OpenFile> {
        self.list.iter_mut().find(|file| file.path == path)
    }

    /// Whether the next single click in the tree takes this tab. An edit keeps it.
    pub fn is_preview(&self, file: &OpenFile) -> bool {
        self.preview.as_ref() == Some(&file.path) && file.code.revision() == 0
    }

    pub fn keep(&mut self, path: &str) {
        self.preview.take_if(|preview| preview == path);
    }

    fn add(&mut self, file: OpenFile, as_preview: bool) {
        if !as_preview {
            return self.list.push(file);
        }
        let replaced = self.list.iter().position(|open| self.is_preview(open));
        self.preview = Some(file.path.clone());
        match replaced {
            Some(index) => self.list[index] = file,
            None => self.list.push(file),
        }
    }

    /// Drops the file's unsaved edits.
    pub fn close(&mut self, path: &str) {
        let Some(index) = self.list.iter().position(|file| file.path == path) else { return };
        self.closed.push(self.list.remove(index).path);
        if self.active == path {
            self.active =
                self.list.get(index).or(self.list.last()).map(|file| file.path.clone()).unwrap_or_default();
        }
    }

    /// Follows a file or a folder to its new name.
    pub fn renamed(&mut self, from: &str, to: &str) {
        for path in self.list.iter_mut().map(|file| &mut file.path).chain([&mut self.active]) {
            if is_within(path, from) {
                path.replace_range(..from.len(), to);
            }
        }
    }

    /// Changes whenever what is remembered would.
    pub(super) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.active, self.tab).hash(&mut hasher);
        for file in &self.list {
            (&file.path, file.code.revision(), Arc::as_ptr(&file.saved)).hash(&mut hasher);
        }
        hasher.finish()
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Remembered {
    active: String,
    tab: TestsTab,
    open: Vec<RememberedFile>,
}

#[derive(Serialize, Deserialize)]
struct RememberedFile {
    path: String,
    /// Unsaved text, and the text that it was made from.
    draft: Option<(Arc<String>, Arc<String>)>,
}

pub(super) fn restore(workspace: &Workspace, memory: &Map) -> OpenFiles {
    let Remembered { active, tab, open } =
        memory.get(KEY).and_then(|kept| Remembered::deserialize(kept).ok()).unwrap_or_default();
    let reopen = |RememberedFile { path, draft }| {
        let disk = workspace.read(&path).ok();
        let Some((text, base)) = draft else { return disk.map(OpenFile::new) };
        let unchanged = disk.clone().filter(|disk| disk.text == *base);
        let base = unchanged.unwrap_or_else(|| TextFile {
            path,
            hash: ContentHash::of(base.as_str()),
            text: base.to_string(),
        });
        let mut file = OpenFile::new(base);
        file.code.set_text(&text);
        file.update_from(disk);
        Some(file)
    };
    OpenFiles { list: open.into_iter().filter_map(reopen).collect(), tab, active, ..OpenFiles::default() }
}

impl Shell {
    /// Gives what adds the tabs to a memory. It copies unsaved text, and so is for another thread.
    pub(super) fn files_to_remember(&self) -> impl FnOnce(&mut Map) + Send + use<> {
        let keep = |file: &OpenFile| RememberedFile {
            path: file.path.clone(),
            draft: file.is_unsaved().then(|| (file.code.snapshot(), Arc::clone(&file.saved))),
        };
        let OpenFiles { list, tab, active, .. } = &self.files;
        let remembered =
            Remembered { active: active.clone(), tab: *tab, open: list.iter().map(keep).collect() };
        move |memory| {
            memory.insert(KEY.to_owned(), serde_json::json!(remembered));
        }
    }

    pub(super) fn open_file(&mut self, place: Location, tab: TestsTab, as_preview: bool) {
        if let Some(file) = self.files.get_mut(&place.file) {
            if place.line > 0 {
                file.code.go_to(place.line as usize, place.column as usize);
            }
            if tab == TestsTab::File {
                file.code.focus();
            }
            (self.files.active, self.files.tab) = (place.file, tab);
            return self.show_view(View::Tests);
        }
        let path = place.file.clone();
        self.after(
            move |context| context.call::<ReadFile>(path.into()).map(OpenFile::new),
            move |file, shell| {
                let place = Location { file: file.path.clone(), ..place };
                if shell.files.get(&file.path).is_none() {
                    shell.files.add(file, as_preview);
                }
                shell.open_file(place, tab, as_preview);
            },
        );
    }

    /// Gives an open file new text, as one step of its undo, and saves it.
    pub fn edit_file(&mut self, path: &str, text: &str) {
        if let Some(file) = self.files.get_mut(path) {
            file.code.set_text(text);
            self.save_file(path);
        }
    }

    /// Never overwrites a change that was made outside; the file then shows the conflict.
    pub fn save_file(&mut self, path: &str) {
        let Some(file) = self.files.get_mut(path) else { return };
        let deleted = matches!(file.on_disk, OnDisk::Deleted);
        file.save_again = file.saving;
        if file.saving || !(deleted || file.is_unsaved()) {
            return;
        }
        file.saving = true;
        let (path, text) = (path.to_owned(), file.code.snapshot());
        let hash = if deleted { None } else { Some(file.saved_hash.clone()) };
        let input = SaveFileInput { path: path.clone(), text: text.to_string(), hash };
        self.start(
            |context| context.call::<SaveFile>(input),
            move |saved, shell| shell.file_saved(path, text, saved),
        );
    }

    fn file_saved(&mut self, path: String, text: Arc<String>, saved: Result<Saved>) {
        if saved.as_ref().is_err_and(|error| error.kind == ErrorKind::Conflict) {
            self.reload_files(std::slice::from_ref(&path));
        }
        let saved = self.ok(saved);
        let Some(file) = self.files.get_mut(&path) else { return };
        file.saving = false;
        let again = std::mem::take(&mut file.save_again);
        if let Some(saved) = saved {
            (file.saved_hash, file.saved, file.on_disk) = (saved.hash, text, OnDisk::Same);
            self.emit(Event::FilesChanged(vec![saved.path]));
            if again {
                self.save_file(&path);
            }
        }
    }

    pub fn save_all_files(&mut self) {
        let unsaved: Vec<_> =
            self.files.list.iter().filter(|file| file.is_unsaved()).map(|file| file.path.clone()).collect();
        for path in unsaved {
            self.save_file(&path);
        }
    }

    /// Whether a save is under way. A run that is to see the latest text waits for this to end.
    pub fn is_saving(&self) -> bool {
        self.files.list.iter().any(|file| file.saving)
    }

    pub(super) fn reload_files(&mut self, changed: &[String]) {
        let is_changed = |file: &&OpenFile| changed.iter().any(|path| is_within(&file.path, path));
        let stale: Vec<_> = self
            .files
            .list
            .iter()
            .filter(is_changed)
            .map(|file| (file.path.clone(), file.saved_hash.clone()))
            .collect();
        for (path, known) in stale {
            let read = path.clone();
            self.start(
                move |context| context.workspace()?.read_if_present(&read),
                move |disk, shell| {
                    // A save since the read began makes what was read out of date, and is announced itself.
                    let is_current = |file: &&mut OpenFile| !file.saving && file.saved_hash == known;
                    if let (Some(disk), Some(file)) =
                        (shell.ok(disk), shell.files.get_mut(&path).filter(is_current))
                    {
                        file.update_from(disk);
                    }
                },
            );
        }
    }
}
