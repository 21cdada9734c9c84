//! Insomnia's `{{ _.name }}` and `{% tag %}` as our placeholders.

use std::collections::HashMap;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use indexmap::{IndexMap, IndexSet};
use regex::Regex;
use testpion_format::collection::Item;
use testpion_format::step::http::Auth;
use testpion_format::template;
use testpion_format::workspace::KeyValue;

use crate::Notes;
use crate::conversion::{Captured, Captures, Resend};

static MARK: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{\{\s*([^{}]+?)\s*\}\}|\{%\s*(\w+)\s*(.*?)\s*%\}").ok());
static ARGUMENT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"'((?:[^'\\]|\\.)*)'|"([^"]*)"|([^,\s]+)"#).ok());

pub(super) struct Templates<'a> {
    /// Each request's name, by its id.
    pub requests: HashMap<String, String>,
    pub captures: Captures,
    pub notes: &'a mut Notes,
    /// By the variable that stands for a response tag: its request's id, and when the tag sends that request.
    pub sources: HashMap<String, (String, Resend)>,
    /// The ids of the requests whose responses a tag reads without sending them.
    pub unsent: IndexSet<String>,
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

    /// Has each request below `item` send those whose responses it uses, also through a variable or inherited auth.
    pub fn add_sending(&mut self, item: &mut Item, inherited: &Auth, variables: &[KeyValue]) {
        let variables = [variables, &item.variables.0].concat();
        let own = item.http().map_or(&item.auth, |request| &request.auth);
        let auth = if *own == Auth::Inherit { inherited } else { own }.clone();
        for child in item.children_mut().into_iter().flatten() {
            self.add_sending(child, &auth, &variables);
        }
        let Some(request) = item.http() else { return };
        let text = serde_json::json!([request, auth]).to_string();
        let mut used: IndexSet<&str> = template::names(&text).collect();
        let (mut next, mut needed) = (0, IndexMap::new());
        while let Some(&name) = used.get_index(next) {
            next += 1;
            used.extend(
                variables.iter().filter(|own| own.key == name).flat_map(|own| template::names(&own.value)),
            );
            needed.extend(self.sources.get(name).filter(|(id, _)| *id != item.id).cloned());
        }
        let sending: String = needed
            .iter()
            .map(|(id, when)| self.captures.send_first(id, &self.requests[id], id, *when))
            .collect();
        item.pre_request_script.insert_str(0, &sending);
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
                let placeholder = self.captures.placeholder(id, self.requests.get(*id)?, captured)?;
                let when = match rest.get(1..).unwrap_or_default() {
                    ["always", ..] => Resend::Always,
                    ["when-expired", seconds, ..] if let Ok(seconds) = seconds.parse() => {
                        Resend::AfterSeconds(seconds)
                    }
                    ["no-history" | "when-expired", ..] => Resend::IfNeverSent,
                    _ => {
                        self.unsent.insert((*id).to_owned());
                        return Some(placeholder);
                    }
                };
                self.sources.insert(template::lone(&placeholder)?.to_owned(), ((*id).to_owned(), when));
                return Some(placeholder);
            }
            _ => return None,
        };
        let name = format!("${dynamic}");
        template::dynamic::names().any(|known| known == name).then(|| format!("{{{{{name}}}}}"))
    }
}

/// An argument with special characters is written `b64::…::46b`.
fn decoded(argument: &str) -> String {
    let coded = argument.strip_prefix("b64::").and_then(|rest| rest.strip_suffix("::46b"));
    let text = coded.and_then(|coded| String::from_utf8(BASE64_STANDARD.decode(coded).ok()?).ok());
    text.unwrap_or_else(|| argument.replace("\\'", "'"))
}
