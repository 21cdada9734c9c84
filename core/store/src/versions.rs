//! Earlier versions of a workspace's files, by the hashes of their texts. They are in one database, since
//! a file for each would take a first run longer than its requests. Deleting it loses only them.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, OpenFlags};
use testpion_format::{Error, Result};

use crate::errors::{self, IoContext};
use crate::{ContentHash, Workspace, disk};

const FOLDER: &str = "definitions";
const DATABASE: &str = "versions.v1.sqlite";
/// Holds the fingerprint of the last set of files that was kept whole.
const LATEST: &str = "latest";

const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS versions (hash TEXT NOT NULL UNIQUE, content BLOB NOT NULL);
";

/// The database, open for adding.
pub struct Versions {
    folder: PathBuf,
    connection: Connection,
}

impl Versions {
    /// Nothing if the files with this fingerprint are known to be kept, which costs one small read.
    pub fn open_unless_kept(workspace: &Workspace, fingerprint: &ContentHash) -> Result<Option<Self>> {
        let folder = workspace.local_path(FOLDER)?;
        if fs::read(folder.join(LATEST)).is_ok_and(|latest| latest == fingerprint.as_str().as_bytes()) {
            return Ok(None);
        }
        fs::create_dir_all(&folder).cannot("create", &folder)?;
        let path = folder.join(DATABASE);
        let connection = match connect(&path) {
            Err(error) if is_damaged(&error) => disk::remove_if_present(&path).map(|()| connect(&path))?,
            opened => opened,
        };
        Ok(Some(Self { folder, connection: connection.map_err(unkept)? }))
    }

    pub fn read(workspace: &Workspace, hash: &ContentHash) -> Option<Vec<u8>> {
        let path = workspace.local_path(FOLDER).ok()?.join(DATABASE);
        // Opened for writing too, so that it can undo what a killed run left half done.
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE).ok()?;
        let query = "SELECT content FROM versions WHERE hash = ?";
        connection.query_row(query, [hash.as_str()], |row| row.get(0)).ok()
    }

    /// Those of `hashes` that have no version yet.
    pub fn missing<'a>(&mut self, hashes: impl Iterator<Item = &'a ContentHash>) -> Result<Vec<ContentHash>> {
        let reading = self.connection.transaction().map_err(unkept)?;
        let mut query = reading.prepare("SELECT 1 FROM versions WHERE hash = ?").map_err(unkept)?;
        Ok(hashes.filter(|hash| query.exists([hash.as_str()]) != Ok(true)).cloned().collect())
    }

    /// Adds all of them or none.
    pub fn add(&mut self, versions: &[(ContentHash, Vec<u8>)]) -> Result<()> {
        let writing = self.connection.transaction().map_err(unkept)?;
        let mut insert = writing.prepare("INSERT OR IGNORE INTO versions VALUES (?, ?)").map_err(unkept)?;
        for (hash, content) in versions {
            insert.execute((hash.as_str(), content)).map_err(unkept)?;
        }
        drop(insert);
        writing.commit().map_err(unkept)
    }

    pub fn mark_kept(&self, fingerprint: &ContentHash) -> Result<()> {
        let path = self.folder.join(LATEST);
        fs::write(&path, fingerprint.as_str()).cannot("write", &path)
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.execute_batch(SCHEMA)?;
    Ok(connection)
}

fn is_damaged(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

fn unkept(error: rusqlite::Error) -> Error {
    errors::failed(format!("the versions of the test files cannot be kept: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::tests::scratch;

    #[test]
    fn versions_are_kept_once_and_a_damaged_database_starts_again() {
        let (_folder, workspace) = scratch();
        let [first, second, set] = ["a", "b", "set"].map(ContentHash::of);
        let open = |fingerprint| Versions::open_unless_kept(&workspace, fingerprint).unwrap();
        let mut versions = open(&set).unwrap();
        versions.add(&[(first.clone(), b"1".to_vec()), (first.clone(), b"2".to_vec())]).unwrap();
        assert_eq!(versions.missing([&first, &second].into_iter()).unwrap(), std::slice::from_ref(&second));
        versions.mark_kept(&set).unwrap();
        drop(versions);
        assert!(open(&set).is_none());
        assert_eq!(Versions::read(&workspace, &first).unwrap(), b"1");
        assert_eq!(Versions::read(&workspace, &second), None);

        fs::write(workspace.local_path(FOLDER).unwrap().join(DATABASE), [7; 4096]).unwrap();
        assert_eq!(
            open(&second).unwrap().missing([&first].into_iter()).unwrap(),
            std::slice::from_ref(&first)
        );
    }
}
