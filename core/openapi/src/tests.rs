use serde_json::json;
use testpion_format::Value;
use testpion_format::definition::Definition;

use crate::*;

pub(crate) fn api(text: &str) -> Api {
    Api::read(Definition::load("a.yaml", &|_| Ok(text.to_owned())).unwrap()).unwrap()
}

fn with_schemas(schemas: &str) -> Api {
    let schemas = schemas.replace('\n', "\n    ").replace("~", "#/components/schemas/");
    api(&format!("openapi: 3.0.3\ncomponents:\n  schemas:\n    {schemas}"))
}

fn broken(api: &Api, name: &str, value: Value) -> Vec<String> {
    let found = api.schemas.validate(api.schemas.named[name], &value, Direction::Response);
    found.iter().map(ToString::to_string).collect()
}

const PETS: &str = "\
Pet: { oneOf: [{ $ref: '~Cat' }, { $ref: '~Dog' }], discriminator: { propertyName: kind } }
Cat: { type: object, required: [kind], properties: { kind: { type: string } } }
Dog: { allOf: [{ $ref: '~Pet' }], required: [bark], properties: { bark: { type: integer } } }
Animal: { required: [kind], discriminator: { propertyName: kind, mapping: { eel: '~Fish' } } }
Fish: { allOf: [{ $ref: '~Animal' }, { required: [fins] }] }";

#[test]
fn a_discriminator_picks_the_option() {
    let api = with_schemas(PETS);
    assert_eq!(broken(&api, "Pet", json!({ "kind": "Dog" })), ["$: \"bark\" is a required property"]);
    assert!(broken(&api, "Pet", json!({ "kind": "Dog", "bark": 1 })).is_empty());
    assert!(broken(&api, "Pet", json!({ "kind": "Cat" })).is_empty());
    assert_eq!(broken(&api, "Pet", json!({ "kind": "Cow" })), ["$: the kind \"Cow\" is none of Cat, Dog"]);
    assert_eq!(broken(&api, "Animal", json!({ "kind": "eel" })), ["$: \"fins\" is a required property"]);
    assert!(broken(&api, "Animal", json!({ "kind": "Animal" })).is_empty());
    let dog = Sampler::new(&api.schemas, Purpose::LeanRequest).value(api.schemas.named["Dog"], "");
    assert_eq!(dog, json!({ "bark": 1, "kind": "Dog" }));
}

#[test]
fn write_only_and_read_only_hold_through_all_of() {
    let api = with_schemas(
        "Base: { properties: { id: { readOnly: true }, password: { writeOnly: true } } }\n\
         User: { allOf: [{ $ref: '~Base' }, { required: [id, password] }] }",
    );
    assert!(broken(&api, "User", json!({ "id": 1 })).is_empty());
    assert_eq!(
        broken(&api, "User", json!({ "id": 1, "password": "x" })),
        ["$: \"password\" is writeOnly, and came back"]
    );
    assert!(api.schemas.accepts(api.schemas.named["User"], &json!({ "password": "x" }), Direction::Request));
    assert!(!api.schemas.accepts(api.schemas.named["User"], &json!({ "id": 1 }), Direction::Request));
}

#[test]
fn ways_to_write_one_schema_read_the_same() {
    let api = with_schemas(
        "A: { type: integer, nullable: true, minimum: 0, exclusiveMinimum: true }\n\
         B: { type: [integer, 'null'], exclusiveMinimum: 0 }\n\
         C: { anyOf: [{ type: INTEGER, allOf: [{ minimum: -5 }, { exclusiveMinimum: 0 }] }, { type: 'null' }] }\n\
         D: { type: whole }",
    );
    for name in ["A", "B", "C"] {
        let schema = &api[api.schemas.named[name]];
        assert_eq!((schema.types.to_string(), schema.nullable), ("integer or null".into(), true), "{name}");
        assert_eq!(schema.minimum, Some(Bound { value: 0.0, written: 0.into(), exclusive: true }), "{name}");
        assert!(schema.choices.is_empty());
    }
    assert_eq!(api.faults[0].pointer, "/components/schemas/D/type");
}

#[test]
fn a_closed_tuple_a_choice_of_only_null_and_two_bounds_all_hold() {
    let api = with_schemas(
        "{ Old: { items: [{ type: string }], additionalItems: false },
           New: { allOf: [{ prefixItems: [true, true] }, { prefixItems: [true] }], unevaluatedItems: false },
           Nothing: { anyOf: [{ type: 'null' }] },
           Small: { allOf: [{ maxProperties: 1 }, { maxProperties: 5 }] } }",
    );
    for (name, sound, unsound) in [
        ("Old", json!(["a"]), json!(["a", "b"])),
        ("New", json!(["a", "b"]), json!(["a", "b", "c"])),
        ("Nothing", json!(null), json!(1)),
        ("Small", json!({"a": 1}), json!({"a": 1, "b": 2})),
    ] {
        assert_eq!((broken(&api, name, sound).len(), broken(&api, name, unsound).len()), (0, 1), "{name}");
    }
}

