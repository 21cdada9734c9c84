//! Says in plain words why a server was not reached, or did not answer.

use std::error::Error as Cause;
use std::io;

use rustls::{AlertDescription, CertificateError};
use testpion_format::{Error, ErrorKind};
use url::Url;

use crate::timing::UnknownHost;
use crate::transport::MAX_HEADERS;

/// Explains an error of the transport to `url`.
pub fn fault(error: &(dyn Cause + 'static), url: &Url) -> Error {
    explain(error, url, false)
}

/// Likewise, for an error that is known to have come before there was a connection.
pub(crate) fn connect_fault(error: &(dyn Cause + 'static), url: &Url) -> Error {
    explain(error, url, true)
}

/// Many servers close a connection without TLS's closing message. Browsers and curl take that as a close.
pub fn is_unannounced_close(error: &(dyn Cause + 'static)) -> bool {
    find::<io::Error>(&causes(error)).is_some_and(|error| error.kind() == io::ErrorKind::UnexpectedEof)
}

/// Servers retire an HTTP/2 connection after a number of requests. This one was still waiting for its turn
/// then, or the server has said that it did not take it.
pub fn is_unsent(error: &(dyn Cause + 'static)) -> bool {
    let is_declined = |error: &h2::Error| match error.reason() {
        Some(h2::Reason::NO_ERROR) => error.is_remote() && error.is_go_away(),
        Some(h2::Reason::REFUSED_STREAM) => error.is_remote() && error.is_reset(),
        _ => false,
    };
    let causes = causes(error);
    find(&causes).is_some_and(hyper::Error::is_canceled) || find(&causes).is_some_and(is_declined)
}

fn causes<'a>(error: &'a (dyn Cause + 'static)) -> Vec<&'a (dyn Cause + 'static)> {
    let next = |&cause: &&'a (dyn Cause + 'static)| match cause.downcast_ref::<io::Error>() {
        // An I/O error's `source` passes over the error that it wraps.
        Some(error) => error.get_ref().map(|inner| inner as &dyn Cause),
        None => cause.source(),
    };
    std::iter::successors(Some(error), next).collect()
}

fn explain(error: &(dyn Cause + 'static), url: &Url, was_connecting: bool) -> Error {
    let (server, causes) = (server(url), causes(error));
    if let Some(unknown) = find::<UnknownHost>(&causes) {
        return Error::new(ErrorKind::Dns, unknown.to_string())
            .hint("check the spelling, and your network or VPN");
    }
    if let Some(tls) = find::<rustls::Error>(&causes) {
        return tls_fault(tls, &server);
    }
    if find::<io::Error>(&causes).is_some_and(|error| error.kind() == io::ErrorKind::ConnectionRefused) {
        return Error::new(ErrorKind::Connect, format!("cannot connect to {server}: connection refused"))
            .hint("check that the server, and any proxy, is running on that port");
    }
    let root = causes.last().unwrap_or(&error);
    match root.downcast_ref::<hyper::Error>() {
        Some(error) if error.is_parse_too_large() => {
            return Error::limit(format!(
                "{server} answered with over {MAX_HEADERS} headers, or 400 KB of them"
            ));
        }
        Some(error) if error.is_parse() => {
            return Error::new(
                ErrorKind::Network,
                format!("the answer of {server} is not valid HTTP: {error}"),
            )
            .hint("check the scheme and the port; `curl -i` shows what the server sends");
        }
        _ => {}
    }
    let said = root.to_string();
    // The library does not export these errors' types.
    if let Some(why) = ["tunnel error: ", "SOCKS error: "].iter().find_map(|start| said.strip_prefix(start)) {
        return Error::new(ErrorKind::Connect, format!("the proxy did not connect us to {server}: {why}"))
            .hint("check the user and password in the proxy's URL, and that it may reach that host");
    }
    if was_connecting || find::<reqwest::Error>(&causes).is_some_and(reqwest::Error::is_connect) {
        return Error::new(ErrorKind::Connect, format!("cannot connect to {server}: {said}"));
    }
    // rustls would send the reader to its manual.
    let why = if is_unannounced_close(error) { "it was closed before the response had ended" } else { &said };
    Error::new(ErrorKind::Network, format!("the connection to {server} broke: {why}"))
}

pub(crate) fn server(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port_or_known_default().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

fn find<'a, T: Cause + 'static>(causes: &[&'a (dyn Cause + 'static)]) -> Option<&'a T> {
    causes.iter().find_map(|cause| cause.downcast_ref())
}

fn tls_fault(error: &rustls::Error, server: &str) -> Error {
    const TRUST: &str =
        "name its authority's PEM file in settings.clientCert.caPath, or set settings.insecure";
    const LIST_HOST: &str = "make one with a subjectAltName such as DNS:localhost, or set settings.insecure";
    let (why, hint) = match error {
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            ("its certificate is not signed by an authority that this computer trusts".to_owned(), TRUST)
        }
        rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. })
            if presented.is_empty() =>
        {
            ("its certificate lists no host".to_owned(), LIST_HOST)
        }
        // Each system's verifier has errors of its own type.
        rustls::Error::InvalidCertificate(CertificateError::Other(why)) => match &*why.to_string() {
            "UnsupportedCertVersion" => {
                ("its certificate is of version 1, which lists no host".to_owned(), LIST_HOST)
            }
            "CaUsedAsEndEntity" => (
                "its certificate is not trusted: it is self-signed, or an authority's".to_owned(),
                "name that certificate's PEM file in settings.clientCert.caPath, or set settings.insecure",
            ),
            why => (format!("its certificate is not trusted: {why}"), TRUST),
        },
        rustls::Error::InvalidCertificate(why) => {
            (why.to_string(), "correct the certificate, or set settings.insecure")
        }
        rustls::Error::AlertReceived(AlertDescription::CertificateRequired) => {
            ("it asks for a client certificate".to_owned(), "set certPath and keyPath in settings.clientCert")
        }
        rustls::Error::AlertReceived(AlertDescription::HandshakeFailure) => (
            "it refused the handshake".to_owned(),
            "it may want a client certificate, or have no cipher or key that we support: ECDHE with AES-GCM or ChaCha20, and RSA, P-256, P-384 or Ed25519",
        ),
        rustls::Error::InvalidMessage(_) => {
            ("it does not speak TLS".to_owned(), "try the address without TLS, as in http://")
        }
        other => (other.to_string(), "check the server's TLS settings, and any client certificate"),
    };
    Error::new(ErrorKind::Tls, format!("TLS with {server} failed: {why}")).hint(hint)
}
