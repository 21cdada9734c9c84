//! `run-collection`, where it is more than Newman or differs on purpose.

use serde_json::{Value, json};
use testpion_tests::{Demo, Project};

use super::echo::Echo;
use super::postman;

fn with_collection(items: &str) -> (Echo, Project) {
    let echo = Echo::start();
    let project = Project::with_base_url(&echo.url);
    project.write("c.json", postman::collection(&format!("item:{items}")));
    (echo, project)
}

fn each(project: &Project, key: &str) -> Value {
    project.results().iter().map(|result| result[key].clone()).collect()
}

const LOGIN_THEN_FAILURE: &str = r#"
  - { name: Unrelated, request: "{{baseUrl}}/unrelated" }
  - name: Log in
    request: "{{baseUrl}}/login"
    test: postman.setEnvironmentVariable("token", pm.response.json().token);
  - { name: Pet, request: "{{baseUrl}}/pet", test: 'pm.variables.set("id", pm.response.json().id)' }
  - name: Visits
    request: { url: "{{baseUrl}}/status/{{code}}?pet={{id}}", auth: { type: bearer, bearer: { token: "{{token}}" } } }
    test: pm.test("is found", () => pm.response.to.be.ok);
  - { name: After, request: "{{baseUrl}}/after" }
"#;

#[test]
fn the_example_collection_passes() {
    let demo = Demo::start(0).unwrap();
    let project = Project::example(&demo.url());
    project
        .run(&["run-collection", "veterinary api", "-e", "Development"])
        .exits(0)
        .never_says(testpion_demo::CLIENT_SECRET);
    assert!(project.results().iter().all(|result| result["file"] == "collections/veterinary-api.json"));
    project.run(&["run-collection", "Veterinary AP"]).exits(2).says("did you mean \"Veterinary API\"?");
    project
        .run(&["run-collection", "veterinary-api", "--folder", "Patient"])
        .exits(2)
        .says("did you mean \"Patients\"?");
}

#[test]
fn a_rerun_takes_the_requests_that_set_what_the_failures_read() {
    let (echo, project) = with_collection(LOGIN_THEN_FAILURE);
    project
        .run(&["run-collection", "c.json", "--env-var", "code=404"])
        .exits(1)
        .says("is found")
        .never_says("t-12345678");
    assert!(!project.read(format!("runs/{}/results.jsonl", project.last_run_id())).contains("t-12345678"));
    echo.take();
    let rerun = project
        .run(&["run-collection", "c.json", "--rerun-failed", "--env-var", "code=200", "--json"])
        .exits(0);
    assert_eq!(echo.take_urls(), ["/login", "/pet", "/status/200?pet=7"]);
    assert_eq!(each(&project, "role"), json!(["prerequisite", "prerequisite", null]));
    assert_eq!(rerun.data()["summary"]["total"], 1);
}

#[test]
fn a_rerun_takes_only_the_iterations_that_failed() {
    let (echo, project) = with_collection(LOGIN_THEN_FAILURE);
    project.write("codes.csv", "code\n200\n500\n200\n");
    project
        .run(&["run-collection", "c.json", "-d", "codes.csv", "--folder", "Pet", "--folder", "Visits"])
        .exits(1);
    echo.take();
    project.run(&["run-collection", "--rerun-failed"]).exits(1);
    assert_eq!(echo.take_urls(), ["/pet", "/status/500?pet=7"]);
}

#[test]
fn bail_skips_the_rest_and_resume_runs_it() {
    let (echo, project) = with_collection(LOGIN_THEN_FAILURE);
    project.run(&["run-collection", "c.json", "--env-var", "code=404", "--bail"]).exits(1);
    assert_eq!(each(&project, "status"), json!(["passed", "passed", "passed", "failed", "skipped"]));
    echo.take();
    project.run(&["run-collection", "--resume"]).exits(1);
    assert_eq!(echo.take_urls(), ["/login", "/after"]);
}

#[test]
fn an_unknown_next_request_is_an_error() {
    let (echo, project) = with_collection(
        r#"
  - { name: First, request: "{{baseUrl}}/1", test: 'postman.setNextRequest("Secnod")' }
  - { name: Second, request: "{{baseUrl}}/2" }"#,
    );
    project
        .run(&["run-collection", "c.json"])
        .exits(1)
        .says("no request called \"Secnod\"")
        .says("did you mean \"Second\"?");
    assert_eq!(echo.take_urls(), ["/1"]);
}

#[test]
fn an_unknown_host_names_its_variable() {
    let (_echo, project) = with_collection("\n  - { name: Lost, request: '{{baseURL}}/a?to=http://b' }");
    project
        .run(&["run-collection", "c.json"])
        .exits(1)
        .says("{{baseURL}} is not set; did you mean {{baseUrl}}?");
}

