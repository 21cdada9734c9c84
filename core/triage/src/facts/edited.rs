//! Whether the test, or what it is given, changed since it last passed, and whether that bears on the failure.

use std::collections::BTreeSet;

use testpion_checks::Subject;
use testpion_format::check::Check;
use testpion_format::result::CheckResult;
use testpion_format::{Value, template, yaml};

use super::mismatch::mismatches;
use crate::analysis::Records;
use crate::case::{Case, Definition};
use crate::edits::{Edit, Edits, Steps, variables_in};
use crate::fact::{Facts, Sign};
use crate::outline::host_of;
use crate::sent;
use crate::values::brief;

pub(super) fn gather(case: &Case, records: &dyn Records, facts: &mut Facts) {
    let Some(pass) = &case.last_pass else { return };
    checks(case, facts);
    if let Some(edits) = &case.edits {
        if edits.is_empty() {
            facts.add(
                Sign::TestUnchanged,
                "Neither the step nor those before it changed since it last passed",
            );
        }
        for edit in &edits.own {
            facts.add_at(
                Sign::RequestEdited,
                bearing(case, edits, edit, facts),
                describe("Its", edit, edits),
            );
        }
        let sources = case.sources();
        for edit in &edits.earlier {
            let is_source = sources.iter().any(|step| step.step_id() == edit.step) || edit.after.is_none();
            let strength = bearing(case, edits, edit, facts) * if is_source { 1.0 } else { 0.4 };
            facts.add_at(
                Sign::EarlierStepEdited,
                strength,
                describe(&format!("The earlier step {}'s", edit.step), edit, edits),
            );
        }
    }
    let is_same_url = case.edits.as_ref().is_none_or(|edits| edits.of_key("url").is_none());
    let hosts = host_of(&pass.result).zip(host_of(&case.failure));
    // The ports of servers on this computer are often picked anew for each run.
    let name = |host: &str| host.rsplit_once(':').map_or(host, |(name, _)| name).to_owned();
    if let Some((before, now)) =
        hosts.filter(|(before, now)| is_same_url && !before.is_empty() && name(before) != name(now))
    {
        let strength = if case.said.is_some() || case.status().is_none() { 0.7 } else { 0.3 };
        facts.add_at(
            Sign::AddressChanged,
            strength,
            format!("It last passed against {before}, and now goes to {now}"),
        );
    }
    let url =
        case.definition.as_ref().and_then(|test| test.request_value("url")?.1.as_str()).unwrap_or_default();
    let changed = records.changed_variables(pass);
    let used = match &case.definition {
        Some(test) if !changed.is_empty() => used_variables(test),
        _ => BTreeSet::new(),
    };
    let path = |result| {
        sent::request_of(result).map(|request| {
            crate::group::endpoint_of(&request.url).split_once('/').map(|(_, path)| path.to_owned())
        })
    };
    for name in changed.iter().filter(|name| used.contains(*name)) {
        let text = format!("The variable {name} has another value than when the test passed");
        if !url.starts_with("{{") || template::names(url).next() != Some(name) {
            facts.add(Sign::VariableChanged, text);
        } else if path(&pass.result) != path(&case.failure)
            || facts.has_any(&[Sign::RouteMissing, Sign::ProxyAnswered])
        {
            facts.add(Sign::AddressChanged, text);
        }
    }
    row(case, facts);
}

/// With those that reach the step through its file's defaults.
fn used_variables(test: &Definition) -> BTreeSet<String> {
    let steps = yaml::to_value(&test.text).ok().and_then(|root| Steps::of(&root, &test.place.file));
    let keys = steps.and_then(|steps| steps.get(&test.place.id).cloned());
    variables_in(&keys.map_or_else(|| test.written.clone(), Value::Object))
}

fn row(case: &Case, facts: &mut Facts) {
    let (Some(now), Some(before)) = (&case.failure.row, case.passing().and_then(|pass| pass.row.as_ref()))
    else {
        return;
    };
    if now.values != before.values && !now.values.is_empty() && !before.values.is_empty() {
        facts.add(Sign::RowChanged, format!("The data row {} is not what it was when it passed", now.id));
    }
}

fn checks(case: &Case, facts: &mut Facts) {
    let is_edited = |check: &CheckResult| match (&case.edits, check.index) {
        (Some(edits), Some(index)) => edits.is_new_check(index as usize),
        (Some(edits), None) if check.kind == "extract" => edits.of_key("extract").is_some(),
        (Some(edits), None) if check.kind == "until" => edits.of_key("until").is_some(),
        (Some(edits), None) => {
            check.kind != "status" && edits.own.iter().any(|edit| edit.key.starts_with("testScript"))
        }
        (None, _) => {
            case.written(check).is_some_and(|written| !template::has_placeholders(written))
                && !case.held_before(check)
        }
    };
    // A new check that the last passing answer would have met has found a change of the API.
    let would_have_passed = |check: &CheckResult| {
        let written = case
            .written(check)
            .filter(|written| !template::has_placeholders(written) && case.passing_body.is_some());
        let check = written.and_then(|written| serde_json::from_value::<Check>(written.clone()).ok());
        let before = case.passing().and_then(|pass| {
            Some(Subject { latency_ms: pass.latency_ms, ..Subject::from_exchange(pass.exchange.as_ref()?)? })
        });
        check.zip(before).is_some_and(|(check, before)| crate::fix::evaluate(&check, &before).passed)
    };
    let mut failed = case.failure.failed_checks().peekable();
    let Some(first) = failed.peek().copied() else { return };
    if failed.all(|check| is_edited(check) && !would_have_passed(check)) {
        let is_same_status = case.status() == case.passing_status();
        facts.add_at(
            Sign::CheckEdited,
            if is_same_status { 1.0 } else { 0.3 },
            format!("The check \"{}\" is new or was edited since the last pass", first.name),
        );
        if is_same_status {
            for sign in [
                Sign::AnswerChanged,
                Sign::AcceptsBadRequest,
                Sign::TooSlow,
                Sign::CounterMoved,
                Sign::Leak,
                Sign::MangledValue,
                Sign::WriteLost,
            ] {
                facts.remove(sign);
            }
        }
    }
}

