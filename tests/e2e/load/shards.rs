//! Shards of a load test, and their merge.

use serde_json::json;

use super::{count, load, start};

#[test]
fn shards_share_the_rate_and_the_rows_and_merge_into_one_test() {
    let (server, project) = start();
    project.write("rows.csv", "ms\n0\n200\n");
    let test = "{{baseUrl}}/slow/{{ms}} --data rows.csv --rate 21 --duration 1 -t 'requests>=21,min<200'";
    let fast = load(&project, &format!("{test} --shard 1/2 -o out/1"), 0);
    assert_eq!((&fast["requests"], &fast["thresholds"][0]["passed"]), (&json!(11), &json!(null)));
    project.run(&["merge", "out"]).exits(2).says("shard 2/2 is missing");
    load(&project, &format!("{test} --shard 2/2 -o out/2"), 1);
    assert_eq!([count(&server, "GET /slow/0"), count(&server, "GET /slow/200")], [11, 10]);

    let whole = project.run(&["merge", "out", "--json"]).exits(0).data();
    assert_eq!((&whole["latency"]["count"], &whole["thresholds"][0]["passed"]), (&json!(21), &json!(true)));
    assert!(whole["latency"]["p90"].as_f64().unwrap() >= 200.0);
    assert_eq!(whole["latency"]["min"], fast["latency"]["min"]);

    let [first, second] = ["1", "2"].map(|shard| format!("out/{shard}/load-histograms.jsonl"));
    project.write(&first, format!("\u{feff}{}", project.read(&first).replace('\n', "\r\n\r\n")));
    project.run(&["merge", "out"]).exits(0);
    project.write(&second, project.read(&first));
    project.run(&["merge", "out"]).exits(2).says("belongs to another run");

    load(&project, &format!("{} --shard 2/2 -o out/2", test.replace("rate 21", "rate 5")), 1);
    project.run(&["merge", "out"]).exits(2).says("different load tests");
}

#[test]
fn a_shard_waits_for_its_start() {
    let (_server, project) = start();
    let at = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2);
    let result = load(&project, &format!("{{{{baseUrl}}}}/ok/a --rate 5 --duration 0.2 --start-at {at}"), 0);
    let started: jiff::Timestamp = result["startedAt"].as_str().unwrap().parse().unwrap();
    assert!(started.duration_since(at).as_millis() > -5 && jiff::Timestamp::now() > at);
}
