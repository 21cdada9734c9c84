//! Making a change in a file's text, and fixes that are given as text.

use std::sync::Arc;

use testpion_authoring::edit::{self, Edit};
use testpion_authoring::{Known, Severity};
use testpion_format::file::TestFile;
use testpion_format::{Error, Result, Value, yaml};

use super::{Change, Fix, Level, NotMade, Verdict};
use crate::case::{Case, Definition, Place};
use crate::values::shorten;

impl Change {
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Check { place, .. }
            | Self::Step { place, .. }
            | Self::Values { place, .. }
            | Self::Text { place, .. } => Some(place),
            Self::Variable { .. } | Self::Note(_) => None,
        }
    }

    /// The text of the test's file after this change, with its comments and layout kept.
    pub fn apply_to(&self, text: &str) -> Result<String> {
        let Some(place) = self.place() else { return Ok(text.to_owned()) };
        let test = Definition::find(place, Arc::from(text))?;
        let edit = match self {
            Self::Check { index, new, .. } => {
                let path =
                    test.check_paths.get(*index).ok_or_else(|| Error::not_found("the check is gone"))?;
                Edit::Set(path.clone(), new.clone())
            }
            Self::Step { keys, value, .. } => {
                Edit::Set(keys.iter().fold(test.path, |path, key| path.key(key)), value.clone())
            }
            Self::Values { settings, .. } => {
                let edit = |setting: &super::Setting| match &setting.value {
                    Some(value) => Edit::Set(setting.path(), value.clone()),
                    None => Edit::Remove(setting.path()),
                };
                return edit::apply(text, &settings.iter().map(edit).collect::<Vec<_>>());
            }
            Self::Text { find, replace, .. } if place.is_saved_request() => {
                let (key, script) = test.script().unwrap_or(("testScript", ""));
                Edit::Set(test.path.key(key), replace_once(script, find, replace)?.into())
            }
            Self::Text { find, replace, .. } => return replace_once(text, find, replace),
            Self::Variable { .. } | Self::Note(_) => return Ok(text.to_owned()),
        };
        edit::apply(text, &[edit])
    }
}

fn replace_once(text: &str, find: &str, replace: &str) -> Result<String> {
    let with_line_endings = |part: &str| {
        if text.contains("\r\n") { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.to_owned() }
    };
    let find = with_line_endings(find);
    match text.matches(&find).count() {
        1 if !find.is_empty() => Ok(text.replacen(&find, &with_line_endings(replace), 1)),
        0 => Err(Error::not_found("the text to change is not there")),
        _ => Err(Error::config("the text to change is there more than once: quote more of it")),
    }
}

/// The file after `change`, unless the change cannot be made or adds a lint error.
pub(super) fn linted(test: &Definition, change: &Change) -> Result<String, NotMade> {
    let changed = change
        .apply_to(&test.text)
        .map_err(|error| NotMade::Faulty(format!("{} in \"{}\"", error.message, test.place.id)))?;
    let errors = |text: &str| {
        let problems = testpion_authoring::lint(text, &test.place.file, &Known::default());
        problems.into_iter().filter(|problem| problem.severity == Severity::Error).collect::<Vec<_>>()
    };
    if test.place.is_saved_request() {
        return Ok(changed);
    }
    let old = errors(&test.text);
    match errors(&changed).into_iter().find(|error| old.iter().all(|known| known.message != error.message)) {
        Some(error) => Err(NotMade::Faulty(format!(
            "line {}: {} {}",
            error.line,
            error.message,
            error.hint.unwrap_or_default()
        ))),
        None => Ok(changed),
    }
}

