//! The Load view: a form for a load test, its live charts, and the runs before it.

mod charts;
mod form;
mod launch;
mod results;

use std::sync::Arc;

use egui::{Key, Ui};
use testpion_format::load::Ending;
use testpion_format::result::Status;
use testpion_kit::{self as kit, Button, List, Row, Tone, icon, text};
use testpion_ops::NoInput;
use testpion_ops::load::{
    DeleteLoadTest, GetLoadResult, HistoryInput, ListLoadTests, LoadHistory, LoadRunId, LoadTest, PastLoad,
    SaveLoadTest, SavedLoadTest, SavedName, Target,
};

use self::form::Form;
use self::launch::Launch;
use self::results::Results;
use crate::shell::{Reach, Toast};
use crate::{Action, Area, AreaCommand, Event, Place, Shell, Subject, View};

const LISTED_RUNS: usize = 100;
const LIBRARY: &str = "library/load-tests.json";

#[derive(Default)]
pub struct State {
    saved: Vec<SavedLoadTest>,
    past: Vec<PastLoad>,
    /// Whether the two lists are up to date, or on their way. They are read only while the view is in sight.
    is_fresh: bool,
    form: Form,
    /// Shown in place of the form.
    results: Option<Results>,
    launch: Option<Launch>,
}

pub enum Command {
    Edit(Box<SavedLoadTest>),
    /// Back to the form as it was.
    ShowForm,
    Start,
    Stop,
    Save,
    /// By the saved test's id.
    Delete(String),
    /// By the run's id.
    Open(String),
    ShowLive,
    /// Lays the run of this id over the one that is shown.
    Compare(Option<String>),
}

impl AreaCommand for Command {}

fn edit(target: Target, test: LoadTest) -> Command {
    let data = LoadTest { kind: target.name().to_owned(), ..test };
    Command::Edit(Box::new(SavedLoadTest { data, ..SavedLoadTest::default() }))
}

/// The form for whatever `subject` is, if it can be loaded.
fn form_for(subject: &Subject) -> Option<Command> {
    let in_collection = |collection: &String, item: &str| {
        let test =
            LoadTest { collection_id: collection.clone(), folder_id: item.to_owned(), ..LoadTest::default() };
        edit(Target::Collection, test)
    };
    match subject {
        Subject::TestFile { path } | Subject::Flow { path } => {
            Some(edit(Target::TestFile, LoadTest { test_file: path.clone(), ..LoadTest::default() }))
        }
        Subject::Collection { id } => Some(in_collection(id, "")),
        Subject::Folder { collection, id } | Subject::Request { collection, id } => {
            Some(in_collection(collection, id))
        }
        _ => None,
    }
}

impl State {
    fn refresh(&mut self, shell: &mut Shell) {
        self.is_fresh = true;
        let read = |context: &testpion_ops::Context| {
            let past = context.call::<LoadHistory>(HistoryInput { name: None, limit: Some(LISTED_RUNS) })?;
            Ok((context.call::<ListLoadTests>(NoInput {}), past))
        };
        shell.spawn(read, |state: &mut Self, read, shell| {
            if let Some((saved, past)) = shell.ok(read) {
                state.saved = shell.ok(saved).unwrap_or_default();
                state.past = past;
            }
        });
    }

    fn sidebar(&mut self, ui: &mut Ui, shell: &mut Shell) {
        kit::bar(ui, |ui| {
            text::strong(ui, "Load tests");
            kit::right(ui, |ui| {
                if kit::icon_button(ui, icon::PLUS, "New load test").clicked() {
                    shell.queue(edit(Target::Url, LoadTest::default()));
                }
            });
        });
        List::new("saved load tests", self.saved.len()).max_rows(12).show(ui, |ui, index| {
            let saved = &self.saved[index];
            let is_open = self.results.is_none() && self.form.saved.id == saved.id;
            let row = Row::new(&saved.name).icon(icon::GAUGE, Tone::Neutral).selected(is_open).show(ui);
            if row.clicked() {
                shell.queue(Command::Edit(Box::new(saved.clone())));
            }
            kit::context_menu(&row, |ui| {
                shell.offer(ui, icon::TRASH, "Delete", Command::Delete(saved.id.clone()));
            });
        });
        kit::padded(ui, |ui| {
            if self.saved.is_empty() {
                text::small(ui, "Tests that you save are listed here.");
            }
            kit::section(ui, "Runs");
        });
        let shown = self.results.as_ref().map(|results| results.load.run_id.as_str());
        if self.is_running() {
            let row =
                Row::new("Running now").icon(icon::CIRCLE_DASHED, Tone::Accent).selected(shown == Some(""));
            if row.show(ui).clicked() {
                shell.queue(Command::ShowLive);
            }
        }
        List::new("load runs", self.past.len()).show(ui, |ui, index| {
            let past = &self.past[index];
            let (icon, tone) = match past.ending {
                Ending::Stopped => (icon::STOP_CIRCLE, Tone::Neutral),
                _ => kit::status_look(if past.passed { Status::Passed } else { Status::Failed }),
            };
            let when = text::ago(past.started_at);
            let row = Row::new(&past.name)
                .icon(icon, tone)
                .trailing(&when)
                .selected(shown == Some(past.id.as_str()));
            if row.show(ui).on_hover_text(&past.profile).clicked() {
                shell.queue(Command::Open(past.id.clone()));
            }
        });
    }

