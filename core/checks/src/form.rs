//! The fields of the forms in an HTML page.

use std::sync::LazyLock;

use regex::Regex;

static INPUT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?i)<input\s(?:"[^"]*"|'[^']*'|[^'">])*>"#).ok());
static ATTRIBUTE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#).ok());

/// The name and value of each `<input>` that has both, in the page's order.
pub fn form_fields(page: &str) -> impl Iterator<Item = (String, String)> {
    let tags = INPUT.iter().flat_map(move |input| input.find_iter(page));
    tags.filter_map(|tag| Some((attribute(tag.as_str(), "name")?, attribute(tag.as_str(), "value")?)))
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    let found = ATTRIBUTE.as_ref()?.captures_iter(tag).find(|found| found[1].eq_ignore_ascii_case(name))?;
    let value = found.iter().skip(2).flatten().next()?;
    Some(html_escape::decode_html_entities(value.as_str()).into_owned())
}
