//! Importing and exporting Arazzo.

use egui::Ui;
use testpion_format::file;
use testpion_kit::{self as kit, Tone, icon};
use testpion_ops::Context;
use testpion_ops::deploy::{ExportArazzo, ExportArazzoInput, ImportArazzo, ImportArazzoInput};
use testpion_report::display::counted;

use super::Command;
use crate::shell::Toast;
use crate::{Shell, ShellCommand};

pub fn entries(ui: &mut Ui, flow: Option<&String>, shell: &mut Shell) {
    if kit::menu_item(ui, icon::DOWNLOAD_SIMPLE, "Import Arazzo…") {
        shell.queue(Command::ImportArazzo(None));
    }
    if let Some(path) =
        flow.filter(|path| file::is_test_file(path) && kit::menu_item(ui, icon::EXPORT, "Export as Arazzo…"))
    {
        shell.queue(Command::ExportArazzo(path.clone()));
    }
}

fn toast(message: String, notes: &[String]) -> Toast {
    if notes.is_empty() {
        Toast::success(message)
    } else {
        Toast::new(Tone::Warning, message).detail(notes.join("\n"))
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
    shell.start(import, |imported, shell| {
        let Some(imported) = shell.ok(imported) else { return };
        let flows = imported.files.iter().filter(|path| file::is_test_file(path));
        let message = format!(
            "Imported {}. Set {}.",
            counted(flows.clone().count() as u64, "flow"),
            imported.variables.join(", ")
        );
        if let Some(commit) = &imported.commit {
            shell.committed(commit, toast(message.clone(), &imported.notes));
        }
        for first in flows.take(1) {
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
    shell.start(export, |exported, shell| {
        if let Some(exported) = shell.ok(exported) {
            shell.toast(toast("Exported the flow".into(), &exported.notes));
        }
    });
}
