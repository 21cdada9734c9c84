//! What changed in a definition since a commit, or since another file.

use egui::{Panel, Ui};
use testpion_format::words;
use testpion_kit::{self as kit, Button, Field, List, Row, Tone, colors, icon, text};
use testpion_ops::ItemRef;
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::generate::contracts::{Change, Diff, DiffDefinitions, DiffInput, Level};

use super::{Loaded, method_and_path};
use crate::commands::collections::{self, Target};
use crate::views::ai_button;
use crate::{Shell, ShellCommand};

const MOST_CHANGES: usize = 20_000;

pub struct Compare {
    typed: String,
    /// What `diff` is a comparison with.
    old: String,
    diff: Loaded<Diff>,
    breaking_only: bool,
    selected: Option<usize>,
}

impl Default for Compare {
    fn default() -> Self {
        Self {
            typed: "HEAD".into(),
            old: "HEAD".into(),
            diff: Loaded::default(),
            breaking_only: false,
            selected: None,
        }
    }
}

impl Compare {
    pub fn outdate(&mut self) {
        self.diff.outdate();
    }

    pub fn show(&mut self, ui: &mut Ui, path: &str, shell: &mut Shell) {
        kit::bar(ui, |ui| {
            text::muted(ui, "Changes since");
            let field = Field::new("Earlier version", &mut self.typed)
                .hint("A branch, tag, commit or file")
                .width(240.0)
                .show(ui);
            if Button::new("Compare").clicked(ui) || Field::submitted(&field) {
                (self.old, self.diff) = (self.typed.trim().to_owned(), Loaded::default());
            }
            if matches!(&self.diff.value, Some(Ok(diff)) if diff.breaking_count + diff.non_breaking_count > 0)
            {
                kit::right(ui, |ui| {
                    let about =
                        || TaskInput::new(Task::ExplainApiChanges).about(ItemRef::Spec(path.to_owned()));
                    ai_button(ui, shell, "Explain", || TaskInput {
                        target: Some(ItemRef::Named(self.old.clone())),
                        ..about()
                    });
                });
            }
        });
        let is_new = self.diff.update(shell, || {
            let input = DiffInput {
                old: self.old.clone(),
                new: path.to_owned(),
                breaking_only: false,
                limit: Some(MOST_CHANGES),
            };
            move |context| context.call::<DiffDefinitions>(input)
        });
        if is_new {
            self.selected = None;
        }
        if self.old == "HEAD" && matches!(&self.diff.value, Some(Err(error)) if error.location.is_none()) {
            let advice =
                "There is no commit of this file to start from. Type the path of another version above.";
            return kit::empty_state(ui, icon::GIT_DIFF, "Nothing to compare with yet", advice, |_| ());
        }
        let Some(diff) = self.diff.ready(ui, shell) else { return };
        if diff.breaking_count + diff.non_breaking_count == 0 {
            let advice = format!("The saved file describes the same API as {}.", diff.old);
            return kit::empty_state(ui, icon::CHECK_CIRCLE, "No changes", &advice, |_| ());
        }
        kit::padded(ui, |ui| {
            ui.horizontal(|ui| {
                text::heading(ui, words::count(diff.breaking_count as u64, "breaking change"));
                text::muted(ui, format!("and {} that break nobody", diff.non_breaking_count));
                kit::right(ui, |ui| kit::checkbox(ui, &mut self.breaking_only, "Breaking only"));
            });
        });
        let change =
            |row: usize| diff.breaking.get(row).or_else(|| diff.non_breaking.get(row - diff.breaking.len()));
        if let Some(selected) = self.selected.and_then(change) {
            let frame = kit::panel_frame(colors(ui).canvas).inner_margin(kit::space::M);
            Panel::bottom("touched tests").frame(frame).show(ui, |ui| details(ui, selected, shell));
        }
        let rows = diff.breaking.len() + if self.breaking_only { 0 } else { diff.non_breaking.len() };
        List::new("changes", rows).show(ui, |ui, position| {
            let Some(change) = change(position) else { return };
            let (method, path) = method_and_path(&change.operation);
            let detail = if change.part().is_empty() {
                change.message.clone()
            } else {
                format!("{}: {}", change.part(), change.message)
            };
            let tests = if change.test_count > 0 {
                words::count(change.test_count as u64, "test")
            } else {
                String::new()
            };
            let row = Row::new(path).tag(method, kit::method_tone(method)).detail(&detail).trailing(&tests);
            let row = if change.level == Level::Breaking { row.badge("breaking", Tone::Danger) } else { row };
            if row.selected(self.selected == Some(position)).show(ui).clicked() {
                self.selected = Some(position);
            }
        });
    }
}

fn details(ui: &mut Ui, change: &Change, shell: &mut Shell) {
    text::strong(ui, format!("{}: {}", change.place, change.message));
    text::muted(
        ui,
        if change.tests.is_empty() { "No test sends this operation." } else { "It touches these tests." },
    );
    List::new("tests", change.tests.len()).max_rows(6).show(ui, |ui, row| {
        let test = &change.tests[row];
        let row = Row::new(&test.name).icon(icon::FILE_CODE, Tone::Neutral).detail(&test.file);
        let row = if test.names_field { row.badge("uses the field", Tone::Warning) } else { row };
        if row.show(ui).clicked() {
            match &test.collection {
                Some(collection) => {
                    shell.queue(collections::Command::Open(Target::new(collection, Some(&test.id))))
                }
                None => shell.queue(ShellCommand::open_line(&test.file, test.line)),
            }
        }
    });
}
