//! Values that differ each time, for the fields that a server might want unique.

use std::sync::LazyLock;

use fastrand::Rng;
use testpion_format::Value;

use super::{pattern, text};
use crate::{Direction, Schema, SchemaId, Schemas, Type, names};

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz";
const DIGITS: &str = "0123456789";
const RANDOM_LETTERS: usize = 8;
/// The last words of fields that tell records apart.
const IDENTITIES: &str = "id name title email username login handle slug code sku label key number no reference ref \
    serial isbn plate identifier nickname phone url uuid subject";
/// Fields with such a word take their values from a list that the schema does not give.
const VOCABULARIES: &str =
    "currency country language locale zip postal status type kind state region timezone role";

/// An account may outlive its test, so it gets no password that others know. There is one for the whole process,
/// since a request may have to repeat it. It has the plain one's length and kinds of character.
static OWN_PASSWORD: LazyLock<String> = LazyLock::new(|| {
    let letters = Piece::Random { alphabet: LETTERS.into(), length: 12 };
    format!("S-{}0!", joined(&[letters], &mut Rng::new()))
});

/// How to make a fresh value that fits one schema.
#[derive(Clone, Debug, PartialEq)]
pub enum Unique {
    Text(Vec<Piece>),
    /// Both ends included.
    Integer(i64, i64),
    Uuid,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Fixed(String),
    /// The alphabet has only ASCII letters and digits.
    Random {
        alphabet: String,
        length: usize,
    },
}

impl Unique {
    /// For a field that now holds `sample`. Nothing where another value might mean something else.
    pub fn of(schema: &Schema, name: &str, sample: &Value) -> Option<Self> {
        let last = names::words(name).pop().unwrap_or_default();
        let is_identity = names::is_among(&last, IDENTITIES) && !names::mentions(name, VOCABULARIES);
        if schema.allowed.is_some() || schema.is_file() || schema.default.as_deref() == Some(sample) {
            return None;
        }
        let Some(written) = sample.as_str() else {
            let is_key = is_identity && Type::of(sample) == Type::Integer && schema.multiple_of.is_none();
            let low = schema.minimum.as_ref().map_or(1, |low| (low.value as i64).saturating_add(1)).max(1);
            let high = schema.maximum.as_ref().map_or(i64::MAX, |high| (high.value as i64).saturating_sub(1));
            let high = high.min(low.saturating_add(999_999_999));
            // Low numbers are the likeliest to be taken.
            return (is_key && low < high).then(|| Self::Integer(low + (high - low) / 10, high));
        };
        // Other digits would make no date or address of a `last_login` or a `host_key`.
        let is_counted = |format: &str| names::is_among(format, "date date-time time duration ipv4 ipv6");
        if text::is_date(written) || schema.format.as_deref().is_some_and(is_counted) {
            return None;
        }
        let plain = text::plain(schema, name);
        let is_ours = plain.text == written;
        let is_arbitrary = is_ours && plain.is_arbitrary;
        let is_address = written.contains('@') || (is_ours && written.starts_with("https://"));
        let is_uuid = written.len() == 36 && written.matches('-').count() == 4;
        if !(is_identity || is_arbitrary || is_address || (is_ours && is_uuid)) || written.contains("{{") {
            return None;
        }
        if is_uuid {
            return Some(Self::Uuid);
        }
        let room = schema.max_length.map_or(usize::MAX, |longest| longest as usize);
        let is_rule = |format: &str| !names::mentions(format, "name slug string text");
        let has_rules = schema.format.as_deref().is_some_and(is_rule) || !schema.patterns.is_empty();
        let is_code = !is_address && written.contains(|own: char| own.is_ascii_digit());
        let shapes = [
            is_code.then(|| with_other_digits(written)),
            (is_address || !has_rules || is_arbitrary).then(|| with_letters(written, room)),
            pattern::pieces(schema, None),
        ];
        let is_good = |pieces: &Vec<Piece>| {
            pieces.iter().any(|piece| matches!(piece, Piece::Random { .. }))
                && (0..4).all(|seed| text::fits(schema, &joined(pieces, &mut Rng::with_seed(seed))))
        };
        // A pattern says better than an example how much of a code may change.
        let order = if schema.patterns.is_empty() { [0, 1, 2] } else { [1, 2, 0] };
        order.into_iter().find_map(|position| shapes[position].clone().filter(is_good)).map(Self::Text)
    }

