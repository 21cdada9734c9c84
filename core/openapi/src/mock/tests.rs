use serde_json::json;
use testpion_format::Value;

use crate::tests::api;
use crate::{Mock, SentRequest};

const SHELVES: &str = "openapi: 3.0.3
security: [{ key: [] }]
paths:
  /shelves:
    post: { requestBody: &shelf { content: { application/json: { schema: { $ref: '#/components/schemas/Shelf' } } } }, responses: { 201: *shelf } }
    get:
      parameters: [{ name: limit, in: query, schema: { type: integer } }, { name: name, in: query, schema: { type: string } }]
      responses: { 200: { content: { application/json: { schema: { properties: { total: { type: integer }, items: { items: { $ref: '#/components/schemas/Shelf' } } } } } } } }
  /shelves/{id}:
    get: { responses: { 200: *shelf, 410: { content: { text/plain: { example: Gone } } } } }
    patch: { requestBody: { content: { application/json: { schema: { properties: { size: { type: integer } } } } } }, responses: { 200: *shelf } }
    delete: { responses: { 204: {} } }
  /shelves/{id}/boxes: { post: { requestBody: *shelf, responses: { 201: *shelf } } }
  /shelves/{id}/boxes/{boxId}: { get: { responses: { 200: *shelf } } }
components:
  securitySchemes: { key: { type: apiKey, in: header, name: X-Key } }
  schemas:
    Shelf:
      required: [id, name]
      properties: { id: { type: integer, readOnly: true }, name: { type: string, example: Oak }, size: { type: integer }, code: { writeOnly: true } }";

fn send(mock: &mut Mock, request: &str, body: Value) -> (u16, Value) {
    let (method, url) = request.split_once(' ').unwrap();
    let headers =
        [("x-key".to_owned(), "any".to_owned()), ("content-type".into(), "application/json".into())];
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let answer = mock.answer(method, SentRequest { url, headers: &headers, body: body.as_bytes() }, None);
    (answer.status, serde_json::from_str(&answer.body).unwrap_or_default())
}

#[test]
fn examples_answer_what_the_definition_allows() {
    let mut mock = Mock::new(api(SHELVES), false);
    assert_eq!(
        send(&mut mock, "GET /shelves/7", Value::Null),
        (200, json!({ "id": 1, "name": "Oak", "size": 10 }))
    );
    assert_eq!(
        send(&mut mock, "POST /shelves", json!({})),
        (400, json!({ "error": "$: \"name\" is a required property" }))
    );
    assert_eq!(send(&mut mock, "PUT /shelves", Value::Null).0, 405);
    assert_eq!(send(&mut mock, "GET /other", Value::Null).0, 404);
    let bare = SentRequest { url: "/shelves/7", headers: &[], body: &[] };
    assert_eq!(mock.answer("GET", bare, None).status, 401);
    assert_eq!(mock.answer("GET", bare, Some(410)).body, "Gone");
}

#[test]
fn a_stateful_mock_keeps_what_was_created() {
    let mut mock = Mock::new(api(SHELVES), true);
    let mut send = |request, body| send(&mut mock, request, body);
    assert_eq!(send("GET /shelves/1", Value::Null).0, 404);
    assert_eq!(
        send("POST /shelves", json!({ "id": 9, "name": "Ash", "code": "x" })),
        (201, json!({ "id": 1, "name": "Ash" }))
    );
    send("POST /shelves", json!({ "name": "Elm" }));
    send("PATCH /shelves/1", json!({ "size": 3 }));
    assert_eq!(
        send("GET /shelves?limit=1", Value::Null).1,
        json!({ "total": 2, "items": [{ "id": 1, "name": "Ash", "size": 3 }] })
    );
    assert_eq!(send("GET /shelves?name=Elm", Value::Null).1["items"][0]["id"], 2);
    assert_eq!(send("POST /shelves/1/boxes", json!({ "name": "Tin" })).1["id"], 3);
    assert_eq!(send("GET /shelves/1/boxes/3", Value::Null).1["name"], "Tin");
    assert_eq!(send("GET /shelves/2/boxes/3", Value::Null).0, 404);
    assert_eq!(send("DELETE /shelves/1", Value::Null).0, 204);
    assert_eq!(send("GET /shelves/1", Value::Null).0, 404);
}

#[test]
fn a_full_mock_refuses_more_until_something_is_deleted() {
    let mut mock = Mock::new(api(SHELVES), true);
    let mut status = |request, body| send(&mut mock, request, body).0;
    let large = || json!({ "name": "x".repeat(400 << 10) });
    assert_eq!([status("POST /shelves", large()), status("POST /shelves/1/boxes", large())], [201, 201]);
    assert_eq!(status("POST /shelves", large()), 507);
    assert_eq!(status("DELETE /shelves/1", Value::Null), 204);
    assert_eq!([status("POST /shelves", large()), status("POST /shelves", large())], [201, 201]);
}

#[test]
fn a_record_gets_an_id_that_the_client_may_choose_and_each_answer_keeps_its_shape() {
    let sites = "openapi: 3.0.3
paths:
  /sites:
    post:
      requestBody: &site { content: { application/json: { schema: &one { properties: { id: { type: string }, name: { type: string } } } } } }
      responses: { 201: *site, 400: { content: { application/json: { schema: { properties: { error: { enum: [invalid] } } } } } } }
  /sites/{id}: { get: { responses: { 200: { content: { application/json: { schema: { type: array, items: *one } } } } } } }";
    let mut mock = Mock::new(api(sites), true);
    let (_, site) = send(&mut mock, "POST /sites", json!({ "name": "Oak" }));
    let (status, read) =
        send(&mut mock, &format!("GET /sites/{}", site["id"].as_str().unwrap()), Value::Null);
    assert_eq!((status, read.is_array()), (200, true));
    assert_eq!(send(&mut mock, "POST /sites", json!({ "name": 7 })), (400, json!({ "error": "invalid" })));
}
