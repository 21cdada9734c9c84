use std::sync::Arc;

use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::version::{TLS12, TLS13};
use rustls::{RootCertStore, ServerConfig, SupportedProtocolVersion};
use serde_json::json;
use testpion_http::{Client, Options};
use testpion_tests::{Demo, Project};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;

use super::{Tap, errors, header, passes, tls_config};

/// The demo API behind TLS, as `{{baseUrl}}` of a project that has `tests/{ca,client,client-key}.pem`.
struct Secured {
    project: Project,
    _serving: (Demo, Runtime),
}

impl Secured {
    fn start(wants_client: bool) -> Self {
        Self::speaking(rustls::DEFAULT_VERSIONS, wants_client)
    }

    fn speaking(versions: &[&'static SupportedProtocolVersion], wants_client: bool) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "Test authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let issue = || {
            let key = KeyPair::generate().unwrap();
            (
                CertificateParams::new(["localhost".to_owned()])
                    .unwrap()
                    .signed_by(&key, &authority)
                    .unwrap(),
                key,
            )
        };
        let ((server, server_key), (client, client_key)) = (issue(), issue());
        let client_side = Client::new(Options::default()).tls_config(
            &Default::default(),
            &serde_json::Map::new(),
            ".".as_ref(),
        );
        let provider = client_side.unwrap().crypto_provider().clone();
        let mut roots = RootCertStore::empty();
        roots.add(authority.der().clone()).unwrap();
        let clients = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider.clone());
        let clients = if wants_client { clients } else { clients.allow_unauthenticated() };
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(versions)
            .unwrap()
            .with_client_cert_verifier(clients.build().unwrap())
            .with_single_cert(
                vec![server.der().clone()],
                PrivateKeyDer::Pkcs8(server_key.serialize_der().into()),
            )
            .unwrap();
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let mut store = KeyStore::new();
        let (key, own) =
            (PrivateKey::from_der(&client_key.serialize_der()), Certificate::from_der(client.der()));
        let chain = PrivateKeyChain::new(vec![1], key.unwrap(), [own.unwrap()]);
        store.add_entry("client", KeyStoreEntry::PrivateKeyChain(chain));
        let secured = Self::presenting(config);
        secured
            .project
            .write("tests/ca.pem", authority.pem())
            .write("tests/client.pem", client.pem())
            .write("tests/client-key.pem", client_key.serialize_pem())
            .write("tests/client.PFX", store.writer("open sesame").write().unwrap());
        secured
    }

    fn presenting(config: ServerConfig) -> Self {
        let (demo, runtime) = (Demo::start(0).unwrap(), Runtime::new().unwrap());
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let project =
            Project::with_base_url(&format!("https://localhost:{}", listener.local_addr().unwrap().port()));
        let (acceptor, port) = (tokio_rustls::TlsAcceptor::from(Arc::new(config)), demo.port());
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let handshake = acceptor.accept(stream);
                tokio::spawn(async move {
                    let mut inner = TcpStream::connect(("127.0.0.1", port)).await?;
                    tokio::io::copy_bidirectional(&mut handshake.await?, &mut inner).await
                });
            }
        });
        Self { project, _serving: (demo, runtime) }
    }
}

fn health(settings: &str) -> String {
    format!(
        "{{ url: '{{{{baseUrl}}}}/health', settings: {{ {settings} }}, assertions: [{{ type: certificate }}] }}"
    )
}

#[test]
fn a_certificate_must_be_trusted_and_name_the_host() {
    let Secured { project, _serving } = Secured::start(false);
    errors(&project, &health(""), "tls", "not signed by an authority");
    passes(&project, &health("insecure: true"));
    let trusting = health("clientCert: { caPath: ca.pem }");
    let exchange = &passes(&project, &trusting)[0]["exchange"];
    assert_eq!(exchange["response"]["httpVersion"], "HTTP/2.0");
    for phase in ["dnsMs", "connectMs", "tlsMs", "waitMs"] {
        assert!(exchange["timing"][phase].as_f64().is_some_and(|time| time > 0.0), "{phase}: {exchange}");
    }
    let results = passes(&project, &health("clientCert: { caPath: ca.pem }, http1Only: true"));
    assert_eq!(results[0]["exchange"]["response"]["httpVersion"], "HTTP/1.1");
    let by_address = project.read_json("workspace.json")["variables"][0]["value"]
        .as_str()
        .unwrap()
        .replace("localhost", "127.0.0.1");
    errors(&project, &trusting.replace("{{baseUrl}}", &by_address), "tls", "not valid for name");

    if cfg!(target_os = "linux") {
        let authority = project.path("tests/ca.pem");
        passes(&project.env("SSL_CERT_FILE", authority.to_str().unwrap()), &health(""));
    }
}

