//! Undoes percent, backslash and HTML escapes, so that one search finds a secret whichever
//! characters an encoder chose to escape.

use std::borrow::Cow;
use std::ops::Range;

/// How many layers of escapes are undone, as in a URL inside JSON inside JSON.
pub(crate) const LAYERS: usize = 3;

pub(crate) struct Unescaped {
    pub bytes: Vec<u8>,
    /// Where each escape ends: in `bytes`, and in the source.
    ends: Vec<(usize, usize)>,
}

impl Unescaped {
    /// Undoes one layer. `None` when there is nothing to undo.
    pub fn of(source: &[u8]) -> Option<Self> {
        let mut unescaped = Self { bytes: Vec::new(), ends: Vec::new() };
        let mut copied = 0;
        for at in memchr::memchr3_iter(b'%', b'\\', b'&', source) {
            if at < copied {
                continue;
            }
            let Some((piece, length)) = escape(&source[at..]) else { continue };
            if copied == 0 {
                unescaped.bytes.reserve(source.len());
            }
            unescaped.bytes.extend_from_slice(&source[copied..at]);
            match piece {
                Piece::Byte(byte) => unescaped.bytes.push(byte),
                Piece::Char(c) => unescaped.bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
            copied = at + length;
            unescaped.ends.push((unescaped.bytes.len(), copied));
        }
        (copied > 0).then(|| {
            unescaped.bytes.extend_from_slice(&source[copied..]);
            unescaped
        })
    }

    pub fn source_range(&self, range: &Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let passed = self.ends.partition_point(|(end, _)| *end <= at);
            let (end, source_end) = passed.checked_sub(1).map_or((0, 0), |last| self.ends[last]);
            source_end + (at - end)
        };
        place(range.start)..place(range.end)
    }
}

/// The text with every layer undone.
pub(crate) fn plain(text: &[u8]) -> Cow<'_, [u8]> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..LAYERS {
        let Some(unescaped) = Unescaped::of(&text) else { break };
        text = Cow::Owned(unescaped.bytes);
    }
    text
}

/// The stretches of `text` that hide a `:`, `=`, `>` or quotation mark behind an escape.
pub(crate) fn runs_with_separators(text: &[u8]) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for at in memchr::memchr3_iter(b'%', b'\\', b'&', text) {
        let done = runs.last().map_or(0, |run| run.end);
        let is_separator = match escape(&text[at..]) {
            Some((Piece::Byte(byte), 3)) => b":=>".contains(&byte),
            Some((Piece::Char(letter), _)) => matches!(letter, '=' | '>' | '"'),
            _ => false,
        };
        if at < done || !is_separator {
            continue;
        }
        let edges: &[u8] = if text[at] == b'%' { b"\"<>\n &\\" } else { b"\"<>\n" };
        let is_inside = |byte: &&u8| !edges.contains(byte);
        let start = at - text[done..at].iter().rev().take_while(is_inside).count();
        let end = at + text[at..].iter().take_while(is_inside).count();
        // These escape the quotation mark that ends the run.
        let backslashes = text[at..end].iter().rev().take_while(|byte| **byte == b'\\').count();
        runs.push(start..end - backslashes);
    }
    runs
}

enum Piece {
    Byte(u8),
    Char(char),
}

fn escape(text: &[u8]) -> Option<(Piece, usize)> {
    let byte = |byte| Some((Piece::Byte(byte), 2));
    match text {
        [b'%', rest @ ..] => Some((Piece::Byte(number(rest.get(..2)?, 16)? as u8), 3)),
        [b'\\', b'n', ..] => byte(b'\n'),
        [b'\\', b'r', ..] => byte(b'\r'),
        [b'\\', b't', ..] => byte(b'\t'),
        [b'\\', same @ (b'"' | b'\'' | b'/' | b'\\'), ..] => byte(*same),
        [b'\\', b'u', ..] => {
            let unit = |at: usize| Some(number(text.get(at..at + 6)?.strip_prefix(b"\\u")?, 16)? as u16);
            let c = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?.ok()?;
            Some((Piece::Char(c), c.len_utf16() * 6))
        }
        [b'&', rest @ ..] => {
            let name = &rest[..rest.iter().take(9).position(|byte| *byte == b';')?];
            let c = match name {
                b"amp" => '&',
                b"lt" => '<',
                b"gt" => '>',
                b"quot" => '"',
                b"apos" => '\'',
                [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
                [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
                _ => return None,
            };
            Some((Piece::Char(c), name.len() + 2))
        }
        _ => None,
    }
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    digits.iter().try_fold(0, |sum, digit| Some(sum * radix + char::from(*digit).to_digit(radix)?))
}
