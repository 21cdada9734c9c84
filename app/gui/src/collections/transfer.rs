//! Bringing requests in, and taking them out as Postman files, curl commands and tests.

use std::path::PathBuf;

use egui::{ScrollArea, Ui};
use testpion_format::{Error, Result, words};
use testpion_kit::{self as kit, Button, Code, Dialog, Tone, icon, text};
use testpion_ops::collections::{
    CopyAsCode, CopyInput, Export, ExportInput, FORMATS, Import, ImportInput, ImportUrl, Imported, Language,
    ListImports, SaveAsTest, SaveTestInput, SendInput, is_url,
};
use testpion_ops::files::{ExportedFile, WriteExport};
use testpion_ops::{Context, ItemRef};

use super::{Command, State, Target};
use crate::commands::runs;
use crate::shell::{PathDialogs, Toast, with_notes};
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
    new_copy: bool,
    error: Option<Error>,
    job: BackgroundJob,
}

impl Dialogs {
    pub fn ask(&mut self, into: Option<Target>) {
        let mut text = Code::new("", kit::Language::Plain);
        text.focus();
        self.import =
            Some(ImportDialog { into, text, new_copy: false, error: None, job: BackgroundJob::default() });
    }

    pub fn show(&mut self, context: &egui::Context, shell: &mut Shell) {
        self.import.take_if(|import| import.show(context, shell));
        if self.reports.first().is_some_and(|imported| report(context, imported, shell)) {
            self.reports.remove(0);
        }
    }
}

