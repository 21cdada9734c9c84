use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Map, json};
use sha2::{Digest, Sha256};
use testpion_http::{Browser, Client, Jar, Options, prepare};
use testpion_tests::Project;

use super::{Tap, errors, header, on_the_wire, passes, respond};

fn authorization(auth: &str) -> String {
    let request = on_the_wire(&format!("{{ url: '{{{{baseUrl}}}}', auth: {auth} }}"));
    header(&request, "authorization").unwrap().to_owned()
}

#[test]
fn simple_credentials_go_where_they_belong() {
    assert_eq!(authorization("{ type: bearer, token: abc, prefix: Token }"), "Token abc");
    assert_eq!(
        authorization("{ type: basic, username: Aladdin, password: open sesame }"),
        "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="
    );
    let request =
        on_the_wire("{ url: '{{baseUrl}}/?a=1', auth: { type: apiKey, key: k, value: 'a+b', in: query } }");
    assert!(request.starts_with("GET /?a=1&k=a%2Bb "), "{request}");
}

#[test]
fn a_jwt_has_the_signature_that_openssl_gives() {
    assert_eq!(
        authorization("{ type: jwt, secret: key, payload: { sub: ada } }"),
        "Bearer eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhZGEifQ.Sh6ESZwQjBX8ksVPFhO9Ron-u0W8iIQD3o31FSYgtQk"
    );
}

#[test]
fn an_aws_signature_names_its_scope_and_headers() {
    let signed = authorization(
        "{ type: awsv4, accessKey: AKID, secretKey: key, sessionToken: t, region: eu-west-1, service: s3 }",
    );
    let scope = "/eu-west-1/s3/aws4_request, SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-security-token, Signature=";
    assert!(signed.starts_with("AWS4-HMAC-SHA256 Credential=AKID/") && signed.contains(scope), "{signed}");
}

#[test]
fn an_s3_key_goes_out_in_s3s_encoding_and_all_its_metadata_is_signed() {
    let auth = "{ type: awsv4, accessKey: AKID, secretKey: key, region: eu-west-1, service: s3 }";
    let tap = Tap::new();
    let step =
        format!("{{ url: '{}/a%2Fb=(c)', headers: {{ x-amz-meta-name: Zoë }}, auth: {auth} }}", tap.url);
    passes(&Project::new(), &step);
    let request = tap.requests().remove(0);
    assert!(request.starts_with("GET /a/b%3D%28c%29 "), "{request}");
    assert!(header(&request, "authorization").unwrap().contains(";x-amz-meta-name,"), "{request}");
}

#[test]
fn a_password_is_in_no_record() {
    let tap = Tap::with(|request, stream| respond(stream, "500 Oops", request));
    let project = Project::new();
    let url = tap.url.replace("//", "//ada:in-the-url@");
    project.write("tests/a.yaml", format!("[{{ url: '{url}' }}, {{ url: '{}', auth: {{ type: apiKey, key: Odd, value: 'p%ss$word-77' }} }}]", tap.url));
    project.run(&["test"]).exits(1);
    let requests = tap.requests().concat();
    let encoded = header(&requests, "authorization").unwrap().strip_prefix("Basic ").unwrap();
    let record = json!(project.results()).to_string();
    assert!(["in-the-url", encoded, "word-77"].iter().all(|secret| !record.contains(secret)), "{record}");
}

#[test]
fn a_digest_challenge_is_answered_once() {
    let hash = |text: String| hex::encode(Sha256::digest(text));
    let tap = Tap::with(move |request, stream| {
        let given = header(request, "authorization").unwrap_or_default();
        let field = |name: &str| {
            given.split(", ").find_map(|part| part.strip_prefix(name)).unwrap_or_default().trim_matches('"')
        };
        let (who, what) = (hash("ada:clinic:secret".into()), hash("GET:/a?b=1".into()));
        if field("response=") == hash(format!("{who}:n1:{}:{}:auth:{what}", field("nc="), field("cnonce="))) {
            return respond(stream, "200 OK", "");
        }
        let offer = r#"Digest realm="clinic", nonce="n1", qop="auth", algorithm=SHA-256"#;
        respond(stream, &format!("401 No\nWWW-Authenticate: Basic realm=x\nWWW-Authenticate: {offer}"), "");
    });
    for (password, status) in [("secret", 200), ("wrong", 401)] {
        let auth = format!("auth: {{ type: digest, username: ada, password: {password} }}");
        let step = format!(
            "{{ url: '{}/a?b=1', {auth}, assertions: [{{ type: status, expected: {status} }}] }}",
            tap.url
        );
        passes(&Project::new(), &step);
        assert_eq!(tap.requests().len(), 2);
    }
}

