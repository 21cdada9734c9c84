use super::*;
use crate::api_of;

const COMPONENTS: &str = "
components:
  securitySchemes:
    key: { type: apiKey, name: X-Key, in: header }
    oauth: { type: oauth2, flows: {} }
  schemas:
    Named: { type: object, required: [name], properties: { name: { type: string } } }
    Cat: { type: object, properties: { kind: { const: cat }, lives: { type: integer } } }
    Dog: { type: object, properties: { kind: { const: dog }, tricks: { type: integer } } }
";

fn definition(operation: &str) -> Api {
    let text = format!("openapi: 3.1.0\npaths:\n  /a/{{id}}:\n    post: {operation}{COMPONENTS}");
    api_of(&text.replace('@', "$ref: '#/components/schemas/").replace('!', "'"))
}

fn kinds(changes: &[Change]) -> String {
    changes.iter().map(|change| change.kind.to_string()).collect::<Vec<_>>().join(" ")
}

/// Whether going from one schema to the other breaks a request, and a response.
fn breaks(old: &str, new: &str) -> (bool, bool, Diff) {
    let both = |schema: &str| {
        let content = format!("content: {{ application/json: {{ schema: {schema} }} }}");
        definition(&format!("{{ requestBody: {{ {content} }}, responses: {{ '200': {{ {content} }} }} }}"))
    };
    let diff = compare(&both(old), &both(new));
    let has = |subject| diff.breaking.iter().any(|change| change.kind.0 == subject);
    (has(Subject::Request), has(Subject::Response), diff)
}

#[test]
fn requests_may_only_widen_and_responses_only_narrow() {
    for (wide, narrow) in [
        ("{ type: number }", "{ type: integer }"),
        ("{}", "{ type: string }"),
        ("{ type: [string, 'null'] }", "{ type: string }"),
        ("{ type: [string, integer] }", "{ type: string }"),
        ("{ type: string }", "{ type: string, enum: [a] }"),
        ("{ enum: [a, b] }", "{ const: a }"),
        ("{ type: boolean }", "{ const: true }"),
        ("{ type: string, maxLength: 9 }", "{ type: string, maxLength: 8 }"),
        ("{ type: string }", "{ type: string, pattern: '^a' }"),
        ("{ type: string }", "{ type: string, format: uuid }"),
        ("{ type: integer, format: int64 }", "{ type: integer, format: int32 }"),
        ("{ type: number, minimum: 0 }", "{ type: number, exclusiveMinimum: 0 }"),
        ("{ type: integer, multipleOf: 2 }", "{ type: integer, multipleOf: 4 }"),
        ("{ type: array, items: {} }", "{ type: array, items: {}, uniqueItems: true }"),
        ("{ type: array, items: { type: number } }", "{ type: array, items: { type: integer } }"),
        ("{ properties: { name: { type: string } } }", "{ @Named! }"),
        ("{ @Named! }", "{ allOf: [{ @Named! }, { required: [age], properties: { age: {} } }] }"),
        ("{ type: object }", "{ type: object, additionalProperties: false }"),
        ("{ additionalProperties: { type: number } }", "{ additionalProperties: { type: integer } }"),
        ("{ oneOf: [{ @Cat! }, { @Dog! }] }", "{ @Dog! }"),
        (
            "{ anyOf: [{ type: string, format: date }, { type: string, format: uuid }] }",
            "{ type: string, format: uuid }",
        ),
        ("{ type: string }", "{ type: string, not: { const: a } }"),
    ] {
        let (request, response, diff) = breaks(wide, narrow);
        assert_eq!((request, response), (true, false), "{wide} to {narrow}: {diff:#?}");
        let (request, response, diff) = breaks(narrow, wide);
        assert_eq!((request, response), (false, true), "{narrow} to {wide}: {diff:#?}");
    }
}

