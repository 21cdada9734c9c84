//! To Postman's format 2.1. A secret's value is never written.

use serde_json::json;
use testpion_format::collection::{Collection, Content, Example, Item, Protocol, postman_auth};
use testpion_format::step::http::{
    Auth, Body, HttpRequest, Part, PartKind, Settings, TlsVersions, cipher_names, is_pruned,
};
use testpion_format::step::protocol::GraphQl;
use testpion_format::workspace::{KeyValue, Pairs};
use testpion_format::{Map, Value};

use crate::curl::query_pair;
use crate::import::{Notes, text};

const SCHEMA: &str = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json";

pub fn write_collection(collection: &Collection, notes: &mut Notes) -> Value {
    if collection.variables.iter().any(|variable| variable.secret) {
        notes.add("", "Secret variables are written without their values");
    }
    super::backslashes::to_postman(&pruned(json!({
        "info": pruned(json!({"name": collection.name, "description": collection.description, "schema": SCHEMA})),
        "item": items(&collection.items, &collection.auth, notes),
        "auth": postman_auth::write(&collection.auth),
        "event": events(&collection.pre_request_script, &collection.test_script),
        "variable": collection.variables.iter().map(|variable| pair(&without_secret(variable))).collect::<Value>(),
    })))
}

/// `scope` is `environment` or `globals`.
pub fn write_variables(name: &str, scope: &str, variables: &Pairs) -> Value {
    let value = |variable: &KeyValue| {
        let kind = if variable.secret { "secret" } else { "default" };
        let value = testpion_format::collection::typed_value(&without_secret(variable));
        json!({"key": variable.key, "value": value, "type": kind, "enabled": variable.enabled})
    };
    super::backslashes::to_postman(
        &json!({"name": name, "values": variables.iter().map(value).collect::<Value>(), "_postman_variable_scope": scope}),
    )
}

fn without_secret(variable: &KeyValue) -> KeyValue {
    KeyValue {
        value: if variable.secret { String::new() } else { variable.value.clone() },
        ..variable.clone()
    }
}

/// Without the members that say nothing.
fn pruned(mut object: Value) -> Value {
    if let Value::Object(members) = &mut object {
        let is_empty =
            |value: &Value| value.is_null() || value == "" || *value == json!([]) || *value == json!({});
        members.retain(|key, value| key == "item" || !is_empty(value));
    }
    object
}

fn pair(pair: &KeyValue) -> Value {
    let mut written = json!({"key": pair.key, "value": pair.value});
    if !pair.enabled {
        written["disabled"] = true.into();
    }
    written
}

fn pairs(pairs: &Pairs) -> Value {
    pairs.iter().map(pair).collect()
}

fn events(before: &str, after: &str) -> Value {
    let event = |(listen, code): (&str, &str)| json!({"listen": listen, "script": {"type": "text/javascript", "exec": in_postman_words(code).split('\n').collect::<Value>()}});
    [("prerequest", before), ("test", after)]
        .into_iter()
        .filter(|(_, code)| !code.is_empty())
        .map(event)
        .collect()
}

/// Postman knows the API only as `pm`.
fn in_postman_words(code: &str) -> String {
    let uses_tp = code
        .match_indices("tp.")
        .any(|(at, _)| !code[..at].ends_with(|c: char| c.is_alphanumeric() || c == '.'));
    if uses_tp && !code.contains("const tp = pm;") {
        format!("const tp = pm;\n{code}")
    } else {
        code.to_owned()
    }
}

fn items(items: &[Item], inherited: &Auth, notes: &mut Notes) -> Value {
    items.iter().filter_map(|item| self::item(item, inherited, notes)).collect()
}