    /// As a test file writes it, with variables that are new at each use.
    pub fn template(&self) -> Value {
        let piece = |piece: &Piece| match piece {
            Piece::Fixed(text) => text.replace("{{", "\\{{"),
            Piece::Random { alphabet, length } => {
                let ranges = alphabet
                    .replace(LETTERS, "a-z")
                    .replace(&LETTERS.to_uppercase(), "A-Z")
                    .replace(DIGITS, "0-9");
                format!("{{{{$randomText({ranges},{length})}}}}")
            }
        };
        match self {
            Self::Text(pieces) => pieces.iter().map(piece).collect::<String>().into(),
            Self::Integer(low, high) => format!("{{{{$randomInt({low},{high})}}}}").into(),
            Self::Uuid => "{{$guid}}".into(),
        }
    }

    pub fn value(&self, random: &mut Rng) -> Value {
        match self {
            Self::Text(pieces) => joined(pieces, random).into(),
            Self::Integer(low, high) => random.i64(*low..=*high).into(),
            Self::Uuid => {
                let hex = format!("{:032x}", random.u128(..));
                format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
                    .into()
            }
        }
    }
}

/// Letters after the text, or before the `@` of an address. They replace its end if room is short.
fn with_letters(written: &str, room: usize) -> Vec<Piece> {
    let (start, domain) = written.split_at(written.find('@').unwrap_or(written.len()));
    let domain = if domain.ends_with(".test") { "@example.com" } else { domain };
    let room = room.saturating_sub(domain.len());
    let length = RANDOM_LETTERS.min(room);
    let start: String = start.chars().take(room - length).collect();
    vec![Piece::Fixed(start), Piece::Random { alphabet: LETTERS.into(), length }, Piece::Fixed(domain.into())]
}

/// `ROOM-101` with new digits in the last six places that have one.
fn with_other_digits(written: &str) -> Vec<Piece> {
    let digits = written.chars().filter(char::is_ascii_digit).count();
    if digits < 4 {
        return Vec::new();
    }
    let (mut pieces, mut seen) = (Vec::new(), 0);
    for character in written.chars() {
        seen += usize::from(character.is_ascii_digit());
        match (character.is_ascii_digit() && seen + 6 > digits, pieces.last_mut()) {
            (true, Some(Piece::Random { length, .. })) => *length += 1,
            (true, _) => pieces.push(Piece::Random { alphabet: DIGITS.into(), length: 1 }),
            (false, Some(Piece::Fixed(text))) => text.push(character),
            (false, _) => pieces.push(Piece::Fixed(character.into())),
        }
    }
    pieces
}

pub(super) fn joined(pieces: &[Piece], random: &mut Rng) -> String {
    let mut text = String::new();
    for piece in pieces {
        match piece {
            Piece::Fixed(fixed) => text += fixed,
            Piece::Random { alphabet, length } => {
                text.extend((0..*length).filter_map(|_| random.choice(alphabet.bytes())).map(char::from));
            }
        }
    }
    text
}

impl Schemas {
    /// Replaces each part of `value` that might have to be unique with what `fresh` makes for the
    /// field of that name.
    pub fn vary(
        &self,
        id: SchemaId,
        name: &str,
        value: &mut Value,
        fresh: &mut dyn FnMut(&str, &Unique) -> Value,
    ) {
        let schema = &self[self.option_for(id, value, Direction::Request)];
        match value {
            Value::Object(fields) => {
                for (name, field) in fields {
                    let is_tag = schema.tag.as_deref().is_some_and(|(tag, _)| tag == name);
                    if let (Some(id), false) = (schema.properties.get(name), is_tag) {
                        self.vary(*id, name, field, fresh);
                    }
                }
            }
            Value::Array(items) => {
                for (item, id) in items.iter_mut().zip(schema.items.into_iter().cycle()) {
                    self.vary(id, name, item, fresh);
                }
            }
            Value::String(text) if text == text::PASSWORD && text::fits(schema, &OWN_PASSWORD) => {
                text.clone_from(&OWN_PASSWORD);
            }
            _ => {
                if let Some(unique) = Unique::of(schema, name, value) {
                    *value = fresh(name, &unique);
                }
            }
        }
    }
}
