use serde_json::json;
use testpion_format::collection::{Collection, Content};
use testpion_format::definition::{Definition, list};
use testpion_format::file::{TestFile, is_test_file};
use testpion_format::step::Action;
use testpion_format::{Error, Result, Value, yaml};

use super::*;

const CLINIC: &str = include_str!("../../../../assets/example/specs/clinic.yaml");

fn load(files: &[(&str, &str)]) -> Result<Api> {
    let read = |path: &str| files.iter().find(|(name, _)| *name == path).map(|(_, text)| (*text).to_owned());
    Api::read(Definition::load(files[0].0, &|path| {
        read(path).ok_or_else(|| Error::not_found(format!("no {path}")))
    })?)
}

fn suite(text: &str) -> Generated {
    test_suite(&load(&[("a.yaml", text)]).unwrap(), "a.yaml", "a").unwrap()
}

/// One of the files, after every one has loaded.
fn file(generated: &Generated, ending: &str) -> Value {
    for (path, text) in generated.files.iter().filter(|(path, _)| is_test_file(path)) {
        for step in TestFile::load(text, path).unwrap().steps {
            assert!(!matches!(step.action, Action::Invalid(_)), "{path}: {:?}", step.action);
        }
    }
    yaml::to_value(&generated.files.iter().find(|(path, _)| path.ends_with(ending)).unwrap().1).unwrap()
}

fn step<'a>(file: &'a Value, name: &str) -> &'a Value {
    let found = list(&file["tests"]).iter().find(|step| step["name"] == name);
    found.unwrap_or_else(|| panic!("no step is called {name}"))
}

#[test]
fn a_file_removes_each_record_that_it_creates_and_changes_no_other() {
    let generated = suite(CLINIC);
    assert_eq!(Vec::from_iter(&generated.variables), ["baseUrl", "clientId", "clientSecret"]);
    let appointments = file(&generated, "appointments.yaml");
    let steps = list(&appointments["tests"]);
    let extracted: Vec<&String> =
        steps.iter().filter_map(|step| step["extract"].as_object()).flat_map(|own| own.keys()).collect();
    for step in
        steps.iter().filter(|step| matches!(step["method"].as_str(), Some("PUT" | "PATCH" | "DELETE")))
    {
        let id = step["url"].as_str().unwrap().rsplit('/').next().unwrap().trim_matches(['{', '}']);
        assert!(
            extracted.iter().any(|name| *name == id) || matches!(id, "not-a-number" | "$item[0]"),
            "{step}"
        );
    }
    let flags =
        appointments["defaults"]["vars"].as_object().unwrap().keys().filter(|name| name.starts_with("has"));
    for flag in flags {
        assert!(
            steps.iter().any(|step| step["finally"] == true
                && step["if"]
                    .as_str()
                    .is_some_and(|own| own.starts_with(&format!("vars.{flag} && vars.is")))),
            "{flag}"
        );
    }
}

#[test]
fn what_cannot_be_aimed_is_skipped_with_the_reason() {
    let generated = suite(
        "openapi: 3.1.0\npaths: { '/pets/{id}': { delete: { parameters: [{ name: id, in: path, example: 1 }] }, get: {} }, \
         /pets: { delete: {} } }",
    );
    let pets = file(&generated, "pets.yaml");
    let one = step(&pets, "DELETE /pets/{id}");
    assert_eq!(one["skip"], "Not sent: its id names a record that the tests cannot create");
    assert_eq!(one["url"], "{{baseUrl}}/pets/{{chosenId}}");
    assert_eq!(step(&pets, "GET /pets/{id}")["if"], "vars.existingPetId != null");
    assert!(list(&pets["tests"]).iter().all(|step| step["method"] != "DELETE" || step["skip"].is_string()));
    assert_eq!(Vec::from_iter(&generated.variables), ["baseUrl"]);
}

