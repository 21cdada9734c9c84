//! The flow canvas, its edits and lint, on large flows.

use std::time::Instant;

use egui::{Event, Key, Modifiers, pos2, vec2};
use testpion_authoring::flow::{self, FlowEdit};
use testpion_authoring::{Known, lint};
use testpion_gui::ShellCommand;
use testpion_tests::Project;

use crate::Bench;
use crate::screen::Screen;

const PATH: &str = "tests/large.yaml";
const ROWS: usize = 25;

/// Columns of 25 steps. Each waits for two of the column before, and uses a value of one.
fn large_flow(steps: usize) -> String {
    let step = |number: usize| {
        let waits = number.checked_sub(ROWS).map(|left| [left, left / ROWS * ROWS + (left + 1) % ROWS]);
        let (waits, value) =
            waits.map(|[a, b]| (format!("s{a}, s{b}"), format!("{{{{v{a}}}}}"))).unwrap_or_default();
        format!(
            "  - id: s{number}\n    name: Step {number}\n    dependsOn: [{waits}]\n    url: \"{{{{baseUrl}}}}/items/{value}\"\n    \
             extract: {{ v{number}: $.id }}\n    assertions:\n      - {{ type: status, expected: 200 }}\n"
        )
    };
    format!("tests:\n{}", (0..steps).map(step).collect::<String>())
}

pub fn run(bench: &Bench) {
    for steps in [1_000, 10_000] {
        println!("A flow of {steps} steps");
        let text = large_flow(steps);
        frames(bench, &text);
        bench.time("Lint", 5, || assert!(lint(&text, PATH, &Known::default()).is_empty()));
        let connect = [FlowEdit::Connect { from: "s3".to_owned(), to: "s99".to_owned(), when: None }];
        bench.time("One edit", 5, || assert_ne!(flow::apply(&text, PATH, &connect).unwrap().text, text));
    }
}

fn frames(bench: &Bench, text: &str) {
    let project = Project::with_base_url("http://127.0.0.1");
    project.write(PATH, text);
    let mut screen = Screen::open(&project);
    let began = Instant::now();
    screen.app.shell.queue(ShellCommand::OpenFlow(PATH.to_owned()));
    screen.find("Start");
    println!("From opening it to its cards on screen: {:.2?}", began.elapsed());
    screen.settle();

    let press = |key| Event::Key {
        key,
        physical_key: None,
        pressed: true,
        repeat: false,
        modifiers: Modifiers::NONE,
    };
    // Swings around the middle of the flow, so that the canvas stays full of cards.
    let pan = |screen: &mut Screen, name: &str, speed: f32| {
        let mut frame = 0.0_f32;
        bench.time(name, 300, || {
            frame += 1.0;
            screen.scroll(pos2(900.0, 400.0), speed * vec2((frame / 20.0).cos(), (frame / 8.0).cos()));
        });
    };
    // From the closest zoom, these are the furthest that still show every detail, and names.
    for (steps_out, shown, speed) in [(6, "every detail shown (52%)", 30.0), (9, "names only (27%)", 8.0)] {
        for (key, times) in [(Key::F, 1), (Key::Plus, 25), (Key::Minus, steps_out)] {
            for _ in 0..times {
                screen.frame([press(key)]);
            }
            screen.settle();
        }
        pan(&mut screen, &format!("A frame while panning with {shown}"), speed);
        screen.find("Step ");
    }
    screen.frame([press(Key::F)]);
    screen.settle();
    pan(&mut screen, "A frame while panning zoomed out to fit", 2.0);
}
