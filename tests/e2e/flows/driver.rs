//! Steps and files that are driven from the caller's own threads.

use serde_json::json;
use testpion_format::result::Status;
use testpion_format::step::Step;
use testpion_format::{ErrorKind, Map};
use testpion_runner::{Control, Driver, Plan};

use super::start;

#[test]
fn threads_share_the_set_up_and_nothing_that_comes_after() {
    let (server, project) =
        start(&[("other.yaml", "{ id: login, url: /ok/login, extract: { key: $.path } }")]);
    let mut plan = Plan::new(project.root(), Default::default());
    plan.variables.global.insert("base".into(), server.url.clone().into());
    let driver = Driver::new(plan, &Control::default()).unwrap();
    driver.set_up(&driver.flow_of_text("tests/setup.yaml", "{ type: set, set: { shared: all } }"));
    let flow = driver.flow_of_text(
        "tests/flow.yaml",
        "- { id: a, dependsOn: login, type: set, scope: environment, set: { mine: '{{name}}' } }
- { dependsOn: a, url: '{{base}}/meet' }
- { url: '{{base}}/ok/{{shared}}/{{mine}}', finally: true }",
    );
    std::thread::scope(|scope| {
        for name in ["ann", "bob"] {
            let (driver, flow) = (driver.fork(&Control::default()).unwrap(), &flow);
            scope.spawn(move || {
                let reports = driver.run(flow, Map::from_iter([("name".into(), name.into())]));
                assert_eq!(reports.iter().filter(|report| report.result.status == Status::Passed).count(), 4);
            });
        }
    });
    let sent = server.requests();
    assert!(["ann", "bob"].iter().all(|name| sent.contains(&format!("GET /ok/all/{name}"))), "{sent:?}");
}

#[test]
fn a_step_from_memory_is_guarded_and_its_record_is_masked() {
    let (server, project) = start(&[]);
    let mut plan = Plan::new(project.root(), Default::default());
    plan.environment.is_production = true;
    let mut driver = Driver::new(plan, &Control::default()).unwrap();
    let send = |method: &str| {
        let auth = json!({ "type": "bearer", "token": "{{pass}}" });
        let step = json!({ "method": method, "url": format!("{}/status/503", server.url), "auth": auth });
        driver.step(Step::from_value(step), Map::from_iter([("pass".into(), "open-sesame-42".into())]))
    };
    assert_eq!(send("DELETE").result.error.unwrap().kind, ErrorKind::NeedsConfirmation);
    let report = send("GET");
    assert_eq!((report.result.status, report.subject.as_ref().unwrap().status), (Status::Failed, 503));
    assert!(!json!(driver.record(report)).to_string().contains("open-sesame"));
    assert_eq!(server.requests(), ["GET /status/503"]);
}
