//! Credentials: those that are known beforehand go in when a request is prepared, the others at each hop.

mod asap;
mod aws;
mod code_flow;
mod digest;
mod edgegrid;
mod hawk;
mod jwt;
mod ntlm;
mod oauth1;
mod oauth2;
mod signing;

use base64::prelude::{BASE64_STANDARD, Engine};
pub use code_flow::Browser;
pub(crate) use digest::Challenges;
use http::HeaderMap;
use http::header::AUTHORIZATION;
pub(crate) use ntlm::{Reluctant, SignedIn};
pub(crate) use oauth2::Tokens;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde::de::DeserializeOwned;
use testpion_format::step::http::{ApiKeyPlace, Auth, AwsV4, EdgeGrid, Hawk, HttpRequest, OAuth1, OAuth2};
use testpion_format::template::{self, Variable, Variables};
use testpion_format::{Error, Result, Value};

use crate::Client;
use crate::prepare::{
    Message, Prepared, add_to_query, addressed, append_header, encoded, filled, header_value,
};

/// Credentials that depend on the hop, or on an answer from a server.
#[derive(Clone)]
pub(crate) enum Proof {
    None,
    Digest(Box<digest::Account>),
    OAuth1(Box<OAuth1>),
    Hawk(Box<Hawk>),
    Ntlm(Box<ntlm::Handshake>),
    OAuth2(Box<OAuth2>),
    Aws(Box<AwsV4>),
    EdgeGrid(Box<EdgeGrid>),
}

/// An Authorization header that the request writes itself is left as it is, until a collection's Digest
/// auth has a challenge to answer.
pub(crate) fn prepare(
    request: &HttpRequest,
    variables: &dyn Variables,
    message: &mut Message,
    secrets: &mut Vec<String>,
) -> Result<Proof> {
    let text = |written: &str| template::text(written, variables).map(String::from);
    let mut secret = |value: String| {
        secrets.push(value.clone());
        value
    };
    let prefixed = |prefix: &Option<String>, token: String| -> Result<String> {
        Ok(format!("{} {}", text(prefix.as_deref().unwrap_or("Bearer"))?, token.trim()))
    };
    let mut authorization = None;
    if !message.url.username().is_empty() || message.url.password().is_some() {
        let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let password = secret(decoded(message.url.password().unwrap_or_default()));
        authorization = Some(format!("Basic {}", secret(basic(&decoded(message.url.username()), &password))));
        let _ = (message.url.set_username(""), message.url.set_password(None));
    }
    let mut proof = Proof::None;
    match &request.auth {
        Auth::Inherit | Auth::None => {}
        Auth::Headers { headers } => {
            for (name, value) in filled(headers, variables)? {
                append_header(&mut message.headers, &name, &secret(value.into_owned()))?;
            }
        }
        Auth::Bearer { token, prefix } => authorization = Some(prefixed(prefix, secret(text(token)?))?),
        Auth::Basic { username, password } => {
            let password = secret(text(password)?);
            authorization = Some(format!("Basic {}", secret(basic(&text(username)?, &password))));
        }
        Auth::ApiKey { key, value, place } => {
            let (name, value) = (text(key)?, secret(text(value)?));
            match place {
                ApiKeyPlace::Header => append_header(&mut message.headers, &name, &value)?,
                ApiKeyPlace::Query => add_to_query(&mut message.url, encoded(&name), encoded(&value)),
            }
        }
        Auth::Jwt(jwt) => {
            let token = jwt::sign(jwt, &secret(text(&jwt.secret)?), variables)?;
            match &jwt.query_param {
                Some(name) => add_to_query(&mut message.url, encoded(&text(name)?), secret(token)),
                None => authorization = Some(prefixed(&jwt.prefix, secret(token))?),
            }
        }
        Auth::Asap(asap) => {
            let token = asap::sign(asap, &secret(text(&asap.private_key)?), variables)?;
            authorization = Some(format!("Bearer {}", secret(token)));
        }
        Auth::EdgeGrid(keys) => {
            let keys = fill_texts(keys, variables)?;
            secrets.extend([&keys.access_token, &keys.client_token, &keys.client_secret].map(String::clone));
            proof = Proof::EdgeGrid(keys);
        }
        Auth::Digest { username, password, challenge, disable_retry_request } => {
            let known = challenge.as_deref().map(text).transpose()?;
            let (username, password) = (text(username)?, secret(text(password)?));
            let answers_refusal = !disable_retry_request && !digest::is_fixed(known.as_deref());
            proof = Proof::Digest(Box::new(digest::Account {
                username,
                password,
                known,
                owner: request.auth_owner,
                answers_refusal,
            }));
        }
        Auth::OAuth2(grant) => {
            let grant = fill_texts(grant, &AllSet(variables))?;
            secrets.extend([grant.client_secret.clone(), grant.password.clone()]);
            proof = Proof::OAuth2(grant);
        }
        Auth::AwsV4(keys) => {
            let keys = fill_texts(keys, variables)?;
            secrets.extend([keys.secret_key.clone(), keys.session_token.clone()]);
            proof = Proof::Aws(Box::new(keys));
        }
        Auth::OAuth1(keys) => {
            let keys = fill_texts(keys, variables)?;
            secrets.extend(
                [&keys.consumer_secret, &keys.token, &keys.token_secret, &keys.private_key]
                    .map(String::clone),
            );
            // PLAINTEXT sends them encoded twice.
            secrets.extend(
                [&keys.consumer_secret, &keys.token_secret].map(|secret| oauth1::twice_encoded(secret)),
            );
            proof = Proof::OAuth1(keys);
        }
        Auth::Hawk(keys) => {
            let keys = fill_texts(keys, variables)?;
            secrets.push(keys.auth_key.clone());
            proof = Proof::Hawk(keys);
        }
        Auth::Ntlm(account) => {
            let account = fill_texts(account, variables)?;
            secrets.push(account.password.clone());
            // Its connection is reqwest's, which sends only what a `Url` holds.
            (message.written_path, message.written_query) = (None, None);
            proof = Proof::Ntlm(Box::new(ntlm::Handshake::new(account, request.auth_owner)?));
        }
    }
    secrets.retain(|secret| !secret.is_empty());
    if message.headers.contains_key(AUTHORIZATION) {
        let replaces_it = matches!(&proof, Proof::Digest(account) if account.owner.is_some());
        return Ok(if replaces_it { proof } else { Proof::None });
    }
    authorization.map_or(Ok(()), |value| authorize(message, &value))?;
    Ok(proof)
}

