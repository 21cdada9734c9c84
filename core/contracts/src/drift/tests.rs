use serde_json::json;
use testpion_format::result::RecordedRequest;

use super::*;

const PETS: &str = "
openapi: 3.0.3
paths:
  /pets:
    get:
      parameters: [{ name: limit, in: query, schema: { type: integer, maximum: 50 } }]
      responses:
        '200':
          content:
            application/json:
              schema:
                type: array
                items:
                  required: [id]
                  properties:
                    id: { type: integer }
                    size: { enum: [S, M] }
                    token: { type: string, format: uuid }
                    labels: { properties: { a: {} }, additionalProperties: true }
";

fn findings(answers: &[(&str, u16, Value)]) -> Vec<String> {
    let api = crate::api_of(PETS);
    let mut reader = Reader::new(&api, None);
    for (url, status, body) in answers {
        let request = RecordedRequest {
            method: "GET".into(),
            url: format!("http://{url}"),
            ..RecordedRequest::default()
        };
        let headers = vec![("Content-Type".to_owned(), "application/json".to_owned())];
        let body = RecordedBody::of(body.to_string().as_bytes());
        let response =
            Some(RecordedResponse { status: *status, headers, body, ..RecordedResponse::default() });
        reader.add(&Exchange { request, response, ..Exchange::default() }, *status, true, &String::new);
    }
    let line = |own: DriftFinding| {
        format!("{} {} {} {}/{}", own.kind, own.operation, own.pointer, own.count, own.of)
    };
    reader.finish().findings.into_iter().map(line).collect()
}

#[test]
fn sound_and_masked_traffic_has_no_drift() {
    let pets = json!([{"id": "[masked:number:1a2b3c4d]", "token": "[masked:1a2b3c4d]", "labels": {"b": 1}}]);
    let answers =
        [("a.test/pets", 200, pets), ("a.test/none", 404, json!({})), ("other.test/login", 200, json!({}))];
    assert_eq!(findings(&answers), [""; 0]);
}

#[test]
fn repeats_are_one_finding_and_hide_no_other() {
    let mut many = vec![json!({"id": "7"}); 40];
    many.push(json!({"size": "XL", "token": null, "new": 1}));
    let found = findings(&[
        ("a.test/pets", 200, many.into()),
        ("a.test/pets?limit=99", 200, json!([{"id": "8"}])),
        ("a.test/pets", 500, json!({})),
        ("a.test/toys/1", 200, json!({})),
        ("a.test/toys/2", 200, json!({})),
    ]);
    let expected = [
        "type-change GET /pets $[*].id 2/2",
        "missing-required GET /pets $[*].id 1/2",
        "nullable GET /pets $[*].token 1/2",
        "enum-value GET /pets $[*].size 1/2",
        "undocumented-field GET /pets $[*].new 1/2",
        "accepted-invalid GET /pets query limit 1/2",
        "undocumented-status GET /pets  1/1",
        "undocumented-endpoint GET /toys/{id}  2/2",
    ];
    assert_eq!(found, expected);
}
