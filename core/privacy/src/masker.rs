//! The first stage: secrets, hidden before anything is stored or printed.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::escapes::{self, Unescaped};
use crate::mask::{self, Form, Reason, Span};
use crate::names::Names;
use crate::needles::Needles;
use crate::{Found, fields, headers, usage};

/// Hides the secrets that it was told, and whatever stands under a sensitive name. Cheap to clone.
#[derive(Clone)]
pub struct Masker {
    rules: Arc<Rules>,
    secrets: Vec<Arc<Needles>>,
    /// Variables, or paths into them such as `session.id`, that the tests use as credentials.
    credential_variables: Arc<BTreeSet<String>>,
}

struct Rules {
    names: Names,
    key: Vec<u8>,
}

impl Default for Masker {
    fn default() -> Self {
        Self::new([""; 0], [""; 0], b"")
    }
}

impl std::fmt::Debug for Masker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Masker").finish_non_exhaustive()
    }
}

impl Masker {
    /// `names` are sensitive beside the default ones. With the same `key`, a value has the same
    /// mask in every run.
    pub fn new(
        secrets: impl IntoIterator<Item: AsRef<str>>,
        names: impl IntoIterator<Item: AsRef<str>>,
        key: &[u8],
    ) -> Self {
        let rules = Arc::new(Rules { names: Names::new(names), key: key.to_vec() });
        Self { rules, secrets: Vec::new(), credential_variables: Arc::default() }.with(secrets)
    }

    /// A masker that knows more secrets. Each call adds a search, so give many secrets at once.
    pub fn with(&self, secrets: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let secrets: Vec<_> = secrets.into_iter().collect();
        let mut telling: Vec<&str> = secrets.iter().map(AsRef::as_ref).collect();
        telling.sort_unstable();
        telling.dedup();
        telling.retain(|secret| !self.names().is_bare(secret) && !mask::is_placeholder(secret));
        let mut masker = self.clone();
        masker.secrets.extend(Needles::new(telling).map(Arc::new));
        masker
    }

    /// Notes which variables the text of a test file or collection uses as credentials.
    pub fn learn_usage(&mut self, text: &str) {
        for name in usage::credential_variables(text, &self.rules.names) {
            if !self.credential_variables.contains(name) {
                Arc::make_mut(&mut self.credential_variables).insert(name.to_owned());
            }
        }
    }

