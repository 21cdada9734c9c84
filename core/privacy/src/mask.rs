//! What stands in for a hidden value: `[masked:1a2b3c4d]`, or `[masked:number:1a2b3c4d]`.

use std::fmt::Write as _;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

pub(crate) const OPENING: &str = "[masked:";

/// Why something was masked.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    Secret,
    /// Hidden when it was recorded, for a reason that the record does not keep.
    AlreadyMasked,
    SensitiveName,
    QueryCredential,
    Jwt,
    Bearer,
    PrivateKey,
    ApiKey,
    Email,
    Phone,
    Card,
    Iban,
}

/// A part of a text to hide.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub range: Range<usize>,
    pub reason: Reason,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Text,
    /// Text somewhere inside a list or map that has a sensitive name.
    Nested,
    /// A JSON number. Its mask needs quotes, each after this many backslashes.
    Number(usize),
}

impl Span {
    pub fn text(range: Range<usize>, reason: Reason) -> Self {
        Self { range, reason, form: Form::Text }
    }
}

/// Orders the spans and joins those that overlap.
pub(crate) fn merge(spans: &mut Vec<Span>) {
    spans.sort_by_key(|span| (span.range.start, std::cmp::Reverse(span.range.end)));
    spans.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
}

/// The hash tells two values apart; without the key it does not help to guess either.
pub(crate) fn write(out: &mut String, key: &[u8], label: Option<&str>, value: &[u8]) {
    let hash = Sha256::new().chain_update(key).chain_update(value).finalize();
    out.push_str(OPENING);
    if let Some(label) = label {
        out.push_str(label);
        out.push(':');
    }
    let _ = write!(out, "{:08x}]", u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]));
}

/// The hash at the end of a mask.
pub(crate) fn hash_of(mask: &str) -> &str {
    mask.rsplit(':').next().and_then(|end| end.get(..8)).unwrap_or_default()
}

/// Whether any part of the text was masked.
pub fn is_masked(text: &str) -> bool {
    text.contains(OPENING)
}

/// Whether anything inside the value was masked.
pub fn holds_mask(value: &Value) -> bool {
    match value {
        Value::String(text) => is_masked(text),
        Value::Array(items) => items.iter().any(holds_mask),
        Value::Object(map) => map.iter().any(|(key, value)| is_masked(key) || holds_mask(value)),
        _ => false,
    }
}

/// The JSON type, `string` or `number`, that a masked text had.
pub fn masked_type(text: &str) -> Option<&'static str> {
    let was_number = is_whole_mask(text) && text.starts_with("[masked:number:");
    is_masked(text).then_some(if was_number { "number" } else { "string" })
}

fn is_whole_mask(text: &str) -> bool {
    text.strip_prefix(OPENING)
        .and_then(|rest| rest.split_once(']'))
        .is_some_and(|(_, after)| after.is_empty())
}

/// Whether a value is empty, a mask, or only names a variable.
pub(crate) fn is_placeholder(value: &str) -> bool {
    let variable = value.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
    value.is_empty() || is_whole_mask(value) || variable.is_some_and(|name| !name.contains(['{', '}']))
}

/// Whether a value under a sensitive name gives nothing away: it is a placeholder, or the path of an `extract`.
pub(crate) fn is_harmless(value: &str) -> bool {
    let in_path = |byte: u8| byte.is_ascii_alphanumeric() || b"._-[]'*".contains(&byte);
    let path =
        ["$.", "$[", "$headers.", "$cookies.", "$form."].iter().find_map(|start| value.strip_prefix(start));
    is_placeholder(value) || value == "$text" || path.is_some_and(|rest| rest.bytes().all(in_path))
}
