use serde_json::{Value, json};

use super::notes::NotesApi;

fn with_collection(is_faulty: bool) -> NotesApi {
    let api = NotesApi::start(is_faulty);
    let note = r#"{"id":1,"title":"Milk","verified":false}"#;
    let request = |name: &str, method: &str, path: &str, status: u16, answer: &str| {
        let mut request = json!({ "method": method, "url": format!("{{{{baseUrl}}}}{path}") });
        if method == "POST" {
            request["json"] = json!({ "title": "Milk" });
        }
        json!({ "name": name, "request": request, "examples": [{ "name": "Done", "status": status, "body": answer }] })
    };
    let items = [
        request("List", "GET", "/notes", 200, &format!("[{note}]")),
        request("Add", "POST", "/notes", 201, note),
        request("Read", "GET", "/notes/1", 200, note),
        request("Remove", "DELETE", "/notes/1", 204, ""),
        request("Remove all", "DELETE", "/notes", 204, ""),
    ];
    let collection = json!({ "id": "notes", "name": "Notes", "auth": { "type": "bearer", "token": "{{accessToken}}" }, "items": items });
    api.project.write("collections/notes.json", collection.to_string());
    api
}

fn findings(api: &NotesApi, exit: i32) -> Vec<String> {
    let data = api
        .project
        .run(&["security", "run", "tests/security/notes.yaml", "-e", "local", "--json"])
        .exits(exit)
        .data();
    let probes = data["probes"].as_array().unwrap();
    assert!(probes.iter().all(|probe| probe["outcome"] != "inconclusive"), "{probes:#?}");
    let name = |probe: &Value| probe["name"].as_str().unwrap().to_owned();
    probes.iter().filter(|probe| probe["outcome"] == "finding").map(name).collect()
}

#[test]
fn probes_from_a_collection_find_the_faults_and_touch_only_their_own_records() {
    let api = with_collection(true);
    let generate = ["security", "generate", "--collection", "Notes", "--include-write", "--include-delete"];
    api.project.run(&generate).exits(0).says("DELETE /notes: it names no record");
    assert!(!api.project.path("tests/security").exists());
    api.project.run(&[&generate[..], &["--apply"]].concat()).exits(0);
    assert!(api.server.requests().is_empty());
    let expected = [
        "GET /notes/{id}, as another user",
        "POST /notes, verified is sent",
        "GET /notes, with no credentials",
    ];
    assert_eq!(findings(&api, 1), expected);
    api.notes.lock().unwrap().is_faulty = false;
    assert!(findings(&api, 0).is_empty());
    api.assert_untouched();
}

#[test]
fn by_default_probes_only_read() {
    let api = with_collection(true);
    api.project.run(&["security", "generate", "--collection", "Notes", "--apply"]).exits(0);
    assert_eq!(findings(&api, 1), ["GET /notes/{id}, as another user", "GET /notes, with no credentials"]);
    assert!(api.server.requests().iter().all(|request| request.starts_with("GET ")));
}

#[test]
fn lint_names_what_is_unsafe_and_quotes_no_secret() {
    let api = with_collection(false);
    api.project.run(&["lint", "Notes"]).exits(0).says("0 findings in 5 requests");
    let items = json!([
        { "name": "Typed", "request": { "url": "https://api.example.invalid/a", "headers": { "X-Api-Key": "k3y-typed-in-4711" } } },
        { "name": "Plain", "request": { "url": "http://api.example.invalid/a?token={{missing}}", "settings": { "insecure": true } } },
    ]);
    api.project.write(
        "collections/risky.json",
        json!({ "id": "risky", "name": "Risky", "items": items }).to_string(),
    );
    let data = api.project.run(&["lint", "Risky", "--json"]).exits(1).never_says("k3y-typed").data();
    let rules: Vec<_> =
        data["findings"].as_array().unwrap().iter().map(|own| own["rule"].as_str().unwrap()).collect();
    assert_eq!(
        rules,
        ["credentials-over-http", "typed-secret", "secret-in-query", "tls-checks-off", "unset-variable"]
    );
}