    /// The parts of a variable's value that the tests use as credentials.
    pub(crate) fn used_as_credentials<'a>(&self, name: &str, value: &'a Value) -> Vec<&'a Value> {
        use std::ops::Bound::{Included, Unbounded};
        let from_name = self.credential_variables.range::<str, _>((Included(name), Unbounded));
        let paths = from_name.map_while(|used| used.strip_prefix(name));
        let part = |path: &str| {
            let mut steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
            steps.try_fold(value, |value, step| {
                value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))
            })
        };
        paths.filter(|path| path.is_empty() || path.starts_with(['.', '['])).filter_map(part).collect()
    }

    /// Whether the name, or the use that the tests make of it, says that a variable is a credential.
    pub fn is_credential(&self, name: &str, value: &Value) -> bool {
        self.is_sensitive_name(name) || !self.used_as_credentials(name, value).is_empty()
    }

    /// The secrets that a variable holds: see [`Found::variable`].
    pub fn secrets_of(&self, name: &str, value: &Value) -> Vec<String> {
        let mut found = self.find();
        found.variable(name, value);
        found.into_values()
    }

    /// A masker that also knows the secrets that these variables hold.
    pub fn with_variables(&self, variables: &Map<String, Value>) -> Self {
        let mut found = self.find();
        found.variables(variables);
        found.masker()
    }

    /// Starts collecting the secrets that one result holds.
    pub fn find(&self) -> Found<'_> {
        Found::new(self)
    }

    pub fn is_sensitive_name(&self, name: &str) -> bool {
        self.names().has(name.as_bytes())
    }

    /// Whether one of the known secrets is in the text, in any encoding.
    pub fn holds_secret(&self, text: &str) -> bool {
        !self.secret_ranges(text.as_bytes(), escapes::LAYERS).is_empty()
    }

    /// Masks a URL, a body, a message or any other text. JSON stays valid.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, self.spans(None, text), &mut |_, _| {})
    }

    /// [`Self::text`], and also whatever has the shape of a vendor's key or a token. Too slow for every result.
    pub fn text_and_keys<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut spans = self.spans(None, text);
        crate::credentials::find(text.as_bytes(), &mut spans);
        self.replace(text, spans, &mut |_, _| {})
    }

    pub fn in_place(&self, text: &mut String) {
        Walk { masker: self, stage: &mut FirstStage }.string(None, text);
    }

    pub fn header(&self, name: &str, value: &mut String) {
        Walk { masker: self, stage: &mut FirstStage }.string(Some(name), value);
    }

    pub fn headers(&self, headers: &mut [(String, String)]) {
        for (name, value) in headers {
            self.header(name, value);
        }
    }

    pub fn value(&self, value: &mut Value) {
        Walk { masker: self, stage: &mut FirstStage }.value(None, value);
    }

    pub fn map(&self, map: &mut Map<String, Value>) {
        Walk { masker: self, stage: &mut FirstStage }.map(None, map);
    }

    /// Masks the value of a variable, a field or a path such as `$.user.password`.
    pub fn named(&self, name: &str, value: &mut Value) {
        let name = Some(name).filter(|name| self.is_sensitive_name(name));
        Walk { masker: self, stage: &mut FirstStage }.value(name, value);
    }

    pub(crate) fn names(&self) -> &Names {
        &self.rules.names
    }

    /// What to hide in a text, or in the value of `name`.
    pub(crate) fn spans(&self, name: Option<&str>, text: &str) -> Vec<Span> {
        let mut spans = Vec::new();
        match name.filter(|name| self.is_sensitive_name(name)) {
            Some(name) => {
                let parts = headers::secret_parts(name, text).into_iter();
                spans.extend(parts.map(|part| Span::text(part, Reason::SensitiveName)));
            }
            None => fields::find(text, self.names(), &mut spans),
        }
        let secrets = self.secret_ranges(text.as_bytes(), escapes::LAYERS).into_iter();
        spans.extend(secrets.map(|range| Span::text(range, Reason::Secret)));
        spans
    }

    fn secret_ranges(&self, text: &[u8], layers: usize) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        let mut searched = false;
        for needles in self.secrets.iter().filter(|needles| needles.fit_in(text)) {
            needles.find(text, &mut ranges);
            searched = true;
        }
        if searched
            && layers > 0
            && let Some(unescaped) = Unescaped::of(text)
        {
            let inner = self.secret_ranges(&unescaped.bytes, layers - 1);
            ranges.extend(inner.iter().map(|range| unescaped.source_range(range)));
        }
        ranges
    }

    pub(crate) fn replace<'a>(
        &self,
        text: &'a str,
        mut spans: Vec<Span>,
        note: &mut dyn FnMut(Reason, &str),
    ) -> Cow<'a, str> {
        if spans.is_empty() {
            return Cow::Borrowed(text);
        }
        for span in &mut spans {
            span.range = text.floor_char_boundary(span.range.start)..text.ceil_char_boundary(span.range.end);
        }
        mask::merge(&mut spans);
        widen_json_numbers(text, &mut spans);
        let mut out = String::with_capacity(text.len() + 24);
        let mut copied = 0;
        for Span { range, reason, form } in spans {
            out.push_str(&text[copied..range.start]);
            let mask_start = out.len();
            let value = escapes::plain(text[range.clone()].as_bytes());
            if let Form::Number(backslashes) = form {
                let quote = "\\".repeat(backslashes) + "\"";
                out.push_str(&quote);
                mask::write(&mut out, &self.rules.key, Some("number"), &value);
                out.push_str(&quote);
            } else {
                // A model can use the knowledge that a value was an address or a card number.
                let label = (reason >= Reason::Email).then(|| reason.into());
                mask::write(&mut out, &self.rules.key, label, &value);
            }
            note(reason, &out[mask_start..]);
            copied = range.end;
        }
        out.push_str(&text[copied..]);
        Cow::Owned(out)
    }
}

