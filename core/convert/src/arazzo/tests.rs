use serde_json::json;
use testpion_format::Value;

use super::criteria::{self, Test};
use super::expression::{Outputs, json_path, of_json_path};

fn translated(condition: &str) -> Option<Value> {
    criteria::import(&json!({ "condition": condition }), &Outputs::new()).map(|test| match test {
        Test::Checks(checks) => checks.into(),
        Test::Script(code) => code.into(),
    })
}

#[test]
fn comparisons_become_checks_and_the_rest_a_script() {
    let checks = json!([
        { "type": "status", "expected": 200 },
        { "type": "equals", "path": "$.a[0][\"b/c\"]", "expected": "it's && so", "ignoreCase": true },
    ]);
    assert_eq!(translated("$statusCode==200 && $response.body#/a/0/b~1c == 'it''s && so'"), Some(checks));
    let script = "lower(tp.response.code) == 200 || lower(tp.response.code) == 204";
    assert_eq!(translated("$statusCode == 200 || $statusCode == 204"), Some(script.into()));
}

#[test]
fn a_condition_cannot_bring_code() {
    for condition in ["", "tp.sendRequest('x')", "$statusCode == 200; 1", "$url == 'x'", "`a`"] {
        assert_eq!(translated(condition), None, "{condition}");
    }
}

#[test]
fn only_paths_to_one_value_are_pointers() {
    assert_eq!(of_json_path("$.items[0].id").as_deref(), Some("$response.body#/items/0/id"));
    assert_eq!(["$.a[*]", "$..id", "$.a.length", "$.a[-1]"].map(of_json_path), [None, None, None, None]);
    assert_eq!(json_path(["length"]), "$[\"length\"]");
}