#[test]
fn cells_are_sent_as_typed() {
    let (echo, project) = with_collection("\n  - { name: Row, request: '{{baseUrl}}/{{zip}}/{{price}}' }");
    project.write("rows.csv", "\u{feff}zip;price\r\n008727100;1.10\r\n\r\n").write("none.csv", "zip,price\n");
    project.run(&["run-collection", "c.json", "-d", "rows.csv"]).exits(0);
    assert_eq!(echo.take_urls(), ["/008727100/1.10"]);
    project.run(&["run-collection", "c.json", "-d", "none.csv"]).exits(2).says("no rows");
}

#[test]
fn the_guard_stops_requests_and_scripts_that_change_data() {
    let (echo, project) = with_collection(
        r#"
  - { name: Delete, request: { method: DELETE, url: "{{baseUrl}}/1" } }
  - { name: Made a write, request: "{{baseUrl}}/2", prerequest: 'pm.request.method = "POST"' }
  - name: Sends a write
    request: "{{baseUrl}}/read"
    test: 'await pm.sendRequest({ method: "PUT", url: pm.variables.get("baseUrl") })'"#,
    );
    project.environment("Live", true, &[]);
    project.run(&["run-collection", "c.json", "-e", "Live"]).exits(1).says("--allow-production");
    assert_eq!(
        (echo.take_urls(), each(&project, "status")),
        (vec!["/read".to_owned()], json!(["error", "error", "failed"]))
    );
    project.run(&["run-collection", "c.json", "-e", "Live", "--allow-production"]).exits(0);
    assert_eq!(echo.take().len(), 4);
}

#[test]
fn newmans_output_flags_work() {
    let (_echo, project) = with_collection(
        r#"
  - name: Sets
    request: "{{baseUrl}}/redirect/302"
    test: |
      pm.environment.set("n", 5);
      pm.environment.set("password", "hunter2-hunter2");
      pm.globals.set("g", pm.response.code);
      pm.test("no", () => pm.expect.fail());"#,
    );
    let flags = "run-collection c.json -x -r cli,junit --reporter-junit-export reports/out.xml --ignore-redirects --env-var a=b \
        --export-environment e.json --export-globals g.json --color off --timeout-request 5000 --delay-request 1 --retries 1";
    project.run(&flags.split_whitespace().collect::<Vec<_>>()).exits(0).says("password is a secret");
    assert!(project.read("reports/out.xml").contains("<failure"));
    assert_eq!(project.result("Sets")["attempts"], 2);
    let values = |path| {
        project.read_json(path)["values"]
            .as_array()
            .unwrap()
            .iter()
            .map(|pair| pair["value"].clone())
            .collect::<Value>()
    };
    assert_eq!((values("e.json"), values("g.json")), (json!(["b", 5, ""]), json!([302])));
}

#[cfg(unix)]
#[test]
fn an_endless_loop_of_requests_can_be_interrupted() {
    let (echo, project) = with_collection(
        "\n  - { name: Again, request: '{{baseUrl}}/', test: 'postman.setNextRequest(\"Again\")' }",
    );
    let running = project.spawn(&["run-collection", "c.json", "--delay-request", "5"]);
    testpion_tests::wait_until("it loops", || !echo.take().is_empty());
    running.interrupt();
    running.wait().exits(3);
    project.run(&["run-collection", "--resume"]).exits(2).says("setNextRequest");
}

#[test]
fn a_token_server_gets_no_placeholder() {
    let (_echo, project) = with_collection(
        r#"
  - name: Guarded
    request:
      url: "{{baseUrl}}/guarded"
      auth: { type: oauth2, oauth2: { grant_type: client_credentials, accessTokenUrl: "{{baseUrl}}/token", clientId: a, clientSecret: "{{missing}}" } }
"#,
    );
    project.run(&["run-collection", "c.json"]).exits(1).says("the variable {{missing}} is not set");
}

#[test]
fn cookies_and_collection_variables_outlast_a_run_in_files() {
    let (_echo, project) = with_collection(
        r#"
  - name: Visit
    request: "{{baseUrl}}/visit"
    test: |
      const visits = Number(pm.collectionVariables.get("visits") ?? 0);
      pm.test("has its cookie", () => pm.expect(pm.cookies.get("seen")).to.equal(visits ? "yes" : undefined));
      pm.collectionVariables.set("visits", visits + 1);
      pm.cookies.jar().set(pm.request.url, "seen", "yes");
"#,
    );
    let before = project.read_json("c.json");
    let exports = ["--export-cookie-jar", "jar.json", "--export-collection", "c.json"];
    project.run(&[&["run-collection", "c.json", "--bail", "failure"], &exports[..]].concat()).exits(0);
    let again = ["run-collection", "c.json", "--cookie-jar", "jar.json", "--disable-unicode"];
    project.run(&[&again[..], &exports[..]].concat()).exits(0).never_says("✓");
    let after = project.read_json("c.json");
    assert_eq!((&after["item"], &after["variable"][0]["value"]), (&before["item"], &json!(2)));
}