/// A secret made of digits may be a number in JSON, where its mask needs quotes.
fn widen_json_numbers(text: &str, spans: &mut Vec<Span>) {
    let bytes = text.as_bytes();
    if !text.trim_start().starts_with(['{', '[']) {
        return;
    }
    let (mut at, mut in_string) = (0, false);
    for span in spans.iter_mut().filter(|span| span.form == Form::Text) {
        if !bytes[span.range.clone()].iter().all(|byte| fields::is_number_part(*byte)) {
            continue;
        }
        while at < span.range.start {
            in_string ^= bytes[at] == b'"';
            at += if bytes[at] == b'\\' { 2 } else { 1 };
        }
        if !in_string && at <= span.range.start {
            let is_part = |byte: &&u8| fields::is_number_part(**byte);
            span.range.start -= bytes[..span.range.start].iter().rev().take_while(is_part).count();
            span.range.end += bytes[span.range.end..].iter().take_while(is_part).count();
            span.form = Form::Number(0);
            at = span.range.end;
        }
    }
    mask::merge(spans);
}

/// The name in `{key: "Authorization", value: ...}` and `{name: ..., value: ...}`.
pub(crate) fn pair_name(map: &Map<String, Value>) -> Option<&str> {
    map.get("key").or_else(|| map.get("name"))?.as_str()
}

/// What a stage adds to the walk over a value.
pub(crate) trait Stage {
    fn find_more(&self, _text: &str, _spans: &mut Vec<Span>) {}
    fn note(&mut self, _reason: Reason, _mask: &str) {}
    fn enter_field(&mut self, _name: &str) {}
}

struct FirstStage;

impl Stage for FirstStage {}

pub(crate) struct Walk<'a, S> {
    pub masker: &'a Masker,
    pub stage: &'a mut S,
}

impl<S: Stage> Walk<'_, S> {
    fn masked(&mut self, name: Option<&str>, text: &str) -> Option<String> {
        let mut spans = self.masker.spans(name, text);
        self.stage.find_more(text, &mut spans);
        match self.masker.replace(text, spans, &mut |reason, mask| self.stage.note(reason, mask)) {
            Cow::Owned(masked) => Some(masked),
            Cow::Borrowed(_) => None,
        }
    }

    pub fn string(&mut self, name: Option<&str>, text: &mut String) {
        if let Some(masked) = self.masked(name, text) {
            *text = masked;
        }
    }

    /// `under` is the sensitive name that the value stands under, at any depth.
    pub fn value(&mut self, under: Option<&str>, value: &mut Value) {
        match value {
            Value::String(text) => self.string(under, text),
            Value::Number(number) => {
                if self.masked(under, number.as_str()).is_some() {
                    let mut mask = String::new();
                    mask::write(
                        &mut mask,
                        &self.masker.rules.key,
                        Some("number"),
                        number.as_str().as_bytes(),
                    );
                    *value = mask.into();
                }
            }
            Value::Array(items) => match &mut items[..] {
                // A header, written as a pair.
                [Value::String(name), Value::String(text)] if under.is_none() => {
                    self.string(Some(name), text);
                    self.string(None, name);
                }
                _ => {
                    for item in items {
                        self.value(under, item);
                    }
                }
            },
            Value::Object(map) => self.map(under, map),
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn map(&mut self, under: Option<&str>, map: &mut Map<String, Value>) {
        let masker = self.masker;
        let pair = pair_name(map).filter(|name| masker.is_sensitive_name(name)).map(str::to_owned);
        let mut renamed = Vec::new();
        for (place, (name, value)) in map.iter_mut().enumerate() {
            self.stage.enter_field(name);
            let own = if name == "value" { pair.as_deref() } else { None };
            self.value(
                own.or(Some(name.as_str()).filter(|name| masker.is_sensitive_name(name))).or(under),
                value,
            );
            renamed.extend(self.masked(None, name).map(|masked| (place, masked)));
        }
        if !renamed.is_empty() {
            let mut entries: Vec<_> = std::mem::take(map).into_iter().collect();
            for (place, name) in renamed {
                entries[place].0 = name;
            }
            map.extend(entries);
        }
    }
}
