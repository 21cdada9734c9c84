//! A run with data, as one line for each data row.

use std::cmp::Ordering;
use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use testpion_format::Map;
use testpion_format::result::{Skip, Status, TestResult};

use crate::breakdown::Counts;
use crate::display::{plain, shorten};
use crate::filter::{Facet, has_words};

const COLUMNS: usize = 26;
const CELL_BYTES: usize = 120;
/// Starts each cell in a row's text. A letter for the column follows it.
const CELL_START: char = '\u{1f}';

#[derive(Clone, Debug)]
pub struct RowGrid {
    /// The data's fields, then the values that steps extracted or set, each with its longest cell.
    columns: IndexMap<String, usize>,
    rows: Vec<Row>,
    /// Each environment, and each step with a dataset of its own, counts its rows from 0.
    sources: IndexSet<(Option<String>, Option<String>)>,
    places: HashMap<(u32, u32), u32>,
    results: u64,
    limit: usize,
    is_cut: bool,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub index: u64,
    /// That of its first failure; else passed when any step passed, unless the run stopped within it.
    pub status: Status,
    is_stopped: bool,
    /// The sum over its steps.
    pub duration_ms: f32,
    /// Of its first failure, or else of its first result.
    pub position: u64,
    /// The position of its first result.
    first: u64,
    pub failure: Option<Box<RowFailure>>,
    /// The id and then the cells, in one allocation so that a million rows stay small.
    text: Box<str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowFailure {
    pub step: Box<str>,
    pub problem: Box<str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SortKey {
    #[default]
    Row,
    Status,
    Time,
    Failure,
    Column(usize),
}

impl Row {
    pub fn id(&self) -> &str {
        self.text.split(CELL_START).next().unwrap_or_default()
    }

    /// What narrows a run to the steps of this row.
    pub fn facet(&self) -> Facet {
        Facet::DataRow { index: self.index, id: self.id().to_owned(), first: self.first }
    }

    /// The latest value in a column; empty when the row has none.
    pub fn cell(&self, column: usize) -> &str {
        let (_, cells) = self.text.split_once(CELL_START).unwrap_or_default();
        cells.rsplit(CELL_START).find_map(|cell| cell.strip_prefix(letter(column))).unwrap_or_default()
    }

    fn has_words(&self, words: &str) -> bool {
        let mut text = format!("{} {}", self.status, self.id());
        let cells = self.text.split(CELL_START).skip(1).filter_map(|cell| cell.get(1..));
        let failure = self.failure.iter().flat_map(|failure| [&*failure.step, &*failure.problem]);
        text.extend(cells.chain(failure).flat_map(|part| [" ", part]));
        has_words(&text, words)
    }

    fn rank(&self, key: SortKey) -> Rank<'_> {
        match key {
            SortKey::Row => Rank::Number(self.index as f64),
            SortKey::Status if self.status.is_failure() => Rank::Number(0.0),
            SortKey::Status => Rank::Number(if self.status == Status::Passed { 2.0 } else { 1.0 }),
            SortKey::Time => Rank::Number(self.duration_ms.into()),
            SortKey::Failure => self.failure.as_ref().map_or(Rank::Nothing, |it| Rank::Text(&it.step)),
            SortKey::Column(column) => {
                let cell = self.cell(column);
                cell.parse()
                    .ok()
                    .filter(|number: &f64| number.is_finite())
                    .map_or(Rank::Text(cell), Rank::Number)
            }
        }
    }
}

/// What a row is sorted by. No number here is NaN, so any two have an order.
#[derive(PartialEq, PartialOrd)]
enum Rank<'a> {
    Number(f64),
    Text(&'a str),
    Nothing,
}

fn letter(column: usize) -> char {
    char::from(b'a' + column.min(COLUMNS) as u8)
}

impl Default for RowGrid {
    fn default() -> Self {
        Self::with_limit(1_000_000)
    }
}

impl RowGrid {
    /// A grid of the first `limit` rows.
    pub fn with_limit(limit: usize) -> Self {
        let (columns, rows, sources, places) = Default::default();
        Self { columns, rows, sources, places, results: 0, limit, is_cut: false }
    }

