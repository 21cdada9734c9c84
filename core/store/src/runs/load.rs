//! The figures of a run that was a load test.

use testpion_format::Result;
use testpion_format::load::{Ending, FILE, LoadResult, VERSION};

use super::{Run, RunState, read_json};
use crate::errors;

impl Run {
    /// Nothing for any other run, or while it goes on. One that was killed has its figures up to then.
    pub fn load_result(&self) -> Result<Option<LoadResult>> {
        // A folder that `--out` filled again may still hold the file of an earlier run.
        if !self.info.is_load_test || self.state == RunState::Running {
            return Ok(None);
        }
        let Some(mut result) = read_json::<LoadResult>(&self.folder.join(FILE))? else { return Ok(None) };
        errors::check_version(FILE, result.version, VERSION)?;
        if result.run_id.is_empty() {
            result.run_id.clone_from(&self.info.id);
            result.ending = Ending::Stopped;
            result.notes.insert(0, "The test was cut off. These are its figures up to then.".to_owned());
        }
        Ok(Some(result))
    }
}
