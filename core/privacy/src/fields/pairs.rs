//! Secrets whose name is itself a value: `{ key: password, value: x }`, `<add key="Password" value="x"/>`
//! and the parts of a multipart body.

use memchr::memmem;

use super::{LONGEST_NAME, Scan};
use crate::mask::{Form, Reason};
use crate::names::is_name_part;

/// How far after its name a pair's value may start.
const REACH: usize = 200;

impl Scan<'_> {
    /// `from` follows `name` or `key` and its `separator`.
    pub(super) fn pair(&mut self, separator: u8, from: usize) {
        let from = self.until(from, |byte| byte != b' ');
        let start = self.quote_at(from).map_or(from, |quote| from + quote.backslashes + 1);
        let end = start
            + self.bytes[start..].iter().take(LONGEST_NAME).take_while(|byte| is_name_part(**byte)).count();
        let after = &self.bytes[end..self.bytes.len().min(end + REACH)];
        if !after.first().is_some_and(|byte| b"\"'\\,<\r\n".contains(byte))
            || !self.names.has(&self.bytes[start..end])
        {
            return;
        }
        if separator == b'=' && (after.starts_with(b"\"\r\n") || after.starts_with(b"\"; filename")) {
            return self.multipart_value(end, after);
        }
        let mut tags = 0;
        for (offset, byte) in after.iter().enumerate() {
            let at = end + offset;
            tags += usize::from(*byte == b'>');
            match byte {
                b'>' if separator == b'=' && self.bytes[at - 1] != b'/' => return self.element_text(at + 1),
                b'>' if separator != b'>' || tags > 1 => return,
                b'{' | b'}' | b'&' => return,
                b'-' if after[offset..].starts_with(b"- ") => return,
                _ => {}
            }
            let word = [&b"value"[..], b"Value", b"content"]
                .into_iter()
                .find(|word| after[offset..].starts_with(word));
            let (Some(word), false) = (word, is_name_part(self.bytes[at - 1])) else { continue };
            let next = self.until(at + word.len(), |byte| !b"\"'\\ ".contains(&byte));
            if self.bytes.get(next) == Some(&separator) {
                return match separator {
                    b':' => self.labelled(start..end, at..at + word.len(), next + 1),
                    b'=' => self.assigned(at, next + 1),
                    _ => self.element_text(next + 1),
                };
            }
        }
    }

    /// What follows the empty line in `head`, which starts at `from`.
    fn multipart_value(&mut self, from: usize, head: &[u8]) {
        let Some(start) = memmem::find(head, b"\r\n\r\n").map(|at| from + at + 4) else { return };
        let rest = &self.bytes[start..];
        let length = memmem::find(rest, b"\r\n--").unwrap_or(rest.len());
        self.add(start..start + length, Reason::SensitiveName, Form::Text);
    }
}