#[test]
fn parameters_and_security_are_sent_as_written() {
    let generated = suite(
        "openapi: 3.0.3
security: [{ key: [], app: [] }]
components: { securitySchemes: { key: { type: apiKey, in: header, name: X-Key }, app: { type: apiKey, in: query, name: app } } }
paths:
  /pets/{ids}:
    get:
      servers: [{ url: 'https://files.example.com' }]
      parameters:
        - { name: ids, in: path, style: matrix, schema: { enum: [a b] } }
        - { name: tags, in: query, required: true, example: [x, y], schema: { type: array } }
        - { name: size, in: query, required: true, style: deepObject, schema: { properties: { min: { type: integer } } } }",
    );
    let pets = file(&generated, "pets.yaml");
    let valid = step(&pets, "GET /pets/{ids}");
    assert_eq!(valid["url"], "{{filesUrl}}/pets/;ids=a%20b");
    assert_eq!(valid["params"], json!({ "tags": ["x", "y"], "size[min]": "1", "app": "{{app}}" }));
    assert_eq!(pets["defaults"]["auth"]["value"], "{{apiKey}}");
    assert_eq!(step(&pets, "GET /pets/{ids}: refuses no credentials")["params"].get("app"), None);
}

#[test]
fn a_definition_and_a_collection_give_the_same_flow() {
    let collection: Collection =
        serde_json::from_str(include_str!("../../../../assets/example/collections/veterinary-api.json"))
            .unwrap();
    let api = load(&[("clinic.yaml", CLINIC)]).unwrap();
    for generated in
        [integration_suite(&api, "a.yaml", "clinic"), collection_flows(&collection, None, "clinic")]
    {
        let generated = generated.unwrap();
        let flow = file(&generated, "flows/patients.yaml");
        let mut ids: Vec<&str> =
            list(&flow["tests"]).iter().map(|step| step["id"].as_str().unwrap()).collect();
        ids.retain(|id| !id.ends_with(['2', '3']));
        assert_eq!(
            ids,
            [
                "log-in",
                "create-patient",
                "patient-is-new",
                "read",
                "update",
                "list",
                "delete",
                "gone",
                "remove-patient"
            ]
        );
        assert_eq!(flow["tests"][1]["body"]["name"], "{{patientName}}");
        assert_eq!(flow["defaults"]["vars"]["patientName"], "Clover{{$randomText(a-z,8)}}");
        assert_eq!(Vec::from_iter(&generated.variables), ["baseUrl", "clientId", "clientSecret"]);
    }
}

#[test]
fn references_cross_files_and_may_form_cycles() {
    let root = "openapi: 3.0.3\npaths: { /pets: { $ref: 'paths/pets.yaml' } }";
    let pets = "post: { responses: { 201: {} }, \
        requestBody: { content: { application/json: { schema: { $ref: '../models.yaml#/Pet' } } } } }";
    let models = "Pet: { oneOf: [{ $ref: '#/Cat' }], discriminator: { propertyName: kind } }\n\
        Cat: { allOf: [{ $ref: '#/Pet' }, { required: [lives, note], properties: { id: { readOnly: true }, mother: { $ref: '#/Cat' }, \
        lives: { type: integer, minimum: 5, exclusiveMinimum: true }, note: { example: '{{$env.HOME}}' } } }] }";
    let api =
        load(&[("api/a.yaml", root), ("api/paths/pets.yaml", pets), ("api/models.yaml", models)]).unwrap();
    let generated = test_suite(&api, "a.yaml", "a").unwrap();
    assert_eq!(
        file(&generated, "pets.yaml")["tests"][0]["body"],
        json!({ "lives": 6, "note": "\\{{$env.HOME}}", "kind": "Cat" })
    );
    assert_eq!(Vec::from_iter(&generated.variables), ["baseUrl"]);
    assert!(
        generated
            .files
            .iter()
            .all(|(_, text)| text.matches("{{$env").count() == text.matches("\\{{$env").count())
    );
}

