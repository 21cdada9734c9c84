//! Stack traces, and the messages of other test frameworks.

use std::sync::LazyLock;

use regex::Regex;
use testpion_format::result::TestResult;

use super::Said;
use crate::values::regex;

pub(super) fn is_frame(line: &str) -> bool {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"^(at \S+.*[(:]|File ".*", line \d|#\d+ \S|from \S+:\d+|\S+\.(rb|go|exs?|php):\d+(:in| \+0x|$)|\.\.\. \d+ more)"#,
        )
    });
    FRAME.is_match(line)
}

/// An ingested result has no exchange, so its message is all that is known of the answer.
pub(super) fn said(result: &TestResult) -> Said {
    let message = result.problem().unwrap_or_default();
    Said::from_text(received_status(&message), &message)
}

/// The error status that a test got in place of a usual one, in the wording of the common assertion libraries.
fn received_status(message: &str) -> Option<u16> {
    static FORMS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r"assert (?<got>\d{3}) == (?<want>\d{3})\b",
            r"expected (?<got>\d{3}) to (?:be|equal|deeply equal) (?<want>\d{3})\b",
            r"(?s)expected:? +<?(?<want>\d{3})\b.{0,40}?(?:received|actual|got|but was) *:? *<?(?<got>\d{3})\b",
            r"\b(?<got>\d{3}),? want (?<want>\d{3})\b",
            r"\b(?<got>\d{3}) != (?<want>\d{3})\b",
        ]
        .map(|pattern| regex(&format!("(?i){pattern}")))
    });
    let found = FORMS.iter().find_map(|form| form.captures(message))?;
    let (received, expected): (u16, u16) = (found["got"].parse().ok()?, found["want"].parse().ok()?);
    let is_error = match expected {
        200..=204 => (400..600).contains(&received),
        400..=404 | 409 | 422 => received == 429 || (500..600).contains(&received),
        _ => false,
    };
    is_error.then_some(received)
}
