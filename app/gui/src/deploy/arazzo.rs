//! Importing and exporting Arazzo.

use egui::Ui;
use testpion_format::file;
use testpion_kit::icon;
use testpion_ops::Context;
use testpion_ops::deploy::{ExportArazzo, ExportArazzoInput, ImportArazzo, ImportArazzoInput};
use testpion_report::display::counted;

use super::Command;
use crate::shell::with_notes;
use crate::{Shell, ShellCommand};

pub fn entries(ui: &mut Ui, flow: Option<&String>, shell: &mut Shell) {
    shell.offer(ui, icon::DOWNLOAD_SIMPLE, "Import Arazzo…", Command::ImportArazzo(None));
    if let Some(path) = flow.filter(|path| file::is_test_file(path)) {
        shell.offer(ui, icon::EXPORT, "Export as Arazzo…", Command::ExportArazzo(path.clone()));
    }
}

pub fn import(path: Option<String>, shell: &mut Shell) {
    let paths = shell.paths.clone();
    let import = move |context: &Context| {
        let ask = || {
            paths.file("Choose an Arazzo document", &context.root()).map(|path| path.display().to_string())
        };
        let path = path.map_or_else(ask, Ok)?;
        context.call::<ImportArazzo>(ImportArazzoInput { path, ..ImportArazzoInput::default() })
    };
    shell.after(import, |imported, shell| {
        let mut flows = imported.files.iter().filter(|path| file::is_test_file(path));
        let message = format!(
            "Imported {}. Set {}.",
            counted(flows.clone().count() as u64, "flow"),
            imported.variables.join(", ")
        );
        if let Some(commit) = &imported.commit {
            shell.committed(commit, with_notes(message, &imported.notes));
        }
        if let Some(first) = flows.next() {
            shell.queue(ShellCommand::OpenFlow(first.clone()));
        }
    });
}

pub fn export(file: String, shell: &mut Shell) {
    let (paths, name) = (shell.paths.clone(), format!("{}.arazzo.yaml", file::stem(&file)));
    let export = move |context: &Context| {
        let input = ExportArazzoInput { file, ..ExportArazzoInput::default() };
        // A flow that cannot be exported says so before the user picks a name.
        context.call::<ExportArazzo>(input.clone())?;
        context.call::<ExportArazzo>(ExportArazzoInput {
            out: Some(paths.new_file("Save the Arazzo document", &name)?),
            ..input
        })
    };
    shell.after(export, |exported, shell| {
        shell.toast(with_notes("Exported the flow".into(), &exported.notes))
    });
}
