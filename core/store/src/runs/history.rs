//! Questions about one test across runs.

use std::fs::File;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde::{Deserialize, Serialize};
use testpion_format::result::{Status, TestResult};
use testpion_format::{Error, Result, words};

use super::index::{self, sql_error};
use super::{Runs, prune};
use crate::disk;

const TEST: &str = "tests.key, tests.id, tests.name, tests.file, tests.line";
const ENTRY: &str = "runs.id, position, status, started_at, duration_ms, attempts, environment, http_status, \
                     problem, failed_checks, is_verdict, lane";
const NEWEST_FIRST: &str = "ORDER BY results.at DESC, results.run DESC, results.position DESC";

/// An up-to-date view of all runs that are over. Other readers wait while it lives, so drop it soon.
pub struct History {
    runs: Runs,
    pub(super) index: Connection,
    _lock: File,
}

/// A test that some recorded run has a result for.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KnownTest {
    /// `file#id`, then `@row` for a data row.
    pub key: String,
    pub id: String,
    pub name: String,
    pub file: String,
    pub line: u32,
}

/// How one test did in one run.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    pub run_id: String,
    /// The result's place in its run.
    pub position: usize,
    pub status: Status,
    pub started_at: Timestamp,
    pub duration_ms: f64,
    pub attempts: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http_status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_checks: Vec<String>,
    /// False when the test was skipped, cancelled or held back by the production guard.
    #[serde(skip)]
    pub is_verdict: bool,
    /// The environment, in a run over several; flips are counted within one lane.
    #[serde(skip)]
    pub(super) lane: String,
}

/// A passing result with its response. The run itself may have been pruned.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LastPass {
    pub run_id: String,
    pub result: TestResult,
}

impl Runs {
    pub fn history(&self) -> Result<History> {
        let lock = self.lock_history()?;
        Ok(History { runs: self.clone(), index: index::open(self)?, _lock: lock })
    }

    pub(super) fn lock_history(&self) -> Result<File> {
        disk::create_ignored_folder(&self.local)?;
        disk::refuse_links_in(&self.local, 1)?;
        disk::lock(&self.local.join("history.lock"))
    }
}

impl History {
    /// The one test that has this key, id or name.
    pub fn test(&self, wanted: &str) -> Result<KnownTest> {
        let rules =
            ["key = ?1", "id = ?1", "name = ?1", "name = ?1 COLLATE NOCASE", "instr(lower(name), lower(?1))"];
        for rule in rules {
            let sql = format!("SELECT {TEST} FROM tests WHERE {rule} ORDER BY key LIMIT 8");
            let mut found = self.rows(&sql, [wanted], |row| read_test(row, 0))?;
            if found.len() > 1 {
                let keys: Vec<_> = found.into_iter().map(|test| test.key).collect();
                let hint = format!("Name one by its key:\n{}", keys.join("\n"));
                return Err(Error::config(format!("several tests match \"{wanted}\"")).hint(hint));
            }
            if let Some(test) = found.pop() {
                return Ok(test);
            }
        }
        let names: Vec<String> = self.rows("SELECT name FROM tests", [], |row| row.get(0))?;
        let error = Error::not_found(format!("no recorded run has a test \"{wanted}\""));
        Err(match words::nearest(wanted, names.iter().map(String::as_str)) {
            Some(name) => error.hint(format!("Did you mean \"{name}\"?")),
            None => error,
        })
    }

    /// A test's results, newest first.
    pub fn entries(&self, key: &str, limit: usize) -> Result<Vec<HistoryEntry>> {
        let sql = format!("SELECT {ENTRY} {} {NEWEST_FIRST} LIMIT ?2", of_key());
        self.rows(&sql, params![key, i64::try_from(limit).unwrap_or(i64::MAX)], read_entry)
    }

    /// The latest result of each test, or of each test of one file. In a run over several environments, a
    /// failure in any of them.
    pub fn latest(&self, file: Option<&str>) -> Result<Vec<(KnownTest, HistoryEntry)>> {
        let sql = format!(
            "SELECT {ENTRY}, {TEST} FROM tests
             CROSS JOIN results ON (results.test, results.at, results.run, results.position) =
                 (SELECT test, at, run, position FROM results WHERE test = tests.no
                  ORDER BY at DESC, run DESC, status IN ('failed', 'error') DESC, position DESC LIMIT 1)
             CROSS JOIN runs ON runs.no = results.run
             WHERE {} ORDER BY tests.file, tests.line, tests.no",
            if file.is_some() { "tests.file = ?1" } else { "?1 IS NULL" },
        );
        self.rows(&sql, [file], read_both)
    }

