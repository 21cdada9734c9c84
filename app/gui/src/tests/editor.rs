//! The active file's text, with its toolbar.

use egui::{Panel, Ui};
use testpion_kit::{self as kit, Button, Tone, colors, icon, text};

use super::assist::{Assist, explain};
use super::latest::Latest;
use super::{Command, NewKind, TESTS, is_runnable, subject_of};
use crate::commands::runs;
use crate::shell::{OnDisk, severity_look};
use crate::views::Conflict;
use crate::{Place, Shell, ShellCommand};

pub fn show(ui: &mut Ui, assist: &mut Assist, latest: &Latest, shell: &mut Shell) {
    let Some(path) = shell.files.active().map(|file| file.path.clone()) else {
        return nothing_open(ui, shell);
    };
    toolbar(ui, &path, shell);
    conflict(ui, &path, shell);
    if matches!(subject_of(&path), Some(crate::Subject::Spec { .. })) {
        return shell.draw(ui, Place::Definition(&path));
    }
    if is_runnable(&path) {
        assist.update(ui, latest, shell);
        mistake_at_cursor(ui, assist, shell);
    }
    let Some(file) = shell.files.active_mut() else { return };
    let output = file.code.edit(ui, "Editor");
    if output.changed {
        ui.request_repaint();
    }
    if let Some(run) = output.run.and_then(|note| assist.run_note(note)) {
        shell.queue(run);
    }
    if let Some(outcome) = output.opened.and_then(|note| latest.of(&path, assist.step(note)?)) {
        shell.queue(runs::Command::Open {
            run_id: outcome.result.run_id.clone(),
            test: Some(outcome.test.key.clone()),
        });
    }
}

fn nothing_open(ui: &mut Ui, shell: &mut Shell) {
    let advice = "Pick a file on the left, or start a new one. A test is a few lines of YAML.";
    kit::empty_state(ui, icon::LIST_CHECKS, "No file is open", advice, |ui| {
        if Button::primary("New test file…").clicked(ui) {
            shell.queue(Command::New { kind: NewKind::Test, folder: TESTS.into() });
        }
        if Button::ghost("Go to file…").clicked(ui) {
            shell.queue(ShellCommand::GoTo);
        }
    });
}

fn toolbar(ui: &mut Ui, path: &str, shell: &mut Shell) {
    let subject = subject_of(path);
    kit::bar(ui, |ui| {
        kit::right(ui, |ui| {
            if shell.runs.is_running {
                if Button::new("Cancel").icon(icon::STOP).clicked(ui) {
                    shell.queue(runs::Command::Cancel);
                }
                kit::spinner(ui);
            } else if is_runnable(path)
                && let Some(subject) = subject.as_ref()
            {
                let run = kit::split_button(ui, Button::primary("Run").icon(icon::PLAY), |ui| {
                    shell.offer(ui, icon::PLAY, "Run the test at the cursor", Command::RunAtCursor);
                    shell.draw(ui, Place::Menu(subject));
                });
                if run.clicked() {
                    shell.queue(runs::Command::RunPath(path.to_owned()));
                }
            }
            if let Some(subject) = &subject {
                shell.draw(ui, Place::Toolbar(subject));
            }
            if kit::icon_button(ui, icon::MAGNIFYING_GLASS, "Find and replace").clicked() {
                shell.queue(Command::Find);
            }
            let is_unsaved = shell.files.get(path).is_some_and(|file| file.is_unsaved());
            if is_unsaved && Button::ghost("Save").icon(icon::FLOPPY_DISK).clicked(ui) {
                shell.queue(Command::Save(path.to_owned()));
            }
            text::breadcrumb(ui, path.split('/'));
        });
    });
}

fn conflict(ui: &mut Ui, path: &str, shell: &mut Shell) {
    let Some(file) = shell.files.get_mut(path) else { return };
    let mut command = None;
    match file.on_disk {
        OnDisk::Same => {}
        OnDisk::Changed(ref disk) => {
            let diff = Conflict::of(ui, (&disk.text, file.code.revision()), || {
                (disk.text.clone(), file.code.text().to_owned())
            });
            kit::padded(ui, |ui| {
                kit::banner(
                    ui,
                    Tone::Warning,
                    "This file changed on disk while you were editing it.",
                    |ui| {
                        if Button::new("Load from disk").tooltip("Undo brings your text back").clicked(ui) {
                            file.resolve(true);
                        }
                        if Button::new("Keep mine").clicked(ui) {
                            file.resolve(false);
                        }
                    },
                );
                diff.show(ui);
            })
        }
        OnDisk::Deleted => kit::padded(ui, |ui| {
            kit::banner(ui, Tone::Warning, "This file is no longer on disk.", |ui| {
                if Button::new("Close it").clicked(ui) {
                    command = Some(Command::Close(vec![path.to_owned()]));
                }
                if Button::new("Save it again").clicked(ui) {
                    command = Some(Command::Save(path.to_owned()));
                }
            });
        }),
    }
    if let Some(command) = command {
        shell.queue(command);
    }
}

/// Says without a pointer what a marker says on hover.
fn mistake_at_cursor(ui: &mut Ui, assist: &Assist, shell: &mut Shell) {
    let Some(found) = shell.files.active().and_then(|file| assist.at_cursor(file)) else { return };
    let frame = kit::panel_frame(colors(ui).canvas).inner_margin(kit::space::S);
    Panel::bottom("mistake").frame(frame).show_separator_line(false).show(ui, |ui| {
        kit::banner(ui, severity_look(found.severity).1, &explain(found), |ui| {
            if let Some(replacement) = &found.replacement
                && Button::new(&format!("Change to {replacement}")).icon(icon::WRENCH).clicked(ui)
            {
                shell.queue(Command::Fix);
            }
        });
    });
}
