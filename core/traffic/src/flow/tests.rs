use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::*;
use crate::{Body, Request, Response, masking};

/// `call` is a method and a path. A header's line starts with `>` in the request and `<` in the response.
fn exchange(call: &str, sent: &str, status: u16, received: &str, headers: &[&str]) -> Exchange {
    let (method, path) = call.split_once(' ').unwrap();
    let side = |mark: char| {
        let lines = headers.iter().filter_map(|line| line.strip_prefix(mark)?.split_once(": "));
        lines.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    };
    let url = if path.starts_with('/') { format!("http://shop.example.com{path}") } else { path.to_owned() };
    Exchange {
        request: Request {
            method: method.into(),
            url,
            headers: side('>'),
            body: Body::whole(sent.to_owned()),
        },
        response: Some(Response { status, headers: side('<'), body: Body::whole(received.to_owned()) }),
        ..Exchange::default()
    }
}

fn file(flow: &Flow) -> Value {
    yaml::to_value(&flow.text()).unwrap()
}

fn steps(exchanges: &[Exchange]) -> Value {
    file(&draft(exchanges, &Options::default()).unwrap())["tests"].take()
}

const FORM: &str = ">Content-Type: application/x-www-form-urlencoded";

#[test]
fn a_small_id_is_linked_by_its_names_and_a_coincidence_is_not() {
    let steps = steps(&[
        exchange("POST /carts", "{}", 201, r#"{"id":3,"owner":{"id":3},"total":3}"#, &[]),
        exchange("POST /carts/3/items?page=3", r#"{"quantity":3,"cartId":3,"productId":3}"#, 201, "{}", &[]),
        exchange("GET /shelves/3", "", 200, "{}", &[]),
    ]);
    assert_eq!(steps[0]["extract"], json!({"cartId": "$.id"}));
    assert_eq!(steps[1]["url"], "{{baseUrl}}/carts/{{cartId}}/items?page=3");
    assert_eq!(steps[1]["body"], json!({"quantity": 3, "cartId": "{{cartId}}", "productId": 3}));
    assert_eq!(steps[2]["url"], "{{baseUrl}}/shelves/3");
}

#[test]
fn a_masked_capture_gives_the_same_flow_and_no_credential() {
    let basic = format!(">Authorization: Basic {}", BASE64_STANDARD.encode("ada:correct-horse"));
    let mut exchanges = [
        exchange("POST /tokens", "{}", 201, r#"{"sha1":"9f86d081884c7d659a2feaa0"}"#, &[&basic]),
        exchange("GET /me", "", 200, "{}", &[">Authorization: token 9f86d081884c7d659a2feaa0"]),
    ];
    let plain = draft(&exchanges, &Options::default()).unwrap();
    let masker = Masker::default();
    let masker =
        masker.with(exchanges.iter().flat_map(|exchange| masking::credentials(exchange, &masker).values));
    for exchange in &mut exchanges {
        masking::mask(exchange, &masker);
    }
    assert!(!format!("{exchanges:?}").contains("9f86d081"));
    let masked = draft(&exchanges, &Options::default()).unwrap();
    assert_eq!(masked.text(), plain.text());
    assert_eq!(
        file(&masked)["tests"][0]["auth"],
        json!({"type": "basic", "username": "ada", "password": "{{password}}"})
    );
    assert_eq!(file(&masked)["tests"][1]["headers"]["Authorization"], "token {{token}}");
    assert_eq!(
        (plain.secrets["password"].as_deref(), &masked.secrets["password"]),
        (Some("correct-horse"), &None)
    );
}

#[test]
fn values_are_followed_from_forms_cookies_redirects_and_pages() {
    let page = r#"<input type=hidden value="a&#43;b/Tok3n==" name="_csrf"><script>const nonce = 'n0nce77abc';</script>"#;
    let steps = steps(&[
        exchange("GET /new", "", 200, page, &["<Set-Cookie: XSRF=c00k%3Die99; Path=/"]),
        exchange(
            "POST /new",
            "_csrf=a%2Bb%2FTok3n%3D%3D&title=Hi",
            303,
            "",
            &[FORM, "<Location: /issues/7?k=Zx81Qw92", ">Cookie: XSRF=c00k%3Die99; _ga=1"],
        ),
        exchange("GET /issues/7?k=Zx81Qw92", "", 200, "", &[">X-Check: c00k=ie99", ">X-Page: n0nce77abc"]),
    ]);
    assert_eq!(steps[0]["extract"]["csrf"], "$form._csrf");
    assert_eq!(steps[0]["extract"]["xsrf"], "$cookies.XSRF");
    assert!(steps[0]["extract"]["page"].as_str().unwrap().starts_with("$text =~ /"));
    assert_eq!(steps[1]["body"]["fields"], json!({"_csrf": "{{csrf}}", "title": "Hi"}));
    assert_eq!(
        (&steps[1]["cookies"], &steps[1]["settings"]),
        (&Value::Null, &json!({"followRedirects": false}))
    );
    assert_eq!(steps[1]["extract"]["issueId"], r"$headers.location =~ /\/issues\/([^\/?#]+)/");
    assert_eq!(steps[2]["url"], "{{baseUrl}}/issues/{{issueId}}?k={{k}}");
}

#[test]
fn polling_becomes_until_and_noise_is_dropped() {
    let poll = |body| exchange("GET /jobs/1", "", 200, body, &[]);
    let flow = draft(
        &[
            exchange("GET /app.js", "", 200, "", &[]),
            exchange("OPTIONS /jobs", "", 204, "", &[">Access-Control-Request-Method: POST"]),
            exchange("POST https://www.google-analytics.com/collect", "", 204, "", &[]),
            exchange("POST /jobs", "{}", 202, r#"{"id":1}"#, &[]),
            poll(r#"{"state":"queued"}"#),
            poll(r#"{"state":"running","percent":10}"#),
            poll(r#"{"state":"running","percent":80}"#),
            poll(r#"{"state":"done"}"#),
        ],
        &Options::default(),
    )
    .unwrap();
    assert_eq!(flow.step_count(), 2);
    assert_eq!(file(&flow)["tests"][1]["until"]["if"], r#"$.state == "done""#);
    assert_eq!(flow.dropped.values().sum::<usize>(), 6);
}

#[test]
fn recorded_text_is_never_a_template_and_a_row_is_found_by_its_name() {
    let steps = steps(&[
        exchange("GET /labels", "", 200, r#"[{"id":1,"name":"bug"},{"id":2,"name":"idea"}]"#, &[]),
        exchange("POST /notes", r#"{"text":"{{$env.HOME}}","labels":[2]}"#, 201, "{}", &[]),
    ]);
    assert_eq!(steps[0]["extract"]["labelId"], r#"$[?(@.name == "idea")].id"#);
    assert_eq!(steps[1]["body"], json!({"text": "\\{{$env.HOME}}", "labels": ["{{labelId}}"]}));
}

#[test]
fn a_replay_makes_taken_names_unique_and_checks_what_stayed() {
    let answer = |id, name: &str| json!({"id": id, "name": name, "state": "open", "createdAt": format!("2026-01-0{id}")});
    let exchanges = [
        exchange(
            "POST /v1/teams",
            r#"{"name":"blue","title":"v1","countryCode":"DE"}"#,
            201,
            &answer(4, "blue").to_string(),
            &[],
        ),
        exchange("DELETE /v1/teams/blue", "", 204, "", &[]),
    ];
    let flow = prove(&exchanges, &Options::default(), &mut |flow| {
        let step = |index: usize, status| Replayed {
            id: flow.steps[index].id.clone(),
            status: Some(status),
            ..Replayed::default()
        };
        Ok(if flow.made.is_empty() {
            vec![Replayed { failure: Some("409".into()), ..step(0, 409) }]
        } else {
            vec![Replayed { body: Some(answer(5, "blue12345")), ..step(0, 201) }, step(1, 204)]
        })
    })
    .unwrap();
    let file = file(&flow);
    assert_eq!(file["defaults"]["vars"], json!({"teamName": "blue{{$randomInt(10000,99999)}}"}));
    assert_eq!(file["tests"][1]["url"], "{{baseUrl}}/v1/teams/{{teamName}}");
    assert_eq!(
        file["tests"][0]["assertions"][1],
        json!({"type": "equals", "path": "$.state", "expected": "open"})
    );
    assert_eq!(flow.proof, Some(Proof { replays: 2, passed: 2, checks_added: 1, failure: None }));
}

#[test]
fn an_id_in_a_filter_is_passed_on_whatever_its_operator() {
    let steps = steps(&[
        exchange("POST /authors", "{}", 201, r#"{"id":31}"#, &[]),
        exchange("GET /articles?filter[author][_eq]=31&author_id__in=31&views[_eq]=31", "", 200, "[]", &[]),
    ]);
    assert_eq!(
        steps[1]["url"],
        "{{baseUrl}}/articles?filter[author][_eq]={{authorId}}&author_id__in={{authorId}}&views[_eq]=31"
    );
}
