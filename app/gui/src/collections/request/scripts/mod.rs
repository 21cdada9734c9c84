//! The scripts that run before a request and after its response.

mod help;

use egui::Ui;
use testpion_format::collection::Item;
use testpion_kit::{self as kit, Button, Language, TextEditor, icon};

const BEFORE: [(&str, &str); 3] = [
    ("Set a variable", "tp.variables.set('requestId', tp.uuid());"),
    ("Add a header", "tp.request.headers.upsert({ key: 'X-Request-Id', value: tp.uuid() });"),
    ("Skip this request", "if (!tp.variables.has('id')) tp.execution.skipRequest();"),
];
const AFTER: [(&str, &str); 4] = [
    ("Keep a value for later requests", "tp.environment.set('id', tp.response.json().id);"),
    ("Test the status", "tp.test('it succeeds', () => tp.response.to.have.status(200));"),
    ("Test a value", "tp.test('it has an id', () => tp.expect(tp.response.json()).to.have.property('id'));"),
    ("Choose the next request", "tp.execution.setNextRequest('Name of a request');"),
];

pub struct Editor {
    shows_before: Option<bool>,
    before: TextEditor,
    after: TextEditor,
}

impl Default for Editor {
    fn default() -> Self {
        let editor = || TextEditor::with_help(help::ScriptHelp);
        Self { shows_before: None, before: editor(), after: editor() }
    }
}

pub fn title(item: &Item) -> String {
    let written =
        [&item.pre_request_script, &item.test_script].into_iter().filter(|script| !script.trim().is_empty());
    format!("Scripts\t{}", written.count())
}

impl Editor {
    pub fn show(&mut self, ui: &mut Ui, item: &mut Item) {
        let shows_before = self
            .shows_before
            .get_or_insert(item.test_script.is_empty() && !item.pre_request_script.is_empty());
        kit::bar(ui, |ui| {
            kit::segmented(ui, shows_before, &[(true, "Before the request"), (false, "After the response")]);
            let (script, snippets) = if *shows_before {
                (&mut item.pre_request_script, &BEFORE[..])
            } else {
                (&mut item.test_script, &AFTER[..])
            };
            kit::menu(
                &kit::right(ui, |ui| Button::ghost("Insert").icon(icon::CODE).caret().show(ui)),
                |ui| {
                    for (label, code) in snippets {
                        if kit::menu_item(ui, "", label) {
                            let gap = if script.is_empty() || script.ends_with('\n') { "" } else { "\n" };
                            *script += &format!("{gap}{code}\n");
                        }
                    }
                },
            );
        });
        let (editor, name, script) = if *shows_before {
            (&mut self.before, "Pre-request script", &mut item.pre_request_script)
        } else {
            (&mut self.after, "Test script", &mut item.test_script)
        };
        editor.show(ui, name, script, Language::JavaScript, None);
    }
}
