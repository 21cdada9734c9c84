//! The figures of a run that was a load test.

use testpion_format::Result;
use testpion_format::load::{FILE, LoadResult, VERSION};

use super::{Run, read_json};
use crate::errors;

impl Run {
    /// Nothing for any other run.
    pub fn load_result(&self) -> Result<Option<LoadResult>> {
        // A folder that `--out` filled again may still hold the file of an earlier run.
        if !self.info.is_load_test {
            return Ok(None);
        }
        let result: Option<LoadResult> = read_json(&self.folder.join(FILE))?;
        if let Some(result) = &result {
            errors::check_version(FILE, result.version, VERSION)?;
        }
        Ok(result)
    }
}
