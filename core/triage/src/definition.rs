//! Finding a test in its file, and changing it there.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use testpion_authoring::edit::{self, Path};
use testpion_format::definition::list;
use testpion_format::file::TestFile;
use testpion_format::{Error, Result, Value, collection, yaml};

/// Where a test is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    /// Of a step in a test file, or of a saved request in a collection.
    pub id: String,
}

impl Place {
    pub fn is_saved_request(&self) -> bool {
        is_collection(&self.file)
    }
}

/// A test as it is written now.
#[derive(Clone, Debug)]
pub struct Definition {
    pub place: Place,
    /// The whole file.
    pub text: Arc<str>,
    /// The step or saved request, with its own keys only.
    pub written: Value,
    /// In the order that `CheckResult::index` counts. Those that come from `defaults` are shared
    /// with other steps, and are not here.
    pub checks: Vec<Value>,
    pub path: Path,
    pub(crate) check_paths: Vec<Path>,
}

const SCRIPT_KEYS: [&str; 3] = ["testScript", "test_script", "script"];

/// A test file or a collection, parsed once for all the tests that are looked up in it.
pub struct SourceFile {
    path: String,
    text: Arc<str>,
    root: Value,
    /// By id.
    tests: HashMap<String, Path>,
}

impl SourceFile {
    pub fn parse(path: &str, text: Arc<str>) -> Result<Self> {
        let root = yaml::to_value(&text).map_err(|error| error.in_file(path))?;
        let mut tests = HashMap::new();
        if is_collection(path) {
            find_items(&root, &Path::root(), &mut tests);
        } else {
            let steps = TestFile::load(&text, path)?.steps;
            let first = steps
                .first()
                .map(|step| edit::step_path(&text, path, &step.id))
                .transpose()?
                .unwrap_or_default();
            // The steps stand in the list that holds the first, unless the file is that one step.
            let list = first.0.split_last().map(|(_, list)| Path(list.to_vec()));
            let place = |index| list.as_ref().map_or(Path::root(), |list| list.index(index));
            tests.extend(steps.into_iter().enumerate().map(|(index, step)| (step.id, place(index))));
        }
        Ok(Self { path: path.to_owned(), text, root, tests })
    }

    pub fn find(&self, id: &str) -> Result<Definition> {
        let found = self.tests.get(id).and_then(|path| Some((path.find(&self.root)?.clone(), path.clone())));
        let (written, path) =
            found.ok_or_else(|| Error::not_found(format!("{} has no test {id}", self.path)))?;
        let lists = ["assertions", "checks", "evaluators"]
            .into_iter()
            .filter_map(|key| Some((key, written.get(key)?.as_array()?)));
        let located = |(key, list): (&str, &Vec<Value>)| -> Vec<_> {
            list.iter()
                .enumerate()
                .map(|(index, check)| (check.clone(), path.key(key).index(index)))
                .collect()
        };
        let (checks, check_paths) = lists.flat_map(located).unzip();
        let place = Place { file: self.path.clone(), id: id.to_owned() };
        Ok(Definition { place, text: Arc::clone(&self.text), written, checks, path, check_paths })
    }
}

impl Definition {
    pub fn find(place: &Place, text: Arc<str>) -> Result<Self> {
        SourceFile::parse(&place.file, text)?.find(&place.id)
    }

    /// The test script's key and code.
    pub fn script(&self) -> Option<(&'static str, &str)> {
        SCRIPT_KEYS.into_iter().find_map(|key| Some((key, self.written.get(key)?.as_str()?)))
    }

    /// A value of the request, which a step may write at its top or under `request`, with its keys.
    pub(crate) fn request_value(&self, key: &str) -> Option<(Vec<String>, &Value)> {
        match self.written.get("request").and_then(|request| request.get(key)) {
            Some(value) => Some((vec!["request".into(), key.into()], value)),
            None => Some((vec![key.into()], self.written.get(key)?)),
        }
    }
}

pub fn is_collection(path: &str) -> bool {
    path.strip_prefix(collection::FOLDER).is_some_and(|rest| rest.starts_with('/'))
}

fn find_items(parent: &Value, path: &Path, found: &mut HashMap<String, Path>) {
    for (index, item) in list(&parent["items"]).iter().enumerate() {
        let path = path.key("items").index(index);
        find_items(item, &path, found);
        found.extend(item["id"].as_str().map(|id| (id.to_owned(), path)));
    }
}
