//! Whether a check pins a value that the server makes up: an id, a time or a build.

use testpion_format::{Value, template};

use super::mismatch::Mismatch;
use crate::case::Case;
use crate::sent;
use crate::values::{self, Format, field_words, follows_clock, moment_of};

/// Why the value is taken to be made up. Only this lets a fix loosen a check, so every doubt ends in `None`.
pub(crate) fn generated(case: &Case, wrong: &Mismatch) -> Option<&'static str> {
    let (expected, actual) = (wrong.expected.as_ref()?, wrong.actual.as_ref()?);
    let (pinned, now) = (template::display(expected), template::display(actual));
    let is_blank = now.chars().all(|letter| "0-".contains(letter)) || now == "null" || now.starts_with('-');
    let is_alike = values::type_name(expected) == values::type_name(actual)
        && Format::of_value(expected) == Format::of_value(actual)
        && (actual.is_string() || actual.is_number());
    let is_good_answer =
        case.said.is_none() && case.passing_status().is_none_or(|old| Some(old) == case.status());
    // An expectation that comes from a variable, or that the run sent, ties two steps together.
    if !wrong.is_literal
        || wrong.check.kind == "length"
        || !is_alike
        || is_blank
        || !is_good_answer
        || was_sent(case, &pinned)
    {
        return None;
    }
    let words = field_words(&wrong.path);
    let has = |names: &[&str]| words.iter().any(|word| names.contains(&word.as_str()));
    let is_new_record = (!case.only_reads()
        && case.request().is_some_and(|request| request.method == "POST"))
        || case.is_about_own_record();
    if let Some(why) = follows_time(case, wrong, expected, actual, is_new_record) {
        return Some(why);
    }
    let is_build_value = |text: &str| {
        text.contains(|letter: char| letter.is_ascii_digit())
            && (text.contains(['.', '-']) || text.len() >= 7 || has(&["build"]))
    };
    let names_build = has(&["version", "build", "commit", "sha", "release", "revision", "git"])
        || values::plain_path(&wrong.path).contains("version.");
    if names_build
        && !has(&["api", "schema"])
        && is_build_value(&pinned)
        && is_build_value(&now)
        && !is_new_record
    {
        return Some("it names the build, which changes with every deployment");
    }
    if values::is_per_response(&wrong.path)
        && (skeleton(&pinned) == skeleton(&now) || now.len() >= 8 || actual.is_number())
    {
        return Some("each response has its own");
    }
    let is_random = |text: &str| {
        Format::of(text) == Some(Format::Uuid)
            || text.split(|letter: char| !letter.is_alphanumeric()).any(is_opaque)
    };
    let is_serial = has(&[
        "id",
        "number",
        "no",
        "nr",
        "nummer",
        "numero",
        "ref",
        "reference",
        "key",
        "iid",
        "sequence",
        "seq",
        "sid",
        "gid",
        "location",
        "url",
        "href",
        "code",
        "uid",
        "arn",
    ]) && (skeleton(&pinned) == skeleton(&now) || is_same_code(&pinned, &now))
        && !has(&["status", "error", "result", "response", "postal", "zip", "phone"]);
    let is_id = is_serial || (is_random(&pinned) && is_random(&now) && pinned.len() == now.len());
    (is_id && is_new_record && !points_elsewhere(case, &wrong.path, &words))
        .then_some("it identifies a record that this run created")
}

fn follows_time(
    case: &Case,
    wrong: &Mismatch,
    expected: &Value,
    actual: &Value,
    is_new_record: bool,
) -> Option<&'static str> {
    let started = case.failure.started_at;
    let Some((pinned, now)) = moment_of(expected).zip(moment_of(actual)) else {
        // The year or the month inside a text, such as an invoice's number.
        let (pinned, now) = (template::display(expected), template::display(actual));
        let year: u32 = started.strftime("%Y").to_string().parse().ok()?;
        let is_last_years = now.replace(&year.to_string(), &(year - 1).to_string()) == pinned;
        let is_dated = ["%Y-%m", "%Y%m%d", "%Y/%m"]
            .iter()
            .any(|format| now.contains(&started.strftime(*format).to_string()));
        return (is_last_years || (is_dated && skeleton(&pinned) == skeleton(&now) && pinned < now))
            .then_some("it holds today's date");
    };
    let words = field_words(&wrong.path);
    let is_clock = words
        .iter()
        .any(|word| matches!(word.as_str(), "now" | "today" | "server" | "generated" | "current" | "as"))
        || matches!(&words.concat()[..], "time" | "timestamp" | "date");
    let is_birth = words.iter().any(|word| word.starts_with("creat"));
    // A stored time that turns into the current one is a fault, so the pinned one must have been current too.
    let was_recent = (started.as_second() - pinned.as_second()) < 3 * 86_400 && !is_birth;
    let was_current = case.passing().is_some_and(|pass| follows_clock(expected, pass.started_at));
    if pinned < now
        && follows_clock(actual, started)
        && (is_new_record || is_clock || was_current || was_recent)
    {
        return Some("it is the time of the request");
    }
    // A due date or an expiry keeps its distance from today. Hours apart is rather a fault of time zones.
    let days_later = (now.as_second() - pinned.as_second()) as f64 / 86_400.0;
    let has_dates =
        sent::fields(&case.failure).iter().any(|field| moment_of(&field.value.as_str().into()).is_some());
    (is_new_record
        && now > started
        && days_later >= 0.99
        && days_later
            < 1.5
                + case.passing().map_or(f64::MAX, |pass| {
                    (started.as_second() - pass.started_at.as_second()) as f64 / 86_400.0
                })
        && !has_dates)
        .then_some("it is counted from today")
}

