//! The files that would be generated, shown before any is written.

use testpion_format::{Result, words};
use testpion_kit::{self as kit, Button, Dialog, List, Row, Tone, icon, text};
use testpion_ops::Context;
use testpion_ops::generate::{FlowsInput, GenerateFlows, GenerateTests, GeneratedSuite, TestsInput};

use super::Command;
use crate::Shell;

#[derive(Clone)]
pub enum Recipe {
    /// From the definition at this path.
    Tests(String),
    /// From a definition, a collection or a folder.
    Flows(String),
}

impl Recipe {
    pub(super) fn make(self, context: &Context, dry_run: bool) -> Result<GeneratedSuite> {
        match self {
            Self::Tests(spec) => context.call::<GenerateTests>(TestsInput { spec, name: None, dry_run }),
            Self::Flows(source) => context.call::<GenerateFlows>(FlowsInput { source, name: None, dry_run }),
        }
    }
}

pub struct Plan {
    pub recipe: Recipe,
    pub suite: GeneratedSuite,
}

impl Plan {
    /// Returns whether the user closed it.
    pub fn show(&self, context: &egui::Context, shell: &mut Shell) -> bool {
        let GeneratedSuite { tests, written, kept, variables, notes, .. } = &self.suite;
        let title =
            if matches!(self.recipe, Recipe::Tests(_)) { "Generate tests" } else { "Integration flows" };
        let mut cancelled = false;
        let dismissed = Dialog::new(title).width(600.0).show(context, |ui| {
            let tests = words::count(*tests as u64, "test");
            text::muted(ui, format!("{tests}, made with no model. Their example values come from the source, so look them over."));
            kit::section(ui, "Files");
            List::new("files", written.len() + kept.len()).max_rows(7).show(ui, |ui, row| {
                let (path, label, tone) = match written.get(row) {
                    Some(path) => (path, "new", Tone::Success),
                    None => (&kept[row - written.len()], "kept as it is", Tone::Neutral),
                };
                Row::new(path).icon(icon::FILE_TEXT, Tone::Neutral).badge(label, tone).show(ui);
            });
            kit::section(ui, "Variables that the tests read");
            List::new("variables", variables.len()).max_rows(5).show(ui, |ui, row| {
                let (variable, owners) = (&variables[row], variables[row].set_in.join(", "));
                let row = Row::new(&variable.name).icon(icon::BRACKETS_CURLY, Tone::Neutral);
                if owners.is_empty() { row.badge("not set yet", Tone::Warning) } else { row.trailing(&owners) }.show(ui);
            });
            if !notes.is_empty() {
                kit::section(ui, "Left out");
                List::new("notes", notes.len()).max_rows(3).show(ui, |ui, row| {
                    Row::new(&notes[row]).icon(icon::INFO, Tone::Neutral).show(ui);
                });
            }
            Dialog::buttons(ui, |ui| {
                let label = format!("Write {}", words::count(written.len() as u64, "file"));
                let is_ready = !written.is_empty();
if Button::primary(&label).enabled(is_ready).clicked(ui) || (is_ready && Dialog::accept_pressed(context)) {
                    shell.queue(Command::Write(self.recipe.clone()));
                }
                cancelled = Button::new("Cancel").clicked(ui);
            });
        });
        dismissed || cancelled
    }
}
