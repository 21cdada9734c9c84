//! A request's saved responses.

use egui::Ui;
use testpion_format::collection::{Example, Ids};
use testpion_format::workspace::{KeyValue, Pairs};
use testpion_kit::{self as kit, Button, Field, Language, PairsTable, TextEditor, icon};

#[derive(Default)]
pub struct Editor {
    chosen: usize,
    shows_headers: bool,
    body: TextEditor,
}

fn add(examples: &mut Vec<Example>) {
    let name = format!("Example {}", examples.len() + 1);
    let id = examples.iter().map(|example| example.id.clone()).collect::<Ids>().claim(&name);
    let headers = Pairs(vec![KeyValue::new("Content-Type", "application/json")]);
    examples.push(Example { id, name, status: 200, headers, body: "{}".into(), ..Example::default() });
}

impl Editor {
    pub fn show(&mut self, ui: &mut Ui, examples: &mut Vec<Example>) {
        if examples.is_empty() {
            let advice = "An example is a saved response, which the mock server answers with.";
            return crate::views::scrolled(ui, |ui| {
                kit::text::muted(ui, advice);
                if Button::new("Write an example").icon(icon::PLUS).clicked(ui) {
                    add(examples);
                }
            });
        }
        let before = (self.chosen, examples.len());
        self.chosen = self.chosen.min(examples.len() - 1);
        kit::bar(ui, |ui| {
            let names: Vec<_> = examples.iter().map(|example| example.name.as_str()).enumerate().collect();
            kit::select(ui, "Example", &mut self.chosen, &names);
            kit::right(ui, |ui| {
                let removed = kit::icon_button(ui, icon::TRASH, "Remove the example").clicked();
                let added = kit::icon_button(ui, icon::PLUS, "Write an example").clicked();
                kit::segmented(ui, &mut self.shows_headers, &[(false, "Its body"), (true, "Its headers")]);
                let example = &mut examples[self.chosen];
                let mut status = Some(example.status).filter(|status| *status > 0);
                kit::number_field(ui, "Example status", "Status", &mut status);
                if status.unwrap_or_default() != example.status {
                    (example.status, example.status_text) = (status.unwrap_or_default(), String::new());
                }
                Field::new("Example name", &mut example.name).show(ui);
                if removed {
                    examples.remove(self.chosen);
                } else if added {
                    self.chosen = examples.len();
                    add(examples);
                }
            });
        });
        if before != (self.chosen, examples.len()) {
            self.body = TextEditor::default();
        }
        let Some(example) = examples.get_mut(self.chosen) else { return };
        if self.shows_headers {
            crate::views::scrolled(ui, |ui| PairsTable::new("Example header", &mut example.headers).show(ui));
        } else {
            let language = Language::guess(example.headers.header("content-type").unwrap_or_default());
            self.body.show(ui, "Example body", &mut example.body, language, None);
        }
    }
}
