//! `{{name}}` placeholders and how they are filled.

pub mod dynamic;

use std::borrow::Cow;
use std::ops::Range;

use crate::{Error, ErrorKind, Map, Remedy, Result, Value, words};

/// How many variables may refer to one another in a chain.
const MAX_NESTING: usize = 10;
/// How many placeholders inside other variables one template may fill.
const MAX_NESTED_FILLS: usize = 100_000;
/// How often names may be put together from other placeholders, as in Postman.
const MAX_COMPOSITIONS: usize = 18;
const NOT_IN_A_NAME: [char; 4] = ['{', '}', '"', '\n'];
const MAX_FILLED_BYTES: usize = 256 << 20;

pub struct Variable<'a> {
    pub value: Cow<'a, Value>,
    /// The user wrote the value, so placeholders in it are filled too. Never set for text that
    /// came from a response.
    pub nests: bool,
}

pub trait Variables {
    /// The variable of exactly this name. Paths (`a.b`) and dynamic variables are handled here.
    fn get(&self, name: &str) -> Option<Variable<'_>>;

    /// For "did you mean".
    fn names(&self) -> Vec<String>;

    /// Decides about a name that nothing defines. `Ok` leaves the placeholder as written.
    fn unresolved(&self, name: &str) -> Result<()> {
        Err(unresolved(name, &self.names()))
    }

    /// The secrets among the values that have been read so far.
    fn secrets(&self) -> Vec<std::sync::Arc<str>> {
        Vec::new()
    }
}

impl Variables for Map {
    fn get(&self, name: &str) -> Option<Variable<'_>> {
        Map::get(self, name).map(|value| Variable { value: Cow::Borrowed(value), nests: false })
    }

    fn names(&self) -> Vec<String> {
        self.keys().cloned().collect()
    }
}

/// The error for a name that nothing defines.
pub fn unresolved(name: &str, known: &[String]) -> Error {
    let error = Error::new(ErrorKind::UnresolvedVariable, format!("the variable {{{{{name}}}}} is not set"));
    match words::nearest(name, known.iter().map(String::as_str).chain(dynamic::names())) {
        Some(near) => Error { message: format!("{}; did you mean {{{{{near}}}}}?", error.message), ..error }.remedy(Remedy::Respell(near.to_owned())),
        None => error
            .hint("set it in the environment, extract it in a step that this one waits for, or write \\{{ for literal braces")
            .remedy(Remedy::OpenEnvironment),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    Text(&'a str),
    /// `span` covers the braces too.
    Placeholder {
        name: &'a str,
        span: Range<usize>,
    },
}

/// Splits text at its placeholders. `\{{` gives the text `{{`.
pub fn parts(text: &str) -> impl Iterator<Item = Part<'_>> {
    let mut at = 0;
    let mut pending = None;
    std::iter::from_fn(move || {
        if let Some(part) = pending.take() {
            return Some(part);
        }
        let start = at;
        let (end, part) = next_marker(text, start).map_or((text.len(), None), |(span, part)| {
            at = span.end;
            (span.start, Some(part))
        });
        if part.is_none() {
            at = text.len();
        }
        if start == end {
            return part;
        }
        pending = part;
        Some(Part::Text(&text[start..end]))
    })
}

fn next_marker(text: &str, from: usize) -> Option<(Range<usize>, Part<'_>)> {
    let bytes = text.as_bytes();
    for open in memchr::memchr_iter(b'{', &bytes[from..]).map(|offset| from + offset) {
        if bytes.get(open + 1) != Some(&b'{') {
            continue;
        }
        if open > from && bytes[open - 1] == b'\\' {
            return Some((open - 1..open + 2, Part::Text("{{")));
        }
        if let Some((name, length)) = placeholder_at(&text[open..]) {
            let span = open..open + length;
            return Some((span.clone(), Part::Placeholder { name, span }));
        }
    }
    None
}

/// The name and the whole length of the placeholder that `text` starts with.
pub fn placeholder_at(text: &str) -> Option<(&str, usize)> {
    let inside = text.strip_prefix("{{")?;
    let length = inside.find(NOT_IN_A_NAME)?;
    let name = inside[..length].trim();
    (inside[length..].starts_with("}}") && !name.is_empty()).then_some((name, length + 4))
}

/// The names of the placeholders in `text`.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    parts(text).filter_map(|part| match part {
        Part::Placeholder { name, .. } => Some(name),
        Part::Text(_) => None,
    })
}

/// The name, if `text` is one placeholder and nothing else.
pub fn lone(text: &str) -> Option<&str> {
    match text.starts_with("{{").then(|| parts(text).next())?? {
        Part::Placeholder { name, span } if span.end == text.len() => Some(name),
        _ => None,
    }
}

