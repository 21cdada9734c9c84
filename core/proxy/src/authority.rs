//! The root certificate that lets the proxy read HTTPS. It is made on this computer, and only the
//! programs that the user points at it trust it.

use std::collections::HashMap;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::{ToSpan as _, ZonedDateTime};
use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use testpion_format::{Error, ErrorKind, Result};

const MAX_HOSTS: usize = 1000;

pub struct Authority {
    certificate_path: PathBuf,
    issuer: Issuer<'static, KeyPair>,
    hosts: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

impl Authority {
    /// Reads the root from `folder`, and makes it the first time.
    pub fn open(folder: &Path) -> Result<Self> {
        let (key_path, certificate_path) = (folder.join("root-key.pem"), folder.join("root.pem"));
        let mut params = dated("testpion debugger", 3650)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let is_new = !key_path.exists()
            && write_new(&key_path, &KeyPair::generate().map_err(failed)?.serialize_pem())?;
        let pem = std::fs::read_to_string(&key_path).map_err(|error| Error::io("read", &key_path, error))?;
        let key = KeyPair::from_pem(&pem).map_err(|_| {
            Error::parse(format!("{} holds no key", key_path.display())).hint("delete it to get a new root")
        })?;
        if is_new {
            let _ = std::fs::remove_file(&certificate_path);
        }
        if !certificate_path.exists() {
            write_new(&certificate_path, &params.self_signed(&key).map_err(failed)?.pem())?;
        }
        Ok(Self { certificate_path, issuer: Issuer::new(params, key), hosts: Mutex::default() })
    }

    /// The PEM file that a client must trust.
    pub fn certificate_path(&self) -> &Path {
        &self.certificate_path
    }

    pub(crate) fn server_config(&self, host: &str) -> Result<Arc<ServerConfig>> {
        let mut hosts = self.hosts.lock();
        if let Some(known) = hosts.get(host) {
            return Ok(known.clone());
        }
        // Apple's systems refuse a server's certificate that lasts much over a year.
        let mut params = dated("testpion debugger host", 365)?;
        params.subject_alt_names =
            CertificateParams::new([host.to_owned()]).map_err(failed)?.subject_alt_names;
        params.use_authority_key_identifier_extension = true;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate().map_err(failed)?;
        let certificate = params.signed_by(&key, &self.issuer).map_err(failed)?;
        let mut config = ServerConfig::builder_with_provider(testpion_http::crypto_provider())
            .with_safe_default_protocol_versions()
            .map_err(failed)?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.der().clone()],
                PrivateKeyDer::Pkcs8(key.serialize_der().into()),
            )
            .map_err(failed)?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        if hosts.len() == MAX_HOSTS {
            hosts.clear();
        }
        Ok(hosts.entry(host.to_owned()).or_insert(Arc::new(config)).clone())
    }
}

fn dated(name: &str, days: i32) -> Result<CertificateParams> {
    let day = |offset: i32| {
        let date = ZonedDateTime::now().date().checked_add(offset.days()).map_err(failed)?;
        Ok(rcgen::date_time_ymd(date.year().into(), date.month().unsigned_abs(), date.day().unsigned_abs()))
    };
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (day(-2)?, day(days)?);
    Ok(params)
}

/// Only the user can read a temporary file, and it keeps that when renamed. False when another process was first.
fn write_new(path: &Path, text: &str) -> Result<bool> {
    let folder = path.parent().unwrap_or(path);
    let written = std::fs::create_dir_all(folder).and_then(|()| {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        Ok(file.persist_noclobber(path).is_ok())
    });
    written.map_err(|error| Error::io("write", path, error))
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Tls, format!("cannot make a certificate: {error}"))
}
