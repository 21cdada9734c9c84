//! A run's record as a view sees it. A frame says what it wants, and a job reads just that from disk.
//!
//! Nothing is read for a view that is not drawn, and the run itself never waits for one.

mod digest;
mod reader;

use std::ops::Range;
use std::sync::Arc;

use testpion_format::result::{Status, TestResult};
use testpion_format::{Error, Result};
use testpion_kit::{Tone, method_tone};
use testpion_ops::facade::store::runs::Run;
use testpion_report::display::{duration, remarks, title};
use testpion_report::grid::SortKey;
use testpion_report::{Filter, breakdown::Counts};

pub(super) use self::digest::{Environments, Figures, GridPage};
use self::reader::Reader;
use crate::{Pending, Shell};

/// The rows that are read on each side of the visible ones, so that scrolling finds them there.
const MARGIN: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Wanted {
    pub filter: Filter,
    /// Among the results that pass the filter.
    pub lines: Span,
    pub pick: Option<Pick>,
    pub figure: Option<Figure>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Pick {
    Position(usize),
    /// A test's key, id or name.
    Test(String),
    /// The first failure or else, once the run is over, the first result.
    Telling,
}

/// What takes a pass over the whole run.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Figure {
    Charts,
    Timeline,
    Environments,
    Grid(GridOrder, Span),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct GridOrder {
    pub words: String,
    pub key: SortKey,
    pub descending: bool,
}

/// The part of a list to read.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Span {
    rows: Range<usize>,
    /// The list keeps its end in view, so the last rows are wanted however many come.
    follows: bool,
}

impl Default for Span {
    fn default() -> Self {
        Self { rows: 0..2 * MARGIN, follows: false }
    }
}

impl Span {
    /// Moves in whole steps, so that most frames of a scroll ask for nothing new.
    pub fn around(visible: Range<usize>, follows: bool) -> Self {
        let (start, end) = (visible.start / MARGIN * MARGIN, visible.end.next_multiple_of(MARGIN));
        if follows {
            Self { rows: 0..visible.len().next_multiple_of(MARGIN) + MARGIN, follows }
        } else {
            Self { rows: start.saturating_sub(MARGIN)..end + MARGIN, follows }
        }
    }

    fn within(&self, total: usize) -> Range<usize> {
        if self.follows {
            total.saturating_sub(self.rows.len())..total
        } else {
            self.rows.start.min(total)..self.rows.end.min(total)
        }
    }
}

/// Consecutive rows of a list that has `total`.
#[derive(Clone)]
pub(super) struct Page<T> {
    pub total: usize,
    start: usize,
    rows: Vec<T>,
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self { total: 0, start: 0, rows: Vec::new() }
    }
}

impl<T> Page<T> {
    fn read(total: usize, span: &Span, row: impl FnMut(usize) -> T) -> Self {
        let rows = span.within(total);
        Self { total, start: rows.start, rows: rows.map(row).collect() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.rows.iter()
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        self.rows.get(index.checked_sub(self.start)?)
    }
}

/// What a result's line in the list shows.
pub(super) struct Line {
    pub position: usize,
    pub status: Status,
    pub title: String,
    pub tag: (String, Tone),
    /// Why it did not pass, or else where it is from.
    pub detail: String,
    pub remarks: String,
    pub time: String,
}

impl Line {
    fn of(position: usize, result: Result<TestResult>) -> Self {
        let result = result.unwrap_or_else(unreadable);
        let problem = if result.status == Status::Passed { None } else { result.problem() };
        let problem = problem.as_deref().map(testpion_kit::text::without_backticks);
        Self {
            position,
            status: result.status,
            title: title(&result).into_owned(),
            tag: tag(&result),
            detail: problem.unwrap_or_else(|| origin(&result).to_owned()),
            remarks: remarks(&result).join(" · "),
            time: if result.status == Status::Skipped { String::new() } else { duration(result.duration_ms) },
        }
    }
}

/// The requests of a collection share one file, so their URL says more.
fn origin(result: &TestResult) -> &str {
    let exchange =
        if crate::views::result::is_in_test_file(result) { None } else { result.exchange.as_ref() };
    exchange.map_or(&result.file, |exchange| &exchange.request.url)
}

/// The HTTP method or else the step's type.
fn tag(result: &TestResult) -> (String, Tone) {
    let method =
        if result.kind == "http" { result.exchange.as_ref().map(|it| &it.request.method) } else { None };
    let word = method.unwrap_or(&result.kind).to_uppercase();
    let tone = if method.is_some() { method_tone(&word) } else { Tone::Neutral };
    (word, tone)
}

/// A damaged line keeps its place in the run, and says what is wrong with it.
fn unreadable(error: Error) -> TestResult {
    let name = "Unreadable result".to_owned();
    TestResult { name, status: Status::Error, error: Some(error), ..TestResult::default() }
}

#[derive(Clone)]
pub(super) struct Picked {
    pub by: Pick,
    pub position: usize,
    pub result: Arc<TestResult>,
}

pub(super) struct Snapshot {
    /// With a summary of the counts so far, if it has not finished.
    pub run: Run,
    pub lines: Page<Arc<Line>>,
    /// How much of the run the filter has seen, while that is not all.
    pub searched: Option<f32>,
    pub picked: Option<Picked>,
    pub figures: Figures,
    /// Asking again for the same would give more.
    is_moving: bool,
}

impl Snapshot {
    pub fn counts(&self) -> Counts {
        self.run.summary.as_ref().map(Counts::from).unwrap_or_default()
    }
}

pub(super) struct Record {
    pub run_id: String,
    pub snapshot: Option<Arc<Snapshot>>,
    pub error: Option<Error>,
    /// Away while a job has it.
    reader: Option<Box<Reader>>,
    reading: Option<Pending<(Box<Reader>, Snapshot)>>,
    asked: Option<Wanted>,
}

impl Record {
    pub fn new(run_id: String) -> Self {
        Self { run_id, snapshot: None, error: None, reader: None, reading: None, asked: None }
    }

    /// Takes in what a job has read. Returns whether there was any.
    pub fn receive(&mut self) -> bool {
        match Pending::finish(&mut self.reading) {
            Some(Ok((reader, snapshot))) => {
                (self.reader, self.snapshot) = (Some(reader), Some(snapshot.into()))
            }
            Some(Err(error)) => self.error = Some(error),
            None => return false,
        }
        true
    }

    pub fn ask(&mut self, wanted: &Wanted, shell: &mut Shell) {
        let is_new = self.asked.as_ref() != Some(wanted);
        if let Some(reading) = &self.reading {
            // A cancelled reader hands over what it has, which makes way for the new wish.
            return if is_new {
                reading.job.cancel()
            };
        }
        if self.error.is_some() || !(is_new || self.snapshot.as_ref().is_some_and(|it| it.is_moving)) {
            return;
        }
        self.asked = Some(wanted.clone());
        let (reader, run_id, wanted) = (self.reader.take(), self.run_id.clone(), wanted.clone());
        self.reading = Some(shell.load(move |context| {
            let mut reader = match reader {
                Some(reader) => reader,
                None => Box::new(Reader::open(context.runs().get(&run_id)?)?),
            };
            let snapshot = reader.read(&wanted, is_new, &context.cancel)?;
            Ok((reader, snapshot))
        }));
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        // Freeing a million rows takes longer than a frame.
        if let Some(reader) = self.reader.take() {
            std::thread::spawn(move || drop(reader));
        }
    }
}