impl Fix {
    /// Replaces exact text. `try_script` runs a changed test script on the failing response and says
    /// why it does not pass.
    pub fn text(
        case: &Case,
        find: &str,
        replace: &str,
        try_script: &dyn Fn(&str) -> Result<(), String>,
    ) -> Result<Self, NotMade> {
        let test = case.definition.as_ref().ok_or(NotMade::Undefined)?;
        let change =
            Change::Text { place: test.place.clone(), find: find.to_owned(), replace: replace.to_owned() };
        let changed = linted(test, &change)?;
        if !test.place.is_saved_request() {
            refuse_hiding(&test.text, &changed, &test.place.file)?;
        }
        let after =
            Definition::find(&test.place, changed.into()).map_err(|error| NotMade::Faulty(error.message))?;
        if let Some((index, new)) = only_changed_check(test, &after) {
            return Self::check(case, index, new);
        }
        let verdict = match after
            .script()
            .filter(|script| Some(*script) != test.script())
            .map(|(_, code)| try_script(code))
        {
            Some(Err(problem)) => Verdict::new(
                Level::Failed,
                format!("the script does not pass on the failing response: {problem}"),
            ),
            Some(Ok(())) => Verdict::new(
                Level::MayHide,
                "the script passes on the failing response, but nothing shows that the response is right",
            ),
            None => Verdict::new(
                Level::MayHide,
                "the file lints, but the edit changes what is sent or checked, which the record cannot verify",
            ),
        };
        let title =
            format!("{}: {} → {}", case.failure.name, shorten(find.trim(), 60), shorten(replace.trim(), 60));
        Ok(Self::new(title, change, verdict))
    }

    /// Sets a variable that the failing step could not resolve. Never a credential.
    pub fn variable(case: &Case, name: &str, value: &str, looks_secret: bool) -> Result<Self, NotMade> {
        let missed = &case.failure.metadata.unresolved_variables;
        if !missed.iter().any(|own| own == name) {
            return Err(NotMade::Faulty(format!(
                "\"{}\" did not miss a variable named {name}; it missed {missed:?}",
                case.failure.name
            )));
        }
        let verdict = if looks_secret {
            return Err(NotMade::Faulty(format!(
                "{name} looks like a secret: set it yourself, since testpion never takes a credential from a model"
            )));
        } else if value.contains("{{") || value.is_empty() {
            Verdict::new(Level::Failed, "the value is empty or is itself a template")
        } else if value.contains("://")
            || name.to_lowercase().contains("url")
            || name.to_lowercase().contains("host")
        {
            // The tests would send their credentials there.
            Verdict::new(
                Level::MayHide,
                "the failing step missed this variable; check the address before you use it",
            )
        } else {
            Verdict::new(
                Level::Caution,
                "the failing step missed this variable; the value is the model's guess",
            )
        };
        let change = Change::Variable { name: name.to_owned(), value: value.to_owned() };
        Ok(Self::new(format!("Set {name} = {}", shorten(value, 80)), change, verdict))
    }
}

/// Refuses an edit that keeps a test from running or from being counted.
fn refuse_hiding(before: &str, after: &str, file: &str) -> Result<(), NotMade> {
    let steps = |text| {
        TestFile::load(text, file).map(|file| file.steps).map_err(|error| NotMade::Faulty(error.message))
    };
    let after = steps(after)?;
    for old in steps(before)? {
        let what = match after.iter().find(|new| new.id == old.id) {
            None => "removing or renaming a step",
            Some(new) if new.skip != old.skip => "`skip`",
            Some(new) if new.tags != old.tags => "changing `tags`",
            Some(new) if new.condition != old.condition || new.when != old.when => "`if` or `when`",
            Some(new) if new.assertions.len() < old.assertions.len() => "removing a check",
            Some(_) => continue,
        };
        return Err(NotMade::Hides(what.to_owned()));
    }
    Ok(())
}

/// The one check that differs, when nothing else in the file does.
fn only_changed_check(before: &Definition, after: &Definition) -> Option<(usize, Value)> {
    let index = before.checks.iter().zip(&after.checks).position(|(old, new)| old != new)?;
    let new = after.checks.get(index)?.clone();
    let as_check =
        Change::Check { place: before.place.clone(), index, new: new.clone() }.apply_to(&before.text).ok()?;
    (yaml::to_value(&as_check).ok()? == yaml::to_value(&after.text).ok()?).then_some((index, new))
}