/// How likely it is that the edit made this failure, from 0 to 1.
fn bearing(case: &Case, edits: &Edits, edit: &Edit, facts: &Facts) -> f64 {
    let is_own = edit.step == case.failure.step_id();
    if !edit.is_of_request() {
        let is_about_time = facts.has_any(&[
            Sign::TimedOut,
            Sign::Unfinished,
            Sign::WaitRanOut,
            Sign::SaidNotReady,
            Sign::StatusTooEarly,
        ]);
        return match edit.key.as_str() {
            "extract"
                if !is_own
                    && case
                        .earlier
                        .iter()
                        .any(|step| step.step_id() == edit.step && case.uses_value_of(step)) =>
            {
                1.0
            }
            "extract" if !is_own => 0.6,
            "dependsOn" if is_own => 0.4,
            "timeoutMs" | "until" if is_own && is_about_time => 0.4,
            _ => 0.0,
        };
    }
    if edit.key == "dataset" || facts.has(Sign::CheckEdited) && case.said.is_none() {
        return 0.0;
    }
    let (gone, come) = edit.values();
    let is_among = |values: &[String], value: &Option<Value>| {
        value.as_ref().is_some_and(|value| values.iter().any(|own| *own == template::display(value)))
    };
    let is_followed = mismatches(case).iter().any(|wrong| {
        is_among(&come, &wrong.actual) || (is_among(&gone, &wrong.expected) && !facts.has(Sign::WriteLost))
    });
    let keys = |side: &Option<Value>| {
        side.as_ref()
            .map(crate::values::leaves)
            .unwrap_or_default()
            .iter()
            .map(|leaf| leaf.key.to_owned())
            .collect::<Vec<_>>()
    };
    let (old_keys, new_keys) = (keys(&edit.before), keys(&edit.after));
    let moved_keys = old_keys
        .iter()
        .filter(|key| !new_keys.contains(key))
        .chain(new_keys.iter().filter(|key| !old_keys.contains(key)));
    let is_named = case
        .said
        .as_ref()
        .is_some_and(|said| come.iter().chain(moved_keys).any(|text| text.len() > 2 && said.names(text)));
    let only_adds = !edits.is_digest
        && gone.is_empty()
        && old_keys.iter().all(|key| new_keys.contains(key))
        && !matches!(edit.key.as_str(), "method" | "url" | "params" | "query" | "auth");
    let is_about_caller = facts.has_any(&[
        Sign::StatusUnauthorized,
        Sign::StatusForbidden,
        Sign::SaidBadCredential,
        Sign::SaidNoPermission,
    ]);
    let is_outside = facts.has_any(&[
        Sign::Unreachable,
        Sign::StatusGateway,
        Sign::StatusTooMany,
        Sign::SaidRateLimit,
        Sign::SaidDependencyDown,
        Sign::SaidUnavailable,
        Sign::SaidCrash,
        Sign::StatusServerError,
        Sign::SaidExhausted,
        Sign::SaidBlocked,
        Sign::SaidNotReady,
        Sign::Unfinished,
        Sign::TooSlow,
        Sign::TimedOut,
    ]);
    if is_about_caller {
        // A step's own `headers` replace those of the defaults, credentials included.
        let has_lost_credential = sent::credential(&case.failure).is_none()
            && case.passing().is_some_and(|pass| sent::credential(pass).is_some());
        let is_of_login =
            !is_own && case.earlier.iter().any(|step| step.step_id() == edit.step && sent::is_login(step));
        if has_lost_credential
            || (!only_adds && (is_of_login || matches!(edit.key.as_str(), "auth" | "headers")))
        {
            1.2
        } else {
            0.2
        }
    } else if is_outside {
        0.15
    } else if is_followed || is_named {
        1.0
    } else if only_adds {
        if case.said.is_some() { 0.35 } else { 0.1 }
    } else if case.said.is_some() || facts.has(Sign::AcceptsBadRequest) {
        1.0
    } else if facts.has_any(&[Sign::WriteLost, Sign::MangledValue, Sign::RowsRepeated, Sign::Leak]) {
        0.3
    } else {
        0.75
    }
}

fn describe(whose: &str, edit: &Edit, edits: &Edits) -> String {
    match (&edit.before, &edit.after) {
        (_, None) if edit.key.is_empty() => {
            format!("The earlier step {} is gone since the last pass", edit.step)
        }
        _ if edit.key.is_empty() => format!("The earlier step {} is new since the last pass", edit.step),
        (Some(before), Some(after)) if !edits.is_digest => {
            format!("{whose} {} was edited from {} to {}", edit.key, brief(before), brief(after))
        }
        _ => format!("{whose} {} was edited since the last pass", edit.key),
    }
}
