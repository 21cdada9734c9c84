//! Tries a fix by linting the definition again with it.

use std::collections::HashMap;

use serde_json::json;
use testpion_format::definition::{entries, list};
use testpion_format::{Error, Result, Value, yaml};

use super::{Linted, Patch, Problem, Rule, Severity};

/// A definition with all its findings, on which fixes are tried. Nothing is written.
pub struct Trial {
    path: String,
    pub linted: Linted,
}

impl Trial {
    pub fn new(path: &str, read: &dyn Fn(&str) -> Result<String>) -> Result<Self> {
        Ok(Self { path: path.to_owned(), linted: super::check(path, read)? })
    }

    /// Passes when `patch`, applied to the file of `problem`, removes it, brings no other error or warning,
    /// and loses no operation. The error says which of these failed, and quotes only rules.
    pub fn verify(&self, problem: &Problem, patch: &Patch) -> Result<()> {
        let after = self.with(&[(&problem.file, patch)])?;
        // Removing an item moves the pointers after it, so findings are told apart by what they say.
        let (before, now) = (tally(&self.linted.problems), tally(&after.problems));
        let count = |tally: &Tally, problem: &Problem| tally.get(&(problem.rule, &*problem.message)).copied();
        if count(&now, problem) >= count(&before, problem) {
            return Err(Error::config(format!("the {} finding is still there", problem.rule)));
        }
        let is_new =
            |other: &&Problem| other.severity != Severity::Info && count(&now, other) > count(&before, other);
        // A message that names a renamed path is the same finding as before.
        let is_reworded = |other: &Problem| {
            let of_rule = |all: &[Problem]| all.iter().filter(|own| own.rule == other.rule).count();
            other.rule != problem.rule && of_rule(&after.problems) <= of_rule(&self.linted.problems)
        };
        if let Some(new) = after.problems.iter().filter(is_new).find(|other| !is_reworded(other)) {
            return Err(Error::config(format!("it brings a new {} finding", new.rule)));
        }
        if after.operations < self.linted.operations {
            return Err(Error::config("it removes an operation"));
        }
        Ok(())
    }

    /// The findings after patches that are in their turn, each with its file.
    pub fn remaining(&self, patches: &[(&str, &Patch)]) -> Vec<Problem> {
        self.with(patches).map_or_else(|_| self.linted.problems.clone(), |linted| linted.problems)
    }

    fn with(&self, patches: &[(&str, &Patch)]) -> Result<Linted> {
        let mut texts = self.linted.texts.clone();
        for (path, text) in &mut texts {
            let own: Vec<Patch> =
                patches.iter().filter(|(file, _)| file == path).map(|(_, patch)| (*patch).clone()).collect();
            if !own.is_empty() {
                *text = Patch::apply(&own, text)?;
            }
        }
        super::check(&self.path, &|path| texts.get(path).cloned().ok_or_else(|| Error::not_found(path)))
    }

    fn value_of(&self, file: &str) -> Value {
        let text = self.linted.texts.get(file).map_or("", String::as_str);
        serde_json::from_str(text).or_else(|_| yaml::to_value(text)).unwrap_or_default()
    }

    /// Whether the patch removes something, or replaces an object by one that lacks some of its keys.
    pub fn loses_parts(&self, file: &str, patch: &Patch) -> bool {
        fn lacks(new: &Value, old: &Value) -> bool {
            entries(old).any(|(key, old)| new.get(key).is_none_or(|new| lacks(new, old)))
                || list(new).len() < list(old).len()
        }
        match patch {
            Patch::Set { pointer, value } => {
                self.value_of(file).pointer(pointer).is_some_and(|old| lacks(value, old))
            }
            Patch::Remove { .. } => true,
            Patch::Rename { .. } => false,
        }
    }

    /// The largest small part of the file that holds a finding, as its pointer and its value.
    pub fn around(&self, problem: &Problem) -> Value {
        const MOST_BYTES: usize = 1_200;
        let root = self.value_of(&problem.file);
        let ends =
            problem.pointer.match_indices('/').map(|(at, _)| at).skip(1).chain([problem.pointer.len()]);
        let mut parts =
            ends.filter_map(|end| Some((&problem.pointer[..end], root.pointer(&problem.pointer[..end])?)));
        let fits = |value: &Value| serde_json::to_writer(&mut [0; MOST_BYTES][..], value).is_ok();
        parts
            .find(|(_, value)| fits(value))
            .map_or(Value::Null, |(path, value)| json!({"path": path, "value": value}))
    }
}

type Tally<'a> = HashMap<(Rule, &'a str), usize>;

fn tally(problems: &[Problem]) -> Tally<'_> {
    let mut tally = HashMap::new();
    for problem in problems {
        *tally.entry((problem.rule, &*problem.message)).or_default() += 1;
    }
    tally
}
