//! Whom a TLS connection trusts, and how it proves who we are.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::sign::SingleCertAndKey;
use rustls::version::{TLS12, TLS13};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    SupportedProtocolVersion,
};
use rustls_platform_verifier::Verifier;
use testpion_files::Files;
use testpion_format::step::http::TlsVersions;
use testpion_format::{Error, ErrorKind, Result};

use crate::ciphers;
use crate::identity::{Identity, certificates};
use crate::timing::TimedRandom;

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with only a C compiler")]
pub(crate) static RING: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(rustls::crypto::ring::default_provider()));

/// The one crypto library, for a caller that sets TLS up itself.
pub fn crypto_provider() -> Arc<CryptoProvider> {
    RING.clone()
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tls {
    pub insecure: bool,
    pub versions: TlsVersions,
    pub ciphers: Option<String>,
    pub authorities: Option<PathBuf>,
    pub identity: Option<Identity>,
}

fn offered(versions: TlsVersions) -> Result<Vec<&'static SupportedProtocolVersion>> {
    match (versions.v1_2, versions.v1_3) {
        (true, true) => Ok(vec![&TLS13, &TLS12]),
        (true, false) => Ok(vec![&TLS12]),
        (false, true) => Ok(vec![&TLS13]),
        (false, false) => {
            let message = "the request's settings rule out TLS 1.2 and 1.3, and no other is supported";
            Err(Error::new(ErrorKind::Unsupported, message).hint("change `tlsMinVersion` or `tlsMaxVersion`"))
        }
    }
}

impl Tls {
    /// With `now`, the system's authorities are loaded here and not in the middle of a timed handshake.
    pub fn config(&self, now: bool, files: &Files) -> Result<ClientConfig> {
        let own = self
            .authorities
            .as_deref()
            .map(|path| certificates(path, files))
            .transpose()?
            .unwrap_or_default();
        let trust = Trust::new(self.insecure, own);
        if now && !self.insecure {
            LazyLock::force(&SYSTEM);
        }
        let unusable = |error: rustls::Error| Error::config(format!("cannot set TLS up: {error}"));
        let mut provider = CryptoProvider { secure_random: &TimedRandom, ..CryptoProvider::clone(&RING) };
        if let Some(list) = &self.ciphers {
            provider.cipher_suites = ciphers::named(list)?;
        }
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_protocol_versions(&offered(self.versions)?)
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(trust));
        let Some(identity) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.read(files)?))))
    }
}

pub(crate) fn expiry(certificate: &[u8]) -> Option<Timestamp> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
    Timestamp::from_second(parsed.validity().not_after.timestamp()).ok()
}

/// The host of a certificate that lists none, as `openssl req -x509 -subj /CN=localhost` makes it.
fn only_common_name(certificate: &[u8]) -> Option<String> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let common_name = parsed.subject().iter_common_name().next()?.as_str().ok()?;
    parsed.subject_alternative_name().ok()?.is_none().then(|| common_name.to_owned())
}

/// Loading the system's authorities takes longer than a whole run of one request, so it waits until they
/// are needed.
static SYSTEM: LazyLock<Result<Verifier, rustls::Error>> = LazyLock::new(|| Verifier::new(RING.clone()));

#[derive(Debug)]
struct Trust {
    insecure: bool,
    own: Vec<CertificateDer<'static>>,
    /// Not the system's verifier, so that an authority which the user names counts alike on every platform.
    by_own: Option<Arc<WebPkiServerVerifier>>,
}

impl Trust {
    fn new(insecure: bool, own: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(own.iter().cloned());
        let by_own = WebPkiServerVerifier::builder_with_provider(roots.into(), RING.clone()).build().ok();
        Self { insecure, own, by_own }
    }

    /// `insecure` also takes certificates too old in form for their signature to be checked.
    fn accept(
        &self,
        verdict: Result<HandshakeSignatureValid, rustls::Error>,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.insecure { Ok(HandshakeSignatureValid::assertion()) } else { verdict }
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.insecure {
            return Ok(ServerCertVerified::assertion());
        }
        if !self.own.contains(certificate) {
            let verify = |by: &dyn ServerCertVerifier| {
                by.verify_server_cert(certificate, intermediates, name, ocsp, now)
            };
            return match self.by_own.as_deref().map(|by_own| verify(by_own)) {
                None | Some(Err(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer))) => {
                    verify(SYSTEM.as_ref().map_err(Clone::clone)?)
                }
                Some(verdict) => verdict,
            };
        }
        // The user named this very certificate. `openssl req -x509` marks it as an authority, which
        // the usual verifier refuses in a server.
        if expiry(certificate).is_none_or(|expiry| expiry < Timestamp::now()) {
            return Err(CertificateError::Expired.into());
        }
        if only_common_name(certificate).is_some_and(|own| own.eq_ignore_ascii_case(&name.to_str())) {
            return Ok(ServerCertVerified::assertion());
        }
        rustls::client::verify_server_name(&certificate.try_into()?, name)
            .map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.accept(verify_tls12_signature(
            message,
            certificate,
            signed,
            &RING.signature_verification_algorithms,
        ))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.accept(verify_tls13_signature(
            message,
            certificate,
            signed,
            &RING.signature_verification_algorithms,
        ))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        RING.signature_verification_algorithms.supported_schemes()
    }
}
