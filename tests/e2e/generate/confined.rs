//! Generated tests and the fuzzer against writes that reach other records by a flag or a lost id.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{Method, StatusCode, Uri};
use axum::{Json, Router};
use serde_json::{Value, json};
use testpion_tests::{Project, Server};

const SPEC: &str = "specs/notes.yaml";
const DEFINITION: &str = "openapi: 3.1.0
paths:
  /notes:
    post: { requestBody: &body { content: { application/json: { schema: { $ref: '#/components/schemas/Note' } } } }, responses: { 201: *body, 4XX: {} } }
    put: { requestBody: { content: { application/json: { schema: { type: array, items: &named { required: [id], properties: { id: { type: integer } } } } } } }, responses: &done { 200: {}, 4XX: {} } }
    delete:
      parameters: [{ name: id, in: query, required: true, schema: { type: integer } }, { name: all, in: query, schema: { type: boolean } }]
      responses: *done
  /notes/delete:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema: { required: [note], properties: { note: *named, olderThan: { type: integer, minimum: 1 } } }
            example: { note: { id: 1 }, olderThan: 30 }
      responses: *done
  /notes/purge:
    post: { requestBody: { content: { application/json: { schema: { required: [noteId, all], properties: { noteId: { type: integer }, all: { type: boolean } } } } } }, responses: *done }
  /notes/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
    get: { responses: { 200: *body, 4XX: {} } }
    delete: { responses: *done }
components:
  schemas:
    Note: { type: object, required: [isDefault], properties: { id: { type: integer, readOnly: true }, isDefault: { type: boolean, example: true }, primary: { type: boolean }, title: { type: string, minLength: 1 } } }";
const DEFAULT_NOTE: u64 = 1;
const THEIRS: [u64; 3] = [DEFAULT_NOTE, 2, 3];

struct Notes {
    ids: BTreeSet<u64>,
    last_id: u64,
}

/// As with a database library that drops a condition which it cannot read, no id means every note.
async fn answer(
    State(notes): State<Arc<Mutex<Notes>>>,
    method: Method,
    uri: Uri,
    Query(query): Query<HashMap<String, String>>,
    body: Bytes,
) -> (StatusCode, Json<Value>) {
    let Notes { ids, last_id } = &mut *notes.lock().unwrap();
    let sent: Value = serde_json::from_slice(&body).unwrap_or_default();
    let named = match (method.as_str(), uri.path()) {
        // As where a slug is made from the title.
        ("POST", "/notes") if sent["title"] == "" => return (StatusCode::CREATED, Json(json!({ "id": "" }))),
        ("POST", "/notes") => {
            if ["isDefault", "primary"].iter().any(|flag| sent.get(flag).is_some_and(|own| own != false)) {
                ids.remove(&DEFAULT_NOTE);
            }
            *last_id += 1;
            ids.insert(*last_id);
            return (StatusCode::CREATED, Json(json!({ "id": last_id })));
        }
        ("DELETE", "/notes") if !query.contains_key("all") => query.get("id").and_then(|id| id.parse().ok()),
        ("POST", "/notes/delete") if sent.get("olderThan").is_none() => sent["note"]["id"].as_u64(),
        (_, "/notes" | "/notes/" | "/notes/delete" | "/notes/purge") => None,
        (_, path) => Some(path["/notes/".len()..].parse().unwrap_or(0)),
    };
    match named {
        None => ids.clear(),
        Some(id) if !ids.contains(&id) => return (StatusCode::NOT_FOUND, Json(json!({}))),
        Some(_) if method == Method::GET => {}
        Some(id) => drop(ids.remove(&id)),
    }
    (StatusCode::OK, Json(json!({ "id": named })))
}

#[test]
fn no_request_loses_its_id_or_has_a_field_that_reaches_other_records() {
    for command in [&["run", "--suite", "notes"][..], &["fuzz", SPEC, "--seed", "1"]] {
        let notes = Arc::new(Mutex::new(Notes { ids: THEIRS.into(), last_id: 1_000 }));
        let server = Server::start(Router::new().fallback(answer).with_state(Arc::clone(&notes)));
        let project = Project::with_base_url(&server.url);
        project.write(SPEC, DEFINITION);
        project.run(&["tests-from-spec", SPEC]).exits(0).says("PUT /notes is skipped: it may replace");
        project.run(command);
        assert_eq!(notes.lock().unwrap().ids, THEIRS.into(), "{command:?}");
        for sent in ["DELETE /notes?id=10", "POST /notes/delete"] {
            assert!(server.requests().iter().any(|own| own.starts_with(sent)), "{sent} by {command:?}");
        }
    }
}
