//! The cookies that the requests of one run share.

use cookie_store::{Cookie, CookieDomain, CookieStore};
use jiff::Timestamp;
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
        let parts = |cookie: &Cookie| {
            [&cookie.domain.as_cow().unwrap_or_default(), cookie.name(), cookie.value()].map(str::to_owned)
        };
        self.0.read().iter_unexpired().map(parts).collect()
    }

    /// Takes the text of a Set-Cookie header. As in a browser, one that is not valid for `url` is ignored.
    pub fn set(&self, url: &Url, text: &str) {
        let Some(mut cookie) = parse(text, url).filter(lives_up_to_its_name) else { return };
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

fn parse(text: &str, url: &Url) -> Option<Cookie<'static>> {
    let cookie = Cookie::parse(text.to_owned(), url).ok()?;
    if !cookie.is_persistent()
        && let Some(end) = expiry(text)
    {
        let seconds = end.duration_since(Timestamp::now()).as_secs();
        return Cookie::parse(format!("{text}; Max-Age={seconds}"), url).ok();
    }
    Some(cookie)
}

/// The library knows only a few spellings of a date, and would keep a cookie that a logout ends in `UTC`.
fn expiry(text: &str) -> Option<Timestamp> {
    let mut attributes = text.split(';').skip(1).filter_map(|attribute| attribute.split_once('='));
    let (_, date) = attributes.find(|(name, _)| name.trim().eq_ignore_ascii_case("expires"))?;
    let parts = date.split([' ', ',', '-', '"']).skip_while(|part| !part.starts_with(char::is_numeric));
    let day_to_time: Vec<&str> = parts.filter(|part| !part.is_empty()).take(4).collect();
    jiff::fmt::rfc2822::parse(&format!("{} GMT", day_to_time.join(" "))).ok().map(|end| end.timestamp())
}

/// What the prefixes `__Secure-` and `__Host-` promise.
fn lives_up_to_its_name(cookie: &Cookie) -> bool {
    let is_secure = cookie.secure() == Some(true);
    if cookie.name().starts_with("__Host-") {
        is_secure && cookie.domain().is_none() && cookie.path() == Some("/")
    } else {
        is_secure || !cookie.name().starts_with("__Secure-")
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
    fn a_date_ends_a_cookie_however_it_is_spelt() {
        let url = Url::parse("https://shop.test/").unwrap();
        for date in
            ["Thu, 01 Jan YEAR 00:00:00 UTC", "Thu, 1-Jan-YEAR 00:00:00 -0000", "\"1 jan YEAR 00:00:00\""]
        {
            for (year, left) in [("1970", 0), ("2970", 1)] {
                let jar = Jar::default();
                jar.set(&url, "session=1");
                jar.set(&url, &format!("session=gone; expires={}", date.replace("YEAR", year)));
                assert_eq!(jar.cookies(&url).len(), left, "{date} {year}");
            }
        }
    }

    #[test]
    fn a_cookie_that_breaks_the_promise_of_its_prefix_is_ignored() {
        let (jar, url) = (Jar::default(), Url::parse("https://shop.test/").unwrap());
        for cookie in
            ["__Secure-a=1", "__Secure-b=1; Secure", "__Host-c=1; Secure", "__Host-d=1; Secure; Path=/"]
        {
            jar.set(&url, cookie);
        }
        let names: Vec<_> = jar.cookies(&url).into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["__Secure-b", "__Host-d"]);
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
