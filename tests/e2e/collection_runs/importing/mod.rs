//! Other tools' collections, imported and then run against a server that keeps what arrives.

#[cfg(feature = "gui")]
mod window;

use std::sync::Arc;

use axum::extract::Request;
use axum::routing::get;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use testpion_tests::{Project, Server};

/// Keeps each request as its method, URL, `Authorization` and `X-` headers, and body.
fn listener() -> (Server, Arc<Mutex<Vec<String>>>) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let answer = async move |request: Request| {
        let (head, body) = request.into_parts();
        let kept = head
            .headers
            .iter()
            .filter(|(name, _)| *name == "authorization" || name.as_str().starts_with("x-"));
        let mut headers: Vec<_> =
            kept.map(|(name, value)| format!("{name}={}", value.to_str().unwrap())).collect();
        headers.sort();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        log.lock().push(
            format!("{} {} {headers:?} {}", head.method, head.uri, String::from_utf8_lossy(&body))
                .replace('"', "'"),
        );
        Json(json!({"token": "tk-123456", "id": 7, "items": [{"price": 5}, {"price": 50}]}))
    };
    (Server::start(Router::new().fallback(answer)), seen)
}

fn failed_checks(project: &Project) -> Vec<String> {
    let results = project.results();
    let checks = results.iter().flat_map(|result| result["checks"].as_array().unwrap());
    checks
        .filter(|check| check["passed"] == false)
        .map(|check| check["name"].as_str().unwrap().to_owned())
        .collect()
}

const LOGIN_BRU: &str = r#"meta {
  name: Log in
  seq: 1
}

post {
  url: {{baseUrl}}/login?key={{process.env.KEY}}
  body: json
  auth: none
}

body:json {
  {"who": "{{who}}"}
}

vars:post-response {
  token: res.body.token
}

assert {
  res.status: eq 200
  res.body.id: eq "7"
  res.body.id: between 1,9
  res("items.price"): contains 50
}

script:pre-request {
  const body = req.getBody();
  req.setBody({ ...body, twice: require("./lib.js")(2) });
}

script:post-response {
  const body = res.getBody();
  bru.setVar("id", body.id);
  return;
}

tests {
  const body = res.body;
  test("runs after a return", () => expect(body.id).to.equal(8));
}
"#;

const UPLOAD_BRU: &str = "meta {\n  name: Upload\n  seq: 2\n}\n\nput {\n  url: {{baseUrl}}/pets/:id\n  body: file\n  auth: inherit\n}\n\n\
    params:path {\n  id: {{id}}\n}\n\nbody:file {\n  file: @file(data/a.txt)\n}\n";

