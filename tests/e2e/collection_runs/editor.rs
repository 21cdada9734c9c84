//! The operations behind the request editor.

use serde_json::{Value, json};
use testpion_format::ErrorKind;
use testpion_format::collection::{Edit, Item};
use testpion_ops::collections::*;
use testpion_ops::{Context, Surface};
use testpion_tests::Project;

use super::echo::Echo;

fn item(value: Value) -> Box<Item> {
    serde_json::from_value(value).unwrap()
}

fn open() -> (Echo, Project, Context) {
    let echo = Echo::start();
    let project = Project::with_base_url(&echo.url);
    let items = json!([
        {"id": "login", "name": "Log in", "request": {"url": "{{baseUrl}}/login"},
         "testScript": "pm.collectionVariables.set('token', pm.response.json().token)"},
        {"id": "me", "name": "Me", "request": {"method": "POST", "url": "{{baseUrl}}/me"}},
    ]);
    let collection =
        json!({"id": "c", "name": "C", "auth": {"type": "bearer", "token": "{{token}}"}, "items": items});
    project.write("collections/c.json", collection.to_string()).environment("Live", true, &[]);
    let context = Context::new(Some(project.workspace()), project.home(), Surface::App);
    (echo, project, context)
}

fn saved(request: &str) -> SendInput {
    SendInput { collection: Some("c".into()), request: Some(request.into()), ..SendInput::default() }
}

fn is_on_disk(project: &Project, text: &str) -> bool {
    let files = walkdir::WalkDir::new(project.root()).into_iter().flatten();
    files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).any(|content| content.contains(text))
}

#[test]
fn values_and_cookies_last_from_one_send_to_the_next() {
    let (echo, project, context) = open();
    let login = context.call::<SendRequest>(saved("login")).unwrap();
    assert_eq!(login.live.unwrap().subject.unwrap().body.bytes().as_ref(), br#"{"token":"t-12345678"}"#);
    context.call::<SendRequest>(saved("me")).unwrap();
    let headers = &echo.take()[1]["headers"];
    assert_eq!(
        (&headers["authorization"], &headers["cookie"]),
        (&json!("Bearer t-12345678"), &json!("sid=s-12345"))
    );

    assert_eq!(context.call::<ListCookies>(CookiesInput::default()).unwrap()[0].name, "sid");
    context.call::<ClearCookies>(CookiesInput::default()).unwrap();
    assert_eq!(context.call::<ListCookies>(CookiesInput::default()).unwrap(), []);

    let curl = context
        .call::<CopyAsCode>(CopyInput { request: saved("me"), language: Language::Curl })
        .unwrap()
        .code;
    assert!(curl.contains("Bearer t-12345678") && curl.contains(&echo.url), "{curl}");
    let variables = context.call::<VariablesInScope>(saved("me")).unwrap();
    let token = variables.iter().find(|variable| variable.name == "token").unwrap();
    assert_eq!((&*token.scope.to_string(), &token.value), ("collection", &None));

    context.call::<SaveExample>(ExampleInput { history: login.history.unwrap(), name: None }).unwrap();
    assert_eq!(project.read_json("collections/c.json")["items"][0]["examples"][0]["name"], "200 OK");
    assert!(!is_on_disk(&project, "t-12345678") && !is_on_disk(&project, "s-12345"));
}

#[test]
fn production_asks_before_anything_is_sent() {
    let (echo, _project, mut context) = open();
    let input = SendInput { environment: Some("Live".into()), ..saved("me") };
    assert_eq!(context.call::<SendRequest>(input.clone()).err().unwrap().kind, ErrorKind::NeedsConfirmation);
    assert_eq!(echo.take().len(), 0);
    context.allow_production = true;
    context.call::<SendRequest>(input).unwrap();
    assert_eq!(echo.take_urls(), ["/me"]);
}

#[test]
fn a_typed_credential_reaches_no_file() {
    let (echo, project, context) = open();
    let request =
        json!({"url": "{{baseUrl}}/draft", "auth": {"type": "bearer", "token": "typed-0123456789"}});
    let draft = item(json!({"id": "me", "name": "Me", "request": request}));
    let sent = context
        .call::<SendRequest>(SendInput { draft: Some(draft.clone()), ..SendInput::default() })
        .unwrap();
    let reference = sent.history.map(testpion_ops::ItemRef::Sent);
    let test = context.call::<SaveAsTest>(SaveTestInput { reference, ..SaveTestInput::default() }).unwrap();
    assert!(project.read(test.path).contains("{{baseUrl}}/draft"));

    context
        .call::<EditCollection>(EditInput {
            collection: "c".into(),
            edit: Edit::Save { item: draft, base: None },
        })
        .unwrap();
    context.call::<SendRequest>(saved("me")).unwrap();
    assert_eq!(echo.take()[1]["headers"]["authorization"], "Bearer typed-0123456789");
    assert!(!is_on_disk(&project, "typed-0123456789"));
}
