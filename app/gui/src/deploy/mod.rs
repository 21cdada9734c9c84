//! Deploying a flow, monitors, and Arazzo.

mod arazzo;
mod ci;
mod dialog;
mod monitors;

use egui::Ui;
use testpion_format::{Result, file};
use testpion_kit::{self as kit, Button, icon};
use testpion_ops::deploy::{Monitor, Offered, PauseInput, Schedule};

use self::dialog::Deploy;
use self::monitors::Monitors;
use crate::{Action, Area, Event, Place, Shell, Subject};

#[derive(Default)]
pub struct State {
    dialog: Option<Deploy>,
    monitors: Monitors,
}

pub enum Command {
    /// Opens the dialog for a test file or a suite.
    Deploy(String),
    SaveMonitor(Box<Monitor>),
    /// By id.
    RunMonitor(String),
    DeleteMonitor(String),
    PauseMonitor(PauseInput),
    /// Asks where.
    SaveStatusPage,
    /// Closes the dialog and shows the run with this id.
    OpenRun(String),
    /// Asks for the file, unless it is given.
    ImportArazzo(Option<String>),
    ExportArazzo(String),
}

impl crate::AreaCommand for Command {}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match command {
            Command::Deploy(path) => {
                shell.spawn(read_flow(path), |state: &mut Self, flow, shell| {
                    state.dialog = shell.ok(flow).map(|flow| Deploy::new(flow, shell.environment_id()));
                });
            }
            Command::SaveMonitor(monitor) => monitors::save(*monitor, shell),
            Command::RunMonitor(id) => monitors::run_now(id, shell),
            Command::DeleteMonitor(id) => monitors::delete(id, shell),
            Command::PauseMonitor(input) => monitors::pause(input, shell),
            Command::SaveStatusPage => monitors::save_status_page(shell),
            Command::OpenRun(run_id) => {
                self.dialog = None;
                shell.queue(crate::commands::runs::Command::Open { run_id, test: None });
            }
            Command::ImportArazzo(path) => arazzo::import(path, shell),
            Command::ExportArazzo(path) => arazzo::export(path, shell),
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match place {
            Place::Toolbar(Subject::Flow { path }) => {
                let deploy = Button::new("Deploy").icon(icon::ROCKET_LAUNCH);
                if kit::split_button(ui, deploy, |ui| arazzo::entries(ui, Some(path), shell)).clicked() {
                    shell.queue(Command::Deploy(path.clone()));
                }
            }
            Place::Menu(Subject::TestFile { path }) => {
                shell.offer(ui, icon::ROCKET_LAUNCH, "Deploy…", Command::Deploy(path.clone()));
            }
            Place::Menu(Subject::NewTest { .. }) => arazzo::entries(ui, None, shell),
            Place::Menu(Subject::Collection { id }) => {
                let data = Schedule {
                    collection_id: Some(id.clone()),
                    environment: shell.environment_id(),
                    ..Schedule::default()
                };
                let monitor = Monitor { data, ..Monitor::default() };
                shell.offer(ui, icon::TIMER, "Run every 15 minutes", Command::SaveMonitor(monitor.into()));
            }
            Place::Settings(crate::shell::SettingsPage::Monitors) => self.monitors.page(ui, shell),
            Place::Dialogs => {
                self.monitors.hear(shell);
                self.dialog.take_if(|dialog| dialog.show(ui, &self.monitors, shell));
            }
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let mut actions =
            vec![Action::new(icon::DOWNLOAD_SIMPLE, "Import Arazzo…", Command::ImportArazzo(None))];
        let path = shell.files.active().map(|open| &open.path).filter(|path| path.starts_with("tests/"));
        if let Some(path) = path.filter(|path| file::is_test_file(path) || file::is_suite_file(path)) {
            actions.push(Action::new(icon::ROCKET_LAUNCH, "Deploy…", Command::Deploy(path.clone())));
        }
        if let Some(path) = path.filter(|path| file::is_test_file(path)) {
            actions.push(Action::new(icon::EXPORT, "Export as Arazzo…", Command::ExportArazzo(path.clone())));
        }
        actions
    }

    fn on(&mut self, event: &Event, shell: &mut Shell) {
        if *event == Event::WorkspaceOpened || event.touches("library") {
            monitors::reload(shell);
        }
        if let Some(path) = self.dialog.as_ref().map(Deploy::path).filter(|path| event.touches(path)) {
            shell.spawn(read_flow(path.to_owned()), |state: &mut Self, flow, shell| {
                if let Some((dialog, flow)) = state.dialog.as_mut().zip(shell.ok(flow))
                    && dialog.path() == flow.path
                {
                    dialog.refresh(flow);
                }
            });
        }
    }
}

fn read_flow(path: String) -> impl FnOnce(&testpion_ops::Context) -> Result<Offered> {
    move |context| Offered::read(path.clone(), &context.workspace()?.read(&path)?.text)
}

/// The buttons, at the bottom of the dialog. It keeps one height, so that its tabs stay under the pointer.
fn footer<R>(ui: &mut Ui, buttons: impl FnOnce(&mut Ui) -> R) -> R {
    ui.add_space((ui.available_height() - kit::size::CONTROL - kit::space::L).max(0.0));
    kit::Dialog::buttons(ui, buttons)
}

/// Something to paste elsewhere.
fn copyable(ui: &mut Ui, what: &str, text: &str) {
    kit::card(ui, |ui| {
        ui.horizontal_top(|ui| {
            ui.vertical(|ui| {
                ui.set_width(ui.available_width() - kit::size::CONTROL - kit::space::S);
                kit::text::mono(ui, text);
            });
            kit::copy_button(ui, &format!("Copy {what}"), || text.to_owned());
        });
    });
}