impl ImportDialog {
    /// Returns whether it was dismissed.
    fn show(&mut self, context: &egui::Context, shell: &mut Shell) -> bool {
        // A URL or a path is one line, so Enter has nothing else to do.
        let typed = self.text.text().trim();
        let is_address =
            !typed.contains('\n') && (is_url(typed) || std::path::Path::new(typed).is_absolute());
        let entered = is_address
            && kit::is_typing(context)
            && context.input_mut(|input| input.consume_key(egui::Modifiers::NONE, egui::Key::Enter));
        let accepted = Dialog::accept_pressed(context) || entered;
        Dialog::new("Import").width(620.0).show(context, |ui| {
            text::body(ui, format!("Paste a text, a URL or a path, or choose a file or a folder. It reads {FORMATS}."));
            text::muted(ui, "Credentials go to the secret store. A second import updates the first, and keeps your edits.");
            self.text.boxed(ui, "Text to import", 8..=12, true);
            kit::checkbox(ui, &mut self.new_copy, "Make a new copy, even if it was imported before");
            if let Some(error) = &self.error {
                shell.error_banner(ui, error);
            }
            Dialog::buttons(ui, |ui| {
                let is_idle = !self.job.is_running();
                let input = ImportInput {
                    collection: self.into.as_ref().map(|into| into.collection.clone()),
                    folder: self.into.as_ref().and_then(|into| into.item.clone()),
                    new_copy: self.new_copy,
                    ..ImportInput::default()
                };
                let is_ready = is_idle && !self.text.text().trim().is_empty();
                if Button::primary("Import").enabled(is_ready).clicked(ui) || (accepted && is_ready) {
                    let typed = self.text.text().to_owned();
                    self.job = import(shell, |context| import_typed(context, typed, input));
                } else if Button::new("Choose a folder…").enabled(is_idle).clicked(ui) {
                    let paths = shell.paths.clone();
                    self.job = import(shell, move |context| import_file(context, paths.folder("Import a folder")?, input));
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

fn import_typed(context: &Context, typed: String, input: ImportInput) -> Result<Vec<Imported>> {
    let path = PathBuf::from(typed.trim());
    if is_url(&typed) {
        Ok(vec![context.call::<ImportUrl>(ImportInput { path: Some(typed.trim().to_owned()), ..input })?])
    } else if path.is_absolute() && path.exists() {
        import_file(context, path, input)
    } else {
        Ok(vec![context.call::<Import>(ImportInput { text: Some(typed), ..input })?])
    }
}

fn import_file(context: &Context, path: PathBuf, input: ImportInput) -> Result<Vec<Imported>> {
    let at = |path: String| ImportInput { path: Some(path), ..input.clone() };
    let paths = context.call::<ListImports>(at(path.to_string_lossy().into_owned()))?;
    paths.into_iter().map(|path| context.call::<Import>(at(path))).collect()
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
    work: impl FnOnce(&Context) -> Result<Vec<Imported>> + Send + 'static,
) -> BackgroundJob {
    shell.spawn(work, |state: &mut State, imported, shell| {
        let dialogs = &mut state.transfer;
        let all = match (imported, &mut dialogs.import) {
            (Ok(imported), _) => imported,
            (Err(error), Some(import)) if error != Error::cancelled() => return import.error = Some(error),
            (Err(error), _) => return shell.fail(error),
        };
        dialogs.import = None;
        for imported in all {
            if let Some(commit) = &imported.commit {
                let verb = if imported.update.is_some() { "Updated" } else { "Imported" };
                let toast = Toast::success(format!("{verb} {}", imported.name));
                shell.committed(commit, toast.detail(imported.details().join("\n")));
            }
            if let Some(collection) = &imported.collection {
                shell.queue(Command::Open(Target::new(collection, imported.item.as_deref())));
            }
            let has_environments = imported.update.is_none() && !imported.environments.is_empty();
            if has_environments || !(imported.notes.is_empty() && imported.secrets.is_empty()) {
                dialogs.reports.push(imported);
            }
        }
    })
}

/// Returns whether it was dismissed.
fn report(context: &egui::Context, imported: &Imported, shell: &mut Shell) -> bool {
    let mut read = Dialog::accept_pressed(context);
    let dismissed = Dialog::new("What the import changed").width(560.0).show(context, |ui| {
        text::body(ui, format!("{} is now in {}.", imported.name, imported.path));
        ScrollArea::vertical().max_height(360.0).show(ui, |ui| {
            environments(ui, imported, shell);
            if !imported.secrets.is_empty() {
                kit::section(ui, "Moved to the secret store");
                text::mono(ui, imported.secrets.join(", "));
            }
            if !imported.notes.is_empty() {
                kit::section(ui, "Not carried over as it was");
            }
            for note in &imported.notes {
                kit::banner(ui, Tone::Warning, note, |_| ());
            }
        });
        read |= Dialog::buttons(ui, |ui| Dialog::default_button(ui, Button::primary("Done")));
    });
    read || dismissed
}

/// The requests may need one of these to be in use before they reach their server.
fn environments(ui: &mut Ui, imported: &Imported, shell: &mut Shell) {
    if imported.environments.is_empty() {
        return;
    }
    kit::section(ui, "Environments that came with it");
    let (current, mut chosen) = (shell.environment_id(), None);
    for environment in
        shell.workspace.environments.iter().filter(|own| imported.environments.contains(&own.name))
    {
        ui.horizontal(|ui| {
            text::body(ui, &environment.name);
            if environment.is_production {
                kit::badge(ui, "production", Tone::Danger);
            }
            kit::right(ui, |ui| {
                if current.as_ref() == Some(&environment.id) {
                    kit::badge(ui, "In use", Tone::Success);
                } else if Button::new(&format!("Use {}", environment.name)).clicked(ui) {
                    chosen = Some(environment.id.clone());
                }
            });
        });
    }
    if chosen.is_some() {
        shell.queue(ShellCommand::ChooseEnvironment(chosen));
    }
}

/// Asks where to, so it belongs in a job.
pub fn save_as(context: &Context, paths: &PathDialogs, name: &str, content: Vec<u8>) -> Result<PathBuf> {
    let path = paths.new_file("Save", name)?;
    context.call::<WriteExport>(ExportedFile { path: path.clone(), content })?;
    Ok(path)
}

pub fn export(input: ExportInput, shell: &mut Shell) {
    let paths = shell.paths.clone();
    shell.after(
        move |context| {
            let exported = context.call::<Export>(input)?;
            Ok((save_as(context, &paths, &exported.file_name, exported.text.into_bytes())?, exported.notes))
        },
        |(path, notes), shell| shell.toast(with_notes(format!("Exported to {}", path.display()), &notes)),
    );
}

pub fn copy_as(request: SendInput, language: Language, shell: &mut Shell) {
    shell.perform::<CopyAsCode>(CopyInput { request, language }, move |copied, shell| {
        shell.egui.copy_text(copied.code);
        shell.toast(with_notes(format!("Copied as {language}"), &copied.notes));
    });
}

pub fn save_as_test(SendInput { collection, request, draft, .. }: SendInput, shell: &mut Shell) {
    save_test(SaveTestInput { collection, request, draft, ..SaveTestInput::default() }, shell);
}

pub fn save_sent_as_test(id: &str, shell: &mut Shell) {
    save_test(
        SaveTestInput { reference: Some(ItemRef::Sent(id.to_owned())), ..SaveTestInput::default() },
        shell,
    );
}

/// Writes the test file, and offers to run it or open it.
pub fn save_test(input: SaveTestInput, shell: &mut Shell) {
    shell.perform::<SaveAsTest>(input, |saved, shell| {
        if let Some(commit) = &saved.commit {
            shell.announce(commit);
        }
        let message = format!("Saved {} in {}", words::count(saved.tests as u64, "test"), saved.path);
        let toast =
            with_notes(message, &saved.notes).action("Run now", runs::Command::RunPath(saved.path.clone()));
        shell.toast(toast.action("Open test file", ShellCommand::open_file(saved.path)));
    });
}
