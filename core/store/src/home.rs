//! The user's own folder: settings and other state that belongs to no workspace.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use testpion_files::{Files, real_path};
use testpion_format::{Error, Result};

use crate::disk::{self, Durability};
use crate::document::{self, Document, TextFile};
use crate::errors::{self, IoContext};

const SETTINGS: &str = "settings.json";
const TYPED_PATHS_OF_RUNS: &str = "typed-paths.json";
const REMEMBERED_RUNS: usize = 100;
const VERSION: u32 = 1;

/// One area's part of `settings.json`. Mark the type `#[serde(default)]`, so that older files still load.
pub trait SettingsSection: Serialize + DeserializeOwned + Default {
    const KEY: &'static str;
}

/// What the user lets workspaces read outside themselves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FileSettings {
    /// Files and folders that the tests of any workspace may read.
    pub allowed_paths: Vec<PathBuf>,
}

impl SettingsSection for FileSettings {
    const KEY: &'static str = "files";
}

/// The paths on this process's command line.
static TYPED_PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The folder of the user's settings. Nothing in a workspace can change what is kept here.
#[derive(Clone, Debug)]
pub struct Home {
    folder: PathBuf,
}

#[derive(Deserialize)]
struct Versioned {
    #[serde(default)]
    version: u32,
}

impl Home {
    /// `TESTPION_HOME`, else the platform's config folder. Nothing is created until something is saved.
    pub fn locate() -> Self {
        let chosen = std::env::var_os("TESTPION_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        Self::at(chosen.unwrap_or_else(|| dirs::config_dir().unwrap_or_default().join("testpion")))
    }

    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Lets every workspace of this process read a file or folder that the user typed or picked.
    pub fn allow_path(path: impl Into<PathBuf>) {
        TYPED_PATHS.lock().push(path.into());
    }

    /// Notes the typed paths outside the project, so that repeating the run needs no more typing. They
    /// cannot be taken from the run's record, which is in the workspace and may be a stranger's.
    pub fn remember_typed_paths(&self, run_id: &str, root: &Path) -> Result<()> {
        let mut outside: Vec<_> = TYPED_PATHS.lock().iter().flat_map(|path| real_path(path)).collect();
        let project = Files::of_project(root);
        outside.retain(|path| project.resolve(path).is_err());
        if outside.is_empty() {
            return Ok(());
        }
        let mut runs = self.typed_paths_of_runs()?;
        runs.insert(0, (run_id.to_owned(), outside));
        runs.truncate(REMEMBERED_RUNS);
        self.write_state(TYPED_PATHS_OF_RUNS, &runs)
    }

    /// Allows what was typed for that run.
    pub fn recall_typed_paths(&self, run_id: &str) -> Result<()> {
        let typed = self.typed_for(run_id)?;
        TYPED_PATHS.lock().extend(typed);
        Ok(())
    }

    pub fn typed_for(&self, run_id: &str) -> Result<Vec<PathBuf>> {
        let typed = self.typed_paths_of_runs()?.into_iter().filter(|(id, _)| id == run_id);
        Ok(typed.flat_map(|(_, paths)| paths).collect())
    }

    fn typed_paths_of_runs(&self) -> Result<Vec<(String, Vec<PathBuf>)>> {
        Ok(self.read_state(TYPED_PATHS_OF_RUNS)?.unwrap_or_default())
    }

    /// What the tests under `root` may read: their project, and what the user allowed.
    pub fn files(&self, root: &Path) -> Result<Files> {
        let user = std::env::home_dir().unwrap_or_default();
        let allowed = self.settings::<FileSettings>()?.allowed_paths.into_iter().filter_map(|path| {
            let path = path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| user.join(rest));
            path.is_absolute().then_some(path)
        });
        Ok(Files::of_project(root).allowing(allowed).allowing(&*TYPED_PATHS.lock()))
    }

    pub fn settings<T: SettingsSection>(&self) -> Result<T> {
        self.section(&self.settings_file()?)
    }

    /// Edits one section and leaves the others, and keys that this version does not know, as they are.
    pub fn update_settings<T: SettingsSection>(&self, edit: impl FnOnce(&mut T)) -> Result<T> {
        std::fs::create_dir_all(&self.folder).cannot("create", &self.folder)?;
        let _lock = disk::lock(&self.folder.join("settings.lock"))?;
        let mut file = self.settings_file()?;
        let mut section: T = self.section(&file)?;
        let before = document::to_value(&section)?;
        edit(&mut section);
        let written = file.value.get(T::KEY).map_or_else(|| "{}".to_owned(), Value::to_string);
        let patched = crate::json_patch::patch(&written, &before, &document::to_value(&section)?)
            .map_err(errors::unwritable)?;
        file.value.insert("version".into(), VERSION.into());
        file.value.insert(T::KEY.into(), document::parse(SETTINGS, patched.as_bytes())?);
        disk::replace(&self.folder.join(SETTINGS), file.text()?.as_bytes(), Durability::Synced)?;
        Ok(section)
    }

    /// Reads a JSON file of this folder, such as the window's layout.
    pub fn read_state<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.folder.join(name);
        disk::read_if_present(&path)?
            .map(|bytes| document::parse(&path.display().to_string(), &bytes))
            .transpose()
    }

    pub fn write_state(&self, name: &str, value: &impl Serialize) -> Result<()> {
        disk::replace(&self.folder.join(name), document::json_text(value)?.as_bytes(), Durability::Cached)
    }

    fn settings_file(&self) -> Result<Document<Map<String, Value>>> {
        let path = self.folder.join(SETTINGS);
        let shown = path.display().to_string();
        let Some(bytes) = disk::read_if_present(&path)? else { return Ok(Document::new(shown, Map::new())) };
        let read = document::parse::<Versioned>(&shown, &bytes).map_err(unusable)?;
        errors::check_version(&shown, read.version, VERSION)?;
        Document::parse(TextFile::new(&shown, bytes)?).map_err(unusable)
    }

    fn section<T: SettingsSection>(&self, file: &Document<Map<String, Value>>) -> Result<T> {
        let Some(section) = file.value.get(T::KEY) else { return Ok(T::default()) };
        T::deserialize(section)
            .map_err(|error| unusable(Error::config(format!("\"{}\": {error}", T::KEY)).in_file(&file.path)))
    }
}

/// Defaults never stand in, since the file says what to mask and where data may go.
fn unusable(error: Error) -> Error {
    error.context("the settings cannot be read").hint("Correct this file, or delete it to get the defaults.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default, Serialize, Deserialize)]
    #[serde(default)]
    struct Look {
        dark: bool,
        scale: f64,
    }

    impl SettingsSection for Look {
        const KEY: &'static str = "look";
    }

    #[test]
    fn saving_a_section_keeps_the_rest() {
        let folder = tempfile::tempdir().unwrap();
        let (home, path) = (Home::at(folder.path()), folder.path().join(SETTINGS));
        std::fs::write(&path, r#"{"other": {"a": 1}, "look": {"later": 2, "scale": 1.5}}"#).unwrap();
        home.update_settings(|look: &mut Look| look.dark = true).unwrap();
        let saved: Value = std::fs::read_to_string(&path).unwrap().parse().unwrap();
        assert_eq!((&saved["other"]["a"], &saved["look"]["later"]), (&1.into(), &2.into()));
        let look: Look = home.settings().unwrap();
        assert!(look.dark && look.scale == 1.5);

        std::fs::write(&path, r#"{"version": 2}"#).unwrap();
        assert!(home.update_settings(|_: &mut Look| ()).is_err());
    }
}
