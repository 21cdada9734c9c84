//! Gathering the facts about one failure. Each module looks at one source and has no cause in mind.

pub(crate) mod announced;
pub(crate) mod answer;
mod edited;
mod error;
pub(crate) mod history;
pub(crate) mod lists;
pub(crate) mod mismatch;
mod moved_data;
pub(crate) mod pinned;
mod refusal;
mod run;
pub(crate) mod unfinished;

use crate::analysis::Records;
use crate::case::{Case, Recorded};
use crate::fact::{Facts, Sign};
use crate::said::Said;
use crate::values::plain_path;

/// `history` holds the test's earlier results, newest first.
pub(crate) fn gather(case: &Case, history: &[Recorded], records: &dyn Records) -> Facts {
    let mut facts = of_answer(case, history);
    let source = error::silent_source(case, records);
    if let Some(source) = &source {
        // The step that should have given the value passed, so its answer is what must be explained.
        facts = of_answer(source, &[]);
        facts.add(
            Sign::ValueNotExtracted,
            format!("\"{}\" passed, but its answer lacks the value", source.failure.name),
        );
        edited::gather(source, records, &mut facts);
    } else {
        edited::gather(case, records, &mut facts);
    }
    let outline = records.outline(records.run_id());
    run::gather(case, &outline, &mut facts);
    history::gather(case, history, records, &mut facts);
    records.contracts().gather(source.as_ref().unwrap_or(case), &outline, &mut facts);
    let checked: Vec<String> =
        mismatch::mismatches(case).iter().map(|wrong| plain_path(&wrong.path)).collect();
    let fields: Vec<&str> = checked.iter().flat_map(|path| path.split('.')).collect();
    if !facts.has_any(&[Sign::ContractBroken, Sign::ValidRequestRefused])
        && let Some(change) = records.announcement(case, &fields)
    {
        facts.add(
            Sign::ContractDeprecates,
            format!("Announced in the definition since the last pass: {change}"),
        );
    }
    facts
}

/// What the failure itself shows, beside its last pass.
pub(crate) fn of_answer(case: &Case, history: &[Recorded]) -> Facts {
    let mut facts = Facts::default();
    if error::gather(case, &mut facts) {
        return facts;
    }
    let said = case.said.clone().or_else(|| answer::unexpected_page(case));
    match said.filter(|said| refusal::is_unasked(case, said)) {
        Some(said) => refusal::gather(case, &said, &mut facts),
        None => answer::gather(case, history, &mut facts),
    }
    let asks_for_more = ["mfa", "challenge", "factor", "otp"]
        .iter()
        .any(|word| case.body_text().to_lowercase().contains(word));
    let has_credential = case.body.as_ref().is_some_and(testpion_privacy::holds_mask) && !asks_for_more;
    let had_credential = case.passing_body.as_ref().is_none_or(testpion_privacy::holds_mask);
    if case.said.is_none()
        && !has_credential
        && had_credential
        && !wants_refusal(case)
        && !facts.has(Sign::TooSlow)
        && crate::sent::presents_secret(&case.failure)
    {
        facts.add(Sign::LoginRefused, "The login is answered with no credential");
    }
    announced::gather(case, history, &mut facts);
    facts
}

/// Whether the test asks for a refusal, by its status or inside a 200.
pub(crate) fn wants_refusal(case: &Case) -> bool {
    let was_refused = case.passing().is_some_and(|pass| Said::of(pass).is_some());
    let looks_for_error = case.failure.checks.iter().any(|check| {
        let path = check.path.as_deref().unwrap_or_default().to_lowercase();
        let wants = |text: &str| {
            check.expected.as_ref().is_some_and(|value| testpion_format::template::display(value) == text)
        };
        let wants_something = check.expected.as_ref().is_some_and(|value| value.is_string())
            && !["0", "", "ok", "null", "array"].iter().any(|text| wants(text));
        check.kind == "graphql-errors"
            || (check.kind == "grpc-status" && wants_something && !wants("OK"))
            || (crate::case::is_equality(check) && path.contains("error") && wants_something)
            || (crate::case::is_equality(check)
                && matches!(path.as_str(), "$.ok" | "$.success")
                && wants("false"))
    });
    case.expected_status().is_some_and(|status| status >= 400) || was_refused || looks_for_error
}