/// Whether a value that is seen to vary is free to: the run did not send it, and it names no other record.
pub(crate) fn may_be_made_up(case: &Case, path: &str, pinned: &str) -> bool {
    !was_sent(case, pinned) && !points_elsewhere(case, path, &field_words(path))
}

/// Two codes of one make, such as `BK-5K2P9Q` and `BK-JXBKHD`, as against two words.
fn is_same_code(one: &str, other: &str) -> bool {
    let marks = |text: &str| text.replace(char::is_alphanumeric, "a");
    let has_digit = |text: &str| text.contains(|letter: char| letter.is_ascii_digit());
    one.len() >= 5 && marks(one) == marks(other) && (has_digit(one) || has_digit(other))
}

/// The text with each run of digits as one `0`.
fn skeleton(text: &str) -> String {
    let mut letters: Vec<char> =
        text.chars().map(|letter| if letter.is_ascii_digit() { '0' } else { letter }).collect();
    letters.dedup_by(|next, kept| *next == '0' && *kept == '0');
    letters.into_iter().collect()
}

/// A stretch of letters and digits that is no word.
fn is_opaque(part: &str) -> bool {
    let has = |test: fn(&u8) -> bool| part.bytes().skip(1).any(|byte| test(&byte));
    let has_letters = has(u8::is_ascii_alphabetic);
    part.len() >= 8
        && ((has(u8::is_ascii_digit) && has_letters)
            || (part.bytes().filter(u8::is_ascii_uppercase).count() >= 3 && has(u8::is_ascii_lowercase)))
}

/// `$.id` and `$.data.order.id` are the record's own; `$.owner.id` and `$.customerId` point at another.
fn points_elsewhere(case: &Case, path: &str, words: &[String]) -> bool {
    const WRAPPERS: [&str; 8] =
        ["data", "result", "attributes", "metadata", "d", "response", "payload", "body"];
    const OWN: [&str; 16] = [
        "id",
        "uuid",
        "guid",
        "number",
        "no",
        "nr",
        "ref",
        "reference",
        "key",
        "code",
        "tracking",
        "confirmation",
        "transaction",
        "public",
        "external",
        "receipt",
    ];
    let request = case.request().map(|request| {
        format!(
            "{} {}",
            request.url,
            request.body.as_ref().map_or("", |body| testpion_format::words::prefix(&body.text, 120))
        )
        .to_lowercase()
    });
    let is_subject =
        |noun: &str| request.as_ref().is_some_and(|request| request.contains(noun.trim_end_matches('y')));
    let plain = values::plain_path(path).to_lowercase();
    let parents: Vec<&str> =
        plain.split('.').rev().skip(1).filter(|part| part.parse::<usize>().is_err()).collect();
    let is_owner = |noun: &str| {
        crate::said::vocabulary::VOCABULARY.owners.contains(noun)
            || matches!(noun, "author" | "parent" | "assignee" | "creator")
    };
    let refers_by_name = words.len() > 1
        && !OWN.contains(&words[0].as_str())
        && !is_subject(&words[0])
        && (is_owner(&words[0]) || words.last().is_some_and(|word| word == "id"));
    let refers_by_place = parents
        .first()
        .is_some_and(|parent| !WRAPPERS.contains(parent) && !is_subject(parent) && !path.starts_with('/'));
    refers_by_name || refers_by_place || (words.len() == 1 && is_owner(&words[0]))
}

fn was_sent(case: &Case, value: &str) -> bool {
    let is_distinct = |field: &sent::SentField| {
        value.len() > 3 || field.part == sent::Part::Path || field.name().ends_with("id")
    };
    let mut steps = [&case.failure].into_iter().chain(case.writes());
    steps.any(|step| {
        let fields = sent::fields(step);
        let is_rpc = fields.iter().any(|field| field.key == "jsonrpc");
        fields
            .iter()
            .any(|field| field.value == value && is_distinct(field) && !(is_rpc && field.key == "id"))
    })
}
