//! Damaged input never makes a parser panic.

mod exercise;

const SAMPLES: [&str; 7] = [
    include_str!("../../../assets/example/tests/appointments/booking.yaml"),
    include_str!("../../../assets/example/tests/patients/names.yaml"),
    r#"{"tests":[{"url":"http://h/{{a.b[0]}}","json":{"a":[1.00,"\u00e9\""]},"extract":{"a":"$..a"}}]}"#,
    r#"$.a[?(@.b === 'é' && !match(@['c\'d'], "x") || count(@..*) >= -1.5)][-1:0:-2].length"#,
    r#"status == 200 && `${'{{a}}'}` != "\{{a}}" && /[/{{a}}]/.test($.a) // {{$randomInt(1,6)}}"#,
    "curl -X POST 'http://h/?a=1' -H \"A: b\" --data-raw $'{\\x41\\u00e9}' \\\n -F f=@a;type=b -u a:b",
    "a: &x { b: [1, 'c'] }\r\ntests:\r\n- <<: *x\r\n  script: |\r\n    é\r\n  dependsOn: [\r\n",
];

/// One for each kind of file that is read whole.
const FILES: [&str; 8] = [
    include_str!("../../../assets/example/imports/front-desk.http"),
    "meta {\n  name: é\n  seq: 1\n}\npost {\n  url: {{a}}/:b\n  body: json\n}\nbody:json {\n  {\"a\": 1}\n}\nassert {\n  res.status: eq 200\n}\n",
    "type: collection.insomnia.rest/5.0\ncollection:\n- url: \"{{ _.a }}/{% response 'body', 'r', 'b64::JC5h::46b' %}\"\n  method: GET\n",
    r#"{"log":{"entries":[{"request":{"method":"POST","url":"http://h/a?b=é"},"response":{"status":201,"content":{"text":"{\"id\":12345}"}},
"_webSocketMessages":[{"type":"send","opcode":2,"data":"AA=="}]},{"request":{"method":"GET","url":"http://h/a/12345"},"response":{"status":200}}]}}"#,
    "openapi: 3.0.3\ninfo: {title: é, version: '1'}\npaths:\n  /a/{id}:\n    put:\n      parameters: [{name: id, in: path}]
      responses:\n        '200':\n          content:\n            application/json:\n              schema: {$ref: '#/x'}
x:\n  required: [a, b]\n  properties:\n    a: {type: string, pattern: '^[a-c]{2}$', minLength: 2}
    b: {type: array, minItems: 1, items: {type: integer, multipleOf: 3, maximum: 9}}\n    c: {allOf: [{$ref: '#/x'}]}\n",
    r#"{"active":"a","profiles":{"a":[{"kind":"modify","match":{"url":"/a*","host":"/é+/"},"delayMs":1}]}}"#,
    "p95[Log in é]<1.5s, errors<=1%\nrps>10",
    "echo 'é' | curl ^\"h^\" ^\n -d @-",
];

const SPLINTERS: [&str; 20] = [
    "{{",
    "}}",
    "\\",
    "'",
    "\"",
    "\n",
    "\n  - ",
    ": ",
    "[",
    "]",
    "{",
    "é",
    "😀",
    "\u{feff}",
    "\0",
    "-",
    "99999999999999999999",
    "$",
    "#",
    "\t",
];

const REPORT: &str = "<testsuite><testcase classname='test_a.TestA' name='test_b[é]'><failure>test_a.py:3
class TestA:
    def test_b(self):
        it('test_b', () => {
    })
</failure></testcase></testsuite>";

fn damaged(sample: &str, random: &mut fastrand::Rng) -> String {
    let mut text = sample.to_owned();
    for _ in 0..random.usize(1..4) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + [0, 0, 1, 7, 9_999][random.usize(..5)]);
        text.replace_range(
            start..end,
            if random.bool() { SPLINTERS[random.usize(..SPLINTERS.len())] } else { "" },
        );
    }
    text
}

#[test]
fn damaged_text_is_read_or_refused() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut accepted = 0;
    for sample in SAMPLES.iter().cycle().take(1_400) {
        let text = damaged(sample, &mut random);
        accepted +=
            std::panic::catch_unwind(|| exercise::exercise(&text)).unwrap_or_else(|_| panic!("on {text:?}"));
    }
    assert!(accepted > 1_400, "the damage is too heavy to get past the first character");
}

#[test]
fn damaged_files_are_read_or_refused() {
    let mut random = fastrand::Rng::with_seed(13);
    for sample in FILES.iter().cycle().take(800) {
        let text = damaged(sample, &mut random);
        std::panic::catch_unwind(|| exercise::exercise(&text)).unwrap_or_else(|_| panic!("on {text:?}"));
    }
}

#[test]
fn a_damaged_report_gives_bounded_excerpts_or_none() {
    let (mut random, checkout) = (fastrand::Rng::with_seed(12), tempfile::tempdir().unwrap());
    let excerpts =
        (0..100).map(|_| exercise::exercise_report(&damaged(REPORT, &mut random), checkout.path()));
    assert!(excerpts.sum::<usize>() > 10, "the damage is too heavy to reach the source");
}
