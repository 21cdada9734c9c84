//! Settings ▸ Workspace.

use egui::Ui;
use testpion_kit::{self as kit, Field, space, text};
use testpion_ops::NoInput;
use testpion_ops::environments::{ManifestFile, ReadManifest, SaveManifest};
use testpion_ops::facade::store::MANIFEST;

use super::State;
use super::variables::{self, Editable, LocalValues};
use crate::{Event, Pending, Shell, ShellCommand};

const DRAFT: &str = "settings.workspace";

#[derive(Default)]
pub struct Page {
    draft: Option<Editable<ManifestFile>>,
    loading: Option<Pending<ManifestFile>>,
    local: LocalValues,
}

impl Page {
    pub fn on(&mut self, event: &Event, shell: &mut Shell) {
        self.local.on(event);
        if *event == Event::WorkspaceOpened {
            self.draft = shell.recall(DRAFT);
        }
        if *event == Event::WorkspaceOpened || event.touches(MANIFEST) {
            self.loading = Some(shell.request::<ReadManifest>(NoInput {}));
        }
    }

    fn remember(&self, shell: &mut Shell) {
        let mut unsaved = self.draft.clone().filter(Editable::is_unsaved);
        if let Some(draft) = &mut unsaved {
            crate::views::drop_secret_values(
                &mut draft.edited.manifest.variables,
                &draft.saved.manifest.variables,
            )
        }
        shell.remember(DRAFT, &unsaved);
    }

    pub fn save(&mut self, shell: &mut Shell) {
        let Some(Editable { edited: sent, .. }) = self.draft.clone().filter(Editable::is_unsaved) else {
            return;
        };
        shell.call::<SaveManifest, State>(sent.clone(), move |state, saved, shell| {
            let (Some(outcome), Some(draft)) = (shell.ok(saved), &mut state.workspace.draft) else { return };
            draft.was_saved(&sent, outcome.saved, |edited, saved| edited.hash.clone_from(&saved.hash));
            variables::report_saved("the workspace", outcome.notices, MANIFEST, shell);
            state.workspace.remember(shell);
        });
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        if let Some(file) = shell.receive(&mut self.loading) {
            self.draft.get_or_insert_with(|| Editable::new(file.clone())).update_from(file);
        }
        let Some(draft) = &mut self.draft else { return };
        let manifest = &mut draft.edited.manifest;
        text::muted(ui, "Its variables apply in every environment that does not set them itself.");
        ui.add_space(space::S);
        kit::form_row(ui, "Name", |ui| {
            Field::new("Workspace name", &mut manifest.name).width(280.0).show(ui)
        });
        kit::form_row(ui, "Description", |ui| {
            Field::new("Description", &mut manifest.description).rows(2).show(ui)
        });
        kit::form_row(ui, "Folder", |ui| {
            if kit::link(ui, &shell.workspace.root.to_string_lossy()).clicked() {
                shell.queue(ShellCommand::OpenOutside(shell.workspace.root.clone()));
            }
        });
        kit::section(ui, "Variables");
        crate::views::variable_table(ui, &mut manifest.variables);
        ui.add_space(space::XS);
        ui.horizontal(|ui| draft.buttons(ui, shell));
        self.local.show(ui, None, &draft.saved.manifest.variables, shell);
        self.remember(shell);
    }
}
