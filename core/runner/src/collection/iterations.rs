//! The passes through a collection: one for each data row, or as many as were asked for.

use std::sync::Arc;

use testpion_data::{Row, Rows};
use testpion_format::dataset::Dataset;
use testpion_format::result::RowRef;
use testpion_format::{Error, Result};

use super::CollectionRun;
use crate::earlier::RowKey;
use crate::load::rows::{self, off_thread};
use crate::run::Run;
use crate::variables::FileVariables;

/// One pass through a collection.
pub struct Iteration {
    /// From 0.
    pub index: u64,
    /// Exact whenever a script may read it.
    pub count: u64,
    pub row: Option<Arc<Row>>,
}

impl Iteration {
    /// The index that results carry. A single pass without data has none.
    pub fn row_index(&self) -> Option<u64> {
        (self.row.is_some() || self.count > 1).then_some(self.index)
    }

    pub fn row_key(&self) -> Option<RowKey> {
        let fingerprint = self.row.as_ref().map(|row| row.fingerprint).unwrap_or_default();
        Some(RowKey { index: self.row_index()?, fingerprint })
    }

    pub fn row_ref(&self) -> Option<RowRef> {
        let index = self.row_index()?;
        let own = self.row.as_ref().filter(|row| row.index == index);
        Some(RowRef {
            index,
            id: own.map_or_else(|| (index + 1).to_string(), |row| row.id.clone()),
            values: self.row.as_ref().map(|row| row.to_map()).unwrap_or_default(),
            from_dataset: false,
            fingerprint: self.row.as_ref().map(|row| row.fingerprint).unwrap_or_default(),
        })
    }
}

/// Yields the passes of a run, reading each data row only when its turn comes.
pub struct Iterations {
    asked: Option<u64>,
    count: u64,
    done: u64,
    /// Absent without data, and after the last row.
    rows: Option<Rows>,
    /// Iterations past the end of the data repeat its last row, as in Newman.
    last_row: Option<Arc<Row>>,
}

impl Iterations {
    pub async fn open(asked: &CollectionRun, run: &Run, variables: &FileVariables) -> Result<Self> {
        let mut iterations = Self {
            asked: asked.iterations,
            count: asked.iterations.unwrap_or(1),
            done: 0,
            rows: None,
            last_row: None,
        };
        let Some(data) = &run.plan.data else { return Ok(iterations) };
        let given = data
            .dataset
            .clone()
            .ok_or_else(|| Error::config("name the data file to run the collection with"))?;
        let dataset =
            Dataset { query: data.query.clone().or(given.query), limit: data.limit.or(given.limit), ..given };
        let open = || rows::open(run, &dataset, &run.plan.root, variables.clone());
        if asked.iterations.is_none() && asked.any_script_mentions("iterationCount") {
            let counted = open().await?;
            iterations.count = off_thread(move || Ok(counted.count() as u64)).await?;
        }
        iterations.rows = Some(open().await?);
        Ok(iterations)
    }

    pub async fn next(&mut self) -> Result<Option<Iteration>> {
        if self.asked == Some(self.done) {
            return Ok(None);
        }
        if let Some(mut rows) = self.rows.take() {
            match off_thread(move || Ok(rows.next().transpose()?.map(|row| (row, rows)))).await? {
                Some((row, rest)) => {
                    (self.last_row, self.rows) = (Some(Arc::new(row.as_in_newman())), Some(rest))
                }
                None if self.done == 0 => return Err(rows::none()),
                None => {}
            }
        }
        if self.asked.is_none() && self.rows.is_none() && self.done > 0 {
            return Ok(None);
        }
        self.done += 1;
        Ok(Some(Iteration { index: self.done - 1, count: self.count, row: self.last_row.clone() }))
    }
}
