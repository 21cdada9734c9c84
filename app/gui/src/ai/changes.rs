//! The workspace's uncommitted changes: their diffs, a message for them, and the commit.

use std::collections::BTreeSet;

use egui::Ui;
use testpion_format::{Error, words};
use testpion_kit::{self as kit, Button, Dialog, Diff, Field, List, Row, icon, text};
use testpion_ops::NoInput;
use testpion_ops::ai::{Changed, GitChanges, Task, TaskInput};
use testpion_ops::files::{CommitInput, GitCommit, GitVersions};

use super::Command;
use crate::shell::Toast;
use crate::{Pending, Shell};

#[derive(Default)]
pub struct Changes {
    pub is_open: bool,
    files: Vec<Changed>,
    error: Option<Error>,
    reading: Option<Pending<Vec<Changed>>>,
    is_stale: bool,
    /// The files that the user has unticked.
    left_out: BTreeSet<String>,
    shown: Option<String>,
    diff: Option<testpion_format::Result<Diff>>,
    comparing: Option<Pending<Diff>>,
    message: String,
    committing: Option<Pending<()>>,
    refusal: Option<Error>,
}

impl Changes {
    pub fn read(&mut self, shell: &mut Shell) {
        self.is_stale = self.reading.is_some();
        self.reading.get_or_insert_with(|| shell.request::<GitChanges>(NoInput {}));
    }

    pub fn open(&mut self, shell: &mut Shell) {
        (self.is_open, self.shown, self.refusal) = (true, None, None);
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

    fn choose(&mut self, file: String, shell: &mut Shell) {
        (self.shown, self.diff) = (Some(file.clone()), None);
        self.comparing = Some(shell.load(|context| {
            context
                .call::<GitVersions>(file.into())
                .map(|versions| Diff::new(&versions.committed, &versions.now))
        }));
    }

    pub fn dialog(&mut self, ui: &mut Ui, shell: &mut Shell) {
        match Pending::finish(&mut self.committing) {
            Some(Ok(())) => {
                shell.toast(Toast::success("Committed"));
                (self.is_open, self.message) = (false, String::new());
                self.read(shell);
            }
            Some(Err(error)) => self.refusal = Some(error),
            None => {}
        }
        if !self.is_open {
            return;
        }
        if self.shown.is_none()
            && let Some(first) = self.files.first()
        {
            self.choose(first.file.clone(), shell);
        }
        self.diff = Pending::finish(&mut self.comparing).or(self.diff.take());
        self.is_open = !Dialog::new("Uncommitted changes").width(820.0).show(ui.ctx(), |ui| {
            if let Some(error) = &self.error {
                return kit::error_banner(ui, error, |_| ());
            }
            if self.files.is_empty() {
                return drop(text::muted(ui, "Everything in this workspace is committed."));
            }
            self.list(ui, shell);
            // As tall whatever it holds, so that the list stays under the pointer.
            let lines = ((ui.content_rect().height() - 480.0) / kit::size::CODE_LINE).clamp(4.0, 18.0);
            ui.allocate_ui(egui::vec2(ui.available_width(), (lines + 1.0) * kit::size::CODE_LINE), |ui| {
                crate::fill(ui, "diff", |ui| match &self.diff {
                    Some(Ok(diff)) => diff.show(ui, &self.shown, lines as usize),
                    Some(Err(error)) => drop(text::muted(ui, &error.message)),
                    None => {}
                });
            });
            self.commit_form(ui, shell);
        });
    }

    fn list(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let mut chosen = None;
        List::new("changes", self.files.len()).max_rows(6).show(ui, |ui, row| {
            let Changed { file, change, .. } = &self.files[row];
            ui.horizontal(|ui| {
                let mut is_in = !self.left_out.contains(file);
                if kit::checkbox(ui, &mut is_in, &format!("\tCommit {file}")).changed()
                    && !self.left_out.remove(file)
                {
                    self.left_out.insert(file.clone());
                }
                if Row::new(file)
                    .trailing(change)
                    .selected(self.shown.as_ref() == Some(file))
                    .show(ui)
                    .clicked()
                {
                    chosen = Some(file.clone());
                }
            });
        });
        if let Some(file) = chosen {
            self.choose(file, shell);
        }
    }

    fn commit_form(&mut self, ui: &mut Ui, shell: &mut Shell) {
        Field::new("Commit message", &mut self.message).hint("What changed, and why").rows(2).show(ui);
        if let Some(error) = &self.refusal {
            kit::error_banner(ui, error, |_| ());
        }
        let files: Vec<_> = self
            .files
            .iter()
            .map(|changed| changed.file.clone())
            .filter(|file| !self.left_out.contains(file))
            .collect();
        let can_commit = !files.is_empty() && !self.message.trim().is_empty() && self.committing.is_none();
        Dialog::buttons(ui, |ui| {
            let label = format!("Commit {}", words::count(files.len() as u64, "file"));
            if Button::primary(&label).enabled(can_commit).clicked(ui)
                || (can_commit && Dialog::accept_pressed(ui))
            {
                let input = CommitInput { message: self.message.clone(), files };
                self.committing = Some(shell.request::<GitCommit>(input));
            }
            crate::views::ai_button(ui, shell, "Write message", || TaskInput::new(Task::WriteCommitMessage));
        });
    }
}
