//! What comes back after a restart: the layout for the user, and tabs and unsaved text for each workspace.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use testpion_format::{Map, Result};
use testpion_ops::Context;
use testpion_ops::facade::store::Home;

use super::{BackgroundJob, Shell};
use crate::View;

const FILE: &str = "window.json";
const VERSION: u32 = 1;
/// The least width of the rail and the view together.
const LEAST_MIDDLE: f32 = 620.0;
const SAVE_DELAY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Theme {
    #[default]
    System,
    Dark,
    Light,
}

impl Theme {
    pub const ALL: [(Self, &str); 3] =
        [(Self::System, "System"), (Self::Dark, "Dark"), (Self::Light, "Light")];
}

/// How the user has arranged the window. It holds for every workspace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Layout {
    version: u32,
    pub view: View,
    pub settings_section: String,
    pub theme: Theme,
    pub zoom: f32,
    pub window: [f32; 2],
    pub sidebar_open: bool,
    pub sidebar_width: f32,
    pub problems_open: bool,
    pub problems_height: f32,
    pub assistant_open: bool,
    pub assistant_width: f32,
    /// How much of the Tests sidebar the tree has, and of a request's tab its editor.
    pub tree_share: f32,
    pub request_share: f32,
    /// Whether a response stands beside its request or below it. `None` goes by the room.
    pub response_beside: Option<bool>,
    pub wraps_lines: bool,
    /// Workspaces, the latest first.
    pub recent: Vec<PathBuf>,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            version: VERSION,
            view: View::default(),
            settings_section: String::new(),
            theme: Theme::default(),
            zoom: 1.0,
            window: [1320.0, 840.0],
            sidebar_open: true,
            sidebar_width: 280.0,
            problems_open: false,
            problems_height: 190.0,
            assistant_open: false,
            assistant_width: 380.0,
            tree_share: 0.72,
            request_share: 0.44,
            response_beside: None,
            wraps_lines: true,
            recent: Vec::new(),
        }
    }
}

impl Layout {
    /// A layout that cannot be read is no reason to keep the window shut.
    pub(crate) fn read(home: &Home) -> Self {
        home.read_state(FILE).ok().flatten().unwrap_or_default()
    }

    /// Whether the assistant leaves no room for the sidebar.
    pub fn is_crowded(&self) -> bool {
        self.assistant_open
            && self.window[0] / self.zoom - self.sidebar_width - self.assistant_width < LEAST_MIDDLE
    }

    pub fn shows_sidebar(&self) -> bool {
        self.sidebar_open && !self.is_crowded()
    }

    pub fn apply(&self, egui: &egui::Context) {
        egui.set_zoom_factor(self.zoom.clamp(0.5, 3.0));
        testpion_kit::set_wraps_lines(egui, self.wraps_lines);
        egui.set_theme(match self.theme {
            Theme::System => egui::ThemePreference::System,
            Theme::Dark => egui::ThemePreference::Dark,
            Theme::Light => egui::ThemePreference::Light,
        });
    }
}

/// What areas asked to have remembered with this workspace, and how far the disk is behind it.
pub(super) struct Memory {
    pub values: Map,
    saved_layout: Layout,
    saved_files: u64,
    changed_at: Option<Instant>,
    saving: BackgroundJob,
    /// The last save failed, and the user has been told.
    is_failing: bool,
}

impl Memory {
    pub fn new(layout: &Layout) -> Self {
        Self {
            values: Map::new(),
            saved_layout: layout.clone(),
            saved_files: 0,
            changed_at: None,
            saving: BackgroundJob::default(),
            is_failing: false,
        }
    }

    pub fn read(workspace: &testpion_ops::facade::store::Workspace) -> Map {
        workspace.read_local(FILE).ok().flatten().unwrap_or_default()
    }
}

impl Shell {
    /// Keeps a value with this workspace, on this computer. Call it when the value changes.
    pub fn remember(&mut self, key: &str, value: &impl Serialize) {
        if let Ok(value) = serde_json::to_value(value)
            && self.memory.values.get(key) != Some(&value)
        {
            self.memory.values.insert(key.to_owned(), value);
            self.memory.changed_at.get_or_insert_with(Instant::now);
        }
    }

    pub fn recall<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        T::deserialize(self.memory.values.get(key)?).ok()
    }

    pub(super) fn save_memory_soon(&mut self) {
        if self.layout != self.memory.saved_layout || self.files.fingerprint() != self.memory.saved_files {
            self.memory.changed_at.get_or_insert_with(Instant::now);
        }
        let Some(waited) = self.memory.changed_at.map(|changed| changed.elapsed()) else { return };
        if waited < SAVE_DELAY {
            self.egui.request_repaint_after(SAVE_DELAY - waited);
        } else if !self.memory.saving.is_running() {
            let save = self.memory_writer();
            self.memory.saving = self.start(save, |saved, shell| {
                let was_failing = std::mem::replace(&mut shell.memory.is_failing, saved.is_err());
                if let Err(error) = saved
                    && !was_failing
                {
                    shell.fail(error.hint("Tabs and unsaved text will not come back after a restart."));
                }
            });
        }
    }

    /// Whether there are unsaved edits that cannot be kept for the next start.
    pub(crate) fn would_lose_edits(&self) -> bool {
        let in_areas = self.areas.0.iter().any(|area| area.has_unsaved_edits());
        self.memory.is_failing && (in_areas || self.files.list.iter().any(super::OpenFile::is_unsaved))
    }

    pub(super) fn memory_writer(&mut self) -> impl FnOnce(&Context) -> Result<()> + use<> {
        self.remember("version", &VERSION);
        let add_files = self.files_to_remember();
        let memory = &mut self.memory;
        (memory.saved_layout, memory.saved_files, memory.changed_at) =
            (self.layout.clone(), self.files.fingerprint(), None);
        let (layout, mut values) = (self.layout.clone(), memory.values.clone());
        move |context| {
            add_files(&mut values);
            let kept =
                context.workspace_if_any().map_or(Ok(()), |workspace| workspace.write_local(FILE, &values));
            context.home.write_state(FILE, &layout).and(kept)
        }
    }
}
