//! Searching for known secret values.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use memchr::memmem::{self, Finder};

use crate::escapes;

/// A secret shorter than this would match ordinary text, and is not searched for.
const SHORTEST: usize = 3;
/// A secret shorter than this matches only as a whole word.
const WHOLE_WORD_BELOW: usize = 7;
/// This much of a secret's start is masked where an ellipsis shows that the rest was cut off.
const SHORTEST_START: usize = 6;
/// Up to this many forms, one search each is quicker than building an automaton.
const FEW: usize = 16;

/// A set of secrets, each in all the forms that it is searched in.
pub(crate) struct Needles {
    /// Sorted.
    forms: Vec<Vec<u8>>,
    automaton: Option<AhoCorasick>,
    shortest: usize,
    longest: usize,
}

impl Needles {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut forms = Vec::new();
        for secret in secrets.into_iter().map(str::trim) {
            if secret.len() >= SHORTEST && !matches!(secret, "true" | "false" | "null") {
                add_forms(secret.as_bytes(), &mut forms);
            }
        }
        forms.sort_unstable();
        forms.dedup();
        let shortest = forms.iter().map(Vec::len).min()?;
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&forms).ok();
        let automaton = (forms.len() > FEW).then(build).flatten();
        let longest = forms.iter().map(Vec::len).max()?;
        Some(Self { forms, automaton, shortest, longest })
    }

    pub fn fit_in(&self, text: &[u8]) -> bool {
        text.len() >= self.shortest.min(SHORTEST_START + "...".len())
    }

    pub fn find(&self, text: &[u8], hits: &mut Vec<Range<usize>>) {
        self.find_whole(text, hits);
        self.find_cut(text, hits);
    }

    /// Libraries and servers shorten values for their messages before we get to see them.
    fn find_cut(&self, text: &[u8], hits: &mut Vec<Range<usize>>) {
        static ELLIPSES: LazyLock<[Finder; 2]> = LazyLock::new(|| ["…", "..."].map(Finder::new));
        for ellipsis in &*ELLIPSES {
            let mut previous = 0;
            for end in ellipsis.find_iter(text) {
                let first = previous.max(end.saturating_sub(self.longest));
                let mut starts = first..(end + 1).saturating_sub(SHORTEST_START);
                hits.extend(starts.find(|start| self.has_start(&text[*start..end])).map(|start| start..end));
                previous = end;
            }
        }
    }

    fn has_start(&self, start: &[u8]) -> bool {
        let next = self.forms.get(self.forms.partition_point(|form| form[..] < *start));
        next.is_some_and(|form| form.starts_with(start)) && !start.ends_with(b"://")
    }

    fn find_whole(&self, text: &[u8], hits: &mut Vec<Range<usize>>) {
        let Some(automaton) = &self.automaton else {
            for form in self.forms.iter().filter(|form| form.len() <= text.len()) {
                let mut from = 0;
                while let Some(at) = memmem::find(&text[from..], form) {
                    from = note(text, from + at..from + at + form.len(), hits);
                }
            }
            return;
        };
        let mut from = 0;
        while let Some(hit) = automaton.find(&text[from..]) {
            from = note(text, from + hit.start()..from + hit.end(), hits);
        }
    }
}

/// Keeps the hit if it counts, and says where to search on.
fn note(text: &[u8], hit: Range<usize>, hits: &mut Vec<Range<usize>>) -> usize {
    let is_digits = text[hit.clone()].iter().all(u8::is_ascii_digit);
    let joins = |neighbour: Option<&u8>, beyond: Option<&u8>| match neighbour {
        // Digits inside a price, an address or a time are not a secret PIN.
        Some(b'.' | b':' | b'-') => is_digits && beyond.is_some_and(u8::is_ascii_digit),
        other => other.is_some_and(u8::is_ascii_alphanumeric),
    };
    let (mut before, mut after) = (text[..hit.start].iter().rev(), text[hit.end..].iter());
    if hit.len() < WHOLE_WORD_BELOW
        && (joins(before.next(), before.next()) || joins(after.next(), after.next()))
    {
        return hit.start + 1;
    }
    let end = hit.end;
    hits.push(hit);
    end
}

/// Escapes are undone in the searched text, so they need no forms of their own.
fn add_forms(secret: &[u8], forms: &mut Vec<Vec<u8>>) {
    let plain = escapes::plain(secret);
    for spelling in [Some(secret), Some(&*plain).filter(|plain| *plain != secret)].into_iter().flatten() {
        if spelling.contains(&b' ') {
            forms.push(spelling.iter().map(|byte| if *byte == b' ' { b'+' } else { *byte }).collect());
        }
        if spelling.len() >= SHORTEST {
            forms.push(spelling.to_vec());
        }
    }
    // In base64 the characters that depend on the secret alone differ with its offset modulo 3.
    let padded = [&[0, 0], secret].concat();
    for offset in 0..3 {
        let mut core = STANDARD_NO_PAD.encode(&padded[2 - offset..]).into_bytes();
        core.truncate((offset + secret.len()) * 8 / 6);
        core.drain(..(offset * 8).div_ceil(6));
        if core.len() < WHOLE_WORD_BELOW {
            continue;
        }
        if memchr::memchr2(b'+', b'/', &core).is_some() {
            let url_safe = |byte: &u8| match byte {
                b'+' => b'-',
                b'/' => b'_',
                other => *other,
            };
            forms.push(core.iter().map(url_safe).collect());
        }
        forms.push(core);
    }
}
