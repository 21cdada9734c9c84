//! Runs on disk. Each is a folder under `runs/`, and everything else about it can be rebuilt from there.

mod checkpoint;
mod flaky;
mod history;
mod index;
mod load;
mod marks;
mod prune;
mod recorder;
mod results;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use testpion_format::result::Summary;
use testpion_format::{Error, Result, Value};

pub use checkpoint::Checkpoint;
pub use flaky::{FLAKY_WINDOW, Flakiness, FlakyTest};
pub use history::{History, HistoryEntry, KnownTest, LastPass};
pub use prune::Retention;
pub use recorder::Recorder;
pub use results::{ResultFilter, Results};

use crate::errors::{self, IoContext};
use crate::{ContentHash, Home, Workspace, disk, document, ids, is_plain_id};

pub const RESULTS: &str = "results.jsonl";
pub const SUMMARY: &str = "summary.json";
pub const INFO: &str = "run.json";
const INPUTS: &str = "inputs.json";
const LOCK: &str = "running.lock";
const SUPERSEDED: &str = "superseded";
const VERSION: u32 = 1;

/// The files that a run read, by path.
pub type Inputs = BTreeMap<String, ContentHash>;

/// `run.json`: what was run, written before the first result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RunInfo {
    pub version: u32,
    pub id: String,
    pub name: String,
    pub started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    pub trigger: Trigger,
    /// Its figures are in `load.json`, and its results are only its thresholds and examples.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_load_test: bool,
    /// The request that started the run, with secrets masked; null when it cannot be repeated.
    pub request: Value,
    /// One hash over all its input files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<ContentHash>,
}

/// What started a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    App,
    Cli,
    Ci,
    Mcp,
    Schedule,
    Webhook,
    Merge,
    Import,
    #[default]
    #[serde(other)]
    Unknown,
}

/// Whether a run is still going, and how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    Running,
    /// Its process died.
    Interrupted,
    Cancelled,
    Finished,
}

/// One run's folder, as it was when it was opened.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    #[serde(flatten)]
    pub info: RunInfo,
    pub state: RunState,
    /// Absent while it runs and after its process died; see [`Run::summary_so_far`].
    pub summary: Option<Summary>,
    pub folder: PathBuf,
}

/// All the runs of a workspace.
#[derive(Clone, Debug)]
pub struct Runs {
    folder: PathBuf,
    /// Where the index and the last passing responses are.
    local: PathBuf,
    /// Has the runs that could not be recorded in `folder`.
    spare: Option<PathBuf>,
}

impl Workspace {
    pub fn runs(&self) -> Runs {
        Runs::under(self.root())
    }
}

impl Home {
    /// The runs of test files in `folder`, which is no workspace and is left untouched.
    pub fn runs_of(&self, folder: &Path) -> Runs {
        let name = ContentHash::of(folder.as_os_str().as_encoded_bytes());
        Runs::under(&self.folder().join("folders").join(name.as_str()))
    }
}

impl RunInfo {
    pub fn new(name: impl Into<String>, trigger: Trigger) -> Self {
        let (id, name) = (ids::new_id("run"), name.into());
        Self { version: VERSION, id, name, started_at: Timestamp::now(), trigger, ..Self::default() }
    }
}

impl Runs {
    fn under(root: &Path) -> Self {
        Self { folder: root.join("runs"), local: root.join(".local"), spare: None }
    }

    /// Also finds those of `spare`, when one is asked for by its id.
    pub fn or_by_id_in(self, spare: Self) -> Self {
        Self { spare: Some(spare.folder), ..self }
    }

    /// Newest first.
    pub fn ids(&self) -> Result<Vec<String>> {
        let mut ids = disk::names_in(&self.folder)?;
        let started = |id: &str| self.open(id).map_or(0, |run| run.info.started_at.as_millisecond());
        ids.sort_by_cached_key(|id| ids::time_of(id).unwrap_or_else(|| started(id)));
        ids.reverse();
        Ok(ids)
    }

