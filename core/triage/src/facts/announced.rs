//! Signs that the API's owners meant a change: deprecations, now or in earlier passes, and new versions.

use testpion_format::result::{RecordedResponse, TestResult};
use testpion_format::{Value, template};

use super::mismatch::mismatches;
use crate::case::{Case, Recorded};
use crate::diff::body_value;
use crate::fact::{Facts, Sign};
use crate::said::Said;
use crate::values::{field_name, field_words, leaves, shorten, type_name};

pub(super) fn gather(case: &Case, history: &[Recorded], facts: &mut Facts) {
    // An announcement explains a route, a field or a type that is gone. It hardly explains a wrong value.
    let is_refused = facts.has_any(&[
        Sign::RouteMissing,
        Sign::StatusGone,
        Sign::StatusRefused,
        Sign::SaidRetired,
        Sign::SaidRequired,
        Sign::SaidInvalid,
        Sign::SaidUnknownField,
        Sign::SaidAbsent,
    ]) || matches!(case.status(), Some(301 | 308 | 404..=406 | 415 | 501));
    let wrong = mismatches(case);
    let is_reshaped = case.said.is_none()
        && !facts.has_any(&[
            Sign::AcceptsBadRequest,
            Sign::Unfinished,
            Sign::WriteNotSeen,
            Sign::ListShrank,
            Sign::Leak,
        ])
        && (case.failure.failed_checks().any(|check| {
            matches!(
                check.kind.as_str(),
                "type" | "json-schema" | "snapshot" | "openapi" | "regex" | "status"
            )
        }) || wrong.iter().any(|wrong| match (&wrong.actual, &wrong.expected) {
            (None | Some(Value::Null), _) => true,
            (Some(actual), Some(expected)) => type_name(actual) != type_name(expected),
            _ => false,
        }));
    let is_other_word =
        case.said.is_none() && wrong.iter().any(|wrong| wrong.actual.as_ref().is_some_and(Value::is_string));
    let strength = if is_refused || is_reshaped { 1.0 } else { 0.15 };

    let passes =
        case.last_pass.iter().chain(history.iter().take(2)).map(|past| (&past.result, "An earlier answer"));
    for (result, which) in [(&case.failure, "The answer")].into_iter().chain(passes) {
        let Some(notice) = result.response().and_then(deprecation) else { continue };
        let names_field = wrong
            .iter()
            .any(|wrong| Said::from_text(None, &notice).names(&field_words(&wrong.path).join(" ")));
        facts.add_at(
            Sign::Deprecated,
            if names_field { 1.0 } else { strength },
            format!("{which} announced it: {}", shorten(&notice, 160)),
        );
    }
    let Some(pass) = case.passing() else { return };
    for (name, before, now) in moved_versions(pass, &case.failure) {
        let text = format!("{name} went from {} to {}", shorten(&before, 40), shorten(&now, 40));
        if is_api_version(&name, &before, &now) {
            let has_other_changes = case.difference.as_ref().is_some_and(|difference| {
                difference.body.iter().any(|change| change.before.is_none() || change.after.is_none())
            });
            let least: f64 =
                if is_other_word || (has_other_changes && case.said.is_none()) { 0.7 } else { 0.45 };
            facts.add_at(Sign::NewVersion, least.max(strength), text);
        } else {
            facts.add(Sign::NewBuild, text);
        }
    }
}

/// A header or a warning in the body that says that something is on its way out.
pub(crate) fn deprecation(response: &RecordedResponse) -> Option<String> {
    let is_notice = |text: &str| {
        Said::from_text(None, text).meanings.iter().any(|meaning| meaning.sign == Sign::SaidRetired)
    };
    let in_headers = response.headers.iter().find(|(name, value)| {
        let name = name.to_lowercase();
        ((name.contains("deprecat") || name.contains("sunset")) && value != "false")
            || ((name.contains("warn") || name.contains("notice")) && is_notice(value))
            || (name == "link"
                && ["successor-version", "deprecation", "sunset"]
                    .iter()
                    .any(|relation| value.contains(relation)))
    });
    let in_body = || {
        let body = body_value(response)?;
        let is_remark = |key: &String| {
            ["warn", "notice", "deprecat", "sunset", "hinweis", "aviso", "meta", "extensions", "messages"]
                .iter()
                .any(|word| key.contains(word))
        };
        let found = leaves(&body).into_iter().find(|leaf| {
            let text = template::display(leaf.value);
            let is_flag =
                leaf.keys.iter().take(2).any(|key| key.contains("deprecat") || key.contains("sunset"))
                    && !matches!(&*text, "false" | "null" | "[]" | "{}" | "");
            is_flag || (leaf.keys.iter().take(3).any(is_remark) && is_notice(&text))
        })?;
        Some(format!("{}: {}", found.key, template::display(found.value)))
    };
    in_headers.map(|(name, value)| format!("{name}: {value}")).or_else(in_body)
}

pub(crate) fn is_version_name(name: &str) -> bool {
    ["version", "revision", "build", "release", "commit", "deploy", "mediatype"]
        .iter()
        .any(|word| field_name(name).contains(word))
}

/// The name, the old and the new value of each version that differs.
pub(super) fn moved_versions(before: &TestResult, now: &TestResult) -> Vec<(String, String, String)> {
    let Some((before, now)) = before.response().zip(now.response()) else { return Vec::new() };
    let mut moved = Vec::new();
    for (name, value) in &now.headers {
        let is_versioned_type =
            name.eq_ignore_ascii_case("content-type") && (value.contains("version=") || value.contains(".v"));
        if let Some(old) = before.header(name)
            && (is_version_name(name) || is_versioned_type)
        {
            moved.push((name.clone(), old.to_owned(), value.clone()));
        }
    }
    if let Some((old, new)) = body_value(before).zip(body_value(now)) {
        let (old, new) = (leaves(&old), leaves(&new));
        // A record's own `version` counts its changes.
        let is_of_api = |name: &str, keys: &[String]| {
            ["apiversion", "schemaversion", "specversion"].iter().any(|end| name.ends_with(end))
                || (name == "version"
                    && keys.first().is_some_and(|key| key.contains("meta") && key != "metadata"))
        };
        for leaf in new.iter().filter(|leaf| leaf.depth() <= 2 && is_of_api(&leaf.name, &leaf.keys)) {
            let was = old.iter().find(|was| was.path == leaf.path);
            moved.extend(was.map(|was| {
                (
                    leaf.path.clone(),
                    template::display(was.value).into_owned(),
                    template::display(leaf.value).into_owned(),
                )
            }));
        }
    }
    moved.retain(|(_, old, new)| old != new);
    moved
}

/// A version of the interface, as against that of the build, which moves with every deployment.
pub(crate) fn is_api_version(name: &str, before: &str, now: &str) -> bool {
    const OF_BUILD: [&str; 12] = [
        "app", "build", "release", "commit", "deploy", "git", "image", "runtime", "aspnet", "resource",
        "object", "revision",
    ];
    let words = field_words(name);
    let names_api = words.iter().any(|word| word == "api" || word == "schema");
    let major = |version: &str| version.trim_start_matches('v').split('.').next().map(str::to_owned);
    let is_full_number = now.split('.').count() >= 3
        && now.split('.').all(|part| part.contains(|letter: char| letter.is_ascii_digit()));
    let is_hash =
        now.len() >= 7 && now.chars().all(|letter| letter.is_ascii_hexdigit()) && now.parse::<u64>().is_err();
    let is_of_build = !names_api && words.iter().any(|word| OF_BUILD.contains(&word.as_str()));
    !is_of_build && !is_hash && (!is_full_number || major(before) != major(now))
}