    /// The test's newest passing result that has its response, from a run that started before `before`.
    /// One from `environment` is preferred.
    pub fn last_pass(
        &self,
        key: &str,
        environment: Option<&str>,
        before: Option<Timestamp>,
    ) -> Result<Option<LastPass>> {
        let before = before.map_or(i64::MAX, |time| time.as_microsecond());
        let sql = format!(
            "SELECT {ENTRY} {} AND status = 'passed' AND has_response AND results.at < ?2
             AND (?3 OR environment IS ?4) {NEWEST_FIRST} LIMIT 1",
            of_key()
        );
        for any_environment in [false, true] {
            let arguments = params![key, before, any_environment, environment];
            if let Some(entry) =
                self.index.query_row(&sql, arguments, read_entry).optional().map_err(sql_error)?
            {
                let result = self.runs.open(&entry.run_id)?.results()?.get(entry.position)?;
                return Ok(Some(LastPass { run_id: entry.run_id, result }));
            }
            if let Some(kept) = prune::kept_pass(&self.runs, arguments)? {
                return Ok(Some(kept));
            }
        }
        Ok(None)
    }

    /// The results of the latest `runs` runs, test by test and newest first.
    pub(super) fn recent(&self, runs: usize) -> Result<Vec<(KnownTest, HistoryEntry)>> {
        // Only a test that failed or was retried can be flaky, which leaves most of them unread.
        let sql = format!(
            "WITH recent AS (SELECT no, at FROM runs ORDER BY at DESC LIMIT ?1),
             suspects AS (SELECT DISTINCT test FROM results
                 WHERE run IN (SELECT no FROM recent) AND (status IN ('failed', 'error') OR attempts > 1))
             SELECT {ENTRY}, {TEST} FROM suspects
             CROSS JOIN results ON results.test = suspects.test AND results.at >= (SELECT min(at) FROM recent)
             CROSS JOIN tests ON tests.no = results.test
             CROSS JOIN runs ON runs.no = results.run
             ORDER BY tests.key, results.at DESC, results.position DESC"
        );
        self.rows(&sql, [i64::try_from(runs).unwrap_or(i64::MAX)], read_both)
    }

    fn rows<T>(
        &self,
        sql: &str,
        arguments: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.index.prepare(sql).map_err(sql_error)?;
        statement.query_map(arguments, read).and_then(Iterator::collect).map_err(sql_error)
    }
}

fn of_key() -> &'static str {
    "FROM results CROSS JOIN runs ON runs.no = results.run WHERE test = (SELECT no FROM tests WHERE key = ?1)"
}

fn read_both(row: &Row) -> rusqlite::Result<(KnownTest, HistoryEntry)> {
    Ok((read_test(row, 12)?, read_entry(row)?))
}

fn read_test(row: &Row, at: usize) -> rusqlite::Result<KnownTest> {
    let (key, id, name) = (row.get(at)?, row.get(at + 1)?, row.get(at + 2)?);
    Ok(KnownTest { key, id, name, file: row.get(at + 3)?, line: row.get(at + 4)? })
}

fn read_entry(row: &Row) -> rusqlite::Result<HistoryEntry> {
    Ok(HistoryEntry {
        run_id: row.get(0)?,
        position: row.get::<_, i64>(1)? as usize,
        status: row.get::<_, String>(2)?.parse().unwrap_or_default(),
        started_at: Timestamp::from_microsecond(row.get(3)?).unwrap_or_default(),
        duration_ms: row.get(4)?,
        attempts: row.get(5)?,
        environment: row.get(6)?,
        http_status: row.get(7)?,
        problem: row.get(8)?,
        failed_checks: row.get::<_, String>(9)?.lines().map(str::to_owned).collect(),
        is_verdict: row.get(10)?,
        lane: row.get(11)?,
    })
}
