//! Credentials: those that are known beforehand go in when a request is prepared, the others at each hop.

mod aws;
mod code_flow;
mod digest;
mod jwt;
mod oauth2;

use base64::prelude::{BASE64_STANDARD, Engine};
pub use code_flow::Browser;
use http::HeaderMap;
use http::header::AUTHORIZATION;
pub(crate) use oauth2::Tokens;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde::de::DeserializeOwned;
use testpion_format::step::http::{ApiKeyPlace, Auth, AwsV4, OAuth2};
use testpion_format::template::{self, Variables};
use testpion_format::{Error, ErrorKind, Result, Value};

use crate::Client;
use crate::prepare::{Message, Prepared, add_to_query, append_header, encoded, filled, header_value};

/// Credentials that depend on the hop, or on an answer from a server.
#[derive(Clone)]
pub(crate) enum Proof {
    None,
    Digest { username: String, password: String },
    OAuth2(Box<OAuth2>),
    Aws(Box<AwsV4>),
}

/// An Authorization header that the request writes itself is left as it is.
pub(crate) fn prepare(
    auth: &Auth,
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
    match auth {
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
            authorization = Some(prefixed(&jwt.prefix, secret(token))?);
        }
        Auth::Digest { username, password } => {
            proof = Proof::Digest { username: text(username)?, password: secret(text(password)?) };
        }
        Auth::OAuth2(grant) => {
            let grant = fill_texts(grant, variables)?;
            secrets.extend([grant.client_secret.clone(), grant.password.clone()]);
            proof = Proof::OAuth2(grant);
        }
        Auth::AwsV4(keys) => {
            let keys = fill_texts(keys, variables)?;
            secrets.extend([keys.secret_key.clone(), keys.session_token.clone()]);
            proof = Proof::Aws(Box::new(keys));
        }
        Auth::OAuth1(_) => return Err(Error::new(ErrorKind::Unsupported, "OAuth 1 is not supported")),
    }
    secrets.retain(|secret| !secret.is_empty());
    if message.headers.contains_key(AUTHORIZATION) {
        return Ok(Proof::None);
    }
    authorization.map_or(Ok(()), |value| authorize(message, &value))?;
    Ok(proof)
}

impl Prepared {
    /// `challenge` is the head of a 401 to this same message. True when answering one could help.
    pub(crate) async fn prove(
        &mut self,
        client: &Client,
        message: &mut Message,
        challenge: Option<&HeaderMap>,
    ) -> Result<bool> {
        match &self.proof {
            Proof::None => Ok(false),
            Proof::Aws(keys) => aws::sign(keys, message).await.map(|()| false),
            Proof::Digest { username, password } => {
                if let Some(mut challenge) = challenge.and_then(digest::challenge) {
                    let target = &message.url[url::Position::BeforePath..];
                    let method = message.method.as_str().into();
                    let body = message.upload.is_none().then_some(&message.body[..]);
                    let context =
                        digest_auth::AuthContext::new_with_method(username, password, target, body, method);
                    let answer = challenge.respond(&context).map_err(|error| {
                        Error::new(ErrorKind::Auth, format!("cannot answer the digest challenge: {error}"))
                    })?;
                    authorize(message, &answer.to_header_string())?;
                }
                Ok(true)
            }
            Proof::OAuth2(grant) => {
                let refused = challenge.and(self.secrets.last()).map(String::as_str);
                let (token, was_kept) = client.tokens.get(client, grant, &self.route, refused).await?;
                authorize(message, &format!("Bearer {token}"))?;
                self.secrets.push(token);
                Ok(was_kept)
            }
        }
    }
}

impl Proof {
    pub fn can_answer(&self, challenge: &HeaderMap) -> bool {
        !matches!(self, Self::Digest { .. }) || digest::challenge(challenge).is_some()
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
