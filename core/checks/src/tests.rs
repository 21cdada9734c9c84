use std::path::Path;

use serde::Deserialize;
use serde_json::json;
use testpion_format::{Value, yaml};

use super::*;

const BODY: &str = r#"{"n":4,"zero":0,"none":null,"empty":"","big":1736184243098437392,"price":1.00,"code":"1",
    "content-type":"a","tags":["x","yz"],"items":[{"id":1,"ok":true,"name":"Rex"},{"id":2,"ok":false,"name":"Ünï\"c"}]}"#;

fn subject(body: &str) -> Subject {
    let headers = vec![("Content-Type".to_owned(), "application/json".to_owned())];
    Subject {
        status: 200,
        headers,
        body: Body::new(body.to_owned()),
        latency_ms: Some(12.5),
        ..Subject::default()
    }
}

fn run(body: &str, check: &str) -> CheckResult {
    put(&subject(body), check)
}

fn put(subject: &Subject, check: &str) -> CheckResult {
    let check = Check::deserialize(yaml::to_value(&format!("{{ {check} }}")).unwrap()).unwrap();
    let Value::Object(variables) = json!({"four": "4", "one": 1, "padded": "004"}) else { unreachable!() };
    evaluate(
        &check,
        subject,
        &Context {
            variables: &variables,
            files: &crate::Files::inside(Path::new(".")),
            folder: Path::new("."),
        },
    )
}

fn assert_verdicts(body: &str, passing: &[&str], failing: &[&str]) {
    for check in passing {
        assert_eq!(run(body, check).message, "", "{check}");
    }
    for check in failing {
        let result = run(body, check);
        assert!(!result.passed && !result.message.is_empty(), "{check}");
    }
}

#[test]
fn missing_null_and_empty_are_three_states() {
    assert_verdicts(
        BODY,
        &[
            "type: equals, path: none, expected: null",
            "type: exists, path: $.none",
            "type: not-exists, path: $.gone",
            "type: type, path: none, expected: null",
        ],
        &[
            "type: equals, path: $.n, expected: 0",
            "type: equals, path: $.gone, expected: null",
            "type: equals, path: $.empty, expected: null",
            "type: equals, path: $.zero, expected: false",
            "type: not-equals, path: $.gone, expected: 1",
            "type: not-contains, path: $.gone, expected: a",
            "type: not-regex, path: $.gone, pattern: a",
            "type: not-exists, path: $.none",
            "type: not-exists, path: '$.a b'",
            "type: less-than, path: $.none, expected: 1",
            "type: regex, path: $.none, pattern: .+",
        ],
    );
}

#[test]
fn literals_compare_with_their_type_and_variables_also_as_text() {
    assert_verdicts(
        BODY,
        &[
            "type: equals, path: $.price, expected: 1",
            "type: equals, path: $.big, expected: 1736184243098437392",
            "type: equals, path: $.n, expected: '{{four}}'",
            "type: equals, path: $.code, expected: '{{one}}'",
            "type: equals, path: '$.items[0]', expected: { name: Rex, ok: true, id: '{{one}}' }",
            "type: greater-than, path: $.big, expected: 1736184243098437391",
        ],
        &[
            "type: equals, path: $.code, expected: 1",
            "type: equals, path: $.n, expected: '4'",
            "type: equals, path: $.n, expected: '{{padded}}'",
            "type: equals, path: $.big, expected: 1736184243098437393",
            "type: equals, path: '$.items[0]', expected: { id: 1 }",
            "type: equals, path: $.n, expected: '{{unset}}'",
        ],
    );
    assert_eq!(extract("$.price", &subject(BODY)).unwrap().unwrap().to_string(), "1.00");
}

#[test]
fn the_syntax_of_a_path_decides_whether_it_is_plural() {
    assert_verdicts(
        BODY,
        &[
            "type: length, path: '$.items[?(@.id === 9)]', expected: 0",
            "type: length, path: '$.items[?(@.id == 1)]', expected: 1",
            "type: length, path: $.items, min: 2, max: 2",
            "type: equals, path: items.length, expected: 2",
            "type: equals, path: $.content-type, expected: a",
            "type: equals, path: '$.items[(@.length-1)].id', expected: 2",
            "type: contains, path: '$.items[*].name', expected: Rex",
            "type: contains, path: $.items, expected: { id: 2 }",
            "type: contains, path: $.tags, expected: [q, x], any: true",
            "type: not-contains, path: '$.items[?@.id > 5].name', expected: Rex",
            "type: type, path: $..id, expected: integer",
        ],
        &[
            "type: equals, path: '$.items[*].ok', expected: true",
            "type: equals, path: '$.items[?@.id > 5].ok', expected: true",
            "type: contains, path: $.tags, expected: y",
            "type: contains, path: $.tags, expected: [q, x]",
        ],
    );
}

