//! An answer that reports no error, and still is not what the test wants.

use std::collections::BTreeSet;

use testpion_format::result::TestResult;
use testpion_format::{Value, template, words};

use super::lists::Listing;
use super::mismatch::{Mismatch, mismatches};
use super::unfinished::{self, accepted_for_later, write_not_seen};
use super::{moved_data, pinned, wants_refusal};
use crate::case::{Case, Recorded, is_time_limit};
use crate::fact::{Facts, Sign};
use crate::said::{self, Said};
use crate::sent::{self, Part};
use crate::values::{self, brief, field_name, leaves, plain_path};

/// A page that came where data was expected.
pub(super) fn unexpected_page(case: &Case) -> Option<Said> {
    let response = case.failure.response().filter(|response| said::is_page(response))?;
    let wants_data = match case.passing().and_then(TestResult::response) {
        Some(before) => !before.header("content-type").is_some_and(|kind| kind.contains("html")),
        None => {
            case.failure.checks.iter().any(|check| check.path.is_some())
                || case.expected_status() != case.status()
        }
    };
    wants_data.then(|| Said::on_page(response))
}

/// The test has passed, so something has changed; or it never has, and nothing says who is right.
pub(super) fn changed(case: &Case, strength: f64, facts: &mut Facts) {
    if case.last_pass.is_some() {
        facts.add_at(
            Sign::AnswerChanged,
            strength,
            "The test has passed before, and the answer is now another",
        );
    } else {
        facts.add(Sign::NeverPassed, "No pass of this test is on record");
    }
}

pub(super) fn gather(case: &Case, history: &[Recorded], facts: &mut Facts) {
    if case.main_check().is_some() && case.failure.failed_checks().all(is_time_limit) {
        return too_slow(case, facts);
    }
    if wants_refusal(case)
        && case.said.is_none()
        && case.status().is_some_and(|status| status < 300)
        && Said::of(&case.failure).is_none()
    {
        accepted(case, facts);
    }
    if wants_refusal(case) && case.status() == Some(500) && case.expected_status() != Some(500) {
        facts.add(Sign::StatusServerError, "The test asks for a refusal, and the answer's status is 500");
    }
    redirect(case, facts);
    let wrong = mismatches(case);
    for wrong in &wrong {
        if let Some(why) = pinned::generated(case, wrong) {
            facts.add(Sign::PinsGenerated, format!("{}: the server makes this value up; {why}", wrong.path));
            continue;
        }
        let listing = Listing::of(case, wrong);
        if let Some(listing) = &listing {
            listing.gather(case, wrong, facts);
        }
        if !facts.has_any(&[
            Sign::ListGrew,
            Sign::ListChanged,
            Sign::ListShrank,
            Sign::ListReordered,
            Sign::WriteNotSeen,
        ]) {
            against_requests(case, wrong, facts);
            value(case, wrong, facts);
            moved_data::gather(case, wrong, listing.as_ref(), history, facts);
        }
    }
    // One pinned id does not excuse the other checks that fail beside it.
    if !case.failure.failed_checks().all(|check| {
        wrong.iter().any(|wrong| wrong.check == check && pinned::generated(case, wrong).is_some())
    }) {
        facts.remove(Sign::PinsGenerated);
    }
    empty_lookup(case, facts);
    by_check_type(case, facts);
    unfinished::gather(case, facts);
    if !facts.has(Sign::PinsGenerated) {
        changed(case, if facts.has(Sign::Unfinished) { 0.5 } else { 1.0 }, facts);
    }
}

fn too_slow(case: &Case, facts: &mut Facts) {
    let before = case
        .passing()
        .and_then(|pass| pass.latency_ms)
        .map(|ms| format!(", and {ms:.0} ms when it last passed"));
    let took = case.failure.latency_ms.unwrap_or(case.failure.duration_ms);
    facts.add(
        Sign::TooSlow,
        format!("The answer is right, but took {took:.0} ms{}", before.unwrap_or_default()),
    );
    let queries = |result: &TestResult| {
        let (_, value) = result
            .response()?
            .headers
            .iter()
            .find(|(name, value)| format!("{name} {value}").to_lowercase().contains("quer"))?;
        let count = value
            .split("quer")
            .next()?
            .rsplit(|letter: char| !letter.is_ascii_digit())
            .find(|digits| !digits.is_empty())?;
        count.parse::<u64>().ok()
    };
    if let Some((before, now)) = case
        .passing()
        .and_then(queries)
        .zip(queries(&case.failure))
        .filter(|(before, now)| *now > 10 * before.max(&1))
    {
        facts.add(
            Sign::MoreWork,
            format!("By its headers the server made {now} queries, and {before} when it passed"),
        );
    }
}

