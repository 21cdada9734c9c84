//! The ciphers that a connection offers, of those that a request names.

use rustls::{CipherSuite, SupportedCipherSuite};
use testpion_format::step::http::cipher_names;
use testpion_format::{Error, ErrorKind, Result};

use crate::tls::RING;

/// OpenSSL's names, which Postman, Node and curl use.
const NAMES: [(&str, CipherSuite); 9] = [
    ("TLS_AES_128_GCM_SHA256", CipherSuite::TLS13_AES_128_GCM_SHA256),
    ("TLS_AES_256_GCM_SHA384", CipherSuite::TLS13_AES_256_GCM_SHA384),
    ("TLS_CHACHA20_POLY1305_SHA256", CipherSuite::TLS13_CHACHA20_POLY1305_SHA256),
    ("ECDHE-ECDSA-AES128-GCM-SHA256", CipherSuite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256),
    ("ECDHE-ECDSA-AES256-GCM-SHA384", CipherSuite::TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384),
    ("ECDHE-ECDSA-CHACHA20-POLY1305", CipherSuite::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256),
    ("ECDHE-RSA-AES128-GCM-SHA256", CipherSuite::TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256),
    ("ECDHE-RSA-AES256-GCM-SHA384", CipherSuite::TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384),
    ("ECDHE-RSA-CHACHA20-POLY1305", CipherSuite::TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256),
];

/// In the order of `list`. As in OpenSSL, an unknown name is passed over, and TLS 1.3 keeps its own
/// ciphers unless one of them is named.
pub(crate) fn named(list: &str) -> Result<Vec<SupportedCipherSuite>> {
    let find = |wanted: &str| {
        let (_, suite) = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        RING.cipher_suites.iter().find(|own| own.suite() == *suite).copied()
    };
    let mut chosen: Vec<_> = cipher_names(list).filter_map(find).collect();
    if chosen.is_empty() {
        let error = Error::new(ErrorKind::Unsupported, format!("none of the ciphers `{list}` is supported"));
        return Err(error.hint(format!("name one of {}", NAMES.map(|(name, _)| name).join(", "))));
    }
    let is_for_1_3 = |suite: &SupportedCipherSuite| suite.tls13().is_some();
    if !chosen.iter().any(is_for_1_3) {
        chosen.extend(RING.cipher_suites.iter().copied().filter(is_for_1_3));
    }
    Ok(chosen)
}
