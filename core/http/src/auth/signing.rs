//! The signatures that JWT, ASAP and OAuth 1 share.

use base64::prelude::{BASE64_STANDARD, Engine};
use p521::ecdsa::signature::Signer;
use percent_encoding::percent_decode;
use ring::rand::SystemRandom;
use ring::signature::{EcdsaKeyPair, EcdsaSigningAlgorithm, RsaEncoding, RsaKeyPair};
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use rustls::pki_types::PrivateKeyDer;
use testpion_format::{Error, Result};

/// How PKCS #1 says that a SHA-1 digest follows (RFC 8017, section 9.2).
const SHA1_PREFIX: [u8; 15] =
    [0x30, 0x21, 0x30, 0x09, 0x06, 0x05, 0x2b, 0x0e, 0x03, 0x02, 0x1a, 0x05, 0x00, 0x04, 0x14];

/// A way to sign, which also says what the key is: any bytes for HMAC, else PEM text.
#[derive(Clone, Copy)]
pub(super) enum Method {
    Hmac(ring::hmac::Algorithm),
    Rsa(&'static dyn RsaEncoding),
    Ecdsa(&'static EcdsaSigningAlgorithm),
    // ring has neither of these.
    RsaSha1,
    EcdsaP521,
}

impl Method {
    pub fn sign(self, key: &[u8], text: &str) -> Result<Vec<u8>> {
        let (text, random) = (text.as_bytes(), SystemRandom::new());
        let private_key = || read_key(key).ok_or_else(|| unusable(()));
        match self {
            Self::Hmac(hash) => {
                Ok(ring::hmac::sign(&ring::hmac::Key::new(hash, key), text).as_ref().to_vec())
            }
            Self::Rsa(padding) => {
                let pair = match private_key()? {
                    PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
                    other => RsaKeyPair::from_pkcs8(other.secret_der()),
                };
                let pair = pair.map_err(unusable)?;
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(padding, &random, text, &mut signature).map_err(unusable)?;
                Ok(signature)
            }
            Self::Ecdsa(curve) => {
                let pair = EcdsaKeyPair::from_pkcs8(curve, private_key()?.secret_der(), &random);
                Ok(pair.map_err(unusable)?.sign(&random, text).map_err(unusable)?.as_ref().to_vec())
            }
            Self::RsaSha1 => {
                let key = match private_key()? {
                    PrivateKeyDer::Pkcs1(key) => {
                        rsa::PrivateKey::from_pkcs1_der(key.secret_pkcs1_der()).map_err(unusable)
                    }
                    other => rsa::PrivateKey::from_pkcs8_der(other.secret_der()).map_err(unusable),
                };
                let digest = ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, text);
                key?.sign(rsa::Pkcs1v15Sign::new_unprefixed(), &[&SHA1_PREFIX, digest.as_ref()].concat())
                    .map_err(unusable)
            }
            Self::EcdsaP521 => {
                let key = p521::SecretKey::from_der(private_key()?.secret_der()).map_err(unusable)?;
                let signature: p521::ecdsa::Signature =
                    p521::ecdsa::SigningKey::from(key).try_sign(text).map_err(unusable)?;
                Ok(signature.to_vec())
            }
        }
    }
}

/// PEM text, also on one line as an environment holds it, or ASAP's data URI.
fn read_key(written: &[u8]) -> Option<PrivateKeyDer<'static>> {
    let text = percent_decode(written).decode_utf8().ok()?.replace("\\n", "");
    let (_, rest) = text.split_once("PRIVATE KEY-----").or_else(|| text.split_once(";base64,"))?;
    let base64: String = rest.split(['-', '"']).next()?.split_whitespace().collect();
    BASE64_STANDARD.decode(base64).ok()?.try_into().ok()
}

/// The cause is left out, as it may quote the key.
fn unusable<E>(_: E) -> Error {
    Error::config("the private key cannot be read, or does not fit the algorithm")
        .hint("use PEM text that starts with -----BEGIN PRIVATE KEY-----; an RSA key has 2,048 to 4,096 bits")
}

