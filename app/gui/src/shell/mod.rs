//! What every area shares: the workspace, open files, background jobs, toasts and the queue of commands.

mod area;
mod commands;
mod crash;
mod example;
mod files;
mod focus;
mod jobs;
mod memory;
mod notices;
mod paths;
mod picker;
mod place;
mod problems;
mod runs;
mod undo;
mod variables;
mod watch;
mod workspace;

use std::collections::VecDeque;
use std::rc::Rc;

use testpion_kit::{Icon, Toasts};
use testpion_ops::facade::store::{Home, Workspace};
use testpion_ops::{Context, Surface};

pub use self::area::{Action, Area, AreaCommand, Areas, Command, Event, is_within};
pub use self::commands::ShellCommand;
pub(crate) use self::crash::note_panics;
pub use self::files::{OnDisk, OpenFile, OpenFiles, TestsTab};
pub use self::focus::{Focus, Pane, Reach};
pub use self::jobs::{BackgroundJob, JobProgress, Pending};
pub use self::memory::{Layout, Theme};
pub use self::notices::{Toast, remedy_label, with_notes};
pub use self::paths::PathDialogs;
pub use self::picker::FilePicker;
pub use self::place::{Place, SettingsPage, Subject, View};
pub use self::problems::severity_look;
pub use self::runs::Runs;
pub use self::workspace::WorkspaceInfo;
use crate::commands::collections::{OpenRequest, Target};

/// What the window starts with.
pub struct Launch {
    pub home: Home,
    /// Without one, the workspace that was open last, or at the first launch a copy of the example.
    pub workspace: Option<Workspace>,
    /// Where the demo API listens while the example is open; 0 picks a free port.
    pub demo_port: u16,
}

/// Lent to whichever area is being called, always on the window's thread.
///
/// A frame only reads it and queues work. Commands, events and the results of jobs are handed out between
/// frames, so no area changes while it is being drawn.
pub struct Shell {
    pub egui: egui::Context,
    pub layout: Layout,
    pub workspace: WorkspaceInfo,
    pub files: OpenFiles,
    pub problems: problems::Problems,
    pub runs: Runs,
    pub focus: Focus,
    pub(crate) toasts: Toasts<Command>,
    pub(crate) jobs: jobs::Jobs,
    pub(crate) demo: example::DemoApi,
    /// Ctrl/⌘+K or +P was asked for; `true` for the latter.
    pub(crate) palette_wanted: Option<bool>,
    /// Clone it into a job that needs a path from the user.
    pub paths: PathDialogs,
    context: Context,
    areas: Rc<Areas>,
    /// Makes the areas afresh for another workspace.
    new_areas: fn() -> Areas,
    commands: VecDeque<Command>,
    events: VecDeque<Event>,
    memory: memory::Memory,
    watcher: Option<watch::Watcher>,
    undo_history: undo::UndoHistory,
}

impl Shell {
    pub(crate) fn new(egui: &egui::Context, launch: Launch, new_areas: fn() -> Areas) -> Self {
        let layout = Layout::read(&launch.home);
        layout.apply(egui);
        let mut shell = Self {
            egui: egui.clone(),
            memory: memory::Memory::new(&layout),
            layout,
            workspace: WorkspaceInfo::default(),
            files: OpenFiles::default(),
            problems: problems::Problems::default(),
            runs: Runs::default(),
            focus: Focus::default(),
            toasts: Toasts::default(),
            jobs: jobs::Jobs::default(),
            demo: example::DemoApi::new(launch.demo_port),
            palette_wanted: None,
            paths: PathDialogs::new(egui),
            context: Context::new(None, launch.home, Surface::App),
            areas: Rc::new(new_areas()),
            new_areas,
            commands: VecDeque::new(),
            events: VecDeque::new(),
            watcher: None,
            undo_history: undo::UndoHistory::default(),
        };
        shell.open_first_workspace(launch.workspace);
        shell.mention_crash();
        shell
    }

    /// For work in a job. Nothing that it reaches may be read or written during a frame.
    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn view(&self) -> View {
        self.layout.view
    }

    /// Keys go to its document next, unless a widget elsewhere has the keyboard.
    pub fn show_view(&mut self, view: View) {
        (self.layout.view, self.focus.pane) = (view, Pane::Main);
        self.egui.request_repaint();
    }

