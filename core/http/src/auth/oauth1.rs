//! OAuth 1.0a signatures (RFC 5849).

use std::cell::Cell;
use std::fmt::Display;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::CONTENT_TYPE;
use oauth1_request::signature_method::{Sign, SignatureMethod};
use oauth1_request::{Builder, Credentials, ParameterList};
use percent_encoding::percent_decode_str;
use ring::{hmac, signature};
use testpion_format::step::http::OAuth1;
use testpion_format::{Error, ErrorKind, Result};
use url::{Position, form_urlencoded};

use super::signing::Method;
use super::{authorize, held_body};
use crate::body::FORM;
use crate::prepare::{Message, encoded};

/// How the method of this name signs, and the hash whose digest stands for a body.
fn method(name: &str) -> (Option<Method>, hmac::Algorithm) {
    let hash = match name.rsplit('-').next() {
        Some("SHA256") => hmac::HMAC_SHA256,
        Some("SHA512") => hmac::HMAC_SHA512,
        _ => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
    };
    let method = match name {
        "PLAINTEXT" => None,
        "RSA-SHA1" => Some(Method::RsaSha1),
        "RSA-SHA256" => Some(Method::Rsa(&signature::RSA_PKCS1_SHA256)),
        "RSA-SHA512" => Some(Method::Rsa(&signature::RSA_PKCS1_SHA512)),
        _ => Some(Method::Hmac(hash)),
    };
    (method, hash)
}

/// Without `may_encode`, the query is sent as it stands.
pub(super) fn sign(keys: &OAuth1, message: &mut Message, may_encode: bool) -> Result<()> {
    let wanted = given(&keys.signature_method).unwrap_or(OAuth1::METHODS[0]);
    let name =
        OAuth1::METHODS.into_iter().find(|name| name.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, format!("OAuth 1 with {wanted} is not supported"))
                .hint(format!("use one of {}", OAuth1::METHODS.join(", ")))
        })?;
    let (method, hash) = method(name);
    let content_type = message.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let is_form = content_type.is_some_and(|name| name.to_ascii_lowercase().starts_with(FORM));
    let query =
        if may_encode { encode_query(message) } else { message.url.query().unwrap_or_default().to_owned() };
    if is_form {
        let fields = message.body.split(|byte| *byte == b'&');
        let is_old = |field: &[u8]| form_urlencoded::parse(field).any(|(key, _)| is_signed_anew(&key));
        message.body = fields.filter(|field| !is_old(field)).collect::<Vec<_>>().join(&b'&').into();
    }
    let mut parameters: Vec<_> = form_urlencoded::parse(query.as_bytes())
        .chain(form_urlencoded::parse(if is_form { &message.body } else { &[] }))
        .map(|(key, value)| (twice_encoded(&key), value.into_owned()))
        .collect();
    // The library writes the other protocol parameters.
    let mut besides = Vec::new();
    if keys.include_body_hash && !is_form && method.is_some() {
        let digest =
            BASE64_STANDARD.encode(ring::digest::digest(hash.digest_algorithm(), held_body(message)?));
        besides.push(format!("oauth_body_hash=\"{}\"", encoded(&digest)));
        parameters.push(("oauth_body_hash".to_owned(), digest));
    }

    let failure = Cell::new(None);
    let signer =
        Signer { name, method, keys, target: String::new(), parameters: Vec::new(), failure: &failure };
    let token = given(&keys.token).or(keys.add_empty_params_to_sign.then_some(""));
    let header = Builder::new(Credentials::new(&*keys.consumer_key, ""), signer)
        .token(token.map(|token| Credentials::new(token, "")))
        .callback(given(&keys.callback))
        .verifier(given(&keys.verifier))
        .nonce(given(&keys.nonce))
        .timestamp(keys.timestamp.trim().parse::<std::num::NonZeroU64>().ok())
        .version(given(&keys.version).is_some())
        .authorize(
            message.method.as_str(),
            [&message.url[..Position::BeforePath], message.path()].concat(),
            &ParameterList::<String, String>::new(parameters),
        );
    if let Some(error) = failure.take() {
        return Err(error);
    }
    besides.push(header.trim_start_matches("OAuth ").to_owned());
    let quoted = besides.join(",");
    if keys.add_params_to_header != Some(false) {
        let realm = given(&keys.realm).map(|realm| format!("realm=\"{}\",", encoded(realm)));
        let mut header = format!("OAuth {}{quoted}", realm.unwrap_or_default());
        if keys.disable_header_encoding {
            header = percent_decode_str(&header).decode_utf8_lossy().into_owned();
        }
        return authorize(message, &header);
    }
    let joined = |before: &str| format!("{before}&{}", quoted.replace('"', "").replace(',', "&"));
    if is_form && matches!(message.method, http::Method::POST | http::Method::PUT) {
        message.body =
            joined(&String::from_utf8_lossy(&message.body)).trim_start_matches('&').to_owned().into();
    } else {
        message.url.set_query(Some(joined(&query).trim_start_matches('&')));
    }
    Ok(())
}

fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.trim().is_empty())
}

/// As a name stands in the signed text. The library does this only to values.
pub(super) fn twice_encoded(name: &str) -> String {
    encoded(&encoded(name).to_string()).to_string()
}

fn is_signed_anew(name: &str) -> bool {
    const NAMES: [&str; 7] =
        ["consumer_key", "token", "signature_method", "timestamp", "nonce", "version", "signature"];
    name.strip_prefix("oauth_").is_some_and(|name| NAMES.contains(&name))
}

/// Sends the query in the encoding that is signed, so that no server reads it otherwise, and drops the
/// parameters of an older signature. Gives that query.
fn encode_query(message: &mut Message) -> String {
    let kept = message.url.query_pairs().filter(|(key, _)| !is_signed_anew(key));
    let query = kept
        .map(|(key, value)| format!("{}={}", encoded(&key), encoded(&value)))
        .collect::<Vec<_>>()
        .join("&");
    message.url.set_query(given(&query));
    query
}

/// Takes the signed text from the library, which has no SHA-2 methods of its own.
#[derive(Clone)]
struct Signer<'a> {
    name: &'static str,
    /// Nothing for PLAINTEXT.
    method: Option<Method>,
    keys: &'a OAuth1,
    target: String,
    parameters: Vec<(String, String)>,
    failure: &'a Cell<Option<Error>>,
}

impl SignatureMethod for Signer<'_> {
    type Sign = Self;

    fn sign_with(self, _: &str, _: Option<&str>) -> Self {
        self
    }
}

impl Sign for Signer<'_> {
    type Signature = String;

    fn get_signature_method_name(&self) -> &'static str {
        self.name
    }

    fn request_method(&mut self, method: &str) {
        self.target = method.to_owned();
    }

    fn uri<T: Display>(&mut self, uri: T) {
        self.target = format!("{}&{uri}", self.target);
    }

    fn parameter<V: Display>(&mut self, key: &str, value: V) {
        self.parameters.push((key.to_owned(), value.to_string()));
    }

    fn delimiter(&mut self) {}

    fn end(mut self) -> String {
        // The library sorts values before it encodes them, and the standard after.
        self.parameters.sort();
        let pairs: Vec<_> = self.parameters.iter().map(|(key, value)| format!("{key}%3D{value}")).collect();
        let secrets = format!("{}&{}", encoded(&self.keys.consumer_secret), encoded(&self.keys.token_secret));
        let Some(method) = self.method else { return encoded(&secrets).to_string() };
        let key = if let Method::Hmac(_) = method { &secrets } else { &self.keys.private_key };
        let signature = method.sign(key.as_bytes(), &format!("{}&{}", self.target, pairs.join("%26")));
        let signature = signature.map_err(|error| self.failure.set(Some(error))).unwrap_or_default();
        encoded(&BASE64_STANDARD.encode(signature)).to_string()
    }
}

#[cfg(test)]
mod tests {
    use http::header::AUTHORIZATION;

    use super::*;

    /// The request of RFC 5849, section 3.4.1.1.
    #[test]
    fn the_query_and_the_form_are_signed_as_the_standard_says() {
        let url = "http://example.com/request?b5=%3D%253D&a3=a&c%40=&a2=r%20b".parse().unwrap();
        let mut message = Message { body: "c2&a3=2+q".into(), ..Message::new(http::Method::POST, url) };
        message.headers.insert(CONTENT_TYPE, FORM.parse().unwrap());
        let keys = serde_json::json!({"consumerKey": "9djdj82h48djs9d2", "consumerSecret": "j49sk3j29djd",
            "token": "kkk9d7dh3k39sjv7", "tokenSecret": "dh893hdasih9", "timestamp": 137131201, "nonce": "7d8f3e4a"});
        sign(&serde_json::from_value(keys).unwrap(), &mut message, true).unwrap();
        let header = message.headers[AUTHORIZATION].to_str().unwrap();
        assert!(header.ends_with(r#"oauth_signature="r6%2FTJjbCOr97%2F%2BUU0NsvSne7s5g%3D""#), "{header}");
    }
}
