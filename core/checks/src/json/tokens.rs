//! Finds where each key and value of a JSON text lies, and checks the text in the same pass.

/// A key or a value, by its bytes in the text.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub start: u32,
    pub end: u32,
    /// The index of the first token that is not inside this one.
    pub after: u32,
}

/// The tokens of a text of under 4 GB, in its order. Nothing if it is not JSON.
pub fn of(text: &str) -> Option<Vec<Token>> {
    let text = text.as_bytes();
    let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 8 + 1);
    // The arrays and objects around `at`, each with the byte that closes it.
    let mut open: Vec<(usize, u8)> = Vec::new();
    let mut at = 0;
    loop {
        at = past_space(text, at);
        if let Some((_, b'}')) = open.last() {
            let end = string_end(text, at)?;
            push(&mut tokens, at, end);
            at = past_space(text, past(text, past_space(text, end), b":")?);
        }
        if let opener @ (b'[' | b'{') = *text.get(at)? {
            let closer = if opener == b'[' { b']' } else { b'}' };
            open.push((tokens.len(), closer));
            push(&mut tokens, at, at);
            at = past_space(text, at + 1);
            if text.get(at) != Some(&closer) {
                continue;
            }
        } else {
            let end = scalar_end(text, at)?;
            push(&mut tokens, at, end);
            at = past_space(text, end);
        }
        while let Some(&(opened, closer)) = open.last()
            && text.get(at) == Some(&closer)
        {
            (tokens[opened].end, tokens[opened].after) = (at as u32 + 1, tokens.len() as u32);
            open.pop();
            at = past_space(text, at + 1);
        }
        if open.is_empty() {
            return (at == text.len()).then_some(tokens);
        }
        at = past(text, at, b",")?;
    }
}

fn push(tokens: &mut Vec<Token>, start: usize, end: usize) {
    tokens.push(Token { start: start as u32, end: end as u32, after: tokens.len() as u32 + 1 });
}

fn past(text: &[u8], at: usize, word: &[u8]) -> Option<usize> {
    text.get(at..)?.starts_with(word).then_some(at + word.len())
}

fn past_all(text: &[u8], mut at: usize, fits: impl Fn(u8) -> bool) -> usize {
    while text.get(at).is_some_and(|byte| fits(*byte)) {
        at += 1;
    }
    at
}

fn past_space(text: &[u8], at: usize) -> usize {
    past_all(text, at, |byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'))
}

fn past_digits(text: &[u8], at: usize) -> Option<usize> {
    Some(past_all(text, at, |byte| byte.is_ascii_digit())).filter(|end| *end > at)
}

fn scalar_end(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at)? {
        b'"' => string_end(text, at),
        b't' => past(text, at, b"true"),
        b'f' => past(text, at, b"false"),
        b'n' => past(text, at, b"null"),
        _ => number_end(text, at),
    }
}

fn number_end(text: &[u8], start: usize) -> Option<usize> {
    let mut at = past(text, start, b"-").unwrap_or(start);
    at = past(text, at, b"0").or_else(|| past_digits(text, at))?;
    if let Some(fraction) = past(text, at, b".") {
        at = past_digits(text, fraction)?;
    }
    if let Some(b'e' | b'E') = text.get(at) {
        let has_sign = matches!(text.get(at + 1), Some(b'+' | b'-'));
        at = past_digits(text, at + 1 + usize::from(has_sign))?;
    }
    Some(at)
}

fn string_end(text: &[u8], start: usize) -> Option<usize> {
    let mut at = past(text, start, b"\"")?;
    loop {
        at = past_plain_text(text, at);
        at += match text.get(at..)? {
            [b'"', ..] => return Some(at + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', code @ ..] if code.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

/// Up to the next quote, backslash or control character. It tests eight bytes at a time, since most
/// strings are too short for `memchr` to pay.
fn past_plain_text(text: &[u8], mut at: usize) -> usize {
    const EACH: u64 = u64::from_ne_bytes([1; 8]);
    // The lowest bit that is set lies in the first byte that is below `limit`.
    let below = |bytes: u64, limit: u64| bytes.wrapping_sub(EACH * limit) & !bytes & (EACH * 0x80);
    let equal = |bytes: u64, byte: u8| below(bytes ^ (EACH * u64::from(byte)), 1);
    while let Some(chunk) = text.get(at..).and_then(<[u8]>::first_chunk) {
        let bytes = u64::from_le_bytes(*chunk);
        let stops = equal(bytes, b'"') | equal(bytes, b'\\') | below(bytes, 0x20);
        if stops != 0 {
            return at + stops.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    past_all(text, at, |byte| !matches!(byte, b'"' | b'\\' | ..0x20))
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use super::*;

    const SAMPLE: &str = r#" {"a": [1, -0.5e+3, 0, 20E1, true, false, null, [], {}], "é\u00e9\n\"": {"long text, of more than eight": ""}} "#;

    #[test]
    fn every_small_change_to_a_text_gets_the_verdict_of_serde_json() {
        let letters = ["", " ", "\n", "\u{1}", "\u{7f}", "é"].into_iter();
        let letters: Vec<&str> = letters.chain(r#""\/{}[],:-+.01eEuxtn"#.split("")).collect();
        for (at, old) in SAMPLE.char_indices() {
            let (before, after) = (&SAMPLE[..at], &SAMPLE[at + old.len_utf8()..]);
            let changed = |new| [format!("{before}{new}{after}"), format!("{before}{new}{old}{after}")];
            for text in letters.iter().flat_map(changed).chain([before.to_owned(), after.to_owned()]) {
                assert_eq!(of(&text).is_some(), serde_json::from_str::<IgnoredAny>(&text).is_ok(), "{text}");
            }
        }
    }

    #[test]
    fn a_token_knows_its_text_and_what_follows_it() {
        let text = r#"{ "a" : [ 1 , "b" ] , "c" : { } } "#;
        let place = |token: &Token| (&text[token.start as usize..token.end as usize], token.after);
        let found: Vec<_> = of(text).unwrap().iter().map(place).collect();
        let inside =
            [(r#""a""#, 2), (r#"[ 1 , "b" ]"#, 5), ("1", 4), (r#""b""#, 5), (r#""c""#, 6), ("{ }", 7)];
        assert_eq!((found[0], &found[1..]), ((text.trim(), 7), &inside[..]));
    }
}
