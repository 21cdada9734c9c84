use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use regex::Regex;
use serde_json::{Value, json};

use crate::{Masker, holds_mask, is_masked, is_sensitive_name, masked_type};

fn knowing(secret: &str) -> Masker {
    Masker::new([secret], ["x-tenant"], b"key")
}

/// The text with each mask written as `#`.
pub(crate) fn outline(text: &str) -> String {
    static MASK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[masked:[a-z0-9:]+\]").unwrap());
    MASK.replace_all(text, "#").into_owned()
}

#[test]
fn names_are_judged_by_their_last_words() {
    for name in ["password", "X-API-Key", "client_secret", "accessToken", "dbPass", "SSN", "$.a['token']"] {
        assert!(is_sensitive_name(name), "{name}");
    }
    for name in ["token_type", "tokens", "nextPageToken", "compass", "tokenUrl", "id", "key", ""] {
        assert!(!is_sensitive_name(name), "{name}");
    }
    for name in [
        "password1",
        "apiKey_2",
        "passwordConfirm",
        "API_KEY_PROD",
        "X-Auth-Key",
        "adminToken",
        "developerToken",
    ] {
        assert!(is_sensitive_name(name), "{name}");
    }
    for name in ["maxToken", "cost_per_token", "Access-Control-Allow-Credentials", "value", "latest", "utf8"]
    {
        assert!(!is_sensitive_name(name), "{name}");
    }
    assert!(knowing("").is_sensitive_name("X_Tenant"));
}