    /// Whether Ctrl/⌘+S was pressed for the page that is being drawn, if that has no [`Action`] for it.
    pub fn save_pressed(&self) -> bool {
        matches!(self.focus.pane, Pane::Main | Pane::Sidebar)
            && self.egui.memory(|memory| memory.top_modal_layer().is_none())
            && self.egui.input_mut(|input| input.consume_key(egui::Modifiers::COMMAND, egui::Key::S))
    }

    /// Runs any area's command once this frame is drawn.
    pub fn queue(&mut self, command: impl Into<Command>) {
        self.commands.push_back(command.into());
    }

    /// A menu's entry that queues `command`.
    pub fn offer(&mut self, ui: &mut egui::Ui, icon: Icon, label: &str, command: impl Into<Command>) {
        if testpion_kit::menu_item(ui, icon, label) {
            self.queue(command);
        }
    }

    pub fn emit(&mut self, event: Event) {
        self.events.push_back(event);
    }

    /// Lets the areas add to a place. The area that asks is left out, and so is any that it is drawn inside.
    pub fn draw(&mut self, ui: &mut egui::Ui, place: Place<'_>) {
        for area in &Rc::clone(&self.areas).0 {
            area.draw(ui, place, self);
        }
    }

    /// A request as its tab has it: that of `target`, or with none the one in front.
    pub fn open_request(&self, target: Option<&Target>) -> Option<OpenRequest> {
        self.areas.0.iter().find_map(|area| area.open_request(target))
    }

    /// Gives a callback its own area's state. `None` while that area is being called.
    pub fn with_area<A: Area, R>(&mut self, work: impl FnOnce(&mut A, &mut Self) -> R) -> Option<R> {
        let areas = Rc::clone(&self.areas);
        let mut area = areas.find::<A>()?.try_borrow_mut().ok()?;
        Some(work(&mut area, self))
    }

    pub(crate) fn actions(&self) -> Vec<Action> {
        let mut actions = Vec::new();
        if self.has_workspace() {
            actions.extend(self.areas.0.iter().flat_map(|area| area.actions(self)));
        }
        actions.extend(self.undo_actions());
        actions.extend(self.own_actions().into_iter().map(|action| action.reach(Reach::Anywhere)));
        actions
    }

    pub(crate) fn destinations(&self) -> Vec<Action> {
        self.areas.0.iter().flat_map(|area| area.destinations(self)).collect()
    }

    /// Hands out finished jobs, commands and events. Returns whether there were any.
    pub(crate) fn catch_up(&mut self) -> bool {
        let mut worked = self.finish_jobs();
        if let Some(paths) = self.watcher.as_ref().and_then(watch::Watcher::changes) {
            self.emit(Event::FilesChanged(paths));
        }
        loop {
            if let Some(event) = self.events.pop_front() {
                self.on(&event);
                self.tell_areas(&event);
            } else if let Some(command) = self.commands.pop_front() {
                self.carry_out(command);
            } else {
                break;
            }
            worked = true;
        }
        self.follow_other_runs();
        self.save_memory_soon();
        worked
    }

    fn carry_out(&mut self, command: Command) {
        let mut command = match command.downcast() {
            Ok(own) => return self.run(own),
            Err(other) => other,
        };
        for area in &Rc::clone(&self.areas).0 {
            let Some(not_its_own) = area.run(command, self) else { return };
            command = not_its_own;
        }
    }

    fn tell_areas(&mut self, event: &Event) {
        for area in &Rc::clone(&self.areas).0 {
            area.on(event, self);
        }
    }

    fn on(&mut self, event: &Event) {
        if event.touches("runs")
            || matches!(event, Event::WorkspaceOpened | Event::RunStarted { .. } | Event::RunFinished { .. })
        {
            self.refresh_runs();
        }
        if event.touches("environments") || event.touches(testpion_ops::facade::store::MANIFEST) {
            self.reload_workspace();
        }
        match event {
            Event::FilesChanged(paths) => {
                self.reload_files(paths);
                self.refresh_problems();
            }
            Event::WorkspaceOpened | Event::RunFinished { .. } => self.refresh_problems(),
            _ => {}
        }
    }
}
