//! One check put to one subject: its keys filled in, and the verdict that it gets.

use std::borrow::Cow;
use std::path::PathBuf;

use testpion_format::check::{Check, CheckKind, Key, KeyShape};
use testpion_format::result::{CheckResult, CheckSource};
use testpion_format::{Error, Result, Value, template};

use crate::compare::{Equality, decimal};
use crate::item::{Item, Selection, bounded, quoted};
use crate::json::{self, Kind};
use crate::{Context, Files, Subject};

/// A check with the subject that it is put to and the variables that fill its keys.
pub struct Question<'a> {
    pub check: &'a Check,
    pub subject: &'a Subject,
    pub context: &'a Context<'a>,
}

/// Whether a check holds, and the values to show beside it. The default passes.
#[derive(Debug, Default)]
pub struct Verdict {
    /// Why the check does not hold.
    failure: Option<String>,
    expected: Option<Value>,
    actual: Option<Value>,
}

impl Verdict {
    pub fn fail(why: impl Into<String>) -> Self {
        Self::unless(Some(why.into()))
    }

    /// Passes unless there is a failure.
    pub fn unless(failure: Option<String>) -> Self {
        Self { failure, ..Self::default() }
    }

    pub fn that(holds: bool, otherwise: impl FnOnce() -> String) -> Self {
        Self::unless((!holds).then(otherwise))
    }

    /// Passes when there are no faults, and otherwise names the first few.
    pub fn faults(faults: Vec<String>) -> Self {
        const NAMED: usize = 5;
        Self::that(faults.is_empty(), || {
            let more = if faults.len() > NAMED { "; and more" } else { "" };
            format!("{}{more}", faults[..faults.len().min(NAMED)].join("; "))
        })
    }

    pub fn expected(self, expected: &Value) -> Self {
        Self { expected: Some(bounded(expected)), ..self }
    }

    pub fn actual(self, actual: impl Into<Value>) -> Self {
        Self { actual: Some(actual.into()), ..self }
    }
}

impl<'a> Question<'a> {
    pub fn new(check: &'a Check, subject: &'a Subject, context: &'a Context<'a>) -> Self {
        Self { check, subject, context }
    }

