//! A request as code in other languages, from the templates in `assets/snippets`.
//!
//! Whatever a template prints becomes a string literal of its language, so the user's text stays text.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use indexmap::IndexMap;
use minijinja::Environment;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use serde::{Deserialize, Serialize};
use testpion_format::step::http::{ApiKeyPlace, Auth, Body, HttpRequest, Part, PartKind};
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, ErrorKind, Result};

use testpion_convert::{Notes, curl};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    #[strum(to_string = "curl")]
    Curl,
    #[strum(to_string = "fetch")]
    Fetch,
    Python,
    Go,
    Java,
    #[strum(to_string = "C#")]
    CSharp,
    #[strum(to_string = "HTTPie")]
    Httpie,
    PowerShell,
}

/// A request as it goes out, which is all that a template knows.
#[derive(Default, Serialize)]
struct Outgoing {
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    /// At most one of these three is not empty.
    text: String,
    file: String,
    parts: Vec<OutgoingPart>,
    has_file_part: bool,
    follows: bool,
    insecure: bool,
}

#[derive(Serialize)]
struct OutgoingPart {
    name: String,
    /// The text, or the file's path.
    value: String,
    /// Empty for text.
    file_name: String,
    media: String,
    disposition: String,
}

/// Fill the request's variables first; those that are left stay as text.
pub fn write(request: &HttpRequest, language: Language, notes: &mut Notes) -> Result<String> {
    let (template, literal): (&str, fn(&str) -> String) = match language {
        Language::Curl => return Ok(curl::write(request, notes)),
        Language::Fetch => {
            (include_str!("../../../assets/snippets/fetch.js.j2"), |text| double_quoted(text, false))
        }
        Language::Python => {
            (include_str!("../../../assets/snippets/python.py.j2"), |text| double_quoted(text, false))
        }
        Language::Go => {
            (include_str!("../../../assets/snippets/go.go.j2"), |text| double_quoted(text, false))
        }
        Language::CSharp => {
            (include_str!("../../../assets/snippets/csharp.cs.j2"), |text| double_quoted(text, false))
        }
        // Before version 18, Java reads its source in the system's encoding.
        Language::Java => {
            (include_str!("../../../assets/snippets/java.java.j2"), |text| double_quoted(text, true))
        }
        Language::Httpie => (include_str!("../../../assets/snippets/httpie.sh.j2"), curl::quote),
        Language::PowerShell => {
            (include_str!("../../../assets/snippets/powershell.ps1.j2"), powershell_quoted)
        }
    };
    let failed =
        |error: minijinja::Error| Error::new(ErrorKind::Other, format!("cannot write {language}: {error}"));
    let mut environment = Environment::new();
    environment
        .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(failed)?);
    environment
        .set_formatter(move |out, _, value| Ok(out.write_str(&literal(value.as_str().unwrap_or_default()))?));
    environment.add_filter("item", |name: String| name.chars().map(httpie_escaped).collect::<String>());
    environment.add_filter("item_value", |value: String| {
        let mut characters = value.chars();
        characters.next().map(httpie_escaped).unwrap_or_default() + characters.as_str()
    });
    let outgoing = Outgoing::of(request, language, notes);
    environment.render_str(template, minijinja::Value::from(Serde(&outgoing))).map_err(failed)
}

impl Outgoing {
    fn of(request: &HttpRequest, language: Language, notes: &mut Notes) -> Self {
        let mut request = request.clone();
        add_credentials(&mut request, notes);
        let settings = &request.settings;
        let can_skip_checks = matches!(language, Language::Python | Language::Httpie | Language::PowerShell);
        if settings.proxy.is_some()
            || settings.client_cert.is_some()
            || (settings.insecure && !can_skip_checks)
        {
            notes.add("", "The request's proxy and TLS settings are not in the code");
        }
        let address = curl::address(&request);
        let mut own = Self {
            method: request.method.to_uppercase(),
            url: strict_url(&if address.contains("://") { address } else { format!("http://{address}") }),
            follows: settings.follow_redirects != Some(false),
            insecure: settings.insecure,
            ..Self::default()
        };
        let media = own.take_body(&request.body);
        let cookies = request
            .cookies
            .enabled()
            .map(|own| KeyValue::new("Cookie", format!("{}={}", own.key, own.value)));
        let typed = media
            .map(|media| KeyValue::new("Content-Type", media))
            .filter(|own| request.headers.header(&own.key).is_none());
        // Several of these libraries take each name once, and HTTP lets values be joined.
        let mut headers: IndexMap<String, (String, String)> = IndexMap::new();
        for KeyValue { key, value, .. } in request.headers.enabled().cloned().chain(cookies).chain(typed) {
            let name = key.to_lowercase();
            let is_the_librarys =
                ["content-length", "connection", "expect", "upgrade", "transfer-encoding"].contains(&&*name);
            if is_the_librarys || (name == "content-type" && !own.parts.is_empty()) {
                continue;
            }
            let separator = if name == "cookie" { "; " } else { ", " };
            headers
                .entry(name)
                .and_modify(|(_, all)| *all = format!("{all}{separator}{value}"))
                .or_insert((key, value));
        }
        own.headers = headers.into_values().collect();
        own
    }

