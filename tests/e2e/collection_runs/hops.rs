//! What a collection's request carries from one response to the next: redirects and Digest challenges.

use testpion_tests::Project;

use super::postman;
use crate::http::{Tap, header, respond};

fn run(text: &str, url: &str) {
    let project = Project::without_workspace();
    project.write("c.json", postman::collection(&text.replace("URL", url)));
    project.run(&["run-collection", "c.json"]).exits(0);
}

#[test]
fn a_redirect_follows_postmans_settings_and_tells_another_origin_little() {
    let other = Tap::new();
    let target = other.url.clone();
    let first =
        Tap::with(move |_, stream| respond(stream, &format!("302 Found\nLocation: {target}/next"), ""));
    let text = r#"
auth: { type: bearer, bearer: { token: t0ken } }
item:
  - request: { method: PUT, url: "URL/a?key=1" }
  - request: { method: POST, url: "URL/a" }
    protocolProfileBehavior: { followOriginalHttpMethod: true, followAuthorizationHeader: true, removeRefererHeaderOnRedirect: true }
"#;
    run(text, &first.url);
    let requests = other.requests();
    let seen = |at: usize| {
        (&requests[at][..4], header(&requests[at], "referer"), header(&requests[at], "authorization"))
    };
    assert_eq!(seen(0), ("GET ", Some(&*format!("{}/", first.url)), None));
    assert_eq!(seen(1), ("POST", None, Some("Bearer t0ken")));
}

#[test]
fn requests_that_share_a_digest_auth_share_its_challenge() {
    let tap = Tap::with(|request, stream| match header(request, "authorization") {
        Some(_) => respond(stream, "200 OK", ""),
        None => respond(stream, "401 No\nWWW-Authenticate: Digest realm=r, nonce=n, qop=auth", ""),
    });
    let text = r#"
auth: { type: digest, digest: { username: ada, password: secret } }
item:
  - request: URL/a
  - request: URL/b
  - request: { url: URL/c, auth: { type: digest, digest: { username: bo, password: other } } }
"#;
    run(text, &tap.url);
    let count = |request: &String| Some(request.split_once("nc=")?.1[..8].parse::<u32>().unwrap());
    assert_eq!(tap.requests().iter().map(count).collect::<Vec<_>>(), [None, Some(1), Some(2), None, Some(1)]);
}

#[test]
fn a_digest_auth_supplies_the_algorithm_that_a_challenge_leaves_out() {
    let tap = Tap::with(|_, stream| respond(stream, "401 No\nWWW-Authenticate: Digest realm=r, nonce=n", ""));
    let text = "
auth: { type: digest, digest: { username: ada, password: secret, algorithm: SHA-256 } }
item: [request: URL/a]
";
    run(text, &tap.url);
    let requests = tap.requests();
    assert_eq!(header(&requests[0], "authorization"), None);
    assert!(header(&requests[1], "authorization").unwrap().contains("algorithm=SHA-256"), "{requests:?}");
}

#[test]
fn a_challenge_stays_unanswered_where_the_auth_says_so() {
    let offers = "401 No\nWWW-Authenticate: Digest realm=r, nonce=n\nWWW-Authenticate: NTLM";
    let tap = Tap::with(move |_, stream| respond(stream, offers, ""));
    let text = "
item:
  - request: { url: URL/a, auth: { type: digest, digest: { username: a, password: b, disableRetryRequest: true } } }
  - request: { url: URL/b, auth: { type: ntlm, ntlm: { username: a, password: b, disableRetryRequest: true } } }
";
    run(text, &tap.url);
    let requests = tap.requests();
    assert_eq!(requests.iter().map(|request| &request[..6]).collect::<Vec<_>>(), ["GET /a", "GET /b"]);
}

#[test]
fn an_unencoded_url_keeps_its_quotes_and_brackets_also_after_a_redirect() {
    let tap = Tap::with(|request, stream| {
        let is_first = request.starts_with("PURGE");
        respond(stream, if is_first { "302 Found\nLocation: /b?q=\"2\"" } else { "200 OK" }, "")
    });
    let text = r#"
protocolProfileBehavior: { disableUrlEncoding: true }
item: [request: { method: PURGE, url: 'URL/<a>?q={"a": 1}' }]
"#;
    run(text, &tap.url);
    let requests = tap.requests();
    let lines: Vec<_> = requests.iter().map(|request| request.lines().next().unwrap()).collect();
    assert_eq!(lines, [r#"PURGE /<a>?q={"a":%201} HTTP/1.1"#, r#"GET /b?q="2" HTTP/1.1"#]);
    assert_eq!(header(&requests[0], "content-length"), Some("0"));
}

#[test]
fn a_scripts_request_that_gets_no_response_fails_the_run_though_the_script_goes_on() {
    let tap = Tap::with(|request, stream| {
        if !request.starts_with("GET /dropped") {
            respond(stream, "200 OK", "");
        }
    });
    let text = "
item:
  - request: URL/a
    prerequest: pm.sendRequest('URL/dropped', console.log)
";
    let project = Project::without_workspace();
    project.write("c.json", postman::collection(&text.replace("URL", &tap.url)));
    project.run(&["run-collection", "c.json"]).exits(1).says("sendRequest");
    assert!(tap.requests().last().unwrap().starts_with("GET /a"));
}
