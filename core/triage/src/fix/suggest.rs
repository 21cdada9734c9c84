//! Which fixes the engine offers for a cause, and which of them it ticks.

use testpion_format::definition::list;
use testpion_format::result::CheckResult;
use testpion_format::{Value, template};

use super::{Fix, Level, Verdict, stable, values, verify};
use crate::analysis::Diagnosed;
use crate::case::{Case, is_equality, is_status_check};
use crate::cause::Kind;
use crate::contract::Contracts;
use crate::edits::CHECKS;
use crate::fact::{Facts, Sign};
use crate::facts::answer::near_path;

/// The engine's changes for one failure of a group.
pub fn suggest(group: &Diagnosed, case: &Case, contracts: &Contracts) -> Vec<Fix> {
    let facts = &group.facts;
    let one = |fix: Option<Fix>| Vec::from_iter(fix);
    let is_early = facts.has_any(&[
        Sign::Unfinished,
        Sign::SaidNotReady,
        Sign::StatusTooEarly,
        Sign::AcceptedForLater,
        Sign::PassesAfterWait,
    ]);
    let mut fixes = match group.cause.kind {
        _ if group.follows.is_some() => Vec::new(),
        Some(Kind::Auth | Kind::Environment) => Vec::new(),
        Some(Kind::Timing | Kind::Flaky)
            if facts.has_any(&[Sign::TooSlow, Sign::TimedOut, Sign::WaitRanOut]) =>
        {
            one(Fix::more_time(case).map(Fix::on_trial))
        }
        Some(Kind::Timing) => one(Fix::wait(case)),
        Some(Kind::Flaky) if facts.has(Sign::ListReordered) => {
            each_check(case, |check| anywhere_in_list(case, check))
        }
        Some(Kind::Flaky)
            if is_early || facts.has_any(&[Sign::WriteNotSeen, Sign::WriteLost, Sign::PassesLater]) =>
        {
            one(Fix::wait(case).or_else(|| Fix::retry(case, 2).ok()))
        }
        Some(Kind::Flaky | Kind::TestData)
            if facts.has_any(&[Sign::SaidExists, Sign::PassesWithNewValue]) =>
        {
            one(Fix::isolate(case, contracts))
        }
        // Words that nobody knows may say that the record exists, and a new value would show that.
        None | Some(Kind::TestData)
            if !case.only_reads()
                && facts.has_any(&[Sign::StatusRefused, Sign::StatusConflict])
                && !facts.has_any(&[Sign::FixtureMissing, Sign::SaidWrongState]) =>
        {
            one(Fix::isolate(case, contracts).map(Fix::on_trial))
        }
        Some(Kind::Flaky) => one(Fix::retry(case, 2).ok()),
        Some(Kind::StaleTest) if case.said.is_some() || case.status().is_none_or(|status| status >= 300) => {
            one(of_request(case, facts))
        }
        Some(Kind::StaleTest) => each_check(case, |check| of_stale_check(case, check, facts)),
        _ if case.said.is_some()
            || facts.has_any(&[Sign::AcceptsBadRequest, Sign::RowsForeign, Sign::RowsRepeated]) =>
        {
            Vec::new()
        }
        _ => each_check(case, |check| Fix::update(case, check)),
    };
    let is_whole = fixes.iter().any(|fix| !matches!(fix.change, super::Change::Check { .. }))
        || (fixes.len() == case.failure.failed_checks().count() && fixes.iter().all(Fix::is_ticked));
    for fix in fixes.iter_mut().filter(|fix| fix.is_ticked()) {
        if group.cause.may_be(Kind::ApiRegression) {
            fix.verdict = Verdict::new(
                Level::MayHide,
                "the cause may be a regression of the API, which this would hide",
            );
        } else if !is_whole {
            fix.verdict =
                Verdict::new(Level::MayHide, "it mends this check, but another one of the step still fails");
        }
    }
    fixes.into_iter().map(|fix| fix.in_group(&group.id)).collect()
}

fn each_check(case: &Case, fix: impl Fn(&CheckResult) -> Option<Fix>) -> Vec<Fix> {
    case.failure.failed_checks().filter_map(fix).collect()
}

