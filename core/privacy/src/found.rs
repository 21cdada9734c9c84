//! Collects the secrets of one result, so that they are also masked where they are echoed.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value};

use crate::fields::{self, looks_generated};
use crate::mask::{Form, is_masked};
use crate::masker::pair_name;
use crate::{Masker, credentials, headers, names};

/// Shorter values under a sensitive name are masked there, and are too common to mask elsewhere.
const SHORTEST_ECHO: usize = 4;
const SHORTEST_NUMBER_ECHO: usize = 6;

/// Under a sensitive name these say that there is no credential, or of what kind it is.
const ORDINARY: &[&str] = &[
    "none",
    "undefined",
    "yes",
    "off",
    "bearer",
    "basic",
    "required",
    "missing",
    "invalid",
    "expired",
    "valid",
    "string",
    "include",
    "same-origin",
    "enabled",
    "disabled",
    "failed",
    "passed",
];

/// The secrets that have been met so far. Made by [`Masker::find`].
pub struct Found<'a> {
    masker: &'a Masker,
    values: Vec<String>,
    has_fields: bool,
}

impl<'a> Found<'a> {
    pub(crate) fn new(masker: &'a Masker) -> Self {
        Self { masker, values: Vec::new(), has_fields: false }
    }

    /// A value that is known to be secret.
    pub fn secret(&mut self, value: &str) {
        if !is_masked(value) {
            self.values.push(value.to_owned());
        }
    }

    /// The values under sensitive names in a URL, a body or any other text.
    pub fn text(&mut self, text: &str) {
        let mut spans = Vec::new();
        fields::find(text, self.masker.names(), &mut spans);
        self.has_fields |= !spans.is_empty();
        for span in spans {
            let value = &text[span.range];
            // As typed in JSON or a URL, the value's base64 would differ from that of the real one.
            if let Some(real) = crate::escapes::Unescaped::of(value.as_bytes()) {
                self.echo(&String::from_utf8_lossy(&real.bytes), span.form == Form::Nested);
            }
            self.echo(value, span.form == Form::Nested);
        }
    }

    pub fn header(&mut self, name: &str, value: &str) {
        if self.masker.is_sensitive_name(name) {
            self.sensitive(name, value, false);
        } else if let Some(token) = value.strip_prefix("Bearer ").filter(|token| !token.contains('=')) {
            self.echo(token, true);
        } else if credentials::is_vendor_key(value) {
            self.secret(value);
        } else {
            self.text(value);
        }
    }

    pub fn headers(&mut self, headers: &[(String, String)]) {
        for (name, value) in headers {
            self.header(name, value);
        }
    }

    pub fn value(&mut self, value: &Value) {
        match value {
            Value::String(text) if credentials::is_vendor_key(text) => self.secret(text),
            Value::String(text) => self.text(text),
            Value::Array(items) => match &items[..] {
                [Value::String(name), Value::String(value)] => {
                    self.text(name);
                    self.header(name, value);
                }
                _ => {
                    for item in items {
                        self.value(item);
                    }
                }
            },
            Value::Object(map) => self.map(map),
            _ => {}
        }
    }

    pub fn map(&mut self, map: &Map<String, Value>) {
        for (name, value) in map {
            self.named(if name == "value" { pair_name(map).unwrap_or(name) } else { name }, value);
        }
    }

    /// A variable or a field.
    pub fn named(&mut self, name: &str, value: &Value) {
        if self.masker.is_sensitive_name(name) {
            self.leaves(name, value, false);
        } else {
            self.value(value);
        }
    }

    /// A variable is a secret by its name, by the use that the tests make of it, or by what it holds.
    pub fn variable(&mut self, name: &str, value: &Value) {
        self.named(name, value);
        for used in self.masker.used_as_credentials(name, value) {
            // The name may mean something else in another file.
            self.leaves(name, used, true);
        }
        let text = match value {
            Value::String(text) => text.as_str(),
            Value::Number(number) => number.as_str(),
            _ => return,
        };
        let is_ours = name.strip_prefix("$env.").is_some_and(|name| name.starts_with("TESTPION_SECRET_"));
        let is_short = text.len() < SHORTEST_NUMBER_ECHO && !is_ordinary(text);
        let may_be_status = text.len() <= 3 && text.bytes().all(fields::is_number_part);
        if is_ours || (is_short && !may_be_status && names::is_chosen_by_people(name)) {
            self.secret(text);
        } else if name.ends_with("_KEY") {
            self.echo(text, true);
        }
    }

    pub fn variables(&mut self, variables: &Map<String, Value>) {
        for (name, value) in variables {
            self.variable(name, value);
        }
    }

    pub fn into_values(self) -> Vec<String> {
        self.values
    }

    /// The values found so far.
    pub fn values(&self) -> &[String] {
        &self.values
    }

    /// Whether any text had a value under a sensitive name, or a web token. If none had, the
    /// same texts can hold only known secrets.
    pub fn has_fields(&self) -> bool {
        self.has_fields
    }

    /// A masker that also knows these values. What the first one knew is shared, not rebuilt.
    pub fn masker(&self) -> Masker {
        self.masker.with(&self.values)
    }

    fn leaves(&mut self, name: &str, value: &Value, nested: bool) {
        match value {
            Value::String(text) => self.sensitive(name, text, nested),
            Value::Number(number) => self.echo(number.as_str(), nested),
            Value::Array(items) => {
                for item in items {
                    self.leaves(name, item, true);
                }
            }
            Value::Object(map) => {
                for (key, item) in map {
                    self.leaves(name, item, !self.masker.is_sensitive_name(key));
                }
            }
            _ => {}
        }
    }

    fn sensitive(&mut self, name: &str, value: &str, nested: bool) {
        for part in headers::secret_parts(name, value) {
            self.echo(value[part].trim(), nested || headers::is_cookie(name));
        }
        let basic = value.strip_prefix("Basic ").and_then(|encoded| STANDARD.decode(encoded).ok());
        if let Some((user, password)) =
            basic.as_deref().and_then(|pair| str::from_utf8(pair).ok()?.split_once(':'))
        {
            // Some APIs take the key as the user name, with no password.
            self.echo(if password.is_empty() { user } else { password }, false);
        }
    }

    /// A `doubtful` value may well be an ordinary word, like the `dark` of a cookie `theme=dark`.
    fn echo(&mut self, value: &str, doubtful: bool) {
        let is_number = value.bytes().all(fields::is_number_part);
        let shortest = if is_number { SHORTEST_NUMBER_ECHO } else { SHORTEST_ECHO };
        if value.len() >= shortest && !is_ordinary(value) && (!doubtful || looks_generated(value.as_bytes()))
        {
            self.secret(value);
        }
    }
}

fn is_ordinary(value: &str) -> bool {
    ORDINARY.iter().any(|word| word.eq_ignore_ascii_case(value))
}
