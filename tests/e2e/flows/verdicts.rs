//! A step passes only when something was checked.

use super::{start, statuses};

fn exit_of(flow: &str) -> i32 {
    let (_server, project) = start(&[("flow.yaml", flow)]);
    project.run(&["test", "--json"]).json()["metrics"]["exit_code"].as_i64().unwrap() as i32
}

#[test]
fn only_reading_its_status_excuses_a_server_error() {
    let then = |later: &str| format!("- {{ id: a, url: /status/500 }}\n- {{ dependsOn: a, {later} }}");
    let scripted = |code: &str| format!("{{ url: /status/500, testScript: \"{code}\" }}");
    for flow in [
        then("type: log, message: hi, if: \"text != 'status'\""),
        then("type: assert, assertions: [{ type: latency, max: 60000 }]"),
        then("type: assert, skip: true, assertions: [{ type: status, expected: 500 }]"),
        scripted("tp.test('fast', () => expect(tp.response.responseTime).to.be.below(60000))"),
        "{ url: /status/500, until: \"text == ''\" }".to_owned(),
        "- { id: a, forEach: [500, 200], url: '~/status/{{$item}}' }
- { dependsOn: a, type: assert, assertions: [{ type: status, expected: 200 }] }"
            .to_owned(),
    ] {
        assert_eq!(exit_of(&flow), 1, "{flow}");
    }
    for flow in [
        then("type: condition, if: status == 500"),
        then("type: script, script: tp.response.to.have.status(500)"),
        then(
            "id: b, type: log, message: hi }\n- { dependsOn: b, type: assert, assertions: [{ type: status, expected: 500 }]",
        ),
        scripted("tp.test('down', () => expect(tp.response.code).to.equal(500))"),
        "{ url: /status/500, until: status > 0 }".to_owned(),
    ] {
        assert_eq!(exit_of(&flow), 0, "{flow}");
    }
}

#[test]
fn a_client_error_fails_a_step_that_has_no_check() {
    let (_server, project) = start(&[(
        "flow.yaml",
        "- { id: bare, url: /status/404 }
- { id: checked, url: /status/404, assertions: [{ type: latency, max: 60000 }] }
- { id: gone, url: /status/410, finally: true }
- { id: refused, url: /status/403, finally: true }",
    )]);
    project.run(&["test"]).exits(1).says("the server answered 404");
    assert_eq!(statuses(&project), ["bare failed", "checked passed", "gone passed", "refused failed"]);
}

#[test]
fn skip_reads_its_variables() {
    let (_server, project) = start(&[(
        "flow.yaml",
        "- { id: fixed, url: /ok/1, skip: '{{off}}' }
- { id: row, url: /ok/2, skip: '{{later}}', dataset: [{ later: true }, { later: 'No' }] }
- { id: typo, url: /ok/3, skip: '{{offf}}' }",
    )]);
    project.run(&["test", "--var", "off=false"]).exits(1);
    assert_eq!(statuses(&project), ["fixed passed", "row:1 skipped", "row:2 passed", "typo error"]);
}

#[test]
fn what_is_empty_does_not_pass() {
    let (_server, project) = start(&[(
        "flow.yaml",
        "- { id: rounds, url: /ok/1, repeat: 2, preRequestScript: tp.execution.skipRequest() }
- { id: flow, type: flow, file: empty.yaml }
- { id: rows, url: /ok/2, dataset: ../rows.csv }
- { id: file, url: /ok/3, forEach: { dataset: ../rows.csv } }
- { id: list, url: /ok/4, forEach: [] }",
    )]);
    project.write("empty.yaml", "tests:").write("rows.csv", "id\n");
    project.run(&["test"]).exits(1).says("the data has no rows");
    assert_eq!(
        statuses(&project),
        ["file error", "flow error", "list skipped", "rounds skipped", "rows error"]
    );
}

#[test]
fn a_check_that_outlasts_the_timeout_is_an_error_of_its_own_step() {
    let items: String = (0..6_000).map(|id| format!("<p id='{id}'/>")).collect();
    let page = format!("<r>{items}</r>");
    let server = testpion_tests::Server::start(axum::Router::new().fallback(move || async move { page }));
    let project = testpion_tests::Project::with_base_url(&server.url);
    project.write(
        "tests/flow.yaml",
        "- id: slow
  url: '{{baseUrl}}'
  timeout: 2s
  assertions: [{ type: xpath, path: 'count(//p[@id = preceding-sibling::p/@id])', expected: 0 }]
- { id: healthy, url: '{{baseUrl}}', repeat: 20 }",
    );
    project.run(&["test"]).exits(1).says("the checks timed out after 2");
    assert_eq!(statuses(&project), ["healthy passed", "slow error"]);
}

#[test]
fn the_text_false_is_false_unless_it_is_compared() {
    let conditions = [
        ("{{off}}", false),
        ("vars.off", false),
        ("!{{off}}", true),
        ("{{off}} && true", false),
        ("(false || {{off}}) === false", true),
        ("{{off}} == 'false' && {{on}}", true),
        ("['false'].includes({{off}})", true),
    ];
    let steps = conditions.map(|(condition, _)| format!("- {{ type: condition, if: \"{condition}\" }}\n"));
    let (_server, project) = start(&[("flow.yaml", &steps.concat())]);
    project.run(&["test", "-c", "1", "--var", "off=false", "--var", "on=yes"]).exits(0);
    for ((condition, holds), result) in conditions.iter().zip(project.results()) {
        assert_eq!(result["metadata"]["condition"], *holds, "{condition}");
    }
}

#[test]
fn a_collections_request_is_not_sent_when_its_pre_request_script_throws() {
    let (server, project) = start(&[]);
    let request = |name: &str, script: &str| {
        let request = serde_json::json!({ "url": format!("{}/ok/{name}", server.url) });
        serde_json::json!({ "kind": "http", "id": name, "name": name, "request": request, "preRequestScript": script })
    };
    let items = [request("unsigned", "throw new Error('no key')"), request("next", "")];
    project.write(
        "collections/shop.json",
        serde_json::json!({ "id": "shop", "name": "Shop", "items": items }).to_string(),
    );
    project.run(&["run-collection", "Shop"]).exits(1).says("no key");
    assert_eq!(server.requests(), ["GET /ok/next"]);
}
