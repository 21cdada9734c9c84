//! Tells the formats that can be imported apart.

use indexmap::IndexMap;
use testpion_format::collection::{Collection, Item};
pub(crate) use testpion_format::definition::list;
use testpion_format::workspace::Environment;
use testpion_format::{Error, Result, Value, words, yaml};

use crate::conversion::{Conversion, Folder, NoFolder};
use crate::{bruno, curl, har, http_file, insomnia, postman, unsupported};

/// What can be imported, for a dialog or a message.
pub const FORMATS: &str = "Postman, Bruno, Insomnia, OpenAPI, AsyncAPI, HAR, curl and .http";

/// Each is asked in turn whether a source is its own. A definition is imported with its file, by `openapi`.
const IMPORTERS: [Importer; 7] =
    [CURL, bruno::IMPORTER, insomnia::IMPORTER, POSTMAN, HAR, OUR_OWN, http_file::IMPORTER];

/// One format.
pub(crate) struct Importer {
    pub is_own: fn(&Source) -> bool,
    pub read: fn(&Source, &mut Conversion) -> Result<Import>,
}

/// A text or a folder to import.
pub struct Source<'a> {
    /// Of the file or folder. Empty for pasted text.
    pub(crate) name: &'a str,
    pub(crate) text: &'a str,
    /// The text as a JSON or YAML map or list. Null for any other text.
    pub(crate) document: Value,
    /// The folder itself, or the one that the file is in.
    pub(crate) folder: &'a dyn Folder,
    pub(crate) is_folder: bool,
}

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
    /// Those that come with a collection.
    pub environments: Vec<Environment>,
    /// Files that requests and scripts need: where each goes in the workspace, and where it is in the source's folder.
    pub files: IndexMap<String, String>,
    /// What could not be carried over.
    pub notes: Vec<String>,
}

impl Imported {
    pub fn new(import: Import, notes: Vec<String>) -> Self {
        Self { import, environments: Vec::new(), files: IndexMap::new(), notes }
    }
}

/// Reads a text that stands alone.
pub fn read(text: &str) -> Result<Imported> {
    Source::file("", text, &NoFolder).read()
}

/// Whether a text names a version of OpenAPI or AsyncAPI at its top level.
pub fn is_definition(text: &str) -> bool {
    testpion_format::definition::is_definition(&Source::file("", text, &NoFolder).document)
}

impl<'a> Source<'a> {
    pub fn file(name: &'a str, text: &'a str, folder: &'a dyn Folder) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let parsed = if is_json(text) { serde_json::from_str(text).ok() } else { yaml::to_value(text).ok() };
        let document =
            parsed.filter(|value: &Value| value.is_object() || value.is_array()).unwrap_or_default();
        Self { name, text, document, folder, is_folder: false }
    }

    pub fn folder(name: &'a str, folder: &'a dyn Folder) -> Self {
        Self { name, text: "", document: Value::Null, folder, is_folder: true }
    }

    pub fn is_known(&self) -> bool {
        IMPORTERS.iter().any(|importer| (importer.is_own)(self))
    }

    pub fn read(&self) -> Result<Imported> {
        if !self.is_folder && self.text.trim().is_empty() {
            return Err(Error::parse("this is empty, so there is nothing to import"));
        }
        // Some of those resemble a format that we do read.
        if let Some(refusal) = unsupported::refusal(self)
            && !curl::is_command(self.text)
        {
            return Err(refusal);
        }
        let importer =
            IMPORTERS.iter().find(|importer| (importer.is_own)(self)).ok_or_else(|| self.unknown())?;
        let mut conversion = Conversion::default();
        let import = (importer.read)(self, &mut conversion)?;
        let Conversion { notes, environments, files } = conversion;
        Ok(Imported { import, environments, files, notes: notes.into_lines() })
    }

    /// What to call a collection that has no name of its own.
    pub(crate) fn stem(&self) -> &'a str {
        let stem = if self.is_folder {
            self.name
        } else {
            self.name.rsplit_once('.').map_or(self.name, |(stem, _)| stem)
        };
        if stem.is_empty() { "Imported" } else { stem }
    }

    fn unknown(&self) -> Error {
        if is_json(self.text)
            && let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(self.text)
        {
            return Error::parse(format!("this is not valid JSON: {error}"))
                .at(error.line() as u32, error.column() as u32);
        }
        if [".yaml", ".yml"].iter().any(|ending| self.name.ends_with(ending))
            && let Err(error) = yaml::parse(self.text)
        {
            return error;
        }
        if self.is_folder {
            return Error::parse("this folder holds no Bruno collection and no .http file")
                .hint("Name a file in it.");
        }
        Error::parse(format!("this is in none of the formats that can be imported: {FORMATS}"))
    }
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && !text.trim_start().starts_with("{{")
}

const CURL: Importer = Importer {
    is_own: |source| curl::is_command(source.text),
    read: |source, conversion| Ok(Import::Request(Box::new(curl::read(source.text, &mut conversion.notes)?))),
};

const POSTMAN: Importer = Importer {
    is_own: |source| {
        let document = unwrapped(&source.document);
        ["item", "values", "requests"].iter().any(|key| document[key].is_array())
            || (document["item"].is_object() && document["info"].is_object())
            || document[0]["key"].is_string()
    },
    read: |source, conversion| match unwrapped(&source.document) {
        document if document["item"].is_array() || document["item"].is_object() => {
            Ok(Import::Collection(Box::new(postman::read_collection(document, &mut conversion.notes)?)))
        }
        document if document["requests"].is_array() => {
            let upgraded = postman::upgrade(document);
            Ok(Import::Collection(Box::new(postman::read_collection(&upgraded, &mut conversion.notes)?)))
        }
        document if document["_postman_variable_scope"] == "globals" => {
            Ok(Import::Globals(postman::read_environment(document)))
        }
        document => Ok(Import::Environment(postman::read_environment(document))),
    },
};

/// Postman's web API wraps what it answers with.
fn unwrapped(document: &Value) -> &Value {
    ["collection", "environment"]
        .iter()
        .find_map(|key| document.get(key).filter(|inner| inner.is_object()))
        .unwrap_or(document)
}

const HAR: Importer = Importer {
    is_own: |source| source.document["log"]["entries"].is_array(),
    read: |source, conversion| {
        Ok(Import::Collection(Box::new(har::read(&source.document, &mut conversion.notes)?)))
    },
};

/// A collection's file from another workspace.
const OUR_OWN: Importer = Importer {
    is_own: |source| source.document["items"].is_array(),
    read: |source, _| {
        let mut collection: Collection = serde::Deserialize::deserialize(&source.document)
            .map_err(|error| Error::parse(format!("this collection cannot be read: {error}")))?;
        collection.complete_ids();
        Ok(Import::Collection(Box::new(collection)))
    },
};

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
pub(crate) fn text(value: &Value) -> String {
    testpion_format::lenient::into_text(value.clone())
}
