//! Commands for cmd.exe. Chrome and Firefox have each quoted them in several ways, some of which cmd.exe
//! itself misreads, so this reads what the browser meant.

use testpion_format::Result;

use super::never_closed;

pub fn is_its_own(command: &str) -> bool {
    if command.contains(" ^\"") || command.contains(" ^\n") {
        return true;
    }
    let first_quote = command.chars().find(|letter| "'\"".contains(*letter));
    if first_quote == Some('\'') || command.contains(" \\\n") {
        return false;
    }
    // `""` within a word is a quotation mark there, and `"%"` keeps a variable from being expanded.
    let doubles_quotes = command.contains(" \"\"\"")
        || command.match_indices("\"\"").any(|(at, _)| !command[..at].ends_with([' ', '\\', '=', ':', '"']));
    let has_single_quotes = command.contains(" '") || command.contains(" $'");
    let is_exe = command.get(..8).is_some_and(|program| program.eq_ignore_ascii_case("curl.exe"));
    escapes_with_carets(command)
        || (!has_single_quotes && (is_exe || doubles_quotes || command.contains("\"%\"")))
}

/// Whether every odd character has a caret before it, inside quotes too, as Chrome writes them.
fn escapes_with_carets(command: &str) -> bool {
    let mut odd =
        command.match_indices(['{', '}', '[', ']', '@', '!', '#', '<', '>', '|', '%', '$', '\\']).peekable();
    odd.peek().is_some() && odd.all(|(at, _)| command[..at].ends_with('^') || command[..at].ends_with("^\\"))
}

pub fn split(command: &str) -> Result<Vec<String>> {
    let carets_in_quotes = command.contains(" ^\"") || escapes_with_carets(command);
    let plain = without_carets(command, carets_in_quotes);
    let mut letters = plain.chars().peekable();
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<String>, false);
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => word
                .get_or_insert_default()
                .push(letters.next_if(|next| "\\\"$`".contains(*next)).unwrap_or('\\')),
            '"' if quoted && letters.next_if_eq(&'"').is_some() => word.get_or_insert_default().push('"'),
            '"' => {
                quoted = !quoted;
                word.get_or_insert_default();
            }
            KEPT_LINE_BREAK => word.get_or_insert_default().push('\n'),
            '&' | '|' | '>' if !quoted && word.is_none() => break,
            space if space.is_whitespace() && !quoted => words.extend(word.take()),
            other => word.get_or_insert_default().push(other),
        }
    }
    if quoted {
        return Err(never_closed('"'));
    }
    words.extend(word);
    // cmd.exe cannot write the line ends of a multipart body.
    for body in
        words.iter_mut().filter(|word| word.starts_with("--") && word.contains("\nContent-Disposition"))
    {
        *body = body.replace('\n', "\r\n");
    }
    Ok(words)
}

/// Stands for a line break that is part of a word, between the two passes.
const KEPT_LINE_BREAK: char = '\0';

fn without_carets(command: &str, also_in_quotes: bool) -> String {
    let mut letters = command.chars().peekable();
    let (mut plain, mut quoted) = (String::new(), false);
    // The first browsers wrote each line break once after the caret. Later ones write it twice.
    let written_for_each = if command.contains("\"^\n\"") { 1 } else { 2 };
    while let Some(letter) = letters.next() {
        if letter != '^' || (quoted && !also_in_quotes) {
            quoted ^= letter == '"' && !plain.ends_with('\\');
            plain.push(letter);
            continue;
        }
        match std::iter::from_fn(|| letters.next_if_eq(&'\n')).count() {
            0 => plain.extend(letters.next()),
            1 if plain.ends_with(' ') => {}
            breaks => plain.extend(std::iter::repeat_n(KEPT_LINE_BREAK, breaks.div_ceil(written_for_each))),
        }
    }
    plain
}
