//! Bringing requests in, and taking them out as Postman files, curl commands and tests.

use std::path::PathBuf;

use egui::{ScrollArea, Ui};
use testpion_format::{Error, Result, words};
use testpion_kit::{self as kit, Button, Code, Dialog, Tone, icon, text};
use testpion_ops::Context;
use testpion_ops::collections::{
    CopyAsCurl, Export, ExportInput, Import, ImportInput, Imported, SaveAsTest, SaveTestInput, SendInput,
};

use super::{Command, State, Target};
use crate::commands::runs;
use crate::shell::{PathDialogs, Toast};
use crate::{BackgroundJob, Shell, ShellCommand};

#[derive(Default)]
pub struct Dialogs {
    import: Option<ImportDialog>,
    /// Imports that left something behind or moved credentials, for the user to read.
    reports: Vec<Imported>,
}

struct ImportDialog {
    into: Option<Target>,
    text: Code,
    error: Option<Error>,
    job: BackgroundJob,
}

impl Dialogs {
    pub fn ask(&mut self, into: Option<Target>) {
        let mut text = Code::new("", kit::Language::Plain);
        text.focus();
        self.import = Some(ImportDialog { into, text, error: None, job: BackgroundJob::default() });
    }

    pub fn show(&mut self, context: &egui::Context, shell: &mut Shell) {
        self.import.take_if(|import| import.show(context, shell));
        if self.reports.first().is_some_and(|imported| report(context, imported)) {
            self.reports.remove(0);
        }
    }
}

impl ImportDialog {
    /// Returns whether it was dismissed.
    fn show(&mut self, context: &egui::Context, shell: &mut Shell) -> bool {
        let accepted = Dialog::accept_pressed(context);
        Dialog::new("Import").width(620.0).show(context, |ui| {
            let advice = "Paste a curl command, a Postman collection or environment, or a HAR file. \
                Credentials go to the secret store, and nothing that exists is replaced.";
            text::muted(ui, advice);
            self.text.boxed(ui, "Text to import", 8..=12, true);
            if let Some(error) = &self.error {
                shell.error_banner(ui, error);
            }
            Dialog::buttons(ui, |ui| {
                let is_idle = !self.job.is_running();
                let input = ImportInput {
                    collection: self.into.as_ref().map(|into| into.collection.clone()),
                    folder: self.into.as_ref().and_then(|into| into.item.clone()),
                    ..ImportInput::default()
                };
                let is_ready = is_idle && !self.text.text().trim().is_empty();
                if Button::primary("Import").enabled(is_ready).clicked(ui) || (accepted && is_ready) {
                    let input = ImportInput { text: Some(self.text.text().to_owned()), ..input };
                    self.job = import(shell, |context| context.call::<Import>(input));
                } else if Button::new("Choose a file…").icon(icon::FOLDER_OPEN).enabled(is_idle).clicked(ui)
                {
                    let paths = shell.paths.clone();
                    self.job = import(shell, move |context| {
                        import_file(context, paths.file("Import", &context.root())?, input)
                    });
                }
                if !is_idle {
                    kit::spinner(ui);
                }
            });
        })
    }
}

fn import_file(context: &Context, path: PathBuf, input: ImportInput) -> Result<Imported> {
    context.call::<Import>(ImportInput { path: Some(path.to_string_lossy().into_owned()), ..input })
}

pub fn import_dropped_files(ui: &Ui, shell: &mut Shell) {
    for path in ui
        .input(|input| input.raw.dropped_files.iter().map(|file| file.path().to_owned()).collect::<Vec<_>>())
    {
        import(shell, |context| import_file(context, path, ImportInput::default()));
    }
}

