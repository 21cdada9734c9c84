//! Reads and answers a Digest challenge.

use std::collections::HashMap;

use digest_auth::{Algorithm, AlgorithmType, AuthContext, WwwAuthenticateHeader};
use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;
use parking_lot::Mutex;
use testpion_format::{Error, ErrorKind, Result};
use url::Origin;

use super::authorize;
use crate::prepare::Message;

/// The last challenge that each server gave to each auth of a collection, with its count of answers.
#[derive(Default)]
pub(crate) struct Challenges(Mutex<HashMap<(usize, Origin), WwwAuthenticateHeader>>);

/// Who answers a challenge.
#[derive(Clone)]
pub(crate) struct Account {
    pub username: String,
    pub password: String,
    /// A challenge that the request brings along.
    pub known: Option<String>,
    /// The requests of one owner answer an earlier challenge again, without waiting for a new one.
    pub owner: Option<usize>,
    pub answers_refusal: bool,
}

impl Account {
    /// `refusal` is the head of a 401 to this message. With no challenge at all, the message stays as it is.
    pub fn answer(
        &self,
        message: &mut Message,
        refusal: Option<&HeaderMap>,
        kept: &Challenges,
    ) -> Result<()> {
        let key = self.owner.map(|owner| (owner, message.url.origin()));
        let mut kept = kept.0.lock();
        let earlier = key.as_ref().and_then(|key| kept.remove(key));
        let known = self.known.as_deref();
        let mut offered = refusal.and_then(|refusal| challenge(refusal, known));
        // Postman writes MD5 where nobody chose, so only another algorithm overrules the server's.
        if self.owner.is_some()
            && let Some(offered) = &mut offered
            && let Some(chosen) = setting(known, "algorithm").and_then(|name| name.parse().ok())
            && chosen != Algorithm::default()
        {
            offered.algorithm = chosen;
        }
        let (mut challenge, client_nonce) = match offered.or(earlier) {
            Some(challenge) => (challenge, None),
            None => {
                let Some(mut challenge) = known.and_then(|known| read(known, None)) else { return Ok(()) };
                let count =
                    setting(known, "noncecount").and_then(|count| u32::from_str_radix(&count, 16).ok());
                // The library counts up before it answers.
                challenge.nc = count.unwrap_or(1).saturating_sub(1).min(u32::MAX / 2);
                (challenge, setting(known, "clientnonce"))
            }
        };
        let (target, method) = (message.target(), message.method.as_str().into());
        let body = message.upload.is_none().then_some(&message.body[..]);
        let mut context =
            AuthContext::new_with_method(&*self.username, &*self.password, &*target, body, method);
        context.cnonce = client_nonce.map(Into::into);
        let answer = challenge.respond(&context).map_err(|error| {
            Error::new(ErrorKind::Auth, format!("cannot answer the digest challenge: {error}"))
        })?;
        kept.extend(key.map(|key| (key, challenge)));
        let mut header = answer.to_header_string();
        // The library leaves out the default here, though Postman never does.
        if answer.qop.is_none() && answer.algorithm.algo == AlgorithmType::MD5 {
            header = format!("{header}, algorithm={}", answer.algorithm);
        }
        authorize(message, &header)
    }
}

/// Whether `known` settles the whole answer, as in a test of a stale or replayed one. Answering the
/// refusal would turn that test into another.
pub(super) fn is_fixed(known: Option<&str>) -> bool {
    ["realm", "nonce", "clientnonce", "noncecount"].iter().all(|name| setting(known, name).is_some())
}

fn setting(known: Option<&str>, name: &str) -> Option<String> {
    let value = |parameter: String| {
        Some(parameter.strip_prefix(name)?.strip_prefix('=')?.trim_matches('"').to_owned())
    };
    in_usual_spelling(known?).into_iter().find_map(value)
}

/// The first one that can be answered.
pub(super) fn challenge(headers: &HeaderMap, known: Option<&str>) -> Option<WwwAuthenticateHeader> {
    let offers = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|offer| offer.to_str().ok());
    offers
        .filter_map(|offer| offer.get(offer.to_ascii_lowercase().find("digest ")? + "digest ".len()..))
        .find_map(|offer| read(offer, known))
}

/// What follows the word Digest. One that names no algorithm takes that of the `known` challenge.
fn read(offer: &str, known: Option<&str>) -> Option<WwwAuthenticateHeader> {
    let is_algorithm = |parameter: &String| parameter.starts_with("algorithm=");
    let mut parameters = in_usual_spelling(offer);
    if !parameters.iter().any(is_algorithm) {
        parameters.extend(in_usual_spelling(known.unwrap_or_default()).into_iter().find(is_algorithm));
    }
    digest_auth::parse(&parameters.join(", ")).ok()
}

/// RFC 7616 allows any letter case and unknown options, and the library does not.
fn in_usual_spelling(offer: &str) -> Vec<String> {
    let (mut quoted, mut escaped) = (false, false);
    let parameters = offer.split(|letter| {
        quoted ^= letter == '"' && !escaped;
        escaped = letter == '\\' && !escaped;
        letter == ',' && !quoted
    });
    let mut usual = Vec::new();
    for (name, value) in parameters.filter_map(|parameter| parameter.split_once('=')) {
        let (name, word) = (name.trim().to_ascii_lowercase(), value.trim().trim_matches('"'));
        match name.as_str() {
            // The next scheme, as in `Basic realm="a"`.
            _ if name.contains(' ') => break,
            // We always send UTF-8.
            "charset" => {}
            "algorithm" => {
                usual.push(format!("{name}={}", word.to_ascii_uppercase().replace("-SESS", "-sess")))
            }
            "qop" => {
                let offered = word.split(',').map(|option| option.trim().to_ascii_lowercase());
                let known: Vec<_> =
                    offered.filter(|option| option == "auth" || option == "auth-int").collect();
                usual.push(format!("qop=\"{}\"", known.join(",")));
            }
            _ => usual.push(format!("{name}={}", value.trim())),
        }
    }
    usual
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_letter_case_and_unknown_options_are_read() {
        let offer = r#"digest Realm="a, b", nonce="n==", charset=utf-8, algorithm=sha-256-SESS, qop="auth-conf, Auth", Basic realm="c""#;
        let headers = HeaderMap::from_iter([(WWW_AUTHENTICATE, offer.parse().unwrap())]);
        let read = challenge(&headers, Some("algorithm=MD5")).unwrap();
        assert_eq!(
            (&*read.realm, &*read.nonce, &*read.algorithm.to_string()),
            ("a, b", "n==", "SHA-256-sess")
        );
        assert_eq!(read.qop, Some(vec![digest_auth::Qop::AUTH]));
    }
}
