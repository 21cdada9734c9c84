//! What the rules share: the definition, and the findings so far.

use std::collections::HashSet;

use testpion_format::definition::Definition;
use testpion_format::{Value, words};

use super::grammar::{Part, Version};
use super::{Rule, Severity};

/// A finding that knows its value, and not yet its place in a file.
pub(super) struct Noted<'a> {
    pub rule: Rule,
    pub severity: Severity,
    pub at: &'a Value,
    /// The mark goes on the key of `at`, even when its value would fit on the line.
    pub is_about_key: bool,
    /// Tells apart the findings of one rule at one value.
    pub about: String,
    pub message: String,
    pub mend: Option<Mend>,
}

/// A change at the value of a finding that would remove it.
pub(super) enum Mend {
    Replace(Value),
    Remove,
    RenameKey(String),
    SetKey(&'static str, Value),
    /// Adds an item to the list under this key.
    Append(&'static str, Value),
}

pub(super) struct Linter<'a> {
    pub definition: &'a Definition,
    pub version: Version,
    pub noted: Vec<Noted<'a>>,
    /// Every object that the walk reached, once, after following references.
    pub objects: Vec<(Part, &'a Value)>,
    /// Each reference that was followed.
    pub references: HashSet<&'a str>,
}

impl<'a> Linter<'a> {
    pub fn note(&mut self, rule: Rule, at: &'a Value, message: impl Into<String>) -> &mut Noted<'a> {
        let message = message.into();
        self.noted.push_mut(Noted {
            rule,
            severity: rule.severity(),
            at,
            is_about_key: false,
            about: String::new(),
            message,
            mend: None,
        })
    }

    pub fn all(&self, part: Part) -> Vec<&'a Value> {
        self.objects.iter().filter(|(own, _)| *own == part).map(|(_, object)| *object).collect()
    }

    pub fn resolve(&self, value: &'a Value) -> &'a Value {
        self.definition.resolve(value)
    }
}

impl Noted<'_> {
    pub fn on_key(&mut self) -> &mut Self {
        self.is_about_key = true;
        self
    }

    pub fn about(&mut self, about: &str) -> &mut Self {
        self.about = about.to_owned();
        self
    }

    pub fn mend(&mut self, mend: Mend) -> &mut Self {
        self.mend = Some(mend);
        self
    }

    /// Offers the candidate that `word`, the finding's key or else its value, is a slip for.
    pub fn suggest<'c>(&mut self, word: &str, candidates: impl IntoIterator<Item = &'c str>) -> &mut Self {
        let Some(near) = words::nearest(word, candidates) else { return self };
        self.message += &format!("; did you mean {near}?");
        let mend =
            if self.is_about_key { Mend::RenameKey(near.to_owned()) } else { Mend::Replace(near.into()) };
        self.mend(mend)
    }
}

/// A value's identity within its definition.
pub(super) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}
