//! What the rest of the run says about the failure's server and credential.

use testpion_format::result::TestResult;
use testpion_format::template;

use super::mismatch::{Mismatch, mismatches};
use crate::case::Case;
use crate::diff::body_value;
use crate::fact::{Facts, Sign};
use crate::outline::{Outline, Trouble, is_health_check};
use crate::values::leaves;

pub(super) fn gather(case: &Case, outline: &Outline, facts: &mut Facts) {
    if is_health_check(&case.failure)
        && case.said.is_none()
        && !facts.has_any(&[Sign::PinsGenerated, Sign::CheckEdited, Sign::TooSlow])
    {
        let is_other_state = |wrong: &Mismatch| {
            wrong.expected.as_ref().zip(wrong.actual.as_ref()).is_some_and(|(expected, actual)| {
                (expected.is_boolean() && actual.is_boolean())
                    || expected
                        .as_str()
                        .zip(actual.as_str())
                        .is_some_and(|(expected, actual)| !expected.eq_ignore_ascii_case(actual))
            })
        };
        if let Some(wrong) = mismatches(case).into_iter().find(is_other_state) {
            facts.add(Sign::HealthFails, format!("The health check reports another state in {}", wrong.path));
            facts.remove(Sign::Unfinished);
        }
    }
    let Some(trouble) = Trouble::of(&case.failure) else { return };
    let is_about_caller = facts.has_any(&[
        Sign::StatusUnauthorized,
        Sign::StatusForbidden,
        Sign::SaidBadCredential,
        Sign::SaidNoPermission,
        Sign::SignInPage,
        Sign::LoginRefused,
    ]) && !facts.has_any(&[Sign::ProxyAnswered, Sign::SaidBlocked]);
    let is_outage = trouble == Trouble::NoAnswer
        || facts.has_any(&[
            Sign::StatusServerError,
            Sign::StatusGateway,
            Sign::SaidInternal,
            Sign::SaidTimedOut,
        ]);
    if let Some(name) = outline.failed_health_check(&case.failure)
        && is_outage
    {
        facts.add(Sign::HealthFails, format!("The health check \"{name}\" fails"));
        // Many health checks report trouble with a 500, which is then no fault of their own.
        if is_health_check(&case.failure) && !facts.has(Sign::SaidCrash) {
            facts.remove(Sign::StatusServerError);
            facts.remove(Sign::AnswerChanged);
        }
    }
    if let Some(host) = outline.host(&case.failure) {
        let count = host.count(trouble);
        let is_general = !is_about_caller
            && !facts.has_any(&[
                Sign::SaidCrash,
                Sign::SaidRetired,
                Sign::StatusGone,
                Sign::NewVersion,
                Sign::Deprecated,
                Sign::RequestEdited,
                Sign::SaidExists,
                Sign::SaidRequired,
            ]);
        if host.is_everywhere(trouble) && is_general {
            // Several fixtures go missing together when a database is emptied.
            let strength = if facts.strength(Sign::FixtureMissing) >= 1.0
                && case.said.as_ref().is_some_and(|said| said.is_clear())
            {
                0.3
            } else {
                1.0
            };
            facts.add_at(
                Sign::HostFailsEverywhere,
                strength,
                format!(
                    "{count} different requests to this server fail in this way, and {} work",
                    host.working.len()
                ),
            );
            if strength == 1.0 && host.working.is_empty() {
                facts.remove(Sign::AnswerChanged);
                facts.remove(Sign::FixtureMissing);
            }
        } else if !host.working.is_empty() && is_outage {
            facts.add(Sign::HostWorksElsewhere, "Other requests to this server work");
        }
        let is_outside = |other: &Trouble| {
            matches!(other, Trouble::Refused(_, Some(Sign::SaidDependencyDown | Sign::SaidExhausted)))
        };
        if is_outage
            && !facts.has(Sign::SaidCrash)
            && host.troubled.keys().any(|other| *other != trouble && is_outside(other))
        {
            facts.add(
                Sign::OutageElsewhere,
                "Another answer of this server says that something behind it is down",
            );
        }
    }
    if let Some(credential) = outline.credential(&case.failure)
        && is_about_caller
    {
        if credential.is_everywhere(trouble) {
            facts.add(
                Sign::CredentialFailsEverywhere,
                format!(
                    "The same credential is refused for {} different requests",
                    credential.count(trouble)
                ),
            );
        } else if !credential.working.is_empty()
            && !facts.has_any(&[Sign::StatusForbidden, Sign::SaidNoPermission])
        {
            facts.add(
                Sign::CredentialWorksElsewhere,
                "The same credential works for other requests of this run",
            );
        }
    }
    if is_about_caller || case.status() == Some(404) {
        rights(case, facts);
    }
}

/// Some APIs name the caller's scopes in every answer, and hide what they do not cover behind a 404.
fn rights(case: &Case, facts: &mut Facts) {
    let scopes = |result: &TestResult| {
        let response = result.response()?;
        let named = response.headers.iter().find(|(name, _)| {
            name.to_lowercase().contains("scope") && !name.to_lowercase().contains("accepted")
        });
        named.and_then(|(name, _)| response.header(name)).map(str::to_owned).or_else(|| {
            let body = body_value(response)?;
            leaves(&body)
                .iter()
                .find(|leaf| leaf.name == "scope" && leaf.depth() == 1)
                .map(|leaf| template::display(leaf.value).into_owned())
        })
    };
    if let Some((before, now)) = case.passing().and_then(scopes).zip(scopes(&case.failure))
        && before.split([' ', ',']).any(|scope| !now.split([' ', ',']).any(|own| own == scope))
    {
        facts.add(Sign::RightsChanged, format!("The credential's scopes went from {before} to {now}"));
    }
}
