//! An API definition's page: its text with lint's marks, and its Overview, Coverage, Lint and Compare tabs.

mod compare;
mod coverage;
mod lint;
mod overview;

use egui::Ui;
use testpion_format::Result;
use testpion_kit::{self as kit, icon, text};
use testpion_ops::Context;

use crate::commands::definitions::{Command, DefinitionTab};
use crate::{Action, Area, Event, Pending, Place, Shell, ShellCommand};

/// What is known of the one definition in front.
#[derive(Default)]
pub struct State {
    path: String,
    tab: DefinitionTab,
    overview: overview::Overview,
    coverage: coverage::CoverageTab,
    lint: lint::Lint,
    compare: compare::Compare,
}

impl Area for State {
    type Command = Command;

    fn run(&mut self, Command::Open { path, tab }: Command, shell: &mut Shell) {
        self.turn_to(&path);
        self.tab = tab;
        shell.queue(ShellCommand::open_file(path));
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        if let Place::Definition(path) = place {
            self.page(ui, path, shell);
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let is_in_front = shell.files.active().is_some_and(|file| file.path == self.path);
        let tabs = if is_in_front { DefinitionTab::ALL } else { &[] };
        let open = |(tab, name): &(DefinitionTab, &str)| {
            Action::new(
                icon::BOOK_OPEN_TEXT,
                format!("Definition: {name}"),
                Command::Open { path: self.path.clone(), tab: *tab },
            )
        };
        tabs.iter().map(open).collect()
    }

    fn on(&mut self, event: &Event, _shell: &mut Shell) {
        if event.touches("specs") {
            self.lint.outdate();
        }
        if ["specs", "tests", "collections"].iter().any(|folder| event.touches(folder)) {
            self.overview.outdate();
            self.coverage.outdate();
            self.compare.outdate();
        }
        if matches!(event, Event::RunFinished { .. }) {
            self.coverage.outdate();
        }
    }
}

impl State {
    fn turn_to(&mut self, path: &str) {
        if self.path != path {
            *self = Self { path: path.to_owned(), ..Self::default() };
        }
    }

    fn page(&mut self, ui: &mut Ui, path: &str, shell: &mut Shell) {
        self.turn_to(path);
        self.lint.update(ui.ctx(), path, shell);
        // A file that a definition refers to has only its text, and AsyncAPI has no rules or statuses here.
        let tabs = match self.lint.document {
            lint::Document::OpenApi => DefinitionTab::ALL,
            lint::Document::AsyncApi => &DefinitionTab::ALL[..2],
            lint::Document::Part => &[],
        };
        if !tabs.is_empty() {
            kit::tab_bar(ui, &mut self.tab, tabs);
        }
        let tab = if tabs.is_empty() { DefinitionTab::Source } else { self.tab };
        match tab {
            DefinitionTab::Source => self.lint.editor(ui, path, shell),
            DefinitionTab::Overview => self.overview.show(ui, path, shell),
            DefinitionTab::Coverage => self.coverage.show(ui, path, shell),
            DefinitionTab::Compare => self.compare.show(ui, path, shell),
            DefinitionTab::Fuzz => {}
            DefinitionTab::Lint => {
                if let Some(location) = self.lint.show(ui, path, shell) {
                    self.tab = DefinitionTab::Source;
                    shell.queue(ShellCommand::OpenFile(location));
                }
            }
        }
        shell.draw(ui, Place::DefinitionTab { path, tab });
    }
}

/// A tab's data. It is worked out when the tab is shown, and the old stays on screen until the new is there.
struct Loaded<T> {
    value: Option<Result<T>>,
    pending: Option<Pending<T>>,
    is_current: bool,
}

impl<T> Default for Loaded<T> {
    fn default() -> Self {
        Self { value: None, pending: None, is_current: false }
    }
}

impl<T: Send + 'static> Loaded<T> {
    fn outdate(&mut self) {
        self.is_current = false;
    }

    /// Returns whether a new value arrived.
    fn update<Work>(&mut self, shell: &mut Shell, work: impl FnOnce() -> Work) -> bool
    where
        Work: FnOnce(&Context) -> Result<T> + Send + 'static,
    {
        if !std::mem::replace(&mut self.is_current, true) {
            self.pending = Some(shell.load(work()));
        }
        Pending::finish(&mut self.pending).map(|arrived| self.value = Some(arrived)).is_some()
    }

    /// The value or, after drawing why there is none, nothing.
    fn ready(&self, ui: &mut Ui, shell: &mut Shell) -> Option<&T> {
        match &self.value {
            Some(Ok(value)) => return Some(value),
            Some(Err(error)) => kit::padded(ui, |ui| {
                shell.error_banner(ui, &testpion_format::Error { hint: None, ..error.clone() })
            }),
            None => kit::padded(ui, |ui| {
                ui.horizontal(|ui| {
                    kit::spinner(ui);
                    text::muted(ui, "Reading the definition");
                });
            }),
        }
        None
    }
}

/// The positions of the items whose text holds `filter`, in any letter case.
fn matching<T>(items: &[T], filter: &str, text: impl Fn(&T) -> Option<String>) -> Vec<usize> {
    let wanted = filter.trim().to_lowercase();
    let matches =
        |position: &usize| text(&items[*position]).is_some_and(|text| text.to_lowercase().contains(&wanted));
    (0..items.len()).filter(matches).collect()
}

/// `GET /pets` as its method and its path.
fn method_and_path(operation: &str) -> (&str, &str) {
    operation.split_once(' ').unwrap_or(("", "Every operation"))
}