/// The variable that a path such as `user.tags[0]` reads from.
pub fn root_name(name: &str) -> &str {
    name.split(['.', '[']).next().unwrap_or(name)
}

/// Fills the placeholders of `template`.
pub fn text<'a>(template: &'a str, variables: &dyn Variables) -> Result<Cow<'a, str>> {
    text_with(template, variables, &|value, out| out.push_str(value))
}

/// Fills the placeholders, and has `write` escape each value for where the text is going.
pub fn text_with<'a>(
    template: &'a str,
    variables: &dyn Variables,
    write: &dyn Fn(&str, &mut String),
) -> Result<Cow<'a, str>> {
    Filler::new(variables).text(template, write)
}

/// Fills each text and key of `template`. Text that is one placeholder takes the variable's type.
pub fn value(template: &Value, variables: &dyn Variables) -> Result<Value> {
    Filler::new(variables).value(template)
}

/// What `{{name}}` stands for, or nothing when it is not set.
pub fn lookup<'v>(name: &str, variables: &'v dyn Variables) -> Result<Option<Cow<'v, Value>>> {
    Filler::new(variables).lookup(name)
}

/// A value as it stands inside text: a string as it is, anything else as JSON.
pub fn display(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        Value::Number(number) => Cow::Borrowed(number.as_str()),
        other => Cow::Owned(other.to_string()),
    }
}

/// Whether filling could change `value`.
pub fn has_placeholders(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("{{"),
        Value::Array(items) => items.iter().any(has_placeholders),
        Value::Object(map) => map.iter().any(|(key, value)| key.contains("{{") || has_placeholders(value)),
        _ => false,
    }
}

struct Filler<'v> {
    variables: &'v dyn Variables,
    depth: usize,
    nested_fills: usize,
    compositions: usize,
}

impl<'v> Filler<'v> {
    fn new(variables: &'v dyn Variables) -> Self {
        Self { variables, depth: 0, nested_fills: 0, compositions: 0 }
    }

    fn text<'a>(&mut self, template: &'a str, write: &dyn Fn(&str, &mut String)) -> Result<Cow<'a, str>> {
        if !template.contains("{{") {
            return Ok(Cow::Borrowed(template));
        }
        let mut out = String::with_capacity(template.len() + 32);
        let mut may_compose = self.compositions < MAX_COMPOSITIONS;
        for part in parts(template) {
            if matches!(part, Part::Text(text) if text.contains("{{"))
                && std::mem::take(&mut may_compose)
                && let Some(composed) = self.compose_names(template)?
            {
                self.compositions += 1;
                let filled = self.text(&composed, write).map(|filled| filled.into_owned().into());
                self.compositions -= 1;
                return filled;
            }
            match part {
                Part::Text(text) => out.push_str(text),
                Part::Placeholder { name, span } => match self.lookup(name)? {
                    Some(value) => write(&display(&value), &mut out),
                    None => {
                        self.variables.unresolved(name)?;
                        out.push_str(&template[span]);
                    }
                },
            }
            if out.len() > MAX_FILLED_BYTES {
                return Err(Error::limit(format!(
                    "filled-in text is larger than {} MB",
                    MAX_FILLED_BYTES >> 20
                )));
            }
        }
        Ok(Cow::Owned(out))
    }

    /// Fills the placeholders that are part of another's name, as in `{{user_{{index}}}}`, if there are any.
    fn compose_names(&mut self, template: &str) -> Result<Option<String>> {
        let (mut composed, mut copied) = (String::new(), 0);
        for part in parts(template) {
            let Part::Placeholder { name, span } = part else { continue };
            let before = template[..span.start].trim_end_matches(|letter| !NOT_IN_A_NAME.contains(&letter));
            let after = template[span.end..].trim_start_matches(|letter| !NOT_IN_A_NAME.contains(&letter));
            if before.ends_with("{{")
                && !before.ends_with("\\{{")
                && (after.starts_with("}}") || after.starts_with("{{"))
                && let Some(value) = self.lookup(name)?
                && !display(&value).contains(NOT_IN_A_NAME)
            {
                composed.extend([&template[copied..span.start], &display(&value)]);
                copied = span.end;
            }
        }
        Ok((copied > 0).then(|| composed + &template[copied..]))
    }

    fn plain_text(&mut self, template: &str) -> Result<String> {
        self.text(template, &|value, out| out.push_str(value)).map(Cow::into_owned)
    }

    fn value(&mut self, template: &Value) -> Result<Value> {
        Ok(match template {
            Value::String(text) => match lone(text) {
                Some(name) => match self.lookup(name)? {
                    Some(value) => value.into_owned(),
                    None => self.variables.unresolved(name).map(|()| template.clone())?,
                },
                None => Value::String(self.plain_text(text)?),
            },
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect::<Result<_>>()?,
            Value::Object(map) => {
                let entries = map.iter().map(|(key, value)| Ok((self.plain_text(key)?, self.value(value)?)));
                Value::Object(entries.collect::<Result<_>>()?)
            }
            other => other.clone(),
        })
    }

    fn lookup(&mut self, name: &str) -> Result<Option<Cow<'v, Value>>> {
        let in_vault = name.strip_prefix("vault:").filter(|bare| self.variables.get(bare).is_some());
        let name = in_vault.unwrap_or(name);
        if let Some(variable) = self.variables.get(name) {
            return self.expand(name, variable).map(Some);
        }
        if let Some(generated) = dynamic::generate(name) {
            return Ok(Some(Cow::Owned(generated)));
        }
        for (at, _) in name.rmatch_indices(['.', '[']) {
            if let Some(variable) = self.variables.get(&name[..at]) {
                let root = self.expand(&name[..at], variable)?;
                return Ok(read_into(&root, &name[at..]).map(Cow::Owned));
            }
        }
        Ok(None)
    }

    fn expand(&mut self, name: &str, variable: Variable<'v>) -> Result<Cow<'v, Value>> {
        if !variable.nests || !has_placeholders(&variable.value) {
            return Ok(variable.value);
        }
        self.nested_fills += 1;
        if self.depth == MAX_NESTING || self.nested_fills > MAX_NESTED_FILLS {
            let message = format!(
                "the variable {{{{{name}}}}} refers to itself, or through more than {MAX_NESTING} others"
            );
            return Err(Error::config(message));
        }
        // A variable has the same value however deep in a composed name it is asked for.
        let compositions = std::mem::take(&mut self.compositions);
        self.depth += 1;
        let value = self.value(&variable.value);
        self.depth -= 1;
        self.compositions = compositions;
        value.map(Cow::Owned)
    }
}

