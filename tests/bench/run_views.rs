//! The window with a run of a million rows, and with one that is under way.

use std::time::{Duration, Instant};

use egui::{pos2, vec2};
use testpion_gui::commands::runs::Command;
use testpion_gui::{ShellCommand, View};
use testpion_store::runs::{RunInfo, Trigger};
use testpion_tests::Project;

use crate::Bench;
use crate::screen::Screen;

const ROWS: u64 = 1_000_000;
const FRAME: Duration = Duration::from_millis(16);

pub fn run(bench: &Bench) {
    let Some(nginx) = bench.nginx() else { return };
    recorded(&project(&nginx.url, 1));
    live(&project(&nginx.url, ROWS));
}

fn label(row: u64) -> String {
    format!("Patient {}", row * 7_919 % 1_000_003)
}

fn project(url: &str, rows: u64) -> Project {
    let project = Project::with_base_url(url);
    let table: String = (0..rows).map(|row| format!("{row},{}\n", label(row))).collect();
    project.write("datasets/rows.csv", format!("number,label\n{table}"));
    let step = "{ name: Read, dataset: ../datasets/rows.csv, url: '{{baseUrl}}/patients/{{number}}', assertions: [{ type: status }] }";
    project.write("tests/rows.yaml", step);
    project
}

/// Copies of one real result, since sending a million requests takes longer than all the rest.
fn record_many_rows(project: &Project) {
    project.run(&["test"]).exits(0);
    let runs = project.workspace().runs();
    let mut result = runs.get("last").unwrap().results().unwrap().get(0).unwrap();
    // As in a real run, once its room for bodies is used up.
    let response = result.exchange.as_mut().and_then(|exchange| exchange.response.as_mut()).unwrap();
    (response.headers, response.body) = (Vec::new(), None);
    let mut recorder = runs.create(RunInfo::new("Rows", Trigger::Cli), &Default::default()).unwrap();
    for index in 0..ROWS {
        let row = result.row.as_mut().unwrap();
        (row.index, row.id) = (index, index.to_string());
        (row.values["number"], row.values["label"]) = (row.id.clone().into(), label(index).into());
        (result.id, result.name) = (format!("rows:read:{index}"), format!("Read [{index}]"));
        recorder.add(&result).unwrap();
    }
    recorder.finish(|_| ()).unwrap();
}

fn recorded(project: &Project) {
    record_many_rows(project);
    let began = Instant::now();
    let mut screen = Screen::open(project);
    screen.app.shell.queue(ShellCommand::Show(View::Runs));
    screen.app.shell.queue(Command::Open { run_id: project.last_run_id(), test: None });
    screen.find("Read [");
    println!("From start to the results of {ROWS} rows: {:.2?}, {}", began.elapsed(), peak_memory());
    let scroll = |screen: &mut Screen, what: &str| {
        paced(&format!("A frame while scrolling {what}"), 200, || {
            screen.scroll(pos2(600.0, 500.0), vec2(0.0, -400.0))
        });
    };
    scroll(&mut screen, "them");

    let began = Instant::now();
    screen.click("Data");
    screen.find("1,000,000 rows");
    println!("Their whole data grid: {:.2?}, {}", began.elapsed(), peak_memory());
    scroll(&mut screen, "it");
    let began = Instant::now();
    screen.click("label");
    screen.find("Patient 100000");
    println!("Sorted by a column of text: {:.2?}, {}", began.elapsed(), peak_memory());
}

fn live(project: &Project) {
    let mut screen = Screen::open(project);
    screen.app.shell.queue(ShellCommand::Show(View::Runs));
    screen.app.shell.queue(Command::RunPath("tests/rows.yaml".into()));
    screen.find("Read [");
    paced("A frame during a run", 200, || screen.frame([]));
    screen.click("Cancel");
    screen.find("Cancelled");
    let summary = project.read_json(format!("runs/{}/summary.json", project.last_run_id()));
    let [passed, ms] = ["passed", "durationMs"].map(|key| summary[key].as_f64().unwrap());
    println!("That run gave {:.0} results a second", passed / ms * 1_000.0);
}

/// Frames at a display's pace, so that the work behind them goes on as it does in the window.
fn paced(name: &str, frames: usize, mut frame: impl FnMut()) {
    let timed = |_| {
        let began = Instant::now();
        frame();
        let time = began.elapsed();
        std::thread::sleep(FRAME.saturating_sub(time));
        time
    };
    crate::harness::print_spread(name, (0..frames).map(timed).collect());
}

/// Of this whole process, so run the topic alone.
fn peak_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    kilobytes.map_or("memory unknown".to_owned(), |kilobytes: u64| format!("{} MB at most", kilobytes / 1024))
}