#[test]
fn a_refactoring_is_no_change() {
    for (one, other) in [
        ("{ @Named! }", "{ required: [name], properties: { name: { type: string, description: x } } }"),
        (
            "{ @Named! }",
            "{ allOf: [{ type: object, required: [name] }, { properties: { name: { type: string } } }] }",
        ),
        ("{ @Named! }", "{ oneOf: [{ @Named! }] }"),
        ("{ type: [string, 'null'] }", "{ anyOf: [{ type: 'null' }, { type: string }] }"),
        ("{ type: [string, integer] }", "{ oneOf: [{ type: integer }, { type: string }] }"),
        ("{ enum: [a, b] }", "{ oneOf: [{ const: b }, { const: a }] }"),
        ("{ type: integer, exclusiveMinimum: 0 }", "{ type: integer, minimum: 1 }"),
        (
            "{ oneOf: [{ @Cat! }, { @Dog! }] }",
            "{ anyOf: [{ @Dog! }, { properties: { lives: { type: integer }, kind: { enum: [cat] } } }] }",
        ),
    ] {
        for (old, new) in [(one, other), (other, one)] {
            let diff = breaks(old, new).2;
            assert_eq!(diff.breaking_count + diff.non_breaking_count, 0, "{old} to {new}: {diff:#?}");
        }
    }
}

#[test]
fn a_field_counts_only_in_the_direction_that_it_travels() {
    let with =
        |flag: &str| format!("{{ required: [id], properties: {{ id: {{ type: string, {flag}: true }} }} }}");
    let (request, response, _) = breaks("{ type: object }", &with("readOnly"));
    assert_eq!((request, response), (false, false));
    assert_eq!(
        kinds(&breaks(&with("deprecated"), &with("writeOnly")).2.breaking),
        "response-property-removed"
    );
}

#[test]
fn the_parts_of_an_operation_have_their_kinds() {
    let query = |rest: &str| format!("{{ parameters: [{{ name: q, in: query, {rest} }}] }}");
    for (old, new, breaking) in [
        ("{}", &*query("required: true"), "parameter-required"),
        ("{}", &query("required: false"), ""),
        (&query("schema: { type: integer }"), &query("schema: { type: string }"), ""),
        (&query("schema: { type: string }"), &query("schema: { type: integer }"), "parameter-type-changed"),
        (
            &query("schema: { type: array }"),
            &query("explode: false, schema: { type: array }"),
            "parameter-style-changed",
        ),
        ("{}", "{ requestBody: { required: true, content: {} } }", "request-body-required"),
        (
            "{ requestBody: { content: { text/xml: {} } } }",
            "{ requestBody: { content: { text/csv: {} } } }",
            "request-media-type-removed",
        ),
        ("{ responses: { '200': {} } }", "{ responses: { '201': {} } }", "response-added response-removed"),
        ("{ responses: { '200': {}, '409': {} } }", "{ responses: { '200': {}, '404': {} } }", ""),
        ("{ responses: { 2XX: {} } }", "{ responses: { '200': {} } }", ""),
        (
            "{ responses: { '200': { headers: { ETag: {} } } } }",
            "{ responses: { '200': {} } }",
            "response-header-removed",
        ),
        ("{}", "{ security: [{ key: [] }] }", "security-required"),
        ("{ security: [{ key: [] }] }", "{ security: [{ oauth: [] }, { key: [] }] }", ""),
        ("{ security: [{ key: [] }] }", "{ security: [{ oauth: [], key: [] }] }", "security-changed"),
        ("{ security: [{ oauth: [read] }] }", "{ security: [{ oauth: [read, write] }] }", "security-changed"),
    ] {
        assert_eq!(kinds(&compare(&definition(old), &definition(new)).breaking), breaking, "{old} to {new}");
    }
}

#[test]
fn swagger_and_a_moved_prefix_describe_the_same_api() {
    let old = api_of(
        "swagger: '2.0'\nbasePath: /v1\nproduces: [application/json]\npaths:\n  /a/{id}:\n    get:\n      \
         parameters: [{ name: id, in: path, type: integer }]\n      responses: { '200': { schema: { type: string } } }",
    );
    let new = "openapi: 3.0.0\nservers: [{ url: / }]\npaths:\n  /v1/a/{key}:\n    get:\n      \
         parameters: [{ name: key, in: path, schema: { type: integer } }]\n      \
         responses: { '200': { content: { application/json: { schema: { type: string } } } } }";
    let diff = compare(&old, &api_of(new));
    assert_eq!(diff.breaking_count + diff.non_breaking_count, 0, "{diff:#?}");
    assert_eq!(
        kinds(&compare(&old, &api_of(&new.replace("/v1/a", "/a").replace("url: /", "url: /v2"))).breaking),
        "server-changed"
    );
}

