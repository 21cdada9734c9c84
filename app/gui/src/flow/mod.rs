//! The Flow tab: the designer on an open file, with its runs and its debugger.

mod debugger;
mod generate;
mod live;
mod review;
mod session;
mod side;
mod suite;
mod toolbar;

use std::collections::HashMap;
use std::sync::Arc;

use egui::{Key, Modifiers, Panel, Ui};
use strum::VariantArray;
use testpion_authoring::Known;
use testpion_authoring::flow::FlowEdit;
use testpion_designer as designer;
use testpion_format::file::{is_suite_file, is_test_file};
use testpion_format::{Error, Location, words};
use testpion_kit::{self as kit, Button, Tone, colors, icon, panel_frame};
use testpion_ops::ItemRef;
use testpion_ops::ai::proposes_flows;
use testpion_ops::authoring::{StepSource, step_sources};
use testpion_ops::facade::runner::Resume;

pub use self::live::Launch;
use self::session::Session;
use crate::commands::tests::NewKind;
use crate::commands::{ai, runs, tests};
use crate::shell::is_within;
use crate::shell::{OnDisk, TestsTab};
use crate::{Action, Area, Event, Pending, Place, Shell, ShellCommand, Subject, View, fill};

#[derive(Default)]
pub struct State {
    /// By path, for the open files that have been on the canvas.
    sessions: HashMap<String, Session>,
    suite: suite::SuiteView,
    sources: generate::Sources,
    review: Option<review::FlowReview>,
    known: Arc<Known>,
    known_is_current: bool,
    learning: Option<Pending<Known>>,
    saved_is_current: bool,
    saved: Arc<[designer::SavedRequest]>,
    listing: Option<Pending<Vec<StepSource>>>,
}

/// Each is about the active file. Steps are named by id.
pub enum Command {
    Canvas(designer::Command),
    Edit(FlowEdit),
    Undo,
    Redo,
    Run(Launch),
    Resume(Resume),
    Pause,
    ToggleBreakpoint(String),
    TogglePin(String),
    /// Shows a run on the canvas, or with none clears it.
    ShowRun(Option<String>),
    ShowInText(String),
    OpenSubFlow(String),
}

/// The active file, if it is a flow.
fn active_path(shell: &Shell) -> Option<String> {
    shell.files.active().map(|file| file.path.clone()).filter(|path| is_flow(path))
}

fn is_flow(path: &str) -> bool {
    let is_other_json = ["specs", "datasets", "environments", "collections", "mocks"]
        .iter()
        .any(|folder| is_within(path, folder));
    is_test_file(path) && !is_other_json && path != testpion_ops::facade::store::MANIFEST
}

fn is_in_sight(shell: &Shell) -> bool {
    (shell.view(), shell.files.tab) == (View::Tests, TestsTab::Flow)
}

impl State {
    fn session<'a>(sessions: &'a mut HashMap<String, Session>, shell: &mut Shell) -> Option<&'a mut Session> {
        let path = active_path(shell)?;
        Some(sessions.entry(path.clone()).or_insert_with(|| Session::new(path, shell)))
    }

    fn tab(&mut self, ui: &mut Ui, shell: &mut Shell) {
        if shell.files.active().is_some_and(|file| is_suite_file(&file.path)) {
            return self.suite.show(ui, shell);
        }
        let Some(session) = Self::session(&mut self.sessions, shell) else {
            let advice = "Pick a test file on the left to see it as a flow, or draw a new one.";
            return kit::empty_state(ui, icon::FLOW_ARROW, "No flow is open", advice, |ui| {
                if Button::primary("New flow…").clicked(ui) {
                    shell.queue(tests::Command::New { kind: NewKind::Flow, folder: "tests".to_owned() });
                }
                self.sources.button(ui, true, shell);
            });
        };
        if session.designer.is_adding() && !std::mem::replace(&mut self.saved_is_current, true) {
            self.listing = Some(shell.load(step_sources));
        }
        if let Some(sources) = shell.receive(&mut self.listing) {
            self.saved = sources
                .into_iter()
                .map(|source| designer::SavedRequest::new(source.name, source.detail, source.reference))
                .collect();
        }
        session.designer.saved = Arc::clone(&self.saved);
        toolbar::show(ui, session, &mut self.sources, shell);
        notices(ui, session, shell);
        if session.is_loading() {
            return drop(kit::padded(ui, kit::spinner));
        }
        let frame = panel_frame(colors(ui).panel);
        if session.designer.has_selection() {
            let panel = Panel::right("inspector").frame(frame).default_size(350.0).size_range(290.0..=640.0);
            panel.show(ui, |ui| fill(ui, "inspector", |ui| side::show(ui, session, shell)));
        }
        if let Some(pause) = session.pause() {
            let panel = Panel::bottom("debugger")
                .frame(frame)
                .resizable(true)
                .default_size(210.0)
                .size_range(110.0..=480.0);
            panel.show(ui, |ui| fill(ui, "debugger", |ui| pause.show(ui, shell)));
        }
        let entries = session
            .designer
            .selected()
            .and_then(designer::Item::step)
            .map(|id| side::StepMenu::of(session, id));
        session.designer.canvas(ui, |ui| {
            if let Some(entries) = &entries {
                entries.show(ui, shell);
            }
        });
    }

    /// Once a frame, also while the tab is hidden, so that no edit is left waiting.
    fn advance(&mut self, shell: &mut Shell) {
        let shown = if is_in_sight(shell) { active_path(shell) } else { None };
        if shown.is_some() && !std::mem::replace(&mut self.known_is_current, true) {
            self.learning = Some(shell.load(testpion_ops::authoring::known));
        }
        if let Some(known) = Pending::finish(&mut self.learning) {
            self.known = known.unwrap_or_default().into();
            for session in self.sessions.values_mut() {
                session.read_again();
            }
        }
        self.sessions.retain(|path, _| shell.files.get(path).is_some());
        for (path, session) in &mut self.sessions {
            session.advance(shown.as_ref() == Some(path), &self.known, shell);
        }
    }
}

