//! A jar as Newman keeps it in a file.

use std::path::Path;

use cookie_store::{CookieDomain, CookieExpiration};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use testpion_files::Files;
use testpion_format::{Error, Result, Value};
use url::Url;

use crate::Jar;

#[derive(Serialize, Deserialize)]
struct Saved {
    cookies: Vec<SavedCookie>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SavedCookie {
    key: String,
    #[serde(default)]
    value: String,
    domain: String,
    path: Option<String>,
    /// A time, or "Infinity".
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<String>,
    #[serde(default)]
    host_only: bool,
    #[serde(default)]
    secure: bool,
    #[serde(default)]
    http_only: bool,
}

impl Jar {
    pub fn read(path: &Path, files: &Files) -> Result<Self> {
        let text = files.read_to_string(path)?;
        let saved: Saved = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            // The parser's own words may quote a cookie.
            Error::parse("this is not a cookie jar")
                .hint(r#"write {"cookies": [{"key": "id", "value": "1", "domain": "example.test"}]}"#)
                .at(error.line() as u32, error.column() as u32)
                .in_file(path.display().to_string())
        })?;
        let jar = Self::default();
        for SavedCookie { key, value, domain, path: within, expires, host_only, secure, http_only } in
            saved.cookies
        {
            let url = Url::parse(&format!("https://{}/", domain.trim_start_matches('.'))).map_err(|_| {
                Error::parse(format!("the domain of the cookie {key} is not a host"))
                    .in_file(path.display().to_string())
            })?;
            let expiry = expires.and_then(|time| time.parse::<Timestamp>().ok());
            let attributes = [
                Some(format!("{key}={value}; Path={}", within.as_deref().unwrap_or("/"))),
                (!host_only).then(|| format!("Domain={domain}")),
                expiry.map(|time| time.strftime("Expires=%a, %d %b %Y %H:%M:%S GMT").to_string()),
                secure.then(|| "Secure".to_owned()),
                http_only.then(|| "HttpOnly".to_owned()),
            ];
            jar.set(&url, &attributes.into_iter().flatten().collect::<Vec<_>>().join("; "));
        }
        Ok(jar)
    }

    /// What [`Self::read`] and Newman read.
    pub fn to_json(&self) -> Value {
        serde_json::json!(Saved { cookies: self.0.read().iter_unexpired().map(SavedCookie::of).collect() })
    }

    /// The cookies that a request to `url` carries, in that same form and longest path first.
    pub fn described(&self, url: &Url) -> Vec<Value> {
        let store = self.0.read();
        let mut cookies = store.matches(url);
        cookies.sort_by_key(|cookie| (std::cmp::Reverse(cookie.path.len()), cookie.name()));
        cookies.into_iter().map(|cookie| serde_json::json!(SavedCookie::of(cookie))).collect()
    }
}

impl SavedCookie {
    fn of(cookie: &cookie_store::Cookie) -> Self {
        Self {
            key: cookie.name().to_owned(),
            value: cookie.value().to_owned(),
            domain: cookie.domain.as_cow().unwrap_or_default().into_owned(),
            path: Some(cookie.path.to_string()),
            expires: match &cookie.expires {
                CookieExpiration::AtUtc(time) => {
                    Timestamp::from_second(time.unix_timestamp()).ok().map(|time| time.to_string())
                }
                CookieExpiration::SessionEnd => None,
            },
            host_only: matches!(cookie.domain, CookieDomain::HostOnly(_)),
            secure: cookie.secure() == Some(true),
            http_only: cookie.http_only() == Some(true),
        }
    }
}
