use super::fix::Trial;
use super::*;

const SOUND: &str = "\
openapi: 3.0.3
info: { title: Zoo, version: '1' }
servers: [{ url: 'https://zoo.example/{stage}', variables: { stage: { default: v1 } } }]
security: [{ key: [] }]
paths:
  /pets/{id}:
    get:
      operationId: getPet # the one operation
      summary: Get a pet
      tags: [pets]
      parameters:
        - { name: id, in: path, required: true, schema: { type: integer } }
      responses:
        '200':
          description: A pet
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Pet' }
              example: { name: Rex, age: 3 }
components:
  securitySchemes:
    key: { type: apiKey, name: X-Key, in: header }
  schemas:
    Pet:
      type: object
      required: [name]
      properties:
        name: { type: string, pattern: '^[[(a-z]+|\\p{L}|[A-Z]' }
        age: { type: integer, minimum: 0, default: 1 }
        size: { type: string, enum: [S, M] }
        mother: { $ref: '#/components/schemas/Pet' }
";

fn problems(text: &str) -> Vec<Problem> {
    check("api.yaml", &|_| Ok(text.to_owned())).unwrap().problems
}

/// What to replace and by what, then the one finding's rule, its line, and whether the engine can fix it.
const FAULTS: &[(&str, &str, Rule, u32, bool)] = &[
    ("version: '1'", "version: 1", Rule::Info, 2, true),
    ("      tags:", "      deprecatd: true\n      tags:", Rule::Structure, 10, true),
    ("          description: A pet\n", "", Rule::Structure, 14, true),
    ("in: header", "in: headr", Rule::Structure, 22, true),
    (
        "mother: { $ref: '#/components/schemas/Pet'",
        "mother: { $ref: '#/components/schemas/Pets'",
        Rule::RefUnresolved,
        31,
        true,
    ),
    (
        "mother: { $ref: '#/components/schemas/Pet'",
        "mother: { $ref: '#/components/schemas/Pet/properties/mother'",
        Rule::RefCycle,
        31,
        false,
    ),
    ("      type: object", "      allOf: [{ $ref: '#/components/schemas/Pet' }]", Rule::RefCycle, 25, false),
    ("components:", "  /pets/{name}: {}\ncomponents:", Rule::PathAmbiguous, 20, false),
    ("/pets/{id}:", "/pets/{id}/{part}:", Rule::PathParamUndeclared, 7, true),
    ("/pets/{id}:", "/pets:", Rule::PathParamUnused, 12, true),
    ("required: true, ", "", Rule::PathParamRequired, 12, true),
    (
        "      responses:",
        "        - { name: id, in: path, required: true, schema: { type: integer } }\n      responses:",
        Rule::ParameterDuplicate,
        13,
        true,
    ),
    ("[{ key: [] }]", "[{ keys: [] }]", Rule::SecuritySchemeDefined, 4, true),
    ("{ stage: {", "{ level: {", Rule::ServerVariable, 3, false),
    ("type: object", "type: OBJECT", Rule::SchemaType, 25, true),
    ("enum: [S, M]", "minLength: 3, maxLength: 2", Rule::SchemaBounds, 30, false),
    ("[S, M]", "[1, 2]", Rule::EnumValid, 30, true),
    ("[S, M]", "[S, M, S]", Rule::EnumDuplicate, 30, true),
    ("minimum: 0", "minimun: 0", Rule::SchemaKeyword, 29, true),
    ("enum: [S, M]", "pattern: '(a'", Rule::PatternValid, 30, false),
    ("age: 3", "age: '3'", Rule::ExampleValid, 19, true),
    ("default: 1 }", "default: -1 }", Rule::DefaultValid, 29, false),
    ("'200'", "'404'", Rule::OperationSuccessResponse, 13, false),
    ("https://", "http://", Rule::ServerNotHttps, 3, false),
    ("  schemas:", "  schemas:\n    Old: {}", Rule::ComponentUnused, 24, false),
    ("      summary:", "     summary:", Rule::Syntax, 9, false),
];

