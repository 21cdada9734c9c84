//! The SQLite index over the run folders. Runs never write to it: it catches up when it is asked,
//! and deleting it loses nothing.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use rusqlite::{Connection, Transaction, params};
use testpion_format::result::{Status, TestResult};
use testpion_format::{Error, ErrorKind, Result, words};

use super::{RESULTS, Results, Run, RunState, Runs};
use crate::{disk, errors};

const FILE: &str = "history.v1.sqlite";
/// Of one run's data rows, this many are indexed, and then as many again that failed or were retried.
const ROWS_PER_RUN: usize = 10_000;

const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS runs (
        no INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, at INTEGER NOT NULL, stamp TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS tests (
        no INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, id TEXT NOT NULL, name TEXT NOT NULL,
        file TEXT NOT NULL, line INTEGER NOT NULL);
    CREATE INDEX IF NOT EXISTS tests_by_file ON tests (file);
    CREATE TABLE IF NOT EXISTS results (
        test INTEGER NOT NULL, at INTEGER NOT NULL, run INTEGER NOT NULL, position INTEGER NOT NULL,
        status TEXT NOT NULL, started_at INTEGER NOT NULL, duration_ms REAL NOT NULL, attempts INTEGER NOT NULL,
        environment TEXT, http_status INTEGER, problem TEXT, failed_checks TEXT NOT NULL,
        has_response INTEGER NOT NULL, is_verdict INTEGER NOT NULL, lane TEXT NOT NULL,
        PRIMARY KEY (test, at, run, position)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS results_by_run ON results (run);
";

pub(super) fn sql_error(error: rusqlite::Error) -> Error {
    errors::failed(format!("the history of runs cannot be read: {error}"))
}

/// The index, up to date. The caller holds the history's lock.
pub(super) fn open(runs: &Runs) -> Result<Connection> {
    let path = runs.local.join(FILE);
    let ids = runs.ids()?;
    open_at(&path, runs, &ids).or_else(|_| {
        disk::remove_if_present(&path)?;
        open_at(&path, runs, &ids).map_err(sql_error)
    })
}

fn open_at(path: &Path, runs: &Runs, ids: &[String]) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open(path)?;
    connection.execute_batch(SCHEMA)?;
    let transaction = connection.transaction()?;
    let mut indexed: HashMap<String, (i64, String)> = transaction
        .prepare("SELECT id, no, stamp FROM runs")?
        .query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?
        .collect::<rusqlite::Result<_>>()?;
    // Oldest first, so that a test keeps its newest name and line.
    for id in ids.iter().rev() {
        let Some(stamp) = stamp_of(&runs.folder.join(id)) else { continue };
        match indexed.remove(id) {
            Some((_, known)) if known == stamp => continue,
            Some((number, _)) => forget(&transaction, number)?,
            None => {}
        }
        // A failure under load says nothing of whether a test is broken or flaky.
        if let Some(run) =
            runs.open(id).ok().filter(|run| run.state != RunState::Running && !run.info.is_load_test)
        {
            add(&transaction, &run, &stamp)?;
        }
    }
    if !indexed.is_empty() {
        indexed.into_values().try_for_each(|(number, _)| forget(&transaction, number))?;
        transaction.execute(
            "DELETE FROM tests WHERE NOT EXISTS (SELECT 1 FROM results WHERE test = tests.no)",
            [],
        )?;
    }
    transaction.commit()?;
    Ok(connection)
}

/// Changes when a run is resumed.
fn stamp_of(folder: &Path) -> Option<String> {
    let metadata = fs::metadata(folder.join(RESULTS)).ok()?;
    let modified = metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
    Some(format!("{}@{}", metadata.len(), modified.as_micros()))
}

fn forget(transaction: &Transaction, number: i64) -> rusqlite::Result<()> {
    transaction.prepare_cached("DELETE FROM results WHERE run = ?1")?.execute([number])?;
    transaction.prepare_cached("DELETE FROM runs WHERE no = ?1")?.execute([number]).map(drop)
}

fn add(transaction: &Transaction, run: &Run, stamp: &str) -> rusqlite::Result<()> {
    let Ok(mut results) = run.results() else { return Ok(()) };
    let at = run.info.started_at.as_microsecond();
    let number = transaction
        .prepare_cached("INSERT INTO runs (id, at, stamp) VALUES (?1, ?2, ?3)")?
        .insert(params![run.id(), at, stamp])?;
    let mut add_test = transaction.prepare_cached(
        "INSERT INTO tests (key, id, name, file, line) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT (key) DO UPDATE SET name = excluded.name, line = excluded.line RETURNING no",
    )?;
    let mut add_result = transaction.prepare_cached(
        "INSERT INTO results VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)",
    )?;
    for position in worth_indexing(&results) {
        let Ok(result) = results.get(position) else { continue };
        let names = params![result.key(), result.id, result.name, result.file, result.line];
        let test: i64 = add_test.query_row(names, |row| row.get(0))?;
        let failed_checks: Vec<_> =
            result.failed_checks().take(10).map(|check| check.name.replace('\n', " ")).collect();
        add_result.execute(params![
            test,
            at,
            number,
            position as i64,
            <&str>::from(result.status),
            result.started_at.as_microsecond(),
            result.duration_ms,
            result.attempts,
            result.environment.as_ref().or(run.info.environment.as_ref()),
            result.response().map(|response| response.status),
            result.problem().map(|problem| words::prefix(&problem, 300).to_owned()),
            failed_checks.join("\n"),
            has_response(&result),
            is_verdict(&result),
            result.environment.as_deref().unwrap_or_default(),
        ])?;
    }
    Ok(())
}

pub(super) fn worth_indexing(results: &Results) -> Vec<usize> {
    let (mut positions, mut rows, mut notable_rows) = (Vec::new(), 0, 0);
    for (position, mark) in results.marks.iter().enumerate() {
        let Some(status) = mark.status() else { continue };
        if mark.has_row() {
            rows += 1;
            let is_notable = status.is_failure() || mark.was_retried();
            notable_rows += usize::from(rows > ROWS_PER_RUN && is_notable);
            if rows > ROWS_PER_RUN && (!is_notable || notable_rows > ROWS_PER_RUN) {
                continue;
            }
        }
        positions.push(position);
    }
    positions
}

pub(super) fn has_response(result: &TestResult) -> bool {
    let is_whole = result.exchange.as_ref().is_some_and(|exchange| !exchange.over_budget);
    is_whole && result.response().is_some() && !result.metadata.pinned
}

/// Whether the result says something about the test, and not just that it was kept from running.
fn is_verdict(result: &TestResult) -> bool {
    let was_stopped =
        |error: &Error| matches!(error.kind, ErrorKind::Cancelled | ErrorKind::NeedsConfirmation);
    result.status != Status::Skipped
        && !result.metadata.pinned
        && !result.error.as_ref().is_some_and(was_stopped)
}
