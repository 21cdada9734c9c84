//! Client certificates by address, as Newman's `--ssl-client-cert-list` names them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use testpion_files::Files;
use testpion_format::{Error, Result};
use url::Url;

use crate::identity::Identity;
use crate::transport::Route;

/// The first entry with a pattern that an address fits is used for it.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Certificates(Vec<Entry>);

#[derive(Clone, Debug, Deserialize)]
struct Entry {
    matches: Vec<String>,
    #[serde(alias = "pfx")]
    cert: File,
    key: Option<File>,
    passphrase: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct File {
    src: PathBuf,
}

impl Certificates {
    /// Paths in the list start at the current folder, as in Newman.
    pub fn read(path: &Path, files: &Files) -> Result<Self> {
        let text = files.read(path)?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let mut list: Self = serde_json::from_slice(text).map_err(|error| {
            // The parser's own words may quote a passphrase.
            Error::parse("this list of certificates cannot be read")
                .hint(r#"write [{"matches": ["https://host/*"], "cert": {"src": "c.pem"}, "key": {"src": "k.pem"}}], or "pfx": {"src": "c.pfx"} in place of both files"#)
                .at(error.line() as u32, error.column() as u32)
                .in_file(path.display().to_string())
        })?;
        for file in list.0.iter_mut().flat_map(|entry| entry.key.iter_mut().chain([&mut entry.cert])) {
            file.src = std::path::absolute(&file.src).map_err(|error| Error::io("find", &file.src, error))?;
        }
        Ok(list)
    }

    /// `route` with the certificate for `url`, unless its request names one of its own.
    pub(crate) fn route<'a>(&self, route: &'a Route, defaults: &Route, url: &Url) -> Cow<'a, Route> {
        let mut route = Cow::Borrowed(route);
        if let Some(entry) =
            self.0.iter().find(|entry| entry.matches.iter().any(|pattern| fits(pattern, url)))
            && route.tls.identity == defaults.tls.identity
        {
            route.to_mut().tls.identity = Some(Identity {
                certificate: entry.cert.src.clone(),
                key: entry.key.as_ref().map(|key| key.src.clone()),
                passphrase: entry.passphrase.clone().unwrap_or_default(),
            });
        }
        route
    }
}

/// A pattern is `https://host:port/path`. `*` stands for any port, for the start of a host or the end of a path.
fn fits(pattern: &str, url: &Url) -> bool {
    let rest = pattern.split_once("://").map_or(pattern, |(_, rest)| rest);
    let (authority, path) = rest.find('/').map_or((rest, "/*"), |at| rest.split_at(at));
    let (host, port) =
        authority.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((authority, "443"));
    let (host, actual) = (host.to_ascii_lowercase(), url.host_str().unwrap_or_default());
    let is_below = |domain: &str| actual == domain || actual.ends_with(&format!(".{domain}"));
    pattern == "<all_urls>"
        || ((host == "*" || host == actual || host.strip_prefix("*.").is_some_and(is_below))
            && (port == "*" || port.parse().ok() == url.port_or_known_default())
            && path.strip_suffix('*').map_or(url.path() == path, |start| url.path().starts_with(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_fits_only_its_own_host_port_and_path() {
        let url = Url::parse("https://api.shop.test:8443/v1/orders").unwrap();
        for pattern in ["https://api.shop.test:8443/*", "https://*.shop.test:*/v1/*", "<all_urls>"] {
            assert!(fits(pattern, &url), "{pattern}");
        }
        for pattern in ["https://api.shop.test/*", "https://*.hop.test:*/*", "https://*:*/v2/*"] {
            assert!(!fits(pattern, &url), "{pattern}");
        }
    }
}