#[test]
fn values_under_sensitive_names_are_masked_in_any_text() {
    for (text, expected) in [
        (r#"{"password": "a\"b", "id": 7}"#, r##"{"password": "#", "id": 7}"##),
        (r#"{"pwd":1234,"token":null,"secret":""}"#, r##"{"pwd":"#","token":null,"secret":""}"##),
        (r#"{"token":{"v":"abc","n":[1]},"a":"b"}"#, r##"{"token":{"v":"#","n":["#"]},"a":"b"}"##),
        (r#"{"data":"{\"token\":\"a\\\"b\",\"cvv\":1}"}"#, r##"{"data":"{\"token\":\"#\",\"cvv\":\"#\"}"}"##),
        (r#"{"token":"$.data[0].token","pwd":"$.a!b"}"#, r##"{"token":"$.data[0].token","pwd":"#"}"##),
        (r#"{"token":"cut sho"#, r##"{"token":"#"##),
        (r#"{"Authorization":"Bearer abc"}"#, r##"{"Authorization":"Bearer #"}"##),
        ("user=ann&password=a b%24&x=1", "user=ann&password=#&x=1"),
        ("https://ann:pw@h/a?api_key=k1&key=color", "https://ann:#@h/a?api_key=#&key=color"),
        ("/a?sig=0123456789abcdef0&n=1", "/a?sig=#&n=1"),
        ("<a:Password>pw</a:Password><b>1</b>", "<a:Password>#</a:Password><b>1</b>"),
        (
            "Host: h\nAuthorization: Basic YTpi\nCookie: a=1; b=2",
            "Host: h\nAuthorization: Basic #\nCookie: a=#; b=#",
        ),
        ("form-data; name=\"password\"\r\n\r\npw\r\n--", "form-data; name=\"password\"\r\n\r\n#\r\n--"),
        ("got eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln.", "got #."),
        (r#"<w:Password Type="x">pw</w:Password>"#, r#"<w:Password Type="x">#</w:Password>"#),
        ("<Token>\n <![CDATA[a<b]]></Token>", "<Token>\n <![CDATA[#]]></Token>"),
        (r#"<Secret value="pw" /><b value="1"/>"#, r##"<Secret value="#" /><b value="1"/>"##),
        (
            r#"<add key="ApiKey" value="k"/><add key="a" value="1"/>"#,
            r##"<add key="ApiKey" value="#"/><add key="a" value="1"/>"##,
        ),
        (r#"<p name="password">pw</p>"#, r#"<p name="password">#</p>"#),
        ("<name>pwd</name><value>pw</value>", "<name>pwd</name><value>#</value>"),
        ("<a>&lt;Token&gt;pw&lt;/Token&gt;</a>", "<a>&lt;Token&gt;#&lt;/Token&gt;</a>"),
        (
            r#"{"x":"\u003cToken\u003epw\u003c/Token\u003e"}"#,
            r#"{"x":"\u003cToken\u003e#\u003c/Token\u003e"}"#,
        ),
        ("a=%7B%22pwd%22%3A%22p%20w%22%7D&b=1", "a=%7B%22pwd%22%3A%22#%22%7D&b=1"),
        (
            r#"[{"name":"pwd","value":"pw"},{"name":"pwd"},{"value":1}]"#,
            r##"[{"name":"pwd","value":"#"},{"name":"pwd"},{"value":1}]"##,
        ),
        ("[{key: password, value: p w }]", "[{key: password, value: # }]"),
        (
            "- key: Authorization\n  value: Bearer a\n- key: token\n- value: 1",
            "- key: Authorization\n  value: Bearer #\n- key: token\n- value: 1",
        ),
        (
            "name=\"pwd\"\r\nContent-Type: a/b\r\n\r\np\r\nw\r\n--",
            "name=\"pwd\"\r\nContent-Type: a/b\r\n\r\n#\r\n--",
        ),
        ("`http://bob:a/b#c@h:1/x` is", "`http://bob:#@h:1/x` is"),
        ("https://0123456789abcdef@h/x", "https://#@h/x"),
        ("{ token: 'abc' }", "{ token: '#' }"),
    ] {
        let masked = Masker::default().text(text).into_owned();
        assert_eq!(outline(&masked), expected);
        assert_eq!(Masker::default().text(&masked), masked, "masking twice changes nothing");
    }
}

#[test]
fn ordinary_text_stays() {
    for text in [
        r#"{"id":"3f2b8c1e-1d2a-4c3b-9f10-aa55aa55aa55","at":"2026-10-17T15:40:00Z","price":1234.50}"#,
        r#"{"prompt":"Enter the password:","next":"/a?token=","n":11234}"#,
        "equals $.token: expected 2, got 3",
        "invalid token: expired",
        "grant_type=password&token={{token}}",
        "token == 'a'",
        "http://h:8080/users/ann@example.test, http://{{host}}:{{port}}/a@b and git://git@h/x",
        "pass --key <token> to sign in",
        "name: Get a token\nvalue: 1",
    ] {
        assert_eq!(Masker::new(["1234", "password"], [""; 0], b"").text(text), text);
    }
}

#[test]
fn a_secret_is_found_in_every_encoding() {
    let mut random = fastrand::Rng::with_seed(6);
    let alphabet: Vec<char> = "abcXYZ0149 %$&+/\\\"'<>=?é€😀".chars().collect();
    for round in 0..300 {
        let middle: String =
            (0..random.usize(6..20)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
        let secret = format!("q{middle}z");
        let others = (0..round % 2 * 9).map(|n| format!("another-secret-{n}"));
        let masker = Masker::new(others.chain([secret.clone()]), [""; 0], b"");
        let percent = |text: &str, kept: &str| -> String {
            let keep = |byte: u8| byte.is_ascii_alphanumeric() || kept.as_bytes().contains(&byte);
            text.bytes()
                .map(|b| if keep(b) { char::from(b).to_string() } else { format!("%{b:02x}") })
                .collect()
        };
        let escaped = |text: &str| json!(text).to_string().trim_matches('"').replace('/', "\\/");
        let unicode: String = secret.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
        let html = secret.replace('&', "&amp;").replace('<', "&lt;").replace('\'', "&#39;");
        for form in [
            secret.clone(),
            percent(&secret, ""),
            percent(&secret, "$/+'"),
            percent(&secret, " ").replace(' ', "+"),
            percent(&percent(&secret, ""), ""),
            escaped(&secret),
            escaped(&escaped(&secret)),
            unicode,
            html,
        ] {
            assert_eq!(outline(&masker.text(&format!("a {form} b"))), "a # b", "{secret} as {form}");
        }
        for user in ["", "a:", "ab:", "abc:"] {
            let pair = format!("{user}{secret}!");
            for form in
                [STANDARD.encode(&pair), URL_SAFE_NO_PAD.encode(&pair), percent(&STANDARD.encode(&pair), "")]
            {
                assert!(is_masked(&masker.text(&form)), "{secret} as {form}");
            }
        }
    }
}

#[test]
fn a_mask_keeps_the_type_and_tells_values_apart() {
    let masker = knowing("987654");
    let mut value =
        json!({"token": "a", "b": {"token": "b"}, "c": [["X-Tenant", "a"]], "pin": 987654, "n": 1});
    masker.value(&mut value);
    assert_ne!(value["token"], value["b"]["token"]);
    assert_eq!(value["token"], value["c"][0][1]);
    assert_eq!(masked_type(value["pin"].as_str().unwrap()), Some("number"));
    assert!(holds_mask(&value) && !holds_mask(&value["n"]));
    let body: Value = serde_json::from_str(&masker.text(r#"{"a":"987654","pin":987654}"#)).unwrap();
    assert_eq!(body["pin"], value["pin"]);
    assert_ne!(masker.text("987654"), Masker::new(["987654"], [""; 0], b"other").text("987654"));
}

#[test]
fn echoes_of_found_values_are_masked() {
    let masker = Masker::default();
    let mut headers = vec![
        ("Authorization".to_owned(), format!("Basic {}", STANDARD.encode("ann:hunter two"))),
        ("Set-Cookie".to_owned(), "sid=8f3a9c0d11; Path=/".to_owned()),
        ("Cookie".to_owned(), "theme=dark".to_owned()),
    ];
    let mut found = masker.find();
    found.headers(&headers);
    found.text(r#"{"access_token":"tok\/en-1"}"#);
    let masker = found.masker();
    assert_eq!(outline(&masker.text("hunter+two 8f3a9c0d11 tok/en-1 dark ann")), "# # # dark ann");
    masker.headers(&mut headers);
    let values: Vec<_> = headers.iter().map(|(_, value)| outline(value)).collect();
    assert_eq!(values, ["Basic #", "sid=#; Path=/", "theme=#"]);
}

#[test]
fn a_secret_that_someone_else_cut_short_is_masked() {
    let masker = knowing("0123456789abcdef0123456789abcdef01234567");
    let text = "expected 'Rex' to equal '0123456789abcdef0123456789abcdef01234…', key 012345... or 0123...";
    assert_eq!(outline(&masker.text(text)), "expected 'Rex' to equal '#…', key #... or 0123...");
}

#[test]
fn a_variable_is_secret_by_name_content_or_use() {
    let mut masker = Masker::default();
    masker.learn_usage(
        r#"headers: { Authorization: "{{scheme}} {{a}}", X-Id: "{{id}}", X-Other: "Bearer {{s.list[0]}}" }
           auth: { type: apiKey, key: X-Foo, value: "{{b}}" }
           url: "{{base}}/x?api_key={{c}}&n={{n}}"
           fields: [{ key: title, value: "{{title}}" }]"#,
    );
    let secrets = |name: &str, value: Value| {
        let mut secrets = masker.secrets_of(name, &value);
        secrets.dedup();
        secrets
    };
    for name in ["a", "b", "c", "$env.STRIPE_KEY", "$env.TESTPION_SECRET_X"] {
        assert_eq!(secrets(name, json!("abcd1234")), ["abcd1234"], "{name}");
    }
    for name in ["scheme", "id", "base", "n", "title", "s"] {
        assert!(secrets(name, json!("abcd1234")).is_empty(), "{name}");
    }
    let session =
        json!({"list": ["first123", "second12"], "data": {"refreshToken": "again"}, "id": "user1234"});
    assert_eq!(secrets("s", session), ["again", "first123"]);
    assert_eq!(secrets("dbPassword", json!(4711)), ["4711"]);
    for (name, value) in
        [("retryToken", "200"), ("sessionId", "1000"), ("token", "none"), ("password", "200")]
    {
        assert!(secrets(name, json!(value)).is_empty(), "{name}");
    }
}

#[test]
fn no_text_makes_it_panic() {
    let pieces = [
        "token",
        "\"",
        "\\",
        ":",
        "=",
        "{",
        "[",
        "]",
        "é",
        "%",
        "&#",
        "://",
        "@",
        "1",
        " ",
        "<",
        ">",
        "eyJ",
        "cookie",
        "name",
        "'",
        "value",
        "%3A",
        "&gt;",
        "...",
        "/",
        "<![CDATA[",
        "{{",
        "}}",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let masker = knowing("é1é");
    for _ in 0..5000 {
        let text: String = (0..random.usize(..14)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        masker.find().text(&text);
        masker.clone().learn_usage(&text);
        assert!(!masker.holds_secret(&masker.text(&text)), "{text}");
    }
}
