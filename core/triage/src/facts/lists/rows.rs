//! What one row of a list is, whose it is, and whether it is meant to be shown.

use std::collections::HashSet;

use testpion_format::{Value, template};

use crate::said::vocabulary::VOCABULARY;
use crate::values::{self, Leaf, field_words, leaves, moment_of};

pub(super) fn is_owner(leaf: &Leaf) -> bool {
    let names_owner =
        |key: &str| VOCABULARY.owners.contains(key.trim_end_matches("id").trim_end_matches("name"));
    // In a list of users, `userId` and `username` are the row's own; those differ anyway and are never alike.
    let is_reference = leaf.depth() == 1
        && field_words(leaf.key).len() == 2
        && leaf.name.ends_with("id")
        && !["author", "assignee", "creator", "category", "status", "type"]
            .iter()
            .any(|start| leaf.name.starts_with(start));
    (is_reference || leaf.keys.iter().any(|key| names_owner(key))) && !leaf.value.is_null()
}

pub(super) fn is_hidden(leaf: &Leaf) -> bool {
    let words = field_words(leaf.key);
    let text = template::display(leaf.value).to_lowercase();
    let is_off = matches!(text.as_str(), "null" | "false" | "" | "0");
    let names_state = values::is_state(leaf.key) || leaf.name == "visibility";
    (words.iter().any(|word| VOCABULARY.hidden.contains(word)) && !is_off)
        || (words.len() <= 2
            && words.iter().any(|word| VOCABULARY.shown.contains(word))
            && matches!(text.as_str(), "false" | "0"))
        || (names_state && VOCABULARY.hidden.contains(&text))
}

/// A row's id or, if it has none, its content.
pub(super) fn identity(row: &Value) -> String {
    let fields = leaves(row);
    let is_id = |leaf: &&Leaf| {
        values::is_own_id(leaf.key) || matches!(leaf.name.as_str(), "uid" | "sid" | "gid" | "pk" | "arn")
    };
    let is_own = |leaf: &&Leaf| {
        leaf.depth() == 1 || matches!(leaf.keys[0].as_str(), "node" | "metadata" | "resource" | "sys")
    };
    let id = fields.iter().filter(is_id).find(is_own);
    id.map_or_else(
        || fields.iter().map(|leaf| leaf.value.to_string()).collect(),
        |leaf| leaf.value.to_string(),
    )
}

/// A row without its ids and times.
pub(super) fn content(row: &Value) -> String {
    let is_content = |leaf: &Leaf| {
        !values::is_own_id(leaf.key) && !values::is_per_response(leaf.key) && moment_of(leaf.value).is_none()
    };
    let text: String = leaves(row)
        .into_iter()
        .filter(is_content)
        .map(|leaf| format!("{}={};", leaf.path, leaf.value))
        .collect();
    if text.is_empty() { identity(row) } else { text }
}

pub(super) fn has_repeats(rows: &[Value], key: fn(&Value) -> String) -> bool {
    rows.iter().map(key).collect::<HashSet<_>>().len() < rows.len()
}
