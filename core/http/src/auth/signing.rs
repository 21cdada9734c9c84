//! The signatures that JWT and OAuth 1 share.

use ring::rand::SystemRandom;
use ring::signature::{EcdsaKeyPair, EcdsaSigningAlgorithm, RsaEncoding, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use testpion_format::{Error, Result};

/// A way to sign, which also says what the key is: any bytes for HMAC, else PEM text.
#[derive(Clone, Copy)]
pub(super) enum Method {
    Hmac(ring::hmac::Algorithm),
    Rsa(&'static dyn RsaEncoding),
    Ecdsa(&'static EcdsaSigningAlgorithm),
}

impl Method {
    pub fn sign(self, key: &[u8], text: &str) -> Result<Vec<u8>> {
        let (text, random) = (text.as_bytes(), SystemRandom::new());
        let private_key = || PrivateKeyDer::from_pem_slice(key).map_err(unusable);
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
        }
    }
}

/// The cause is left out, as it may quote the key.
fn unusable<E>(_: E) -> Error {
    Error::config("the private key cannot be read, or does not fit the algorithm")
        .hint("use PEM text that starts with -----BEGIN PRIVATE KEY-----; an RSA key has 2,048 to 4,096 bits")
}
