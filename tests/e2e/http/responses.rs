use std::io::Write;
use std::time::Duration;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use testpion_tests::Project;

use super::{Tap, errors, header, passes, raw, respond};

const TEXT: &[u8] = r#"{"name":"Zoë"}"#.as_bytes();
const READS_NAME: &str =
    "{ url: '{{baseUrl}}', assertions: [{ type: equals, path: $.name, expected: Zoë }] }";

fn serving(head: String, body: Vec<u8>) -> Project {
    Project::with_base_url(&raw(move |_, stream| respond(stream, &head, &body)))
}

fn written<W: Write>(mut encoder: W, bytes: &[u8]) -> W {
    encoder.write_all(bytes).unwrap();
    encoder
}

#[test]
fn a_body_is_decoded_by_what_it_declares() {
    let level = Compression::fast();
    let gzip = written(GzEncoder::new(Vec::new(), level), TEXT).finish().unwrap();
    for (head, body) in [
        ("Content-Encoding: gzip", gzip.clone()),
        ("Content-Encoding: deflate", written(ZlibEncoder::new(Vec::new(), level), TEXT).finish().unwrap()),
        (
            "Content-Encoding: deflate",
            written(DeflateEncoder::new(Vec::new(), level), TEXT).finish().unwrap(),
        ),
        (
            "Content-Encoding: br",
            written(brotli::CompressorWriter::new(Vec::new(), 0, 1, 20), TEXT).into_inner(),
        ),
        ("Content-Encoding: GZIP, zstd", zstd::encode_all(&gzip[..], 1).unwrap()),
        ("Content-Type: application/json; charset=\"ISO-8859-1\"", b"{\"name\":\"Zo\xEB\"}".to_vec()),
        ("Content-Type: application/json", [b"\xEF\xBB\xBF", TEXT].concat()),
    ] {
        passes(&serving(format!("200 OK\n{head}"), body), READS_NAME);
    }
}

#[test]
fn a_damaged_or_exploding_body_is_an_error() {
    errors(
        &serving("200 OK\nContent-Encoding: gzip".into(), TEXT.into()),
        READS_NAME,
        "network",
        "says it is gzip",
    );
    let bomb = zstd::encode_all(&vec![0; 1 << 20][..], 1).unwrap().repeat(300);
    errors(
        &serving("200 OK\nContent-Encoding: zstd".into(), bomb),
        READS_NAME,
        "limit",
        "after decompression",
    );
}

