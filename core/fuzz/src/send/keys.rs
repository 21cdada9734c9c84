//! A composed step as the keys of a step in a test file. What is sent and what is saved both come from here.

use serde_json::json;
use testpion_format::{Map, Value, template};
use testpion_openapi::{BodyForm, FormField, Place, encode_segment};

use super::compose::{Composed, RAW};
use crate::step::{Caller, Given};
use crate::target::Target;

/// Private characters that stand for `{{` and `}}`, so that all other braces can be escaped.
const OPEN: char = '\u{e000}';
const CLOSE: char = '\u{e001}';
const BOUNDARY: &str = "testpion-boundary";

/// Text that [`as_template`] turns into `{{name}}`.
pub fn placeholder(name: &str) -> String {
    format!("{OPEN}{name}{CLOSE}")
}

/// Turns placeholders into variables, and keeps every other `{{` from being read as one.
pub fn as_template(value: Value) -> Value {
    let text = |text: &str| text.replace("{{", "\\{{").replace(OPEN, "{{").replace(CLOSE, "}}");
    match value {
        Value::String(own) => text(&own).into(),
        Value::Array(items) => items.into_iter().map(as_template).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(name, own)| (text(&name), as_template(own))).collect()
        }
        other => other,
    }
}

/// Makes the variables in a user's own request count as ours.
pub fn with_placeholders(value: Value) -> Value {
    match value {
        Value::String(text) => {
            let mut marked = text.clone();
            for name in template::names(&text) {
                marked = marked.replace(&format!("{{{{{name}}}}}"), &placeholder(name));
            }
            marked.into()
        }
        Value::Array(items) => items.into_iter().map(with_placeholders).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(name, own)| (name, with_placeholders(own))).collect()
        }
        other => other,
    }
}

/// Whether text from a server could pass for a placeholder.
pub fn is_data(value: &Value) -> bool {
    !value.to_string().contains([OPEN, CLOSE])
}

/// Still with placeholders; see [`as_template`].
pub fn request_keys(target: &Target, composed: &Composed, caller: Caller) -> Map {
    let call = &composed.call;
    let escape = |text: &str| {
        let pieces = text.split([OPEN, CLOSE]).enumerate();
        pieces
            .map(|(at, piece)| if at % 2 == 0 { encode_segment(piece) } else { placeholder(piece) })
            .collect()
    };
    let mut keys = Map::new();
    keys.insert("method".into(), call.operation.method.as_str().into());
    keys.insert("url".into(), (placeholder("baseUrl") + call.path(&escape).as_str()).into());
    let mut pairs = [Place::Query, Place::Header, Place::Cookie].map(|place| call.pairs(place));
    let body = body(composed).map(|(key, value, content_type)| {
        pairs[1].extend(content_type.map(|name| ("Content-Type".to_owned(), name)));
        (key.to_owned(), value)
    });
    let auth = target.credentials.present(&target.api, call.operation, caller, &mut pairs[2]);
    for (key, pairs) in ["params", "headers", "cookies"].into_iter().zip(pairs) {
        if !pairs.is_empty() {
            keys.insert(key.into(), listed(pairs));
        }
    }
    keys.extend(auth.map(|auth| ("auth".to_owned(), auth)));
    keys.extend(body);
    keys
}

/// A map, unless a name comes twice.
fn listed(pairs: Vec<(String, String)>) -> Value {
    let map: Map = pairs.iter().map(|(name, text)| (name.clone(), text.as_str().into())).collect();
    if map.len() == pairs.len() {
        return map.into();
    }
    pairs.into_iter().map(|(key, value)| json!({ "key": key, "value": value })).collect()
}

/// The step's key, its value, and the Content-Type unless that follows from them.
fn body(Composed { call, spoiled, .. }: &Composed) -> Option<(&'static str, Value, Option<String>)> {
    let content_type = call.content_type()?;
    let text = |content: String, content_type: &str| {
        ("body", json!({ "type": "text", "content": content }), Some(content_type.to_owned()))
    };
    Some(match (call.body_form()?, spoiled) {
        (BodyForm::Json(value), Some(spoiled)) => {
            let mut content = value.to_string();
            match spoiled {
                Given::Raw(raw) => content = content.replace(&format!("\"{RAW}\""), raw),
                Given::Cut => drop(content.pop()),
                _ => {}
            }
            text(content, if let Given::Labelled(other) = spoiled { other } else { content_type })
        }
        (BodyForm::Json(value @ (Value::Object(_) | Value::Array(_))), None) => {
            ("json", value.clone(), (content_type != "application/json").then(|| content_type.to_owned()))
        }
        (BodyForm::Json(value), None) => text(value.to_string(), content_type),
        (BodyForm::UrlEncoded(fields), _) => {
            let fields = listed(fields.into_iter().map(|field| (field.name, field.text)).collect());
            ("body", json!({ "type": "form-urlencoded", "fields": fields }), None)
        }
        (BodyForm::Multipart(fields), _) => {
            text(multipart(&fields), &format!("{content_type}; boundary={BOUNDARY}"))
        }
        (BodyForm::Text(content), _) => text(content, content_type),
        (BodyForm::File, _) => text("sample".to_owned(), content_type),
    })
}

/// Written out, since a step's own multipart body takes its files from the disk.
fn multipart(fields: &[FormField]) -> String {
    let part = |FormField { name, text, is_file }: &FormField| {
        let file = if *is_file { "; filename=\"sample.txt\"\r\nContent-Type: text/plain" } else { "" };
        let name = name.replace(['"', '\r', '\n'], "");
        format!("--{BOUNDARY}\r\nContent-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n{text}\r\n")
    };
    fields.iter().map(part).chain([format!("--{BOUNDARY}--\r\n")]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_placeholders_become_variables() {
        let written = as_template(json!({ "a": "{{$env.HOME}}", "b": format!("x{}", placeholder("id")) }));
        assert_eq!(written, json!({ "a": "\\{{$env.HOME}}", "b": "x{{id}}" }));
        assert!(!is_data(&placeholder("$env.HOME").into()));
    }
}
