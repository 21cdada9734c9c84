//! Finds what is wrong in a definition as it is written, and where.
//!
//! The walk reaches each object once and checks its keys. The rules then note findings at values, and only
//! the values that were noted are looked for in the text.

mod access;
mod examples;
pub mod fix;
mod grammar;
mod linter;
mod operations;
mod patch;
mod places;
pub mod report;
mod rule;
mod schemas;
#[cfg(test)]
mod tests;
mod walk;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use grammar::Version;
use linter::{Linter, Noted, address};
pub use patch::Patch;
pub use rule::{Rule, RuleDescription, Severity};
use serde::Serialize;
use testpion_format::definition::{Definition, FILES_KEY};
use testpion_format::{Error, ErrorKind, Result, yaml};
use testpion_openapi::Api;

/// Looking for what a name was meant to be reads all its neighbours, so it stops after this many findings.
const MOST_SUGGESTIONS: usize = 500;
/// Up to this size, JSON is also read as YAML, which refuses a key that is written twice.
const STRICT_JSON_BYTES: usize = 2 << 20;

/// One finding, at its place.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    /// A JSON Pointer within `file`.
    pub pointer: String,
    /// Tells apart the findings of one rule at one pointer.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub about: String,
    /// What the engine would change. It is tried only when a fix is asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<Patch>,
    /// Bytes of the file, within one line.
    #[serde(skip)]
    pub span: Range<usize>,
}

/// Every finding of every rule, by file and line.
#[derive(Debug, Default)]
pub struct Linted {
    pub problems: Vec<Problem>,
    pub operations: usize,
    /// Each file that was read, by path.
    pub texts: HashMap<String, String>,
}

/// Fails only when the file itself cannot be read, or is an AsyncAPI document.
pub fn check(path: &str, read: &dyn Fn(&str) -> Result<String>) -> Result<Linted> {
    let texts = RefCell::new(HashMap::new());
    let joined = Definition::join(path, &|path| {
        let text = read(path)?;
        texts.borrow_mut().insert(path.to_owned(), text.clone());
        Ok(text)
    });
    let texts = texts.into_inner();
    let definition = match joined {
        Ok((definition, _)) if definition.is_asyncapi() => {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("{path} is an AsyncAPI document, not OpenAPI"),
            ));
        }
        Ok((definition, _)) => definition,
        Err(error) if texts.is_empty() => return Err(error),
        Err(error) => return Ok(unreadable(error, path, texts)),
    };
    let Some(version) = Version::of(&definition.root) else {
        let error = Error::parse("this is no version of OpenAPI; write openapi: 3.1.0, or swagger: \"2.0\"");
        return Ok(unreadable(error, path, texts));
    };
    let api = match Api::read(definition) {
        Ok(api) => api,
        Err(error) => return Ok(unreadable(error, path, texts)),
    };
    let definition = &api.definition;
    let mut linter =
        Linter { definition, version, noted: Vec::new(), objects: Vec::new(), references: HashSet::new() };
    linter.walk();
    let operations = linter.check_paths();
    linter.check_servers();
    linter.check_security();
    linter.check_schemas();
    linter.check_examples(&api);
    let mut problems = placed(linter.noted, definition, &texts);
    problems.extend(texts.iter().filter_map(|(file, text)| repeated_key(file, text)));
    let order = |problem: &Problem| (problem.file != path, problem.file.clone(), problem.span.start);
    problems.sort_by_cached_key(order);
    Ok(Linted { problems, operations, texts })
}

fn placed(mut noted: Vec<Noted>, definition: &Definition, texts: &HashMap<String, String>) -> Vec<Problem> {
    // A part that several operations share is noted for each of them.
    let mut seen = HashSet::new();
    noted.retain(|noted| seen.insert((noted.rule, address(noted.at), noted.about.clone())));
    let trails = places::trails(&definition.root, noted.iter().map(|noted| noted.at));
    let mut by_file: HashMap<usize, Vec<(Noted, &[String])>> = HashMap::new();
    for noted in noted {
        let (number, trail) = match trails.get(&address(noted.at)).map_or(&[][..], Vec::as_slice) {
            [first, index, rest @ ..] if first == FILES_KEY => {
                (index.parse().map_or(0, |index: usize| index + 1), rest)
            }
            trail => (0, trail),
        };
        by_file.entry(number).or_default().push((noted, trail));
    }
    let mut problems = Vec::new();
    for (number, found) in by_file {
        let Some((file, text)) = definition.files.get(number).and_then(|file| texts.get_key_value(file))
        else {
            continue;
        };
        let wanted: Vec<_> = found.iter().map(|(noted, trail)| (*trail, noted.is_about_key)).collect();
        for ((noted, trail), place) in found.into_iter().zip(places::places(text, &wanted)) {
            let pointer = patch::pointer_of(trail.iter().map(String::as_str));
            problems.push(Problem {
                rule: noted.rule,
                severity: noted.severity,
                message: noted.message,
                file: file.clone(),
                line: place.line,
                column: place.column,
                fix: noted.mend.map(|mend| Patch::of(mend, &pointer)),
                pointer,
                about: noted.about,
                span: place.span,
            });
        }
    }
    problems
}

fn repeated_key(file: &str, text: &str) -> Option<Problem> {
    if text.len() > STRICT_JSON_BYTES || !text.trim_start().starts_with('{') {
        return None;
    }
    yaml::repeated_key(text).map(|error| syntax(error, file, text))
}

fn unreadable(error: Error, path: &str, texts: HashMap<String, String>) -> Linted {
    let named =
        error.location.as_ref().map(|place| place.file.clone()).filter(|file| texts.contains_key(file));
    let file = named.unwrap_or_else(|| path.to_owned());
    let problem = syntax(error, &file, texts.get(&file).map_or("", String::as_str));
    Linted { problems: vec![problem], operations: 0, texts }
}

fn syntax(error: Error, file: &str, text: &str) -> Problem {
    let (line, column) = error.location.map_or((1, 1), |place| (place.line.max(1), place.column.max(1)));
    let start: usize = text.split_inclusive('\n').take(line as usize - 1).map(str::len).sum();
    let source = text[start..].lines().next().unwrap_or_default();
    let offset = source.char_indices().nth(column as usize - 1).map_or(0, |(offset, _)| offset);
    Problem {
        rule: Rule::Syntax,
        severity: Severity::Error,
        message: error.message,
        file: file.to_owned(),
        line,
        column,
        pointer: String::new(),
        about: String::new(),
        fix: None,
        span: start + offset..start + source.len(),
    }
}
