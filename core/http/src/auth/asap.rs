//! Atlassian's ASAP: a JSON Web Token with the claims that services ask of each other.

use jiff::Timestamp;
use testpion_format::step::http::Asap;
use testpion_format::template::{self, Variables};
use testpion_format::{Error, Map, Result, Value, lenient};

use super::jwt;

const DEFAULT_LIFE_SECONDS: i64 = 3600;

/// A claim that `claims` gives comes before the key of the same name.
pub(super) fn sign(asap: &Asap, private_key: &str, variables: &dyn Variables) -> Result<String> {
    let algorithm = asap.alg.unwrap_or(Asap::USUAL_ALGORITHM);
    if algorithm.has_shared_secret() {
        return Err(Error::config("ASAP signs with a private key, so its `alg` is one of RS, PS or ES"));
    }
    let mut claims = jwt::object("claims", &asap.claims, variables)?;
    let chosen = |name: &str, written: &str| match claims.get(name) {
        Some(own) => Ok(own.clone()),
        None => match template::text(written, variables)?.trim() {
            "" => Err(Error::config(format!("ASAP auth needs `{name}`"))),
            filled => Ok(Value::from(filled)),
        },
    };
    let (kid, issuer, audience) =
        (chosen("kid", &asap.kid)?, chosen("iss", &asap.iss)?, chosen("aud", &asap.aud)?);
    let subject = if asap.sub.is_empty() { issuer.clone() } else { chosen("sub", &asap.sub)? };
    let life = match template::text(&asap.exp, variables)?.trim() {
        "" => DEFAULT_LIFE_SECONDS,
        written => written
            .parse()
            .map_err(|_| Error::config(format!("ASAP's `exp` is in seconds, not {written}")))?,
    };
    let now = Timestamp::now().as_second();
    for (name, value) in [
        ("iat", now.into()),
        ("iss", issuer),
        ("sub", subject),
        ("jti", uuid::Uuid::new_v4().to_string().into()),
        ("aud", audience),
        ("exp", now.saturating_add(life).into()),
    ] {
        claims.entry(name).or_insert(value);
    }
    let header =
        Map::from_iter([("alg".to_owned(), Value::Null), ("kid".to_owned(), lenient::into_text(kid).into())]);
    jwt::token(header, claims, algorithm, private_key.as_bytes())
}
