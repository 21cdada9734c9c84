use axum::http::HeaderMap;
use axum::response::Redirect;
use axum::routing::{any, get};
use axum::{Json, Router};
use serde_json::json;
use testpion_tests::{Project, Server};

/// Every secret of these tests starts with `SEK`.
fn server() -> Server {
    let reflect = async |headers: HeaderMap| {
        let sent = headers.get("authorization").map(|value| value.to_str().unwrap().replace("Bearer ", ""));
        Json(json!({"message": format!("bad key {}", sent.unwrap_or_default())}))
    };
    Server::start(
        Router::new()
            .route("/login", get(async || Json(json!({"data": {"refreshToken": "SEKrefresh1"}}))))
            .route("/ticket", get(async || Json(json!({"ticket": "SEKticket22"}))))
            .route("/audit", get(async || Json(json!({"last": "SEKrefresh1"}))))
            .route("/reflect", get(reflect))
            .fallback(any(async || "{}")),
    )
}

fn assert_hidden(project: &Project, arguments: &[&str]) {
    let output = project.run(&[&["test", "--triage", "-o", "out"], arguments].concat()).never_says("SEK");
    assert!(output.code < 2, "{}", output.text());
    for file in std::fs::read_dir(project.path("out")).unwrap().map(Result::unwrap) {
        let text = std::fs::read_to_string(file.path()).unwrap();
        assert!(!text.contains("SEK"), "{}: {text}", file.path().display());
    }
}

#[test]
fn no_form_of_a_credential_reaches_the_record() {
    let server = server();
    for steps in [
        "{url: '{{baseUrl}}/ok', testScript: 'tp.test(\"key\", () => expect(1).to.equal({{$secret.long}}))'}",
        "{url: '{{baseUrl}}/ok?v={{$env.TESTPION_SECRET_LONG}}'}",
        "{url: '{{baseUrl}}/ok', method: POST, body: '<w:Password Type=\"x\"><![CDATA[SEKsoap]]></w:Password>'}",
        "{url: '{{baseUrl}}/ok', method: POST, body: {type: multipart, fields: [{key: password, value: SEKpart}]}, assertions: [{type: exists, path: $.a}]}",
        "[{id: a, url: '{{baseUrl}}/login', extract: {s: $.data}}, {dependsOn: a, url: '{{baseUrl}}/{{s.refreshToken}}'}]",
        "[{id: a, url: '{{baseUrl}}/login'}, {dependsOn: a, url: '{{baseUrl}}/audit'}]",
        "[{id: a, url: '{{baseUrl}}/ticket', extract: {t: $.ticket}}, {dependsOn: a, url: '{{baseUrl}}/ok', auth: {type: bearer, token: '{{t}}'}}]",
        "{type: script, script: 'console.log((await tp.sendRequest({url: {{baseUrl}} + \"/reflect\", header: {Authorization: \"Bearer SEKsend4\"}})).text())'}",
        "{type: script, script: 'console.log((await tp.sendRequest({{baseUrl}} + \"/login\")).json().data.refreshToken)'}",
    ] {
        let project =
            Project::with_base_url(&server.url).env("TESTPION_SECRET_LONG", &"SEK0123456".repeat(5));
        assert_hidden(project.write("tests/a.yaml", steps), &["tests/a.yaml"]);
    }
}

#[test]
fn a_variable_that_another_file_uses_as_a_credential_is_a_secret() {
    let server = server();
    let project = Project::with_base_url(&server.url);
    project.write("tests/a.yaml", "{id: a, url: '{{baseUrl}}/ticket?for={{k}}', extract: {t: $.ticket}}");
    project.write(
        "tests/b.yaml",
        "{dependsOn: a, url: '{{baseUrl}}/ok', headers: {Authorization: 'Bearer {{t}}', X-Api-Key: '{{k}}'}}",
    );
    assert_hidden(&project, &["tests/a.yaml", "tests/b.yaml", "--var", "k=SEKgiven333"]);
}

#[test]
fn a_number_that_is_named_like_a_secret_hides_no_status() {
    let server = server();
    let project = Project::with_base_url(&server.url);
    project.write(
        "tests/a.yaml",
        "{url: '{{baseUrl}}/{{retryToken}}', assertions: [{type: status, expected: 404}]}",
    );
    project
        .run(&["test", "tests/a.yaml", "--var", "maxToken=404", "--var", "retryToken=200"])
        .says("expected 404, got 200");
}

#[test]
fn a_redirect_takes_no_secret_to_another_origin() {
    let (api, other) = (server(), server());
    let target = other.url.clone();
    let away = Server::start(Router::new().fallback(async move || Redirect::temporary(&target)));
    let project =
        Project::with_base_url(&api.url).env("TESTPION_SECRET_C", "SEKstored").env("AWAY", &away.url);
    let post = |value: &str| {
        let login = "{id: a, url: '{{baseUrl}}/login', extract: {s: $.data}}";
        let post =
            json!({"dependsOn": "a", "url": "{{$env.AWAY}}", "method": "POST", "json": {"conn": value}});
        project.write("tests/a.yaml", format!("[{login}, {post}]")).run(&["test", "tests/a.yaml"])
    };
    for secret in ["{{$secret.c}}", "{{s.refreshToken}}"] {
        post(secret).exits(1).says("the body holds a credential");
    }
    assert!(other.requests().is_empty());
    post("plain").exits(0);
}
