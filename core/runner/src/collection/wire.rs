//! What Postman does to a request on its way out, where a test file's request goes out otherwise.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use testpion_format::step::http::{ApiKeyPlace, Auth, Body, HttpRequest, PartKind, TextKind, is_pruned};
use testpion_format::template::{self, Variables};
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, Result, Value};

use super::unsigned::Unsigned;
use crate::steps::Turn;

const NOT_IN_A_FORM: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

static STRING_OR_COMMENT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/"#).ok());

pub fn adjust(turn: &Turn, request: &mut HttpRequest, variables: &dyn Variables) -> Result<Option<Unsigned>> {
    require_host(&request.url, variables)?;
    place_path_variables(request);
    join_listed_values(request, variables);
    drop_blank_auth(request, variables)?;
    let unsigned = Unsigned::take(turn, request, variables)?;
    let_auth_win(request);
    let_key_win(request);
    escape_line_breaks(request);
    keep_last_spaces(request);
    keep_last_spelling(request);
    join_cookies(request);
    request.settings.redirect_keeps_method.get_or_insert(false);
    request.settings.redirect_adds_referer.get_or_insert(true);
    strip_json_comments(request);
    escape_graphql_query(request, variables)?;
    send_unchosen_files_empty(request);
    encode_form(request, variables)?;
    Ok(unsigned)
}

/// An unknown variable is sent as written, but a request cannot go to a host that is one.
fn require_host(url: &str, variables: &dyn Variables) -> Result<()> {
    if url.trim().is_empty() {
        return Err(Error::config("the request has no URL"));
    }
    let filled = template::text(url, variables)?;
    let after_scheme = filled
        .split_once("://")
        .filter(|(scheme, _)| !scheme.contains(['/', '?', '{']))
        .map_or(&*filled, |(_, rest)| rest);
    let unknown = template::names(after_scheme.split(['/', '?']).next().unwrap_or_default()).next();
    unknown.map_or(Ok(()), |name| {
        let hint = "choose an environment that has it; a test script may have failed to set it";
        Err(template::unresolved(name, &variables.names()).hint(hint))
    })
}

/// A value goes into the URL as text, `:id.json` keeps its ending, and a segment without a value stays.
fn place_path_variables(request: &mut HttpRequest) {
    let known = std::mem::take(&mut request.path_variables);
    if known.is_empty() {
        return;
    }
    let (path, query) = request.url.split_at(request.url.find(['?', '#']).unwrap_or(request.url.len()));
    let placed = |segment: &str| {
        let (name, ending) = segment.split_at(segment.find('.').unwrap_or(segment.len()));
        match known.enabled().find(|variable| name.strip_prefix(':') == Some(&variable.key)) {
            Some(variable) if !variable.value.is_empty() => {
                format!("{}{ending}", variable.value)
            }
            _ => segment.to_owned(),
        }
    };
    request.url = path.split('/').map(placed).collect::<Vec<_>>().join("/") + query;
}

/// An auth without its token or id is no auth.
fn drop_blank_auth(request: &mut HttpRequest, variables: &dyn Variables) -> Result<()> {
    let needed = match &request.auth {
        Auth::Bearer { token: needed, .. } | Auth::ApiKey { key: needed, .. } => Some(needed),
        Auth::OAuth1(keys) => Some(&keys.consumer_key),
        Auth::Hawk(keys) => Some(&keys.auth_id),
        _ => None,
    };
    if let Some(needed) = needed
        && template::text(needed, variables)?.is_empty()
    {
        request.auth = Auth::None;
    }
    Ok(())
}

/// An auth replaces the header that it sets. Digest does so only when it answers a challenge.
fn let_auth_win(request: &mut HttpRequest) {
    let name = match &request.auth {
        Auth::Jwt(jwt) if jwt.query_param.is_some() => return,
        Auth::Inherit
        | Auth::None
        | Auth::Digest { .. }
        | Auth::Headers { .. }
        | Auth::ApiKey { place: ApiKeyPlace::Query, .. } => return,
        Auth::ApiKey { key, .. } => key,
        _ => "authorization",
    };
    request.headers.retain(|header| !header.key.eq_ignore_ascii_case(name));
}

/// An API key replaces the parameter of its name.
fn let_key_win(request: &mut HttpRequest) {
    if let Auth::ApiKey { key, place: ApiKeyPlace::Query, .. } = &request.auth
        && let Some((address, query)) = request.url.split_once('?')
    {
        let kept: Vec<_> = query.split('&').filter(|pair| pair.split('=').next() != Some(key)).collect();
        request.url =
            if kept.is_empty() { address.to_owned() } else { format!("{address}?{}", kept.join("&")) };
    }
}

/// Postman fills in a GraphQL query before it becomes JSON, so a variable may hold quotes and lines.
fn escape_graphql_query(request: &mut HttpRequest, variables: &dyn Variables) -> Result<()> {
    const START: &str = r#"{"query":"#;
    if let Body::Text { content, kind: Some(TextKind::Json) } = &mut request.body
        && content.starts_with(START)
        && let Some(quoted) =
            STRING_OR_COMMENT.as_ref().and_then(|pattern| pattern.find_at(content, START.len()))
        && quoted.as_str().contains("{{")
        && let Ok(query) = serde_json::from_str::<String>(quoted.as_str())
        && serde_json::from_str::<String>(&template::text(quoted.as_str(), variables)?).is_err()
    {
        let filled = Value::from(template::text(&query, variables)?).to_string().replace("{{", "\\{{");
        content.replace_range(quoted.range(), &filled);
    }
    Ok(())
}

