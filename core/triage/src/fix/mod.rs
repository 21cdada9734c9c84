//! Fixes, each verified against the recorded responses before anyone sees it.

mod drift;
mod edit;
mod report;
mod stable;
mod steady;
mod suggest;
#[cfg(test)]
mod tests;
mod values;
mod verify;

pub(crate) use drift::Drift;
pub use report::bug_report;
use serde::{Deserialize, Serialize};
pub use stable::{describe_check, safer_forms};
pub use suggest::suggest;
use testpion_authoring::edit::{Path, Segment};
use testpion_format::Value;
use testpion_format::result::CheckResult;
pub(crate) use values::is_removal;
pub use verify::{Level, Verdict, evaluate};

use crate::case::{Case, Place};
use crate::outline::is_health_check;

/// Why a fix was not made.
#[derive(Clone, Debug, PartialEq)]
pub enum NotMade {
    /// It would keep the test from running or from counting. Holds what it does.
    Hides(String),
    /// The test's definition is not there.
    Undefined,
    /// It is wrong as it was asked for, and another try may do better. Holds why.
    Faulty(String),
}

impl std::fmt::Display for NotMade {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Hides(what) => write!(f, "Not offered: {what} would hide the test's failures"),
            Self::Undefined => {
                f.write_str("testpion cannot find where this test is defined, so the fix is not offered")
            }
            Self::Faulty(why) => f.write_str(why),
        }
    }
}

impl From<&str> for NotMade {
    fn from(why: &str) -> Self {
        Self::Faulty(why.to_owned())
    }
}

/// One value of a file, by the keys and indexes that lead to it from the root.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    at: Vec<Value>,
    /// Nothing removes the key.
    value: Option<Value>,
}

impl Setting {
    fn new(path: &Path, value: Option<Value>) -> Self {
        let written = |segment: &Segment| match segment {
            Segment::Key(key) => Value::from(key.as_str()),
            Segment::Index(index) => Value::from(*index),
        };
        Self { at: path.0.iter().map(written).collect(), value }
    }

    fn path(&self) -> Path {
        self.at.iter().fold(Path::root(), |path, part| match part.as_u64() {
            Some(index) => path.index(index as usize),
            None => path.key(part.as_str().unwrap_or_default()),
        })
    }
}

/// What a fix does to a test or to its environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    /// Replaces one check of a step or saved request.
    Check { place: Place, index: usize, new: Value },
    /// Sets one value of a step, such as `until` or a field of its body.
    Step { place: Place, keys: Vec<String>, value: Value },
    /// Sets values anywhere in the test's file, for a value that several steps share.
    Values { place: Place, settings: Vec<Setting> },
    /// Replaces exact text in a test file, or in a saved request's test script.
    Text { place: Place, find: String, replace: String },
    /// Sets a variable of the run's environment.
    Variable { name: String, value: String },
    /// Changes nothing: a bug report, or what to do.
    Note(String),
}

impl Change {
    /// What it changes. Two changes with one subject cannot both be applied.
    pub fn subject(&self) -> String {
        match self {
            Self::Check { place, index, .. } => format!("{place:?} {index}"),
            Self::Step { place, keys, .. } => format!("{place:?} {keys:?}"),
            Self::Values { place, .. } => format!("{place:?} values"),
            Self::Text { place, find, .. } => format!("{} {find}", place.file),
            Self::Variable { name, .. } => name.clone(),
            Self::Note(text) => text.clone(),
        }
    }
}

/// A change with what is known about whether it helps and what it may hide.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub title: String,
    /// The id of the group that it is for.
    pub group: String,
    pub change: Change,
    pub verdict: Verdict,
    /// Other forms of a changed check, each with its own verdict.
    pub safer: Vec<(Value, Verdict)>,
    /// It hides nothing, but only a rerun can show that it helps. One that does ticks it.
    pub awaits_rerun: bool,
    /// It makes a value of the request unique.
    pub(crate) is_new_value: bool,
    /// For a unique value: the same change with one fixed new value, to see whether the clean-up works.
    pub(crate) rehearsal: Option<Change>,
}

impl Fix {
    fn new(title: String, change: Change, verdict: Verdict) -> Self {
        Self {
            title,
            group: String::new(),
            change,
            verdict,
            safer: Vec::new(),
            awaits_rerun: false,
            is_new_value: false,
            rehearsal: None,
        }
    }

    /// Unticks the fix until a rerun has shown that it helps.
    fn on_trial(self) -> Self {
        let verdict = Verdict::new(
            Level::MayHide,
            format!("{} · not yet tried: an investigation can verify it", self.verdict.text),
        );
        if self.is_ticked() { Self { verdict, awaits_rerun: true, ..self } } else { self }
    }

    pub fn in_group(self, group: &str) -> Self {
        Self { group: group.to_owned(), ..self }
    }

    /// Whether applying with no choice made applies this fix.
    pub fn is_ticked(&self) -> bool {
        matches!(self.verdict.level, Level::Verified | Level::Caution)
            && !matches!(self.change, Change::Note(_))
    }

    /// Replaces the failed check number `index` with `new`. The error says what to do instead.
    pub fn check(case: &Case, index: usize, new: Value) -> Result<Self, NotMade> {
        let definition = case.definition.as_ref().ok_or(NotMade::Undefined)?;
        let is_named = |check: &&CheckResult| check.index.is_some_and(|own| own as usize == index);
        let Some(failed) = case.failure.failed_checks().find(is_named) else {
            let numbers: Vec<_> = case.failure.failed_checks().filter_map(|check| check.index).collect();
            return Err(NotMade::Faulty(format!(
                "check {index} of \"{}\" did not fail; the failed ones are {numbers:?}",
                case.failure.name
            )));
        };
        let old = case.written(failed).ok_or("the test has changed since this run: run it again")?;
        let title = format!("{}: {} → {}", case.failure.name, describe_check(old), describe_check(&new));
        let others = safer_forms(case, failed).into_iter().filter(|form| *form != new);
        let others = others.map(|form| (verify::check(case, failed, &form), form));
        let safer = others
            .filter(|(verdict, _)| verdict.level != Level::Failed)
            .map(|(verdict, form)| (form, verdict));
        let (verdict, safer) = (verify::check(case, failed, &new), safer.collect());
        Ok(Self {
            safer,
            ..Self::new(title, Change::Check { place: definition.place.clone(), index, new }, verdict)
        })
    }

    /// The engine's own update of a check: a stable form of a value that drifts, else the value
    /// that the API answers now.
    pub fn update(case: &Case, failed: &CheckResult) -> Option<Self> {
        // Whatever an error or a failing health check answers, it is not what a test should come to expect.
        let is_error =
            case.status()? >= 400 && case.expected_status() != case.status() && case.expected_status()? < 400;
        if is_error
            || case.status()? >= 500
            || (is_health_check(&case.failure) && Drift::of(case, failed).is_none())
        {
            return None;
        }
        let new = match Drift::of(case, failed) {
            Some(_) => safer_forms(case, failed).into_iter().next()?,
            None => stable::current_value(case, failed)?,
        };
        Self::check(case, failed.index? as usize, new).ok().filter(|fix| fix.verdict.level != Level::Failed)
    }
}
