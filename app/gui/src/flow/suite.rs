//! A suite on the Flow tab: its setup, tests and teardown, to look at.

use std::sync::Arc;

use egui::Ui;
use serde_json::json;
use testpion_designer::Preview;
use testpion_format::Result;
use testpion_format::file::Suite;
use testpion_kit::{self as kit, Button, icon, text};

use crate::commands::runs;
use crate::{Shell, ShellCommand};

#[derive(Default)]
pub struct SuiteView {
    shown: Option<(Arc<String>, Result<Preview>)>,
}

/// A flow in which each entry of the suite is a sub-flow.
fn as_flow(suite: &Suite) -> String {
    let step = |file: &String| json!({ "type": "flow", "name": file, "file": file });
    let last_setup =
        |count: usize| Vec::from_iter(count.checked_sub(1).map(|index| format!("setup-{index}")));
    let mut steps = Vec::new();
    for (index, file) in suite.setup.iter().enumerate() {
        let own = steps.push_mut(step(file));
        (own["id"], own["dependsOn"]) = (json!(format!("setup-{index}")), json!(last_setup(index)));
    }
    for file in &suite.tests {
        steps.push_mut(step(file))["dependsOn"] = json!(last_setup(suite.setup.len()));
    }
    for file in &suite.teardown {
        steps.push_mut(step(file))["finally"] = json!(true);
    }
    json!(steps).to_string()
}

impl SuiteView {
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let Some((path, text)) = shell.files.active().map(|file| (file.path.clone(), file.code.snapshot()))
        else {
            return;
        };
        kit::bar(ui, |ui| {
            text::muted(ui, "A suite is read-only here.");
            if kit::link(ui, "Edit its text").clicked() {
                shell.queue(ShellCommand::open_file(&path));
            }
            if kit::right(ui, |ui| Button::primary("Run suite").icon(icon::PLAY).clicked(ui)) {
                shell.queue(runs::Command::RunPath(path.clone()));
            }
        });
        self.shown.take_if(|(shown, _)| !Arc::ptr_eq(shown, &text));
        let read = || Suite::load(&text, &path).map(|suite| Preview::new(&as_flow(&suite), "suite.json"));
        match &mut self.shown.get_or_insert_with(|| (Arc::clone(&text), read())).1 {
            Ok(preview) => preview.show(ui),
            Err(error) => kit::padded(ui, |ui| shell.error_banner(ui, error)),
        }
    }
}
