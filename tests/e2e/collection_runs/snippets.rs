//! The code of "Copy as", run by each language's own tools.
//!
//! `TESTPION_TEST_LANGUAGES` names the languages whose tools are on the PATH, such as `fetch,Python,C#`.

use serde_json::{Value, json};
use testpion_ops::collections::{CopyAsCode, CopyInput, Language, SendInput};
use testpion_ops::{Context, Surface};
use testpion_tests::Project;

use super::echo::Echo;

const TEXT: &str = "'\"; $(id) `id` ’\\u0022 \\\n@a.txt é😀";
const RUNNERS: [(Language, &str, &str); 8] = [
    (Language::Curl, "code.sh", "sh"),
    (Language::Fetch, "code.mjs", "node"),
    (Language::Python, "code.py", "python3"),
    (Language::Go, "code.go", "go run"),
    (Language::Java, "Main.java", "java"),
    (Language::CSharp, "code.cs", "dotnet run -p:PublishAot=false"),
    (Language::Httpie, "code.sh", "sh"),
    (Language::PowerShell, "code.ps1", "pwsh -NoProfile -File"),
];

#[test]
fn each_language_sends_the_request_as_it_was_written() {
    let Some(installed) = testpion_tests::opt_in("TESTPION_TEST_LANGUAGES") else { return };
    let echo = Echo::start();
    let project = Project::with_base_url(&echo.url);
    let parts = json!([{"key": "note", "value": TEXT}, {"key": "file", "value": "a.txt", "kind": "file"}]);
    let cases: [(Value, &[&str]); 4] = [
        (Value::Null, &[]),
        (json!({"type": "text", "content": TEXT}), &[TEXT]),
        (json!({"type": "binary", "filePath": "a.txt"}), &["in the file"]),
        (json!({"type": "multipart", "fields": parts}), &[TEXT, "filename=", "in the file"]),
    ];
    let context = Context::new(Some(project.workspace()), project.home(), Surface::App);
    let mut wrong = Vec::new();
    for (body, pieces) in cases {
        let method = if body.is_null() { "GET" } else { "PUT" };
        let mut request = json!({"method": method, "url": "{{baseUrl}}/a b?c=d%26e",
            "headers": [{"key": "X-A", "value": "@'\"$(id)"}], "auth": {"type": "bearer", "token": "t"}});
        if !body.is_null() {
            request["body"] = body;
        }
        let collection =
            json!({"id": "c", "name": "C", "items": [{"id": "r", "name": "R", "request": request}]});
        project.write("collections/c.json", collection.to_string()).write("a.txt", "in the file");
        for (language, file, runner) in RUNNERS {
            if !installed.split(',').any(|name| name == language.to_string()) {
                continue;
            }
            let request =
                SendInput { collection: Some("c".into()), request: Some("r".into()), ..SendInput::default() };
            let code = context.call::<CopyAsCode>(CopyInput { request, language }).unwrap().code;
            project.write(file, &code).spawn_in_shell(&format!("{runner} {file} 2>&1 || true")).wait();
            let sent = echo.take().pop().unwrap_or_default();
            let head = json!([
                sent["method"],
                sent["url"],
                sent["headers"]["x-a"],
                sent["headers"]["authorization"]
            ]);
            // A browser's form turns each line break into CRLF.
            let body = sent["body"].as_str().unwrap_or_default().replace("\r\n", "\n");
            let has_body = pieces.iter().all(|piece| body.contains(piece));
            if head != json!([method, "/a%20b?c=d%26e", "@'\"$(id)", "Bearer t"]) || !has_body {
                wrong.push(format!("{language} sent {sent} for\n{code}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
