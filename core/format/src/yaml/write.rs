//! Writes values the way people write test files.

use super::plain_value;
use crate::Value;

const INDENT: usize = 2;
/// A list or map of scalars goes on one line while it is this short.
const INLINE_WIDTH: usize = 80;

/// Block-style YAML, ending in a newline, that reads back as `value`.
pub fn to_text(value: &Value) -> String {
    let mut out = String::new();
    if is_filled(value) {
        write_block(value, 0, &mut out);
    } else {
        out = inline(value) + "\n";
    }
    out
}

/// `value` on one line, safe in a block and inside `{ }` or `[ ]`.
pub fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text, true),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(map) if !map.is_empty() => {
            let entries: Vec<_> =
                map.iter().map(|(key, value)| format!("{}: {}", scalar(key, true), inline(value))).collect();
            format!("{{ {} }}", entries.join(", "))
        }
        other => other.to_string(),
    }
}

fn is_filled(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
        _ => false,
    }
}

/// Writes a non-empty list or map whose first line is indented already.
fn write_block(value: &Value, indent: usize, out: &mut String) {
    let start_line =
        |index: usize, out: &mut String| out.push_str(&" ".repeat(if index == 0 { 0 } else { indent }));
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        start_line(index, out);
        out.push_str("- ");
        // Checks read best on one line each; steps, which have a name or an id, do not.
        let is_step = ["id", "name"].iter().any(|key| item.get(key).is_some());
        if is_step || !write_short(item, indent, out) {
            write_block(item, indent + INDENT, out);
        }
    }
    for (index, (key, item)) in value.as_object().into_iter().flatten().enumerate() {
        start_line(index, out);
        out.push_str(&scalar(key, false));
        out.push_str(": ");
        if (item.is_object() && is_filled(item)) || !write_short(item, indent, out) {
            out.pop();
            out.push('\n');
            out.push_str(&" ".repeat(indent + INDENT));
            write_block(item, indent + INDENT, out);
        }
    }
}

/// Writes `value` from the current place to the end of its line, unless it needs a block of its own.
fn write_short(value: &Value, indent: usize, out: &mut String) -> bool {
    let is_flat = |item: &Value| !is_filled(item) && !item.as_str().is_some_and(|text| text.contains('\n'));
    let text = match value {
        Value::String(text) => literal(text, indent + INDENT).unwrap_or_else(|| scalar(text, false)),
        Value::Array(items) if !items.iter().all(is_flat) => return false,
        Value::Object(map) if !map.values().all(is_flat) => return false,
        other => inline(other),
    };
    if is_filled(value) && text.len() > INLINE_WIDTH {
        return false;
    }
    out.push_str(&text);
    out.push('\n');
    true
}

/// Several lines as a `|` block, where that keeps them exactly.
fn literal(text: &str, indent: usize) -> Option<String> {
    let lines = text.strip_suffix('\n').unwrap_or(text);
    let is_exact = lines.contains('\n')
        && lines.trim() == lines
        && lines.chars().all(|c| matches!(c, '\n' | '\t') || !needs_escape(c));
    is_exact.then(|| {
        let mut out = if lines.len() < text.len() { "|" } else { "|-" }.to_owned();
        for line in lines.split('\n') {
            out.push('\n');
            out.push_str(&" ".repeat(if line.is_empty() { 0 } else { indent }));
            out.push_str(line);
        }
        out
    })
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// The library is slow to ask, so the usual words and templates are answered here.
fn can_be_plain(text: &str) -> bool {
    const MEANINGFUL: [&str; 12] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"];
    if text.starts_with('{') || text.contains(": ") {
        return false;
    }
    let is_words = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && !text.ends_with(' ')
        && text.bytes().all(|c| c.is_ascii_alphanumeric() || b" -_./".contains(&c))
        && !MEANINGFUL.iter().any(|word| word.eq_ignore_ascii_case(text));
    is_words || serde_yaml::to_string(text).is_ok_and(|written| written.strip_suffix('\n') == Some(text))
}

fn scalar(text: &str, in_flow: bool) -> String {
    let breaks_flow = in_flow && text.contains([',', '[', ']', '{', '}', '?']);
    let is_plain = !breaks_flow
        && text != super::MERGE_KEY
        && plain_value(text).is_none()
        && !text.contains(needs_escape)
        && can_be_plain(text);
    if is_plain {
        return text.to_owned();
    }
    let mut quoted = String::with_capacity(text.len() + 2);
    for c in Value::from(text).to_string().chars() {
        if needs_escape(c) { quoted.push_str(&format!("\\u{:04x}", u32::from(c))) } else { quoted.push(c) }
    }
    quoted
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::yaml::to_value;

    #[test]
    fn a_step_reads_as_if_typed() {
        let step = json!({"tests": [{"name": "Get", "url": "{{base}}/a", "dependsOn": ["login"],
            "assertions": [{"type": "exists", "path": "$.items[0].id"}], "script": "a()\nb()\n"}]});
        let expected = "tests:\n  - name: Get\n    url: \"{{base}}/a\"\n    dependsOn: [login]\n    assertions:\n      - { type: exists, path: \"$.items[0].id\" }\n    script: |\n      a()\n      b()\n";
        assert_eq!(to_text(&step), expected);
    }

    #[test]
    fn awkward_text_survives() {
        let texts = [
            "",
            " a",
            "1.00",
            "true",
            "~",
            "a: b",
            "a #b",
            "- x",
            "a\n\n b\n\n",
            "a\n\tb",
            "é\u{85}\u{7f}",
            "<<",
            "a,b",
            "x:",
            "-",
        ];
        for text in texts {
            let value = json!({text: [text, {"k": text}, [[text]]], "v": text, "e": {}, "l": []});
            assert_eq!(to_value(&to_text(&value)).unwrap(), value, "{text:?}");
            assert_eq!(to_value(&inline(&value)).unwrap(), value, "{text:?}");
        }
    }
}
