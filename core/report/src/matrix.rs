//! A run in several environments, as a table of steps by environment.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use testpion_format::Map;
use testpion_format::result::{Status, TestResult};

use crate::display::shorten;

/// A matrix holds the first this many steps.
pub const LIMIT: usize = 10_000;
const PROBLEM_BYTES: usize = 300;

#[derive(Clone, Debug, Default)]
pub struct Matrix {
    environments: IndexSet<String>,
    steps: IndexMap<String, MatrixRow>,
    results: u64,
    is_cut: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct MatrixRow {
    pub name: String,
    pub file: String,
    /// In the order of [`Matrix::environments`]; absent where the step has no result.
    pub cells: Vec<Option<Cell>>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cell {
    pub position: u64,
    pub status: Status,
    pub http_status: Option<u16>,
    /// How a condition came out.
    pub branch: Option<bool>,
    pub duration_ms: f64,
    pub problem: Option<String>,
    /// What the step extracted or set.
    pub values: Map,
}

/// What is not the same in every environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Differences {
    pub status: bool,
    pub http_status: bool,
    pub branch: bool,
    pub values: Vec<String>,
}

impl Differences {
    pub fn any(&self) -> bool {
        *self != Self::default()
    }

    /// "result, status code, total".
    pub fn describe(&self) -> String {
        let kinds = [(self.status, "result"), (self.http_status, "status code"), (self.branch, "branch")];
        let kinds = kinds.into_iter().filter_map(|(differs, name)| differs.then_some(name));
        kinds.chain(self.values.iter().map(String::as_str)).collect::<Vec<_>>().join(", ")
    }
}

impl MatrixRow {
    pub fn differences(&self) -> Differences {
        let cells = || self.cells.iter().flatten();
        // A step that did not run has no response or values to compare.
        let ran = || cells().filter(|cell| cell.status != Status::Skipped);
        let names: IndexSet<&String> = ran().flat_map(|cell| cell.values.keys()).collect();
        Differences {
            status: varies(self.cells.iter().map(|cell| cell.as_ref().map(|cell| cell.status))),
            http_status: varies(ran().map(|cell| cell.http_status)),
            branch: varies(ran().map(|cell| cell.branch)),
            values: (names.into_iter())
                .filter(|name| varies(ran().map(|cell| cell.values.get(*name))))
                .cloned()
                .collect(),
        }
    }
}

fn varies<T: PartialEq>(mut values: impl Iterator<Item = T>) -> bool {
    values.next().is_some_and(|first| values.any(|value| value != first))
}

impl Matrix {
    /// Takes results of any run; those without an environment only count for positions.
    pub fn add(&mut self, result: &TestResult) {
        let position = self.results;
        self.results += 1;
        let Some(environment) = &result.environment else { return };
        let (column, is_new) = self.environments.insert_full(environment.clone());
        let columns = self.environments.len();
        if is_new {
            for row in self.steps.values_mut() {
                row.cells.resize(columns, None);
            }
        }
        let key = format!("{}{}", result.role.label().unwrap_or_default(), result.key());
        if self.steps.len() == LIMIT && !self.steps.contains_key(&key) {
            return self.is_cut = true;
        }
        let row = self.steps.entry(key).or_insert_with(|| {
            let name = match result.row.as_ref().filter(|row| !row.from_dataset) {
                Some(row) => format!("{} [{}]", result.name, row.id),
                None => result.name.clone(),
            };
            MatrixRow { name, file: result.file.clone(), cells: vec![None; columns] }
        });
        row.cells[column] = Some(Cell {
            position,
            status: result.status,
            http_status: result.response().map(|response| response.status),
            branch: result.metadata.condition,
            duration_ms: result.duration_ms,
            problem: result.problem().map(|problem| shorten(&problem, PROBLEM_BYTES).into_owned()),
            values: result.variables.clone(),
        });
    }

    pub fn environments(&self) -> impl ExactSizeIterator<Item = &str> {
        self.environments.iter().map(String::as_str)
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &MatrixRow> {
        self.steps.values()
    }

    pub fn row(&self, index: usize) -> Option<&MatrixRow> {
        self.steps.get_index(index).map(|(_, row)| row)
    }

    /// Whether the run has more steps than [`LIMIT`].
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }
}

/// `{environments, steps: [{name, file, cells, differences}], cut}`.
impl Serialize for Matrix {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Step<'a> {
            #[serde(flatten)]
            row: &'a MatrixRow,
            differences: Differences,
        }
        #[derive(Serialize)]
        struct Table<'a> {
            environments: &'a IndexSet<String>,
            steps: Vec<Step<'a>>,
            cut: bool,
        }
        let steps = self.rows().map(|row| Step { row, differences: row.differences() }).collect();
        Table { environments: &self.environments, steps, cut: self.is_cut }.serialize(serializer)
    }
}