#[test]
fn a_common_name_is_enough_in_a_certificate_that_the_user_names() {
    for (name, code) in [("localhost", 0), ("example.test", 1)] {
        let (mut made, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        made.distinguished_name.push(rcgen::DnType::CommonName, name);
        made.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let certificate = made.self_signed(&key).unwrap();
        let Secured { project, _serving } = Secured::presenting(tls_config(&certificate, &key));
        project.write("own.pem", certificate.pem());
        errors(&project, &health(""), "tls", "certificate");
        project.run(&["test", "--ssl-extra-ca-certs", "own.pem"]).exits(code);
    }
}

#[test]
fn only_the_versions_of_tls_that_a_request_allows_are_offered() {
    let (at_least_13, at_most_12) = ("tlsMinVersion: TLSv1.3", "tlsMaxVersion: 1.2");
    for (version, fitting, other) in [(&TLS12, at_most_12, at_least_13), (&TLS13, at_least_13, at_most_12)] {
        let Secured { project, _serving } = Secured::speaking(&[version], false);
        passes(&project, &health(&format!("insecure: true, {fitting}")));
        errors(&project, &health(&format!("insecure: true, {other}")), "tls", "");
        errors(&project, &health("tlsMaxVersion: TLSv1.1"), "unsupported", "rule out TLS 1.2 and 1.3");
        errors(&project, &health("tlsMinVersion: SSLv3"), "config", "not a version of TLS");
    }
}

#[test]
fn only_the_ciphers_that_a_request_names_are_offered() {
    let Secured { project, _serving } = Secured::speaking(&[&TLS12], false);
    let with = |ciphers: &str| health(&format!("insecure: true, ciphers: '{ciphers}'"));
    passes(&project, &with("RC4-MD5:ECDHE-ECDSA-CHACHA20-POLY1305"));
    errors(&project, &with("ECDHE-RSA-AES128-GCM-SHA256"), "tls", "");
    errors(&project, &with("RC4-MD5"), "unsupported", "none of the ciphers `RC4-MD5`");
}

#[test]
fn a_postman_file_is_sent_with_the_versions_that_newman_would_use() {
    let Secured { project, _serving } = Secured::speaking(&[&TLS13], false);
    let base = project.read_json("workspace.json")["variables"][0]["value"].take();
    let url = format!("{}/health", base.as_str().unwrap());
    let script = "pm.test('nothing to read', () => {
        const { response } = pm;
        for (const part of [response.code, response.responseTime, response.text()]) pm.expect(part).to.be.undefined;
        pm.expect(response).to.not.be.ok;
        pm.expect(() => response.to.not.be.error).to.throw('none came');
    })";
    let items = json!([
        {"request": url},
        {"request": url, "protocolProfileBehavior": {"protocolVersion": "auto"}},
        {
            "request": url,
            "protocolProfileBehavior": {"tlsDisabledProtocols": ["TLSv1_3"]},
            "event": [{"listen": "test", "script": {"exec": script}}],
        },
    ]);
    project.write("c.json", json!({"info": {"name": "C"}, "item": items}).to_string());
    project.run(&["run-collection", "c.json", "-k"]).exits(1).never_says("not carried over");
    let results = project.results();
    let version = |index: usize| results[index]["exchange"]["response"]["httpVersion"].as_str();
    assert_eq!([version(0), version(1), version(2)], [Some("HTTP/1.1"), Some("HTTP/2.0"), None]);
    assert_eq!(
        (&results[2]["error"]["kind"], &results[2]["checks"][0]["passed"]),
        (&json!("tls"), &json!(true))
    );
}

#[test]
fn a_client_certificate_is_presented() {
    let Secured { project, _serving } = Secured::start(true);
    passes(
        &project,
        &health("clientCert: { caPath: ca.pem, certPath: client.pem, keyPath: client-key.pem }"),
    );
    errors(
        &project,
        &health("clientCert: { caPath: ca.pem, certPath: client.pem }"),
        "config",
        "no private key",
    );
    project.write("tests/case.yaml", health("clientCert: { caPath: ca.pem }")).run(&["test"]).exits(1);
}