/// Entries that bring something onto the canvas.
fn menu(ui: &mut Ui, subject: &Subject, shell: &mut Shell) {
    let name =
        shell.files.active().filter(|file| is_flow(&file.path)).map(|file| words::prefix(file.name(), 40));
    let add = |name, item: ItemRef| {
        (
            format!("Add to the flow {name}"),
            Command::Edit(FlowEdit::AddFromCollection {
                reference: item.into(),
                after: None,
                when: None,
                at: None,
            })
            .into(),
        )
    };
    let (label, command): (_, crate::Command) = match (subject, name) {
        (Subject::TestFile { path }, _) if is_flow(path) => {
            ("Open in the designer".to_owned(), ShellCommand::OpenFlow(path.clone()).into())
        }
        (Subject::Request { collection, id }, Some(name)) => add(name, ItemRef::request(collection, id)),
        (Subject::Folder { collection, id }, Some(name)) => add(name, ItemRef::folder(collection, id)),
        (Subject::Run { id, .. }, Some(name)) => {
            (format!("Show on the canvas of {name}"), Command::ShowRun(Some(id.clone())).into())
        }
        _ => return,
    };
    if kit::menu_item(ui, icon::FLOW_ARROW, &label) {
        shell.queue(ShellCommand::ShowTab(TestsTab::Flow));
        shell.queue(command);
    }
}

/// Says why the canvas may not be what the file is.
fn notices(ui: &mut Ui, session: &Session, shell: &mut Shell) {
    let is_in_conflict =
        shell.files.get(&session.path).is_some_and(|file| !matches!(file.on_disk, OnDisk::Same));
    let (tone, message, place) = match &session.error {
        Some(error) => (
            Tone::Danger,
            format!("{error}\nThe canvas shows the file as it last could be read."),
            error.location.as_deref(),
        ),
        None if is_in_conflict => {
            (Tone::Warning, "This file changed on disk, so edits here are not saved yet.".to_owned(), None)
        }
        None => return,
    };
    kit::padded(ui, |ui| {
        kit::banner(ui, tone, &message, |ui| {
            if Button::new("Show the text").clicked(ui) {
                let place = place.cloned().unwrap_or_default();
                shell.queue(ShellCommand::OpenFile(Location { file: session.path.clone(), ..place }));
            }
        });
    });
}

