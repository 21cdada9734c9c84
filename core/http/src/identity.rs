//! The client's certificate and private key, from PEM files or one PFX file.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use p12_keystore::error::Error as PfxError;
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use rustls::InconsistentKeys;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use testpion_files::Files;
use testpion_format::step::http::is_pfx;
use testpion_format::{Error, Result};

use crate::tls::RING;

const GIVE_PASSPHRASE: &str = "give its passphrase in settings.clientCert or with --ssl-client-passphrase";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub certificate: PathBuf,
    /// With none, the key is in the certificate's file.
    pub key: Option<PathBuf>,
    pub passphrase: String,
}

type ChainAndKey = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

impl Identity {
    pub fn read(&self, files: &Files) -> Result<CertifiedKey> {
        let (chain, key) =
            if is_pfx(&self.certificate) { self.read_pfx(files) } else { self.read_pem(files) }?;
        let name = self.certificate.display();
        let key = RING.key_provider.load_private_key(key).map_err(|_| {
            Error::config(format!("the private key of {name} is of a kind that is not supported"))
                .hint("use RSA of 2,048 to 4,096 bits, P-256, P-384 or Ed25519")
        })?;
        let both = CertifiedKey::new(chain, key);
        // The library cannot read a certificate of version 1, as `openssl x509 -req` makes it, but servers do.
        if let Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) = both.keys_match() {
            return Err(Error::config(format!("the private key is not that of {name}"))
                .hint("in a file with several certificates, put the client's own first"));
        }
        Ok(both)
    }

    fn read_pem(&self, files: &Files) -> Result<ChainAndKey> {
        let key_path = self.key.as_ref().unwrap_or(&self.certificate);
        let pem = files.read(key_path)?;
        if String::from_utf8_lossy(&pem).contains("Proc-Type: 4,ENCRYPTED") {
            return Err(Error::config(format!("{} is encrypted in OpenSSL's old way", key_path.display()))
                .hint("`openssl pkcs8 -topk8 -in old.pem -out new.pem` writes it in the current one"));
        }
        let key = private_key(&pem, &self.passphrase).ok_or_else(|| {
            Error::config(format!("{} holds no private key that can be read", key_path.display())).hint(format!(
                "use a PEM file, or one named .pfx or .p12; if it starts with -----BEGIN ENCRYPTED PRIVATE KEY-----, {GIVE_PASSPHRASE}"
            ))
        })?;
        Ok((certificates(&self.certificate, files)?, key))
    }

    fn read_pfx(&self, files: &Files) -> Result<ChainAndKey> {
        let (name, bytes) = (self.certificate.display(), files.read(&self.certificate)?);
        let store = match KeyStore::from_pkcs12(&bytes, &self.passphrase, Pkcs12ImportPolicy::Strict) {
            Ok(store) => store,
            Err(PfxError::MacError(_)) => {
                return Err(
                    Error::config(format!("the passphrase does not open {name}")).hint(GIVE_PASSPHRASE)
                );
            }
            Err(error) => {
                return Err(Error::config(format!("{name} cannot be read as a PFX file: {error}"))
                    .hint("`openssl pkcs12 -in c.pfx -out c.pem -noenc` makes a PEM file of one"));
            }
        };
        let (_, own) = store.private_key_chain().ok_or_else(|| {
            Error::config(format!("{name} holds no certificate with its private key"))
                .hint("export it again, with the key")
        })?;
        let chain = own.certs().iter().map(|certificate| certificate.as_der().to_vec().into());
        Ok((chain.collect(), PrivateKeyDer::Pkcs8(own.key().as_der().to_vec().into())))
    }
}

fn private_key(pem: &[u8], passphrase: &str) -> Option<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(pem).ok().or_else(|| {
        let (_, rest) = str::from_utf8(pem).ok()?.split_once("-----BEGIN ENCRYPTED PRIVATE KEY-----")?;
        let encrypted =
            BASE64_STANDARD.decode(rest.split('-').next()?.split_whitespace().collect::<String>()).ok()?;
        let key = pkcs8::EncryptedPrivateKeyInfoRef::try_from(&*encrypted).ok()?.decrypt(passphrase).ok()?;
        Some(PrivateKeyDer::Pkcs8(key.as_bytes().to_vec().into()))
    })
}

pub(crate) fn certificates(path: &Path, files: &Files) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&files.read(path)?).collect();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| {
        Error::config(format!("{} holds no certificate that can be read", path.display()))
            .hint("use a PEM file, which has a line -----BEGIN CERTIFICATE-----")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// By `openssl x509 -req` and `openssl pkcs8 -topk8 -v2 des3`.
    const VERSION_1_AND_TRIPLE_DES: &str = "\
-----BEGIN CERTIFICATE-----
MIHUMIGHAhQJcqNthdTDnVJMtHr51McYjWftSzAFBgMrZXAwDTELMAkGA1UEAwwC
bWUwHhcNMjcwMTA0MTgyNTQ5WhcNMjcwMjAzMTgyNTQ5WjANMQswCQYDVQQDDAJt
ZTAqMAUGAytlcAMhAAQjhIcGyTb84pT+GNb/+hdYf7Xyaf8mBGcx9tJmfWlgMAUG
AytlcANBAF0N4d1w0g9iJO1Cdqv0N/ge/CeNcU3S5TraywPId9+vnItp/xjS1fRR
nyFfuywY/QBvkem8qxzO4L7QeZc5Mg8=
-----END CERTIFICATE-----
-----BEGIN ENCRYPTED PRIVATE KEY-----
MIGKME4GCSqGSIb3DQEFDTBBMCkGCSqGSIb3DQEFDDAcBAijj/4pIAZx9wICCAAw
DAYIKoZIhvcNAgkFADAUBggqhkiG9w0DBwQIWhvQx8HPE9kEOMwDNBeO+Pdic6oU
EZbOQVzH8xTU7ytRgEIg4HsnxIrFbVA76miSZr9Ohv8VZRRRB/knWP3laAep
-----END ENCRYPTED PRIVATE KEY-----
";

    #[test]
    fn what_openssl_long_wrote_by_default_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let certificate = folder.path().join("me.pem");
        std::fs::write(&certificate, VERSION_1_AND_TRIPLE_DES).unwrap();
        let files = Files::inside(folder.path());
        let read = |passphrase: &str| {
            Identity { certificate: certificate.clone(), key: None, passphrase: passphrase.into() }
                .read(&files)
        };
        assert_eq!(read("sesame").unwrap().key.algorithm(), rustls::SignatureAlgorithm::ED25519);
        assert!(read("wrong").unwrap_err().message.contains("no private key"));
    }
}
