use egui::{Event, Key, Modifiers, OutputCommand, vec2};
use testpion_tests::Project;

use super::{PATH, edges, open, saved};

const FLOW: &str = r#"# Why this flow exists
tests:
  # The first one
  - id: a   # short
    name: One
    url: 'http://127.0.0.1:1/a'

  - { id: b, name: Two, dependsOn: a, url: "http://127.0.0.1:1/b" }
  - { id: c, name: Three, type: log, message: hi }
"#;

#[test]
fn a_drag_connects_and_a_cycle_is_refused_with_its_reason() {
    let project = Project::new();
    let mut window = open(&project, FLOW);
    window.drag_onto("Two out port", "One card").sees("that would make a cycle: a → b → a");
    assert_eq!(saved(&mut window, &project), FLOW);
    window.drag_onto("Two out port", "Three card");
    assert_eq!(saved(&mut window, &project), FLOW.replace("type: log,", "type: log, dependsOn: [b],"));
}

#[test]
fn a_field_changes_its_own_line_and_typing_is_never_lost() {
    let project = Project::new();
    let mut window = open(&project, FLOW);
    window.click("One card").fill("URL", "http://127.0.0.1:1/x").click("Two card");
    assert_eq!(saved(&mut window, &project), FLOW.replace("1/a", "1/x"));
    window.fill("Name", "Second").ctrl(Key::E);
    assert_eq!(saved(&mut window, &project), FLOW.replace("1/a", "1/x").replace("Two", "Second"));
}

#[test]
fn a_message_to_a_broker_has_a_field_for_each_of_its_parts() {
    let project = Project::new();
    let step = "{ name: Feed, type: mqtt, url: 'mqtt://127.0.0.1:1', send: { topic: a, data: one } }";
    let mut window = open(&project, &format!("tests:\n  - {step}\n"));
    window.click("Feed card").click("Add message").settle().type_text("b");
    window.fill("Message 2 payload", "{ grams: 5 }").ctrl(Key::E);
    let file = testpion_format::yaml::to_value(&saved(&mut window, &project)).unwrap();
    let messages =
        serde_json::json!([{"topic": "a", "data": "one"}, {"topic": "b", "payload": {"grams": 5}}]);
    assert_eq!(file["tests"][0]["send"], messages);
}

#[test]
fn text_that_does_not_parse_keeps_the_last_good_canvas() {
    let project = Project::new();
    let mut window = open(&project, FLOW);
    project.write(PATH, format!("{FLOW}  - {{ id: d"));
    assert!(window.sees("as it last could be read").shows("Three card"));
    project.write(PATH, FLOW.replace("Three", "Third"));
    window.sees("Third card").no_longer_sees("as it last could be read");
}

#[test]
fn a_selection_is_copied_with_its_edges() {
    let project = Project::new();
    let mut window = open(&project, FLOW);
    let (one, two) = (window.place_of("One card"), window.place_of("Two card"));
    window.drag_between(one - vec2(0.0, 70.0), two, Modifiers::SHIFT).sees("2 items");
    window.harness.event(Event::Copy);
    window.harness.step();
    let commands = window.harness.output().platform_output.commands.clone();
    let [OutputCommand::CopyText(copied)] = &commands[..] else { panic!("{commands:?}") };
    window.harness.event(Event::Paste(copied.clone()));
    window.sees("One 2 card");
    assert_eq!(edges(&saved(&mut window, &project)), ["a>b", "a-2>b-2"]);
}

#[test]
fn random_edits_keep_the_comments_and_undo_restores_every_byte() {
    for (seed, original) in
        [FLOW.to_owned(), format!("\u{feff}{}", FLOW.replace('\n', "\r\n"))].iter().enumerate()
    {
        let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(seed as u64));
        let mut window = open(&project, original);
        let mut versions = vec![original.clone()];
        for _ in 0..14 {
            window.focus("Flow canvas");
            for _ in 0..2 {
                window.press(
                    [Key::ArrowRight, Key::ArrowRight, Key::ArrowDown, Key::ArrowLeft][random.usize(..4)],
                );
            }
            match random.u8(..6) {
                0 => window
                    .press(Key::A)
                    .type_text(["delay", "cond", "parallel", "note", "output"][random.usize(..5)])
                    .press(Key::Enter),
                1 => window.press(Key::Delete),
                2 => window.ctrl(Key::D),
                3 => window.press_with(Modifiers::ALT, Key::ArrowDown),
                4 => window.press(Key::F2).type_text(&format!("Name: {}", random.u16(..))).press(Key::Enter),
                _ => window.press(Key::L),
            };
            let text = saved(&mut window, &project);
            assert!(text.contains("# Why this flow exists") && text.contains("# The first one"), "{text}");
            versions.push(text);
            versions.dedup();
        }
        assert!(versions.len() > 6, "{versions:#?}");
        window.focus("Flow canvas");
        for version in versions.iter().rev().skip(1) {
            assert_eq!(saved(window.ctrl(Key::Z), &project), *version);
        }
        assert_eq!(
            saved(window.press_with(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z), &project),
            versions[1]
        );
    }
}

#[test]
fn an_idle_canvas_asks_for_no_frames() {
    let project = Project::new();
    let mut window = open(&project, FLOW);
    window.until("the window to rest", |window| !window.harness.ctx.has_requested_repaint());
    assert!(window.shows("One card"));
}
