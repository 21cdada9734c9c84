//! However a run is split, stopped and continued, its verdict and totals are those of one plain run,
//! or the command refuses.

use std::collections::HashSet;
use std::fs;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use fastrand::Rng;
use serde_json::{Value, json};
use testpion_tests::{Project, Server};

/// How many workspaces each property is tried on. `TESTPION_TEST_SEEDS` asks for more.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("TESTPION_TEST_SEEDS").map_or(8, |count| count.parse().unwrap())
}

/// A random workspace whose requests go to `/ok`, `/broken` and `/flaky`.
struct World {
    project: Project,
    /// The paths that answer 500.
    down: Arc<Mutex<HashSet<&'static str>>>,
    files: Vec<Vec<Value>>,
    rows: Vec<&'static str>,
    rng: Rng,
    _server: Server,
}

#[derive(Debug, PartialEq)]
struct Verdict {
    code: i32,
    totals: Value,
}

impl World {
    fn new(seed: u64) -> Self {
        let down = Arc::new(Mutex::new(HashSet::from(["broken", "flaky"])));
        let known = down.clone();
        let answer = async move |Path(name): Path<String>| {
            let is_down = known.lock().unwrap().contains(name.as_str());
            (if is_down { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::OK }, r#"{"id": 7}"#)
        };
        let server = Server::start(Router::new().route("/{name}", get(answer)));
        let (project, rng) = (Project::with_base_url(&server.url), Rng::with_seed(seed));
        let mut world = Self { project, down, files: Vec::new(), rows: Vec::new(), rng, _server: server };
        world.rows = (0..world.rng.usize(1..6)).map(|_| world.path()).collect();
        world.files = (0..world.rng.usize(1..5)).map(|_| world.steps()).collect();
        world.save();
        world
    }

    fn path(&mut self) -> &'static str {
        match self.rng.u8(0..20) {
            0 => "broken",
            1..=3 => "flaky",
            _ => "ok",
        }
    }

    /// A step that makes something, some that use it or stand alone, and perhaps a clean-up.
    fn steps(&mut self) -> Vec<Value> {
        let url = |path: &str| format!("{{{{baseUrl}}}}/{path}");
        let mut steps = vec![json!({"id": "make", "url": url(self.path()), "extract": {"made": "$.id"}})];
        for _ in 0..self.rng.usize(0..4) {
            let path = self.path();
            steps.push(match self.rng.u8(0..6) {
                0 => json!({"url": url("{{path}}"), "dataset": "../rows.csv"}),
                1 => json!({"url": url("{{path}}"), "dataset": "../{{table}}.csv", "dependsOn": "make"}),
                2 => json!({"url": url(path) + "?id={{made}}", "dependsOn": "make"}),
                3 => json!({"url": url(path), "skip": true}),
                _ => json!({"url": url(path)}),
            });
        }
        if self.rng.bool() {
            steps.push(json!({"url": url("ok?id={{made}}"), "finally": true}));
        }
        steps
    }

    fn save(&self) {
        self.project.write("rows.csv", format!("path\n{}\n", self.rows.join("\n")));
        for (number, steps) in self.files.iter().enumerate() {
            let file = json!({"defaults": {"vars": {"table": "rows"}}, "tests": steps});
            self.project.write(format!("tests/{number}.json"), file.to_string());
        }
    }

    /// What people do between two runs, for better or worse.
    fn edit(&mut self) {
        let file = self.rng.usize(..self.files.len());
        let (step, row) = (self.rng.usize(..self.files[file].len()), self.rng.usize(..self.rows.len()));
        let path = if self.rng.bool() { "broken" } else { "ok" };
        let url = format!("{{{{baseUrl}}}}/{path}");
        match self.rng.u8(0..7) {
            0 => self.rows.insert(row, path),
            1 => self.rows[row] = path,
            2 => self.files[file][step]["name"] = format!("Renamed {}", self.rng.u32(..)).into(),
            3 => self.files[file][step]["url"] = url.into(),
            4 => self.files[file].insert(step, json!({"url": url})),
            5 if self.files[file][step]["id"] != "make" => drop(self.files[file].remove(step)),
            _ => self.files.push(vec![json!({"url": url})]),
        }
        self.save();
    }

