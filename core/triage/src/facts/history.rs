//! Whether the same failure came and went before.

use testpion_format::result::{Status, TestResult};
use testpion_format::words;

use super::announced::moved_versions;
use crate::analysis::Records;
use crate::case::{Case, Recorded, is_time_limit, ran_check, same_step};
use crate::fact::{Facts, Sign};
use crate::group::{Signature, main_check};
use crate::outline::Trouble;

/// After this many failures in a row before this one, it has come to stay.
const LASTING: usize = 2;

/// Whether two results fail for what looks like the same reason.
pub(crate) fn is_same_failure(one: &TestResult, other: &TestResult) -> bool {
    let alike = |result| match Trouble::of(result) {
        // A gateway has several ways of saying that it got no answer.
        Some(Trouble::Refused(Some(502..=504), _) | Trouble::NoAnswer) => (None, Some(Trouble::NoAnswer)),
        trouble => {
            let Signature { problem, status, .. } = Signature::of(result);
            (Some((problem, status)), trouble)
        }
    };
    one.status.is_failure() && other.status.is_failure() && alike(one) == alike(other)
}

pub(super) fn gather(case: &Case, history: &[Recorded], records: &dyn Records, facts: &mut Facts) {
    let rounds = &case.failure.metadata.iteration_results;
    let is_repeat = case.definition.as_ref().is_some_and(|test| test.written.get("repeat").is_some());
    let recovers = rounds
        .iter()
        .skip_while(|round| !round.status.is_failure())
        .any(|round| round.status == Status::Passed);
    if is_repeat && recovers {
        facts.add(Sign::RoundsDiffer, "Its rounds fail and pass in turn");
    }
    let past: Vec<(&Recorded, &TestResult)> =
        history.iter().filter_map(|past| Some((past, same_step(&past.result, &case.failure)?))).collect();
    let streak = past.iter().take_while(|(_, result)| is_same_failure(result, &case.failure)).count();
    if streak >= LASTING {
        facts.add(Sign::Lasting, format!("It has failed in this way in the {streak} runs before too"));
    }

    if let Some((_, before)) = past.first()
        && streak > 0
    {
        varies(case, before, "the run before", facts);
    }

    let is_same_test = |pass: &TestResult| {
        case.main_check().is_none_or(|check| {
            check.index.is_none()
                || ran_check(pass, check)
                || case.written(check).is_none_or(testpion_format::template::has_placeholders)
        })
    };
    let is_outage = |run_id: &str, failure: &TestResult| {
        Trouble::of(failure).is_some_and(|trouble| {
            records.outline(run_id).host(failure).is_some_and(|host| host.is_outage(trouble))
        })
    };
    let failed_runs =
        past.iter().skip(streak).filter(|(_, result)| is_same_failure(result, &case.failure)).count();
    let (mut episodes, mut has_same_value, mut recovery) = (0, false, None);
    for (run, result) in past {
        if result.status == Status::Passed && is_same_test(result) {
            recovery = Some((run, result));
        }
        let attempts = result.metadata.earlier_attempts.iter().chain([result]);
        let Some(failure) = attempts.into_iter().find(|attempt| is_same_failure(attempt, &case.failure))
        else {
            continue;
        };
        // Each recovery counts once, however many runs failed before it.
        let Some((later_run, pass)) = recovery.take() else { continue };
        let was_outage = is_outage(&run.run_id, failure);
        // A failure that a deployment or an edit ended was mended, and did not go by itself.
        let was_mended =
            !moved_versions(failure, pass).is_empty() || records.was_edited_between(run, later_run);
        if !was_outage && !was_mended {
            episodes += 1;
            has_same_value |= gives_same_value(failure, &case.failure);
        }
    }
    let is_wide = facts.has_any(&[
        Sign::HostFailsEverywhere,
        Sign::CredentialFailsEverywhere,
        Sign::HealthFails,
        Sign::Unreachable,
    ]);
    let is_of_setup = facts.has_any(&[
        Sign::VariableUnset,
        Sign::TestBroken,
        Sign::Guarded,
        Sign::SaidNoPermission,
        Sign::SaidBlocked,
        Sign::SaidRetired,
        Sign::SaidExhausted,
        Sign::SaidBilling,
        Sign::LoginRefused,
    ]) || (facts.has_any(&[Sign::SaidBadCredential, Sign::StatusUnauthorized])
        && !facts.has(Sign::CredentialWorksElsewhere));
    let is_planned = case.said.as_ref().is_some_and(|said| said.names("maintenance"));
    if episodes == 0 || is_wide || is_of_setup || is_planned || is_outage(records.run_id(), &case.failure) {
        return;
    }
    let is_passing_trouble = Trouble::of(&case.failure).is_some()
        || facts.has_any(&[
            Sign::ListReordered,
            Sign::WriteNotSeen,
            Sign::WriteLost,
            Sign::Unfinished,
            Sign::StatusTooEarly,
            Sign::TooSlow,
            Sign::WaitRanOut,
        ]);
    let is_left_over =
        facts.has_any(&[Sign::SaidExists, Sign::ListGrew]) && !facts.has(Sign::OwnValueRefused);
    let strength = match episodes {
        _ if streak >= LASTING => 0.3,
        // One spell of several runs was a fault that somebody mended.
        1 if is_left_over || failed_runs > 1 => 0.3,
        1 if !is_passing_trouble && !has_same_value => 0.3,
        1 if !is_passing_trouble => 0.55,
        _ => 1.0,
    };
    facts.add_at(
        Sign::CameAndWent,
        strength,
        format!(
            "The same failure came and went by itself {} before",
            if episodes == 1 { "once".to_owned() } else { words::count(episodes, "time") }
        ),
    );
}

/// A literal that gets yet another text in each run cannot be what the API promises.
pub(crate) fn varies(case: &Case, other: &TestResult, when: &str, facts: &mut Facts) {
    let (Some(own), Some(other)) = (case.main_check(), main_check(other)) else { return };
    let is_pinned = crate::case::is_equality(own)
        && case.written(own).is_some_and(|written| !testpion_format::template::has_placeholders(written));
    let texts = [&own.expected, &own.actual, &other.actual]
        .map(|value| value.as_ref().and_then(|value| value.as_str()).filter(|text| !text.is_empty()));
    let path = own.path.as_deref().unwrap_or_default();
    if let [Some(pinned), Some(now), Some(then)] = texts
        && is_pinned
        && now != then
        && case.said.is_none()
        && !path.contains('[')
        && !crate::values::is_state(path)
        && super::pinned::may_be_made_up(case, path, pinned)
    {
        facts.add(Sign::ValueVaries, format!("{path} had yet another value in {when}"));
    }
}

fn gives_same_value(one: &TestResult, other: &TestResult) -> bool {
    main_check(one).zip(main_check(other)).is_none_or(|(one, other)| {
        is_time_limit(one) || one.actual == other.actual || one.expected != other.expected
    })
}
