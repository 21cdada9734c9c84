//! Running a collection or a folder.

use egui::Ui;
use testpion_format::{Error, Result};
use testpion_kit::{self as kit, Button, Field, Tone, icon, text};
use testpion_ops::collections::CollectionRequest;
use testpion_ops::run::{DataRequest, RunRequest};

use super::{Command, Part, State, Target};
use crate::Shell;
use crate::commands::runs;
use crate::shell::FilePicker;
use crate::views::RunPanel;

#[derive(Default)]
pub struct Runner {
    iterations: String,
    delay: String,
    data: String,
    picker: FilePicker,
    bail: bool,
    /// It was asked to run, and waits for the collection's changes to be saved.
    is_waiting: bool,
    panel: Option<RunPanel>,
}

fn number<T: std::str::FromStr>(typed: &str, name: &str) -> Result<Option<T>> {
    let parsed = Some(typed.trim()).filter(|typed| !typed.is_empty()).map(str::parse).transpose();
    parsed.map_err(|_| Error::config(format!("{name} must be a whole number")))
}

impl Runner {
    fn request(&self, target: &Target) -> Result<RunRequest> {
        let collection = CollectionRequest {
            folders: target.item.iter().cloned().collect(),
            iterations: number(&self.iterations, "Iterations")?,
            delay_ms: number(&self.delay, "The delay")?.unwrap_or_default(),
            ..CollectionRequest::of(&target.collection)
        };
        let source = Some(self.data.trim().to_owned()).filter(|path| !path.is_empty());
        Ok(RunRequest {
            data: source.is_some().then(|| DataRequest { source, ..DataRequest::default() }),
            bail: self.bail,
            ..collection.into_run()
        })
    }

    pub fn show(&mut self, ui: &mut Ui, target: &Target, shell: &mut Shell) {
        let fault = self.request(target).err();
        kit::padded(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                let is_free = !shell.runs.is_running;
                if Button::primary("Start run")
                    .icon(icon::PLAY)
                    .enabled(is_free && fault.is_none())
                    .clicked(ui)
                {
                    shell.queue(Command::Send(target.clone()));
                }
                Field::new("Iterations", &mut self.iterations).hint("Iterations").width(84.0).show(ui);
                Field::new("Delay", &mut self.delay).hint("Delay in ms").width(96.0).show(ui);
                Field::new("Data file", &mut self.data)
                    .hint("Data, as datasets/pets.csv")
                    .width(200.0)
                    .show(ui);
                self.picker.button(ui, "Choose the data", &mut self.data, shell);
                kit::checkbox(ui, &mut self.bail, "Stop at a failure");
            });
            if let Some(fault) = fault {
                text::toned(ui, fault.message, Tone::Danger);
            }
        });
        kit::divider(ui);
        ui.add_space(-ui.spacing().item_spacing.y);
        match &mut self.panel {
            Some(panel) => crate::fill(ui, "run", |ui| panel.show(ui, shell)),
            None => {
                let advice = "The requests run from top to bottom with their scripts and checks. \
                    With a data file they run once for each row.";
                kit::empty_state(ui, icon::PLAY_CIRCLE, "Not run yet", advice, |_| ());
            }
        }
    }
}

impl State {
    /// Sends a request, or runs a folder or a collection once its changes are saved.
    pub(super) fn send(&mut self, target: Target, shell: &mut Shell) {
        self.open(target.clone(), None, shell);
        let Some(document) = self.tabs.get_mut(&target) else { return };
        document.is_preview = false;
        if !document.draft.is_folder() {
            return document.response.send(document.send_input(shell), false, shell);
        }
        (document.part, document.runner.is_waiting) = (Part::Run, true);
        let open = self
            .tabs
            .list
            .iter()
            .filter(|document| document.on_disk != super::document::OnDisk::Deleted)
            .map(|document| document.target.clone());
        for other in open.filter(|other| other.collection == target.collection).collect::<Vec<_>>() {
            self.save(&other, shell);
        }
    }

    pub(super) fn start_waiting_runs(&mut self, shell: &mut Shell) {
        if !self.writer.is_idle() {
            return;
        }
        for document in self.tabs.list.iter_mut().filter(|document| document.runner.is_waiting) {
            document.runner.is_waiting = false;
            let target = document.target.clone();
            let Some(request) = shell.ok(document.runner.request(&target)) else { continue };
            let start = runs::Start::new(request).in_place().on_started(move |run_id, shell| {
                shell.with_area(|state: &mut Self, _| {
                    if let Some(document) = state.tabs.get_mut(&target) {
                        document.runner.panel = Some(RunPanel::new(run_id));
                    }
                });
            });
            shell.queue(runs::Command::Start(start));
        }
    }
}
