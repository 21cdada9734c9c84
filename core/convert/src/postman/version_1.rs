//! Rewrites a collection of format 1, with its flat lists of folders and requests, as format 2.

use std::collections::{HashMap, HashSet};

use serde_json::json;
use testpion_format::collection::MAX_FOLDER_DEPTH;
use testpion_format::{Map, Value};

use crate::import::{list, text};

/// The folders and requests that have no place yet, by id. Each is placed once, so a cycle ends.
struct Unplaced<'a> {
    folders: HashMap<String, &'a Value>,
    requests: HashMap<String, &'a Value>,
}

pub fn upgrade(document: &Value) -> Value {
    let by_id = |key| list(&document[key]).iter().map(|entry| (text(&entry["id"]), entry)).collect();
    let mut unplaced = Unplaced { folders: by_id("folders"), requests: by_id("requests") };
    // The oldest files list neither their top folders nor their top requests.
    let (folders, requests) = (list(&document["folders"]), list(&document["requests"]));
    let at_top = |order: &str, all: &[Value]| -> Value {
        let inner: HashSet<_> = folders.iter().flat_map(|folder| list(&folder[order])).map(text).collect();
        let unlisted = all.iter().map(|entry| &entry["id"]).filter(|id| !inner.contains(&text(id)));
        list(&document[order]).iter().chain(unlisted).cloned().collect()
    };
    let top = json!({"folders_order": at_top("folders_order", folders), "order": at_top("order", requests)});
    let mut collection = shared_parts(document);
    collection["info"] = json!({"name": document["name"], "description": document["description"]});
    collection["item"] = unplaced.items(&top, 0);
    collection
}

impl Unplaced<'_> {
    /// Folders come before requests. One level too many is kept, for the reader to refuse.
    fn items(&mut self, owner: &Value, depth: usize) -> Value {
        let mut items = Vec::new();
        for id in list(&owner["folders_order"]) {
            if depth <= MAX_FOLDER_DEPTH
                && let Some(folder) = self.folders.remove(&text(id))
            {
                let mut item = shared_parts(folder);
                item["item"] = self.items(folder, depth + 1);
                items.push(item);
            }
        }
        items.extend(
            list(&owner["order"]).iter().filter_map(|id| self.requests.remove(&text(id))).map(request),
        );
        items.into()
    }
}

fn shared_parts(source: &Value) -> Value {
    let mut events = list(&source["events"]).to_vec();
    // An export that has both says the same in each.
    if source["tests"].is_string() || source["preRequestScript"].is_string() || events.is_empty() {
        let event = |(listen, key)| json!({"listen": listen, "script": {"exec": source[key]}});
        events = [("prerequest", "preRequestScript"), ("test", "tests")].map(event).into();
    }
    json!({"id": source["id"], "name": source["name"], "description": source["description"], "auth": auth(source),
        "event": events, "variable": source["variables"], "protocolProfileBehavior": source["protocolProfileBehavior"]})
}

fn auth(source: &Value) -> Value {
    let kind = match source["currentHelper"].as_str() {
        _ if source["auth"].is_object() => return source["auth"].clone(),
        None | Some("normal" | "") => return Value::Null,
        Some("awsSigV4") => "awsv4".to_owned(),
        Some(helper) => helper.strip_suffix("Auth").unwrap_or(helper).to_lowercase(),
    };
    let written = &source["helperAttributes"];
    let attributes = written.as_str().and_then(|text| text.parse::<Value>().ok()).unwrap_or(written.clone());
    let renamed = |(key, value): (&String, &Value)| {
        let key = match key.as_str() {
            "hawk_id" => "authId",
            "hawk_key" => "authKey",
            "ext" => "extraData",
            "dlg" => "delegation",
            "header" => "addParamsToHeader",
            "includeEmpty" => "addEmptyParamsToSign",
            same => same,
        };
        (key.to_owned(), value.clone())
    };
    let attributes: Map = attributes.as_object().into_iter().flatten().map(renamed).collect();
    json!({"type": kind, &kind: attributes})
}

fn request(source: &Value) -> Value {
    let mut path_variables = list(&source["pathVariableData"]).to_vec();
    let named = source["pathVariables"].as_object().into_iter().flatten();
    path_variables.extend(named.map(|(key, value)| json!({"key": key, "value": value})));
    let mut item = shared_parts(source);
    item["request"] = json!({"method": source["method"], "header": headers(source), "body": body(source),
        "url": {"raw": source["url"], "variable": path_variables}, "auth": item["auth"].take()});
    let example = |response: &Value| {
        json!({"name": response["name"], "code": response["responseCode"]["code"], "body": response["text"],
            "status": response["responseCode"]["name"], "header": response["headers"]})
    };
    item["response"] = list(&source["responses"]).iter().map(example).collect();
    item
}

/// As text, a header that is switched off starts with `//`.
fn headers(source: &Value) -> Value {
    let header = |line: &str| {
        let (key, value) = line.trim_start_matches("//").split_once(':')?;
        Some(json!({"key": key.trim(), "value": value.trim(), "disabled": line.starts_with("//")}))
    };
    match &source["headers"] {
        _ if !list(&source["headerData"]).is_empty() => source["headerData"].clone(),
        Value::String(lines) => lines.lines().filter_map(header).collect(),
        other => other.clone(),
    }
}

fn body(source: &Value) -> Value {
    let raw = match &source["rawModeData"] {
        Value::String(raw) if !raw.is_empty() => raw,
        _ => source["data"].as_str().unwrap_or_default(),
    };
    let field = |written: &Value| {
        let mut field = written.as_object().cloned().unwrap_or_default();
        if written["type"] == "file" {
            field.entry("src").or_insert(written["value"].clone());
        }
        Value::Object(field)
    };
    let fields: Value = list(&source["data"]).iter().map(field).collect();
    let (mode, content) = match source.get("dataMode").map(Value::as_str) {
        Some(None) => return Value::Null,
        Some(Some("binary")) => ("file", json!({"src": raw})),
        Some(Some("graphql")) => ("graphql", source["graphqlModeData"].clone()),
        Some(Some("urlencoded")) => ("urlencoded", fields),
        Some(Some("params")) => ("formdata", fields),
        None if raw.is_empty() => ("formdata", fields),
        _ => ("raw", raw.into()),
    };
    json!({"mode": mode, mode: content, "options": source["dataOptions"], "disabled": source["dataDisabled"]})
}
