//! The OpenAPI document that a collection's requests and saved examples imply.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;
use testpion_format::collection::{Collection, Content, Item};
use testpion_format::definition::Definition;
use testpion_format::step::http::{Auth, Body, HttpRequest};
use testpion_format::{Map, Value, template};
use testpion_openapi::names::is_login_path;

/// Of the whole collection, or of the folder with the id `folder` and the collection's login.
pub fn definition_of(collection: &Collection, folder: Option<&str>) -> Definition {
    let mut root =
        json!({ "openapi": "3.1.0", "info": { "title": collection.name, "version": "1" }, "paths": {} });
    for entry in collection.requests() {
        let Content::Http(request) = &entry.item.content else { continue };
        let (path, mut parameters) = path_of(&request.url);
        if folder.is_some_and(|folder| !entry.is_within(folder)) && !is_login_path(&path) {
            continue;
        }
        let query = request.url.split_once('?').map_or("", |(_, query)| query);
        parameters.extend(
            url::form_urlencoded::parse(query.as_bytes())
                .map(|(name, value)| parameter("query", &name, &value)),
        );
        for (place, pairs) in [("query", &request.params), ("header", &request.headers)] {
            parameters.extend(pairs.enabled().map(|pair| parameter(place, &pair.key, &pair.value)));
        }
        let mut operation = json!({ "summary": entry.item.name, "parameters": parameters, "responses": responses(entry.item) });
        if let Some((media_type, example)) = body(request) {
            operation["requestBody"] = json!({ "content": { media_type: { "example": example } } });
        }
        let auth =
            if request.auth == Auth::Inherit { entry.inherited_auth(collection) } else { &request.auth };
        if let Some((name, scheme)) = scheme(auth, request) {
            root["components"]["securitySchemes"][name] = scheme;
            operation["security"] = json!([{ name: [] }]);
        }
        let slot = &mut root["paths"][path][request.method.to_lowercase()];
        if slot.is_null() {
            *slot = operation;
        }
    }
    Definition { root, files: Vec::new() }
}

fn parameter(place: &str, name: &str, example: &str) -> Value {
    json!({ "name": name, "in": place, "required": true, "example": example, "schema": { "type": "string" } })
}

/// The path after the host or the variable that stands for it, with ids as parameters.
fn path_of(url: &str) -> (String, Vec<Value>) {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let (mut path, mut parameters) = (String::new(), Vec::new());
    for segment in url.split_once("://").map_or(url, |(_, rest)| rest).split('/').skip(1) {
        let is_id = (!segment.is_empty() && segment.bytes().all(|byte| byte.is_ascii_digit()))
            || uuid::Uuid::parse_str(segment).is_ok();
        let numbered = || {
            format!(
                "id{}",
                if parameters.is_empty() { String::new() } else { (parameters.len() + 1).to_string() }
            )
        };
        let named = template::lone(segment).or(segment.strip_prefix(':')).map(str::to_owned);
        match named.or_else(|| is_id.then(numbered)) {
            Some(name) => {
                path += &format!("/{{{name}}}");
                parameters.push(
                    json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }),
                );
            }
            None => path += &format!("/{segment}"),
        }
    }
    (if path.is_empty() { "/".to_owned() } else { path }, parameters)
}

fn body(request: &HttpRequest) -> Option<(&'static str, Value)> {
    // `"age": {{age}}` is not JSON until it is quoted; a lone placeholder keeps its type anyway.
    static BARE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"("\s*:\s*)(\{\{[^{}"]+\}\})"#).expect("the pattern is valid"));
    match &request.body {
        Body::Json(value) => Some(("application/json", value.clone())),
        Body::Text { content, .. } => {
            Some(match serde_json::from_str(&BARE.replace_all(content, "$1\"$2\"")) {
                Ok(value) => ("application/json", value),
                Err(_) => ("text/plain", content.as_str().into()),
            })
        }
        Body::Form(fields) => Some((
            "application/x-www-form-urlencoded",
            fields.enabled().map(|pair| (&*pair.key, &*pair.value)).collect(),
        )),
        _ => None,
    }
}

fn responses(item: &Item) -> Map {
    let mut responses = Map::new();
    for example in &item.examples {
        let mut response = json!({ "description": example.name });
        if let Ok(body) = serde_json::from_str::<Value>(&example.body) {
            response["content"] = json!({ "application/json": { "example": body } });
        }
        responses.entry(example.status.to_string()).or_insert(response);
    }
    responses
}

fn scheme(auth: &Auth, request: &HttpRequest) -> Option<(&'static str, Value)> {
    let bearer = || ("bearer", json!({ "type": "http", "scheme": "bearer" }));
    match auth {
        Auth::Bearer { .. } | Auth::OAuth2(_) | Auth::Jwt(_) => Some(bearer()),
        Auth::Basic { .. } => Some(("basic", json!({ "type": "http", "scheme": "basic" }))),
        Auth::Digest { .. } => Some(("digest", json!({ "type": "http", "scheme": "digest" }))),
        Auth::ApiKey { key, place, .. } => {
            Some(("apiKey", json!({ "type": "apiKey", "name": key, "in": place })))
        }
        _ => request
            .headers
            .header("authorization")
            .filter(|value| value.starts_with("Bearer "))
            .map(|_| bearer()),
    }
}
