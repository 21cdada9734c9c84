//! The words in the names of paths, fields and parameters.

use testpion_format::json_path::member;
pub use testpion_format::words::{of_name as words, singular};

/// Only the letters and digits, in lower case.
pub fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `word` is one of those in `list`, which has a space between them.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|own| own == word)
}

/// Whether any word of `name` is among those of `list`.
pub fn mentions(name: &str, list: &str) -> bool {
    words(name).iter().any(|word| is_among(word, list))
}

/// `owner_id` and `owner id` give `ownerId`, and `ID` gives `id`.
pub fn camel_case(name: &str) -> String {
    let mut camel = String::new();
    for word in name.split(|letter: char| !letter.is_alphanumeric()) {
        let mut letters = word.chars();
        match letters.next() {
            Some(_) if camel.is_empty() && !word.contains(char::is_lowercase) => {
                camel = word.to_lowercase();
                continue;
            }
            Some(first) if camel.is_empty() => camel.extend(first.to_lowercase()),
            first => camel.extend(first.into_iter().flat_map(char::to_uppercase)),
        }
        camel.extend(letters);
    }
    camel
}

/// `a pet`, `an order`.
pub fn with_article(noun: &str) -> String {
    let starts_with_a_vowel = noun.starts_with(['a', 'e', 'i', 'o']) || noun.starts_with("up");
    format!("{} {noun}", if starts_with_a_vowel { "an" } else { "a" })
}

/// Whether a segment of a path names a thing, and is not a parameter, a version or `api`.
pub fn is_subject(segment: &str) -> bool {
    let number = segment.strip_prefix(['v', 'V']).unwrap_or(segment);
    let is_version = number.starts_with(|letter: char| letter.is_ascii_digit());
    !(segment.is_empty() || segment.starts_with('{') || segment == "api" || is_version)
}

/// The JSONPath that some names lead to from `start`.
pub fn json_path(start: &str, names: &[String]) -> String {
    names.iter().fold(start.to_owned(), |parent, name| member(&parent, name))
}

/// Whether a POST to this path would by its name be a login.
pub fn is_login_path(path: &str) -> bool {
    let last = plain(path.trim_end_matches('/').rsplit('/').next().unwrap_or_default());
    is_among(&last, "token accesstoken authtoken apitokenauth login signin authenticate auth session")
}

/// Whether a query parameter of this name says how many records a page has.
pub fn is_page_size(name: &str) -> bool {
    is_among(
        &plain(name),
        "limit perpage pagesize size maxresults take top pagelimit itemsperpage pagelength maxpagesize",
    )
}
