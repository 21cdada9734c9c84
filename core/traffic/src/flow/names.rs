//! What the names and shapes of values say about them.

use testpion_format::words::{of_name, singular};
use testpion_privacy::is_masked;

/// The last word of a field that identifies a record.
const ID_WORDS: [&str; 14] = [
    "id", "uuid", "guid", "uid", "iid", "pk", "key", "slug", "number", "index", "code", "ref", "sha",
    "handle",
];

/// What may follow a field's name in a filter, as in `author[_eq]` and `author_id__in`.
const OPERATORS: [&str; 4] = ["eq", "equal", "exact", "in"];

/// A field's name, taken apart: `cart_ids` is the `id` of a `cart`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meaning {
    /// The kind of record that the name speaks of.
    pub thing: Option<String>,
    pub id_word: Option<String>,
}

impl Meaning {
    pub fn of(name: &str) -> Self {
        let mut words: Vec<String> = of_name(name).iter().map(|word| singular(word)).collect();
        if words.len() > 1 {
            words.pop_if(|word| OPERATORS.contains(&word.as_str()));
        }
        let id_word = words.pop_if(|word| ID_WORDS.contains(&word.as_str()));
        Self { thing: words.pop(), id_word }
    }
}

/// `repo` and `repository` are one kind of thing.
pub fn is_same_thing(one: &str, other: &str) -> bool {
    one == other || (one.len().min(other.len()) >= 3 && (one.starts_with(other) || other.starts_with(one)))
}

/// A variable's name from some words.
pub fn camel(text: &str) -> String {
    let mut name = String::new();
    for word in of_name(text).iter().skip_while(|word| *word == "x") {
        let mut letters = word.chars();
        if !name.is_empty() {
            name.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        }
        name.extend(letters);
    }
    if name.starts_with(char::is_alphabetic) { name } else { format!("value{name}") }
}

pub fn is_number(value: &str) -> bool {
    !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && value.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

pub fn is_date(value: &str) -> bool {
    value.get(..10).is_some_and(|date| date.parse::<jiff::civil::Date>().is_ok())
}

/// Whether the value is too unlikely to stand in two places by chance, whatever they are called.
pub fn is_distinctive(value: &str) -> bool {
    if is_masked(value) {
        return true;
    }
    if is_number(value) {
        return value.len() >= 6 && !value.ends_with("000");
    }
    if value.len() < 8 || value.contains(char::is_whitespace) || value.contains("://") || is_date(value) {
        return false;
    }
    let capitals = value.chars().filter(char::is_ascii_uppercase).count();
    let has_digit = value.contains(|letter: char| letter.is_ascii_digit());
    let is_jumble = capitals * 4 >= value.len() && value.contains(|letter: char| letter.is_ascii_lowercase());
    (has_digit && value.contains(char::is_alphabetic) || is_uuid(value) || is_jumble) && !is_media_type(value)
}

fn is_media_type(value: &str) -> bool {
    ["application/", "text/", "image/", "multipart/"].iter().any(|start| value.starts_with(start))
}

/// Whether a segment of a path is a word of the route, and not a value in it.
pub fn is_route_word(segment: &str) -> bool {
    segment.starts_with(char::is_alphabetic) && !segment.contains(|letter: char| letter.is_ascii_digit())
}
