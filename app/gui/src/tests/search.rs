//! Search and replace across the workspace.

use std::time::Duration;

use egui::Ui;
use testpion_format::{Result, words};
use testpion_kit::{self as kit, Button, Dialog, Field, List, Query, Row, Tone, text};
use testpion_ops::files::{ReplaceInFiles, ReplaceInput, SearchFiles, SearchInput, SearchResult};

use crate::shell::Toast;
use crate::{Pending, Shell, ShellCommand};

/// Typing searches only after a pause.
const PAUSE: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct Search {
    is_open: bool,
    wants_focus: bool,
    query: Query,
    replacement: String,
    searching: Option<Pending<SearchResult>>,
    found: Option<Result<SearchResult>>,
}

impl Search {
    fn input(&self) -> SearchInput {
        let Query { text, matches_case, is_regex } = self.query.clone();
        SearchInput { text, matches_case, is_regex }
    }

    fn search(&mut self, shell: &mut Shell) {
        (self.found, self.searching) = (None, None);
        if self.query.text.is_empty() {
            return;
        }
        let input = self.input();
        self.searching = Some(shell.load(|context| {
            std::thread::sleep(PAUSE);
            context.call::<SearchFiles>(input)
        }));
    }

    fn replace(&mut self, shell: &mut Shell) {
        let Some(Ok(SearchResult { matches, files, .. })) = self.found.take() else { return };
        let message = format!("Replaced {} in {}", times(matches), words::count(files.len() as u64, "file"));
        let input = ReplaceInput { search: self.input(), with: self.replacement.clone(), files };
        shell.call::<ReplaceInFiles, super::State>(input, |state, commit, shell| match shell.ok(commit) {
            Some(commit) => {
                state.search.is_open = false;
                shell.committed(&commit, Toast::success(message));
            }
            None => state.search.search(shell),
        });
    }

    fn fields(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let width = ui.available_width() - 110.0;
        ui.horizontal(|ui| {
            let field = Field::new("Search for", &mut self.query.text)
                .hint("Search for")
                .mono()
                .width(width)
                .show(ui);
            if self.wants_focus {
                self.wants_focus = !field.has_focus();
                field.request_focus();
            }
            if field.changed() | self.query.switches(ui) {
                self.search(shell);
            }
        });
        ui.horizontal(|ui| {
            Field::new("Replace with", &mut self.replacement)
                .hint("Replace with")
                .mono()
                .width(width)
                .show(ui);
            if Button::new("Replace all")
                .enabled(matches!(&self.found, Some(Ok(found)) if found.matches > 0))
                .clicked(ui)
            {
                self.replace(shell);
            }
        });
    }

    fn results(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let found = match &self.found {
            Some(Ok(found)) => found,
            Some(Err(error)) => return drop(text::toned(ui, &error.message, Tone::Warning)),
            None if self.searching.is_some() => return drop(text::muted(ui, "Searching…")),
            None => {
                return drop(text::muted(
                    ui,
                    "Looks in the saved tests, collections, environments, definitions, mocks and data.",
                ));
            }
        };
        text::muted(
            ui,
            format!("Found {} in {}", times(found.matches), words::count(found.files.len() as u64, "file")),
        );
        List::new("found", found.lines.len()).show(ui, |ui, index| {
            let line = &found.lines[index];
            if Row::new(&line.text).trailing(&format!("{}:{}", line.path, line.line)).show(ui).clicked() {
                shell.queue(ShellCommand::open_line(&line.path, line.line));
                self.is_open = false;
            }
        });
    }
}

fn times(count: usize) -> String {
    words::count(count as u64, "place")
}

impl Search {
    pub fn open(&mut self, shell: &mut Shell) {
        (self.is_open, self.wants_focus) = (true, true);
        self.search(shell);
    }

    pub fn show(&mut self, ui: &Ui, shell: &mut Shell) {
        if !self.is_open {
            return;
        }
        self.found = Pending::finish(&mut self.searching).or(self.found.take());
        let dismissed = Dialog::new("Search the workspace").width(820.0).height(560.0).show(ui, |ui| {
            self.fields(ui, shell);
            kit::divider(ui);
            self.results(ui, shell);
        });
        self.is_open &= !dismissed;
    }
}
