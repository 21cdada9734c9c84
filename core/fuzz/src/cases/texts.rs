//! The texts at which code goes wrong. None of them attacks anything, and none names a real host.

use fastrand::Rng;
use testpion_format::Value;
use testpion_openapi::{Place, Purpose, Sampler, Schema, Unique, names};

use super::Cases;
use crate::step::{Given, PRESENT, Refusal, TAG};

const LONGEST: u64 = 100_000;
/// What follows a unique start.
const HARD_ENDINGS: [&str; 12] =
    ["😀", "\0a", "éßİ中", "'", "%", "\" \\", "<b>&amp;", " a  b ", "\n\tb", "([*+?", "/../a", ",;{0}$:#=|"];

/// For each format: valid values at its edges, then plainly invalid ones.
const FORMATS: &[(&str, &[&str], &[&str])] = &[
    (
        "date",
        &["2032-02-29", "2031-12-31", "2031-01-31", "1969-12-31", "9999-12-31", "0001-01-01"],
        &["not-a-date", "2031-02-30", "2031-13-01", "31/01/2031"],
    ),
    (
        "date-time",
        &[
            "2032-02-29T23:59:59Z",
            "2031-06-15T00:00:00+14:00",
            "2031-12-31T23:30:00-08:00",
            "2031-06-15T12:00:00.123456Z",
            "1969-12-31T23:59:59Z",
            "9999-12-31T23:59:59Z",
            "0001-01-01T00:00:00Z",
        ],
        &["not-a-time", "2031-02-30T10:00:00Z", "2031-06-15T25:61:00Z"],
    ),
    ("time", &["00:00:00Z", "23:59:59Z"], &["not-a-time", "25:61:00Z"]),
    (
        "email",
        &["zqzqzq+a.b@example.com", "zqzqzq.A@EXAMPLE.com", "o'zqzqzq@example.com"],
        &["zqzqzq", "zqzqzq@", "@example.com", "zqzqzq@a@example.com"],
    ),
    (
        "uri",
        &["https://example.invalid:8443/zqzqzq?a=1&b=%20#c", "https://zqzqzq.example.invalid"],
        &["not a url"],
    ),
    ("uuid", &[], &["not-a-uuid", "3f2b8c1e-5d4a-4b6f-9c7e"]),
    ("ipv4", &["192.0.2.255"], &["192.0.2.256", "not-an-address"]),
    ("ipv6", &["2001:db8::"], &["2001:db8:::g"]),
];

pub(super) fn add(cases: &mut Cases) {
    let shape = cases.shape();
    let format = shape.format.as_deref().map(|format| if format == "url" { "uri" } else { format });
    let known = FORMATS.iter().find(|(name, ..)| Some(*name) == format);
    if let Some((_, edges, invalid)) = known {
        for text in invalid.iter().chain(*edges) {
            cases.value(*text);
        }
    }
    if format == Some("date-time") {
        cases.add(Given::Value("2031-06-15T12:00:00".into()), "has no time zone", Refusal::Optional);
        cases.add(Given::Value("2031-06-15".into()), "has no time of day", Refusal::Optional);
    }
    let is_free = known.is_none() && shape.patterns.is_empty();
    // Servers check other formats as they please.
    let refusal = if format.is_some() && known.is_none() { Refusal::Optional } else { Refusal::Required };
    if !shape.patterns.is_empty() {
        patterned(cases);
    }
    lengths(cases, is_free, if format.is_some() { Refusal::Optional } else { refusal });
    cases.doubtful("", refusal);
    let endings = if is_free { &HARD_ENDINGS[..] } else { &HARD_ENDINGS[..2] };
    for ending in endings {
        let is_sendable = cases.field.place != Some(Place::Header) || !ending.contains(char::is_control);
        if is_sendable {
            cases.doubtful(ending_in(shape, ending), refusal);
        }
    }
    if is_free {
        cases.doubtful(" ".repeat(shape.min_length.clamp(1, LONGEST) as usize), Refusal::Optional);
        cases.doubtful(ending_in(shape, "AB"), refusal);
    }
    if is_free && !is_address(&cases.field.name) {
        cases.doubtful("0".repeat(shape.min_length.clamp(1, LONGEST) as usize), refusal);
        cases.doubtful("中".repeat(shape.max_length.unwrap_or(3).min(300) as usize), refusal);
    }
}

