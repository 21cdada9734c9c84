//! Regular expressions as JavaScript writes them.

use std::borrow::Cow;
use std::sync::Arc;

use testpion_format::{Error, Result};

use crate::memo::Memo;

#[derive(Debug)]
pub struct Pattern(fancy_regex::Regex);

impl Pattern {
    /// Fails when matching would backtrack more than a million times.
    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.0.is_match(text).map_err(too_costly)
    }

    pub(crate) fn is_match_in_any(&self, texts: &[Cow<str>]) -> Result<bool> {
        for text in texts {
            if self.is_match(text)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The first group of the first match, or the match itself when the pattern has no group.
    pub fn part_of<'a>(&self, text: &'a str) -> Result<Option<&'a str>> {
        let found = self.0.captures(text).map_err(too_costly)?;
        Ok(found.and_then(|found| found.get(1).or(found.get(0))).map(|part| part.as_str()))
    }
}

fn too_costly(error: fancy_regex::Error) -> Error {
    Error::limit(format!("the pattern is too costly for this text: {error}"))
}

pub fn regex(pattern: &str, flags: &str) -> Result<Arc<Pattern>> {
    static COMPILED: Memo<Pattern> = Memo::new();
    COMPILED.get(&format!("{flags}/{pattern}"), || {
        if let Some(flag) = flags.chars().find(|flag| !"imsgu".contains(*flag)) {
            return Err(Error::parse(format!("`{flag}` is not a pattern flag")).hint("use i, m or s"));
        }
        let modes: String =
            flags.chars().filter(|flag| "ims".contains(*flag)).map(|flag| format!("(?{flag})")).collect();
        // With `R`, a carriage return ends a line too.
        let compiled = fancy_regex::Regex::new(&format!("(?R){modes}{}", translated(pattern)));
        compiled.map(Pattern).map_err(|error| Error::parse(format!("the pattern is not valid: {error}")))
    })
}

/// Rewrites what the two dialects read differently: JavaScript's `\d` and `\w` are ASCII only, and
/// its classes do not nest.
fn translated(pattern: &str) -> String {
    let mut out = String::with_capacity(pattern.len());
    let mut in_class = false;
    let mut rest = pattern.chars();
    while let Some(character) = rest.next() {
        match character {
            '\\' => match rest.next() {
                Some('d') => out.push_str("[0-9]"),
                Some('D') => out.push_str("[^0-9]"),
                Some('w') => out.push_str("[0-9A-Za-z_]"),
                Some('W') => out.push_str("[^0-9A-Za-z_]"),
                Some(plain @ ('<' | '>' | '/')) => out.push(plain),
                other => out.extend(std::iter::once('\\').chain(other)),
            },
            '[' if !in_class && rest.as_str().starts_with("^]") => {
                rest.nth(1);
                out.push_str(r"[\s\S]");
            }
            '[' | '&' | '~' if in_class => out.extend(['\\', character]),
            _ => {
                in_class = character == '[' || (in_class && character != ']');
                out.push(character);
            }
        }
    }
    out
}