fn form(text: &str) -> HashMap<String, String> {
    url::form_urlencoded::parse(text.as_bytes()).into_owned().collect()
}

/// Issues `token-1`, `token-2` and so on. `/strict` refuses the first.
fn token_server() -> Tap {
    let issued = Arc::new(AtomicUsize::new(0));
    Tap::with(move |request, stream| match request.split(' ').nth(1).unwrap() {
        "/token" if request.contains("wrong") => respond(stream, "400 Bad", r#"{"error":"invalid_client"}"#),
        "/token" => {
            let token = format!("token-{}", issued.fetch_add(1, Ordering::Relaxed) + 1);
            respond(
                stream,
                "200 OK",
                json!({ "access_token": token, "refresh_token": "again", "expires_in": 600 }).to_string(),
            );
        }
        "/strict" if request.contains("token-1") => respond(stream, "401 No", ""),
        _ => respond(stream, "200 OK", ""),
    })
}

#[test]
fn steps_share_an_oauth2_token_until_it_is_refused() {
    let tap = token_server();
    let project = Project::with_base_url(&tap.url);
    let file = r#"
defaults:
  auth: { type: oauth2, tokenUrl: "{{baseUrl}}/token", clientId: app, clientSecret: right, scope: read }
  assertions: [{ type: status, expected: 200 }]
tests:
  - { id: a, url: "{{baseUrl}}/a" }
  - { id: b, url: "{{baseUrl}}/b" }
  - { dependsOn: [a, b], url: "{{baseUrl}}/strict" }
"#;
    assert!(!json!(passes(&project, file)).to_string().contains("token-"));
    let requests = tap.requests();
    let grants: Vec<_> = requests
        .iter()
        .filter(|request| request.contains("/token"))
        .map(|request| request.lines().last().unwrap())
        .collect();
    assert_eq!(
        grants,
        [
            "grant_type=client_credentials&scope=read&client_id=app&client_secret=right",
            "grant_type=refresh_token&refresh_token=again&client_id=app&client_secret=right"
        ]
    );
    errors(&project, &file.replace("right", "wrong"), "auth", "invalid_client");
    errors(&project, &file.replace("scope: read", "grantType: authorization_code"), "auth", "needs a person");
}

#[tokio::test]
async fn the_code_flow_checks_its_state_and_proves_its_challenge() {
    let tap = token_server();
    let (keep, pages) = std::sync::mpsc::channel();
    let browser = Browser(Arc::new(move |page| {
        let query = form(page.query().unwrap());
        keep.send(query.clone()).unwrap();
        tokio::spawn(async move {
            for (code, state) in [("forged", "other"), ("granted", &query["state"])] {
                let back = format!("{}?code={code}&state={state}", query["redirect_uri"]).parse().unwrap();
                let _ = testpion_http::client_builder(&back).unwrap().build().unwrap().get(back).send().await;
            }
        });
        Ok(())
    }));
    let at = |path: &str| format!("{}/{path}", tap.url);
    let auth = json!({ "type": "oauth2", "grantType": "authorization_code", "authUrl": at("login"), "tokenUrl": at("token"), "clientId": "app" });
    let request = serde_json::from_value(json!({ "url": at("a"), "auth": auth })).unwrap();
    let client = Client::new(Options { browser: Some(browser), ..Options::default() });
    let sent = client
        .send(prepare(&request, &Map::new(), ".".as_ref()).unwrap(), &Jar::default(), Duration::from_secs(20))
        .await;
    assert_eq!(sent.subject.unwrap().status, 200);

    let requests = tap.requests();
    let grant = form(requests[0].lines().last().unwrap());
    assert_eq!(grant["code"], "granted");
    assert_eq!(
        pages.recv().unwrap()["code_challenge"],
        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&grant["code_verifier"]))
    );
    assert_eq!(header(&requests[1], "authorization"), Some("Bearer token-1"));
}

#[test]
fn a_jwt_takes_a_base64_secret_a_header_and_another_place() {
    let auth = "{ type: jwt, secret: a2V5, secretIsBase64: true, header: { alg: x, typ: JWT }, payload: { sub: ada }, queryParam: t }";
    let request = on_the_wire(&format!("{{ url: '{{{{baseUrl}}}}', auth: {auth} }}"));
    let plain = authorization("{ type: jwt, secret: key, payload: { sub: ada }, prefix: '' }");
    assert!(request.starts_with(&format!("GET /?t={plain} ")), "{request}");
}

