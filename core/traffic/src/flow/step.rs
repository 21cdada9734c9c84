//! One recorded request as the keys of a step.

use percent_encoding::percent_decode_str;
use serde_json::json;
use testpion_format::step::http::{Body, is_read_only};
use testpion_format::template::display;
use testpion_format::{Map, Value};

use super::linker::{Linker, Slot};
use super::{names, select};
use crate::request::{Content, literal};
use crate::{Exchange, Request, masking};

/// What a browser or a library adds by itself, and what would make a replay ask a cache.
const AUTOMATIC_HEADERS: [&str; 20] = [
    "user-agent",
    "accept-language",
    "accept-charset",
    "referer",
    "cache-control",
    "pragma",
    "priority",
    "dnt",
    "upgrade-insecure-requests",
    "if-none-match",
    "if-modified-since",
    "traceparent",
    "tracestate",
    "baggage",
    "sentry-trace",
    "purpose",
    "postman-token",
    "x-client-data",
    "x-forwarded-for",
    "via",
];
/// A cookie that no response of the capture set is kept only if it looks like a sign-in.
const SESSION_WORDS: [&str; 6] = ["sess", "sid", "auth", "token", "jwt", "csrf"];

pub struct Written {
    pub name: String,
    /// The method and the last word of the route.
    pub short_name: String,
    pub keys: Map,
}

pub fn write(exchange: &Exchange, linker: &mut Linker) -> Written {
    let request = &exchange.request;
    linker.start_step(&request.method);
    let owner = request.path().split('/').rfind(|segment| names::is_route_word(segment)).unwrap_or_default();
    let path = path(request, linker);
    let url =
        format!("{}{path}{}", linker.text(request.origin_and_target().0), query(request, owner, linker));
    // The start of a path is the same in every step, and a card has room for little.
    let end = &path[path.rfind(&format!("/{owner}")).unwrap_or(0)..];
    let name = format!("{} {}", request.method, end.replace("{{", "{").replace("}}", "}").replace('\\', ""));
    let mut keys = Map::new();
    if request.method != "GET" {
        keys.insert("method".into(), json!(request.method));
    }
    keys.insert("url".into(), url.into());
    let content = request.content();
    headers(request, &content, linker, &mut keys);
    let mut fields = |fields: Vec<(String, String)>| {
        pairs(
            fields
                .iter()
                .map(|(name, value)| (literal(name), filled(Slot::Field { name, owner }, value, linker))),
        )
    };
    let body = match content {
        Content::None => None,
        Content::Form(sent) => Some(json!({"type": "form-urlencoded", "fields": fields(sent)})),
        Content::Multipart(sent) => Some(json!({"type": "multipart", "fields": fields(sent)})),
        Content::Json(sent) => Some(json!(Body::Json(json_body(&sent, "", owner, linker)))),
        Content::Text(text) => Some(linker.text(text).into()),
        Content::Lost => {
            linker.note(format!(
                "The body of {name} was binary or too large to keep. Give the step a file to send."
            ));
            None
        }
    };
    keys.extend(body.map(|body| ("body".to_owned(), body)));
    // The recording has the next hop as a request of its own.
    if matches!(exchange.status(), Some(301..=303 | 307 | 308)) {
        keys.insert("settings".into(), json!({"followRedirects": false}));
    }
    Written { name, short_name: format!("{} {owner}", request.method), keys }
}

fn filled(slot: Slot, value: &str, linker: &mut Linker) -> String {
    linker.template(slot, value).unwrap_or_else(|| value.to_owned())
}

/// A map, or a list where a name repeats.
fn pairs(pairs: impl Iterator<Item = (String, String)>) -> Value {
    let pairs: Vec<_> = pairs.collect();
    let map: Map = pairs.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
    if map.len() == pairs.len() {
        return map.into();
    }
    pairs.iter().map(|(name, value)| json!({"key": name, "value": value})).collect()
}

fn path(request: &Request, linker: &mut Linker) -> String {
    let mut written = Vec::new();
    let mut after = "";
    for segment in request.path().split('/') {
        // As in `3.json` and `3:cancel`.
        let stem_length = segment
            .rfind(['.', ':'])
            .filter(|at| names::is_route_word(&segment[at + 1..]) && !segment.ends_with(']'));
        let (stem, suffix) = segment.split_at(stem_length.unwrap_or(segment.len()));
        let mut template = |text: &str| {
            linker.template(Slot::Segment { after }, &percent_decode_str(text).decode_utf8_lossy())
        };
        let whole = template(segment).or_else(|| Some(template(stem)? + suffix));
        written.push(whole.unwrap_or_else(|| segment.to_owned()));
        after = segment;
    }
    written.join("/")
}

