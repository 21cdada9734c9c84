//! A definition's operations.

use egui::Ui;
use testpion_format::words;
use testpion_kit::{self as kit, List, Row, Tone, text};
use testpion_ops::generate::{DefinitionPreview, PreviewDefinition, PreviewInput};

use super::{Loaded, matching};
use crate::Shell;

#[derive(Default)]
pub struct Overview {
    definition: Loaded<DefinitionPreview>,
    filter: String,
    /// The positions of the operations that pass the filter.
    shown: Vec<usize>,
}

impl Overview {
    pub fn outdate(&mut self) {
        self.definition.outdate();
    }

    pub fn show(&mut self, ui: &mut Ui, path: &str, shell: &mut Shell) {
        let mut is_new = self.definition.update(shell, || {
            let input =
                PreviewInput { spec: path.to_owned(), limit: Some(usize::MAX), ..PreviewInput::default() };
            move |context| context.call::<PreviewDefinition>(input)
        });
        let Some(definition) = self.definition.ready(ui, shell) else { return };
        kit::padded(ui, |ui| {
            text::title(ui, &definition.title);
            if let Some(line) = definition.description.lines().next() {
                text::muted(ui, words::prefix(line, 300));
            }
            ui.horizontal(|ui| {
                let all = words::count(
                    definition.total as u64,
                    if definition.is_asyncapi { "channel" } else { "operation" },
                );
                text::body(ui, format!("{all}, with a test written for {}", definition.tested));
                text::muted(ui, &definition.base_url);
            });
            is_new |= kit::filter_field(ui, "Filter operations", &mut self.filter).changed();
        });
        if is_new {
            self.shown = matching(&definition.operations, &self.filter, |own| {
                Some(format!("{} {} {} {}", own.method, own.path, own.name, own.tag))
            });
        }
        List::new("operations", self.shown.len()).show(ui, |ui, row| {
            let operation = &definition.operations[self.shown[row]];
            let row = Row::new(&operation.path).tag(&operation.method, kit::method_tone(&operation.method));
            let row = row.detail(&operation.name).trailing(&operation.tag);
            match (operation.deprecated, operation.tested) {
                (true, _) => row.badge("deprecated", Tone::Neutral),
                (_, false) => row.badge("no test", Tone::Warning),
                _ => row,
            }
            .show(ui);
        });
    }
}