    pub fn add(&mut self, result: &TestResult) {
        let position = self.results;
        self.results += 1;
        let Some(data) = &result.row else { return };
        let own_step = data.from_dataset.then(|| format!("{}#{}", result.file, result.step_id()));
        let (source, _) = self.sources.insert_full((result.environment.clone(), own_step));
        let key = (source as u32, data.index as u32);
        let place = match self.places.get(&key) {
            Some(place) => *place as usize,
            None if self.rows.len() >= self.limit => return self.is_cut = true,
            None => {
                // A dataset's row has one result, so it is never looked up again.
                if !data.from_dataset {
                    self.places.insert(key, self.rows.len() as u32);
                }
                let text = data.id.replace(CELL_START, " ").into();
                let status = Status::Skipped;
                self.rows.push(Row {
                    index: data.index,
                    status,
                    is_stopped: false,
                    duration_ms: 0.0,
                    position,
                    first: position,
                    failure: None,
                    text,
                });
                self.rows.len() - 1
            }
        };
        let row = &mut self.rows[place];
        row.duration_ms += result.duration_ms as f32;
        if row.failure.is_none() && result.status != Status::Skipped {
            row.status = result.status;
            if result.status.is_failure() {
                let problem = shorten(&result.problem().unwrap_or_default(), CELL_BYTES).into();
                row.failure = Some(Box::new(RowFailure { step: result.name.as_str().into(), problem }));
                row.position = position;
            }
        }
        row.is_stopped |= result.metadata.skip == Some(Skip::Stopped);
        if row.is_stopped && row.failure.is_none() {
            row.status = Status::Skipped;
        }
        let mut text = String::from(std::mem::take(&mut row.text));
        if let Some(environment) = &result.environment {
            add_cell(&mut self.columns, &mut text, "environment", environment);
        }
        for (name, value) in [&data.values, &result.variables].into_iter().flat_map(Map::iter) {
            let value = plain(value);
            if (name.as_str(), &*value) != ("id", &data.id) {
                add_cell(&mut self.columns, &mut text, name, &value);
            }
        }
        row.text = text.into();
    }

    pub fn columns(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.keys().map(String::as_str)
    }

    /// For each column, the bytes of its name or of its longest cell.
    pub fn column_lengths(&self) -> impl Iterator<Item = usize> {
        self.columns.values().copied()
    }

    /// In the order in which they gave their first result.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Whether the run has more rows than the limit.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for row in &self.rows {
            counts.add(row.status);
        }
        counts
    }

    /// Places in [`RowGrid::rows`] of the rows that hold all `words`, sorted.
    pub fn arrange(&self, words: &str, key: SortKey, descending: bool) -> Vec<u32> {
        let row = |place: &u32| &self.rows[*place as usize];
        let is_shown = |place: &u32| words.is_empty() || row(place).has_words(words);
        let mut ranked = Vec::with_capacity(self.rows.len());
        let shown = (0..self.rows.len() as u32).filter(is_shown);
        ranked.extend(shown.map(|place| (row(&place).rank(key), place)));
        ranked.sort_unstable_by(|(left, a), (right, b)| {
            let order = left.partial_cmp(right).unwrap_or(Ordering::Equal);
            if descending { order.reverse() } else { order }
                .then_with(|| (row(a).index, a).cmp(&(row(b).index, b)))
        });
        ranked.iter().map(|(_, place)| *place).collect()
    }
}

fn add_cell(columns: &mut IndexMap<String, usize>, text: &mut String, name: &str, value: &str) {
    let column = match columns.get_index_of(name) {
        Some(column) => column,
        None if columns.len() < COLUMNS => columns.insert_full(name.to_owned(), name.len()).0,
        None => return,
    };
    columns[column] = columns[column].max(value.len());
    text.extend([CELL_START, letter(column)]);
    text.extend(shorten(value, CELL_BYTES).chars().map(|c| if c.is_control() { ' ' } else { c }));
}
