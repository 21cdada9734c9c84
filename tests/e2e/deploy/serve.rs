use serde_json::{Value, json};
use testpion_tests::{Demo, Project, Running, wait_until};

const FLOW: &str = "webhook: { secret: '{{$secret.hook}}' }
expose: { inputs: [{ name: code, required: true }, { name: wait, default: 0 }, { name: note, default: none }] }
output: { note: '{{heard}}' }
tests:
  - { id: wait, url: '{{baseUrl}}/delay/{{wait}}' }
  - { url: '{{baseUrl}}/echo', params: { note: '{{note}}' }, extract: { heard: $.query.note } }
  - { url: '{{baseUrl}}/status/{{code}}', assertions: [{ type: status }] }
";

fn serve(project: &Project, flags: &[&str]) -> (Running, String) {
    let mut server = project.spawn(&[&["serve", "flows", "--port", "0", "--jsonl"], flags].concat());
    server.wait_for_text("\"paths\"");
    let listening: Value = server.stdout().lines().next().unwrap().parse().unwrap();
    (server, format!("{}/hooks/order", listening["data"]["url"].as_str().unwrap()))
}

fn post(url: &str, secret: &str, body: impl ToString) -> (u16, Value) {
    let test = json!({
        "method": "POST", "url": url, "headers": { "X-TestPion-Secret": secret }, "body": body.to_string().replace("{{", "\\{{"),
    });
    let caller = Project::new();
    caller.write("tests/call.json", test.to_string()).run(&["test"]);
    let response = &caller.results()[0]["exchange"]["response"];
    (response["status"].as_u64().unwrap() as u16, response["body"]["text"].as_str().unwrap().parse().unwrap())
}

#[test]
fn a_webhook_runs_its_flow_for_those_who_know_the_secret() {
    let demo = Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    project
        .write("tests/order.yaml", FLOW)
        .run(&["serve", "flows", "--port", "0"])
        .exits(2)
        .says("the webhook's secret");
    let project = project.env("TESTPION_SECRET_HOOK", "open-sesame");
    let (_server, url) = serve(&project, &["--max-body", "200"]);
    let refusals = [
        post(&url, "wrong", "{}"),
        post(&format!("{url}s"), "open-sesame", "{}"),
        post(&url, "open-sesame", "[1]"),
        post(&url, "open-sesame", "{}"),
        post(&url, "open-sesame", json!({ "note": "x".repeat(300) })),
    ];
    assert_eq!(refusals.map(|(status, _)| status), [401, 404, 400, 400, 413]);
    assert!(project.run_ids().is_empty());

    let (status, reply) =
        post(&url, "open-sesame", json!({ "code": 200, "note": "{{baseUrl}}", "baseUrl": "nonsense" }));
    assert_eq!(
        (status, &reply["output"]["note"], &reply["ignoredInputs"]),
        (200, &json!("{{baseUrl}}"), &json!(["baseUrl"])),
        "{reply}"
    );
    let (status, reply) = post(&url, "open-sesame", json!({ "code": 404 }));
    assert_eq!((status, &reply["ok"], &reply["runId"]), (422, &json!(false), &json!(project.last_run_id())));
}

#[cfg(unix)]
#[test]
fn a_flow_with_no_secret_gets_one_and_runs_are_limited() {
    let demo = Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    project.write("tests/order.yaml", "- url: '{{baseUrl}}/delay/60000'\n");
    project
        .run(&["flow", "deploy", "order.yaml", "--webhook", "--secret", "plain"])
        .exits(2)
        .says("anyone to read");
    project.run(&["flow", "deploy", "order.yaml", "--webhook"]).exits(0);
    let (server, url) = serve(&project, &["--max-runs", "1"]);
    let secret = server.stderr().split_whitespace().nth(1).unwrap().to_owned();
    assert_eq!(post(&url, "", "{}").0, 401);
    let slow = Project::new();
    slow.write(
        "tests/call.json",
        json!({ "method": "POST", "url": url, "headers": { "X-TestPion-Secret": secret } }).to_string(),
    );
    let waiting = slow.spawn(&["test"]);
    wait_until("the first call runs", || !project.run_ids().is_empty());
    assert_eq!(post(&url, &secret, "{}").0, 429);
    server.interrupt();
    server.wait().exits(0);
    waiting.wait().exits(1);
    assert_eq!(slow.results()[0]["exchange"]["response"]["status"], 422);
}

#[test]
fn a_monitor_runs_once_for_two_servers_and_its_failure_is_a_problem() {
    let demo = Demo::start(0).unwrap();
    let project = Project::with_base_url(&demo.url());
    project
        .write("tests/up.yaml", "name: Up\nurl: '{{baseUrl}}/status/503'")
        .run(&["serve"])
        .exits(2)
        .says("nothing to serve");
    project.run(&["monitor", "add", "up.yaml", "--every", "30s"]).exits(2).says("at most once a minute");
    project.run(&["monitor", "add", "up.yaml", "--every", "1h", "--name", "Uptime"]).exits(0);
    let mut servers = [project.spawn(&["serve"]), project.spawn(&["serve"])];
    for server in &mut servers {
        server.wait_for_text("Ctrl+C");
    }
    wait_until("it has run", || servers.iter().any(|server| server.stdout().contains("failed")));
    project.run(&["problems"]).exits(1).says("The monitor Uptime is failing");
    let runs = project.run(&["history", "--json"]).data();
    assert_eq!((&runs["total"], &runs["runs"][0]["trigger"]), (&json!(1), &json!("schedule")));
    project
        .write("tests/up.yaml", "name: Up\nurl: '{{baseUrl}}/health'")
        .run(&["monitor", "run", "uptime"])
        .exits(0);
    project.run(&["problems"]).exits(0);
    project.run(&["monitor", "pause", "uptime"]).exits(0);
    project.run(&["monitor"]).says("paused");
    project.run(&["monitor", "remove", "uptime"]).exits(0);
    project.run(&["monitor"]).says("No monitors");
}
