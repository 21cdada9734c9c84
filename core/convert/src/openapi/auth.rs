//! An operation's security as a step's `auth`.

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{Api, Operation, Place, Requirement, SecurityKind, SecurityScheme, names};

use super::texts::literal_text;

pub(super) const OTHER_TOKEN: &str = "otherAccessToken";
const WRONG: &str = "not-valid-credentials";

/// Whose credentials a request carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Caller {
    #[default]
    User,
    Nobody,
    /// Credentials of the right form that nobody has.
    Impostor,
    OtherUser,
}

/// All the schemes of one requirement. A step has one `auth`, so the rest go beside it.
#[derive(Debug, Default)]
pub(super) struct Credentials {
    pub auth: Option<Value>,
    pub beside: Vec<(Place, String, String)>,
}

/// How the user signs a request to the operation.
pub(crate) fn auth_of(api: &Api, operation: &Operation) -> Option<Value> {
    Credentials::of(api, operation, Caller::User).auth
}

/// Whether `otherAccessToken` can stand for a second user.
pub(super) fn takes_token(api: &Api, operation: &Operation) -> bool {
    schemes(api, operation).first().is_some_and(|(_, scheme)| {
        matches!(
            scheme.kind,
            SecurityKind::Bearer | SecurityKind::OAuth2 { .. } | SecurityKind::ApiKey { .. }
        )
    })
}

/// Lower is easier to test with.
fn rank(kind: &SecurityKind) -> u8 {
    match kind {
        SecurityKind::Bearer | SecurityKind::OAuth2 { .. } => 0,
        SecurityKind::ApiKey { name, place: Place::Header } if name.eq_ignore_ascii_case("authorization") => {
            1
        }
        SecurityKind::ApiKey { name, place: Place::Header } if names::mentions(name, "key apikey token") => 2,
        SecurityKind::Basic | SecurityKind::Digest => 3,
        SecurityKind::ApiKey { place: Place::Cookie, .. } => 5,
        SecurityKind::ApiKey { .. } => 4,
        SecurityKind::Other(_) => 6,
    }
}

fn is_logged_in_to(api: &Api, scheme: &str) -> bool {
    api.login().is_some_and(|login| login.schemes.iter().any(|own| own == scheme))
}

/// Those of the easiest requirement, the easiest first. Optional credentials are sent too.
fn schemes<'a>(api: &'a Api, operation: &'a Operation) -> Vec<(&'a str, &'a SecurityScheme)> {
    let known = |requirement: &'a Requirement| {
        let mut schemes: Vec<_> = requirement
            .keys()
            .filter_map(|name| Some((name.as_str(), api.security_schemes.get(name)?)))
            .collect();
        schemes.sort_by_key(|(name, scheme)| (!is_logged_in_to(api, name), rank(&scheme.kind)));
        schemes
    };
    let sets = api.ways_in(operation).iter().map(known).filter(|schemes| !schemes.is_empty());
    sets.min_by_key(|schemes| (schemes.len(), rank(&schemes[0].1.kind))).unwrap_or_default()
}

impl Credentials {
    pub fn of(api: &Api, operation: &Operation, caller: Caller) -> Self {
        let mut credentials = Self::default();
        if caller == Caller::Nobody {
            return credentials;
        }
        if api.implies_token(operation) {
            credentials.auth = Some(json!({ "type": "bearer", "token": "{{accessToken}}" }));
        }
        let mut has_key = false;
        for (position, (name, scheme)) in schemes(api, operation).into_iter().enumerate() {
            let secret = |variable: &str| match caller {
                Caller::Impostor => WRONG.to_owned(),
                Caller::OtherUser if position == 0 => format!("{{{{{OTHER_TOKEN}}}}}"),
                _ => format!("{{{{{variable}}}}}"),
            };
            let (place, key, value) = match &scheme.kind {
                SecurityKind::Bearer | SecurityKind::OAuth2 { .. } => {
                    credentials
                        .auth
                        .get_or_insert(json!({ "type": "bearer", "token": secret("accessToken") }));
                    continue;
                }
                SecurityKind::Basic | SecurityKind::Digest => {
                    let kind = if scheme.kind == SecurityKind::Basic { "basic" } else { "digest" };
                    let auth = json!({ "type": kind, "username": secret("username"), "password": secret("password") });
                    credentials.auth.get_or_insert(auth);
                    continue;
                }
                SecurityKind::Other(word) if word.eq_ignore_ascii_case("mutualTLS") || word.is_empty() => {
                    continue;
                }
                SecurityKind::Other(word) => (
                    Place::Header,
                    "Authorization",
                    format!("{} {}", literal_text(word), secret("accessToken")),
                ),
                SecurityKind::ApiKey { name: key, place } => {
                    let value = match (rank(&scheme.kind), scheme.prefix()) {
                        (1, Some(word)) => format!("{word} {}", secret("accessToken")),
                        (1, None) if is_logged_in_to(api, name) => {
                            format!("Bearer {}", secret("accessToken"))
                        }
                        _ if is_logged_in_to(api, name) => secret("accessToken"),
                        _ if has_key => secret(&names::camel_case(name)),
                        _ => secret("apiKey"),
                    };
                    has_key |= !is_logged_in_to(api, name);
                    (*place, key.as_str(), value)
                }
            };
            let key = literal_text(key);
            match (&credentials.auth, place) {
                (Some(_), _) => credentials.beside.push((place, key, value)),
                (None, Place::Cookie) => {
                    credentials.auth =
                        Some(json!({ "type": "headers", "headers": { "Cookie": format!("{key}={value}") } }));
                }
                (None, _) => {
                    credentials.auth =
                        Some(json!({ "type": "apiKey", "key": key, "value": value, "in": place.as_str() }));
                }
            }
        }
        credentials
    }

    pub fn has_access_token(&self) -> bool {
        self.auth.as_ref().is_some_and(|auth| auth.to_string().contains("{{accessToken}}"))
    }
}