    fn run(&self, arguments: &[&str]) -> Verdict {
        let output = self.project.run(&[arguments, &["--json"]].concat());
        let summary = &output.data()["summary"];
        Verdict {
            code: output.code,
            totals: json!(["passed", "failed", "skipped", "errors"].map(|key| &summary[key])),
        }
    }

    /// Leaves the last run as a kill at some byte would.
    fn tear_last_run(&mut self) {
        let folder = self.project.path("runs").join(self.project.last_run_id());
        let results = fs::read(folder.join("results.jsonl")).unwrap();
        fs::write(folder.join("results.jsonl"), &results[..self.rng.usize(..=results.len())]).unwrap();
        fs::remove_file(folder.join("summary.json")).unwrap();
    }

    fn shard(&self, number: usize, count: usize) {
        self.run(&["test", "--shard", &format!("{number}/{count}"), "-o", &format!("parts/{number}")]);
    }
}

#[test]
fn killed_and_bailed_runs_resume_to_the_plain_run() {
    for seed in seeds() {
        let mut world = World::new(seed);
        let plain = world.run(&["test"]);
        for _ in 0..2 {
            world.tear_last_run();
            assert_eq!(world.run(&["test", "--resume"]), plain, "seed {seed}, killed");
        }
        let mut verdict = world.run(&["test", "--bail", "-c", "1"]);
        while world.project.results().iter().any(|result| result["metadata"]["skip"] == "stopped") {
            assert_eq!(verdict.code, 1, "seed {seed}");
            verdict = world.run(&["test", "--resume"]);
        }
        assert_eq!(verdict, plain, "seed {seed}, bailed");
    }
}

#[test]
fn a_resume_after_an_edit_is_refused_or_right() {
    for seed in seeds() {
        let mut world = World::new(seed);
        world.run(&["test"]);
        world.tear_last_run();
        world.edit();
        let resumed = world.run(&["test", "--resume"]);
        assert!(resumed.code == 2 || resumed == world.run(&["test"]), "seed {seed}: {resumed:?}");
    }
}

#[test]
fn shards_merge_to_the_plain_run_or_are_refused() {
    for seed in seeds() {
        let mut world = World::new(seed);
        let count = world.rng.usize(1..5);
        for number in 1..=count {
            world.shard(number, count);
        }
        assert_eq!(world.run(&["merge", "parts"]), world.run(&["test"]), "seed {seed}");
        match seed % 3 {
            0 => drop(world.project.write("parts/1/results.jsonl", "")),
            1 => drop(world.run(&[
                "test",
                "--shard",
                &format!("1/{}", count + 1),
                "-g",
                "make",
                "-o",
                "parts/1",
            ])),
            _ => {
                world.edit();
                world.shard(count, count);
            }
        }
        let merged = world.run(&["merge", "parts"]);
        assert!(merged.code == 2 || merged == world.run(&["test"]), "seed {seed}: {merged:?}");
    }
}

#[test]
fn a_rerun_passes_only_when_a_plain_run_would() {
    let mut passes = 0;
    for seed in seeds() {
        let mut world = World::new(seed);
        world.files[0].push(json!({"url": "{{baseUrl}}/flaky"}));
        world.save();
        let bails = world.rng.bool();
        world.run(if bails { &["test", "--bail", "-c", "1"] } else { &["test"] });
        if world.rng.u8(0..4) == 0 {
            world.tear_last_run();
        }
        if world.rng.bool() {
            world.edit();
            world.run(&["test", "--rerun-failed"]);
        }
        world.edit();
        world.down.lock().unwrap().remove("flaky");
        let rerun = world.run(&["test", "--rerun-failed"]);
        assert!(rerun.code == 2 || rerun.code == world.run(&["test"]).code, "seed {seed}: {rerun:?}");
        passes += usize::from(rerun.code == 0);
    }
    assert!(passes > 0, "a rerun that never passes would meet the property too");
}
