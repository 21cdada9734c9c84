//! The first rows of a data file, before a run uses them.

use testpion_format::dataset::Dataset;
use testpion_format::{Map, Result};

use crate::Context;
use crate::files::PathInput;

const ROWS: usize = 5;

/// Masked, as a run's record would have them.
pub fn preview_data(context: &Context, PathInput { path }: PathInput) -> Result<Vec<Map>> {
    let masker = context.masker()?;
    let dataset = Dataset {
        path: Some(context.files()?.resolve(&path)?.to_string_lossy().into_owned()),
        ..Dataset::default()
    };
    let mut rows = Vec::new();
    for row in testpion_data::open(&dataset, &context.root())?.take(ROWS) {
        let mut values = row?.into_map();
        masker.map(&mut values);
        rows.push(values);
    }
    Ok(rows)
}