    /// The runs that can be read, newest first. Each is opened only when the iterator reaches it.
    pub fn list(&self) -> Result<impl Iterator<Item = Run> + '_> {
        Ok(self.ids()?.into_iter().filter_map(|id| self.open(&id).ok()))
    }

    /// The run with this id; `last` is the newest finished one.
    pub fn get(&self, id: &str) -> Result<Run> {
        if id != "last" {
            return self.open(id);
        }
        self.newest(|run| run.state == RunState::Finished)?
            .ok_or_else(|| Error::not_found("no run has finished yet").hint("Run some tests first."))
    }

    pub fn newest(&self, wanted: impl FnMut(&Run) -> bool) -> Result<Option<Run>> {
        Ok(self.list()?.find(wanted))
    }

    fn open(&self, id: &str) -> Result<Run> {
        let mut places = [&self.folder].into_iter().chain(&self.spare).map(|runs| runs.join(id));
        let Some(folder) = places.find(|folder| is_plain_id(id) && folder.is_dir()) else {
            return Err(
                Error::not_found(format!("there is no run {id}")).hint("`testpion history` lists the runs.")
            );
        };
        disk::refuse_link(&self.folder)?;
        disk::refuse_links_in(&folder, u8::MAX)?;
        let mut run = Run::open(folder)?;
        id.clone_into(&mut run.info.id);
        Ok(run)
    }
}

impl Run {
    /// Opens any folder with a `results.jsonl`, also one that `--out` filled or another version wrote.
    pub fn open(folder: PathBuf) -> Result<Self> {
        if !folder.join(RESULTS).is_file() {
            return Err(Error::not_found(format!("{} holds no {RESULTS}", folder.display())));
        }
        // Asked first: a run that ends meanwhile then has its summary, and is never taken for dead.
        let running = is_locked(&folder.join(LOCK));
        let summary: Option<Summary> = read_json(&folder.join(SUMMARY))?;
        let info = read_json(&folder.join(INFO))?.unwrap_or_else(|| {
            let Summary { run_id, name, started_at, environment, .. } = summary.clone().unwrap_or_default();
            RunInfo { id: run_id, name, started_at, environment, ..RunInfo::default() }
        });
        errors::check_version(INFO, info.version, VERSION)?;
        let state = match &summary {
            Some(summary) if summary.cancelled => RunState::Cancelled,
            Some(_) => RunState::Finished,
            None if running => RunState::Running,
            None => RunState::Interrupted,
        };
        Ok(Self { info, state, summary, folder })
    }

    pub fn id(&self) -> &str {
        &self.info.id
    }

    pub fn results_path(&self) -> PathBuf {
        self.folder.join(RESULTS)
    }

    /// For reading by position and filter.
    pub fn results(&self) -> Result<Results> {
        Results::open(&self.folder)
    }

    pub fn inputs(&self) -> Result<Inputs> {
        Ok(read_json(&self.folder.join(INPUTS))?.unwrap_or_default())
    }

    /// The summary or, where there is none yet, the counts of the results so far.
    pub fn summary_so_far(&self) -> Result<Summary> {
        match &self.summary {
            Some(summary) => Ok(summary.clone()),
            None => Ok(self.info.label(self.results()?.counts())),
        }
    }

    pub fn has_failures(&self) -> bool {
        self.summary.as_ref().is_some_and(Summary::has_failures)
    }

    /// Notes that a later run was asked for and could not start, so this one is no longer the last word.
    pub fn supersede(&self) -> Result<()> {
        disk::replace(&self.folder.join(SUPERSEDED), b"", disk::Durability::Cached)
    }

    pub fn is_superseded(&self) -> bool {
        self.folder.join(SUPERSEDED).exists()
    }

    pub fn delete(&self) -> Result<()> {
        if self.state == RunState::Running {
            return Err(errors::conflict(format!("{} is still running", self.id())));
        }
        fs::remove_dir_all(&self.folder).cannot("delete", &self.folder)
    }
}

impl RunInfo {
    fn label(&self, summary: Summary) -> Summary {
        let Self { id, name, started_at, environment, .. } = self.clone();
        Summary { run_id: id, name, started_at, environment, ..summary }
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    disk::read_if_present(path)?.map(|bytes| document::parse(&path.display().to_string(), &bytes)).transpose()
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}
