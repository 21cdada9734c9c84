use std::collections::BTreeSet;

use testpion_format::step::step_types;

use super::*;

const PATH: &str = "tests/a.yaml";

fn names(names: &[&str]) -> Option<BTreeSet<String>> {
    Some(names.iter().map(|&name| name.to_owned()).collect())
}

fn workspace() -> Known {
    let mut known = Known {
        variables: names(&["baseUrl"]),
        environments: names(&["Staging"]),
        files: names(&[PATH, "tests/b.yaml", "tests/login.yaml", "tests/rest/x.yaml", "datasets/users.csv"]),
        ..Known::default()
    };
    known.learn("{ id: login, url: u, extract: { session: $.s } }", "tests/login.yaml");
    known.learn("{ type: flow, file: a.yaml }", "tests/b.yaml");
    known
}

/// Each finding as `severity code [marked text -> replacement]`.
fn brief(text: &str, path: &str) -> Vec<String> {
    let line = |found: Diagnostic| {
        let meant = found.replacement.map(|meant| format!(" -> {meant}")).unwrap_or_default();
        format!("{} {} [{}{meant}]", found.severity, found.code, &text[found.span])
    };
    lint(text, path, &workspace()).into_iter().map(line).collect()
}

#[track_caller]
fn finds(text: &str, expected: &[&str]) {
    assert_eq!(brief(text, PATH), expected, "{text}");
    assert_eq!(brief(&format!("\u{feff}{}", text.replace('\n', "\r\n")), PATH), expected, "{text}");
}

#[test]
fn each_types_example_is_clean() {
    for kind in step_types() {
        let text = format!("type: {}\n{}", kind.name, kind.example);
        assert_eq!(lint(&text, PATH, &Known::default()), [], "{text}");
    }
}

#[test]
fn the_files_own_variables_are_judged_once_and_count_only_for_the_steps_that_read_them() {
    let text =
        "defaults: { vars: { a: '{{b}}', c: '{{nowhere}}', b: 1 } }\ntests: [{ url: '{{a}}' }, { url: u }]";
    finds(text, &["warning unset-variable [nowhere]"]);
    let steps = Flow::read(text, PATH).unwrap().steps;
    assert!(steps[0].uses == ["a", "b"] && steps[1].uses.is_empty());
}

#[test]
fn other_spellings_and_shapes_are_clean() {
    finds("name: a\nrequest: { url: u, query: { a: 1 } }\ntimeout: 5\nchecks: []\noutput: { a: 1 }", &[]);
    finds("x-base: &b { url: u }\ndefaults: { headers: [{ key: a, value: b }] }\ntests:\n  - <<: *b", &[]);
    finds("- { type: script, code: x }\n- { type: condition, condition: 'a == \"=\" && b >= 1' }", &[]);
}

#[test]
fn slips_get_the_word_that_was_meant() {
    finds("- name: é\n  url: u\n  retires: 1", &["error unknown-key [retires -> retries]"]);
    finds(
        "url: u\nexpectedStatus: 404",
        &["error unknown-key [expectedStatus: 404 -> assertions: [{ type: status, expected: 404 }]]"],
    );
    finds(
        "tests: [{ url: u, methd: a, untill: b }]\nnmae: n",
        &[
            "error unknown-key [methd -> method]",
            "error unknown-key [untill -> until]",
            "error unknown-key [nmae -> name]",
        ],
    );
    finds("- { type: htp, url: u }", &["error invalid-step [htp -> http]"]);
    finds("url: u\nauth: { type: bearer, tokn: t }", &["error unknown-key [tokn -> token]"]);
    finds("url: u\nassertions:\n  - { type: statsu }", &["error invalid-check [statsu -> status]"]);
    finds("url: u\nchecks: [{ type: status, value: 404 }]", &["error unknown-key [value -> expected]"]);
    finds("url: u\nchecks: [{ type: exists }]", &["error invalid-check [{ type: exists }]"]);
    finds("url: u\nuntil: { if: a, evry: 1s }", &["error unknown-key [evry -> every]"]);
    finds(
        "url: \"{{baseURL}}/{{$guidd}}\"",
        &["warning unset-variable [baseURL -> baseUrl]", "warning unset-variable [$guidd -> $guid]"],
    );
}

#[test]
fn broken_yaml_is_explained_at_its_place() {
    let found = lint("assertions:\n  - { type: exists, path: $.items[0].id }", PATH, &Known::default());
    assert!(found[0].message.contains("quote the path"));
    assert_eq!((found[0].line, found[0].column, found[0].span.len()), (2, 27, "$.items[0].id".len()));
}

#[test]
fn flow_faults_are_found() {
    finds(
        "- { id: one, url: u }\n- { url: u, dependsOn: [onne, login] }",
        &["error unknown-dependency [onne -> one]", "info outside-dependency [login]"],
    );
    finds(
        "- { id: a, url: u, dependsOn: b }\n- { id: b, url: u, dependsOn: a }\n- { url: u, dependsOn: b }",
        &["error cycle [b]", "warning unreachable [b]"],
    );
    finds("- { id: a, url: u, finally: true }\n- { url: u, dependsOn: a }", &["error waits-on-finally [a]"]);
    finds(
        "- { id: a, url: u }\n- { url: u, dependsOn: a, when: true }",
        &["warning when-without-condition [when]"],
    );
    finds("url: u\nif: status = 200", &["warning assignment [status = 200]"]);
    finds("url: u\nrepeat: 2\nforEach: [1]", &["error invalid-step [2]"]);
    finds("type: flow\nfile: b.yaml", &["error cycle [b.yaml]"]);
    finds("type: flow\nfile: logn.yaml", &["error missing-file [logn.yaml -> login.yaml]"]);
}

#[test]
fn a_variable_must_be_set_before_it_is_used() {
    let setter = "- { id: a, url: u, extract: { id: $.id } }\n- { id: b, url: u, dependsOn: a }\n";
    finds(&format!("{setter}- {{ url: '{{{{id}}}}' }}"), &["warning unset-variable [id]"]);
    finds(&format!("{setter}- {{ url: '{{{{id.x}}}}{{{{session}}}}', dependsOn: b }}"), &[]);
    finds(&format!("{setter}- {{ url: '{{{{id}}}}', finally: true }}"), &[]);
    finds("- { url: '{{n}}{{v}}{{$item.n}}', vars: { v: 1 }, forEach: [{ n: 1 }] }", &[]);
    finds("- { url: '{{email}}', forEach: { dataset: ../datasets/users.csv } }", &[]);
    finds(
        "- { id: s, type: script, script: \"tp.variables.set('t', 1)\" }\n- { url: '{{t}}', dependsOn: s }",
        &[],
    );
    assert_eq!(lint("url: '{{anything}}'", PATH, &Known::default()), []);
}

#[test]
fn suites_name_what_exists() {
    assert_eq!(
        brief("tests: [rest, 'rest/*.yaml', rets]\nenvironment: Stagng\nretrys: 1", "tests/all.suite.yaml"),
        [
            "error missing-file [rets -> rest]",
            "error unknown-environment [Stagng -> Staging]",
            "error unknown-key [retrys -> retries]",
        ]
    );
}

#[test]
fn any_prefix_of_a_file_can_be_linted() {
    let text = "tests:\n  - id: é\n    url: \"{{a}}\" # ü\n    if: 'x'\n    assertions: [{ type: status }]\n";
    for (end, _) in text.char_indices() {
        assert!(
            lint(&text[..end], PATH, &workspace())
                .iter()
                .all(|found| text[..end].get(found.span.clone()).is_some())
        );
    }
}
