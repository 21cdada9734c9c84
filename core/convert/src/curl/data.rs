//! What `--data`, `--form` and their kin send.

use testpion_format::step::http::{Body, HttpRequest, Part, PartKind, TextKind};
use testpion_format::workspace::KeyValue;

use super::write::{encoded, query_pair};

pub(super) const FORM: &str = "application/x-www-form-urlencoded";

/// The only extensions from which curl tells a file's type.
const FILE_TYPES: [(&str, &str); 10] = [
    (".gif", "image/gif"),
    (".jpg", "image/jpeg"),
    (".jpeg", "image/jpeg"),
    (".png", "image/png"),
    (".svg", "image/svg+xml"),
    (".txt", "text/plain"),
    (".htm", "text/html"),
    (".html", "text/html"),
    (".pdf", "application/pdf"),
    (".xml", "application/xml"),
];

/// Makes a body of the kind that the request's Content-Type names. With none, curl says it is a form.
pub(crate) fn set_text_body(request: &mut HttpRequest, content: String) {
    let declared = request.headers.header("content-type").map(str::to_lowercase);
    let media = declared.as_deref().unwrap_or(FORM);
    if media.starts_with(FORM) {
        let fields =
            url::form_urlencoded::parse(content.as_bytes()).map(|(key, value)| KeyValue::new(key, value));
        let fields: Vec<_> = fields.collect();
        // Fields are encoded anew when they are sent, so any other spelling stays text. But only from a
        // field can a password move to the secret store.
        let is_same = fields.iter().map(query_pair).collect::<Vec<_>>().join("&") == content;
        let is_fields =
            content.split('&').all(|field| field.contains('=')) && !content.starts_with(['{', '[', '<']);
        if is_fields
            && (is_same || fields.iter().any(|field| testpion_privacy::is_sensitive_name(&field.key)))
        {
            request.body = Body::Form(fields.into_iter().collect());
            return;
        }
    }
    let kinds = [("json", TextKind::Json), ("html", TextKind::Html), ("xml", TextKind::Xml)];
    let kind =
        kinds.into_iter().find(|(word, _)| media.contains(word)).map_or(TextKind::Text, |(_, kind)| kind);
    request.headers.extend(declared.is_none().then(|| KeyValue::new("Content-Type", FORM)));
    request.body = Body::Text { content, kind: Some(kind) };
}

/// `content`, `=content`, `name=content`, `@file` or `name@file`.
pub(super) fn url_encoded(field: &str, read: &mut dyn FnMut(&str) -> String) -> String {
    let (name, content) = match (field.split_once('='), field.split_once('@')) {
        (Some((name, content)), _) => (name, content.to_owned()),
        (None, Some((name, path))) => (name, read(path)),
        (None, None) => ("", field.to_owned()),
    };
    let content = encoded(&content).replace("%20", "+");
    if name.is_empty() { content } else { format!("{name}={content}") }
}

/// `name=text`, `name=@file` or `name=<file`, then `;type=` and `;filename=`.
pub(super) fn part(field: &str, read: &mut dyn FnMut(&str) -> String) -> Part {
    let (key, written) = field.split_once('=').unwrap_or((field, ""));
    let (value, mut rest) = form_word(written.strip_prefix(['@', '<']).unwrap_or(written));
    let mut part = Part::text(key, value);
    let mut in_type = false;
    while let Some(parameter) = rest.strip_prefix(';').map(str::trim_start) {
        let name = ["type=", "filename=", "headers=", "encoder="]
            .into_iter()
            .find(|name| parameter.starts_with(name));
        let (value, after) = form_word(&parameter[name.map_or(0, str::len)..]);
        match (name, &mut part.content_type) {
            (Some("type="), _) => part.content_type = Some(value),
            (Some("filename="), _) => part.file_name = Some(value),
            (None, Some(media)) if in_type => media.push_str(&rest[..rest.len() - after.len()]),
            _ => {}
        }
        (in_type, rest) = (name == Some("type=") || (in_type && name.is_none()), after);
    }
    let names = part.file_name.iter().chain(written.starts_with('@').then_some(&part.value));
    let type_of = |name: &String| FILE_TYPES.iter().find(|(ending, _)| name.to_lowercase().ends_with(ending));
    let by_name = names.filter_map(type_of).map(|(_, media)| (*media).to_owned()).next();
    part.content_type = part.content_type.or(by_name);
    if written.starts_with('@') {
        part.kind = PartKind::File;
        part.content_type.get_or_insert_with(|| "application/octet-stream".to_owned());
    } else if written.starts_with('<') {
        part.value = read(&part.value);
    }
    part
}

/// The text up to a `;`, or between quotes, and what follows it.
fn form_word(text: &str) -> (String, &str) {
    let text = text.trim_start();
    let until_semicolon = |text: &str| text.find(';').unwrap_or(text.len());
    if let Some(inner) = text.strip_prefix('"') {
        let (mut word, mut letters) = (String::new(), inner.char_indices().peekable());
        while let Some((at, letter)) = letters.next() {
            match letter {
                '"' => return (word, &inner[at + until_semicolon(&inner[at..])..]),
                '\\' => word
                    .push(letters.next_if(|(_, next)| "\\\"".contains(*next)).map_or('\\', |(_, next)| next)),
                other => word.push(other),
            }
        }
    }
    let (word, rest) = text.split_at(until_semicolon(text));
    (word.trim_end().to_owned(), rest)
}