#[cfg(test)]
mod tests {
    use p521::ecdsa::signature::Verifier;
    use p521::pkcs8::EncodePrivateKey;

    use super::*;

    #[test]
    fn rsa_with_sha1_signs_as_openssl_does() {
        // Made for this test, and too short for any other use.
        let key = "data:application/pkcs8;kid=test;base64,\
            MIICdgIBADANBgkqhkiG9w0BAQEFAASCAmAwggJcAgEAAoGBALq9hGYBQ432TK4rvJeXKmOAD6Anr7rer7fAIbMNseRFoskB\
            mCciCqxgqW9CHZCytN6ArqvoPmCj5RU9bfQCOc3HFJ5yddfPVnDSwAacWTSZTpPDL8YZ0jr1OEqb7nFwcU+o//zB/awc/Y7v\
            0c2QrZTPY1fnDruhEJ9LHU72xQ6TAgMBAAECgYAKy9w0vYv3UC8cvsCXjxDPUd8VZlX9mtRT7lLEdF09kl0X+/SdBpXRY4FI\
            Qm1NKVfVqWDv5Wx9z9v1v2h0/A/1YUhwv0F5vEWUl83fw7YF5K0e8LFT+YuwJwISUp2cfR1cSa4QwRSJDUJkb6G+crRKtuba\
            TYt89QuJYB34HRv1YQJBAPN7kvtMO0oRxQILdT3VU1OWkbaZ16oAUGxhPv8f98r70f6SBKTiLoKj8Ahj0bX4QOeVT7vN8aBn\
            PQw/Asp+d3ECQQDEVyr4iFY0GkAGUdGD9cCGLIOmRpDvzxlPMVsoD3b2V97jOh5HC4lfeMnON1GyqRIEey9C+286ZUA3ewfK\
            +oxDAkBTNoKPPAhvUg9gmYXiMgweXzFBlOZuBVl3EO00yDopt1KXjFPl/h8jKuAYHfVIGaYk/5SWfNX9mgr1KnvLtNkhAkBD\
            ZrEntJXzOPe1s6y7Ikg/R1TCZgMnb+7+UrE6ZWSvWKb5VmBCf2FfVvXgRvlS3duDkk49LleWsl+DLEcWlUBFAkEAqj35I5Gy\
            gLj8UwdEkWLS8ukctH9IHv+pARxtgeCYfz5Mpu2TxWeULYhjGhJhOH+C195pZ2OiPtkxkrmSQj2DLg==";
        let by_openssl = "\
            kVsqS6Ol/iCeqrG/TO5JgdHrRpo+6PVZ2YTqhXwark7PPS721jtiiCt1e7oj257vfTTed4S5cgzOHhzLx0h66FU7lPzlfBf4\
            Ctbaus+hogUm5mbch8ygWWAAWpAXNmjZERkpD5rtL34sgChdMcfSnIVO5ypfJLwbBBJ9N5NDf9I=";
        assert_eq!(BASE64_STANDARD.encode(Method::RsaSha1.sign(key.as_bytes(), "text").unwrap()), by_openssl);
    }

    #[test]
    fn a_p521_key_on_one_line_signs() {
        let key = p521::SecretKey::from_slice(&[1; 66]).unwrap();
        let der = BASE64_STANDARD.encode(key.to_pkcs8_der().unwrap().as_bytes());
        let pem = format!(r"-----BEGIN PRIVATE KEY-----\n{der}\n-----END PRIVATE KEY-----");
        let signature = Method::EcdsaP521.sign(pem.as_bytes(), "text").unwrap();
        let signature = p521::ecdsa::Signature::from_slice(&signature).unwrap();
        p521::ecdsa::VerifyingKey::from(key.public_key()).verify(b"text", &signature).unwrap();
        assert!(Method::RsaSha1.sign(pem.as_bytes(), "text").is_err());
    }
}
