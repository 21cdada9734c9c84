//! How each caller proves who they are, with the variables that generated tests use.

use std::collections::HashSet;

use serde_json::json;
use testpion_format::Value;
use testpion_format::template::Variables;
use testpion_openapi::{Api, Graph, Login, Operation, Place, SecurityKind, SecurityScheme, names};

use super::placeholder;
use crate::field::Field;
use crate::step::{Caller, Edit, Given, Step};

const NAMES: [&str; 6] = ["accessToken", "apiKey", "username", "password", "clientId", "clientSecret"];
const MADE_UP: &str = "made-up-credentials";

pub struct Credentials {
    /// The variables of [`NAMES`], and their `other…` twins, that have a value.
    set: HashSet<String>,
    login: Option<Login>,
}

impl Credentials {
    pub fn new(graph: &Graph, variables: &dyn Variables) -> Self {
        let all =
            NAMES.into_iter().flat_map(|name| [variable(name, Caller::Owner), variable(name, Caller::Other)]);
        let set = all.filter(|name| variables.get(name).is_some_and(|own| *own.value != "")).collect();
        // A token is read from a body, so a session's cookie must be given as `apiKey`.
        Self { set, login: graph.login.clone().filter(|login| login.cookie.is_none()) }
    }

    fn has(&self, name: &str, caller: Caller) -> bool {
        self.set.contains(&variable(name, caller))
    }

    pub fn knows(&self, caller: Caller) -> bool {
        NAMES.iter().any(|name| self.has(name, caller))
    }

    pub fn token_variable(caller: Caller) -> String {
        variable("accessToken", caller)
    }

    /// The step that gets a caller a token, and the token's path. Nothing if they brought one.
    pub fn login(&self, api: &Api, caller: Caller) -> Option<(Step, String)> {
        let login = self.login.as_ref()?;
        let has_password = self.has("username", caller) && self.has("password", caller);
        if self.has("accessToken", caller) || !(has_password || self.has("clientId", caller)) {
            return None;
        }
        let mut step = Step::new(login.operation, Caller::Anonymous);
        for field in Field::all(api, &api[login.operation]) {
            if names::plain(&field.name) == "granttype" {
                let grant = if has_password { "password" } else { "client_credentials" };
                step.fixes.push(Edit::ordinary(&field.slot, Given::Value(grant.into())));
            }
            let Some(name) = Login::variable_for(&field.name) else { continue };
            if self.has(name, caller) && field.shape(api).properties.is_empty() {
                step.fixes.push(Edit::ordinary(&field.slot, Given::Variable(variable(name, caller))));
            }
        }
        Some((step, names::json_path("$", &login.token)))
    }

    /// A step's `auth`. A key that travels in a cookie goes into `cookies`.
    pub fn present(
        &self,
        api: &Api,
        operation: &Operation,
        caller: Caller,
        cookies: &mut Vec<(String, String)>,
    ) -> Option<Value> {
        if caller == Caller::Anonymous {
            return None;
        }
        let auth = |scheme: &String| self.auth(api, api.security_schemes.get(scheme)?, caller);
        let mut ways: Vec<_> = api.ways_in(operation).iter().filter(|schemes| !schemes.is_empty()).collect();
        // A key in the query is the last resort, and the Authorization header the first choice.
        ways.sort_by_key(|schemes| {
            let rank = |name: &String| match api.security_schemes.get(name).map(|scheme| &scheme.kind) {
                Some(SecurityKind::ApiKey { place: Place::Query, .. }) => 2,
                Some(SecurityKind::ApiKey { name, .. }) if !name.eq_ignore_ascii_case("authorization") => 1,
                _ => 0,
            };
            schemes.keys().map(rank).max()
        });
        let mut all: Vec<Value> =
            match ways.into_iter().find_map(|schemes| schemes.keys().map(auth).collect()) {
                Some(all) => all,
                // Many definitions say nothing of the token that their API wants.
                None if api.security_schemes.is_empty() && self.has("accessToken", caller) => {
                    vec![json!({ "type": "bearer", "token": secret("accessToken", caller) })]
                }
                None => return None,
            };
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        cookies.extend(
            all.extract_if(.., |own| own["in"] == "cookie")
                .map(|own| (text(&own["key"]), text(&own["value"]))),
        );
        if all.len() < 2 {
            return all.pop();
        }
        let header = |own: &Value| match own["token"].as_str() {
            Some(token) => ("Authorization".to_owned(), format!("Bearer {token}").into()),
            None => (text(&own["key"]), own["value"].clone()),
        };
        Some(
            json!({ "type": "headers", "headers": all.iter().map(header).collect::<testpion_format::Map>() }),
        )
    }