impl crate::AreaCommand for Command {}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        let known = Arc::clone(&self.known);
        let Some(session) = Self::session(&mut self.sessions, shell) else { return };
        match command {
            Command::Canvas(command) => session.designer.perform(&shell.egui, command),
            Command::Edit(edit) => session.designer.edit(vec![edit]),
            Command::Undo => session.travel("Undone", kit::Code::undo),
            Command::Redo => session.travel("Redone", kit::Code::redo),
            Command::Run(launch) => session.run(launch),
            Command::Resume(how) => session.resume(how),
            Command::Pause => session.pause_soon(),
            Command::ToggleBreakpoint(id) => session.toggle_breakpoint(id, shell),
            Command::TogglePin(id) => session.toggle_pin(id, shell),
            Command::ShowRun(id) => session.show_run(id, shell),
            Command::OpenSubFlow(id) => {
                match session
                    .designer
                    .flow()
                    .step(&id)
                    .and_then(|step| known.sub_flow(&session.path, &step.step))
                {
                    Some(file) => shell.queue(ShellCommand::OpenFlow(file)),
                    None => shell.fail(Error::not_found("this step names no file of the workspace")),
                }
            }
            Command::ShowInText(id) => {
                let line = session.designer.flow().step(&id).map_or(0, |step| step.step.line);
                shell.queue(ShellCommand::open_line(&session.path, line));
            }
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match place {
            Place::FlowTab => self.tab(ui, shell),
            Place::Dialogs => self.advance(shell),
            Place::Menu(subject) => {
                menu(ui, subject, shell);
                generate::menu(ui, subject, shell);
            }
            Place::Details(Subject::Proposal(proposal)) if proposes_flows(proposal) => {
                self.review.take_if(|review| !review.is_of(proposal));
                self.review
                    .get_or_insert_with(|| review::FlowReview::new(proposal))
                    .show(ui, proposal, shell);
            }
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let mut actions = vec![Action::new(
            icon::SPARKLE,
            "Generate a flow with AI…",
            ai::Command::Preview(generate::from_words()),
        )];
        let session = if is_in_sight(shell) {
            active_path(shell).and_then(|path| self.sessions.get(&path))
        } else {
            None
        };
        let Some(session) = session else { return actions };
        let (plain, shifted) = (Modifiers::NONE, Modifiers::COMMAND | Modifiers::SHIFT);
        // In the sidebar these keys are the workspace's.
        if shell.focus.pane != crate::shell::Pane::Sidebar {
            actions.extend([
                Action::new(icon::ARROW_U_UP_LEFT, "Flow: Undo", Command::Undo).key(Key::Z),
                Action::new(icon::ARROW_U_UP_RIGHT, "Flow: Redo", Command::Redo).shortcut(shifted, Key::Z),
            ]);
        }
        if session.is_running() {
            actions.extend([
                Action::new(icon::PLAY, "Flow: Continue", Command::Resume(Resume::Continue))
                    .shortcut(plain, Key::F5),
                Action::new(icon::SKIP_FORWARD, "Flow: Step", Command::Resume(Resume::Step))
                    .shortcut(plain, Key::F10),
                Action::new(icon::STOP, "Flow: Stop", runs::Command::Cancel)
                    .shortcut(Modifiers::SHIFT, Key::F5),
            ]);
        } else {
            actions.extend([
                Action::new(icon::PLAY, "Run flow", Command::Run(Launch::Whole)).key(Key::Enter),
                Action::new(icon::BUG, "Debug flow", Command::Run(Launch::Debug)).shortcut(plain, Key::F5),
            ]);
        }
        if let Some(id) = session.designer.selected().and_then(designer::Item::step) {
            for (icon, label, command) in side::StepMenu::of(session, id).entries() {
                let is_breakpoint = matches!(command, Command::ToggleBreakpoint(_));
                let action = Action::new(icon, format!("Flow: {label}"), command);
                actions.push(if is_breakpoint { action.shortcut(plain, Key::F9) } else { action });
            }
        }
        let possible = designer::Command::VARIANTS.iter().filter(|&&command| session.designer.can(command));
        actions.extend(possible.map(|&command| {
            Action::new(command.look().0, format!("Flow: {}", command.look().1), Command::Canvas(command))
        }));
        actions
    }

    fn on(&mut self, event: &Event, shell: &mut Shell) {
        match event {
            Event::FilesChanged(paths) => {
                self.saved_is_current &= !event.touches("collections") && !event.touches("specs");
                // The active flow's own text is linted as it stands, so saving it teaches nothing new.
                let own = if is_in_sight(shell) { active_path(shell) } else { None };
                self.known_is_current &=
                    paths.iter().all(|path| is_within(path, "runs") || Some(path) == own.as_ref());
            }
            Event::RunFinished { .. } => {
                for session in self.sessions.values_mut() {
                    session.list_runs(shell);
                }
            }
            Event::EnvironmentChanged => {
                for session in self.sessions.values_mut() {
                    session.learn_variables(shell);
                }
            }
            Event::WorkspaceClosing => {
                for session in self.sessions.values_mut() {
                    session.finish_edits(shell);
                }
            }
            _ => {}
        }
    }
}
