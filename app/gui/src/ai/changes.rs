//! The workspace's uncommitted changes, and the message for them.

use egui::Ui;
use testpion_format::{Error, words};
use testpion_kit::{self as kit, Button, Dialog, List, Row, Tone, icon, text};
use testpion_ops::NoInput;
use testpion_ops::ai::{Changed, GitChanges, TaskInput};

use super::Command;
use crate::{Pending, Shell};

#[derive(Default)]
pub struct Changes {
    pub is_open: bool,
    files: Vec<Changed>,
    error: Option<Error>,
    reading: Option<Pending<Vec<Changed>>>,
    is_stale: bool,
}

impl Changes {
    pub fn read(&mut self, shell: &mut Shell) {
        self.is_stale = self.reading.is_some();
        self.reading.get_or_insert_with(|| shell.load(|context| context.call::<GitChanges>(NoInput {})));
    }

    pub fn open(&mut self, shell: &mut Shell) {
        self.is_open = true;
        self.read(shell);
    }

    pub fn indicator(&mut self, ui: &mut Ui, shell: &mut Shell) {
        if let Some(read) = Pending::finish(&mut self.reading) {
            self.error = read.as_ref().err().cloned();
            self.files = read.unwrap_or_default();
            if self.is_stale {
                self.read(shell);
            }
        }
        let label = words::count(self.files.len() as u64, "change");
        if !self.files.is_empty()
            && Button::ghost(&label).icon(icon::GIT_BRANCH).tooltip("Uncommitted changes").clicked(ui)
        {
            shell.queue(Command::ShowChanges);
        }
    }

    pub fn dialog(&mut self, ui: &mut Ui, shell: &mut Shell) {
        if !self.is_open {
            return;
        }
        self.is_open = !Dialog::new("Uncommitted changes").width(560.0).show(ui.ctx(), |ui| {
            if let Some(error) = &self.error {
                return kit::error_banner(ui, error, |_| ());
            }
            if self.files.is_empty() {
                return drop(text::muted(ui, "Everything in this workspace is committed."));
            }
            List::new("changes", self.files.len()).max_rows(12).show(ui, |ui, row| {
                let Changed { file, change, .. } = &self.files[row];
                Row::new(file).icon(icon::FILE_TEXT, Tone::Neutral).trailing(change).show(ui);
            });
            Dialog::buttons(ui, |ui| {
                crate::views::ai_button(ui, shell, "Write message", || TaskInput::new("write-commit-message"))
            });
        });
    }
}
