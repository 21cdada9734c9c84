//! Signs that the server is still at work on what the test asks about.

use testpion_format::result::TestResult;
use testpion_format::{Value, template};

use super::mismatch::mismatches;
use crate::case::Case;
use crate::diff::body_value;
use crate::fact::{Facts, Sign};
use crate::sent::{self, Part};
use crate::values::{self, brief, field_name, leaves};

/// Adds that a write is not to be seen, and whatever says that it may yet come.
pub(super) fn write_not_seen(case: &Case, text: String, facts: &mut Facts) {
    facts.add(Sign::WriteNotSeen, text);
    accepted_for_later(case, facts);
    let is_search = sent::fields(&case.failure).iter().any(|field| {
        matches!(field.name().as_str(), "q" | "search")
            || (field.part == Part::Path && field.value.to_lowercase().contains("search"))
    });
    if is_search {
        facts.add_at(Sign::AcceptedForLater, 0.75, "It is a search, whose index may lag behind a write");
    }
}

pub(super) fn accepted_for_later(case: &Case, facts: &mut Facts) {
    let Some(write) = case.writes().into_iter().next() else { return };
    let Some(response) = write.response() else { return };
    let body = body_value(response).unwrap_or_default();
    let is_queued = |leaf: &values::Leaf| {
        let names_task = matches!(leaf.name.as_str(), "taskid" | "taskuid" | "jobid" | "operationid");
        // A new order is `pending` too, and is there at once.
        leaf.depth() <= 2
            && (names_task
                || (values::is_unfinished(&leaf.path, leaf.value)
                    && (response.status != 201 || field_name(&template::display(leaf.value)) != "pending")))
    };
    if response.status == 202 || leaves(&body).iter().any(is_queued) {
        facts.add(Sign::AcceptedForLater, format!("\"{}\" was only accepted, to be done later", write.name));
    }
}

/// The field of the answer that says that the work is still going on, and did not say so at the last pass.
pub(crate) fn unfinished_field(case: &Case) -> Option<(String, Value)> {
    let before = case.passing_body.as_ref().map(leaves).unwrap_or_default();
    let wrong = mismatches(case);
    let is_checked = |path: &str| wrong.iter().any(|wrong| field_name(&wrong.path) == field_name(path));
    let lacks_result = wrong.is_empty()
        || wrong.iter().any(|wrong| {
            wrong.actual.as_ref().is_none_or(|actual| {
                matches!(&*template::display(actual), "null" | "" | "0" | "[]" | "false")
            })
        });
    let is_news = |leaf: &values::Leaf| match before.iter().find(|old| old.path == leaf.path) {
        Some(old) => old.value != leaf.value,
        None => is_checked(&leaf.path) || lacks_result,
    };
    // The state in which the record was born is one that it leaves by itself, in whatever words.
    let births: Vec<Value> = case
        .writes()
        .iter()
        .take(1)
        .filter(|write| case.uses_value_of(write) && case.passing_body.is_some())
        .filter_map(|write| body_value(write.response()?))
        .collect();
    let is_initial = |leaf: &values::Leaf| {
        values::is_state(leaf.key)
            && (leaf.value.is_string() || leaf.value.is_number())
            && births.iter().flat_map(leaves).any(|born| born.name == leaf.name && born.value == leaf.value)
    };
    let mut fields = leaves(case.body.as_ref()?);
    fields.retain(|leaf| {
        leaf.depth() <= 5
            && (!leaf.is_listed() || (is_checked(&leaf.path) && case.is_about_own_record()))
            && is_news(leaf)
    });
    fields.sort_by_key(|leaf| (!is_checked(&leaf.path), leaf.value.is_number()));
    let found =
        fields.iter().find(|leaf| values::is_unfinished(&leaf.path, leaf.value) || is_initial(leaf))?;
    Some((found.path.clone(), found.value.clone()))
}

pub(super) fn gather(case: &Case, facts: &mut Facts) {
    let Some(response) = case.failure.response() else { return };
    // A fixture that goes back to `pending` has changed; no work is under way on it.
    let is_fixture = case.writes().is_empty()
        && case.request().zip(case.passing_request()).is_some_and(|(now, before)| now.url == before.url);
    let state = unfinished_field(case);
    if let Some((path, state)) = &state {
        let text = format!("{path} is still {}", brief(state));
        let is_resting = matches!(
            field_name(&template::display(state)).as_str(),
            "pending" | "scheduled" | "submitted" | "accepted" | "received" | "requested"
        );
        let strength = if facts.has_any(&[Sign::WriteLost, Sign::QueryIgnored]) || (is_fixture && is_resting)
        {
            0.0
        } else if case.only_reads() {
            1.0
        } else {
            0.55
        };
        if case.failure.failed_checks().any(|check| check.kind == "until") {
            facts.add_at(Sign::WaitRanOut, strength, format!("{text} after the step's wait"));
        } else {
            facts.add_at(Sign::Unfinished, strength, text);
        }
    }
    if matches!(response.status, 202 | 204) && case.expected_status() == Some(200) && case.only_reads() {
        facts.add_at(
            Sign::StatusTooEarly,
            if response.status == 202 { 1.2 } else { 0.4 },
            format!("The status is {}, with no result yet", response.status),
        );
    }
    if response.header("retry-after").is_some()
        && case.passing().and_then(TestResult::response).is_none_or(|old| old.header("retry-after").is_none())
    {
        facts.add(Sign::RetryAfter, "The answer asks to come back later, with Retry-After");
    }
    let is_hit = |response: &testpion_format::result::RecordedResponse| {
        response.headers.iter().any(|(name, value)| {
            name.to_lowercase().contains("cache") && value.to_uppercase().contains("HIT")
        })
    };
    if facts.has_any(&[Sign::WriteLost, Sign::WriteNotSeen])
        && is_hit(response)
        && !case.passing().and_then(TestResult::response).is_some_and(is_hit)
    {
        facts.add(Sign::CachedAnswer, "By its headers the answer comes from a cache");
    }
}
