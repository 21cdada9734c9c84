//! A Postman collection in testpion and in Newman, the same work in k6 and Bruno, and the opening of a large saved collection.

use std::process::Command;

use serde_json::{Value, json};
use testpion_ops::collections;
use testpion_tests::Project;

use crate::Bench;

const SCRIPT: &str = r#"const body = pm.response.json();
pm.test("status", () => pm.response.to.have.status(200));
pm.test("name", () => pm.expect(body.name).to.eql("Rex"));
pm.test("city", () => pm.expect(body.owner.city).to.equal("Oslo"));
pm.variables.set("id", body.id);"#;

/// Each script differs, so that none is compiled only once.
fn collection(url: &str, requests: usize) -> String {
    let request = |number: usize| {
        let script = json!({"exec": SCRIPT.replace("\"status\"", &format!("\"status of {number}\"")).lines().collect::<Vec<_>>()});
        json!({
            "name": format!("Request {number}"),
            "request": {"method": "GET", "url": format!("{url}/patients/{number}?after={{{{id}}}}")},
            "event": [{"listen": "test", "script": script}],
        })
    };
    let info = json!({"name": "Large", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"});
    json!({"info": info, "variable": [{"key": "id", "value": "0"}], "item": (0..requests).map(request).collect::<Value>()}).to_string()
}

/// One loop, as people write it for k6, though that spares it compiling a script for each request.
fn k6_script(url: &str, requests: usize) -> String {
    format!(
        "import http from 'k6/http'; import {{ check }} from 'k6';
        export const options = {{ vus: 1, iterations: 1, thresholds: {{ checks: ['rate==1'] }} }};
        export default function () {{
          for (let number = 0, id = 0; number < {requests}; number++) {{
            const response = http.get(`{url}/patients/${{number}}?after=${{id}}`);
            const body = response.json();
            check(response, {{ [`status of ${{number}}`]: r => r.status === 200, name: () => body.name === 'Rex', city: () => body.owner.city === 'Oslo' }});
            id = body.id;
          }}
        }}"
    )
}

fn write_for_bruno(project: &Project, url: &str, requests: usize) {
    project.write(
        "bruno/bruno.json",
        json!({"version": "1", "name": "Large", "type": "collection"}).to_string(),
    );
    for number in 1..=requests {
        let request = format!(
            r#"meta {{
  name: Request {number}
  type: http
  seq: {number}
}}

get {{
  url: {url}/patients/{number}?after={{{{id}}}}
}}

tests {{
  const body = res.getBody();
  test("status of {number}", () => expect(res.getStatus()).to.equal(200));
  test("name", () => expect(body.name).to.eql("Rex"));
  test("city", () => expect(body.owner.city).to.equal("Oslo"));
  bru.setVar("id", body.id);
}}
"#
        );
        project.write(format!("bruno/{number}.bru"), request);
    }
}

pub fn run(bench: &Bench) {
    let Some(nginx) = bench.nginx() else { return };
    let project = Project::new();
    project.write("large.json", collection(&nginx.url, 1_000));
    let work = "1,000 requests, each with three pm.test and a pm.variables.set";
    let mut runners =
        vec![("testpion", project.command(&["run-collection", "large.json", "-r", "cli,junit"]))];
    if let Some(mut k6) = bench.program("k6").map(Command::new) {
        project.write("k6.js", k6_script(&nginx.url, 1_000));
        k6.args(["run", "--quiet", "--no-usage-report", "k6.js"]).current_dir(project.root());
        runners.push(("k6", k6));
    }
    let ours = bench.race(work, 7, &mut runners)[0];
    write_for_bruno(&project, &nginx.url, 1_000);
    for (name, folder, line) in [
        ("Newman", ".", "newman run large.json -r cli,junit"),
        ("Bruno", "bruno", "bru run --sandbox developer --reporter-junit junit.xml"),
    ] {
        let mut words = line.split(' ');
        let Some(mut peer) = bench.program(words.next().unwrap()).map(Command::new) else { continue };
        // One run is enough of a program that takes this long.
        let theirs = bench.once(peer.args(words).current_dir(project.path(folder)).env("NO_PROXY", "*"));
        let (time, memory) = (theirs.time.div_duration_f64(ours.time), theirs.peak_mb / ours.peak_mb);
        println!(
            "  {name} took {:.1?} and {:.0} MB: {time:.0}x time, {memory:.2}x memory",
            theirs.time, theirs.peak_mb
        );
    }
    assert_eq!(
        project.results().iter().filter(|result| result["checks"][2]["passed"] == true).count(),
        1_000
    );

    project.write("larger.json", collection(&nginx.url, 5_000));
    bench.race(
        "Importing 5,000 requests",
        1,
        &mut [("testpion", project.command(&["import", "larger.json"]))],
    );
    let workspace = project.workspace();
    bench.time("Reading a saved collection of 5,000 requests", 9, || {
        assert_eq!(collections::load(&workspace, "large").unwrap().value.requests().count(), 5_000);
    });
}
