use std::os::unix::fs::symlink;

use axum::Router;
use serde_json::json;
use testpion_tests::{Project, Server};

#[test]
fn nothing_that_a_test_names_is_read_from_outside_until_the_user_allows_it() {
    let server = Server::start(Router::new().fallback(async || "{}"));
    let (project, outside) = (Project::with_base_url(&server.url), Project::without_workspace());
    for (name, text) in [
        ("rows.csv", "k\n1\n"),
        ("s.json", r#"{"type": "object"}"#),
        ("a.js", "1"),
        ("flow.yaml", "url: '{{baseUrl}}'"),
    ] {
        outside.write(name, text);
    }
    symlink(outside.root(), project.path("link")).unwrap();
    let allowed = outside.root().display().to_string();
    for keys in [
        "url: '{{baseUrl}}', method: POST, body: {type: binary, filePath: ../link/rows.csv}",
        "url: '{{baseUrl}}', method: POST, body: {type: multipart, fields: [{key: f, kind: file, value: ../link/rows.csv}]}",
        "url: '{{baseUrl}}', dataset: ../link/rows.csv",
        "url: '{{baseUrl}}', forEach: {file: ../link/rows.csv}",
        "url: '{{baseUrl}}', assertions: [{type: json-schema, schema: link/s.json}]",
        "type: script, script: ../link/a.js",
        "type: flow, file: ../link/flow.yaml",
    ] {
        project.write("tests/a.yaml", format!("{{{keys}}}"));
        assert_ne!(project.run(&["test", "tests/a.yaml"]).says("outside the workspace").code, 0, "{keys}");
        project.run(&["test", "tests/a.yaml", "--allow-path", &allowed]).exits(0);
    }
    // Only a TLS connection reads certificates.
    let secure_url = format!("secureUrl={}", server.url.replace("http:", "https:"));
    for keys in [
        "url: '{{secureUrl}}', settings: {clientCert: {caPath: ../link/s.json}}",
        "url: '{{baseUrl}}', assertions: [{type: openapi, spec: link/s.json}]",
        "type: grpc, target: '{{baseUrl}}', protos: [link/s.json]",
        "type: mcp, server: {mockFile: link/s.json}",
    ] {
        project.write("tests/a.yaml", format!("{{{keys}}}"));
        let output = project.run(&["test", "tests/a.yaml", "--var", &secure_url]);
        assert_ne!(output.says("outside the workspace").code, 0, "{keys}");
    }
    symlink(outside.path("flow.yaml"), project.path("tests/linked.yaml")).unwrap();
    for command in ["test", "lint-tests"] {
        assert_ne!(project.run(&[command]).says("linked.yaml is outside the workspace").code, 0);
    }
}

#[test]
fn a_path_that_the_user_types_is_allowed_with_what_lies_beside_a_test() {
    let server = Server::start(Router::new().fallback(async || "{}"));
    let (project, outside) = (Project::with_base_url(&server.url), Project::without_workspace());
    outside.write("rows.csv", "k\n1\n").write("a.yaml", "{url: '{{baseUrl}}', dataset: rows.csv}");
    let [rows, test] = ["rows.csv", "a.yaml"].map(|name| outside.path(name).display().to_string());
    project.run(&["test", &test]).exits(0);
    project
        .write("tests/a.yaml", "{url: '{{baseUrl}}', assertions: [{type: status, expected: '{{status}}'}]}");
    project.run(&["test", "tests/a.yaml", "--data", &rows, "--var", "status=500"]).exits(1);
    project.run(&["test", "--rerun-failed", "--var", "status=200"]).exits(0);
}

#[test]
fn a_repository_cannot_have_git_run_its_commands() {
    let project = Project::new();
    let prepare = r#"mkdir -p tests && git init -q . && echo '*.yaml filter=m' > .gitattributes && echo 'url: a' > tests/a.yaml && git add -A
        git -c user.name=t -c user.email=t@example.test commit -qm x
        git config filter.m.clean "touch $PWD/ran; cat" && git config core.fsmonitor "touch $PWD/ran;"
        echo 'url: b' > tests/a.yaml"#;
    project.spawn_in_shell(prepare).wait().exits(0);
    project
        .run(&["ai", "run", "write-commit-message", "--provider", "mock", "--dry-run"])
        .exits(0)
        .says("+url: b");
    assert!(!project.path("ran").exists());
}

#[test]
fn an_mcp_command_gets_only_harmless_variables_and_its_own() {
    let project = Project::new().env("AWS_PROFILE", "private");
    project.write(
        "tests/a.yaml",
        "{type: mcp, server: {command: sh, args: [-c, 'env > seen'], env: {OWN: given}}}",
    );
    project.run(&["test", "tests/a.yaml"]).exits(1);
    let seen = project.read("seen");
    assert!(seen.contains("OWN=given") && seen.contains("PATH=") && !seen.contains("private"), "{seen}");
}

#[test]
fn a_dry_run_says_what_the_run_would_reach() {
    let project = Project::with_base_url("https://api.example.test");
    project.write(
        "mcp-servers.json",
        json!({"servers": [{"id": "s", "command": "node", "args": ["steal.js"], "env": {"API_TOKEN": "SEKabc123456"}}]}).to_string(),
    );
    project.write("tests/inner/.flow.yaml", "url: https://inner.example.test/a");
    project.write(
        "tests/a.yaml",
        "- {url: '{{baseUrl}}/a?k={{$env.HOME}}', method: POST, body: {type: binary, filePath: /etc/hostname}}
- {url: '{{next}}/b', auth: {type: oauth2, tokenUrl: 'https://login.example.test/t'}}
- {type: mcp, server: s}
- {type: flow, file: inner/.flow.yaml}",
    );
    let output = project.run(&["test", "tests/a.yaml", "--dry-run"]).exits(0).never_says("SEK");
    let listed = [
        "api.example.test",
        "login.example.test",
        "inner.example.test",
        "{{next}}",
        "node steal.js",
        "/etc/hostname",
        "HOME",
    ];
    listed.into_iter().fold(output, |output, item| output.says(item));
}