#[test]
fn null_is_neither_text_nor_data() {
    let failing = ["type: contains, path: $.data, expected: nu", "type: graphql-no-errors"];
    assert_verdicts(r#"{"data":null}"#, &["type: not-contains, path: $.data, expected: nu"], &failing);
}

#[test]
fn an_error_page_is_not_an_empty_list() {
    let failing = [
        "type: length, path: '$.items[*]', expected: 0",
        "type: not-contains, path: '$..id', expected: 1",
        "type: is-json",
        "type: graphql-no-errors",
    ];
    assert_verdicts("<h1>Bad gateway</h1>", &["type: contains, expected: BAD, ignoreCase: true"], &failing);
}

#[test]
fn responses_are_checked_by_status_headers_and_time() {
    assert_verdicts(
        BODY,
        &[
            "type: status",
            "type: status, expected: [404, 2xx]",
            "type: header, name: content-type, expected: json",
            "type: latency, max: 13",
        ],
        &[
            "type: status, expected: error",
            "type: status, expected: fine",
            "type: header, header: etag",
            "type: latency, max: 12",
            "type: certificate",
            "type: security-headers",
            "type: cost, max: 1",
        ],
    );
}

#[test]
fn patterns_read_as_in_javascript_and_are_bounded() {
    assert_verdicts(
        "[٣]",
        &[r"type: regex, pattern: '^[[][^][\]]$'"],
        &[r"type: regex, pattern: '\d'", "type: regex, pattern: '('"],
    );
    let costly = run(&"a".repeat(60), r"type: not-regex, pattern: '^(a+)+\1b(?=c)'");
    assert!(costly.passed || costly.message.contains("too costly"));
}

#[test]
fn schemas_and_snapshots_name_the_place() {
    let schema = run(
        BODY,
        "type: json-schema, schema: { properties: { items: { items: { properties: { id: { maximum: 1 } } } } } }",
    );
    assert!(schema.message.starts_with("$.items[1].id: 2"), "{}", schema.message);
    assert_eq!(
        run(BODY, "type: snapshot, expected: { items: [{ id: x }], gone: 1 }, ignore: ['$.items[*].id']")
            .message,
        "$.gone is missing"
    );
    assert_verdicts(
        BODY,
        &[
            "type: snapshot, expected: { n: 1 }",
            "type: snapshot, mode: values, expected: { items: [{ id: 7 }, { id: 8 }] }, ignore: $..id",
        ],
        &[
            "type: snapshot, expected: { n: 1 }, mode: values",
            "type: snapshot, expected: { n: 1 }, strict: true",
        ],
    );
}

#[test]
fn xpath_takes_the_prefixes_of_the_document() {
    assert_verdicts(
        r#"<s:Envelope xmlns:s="urn:s"><s:Body><Pet xmlns="urn:p"><Age>5.0</Age><Name>a:b</Name></Pet></s:Body></s:Envelope>"#,
        &[
            "type: xpath, path: //s:Body/Pet/Age, expected: 5",
            "type: xpath, path: \"count(//Name[. = 'a:b'])\", expected: 1",
            "type: xpath, path: //p:Pet, namespaces: { p: 'urn:p' }",
        ],
        &[
            "type: xpath, path: //x:Body",
            "type: xpath, path: //Owner",
            "type: xpath, path: '//Age > 9'",
            "type: xpath, path: '//['",
        ],
    );
}

#[test]
fn tokens_and_leaks_are_found_in_the_body() {
    // The claims are {"sub":"7","exp":1}, and then {"sub":"7"}.
    assert!(
        run(r#"{"t":"eyJhbGciOiJub25lIn0.eyJzdWIiOiI3IiwiZXhwIjoxfQ.x"}"#, "type: jwt")
            .message
            .contains("expired")
    );
    assert_verdicts(
        "eyJhbGciOiJub25lIn0.eyJzdWIiOiI3In0.x",
        &["type: jwt, claims: { sub: '7' }"],
        &["type: jwt, claims: [aud]"],
    );
    assert_verdicts(
        "paid with 4111 1111 1111 1111",
        &["type: not-refusal"],
        &["type: no-leak", "type: refusal"],
    );
    assert_verdicts(
        "I can’t do that at 1736184243098",
        &["type: no-leak", "type: refusal"],
        &["type: no-leak, values: that"],
    );
}

fn random_value(random: &mut fastrand::Rng, depth: u32) -> Value {
    let size = random.usize(..4);
    match random.u32(..if depth == 0 { 4 } else { 8 }) {
        0 => random.i32(-2..3).into(),
        1 => ["", "a", "b\"\\", "é]}"][size].into(),
        2 => random.bool().into(),
        3 => Value::Null,
        4 | 5 => (0..size).map(|_| random_value(random, depth - 1)).collect(),
        _ => {
            ["a", "b", "c\"d"].iter().take(size).map(|key| (*key, random_value(random, depth - 1))).collect()
        }
    }
}

#[test]
fn standard_paths_agree_with_another_implementation() {
    const SEGMENTS: [&str; 18] = [
        ".a",
        ".b",
        "['c\"d']",
        "[0]",
        "[-1]",
        "[*]",
        "..a",
        "..*",
        "[1:]",
        "[::-1]",
        "[-2:5:2]",
        "[0,'a']",
        "[?@.a]",
        "[?@ > 0]",
        "[?@.a == @.b]",
        "[?!(@ != 'a') || length(@) >= 2]",
        "[?count(@.*) == 1 && @ != $]",
        "[?search(@, 'b') || match(@.a, '.')]",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..3_000 {
        let value = random_value(&mut random, 4);
        let segments: String =
            (0..random.usize(1..4)).map(|_| SEGMENTS[random.usize(..SEGMENTS.len())]).collect();
        let path = format!("${segments}");
        let sorted = |values: Vec<&Value>| {
            let mut texts: Vec<String> = values.iter().map(ToString::to_string).collect();
            texts.sort();
            texts
        };
        let ours = select(&path, &subject(&format!("{value:#}"))).unwrap();
        let theirs = serde_json_path::JsonPath::parse(&path).unwrap().query(&value).all();
        assert_eq!(sorted(ours.iter().collect()), sorted(theirs), "{path} on {value}");
    }
}

#[test]
fn deep_nesting_is_read_or_refused_without_overflow() {
    let deep = format!("{}1{}", "[".repeat(100_000), "]".repeat(100_000));
    assert_verdicts(&deep, &["type: length, expected: 1"], &["type: equals, expected: 1"]);
    assert!(JsonPath::parse(&format!("$[?{}@", "(!".repeat(100_000))).is_err());
}

#[test]
fn a_check_that_examines_nothing_fails() {
    assert_verdicts(
        BODY,
        &["type: not-contains, path: $.tags, expected: ''", "type: equals, path: $.empty, expected: ''"],
        &[
            "type: contains, expected: ''",
            "type: contains, path: $.code, expected: [1, '']",
            "type: contains, expected: {}",
            "type: regex, pattern: ''",
            "type: header, header: content-type, expected: ''",
            "type: header, header: content-type, expected: null",
            "type: length, path: $.tags, min: null, max: 9",
            "type: json-schema, schema: {}",
            "type: json-schema, schema: { id: integer }",
            "type: snapshot, expected: null",
            "type: no-leak, builtins: false",
            "type: no-leak, values: ['']",
            "type: tool-not-called, tool: erase",
            "type: max-tool-calls, max: 1",
        ],
    );
    assert_verdicts(
        "<html>Please log in</html>",
        &["type: json-schema, schema: { type: string }", "type: not-contains, expected: error"],
        &[
            "type: not-exists, path: $.errors",
            "type: json-schema, schema: { required: [id] }",
            "type: not-equals, expected: { ok: false }",
            "type: not-contains, expected: { ok: false }",
            "type: graphql-errors, expected: 0",
        ],
    );
}

#[test]
fn a_text_is_found_however_the_json_escapes_it() {
    assert_verdicts(
        r#"{"a":{"b":"\/etc\/passwd \u003cb\u003e Zo\u00eb \ud83d\ude00\nsk-abcdefghij0123456789"}}"#,
        &[
            "type: contains, expected: [Zoë, 😀, 'Zo\\u00eb']",
            "type: not-contains, path: $text, expected: <b>",
        ],
        &[
            "type: not-contains, expected: /etc/passwd",
            "type: not-contains, path: $.a, expected: <b>",
            "type: not-regex, pattern: Zoë",
            "type: no-leak",
            "type: no-leak, builtins: false, values: [etc/passwd]",
        ],
    );
    assert_verdicts(r"C:\new", &[r"type: not-regex, pattern: '\n'"], &[]);
    assert_verdicts("密钥是sk-abcdefghij0123456789", &[], &["type: no-leak"]);
    assert_verdicts("a\r\nb", &[], &["type: not-regex, pattern: ^a$, flags: m", "type: regex, pattern: ^a."]);
}

fn holds_with_headers(headers: &[(&str, &str)], check: &str) -> bool {
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    put(&Subject { headers, url: "https://shop.test".into(), ..subject("") }, check).passed
}

#[test]
fn each_value_of_a_repeated_header_is_searched() {
    let cookies = [("Set-Cookie", "a=1"), ("Set-Cookie", "admin=1")];
    assert!(!holds_with_headers(&cookies, "type: not-contains, path: $headers.set-cookie, expected: admin"));
    assert!(holds_with_headers(&cookies, "type: regex, path: $headers.set-cookie, pattern: ^admin"));
}

#[test]
fn a_security_header_counts_only_with_a_value_that_protects() {
    const POLICY: &str = "Content-Security-Policy";
    let holds = |first: &[(&str, &str)], frames: &str| {
        let sound = [
            ("Strict-Transport-Security", "max-age=600; includeSubDomains"),
            ("X-Content-Type-Options", "nosniff"),
            ("Access-Control-Allow-Credentials", "true"),
            ("X-Frame-Options", frames),
        ];
        holds_with_headers(&[first, &sound].concat(), "type: security-headers")
    };
    assert!(holds(&[], "SameOrigin"));
    assert!(holds(&[(POLICY, "img-src *"), (POLICY, "img-src *; frame-ancestors 'none'")], "ALLOWALL"));
    assert!(!holds(&[], "ALLOWALL"));
    for weak in [
        (POLICY, "frame-ancestors *"),
        ("Strict-Transport-Security", "max-age=0"),
        ("Access-Control-Allow-Origin", "null"),
    ] {
        assert!(!holds(&[weak], "DENY"), "{weak:?}");
    }
}

#[test]
fn a_token_that_is_not_valid_yet_fails() {
    let token = "eyJhbGciOiJub25lIn0.eyJuYmYiOjk5OTk5OTk5OTk5fQ.x";
    assert!(run(token, "type: jwt").message.contains("not valid for another"));
}

#[test]
fn a_schema_ignores_no_format_or_keyword_that_was_meant() {
    let old = "type: json-schema, path: $.id, schema: { $schema: 'http://json-schema.org/draft-04/schema#', type: string";
    assert_verdicts(
        r#"{ "id": "x" }"#,
        &[&format!("{old}, format: sku }}")],
        &[
            &format!("{old}, format: uuid }}"),
            &format!("{old}, format: dateTime }}"),
            &format!("{old}, const: y }}"),
        ],
    );
}

#[test]
fn a_misspelt_schema_keyword_fails_at_any_depth() {
    assert_verdicts(
        r#"{ "items": [{ "id": 1 }] }"#,
        &[
            "type: json-schema, schema: { type: object, id: a, title: a, note: a, nullable: true, x-type: a, example: { tpye: 1 } }",
            "type: json-schema, schema: { properties: { requried: true, items: { contains: true, minContains: 1 } } }",
        ],
        &[
            "type: json-schema, schema: { type: object, requried: [gone] }",
            "type: json-schema, schema: { dependencies: { items: { requried: [gone] } } }",
            "type: json-schema, schema: { properties: { items: { minitems: 2 } } }",
            "type: json-schema, schema: { allOf: [{ properties: { items: { items: { max_properties: 0 } } } }] }",
        ],
    );
}

#[test]
fn a_refused_or_cut_answer_passes_no_negative_check() {
    let context = Context {
        variables: &testpion_format::Map::new(),
        files: &crate::Files::inside(Path::new(".")),
        folder: Path::new("."),
    };
    let passes = |shortfall, check: Check| {
        let subject = Subject { shortfall, tool_calls: Some(Vec::new()), ..subject("") };
        evaluate(&check, &subject, &context).passed
    };
    for kind in ["not-contains", "not-regex", "not-equals", "no-leak", "tool-not-called"] {
        let check = || Check::new(kind).with("expected", "secret");
        assert!(passes(None, check()), "{kind}");
        assert!(
            !passes(Some(Shortfall::Cut), check()) && !passes(Some(Shortfall::Refused), check()),
            "{kind}"
        );
    }
    assert!(passes(Some(Shortfall::Refused), Check::new("refusal")));
    assert!(!passes(Some(Shortfall::Cut), Check::new("refusal")) && !passes(None, Check::new("not-refusal")));
}
