//! Writing a run as it goes, so that a kill at any moment leaves something that can be resumed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::Timestamp;
use testpion_format::result::{Summary, TestResult};
use testpion_format::{ErrorKind, Result, Tally};

use super::marks::{self, Mark};
use super::{INFO, INPUTS, Inputs, LOCK, RESULTS, Run, RunInfo, RunState, Runs, SUMMARY};
use crate::disk::{self, Durability};
use crate::errors::{self, IoContext};
use crate::json_text;

const LINES_BUFFER: usize = 64 << 10;
/// A run with fewer results than fill this needs no file of marks.
const MARKS_BUFFER: usize = 4 << 10;

/// Writes a run's folder while the run goes on.
pub struct Recorder {
    info: RunInfo,
    folder: PathBuf,
    file: File,
    lines: Vec<u8>,
    /// Of the file, with `lines`.
    length: u64,
    marks: Vec<u8>,
    /// Marks must not describe a file that has not yet taken the old one's place.
    in_place: bool,
    tally: Tally,
    started: Instant,
    /// How long the run had gone before it was resumed.
    earlier_ms: f64,
    lock: File,
}

impl Runs {
    pub fn create(&self, info: RunInfo, inputs: &Inputs) -> Result<Recorder> {
        disk::create_ignored_folder(&self.folder)?;
        let folder = self.folder.join(&info.id);
        fs::create_dir(&folder).cannot("create", &folder)?;
        let lock = disk::lock(&folder.join(LOCK))?;
        // A folder is a run once it has results, so these two need no temp file.
        for (name, text) in [(INPUTS, json_text(inputs)?), (INFO, json_text(&info)?)] {
            if let Err(error) = fs::write(folder.join(name), text) {
                drop(lock);
                let _ = fs::remove_dir_all(&folder);
                return Err(error).cannot("write in", &folder);
            }
        }
        Recorder::new(info, folder, RESULTS, lock)
    }
}

impl Run {
    /// Opens the record for more results. `keep` sees each earlier one and says whether it stays.
    pub fn reopen(&self, mut keep: impl FnMut(&TestResult) -> Result<bool>) -> Result<Recorder> {
        const REWRITTEN: &str = ".results.next";
        let lock = File::create(self.folder.join(LOCK)).cannot("write in", &self.folder)?;
        if lock.try_lock().is_err() {
            return Err(errors::conflict(format!("{} is still running", self.id())));
        }
        let mut recorder = Recorder::new(self.info.clone(), self.folder.clone(), REWRITTEN, lock)?;
        let mut last_end = self.info.started_at;
        for result in self.stream()? {
            match result {
                Ok(result) if keep(&result)? => {
                    last_end = last_end.max(result.started_at);
                    recorder.add(&result)?;
                }
                // The test of a damaged line runs again.
                Err(error) if error.kind != ErrorKind::Parse => return Err(error),
                _ => {}
            }
        }
        recorder.flush()?;
        recorder.file.sync_data().cannot("write in", &self.folder)?;
        for stale in [SUMMARY, marks::FILE] {
            disk::remove_if_present(&self.folder.join(stale))?;
        }
        testpion_files::rename(&self.folder.join(REWRITTEN), &self.results_path())
            .cannot("write in", &self.folder)?;
        recorder.in_place = true;
        recorder.earlier_ms = match &self.summary {
            Some(summary) => summary.duration_ms,
            None => last_end.duration_since(self.info.started_at).as_millis_f64(),
        };
        recorder.started = Instant::now();
        Ok(recorder)
    }
}

impl Recorder {
    fn new(info: RunInfo, folder: PathBuf, name: &str, lock: File) -> Result<Self> {
        Ok(Self {
            file: File::create(folder.join(name)).cannot("write in", &folder)?,
            info,
            folder,
            lines: Vec::new(),
            length: 0,
            marks: Vec::new(),
            in_place: name == RESULTS,
            tally: Tally::default(),
            started: Instant::now(),
            earlier_ms: 0.0,
            lock,
        })
    }

    pub fn info(&self) -> &RunInfo {
        &self.info
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Adds a result that is already masked. It is on disk after the next [`Self::flush`] at the latest.
    pub fn add(&mut self, result: &TestResult) -> Result<()> {
        let before = self.lines.len();
        serde_json::to_writer(&mut self.lines, result).map_err(errors::unwritable)?;
        self.lines.push(b'\n');
        self.length += (self.lines.len() - before) as u64;
        self.marks.extend(Mark::of_result(result, self.length).to_bytes());
        self.tally.add(result);
        if self.lines.len() >= LINES_BUFFER { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        write_out(&mut self.lines, &mut self.file).cannot("write the results in", &self.folder)?;
        if self.marks.len() >= MARKS_BUFFER && self.in_place {
            let path = self.folder.join(marks::FILE);
            let file = File::options().create(true).append(true).open(&path);
            file.and_then(|mut file| write_out(&mut self.marks, &mut file)).cannot("write", &path)?;
        }
        Ok(())
    }

    /// Writes the summary, which marks the run as over. `amend` may set what only the caller knows.
    pub fn finish(mut self, amend: impl FnOnce(&mut Summary)) -> Result<Run> {
        self.flush()?;
        let mut summary = self.info.label(self.tally.summary());
        summary.finished_at = Timestamp::now();
        summary.duration_ms =
            (self.earlier_ms * 1e3 + self.started.elapsed().as_micros() as f64).round() / 1e3;
        amend(&mut summary);
        disk::replace(&self.folder.join(SUMMARY), json_text(&summary)?.as_bytes(), Durability::Cached)?;
        drop(self.lock);
        disk::remove_if_present(&self.folder.join(LOCK))?;
        let state = if summary.cancelled { RunState::Cancelled } else { RunState::Finished };
        Ok(Run { info: self.info, state, summary: Some(summary), folder: self.folder })
    }

    /// Removes the record of a run that turned out not to start, if it holds nothing.
    pub fn discard_if_empty(mut self) -> Result<()> {
        self.flush()?;
        let Self { folder, length, file, lock, .. } = self;
        drop((file, lock));
        if length == 0 { fs::remove_dir_all(&folder).cannot("delete", &folder) } else { Ok(()) }
    }
}

/// Leaves in `buffer` only what was not written, so that a try after a full disk repeats nothing.
fn write_out(buffer: &mut Vec<u8>, file: &mut impl Write) -> io::Result<()> {
    while !buffer.is_empty() {
        match file.write(buffer) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => drop(buffer.drain(..written)),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_fills_the_disk_is_continued_and_not_repeated() {
        let (mut buffer, mut small, mut rest) = (b"one\ntwo\n".to_vec(), [0; 6], Vec::new());
        assert!(write_out(&mut buffer, &mut &mut small[..]).is_err());
        write_out(&mut buffer, &mut rest).unwrap();
        assert_eq!([&small[..], &rest].concat(), b"one\ntwo\n");
    }
}