#[test]
fn what_cannot_be_read_is_named() {
    let message = |text| load(&[("a.yaml", text)]).err().unwrap().message;
    assert!(message("openapi: 3.0.0\npaths: { /a: { $ref: '#/nothing' } }").contains("#/nothing"));
    assert!(
        message("openapi: 3.0.0\npaths: { /a: { $ref: 'https://example.test/a' } }").contains("not fetched")
    );
    assert!(message("name: a test").contains("not an API definition"));
}

#[test]
fn swagger_2_becomes_a_collection() {
    let text = "swagger: '2.0'\ninfo: { title: Old }\nhost: old.example.test\nbasePath: /v1\n\
        securityDefinitions: { key: { type: apiKey, name: X-Key, in: header } }\nsecurity: [{ key: [] }]\n\
        paths:\n  /pets/{pet_id}:\n    post:\n      parameters:\n        - { name: pet_id, in: path, type: integer }\n        \
        - { name: name, in: formData, type: string, required: true }\n        - { name: age, in: formData, type: integer }\n        \
        - { name: dry, in: query, type: boolean, description: Only looks }\n      \
        responses: { 200: { description: Done, schema: { properties: { id: { type: integer } } } } }";
    let collection = to_collection(&load(&[("a.yaml", text)]).unwrap()).unwrap();
    let variables: Vec<_> = collection.variables.iter().map(|own| (&*own.key, &*own.value)).collect();
    assert_eq!(variables, [("baseUrl", "https://old.example.test/v1"), ("petId", "")]);
    let item = collection.requests().next().unwrap().item;
    let Content::Http(request) = &item.content else { panic!("not an HTTP request") };
    assert_eq!(request.url, "{{baseUrl}}/pets/{{petId}}");
    assert!(!request.params[0].enabled && request.params[0].other["description"] == "Only looks");
    assert!(matches!(&request.body, testpion_format::step::http::Body::Form(fields) if fields.len() == 1));
    assert_eq!(item.examples[0].body, "{\n  \"id\": 1\n}");
}

#[test]
fn a_token_is_sent_where_only_a_header_parameter_asks_for_it() {
    let generated = suite(
        "openapi: 3.1.0\npaths: { /me: { get: { parameters: [{ name: authorization, in: header }] } } }",
    );
    assert_eq!(file(&generated, "me.yaml")["defaults"]["auth"]["token"], "{{accessToken}}");
}

#[test]
fn a_login_that_sets_a_cookie_signs_the_other_requests() {
    let generated = suite(
        "openapi: 3.1.0
components: { securitySchemes: { session: { type: apiKey, in: cookie, name: sid } } }
paths:
  /sessions:
    get: { security: [{ session: [] }] }
    post: { requestBody: { content: { application/json: { schema: { properties: { email: {}, password: {} } } } } } }",
    );
    let sessions = file(&generated, "sessions.yaml");
    assert!(
        step(&sessions, "POST /sessions")["testScript"].as_str().unwrap().contains("tp.cookies.get(\"sid\")")
    );
    assert_eq!(sessions["defaults"]["auth"]["headers"]["Cookie"], "sid={{accessToken}}");
    assert_eq!(step(&sessions, "GET /sessions")["dependsOn"], "log-in-to-a");
    assert_eq!(Vec::from_iter(&generated.variables), ["baseUrl", "username", "password"]);
}

#[test]
fn optional_references_in_a_circle_are_not_followed() {
    let post = |field: &str| {
        let content = |name: &str| {
            format!(
                "content: {{ application/json: {{ schema: {{ properties: {{ {name}: {{ type: integer }} }} }} }} }}"
            )
        };
        format!(
            "{{ post: {{ requestBody: {{ {} }}, responses: {{ 201: {{ {} }} }} }} }}",
            content(field),
            content("id")
        )
    };
    let (hens, eggs) = (post("egg"), post("hen"));
    let generated = suite(&format!(
        "openapi: 3.1.0\npaths: {{ /hens: {hens}, /eggs: {eggs}, '/hens/{{id}}': {{ delete: {{}} }}, '/eggs/{{id}}': {{ delete: {{}} }} }}"
    ));
    let hens = file(&generated, "hens.yaml");
    let first = step(&hens, "Create a hen");
    assert_eq!((first.get("dependsOn"), &first["body"]), (None, &json!({})));
    assert!(
        list(&hens["tests"]).iter().all(
            |step| step["name"] != "Create a second egg, to compare" || step["body"].get("hen").is_none()
        )
    );
}

