//! Signed JSON Web Tokens.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::Timestamp;
use ring::{hmac, signature};
use testpion_format::step::http::{Jwt, JwtAlgorithm};
use testpion_format::template::{self, Variables};
use testpion_format::{Error, Map, Result, Value};

use super::signing::Method;

pub(super) fn sign(jwt: &Jwt, secret: &str, variables: &dyn Variables) -> Result<String> {
    let mut claims = object("payload", &jwt.payload, variables)?;
    if let Some(seconds) = jwt.expires_in_sec {
        let now = Timestamp::now().as_second();
        claims.entry("iat").or_insert(now.into());
        claims.insert("exp".to_owned(), now.saturating_add(seconds).into());
    }
    let written = if jwt.header.is_empty() { r#"{"alg": "", "typ": "JWT"}"# } else { &jwt.header };
    let header = object("header", written, variables)?;
    let key = if jwt.secret_is_base64 && jwt.algorithm.has_shared_secret() {
        let url_safe = secret.trim().trim_end_matches('=').replace('+', "-").replace('/', "_");
        BASE64.decode(url_safe).map_err(|_| Error::config("the JWT's secret is not base64"))?
    } else {
        secret.into()
    };
    token(header, claims, jwt.algorithm, &key)
}

pub(super) fn token(mut header: Map, claims: Map, algorithm: JwtAlgorithm, key: &[u8]) -> Result<String> {
    header.insert("alg".to_owned(), <&str>::from(algorithm).into());
    let signed = [header, claims].map(|part| BASE64.encode(Value::Object(part).to_string())).join(".");
    Ok(format!("{signed}.{}", BASE64.encode(method(algorithm).sign(key, &signed)?)))
}

fn method(algorithm: JwtAlgorithm) -> Method {
    match algorithm {
        JwtAlgorithm::HS256 => Method::Hmac(hmac::HMAC_SHA256),
        JwtAlgorithm::HS384 => Method::Hmac(hmac::HMAC_SHA384),
        JwtAlgorithm::HS512 => Method::Hmac(hmac::HMAC_SHA512),
        JwtAlgorithm::RS256 => Method::Rsa(&signature::RSA_PKCS1_SHA256),
        JwtAlgorithm::RS384 => Method::Rsa(&signature::RSA_PKCS1_SHA384),
        JwtAlgorithm::RS512 => Method::Rsa(&signature::RSA_PKCS1_SHA512),
        JwtAlgorithm::PS256 => Method::Rsa(&signature::RSA_PSS_SHA256),
        JwtAlgorithm::PS384 => Method::Rsa(&signature::RSA_PSS_SHA384),
        JwtAlgorithm::PS512 => Method::Rsa(&signature::RSA_PSS_SHA512),
        JwtAlgorithm::ES256 => Method::Ecdsa(&signature::ECDSA_P256_SHA256_FIXED_SIGNING),
        JwtAlgorithm::ES384 => Method::Ecdsa(&signature::ECDSA_P384_SHA384_FIXED_SIGNING),
        JwtAlgorithm::ES512 => Method::EcdsaP521,
    }
}

pub(super) fn object(part: &str, text: &str, variables: &dyn Variables) -> Result<Map> {
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    // Filled value by value where it is JSON already, so that a quote in a variable cannot add a claim.
    let members = match serde_json::from_str(text) {
        Ok(written) => serde_json::from_value(template::value(&written, variables)?),
        Err(_) => serde_json::from_str(&template::text(text, variables)?),
    };
    members.map_err(|error| Error::config(format!("the JWT's {part} is not a JSON object: {error}")))
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;
    use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as P256, EcdsaKeyPair, KeyPair};

    use super::*;

    #[test]
    fn a_token_is_signed_with_a_private_key() {
        let random = ring::rand::SystemRandom::new();
        let key = EcdsaKeyPair::generate_pkcs8(&P256, &random).unwrap();
        let pem = format!(
            "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----",
            BASE64_STANDARD.encode(&key)
        );
        let token =
            sign(&Jwt { algorithm: JwtAlgorithm::ES256, ..Jwt::default() }, &pem, &Map::new()).unwrap();
        let (signed, mark) = token.rsplit_once('.').unwrap();
        let pair = EcdsaKeyPair::from_pkcs8(&P256, key.as_ref(), &random).unwrap();
        signature::UnparsedPublicKey::new(&signature::ECDSA_P256_SHA256_FIXED, pair.public_key())
            .verify(signed.as_bytes(), &BASE64.decode(mark).unwrap())
            .unwrap();
        assert!(sign(&Jwt { algorithm: JwtAlgorithm::RS256, ..Jwt::default() }, &pem, &Map::new()).is_err());
    }
}
