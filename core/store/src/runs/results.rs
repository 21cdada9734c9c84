//! Reading `results.jsonl`, while it grows too.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use schemars::JsonSchema;
use serde::Deserialize;
use testpion_format::result::{Status, Summary, TestResult};
use testpion_format::{Error, Result};

use super::marks::{self, Mark};
use super::{RESULTS, Run, RunState};
use crate::disk;
use crate::errors::IoContext;

const READ_BUFFER: usize = 256 << 10;

/// Which of a run's results are wanted.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ResultFilter {
    /// Only results with one of these statuses.
    pub status: Vec<Status>,
    /// Only results whose name, id or file holds this text, in any letter case.
    pub search: String,
}

/// A run's results by position. It holds eight bytes for each.
pub struct Results {
    path: PathBuf,
    file: File,
    pub(super) marks: Vec<Mark>,
}

impl Results {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let stored = disk::read_if_present(&folder.join(marks::FILE))?.unwrap_or_default();
        let path = folder.join(RESULTS);
        let file = File::open(&path).cannot("read", &path)?;
        let length = file.metadata().cannot("read", &path)?.len();
        let mut previous = 0;
        let marks = stored.as_chunks().0.iter().map(|bytes| Mark::from_bytes(*bytes));
        let sound =
            |mark: &Mark| std::mem::replace(&mut previous, mark.end()) < mark.end() && mark.end() <= length;
        let mut results = Self { path, file, marks: marks.take_while(sound).collect() };
        results.refresh()?;
        Ok(results)
    }

    /// Takes in the results that were written since the last look.
    pub fn refresh(&mut self) -> Result<()> {
        let mut end = self.start_of(self.marks.len());
        self.file.seek(SeekFrom::Start(end)).cannot("read", &self.path)?;
        let (mut reader, mut line) = (BufReader::new(&self.file), Vec::new());
        while next_line(&mut reader, &mut line, &self.path)? && line.ends_with(b"\n") {
            end += line.len() as u64;
            self.marks.push(Mark::of_line(&line, end));
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.marks.len()
    }

    pub fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }

    pub fn get(&mut self, position: usize) -> Result<TestResult> {
        parse(&self.line(position)?, &self.path, position)
    }

    /// Enough of a result to say which test it is of, without parsing its exchange.
    pub(super) fn names(&mut self, position: usize) -> Option<TestResult> {
        names_in(&self.line(position).ok()?)
    }

    fn line(&mut self, position: usize) -> Result<Vec<u8>> {
        let mark = self.marks.get(position);
        let end = mark.ok_or_else(|| Error::not_found(format!("the run has no result {position}")))?.end();
        let start = self.start_of(position);
        let mut line = vec![0; (end - start) as usize];
        self.file
            .seek(SeekFrom::Start(start))
            .and_then(|_| self.file.read_exact(&mut line))
            .cannot("read", &self.path)?;
        Ok(line)
    }

    /// The positions of the results that pass the filter. Only a search reads the file.
    pub fn select(&mut self, filter: &ResultFilter) -> Result<Vec<usize>> {
        let wanted = |mark: &Mark| {
            mark.status().is_some_and(|status| filter.status.is_empty() || filter.status.contains(&status))
        };
        let positions = self.marks.iter().enumerate().filter(|(_, mark)| wanted(mark)).map(|(at, _)| at);
        let needle = filter.search.trim().to_lowercase();
        if needle.is_empty() {
            return Ok(positions.collect());
        }
        let mut reader = BufReader::with_capacity(READ_BUFFER, &self.file);
        reader.rewind().cannot("read", &self.path)?;
        let (mut found, mut line, mut at) = (Vec::new(), Vec::new(), 0);
        let search = Search::new(needle);
        for position in positions {
            reader.seek_relative((self.start_of(position) - at) as i64).cannot("read", &self.path)?;
            next_line(&mut reader, &mut line, &self.path)?;
            at = self.start_of(position + 1);
            if search.matches(&line) {
                found.push(position);
            }
        }
        Ok(found)
    }

    /// The first result with this id, key or name, and its position.
    pub fn find(&mut self, wanted: &str) -> Result<Option<(usize, TestResult)>> {
        // A key is `file#id@row`, of which only the file is sure to be written as one piece.
        let search = wanted.split('#').next().unwrap_or(wanted).to_owned();
        for position in self.select(&ResultFilter { search, ..ResultFilter::default() })? {
            let result = self.get(position)?;
            if result.id == wanted || result.name == wanted || result.key() == wanted {
                return Ok(Some((position, result)));
            }
        }
        Ok(None)
    }

    /// A summary with only the counts filled in.
    pub fn counts(&self) -> Summary {
        let mut summary = Summary::default();
        for (mark, status) in self.marks.iter().filter_map(|mark| Some((mark, mark.status()?))) {
            summary.total += u64::from(mark.counts());
            match status {
                _ if !mark.counts() => summary.setup_failures += u64::from(status.is_failure()),
                Status::Passed => summary.passed += 1,
                Status::Failed => summary.failed += 1,
                Status::Skipped => summary.skipped += 1,
                Status::Error => summary.errors += 1,
            }
        }
        summary
    }

    fn start_of(&self, position: usize) -> u64 {
        position.checked_sub(1).map_or(0, |previous| self.marks[previous].end())
    }
}

