//! Data rows, streamed from files and databases. All of it blocks.

mod delimited;
mod json;
mod markdown;
mod quotes;
mod row;
mod source;
mod sql;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use row::{Row, typed_cell};
pub use source::decoded;
pub use sql::address;
use testpion_format::dataset::{DataFormat, Dataset};
use testpion_format::{Error, ErrorKind, Result};

use crate::row::Record;
use crate::source::{Records, Source};

/// The rows of a dataset, whose `path` is relative to `base`.
///
/// The first row is read at once, so that a missing file or a bad query is an error here.
pub fn open(dataset: &Dataset, base: &Path) -> Result<Rows> {
    if let Some(records) = dataset.records.clone() {
        return Rows::new(dataset, "", Box::new(records.into_iter().map(|value| Ok(Record::from(value)))));
    }
    if let Some(address) = address(dataset) {
        return Rows::new(dataset, "", sql::query_server(address, dataset)?);
    }
    match (&dataset.path, &dataset.url) {
        (Some(path), _) => read(dataset, path, Source::File(base.join(path))),
        (None, Some(_)) => {
            Err(Error::new(ErrorKind::Unsupported, "a dataset's `url` cannot be used here: give a `path`"))
        }
        (None, None) => Err(Error::config("a dataset needs a `path`, a `url`, `records` or a `connection`")),
    }
}

/// The rows in what was downloaded from a dataset's `url`.
pub fn from_bytes(dataset: &Dataset, bytes: Vec<u8>) -> Result<Rows> {
    // The query may hold a key, and hides the extension.
    let url = dataset.url.as_deref().and_then(|url| url.split(['?', '#']).next()).unwrap_or_default();
    read(dataset, url.rsplit('/').next().unwrap_or(url), Source::Bytes(bytes.into()))
}

fn read(dataset: &Dataset, name: &str, source: Source) -> Result<Rows> {
    let records =
        dataset.format.map_or_else(|| format_of(name), Ok).and_then(|format| match (format, &source) {
            (DataFormat::Sqlite, Source::File(path)) => sql::query_file(path, dataset),
            (DataFormat::Sqlite, _) => Err(Error::config("an SQLite database must be a file")),
            _ if dataset.query.is_some() => {
                Err(Error::config("a `query` needs a database, and this is a text file"))
            }
            (DataFormat::Csv, _) => delimited::records(&source, b','),
            (DataFormat::Tsv, _) => delimited::records(&source, b'\t'),
            (DataFormat::Json, _) => json::document(source, dataset.records_path.as_deref()),
            (DataFormat::Jsonl, _) => json::lines(&source),
            (DataFormat::Markdown, _) => markdown::records(&source),
        });
    Rows::new(dataset, name, records.map_err(|error| error.in_file(name))?)
}

fn format_of(name: &str) -> Result<DataFormat> {
    let extension = Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    Ok(match extension.as_str() {
        "csv" | "txt" => DataFormat::Csv,
        "tsv" | "tab" => DataFormat::Tsv,
        "json" => DataFormat::Json,
        "jsonl" | "ndjson" => DataFormat::Jsonl,
        "md" | "markdown" => DataFormat::Markdown,
        "sqlite" | "sqlite3" | "db" => DataFormat::Sqlite,
        "xlsx" | "xls" | "ods" | "numbers" => {
            return Err(Error::new(ErrorKind::Unsupported, "a workbook cannot be read")
                .hint("save the sheet as CSV UTF-8"));
        }
        _ => {
            let hint = "set `format` to csv, tsv, json, jsonl, markdown or sqlite";
            return Err(Error::config("the name does not say what format the data has").hint(hint));
        }
    })
}

/// Ends after its first error.
pub struct Rows {
    records: Records,
    first: Option<Row>,
    file: String,
    id_field: Option<String>,
    next_index: u64,
    left: u64,
    is_secret: Option<NameTest>,
}

type NameTest = Box<dyn Fn(&str) -> bool + Send>;

impl Rows {
    fn new(dataset: &Dataset, file: &str, records: Records) -> Result<Self> {
        let (file, id_field) = (file.to_owned(), dataset.id_field.clone());
        let mut rows =
            Self { records, first: None, file, id_field, next_index: 0, left: u64::MAX, is_secret: None };
        rows.by_ref().take(dataset.offset.unwrap_or(0) as usize).try_for_each(|row| row.map(drop))?;
        rows.left = dataset.limit.unwrap_or(u64::MAX);
        rows.first = rows.next().transpose()?;
        if let (Some(field), Some(row)) = (&rows.id_field, &rows.first)
            && !row.names().any(|name| name.eq_ignore_ascii_case(field))
        {
            let names = row.names().collect::<Vec<_>>().join(", ");
            return Err(rows
                .located(Error::config(format!("the idField `{field}` is not among the fields: {names}"))));
        }
        Ok(rows)
    }

    /// Gives each row a fingerprint. It leaves out secret fields, which could be guessed from it.
    pub fn fingerprinted(mut self, is_secret: impl Fn(&str) -> bool + Send + 'static) -> Self {
        if let Some(first) = &mut self.first {
            first.take_fingerprint(&is_secret);
        }
        Self { is_secret: Some(Box::new(is_secret)), ..self }
    }

    fn located(&self, error: Error) -> Error {
        if self.file.is_empty() { error } else { error.in_file(&self.file) }
    }
}

impl Iterator for Rows {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(first) = self.first.take() {
            return Some(Ok(first));
        }
        self.left = self.left.checked_sub(1)?;
        match self.records.next()? {
            Ok(record) => {
                self.next_index += 1;
                let mut row = Row::new(record, self.next_index - 1, self.id_field.as_deref().unwrap_or("id"));
                if let Some(is_secret) = &self.is_secret {
                    row.take_fingerprint(is_secret);
                }
                Some(Ok(row))
            }
            Err(error) => {
                self.left = 0;
                Some(Err(self.located(error)))
            }
        }
    }
}
