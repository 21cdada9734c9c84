//! Texts by format, by pattern and by what the field's name says.

use fastrand::Rng;

use super::pattern;
use crate::{Schema, names};

pub(super) const MAX_LENGTH: u64 = 10_000;
pub(super) const PASSWORD: &str = "Sample-Passw0rd!";
/// For the end of a period.
const LATER_DAY: &str = "2030-01-17";
/// A PNG of one pixel, in Base64.
const PICTURE: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const PHONE: &str = "+12025550123";
const UUID: &str = "3f2b8c1e-5d4a-4b6f-9c7e-0a1d2e3f4a5b";
/// For a pattern that is about one of these, a real one is safer than any text that matches.
const COMMON: [&str; 7] =
    ["2030-01-15", "2030-01-15T09:30:00Z", "09:30", "09:30:00", "2030-01", "10.50", "1.0.0"];

pub(super) struct Plain {
    pub text: String,
    /// It means nothing, so any other of its shape will do.
    pub is_arbitrary: bool,
}

pub(super) fn fits(schema: &Schema, text: &str) -> bool {
    let length = text.chars().count() as u64;
    (schema.min_length..=schema.max_length.unwrap_or(u64::MAX)).contains(&length)
        && schema.patterns.iter().all(|pattern| pattern.matches(text) != Some(false))
}

pub(super) fn plain(schema: &Schema, name: &str) -> Plain {
    let meaningful =
        schema.format.as_deref().and_then(|format| by_format(format, name)).or_else(|| by_name(name));
    let says_base64 =
        || names::mentions(name, "base64") || schema.description.to_lowercase().contains("base64");
    let meaningful = meaningful.or_else(|| says_base64().then(|| by_format("byte", name))?);
    if let Some(text) = meaningful.as_ref().filter(|text| fits(schema, text)) {
        return Plain { text: text.clone(), is_arbitrary: false };
    }
    let mut text = match meaningful {
        Some(text) if text == PASSWORD => text,
        _ => "sample".to_owned(),
    };
    let shortest = schema.min_length.min(MAX_LENGTH) as usize;
    text.extend(std::iter::repeat_n('x', shortest.saturating_sub(text.len())));
    text.truncate(schema.max_length.map_or(usize::MAX, |longest| longest as usize));
    if fits(schema, &text) {
        return Plain { text, is_arbitrary: true };
    }
    let made =
        pattern::pieces(schema, None).map(|pieces| super::unique::joined(&pieces, &mut Rng::with_seed(0)));
    let has_only_figures =
        made.as_ref().is_none_or(|made| !made.contains(char::is_alphabetic) || made.contains(':'));
    let common = COMMON
        .into_iter()
        .chain([PASSWORD])
        .find(|own| has_only_figures && fits(schema, own) && !fits(schema, &own.replace(['-', ':'], "")));
    match (common, made) {
        (Some(own), _) if day(name) == LATER_DAY => {
            let later = own.replace("2030-01-15", LATER_DAY).replace("09:30", "10:30");
            Plain { text: if fits(schema, &later) { later } else { own.to_owned() }, is_arbitrary: false }
        }
        (Some(own), _) => Plain { text: own.to_owned(), is_arbitrary: false },
        (None, Some(text)) => Plain { text, is_arbitrary: true },
        (None, None) if fits(schema, PASSWORD) => Plain { text: PASSWORD.to_owned(), is_arbitrary: false },
        (None, None) => Plain { text, is_arbitrary: false },
    }
}

fn day(name: &str) -> &'static str {
    if names::mentions(
        name,
        "birth birthday birthdate dob born since published released founded hired created",
    ) {
        "2000-01-15"
    } else if names::mentions(
        name,
        "end ends finish closes closing to until before due deadline out checkout expires expiry max return",
    ) {
        LATER_DAY
    } else {
        "2030-01-15"
    }
}