#[test]
fn each_fault_is_one_finding_at_its_line_and_its_fix_holds() {
    assert_eq!(problems(SOUND), []);
    for (from, to, rule, line, is_fixed) in FAULTS {
        let text = SOUND.replacen(from, to, 1);
        let found = problems(&text);
        assert_eq!(
            found.iter().map(|own| (own.rule, own.line)).collect::<Vec<_>>(),
            [(*rule, *line)],
            "{to}: {found:#?}"
        );
        assert_eq!(found[0].fix.is_some(), *is_fixed, "{to}");
        if let Some(patch) = &found[0].fix {
            Trial::new("api.yaml", &|_| Ok(text.clone())).unwrap().verify(&found[0], patch).expect(to);
            let fixed = Patch::apply(std::slice::from_ref(patch), &text).unwrap();
            assert!(problems(&fixed).is_empty() && fixed.contains("# the one operation"), "{fixed}");
        }
    }
}

#[test]
fn a_fix_that_leaves_the_finding_or_brings_another_is_refused() {
    let text = SOUND.replace("type: object", "type: OBJECT");
    let trial = Trial::new("api.yaml", &|_| Ok(text.clone())).unwrap();
    for value in ["OBJECT", "thing", "string"] {
        let patch = Patch::Set { pointer: "/components/schemas/Pet/type".into(), value: value.into() };
        assert!(trial.verify(&trial.linted.problems[0], &patch).is_err(), "{value}");
    }
}

#[test]
fn json_has_places_too() {
    let text = "{\"openapi\": \"3.1.0\", \"info\": {\"title\": \"é\", \"version\": 1},\n \"paths\": {\"/a\\/b\": {\"gett\": {}}}}";
    let found: Vec<_> = problems(text).into_iter().filter(|own| own.severity == Severity::Error).collect();
    let places: Vec<_> = found.iter().map(|own| (own.line, own.column, &text[own.span.clone()])).collect();
    assert_eq!(places, [(1, 56, "1"), (2, 22, "\"gett\"")]);
    assert_eq!(found[1].pointer, "/paths/~1a~1b/gett");
    assert!(problems(&text.replace("\"paths\"", "\"info\"")).iter().any(|own| own.message.contains("twice")));
}

#[test]
fn findings_name_the_file_that_they_are_in() {
    let read = |path: &str| match path {
        "specs/api.yaml" => Ok(SOUND.replacen("#/components/schemas/Pet", "parts/pet.yaml", 1)),
        "specs/parts/pet.yaml" => {
            Ok("type: object\nproperties:\n  a: { type: text }\n  b: { $ref: gone.yaml }\n".to_owned())
        }
        _ => Err(Error::not_found(path)),
    };
    let found = check("specs/api.yaml", &read).unwrap().problems;
    let found: Vec<_> = found.iter().map(|own| (own.rule, &*own.file, own.line)).collect();
    assert_eq!(
        found,
        [(Rule::SchemaType, "specs/parts/pet.yaml", 3), (Rule::RefUnresolved, "specs/parts/pet.yaml", 4)]
    );
}

#[test]
fn a_long_chain_of_references_needs_no_deep_stack() {
    let link = |number: u32| {
        format!(
            "    S{number}: {{ properties: {{ next: {{ $ref: '#/components/schemas/S{}' }} }} }}\n",
            (number + 1) % 5000
        )
    };
    assert_eq!(problems(&format!("{SOUND}{}", (0..5000).map(link).collect::<String>())), []);
}

#[test]
fn the_examples_of_a_webhook_are_held_against_its_schema() {
    let faults = |example: &str| {
        let schema = "{ required: [id], properties: { id: { type: integer, readOnly: true } } }";
        let text = format!(
            "openapi: 3.1.0\nwebhooks:\n  sold:\n    post:\n      requestBody:\n        \
             content: {{ application/json: {{ schema: {schema}, example: {example} }} }}"
        );
        problems(&text).iter().filter(|problem| problem.rule == Rule::ExampleValid).count()
    };
    assert_eq!((faults("{ id: 1 }"), faults("{ id: one }")), (0, 1));
}
