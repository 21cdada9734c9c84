use egui::{Event, Key, Modifiers, PointerButton, RawInput, Rect, pos2, vec2};

use super::*;

const TEXT: &str = "\u{feff}name: 患者 é\r\ntests:\r\n\t- { a: \"{{b}}\" }\r\n\r\n  # 👩‍⚕️ ffi مرحبا, a line that is long enough to wrap\r\n";
const TYPED: [&str; 8] = ["a", " ", "é", "患", "{{", "e\u{301}", "\u{200d}", "👩‍⚕️"];
const KEYS: [Key; 17] = {
    use Key::*;
    [
        ArrowLeft, ArrowRight, ArrowUp, ArrowDown, Home, End, PageUp, PageDown, Backspace, Delete, Enter,
        Tab, Slash, A, Z, Y, Space,
    ]
};

fn any_event(random: &mut fastrand::Rng) -> Event {
    let held = [Modifiers::NONE, Modifiers::NONE, Modifiers::SHIFT, Modifiers::COMMAND | Modifiers::CTRL];
    let (modifiers, pos) = (held[random.usize(..4)], pos2(random.f32() * 240.0, random.f32() * 120.0));
    match random.u8(..12) {
        0..3 => Event::Text(TYPED[random.usize(..TYPED.len())].into()),
        3 => Event::Paste("x\r\n患\ry\n".into()),
        4 => Event::Cut,
        5 => Event::PointerMoved(pos),
        6 => Event::PointerButton { pos, button: PointerButton::Primary, pressed: random.bool(), modifiers },
        _ => Event::Key {
            key: KEYS[random.usize(..KEYS.len())],
            physical_key: None,
            pressed: true,
            repeat: false,
            modifiers,
        },
    }
}

#[test]
fn any_input_can_be_undone_to_the_last_byte() {
    let context = Context::default();
    crate::install(&context);
    for seed in 0..30 {
        let (mut random, mut code) = (fastrand::Rng::with_seed(seed), Code::new(TEXT, Language::Plain));
        code.markers.push(Marker { span: 9..15, tone: Tone::Danger, message: String::new() });
        code.notes.push(Note { line: 3, name: String::new(), status: None, text: "passed".into() });
        for _ in 0..40 {
            let events = (0..random.usize(1..4)).map(|_| any_event(&mut random)).collect();
            let screen_rect = Some(Rect::from_min_size(pos2(0.0, 0.0), vec2(240.0, 120.0)));
            code.focus();
            let input = RawInput { events, screen_rect, ..RawInput::default() };
            context.run_ui(input, |ui| _ = code.edit(ui, "Editor")).textures_delta.clear();
        }
        assert_eq!(code.buffer.line_starts, Buffer::new(code.text().to_owned()).line_starts, "seed {seed}");
        code.arrange_rows();
        let mut anew = wrap::Rows::default();
        anew.update(&code.buffer, code.columns);
        let all = |rows: &wrap::Rows| {
            Vec::from_iter((0..rows.count(&code.buffer)).map(|row| rows.row(&code.buffer, row)))
        };
        if code.folds.is_empty() {
            assert_eq!(all(&code.rows), all(&anew), "seed {seed}");
        }
        for _ in 0..200 {
            code.undo();
        }
        assert_eq!(code.text(), TEXT, "seed {seed}");
    }
}

#[test]
fn markers_and_notes_move_with_their_text() {
    let mut code = Code::new("a\nb\n", Language::Plain);
    code.markers.push(Marker { span: 2..3, tone: Tone::Danger, message: String::new() });
    code.notes.extend([1, 2].map(|line| Note {
        line,
        name: String::new(),
        status: None,
        text: String::new(),
    }));
    code.set_text("a!\n\nb\n");
    assert_eq!(&code.text()[code.markers[0].span.clone()], "b");
    assert_eq!([code.notes[0].line, code.notes[1].line], [1, 3]);
}
