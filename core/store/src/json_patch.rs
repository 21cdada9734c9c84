//! Rewrites JSON text so that only what changed is touched.
//!
//! `before` and `after` are a typed value's two states. The difference between them is applied to the text,
//! so keys that the type does not know, defaults that were left out and the layout all stay as they were.

use std::collections::{HashMap, VecDeque};

use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub(crate) fn patch(text: &str, before: &Value, after: &Value) -> serde_json::Result<String> {
    let start = text.len() - text.trim_start_matches(|c: char| c == '\u{feff}' || c.is_whitespace()).len();
    let (head, rest) = text.split_at(start);
    let (body, tail) = rest.split_at(rest.trim_end().len());
    Ok(format!("{head}{}{tail}", Layout::of(body).patch(body, before, after, 0)?))
}

struct Layout<'a> {
    indent: &'a str,
    newline: &'a str,
}

impl<'a> Layout<'a> {
    fn of(text: &'a str) -> Self {
        let indent = text.lines().nth(1).and_then(|line| line.strip_suffix(line.trim_start()));
        Self {
            indent: indent.filter(|indent| !indent.is_empty()).unwrap_or("  "),
            newline: if text.contains("\r\n") { "\r\n" } else { "\n" },
        }
    }

    fn patch(&self, text: &str, before: &Value, after: &Value, depth: usize) -> serde_json::Result<String> {
        match (before, after) {
            _ if before == after => Ok(text.to_owned()),
            (Value::Object(before), Value::Object(after)) if text.starts_with('{') => {
                let members = self.members(text, before, after, depth + 1)?;
                Ok(self.enclose(['{', '}'], &members, depth, is_inline(text)))
            }
            (Value::Array(before), Value::Array(after)) if text.starts_with('[') => {
                let items = self.items(text, before, after, depth + 1)?;
                Ok(self.enclose(['[', ']'], &items, depth, is_inline(text)))
            }
            _ => Ok(self.fresh(after, depth)),
        }
    }

    fn members(
        &self,
        text: &str,
        before: &Map<String, Value>,
        after: &Map<String, Value>,
        depth: usize,
    ) -> serde_json::Result<Vec<String>> {
        let written: IndexMap<String, &RawValue> = serde_json::from_str(text)?;
        let mut members = Vec::with_capacity(written.len());
        for (key, raw) in &written {
            let value = match (before.get(key), after.get(key)) {
                (None, None) => raw.get().to_owned(),
                (Some(_), None) => continue,
                (None, Some(new)) => self.fresh(new, depth),
                (Some(old), Some(new)) => self.patch(raw.get(), old, new, depth)?,
            };
            members.push(member(key, &value));
        }
        let added =
            after.iter().filter(|(key, new)| !written.contains_key(*key) && before.get(*key) != Some(new));
        members.extend(added.map(|(key, new)| member(key, &self.fresh(new, depth))));
        Ok(members)
    }

    fn items(
        &self,
        text: &str,
        before: &[Value],
        after: &[Value],
        depth: usize,
    ) -> serde_json::Result<Vec<String>> {
        let written: Vec<&RawValue> = serde_json::from_str(text)?;
        let aligned = written.len() == before.len();
        let origins = origins(before, after);
        let item = |(new, origin): (&Value, Option<usize>)| match origin {
            Some(at) if aligned => self.patch(written[at].get(), &before[at], new, depth),
            _ => Ok(self.fresh(new, depth)),
        };
        after.iter().zip(origins).map(item).collect()
    }

    fn fresh(&self, value: &Value, depth: usize) -> String {
        match value {
            Value::Object(map) => {
                let members: Vec<_> =
                    map.iter().map(|(key, value)| member(key, &self.fresh(value, depth + 1))).collect();
                self.enclose(['{', '}'], &members, depth, false)
            }
            Value::Array(list) => {
                let items: Vec<_> = list.iter().map(|value| self.fresh(value, depth + 1)).collect();
                self.enclose(['[', ']'], &items, depth, false)
            }
            scalar => scalar.to_string(),
        }
    }

    fn enclose(&self, [open, close]: [char; 2], parts: &[String], depth: usize, inline: bool) -> String {
        if parts.is_empty() {
            return format!("{open}{close}");
        }
        if inline && !parts.iter().any(|part| part.contains('\n')) {
            let pad = if open == '{' { " " } else { "" };
            return format!("{open}{pad}{}{pad}{close}", parts.join(", "));
        }
        let outer = format!("{}{}", self.newline, self.indent.repeat(depth));
        let inner = format!("{outer}{}", self.indent);
        format!("{open}{inner}{}{outer}{close}", parts.join(&format!(",{inner}")))
    }
}

fn member(key: &str, value: &str) -> String {
    format!("{}: {value}", Value::from(key))
}

fn is_inline(text: &str) -> bool {
    text.len() > 2 && !text.contains('\n')
}

/// For each new item, the old item that it continues: the one with its identity, else the one in its place.
fn origins(before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let mut unclaimed: HashMap<String, VecDeque<usize>> = HashMap::new();
    for (at, item) in before.iter().enumerate() {
        unclaimed.entry(identity(item)).or_default().push_back(at);
    }
    let mut origins: Vec<_> =
        after.iter().map(|item| unclaimed.get_mut(&identity(item))?.pop_front()).collect();
    for at in unclaimed.into_values().flatten() {
        // An item with an id of its own that is gone was removed, not edited.
        if let Some(origin @ None) = origins.get_mut(at)
            && before[at].get("id").is_none()
        {
            *origin = Some(at);
        }
    }
    origins
}

fn identity(item: &Value) -> String {
    item.get("id").or_else(|| item.get("key")).unwrap_or(item).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn one_changed_value_changes_one_line() {
        let text = "\u{feff}{\r\n\t\"x-team\": 1.00,\r\n\t\"list\": [\r\n\t\t{ \"key\": \"a\", \"value\": \"1\", \"note\": 1 },\r\n\t\t{\"key\":\"b\"}\r\n\t]\r\n}\r\n";
        let before = json!({"list": [{"key": "a", "value": "1", "enabled": true}, {"key": "b"}]});
        let after = json!({"list": [{"key": "a", "value": "2", "enabled": true}, {"key": "b"}]});
        assert_eq!(patch(text, &before, &after).unwrap(), text.replace("\"1\"", "\"2\""));
        assert_eq!(patch(text, &before, &before).unwrap(), text);
    }

    #[test]
    fn unknown_keys_move_with_their_item() {
        let text = r#"[{"id": "a", "x": 1}, {"id": "b", "x": 2}]"#;
        let before = json!([{"id": "a"}, {"id": "b"}]);
        let patched = patch(text, &before, &json!([{"id": "c"}, {"id": "b", "n": 3}])).unwrap();
        assert_eq!(patched.parse::<Value>().unwrap(), json!([{"id": "c"}, {"id": "b", "x": 2, "n": 3}]));
    }
}
