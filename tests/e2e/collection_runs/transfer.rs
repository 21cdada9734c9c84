//! Import, export, Save as test and the mock server.

use testpion_tests::{Demo, Project};

use super::echo::Echo;
use super::postman;

const SHOP: &str = r#"
name: Shop
auth: { type: bearer, bearer: [{ key: token, value: tok-0123456789 }] }
item:
  - name: Pets
    item:
      - name: One pet
        request: "{{baseUrl}}/pet"
        test: pm.variables.set("id", pm.response.json().id);
        response:
          - { name: Found, code: 200, body: '{"id": 7}', header: [{ key: X-Saved, value: "yes" }, { key: Content-Length, value: "1" }] }
          - { name: Gone, code: 410 }
      - { name: Rename, request: { method: PUT, url: "{{baseUrl}}/pets/{{id}}", body: { mode: raw, raw: "{}", options: { raw: { language: json } } } } }
  - { name: Akamai only, request: { url: "{{baseUrl}}/akamai", auth: { type: kerberos } } }
"#;

#[test]
fn an_import_keeps_credentials_out_and_sends_the_same() {
    let echo = Echo::start();
    let project = Project::with_base_url(&echo.url);
    project.write("shop.json", postman::collection(SHOP));
    project.run(&["run-collection", "shop.json", "--folder", "Pets"]).exits(0);
    let original = echo.take();
    assert_eq!(original.len(), 2);

    project.run(&["import", "shop.json", "--dry-run"]).exits(0).says("Would import Shop (3 requests)");
    assert!(!project.path("collections").exists());
    project
        .run(&["import", "shop.json"])
        .exits(0)
        .says("kerberos auth is not supported")
        .never_says("tok-0123456789");
    assert!(!project.read("collections/shop.json").contains("tok-0123456789"));
    let variable = "TESTPION_SECRET_COLLECTION_SHOP_IMPORTED_TOKEN";
    project.run(&["run-collection", "Shop", "--folder", "Pets"]).exits(1).says(variable);
    assert_eq!(echo.take().len(), 0);

    let project = project.env(variable, "tok-0123456789");
    project.run(&["run-collection", "Shop", "--folder", "Pets"]).exits(0);
    assert_eq!(echo.take(), original);

    project.run(&["export", "Shop"]).exits(0);
    project.run(&["export", "Shop"]).exits(2).says("exists already");
    project
        .run(&[
            "run-collection",
            "shop.postman_collection.json",
            "--folder",
            "Pets",
            "--env-var",
            "imported_token=tok-0123456789",
        ])
        .exits(0);
    assert_eq!(echo.take(), original);

    assert_eq!(
        project.run(&["test", "from-request", "Shop/Pets", "--json"]).exits(0).data()["path"],
        "tests/pets.yaml"
    );
    project.run(&["lint-tests"]).exits(0);
    project.run(&["test"]).exits(0);
    assert_eq!(echo.take(), original);
}

#[test]
fn a_curl_command_becomes_a_request() {
    let echo = Echo::start();
    let project = Project::new();
    project
        .run(&["import", &format!("curl {}/pets -H 'X-A: 1' --json '{{\"n\": 1.00}}'", echo.url)])
        .exits(0);
    project.run(&["collections", "Imported requests"]).exits(0).says("POST");
    project.run(&["run-collection", "Imported requests"]).exits(0);
    let sent = echo.take().remove(0);
    assert_eq!((&sent["body"], &sent["headers"]["x-a"]), (&"{\"n\": 1.00}".into(), &"1".into()));
}

#[test]
fn a_saved_test_brings_the_requests_that_it_needs() {
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    for (item, tests) in
        [("Veterinary API", 11), ("Veterinary API/Get a patient", 3), ("Veterinary API/Health", 1)]
    {
        let saved = project.run(&["test", "from-request", item, "--json"]).exits(0).data();
        assert_eq!(saved["tests"], tests, "{item}");
        project.run(&["test", saved["path"].as_str().unwrap(), "-e", "Development"]).exits(0);
    }
}

#[test]
fn a_saved_test_keeps_the_variables_that_scripts_use() {
    let echo = Echo::start();
    let project = Project::with_base_url(&echo.url);
    let counter = r#"
variable: [{ key: page, value: "1" }, { key: next, value: "" }, { key: size, value: "5" }]
item:
  - name: First
    request: "{{baseUrl}}/{{page}}/{{size}}"
    test: |
      pm.collectionVariables.set("page", Number(pm.collectionVariables.get("page")) + 1);
      pm.collectionVariables.set('next', "b");
  - { name: Second, request: "{{baseUrl}}/{{page}}/{{next}}" }
"#;
    project.write("c.json", postman::collection(counter)).run(&["import", "c.json"]).exits(0);
    project.run(&["test", "from-request", "Sample"]).exits(0);
    project.run(&["test"]).exits(0);
    assert_eq!(echo.take_urls(), ["/1/5", "/2/b"]);
}

#[test]
fn the_mock_serves_saved_examples() {
    let project = Project::without_workspace();
    project.write("shop.json", postman::collection(SHOP)).write(
        "mock.yaml",
        r#"
- { name: Found, url: "{{mock}}/pet", assertions: [{ type: equals, path: $.id, expected: 7 }, { type: header, header: x-saved }] }
- { name: Chosen, url: "{{mock}}/pet", headers: { x-mock-response-code: 410 }, assertions: [{ type: status, expected: 410 }] }
- { name: Unknown, url: "{{mock}}/cat", assertions: [{ type: status, expected: 404 }, { type: contains, expected: GET /pet }] }
"#,
    );
    let mut mock = project.spawn(&["mock", "shop.json", "--port", "0"]);
    mock.wait_for_text("Ctrl+C");
    let printed = mock.stderr();
    let url = printed.split_whitespace().find(|word| word.starts_with("http://")).unwrap();
    project.run(&["test", "mock.yaml", "--var", &format!("mock={url}")]).exits(0);
    mock.wait_for_text("GET /cat  404");
}
