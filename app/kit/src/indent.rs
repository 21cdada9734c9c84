//! Spreads JSON and XML over indented lines, for reading.

use quick_xml::events::Event;

/// Deeper levels are not indented further, so that nesting cannot multiply the size.
const MOST_INDENT: usize = 40;

/// Changes only the white space, so that digits, escapes and repeated keys stay, and a cut body works too.
pub fn json(json: &str) -> String {
    let mut out = String::with_capacity(json.len() * 3 / 2);
    let new_line = |out: &mut String, depth: usize| {
        out.push('\n');
        out.extend(std::iter::repeat_n("  ", depth.min(MOST_INDENT)));
    };
    let (mut depth, mut rest) = (0_usize, json.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => string_length(rest),
            '{' | '[' | '}' | ']' | ',' | ':' => 1,
            _ => rest.find(['{', '[', '}', ']', ',', ':', '"', '\n']).unwrap_or(rest.len()),
        };
        let token = &rest[..length];
        rest = rest[length..].trim_start();
        if matches!(first, '}' | ']') {
            depth = depth.saturating_sub(1);
            if !out.ends_with(['{', '[']) {
                new_line(&mut out, depth);
            }
        }
        out.push_str(token.trim_end());
        depth += usize::from(matches!(first, '{' | '['));
        match first {
            '{' | '[' | ',' if !rest.starts_with(['}', ']']) => new_line(&mut out, depth),
            '}' | ']' if depth == 0 && !rest.is_empty() => new_line(&mut out, 0),
            ':' => out.push(' '),
            _ => {}
        }
    }
    out
}

/// Nothing for text that is not XML, or that nests too deep.
pub fn xml(xml: &str) -> Option<String> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let (mut writer, mut depth) = (quick_xml::Writer::new_with_indent(Vec::new(), b' ', 2), 0_usize);
    loop {
        let event = reader.read_event().ok()?;
        match &event {
            Event::Eof => return String::from_utf8(writer.into_inner()).ok(),
            Event::Text(text) if text.trim_ascii().is_empty() => continue,
            Event::Start(_) if depth == MOST_INDENT => return None,
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
        writer.write_event(event).ok()?;
    }
}

/// Of the string that `text` starts with, both quotes included.
fn string_length(text: &str) -> usize {
    let mut escaped = true;
    let end = text.bytes().position(|byte| {
        let was_escaped = std::mem::replace(&mut escaped, false);
        escaped = byte == b'\\' && !was_escaped;
        byte == b'"' && !was_escaped
    });
    end.map_or(text.len(), |end| end + 1)
}

#[cfg(test)]
mod tests {
    use super::{json, xml};

    #[test]
    fn indenting_keeps_every_token() {
        let pretty = "{\n  \"a\": 1.00,\n  \"a\": [\n    {},\n    \"ü, \\\"{\\\\\"\n  ]\n}";
        assert_eq!(json(r#" {"a" :1.00 ,"a":[{ },"ü, \"{\\"]}"#), pretty);
        assert_eq!(json(r#"[1,"cu"#), "[\n  1,\n  \"cu");
    }

    #[test]
    fn xml_is_indented_around_its_text() {
        assert_eq!(xml("<a> <b>x &amp; y</b><c/></a>").unwrap(), "<a>\n  <b>x &amp; y</b>\n  <c/>\n</a>");
        assert_eq!(xml("<a></b>"), None);
    }
}