fn import(
    shell: &mut Shell,
    work: impl FnOnce(&Context) -> Result<Imported> + Send + 'static,
) -> BackgroundJob {
    shell.spawn(work, |state: &mut State, imported, shell| {
        let dialogs = &mut state.transfer;
        let imported = match (imported, &mut dialogs.import) {
            (Ok(imported), _) => imported,
            (Err(error), Some(import)) if error != Error::cancelled() => return import.error = Some(error),
            (Err(error), _) => return shell.fail(error),
        };
        dialogs.import = None;
        if let Some(commit) = &imported.commit {
            shell.committed(commit, Toast::success(format!("Imported {}", imported.name)));
        }
        if let Some(collection) = &imported.collection {
            shell.queue(Command::Open(Target::new(collection, imported.item.as_deref())));
        }
        if !(imported.notes.is_empty() && imported.secrets.is_empty()) {
            dialogs.reports.push(imported);
        }
    })
}

/// Returns whether it was dismissed.
fn report(context: &egui::Context, imported: &Imported) -> bool {
    let mut read = Dialog::accept_pressed(context);
    let dismissed = Dialog::new("What the import changed").width(560.0).show(context, |ui| {
        text::body(ui, format!("{} is now in {}.", imported.name, imported.path));
        ScrollArea::vertical().max_height(360.0).show(ui, |ui| {
            if !imported.secrets.is_empty() {
                kit::section(ui, "Moved to the secret store");
                text::mono(ui, imported.secrets.join(", "));
            }
            if !imported.notes.is_empty() {
                kit::section(ui, "Not carried over as it was");
            }
            imported.notes.iter().for_each(|note| kit::banner(ui, Tone::Warning, note, |_| ()));
        });
        read |= Dialog::buttons(ui, |ui| Dialog::default_button(ui, Button::primary("Done")));
    });
    read || dismissed
}

fn with_notes(message: String, notes: &[String]) -> Toast {
    match notes {
        [] => Toast::success(message),
        _ => Toast::new(Tone::Warning, message).detail(words::prefix(&notes.join("\n"), 900)),
    }
}

/// Asks where to, so it belongs in a job.
pub fn save_as(paths: &PathDialogs, name: &str, content: &[u8]) -> Result<PathBuf> {
    let path = paths.new_file("Save", name)?;
    std::fs::write(&path, content).map_err(|error| Error::io("write", &path, error))?;
    Ok(path)
}

pub fn export(input: ExportInput, shell: &mut Shell) {
    let paths = shell.paths.clone();
    shell.start(
        move |context| {
            let exported = context.call::<Export>(input)?;
            Ok((save_as(&paths, &exported.file_name, exported.text.as_bytes())?, exported.notes))
        },
        |exported, shell| {
            if let Some((path, notes)) = shell.ok(exported) {
                shell.toast(with_notes(format!("Exported to {}", path.display()), &notes));
            }
        },
    );
}

pub fn copy_as_curl(input: SendInput, shell: &mut Shell) {
    shell.call::<CopyAsCurl, State>(input, |_, curl, shell| {
        if let Some(curl) = shell.ok(curl) {
            shell.egui.copy_text(curl.command);
            shell.toast(with_notes("Copied the curl command".to_owned(), &curl.notes));
        }
    });
}

pub fn save_as_test(SendInput { collection, request, draft, .. }: SendInput, shell: &mut Shell) {
    save_test(SaveTestInput { collection, request, draft, ..SaveTestInput::default() }, shell);
}

pub fn save_sent_as_test(id: &str, shell: &mut Shell) {
    save_test(SaveTestInput { reference: Some(format!("history:{id}")), ..SaveTestInput::default() }, shell);
}

/// Writes the test file, and offers to run it or open it.
pub fn save_test(input: SaveTestInput, shell: &mut Shell) {
    shell.start(
        |context| context.call::<SaveAsTest>(input),
        |saved, shell| {
            let Some(saved) = shell.ok(saved) else { return };
            saved.commit.iter().for_each(|commit| shell.announce(commit));
            let message = format!("Saved {} in {}", words::count(saved.tests as u64, "test"), saved.path);
            let toast = with_notes(message, &saved.notes)
                .action("Run now", runs::Command::RunPath(saved.path.clone()));
            shell.toast(toast.action("Open test file", ShellCommand::open_file(saved.path)));
        },
    );
}
