//! Which value a name has.

use super::{start, statuses};

#[test]
fn each_scope_hides_those_below_it() {
    let (server, project) = start(&[(
        "flow.yaml",
        "defaults: { vars: { b: defaults, c: defaults, d: defaults, e: defaults, f: defaults } }
data: [{ c: row, d: row, e: row, f: row }]
tests:
  - url: '~/ok/{{a}}/{{b}}/{{c}}/{{d}}/{{e}}/{{f}}'
    vars: { d: step, e: step, f: step }
    forEach: [{ f: loop }]",
    )]);
    project.environment("Dev", false, &[("a", "env"), ("b", "env")]);
    project.run(&["test", "-e", "Dev", "--var", "e=run", "--var", "f=run", "--data"]).exits(0);
    assert_eq!(server.requests(), ["GET /ok/env/defaults/row/step/run/loop"]);
}

#[test]
fn files_that_use_the_same_ids_and_names_do_not_disturb_each_other() {
    let file = |name: &str| {
        format!(
            "- {{ id: login, url: /ok/{name}, extract: {{ key: $.path }} }}
- {{ id: meet, url: /meet, dependsOn: login }}
- {{ id: use, url: '~/ok/{name}/{{{{key}}}}', dependsOn: meet }}"
        )
    };
    let (server, project) = start(&[("a.yaml", &file("a")), ("b.yaml", &file("b"))]);
    project.run(&["test"]).exits(0);
    let requests = server.requests();
    assert!(
        ["GET /ok/a/a", "GET /ok/b/b"].iter().all(|sent| requests.contains(&sent.to_string())),
        "{requests:?}"
    );
}

#[test]
fn an_extract_that_misses_unsets_the_name_and_an_unset_name_is_never_sent() {
    let (server, project) = start(&[(
        "flow.yaml",
        "- { id: first, url: /ok/1, extract: { key: $.path } }
- { id: second, name: Second, url: /ok/2, extract: { key: $.gone }, dependsOn: first }
- { id: third, url: '~/ok/{{key}}', dependsOn: second }
- { id: typo, url: '{{baseURL}}/ok/4' }",
    )]);
    project
        .run(&["test"])
        .exits(1)
        .says("\"Second\" extracts it from $.gone")
        .says("did you mean {{baseUrl}}");
    assert_eq!(statuses(&project), ["first passed", "second passed", "third error", "typo error"]);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn text_from_a_response_is_neither_a_template_nor_code() {
    let (_server, project) = start(&[(
        "flow.yaml",
        r#"- { id: get, url: "~/ok/'||true||'", extract: { template: $.template, code: $.path } }
- { id: log, type: log, message: "{{template}}", dependsOn: get }
- { id: guarded, type: log, message: ran, if: "'{{code}}' == 'other'", dependsOn: get }"#,
    )]);
    project.run(&["test"]).exits(0);
    assert_eq!(project.result("log")["output"], "{{baseUrl}}");
    assert_eq!(project.result("guarded")["status"], "skipped");
}

#[test]
fn a_steps_own_values_outrank_what_others_set_but_not_what_it_sets_itself() {
    let (server, project) = start(&[(
        "flow.yaml",
        "- { id: a, url: /ok/other, extract: { name: $.path } }
- { id: b, dependsOn: a, url: '~/ok/{{name}}', vars: { name: 'own-{{name}}' } }
- { id: c, dependsOn: b, url: '~/ok/{{name}}', dataset: [{ name: row }] }
- { id: d, dependsOn: c, url: '~/ok/{{name}}x', vars: { name: first }, repeat: 2, extract: { name: $.path } }
- dependsOn: d
  url: '~/ok/{{name}}'
  vars: { name: given }
  preRequestScript: tp.variables.set('name', tp.variables.get('name') + '-changed')",
    )]);
    project.run(&["test"]).exits(0);
    let paths = ["other", "own-other", "row", "firstx", "firstxx", "given-changed"];
    assert_eq!(server.requests(), paths.map(|path| format!("GET /ok/{path}")));
}

#[test]
fn what_a_finished_file_left_only_fills_gaps() {
    let (server, project) = start(&[
        ("a.yaml", "{ url: /ok/left, extract: { set: $.path, empty: $.path, unset: $.path } }"),
        ("b.yaml", "{ url: '~/ok/{{set}}/{{empty}}/{{unset}}' }"),
    ]);
    project.environment("Dev", false, &[("set", "env"), ("empty", "")]);
    project.run(&["test", "-e", "Dev", "-c", "1"]).exits(0);
    assert_eq!(server.requests()[1], "GET /ok/env/left/left");
}

#[test]
fn a_random_default_keeps_its_value_through_a_row() {
    let (server, project) = start(&[(
        "flow.yaml",
        "defaults: { vars: { name: 'n-{{$guid}}-{{later}}' } }
expose: { inputs: [{ name: input, default: '{{$guid}}' }] }
data: [{ id: 1 }, { id: 2 }]
tests:
  - { id: a, type: set, set: { later: set } }
  - { dependsOn: a, url: '~/ok/{{name}}/{{input}}', repeat: 2 }",
    )]);
    project.run(&["test", "--data"]).exits(0);
    let sent = server.requests();
    assert!(
        sent[0] == sent[1] && sent[2] == sent[3] && sent[0] != sent[2] && sent[0].contains("-set/"),
        "{sent:?}"
    );
}