/// What is not a variable keeps the spelling that it was sent in.
fn query(request: &Request, owner: &str, linker: &mut Linker) -> String {
    let mut written = String::new();
    for pair in request.query().into_iter().flat_map(|query| query.split('&')) {
        let Some((name, value)) = url::form_urlencoded::parse(pair.as_bytes()).next() else { continue };
        if select::is_cache_buster(pair) {
            continue;
        }
        written.push(if written.is_empty() { '?' } else { '&' });
        match (linker.template(Slot::Field { name: &name, owner }, &value), pair.split_once('=')) {
            (Some(template), Some((name, _))) => {
                let escaped =
                    template.replace('%', "%25").replace('&', "%26").replace('#', "%23").replace('+', "%2B");
                written += &format!("{}={escaped}", literal(name));
            }
            _ => written += &literal(pair),
        }
    }
    written
}

fn headers(request: &Request, content: &Content, linker: &mut Linker, keys: &mut Map) {
    let mut headers = Vec::new();
    let mut cookies = Vec::new();
    for (name, value) in request.own_headers() {
        let lower = name.to_lowercase();
        let is_implied = match (lower.as_str(), content) {
            ("accept", _) => value == "*/*" || value.starts_with("text/html,"),
            ("origin", _) => is_read_only(&request.method) || value == "null",
            ("content-type", Content::Json(_)) => request.media_type() == "application/json",
            ("content-type", Content::Text(_) | Content::Lost) => false,
            ("content-type", _) => true,
            (other, _) => other.starts_with("sec-") || AUTOMATIC_HEADERS.contains(&other),
        };
        if is_implied {
            continue;
        }
        match lower.as_str() {
            "cookie" => cookies.extend(value.split(';').filter_map(|pair| pair.trim().split_once('='))),
            "authorization" => match auth(value, linker) {
                Authorization::Typed(auth) => drop(keys.insert("auth".into(), auth)),
                Authorization::Header(template) => headers.push((name.clone(), template)),
            },
            // A multipart boundary looks like a token, and is none.
            "content-type" => headers.push((name.clone(), literal(value))),
            _ => headers.push((name.clone(), filled(Slot::Header { name }, value, linker))),
        }
    }
    if !headers.is_empty() {
        keys.insert("headers".into(), pairs(headers.into_iter()));
    }
    cookies.retain(|(name, _)| {
        !linker.has_cookie(name) && SESSION_WORDS.iter().any(|word| name.to_lowercase().contains(word))
    });
    if !cookies.is_empty() {
        linker.note("The recording began with a session already open, so its cookie is a secret that will expire. Record the sign-in too.");
        let cookies = cookies
            .into_iter()
            .map(|(name, value)| (literal(name), filled(Slot::Credential { name }, value, linker)));
        keys.insert("cookies".into(), pairs(cookies));
    }
}

enum Authorization {
    Typed(Value),
    Header(String),
}

fn auth(value: &str, linker: &mut Linker) -> Authorization {
    let mut secret = |name, value: &str| filled(Slot::Credential { name }, value, linker);
    if let Some((user, password)) = masking::basic(value) {
        let (user, password) = if password.is_empty() {
            (secret("api key", &user), String::new())
        } else {
            let password = secret("password", &password);
            (filled(Slot::Field { name: "username", owner: "" }, &user, linker), password)
        };
        return Authorization::Typed(json!({"type": "basic", "username": user, "password": password}));
    }
    match value.split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
            Authorization::Typed(json!({"type": "bearer", "token": secret("access token", token)}))
        }
        Some((scheme, credential)) => {
            let template = format!("{} {}", literal(scheme), secret("credential", credential));
            if scheme == "Digest" || scheme.starts_with("AWS4") {
                linker.note(format!(
                    "A {scheme} signature holds for one request. Replace that header with the step's auth."
                ));
            }
            Authorization::Header(template)
        }
        None => Authorization::Header(secret("credential", value)),
    }
}

fn json_body(sent: &Value, name: &str, owner: &str, linker: &mut Linker) -> Value {
    match sent {
        Value::Object(members) => {
            let owner =
                if name.is_empty() || ["data", "input", "variables"].contains(&name) { owner } else { name };
            let members =
                members.iter().map(|(name, member)| (literal(name), json_body(member, name, owner, linker)));
            Value::Object(members.collect())
        }
        Value::Array(items) => items.iter().map(|item| json_body(item, name, owner, linker)).collect(),
        Value::String(_) | Value::Number(_) => linker
            .template(Slot::Field { name, owner }, &display(sent))
            .map_or_else(|| sent.clone(), Value::from),
        Value::Null | Value::Bool(_) => sent.clone(),
    }
}