const PROJECTS: &str = "openapi: 3.1.0
components:
  securitySchemes: { key: { type: apiKey, in: header, name: X-Key } }
  schemas:
    Project: { required: [name], properties: { id: { type: string, readOnly: true }, name: { type: string } } }
    Model:
      required: [name, project]
      properties:
        id: { type: integer, readOnly: true }
        name: { type: string, maxLength: 30 }
        project: { type: string, format: uuid }
        note: { type: string, maxLength: 30 }
        sizes: { type: [array, 'null'], items: { type: string } }
        options: { type: [object, 'null'], properties: { depth: { type: integer, minimum: 1 } } }
paths:
  /projects:
    post: { requestBody: &project { content: { application/json: { schema: { $ref: '#/components/schemas/Project' } } } }, responses: { 201: *project, 401: {} } }
  /projects/{id}: { delete: { security: [{ key: [] }] }, get: { security: [], responses: { 200: *project, 401: {} } } }
  /models:
    post: { requestBody: &model { content: { application/json: { example: { name: a, project: 3f2b8c1e-5d4a-4b6f-9c7e-0a1d2e3f4a5b, options: null }, schema: { $ref: '#/components/schemas/Model' } } } }, responses: { 201: *model, 422: {} } }
    get:
      parameters: [{ name: project, in: query, schema: { type: string } }]
      responses: { 200: { content: { application/json: { schema: { type: array, items: { $ref: '#/components/schemas/Model' } } } } } }
  /models/{id}: { delete: {}, patch: { requestBody: *model, responses: { 200: *model } } }";

#[test]
fn an_invalid_request_has_its_fault_where_the_example_has_null() {
    let models = file(&suite(PROJECTS), "models.yaml");
    assert_eq!(
        step(&models, "POST /models: refuses options.depth below its minimum")["body"]["options"]["depth"],
        0
    );
    let nulled = &step(&models, "PATCH /models/{id} to null where that is allowed")["body"];
    assert_eq!(nulled.get("sizes"), Some(&Value::Null));
}

#[test]
fn an_error_body_in_another_form_fails_once_for_an_operation() {
    let models = file(&suite(PROJECTS), "models.yaml");
    let is_refusal = |step: &&Value| step["name"].as_str().unwrap().starts_with("POST /models: refuses");
    let (forms, requests): (Vec<_>, Vec<_>) =
        list(&models["tests"]).iter().filter(is_refusal).partition(|step| step["type"] == "assert");
    assert!(
        requests.iter().all(|step| step["assertions"] == json!([{ "type": "status", "expected": "4xx" }]))
    );
    assert!((2..requests.len()).contains(&forms.len()));
    assert!(forms[1..].iter().all(|step| step["dependsOn"][0] == forms[0]["id"]));
}

#[test]
fn a_list_is_asked_for_the_project_of_its_record_and_no_high_id_is_forged() {
    let models = file(&suite(PROJECTS), "models.yaml");
    let project = &step(&models, "Create a model")["body"]["project"];
    assert_eq!(&step(&models, "GET /models: has the new model")["params"]["project"], project);
    assert_eq!(step(&models, "Create a model with read-only fields")["body"]["id"], -987_654_321);
}

#[test]
fn an_operation_with_a_401_and_no_word_of_security_is_signed_like_the_others() {
    let projects = file(&suite(PROJECTS), "projects.yaml");
    assert_eq!(projects["defaults"]["auth"]["key"], "X-Key");
    assert_eq!(step(&projects, "Create a project").get("auth"), None);
    assert_eq!(step(&projects, "GET /projects/{id}")["auth"]["type"], "none");
}

