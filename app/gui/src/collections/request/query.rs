//! The URL's query and the Params table, as two views of one thing.
//!
//! A request keeps a query in two places: in `url`, sent as written, and in `params`, encoded when sent.
//! Both views show the two together. A piece moves to `params` only if it is sent the same from there,
//! so an edit never changes the bytes of what it did not touch.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use testpion_format::step::http::HttpRequest;
use testpion_format::template;
use testpion_format::workspace::KeyValue;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// An address in its parts. The fragment keeps its `#`.
struct Address<'a> {
    base: &'a str,
    pieces: Vec<&'a str>,
    fragment: &'a str,
}

impl<'a> Address<'a> {
    fn read(url: &'a str) -> Self {
        let (rest, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
        match rest.split_once('?') {
            Some((base, query)) => Self { base, pieces: query.split('&').collect(), fragment },
            None => Self { base: rest, pieces: Vec::new(), fragment },
        }
    }

    fn write(&self) -> String {
        let mark = if self.pieces.is_empty() { "" } else { "?" };
        format!("{}{mark}{}{}", self.base, self.pieces.join("&"), self.fragment)
    }
}

/// As it is sent, except that `{{variables}}` stay.
fn encode(text: &str) -> String {
    let (mut encoded, mut rest) = (String::new(), text);
    while let Some(letter) = rest.chars().next() {
        let placeholder = template::placeholder_at(rest);
        let (piece, after) = rest.split_at(placeholder.map_or(letter.len_utf8(), |(_, length)| length));
        match placeholder {
            Some(_) => encoded.push_str(piece),
            None => encoded.extend(utf8_percent_encode(piece, RESERVED)),
        }
        rest = after;
    }
    encoded
}

fn encodes(request: &HttpRequest) -> bool {
    request.settings.encode_url != Some(false)
}

fn piece_of(pair: &KeyValue, encodes: bool) -> String {
    if encodes {
        format!("{}={}", encode(&pair.key), encode(&pair.value))
    } else {
        format!("{}={}", pair.key, pair.value)
    }
}

fn pair_of(piece: &str, encodes: bool) -> KeyValue {
    let (key, value) = piece.split_once('=').unwrap_or((piece, ""));
    let [key, value] = [key, value].map(|text| {
        // In a query, servers read a plus as a space.
        let decoded = percent_decode_str(&text.replace('+', " ")).decode_utf8().map(Cow::into_owned);
        if encodes && let Ok(decoded) = decoded { decoded } else { text.to_owned() }
    });
    KeyValue::new(key, value)
}

/// The address with every parameter that is switched on.
pub fn url(request: &HttpRequest) -> String {
    let added: Vec<_> = request.params.enabled().map(|pair| piece_of(pair, encodes(request))).collect();
    let mut address = Address::read(&request.url);
    address.pieces.extend(added.iter().map(String::as_str));
    address.write()
}

/// Parameters that are switched off stay in their places, and one that keeps its name keeps its description.
pub fn set_url(request: &mut HttpRequest, typed: &str) {
    let (mut address, encodes) = (Address::read(typed), encodes(request));
    let is_sent_alike =
        |piece: &&str| !piece.starts_with('=') && piece_of(&pair_of(piece, encodes), encodes) == *piece;
    let as_written =
        address.pieces.iter().rposition(|piece| !is_sent_alike(piece)).map_or(0, |last| last + 1);
    let old = std::mem::take(&mut request.params.0);
    let mut moved = address.pieces.split_off(as_written).into_iter().map(|piece| {
        let pair = pair_of(piece, encodes);
        let other = old.iter().find(|old| old.key == pair.key).map(|old| old.other.clone());
        KeyValue { other: other.unwrap_or_default(), ..pair }
    });
    for pair in &old {
        let is_in_url = pair.enabled && !pair.key.is_empty();
        request.params.extend(if is_in_url { moved.next() } else { Some(pair.clone()) });
    }
    request.params.extend(moved);
    request.url = address.write();
}

pub fn rows(request: &HttpRequest) -> Vec<KeyValue> {
    let written = Address::read(&request.url).pieces.into_iter().filter(|piece| !piece.is_empty());
    written.map(|piece| pair_of(piece, encodes(request))).chain(request.params.iter().cloned()).collect()
}

/// What the URL has as written stays there, up to the first row that was changed.
pub fn set_rows(request: &mut HttpRequest, mut rows: Vec<KeyValue>) {
    let mut address = Address::read(&request.url);
    address.pieces.retain(|piece| !piece.is_empty());
    let same = address
        .pieces
        .iter()
        .zip(&rows)
        .take_while(|(piece, row)| pair_of(piece, encodes(request)) == **row)
        .count();
    address.pieces.truncate(same);
    request.url = address.write();
    request.params.0 = rows.split_off(same);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_url_shows_exactly_what_was_typed_after_every_letter() {
        for whole in ["{{base}}/a?q=a%20b&tags=x,y&flag&n={{n}}&=1&e=%3d&p=1+1&z=%E9#top", "/a?a=1&a=2&&b=é"]
        {
            let mut request = HttpRequest::default();
            for typed in whole.char_indices().map(|(at, letter)| &whole[..at + letter.len_utf8()]) {
                set_url(&mut request, typed);
                assert_eq!(url(&request), typed);
            }
        }
    }

    #[test]
    fn each_view_follows_the_other_and_keeps_what_it_cannot_show() {
        let mut request = HttpRequest { url: "/a?ids=1,2".into(), ..HttpRequest::default() };
        let mut table = rows(&request);
        table.extend([
            KeyValue { enabled: false, ..KeyValue::new("off", "1") },
            KeyValue::new("q", "a+b {{c}}"),
        ]);
        set_rows(&mut request, table);
        assert_eq!(url(&request), "/a?ids=1,2&q=a%2Bb%20{{c}}");
        set_url(&mut request, "/a?ids=1,2&q=x%26y&page=2");
        let shown: Vec<_> =
            rows(&request).into_iter().map(|row| format!("{}={}", row.key, row.value)).collect();
        assert_eq!(shown, ["ids=1,2", "off=1", "q=x&y", "page=2"]);
    }
}
