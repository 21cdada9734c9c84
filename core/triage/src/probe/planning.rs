//! Which failures are worth an experiment, and what the user is told may be sent.

use testpion_format::words;

use super::{FilePlan, Lab, MOST_FILES, MOST_ROWS, WAITS_PER_FILE, can_replay, file_of, wait_ms};
use crate::analysis::{Analysis, Diagnosed};
use crate::case::Case;
use crate::cause::{Certainty, Kind};
use crate::fact::Sign;
use crate::outline::Trouble;

/// The groups that are worth an experiment, by file.
pub(super) fn subjects(analysis: &Analysis) -> Vec<(&str, Vec<&Diagnosed>)> {
    let mut files: Vec<(&str, Vec<&Diagnosed>)> = Vec::new();
    for group in analysis.roots() {
        let case = group.case();
        // More refused logins could lock the account, and more requests only prolong a rate limit.
        let is_harmful = group.cause.certainty == Certainty::Settled
            && (group.cause.kind == Some(Kind::Auth)
                || group.facts.has_any(&[Sign::SaidRateLimit, Sign::QuotaEmpty, Sign::SaidBlocked]));
        let is_pointless = case.failure.kind == crate::foreign::RESULT_TYPE
            || group.facts.has_any(&[Sign::Guarded, Sign::Untrusted, Sign::VariableUnset])
                && group.cause.kind == Some(Kind::Environment);
        if is_harmful || is_pointless || case.failure.row.as_ref().is_some_and(|row| row.index >= MOST_ROWS) {
            continue;
        }
        match files.iter_mut().find(|(file, _)| *file == file_of(case)) {
            Some((_, groups)) => groups.push(group),
            None => files.push((file_of(case), vec![group])),
        }
    }
    files.truncate(MOST_FILES);
    files
}

pub(super) fn may_need_time(group: &Diagnosed) -> bool {
    let is_slow = group.facts.has_any(&[Sign::TooSlow, Sign::TimedOut]);
    let is_open = group.cause.certainty != Certainty::Settled
        && !group.case().writes().is_empty()
        && group.cause.kind != Some(Kind::StaleTest)
        && !group.facts.has(Sign::SaidExists);
    is_own_step(group.case()) && !is_slow && (group.cause.may_be(Kind::Timing) || is_open)
}

pub(super) fn was_edited(group: &Diagnosed) -> bool {
    is_own_step(group.case())
        && group.facts.has_any(&[Sign::CheckEdited, Sign::RequestEdited, Sign::EarlierStepEdited])
}

pub(super) fn companions<'a>(analysis: &'a Analysis, file: &str) -> Vec<&'a String> {
    analysis.outline.files.iter().filter(|other| *other != file).take(MOST_FILES - 1).collect()
}

pub(super) fn is_own_step(case: &Case) -> bool {
    case.definition
        .as_ref()
        .is_some_and(|test| !test.place.is_saved_request() && test.place.file == file_of(case))
}

/// Everything that [`super::investigate`] and [`super::try_fix`] may do. A trial is left out when an earlier one has answered.
pub fn plan(analysis: &Analysis, lab: &dyn Lab) -> Vec<FilePlan> {
    let of_file = |(file, groups): (&str, Vec<&Diagnosed>)| {
        let mut trials = vec!["Run it again now, alone".to_owned()];
        let others = companions(analysis, file).len() as u64;
        if others > 0 {
            trials.push(format!(
                "If that passes, run it beside {} of the run",
                words::count(others, "other file")
            ));
        }
        if groups.iter().any(|group| can_replay(group.case())) {
            trials.push("If an earlier step cannot be repeated, send the failing one alone".to_owned());
        }
        for group in groups.iter().filter(|group| may_need_time(group)).take(WAITS_PER_FILE) {
            trials.push(format!(
                "Wait {} s before \"{}\"",
                wait_ms(group.case()) / 1000,
                group.case().failure.name
            ));
        }
        if groups.iter().any(|group| was_edited(group) && lab.passing_text(group.case()).is_some()) {
            trials.push("Run it as it was written when it last passed".to_owned());
        }
        if groups.iter().any(|group| {
            Trouble::of(&group.case().failure).is_some()
                && analysis.outline.control(&group.case().failure).is_some()
        }) {
            trials.push("Run a step that had passed, as a control".to_owned());
        }
        trials.push("Run it with each fix, from memory".to_owned());
        FilePlan {
            file: file.to_owned(),
            tests: groups.iter().map(|group| group.case().failure.name.clone()).collect(),
            trials,
        }
    };
    subjects(analysis).into_iter().map(of_file).collect()
}

/// Whether the plan covers this failure's file, so that its fixes may be tried.
pub fn covers(analysis: &Analysis, case: &Case) -> bool {
    let is_planned = subjects(analysis).iter().any(|(file, _)| *file == file_of(case));
    is_planned && case.failure.row.as_ref().is_none_or(|row| row.index < MOST_ROWS)
}