    fn save(&mut self, shell: &mut Shell) {
        shell.call::<SaveLoadTest, Self>(self.form.to_saved(), |state, saved, shell| {
            if let Some((id, commit)) = shell.ok(saved) {
                state.form.saved.id = id;
                shell.committed(&commit, Toast::success("Saved the load test"));
            }
        });
    }
}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match command {
            Command::Edit(saved) => {
                self.form = Form::new(*saved);
                self.run(Command::ShowForm, shell);
            }
            Command::ShowForm => {
                self.results = None;
                shell.show_view(View::Load);
            }
            Command::Start => self.start(shell),
            Command::Stop => self.stop(),
            Command::Save => self.save(shell),
            Command::Delete(name) => {
                shell.commit::<DeleteLoadTest>(SavedName { name }, "Deleted the load test");
            }
            Command::Open(run) => {
                shell.call::<GetLoadResult, Self>(LoadRunId { run }, |state, load, shell| {
                    if let Some(load) = shell.ok(load) {
                        state.results = Some(Results::new(Arc::new(load)));
                        shell.show_view(View::Load);
                    }
                });
            }
            Command::ShowLive => self.show_live(shell),
            Command::Compare(None) => {
                if let Some(results) = &mut self.results {
                    results.earlier = None;
                }
            }
            Command::Compare(Some(run)) => {
                shell.call::<GetLoadResult, Self>(LoadRunId { run }, |state, load, shell| {
                    if let Some(results) = &mut state.results {
                        results.earlier = shell.ok(load);
                    }
                });
            }
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match place {
            Place::Sidebar(View::Load) => self.sidebar(ui, shell),
            Place::Main(View::Load) => {
                if !self.is_fresh {
                    self.refresh(shell);
                }
                let is_running = self.is_running();
                match &mut self.results {
                    Some(results) => {
                        ui.push_id(results.opened_at, |ui| results.show(ui, &self.past, shell));
                    }
                    None => self.form.show(ui, is_running, shell),
                }
            }
            Place::Menu(subject) => {
                if let Some(command) = form_for(subject) {
                    shell.offer(ui, icon::GAUGE, "Load test…", command);
                }
            }
            Place::Details(Subject::Run { id, .. })
                if shell.runs.list.iter().any(|run| run.id() == id && run.info.is_load_test) =>
            {
                kit::banner(
                    ui,
                    Tone::Accent,
                    "This was a load test. Its results are its thresholds.",
                    |ui| {
                        if Button::new("Show its charts").clicked(ui) {
                            shell.queue(Command::Open(id.clone()));
                        }
                    },
                );
            }
            Place::Dialogs => self.advance(ui, shell),
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let mut actions =
            vec![Action::new(icon::GAUGE, "New load test", edit(Target::Url, LoadTest::default()))];
        if self.is_running() {
            actions.push(
                Action::new(icon::STOP, "Stop the load test", Command::Stop)
                    .key(Key::Period)
                    .reach(Reach::Anywhere),
            );
        }
        if shell.view() == View::Load && self.results.is_none() {
            actions.push(Action::new(icon::PLAY, "Start the load test", Command::Start).key(Key::Enter));
            actions.push(Action::new(icon::FLOPPY_DISK, "Save the load test", Command::Save).key(Key::S));
        }
        actions
    }

    fn on(&mut self, event: &Event, _shell: &mut Shell) {
        self.is_fresh &=
            !(event.touches("runs") || event.touches(LIBRARY) || matches!(event, Event::RunFinished { .. }));
        if *event == Event::EnvironmentChanged || event.touches("collections") {
            self.form.forget_choices();
        }
    }
}
