//! A browser's or proxy's HAR capture as a collection, with a folder for each host.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use indexmap::IndexMap;
use testpion_format::collection::{Collection, Example, Item};
use testpion_format::step::http::{Body, HttpRequest, Part, PartKind};
use testpion_format::workspace::{KeyValue, Pairs};
use testpion_format::{Error, Result, Value};

use crate::import::{Notes, list, text};

/// These belong to one connection or one encoding of the body, and are made anew for each request.
const TRANSPORT_HEADERS: [&str; 7] = [
    "host",
    "content-length",
    "connection",
    "accept-encoding",
    "content-encoding",
    "transfer-encoding",
    "te",
];
const PAGE_PARTS: [&str; 6] = ["image/", "font/", "audio/", "video/", "text/css", "javascript"];

pub fn read(document: &Value, notes: &mut Notes) -> Result<Collection> {
    let mut hosts: IndexMap<String, Vec<Item>> = IndexMap::new();
    for entry in list(&document["log"]["entries"]) {
        let request = request(&entry["request"]);
        let name = request_name(&request);
        let media = text(&entry["response"]["content"]["mimeType"]);
        let Some(host) = url::Url::parse(&request.url).ok().filter(|url| url.scheme().starts_with("http"))
        else {
            notes.add("", "Entries that are not HTTP requests are left out");
            continue;
        };
        if request.method == "GET" && PAGE_PARTS.iter().any(|part| media.contains(part)) {
            notes.add(&name, "Images, fonts, styles and scripts are left out");
            continue;
        }
        if matches!(&request.body, Body::Multipart(parts) if parts.iter().any(|part| part.kind == PartKind::File))
        {
            notes.add(&name, "A capture holds no uploaded files, so choose them again");
        }
        let examples = example(&entry["response"]).into_iter().collect();
        hosts
            .entry(host.host_str().unwrap_or_default().to_owned())
            .or_default()
            .push(Item { examples, ..Item::request(name, request) });
    }
    let first = hosts.keys().next().ok_or_else(|| Error::parse("the HAR file has no API requests"))?;
    let mut collection = Collection::new(first);
    collection.items = match hosts.len() {
        1 => hosts.into_values().flatten().collect(),
        _ => hosts.into_iter().map(|(host, items)| Item::folder(host, items)).collect(),
    };
    collection.complete_ids();
    Ok(collection)
}

/// "GET /pets": without the host, which may hold a password, or the query, which may hold a key.
pub(crate) fn request_name(request: &HttpRequest) -> String {
    let address = request.url.split(['?', '#']).next().unwrap_or_default();
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    format!("{} /{}", request.method, address.split_once('/').map_or("", |(_, path)| path))
}

/// Captured text is never a template.
fn literal(value: &Value) -> String {
    text(value).replace("{{", "\\{{")
}

fn headers(source: &Value) -> Pairs {
    let headers =
        list(source).iter().map(|header| KeyValue::new(literal(&header["name"]), literal(&header["value"])));
    headers
        .filter(|header| {
            !header.key.starts_with(':') && !TRANSPORT_HEADERS.contains(&header.key.to_lowercase().as_str())
        })
        .collect()
}

fn request(source: &Value) -> HttpRequest {
    let (method, url) = (text(&source["method"]).to_uppercase(), literal(&source["url"]));
    let mut request =
        HttpRequest { method, url, headers: headers(&source["headers"]), ..HttpRequest::default() };
    let (posted, media) = (&source["postData"], text(&source["postData"]["mimeType"]));
    let params = list(&posted["params"]);
    if media.starts_with("multipart/form-data") && !params.is_empty() {
        let part = |param: &Value| match param.get("fileName") {
            Some(file) => Part {
                kind: PartKind::File,
                enabled: false,
                ..Part::text(literal(&param["name"]), literal(file))
            },
            None => Part::text(literal(&param["name"]), literal(&param["value"])),
        };
        request.headers.retain(|header| !header.key.eq_ignore_ascii_case("content-type"));
        request.body = Body::Multipart(params.iter().map(part).collect());
    } else if !text(&posted["text"]).is_empty() {
        if request.headers.header("content-type").is_none() && !media.is_empty() {
            request.headers.push(KeyValue::new("Content-Type", media));
        }
        crate::curl::set_text_body(&mut request, text(&posted["text"]));
        match &mut request.body {
            Body::Text { content, .. } => *content = literal(&posted["text"]),
            Body::Form(fields) => {
                for field in fields.iter_mut() {
                    field.value = literal(&field.value.as_str().into());
                }
            }
            _ => {}
        }
    } else if !params.is_empty() {
        request.body = Body::Form(
            params
                .iter()
                .map(|param| KeyValue::new(literal(&param["name"]), literal(&param["value"])))
                .collect(),
        );
    }
    request
}

/// Nothing for a request that got no answer. Some tools write `"200"` or `200.0`.
pub(crate) fn status(response: &Value) -> Option<u16> {
    let written = testpion_format::lenient::into_text(response["status"].clone());
    written.trim_end_matches(".0").parse().ok().filter(|status| *status != 0)
}

fn example(response: &Value) -> Option<Example> {
    let status = status(response)?;
    let mut body = text(&response["content"]["text"]);
    if response["content"]["encoding"] == "base64" {
        body = BASE64_STANDARD
            .decode(body)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .unwrap_or_default();
    }
    let (status_text, headers) = (text(&response["statusText"]), headers(&response["headers"]));
    Some(Example {
        id: "captured".into(),
        name: "Captured".into(),
        status,
        status_text,
        headers,
        body,
        request: None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn api_calls_are_kept_with_their_responses() {
        let call = json!({
            "request": {"method": "POST", "url": "https://api.test/pets?key=1", "headers": [{"name": ":path", "value": "/"}],
                "postData": {"mimeType": "application/json", "text": "{\"a\":{\"b\":\"{{token}}\"}}"}},
            "response": {"status": 201, "content": {"encoding": "base64", "text": "e30="}},
        });
        let logo = json!({"request": {"method": "GET", "url": "https://cdn.test/a.png"}, "response": {"content": {"mimeType": "image/png"}}});
        let mut notes = Notes::default();
        let collection = read(&json!({"log": {"entries": [logo, call]}}), &mut notes).unwrap();
        let [item] = &collection.items[..] else { panic!("{collection:?}") };
        assert_eq!((item.name.as_str(), item.examples[0].body.as_str()), ("POST /pets", "{}"));
        assert_eq!(
            json!(item.http().unwrap().body),
            json!({"type": "json", "content": "{\"a\":{\"b\":\"\\{{token}}\"}}"})
        );
        assert_eq!(notes.into_lines(), ["Images, fonts, styles and scripts are left out: GET /a.png"]);
    }
}