#[test]
fn an_ntlm_handshake_keeps_to_a_connection_that_nothing_else_uses() {
    use std::io::{BufRead, BufReader, Write};
    use std::sync::atomic::{AtomicUsize, Ordering};

    use base64::prelude::BASE64_STANDARD;

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    static SIGN_INS: AtomicUsize = AtomicUsize::new(0);
    let serve = |stream: std::net::TcpStream| {
        let (mut reader, mut last_message) = (BufReader::new(&stream), 0);
        loop {
            let mut request = String::new();
            while reader.read_line(&mut request).is_ok_and(|length| length > 2) {}
            let given = header(&request, "authorization").and_then(|given| given.strip_prefix("NTLM "));
            let message = given.map_or(0, |given| BASE64_STANDARD.decode(given).unwrap()[8]);
            let challenge = [&b"NTLMSSP\0\x02"[..], &[0; 39]].concat();
            let head = match (last_message, message) {
                _ if request.is_empty() => return,
                (1, 3) | (3, 0) => "200 OK".to_owned(),
                (_, 1) => format!("401 No\r\nWWW-Authenticate: NTLM {}", BASE64_STANDARD.encode(challenge)),
                _ => "401 No\r\nWWW-Authenticate: Negotiate, NTLM".to_owned(),
            };
            SIGN_INS.fetch_add(usize::from(message == 3), Ordering::Relaxed);
            last_message = message;
            write!(&stream, "HTTP/1.1 {head}\r\nContent-Length: 2\r\n\r\nno").unwrap();
        }
    };
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || serve(stream));
        }
    });
    let steps = format!(
        r"
- {{ id: in, url: '{url}', auth: {{ type: ntlm, username: 'CLINIC\ada', password: secret }} }}
- {{ dependsOn: in, url: '{url}', assertions: [{{ type: status, expected: 401 }}] }}"
    );
    let project = Project::new();
    passes(&project, &steps);

    let auth = json!({"type": "ntlm", "ntlm": {"username": "{{user}}", "password": "secret"}});
    let switch = json!([{"listen": "prerequest", "script": {"exec": "pm.variables.set('user', 'bob')"}}]);
    let items = json!([
        {"request": url},
        {"request": url},
        {"request": {"url": url, "auth": {"type": "noauth"}}},
        {"request": url, "event": switch},
    ]);
    project.write("c.json", json!({"info": {"name": "C"}, "auth": auth, "item": items}).to_string());
    project.run(&["run-collection", "c.json", "--env-var", "user=ada"]).exits(0);
    let results = project.results();
    let statuses: Vec<_> = results.iter().map(|result| &result["exchange"]["response"]["status"]).collect();
    assert_eq!(statuses, [200, 200, 401, 200]);
    assert_eq!(SIGN_INS.load(Ordering::Relaxed), 3, "the step, and each account of the collection");
}

#[test]
fn an_aws_signature_in_the_query_replaces_an_older_one() {
    let auth = "{ type: awsv4, accessKey: AKID, secretKey: key, region: eu-west-1, service: s3, addAuthDataToQuery: true }";
    let tap = Tap::new();
    let step = format!("{{ url: '{}/o?a=1&X-Amz-Expires=60&X-Amz-Signature=old', auth: {auth} }}", tap.url);
    let record = json!(passes(&Project::new(), &step)).to_string();
    let request = tap.requests().remove(0);
    let query = form(request.split(['?', ' ']).nth(2).unwrap());
    assert_eq!((&*query["a"], &*query["X-Amz-Expires"], query["X-Amz-Signature"].len()), ("1", "60", 64));
    assert!(header(&request, "authorization").is_none() && !record.contains(&query["X-Amz-Signature"]));
}

#[test]
fn an_asap_token_names_its_key_and_both_services() {
    let key = json!(rcgen::KeyPair::generate().unwrap().serialize_pem());
    let token = authorization(&format!(
        "{{ type: asap, alg: ES384, privateKey: {key}, kid: k1, iss: shop, aud: bank, exp: 60, claims: {{ aud: other }} }}"
    ));
    let read = |part| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(part).unwrap()).unwrap();
    let parts: Vec<serde_json::Value> = token["Bearer ".len()..].split('.').take(2).map(read).collect();
    assert_eq!(parts[0], json!({"alg": "ES384", "kid": "k1"}));
    assert_eq!([&parts[1]["sub"], &parts[1]["aud"]], ["shop", "other"]);
    assert_eq!(parts[1]["exp"].as_i64().unwrap() - parts[1]["iat"].as_i64().unwrap(), 60);
}
