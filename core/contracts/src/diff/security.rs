//! Whether credentials that were enough still are.

use testpion_openapi::{Api, Operation, Place, Requirement, SecurityKind};

use super::change::Aspect;

/// Whether the change breaks a client, what it is, and a sentence on it.
pub(super) fn compare(
    apis: (&Api, &Api),
    old: &Operation,
    new: &Operation,
) -> Option<(bool, Aspect, String)> {
    let nothing = [Requirement::new()];
    let before = if old.security.is_empty() { &nothing[..] } else { &old.security };
    let after = if new.security.is_empty() { &nothing[..] } else { &new.security };
    let shut_out = before.iter().find(|held| !after.iter().any(|asked| satisfies(apis, held, asked)));
    let let_in =
        after.iter().find(|held| !before.iter().any(|asked| satisfies((apis.1, apis.0), held, asked)));
    let all = after.iter().map(|asked| describe(apis.1, asked)).collect::<Vec<_>>().join(" or ");
    match (shut_out, let_in) {
        (Some(held), _) if held.is_empty() => Some((true, Aspect::Required, format!("it now needs {all}"))),
        (Some(held), _) => Some((
            true,
            Aspect::Changed,
            format!("{} is no longer enough; it needs {all}", describe(apis.0, held)),
        )),
        (None, Some(held)) if held.is_empty() => {
            Some((false, Aspect::Optional, "it no longer needs credentials".to_owned()))
        }
        (None, Some(held)) => {
            Some((false, Aspect::Changed, format!("{} is now enough", describe(apis.1, held))))
        }
        (None, None) => None,
    }
}

/// Whether a client with `held`, of the first API, has all that the second asks for.
fn satisfies(apis: (&Api, &Api), held: &Requirement, asked: &Requirement) -> bool {
    asked.iter().all(|(wanted, scopes)| {
        held.iter().any(|(own, granted)| {
            is_same_scheme(apis, own, wanted) && scopes.iter().all(|scope| granted.contains(scope))
        })
    })
}

/// A scheme may be renamed, but two that stand side by side are two credentials.
fn is_same_scheme((first, second): (&Api, &Api), own: &str, other: &str) -> bool {
    let is_renamed =
        !second.security_schemes.contains_key(own) && !first.security_schemes.contains_key(other);
    let kinds = (
        first.security_schemes.get(own).map(|own| &own.kind),
        second.security_schemes.get(other).map(|own| &own.kind),
    );
    let is_same_kind = match kinds {
        (
            Some(SecurityKind::ApiKey { name: one, place: Place::Header }),
            Some(SecurityKind::ApiKey { name: other, place: Place::Header }),
        ) => one.eq_ignore_ascii_case(other),
        (Some(SecurityKind::OAuth2 { .. }), Some(SecurityKind::OAuth2 { .. })) => true,
        (one, other) => one == other,
    };
    is_same_kind && (own == other || is_renamed)
}

fn describe(api: &Api, requirement: &Requirement) -> String {
    let scheme = |(name, scopes): (&String, &Vec<String>)| {
        let how = match api.security_schemes.get(name).map(|scheme| &scheme.kind) {
            _ if !scopes.is_empty() => scopes.join(", "),
            Some(SecurityKind::ApiKey { name, place }) => format!("{} {name}", place.as_str()),
            Some(SecurityKind::Basic) => "Basic".to_owned(),
            Some(SecurityKind::Digest) => "Digest".to_owned(),
            Some(SecurityKind::Bearer) => "Bearer".to_owned(),
            Some(SecurityKind::OAuth2 { .. }) => "OAuth 2".to_owned(),
            Some(SecurityKind::Other(other)) => other.clone(),
            None => "not defined".to_owned(),
        };
        format!("{name} ({how})")
    };
    requirement.iter().map(scheme).collect::<Vec<_>>().join(" with ")
}
