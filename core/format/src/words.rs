//! Small tools for names and messages.

use crate::Value;

/// Lower-case letters and digits, with one `-` for each run of anything else.
pub fn slug(text: &str) -> String {
    let mut slug = String::with_capacity(text.len());
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if !slug.is_empty() {
            slug.push('-');
        }
        slug.extend(word.chars().flat_map(char::to_lowercase));
    }
    slug
}

/// `cartItemIds`, `cart_item_ids` and `X-Cart-Item-IDs` as lower-case words.
pub fn of_name(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for letter in name.chars() {
        if !letter.is_alphanumeric() || (letter.is_uppercase() && previous.is_lowercase()) {
            words.push(String::new());
        }
        if letter.is_alphanumeric()
            && let Some(word) = words.last_mut()
        {
            word.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Of an English noun in lower case. A word that is no plural stays as it is.
pub fn singular(plural: &str) -> String {
    const ENDINGS: [(&str, &str); 18] = [
        ("people", "person"),
        ("children", "child"),
        ("shelves", "shelf"),
        ("movies", "movie"),
        ("tuses", "tus"),
        ("aliases", "alias"),
        ("series", "series"),
        ("ies", "y"),
        ("sses", "ss"),
        ("xes", "x"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("ss", "ss"),
        ("menus", "menu"),
        ("skus", "sku"),
        ("us", "us"),
        ("sis", "sis"),
        ("s", ""),
    ];
    let changed =
        ENDINGS.iter().find_map(|(ending, new)| Some(format!("{}{new}", plural.strip_suffix(ending)?)));
    changed.unwrap_or_else(|| plural.to_owned())
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let tolerance = (word.chars().count() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= 4 * tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// "1 test", "2 tests".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// At most `max` bytes of `text`, cut between characters.
pub fn prefix(text: &str, max: usize) -> &str {
    &text[..text.floor_char_boundary(max)]
}

/// [`prefix`], with an ellipsis where it cuts. By that mark the masker knows the start of a secret.
pub fn shortened(text: &str, max: usize) -> std::borrow::Cow<'_, str> {
    if text.len() <= max { text.into() } else { format!("{}…", prefix(text, max)).into() }
}

/// The name that the `type` check has for a value.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_keep_letters_of_any_script() {
        assert_eq!(slug("  Get /users (v2) "), "get-users-v2");
        assert_eq!(slug("Größe 患者"), "größe-患者");
    }

    #[test]
    fn nearest_suggests_only_close_words() {
        assert_eq!(nearest("baseURL", ["token", "baseUrl"]), Some("baseUrl"));
        assert_eq!(nearest("tokne", ["token", "baseUrl"]), Some("token"));
        assert_eq!(nearest("patient", ["token", "baseUrl"]), None);
    }
}
