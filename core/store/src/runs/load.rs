//! The figures of a run that was a load test.

use testpion_format::Result;
use testpion_format::load::{FILE, LoadResult, VERSION};

use super::{Run, read_json};
use crate::errors;

impl Run {
    pub fn is_load_test(&self) -> bool {
        self.folder.join(FILE).is_file()
    }

    /// Nothing for any other run.
    pub fn load_result(&self) -> Result<Option<LoadResult>> {
        let result: Option<LoadResult> = read_json(&self.folder.join(FILE))?;
        if let Some(result) = &result {
            errors::check_version(FILE, result.version, VERSION)?;
        }
        Ok(result)
    }
}