fn item(item: &Item, inherited: &Auth, notes: &mut Notes) -> Option<Value> {
    if !item.extract.is_empty() {
        notes.add(
            &item.name,
            "Postman sets variables only in scripts, so those taken from the response are left out",
        );
    }
    if !item.assertions.is_empty() {
        notes.add(&item.name, "Postman has scripts but no checks, so the checks are left out");
    }
    let mut written = json!({
        "id": item.id,
        "name": item.name,
        "description": item.description,
        "variable": pairs(&item.variables),
        "event": events(&item.pre_request_script, &item.test_script),
        "response": item.examples.iter().map(example).collect::<Value>(),
    });
    match &item.content {
        Content::Folder(children) => {
            written["auth"] = json!(postman_auth::write(&item.auth));
            written["item"] =
                items(children, if item.auth == Auth::Inherit { inherited } else { &item.auth }, notes);
        }
        Content::Http(http) => {
            written["request"] = request(http, inherited);
            written["protocolProfileBehavior"] = behaviour(http);
            if http.settings.proxy.is_some()
                || http.settings.client_cert.is_some()
                || http.settings.timeout_ms.is_some()
            {
                notes.add(&item.name, "Proxy, certificate and timeout settings are left out");
            }
        }
        Content::Protocol(saved) if let Protocol::GraphQl(operation) = &saved.protocol => {
            written["request"] = graphql(operation, inherited)
        }
        Content::Protocol(_) => {
            let kind = item.kind();
            notes.add(&item.name, format!("Postman's format has no {kind} requests, so these are left out"));
            return None;
        }
    }
    Some(pruned(written))
}

fn graphql(operation: &GraphQl, inherited: &Auth) -> Value {
    let GraphQl { url, headers, auth, query, graphql_variables, operation_name, .. } = operation.clone();
    let http = HttpRequest { method: "POST".to_owned(), url, headers, auth, ..HttpRequest::default() };
    let mut written = request(&http, inherited);
    let query = pruned(
        json!({"query": query, "variables": text(&graphql_variables), "operationName": operation_name}),
    );
    written["body"] = json!({"mode": "graphql", "graphql": query});
    written
}

fn request(http: &HttpRequest, inherited: &Auth) -> Value {
    let mut headers = http.headers.clone();
    let mut auth = postman_auth::write(&http.auth);
    if let Auth::Headers { headers: more } = if http.auth == Auth::Inherit { inherited } else { &http.auth } {
        headers.extend(more.iter().cloned());
        auth = postman_auth::write(&Auth::None);
    }
    let cookies: Vec<_> =
        http.cookies.enabled().map(|cookie| format!("{}={}", cookie.key, cookie.value)).collect();
    headers.extend((!cookies.is_empty()).then(|| KeyValue::new("Cookie", cookies.join("; "))));
    pruned(
        json!({"method": http.method, "header": pairs(&headers), "url": url(http), "body": body(&http.body), "auth": auth}),
    )
}

fn url(http: &HttpRequest) -> Value {
    let whole = http.url.split('#').next().unwrap_or_default();
    let (base, written) = whole.split_once('?').unwrap_or((whole, ""));
    let (protocol, rest) =
        base.split_once("://").map_or((None, base), |(protocol, rest)| (Some(protocol), rest));
    let (authority, path) =
        rest.split_once('/').map_or((rest, None), |(authority, path)| (authority, Some(path)));
    let (host, port) =
        authority.rsplit_once(':').filter(|(_, port)| !port.contains([']', '@'])).unwrap_or((authority, ""));

    let param = |param: &str| match param.split_once('=') {
        Some((key, value)) => json!({"key": key, "value": value}),
        None => json!({"key": param, "value": null}),
    };
    let added = http.params.enabled().map(query_pair);
    let sent: Vec<_> =
        written.split('&').filter(|param| !param.is_empty()).map(str::to_owned).chain(added).collect();
    let query = sent
        .iter()
        .map(|sent| param(sent))
        .chain(http.params.iter().filter(|param| !param.enabled).map(pair));
    pruned(json!({
        "raw": if sent.is_empty() { base.to_owned() } else { format!("{base}?{}", sent.join("&")) },
        "protocol": protocol,
        "host": if host.contains("{{") { vec![host] } else { host.split('.').collect() },
        "port": port,
        "path": path.map(|path| path.split('/').collect::<Value>()),
        "query": query.collect::<Value>(),
        "variable": pairs(&http.path_variables),
    }))
}

