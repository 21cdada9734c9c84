//! Steps that could not be carried out.

use testpion_format::file::TestFile;
use testpion_format::result::{CheckResult, Status};
use testpion_format::{ErrorKind, Remedy};

use crate::analysis::Records;
use crate::case::Case;
use crate::edits::variables_in;
use crate::fact::{Facts, Sign};
use crate::foreign::RESULT_TYPE;
use crate::said::Said;
use crate::values::shorten;

/// Says whether the step ended in an error that leaves no answer to look at.
pub(super) fn gather(case: &Case, facts: &mut Facts) -> bool {
    if case.failure.kind == RESULT_TYPE {
        return of_other_framework(case, facts);
    }
    let Some(error) = &case.failure.error else { return false };
    let message = shorten(&error.message, 200);
    match error.kind {
        ErrorKind::Dns | ErrorKind::Connect | ErrorKind::Tls => facts.add(Sign::Unreachable, message),
        ErrorKind::Network => facts.add(Sign::ConnectionBroke, message),
        ErrorKind::Timeout => {
            let before = case.passing().and_then(|pass| pass.latency_ms);
            let before =
                before.map(|ms| format!("; it took {ms:.0} ms when it last passed")).unwrap_or_default();
            facts.add(Sign::TimedOut, message + &before);
        }
        ErrorKind::NeedsConfirmation if matches!(error.remedy, Some(Remedy::TrustCommand(_))) => {
            facts.add(Sign::Untrusted, message);
        }
        ErrorKind::NeedsConfirmation => facts.add(Sign::Guarded, message),
        ErrorKind::UnresolvedVariable => unset_variable(case, message, facts),
        ErrorKind::Auth | ErrorKind::Model => {
            let said = Said::from_text(None, &error.message);
            if error.kind == ErrorKind::Auth {
                facts.add_at(Sign::StatusUnauthorized, if said.is_clear() { 0.5 } else { 1.0 }, &message);
            }
            if let Some(sign) = said.meaning() {
                facts.add(sign, message);
            }
        }
        ErrorKind::Parse
        | ErrorKind::Config
        | ErrorKind::Unsupported
        | ErrorKind::NotFound
        | ErrorKind::Refused => {
            // An unchanged test that no longer runs was given something else to run with.
            let is_unchanged = case.edits.as_ref().is_some_and(|edits| edits.own.is_empty());
            facts.add(if is_unchanged { Sign::SaidMisconfigured } else { Sign::TestBroken }, message);
        }
        ErrorKind::Script if case.status().is_none() => facts.add(Sign::TestBroken, message),
        _ => return case.status().is_none(),
    }
    true
}

fn unset_variable(case: &Case, message: String, facts: &mut Facts) {
    let missed = &case.failure.metadata.unresolved_variables;
    let is_newly_used = case.edits.iter().flat_map(|edits| &edits.own).any(|edit| {
        let [before, after] =
            [&edit.before, &edit.after].map(|side| side.as_ref().map(variables_in).unwrap_or_default());
        missed.iter().any(|name| after.contains(name) && !before.contains(name))
    });
    let was_extracted = case.edits.iter().flat_map(|edits| &edits.earlier).any(|edit| {
        let extracts =
            edit.before.as_ref().map(|before| if edit.key.is_empty() { &before["extract"] } else { before });
        matches!(edit.key.as_str(), "" | "extract")
            && extracts.is_some_and(|names| missed.iter().any(|name| names.get(name).is_some()))
    });
    let steps = case.definition.as_ref().and_then(|test| TestFile::load(&test.text, &test.place.file).ok());
    let setter = steps
        .iter()
        .flat_map(|file| &file.steps)
        .find(|step| missed.iter().any(|name| step.extract.contains_key(name)));
    if let Some(setter) = setter {
        facts.add(Sign::VariableSetLater, format!("{message}; \"{}\" extracts it", setter.name));
    } else if is_newly_used || was_extracted {
        facts.add(Sign::VariableMisspelt, format!("{message}; an edit since the last pass caused that"));
    } else {
        let remedy = case.failure.error.as_ref().and_then(|error| error.remedy.as_ref());
        if case.last_pass.is_none() && matches!(remedy, Some(Remedy::Respell(_))) {
            facts.add(Sign::VariableMisspelt, &message);
        }
        facts.add(Sign::VariableUnset, message);
    }
}

/// An earlier step that passed although its `extract` of a value that this one needs matched nothing, as if
/// that had been a failed check.
pub(super) fn silent_source(case: &Case, records: &dyn Records) -> Option<Case> {
    let missed = &case.failure.metadata.unresolved_variables;
    let (step, path) =
        case.earlier.iter().rev().filter(|step| step.status == Status::Passed).find_map(|step| {
            let path = missed.iter().find_map(|name| crate::roots::missed_extract(step, name))?;
            Some((step, path.to_owned()))
        })?;
    let mut result = step.clone();
    result.checks.push(CheckResult { path: Some(path), ..CheckResult::new("extract", "extract", false, "") });
    let mut source = Case::new(&result, records.last_pass(step), |step| records.definition(step));
    // That step went on passing while this one failed, so its own last pass may be as bad as today's.
    if let Some(pass) = case.last_pass.as_ref().and_then(|pass| records.result_in(&pass.run_id, step)) {
        source = Case::new(&result, Some(pass), |_| source.definition.take());
    }
    source.earlier = case.earlier.iter().take_while(|earlier| earlier.id != step.id).cloned().collect();
    source.edits = records.edits(&source);
    Some(source)
}

/// The message of an ingested result may be about the test's own code as well as about an API.
fn of_other_framework(case: &Case, facts: &mut Facts) -> bool {
    const BROKEN: [&str; 5] = ["SyntaxError", "NameError", "ReferenceError", "fixture '", "undefined step"];
    let Some(said) = &case.said else { return true };
    if said.status.is_some() {
        return false;
    }
    match said.clear_meaning() {
        _ if BROKEN.iter().any(|sign| said.text.contains(sign)) => {
            facts.add_at(Sign::TestBroken, 0.8, said.quote())
        }
        Some(Sign::SaidTimedOut) => facts.add(Sign::TimedOut, said.quote()),
        Some(Sign::SaidDependencyDown) => facts.add(Sign::Unreachable, said.quote()),
        Some(Sign::SaidCrash) => facts.add_at(Sign::SaidCrash, 0.25, said.quote()),
        Some(sign) => facts.add_at(sign, 0.6, said.quote()),
        None => {}
    }
    true
}