#[test]
fn auth_that_cannot_be_made_is_left_out_unless_the_server_misses_it() {
    for auth in [
        r#"{ type: jwt, jwt: { algorithm: RS256, privateKey: "not a key", payload: "{}" } }"#,
        r#"{ type: jwt, jwt: { algorithm: HS256, secret: "", payload: "{}" } }"#,
        "{ type: edgegrid, edgegrid: { clientToken: a } }",
        "{ type: kerberos }",
    ] {
        let (echo, project) = with_collection(&format!(
            r#"
  - {{ name: Open, request: {{ url: "{{{{baseUrl}}}}/login", auth: {auth} }} }}
  - name: Refuses a bad token
    request: {{ url: "{{{{baseUrl}}}}/status/401", auth: {auth} }}
    test: pm.test("is refused", () => pm.response.to.have.status(401));"#
        ));
        project.run(&["run-collection", "c.json"]).exits(1).says("warn: sent without credentials");
        assert_eq!(each(&project, "status"), json!(["passed", "error"]), "{auth}");
        assert!(echo.take().iter().all(|request| request["headers"]["authorization"].is_null()));
    }
}

#[test]
fn newmans_flags_choose_what_the_terminal_shows() {
    let (_echo, project) = with_collection(
        r#" [{ name: One, request: "{{baseUrl}}/pet", test: 'console.log("noted"); pm.test("is tea", () => pm.expect(1).to.equal(2))' }]"#,
    );
    let run = |flags: &[&str]| project.run(&[&["run-collection", "c.json"], flags].concat()).exits(1);
    run(&[]).says("noted").says("is tea").says("1 failed");
    run(&["--reporter-cli-no-console", "--reporter-no-summary"]).never_says("noted").never_says("1 failed");
    run(&["--reporter-cli-no-failures", "--reporter-cli-no-assertions"]).never_says("is tea");
    let timed = run(&["--reporter-cli-show-timestamps"]).text();
    assert!(regex::Regex::new(r"One  \d\d:\d\d:\d\d ").unwrap().is_match(&timed), "{timed}");
}

#[test]
fn a_reference_to_a_secret_manager_is_not_sent_as_the_credential() {
    let (echo, project) = with_collection(r#" [{ name: A, request: "{{baseUrl}}/?key={{apiKey}}" }]"#);
    project.write("e.json", json!({"id": "e", "variables": {"apiKey": "op://shop/api/key"}}).to_string());
    project.run(&["run-collection", "c.json", "-e", "e.json"]).exits(1).says("secret manager (op://)");
    assert!(echo.take().is_empty());
}

#[test]
fn a_cookie_from_an_earlier_request_has_its_attributes() {
    let (_echo, project) = with_collection(
        r#"
  - name: Sets
    request: "{{baseUrl}}/"
    test: pm.cookies.jar().set(pm.request.url, "id=1; Path=/deep; HttpOnly");
  - name: Reads
    request: "{{baseUrl}}/deep"
    test: |
      pm.test("kept", () => pm.expect(pm.cookies.one("id")).to.include({ path: "/deep", httpOnly: true }));
"#,
    );
    project.run(&["run-collection", "c.json"]).exits(0);
    assert_eq!(project.results()[1]["checks"][0]["name"], "kept");
}

#[test]
fn a_header_may_have_any_letter_and_a_status_any_words() {
    use std::io::{BufRead, BufReader, Write};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::with_base_url(&format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let head: Vec<_> =
            BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let name = head.iter().find_map(|line| line.strip_prefix("X-Name: ")).unwrap();
        write!(stream, "HTTP/1.1 200 FINE\r\nContent-Length: {}\r\n\r\n{name}", name.len()).unwrap();
    });
    let items = r#"item:
  - name: A
    request: { url: "{{baseUrl}}/", header: [{ key: X-Name, value: Zoë }] }
    test: pm.test("both", () => pm.response.to.have.status("FINE").and.have.body("Zoë"));"#;
    project.write("c.json", postman::collection(items)).run(&["run-collection", "c.json"]).exits(0);
}
