//! The engine words its hints for every front end. The window shows what holds here, and no flag or command.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::without_backticks;

/// Advice that the window can follow in a way of its own.
const IN_THE_WINDOW: [(&str, &str); 10] = [
    ("add --allow-production, or", "allow it when you are asked, or add"),
    ("Pass --allow-production to run it anyway", "Allow it when you are asked"),
    ("Give it with --base-url", "Type it in"),
    ("with --allow-path or under", "under"),
    ("up to --max-vus", "up to “Most users”"),
    ("in settings.clientCert or with --ssl-client-passphrase", "in the request's settings"),
    ("run it without --data", "run it without a data file"),
    ("A run with --save-baseline makes one", "Saving a run as a baseline makes one"),
    ("or ask to replace it (--force)", "or replace it"),
    ("`testpion flow import` makes flows of it", "“Import Arazzo…” in the palette makes flows of it"),
];

static TERMINAL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(^|[ (`])--[a-z]|`testpion |(^| )-[a-z]\b").ok());

static RUN_ID: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)\b(the )?run run-[0-9a-f]{11}[0-9a-z]{3}\b").ok());

/// An error's message, in which a run is the one that the user has before them.
pub fn fault(error: &testpion_format::Error) -> String {
    let message = error.to_string();
    let Some(pattern) = &*RUN_ID else { return message };
    pattern
        .replace_all(&message.replace("there is no run run-", "there is no record of run run-"), "this run")
        .into_owned()
}

fn needs_a_terminal(words: &str) -> bool {
    TERMINAL.as_ref().is_some_and(|pattern| pattern.is_match(words))
}

/// A hint or a note of the engine as the window says it. Empty if only a terminal could follow it.
pub fn advice(hint: &str) -> String {
    let mut hint = hint.to_owned();
    for (terminal, window) in IN_THE_WINDOW {
        hint = hint.replace(terminal, window);
    }
    if !needs_a_terminal(&hint) {
        return without_backticks(&hint);
    }
    let sentences = hint.split_inclusive(". ").filter_map(|sentence| {
        let clauses = sentence.trim_end().trim_end_matches('.').split("; ").filter_map(choices_left);
        let sentence = clauses.collect::<Vec<_>>().join("; ");
        (!sentence.is_empty()).then(|| sentence + ".")
    });
    without_backticks(&sentences.collect::<Vec<_>>().join(" "))
}

/// "Do a or b, or c" without the choices that need a terminal. The later ones lean on the first, and go with it.
fn choices_left(clause: &str) -> Option<String> {
    let left = |choices: &str, joint: &str, rest: &dyn Fn(&str) -> Option<String>| {
        let mut choices = choices.split(joint).map(rest);
        let first = choices.next()??;
        Some(choices.flatten().fold(first, |all, next| format!("{all}{joint}{next}")))
    };
    let whole = |choice: &str| (!needs_a_terminal(choice)).then(|| choice.to_owned());
    left(clause, ", or ", &|choice| left(choice, " or ", &whole))
}

#[cfg(test)]
mod tests {
    use super::{advice, fault};

    #[test]
    fn a_run_is_not_named_by_its_id() {
        let error = testpion_format::Error::not_found("the run run-1a2d6f333f2cz0 has no step of a.yaml");
        assert_eq!(fault(&error), "this run has no step of a.yaml");
    }

    #[test]
    fn only_what_the_window_can_do_is_left() {
        for (hint, shown) in [
            (
                "Add it in AI Lab or with `testpion ai setup --key-stdin`, or set KEY.",
                "Add it in AI Lab, or set KEY.",
            ),
            (
                "Proposals are kept for a day; `testpion ai proposals` lists them.",
                "Proposals are kept for a day.",
            ),
            (
                "A probe needs credentials. One that writes needs --include-write.",
                "A probe needs credentials.",
            ),
            ("Name a workspace with --workspace, or make one.", ""),
            (
                "raise `wait`, or use a PEM file with -----BEGIN",
                "raise “wait”, or use a PEM file with -----BEGIN",
            ),
        ] {
            assert_eq!(advice(hint), shown);
        }
    }
}
