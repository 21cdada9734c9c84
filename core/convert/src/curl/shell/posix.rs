//! Commands for bash and its like.

use std::iter::Peekable;
use std::str::Chars;

use testpion_format::Result;

use super::{Input, Words, never_closed};

type Rest<'a> = Peekable<Chars<'a>>;

/// The command ends at a pipe, a `;`, or a line that starts another. People lose the backslashes between
/// lines and the quotes around an address, so a line break or `&` alone ends nothing.
pub fn split(command: &str) -> Result<Words> {
    let mut rest = command.chars().peekable();
    let mut found = Words::default();
    // The word that ends a here-document, which starts on the next line.
    let mut end_mark: Option<String> = None;
    while let Some(&next) = rest.peek() {
        match next {
            '\n' if end_mark.is_some() => break,
            '|' | ';' | '&' => break,
            '#' => while rest.next_if(|letter| *letter != '\n').is_some() {},
            '<' | '>' => {
                let sign: String =
                    std::iter::from_fn(|| rest.next_if(|letter| "<>&-".contains(*letter))).collect();
                while rest.next_if_eq(&' ').is_some() {}
                let target = word(&mut rest)?.unwrap_or_default();
                match sign.as_str() {
                    "<" => found.input = Some(Input::File(target)),
                    "<<<" => found.input = Some(Input::Text(target + "\n")),
                    "<<" | "<<-" => end_mark = Some(target),
                    _ => {}
                }
            }
            space if space.is_whitespace() => drop(rest.next()),
            _ => match word(&mut rest)? {
                Some(word) if word == "2" && rest.peek() == Some(&'>') => {}
                Some(word)
                    if word == "curl" && found.words.last().is_some_and(|last| !last.starts_with('-')) =>
                {
                    break;
                }
                word => found.words.extend(word),
            },
        }
    }
    if let Some(end_mark) = end_mark {
        let after: String = rest.collect();
        let lines = after.lines().skip(1).take_while(|line| line.trim() != end_mark);
        found.input = Some(Input::Text(lines.flat_map(|line| [line, "\n"]).collect()));
    }
    Ok(found)
}

/// `None` for a lone backslash that continues the line.
fn word(rest: &mut Rest) -> Result<Option<String>> {
    let mut word: Option<String> = None;
    let mut after_quote = false;
    while let Some(&next) = rest.peek() {
        let redirects = next == '>' && word.as_deref() == Some("2");
        if next.is_whitespace() || redirects || (after_quote && "|;>".contains(next)) {
            break;
        }
        rest.next();
        after_quote = "'\"$".contains(next);
        match next {
            '\\' if rest.next_if_eq(&'\n').is_some() || (word.is_none() && rest.peek() == Some(&' ')) => {
                if word.is_none() {
                    break;
                }
            }
            ';' if rest.peek().is_none_or(|after| after.is_whitespace()) => {}
            '\\' => word.get_or_insert_default().extend(rest.next()),
            '$' if rest.next_if_eq(&'\'').is_some() => {
                quoted(rest, '\'', ansi_escape, word.get_or_insert_default())?
            }
            '\'' => quoted(rest, '\'', |_, word| word.push('\\'), word.get_or_insert_default())?,
            '"' => quoted(rest, '"', double_quote_escape, word.get_or_insert_default())?,
            other => word.get_or_insert_default().push(other),
        }
    }
    Ok(word)
}

fn quoted(rest: &mut Rest, end: char, escape: fn(&mut Rest, &mut String), word: &mut String) -> Result<()> {
    while let Some(next) = rest.next() {
        match next {
            '\\' => escape(rest, word),
            _ if next == end => return Ok(()),
            other => word.push(other),
        }
    }
    Err(never_closed(end))
}

fn double_quote_escape(rest: &mut Rest, word: &mut String) {
    match rest.next_if(|next| "\"\\$`\n".contains(*next)) {
        Some('\n') => {}
        escaped => word.push(escaped.unwrap_or('\\')),
    }
}

/// What follows a backslash in `$'…'`.
fn ansi_escape(rest: &mut Rest, word: &mut String) {
    if let Some(bytes) = run_of(rest, byte) {
        let bytes: Vec<u8> = bytes.into_iter().map(|byte| byte as u8).collect();
        // For bash `\xe9` is a byte, while Firefox writes it for é.
        let latin = |_| bytes.iter().copied().map(char::from).collect();
        return word.push_str(&str::from_utf8(&bytes).map_or_else(latin, str::to_owned));
    }
    // Browsers write an emoji as two halves.
    if let Some(units) = run_of(rest, |rest| rest.next_if_eq(&'u').and_then(|_| number(rest, 16, 4))) {
        return word.push_str(&String::from_utf16_lossy(
            &units.into_iter().map(|unit| unit as u16).collect::<Vec<_>>(),
        ));
    }
    let Some(letter) = rest.next() else { return };
    match letter {
        'U' => word.extend(number(rest, 16, 8).and_then(char::from_u32)),
        '\\' | '\'' | '"' | '?' => word.push(letter),
        _ => match "abefnrtv".find(letter) {
            Some(place) => word.push(char::from(b"\x07\x08\x1b\x0c\n\r\t\x0b"[place])),
            None => word.extend(['\\', letter]),
        },
    }
}

/// The values of the escapes of one kind that follow each other. The first one's backslash has been read.
fn run_of(rest: &mut Rest, escape: fn(&mut Rest) -> Option<u32>) -> Option<Vec<u32>> {
    let mut values = Vec::new();
    let mut ahead = rest.clone();
    while let Some(value) = escape(&mut ahead) {
        values.push(value);
        *rest = ahead.clone();
        if ahead.next() != Some('\\') {
            break;
        }
    }
    (!values.is_empty()).then_some(values)
}

fn byte(rest: &mut Rest) -> Option<u32> {
    if rest.next_if_eq(&'x').is_some() { number(rest, 16, 2) } else { number(rest, 8, 3) }
}

fn number(rest: &mut Rest, radix: u32, most_digits: usize) -> Option<u32> {
    let digits: String =
        std::iter::from_fn(|| rest.next_if(|digit| digit.is_digit(radix))).take(most_digits).collect();
    u32::from_str_radix(&digits, radix).ok()
}
