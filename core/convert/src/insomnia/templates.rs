//! Insomnia's `{{ _.name }}` and `{% tag %}` as our placeholders.

use std::collections::HashMap;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use regex::Regex;

use crate::Notes;
use crate::conversion::{Captured, Captures};

static MARK: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{\{\s*([^{}]+?)\s*\}\}|\{%\s*(\w+)\s*(.*?)\s*%\}").ok());
static ARGUMENT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"'((?:[^'\\]|\\.)*)'|"([^"]*)"|([^,\s]+)"#).ok());

pub(super) struct Templates<'a> {
    /// Each request's name, by its id.
    pub requests: HashMap<String, String>,
    pub captures: Captures,
    pub notes: &'a mut Notes,
}

impl Templates<'_> {
    pub fn rewrite(&mut self, place: &str, text: &str) -> String {
        let Some(mark) = &*MARK else { return text.to_owned() };
        let replace = |found: &regex::Captures| {
            if let Some(variable) = found.get(1) {
                let name = variable
                    .as_str()
                    .replace("['", ".")
                    .replace("[\"", ".")
                    .replace("']", "")
                    .replace("\"]", "");
                return format!("{{{{{}}}}}", name.strip_prefix("_.").unwrap_or(&name));
            }
            let arguments = ARGUMENT.iter().flat_map(|pattern| pattern.captures_iter(&found[3]));
            let arguments: Vec<String> = arguments
                .filter_map(|own| Some(decoded(own.iter().skip(1).flatten().next()?.as_str())))
                .collect();
            self.tag(&found[2], &arguments.iter().map(String::as_str).collect::<Vec<_>>()).unwrap_or_else(
                || {
                    self.notes.add(
                        place,
                        format!(
                            "This use of the template tag {} is not supported, and stays as text",
                            &found[2]
                        ),
                    );
                    found[0].to_owned()
                },
            )
        };
        mark.replace_all(text, replace).into_owned()
    }

    fn tag(&mut self, name: &str, arguments: &[&str]) -> Option<String> {
        let dynamic = match (name, arguments) {
            ("uuid", _) | ("faker", ["guid" | "randomUUID", ..]) => "guid",
            ("now", ["millis" | "ms", ..]) | ("timestamp", _) => "timestampMs",
            ("now", ["unix" | "seconds" | "s", ..]) => "timestamp",
            ("now", [] | ["iso-8601", ..]) => "isoTimestamp",
            ("faker", [kind, ..]) => kind,
            ("response", [part, id, rest @ ..]) => {
                let captured = match (*part, rest.first()) {
                    ("body", Some(path)) if !path.starts_with('/') => Captured::Json(path),
                    ("header", Some(header)) => Captured::Header(header),
                    ("raw", _) => Captured::Text,
                    _ => return None,
                };
                return self.captures.placeholder(id, self.requests.get(*id)?, captured);
            }
            _ => return None,
        };
        let name = format!("${dynamic}");
        testpion_format::template::dynamic::names()
            .any(|known| known == name)
            .then(|| format!("{{{{{name}}}}}"))
    }
}

/// An argument with special characters is written `b64::…::46b`.
fn decoded(argument: &str) -> String {
    let coded = argument.strip_prefix("b64::").and_then(|rest| rest.strip_suffix("::46b"));
    let text = coded.and_then(|coded| String::from_utf8(BASE64_STANDARD.decode(coded).ok()?).ok());
    text.unwrap_or_else(|| argument.replace("\\'", "'"))
}