    /// Gives the body's usual media type.
    fn take_body(&mut self, body: &Body) -> Option<String> {
        let media = match body {
            Body::None => return None,
            Body::Text { content, kind } => {
                self.text.clone_from(content);
                kind.map_or("text/plain", |kind| kind.content_type())
            }
            Body::Json(value) => {
                self.text = value.to_string();
                "application/json"
            }
            Body::Form(fields) => {
                self.text = fields.enabled().map(curl::query_pair).collect::<Vec<_>>().join("&");
                "application/x-www-form-urlencoded"
            }
            Body::Binary { file_path, content_type } => {
                self.file.clone_from(file_path);
                content_type.as_deref().unwrap_or("application/octet-stream")
            }
            Body::Multipart(parts) => {
                self.parts = parts.iter().filter(|part| part.enabled).map(OutgoingPart::of).collect();
                self.has_file_part = self.parts.iter().any(|part| !part.file_name.is_empty());
                return None;
            }
        };
        Some(media.to_owned())
    }
}

impl OutgoingPart {
    fn of(part: &Part) -> Self {
        let is_file = part.kind == PartKind::File;
        let file_name = part.file_name.as_deref().or_else(|| part.value.rsplit(['/', '\\']).next());
        let file_name = if is_file { file_name.unwrap_or_default() } else { "" };
        let escaped = |name: &str| name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        let named = if is_file { format!("; filename=\"{}\"", escaped(file_name)) } else { String::new() };
        Self {
            disposition: format!("form-data; name=\"{}\"{named}", escaped(&part.key)),
            name: part.key.clone(),
            value: part.value.clone(),
            file_name: file_name.to_owned(),
            media: part.content_type.clone().unwrap_or_default(),
        }
    }
}

fn add_credentials(request: &mut HttpRequest, notes: &mut Notes) {
    let (name, value) = match std::mem::take(&mut request.auth) {
        Auth::Inherit | Auth::None => return,
        Auth::Headers { headers } => return request.headers.extend(headers.0),
        Auth::ApiKey { key, value, place: ApiKeyPlace::Query } => {
            return request.params.push(KeyValue::new(key, value));
        }
        Auth::ApiKey { key, value, .. } => (key, value),
        Auth::Bearer { token, prefix } => (
            "Authorization".to_owned(),
            format!("{} {token}", prefix.as_deref().unwrap_or("Bearer")).trim_start().to_owned(),
        ),
        Auth::Basic { username, password } => (
            "Authorization".to_owned(),
            format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}"))),
        ),
        _ => {
            notes.add("", "This kind of auth is worked out for each request: put its value in place of {{authorization}}");
            ("Authorization".to_owned(), "{{authorization}}".to_owned())
        }
    };
    request.headers.retain(|header| !header.key.eq_ignore_ascii_case(&name));
    request.headers.push(KeyValue::new(name, value));
}

/// Java and Go refuse or pass on characters that browsers encode.
fn strict_url(url: &str) -> String {
    const UNSAFE: &percent_encoding::AsciiSet = &percent_encoding::CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'<')
        .add(b'>')
        .add(b'\\')
        .add(b'^')
        .add(b'`')
        .add(b'|')
        .add(b'{')
        .add(b'}');
    let part = |part| match part {
        testpion_format::template::Part::Text(text) => {
            percent_encoding::utf8_percent_encode(text, UNSAFE).to_string()
        }
        testpion_format::template::Part::Placeholder { span, .. } => url[span].to_owned(),
    };
    testpion_format::template::parts(url).map(part).collect()
}

/// A literal that JavaScript, Python, Go, Java and C# all read the same.
fn double_quoted(text: &str, only_ascii: bool) -> String {
    let mut literal = String::from('"');
    for character in text.chars() {
        let is_hidden = character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => literal.extend(character.escape_default()),
            _ if is_hidden || (only_ascii && !character.is_ascii()) => {
                literal
                    .extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
            }
            _ => literal.push(character),
        }
    }
    literal + "\""
}

/// PowerShell takes typographic quotes for quotes too.
fn powershell_quoted(text: &str) -> String {
    let doubled = |own: char| {
        std::iter::repeat_n(own, if matches!(own, '\'' | '\u{2018}'..='\u{201b}') { 2 } else { 1 })
    };
    format!("'{}'", text.chars().flat_map(doubled).collect::<String>())
}

/// Unescaped, these would turn one of HTTPie's items into another kind, such as a file to read.
fn httpie_escaped(character: char) -> String {
    format!("{}{character}", if ":=@;".contains(character) { "\\" } else { "" })
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn the_users_text_stays_inside_its_literal() {
        let content = "'\"; $(id) ’\\u0022\n{{ 7*7 }}é".to_owned();
        let headers = [KeyValue::new("X-A", "@/etc/hosts"), KeyValue::new("x-a", "2")].into_iter().collect();
        let body = Body::Text { content, kind: None };
        let request = HttpRequest {
            method: "PUT".into(),
            url: "a.test/a b".into(),
            headers,
            body,
            ..HttpRequest::default()
        };
        for language in Language::VARIANTS {
            let literal = match language {
                Language::Curl | Language::Httpie => "'\\''\"; $(id) ’\\u0022\n{{ 7*7 }}é'",
                Language::PowerShell => "'''\"; $(id) ’’\\u0022\n{{ 7*7 }}é'",
                Language::Java => r#""'\"; $(id) \u2019\\u0022\n{{ 7*7 }}\u00e9""#,
                _ => r#""'\"; $(id) ’\\u0022\n{{ 7*7 }}é""#,
            };
            let code = write(&request, *language, &mut Notes::default()).unwrap();
            assert!(code.contains(literal) && code.contains("a.test/a%20b"), "{code}");
        }
        assert!(
            write(&request, Language::Httpie, &mut Notes::default())
                .unwrap()
                .contains(r"'X-A:\@/etc/hosts, 2'")
        );
    }
}