fn by_format(format: &str, name: &str) -> Option<String> {
    let is_end = day(name) == LATER_DAY;
    Some(
        match format {
            "date-time" => return Some(format!("{}T09:30:00Z", day(name))),
            "date" => day(name),
            "time" if is_end => "10:30:00Z",
            "time" => "09:30:00Z",
            "duration" => "PT30M",
            // Strict validators refuse the reserved `.test`.
            "email" | "idn-email" => "sample@example.com",
            "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "uri-template" => {
                "https://example.com/sample"
            }
            "uuid" | "uuid4" | "guid" => UUID,
            "hostname" | "idn-hostname" => "example.com",
            "ipv4" | "ip" | "ipvanyaddress" => "192.0.2.1",
            "ipv6" => "2001:db8::1",
            "byte" | "base64" if names::mentions(name, "image photo avatar picture logo icon") => PICTURE,
            "byte" | "base64" => "c2FtcGxl",
            "json-pointer" => "/sample",
            "relative-json-pointer" => "0/sample",
            "password" => PASSWORD,
            "phone" => PHONE,
            "decimal" | "double" | "float" => "10.50",
            "int32" | "int64" | "uint64" | "integer" => "1",
            _ => return None,
        }
        .to_owned(),
    )
}

fn by_name(name: &str) -> Option<String> {
    let words = names::words(name);
    let mut subject =
        words.iter().rev().skip_while(|word| words.len() > 1 && names::is_among(word, "code number"));
    let last = names::singular(subject.next()?);
    let format = match last.as_str() {
        "email" => "email",
        "url" | "uri" | "website" | "homepage" => "url",
        "uuid" | "guid" => "uuid",
        "date" | "birthday" | "dob" => "date",
        "at" | "timestamp" | "datetime" => "date-time",
        "phone" | "telephone" | "mobile" => "phone",
        "price" | "amount" => "decimal",
        "ip" => "ip",
        _ if names::mentions(name, "password passphrase") => "password",
        "color" | "colour" => return Some("#00aabb".into()),
        "currency" => return Some("USD".into()),
        "country" => return Some("US".into()),
        "language" | "lang" | "locale" => return Some("en".into()),
        "timezone" | "tz" => return Some("UTC".into()),
        "zip" | "zipcode" | "postal" | "postcode" => return Some("10001".into()),
        "version" => return Some("1.0.0".into()),
        _ => return None,
    };
    by_format(format, name)
}

/// Whether it starts as `2030-01-15` does.
pub(super) fn is_date(text: &str) -> bool {
    let shape = text.bytes().take(10).map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    shape.eq(*b"0000-00-00")
}

/// Texts that differ from `text` in one character and keep its shape.
pub(super) fn beside(text: &str) -> impl Iterator<Item = String> {
    // A date's day, and else the last character that has a neighbour.
    let end = if is_date(text) { 10 } else { text.find('@').unwrap_or(text.len()) };
    let places = text.char_indices().rev().filter(move |(at, own)| *at < end && own.is_ascii_alphanumeric());
    places.take(4).flat_map(move |(at, own)| {
        let neighbours = [own as u8 + 1, own as u8 - 1].into_iter().filter(u8::is_ascii_alphanumeric);
        neighbours.map(move |other| format!("{}{}{}", &text[..at], other as char, &text[at + 1..]))
    })
}

/// Nothing where only the plain text is sure to be valid.
pub(super) fn random(schema: &Schema, name: &str, random: &mut Rng) -> Option<String> {
    const ALPHABETS: [&str; 5] = [
        "abcdefghijklmnopqrstuvwxyz",
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
        "abcxyz019 _-.,:;!?'\"\\/%&<>#+=()[]*",
        "aéßøñçÅЖшλ中文字עبก",
        "ab 😀🚀𝒳",
    ];
    if !schema.patterns.is_empty() {
        return pattern::pieces(schema, Some(random)).map(|pieces| super::unique::joined(&pieces, random));
    }
    let date = format!("{}-{:02}-{:02}", random.u32(1970..2100), random.u32(1..=12), random.u32(1..=28));
    match schema.format.as_deref() {
        Some("date") => return Some(date),
        Some("date-time") => {
            return Some(format!("{date}T{:02}:{:02}:00Z", random.u32(..24), random.u32(..60)));
        }
        Some(_) => {
            let unique = super::Unique::of(schema, name, &plain(schema, name).text.into())?;
            return unique.value(random).as_str().map(str::to_owned);
        }
        None => {}
    }
    let shortest = schema.min_length.min(MAX_LENGTH);
    let longest = schema.max_length.unwrap_or(shortest + 200).clamp(shortest, MAX_LENGTH);
    let length = match random.u8(..8) {
        0 => shortest,
        1 => longest,
        _ => random.u64(shortest..=longest.min(shortest + 20)),
    };
    let alphabet: Vec<char> = ALPHABETS[random.usize(..ALPHABETS.len())].chars().collect();
    Some((0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect())
}