#[test]
fn a_bruno_folder_runs_with_its_scripts_assertions_and_files() {
    let (server, seen) = listener();
    let project = Project::with_base_url(&server.url)
        .env("TESTPION_SECRET_COLLECTION_SHOP_PROCESS_ENV_KEY", "from-dotenv");
    project
        .write("in/bruno.json", r#"{"name": "Shop"}"#)
        .write("in/collection.bru", "headers {\n  X-Team: red\n}\n\nauth {\n  mode: bearer\n}\n\nauth:bearer {\n  token: {{token}}\n}\n")
        .write("in/environments/Local.bru", "vars {\n  who: Ann\n}\n")
        .write("in/.env", "KEY=from-dotenv\n")
        .write("in/lib.js", "module.exports = (number) => 2 * number;")
        .write("in/data/a.txt", "text")
        .write("in/z.bru", LOGIN_BRU)
        .write("in/a.bru", UPLOAD_BRU);
    project.run(&["import", "in"]).exits(0).says("2 requests");
    assert!(!project.read("collections/shop.json").contains("from-dotenv"));
    project.run(&["run-collection", "Shop", "-e", "Local"]).exits(1);
    let expected = [
        "POST /login?key=from-dotenv ['x-team=red'] {'who':'Ann','twice':4}",
        "PUT /pets/7 ['authorization=Bearer tk-123456', 'x-team=red'] text",
    ];
    assert_eq!(*seen.lock(), expected);
    assert_eq!(failed_checks(&project), ["res.body.id: eq \"7\"", "runs after a return"]);
}

#[test]
fn opencollection_insomnia_and_http_files_pass_a_value_along() {
    let open_collection = "opencollection: 1.0.0\ninfo: { name: C }\nitems:\n\
        - info: { name: Read, type: http, seq: 2 }\n  http: { method: GET, url: '{{baseUrl}}/pets/{{id}}', auth: { type: bearer, token: '{{token}}' } }\n\
        - info: { name: Log in, type: http, seq: 1 }\n  http: { method: POST, url: '{{baseUrl}}/login', body: { type: text, data: hi } }\n  runtime:\n    \
          scripts: [{ type: after-response, code: 'bru.setVar(\"id\", res(\"id\"))' }]\n    \
          actions: [{ type: set-variable, phase: after-response, selector: { expression: res.body.token }, variable: { name: token } }]\n";
    let token = "{% response 'body', 'req_1', 'b64::JC50b2tlbg==::46b', 'never', 60 %}";
    let script = "insomnia.baseEnvironment.set('id', insomnia.response.json().id);";
    let (body, bearer) = (
        json!({"mimeType": "text/plain", "text": "{{ _.words.greeting }}"}),
        json!({"type": "bearer", "token": token}),
    );
    let data = json!({"words": {"greeting": "hi"}});
    let insomnia_4 = json!({"__export_format": 4, "resources": [
        {"_id": "req_2", "_type": "request", "parentId": "fld", "name": "Read", "method": "GET", "url": "{{ _.baseUrl }}/pets/{{ _['id'] }}"},
        {"_id": "fld", "_type": "request_group", "parentId": "wrk", "name": "Pets", "metaSortKey": -1, "authentication": bearer},
        {"_id": "req_1", "_type": "request", "parentId": "wrk", "name": "Log in", "metaSortKey": -2, "method": "POST", "url": "{{ _.baseUrl }}/login", "body": body, "afterResponseScript": script},
        {"_id": "wrk", "_type": "workspace", "name": "C"},
        {"_id": "env", "_type": "environment", "parentId": "wrk", "data": data},
    ]});
    let insomnia_5 = testpion_format::yaml::to_text(
        &json!({"type": "collection.insomnia.rest/5.0", "name": "C", "environments": {"data": data}, "collection": [
            {"name": "Log in", "meta": {"id": "req_1"}, "method": "POST", "url": "{{ _.baseUrl }}/login", "body": body, "scripts": {"afterResponse": script}},
            {"name": "Read", "method": "GET", "url": "{{ _.baseUrl }}/pets/{{ _.id }}", "authentication": bearer},
        ]}),
    );
    let http = "@greeting = hi\n\n# @name login\nPOST {{baseUrl}}/login HTTP/1.1\n\n{{greeting}}\n\n\
        > {%\n  client.global.set('id', response.body.id);\n%}\n?? body items[1].price > 9\n\n### Read\n\
        {{baseUrl}}/pets\n  /{{id}}\nAuthorization: Bearer {{login.response.body.$.token}}\n";
    for (file, text) in [
        ("a.yml", open_collection),
        ("a.json", &insomnia_4.to_string()),
        ("a.yaml", &insomnia_5),
        ("C.http", http),
    ] {
        let (server, seen) = listener();
        let project = Project::with_base_url(&server.url);
        project.write(file, text).run(&["import", file]).exits(0);
        project.run(&["run-collection", "C"]).exits(0);
        assert_eq!(
            *seen.lock(),
            ["POST /login [] hi", "GET /pets/7 ['authorization=Bearer tk-123456'] "],
            "{file}"
        );
    }
}

#[test]
fn a_second_import_updates_the_first_and_keeps_the_users_edits() {
    let (server, seen) = listener();
    // With no keychain, each secret comes by its name, which must stay with its request.
    let secret = |suffix: &str| format!("TESTPION_SECRET_COLLECTION_API_IMPORTED_AUTHORIZATION{suffix}");
    let project = Project::with_base_url(&server.url)
        .env(&secret(""), "Bearer secret-of-a")
        .env(&secret("_2"), "Bearer secret-of-b")
        .env(&secret("_4"), "Bearer secret-of-new");
    let request = |name: &str, path: &str| {
        format!("### {name}\nGET {{{{baseUrl}}}}/{path}\nAuthorization: Bearer secret-of-{name}\n\n")
    };
    project
        .write("api.http", request("a", "a") + request("b", "b").as_str())
        .run(&["import", "api.http"])
        .exits(0);
    let mut collection = project.read_json("collections/api.json");
    collection["items"][0]["request"]["url"] = "{{baseUrl}}/mine".into();
    project.write("collections/api.json", collection.to_string());

    project.write("api.http", [request("new", "new"), request("a", "a2"), request("b", "b2")].concat());
    let imported = project.run(&["import", "api.http", "--json"]).exits(0).data();
    assert_eq!(
        imported["imports"][0]["update"],
        json!({"added": 1, "changed": 1, "removed": 0, "kept": ["a"]})
    );
    project.run(&["run-collection", "api"]).exits(0);
    let sent = |path: &str, name: &str| format!("GET /{path} ['authorization=Bearer secret-of-{name}'] ");
    assert_eq!(*seen.lock(), [sent("new", "new"), sent("mine", "a"), sent("b2", "b")]);

    let before = project.read("collections/api.json");
    project.run(&["import", "api.http"]).exits(0);
    project
        .write("other/api.http", request("x", "x"))
        .run(&["import", "other"])
        .exits(0)
        .says("collections/other.json");
    project.run(&["import", "other/api.http", "--new-copy"]).exits(0).says("api 2");
    assert_eq!(project.read("collections/api.json"), before);
}

#[test]
fn a_definition_at_a_url_is_updated_in_place() {
    let paths = Arc::new(Mutex::new(json!({"/a": {"get": {"responses": {"200": {"description": "ok"}}}}})));
    let served = Arc::clone(&paths);
    let definition = async move || {
        Json::<Value>(json!({"openapi": "3.0.3", "info": {"title": "Zoo"}, "paths": *served.lock()}))
    };
    let server = Server::start(Router::new().route("/openapi.json", get(definition)));
    let (project, url) = (Project::new(), format!("{}/openapi.json", server.url));
    project.run(&["import", &url]).exits(0).says("1 request");
    let operation = paths.lock()["/a"].clone();
    paths.lock()["/b"] = operation;
    project.run(&["import", &url]).exits(0).says("1 added");
    assert!(project.read("specs/zoo.json").contains("/b") && !project.path("specs/zoo-2.json").exists());
    project.run(&["import", &format!("{}/none", server.url)]).exits(2).says("answered 404");
}

#[test]
fn a_folder_of_exports_is_imported_file_by_file() {
    let project = Project::new();
    project
        .write("in/a.json", r#"{"info": {"name": "A"}, "item": [{"name": "One", "request": "/one"}]}"#)
        .write(
            "in/qa.json",
            r#"{"name": "QA", "values": [{"key": "host", "value": "a"}, {"key": "port", "value": "1"}]}"#,
        )
        .write("in/package.json", "{}");
    project.run(&["import", "in"]).exits(0).says("collections/a.json").says("environments/qa.json");
    project.write("environments/qa.json", project.read("environments/qa.json").replace("\"1\"", "\"2\""));
    project
        .write("in/qa.json", project.read("in/qa.json").replace("\"a\"", "\"b\""))
        .run(&["import", "in"])
        .exits(0);
    let variables = &project.read_json("environments/qa.json")["variables"];
    assert_eq!((&variables[0]["value"], &variables[1]["value"]), (&json!("b"), &json!("2")));
}

/// What arrives when one request of the source is sent.
fn sent_for(source: &str, files: &[(&str, &str)], request: &str) -> Vec<String> {
    let (server, seen) = listener();
    let project = Project::with_base_url(&server.url);
    for (path, text) in files {
        project.write(path, text);
    }
    project.run(&["import", source, "--name", "It"]).exits(0);
    project.run(&["run-collection", "It", "--folder", request]).exits(0);
    seen.lock().clone()
}

#[test]
fn a_bruno_script_runs_another_request_and_shares_variables_with_it() {
    let login = "meta {\n  name: Log in\n}\npost {\n  url: {{baseUrl}}/login/{{who}}\n}\nvars:post-response {\n  session: res.body.id\n}\n";
    let me = "meta {\n  name: Me\n}\nget {\n  url: {{baseUrl}}/me\n}\nscript:pre-request {
  bru.setVar('who', 'ann');
  bru.setVar('session', 'old');
  const { data } = await bru.runRequest('auth/first');
  req.headerList.populate([{ key: 'x-both', value: `${bru.getVar('session')} ${data.token}` }]);
  await bru.runRequest('me').catch((error) => req.headerList.upsert('x-loop', String(/already/.test(error))));\n}\n";
    let files = [("b/bruno.json", "{}"), ("b/auth/first.bru", login), ("b/me.bru", me)];
    assert_eq!(
        sent_for("b", &files, "Me"),
        ["POST /login/ann [] ", "GET /me ['x-both=7 tk-123456', 'x-loop=true'] "]
    );
}

#[test]
fn an_insomnia_response_tag_sends_its_request_as_its_trigger_says() {
    for (trigger, logins) in
        [("'always', 60", 2), ("'when-expired', 60", 1), ("'no-history'", 1), ("'never'", 0)]
    {
        let tag = format!("{{% response 'body', 'req_1', '$.id', {trigger} %}}");
        let request = |id: &str, parent: &str| json!({"_id": id, "_type": "request", "parentId": parent, "name": id, "method": "GET", "url": format!("{{{{baseUrl}}}}/{id}")});
        let resources = json!([
            {"_id": "w", "_type": "workspace", "name": "W"},
            {"_id": "e", "_type": "environment", "parentId": "w", "data": {"who": tag}},
            {"_id": "f", "_type": "request_group", "parentId": "w", "name": "Mine", "authentication": {"type": "bearer", "token": "{{ _.who }}"}},
            request("req_1", "w"), request("req_2", "f"), request("req_3", "f"),
        ]);
        let export = json!({"__export_format": 4, "resources": resources}).to_string();
        let sent = sent_for("i.json", &[("i.json", &export)], "Mine");
        assert_eq!(sent.iter().filter(|line| line.contains("/req_1")).count(), logins, "{sent:?}");
        assert_eq!(sent.last().unwrap().contains("Bearer 7"), logins > 0, "{sent:?}");
    }
}

#[test]
fn httpyacs_looser_notation_is_read() {
    let text = "/*\nget it\n*/\n@host = {{baseUrl}}\n# @name login\nPOST /login\n{\"a\": 1}\n\n# @title Me\n# @ref login\nPOST /me\n{{login.id}}{{login.absent}}\n\nHTTP/1.1 200 OK\ndate: today\n";
    assert_eq!(
        sent_for("a.http", &[("a.http", text)], "Me"),
        ["POST /login [] {'a': 1}", "POST /me [] 7{{login_absent}}"]
    );
}

#[test]
fn a_second_import_in_another_clone_adds_to_the_first_and_changes_none_of_it() {
    let project = Project::new();
    let source = |requests: &[(&str, &str)]| {
        requests
            .iter()
            .map(|(name, path)| format!("### {name}\nGET http://a.test/{path}\n"))
            .collect::<String>()
    };
    project.write("shop.http", source(&[("One", "1"), ("Two", "2"), ("Three", "3")]));
    project.run(&["import", "shop.http"]).exits(0);
    let mut own = project.read_json("collections/shop.json");
    own["items"].as_array_mut().unwrap().pop();
    project.write("collections/shop.json", own.to_string());
    std::fs::remove_dir_all(project.path(".local")).unwrap();
    assert!(!project.read("imports/shop.json").contains("a.test"));

    project.write("shop.http", source(&[("One", "1"), ("Two", "other"), ("Three", "3"), ("Four", "4")]));
    project.run(&["import", "shop.http"]).exits(0).says("Two");
    let own = project.read_json("collections/shop.json");
    let urls: Vec<_> = own["items"].as_array().unwrap().iter().map(|item| &item["request"]["url"]).collect();
    assert_eq!(urls, ["http://a.test/1", "http://a.test/2", "http://a.test/4"]);
}
