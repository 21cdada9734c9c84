//! A request's path and query as they were written. `Url` resolves `/../` and escapes more than
//! Postman does, so a message keeps the written text beside it where the two differ.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Position;

use crate::prepare::Message;

/// What no request line can hold.
const ALWAYS: &AsciiSet = &CONTROLS.add(b' ');
const IN_POSTMAN: &AsciiSet = &ALWAYS.add(b'<').add(b'>').add(b'`').add(b'"').add(b'{').add(b'}');
const IN_A_BROWSER: &AsciiSet = &IN_POSTMAN.add(b'^');

/// Which characters of a URL are escaped for its writer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Escaping {
    Browser,
    Postman,
    Least,
}

/// Text to send in place of what `Url` made of it. It lapses when that part of the `Url` is changed.
#[derive(Clone)]
pub(crate) struct Written {
    normal: String,
    text: String,
}

impl Written {
    fn unless_same(normal: &str, text: Cow<str>) -> Option<Box<Self>> {
        (normal != text).then(|| Box::new(Self { normal: normal.to_owned(), text: text.into_owned() }))
    }
}

/// The path and the query of an address that `Url` has accepted.
fn split(address: &str) -> (&str, Option<&str>) {
    let address = address.trim().split('#').next().unwrap_or_default();
    let (before, query) =
        address.split_once('?').map_or((address, None), |(path, query)| (path, Some(query)));
    let after_scheme = match before.split_once("://") {
        Some((scheme, rest)) if !scheme.contains('/') => rest.trim_start_matches(['/', '\\']),
        _ => before,
    };
    (after_scheme.find(['/', '\\']).map_or("/", |start| &after_scheme[start..]), query)
}

fn without_breaks(text: &str) -> String {
    text.replace(['\t', '\n', '\r'], "")
}

impl Message {
    /// `address` is the text that the message's URL was just parsed from.
    pub fn keep_as_written(&mut self, address: &str, escaping: Escaping) {
        let (path, _) = split(address);
        if path != self.url.path() {
            let escaped = match escaping {
                Escaping::Browser => IN_A_BROWSER,
                Escaping::Postman => IN_POSTMAN,
                Escaping::Least => ALWAYS,
            };
            let path = without_breaks(path).replace('\\', "/");
            self.written_path =
                Written::unless_same(self.url.path(), utf8_percent_encode(&path, escaped).into());
        }
        if escaping == Escaping::Least {
            self.keep_query_as_written(address);
        }
    }

    /// `address` may be relative.
    pub fn keep_query_as_written(&mut self, address: &str) {
        if let (Some(query), Some(normal)) = (split(address).1, self.url.query()) {
            let query = without_breaks(query);
            self.written_query = Written::unless_same(normal, utf8_percent_encode(&query, ALWAYS).into());
        }
    }

    pub fn path(&self) -> &str {
        match &self.written_path {
            Some(written) if written.normal == self.url.path() => &written.text,
            _ => self.url.path(),
        }
    }

    /// `path` is escaped already.
    pub fn set_path(&mut self, path: String) {
        self.url.set_path(&path);
        self.written_path = Written::unless_same(self.url.path(), path.into());
    }

    /// Parameters that were added later follow the written ones.
    fn query(&self) -> Option<Cow<'_, str>> {
        let query = self.url.query()?;
        if let Some(written) = &self.written_query
            && let Some(added) = query.strip_prefix(&written.normal)
        {
            return Some(format!("{}{added}", written.text).into());
        }
        Some(query.into())
    }

    /// Whether `url` alone would say something else than is to be sent.
    pub fn is_as_written(&self) -> bool {
        self.written_path.is_some() || self.written_query.is_some()
    }

    /// Whether hyper would refuse to write the target, as it does a `"` in the query.
    pub fn needs_own_request_line(&self) -> bool {
        self.is_as_written() && self.target().parse::<http::Uri>().is_err()
    }

    /// The path and the query, as the request line has them.
    pub fn target(&self) -> Cow<'_, str> {
        if !self.is_as_written() {
            return self.url[Position::BeforePath..Position::AfterQuery].into();
        }
        match self.query() {
            Some(query) => format!("{}?{query}", self.path()).into(),
            None => self.path().into(),
        }
    }

    /// The whole URL as it is sent.
    pub fn address(&self) -> String {
        [&self.url[..Position::BeforePath], &self.target()].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prepare::parse_url;

    fn message(address: &str, escaping: Escaping) -> Message {
        let mut message = Message::new(http::Method::GET, parse_url(address).unwrap());
        message.keep_as_written(address, escaping);
        message
    }

    #[test]
    fn a_target_is_sent_as_written_and_escaped_as_its_writer_expects() {
        for (address, escaping, target) in [
            ("http://h/a/../b/./%2e%2e?x=/../#f", Escaping::Browser, "/a/../b/./%2e%2e?x=/../"),
            (" h:1/é ^{/..\\c ", Escaping::Browser, "/%C3%A9%20%5E%7B/../c"),
            ("https://h/^\"?q='", Escaping::Postman, "/^%22?q=%27"),
            ("h/{\"<?q='a b'", Escaping::Least, "/{\"<?q='a%20b'"),
            ("h?to=http://other/..", Escaping::Browser, "/?to=http://other/.."),
        ] {
            let message = message(address, escaping);
            assert_eq!(message.target(), target);
            assert_eq!(message.needs_own_request_line(), target.contains('<'), "{target}");
        }
        assert!(!message("https://h/a b/é?q='", Escaping::Browser).is_as_written());
    }

    #[test]
    fn later_changes_to_the_url_count() {
        let mut message = message("http://h/a/..?q='", Escaping::Least);
        crate::prepare::add_to_query(&mut message.url, "key", "k");
        assert_eq!(message.address(), "http://h/a/..?q='&key=k");
        message.url.set_path("/other");
        message.url.set_query(Some("x"));
        assert_eq!(message.target(), "/other?x");
    }
}