/// A browser drops them from a URL, and Postman sends them, but for those at its very start.
fn escape_line_breaks(request: &mut HttpRequest) {
    if request.url.contains(['\t', '\n', '\r']) {
        request.url = request.url.trim_start().replace('\t', "%09").replace('\n', "%0A").replace('\r', "%0D");
    }
}

/// A browser drops these too.
fn keep_last_spaces(request: &mut HttpRequest) {
    let written = request.url.trim_end_matches(' ');
    let spaces = request.url.len() - written.len();
    if spaces > 0 && written.rsplit("://").next().is_some_and(|rest| rest.contains(['/', '?'])) {
        request.url = format!("{written}{}", "%20".repeat(spaces));
    }
}

/// A body that is only one variable stays JSON.
fn join_listed_values(request: &mut HttpRequest, variables: &dyn Variables) {
    let join = |text: &mut String| {
        if let Cow::Owned(joined) = testpion_script::join_lists(text, variables) {
            *text = joined;
        }
    };
    join(&mut request.url);
    for pair in request.params.iter_mut().chain(request.headers.iter_mut()) {
        join(&mut pair.value);
    }
    match &mut request.body {
        Body::Text { content, .. } if template::lone(content.trim()).is_none() => join(content),
        Body::Form(fields) => {
            for field in fields.iter_mut() {
                join(&mut field.value);
            }
        }
        Body::Multipart(parts) => {
            for part in parts {
                join(&mut part.value);
            }
        }
        _ => {}
    }
}

/// A repeated header is sent each time, but `content-type` replaces an earlier `Content-Type`.
fn keep_last_spelling(request: &mut HttpRequest) {
    let mut last = HashMap::new();
    for header in request.headers.enabled() {
        last.insert(header.key.to_ascii_lowercase(), header.key.clone());
    }
    request.headers.retain(|header| last.get(&header.key.to_ascii_lowercase()) == Some(&header.key));
}

fn join_cookies(request: &mut HttpRequest) {
    let is_cookie = |header: &KeyValue| header.enabled && header.key.eq_ignore_ascii_case("cookie");
    let cookies: Vec<_> =
        request.headers.iter().filter(|header| is_cookie(header)).map(|header| &*header.value).collect();
    if cookies.len() > 1 {
        let joined = KeyValue::new("Cookie", cookies.join("; "));
        request.headers.retain(|header| !is_cookie(header));
        request.headers.push(joined);
    }
}

/// As a browser sends a form in which no file was chosen. A form with no fields is no body.
fn send_unchosen_files_empty(request: &mut HttpRequest) {
    let Body::Multipart(parts) = &mut request.body else { return };
    for part in parts.iter_mut().filter(|part| part.kind == PartKind::File && part.value.is_empty()) {
        (part.kind, part.file_name) = (PartKind::Text, Some(String::new()));
    }
    if parts.iter().all(|part| !part.enabled) {
        request.body = Body::None;
    }
}

fn strip_json_comments(request: &mut HttpRequest) {
    let Body::Text { content, kind } = &mut request.body else { return };
    let is_json = match kind {
        Some(TextKind::Json) => true,
        Some(TextKind::Xml | TextKind::Html) => false,
        Some(TextKind::Text) | None => {
            request.headers.header("content-type").is_some_and(|name| name.contains("json"))
        }
    };
    if is_json
        && (content.contains("//") || content.contains("/*"))
        && let Some(pattern) = &*STRING_OR_COMMENT
    {
        *content = pattern.replace_all(content, "$1").into_owned();
    }
}

/// A space is `%20` and not `+`, which matters to a script that signs the body. An empty form is no body.
fn encode_form(request: &mut HttpRequest, variables: &dyn Variables) -> Result<()> {
    if request.settings.prune_body && is_pruned(&request.method) {
        request.body = Body::None;
    }
    let Body::Form(fields) = &request.body else { return Ok(()) };
    let gets_signature =
        matches!(&request.auth, Auth::OAuth1(keys) if keys.add_params_to_header == Some(false));
    if fields.enabled().next().is_none() && !gets_signature {
        request.body = Body::None;
        return Ok(());
    }
    let encoded = |text: &str| {
        template::text(text, variables).map(|text| utf8_percent_encode(&text, NOT_IN_A_FORM).to_string())
    };
    let fields =
        fields.enabled().map(|field| Ok(format!("{}={}", encoded(&field.key)?, encoded(&field.value)?)));
    request.body = Body::Text { content: fields.collect::<Result<Vec<_>>>()?.join("&"), kind: None };
    if request.headers.header("content-type").is_none() {
        request.headers.push(KeyValue::new("Content-Type", "application/x-www-form-urlencoded"));
    }
    Ok(())
}
