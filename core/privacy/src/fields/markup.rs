//! Secrets in XML: the text of an element that has a sensitive name.

use memchr::memmem;

use super::{LONGEST_NAME, Scan};
use crate::mask::{Form, Reason};
use crate::names::is_name_part;

const LONGEST_TAG: usize = 1024;
const CDATA: &[u8] = b"<![CDATA[";

impl Scan<'_> {
    /// `<Password>value</Password>`, with or without a namespace prefix.
    pub(super) fn element(&mut self, name_start: usize, from: usize) {
        let is_prefix = |byte: &&u8| is_name_part(**byte) || **byte == b':';
        let mut before = self.bytes[..name_start].iter().rev().take(LONGEST_NAME).skip_while(is_prefix);
        if before.next() == Some(&b'<') {
            self.element_text(from);
        }
    }

    /// `<Password Type="text">value</Password>` and `<Password value="value"/>`, whose `>` is at `end`.
    pub(super) fn element_with_attributes(&mut self, end: usize) {
        let reach = end.saturating_sub(LONGEST_TAG);
        let start = memchr::memrchr2(b'<', b'>', &self.bytes[reach..end]).map(|at| reach + at);
        let Some(start) = start.filter(|start| self.bytes[*start] == b'<') else { return };
        let name_end = self.until(start + 1, |byte| !is_name_part(byte) && byte != b':');
        if !self.names.has(&self.bytes[start + 1..name_end]) {
            return;
        }
        if let Some(at) = memmem::find(&self.bytes[start..end], b" value=") {
            self.assigned(start + at + 1, start + at + " value=".len());
        }
        if self.bytes[end - 1] != b'/' {
            self.element_text(end + 1);
        }
    }

    pub(super) fn element_text(&mut self, from: usize) {
        let end = self.until(from, |byte| byte == b'<');
        let (text, rest) = (&self.bytes[from..end], &self.bytes[end..]);
        if let Some(data) = rest.strip_prefix(CDATA) {
            let start = end + CDATA.len();
            let length = memmem::find(data, b"]]>").unwrap_or(data.len());
            return self.add(start..start + length, Reason::SensitiveName, Form::Text);
        }
        // Without an end tag this is prose, such as `pass --key <token> to sign in`.
        if (rest.starts_with(b"</") || rest.starts_with(b"<\\/")) && !text.trim_ascii().is_empty() {
            let start = end - text.trim_ascii_start().len();
            self.add(start..start + text.trim_ascii().len(), Reason::SensitiveName, Form::Text);
        }
        self.done = self.done.max(end);
    }
}