fn lengths(cases: &mut Cases, is_free: bool, refusal: Refusal) {
    let shape = cases.shape();
    let (start, end) = match shape.format.as_deref() {
        Some("email") => ("", "@example.com"),
        Some("uri" | "url") => ("https://example.invalid/", ""),
        _ => ("", ""),
    };
    let of_length = |length: u64| {
        let room = (length as usize).saturating_sub(start.len() + end.len());
        format!("{start}{}{end}", TAG.chars().chain(std::iter::repeat('a')).take(room).collect::<String>())
    };
    match shape.max_length {
        Some(longest) if longest < LONGEST => {
            cases.doubtful(of_length(longest), refusal);
            cases.value(of_length(longest + 1));
        }
        _ if !is_free => {}
        _ => {
            cases.doubtful(of_length(300), refusal);
            cases.doubtful(of_length(if cases.field.is_in_body() { 70_000 } else { 3_000 }), refusal);
        }
    }
    if (1..LONGEST).contains(&shape.min_length) {
        cases.doubtful(of_length(shape.min_length), refusal);
        cases.value(of_length(shape.min_length - 1));
    }
}

/// Near misses of a pattern, as a check that is not anchored lets through, and other texts that match it.
fn patterned(cases: &mut Cases) {
    let (field, shape) = (cases.field, cases.shape());
    let mut plain = Sampler::new(&cases.api.schemas, Purpose::LeanRequest).value(field.schema, &field.name);
    if let Some(unique) = Unique::of(shape, &field.name, &plain) {
        plain = unique.value(&mut Rng::new());
    }
    crate::send::without_real_hosts(&field.name, &mut plain);
    let Value::String(text) = plain else { return };
    for miss in [format!("{text}!"), format!("!{text}"), format!("{text}0"), "!".to_owned()] {
        cases.value(miss);
    }
    cases.doubtful(text.to_lowercase(), Refusal::AsElsewhere);
    cases.doubtful(text.to_uppercase(), Refusal::AsElsewhere);
    // Such as a month, a time or an amount that has the right shape and no meaning.
    for digit in ["0", "9"] {
        let same_shape = text.replace(|own: char| own.is_ascii_digit(), digit);
        if same_shape != text && !is_address(&field.name) {
            cases.value(same_shape);
        }
    }
}

/// A text of a valid length that ends in `ending`, and is unique if there is room.
fn ending_in(shape: &Schema, ending: &str) -> String {
    let longest = shape.max_length.unwrap_or(LONGEST).min(LONGEST) as usize;
    let ending: String = ending.chars().take(longest).collect();
    let length = ending.chars().count();
    let start = (shape.min_length as usize).saturating_sub(length).max(TAG.len()).min(longest - length);
    TAG.chars().chain(std::iter::repeat('a')).take(start).chain(ending.chars()).collect()
}

/// Whether a server might connect to what a field of this name holds.
pub fn is_address(name: &str) -> bool {
    names::mentions(
        name,
        "url urls uri host hosts hostname domain server endpoint addr ip link website email emails",
    )
}

pub(super) fn describe(shape: &Schema, text: &str) -> &'static str {
    let length = text.chars().count() as u64;
    let has = |test: fn(char) -> bool| text.contains(test);
    if shape.format.as_deref().is_some_and(|format| format.starts_with("date")) {
        if text.contains("-02-29") {
            "is a leap day"
        } else if text.starts_with("9999") {
            "is in the year 9999"
        } else if text < "1970" {
            "is before 1970"
        } else if text.len() > 20 {
            "has an offset or a fraction"
        } else {
            "is another date"
        }
    } else if text.contains('\0') {
        "holds a NUL character"
    } else if has(|own| own > '\u{ffff}') {
        "holds an emoji"
    } else if !text.is_ascii() {
        "holds letters outside ASCII"
    } else if text.trim().is_empty() {
        "is only white space"
    } else if has(char::is_control) {
        "holds a line break"
    } else if shape.max_length == Some(length) && shape.min_length != length {
        "is as long as it may be"
    } else if length >= 256 {
        "is long"
    } else if has(|own| own.is_ascii_punctuation()) && shape.patterns.is_empty() {
        "holds punctuation"
    } else if text.contains(' ') {
        "holds spaces"
    } else if shape.min_length == length && shape.patterns.is_empty() {
        "is as short as it may be"
    } else if !has(char::is_lowercase) {
        "has only digits or capitals"
    } else {
        PRESENT
    }
}