fn accepted(case: &Case, facts: &mut Facts) {
    let awaits_removal =
        matches!(case.expected_status(), Some(404 | 410)) && case.only_reads() && !case.writes().is_empty();
    let text = "The test asks for a refusal, and the request is accepted";
    if awaits_removal {
        facts.add_at(
            Sign::AcceptsBadRequest,
            0.6,
            "The record can still be read after the step that removes it",
        );
        accepted_for_later(case, facts);
    } else if matches!(case.expected_status(), Some(404 | 409)) && case.writes().is_empty() {
        // Whether such a request must be refused depends on records that the run did not make.
        facts.add_at(Sign::AcceptsBadRequest, 0.3, text);
        facts.add_at(
            Sign::RecordModified,
            0.5,
            "The refusal depends on records that this run did not create",
        );
    } else {
        facts.add(Sign::AcceptsBadRequest, text);
    }
}

fn redirect(case: &Case, facts: &mut Facts) {
    let Some(response) = case.failure.response().filter(|response| (300..400).contains(&response.status))
    else {
        return;
    };
    let target = response.header("location").unwrap_or_default();
    if case.expected_status().is_some_and(|status| status / 100 == 3) {
        return;
    }
    if ["login", "signin", "sign_in", "sso", "authorize"]
        .iter()
        .any(|word| target.to_lowercase().contains(word))
    {
        facts.add(Sign::SignInPage, "The answer redirects to a sign-in page");
    } else if matches!(response.status, 301 | 308) {
        facts.add(
            Sign::StatusGone,
            format!("The address has moved for good, to {}", values::shorten(target, 100)),
        );
    }
}

/// The expected and the actual value, beside what this step and the writes before it sent.
fn against_requests(case: &Case, wrong: &Mismatch, facts: &mut Facts) {
    let (Some(expected), name) = (&wrong.expected, field_name(&wrong.path)) else { return };
    let (wanted, got) =
        (template::display(expected), wrong.actual.as_ref().map(template::display).unwrap_or_default());
    let steps = [&case.failure].into_iter().chain(case.writes());
    let sent: Vec<(&TestResult, sent::SentField)> =
        steps.flat_map(|step| sent::fields(step).into_iter().map(move |field| (step, field))).collect();
    let is_distinct = |text: &str| text.len() > 3 && !matches!(text, "true" | "false" | "null");
    let is_field = |field: &sent::SentField| field.part == Part::Body && field.name() == name;
    let latest = sent.iter().find(|(_, field)| is_field(field));
    let source = sent.iter().find(|(_, field)| {
        field.part == Part::Body && field.value == wanted && (is_field(field) || is_distinct(&wanted))
    });
    if let Some((step, _)) = source
        && latest.is_none_or(|(_, latest)| latest.value != got)
    {
        facts.add(
            Sign::WriteLost,
            format!(
                "\"{}\" sent {}, and {} is {}",
                step.name,
                brief(expected),
                wrong.path,
                wrong.actual.as_ref().map_or("missing".to_owned(), brief)
            ),
        );
        if step.id != case.failure.id {
            accepted_for_later(case, facts);
        }
    } else if let Some((step, _)) = latest.filter(|(_, latest)| latest.value == got && wrong.is_literal) {
        // A test may well send what the API must clean up or ignore; then it has passed with that before.
        let is_cleaned = field_name(&wanted) == field_name(&got)
            || got.contains('<')
            || ["role", "admin", "owner", "price", "balance", "verified"]
                .iter()
                .any(|word| name.contains(word));
        if case
            .edits
            .as_ref()
            .map_or(!is_cleaned && !case.held_before(wrong.check), |edits| !edits.is_empty() && !is_cleaned)
        {
            facts.add(
                Sign::EchoesRequest,
                format!(
                    "{} is what \"{}\" sent, and the check expects {}",
                    wrong.path,
                    step.name,
                    brief(expected)
                ),
            );
        }
    } else if !wrong.is_literal
        && wrong.actual.is_some()
        && case
            .earlier
            .iter()
            .any(|step| step.variables.values().any(|value| template::display(value) == wanted))
    {
        facts.add(
            Sign::TieBroken,
            format!("{} is not the {} of an earlier answer", wrong.path, brief(expected)),
        );
    } else if wrong.actual.is_some() && case.only_reads() && case.is_about_own_record() {
        accepted_for_later(case, facts);
    }
}

