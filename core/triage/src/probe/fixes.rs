//! Tries a fix by rerunning its file with the change made in memory.

use testpion_format::Result;
use testpion_format::result::{Status, TestResult};

use super::{Lab, Observation, Outcomes, Trial, Went, file_of, trial, went};
use crate::case::Case;
use crate::fact::Sign;
use crate::fix::{Change, Fix, Level, Verdict};

/// Reruns the file with these changes of one test, and keeps their verdict. A trial in which the test does
/// not run leaves none.
pub fn try_changes(case: &Case, changes: &[&Change], lab: &dyn Lab, outcomes: &mut Outcomes) -> Result<()> {
    let Some(test) = case.definition.as_ref().filter(|test| test.place.file == file_of(case)) else {
        return Ok(());
    };
    let Ok(text) = changes.iter().try_fold(test.text.to_string(), |text, change| change.apply_to(&text))
    else {
        return Ok(());
    };
    let results = lab.run(&Trial { text: Some(text), ..trial(case, "With the fix") })?;
    let Some(result) =
        results.iter().find(|result| result.key() == case.key && result.status != Status::Skipped)
    else {
        return Ok(());
    };
    let is_unrelated = |result: &TestResult| {
        result.error.as_ref().is_some_and(|error| error.kind == testpion_format::ErrorKind::NeedsConfirmation)
            || (went(case, &results) == Went::Otherwise
                && crate::said::Said::of(result).is_some_and(|said| said.meaning() == Some(Sign::SaidExists)))
    };
    let verdict = match result.status {
        Status::Passed => Verdict::new(Level::Verified, "verified by a rerun"),
        _ if is_unrelated(result) => return Ok(()),
        _ => Verdict::new(
            Level::Failed,
            format!(
                "it does not help: in a rerun, {}",
                crate::shorten(&result.problem().unwrap_or_default(), 160)
            ),
        ),
    };
    for change in changes {
        outcomes.fixes.retain(|(tried, _)| tried != *change);
        outcomes.fixes.push(((*change).clone(), verdict.clone()));
    }
    Ok(())
}

/// Tries the engine's fixes of one test together. Before a value is made unique, the file runs twice with one
/// new value: if the second run collides, the file's clean-up deletes nothing, and the fix would hide that.
pub fn try_fix(case: &Case, fixes: &[Fix], lab: &dyn Lab, outcomes: &mut Outcomes) -> Result<()> {
    let twice = fixes.iter().find_map(|fix| fix.rehearsal.as_ref()).zip(case.definition.as_ref());
    if let Some(text) = twice.and_then(|(change, test)| change.apply_to(&test.text).ok()) {
        let rehearsal = Trial { text: Some(text), ..trial(case, "Twice with one new value") };
        let first = lab.run(&rehearsal)?;
        let is_delete = |result: &TestResult| crate::fix::is_removal(result);
        if went(case, &first) == Went::Passed {
            let deletes: Vec<&TestResult> = first.iter().filter(|result| is_delete(result)).collect();
            let seems_clean = !deletes.is_empty()
                && deletes
                    .iter()
                    .all(|result| result.status == Status::Passed && crate::said::Said::of(result).is_none());
            if went(case, &lab.run(&rehearsal)?) == Went::FailedAlike {
                if seems_clean {
                    let text =
                        "A new record that the file created and deleted was still there in the next run"
                            .to_owned();
                    outcomes
                        .tests
                        .entry(case.key.clone())
                        .or_default()
                        .push(Observation { fact: Sign::DeleteDoesNothing, text });
                }
                return Ok(());
            }
        }
    }
    try_changes(case, &fixes.iter().map(|fix| &fix.change).collect::<Vec<_>>(), lab, outcomes)?;
    let has_helped = |fix: &Fix| {
        fix.is_new_value
            && outcomes.verdict(&fix.change).is_some_and(|verdict| verdict.level == Level::Verified)
    };
    let failed_again = |seen: &&mut Vec<Observation>| seen.iter().any(|seen| seen.fact == Sign::FailsAgain);
    if fixes.iter().any(has_helped)
        && let Some(seen) = outcomes.tests.get_mut(&case.key).filter(failed_again)
    {
        seen.push(Observation {
            fact: Sign::PassesWithNewValue,
            text: "It passes with a value that no earlier run has sent".to_owned(),
        });
    }
    Ok(())
}
