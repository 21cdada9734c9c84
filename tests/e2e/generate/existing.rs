//! Generated tests and the fuzzer against creates that answer with a record which was there already.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri};
use axum::{Json, Router};
use serde_json::{Value, json};
use testpion_tests::{Project, Server};

const SPEC: &str = "specs/store.yaml";
/// There is one cart, a tag is looked up by its name, and a receipt cannot be deleted.
const DEFINITION: &str = "openapi: 3.1.0
paths:
  /carts: { post: &post { requestBody: &body { content: { application/json: { schema: { $ref: '#/components/schemas/Named' } } } }, responses: { 201: *body, 4XX: {} } } }
  /carts/{id}: &one
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
    get: &get { responses: { 200: *body, 4XX: {} } }
    put: { requestBody: *body, responses: { 200: *body, 4XX: {} } }
    delete: { responses: { 200: {}, 4XX: {} } }
  /tags: { post: *post }
  /tags/{id}: *one
  /receipts: { post: *post }
  /receipts/{id}: { parameters: [{ name: id, in: path, required: true, schema: { type: integer } }], get: *get }
components:
  schemas:
    Named:
      type: object
      required: [name]
      properties: { id: { type: integer, readOnly: true }, name: { type: string, minLength: 1, maxLength: 40 } }";

#[derive(Clone, Debug, PartialEq)]
struct Records {
    /// Each with its kind and its name.
    all: BTreeMap<u64, (String, String)>,
    last_id: u64,
    /// How many requests for a cart are answered before a gateway turns them away.
    carts_left: u32,
}

/// The cart, a tag for each letter and digit, and one that is called as in an imported request.
fn before() -> BTreeMap<u64, (String, String)> {
    let tags =
        ('0'..='z').map(String::from).chain(["sample".to_owned()]).map(|name| ("tags".to_owned(), name));
    (1..).zip([("carts".to_owned(), "Mine".to_owned())].into_iter().chain(tags)).collect()
}

async fn answer(
    State(records): State<Arc<Mutex<Records>>>,
    method: Method,
    uri: Uri,
    body: Bytes,
) -> (StatusCode, Json<Value>) {
    let Records { all, last_id, carts_left } = &mut *records.lock().unwrap();
    let (kind, id) = uri.path()[1..].split_once('/').unwrap_or((&uri.path()[1..], ""));
    let sent: Value = serde_json::from_slice(&body).unwrap_or_default();
    let name = sent["name"].as_str().filter(|name| (1..=40).contains(&name.chars().count()));
    let id = id.parse().ok().filter(|id| all.get(id).is_some_and(|(own, _)| own == kind));
    let (status, id) = match (method.as_str(), id, name) {
        ("POST", ..) if kind == "carts" && *carts_left == 0 => {
            return (StatusCode::BAD_GATEWAY, Json(json!({})));
        }
        ("POST", _, Some(name)) => {
            *carts_left -= u32::from(kind == "carts");
            let is_it = |own: &(String, String)| {
                own.0 == kind && (kind == "carts" || (kind == "tags" && own.1 == name))
            };
            *last_id += 1;
            let id = all.iter().find(|(_, own)| is_it(own)).map_or(*last_id, |(id, _)| *id);
            all.entry(id).or_insert((kind.to_owned(), name.to_owned()));
            (StatusCode::CREATED, id)
        }
        ("POST", ..) | ("PUT", Some(_), None) => return (StatusCode::BAD_REQUEST, Json(json!({}))),
        (_, None, _) => return (StatusCode::NOT_FOUND, Json(json!({}))),
        ("DELETE", Some(id), _) => return (StatusCode::OK, Json(json!(all.remove(&id)))),
        ("PUT", Some(id), Some(name)) => {
            all.insert(id, (kind.to_owned(), name.to_owned()));
            (StatusCode::OK, id)
        }
        (_, Some(id), _) => (StatusCode::OK, id),
    };
    (status, Json(json!({ "id": id, "name": all[&id].1 })))
}

fn start() -> (Project, Server, Arc<Mutex<Records>>) {
    let records = Arc::new(Mutex::new(Records { all: before(), last_id: 1_000, carts_left: u32::MAX }));
    let server = Server::start(Router::new().fallback(answer).with_state(Arc::clone(&records)));
    let project = Project::with_base_url(&server.url);
    project.write(SPEC, DEFINITION);
    (project, server, records)
}

