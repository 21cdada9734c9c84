//! The cookies that the requests of one run share.

use cookie_store::{CookieDomain, CookieStore};
use parking_lot::RwLock;
use url::Url;

/// Browsers keep about as many. Past it, a cookie can only replace one that is there.
const MAX_COOKIES: usize = 3000;

/// The cookies that requests share.
#[derive(Debug, Default)]
pub struct Jar(pub(crate) RwLock<CookieStore>);

impl Clone for Jar {
    fn clone(&self) -> Self {
        Self(self.0.read().clone().into())
    }
}

impl Jar {
    /// The names and values that a request to `url` carries, longest path first, then oldest first.
    pub fn cookies(&self, url: &Url) -> Vec<(String, String)> {
        let store = self.0.read();
        let mut cookies = store.matches(url);
        cookies.sort_by_key(|cookie| std::cmp::Reverse(cookie.path.len()));
        cookies.into_iter().map(|cookie| (cookie.name().to_owned(), cookie.value().to_owned())).collect()
    }

    /// The domain, name and value of each cookie that has not expired.
    pub fn all(&self) -> Vec<[String; 3]> {
        let parts = |cookie: &cookie_store::Cookie| {
            [&cookie.domain.as_cow().unwrap_or_default(), cookie.name(), cookie.value()].map(str::to_owned)
        };
        self.0.read().iter_unexpired().map(parts).collect()
    }

    /// Takes the text of a Set-Cookie header. As in a browser, one that is not valid for `url` is ignored.
    pub fn set(&self, url: &Url, cookie: &str) {
        let Ok(mut cookie) = cookie_store::Cookie::parse(cookie.to_owned(), url) else { return };
        // A cookie for `co.uk` or `github.io` would go to strangers.
        if let CookieDomain::Suffix(domain) = &cookie.domain
            && testpion_bulky::is_public_suffix(domain)
        {
            if url.host_str() != Some(domain) {
                return;
            }
            cookie.domain = CookieDomain::HostOnly(domain.clone());
        }
        let mut store = self.0.write();
        let domain = cookie.domain.as_cow().unwrap_or_default();
        if store.contains_any(&domain, &cookie.path, cookie.name())
            || store.iter_unexpired().count() < MAX_COOKIES
        {
            let _ = store.insert(cookie, url);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cookies_of_one_path_keep_the_order_in_which_they_were_first_set() {
        let (jar, url) = (Jar::default(), Url::parse("https://shop.test/cart/1").unwrap());
        for cookie in ["z=1; Path=/", "a=1; Path=/", "m=1; Path=/cart", "z=2; Path=/"] {
            jar.set(&url, cookie);
        }
        assert_eq!(jar.cookies(&url).iter().map(|(name, _)| name).collect::<Vec<_>>(), ["m", "z", "a"]);
    }

    #[test]
    fn a_cookie_for_a_public_suffix_is_ignored() {
        let (jar, url) = (Jar::default(), |host: &str| Url::parse(&format!("https://{host}/")).unwrap());
        jar.set(&url("api.shop.co.uk"), "wide=1; Domain=co.uk");
        jar.set(&url("api.shop.co.uk"), "own=1; Domain=shop.co.uk");
        assert_eq!(jar.cookies(&url("www.shop.co.uk")), [("own".to_owned(), "1".to_owned())]);
        assert!(jar.cookies(&url("other.co.uk")).is_empty());
    }
}