#[test]
fn a_server_that_stalls_trickles_floods_or_hangs_up_gives_a_clear_error() {
    let url = raw(|request, stream| {
        let mut write = |bytes: &[u8]| stream.write_all(bytes).is_ok();
        match request.split(' ').nth(1).unwrap() {
            "/silent" => std::thread::sleep(Duration::from_secs(5)),
            "/trickle" if write(b"HTTP/1.1 200 OK\r\n\r\n") => {
                while write(b"drip ") {
                    std::thread::sleep(Duration::from_millis(20));
                }
            }
            "/flood" if write(b"HTTP/1.1 200 OK\r\n\r\n") => while write(&[b'x'; 1 << 16]) {},
            "/huge" => drop(write(b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n")),
            "/short" => drop(write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{}")),
            "/other" => drop(write(b"SSH-2.0-server\r\n")),
            "/headers" => {
                write(format!("HTTP/1.1 200 OK\r\n{}\r\n", "A: 1\r\n".repeat(257)).as_bytes());
            }
            "/nowhere" => drop(write(b"HTTP/1.1 302 Found\r\nLocation:\r\n\r\n")),
            _ => {}
        }
    });
    let project = Project::with_base_url(&url);
    errors(
        &project,
        "{ url: '{{baseUrl}}/silent', timeout: 200ms }",
        "timeout",
        "did not answer within 200 ms",
    );
    let result =
        errors(&project, "{ url: '{{baseUrl}}/trickle', timeout: 1s }", "timeout", "had not finished");
    assert!(result["exchange"]["response"]["body"]["text"].as_str().unwrap().starts_with("drip"));
    errors(&project, "{ url: '{{baseUrl}}/flood' }", "limit", "256 MiB");
    errors(&project, "{ url: '{{baseUrl}}/huge' }", "limit", "256 MiB");
    errors(&project, "{ url: '{{baseUrl}}/short' }", "network", "broke");
    errors(&project, "{ url: '{{baseUrl}}/nothing' }", "network", "broke");
    errors(&project, "{ url: '{{baseUrl}}/other' }", "network", "is not valid HTTP");
    errors(&project, "{ url: '{{baseUrl}}/headers' }", "limit", "over 256 headers");
    passes(&project, "{ url: '{{baseUrl}}/nowhere', assertions: [{ type: status, expected: 302 }] }");
}

#[test]
fn a_network_fault_is_tried_again_only_when_asked() {
    let tap = Tap::with(|_, _| {});
    let project = Project::with_base_url(&tap.url);
    errors(&project, "{ method: POST, url: '{{baseUrl}}' }", "network", "broke");
    assert_eq!(tap.requests().len(), 1);
    errors(&project, "{ url: '{{baseUrl}}', settings: { retries: 2, retryDelayMs: 1 } }", "network", "broke");
    assert_eq!(tap.requests().len(), 3);
}

/// Answers `/302?to` and the like with that redirect and a cookie.
fn redirecting() -> Tap {
    Tap::with(|request, stream| match request.split(' ').nth(1).unwrap()[1..].split_once('?') {
        Some((status, to)) if status.starts_with('3') => {
            respond(stream, &format!("{status} Moved\nLocation: {to}\nSet-Cookie: visit=1"), "");
        }
        _ => respond(stream, "200 OK", ""),
    })
}

#[test]
fn the_next_hop_has_the_cookie_and_the_right_method() {
    let tap = redirecting();
    let project = Project::with_base_url(&tap.url);
    for (status, start, end) in
        [(302, "GET /end ", "\r\n\r\n"), (303, "GET /end ", "\r\n\r\n"), (307, "POST /end ", "hello")]
    {
        let step = format!(
            "{{ method: POST, url: '{{{{baseUrl}}}}/{status}?/end', body: hello, auth: {{ type: bearer, token: abc }} }}"
        );
        passes(&project, &step);
        let last = tap.requests().pop().unwrap();
        assert!(last.starts_with(start) && last.ends_with(end), "{last}");
        assert_eq!(
            (header(&last, "cookie"), header(&last, "authorization")),
            (Some("visit=1"), Some("Bearer abc"))
        );
    }
}

#[test]
fn no_credential_follows_a_redirect_to_another_origin() {
    let (first, other) = (redirecting(), Tap::new());
    let project = Project::with_base_url(&first.url);
    for auth in [
        "{ type: bearer, token: hush-1 }",
        "{ type: apiKey, key: X-Odd-Name, value: hush-2 }",
        "{ type: awsv4, accessKey: hush-3, secretKey: s, sessionToken: hush-4, region: r, service: s }",
    ] {
        let extra = "headers: { X-Mine: hush-5, Accept: text/csv }, cookies: { own: hush-6 }";
        passes(
            &project,
            &format!("{{ url: '{{{{baseUrl}}}}/302?{}/end', auth: {auth}, {extra} }}", other.url),
        );
        let arrived = other.requests().remove(0);
        assert!(!arrived.contains("hush") && arrived.contains("text/csv"), "{arrived}");
    }
}

#[test]
fn a_body_with_a_credential_does_not_follow_to_another_origin() {
    let (first, other) = (redirecting(), Tap::new());
    let project = Project::with_base_url(&first.url);
    let step =
        |body: &str| format!("{{ method: POST, url: '{{{{baseUrl}}}}/307?{}', body: {body} }}", other.url);
    errors(&project, &step("{ user: ada, password: hush-hush }"), "refused", "another origin");
    assert_eq!(other.requests(), [""; 0]);
    passes(&project, &step("{ user: ada }"));
    assert!(other.requests()[0].ends_with(r#"{"user":"ada"}"#));
}

#[test]
fn redirects_can_be_checked_and_a_loop_ends() {
    let project =
        Project::with_base_url(&raw(|_, stream| respond(stream, "302 Found\nLocation: /again", "")));
    passes(
        &project,
        "{ url: '{{baseUrl}}', settings: { followRedirects: false }, assertions: [{ type: status, expected: 302 }] }",
    );
    errors(&project, "{ url: '{{baseUrl}}' }", "limit", "after 10 redirects");
}

#[test]
fn a_run_shares_its_cookies_unless_a_step_opts_out() {
    let tap =
        Tap::with(|_, stream| respond(stream, "200 OK\nSet-Cookie: a=1\nSet-Cookie: b=2; Path=/other", ""));
    passes(
        &Project::with_base_url(&tap.url),
        r#"
tests:
  - { id: one, url: "{{baseUrl}}" }
  - { id: two, dependsOn: one, url: "{{baseUrl}}" }
  - { dependsOn: two, url: "{{baseUrl}}", settings: { disableCookieJar: true } }
"#,
    );
    let requests = tap.requests();
    let cookies: Vec<_> = requests.iter().map(|request| header(request, "cookie")).collect();
    assert_eq!(cookies, [None, Some("a=1"), None]);
}
