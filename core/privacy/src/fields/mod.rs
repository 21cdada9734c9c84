//! Finds the values that follow a sensitive name in any text: JSON (also cut short, or nested in
//! a string), forms, URLs, XML, multipart bodies, header dumps and logs. Nothing is parsed whole.

mod markup;
mod pairs;

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::escapes::{self, Unescaped};
use crate::headers;
use crate::mask::{Form, OPENING, Reason, Span, is_harmless};
use crate::names::{self, Names, is_name_part};

/// Longer names are judged by their end.
const LONGEST_NAME: usize = 64;
const LONGEST_PASSWORD: usize = 256;
/// From this length on, a query parameter such as `key` or `sig` holds a credential.
const LONG_QUERY_VALUE: usize = 16;

pub(crate) fn find(text: &str, names: &Names, spans: &mut Vec<Span>) {
    find_through(text, names, spans, escapes::LAYERS);
}

/// Also looks inside escaped text, such as JSON in a form's field or XML in XML, `layers` deep.
fn find_through(text: &str, names: &Names, spans: &mut Vec<Span>, layers: usize) {
    let mut scan = Scan { text, bytes: text.as_bytes(), names, spans, done: 0 };
    for at in memchr::memchr3_iter(b':', b'=', b'>', scan.bytes) {
        if at >= scan.done {
            scan.separator(at);
        }
    }
    scan.web_tokens();
    if layers == 0 {
        return;
    }
    for run in escapes::runs_with_separators(text.as_bytes()) {
        let Some(unescaped) = Unescaped::of(&text.as_bytes()[run.clone()]) else { continue };
        let mut inner = Vec::new();
        find_through(str::from_utf8(&unescaped.bytes).unwrap_or_default(), names, &mut inner, layers - 1);
        for span in inner {
            let range = unescaped.source_range(&span.range);
            // A number needs no quotes where it is part of a text.
            let form = if span.form == Form::Text { Form::Text } else { Form::Nested };
            spans.push(Span { range: run.start + range.start..run.start + range.end, form, ..span });
        }
    }
}

struct Scan<'a> {
    text: &'a str,
    bytes: &'a [u8],
    names: &'a Names,
    spans: &'a mut Vec<Span>,
    /// The end of the last value that was read.
    done: usize,
}

/// A quotation mark, and the backslashes before it when it stands inside a string.
#[derive(Clone, Copy)]
struct Quote {
    mark: u8,
    backslashes: usize,
}

