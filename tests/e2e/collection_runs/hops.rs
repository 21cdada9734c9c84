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
