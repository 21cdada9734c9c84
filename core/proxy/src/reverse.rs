//! Stands in for one server. Only the headers that name an address are changed, so that a browser
//! stays with the proxy and the server sees its own name.

use std::net::IpAddr;

use http::header::{HOST, LOCATION, ORIGIN, REFERER, SET_COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue};
use testpion_format::{Error, Result};
use url::{Position, Url};

#[derive(Clone, Debug)]
pub struct Target {
    origin: String,
    /// The origin, and a path that goes in front of each request's.
    base: String,
    host: HeaderValue,
}

impl Target {
    pub fn new(url: &Url) -> Result<Self> {
        let unusable = || {
            Error::config(format!("{} cannot be recorded", &url[Position::BeforeHost..]))
                .hint("give a server's address with no password or query, such as http://localhost:3000")
        };
        if !matches!(url.scheme(), "http" | "https") || url.query().is_some() || !url.username().is_empty() {
            return Err(unusable());
        }
        let host = url[Position::BeforeHost..Position::AfterPort].parse().map_err(|_| unusable())?;
        let origin = url.origin().ascii_serialization();
        Ok(Self { base: format!("{origin}{}", url.path().trim_end_matches('/')), origin, host })
    }

    /// The URL of the server's side. `own` is the origin by which the client knows the proxy.
    pub fn request(&self, target: &str, own: &str, headers: &mut HeaderMap) -> String {
        if let Some(host) = headers.get_mut(HOST) {
            *host = self.host.clone();
        }
        replace_start(headers, ORIGIN, own, &self.origin);
        replace_start(headers, REFERER, own, &self.base);
        format!("{}{target}", self.base)
    }

    pub fn response(&self, own: &str, headers: &mut HeaderMap) {
        replace_start(headers, LOCATION, &self.base, own);
        if let http::header::Entry::Occupied(mut cookies) = headers.entry(SET_COOKIE) {
            for cookie in cookies.iter_mut() {
                let is_bound = |part: &&str| part.trim().to_ascii_lowercase().starts_with("domain=");
                if let Ok(text) = cookie.to_str()
                    && let Ok(unbound) =
                        Vec::from_iter(text.split(';').filter(|part| !is_bound(part))).join(";").parse()
                {
                    *cookie = unbound;
                }
            }
        }
    }
}

fn replace_start(headers: &mut HeaderMap, name: HeaderName, old: &str, new: &str) {
    if let Some(value) = headers.get_mut(name)
        && let Some(rest) = value.to_str().ok().and_then(|text| text.strip_prefix(old))
        && (rest.is_empty() || rest.starts_with(['/', '?']))
        && let Ok(replaced) = format!("{new}{rest}").parse()
    {
        *value = replaced;
    }
}

/// False for a public name. A web page can point its own name at loopback, and would then reach the
/// target through the proxy.
pub fn is_local_name(host: &str) -> bool {
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || !host.contains('.')
        || [".localhost", ".test", ".local", ".internal"].iter().any(|ending| host.ends_with(ending))
}

/// Whether a request to this host and port would come back to a proxy that listens on `own_port`.
pub fn is_own_address(host: &str, port: u16, own_port: u16) -> bool {
    let is_this_computer = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.eq_ignore_ascii_case("localhost") || host.ends_with(".localhost"),
    };
    is_this_computer && port == own_port
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirects_and_cookies_lead_back_to_the_proxy() {
        let target = Target::new(&"https://shop.example.com/".parse().unwrap()).unwrap();
        let mut headers = HeaderMap::new();
        headers.insert(LOCATION, "https://shop.example.com/cart".parse().unwrap());
        headers.append(SET_COOKIE, "a=1; Domain=example.com; Path=/".parse().unwrap());
        target.response("http://localhost:9", &mut headers);
        assert_eq!(headers[LOCATION], "http://localhost:9/cart");
        assert_eq!(headers[SET_COOKIE], "a=1; Path=/");
        headers.insert(LOCATION, "https://shop.example.com.example.net/".parse().unwrap());
        target.response("http://localhost:9", &mut headers);
        assert_eq!(headers[LOCATION], "https://shop.example.com.example.net/");
    }

    #[test]
    fn names_are_judged_without_a_lookup() {
        assert!(["localhost", "127.0.0.1", "[::1]", "app.localhost"].into_iter().all(is_local_name));
        assert!(!is_local_name("pages.example.com"));
        assert!(
            ["localhost", "127.0.0.9", "0.0.0.0", "[::ffff:127.0.0.1]"]
                .iter()
                .all(|host| is_own_address(host, 9, 9))
        );
        assert!(!is_own_address("localhost", 10, 9) && !is_own_address("example.com", 9, 9));
    }
}