fn of_request(case: &Case, facts: &Facts) -> Option<Fix> {
    if facts.strength(Sign::RequestEdited) >= 1.0
        || facts.has_any(&[Sign::VariableMisspelt, Sign::OldTestPasses])
    {
        values::undo_edit(case)
    } else if facts.has(Sign::VariableSetLater) {
        Fix::order(case).map(Fix::on_trial)
    } else if facts.has(Sign::SaidDatePassed) {
        values::later_date(case)
    } else {
        values::successor(case)
    }
}

fn of_stale_check(case: &Case, check: &CheckResult, facts: &Facts) -> Option<Fix> {
    let (index, written) = (check.index? as usize, case.written(check)?);
    // The facts show that the API has not broken, so a check that holds on today's answer hides nothing.
    let vouched = |new: Value, why: &str| {
        let verdict = Verdict::new(Level::Verified, format!("passes on the failing response; {why}"));
        let fix = verify::holds(case, &new).then(|| Fix::check(case, index, new).ok())??;
        (fix.verdict.level != Level::Failed).then_some(Fix { verdict, ..fix })
    };
    let edit = match &case.edits {
        Some(edits) if facts.has(Sign::CheckEdited) => edits.of_key(CHECKS),
        _ => None,
    };
    let old = edit.and_then(|edit| {
        let (before, after) = (list(edit.before.as_ref()?), list(edit.after.as_ref()?));
        before.get(index).filter(|old| !after.contains(old)).cloned()
    });
    let respelt = || {
        if !facts.has(Sign::PathMisspelt) {
            return None;
        }
        let mut new = written.clone();
        new["path"] = near_path(case, check.path.as_deref()?)?.into();
        vouched(new, "the path was misspelt")
    };
    let is_announced = facts.has_any(&[Sign::ContractAgainstTest, Sign::ContractDeprecates])
        || facts.strength(Sign::Deprecated).max(facts.strength(Sign::NewVersion)) >= 1.0;
    let followed = || {
        let new = stable::current_value(case, check)?;
        let is_moved = new.get("path") != written.get("path");
        let is_other_success =
            is_status_check(check) && case.status()? < 300 && case.expected_status()? < 300;
        if facts.has(Sign::EchoesRequest) && !is_moved {
            vouched(new, "it expects what the test sends")
        } else if facts.has(Sign::OldTestPasses)
            && !facts.has(Sign::CheckEdited)
            && !is_moved
            && !is_status_check(check)
        {
            vouched(new, "the API answers the old request as before, and this follows the edited one")
        } else if is_announced && (is_moved || is_other_success) {
            vouched(new, "it follows a change that the API announced")
        } else {
            None
        }
    };
    let update = Fix::update(case, check);
    if update.as_ref().is_some_and(Fix::is_ticked) {
        return update;
    }
    let by_type = || {
        let forms = if facts.has(Sign::ValueVaries) { stable::safer_forms(case, check) } else { Vec::new() };
        vouched(
            forms.into_iter().find(|form| form["type"] != written["type"])?,
            "the value is another in each run",
        )
    };
    by_type()
        .or_else(respelt)
        .or_else(|| vouched(old?, "it is the check as it last passed"))
        .or_else(followed)
        .or(update)
}

/// `equals $.items[0].name` as `contains $.items[*].name`.
fn anywhere_in_list(case: &Case, check: &CheckResult) -> Option<Fix> {
    let mut new = case
        .written(check)
        .filter(|written| is_equality(check) && !template::has_placeholders(written))?
        .clone();
    let (list, rest) = new["path"].as_str()?.split_once('[')?;
    let (index, rest) = rest.split_once(']')?;
    index.parse::<usize>().ok()?;
    (new["path"], new["type"]) = (format!("{list}[*]{rest}").into(), "contains".into());
    let fix = verify::holds(case, &new).then(|| Fix::check(case, check.index? as usize, new).ok())??;
    Some(Fix {
        verdict: Verdict::new(
            Level::Caution,
            "passes on the failing response; the order of the rows is no longer checked",
        ),
        ..fix
    })
}