fn without_receipts(records: &Mutex<Records>) -> BTreeMap<u64, (String, String)> {
    let mut left = records.lock().unwrap().all.clone();
    left.retain(|_, (kind, _)| kind != "receipts");
    left
}

fn has_deleted_a_tag(server: &Server) -> bool {
    server.requests().iter().any(|request| request.starts_with("DELETE /tags/10"))
}

#[test]
fn generated_tests_leave_such_records_alone_and_can_leave_nothing() {
    let (project, server, records) = start();
    project.run(&["tests-from-spec", SPEC]).exits(0);
    project.run(&["integration-suite", SPEC]).exits(0);
    project.run(&["lint-tests", "tests/store"]).exits(0).never_says("warning:");
    // The suite fails once, where the cart's answer says "created" and lacks what was sent.
    for (suite, failed) in [("store-integration", 0), ("store", 1)] {
        project
            .run(&["run", "--suite", suite, "--allow-skipped", "--var", "leaveNothing=true"])
            .exits(failed);
        assert_eq!(project.results().iter().filter(|own| own["status"] == "failed").count(), failed as usize);
        assert_eq!(records.lock().unwrap().all, before(), "{suite}");
    }
    assert_eq!(
        project.result("The cart is a new one, and no cart that was there already")["status"],
        "skipped"
    );
    assert!(has_deleted_a_tag(&server) && !server.requests().contains(&"POST /receipts".to_owned()));
}

#[test]
fn the_fuzzer_leaves_such_records_alone() {
    let (project, server, records) = start();
    project.run(&["fuzz", SPEC, "--seed", "1"]).says("may have been there already");
    assert_eq!(without_receipts(&records), before());
    assert!(has_deleted_a_tag(&server));
}

#[test]
fn security_probes_leave_such_records_alone() {
    let (project, server, records) = start();
    let security = "security: [{ token: [] }]\ncomponents:\n  securitySchemes: { token: { type: http, scheme: bearer } }";
    project.write(
        SPEC,
        DEFINITION.replace("components:", security).replace("paths:", "info: { title: Store }\npaths:"),
    );
    project.run(&["import", SPEC]).exits(0);
    let generate =
        ["security", "generate", "--collection", "Store", "--include-write", "--include-delete", "--apply"];
    project.run(&generate).exits(0);
    let base_url = format!("baseUrl={}", server.url);
    let variables =
        ["accessToken=a", "otherAccessToken=b", &base_url].into_iter().flat_map(|own| ["--var", own]);
    let run = Vec::from_iter(["security", "run", "tests/security/store.yaml"].into_iter().chain(variables));
    for carts_left in [u32::MAX, 1] {
        records.lock().unwrap().carts_left = carts_left;
        project.run(&run).exits(1);
        assert_eq!(without_receipts(&records), before());
    }
    assert!(["POST /carts", "POST /tags"].iter().all(|sent| server.requests().iter().any(|own| own == sent)));
}

#[test]
fn a_second_create_that_is_turned_away_does_not_prove_the_first_one_new() {
    let (project, _server, records) = start();
    project.run(&["tests-from-spec", SPEC]).exits(0);
    for command in [&["test", "tests/store/carts.yaml"][..], &["fuzz", SPEC, "--seed", "1"]] {
        records.lock().unwrap().carts_left = 1;
        project.run(command).exits(1);
        assert_eq!(without_receipts(&records), before(), "{command:?}");
    }
}

#[test]
fn the_fuzzer_gives_up_a_create_whose_answer_does_not_name_the_record() {
    let server = Server::start(Router::new().fallback(async || (StatusCode::CREATED, Json(json!({})))));
    let project = Project::with_base_url(&server.url);
    project.write(SPEC, DEFINITION);
    project.run(&["fuzz", SPEC, "--seed", "1", "--operation", "POST /tags"]).says("Its answer lacks the id");
    let creates = server.requests().iter().filter(|request| *request == "POST /tags").count();
    assert!((1..=4).contains(&creates), "{creates}");
}