impl Scan<'_> {
    #[inline]
    fn separator(&mut self, at: usize) {
        let (before, separator) = (&self.bytes[..at], self.bytes[at]);
        if separator == b':' && matches!(self.bytes[at + 1..], [b'/', b'/', ..]) {
            return self.url_password(at + 3);
        }
        let padding = before.iter().rev().take(12).take_while(|byte| b"\"'\\ ".contains(byte)).count();
        let end = at - padding;
        if separator == b'>' && (padding > 0 || before.ends_with(b"/")) {
            return self.element_with_attributes(at);
        }
        if separator != b'=' && !self.names.may_end(&before[..end]) {
            return;
        }
        let is_name = |byte: &&u8| is_name_part(**byte);
        let start = end - before[..end].iter().rev().take(LONGEST_NAME).take_while(is_name).count();
        let name = &self.bytes[start..end];
        let lead = start.checked_sub(1).map(|lead| self.bytes[lead]);
        let sensitive = self.names.has(name.strip_suffix(b"%5D").unwrap_or(name));
        if !sensitive && (name.eq_ignore_ascii_case(b"name") || name.eq_ignore_ascii_case(b"key")) {
            self.pair(separator, at + 1);
        }
        match separator {
            b'=' if sensitive => self.assigned(start, at + 1),
            b'=' if matches!(lead, Some(b'?' | b'&')) && names::is_query_credential(name) => {
                let value = self.word(at + 1);
                if value.len() >= LONG_QUERY_VALUE {
                    self.add(value, Reason::QueryCredential, Form::Text);
                }
            }
            b':' if sensitive => self.labelled(start..end, start..end, at + 1),
            b'>' if sensitive => self.element(start, at + 1),
            _ => {}
        }
    }

    fn add(&mut self, range: Range<usize>, reason: Reason, form: Form) {
        self.done = self.done.max(range.end);
        if self.text.get(range.clone()).is_some_and(|value| !is_harmless(value)) {
            self.spans.push(Span { range, reason, form });
        }
    }

    fn add_named(&mut self, name: &str, value: Range<usize>, form: Form) {
        self.done = self.done.max(value.end);
        for part in headers::secret_parts(name, self.text.get(value.clone()).unwrap_or_default()) {
            let form = if headers::is_cookie(name) { Form::Nested } else { form };
            self.add(value.start + part.start..value.start + part.end, Reason::SensitiveName, form);
        }
    }

    /// The first place from `from` on whose byte fits, or the end of the text.
    fn until(&self, from: usize, fits: impl Fn(u8) -> bool) -> usize {
        from + self.bytes[from..].iter().take_while(|byte| !fits(**byte)).count()
    }

    fn word(&self, from: usize) -> Range<usize> {
        let end = self.until(from, |byte| byte.is_ascii_whitespace() || b"&\"\\<>".contains(&byte));
        from..end - self.bytes[from..end].iter().rev().take_while(|byte| b",;')".contains(byte)).count()
    }

    fn quote_at(&self, at: usize) -> Option<Quote> {
        let backslashes = self.bytes[at..].iter().take(8).take_while(|byte| **byte == b'\\').count();
        let mark = *self.bytes.get(at + backslashes).filter(|byte| b"\"'".contains(byte))?;
        Some(Quote { mark, backslashes })
    }

    /// What stands between the quote at `at` and its partner, or the end of a text that was cut.
    fn quoted(&self, at: usize, quote: Quote) -> Range<usize> {
        let start = at + quote.backslashes + 1;
        for end in memchr::memchr_iter(quote.mark, &self.bytes[start..]).map(|offset| start + offset) {
            let backslashes = self.bytes[start..end].iter().rev().take_while(|byte| **byte == b'\\').count();
            if backslashes % (2 * quote.backslashes + 2) <= quote.backslashes {
                return start..end - backslashes.min(quote.backslashes);
            }
        }
        start..self.bytes.len()
    }

    /// `name=value`, in a form, a query, an attribute or a log.
    fn assigned(&mut self, name_start: usize, from: usize) {
        let lead = name_start.checked_sub(1).map(|lead| self.bytes[lead]);
        let in_query = matches!(lead, Some(b'?' | b'&'));
        let spaced = self.bytes[from - 2] == b' ';
        let from = if spaced { self.until(from, |byte| byte != b' ') } else { from };
        let reason = if in_query { Reason::QueryCredential } else { Reason::SensitiveName };
        let is_json = matches!(self.bytes.first(), Some(b'{' | b'['));
        match self.quote_at(from) {
            // The quote ends the string that the empty parameter stands in.
            Some(quote) if in_query || (is_json && quote.mark == b'"' && quote.backslashes == 0) => {}
            Some(quote) => self.add(self.quoted(from, quote), reason, Form::Text),
            None if matches!(self.bytes.get(from), Some(b'=' | b'>')) => {}
            None if !spaced && lead.is_none_or(|lead| lead == b'&') && self.is_form() => {
                self.add(from..self.until(from, |byte| b"&\r\n".contains(&byte)), reason, Form::Text);
            }
            None => self.add(self.word(from), reason, Form::Text),
        }
    }

    /// In a form that was typed by hand, a value may hold spaces and quotes.
    fn is_form(&self) -> bool {
        let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        self.bytes.get(self.bytes.iter().take(LONGEST_NAME).take_while(is_name).count()) == Some(&b'=')
    }

    /// `"name": value` and `name: value`. `label` says what the value is; it differs from `name` in a pair.
    fn labelled(&mut self, label: Range<usize>, name: Range<usize>, from: usize) {
        let name_quote = self.quote_at(name.end);
        let is_space = |byte: u8| byte == b' ' || (name_quote.is_some() && byte.is_ascii_whitespace());
        let from = self.until(from, |byte| !is_space(byte));
        let is_pair = label != name;
        let label = self.text.get(label).unwrap_or_default();
        let rest = &self.bytes[from..];
        if rest.starts_with(OPENING.as_bytes()) || rest.starts_with(b"{{") {
            return;
        }
        // In `"Enter the password:"` the quote ends a string and starts none.
        let ends_string = |quote: Quote| {
            name_quote.is_none()
                && rest.get(quote.backslashes + 1).is_none_or(|next| b",}]:\r\n".contains(next))
        };
        match (self.quote_at(from), name_quote, rest.first()) {
            (Some(quote), ..) if ends_string(quote) => {}
            (Some(quote), ..) => self.add_named(label, self.quoted(from, quote), Form::Text),
            (None, Some(quote), Some(b'{' | b'[')) => self.nested(label, from, quote),
            (None, Some(quote), Some(b'-' | b'0'..=b'9')) => {
                self.add(self.number(from), Reason::SensitiveName, Form::Number(quote.backslashes));
            }
            (None, None, Some(_)) if is_pair => {
                let end = self.until(from, |byte| b",}\r\n\"\\".contains(&byte));
                self.add_named(label, from..from + self.bytes[from..end].trim_ascii_end().len(), Form::Text);
            }
            (None, None, Some(_)) => self.unquoted(label, name.start, from),
            _ => {}
        }
    }

    fn number(&self, from: usize) -> Range<usize> {
        from..self.until(from, |byte| !is_number_part(byte))
    }

    /// Prose such as `invalid token: expired` stays, a header line or a value with digits does not.
    fn unquoted(&mut self, name: &str, name_start: usize, from: usize) {
        let indent =
            self.bytes[..name_start].iter().rev().take_while(|byte| b" \t<>-".contains(byte)).count();
        let starts_line = self.bytes[..name_start - indent].last().is_none_or(|byte| *byte == b'\n');
        let scheme = headers::scheme_length(&self.bytes[from..]);
        let word = self.word(from + scheme);
        let ends_line = self.bytes.get(word.end).is_none_or(|byte| b"\r\n".contains(byte));
        if headers::is_cookie(name) && self.bytes[word.clone()].contains(&b'=') {
            self.add_named(name, from..self.until(from, |byte| b"\r\n\"\\".contains(&byte)), Form::Text);
        } else if (starts_line && ends_line) || looks_generated(&self.bytes[word.clone()]) {
            self.add(word, Reason::SensitiveName, Form::Text);
        } else {
            self.done = self.done.max(word.end.saturating_sub(LONGEST_NAME));
        }
    }

    /// Every string and number inside the list or map that opens at `from`.
    fn nested(&mut self, name: &str, from: usize, quote: Quote) {
        let (mut at, mut depth) = (from, 0);
        while let Some(byte) = self.bytes.get(at) {
            match (byte, self.quote_at(at)) {
                (_, Some(inner)) if inner.backslashes < quote.backslashes => break,
                (_, Some(inner)) => {
                    let value = self.quoted(at, inner);
                    at = (value.end + inner.backslashes + 1).min(self.bytes.len());
                    if self.bytes.get(self.until(at, |byte| !byte.is_ascii_whitespace())) != Some(&b':') {
                        self.add_named(name, value, Form::Nested);
                    }
                    continue;
                }
                (b'-' | b'0'..=b'9', _) => {
                    let value = self.number(at);
                    at = value.end;
                    self.add(value, Reason::SensitiveName, Form::Number(quote.backslashes));
                    continue;
                }
                (b'{' | b'[', _) => depth += 1,
                (b'}' | b']', _) if depth == 1 => break,
                (b'}' | b']', _) => depth -= 1,
                _ => {}
            }
            at += 1;
        }
        self.done = self.done.max(at);
    }

    /// The password of `scheme://user:password@host`, or the token of `scheme://token@host`.
    fn url_password(&mut self, from: usize) {
        let ends_url = |byte: u8| byte.is_ascii_whitespace() || b"\"\\<>".contains(&byte);
        let mut end = self.until(from, |byte| ends_url(byte) || b"/?#".contains(&byte));
        let authority = &self.bytes[from..end];
        if authority.starts_with(b"[") {
            return;
        }
        let colon = memchr::memchr(b':', authority).map(|colon| from + colon);
        // What is no port is a password that has a `/`, `?` or `#` in it.
        if let Some(colon) = colon
            && !authority.contains(&b'@')
            && !matches!(self.bytes.get(colon + 1), Some(b'{' | b'$'))
            && !self.bytes[colon + 1..end].iter().all(|byte| b"0123456789,.;:)'`".contains(byte))
        {
            end +=
                self.bytes[end..].iter().take(LONGEST_PASSWORD).take_while(|byte| !ends_url(**byte)).count();
        }
        let Some(at_sign) = memchr::memrchr(b'@', &self.bytes[from..end]).map(|at| from + at) else { return };
        match colon {
            Some(colon) if colon + 1 < at_sign => {
                self.add(colon + 1..at_sign, Reason::QueryCredential, Form::Text)
            }
            _ if at_sign - from >= LONG_QUERY_VALUE => {
                self.add(from..at_sign, Reason::QueryCredential, Form::Text)
            }
            _ => {}
        }
    }

    /// A JSON Web Token is a credential under any name.
    fn web_tokens(&mut self) {
        static START: LazyLock<Finder> = LazyLock::new(|| Finder::new("eyJ"));
        let mut from = 0;
        while let Some(start) = START.find(&self.bytes[from..]).map(|offset| from + offset) {
            from = self.until(start, |byte| !byte.is_ascii_alphanumeric() && !b"-_.".contains(&byte));
            let token = self.text[start..from].trim_end_matches('.');
            if token.len() >= 24 && (token.contains(".eyJ") || token.matches('.').count() >= 2) {
                self.add(start..start + token.len(), Reason::Jwt, Form::Text);
            }
        }
    }
}

pub(crate) fn is_number_part(byte: u8) -> bool {
    byte.is_ascii_digit() || b"-+.eE".contains(&byte)
}

/// Whether the value is unlikely to be an ordinary word.
pub(crate) fn looks_generated(value: &[u8]) -> bool {
    !value.contains(&b' ')
        && (value.len() >= 16 || (value.len() >= 7 && value.iter().any(u8::is_ascii_digit)))
}
