//! One row, and how its cells read in requests and in code.

use std::collections::HashSet;
use std::sync::Arc;

use testpion_format::{Error, Fingerprint, Map, Result, Value, template};

/// The names of a table's columns, which its rows share.
#[derive(Clone, Debug, PartialEq)]
pub struct Columns(Arc<[String]>);

impl Columns {
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let name = |(index, name): (usize, &str)| match name.trim() {
            "" => format!("column{}", index + 1),
            name => name.to_owned(),
        };
        let names: Arc<[String]> =
            names.into_iter().enumerate().map(|(index, given)| name((index, given.as_ref()))).collect();
        let mut seen = HashSet::new();
        match names.iter().find(|name| !seen.insert(name.as_str())) {
            Some(twice) => Err(Error::parse(format!("two columns are named `{twice}`"))
                .hint("give each column a name of its own")),
            None => Ok(Self(names.clone())),
        }
    }

    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// A row of text. Cells that are missing at its end are empty.
    pub fn cells<T: Into<String> + AsRef<str>>(&self, mut cells: impl Iterator<Item = T>) -> Result<Record> {
        let mut values = Vec::with_capacity(self.0.len());
        values.extend(cells.by_ref().take(self.0.len()).map(|cell| Value::String(cell.into())));
        values.resize(self.0.len(), Value::String(String::new()));
        match cells.find(|cell| !cell.as_ref().trim().is_empty()) {
            Some(_) => {
                Err(Error::parse(format!("this row has more cells than the header's {}", self.0.len())))
            }
            None => Ok(Record::Table { columns: self.clone(), values, text: true, quoted: Vec::new() }),
        }
    }

    pub fn values(&self, values: Vec<Value>) -> Record {
        Record::Table { columns: self.clone(), values, text: false, quoted: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    Table {
        columns: Columns,
        values: Vec<Value>,
        /// The source knows only text.
        text: bool,
        /// For each cell that a CSV line had, whether it stood in quotes.
        quoted: Vec<bool>,
    },
    Object(Map),
}

impl Record {
    pub(crate) fn with_quoted(mut self, cells: impl Iterator<Item = bool>) -> Self {
        if let Self::Table { quoted, .. } = &mut self {
            quoted.extend(cells);
        }
        self
    }
}

impl From<Value> for Record {
    fn from(value: Value) -> Self {
        match value {
            Value::Object(fields) => Self::Object(fields),
            other => Self::Object(Map::from_iter([("input".to_owned(), other)])),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The place in the source, from 0, whatever the `offset`.
    pub index: u64,
    /// The id field's value, else the row's number from 1.
    pub id: String,
    /// Known only for the rows of [`crate::Rows::fingerprinted`].
    pub fingerprint: Fingerprint,
    record: Record,
    quotes_make_text: bool,
}

impl Row {
    pub(crate) fn new(record: Record, index: u64, id_field: &str) -> Self {
        let mut row = Self {
            index,
            id: String::new(),
            fingerprint: Fingerprint::default(),
            record,
            quotes_make_text: false,
        };
        let given = row.get(id_field).or_else(|| row.get_in_any_case(id_field));
        let given =
            given.filter(|id| !id.is_null()).map(template::display).filter(|id| !id.trim().is_empty());
        row.id = given.map_or_else(|| (index + 1).to_string(), |id| id.trim().to_owned());
        row
    }

    /// The field as a request sees it: a cell is the text as typed.
    pub fn get(&self, name: &str) -> Option<&Value> {
        match &self.record {
            Record::Table { columns, values, .. } => {
                values.get(columns.0.iter().position(|column| column == name)?)
            }
            Record::Object(fields) => fields.get(name),
        }
    }

    /// The one field that has this name in some letter case, since people retype a table's header.
    pub fn get_in_any_case(&self, name: &str) -> Option<&Value> {
        let mut alike = self.names().filter(|field| field.eq_ignore_ascii_case(name));
        let (Some(only), None) = (alike.next(), alike.next()) else { return None };
        self.get(only)
    }

    /// The field as code sees it, only where that differs from [`Self::get`].
    pub fn typed(&self, name: &str) -> Option<Value> {
        let has_types = self.is_text() && !(self.quotes_make_text && self.is_quoted(name));
        has_types.then(|| typed_cell(self.get(name)?.as_str()?))?
    }

    /// The row as Newman reads CSV: a quoted cell is text in code too, the others lose the spaces around
    /// them, and those that a short line lacks are not set.
    pub fn as_in_newman(mut self) -> Self {
        if let Record::Table { values, quoted, text: true, .. } = &mut self.record {
            if !quoted.is_empty() {
                values.truncate(quoted.len());
            }
            for (index, value) in values.iter_mut().enumerate() {
                if let Value::String(cell) = value
                    && cell.trim().len() != cell.len()
                    && quoted.get(index) == Some(&false)
                {
                    *cell = cell.trim().to_owned();
                }
            }
        }
        Self { quotes_make_text: true, ..self }
    }

    fn is_quoted(&self, name: &str) -> bool {
        matches!(&self.record, Record::Table { columns, quoted, .. }
            if quoted.iter().zip(columns.names()).any(|(is_quoted, column)| *is_quoted && column == name))
    }

    /// The field where a list or map is needed: a cell is read as JSON if it can be.
    pub fn structured(&self, name: &str) -> Option<Value> {
        let value = self.get(name)?;
        let cell = value.as_str().filter(|text| self.is_text() && text.trim_start().starts_with(['[', '{']));
        Some(cell.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone()))
    }

    /// Whether the row is from CSV, TSV or Markdown.
    pub fn is_text(&self) -> bool {
        matches!(self.record, Record::Table { text: true, .. })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let (columns, fields) = match &self.record {
            Record::Table { columns, .. } => (columns.names(), None),
            Record::Object(fields) => (&[][..], Some(fields.keys())),
        };
        columns.iter().chain(fields.into_iter().flatten()).map(String::as_str)
    }

    pub(crate) fn take_fingerprint(&mut self, is_secret: &dyn Fn(&str) -> bool) {
        self.fingerprint = match &self.record {
            Record::Table { columns, values, .. } => {
                Fingerprint::of(columns.0.iter().zip(values).filter(|(name, _)| !is_secret(name)))
            }
            Record::Object(fields) => Fingerprint::of(fields.iter().filter(|(name, _)| !is_secret(name))),
        };
    }

    pub fn to_map(&self) -> Map {
        self.clone().into_map()
    }

    pub fn into_map(self) -> Map {
        match self.record {
            Record::Table { columns, values, .. } => columns.0.iter().cloned().zip(values).collect(),
            Record::Object(fields) => fields,
        }
    }
}

/// The number or boolean that JavaScript would write back as exactly this text.
pub fn typed_cell(text: &str) -> Option<Value> {
    if let Ok(flag) = text.parse::<bool>() {
        return Some(flag.into());
    }
    let number = text.parse::<f64>().ok()?;
    // Outside this range JavaScript writes an exponent.
    let plain = text == "0" || (1e-6..1e21).contains(&number.abs());
    (plain && number.to_string() == text).then(|| text.parse().ok().map(Value::Number))?
}
