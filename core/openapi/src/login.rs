//! The operation that trades credentials for what the other operations want to be sent.

use crate::{
    Api, Method, Operation, OperationId, Parameter, Place, Record, Requirement, SecurityKind, Status, names,
};

const TOKEN_FIELDS: &str = "accesstoken token access jwt idtoken authtoken sessiontoken key";

/// How an API's users log in.
#[derive(Clone, Debug)]
pub struct Login {
    pub operation: OperationId,
    /// The names that lead to the token in its response.
    pub token: Vec<String>,
    /// The cookie that it sets in place of answering with a token.
    pub cookie: Option<String>,
    /// The schemes that take the token.
    pub schemes: Vec<String>,
}

impl Login {
    /// The variable that fills a field of a login.
    pub fn variable_for(field: &str) -> Option<&'static str> {
        Some(match names::plain(field).as_str() {
            "username" | "user" | "email" | "login" | "name" | "identifier" | "identity" => "username",
            "password" | "pass" => "password",
            "clientid" => "clientId",
            "clientsecret" | "secret" => "clientSecret",
            "apikey" => "apiKey",
            _ => return None,
        })
    }
}

impl Api {
    pub fn login(&self) -> Option<&Login> {
        self.login.get_or_init(|| self.token_login().or_else(|| self.session_login())).as_ref()
    }

    /// Whether an operation wants a token although it names no security: by an Authorization parameter, or by a
    /// 401 in a definition that has no schemes at all.
    pub fn implies_token(&self, operation: &Operation) -> bool {
        let is_header =
            |own: &Parameter| own.place == Place::Header && own.name.eq_ignore_ascii_case("authorization");
        operation.security.is_empty()
            && (operation.parameters.iter().any(is_header)
                || (self.security_schemes.is_empty() && has_401(operation)))
    }

    /// The ways to sign a request to an operation. One that names no security but has a 401 is signed like the others.
    pub fn ways_in<'a>(&'a self, operation: &'a Operation) -> &'a [Requirement] {
        let is_forgotten = operation.is_silent_on_security
            && has_401(operation)
            && operation.servers.iter().all(|own| self.servers.contains(own))
            && !names::is_login_path(&operation.path)
            && !self.implies_token(operation);
        if !is_forgotten {
            return &operation.security;
        }
        self.usual_security.get_or_init(|| match self.operations.iter().find(|own| own.needs_credentials()) {
            Some(first) => first.security.clone(),
            None => self.security_schemes.keys().map(|name| [(name.clone(), Vec::new())].into()).collect(),
        })
    }

    fn token_login(&self) -> Option<Login> {
        let is_token = |kind: &SecurityKind| match kind {
            SecurityKind::ApiKey { name, place } => {
                *place == Place::Header && name.eq_ignore_ascii_case("authorization")
            }
            other => matches!(other, SecurityKind::Bearer | SecurityKind::OAuth2 { .. }),
        };
        let schemes = self.security_schemes.iter().filter(|(_, scheme)| is_token(&scheme.kind));
        let schemes: Vec<String> = schemes.map(|(name, _)| name.clone()).collect();
        let takes_token = |operation: &Operation| {
            self.ways_in(operation).iter().flat_map(|all| all.keys()).any(|name| schemes.contains(name))
        };
        if !self.operations.iter().any(|own| takes_token(own) || self.implies_token(own)) {
            return None;
        }
        let is_open = |own: &&Operation| {
            names::is_login_path(&own.path) && !(own.needs_credentials() && takes_token(own))
        };
        let operation = self.login_by_password().or_else(|| self.plain_posts().find(is_open))?;
        let answer = Record::answered_by(self, operation, "token");
        let token = answer.path_to(token_field(&answer).unwrap_or("access_token"));
        Some(Login { operation: operation.id, token, cookie: None, schemes })
    }

    /// A login for a cookie, or for a header such as `X-Auth-Token`, that some operation cannot do without.
    fn session_login(&self) -> Option<Login> {
        let operation = self.login_by_password()?;
        let answer = Record::answered_by(self, operation, "session");
        self.security_schemes.iter().find_map(|(scheme, own)| {
            let is_only_way = |own: &Operation| {
                own.needs_credentials() && own.security.iter().all(|all| all.contains_key(scheme))
            };
            let (token, cookie) = match &own.kind {
                SecurityKind::ApiKey { name, place: Place::Cookie } => (Vec::new(), Some(name.clone())),
                SecurityKind::ApiKey { name, place: Place::Header }
                    if names::mentions(name, "token session auth jwt")
                        && !names::mentions(name, "csrf xsrf key") =>
                {
                    (answer.path_to(token_field(&answer)?), None)
                }
                _ => return None,
            };
            let login = Login { operation: operation.id, token, cookie, schemes: vec![scheme.clone()] };
            self.operations.iter().any(is_only_way).then_some(login)
        })
    }

    fn plain_posts(&self) -> impl Iterator<Item = &Operation> {
        self.operations.iter().filter(|own| own.method == Method::Post && own.path_names().next().is_none())
    }

    fn login_by_password(&self) -> Option<&Operation> {
        self.plain_posts().find(|own| {
            let sends =
                |words| Record::sent_to(self, own, "").fields.keys().any(|name| names::mentions(name, words));
            if names::is_login_path(&own.path) {
                return sends("password secret grant");
            }
            // `POST /sessions` and `POST /auth/jwt/create` may be logins, but so might a sign-up look.
            let words = names::words(&own.path);
            let last = words.iter().rfind(|word| !names::is_among(word, "create new obtain pair json"));
            last.is_some_and(|last| names::is_among(last, "sessions tokens token jwt")) && sends("password")
        })
    }
}

fn has_401(operation: &Operation) -> bool {
    operation.responses.iter().any(|own| own.status == Status::Code(401))
}

fn token_field(answer: &Record) -> Option<&str> {
    TOKEN_FIELDS.split(' ').find_map(|name| answer.field(name))
}