/// What the value itself shows.
fn value(case: &Case, wrong: &Mismatch, facts: &mut Facts) {
    let Some(actual) = &wrong.actual else {
        let was_there = case.passing_shape.as_ref().is_some_and(|shape| shape.has(&wrong.path))
            || case.held_before(wrong.check);
        if let Some(near) = near_path(case, &wrong.path)
            && !was_there
        {
            facts.add(
                Sign::PathMisspelt,
                format!("{} matches nothing, and the answer has {near}", wrong.path),
            );
        }
        return;
    };
    let text = template::display(actual);
    let numbers = wrong.expected.as_ref().and_then(Value::as_f64).zip(actual.as_f64());
    let how = if ["Ã", "â€", "\u{fffd}", "&amp;", "&#", "??"].iter().any(|mark| text.contains(mark)) {
        "is wrongly encoded"
    } else if ["undefined", "NaN", "[object Object]", "Invalid Date", "0001-01-01", "1970-01-01"]
        .iter()
        .any(|mark| text.contains(mark))
    {
        "is what a program prints for a missing value"
    } else if numbers.is_some_and(|(wanted, got)| wanted != got && (wanted - got).abs() < 1e-6 * wanted.abs())
    {
        "is off by a rounding error"
    } else if numbers.is_some_and(|(wanted, got)| {
        wanted != 0.0
            && [100.0, 0.01, 1000.0, 0.001, -1.0].iter().any(|factor| (got - wanted * factor).abs() < 1e-9)
    }) {
        // This one may be meant.
        let text = format!("{} is in another unit or sign: {}", wrong.path, brief(actual));
        return facts.add_at(Sign::MangledValue, 0.8, text);
    } else {
        return;
    };
    facts.add(Sign::MangledValue, format!("{} {how}: {}", wrong.path, brief(actual)));
}

/// The path of the answer that `path` is a slip for. One in another naming style may as well be the API's change.
pub(crate) fn near_path(case: &Case, path: &str) -> Option<String> {
    let plain = plain_path(path);
    let keys: BTreeSet<String> = leaves(case.body.as_ref()?)
        .iter()
        .flat_map(|leaf| plain_path(&leaf.path).split('.').map(str::to_owned).collect::<Vec<_>>())
        .collect();
    let slip = plain.split('.').find(|part| {
        part.len() > 3
            && !keys.contains(*part)
            && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
    })?;
    let meant = words::nearest(slip, keys.iter().map(String::as_str))
        .filter(|meant| field_name(meant) != field_name(slip))?;
    Some(path.replacen(slip, meant, 1))
}

/// Some APIs answer the lookup of a missing record with a null in its place.
fn empty_lookup(case: &Case, facts: &mut Facts) {
    let Some(body) = case.body.as_ref().filter(|body| body.is_object()) else { return };
    let is_envelope = |leaf: &values::Leaf| {
        matches!(leaf.name.as_str(), "jsonrpc" | "id" | "ok" | "success" | "code" | "status")
            || leaf.keys.first().is_some_and(|key| key == "extensions")
    };
    let is_empty =
        leaves(body).iter().all(|leaf| leaf.value.is_null() || leaf.keys.is_empty() || is_envelope(leaf));
    let had_record = case
        .difference
        .iter()
        .flat_map(|difference| &difference.body)
        .any(|change| change.before.as_ref().is_some_and(Value::is_object));
    let fields = sent::fields(&case.failure);
    let is_key = |field: &&sent::SentField| {
        super::refusal::is_key_name(field) || (field.name() == "id" && body.get("jsonrpc").is_none())
    };
    if let Some(key) = fields.iter().find(is_key)
        && is_empty
        && had_record
        && case.only_reads()
        && !facts.has(Sign::WriteLost)
    {
        let text = format!("The answer has no record for {}", values::shorten(&key.value, 60));
        if super::refusal::is_made(case, key) {
            write_not_seen(case, text, facts);
        } else {
            facts.add(Sign::FixtureMissing, text);
        }
    }
}

fn by_check_type(case: &Case, facts: &mut Facts) {
    let changes = case
        .difference
        .as_ref()
        .filter(|difference| difference.status.is_none())
        .map(|difference| &difference.body[..])
        .unwrap_or_default();
    let added: Vec<&str> = changes
        .iter()
        .filter(|change| change.before.is_none() && !change.path.ends_with(']'))
        .map(|change| change.path.as_str())
        .collect();
    let is_private = |path: &&str| {
        testpion_privacy::is_sensitive_name(&field_name(path))
            || ["hash", "internal", "salt", "debug", "private"]
                .iter()
                .any(|word| field_name(path).contains(word))
    };
    let only_additions = !added.is_empty()
        && changes.iter().all(|change| added.contains(&change.path.as_str()) || change.is_routine())
        && !added.iter().any(is_private);
    for check in case.failure.failed_checks() {
        let text = format!("{}: {}", check.name, values::shorten(&check.message, 160));
        match check.kind.as_str() {
            "not-exists" | "no-leak" | "not-regex" | "security-headers" => facts.add(Sign::Leak, text),
            "not-contains" => facts.add_at(Sign::Leak, 0.6, text),
            "json-schema" | "snapshot" | "equals" if only_additions => {
                facts.add(Sign::OnlyAdditions, format!("The answer only gained {}", added.join(", ")))
            }
            "json-schema" | "openapi" | "asyncapi" => facts.add(Sign::BreaksSchema, text),
            "certificate" => facts.add(Sign::CertificateEnding, text),
            _ if check.index.is_none()
                && check.message.contains("SyntaxError")
                && !check.message.contains("JSON") =>
            {
                facts.add(Sign::TestBroken, text)
            }
            _ => {}
        }
    }
}