/// Why the keys of the request's auth cannot sign it, if they cannot. Nothing is sent.
pub fn signing_fault(request: &HttpRequest, variables: &dyn Variables) -> Option<Error> {
    let mut message = match request.auth {
        Auth::Jwt(_) | Auth::Asap(_) | Auth::EdgeGrid(_) | Auth::OAuth1(_) | Auth::Hawk(_) => {
            addressed(request, variables).ok()?
        }
        _ => return None,
    };
    let signed = prepare(request, variables, &mut message, &mut Vec::new()).and_then(|proof| match proof {
        Proof::EdgeGrid(keys) => edgegrid::sign(&keys, &mut message),
        Proof::OAuth1(keys) => oauth1::sign(&keys, &mut message, true),
        Proof::Hawk(keys) => hawk::sign(&keys, &mut message),
        _ => Ok(()),
    });
    signed.err()
}

impl Prepared {
    /// `challenge` is the head of a 401 to this same message. True when answering another could help.
    pub(crate) async fn prove(
        &mut self,
        client: &Client,
        message: &mut Message,
        challenge: Option<&HeaderMap>,
    ) -> Result<bool> {
        match &mut self.proof {
            Proof::None => Ok(false),
            Proof::OAuth1(keys) => {
                oauth1::sign(keys, message, self.settings.encode_url != Some(false)).map(|()| false)
            }
            Proof::Hawk(keys) => hawk::sign(keys, message).map(|()| false),
            Proof::Ntlm(handshake) => handshake.answer(message, challenge),
            Proof::EdgeGrid(keys) => edgegrid::sign(keys, message).map(|()| false),
            Proof::Aws(keys) => {
                self.secrets.extend(aws::sign(keys, message).await?);
                Ok(false)
            }
            Proof::Digest(account) => {
                account.answer(message, challenge, &client.challenges).map(|()| challenge.is_none())
            }
            Proof::OAuth2(grant) => {
                let refused = challenge.and(self.secrets.last()).map(String::as_str);
                let (token, was_kept) = client.tokens.get(client, grant, &self.route, refused).await?;
                authorize(message, &format!("Bearer {token}"))?;
                self.secrets.push(token);
                Ok(was_kept && challenge.is_none())
            }
        }
    }
}

impl Proof {
    pub fn can_answer(&self, challenge: &HeaderMap) -> bool {
        match self {
            Self::Digest(account) => account.answers_refusal && digest::challenge(challenge, None).is_some(),
            Self::Ntlm(handshake) => handshake.can_answer(challenge),
            _ => true,
        }
    }
}

/// Refuses a variable that is not set, which a collection would send as written. As a credential it
/// would count as a failed sign-in, and may lock the account.
struct AllSet<'a>(&'a dyn Variables);

impl Variables for AllSet<'_> {
    fn get(&self, name: &str) -> Option<Variable<'_>> {
        self.0.get(name)
    }

    fn names(&self) -> Vec<String> {
        self.0.names()
    }

    fn unresolved(&self, name: &str) -> Result<()> {
        self.0.unresolved(name).and_then(|()| Err(template::unresolved(name, &self.names())))
    }
}

fn held_body(message: &Message) -> Result<&[u8]> {
    match message.upload {
        Some(_) => Err(Error::limit("a body with over 1 MB of files cannot be hashed for this signature")),
        None => Ok(&message.body),
    }
}

fn authorize(message: &mut Message, value: &str) -> Result<()> {
    message.headers.insert(AUTHORIZATION, header_value("Authorization", value)?);
    Ok(())
}

fn basic(username: &str, password: &str) -> String {
    BASE64_STANDARD.encode(format!("{username}:{password}"))
}

/// Fills each text field of a flat struct.
fn fill_texts<T: Serialize + DeserializeOwned>(written: &T, variables: &dyn Variables) -> Result<T> {
    let mut fields = serde_json::json!(written);
    for field in fields.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        if let Value::String(text) = field {
            *text = template::text(text, variables)?.into_owned();
        }
    }
    serde_json::from_value(fields).map_err(|error| Error::config(format!("auth: {error}")))
}