#[test]
fn the_field_that_a_record_is_found_by_is_sent_and_random() {
    for field in ["{ type: string }", "{ type: string, format: VoucherName, example: spring }"] {
        let generated = suite(&format!(
            "openapi: 3.0.3
paths:
  /vouchers:
    post:
      requestBody:
        content:
          application/json: {{ schema: {{ required: [note], properties: {{ note: {{ type: string }}, code: {field} }} }} }}
      responses: {{ 204: {{}} }}
  /vouchers/{{code}}: {{ delete: {{ summary: Delete a voucher }} }}"
        ));
        let vouchers = file(&generated, "vouchers.yaml");
        assert_eq!(step(&vouchers, "Create a voucher")["body"]["code"], "{{voucherCode}}");
        assert!(vouchers["defaults"]["vars"]["voucherCode"].as_str().unwrap().contains("$randomText"));
        assert!(step(&vouchers, "Delete a voucher")["url"].as_str().unwrap().ends_with("Code}}"));
    }
}

#[test]
fn a_required_reference_after_an_optional_one_of_its_kind_gets_a_record() {
    let generated = suite(
        "openapi: 3.0.3
paths:
  /parts:
    post: { responses: { 201: { content: { application/json: { schema: { properties: { id: { type: integer } } } } } } } }
    patch:
      summary: Link parts
      requestBody:
        content:
          application/json:
            schema: { required: [to_part_id], properties: { from_part_id: { type: integer }, to_part_id: { type: integer } } }
  /parts/{id}: { delete: {} }",
    );
    let parts = file(&generated, "parts.yaml");
    assert!(step(&parts, "Link parts")["body"]["to_part_id"].as_str().unwrap().starts_with("{{part"));
}

#[test]
fn a_read_that_only_redirects_is_not_followed() {
    let generated =
        suite("openapi: 3.0.3\npaths: { /login-page: { get: { summary: Go, responses: { 302: {} } } } }");
    let file = file(&generated, "login-page.yaml");
    assert_eq!(step(&file, "Go")["settings"], json!({ "followRedirects": false }));
    assert_eq!(step(&file, "Go")["assertions"][0]["expected"], json!(["2xx", 302]));
}

#[test]
fn only_the_user_sends_cookies_and_a_definition_without_credentials_is_noted() {
    let open = "openapi: 3.0.3\npaths: { /kernels: { get: { summary: List, responses: { 200: {} } } } }\n";
    let is_noted =
        |generated: &Generated| generated.notes.iter().any(|note| note.contains("No credentials are sent"));
    assert!(is_noted(&suite(open)));
    let security = "security: [{ token: [] }]\ncomponents: { securitySchemes: { token: { type: http, scheme: bearer } } }";
    let generated = suite(&format!("{open}{security}"));
    assert!(!is_noted(&generated));
    let kernels = file(&generated, "kernels.yaml");
    assert_eq!(step(&kernels, "List")["settings"], Value::Null);
    for name in ["List: refuses no credentials", "List: refuses wrong credentials"] {
        assert_eq!(step(&kernels, name)["settings"], json!({ "disableCookieJar": true }));
    }
}

#[test]
fn a_create_that_must_point_to_an_unknown_record_is_skipped_if_refused() {
    let generated = suite(
        "openapi: 3.0.3
paths:
  /servers:
    post:
      requestBody: &body { content: { application/json: { schema: { required: [vip], properties: { id: { type: integer, readOnly: true }, vip: { type: object, properties: { id: { type: integer } } } } } } } }
      responses: { 201: *body }
  /servers/{id}: { delete: { responses: { 204: {} } } }",
    );
    let servers = file(&generated, "servers.yaml");
    assert!(list(&step(&servers, "Create a server")["skipOn"]).contains(&json!(400)));
}
