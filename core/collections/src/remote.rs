//! A collection or an environment at a URL, or in Postman's cloud, read for one run.

use testpion_convert::{Import, Imported};
use testpion_format::step::http::HttpRequest;
use testpion_format::workspace::{Environment, KeyValue};
use testpion_format::{Error, Result};
use testpion_http::{Options, Url};
use testpion_operation::{Context, Surface};

use crate::importing::{download, is_url};

const POSTMAN_HOSTS: [&str; 2] = ["api.postman.com", "api.getpostman.com"];
const KEY_PARAMETER: &str = "apikey";

/// The URL in Postman's API of a `collections` or `environments` uid, which is a user's number and a UUID.
pub fn url_of_uid(kind: &str, uid: &str) -> Option<String> {
    let parts: Vec<&str> = uid.split('-').collect();
    let is_uid = parts.iter().skip(1).map(|part| part.len()).eq([8, 4, 4, 4, 12])
        && parts.iter().all(|part| part.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    is_uid.then(|| format!("https://{}/{kind}/{uid}", POSTMAN_HOSTS[0]))
}

/// How to ask for one such document.
pub struct Remote {
    url: Url,
    api_key: Option<String>,
}

impl Remote {
    /// Nothing unless `written` is a URL. `api_key` goes only to Postman, and only over TLS.
    pub fn of(written: &str, api_key: Option<&str>) -> Option<Self> {
        let mut url = is_url(written).then(|| Url::parse(written.trim()))?.ok()?;
        if url.scheme() != "https" || !url.host_str().is_some_and(|host| POSTMAN_HOSTS.contains(&host)) {
            return Some(Self { url, api_key: None });
        }
        let (keys, others): (Vec<_>, Vec<_>) =
            url.query_pairs().into_owned().partition(|(name, _)| name == KEY_PARAMETER);
        url.set_query(None);
        if !others.is_empty() {
            url.query_pairs_mut().extend_pairs(others);
        }
        let api_key = keys.into_iter().next().map(|(_, key)| key).or(api_key.map(str::to_owned));
        Some(Self { url, api_key })
    }

    /// As results and errors name it: without its query and password, which are often credentials.
    pub fn name(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    pub fn read(&self, context: &Context, options: &Options) -> Result<Imported> {
        if context.surface == Surface::Mcp {
            return Err(Error::config("a collection cannot be run from a URL here").hint("Import it first."));
        }
        let headers = self.api_key.iter().map(|key| KeyValue::new("X-Api-Key", key)).collect();
        let request = HttpRequest { url: self.url.to_string(), headers, ..HttpRequest::default() };
        let text = download(context, &request, options.clone());
        text.and_then(|text| testpion_convert::read(&text)).map_err(|error| error.in_file(self.name()))
    }

    pub fn read_variables(&self, context: &Context, options: &Options) -> Result<Environment> {
        match self.read(context, options)?.import {
            Import::Environment(environment) | Import::Globals(environment) => Ok(environment),
            _ => Err(Error::config(format!("{} holds requests, not variables", self.name()))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(written: &str) -> (String, Option<String>) {
        let remote = Remote::of(written, Some("given")).unwrap();
        (remote.url.into(), remote.api_key)
    }

    #[test]
    fn the_key_goes_only_to_postman() {
        let own = "https://api.getpostman.com/collections/1";
        assert_eq!(asked(own), (own.to_owned(), Some("given".to_owned())));
        assert_eq!(asked(&format!("{own}?apikey=k&a=1")), (format!("{own}?a=1"), Some("k".to_owned())));
        for other in
            ["http://api.postman.com/c", "https://api.postman.com.test/c", "https://h.test/?apikey=k"]
        {
            assert_eq!(asked(other), (other.to_owned(), None));
        }
        assert!(Remote::of("shop.json", None).is_none());
    }

    #[test]
    fn a_uid_names_a_document_in_the_api() {
        let uid = "631643-f695cab7-6878-eb55-7943-ad88e1ccfd65";
        assert_eq!(
            url_of_uid("collections", uid).unwrap(),
            format!("https://api.postman.com/collections/{uid}")
        );
        assert_eq!(url_of_uid("collections", "my-shop"), None);
    }
}