#[test]
fn cycles_end() {
    let api = with_schemas(
        "A: { $ref: '~B' }\nB: { $ref: '~A' }\nNot: { not: { $ref: '~Not' } }\n\
         Tree: { anyOf: [{ required: [a], properties: { next: { $ref: '~Tree' } } }, \
                         { required: [b], properties: { next: { $ref: '~Tree' } } }] }",
    );
    assert!(api.faults[0].message.contains("in a circle"));
    broken(&api, "Not", json!(1));
    let deep = (0..60).fold(json!({}), |next, _| json!({ "a": 1, "b": 1, "next": next }));
    assert_eq!(broken(&api, "Tree", deep).len(), 1);
}

#[test]
fn samples_of_every_variety_are_valid() {
    let api = with_schemas(
        r"All:
  type: OBJECT
  required: [sku, email, price, step, tags, slug, secret, either, short]
  properties:
    sku: { type: string, pattern: '^[A-Z]{3}-\d{4}$' }
    email: { type: string, format: email, maxLength: 24 }
    price: { type: number, minimum: 0, maximum: 1, exclusiveMinimum: true, exclusiveMaximum: true }
    step: { type: number, multipleOf: 0.1, minimum: 2.25 }
    tags: { type: array, minItems: 3, uniqueItems: true, items: { type: string, maxLength: 5 } }
    slug: { type: string, pattern: '^[a-z0-9]+(?:-[a-z0-9]+)*$', minLength: 20 }
    secret: { type: string, pattern: '^(?=.*[A-Z])(?=.*\d).{8,}$' }
    either: { properties: { a: { type: integer }, b: { type: integer } }, oneOf: [{ required: [a] }, { enum: [7] }] }
    short: { type: string, maxLength: 2, example: too long }
    when: { type: string, format: date-time }
    last_login: { type: string, format: date-time }
    child: { $ref: '~All' }",
    );
    let (all, new) = (api.schemas.named["All"], || Sampler::new(&api.schemas, Purpose::FullRequest));
    for mut sampler in [new(), new().unique(1), new().random(1)] {
        for _ in 0..50 {
            let value = sampler.value(all, "");
            assert_eq!(api.schemas.validate(all, &value, Direction::Request), [], "{value}");
        }
    }
    let mut sampler = new().unique(2);
    let (one, other) = (sampler.value(all, ""), sampler.value(all, ""));
    for field in ["sku", "email", "slug"] {
        assert_ne!(one[field], other[field]);
    }
    assert!(one["email"].as_str().unwrap().ends_with("@example.com"));
}

#[test]
fn a_request_finds_its_most_literal_operation_behind_any_base() {
    let api = api("openapi: 3.1.0\nservers: [{ url: /v1 }]\npaths: { /: { get: {} }, /pets: { get: {} }, \
        '/pets/{id}': { get: {}, delete: {} }, /pets/mine: { get: {} }, '/files/{name}.{kind}': { get: {} }, \
        '/raw/{filepath}': { get: {} } }");
    for (method, url, path) in [
        ("GET", "http://a.test/v1/pets/7?x=/", Some("/pets/{id}")),
        ("get", "{{baseUrl}}/pets/mine/", Some("/pets/mine")),
        ("DELETE", "/pets/mine", Some("/pets/{id}")),
        ("GET", "http://a.test/gateway/pets", Some("/pets")),
        ("GET", "http://a.test/v1", Some("/")),
        ("GET", "/raw/a/b.txt", Some("/raw/{filepath}")),
        ("GET", "http://a.test/files/7/pets", None),
        ("GET", "http://a.test/unknown", None),
        ("POST", "/pets", None),
    ] {
        assert_eq!(api.find(method, url).map(|route| &*route.operation.path), path, "{url}");
    }
    let values = api.find("GET", "/files/a%20b.c.json").unwrap().path_values;
    assert_eq!(values, [("name", "a b.c".to_owned()), ("kind", "json".to_owned())]);
}