struct Search {
    needle: String,
    /// The needle as JSON writes it.
    escaped: String,
}

impl Search {
    fn new(needle: String) -> Self {
        let quoted = serde_json::Value::from(&*needle).to_string();
        let escaped = quoted[1..quoted.len() - 1].to_owned();
        Self { needle, escaped }
    }

    /// Most lines are turned down without parsing.
    fn matches(&self, line: &[u8]) -> bool {
        String::from_utf8_lossy(head_of(line)).to_lowercase().contains(&self.escaped)
            && names_in(line).is_some_and(|names| {
                [names.id, names.name, names.file]
                    .iter()
                    .any(|name| name.to_lowercase().contains(&self.needle))
            })
    }
}

/// The start of a line, which says what test it is of.
fn head_of(line: &[u8]) -> &[u8] {
    static END: LazyLock<Finder> = LazyLock::new(|| Finder::new(",\"startedAt\":"));
    &line[..END.find(line).unwrap_or(line.len())]
}

/// A data row with a column called `startedAt` cuts the head short, and then the whole line is read.
fn names_in(line: &[u8]) -> Option<TestResult> {
    serde_json::from_slice(&[head_of(line), b"}"].concat()).or_else(|_| serde_json::from_slice(line)).ok()
}

impl Run {
    /// Every result in order, in constant memory. The torn last line of a killed run is left out.
    pub fn stream(&self) -> Result<impl Iterator<Item = Result<TestResult>> + use<>> {
        let path = self.results_path();
        let mut reader = BufReader::with_capacity(READ_BUFFER, File::open(&path).cannot("read", &path)?);
        let may_be_torn = matches!(self.state, RunState::Running | RunState::Interrupted);
        let (mut line, mut position) = (Vec::new(), 0);
        Ok(std::iter::from_fn(move || {
            loop {
                position += 1;
                return match next_line(&mut reader, &mut line, &path) {
                    Ok(true) if line.trim_ascii().is_empty() => continue,
                    Ok(true) if line.ends_with(b"\n") || !may_be_torn => {
                        Some(parse(&line, &path, position - 1))
                    }
                    Ok(_) => None,
                    Err(error) => Some(Err(error)),
                };
            }
        }))
    }
}

fn next_line(reader: &mut impl BufRead, line: &mut Vec<u8>, path: &Path) -> Result<bool> {
    line.clear();
    Ok(reader.read_until(b'\n', line).cannot("read", path)? > 0)
}

fn parse(line: &[u8], path: &Path, position: usize) -> Result<TestResult> {
    serde_json::from_slice(line).map_err(|error| {
        Error::parse(format!("line {} of {} is not a result: {error}", position + 1, path.display()))
    })
}
