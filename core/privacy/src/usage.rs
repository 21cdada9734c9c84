//! Which variables a file uses as credentials. Their values are secrets whatever they are called, and must
//! be known before the step that sets them is recorded.

use memchr::memmem;

use crate::names::{Names, is_name_part};

/// How much text before a placeholder says what it stands for.
const REACH: usize = 200;
const PADDING: [char; 4] = ['"', '\'', '\\', ' '];

/// The names in the placeholders of a test file or collection that stand where a credential goes.
pub(crate) fn credential_variables<'a>(text: &'a str, names: &Names) -> Vec<&'a str> {
    let mut variables = Vec::new();
    for at in memmem::find_iter(text.as_bytes(), "{{") {
        let ahead = &text[at + 2..text.floor_char_boundary(at + REACH)];
        let Some((name, after)) = ahead.split_once("}}") else { continue };
        let is_scheme = after.starts_with(" {{");
        if !is_scheme
            && precedes_credential(&text[text.ceil_char_boundary(at.saturating_sub(REACH))..at], names)
        {
            variables.push(name.trim());
        }
    }
    variables
}

fn precedes_credential(mut before: &str, names: &Names) -> bool {
    if before.ends_with("Bearer ") || before.ends_with("bearer ") {
        return true;
    }
    if before.ends_with("}} ") {
        before = before.rsplit_once("{{").unwrap_or_default().0;
    } else if let Some(scheme) = before.strip_suffix(' ') {
        before = scheme.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    }
    let Some(before) = before.trim_end_matches(PADDING).strip_suffix([':', '=']) else { return false };
    // The words of this map or list item, last first.
    let item = before.rsplit(['{', '}']).next().and_then(|map| map.rsplit("- ").next()).unwrap_or_default();
    let mut words = item.as_bytes().rsplit(|byte| !is_name_part(*byte)).filter(|word| !word.is_empty());
    match words.next() {
        // Postman writes an API key as `{ key: value, value: ... }`.
        Some(b"value") => words.any(|word| word == b"value" || names.has(word)),
        Some(label) => names.has(label),
        None => false,
    }
}
