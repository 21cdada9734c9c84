//! The files that a test file may name, found without parsing it.

use std::collections::BTreeSet;

/// Of the files that can hold a dataset's rows.
pub const ROW_EXTENSIONS: &[&str] =
    &["jsonl", "ndjson", "csv", "tsv", "tab", "txt", "md", "markdown", "sqlite", "sqlite3", "db"];
const OTHER_EXTENSIONS: &[&str] = &["yaml", "yml", "json", "js", "rhai", "proto"];

/// Each relative path with a known extension that stands as a whole value in a YAML or JSON text.
pub fn named_files(text: &str) -> BTreeSet<&str> {
    const AROUND_SCALAR: [char; 10] = ['"', '\'', '\n', ',', '[', ']', '{', '}', ':', '#'];
    // From the dots, which are few, since every run waits for this.
    let scalar_at = |dot: usize| {
        let end = dot + 1 + text[dot + 1..].bytes().take_while(u8::is_ascii_alphanumeric).count();
        let (extension, rest) = (&text[dot + 1..end], text[end..].trim_start_matches([' ', '\t', '\r']));
        let is_last = rest.is_empty() || rest.starts_with(AROUND_SCALAR);
        let is_among = |known: &[&str]| known.iter().any(|known| known.eq_ignore_ascii_case(extension));
        let is_file = is_last && (is_among(ROW_EXTENSIONS) || is_among(OTHER_EXTENSIONS));
        let scalar = is_file.then(|| text[..end].rsplit(AROUND_SCALAR).next())??;
        Some(scalar.trim().trim_start_matches("- "))
    };
    memchr::memchr_iter(b'.', text.as_bytes())
        .filter_map(scalar_at)
        .filter(|scalar| !scalar.starts_with('/'))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_however_they_are_quoted() {
        let text = "dataset: { path: ../my rows.CSV, limit: 2 }\r\ntests:\r\n  - auth/a.yaml # first\r\nx: \"b.json\"\nurl: http://h/c.json";
        assert_eq!(Vec::from_iter(named_files(text)), ["../my rows.CSV", "auth/a.yaml", "b.json"]);
    }
}
