//! What the importers make of small sources. `tests/e2e/importing` runs the results.

use std::collections::BTreeMap;

use serde_json::json;
use testpion_format::{Error, Result, Value};

use crate::{Folder, Import, Source, read};

impl Folder for BTreeMap<&str, &str> {
    fn read(&self, path: &str) -> Result<String> {
        self.get(path).map(|text| (*text).to_owned()).ok_or_else(|| Error::not_found(path))
    }

    fn list(&self, path: &str) -> Vec<String> {
        let below = self.keys().filter_map(|own| own.strip_prefix(path)?.split_inclusive('/').next());
        let mut names: Vec<String> = below.map(str::to_owned).collect();
        names.dedup();
        names
    }
}

fn collection(source: &Source) -> Value {
    let Import::Collection(collection) = source.read().unwrap().import else { panic!("no collection") };
    json!(collection)
}

#[test]
fn a_format_that_cannot_be_imported_is_refused_by_its_name() {
    for (text, name) in [
        ("GET https://a.test\nHTTP 200\n", "Hurl"),
        (r#"[{"v": 2, "name": "A", "folders": [], "requests": []}]"#, "Hoppscotch"),
        (r#"{"clientName": "Thunder Client", "requests": []}"#, "Thunder Client"),
        (r#"{"name": "A", "items": [{"seq": 1, "type": "http"}]}"#, "Bruno's JSON"),
        (r#"{"_type": "export", "__export_format": 3}"#, "older than format 4"),
        (r#"<definitions xmlns="http://schemas.xmlsoap.org/wsdl/"/>"#, "WSDL"),
        ("type Query {\n  a: Int\n}", "GraphQL"),
        ("hello", "none of the formats"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.message.contains(name), "{text}: {error}");
    }
}

#[test]
fn a_bruno_folder_keeps_its_order_and_hands_down_its_headers() {
    let request = |name: &str, seq: u32| {
        format!(
            "meta {{\r\n  name: {name}\r\n  seq: {seq}\r\n}}\r\n\r\nget {{\r\n  url: /a?x=1\r\n}}\r\n\r\nheaders {{\r\n  @description('a: b')\r\n  ~x-team: off\r\n}}\r\n"
        )
    };
    let (late, early) = (request("late", 2), request("early", 1));
    let files = BTreeMap::from([
        ("bruno.json", r#"{"name": "Shop"}"#),
        ("collection.bru", "headers {\n  X-Team: red\n}\n"),
        ("a.bru", &*late),
        ("b.bru", &early),
        ("y/a.bru", &late),
        ("z/folder.bru", "meta {\n  name: First\n  seq: 1\n}\n"),
    ]);
    let read = collection(&Source::folder("shop", &files));
    let names: Vec<&Value> = read["items"].as_array().unwrap().iter().map(|item| &item["name"]).collect();
    assert_eq!(json!(names), json!(["First", "y", "early", "late"]));
    let headers = json!([{"key": "X-Team", "value": "red", "enabled": true}, {"key": "x-team", "value": "off", "enabled": false}]);
    assert_eq!(read["items"][1]["items"][0]["request"]["headers"], headers);

    let broken = BTreeMap::from([("bruno.json", "{}"), ("a.bru", "meta {\n}\n\nget {\n  url: /a\n")]);
    assert_eq!(Source::folder("a", &broken).read().unwrap_err().location.unwrap().to_string(), "a.bru:4:1");
}

#[test]
fn insomnia_resources_in_a_circle_end() {
    let resources = json!([
        {"_id": "w", "_type": "workspace", "name": "W", "parentId": "f"},
        {"_id": "f", "_type": "request_group", "name": "F", "parentId": "w"},
        {"_id": "w", "_type": "request_group", "name": "Again", "parentId": "f"},
    ]);
    let text = json!({"__export_format": 4, "resources": resources}).to_string();
    assert_eq!(collection(&Source::file("", &text, &crate::NoFolder))["items"][0]["name"], "F");
}

#[test]
fn signed_kinds_of_auth_are_carried_over() {
    let request = |auth: Value| json!({"name": "A", "method": "GET", "url": "/", "authentication": auth});
    let requests = [
        request(json!({"type": "hawk", "id": "i", "key": "k"})),
        request(json!({"type": "ntlm", "username": "u"})),
        request(json!({"type": "oauth1", "tokenKey": "t"})),
    ];
    let text = json!({"type": "collection.insomnia.rest/5.0", "collection": requests}).to_string();
    let read = collection(&Source::file("", &text, &crate::NoFolder));
    let auth = |index: usize| &read["items"][index]["request"]["auth"];
    assert_eq!([&auth(0)["authKey"], &auth(1)["username"], &auth(2)["token"]], ["k", "u", "t"]);

    let file = "meta {\n}\nget {\n  url: /\n  auth: oauth1\n}\nauth:oauth1 {\n  consumer_key: c\n  placement: query\n}\n";
    let read = collection(&Source::folder("a", &BTreeMap::from([("bruno.json", "{}"), ("a.bru", file)])));
    let auth = &read["items"][0]["request"]["auth"];
    assert_eq!(json!([auth["consumerKey"], auth["addParamsToHeader"]]), json!(["c", false]));
}
