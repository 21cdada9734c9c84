//! Starting runs, and their results.

mod export;
mod options;
mod start;

use egui::{Key, Modifiers, Ui};
use testpion_kit::{self as kit, Button, icon};
use testpion_ops::history::DeleteRun;
use testpion_ops::reports::Export;
use testpion_ops::run::RunRequest;

use crate::commands::runs::{Command, Focus, SaveTo, Start};
use crate::shell::TestsTab;
use crate::views::{RunPanel, run_list};
use crate::{Action, Area, Event, Place, Shell, ShellCommand, Subject, View};

const OPEN_RUN: &str = "openRun";

#[derive(Default)]
pub struct State {
    filter: String,
    open: Option<RunPanel>,
    launch: Option<start::RunStage>,
    options: Option<options::Options>,
    /// The run that the user is being asked about deleting.
    to_delete: Option<String>,
}

impl State {
    fn open_id(&self) -> Option<&str> {
        self.open.as_ref().map(RunPanel::run_id)
    }

    fn set_open(&mut self, run_id: Option<String>, shell: &mut Shell) {
        shell.remember(OPEN_RUN, &run_id);
        self.open = run_id.map(|id| RunPanel::new(id).closable());
    }

    fn open_at(&mut self, run_id: String, focus: Option<Focus>, shell: &mut Shell) {
        if self.open_id() != Some(&run_id) {
            self.set_open(Some(run_id), shell);
            // It may be newer than the list.
            shell.refresh_runs();
        }
        if let (Some(panel), Some(focus)) = (&mut self.open, focus) {
            panel.focus(focus);
        }
        reveal(shell);
    }

    fn main(&mut self, ui: &mut Ui, shell: &mut Shell) {
        match &mut self.open {
            Some(panel) => panel.show(ui, shell),
            None => run_list::overview(ui, shell),
        }
    }

    fn ask_about_deleting(&mut self, ui: &Ui, shell: &mut Shell) {
        let message = "Its results and reports are deleted for good.";
        let ask = |_: &String| kit::confirm(ui, "Delete this run?", message, Button::danger("Delete"));
        if let Some(id) = kit::agreed(&mut self.to_delete, ask) {
            if self.open_id() == Some(&id) {
                self.set_open(None, shell);
            }
            shell.call::<DeleteRun, Self>(id.into(), |_, deleted, shell| {
                shell.ok(deleted);
                shell.refresh_problems();
                shell.refresh_runs();
            });
        }
    }
}

/// Brings the open run into sight: in the Tests view's own tab when that is where the user is.
fn reveal(shell: &mut Shell) {
    shell.queue(match shell.view() {
        View::Tests => ShellCommand::ShowTab(TestsTab::Runs),
        _ => ShellCommand::Show(View::Runs),
    });
}

fn request_for(path: String) -> RunRequest {
    if testpion_format::file::is_suite_file(&path) {
        RunRequest { suite: Some(path), ..RunRequest::default() }
    } else {
        RunRequest::of_paths([path])
    }
}

fn file_entries(ui: &mut Ui, path: &str, shell: &mut Shell) {
    let is_suite = testpion_format::file::is_suite_file(path);
    if !is_suite && kit::menu_item(ui, icon::TABLE, "Run with data…") {
        shell.queue(Command::RunWithData(path.to_owned()));
    }
    shell.offer(
        ui,
        icon::GLOBE_SIMPLE,
        "Run in several environments…",
        Command::RunInEnvironments(path.to_owned()),
    );
}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match command {
            Command::RunPath(path) => self.start(Start::new(request_for(path)), shell),
            Command::RunStep { path, id } => {
                self.start(Start::new(RunRequest { steps: vec![id], ..request_for(path) }), shell);
            }
            Command::RunWithData(path) => self.options = Some(options::Options::data(path, shell)),
            Command::RunInEnvironments(path) => {
                self.options = Some(options::Options::environments(path, shell));
            }
            Command::Start(start) => self.start(start, shell),
            Command::RunAgain(id) => start::again(id, shell),
            Command::RerunFailed(id) => self.start(Start::new(RunRequest::rerunning_failed(id)), shell),
            Command::Resume(id) => self.start(Start::new(RunRequest::resuming(id)), shell),
            Command::Cancel => self.cancel(),
            Command::Open { run_id, test } => self.open_at(run_id, test.map(Focus::Test), shell),
            Command::OpenAt { run_id, focus } => self.open_at(run_id, Some(focus), shell),
            Command::Close => self.set_open(None, shell),
            Command::Export { run_id, export, to } => export::save(run_id, export, to, shell),
            Command::Delete(id) => self.to_delete = Some(id),
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match place {
            Place::Main(View::Runs) | Place::RunsTab => self.main(ui, shell),
            Place::Sidebar(View::Runs) => {
                run_list::sidebar(ui, &mut self.filter, self.open.as_ref().map(RunPanel::run_id), shell)
            }
            Place::RunsList => run_list::rows(ui, self.open.as_ref().map(RunPanel::run_id), shell),
            Place::Menu(Subject::TestFile { path } | Subject::Flow { path }) => file_entries(ui, path, shell),
            Place::Menu(Subject::Problem(problem)) => {
                if let Some(run_id) = problem.run_id.clone()
                    && kit::menu_item(ui, icon::PLAY_CIRCLE, "Show the result")
                {
                    shell.queue(Command::Open { run_id, test: problem.test.clone() });
                }
            }
            Place::Dialogs => {
                self.advance_launch(ui, shell);
                if self.open_id().is_some_and(|id| shell.runs.is_gone(id)) {
                    self.set_open(None, shell);
                }
                self.options.take_if(|options| !options.show(ui, shell));
                self.ask_about_deleting(ui, shell);
            }
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let mut actions = vec![if shell.runs.is_running {
            Action::new(icon::STOP, "Cancel the run", Command::Cancel)
                .key(Key::Period)
                .reach(crate::shell::Reach::Anywhere)
        } else {
            Action::new(icon::PLAY, "Run all tests", Command::Start(Start::new(RunRequest::default())))
                .shortcut(Modifiers::COMMAND | Modifiers::SHIFT, Key::Enter)
                .reach(crate::shell::Reach::View)
        }];
        let file = shell.files.active().map(|file| &file.path);
        if let Some(path) = file.filter(|path| testpion_format::file::is_test_file(path)) {
            let with_data = Action::new(icon::TABLE, "Run with data…", Command::RunWithData(path.clone()));
            let several = Command::RunInEnvironments(path.clone());
            let several = Action::new(icon::GLOBE_SIMPLE, "Run in several environments…", several);
            actions.extend([with_data, several].map(|action| action.detail(path)));
        }
        if let Some(run) = shell.runs.newest_over() {
            let (id, name) = (|| run.id().to_owned(), &run.info.name);
            let export = Command::Export { run_id: id(), export: Export::Html, to: SaveTo::Ask };
            actions.push(Action::new(icon::DOWNLOAD_SIMPLE, "Export Results", export).detail(name));
            actions.extend(
                run_list::repeats(run)
                    .map(|(icon, label, command)| Action::new(icon, label, command).detail(name)),
            );
        }
        actions
    }

    fn on(&mut self, event: &Event, shell: &mut Shell) {
        if *event == Event::WorkspaceOpened {
            self.open = shell.recall::<String>(OPEN_RUN).map(|id| RunPanel::new(id).closable());
        }
    }
}
