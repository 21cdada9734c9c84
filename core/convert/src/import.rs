//! Tells the formats that can be imported apart.

use indexmap::IndexMap;
use testpion_format::collection::{Collection, Item};
use testpion_format::workspace::Environment;
use testpion_format::{Error, ErrorKind, Result, Value, words};

use crate::{curl, har, postman};

#[derive(Debug)]
pub enum Import {
    Collection(Box<Collection>),
    Environment(Environment),
    /// Postman's globals, which are the workspace's variables here.
    Globals(Environment),
    Request(Box<Item>),
}

#[derive(Debug)]
pub struct Imported {
    pub import: Import,
    /// What could not be carried over.
    pub notes: Vec<String>,
}

/// Reads a Postman collection, environment or globals file, a HAR file or a curl command.
pub fn read(text: &str) -> Result<Imported> {
    let text = text.trim_start_matches('\u{feff}');
    let mut notes = Notes::default();
    let import = if curl::is_command(text) {
        Import::Request(Box::new(curl::read(text, &mut notes)?))
    } else if text.trim_start().starts_with(['{', '[']) {
        let document = serde_json::from_str(text).map_err(|error| {
            Error::parse(format!("this is not valid JSON: {error}"))
                .at(error.line() as u32, error.column() as u32)
        })?;
        from_json(&document, &mut notes)?
    } else {
        return Err(unknown());
    };
    Ok(Imported { import, notes: notes.into_lines() })
}

fn from_json(document: &Value, notes: &mut Notes) -> Result<Import> {
    // Postman's web API wraps what it answers with.
    let document = ["collection", "environment"]
        .iter()
        .find_map(|key| document.get(key).filter(|inner| inner.is_object()))
        .unwrap_or(document);
    if document["item"].is_array() {
        Ok(Import::Collection(Box::new(postman::read_collection(document, notes)?)))
    } else if document["values"].is_array() && document["_postman_variable_scope"] == "globals" {
        Ok(Import::Globals(postman::read_environment(document)))
    } else if document["values"].is_array() || document[0]["key"].is_string() {
        Ok(Import::Environment(postman::read_environment(document)))
    } else if document["log"]["entries"].is_array() {
        Ok(Import::Collection(Box::new(har::read(document, notes)?)))
    } else if document["items"].is_array() {
        let mut collection: Collection = serde::Deserialize::deserialize(document)
            .map_err(|error| Error::parse(format!("this collection cannot be read: {error}")))?;
        collection.complete_ids();
        Ok(Import::Collection(Box::new(collection)))
    } else if document["requests"].is_array() {
        let error = Error::new(ErrorKind::Unsupported, "Postman's collection format 1 is not supported");
        Err(error.hint("export the collection again as version 2.1"))
    } else {
        Err(unknown())
    }
}

fn unknown() -> Error {
    Error::parse("this is not a Postman collection or environment, a HAR file or a curl command")
}

/// What a conversion left out: each cause once, with the places that it concerns.
#[derive(Debug, Default)]
pub struct Notes(IndexMap<String, Vec<String>>);

impl Notes {
    /// `place` may be empty.
    pub fn add(&mut self, place: &str, cause: impl Into<String>) {
        self.0.entry(cause.into()).or_default().extend((!place.is_empty()).then(|| place.to_owned()));
    }

    pub fn into_lines(self) -> Vec<String> {
        const SHOWN: usize = 5;
        let line = |(cause, places): (String, Vec<String>)| match places.len() {
            0 => cause,
            1..=SHOWN => format!("{cause}: {}", places.join(", ")),
            all => format!(
                "{cause}: {} and {}",
                places[..SHOWN].join(", "),
                words::count((all - SHOWN) as u64, "other")
            ),
        };
        self.0.into_iter().map(line).collect()
    }
}

/// The items of what should be a list.
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn text(value: &Value) -> String {
    testpion_format::lenient::into_text(value.clone())
}
