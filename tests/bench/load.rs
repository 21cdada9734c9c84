//! Load generators against nginx: requests for each second of their own CPU time, and their memory.

use std::process::Command;

use regex::Regex;
use testpion_tests::Project;

use crate::Bench;

const SECONDS: &str = "10";
const CHECKED: &str = "url: '{{baseUrl}}/patients'
assertions:
  - { type: status, expected: 200 }
  - { type: equals, path: $.name, expected: Rex }
  - { type: equals, path: $.owner.city, expected: Oslo }";
const K6_SCRIPT: &str = "import http from 'k6/http';
import { check } from 'k6';
export default function () {
  check(http.get(__ENV.URL), {
    status: (r) => r.status === 200,
    name: (r) => r.json('name') === 'Rex',
    city: (r) => r.json('owner.city') === 'Oslo',
  });
}";

pub fn run(bench: &Bench) {
    let Some(nginx) = bench.nginx() else { return };
    let (project, url) = (Project::with_base_url(&nginx.url), format!("{}/patients", nginx.url));
    project.write("tests/checked.yaml", CHECKED).write("k6.js", K6_SCRIPT);
    let ours = |words: &[&str]| project.command(&[&["load", "--duration", SECONDS], words].concat());
    let our_count = r"([\d,]+) requests in";
    let duration = format!("{SECONDS}s");

    println!("A plain URL, 64 connections");
    let own = measure("testpion", &ours(&[&url, "-u", "64"]), our_count);
    if let Some(wrk) = bench.program("wrk") {
        let peer = measure(
            "wrk",
            Command::new(wrk).args(["-t2", "-c64", "-d", &duration, &url]),
            r"(\d+) requests in",
        );
        println!("  {:.2}x wrk", own / peer);
    }
    println!("A status check and two JSON checks, 64 connections");
    let own = measure("testpion", &ours(&["--test-file", "checked.yaml", "-u", "64"]), our_count);
    if let Some(k6) = bench.program("k6") {
        let mut k6 = Command::new(k6);
        k6.args([
            "run",
            "--quiet",
            "--no-usage-report",
            "-u",
            "64",
            "-d",
            &duration,
            "-e",
            &format!("URL={url}"),
        ]);
        println!("  {:.2}x k6", own / measure("k6", k6.arg(project.path("k6.js")), r"http_reqs\.+: (\d+)"));
    }
    println!("10,000 users who think for 5 s");
    measure("testpion", &ours(&[&url, "-u", "10000", "--think", "5s"]), our_count);
    #[cfg(feature = "gui")]
    frames(&project);
}

/// Runs `command` under GNU time, and returns its requests for each CPU second. `count` finds their number.
fn measure(name: &str, command: &Command, count: &str) -> f64 {
    let output = crate::harness::under_time(command, &["-f", "%U %S %M"]).output().unwrap();
    let (printed, timed) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?} failed:\n{printed}{timed}");
    let requests: f64 =
        Regex::new(count).unwrap().captures(&printed).unwrap()[1].replace(',', "").parse().unwrap();
    let figures: Vec<f64> =
        timed.lines().last().unwrap().split(' ').map(|figure| figure.parse().unwrap()).collect();
    let per_second = requests / (figures[0] + figures[1]);
    println!(
        "  {name:<12}{requests:>10} requests{per_second:>9.0} a CPU second{:>6.0} MB",
        figures[2] / 1024.0
    );
    per_second
}

#[cfg(feature = "gui")]
fn frames(project: &Project) {
    let saved = r#"{ "items": [{ "name": "Flat out", "data": { "testFile": "checked.yaml", "vus": 64, "duration": 10 } }] }"#;
    project.write("library/load-tests.json", saved);
    let mut screen = crate::screen::Screen::open(project);
    screen.app.shell.show_view(testpion_gui::View::Load);
    screen.click("Flat out");
    screen.settle();
    screen.click("Start");
    screen.find("Running now");
    let mut times = Vec::new();
    while screen.app.shell.is_busy() {
        std::thread::sleep(std::time::Duration::from_millis(16));
        let began = std::time::Instant::now();
        screen.frame([]);
        times.push(began.elapsed());
    }
    crate::harness::print_spread("A frame of the window meanwhile", times);
}