#[test]
fn a_cycle_is_reported_once_and_announces_what_a_test_met() {
    let tree = |leaf: &str| {
        api_of(&format!(
            "openapi: 3.0.0\npaths: {{ /t: {{ get: {{ responses: {{ '200': {{ content: {{ application/json: {{ schema: {{ $ref: '#/T' }} }} }} }} }} }} }} }}\n\
             T: {{ properties: {{ {leaf}: {{}}, children: {{ items: {{ $ref: '#/T' }} }} }} }}"
        ))
    };
    let changes = Changes::of(tree("name"), &tree("title"));
    let places: Vec<&str> = changes.diff.breaking.iter().map(|change| &*change.place).collect();
    assert_eq!(places, ["GET /t response 200 $.name"]);
    assert!(changes.announcing("GET", "http://a.test/t", 200, &["name"]).is_some());
    assert!(changes.announcing("GET", "http://a.test/t", 200, &["children"]).is_none());
    assert!(changes.announcing("GET", "http://a.test/t", 500, &[]).is_none());
}

#[test]
fn in_webhooks_and_callbacks_the_directions_are_reversed() {
    let sent = |request: &str, response: &str| {
        let content = |schema: &str| format!("{{ content: {{ application/json: {{ schema: {schema} }} }} }}");
        format!(
            "{{ post: {{ requestBody: {}, responses: {{ '200': {} }} }} }}",
            content(request),
            content(response)
        )
    };
    let as_webhook = |item: &str| api_of(&format!("openapi: 3.1.0\nwebhooks: {{ sold: {item} }}"));
    let as_callback = |item: &str| {
        definition(&format!("{{ callbacks: {{ sold: {{ '{{$request.body#/url}}': {item} }} }} }}"))
    };
    let (wide, narrow) = ("{ enum: [a, b] }", "{ enum: [a] }");
    for api in [&as_webhook as &dyn Fn(&str) -> Api, &as_callback] {
        let widened = compare(&api(&sent(narrow, narrow)), &api(&sent(wide, wide)));
        assert_eq!(kinds(&widened.breaking), "request-enum-widened");
        assert!(widened.breaking[0].place.contains(" sold "), "{}", widened.breaking[0].place);
        let narrowed = compare(&api(&sent(wide, wide)), &api(&sent(narrow, narrow)));
        assert_eq!(kinds(&narrowed.breaking), "response-enum-narrowed");
        assert_eq!(kinds(&compare(&api(&sent(wide, wide)), &api("{}")).breaking), "callback-removed");
        assert_eq!(kinds(&compare(&api("{}"), &api(&sent(wide, wide))).non_breaking), "callback-added");
    }
}

#[test]
fn a_web_of_schemas_lists_few_changes_for_each_operation_and_misses_none() {
    const COUNT: usize = 300;
    let web = |longest: usize| {
        let link = |number: usize| serde_json::json!({ "$ref": format!("#/components/schemas/T{}", number % COUNT) });
        let mut root = serde_json::json!({ "openapi": "3.1.0" });
        for number in 0..COUNT {
            root["components"]["schemas"][format!("T{number}")]["properties"] = serde_json::json!({
                "name": { "type": "string", "maxLength": longest + number }, "a": link(number + 1), "b": link(number * 7),
            });
            root["paths"][format!("/t{number}")]["get"]["responses"]["200"]["content"]["application/json"]
                ["schema"] = link(number);
        }
        api_of(&root.to_string())
    };
    let diff = compare(&web(10), &web(11));
    assert!(diff.breaking_count < 25 * COUNT, "{}", diff.breaking_count);
    assert_eq!(diff.breaking.iter().filter(|change| change.place.ends_with("200 $.name")).count(), COUNT);
}
