//! Credentials that give themselves away by their shape, under any name.

use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use regex::bytes::Regex;

use crate::fields::looks_generated;
use crate::mask::{Reason, Span};

/// Each alternative starts with a literal, which lets the search skip ordinary text.
const SHAPES: &str = r"(?x-u)
    -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*----- [^-\x22]* (?:-[^-\x22]+)* (?:-----END\ [A-Z\ ]*-----)?
  | (?:Bearer|bearer|BEARER|Basic|basic|BASIC)[\ +] [\w.~+/-]{6,}=*
  | sk-[\w-]{20,}
  | [sr]k_(?:live|test)_\w{10,} | whsec_\w{20,}
  | (?:AKIA|ASIA)[0-9A-Z]{16}
  | AIza[\w-]{30,} | ya29\.[\w.-]{20,}
  | gh[pousr]_\w{20,} | github_pat_\w{20,}
  | xox[abeprs]-[\w-]{10,}
  | glpat-[\w.-]{20,}
  | npm_[0-9A-Za-z]{30,}
  | hf_[0-9A-Za-z]{30,}";

/// Whether a whole value starts as a vendor's key does. Unlike [`find`], this is quick enough for every result.
pub(crate) fn is_vendor_key(value: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "sk-",
        "sk_live_",
        "sk_test_",
        "rk_live_",
        "whsec_",
        "AIza",
        "ya29.",
        "ghp_",
        "gho_",
        "ghs_",
        "ghu_",
        "github_pat_",
        "xoxb-",
        "xoxp-",
        "glpat-",
        "npm_",
        "hf_",
    ];
    let is_private_key = || value.starts_with("-----BEGIN") && value.contains("PRIVATE KEY");
    let is_random = || {
        !value.contains(' ') && value.bytes().any(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
    };
    value.len() >= 20
        && (is_private_key() || (PREFIXES.iter().any(|start| value.starts_with(start)) && is_random()))
}

pub(crate) fn find(text: &[u8], spans: &mut Vec<Span>) {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(SHAPES).expect("the pattern is valid"));
    for hit in PATTERN.find_iter(text) {
        let found = hit.as_bytes();
        let scheme = [&b"bearer"[..], b"basic"]
            .into_iter()
            .find(|name| found[..name.len()].eq_ignore_ascii_case(name));
        if found.starts_with(b"-") {
            spans.push(Span::text(hit.range(), Reason::PrivateKey));
        } else if let Some(scheme) = scheme {
            let value = &found[scheme.len() + 1..];
            let is_pair = || STANDARD.decode(value).is_ok_and(|pair| pair.contains(&b':') && pair.is_ascii());
            if looks_generated(value) || is_pair() {
                spans.push(Span::text(hit.end() - value.len()..hit.end(), Reason::Bearer));
            }
        // The `sk-` of `task-list-of-the-week-2024` starts no key.
        } else if !(found.starts_with(b"sk-")
            && text[..hit.start()].last().is_some_and(u8::is_ascii_alphabetic))
        {
            spans.push(Span::text(hit.range(), Reason::ApiKey));
        }
    }
}
