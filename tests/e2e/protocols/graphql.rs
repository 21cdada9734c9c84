use std::io::Write;

use testpion_ops::protocols::Schema;
use testpion_tests::Project;

use super::{example, fails};
use crate::http::{errors, passes, raw};

fn step(rest: &str) -> String {
    format!("{{ type: graphql, url: '{{{{baseUrl}}}}/graphql', {rest} }}")
}

#[test]
fn errors_fail_a_step_that_asks_nothing_of_the_body() {
    let (project, _demo) = example();
    fails(&project, &step("query: '{ treatments { colour } }'"), "Cannot query field");
    fails(
        &project,
        &step("query: '{ colour }', assertions: [{ type: status, expected: 200 }]"),
        "Cannot query field",
    );
    fails(&project, "{ endpoint: '{{baseUrl}}/health', query: '{ a }' }", "not a GraphQL result");
}

#[test]
fn errors_beside_the_right_data_fail_unless_a_check_asks_about_them() {
    let project = Project::with_base_url(&raw(|_, stream| {
        let body = r#"{"data": {"name": "Rex", "owner": null}, "errors": [{"message": "owners are down"}]}"#;
        let _ = write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}");
    }));
    let with = |check: &str| {
        let name = "{ type: equals, path: $.data.name, expected: Rex }";
        step(&format!("query: '{{ name owner }}', assertions: [{name}, {check}]"))
    };
    for check in ["{ type: equals, path: $.data.owner, expected: null }", "{ type: contains, expected: Rex }"]
    {
        fails(&project, &with(check), "owners are down");
    }
    for check in [
        "{ type: graphql-errors }",
        "{ type: contains, path: '$.errors[0].message', expected: down }",
        "{ type: contains, expected: owners are down }",
    ] {
        passes(&project, &with(check));
    }
}

#[test]
fn variables_may_be_json_text() {
    let (project, _demo) = example();
    let query = "query: 'query($c: String) { treatment(code: $c) { minutes } }'";
    let check = "assertions: [{ type: equals, path: $.data.treatment.minutes, expected: 30 }]";
    passes(
        &project,
        &step(&format!(r#"{query}, vars: {{ code: x-ray }}, variables: '{{"c": "{{{{code}}}}"}}', {check}"#)),
    );
    errors(&project, &step(&format!("{query}, variables: '{{c'")), "config", "`variables` is not valid JSON");
}

#[test]
fn a_subscription_must_give_the_events_asked_for() {
    let (project, _demo) = example();
    let query = "query: 'subscription { queue { position } }'";
    passes(
        &project,
        &step(&format!(
            "{query}, assertions: [{{ type: equals, path: $.data.queue.position, expected: 3 }}]"
        )),
    );
    errors(&project, &step(&format!("{query}, events: 4")), "network", "after 3 of 4");
}

#[test]
fn a_subscription_reads_server_sent_events() {
    let project = Project::with_base_url(&raw(|request, stream| {
        let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n:\n\n");
        while request.contains("endless") && stream.write_all(&[b'x'; 1 << 16]).is_ok() {}
        if request.contains("tick") {
            let _ = stream.write_all(b"event: next\ndata: {\"data\":{\"tick\":1}}\n\n");
        }
        std::thread::sleep(std::time::Duration::from_secs(5));
    }));
    passes(
        &project,
        &step(
            "query: 'subscription { tick }', assertions: [{ type: equals, path: $.data.tick, expected: 1 }]",
        ),
    );
    errors(&project, &step("query: 'subscription { endless }'"), "limit", "16 MiB");
    fails(&project, &step("query: 'subscription { quiet }', wait: 50ms"), "no event came");
    passes(
        &project,
        &step(
            "query: 'subscription { quiet }', wait: 50ms, assertions: [{ type: equals, path: $.count, expected: 0 }]",
        ),
    );
}

#[test]
fn the_schema_is_printed_and_gives_suggestions() {
    let (project, _demo) = example();
    project
        .run(&["graphql-schema", "{{baseUrl}}/graphql"])
        .exits(0)
        .says("treatment(code: String): Treatment");
    let schema: Schema =
        serde_json::from_value(project.run(&["graphql-schema", "{{baseUrl}}/graphql", "--json"]).data())
            .unwrap();
    let after = |text| schema.suggestions(text).iter().map(|field| field.name.as_str()).collect::<Vec<_>>();
    assert_eq!(after("{ treatments { code } tre"), ["treatments", "treatment"]);
    assert_eq!(after("mutation M($c: String) { book("), ["code"]);
    assert_eq!(after("mutation { mine: book(code: \"}\") { "), ["position", "treatment"]);
}