#[test]
fn a_pfx_file_opens_with_its_passphrase_which_is_not_recorded() {
    let Secured { project, _serving } = Secured::start(true);
    let with = |passphrase: &str| {
        health(&format!("clientCert: {{ caPath: ca.pem, certPath: client.PFX, passphrase: {passphrase} }}"))
    };
    let results = passes(&project, &with("open sesame"));
    assert!(!format!("{results:?}").contains("sesame"));
    errors(&project, &with("wrong"), "config", "passphrase does not open");
    let entry = r#""pfx": {"src": "tests/client.PFX"}, "passphrase": "open sesame""#;
    project.write("list.json", format!(r#"[{{"matches": ["<all_urls>"], {entry}}}]"#));
    project.write("tests/case.yaml", "url: '{{baseUrl}}/health'");
    project.run(&["test", "-k", "--ssl-client-cert-list", "list.json"]).exits(0);
    project.write("tests/client.PFX", "text");
    errors(&project, &with("open sesame"), "config", "cannot be read as a PFX file");
}

#[test]
fn a_collection_takes_its_certificates_from_newmans_flags() {
    let Secured { project, _serving } = Secured::start(true);
    let request =
        serde_json::json!({ "kind": "http", "name": "Health", "request": { "url": "{{baseUrl}}/health" } });
    project.write("collections/c.json", serde_json::json!({ "name": "C", "items": [request] }).to_string());
    let run = |flags: &[&[&str]]| project.run(&[&["run-collection", "C"][..], &flags.concat()].concat());
    let client = &["--ssl-client-cert", "tests/client.pem", "--ssl-client-key", "tests/client-key.pem"][..];
    run(&[client]).exits(1).says("not signed by an authority");
    run(&[client, &["--ssl-extra-ca-certs", "tests/ca.pem"]]).exits(0);
    for (host, code) in [("localhost", 0), ("other.test", 1)] {
        let files = r#""cert": {"src": "tests/client.pem"}, "key": {"src": "tests/client-key.pem"}"#;
        project.write("list.json", format!(r#"[{{"matches": ["https://{host}:*/*"], {files}}}]"#));
        run(&[&["--ssl-client-cert-list", "list.json", "--ssl-extra-ca-certs", "tests/ca.pem"]]).exits(code);
    }
    run(&[client, &["-k"]]).exits(0).says("1 passed");
    assert_eq!(run(&[&["-k", "--silent"]]).exits(1).stdout, "");
}

#[test]
fn the_tls_flags_reach_test_files_and_data_urls() {
    let Secured { project, _serving } = Secured::start(false);
    let rows = format!(
        "{}/echo/rows.jsonl",
        project.read_json("workspace.json")["variables"][0]["value"].as_str().unwrap()
    );
    let request = serde_json::json!({ "name": "Health", "request": { "url": "{{baseUrl}}/health" } });
    project.write("collections/c.json", serde_json::json!({ "name": "C", "items": [request] }).to_string());
    project.write("tests/case.yaml", "url: '{{baseUrl}}/health'");
    for command in [&["test"][..], &["test", "--data", &rows], &["run-collection", "C", "-d", &rows]] {
        project.run(command).says("not signed by an authority");
        project.run(&[command, &["-k"]].concat()).exits(0).says("1 passed");
    }
}

#[test]
fn other_protocols_share_the_tls_settings() {
    let Secured { project, _serving } = Secured::start(false);
    let address = project.read_json("workspace.json")["variables"][0]["value"]
        .as_str()
        .unwrap()
        .replace("https://", "");
    let file = r#"
defaults: { settings: { clientCert: { caPath: ca.pem } } }
tests:
  - { type: websocket, url: "wss://HOST/ws", events: 1 }
  - { type: grpc, target: "HOST", tls: true, method: Prices/GetTreatment, message: { code: x-ray } }
  - { type: mqtt, url: "mqtts://HOST", send: { topic: a, payload: b, qos: 1 } }
"#;
    passes(&project, &file.replace("HOST", &address));
}

#[test]
fn a_second_request_reuses_the_connection() {
    let demo = Demo::start(0).unwrap();
    let file = "[{ id: a, url: '{{baseUrl}}/health' }, { dependsOn: a, url: '{{baseUrl}}/health' }]";
    let results = passes(&Project::with_base_url(&demo.url()), file);
    let connected: Vec<_> =
        results.iter().map(|result| result["exchange"]["timing"].get("connectMs").is_some()).collect();
    assert_eq!(connected, [true, false]);
}

#[test]
fn a_write_is_not_sent_on_a_connection_that_gave_a_500() {
    // Like Uvicorn, it does not say that it will close. It does so once more arrives.
    let url = super::raw(|_, stream| {
        let _ = std::io::Write::write_all(stream, b"HTTP/1.1 500 Oops\r\nContent-Length: 0\r\n\r\n");
        let _ = std::io::Read::read(stream, &mut [0]);
    });
    let step = "method: POST, url: '{{baseUrl}}/', checks: [{ type: status, expected: 500 }]";
    let results =
        passes(&Project::with_base_url(&url), &format!("[{{ id: a, {step} }}, {{ dependsOn: a, {step} }}]"));
    assert_eq!(results.len(), 2);
}

#[test]
fn a_named_proxy_is_used_and_the_systems_skips_loopback() {
    let (server, proxy) = (Tap::new(), Tap::new());
    let project = Project::with_base_url(&server.url).env("HTTP_PROXY", &proxy.url);
    passes(&project, "url: '{{baseUrl}}/direct'");
    assert_eq!((server.requests().len(), proxy.requests().len()), (1, 0));
    passes(
        &project,
        &format!(
            "{{ url: '{{{{baseUrl}}}}/a', settings: {{ proxy: '{}' }} }}",
            proxy.url.replace("//", "//u:p@")
        ),
    );
    let request = proxy.requests().remove(0);
    assert!(request.starts_with(&format!("GET {}/a ", server.url)), "{request}");
    assert_eq!(header(&request, "proxy-authorization"), Some("Basic dTpw"));
}

#[test]
fn a_proxy_that_refuses_a_tunnel_is_named_as_the_cause() {
    let proxy = super::raw(|_, stream| drop(std::io::Write::write_all(stream, b"HTTP/1.1 407 No\r\n\r\n")));
    let step = format!("{{ url: 'https://127.0.0.1:1', settings: {{ proxy: '{proxy}' }} }}");
    errors(&Project::new(), &step, "connect", "the proxy did not connect us to 127.0.0.1:1");
}

#[test]
fn a_port_that_is_closed_or_has_no_tls_is_named() {
    let project = Project::new();
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = closed.local_addr().unwrap();
    errors(&project, &format!("url: '{address}/a'"), "connect", &format!("{address}: connection refused"));
    let plain = Demo::start(0).unwrap();
    errors(&project, &format!("url: {}", plain.url().replace("http", "https")), "tls", "does not speak TLS");
}

/// The demo API knows no path with `..` in it, so a 404 shows that it arrived.
#[test]
fn a_path_goes_out_as_written_over_tls_and_through_a_proxy() {
    let Secured { project, _serving } = Secured::start(true);
    let step = |settings: &str| {
        let checks = "[{ type: status, expected: 404 }, { type: certificate }]";
        format!("{{ url: '{{{{baseUrl}}}}/a/../health', settings: {{ {settings} }}, assertions: {checks} }}")
    };
    errors(&project, &step(""), "tls", "not signed by an authority");
    let trusting = "clientCert: { caPath: ca.pem, certPath: client.pem, keyPath: client-key.pem }";
    let exchange = &passes(&project, &step(trusting))[0]["exchange"];
    assert!(exchange["request"]["url"].as_str().unwrap().ends_with("/a/../health"), "{exchange}");

    let proxy = Tap::with(|request, stream| {
        let Some(to) = request.strip_prefix("CONNECT ").and_then(|rest| rest.split(' ').next()) else {
            return super::respond(stream, "200 OK", "");
        };
        let mut server = std::net::TcpStream::connect(to).unwrap();
        std::io::Write::write_all(stream, b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let (mut from, mut to) = (stream.try_clone().unwrap(), server.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        let _ = std::io::copy(&mut server, stream);
    });
    let through = format!("proxy: '{}'", proxy.url.replace("//", "//u:p@"));
    passes(&project, &step(&format!("{trusting}, {through}")));
    passes(&project, &format!("{{ url: '{}/a/./b', settings: {{ {through} }} }}", proxy.url));
    let requests = proxy.requests();
    assert!(requests[1].starts_with(&format!("GET {}/a/./b ", proxy.url)), "{requests:?}");
    assert!(requests.iter().all(|request| header(request, "proxy-authorization") == Some("Basic dTpw")));
}

#[test]
fn localhost_reaches_a_server_that_listens_on_ipv6_alone() {
    // A machine without IPv6 has no such server.
    let Ok(listener) = std::net::TcpListener::bind("[::1]:0") else { return };
    let port = listener.local_addr().unwrap().port();
    super::serve(listener, |_, stream| super::respond(stream, "200 OK", ""));
    passes(&Project::new(), &format!("url: http://localhost:{port}/"));
}