fn body(body: &Body) -> Value {
    let raw = |content: &str, language: &str| json!({"mode": "raw", "raw": content, "options": {"raw": {"language": language}}});
    let part = |part: &Part| {
        let (kind, holder) = if part.kind == PartKind::File { ("file", "src") } else { ("text", "value") };
        let disabled = (!part.enabled).then_some(true);
        pruned(
            json!({"key": part.key, "type": kind, holder: part.value, "contentType": part.content_type, "disabled": disabled}),
        )
    };
    match body {
        Body::None => Value::Null,
        Body::Text { content, kind } => raw(content, kind.map_or("text", Into::into)),
        Body::Json(value) => raw(&format!("{value:#}"), "json"),
        Body::Form(fields) => json!({"mode": "urlencoded", "urlencoded": pairs(fields)}),
        Body::Multipart(parts) => {
            json!({"mode": "formdata", "formdata": parts.iter().map(part).collect::<Value>()})
        }
        Body::Binary { file_path, .. } => json!({"mode": "file", "file": {"src": file_path}}),
    }
}

fn behaviour(http: &HttpRequest) -> Value {
    let keeps_body = http.body != Body::None && is_pruned(&http.method) && !http.settings.prune_body;
    let Settings { tls_min_version, tls_max_version, ciphers, without_headers, .. } = &http.settings;
    let tls =
        TlsVersions::between(tls_min_version.as_deref(), tls_max_version.as_deref()).unwrap_or_default();
    let disabled_tls: Vec<_> = [("TLSv1_2", tls.v1_2), ("TLSv1_3", tls.v1_3)]
        .into_iter()
        .filter(|(_, is_on)| !is_on)
        .map(|(name, _)| name)
        .collect();
    let disabled_headers: Map =
        without_headers.iter().map(|name| (name.to_lowercase(), true.into())).collect();
    pruned(json!({
        "protocolVersion": http.settings.http1_only.map(|only| if only { "http1" } else { "auto" }),
        "tlsDisabledProtocols": (!disabled_tls.is_empty()).then_some(disabled_tls),
        "tlsCipherSelection": ciphers.as_ref().map(|list| cipher_names(list).collect::<Vec<_>>()),
        "disabledSystemHeaders": (!disabled_headers.is_empty()).then_some(disabled_headers),
        "disableBodyPruning": keeps_body.then_some(true),
        "followRedirects": http.settings.follow_redirects,
        "maxRedirects": http.settings.max_redirects,
        "followOriginalHttpMethod": http.settings.redirect_keeps_method,
        "followAuthorizationHeader": http.settings.redirect_keeps_authorization.then_some(true),
        "removeRefererHeaderOnRedirect": http.settings.redirect_adds_referer.map(|adds| !adds),
        "strictSSL": http.settings.insecure.then_some(false),
        "disableCookies": http.settings.disable_cookie_jar.then_some(true),
        "disableUrlEncoding": http.settings.encode_url.map(|encode| !encode),
    }))
}

fn example(example: &Example) -> Value {
    let original = example.request.clone().map(|sent| {
        let body =
            if sent.body.is_empty() { Body::None } else { Body::Text { content: sent.body, kind: None } };
        let http = HttpRequest {
            method: sent.method,
            url: sent.url,
            headers: sent.headers,
            body,
            ..HttpRequest::default()
        };
        request(&http, &Auth::None)
    });
    pruned(json!({
        "name": example.name,
        "originalRequest": original,
        "code": example.status,
        "status": example.status_text,
        "header": pairs(&example.headers),
        "body": example.body,
    }))
}