    /// A key's value with its variables filled.
    pub fn get(&self, key: &str) -> Result<Option<Cow<'a, Value>>> {
        match self.check.get(key) {
            Some(written) if template::has_placeholders(written) => {
                Ok(Some(Cow::Owned(template::value(written, self.context.variables)?)))
            }
            written => Ok(written.map(Cow::Borrowed)),
        }
    }

    pub fn required(&self, key: &str) -> Result<Cow<'a, Value>> {
        self.get(key)?.ok_or_else(|| Error::parse(format!("this check needs `{key}`")))
    }

    pub fn text(&self, key: &str) -> Result<Option<Cow<'a, str>>> {
        Ok(self.get(key)?.map(|value| match value {
            Cow::Borrowed(value) => template::display(value),
            Cow::Owned(value) => template::display(&value).into_owned().into(),
        }))
    }

    /// One text or a list of them.
    pub fn texts(&self, key: &str) -> Result<Vec<String>> {
        let value = self.get(key)?;
        Ok(value
            .iter()
            .flat_map(|value| members(value))
            .map(|item| template::display(item).into_owned())
            .collect())
    }

    /// The texts to look for. An empty one is found anywhere or nowhere, so it is refused.
    pub fn sought(&self, key: &str) -> Result<Vec<String>> {
        let texts = self.texts(key)?;
        if texts.is_empty() || texts.iter().any(String::is_empty) {
            return Err(Error::config(format!("`{key}` is empty, so there is nothing to look for")));
        }
        Ok(texts)
    }

    /// A number, with the digits that were written.
    pub fn number(&self, key: &str) -> Result<Option<Cow<'a, str>>> {
        match self.text(key)? {
            Some(text) if text.parse::<i64>().is_err() && decimal(&text).is_none() => {
                Err(Error::parse(format!("`{key}` must be a number, not {}", quoted(&text.into()))))
            }
            number => Ok(number),
        }
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        let read = |text: Cow<str>| {
            text.to_lowercase().parse().map_err(|_| Error::parse(format!("`{key}` must be true or false")))
        };
        self.text(key)?.map_or(Ok(default), read)
    }

    /// One of the names that the registry lists for `key`. The first is the default.
    pub fn choice(&self, key: &str) -> Result<&'static str> {
        let choices = match self.check.definition().and_then(|definition| definition.key(key)) {
            Some(Key { shape: KeyShape::Choice(choices), .. }) => *choices,
            _ => &[""],
        };
        let Some(written) = self.text(key)? else { return Ok(choices[0]) };
        let chosen = choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(&written));
        chosen.ok_or_else(|| Error::parse(format!("`{key}` must be one of {}", choices.join(", "))))
    }

    pub fn equality(&self) -> Result<Equality> {
        Ok(Equality {
            trim: self.flag("trim", true)?,
            ignore_case: self.flag("ignoreCase", false)?,
            numbers_as_text: self.subject.grpc_status.is_some(),
            subset: false,
        })
    }

    /// A file that the check names, from the workspace's root or else from the test file's folder.
    pub fn file(&self, path: &str) -> Result<PathBuf> {
        self.files().find(path, &[self.files().root(), self.context.folder])
    }

    pub fn files(&self) -> &Files {
        self.context.files
    }

    pub fn path(&self) -> Result<Option<Cow<'a, str>>> {
        let Some(written) = self.check.path() else { return Ok(None) };
        match self.text("path")? {
            Some(path) if path.trim().is_empty() => {
                Err(Error::config(format!("the path {written} is empty")))
            }
            path => Ok(path),
        }
    }

    /// What the check's `path` matches, or the whole body.
    pub fn selection(&self) -> Result<Selection<'a>> {
        self.path()?
            .map_or_else(|| Ok(Selection::whole(self.subject)), |path| Selection::of(&path, self.subject))
    }

    /// As [`Self::selection`], for a check that means nothing on a body that is not JSON.
    pub fn json_selection(&self) -> Result<Selection<'a>> {
        match self.subject.body.document() {
            Err(why) if self.path()?.is_none() => Err(Error::parse(format!("the body is not JSON: {why}"))),
            _ => self.selection()?.searched(),
        }
    }

    /// As [`Self::selection`], but the whole body is its text.
    pub fn text_selection(&self) -> Result<Selection<'a>> {
        match self.path()?.as_deref() {
            Some("$") if self.subject.is_conversation() => Selection::of("$text", self.subject),
            path => Selection::of(path.unwrap_or("$text"), self.subject),
        }
    }

    /// The texts to search for an item of [`Self::text_selection`]. Servers escape `/`, `<` or `é` in JSON as
    /// they please, and a header may come several times.
    pub fn readings<'i>(&'i self, item: &'i Item) -> Vec<Cow<'i, str>> {
        let path = self.check.path().map(str::trim);
        if let Some(name) = path.and_then(|path| path.strip_prefix("$headers.")) {
            let values: Vec<_> = self.subject.header_values(name).map(Cow::Borrowed).collect();
            if values.len() > 1 {
                return values;
            }
        }
        let text = item.text();
        let is_json = || match path {
            Some(_) => matches!(item.kind(), Kind::Array | Kind::Object),
            None => self.subject.body.is_json(),
        };
        let plain = (text.contains('\\') && is_json()).then(|| json::unescaped(&text).into());
        std::iter::once(text).chain(plain).collect()
    }

    /// Needs a match, and `judge` to pass each one.
    pub fn each(&self, selection: Selection, judge: impl Fn(&Item) -> Result<Verdict>) -> Result<Verdict> {
        let Selection { items, is_plural, .. } = selection.searched()?;
        let mut last = None;
        for (index, item) in items.iter().enumerate() {
            let mut verdict = judge(item)?;
            // What passed is kept only when it is one plain value; the response has the rest.
            let is_plain = || {
                !is_plural
                    && self.check.path().is_some()
                    && !matches!(item.kind(), Kind::Array | Kind::Object)
            };
            if verdict.actual.is_none() && (verdict.failure.is_some() || is_plain()) {
                verdict.actual = Some(item.recorded());
            }
            if let Some(why) = &mut verdict.failure {
                if is_plural {
                    *why = format!("match {} of {}: {why}", index + 1, items.len());
                }
                return Ok(verdict);
            }
            last = Some(verdict);
        }
        Ok(last.unwrap_or_else(|| {
            let missing = Verdict::fail("the path matches nothing");
            Verdict { expected: self.get("expected").ok().flatten().as_deref().map(bounded), ..missing }
        }))
    }

    pub fn result(&self, verdict: Verdict) -> CheckResult {
        let kind = Some(self.check.type_name()).filter(|name| !name.is_empty()).unwrap_or("check");
        let path = self.path().ok().flatten();
        let about = ["path", "header", "tool"].into_iter().find_map(|key| self.check.get(key)?.as_str());
        // In a header check with no `header`, `name` is the header's.
        let given = self.text("name").ok().flatten().filter(|name| about != Some(name));
        let name = given.map_or_else(
            || about.map_or_else(|| kind.to_owned(), |about| [kind, about].join(" ")),
            Cow::into_owned,
        );
        let goes_by_phrases = matches!(self.check.kind(), Some(CheckKind::Refusal | CheckKind::NotRefusal));
        CheckResult {
            source: if goes_by_phrases { CheckSource::Heuristic } else { CheckSource::Deterministic },
            path: path.map(Cow::into_owned),
            expected: verdict.expected,
            actual: verdict.actual,
            ..CheckResult::new(kind, name, verdict.failure.is_none(), verdict.failure.unwrap_or_default())
        }
    }
}

/// The items of a list, or the value alone.
pub fn members(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
