use serde_json::json;
use testpion_format::check::Check;
use testpion_format::{Map, Value, yaml};

use crate::{Body, Context, Subject, evaluate};

/// Why the check fails; empty when it passes.
fn message(kind: &str, spec: &str, status: u16, media_type: &str, body: &Value) -> String {
    let check = Check::new(kind).with("spec", yaml::to_value(spec).unwrap());
    let subject = Subject {
        method: "GET".into(),
        url: "http://a.test/pets/7".into(),
        status,
        headers: vec![("Content-Type".into(), media_type.into())],
        body: Body::from_value(body),
        ..Subject::default()
    };
    let result = evaluate(
        &check,
        &subject,
        &Context { variables: &Map::new(), files: &Default::default(), folder: "".as_ref() },
    );
    assert_eq!(result.passed, result.message.is_empty());
    result.message
}

#[test]
fn a_response_must_have_a_documented_status_type_and_body() {
    let spec = "openapi: 3.0.3
paths: { '/pets/{id}': { get: { responses: { 200: { content: { application/json: { schema: { $ref: '#/schemas/Pet' } } } }, 4XX: {} } } } }
schemas:
  Pet: { oneOf: [{ $ref: '#/schemas/Cat' }], discriminator: { propertyName: kind } }
  Cat:
    allOf: [{ $ref: '#/schemas/Pet' }]
    required: [lives, password]
    properties:
      lives: { type: integer, minimum: 0, exclusiveMinimum: true }
      password: { writeOnly: true }
      mother: { nullable: true, allOf: [{ $ref: '#/schemas/Cat' }], type: object }";
    let json = |status, body| message("openapi", spec, status, "application/json; charset=utf-8", &body);
    assert_eq!(json(200, json!({ "lives": 9, "mother": { "lives": 1, "mother": null } })), "");
    assert_eq!(json(404, json!({})), "");
    assert_ne!(json(200, json!({ "lives": 9, "mother": { "lives": 0 } })), "");
    assert_ne!(json(200, json!({})), "");
    assert!(json(500, json!({})).contains("500 is not documented"));
    assert!(message("openapi", spec, 200, "text/html", &json!({ "lives": 9 })).contains("text/html"));
}

#[test]
fn version_2_has_one_schema_for_every_media_type() {
    let spec = "swagger: '2.0'\npaths: { '/pets/{id}': { get: { responses: { 200: { schema: { type: object, required: [id] } } } } } }";
    assert_eq!(message("openapi", spec, 200, "application/json", &json!({ "id": 7 })), "");
    assert!(
        message("openapi", spec, 200, "application/json", &json!({}))
            .contains("\"id\" is a required property")
    );
    assert_ne!(message("openapi", spec, 200, "text/html", &json!("<p>")), "");
}

#[test]
fn each_message_must_fit_its_channel() {
    let spec = "asyncapi: 3.0.0\nchannels: { ward: { address: 'wards/{id}', messages: { a: { payload: { required: [pet] } } } } }";
    let received = |received| message("asyncapi", spec, 200, "", &json!({ "received": received }));
    assert_eq!(received(json!([{ "topic": "wards/1", "data": { "pet": "Mochi" } }])), "");
    assert!(received(json!([{ "topic": "wards/1", "data": {} }])).starts_with("message 1 on wards/1"));
    assert!(received(json!([{ "topic": "other", "data": {} }])).contains("no channel other"));
    assert_eq!(received(json!([])), "no message was received");
}

#[test]
fn a_response_is_checked_as_the_option_that_it_names() {
    let spec = "openapi: 3.0.3
paths: { '/pets/{id}': { get: { responses: { 200: { content: { application/json: { schema: { $ref: '#/components/schemas/Pet' } } } } } } } }
components:
  schemas:
    Pet: { oneOf: [{ $ref: '#/components/schemas/Cat' }, { $ref: '#/components/schemas/Dog' }], discriminator: { propertyName: kind } }
    Cat: { type: OBJECT }
    Dog: { required: [bark] }";
    let json = |body| message("openapi", spec, 200, "application/json", &body);
    assert_eq!(json(json!({ "kind": "Dog", "bark": 3 })), "");
    assert_eq!(json(json!({ "kind": "Dog" })), "$: \"bark\" is a required property");
}