/// Follows `.a[0].b` into a value. Text that holds JSON, as a CSV cell may, is read as that JSON.
fn read_into(root: &Value, path: &str) -> Option<Value> {
    let path = path.trim_start_matches(['.', '[', ']']);
    if path.is_empty() {
        return Some(root.clone());
    }
    let (key, rest) = path.split_at(path.find(['.', '[', ']']).unwrap_or(path.len()));
    match root {
        Value::Object(map) => read_into(map.get(key)?, rest),
        Value::Array(items) if key == "length" => read_into(&items.len().into(), rest),
        Value::Array(items) => read_into(items.get(key.parse::<usize>().ok()?)?, rest),
        Value::String(text) if text.starts_with(['{', '[']) => {
            read_into(&serde_json::from_str(text).ok()?, path)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    struct Written(Value);

    impl Variables for Written {
        fn get(&self, name: &str) -> Option<Variable<'_>> {
            self.0
                .get(name)
                .map(|value| Variable { value: Cow::Borrowed(value), nests: name != "fromResponse" })
        }

        fn names(&self) -> Vec<String> {
            self.0.as_object().unwrap().keys().cloned().collect()
        }
    }

    fn variables() -> Written {
        Written(
            json!({"n": 5, "host": "h", "url": "http://{{host}}", "user": {"tags": ["a", "b"]}, "loop": "{{loop}}",
            "cell": "{\"k\":[7]}", "fromResponse": "{{host}}", "quote": "a\"b"}),
        )
    }

    #[test]
    fn text_is_filled() {
        for (template, filled) in [
            ("{{url}}/{{ n }}", "http://h/5"),
            ("{{user.tags[1]}} {{user.tags.0}} {{cell.k[0]}}", "b a 7"),
            ("{\"a\":{{{n}}}}", "{\"a\":{5}}"),
            ("\\{{n}} {{}} {{n", "{{n}} {{}} {{n"),
            ("{{fromResponse}}", "{{host}}"),
            ("{{{{host}}ost}} {{user.tags[{{cell.k.length}}]}}", "h b"),
            ("\\{{a{{n}}}} {{a {{n}}", "{{a5}} {{a 5"),
        ] {
            assert_eq!(text(template, &variables()).unwrap(), filled);
        }
    }

    #[test]
    fn a_lone_placeholder_keeps_its_type() {
        let filled =
            value(&json!({"a": "{{n}}", "b": "{{n}} ", "{{host}}": ["{{quote}}"]}), &variables()).unwrap();
        assert_eq!(filled, json!({"a": 5, "b": "5 ", "h": ["a\"b"]}));
    }

    #[test]
    fn unknown_and_circular_names_are_errors() {
        let message = |template| text(template, &variables()).unwrap_err().message;
        assert_eq!(message("{{hots}}"), "the variable {{hots}} is not set; did you mean {{host}}?");
        assert!(message("{{loop}}").contains("refers to itself"));
    }
}