#[test]
fn each_style_is_written_and_read_back() {
    let api = with_schemas(
        "List: { items: { type: integer } }\nMap: { properties: { R: { type: integer }, G: { type: boolean } } }",
    );
    let (list, map) = (json!([1, 2]), json!({ "R": 1, "G": true }));
    for (style, explode, as_list, as_map) in [
        (Style::Form, true, "c=1&c=2", "R=1&G=true"),
        (Style::Form, false, "c=1,2", "c=R,1,G,true"),
        (Style::Simple, true, "c=1,2", "c=R=1,G=true"),
        (Style::Label, true, "c=.1.2", "c=.R=1.G=true"),
        (Style::Matrix, true, "c=;c=1;c=2", "c=;R=1;G=true"),
        (Style::Matrix, false, "c=;c=1,2", "c=;c=R,1,G,true"),
        (Style::PipeDelimited, false, "c=1|2", "c=R|1|G|true"),
        (Style::DeepObject, true, "c=1&c=2", "c[R]=1&c[G]=true"),
        (Style::Json, false, "c=[1,2]", r#"c={"R":1,"G":true}"#),
    ] {
        for (name, value, expected) in [("List", &list, as_list), ("Map", &map, as_map)] {
            let encoding = Encoding { style, explode };
            let pairs = encoding.pairs("c", value);
            assert_eq!(
                pairs.iter().map(|(key, text)| format!("{key}={text}")).collect::<Vec<_>>().join("&"),
                expected
            );
            assert_eq!(
                encoding.read(&api.schemas, api.schemas.named[name], "c", &pairs).as_ref(),
                Some(value)
            );
        }
    }
}

#[test]
fn a_swagger_request_is_checked_as_it_was_sent() {
    let api = api("swagger: '2.0'\nbasePath: /v1\npaths: { '/pets/{id}': { post: { parameters: [\
        { name: id, in: path, type: integer }, { name: tags, in: query, type: array, items: { enum: [a, b] } }, \
        { name: age, in: formData, type: integer, maximum: 30, required: true }] } } }");
    let headers = [("content-type".to_owned(), "application/x-www-form-urlencoded".to_owned())];
    let check = |url, body: &str| -> Vec<String> {
        let sent = SentRequest { url, headers: &headers, body: body.as_bytes() };
        api.check_request(&api.operations[0], sent).iter().map(ToString::to_string).collect()
    };
    assert!(check("/v1/pets/7?tags=a,b", "age=3").is_empty());
    assert_eq!(
        check("/v1/pets/x?tags=a,c", "age=31"),
        [
            "the path parameter id: \"x\" is not of type \"integer\"",
            "the query parameter tags: \"c\" is not one of [\"a\",\"b\"]",
            "$.age: 31 is greater than the maximum of 30"
        ]
    );
    assert_eq!(check("/v1/pets/7", ""), ["the body is missing"]);
}

#[test]
fn an_xml_body_follows_its_schema() {
    let api = api("openapi: 3.0.3
paths: { /pets: { post: { requestBody: { content: { application/xml: { schema: { $ref: '#/components/schemas/Pet' } } } } } } }
components:
  schemas:
    Pet:
      xml: { name: pet, namespace: 'urn:zoo' }
      required: [age, name, tags, toys]
      properties:
        age: { type: integer, xml: { attribute: true } }
        name: { type: string, example: Tom & Jerry }
        tags: { type: array, xml: { wrapped: true }, items: { type: string, xml: { name: tag } } }
        toys: { type: array, minItems: 2, items: { type: integer } }");
    let call = Call::sample(&api, &api.operations[0], &mut Sampler::new(&api.schemas, Purpose::LeanRequest));
    let expected = "<pet xmlns=\"urn:zoo\" age=\"1\"><name>Tom &amp; Jerry</name><tags><tag>sample</tag></tags>\
        <toys>1</toys><toys>1</toys></pet>";
    assert_eq!(call.body_form(), Some(BodyForm::Text(expected.into())));
}

#[test]
fn a_sample_account_has_no_privilege_and_no_known_password() {
    let api = with_schemas(
        "User: { required: [role, is_admin, password, password_confirmation], properties: { role: { enum: [SYSTEM, ADMIN, MEMBER] }, \
         is_admin: { type: boolean }, password: { type: string }, password_confirmation: { type: string } } }\n\
         Loose: { properties: { id: { type: integer }, size: { type: integer } } }",
    );
    let sampler = || Sampler::new(&api.schemas, Purpose::LeanRequest);
    let (plain, user) = (
        sampler().value(api.schemas.named["User"], ""),
        sampler().unique(1).value(api.schemas.named["User"], ""),
    );
    assert_eq!((&user["role"], &user["is_admin"]), (&json!("MEMBER"), &json!(false)));
    assert_eq!(user["password"], user["password_confirmation"]);
    assert_ne!(user["password"], plain["password"]);
    assert_eq!(sampler().value(api.schemas.named["Loose"], ""), json!({ "size": 10 }));
    assert_eq!([names::camel_case("ID"), names::camel_case("PartID")], ["id", "partID"]);
}
