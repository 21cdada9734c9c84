use serde_json::{Value, json};
use testpion_format::collection::{Collection, UNUSABLE_AUTH};
use testpion_format::step::http::{Auth, Body};

use super::*;
use crate::{Import, Notes};

fn document() -> Value {
    let query = json!([{"key": "a", "value": "1&2"}, {"key": "flag", "value": null}, {"key": "off", "value": "x", "disabled": true}]);
    let url = json!({"raw": "stale", "host": ["{{base}}"], "path": ["pets", ":id"], "query": query, "variable": [{"key": "id", "value": 7}]});
    let left_over = json!({"mode": "raw", "raw": "{}"});
    let settings = json!({
        "disableBodyPruning": true,
        "disabledSystemHeaders": {"accept": true},
        "tlsDisabledProtocols": ["TLSv1_2", "TLSv1_3"],
        "tlsCipherSelection": ["ECDHE-RSA-AES128-GCM-SHA256", "AES128-SHA"],
    });
    json!({
        "info": {"name": "Pets"},
        "auth": {"type": "basic", "basic": {"username": "u", "password": "p"}},
        "event": [{"listen": "test", "script": {"exec": ["a();", "b();"]}}],
        "item": [
            {"name": "Get", "request": {"url": url, "header": "X-A: 1", "body": left_over},
             "response": [{"name": "Found", "code": 200, "body": "{}", "originalRequest": {"url": "http://h/pets/7"}}]},
            {"name": "Search", "protocolProfileBehavior": settings, "request": {"url": "https://h:8/", "body": left_over}},
            {"name": "Upload", "request": {"method": "post", "url": "h/x", "body": {"mode": "formdata",
                "formdata": [{"key": "f", "type": "file", "src": ["a.txt", "b.txt"]}, {"key": "t", "value": "", "disabled": true}]}}},
        ],
    })
}

fn read(document: &Value) -> (Collection, Vec<String>) {
    let imported = crate::read(&format!("\u{feff}{document}")).unwrap();
    let Import::Collection(collection) = imported.import else { panic!("not a collection") };
    (*collection, imported.notes)
}

#[test]
fn requests_are_read_as_newman_sends_them() {
    let (collection, notes) = read(&document());
    let get = collection.items[0].http().unwrap();
    assert_eq!(get.url, "{{base}}/pets/:id?a=1%262&flag");
    assert_eq!(
        (&get.body, get.headers.header("x-a"), get.path_variables.header("id")),
        (&Body::None, Some("1"), Some("7"))
    );
    assert_ne!(collection.items[1].http().unwrap().body, Body::None);
    assert_eq!(collection.auth, Auth::Basic { username: "u".into(), password: "p".into() });
    assert_eq!(notes, ["Postman would not send the body of a GET, so it is left out: Get"]);
}

#[test]
fn an_export_reads_back_the_same() {
    let (collection, _) = read(&document());
    assert_eq!(read(&write_collection(&collection, &mut Notes::default())), (collection, Vec::new()));

    let values = json!([{"key": "n", "value": 5, "type": "default", "enabled": false}, {"key": "s", "value": "", "type": "secret", "enabled": true}]);
    let mut environment = read_environment(&json!({"name": "QA", "values": values}));
    environment.variables[1].value = "hidden".into();
    assert_eq!(write_variables("QA", "environment", &environment.variables)["values"], values);
}

#[test]
fn auth_that_cannot_be_sent_marks_its_requests() {
    let own = json!({"name": "Own", "request": {"url": "h", "auth": {"type": "noauth"}}});
    let (collection, notes) =
        read(&json!({"auth": {"type": "kerberos"}, "item": [{"request": "http://h"}, own]}));
    assert_eq!(
        collection.items.iter().map(|item| item.other.contains_key(UNUSABLE_AUTH)).collect::<Vec<_>>(),
        [true, false]
    );
    assert_eq!(notes, ["kerberos auth is not supported: Imported collection"]);
}

#[test]
fn format_1_is_read_with_its_order_auth_and_bodies() {
    let (collection, notes) = read(&json!({
        "name": "Old", "order": ["top"],
        "folders": [{"id": "in", "name": "Inner", "order": ["form"], "folders_order": ["in"]},
                    {"id": "out", "name": "Outer", "folders_order": ["in"]}],
        "requests": [
            {"id": "top", "name": "Top", "method": "POST", "url": "h/:id", "pathVariables": {"id": "7"}, "tests": "t()",
             "headers": "A: 1\n//B: 2\n", "dataMode": "raw", "rawModeData": "text",
             "currentHelper": "basicAuth", "helperAttributes": r#"{"username": "u", "password": "p"}"#},
            {"id": "form", "name": "Form", "method": "POST", "url": "h", "dataMode": "urlencoded", "data": [{"key": "k", "value": "v"}]},
        ],
    }));
    let paths: Vec<_> = collection.requests().map(|entry| entry.path()).collect();
    assert_eq!((paths, notes), (vec!["Outer / Inner / Form".to_owned(), "Top".to_owned()], Vec::new()));
    let top = collection.items[1].http().unwrap();
    assert_eq!(top.auth, Auth::Basic { username: "u".into(), password: "p".into() });
    assert_eq!((top.headers.header("a"), top.headers.header("b")), (Some("1"), None));
    assert_eq!((top.path_variables.header("id"), collection.items[1].test_script.trim()), (Some("7"), "t()"));
    assert!(matches!(&top.body, Body::Text { content, .. } if content == "text"));
}

#[test]
fn a_lone_object_is_a_list_of_one() {
    let request = json!({"url": "h", "header": {"key": "A", "value": "1"}});
    let item = json!({"request": request, "event": {"listen": "test", "script": {"exec": "t()"}}});
    let (collection, _) = read(&json!({"info": {}, "item": item}));
    assert_eq!(collection.items[0].test_script.trim(), "t()");
    assert_eq!(collection.items[0].http().unwrap().headers.header("a"), Some("1"));
}
