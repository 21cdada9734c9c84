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
    prerequest: pm.sendRequest('URL/dropped', error => console.log(error.code))
";
    let project = Project::without_workspace();
    project.write("c.json", postman::collection(&text.replace("URL", &tap.url)));
    project.run(&["run-collection", "c.json"]).exits(1).says("sendRequest").says("ECONNRESET");
    assert!(tap.requests().last().unwrap().starts_with("GET /a"));
}

#[test]
fn a_digest_answer_that_is_settled_whole_goes_out_once() {
    let tap =
        Tap::with(|_, stream| respond(stream, "401 No\nWWW-Authenticate: Digest realm=r, nonce=new", ""));
    // The example of RFC 2617, section 3.5.
    let text = "
auth:
  type: digest
  digest: { username: Mufasa, password: Circle Of Life, realm: testrealm@host.com, qop: auth,
    nonce: dcd98b7102dd2f0e8b11d0f600bfb0c093, clientNonce: 0a4f113b, nonceCount: '00000001' }
item: [request: URL/dir/index.html]
";
    run(text, &tap.url);
    let requests = tap.requests();
    assert_eq!(requests.len(), 1);
    assert!(header(&requests[0], "authorization").unwrap().contains("6629fae49393a05397450978507c4ef1"));
}

#[test]
fn digest_leaves_the_requests_own_credentials_until_it_is_challenged() {
    let tap = Tap::with(|_, stream| respond(stream, "401 No\nWWW-Authenticate: Digest realm=r, nonce=n", ""));
    let text = "
auth: { type: digest, digest: { username: ada, password: secret } }
item: [request: { url: URL/a, header: [{ key: Authorization, value: Bearer own }] }]
";
    run(text, &tap.url);
    let requests = tap.requests();
    assert_eq!(header(&requests[0], "authorization"), Some("Bearer own"));
    assert!(header(&requests[1], "authorization").unwrap().ends_with("algorithm=MD5"), "{requests:?}");
}

#[test]
fn a_chosen_digest_algorithm_is_used_unless_it_is_postmans_default() {
    for (chosen, used) in [("MD5-sess", "MD5-sess"), ("MD5", "SHA-256")] {
        let refusal = "401 No\nWWW-Authenticate: Digest realm=r, nonce=n, qop=auth, algorithm=SHA-256";
        let tap = Tap::with(|_, stream| respond(stream, refusal, ""));
        let auth =
            format!("{{ type: digest, digest: {{ username: ada, password: x, algorithm: {chosen} }} }}");
        run(&format!("{{ auth: {auth}, item: [request: URL/a] }}"), &tap.url);
        let requests = tap.requests();
        assert!(
            header(&requests[1], "authorization").unwrap().contains(&format!("algorithm={used}")),
            "{requests:?}"
        );
    }
}

#[test]
fn host_and_length_can_be_switched_off() {
    let tap = Tap::with(|_, stream| respond(stream, "200 OK", ""));
    let text = "
protocolProfileBehavior: { disabledSystemHeaders: { host: true, content-length: true } }
item: [request: { method: POST, url: URL/a, body: { mode: raw, raw: hello } }]
";
    run(text, &tap.url);
    let sent = &tap.requests()[0];
    assert_eq!(
        ["host", "content-length", "transfer-encoding"].map(|name| header(sent, name)),
        [None, None, None]
    );
    run(
        &text.replace("url: URL/a", "url: URL/a, header: [{ key: Transfer-Encoding, value: chunked }]"),
        &tap.url,
    );
    assert_eq!(header(tap.requests().last().unwrap(), "transfer-encoding"), Some("chunked"));
}

#[test]
fn a_script_sees_the_cookies_of_the_address_that_answered() {
    let tap = Tap::with(|request, stream| {
        let is_first = request.starts_with("GET /old");
        let head =
            if is_first { "302 Found\nLocation: /new/a" } else { "200 OK\nSet-Cookie: s=1; Path=/new" };
        respond(stream, head, "")
    });
    let text = "
item:
  - request: URL/old
    test: pm.test('has it', () => pm.expect(pm.cookies.get('s')).to.equal('1'))
";
    let project = Project::without_workspace();
    project.write("c.json", postman::collection(&text.replace("URL", &tap.url)));
    project.run(&["run-collection", "c.json"]).exits(0).says("1 passed");
}