    fn auth(&self, api: &Api, scheme: &SecurityScheme, caller: Caller) -> Option<Value> {
        let has_token = self.has("accessToken", caller) || self.login(api, caller).is_some();
        let (token, plain) = (secret("accessToken", caller), |name| placeholder(&variable(name, caller)));
        Some(match &scheme.kind {
            SecurityKind::Bearer | SecurityKind::OAuth2 { .. } if has_token => {
                json!({ "type": "bearer", "token": token })
            }
            SecurityKind::Basic | SecurityKind::Digest if self.has("username", caller) => {
                let kind = if scheme.kind == SecurityKind::Basic { "basic" } else { "digest" };
                // Wrong passwords for the real name could lock its account.
                let name = if matches!(caller, Caller::Owner | Caller::Other) {
                    plain("username")
                } else {
                    MADE_UP.into()
                };
                json!({ "type": kind, "username": name, "password": secret("password", caller) })
            }
            SecurityKind::ApiKey { name, place } if self.has("apiKey", caller) => {
                json!({ "type": "apiKey", "key": name, "value": secret("apiKey", caller), "in": place.as_str() })
            }
            SecurityKind::ApiKey { name, place: Place::Header }
                if has_token && name.eq_ignore_ascii_case("authorization") =>
            {
                let says = |word| names::mentions(&scheme.description, word);
                let usual = if says("token") && !says("bearer") { "Token" } else { "Bearer" };
                json!({ "type": "bearer", "token": token, "prefix": scheme.prefix().unwrap_or(usual) })
            }
            SecurityKind::ApiKey { name, place } if has_token => {
                json!({ "type": "apiKey", "key": name, "value": token, "in": place.as_str() })
            }
            _ => return self.oauth2(scheme, caller),
        })
    }

    /// The engine fetches and renews such a token by itself.
    fn oauth2(&self, scheme: &SecurityScheme, caller: Caller) -> Option<Value> {
        let SecurityKind::OAuth2 { token_url: Some(url) } = &scheme.kind else { return None };
        // The credentials go only to the server that is being tested, wherever the definition points.
        let is_ours = url.starts_with('/') && !url.starts_with("//");
        if !(is_ours && self.has("clientId", caller)) {
            return None;
        }
        if !matches!(caller, Caller::Owner | Caller::Other) {
            return Some(json!({ "type": "bearer", "token": MADE_UP }));
        }
        Some(json!({
            "type": "oauth2", "grantType": "client_credentials", "tokenUrl": placeholder("baseUrl") + url.as_str(),
            "clientId": secret("clientId", caller), "clientSecret": secret("clientSecret", caller),
        }))
    }
}

fn variable(name: &str, caller: Caller) -> String {
    if caller == Caller::Other {
        format!("other{}{}", name[..1].to_uppercase(), &name[1..])
    } else {
        name.to_owned()
    }
}

fn secret(name: &str, caller: Caller) -> String {
    match caller {
        Caller::Forger => MADE_UP.to_owned(),
        Caller::Tamperer => placeholder(name) + "x",
        _ => placeholder(&variable(name, caller)),
    }
}
