//! Telling the user what happened, and offering the way back or forward.

use egui::Ui;
use testpion_format::{Error, ErrorKind, Remedy, Result};
use testpion_kit::{self as kit, Button, Tone};
use testpion_ops::facade::store::Commit;

use super::{Shell, ShellCommand};
use crate::{Command, Event};

pub type Toast = kit::Toast<Command>;

/// A success, which becomes a warning if there are notes.
pub fn with_notes(message: String, notes: &[String]) -> Toast {
    match notes {
        [] => Toast::success(message),
        _ => {
            Toast::new(Tone::Warning, message).detail(testpion_format::words::prefix(&notes.join("\n"), 900))
        }
    }
}

/// The button for a remedy that does not depend on what was being done.
pub fn remedy_label(remedy: &Remedy) -> Option<&'static str> {
    match remedy {
        Remedy::SetUpAi => Some("Set up AI"),
        Remedy::AddKey(_) => Some("Add the key"),
        Remedy::OpenProvider(_) => Some("Open the provider"),
        Remedy::ChangeLimits => Some("Change the limits"),
        Remedy::OpenEnvironment => Some("Open environments"),
        Remedy::TrustCommand(_) => Some("Allow this command"),
        _ => None,
    }
}

fn remedy_of(error: &Error) -> Option<(&'static str, ShellCommand)> {
    let remedy = error.remedy.as_ref()?;
    Some((remedy_label(remedy)?, ShellCommand::Remedy(remedy.clone())))
}

impl Shell {
    pub fn toast(&mut self, toast: Toast) {
        self.toasts.push(toast);
        self.egui.request_repaint();
    }

    /// A toast with the error's hint and remedy. Something that the user cancelled needs none.
    pub fn fail(&mut self, error: Error) {
        if error.kind == ErrorKind::Cancelled {
            return;
        }
        let mut toast = Toast::new(Tone::Danger, kit::text::fault(&error));
        if let Some((label, command)) = remedy_of(&error) {
            toast = toast.action(label, command);
        }
        if let Some(hint) = error.hint {
            toast = toast.detail(kit::text::advice(&hint));
        }
        self.toast(toast);
    }

    /// The value, or `None` after a toast with the error.
    pub fn ok<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.fail(error)).ok()
    }

    /// An error in the flow of a view, with the button of its remedy.
    pub fn error_banner(&mut self, ui: &mut Ui, error: &Error) {
        kit::error_banner(ui, error, |ui| {
            self.remedy_button(ui, error);
            if error.remedy.is_none() {
                self.draw(ui, crate::Place::Toolbar(&crate::Subject::Error(error.clone())));
            }
        });
    }

    /// [`Self::error_banner`] for a view that offers to explain the error already.
    pub fn remedy_banner(&mut self, ui: &mut Ui, error: &Error) {
        kit::error_banner(ui, error, |ui| self.remedy_button(ui, error));
    }

    fn remedy_button(&mut self, ui: &mut Ui, error: &Error) {
        if let Some((label, command)) = remedy_of(error)
            && Button::new(label).clicked(ui)
        {
            self.queue(command);
        }
    }

    /// Tells the areas of a change sooner than the file watcher would.
    pub fn announce(&mut self, commit: &Commit) {
        self.emit(Event::FilesChanged(commit.files.iter().map(|file| file.path.clone()).collect()));
    }
}
