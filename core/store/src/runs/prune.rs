//! Deleting old runs, while keeping each test's last passing response.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Params, params};
use serde::{Deserialize, Serialize};
use testpion_format::Result;
use testpion_format::result::Status;

use super::index::{self, sql_error};
use super::{LastPass, Run, RunState, Runs, Trigger};
use crate::{SettingsSection, disk, document, errors};

/// Unlike the index, this cannot be rebuilt: the runs that it came from are gone.
const KEPT_PASSES: &str = "last-passes.v1.sqlite";
/// The limit on size never takes the newest few.
const ALWAYS_KEPT: usize = 3;

/// How much history a workspace keeps. 0 switches a limit off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Retention {
    pub keep_runs: usize,
    pub max_megabytes: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self { keep_runs: 1_000, max_megabytes: 5_000 }
    }
}

impl SettingsSection for Retention {
    const KEY: &'static str = "runs";
}

impl Runs {
    /// Prunes if it may be time to. Most runs pay only for listing one folder: each limit may be overshot
    /// by a tenth, and sizes are added up after a large run and after every hundredth.
    pub fn prune_after(&self, run: &Run, retention: Retention) -> Result<()> {
        let count = disk::names_in(&self.folder)?.len();
        let Retention { keep_runs, max_megabytes } = retention;
        let too_many = keep_runs > 0 && count > keep_runs + keep_runs / 10;
        let is_large =
            || fs::metadata(run.results_path()).is_ok_and(|file| file.len() / 1_000 >= max_megabytes);
        let with_slack =
            Retention { keep_runs: 0, max_megabytes: max_megabytes.saturating_add(max_megabytes / 10) };
        let may_be_too_large = max_megabytes > 0 && (count.is_multiple_of(100) || is_large());
        if too_many || (may_be_too_large && !self.prunable(with_slack)?.is_empty()) {
            self.prune(retention)?;
        }
        Ok(())
    }

    /// Deletes the oldest runs past either limit and returns their ids. Runs that are going, and those that
    /// another program recorded, stay.
    pub fn prune(&self, retention: Retention) -> Result<Vec<String>> {
        let _lock = self.lock_history()?;
        let old = self.prunable(retention)?;
        if !old.is_empty() {
            keep_passes(self, &old)?;
        }
        old.into_iter().map(|run| run.delete().map(|()| run.info.id)).collect()
    }

    /// The runs that [`Self::prune`] would delete, newest first.
    pub fn prunable(&self, Retention { keep_runs, max_megabytes }: Retention) -> Result<Vec<Run>> {
        let ids = self.ids()?;
        let mut bytes = 0;
        let first = ids.iter().enumerate().position(|(newer, id)| {
            bytes += if max_megabytes > 0 { size_of(&self.folder.join(id)) } else { 0 };
            (keep_runs > 0 && newer >= keep_runs)
                || (newer >= ALWAYS_KEPT && bytes > max_megabytes.saturating_mul(1_000_000))
        });
        let Some(first) = first else { return Ok(Vec::new()) };
        // Runs are in order of their start. A long or a resumed one is as new as its end.
        let ended =
            |run: &Run| run.summary.as_ref().map_or(run.info.started_at, |summary| summary.finished_at);
        let kept_since = ids[..first].iter().rev().find_map(|id| self.open(id).ok()).map(|run| ended(&run));
        let is_old = |run: &Run| {
            run.state != RunState::Running
                && run.info.trigger != Trigger::Unknown
                && kept_since.is_none_or(|since| ended(run) <= since)
        };
        Ok(ids[first..].iter().filter_map(|id| self.open(id).ok()).filter(is_old).collect())
    }
}

fn size_of(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
}

/// `old` has the newest first, so only one pass of each test is read whole.
fn keep_passes(runs: &Runs, old: &[Run]) -> Result<()> {
    let mut connection = Connection::open(runs.local.join(KEPT_PASSES)).map_err(sql_error)?;
    let transaction = connection.transaction().map_err(sql_error)?;
    let schema = "CREATE TABLE IF NOT EXISTS passes (
        key TEXT NOT NULL, environment TEXT NOT NULL, at INTEGER NOT NULL, pass BLOB NOT NULL,
        PRIMARY KEY (key, environment))";
    transaction.execute(schema, []).map_err(sql_error)?;
    let upsert = "INSERT INTO passes VALUES (?1, ?2, ?3, ?4) ON CONFLICT (key, environment)
        DO UPDATE SET at = excluded.at, pass = excluded.pass WHERE excluded.at > at";
    let mut kept = HashSet::new();
    for run in old {
        let mut results = run.results()?;
        let at = run.info.started_at.as_microsecond();
        for position in index::worth_indexing(&results) {
            let Some(names) = results.names(position).filter(|names| names.status == Status::Passed) else {
                continue;
            };
            let environment = names.environment.as_ref().or(run.info.environment.as_ref());
            let test = (names.key(), environment.cloned().unwrap_or_default());
            if kept.contains(&test) {
                continue;
            }
            let Some(result) = results.get(position).ok().filter(index::has_response) else { continue };
            let pass = serde_json::to_vec(&LastPass { run_id: run.id().to_owned(), result })
                .map_err(errors::unwritable)?;
            let arguments = params![test.0, test.1, at, pass];
            transaction
                .prepare_cached(upsert)
                .and_then(|mut upsert| upsert.execute(arguments))
                .map_err(sql_error)?;
            kept.insert(test);
        }
    }
    transaction.commit().map_err(sql_error)
}

/// `arguments` are the key, the latest start, whether any environment will do, and the environment.
pub(super) fn kept_pass(runs: &Runs, arguments: impl Params) -> Result<Option<LastPass>> {
    let path = runs.local.join(KEPT_PASSES);
    if fs::metadata(&path).map_or(true, |file| file.len() == 0) {
        return Ok(None);
    }
    let sql = "SELECT pass FROM passes WHERE key = ?1 AND at < ?2 AND (?3 OR environment = coalesce(?4, ''))
        ORDER BY at DESC LIMIT 1";
    let connection = Connection::open(&path).map_err(sql_error)?;
    let pass: Option<Vec<u8>> =
        connection.query_row(sql, arguments, |row| row.get(0)).optional().map_err(sql_error)?;
    pass.map(|bytes| document::parse(KEPT_PASSES, &bytes)).transpose()
}
