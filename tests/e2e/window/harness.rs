//! The one way that tests open and drive the window.

use std::time::{Duration, Instant};

use egui::{Key, Modifiers};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};
use testpion_gui::{App, Command, Launch, Shell};
use testpion_store::Workspace;
use testpion_tests::Project;

const PATIENCE: Duration = Duration::from_secs(15);
/// How long a click waits for jobs. Some run until a click stops them.
const TIME_TO_LOAD: Duration = Duration::from_millis(500);

/// Every step waits for its widget, since the window loads everything in the background.
pub struct Window {
    pub harness: Harness<'static, App>,
}

impl Window {
    pub fn open(project: &Project) -> Self {
        Self::launch(project, Some(project.workspace()))
    }

    pub fn launch(project: &Project, workspace: Option<Workspace>) -> Self {
        testpion_store::Secrets::avoid_keychain();
        let launch = Launch { home: project.home(), workspace, demo_port: 0 };
        let builder = Harness::builder().with_size([1320.0, 840.0]).with_step_dt(0.01);
        let mut window =
            Self { harness: builder.build_eframe(|created| App::new(&created.egui_ctx, launch)) };
        window.settle();
        window
    }

    /// Closes the window as the user would, so that it remembers its state.
    pub fn close(mut self) {
        self.shell().close_workspace();
    }

    pub fn shell(&mut self) -> &mut Shell {
        &mut self.harness.state_mut().shell
    }

    pub fn queue(&mut self, command: impl Into<Command>) -> &mut Self {
        self.shell().queue(command);
        self.step()
    }

    fn step(&mut self) -> &mut Self {
        self.harness.run_steps(3);
        self
    }

    /// Draws frames until `ready` holds. A failure lists what is on screen.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut ready: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let began = Instant::now();
        while !ready(self) {
            assert!(began.elapsed() < PATIENCE, "waited in vain for {what}; on screen: {:?}", self.texts());
            std::thread::sleep(Duration::from_millis(10));
            self.harness.step();
        }
        self
    }

    /// Waits until no job is running.
    #[track_caller]
    pub fn settle(&mut self) -> &mut Self {
        self.step().until("the jobs to end", |window| !window.shell().is_busy()).step()
    }

    /// Whether nothing runs and the last frame asked for no other, now or later.
    pub fn is_resting(&mut self) -> bool {
        let mut viewports = self.harness.output().viewport_output.values();
        viewports.all(|viewport| viewport.repaint_delay == Duration::MAX) && !self.shell().is_busy()
    }

    /// The names and values of all widgets.
    pub fn texts(&self) -> Vec<String> {
        let nodes = self.harness.query_all_by(|node| node.role() != egui::accesskit::Role::TextRun);
        let texts = nodes.flat_map(|node| [node.accesskit_node().label(), node.value()]);
        texts.flatten().filter(|text| !text.is_empty()).collect()
    }

    /// Whether a name or a value holds `text` now.
    pub fn shows(&self, text: &str) -> bool {
        self.texts().iter().any(|shown| shown.contains(text))
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?}"), |window| window.shows(text))
    }

    #[track_caller]
    pub fn no_longer_sees(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?} to go"), |window| !window.shows(text))
    }

    /// Of several widgets with this exact name, the last: the one in a menu or a dialog.
    fn find<'a>(&'a self, name: &'a str) -> Option<Node<'a>> {
        self.harness.query_all_by_label(name).rfind(|node| !node.accesskit_node().is_disabled())
    }

    #[track_caller]
    fn act(&mut self, name: &str, action: impl FnOnce(Node<'_>)) -> &mut Self {
        let began = Instant::now();
        // What a job brings can move the widget between the press and the release.
        let is_loaded = |window: &mut Self| !window.shell().is_busy() || began.elapsed() > TIME_TO_LOAD;
        // The frames in between let a menu or a dialog that has just opened find its place.
        let is_there = |window: &mut Self| {
            window.find(name).is_some()
                && is_loaded(window)
                && is_loaded(window.step())
                && window.find(name).is_some()
        };
        self.until(&format!("a widget named {name:?}"), is_there);
        action(self.find(name).unwrap());
        self.step()
    }

    #[track_caller]
    pub fn click(&mut self, name: &str) -> &mut Self {
        self.act(name, |node| node.click())
    }

    #[track_caller]
    pub fn click_with(&mut self, modifiers: Modifiers, name: &str) -> &mut Self {
        self.act(name, |node| node.click_modifiers(modifiers))
    }

    /// Rests the pointer on the middle of a widget.
    #[track_caller]
    pub fn hover(&mut self, name: &str) -> &mut Self {
        self.harness.run_steps(20);
        self.act(name, |node| node.hover())
    }

    /// Where a widget is.
    #[track_caller]
    pub fn place(&mut self, name: &str) -> egui::Rect {
        self.act(name, |_| ()).find(name).unwrap().rect()
    }

    /// Presses on one widget, and lets go over another.
    #[track_caller]
    pub fn drag(&mut self, name: &str, onto: &str) -> &mut Self {
        let (from, to) = (self.place(name).center(), self.place(onto).center());
        self.harness.hover_at(from);
        self.step().harness.drag_at(from);
        for share in [0.3, 0.6, 1.0] {
            self.step().harness.hover_at(from.lerp(to, share));
        }
        self.step().harness.drop_at(to);
        self.step()
    }

    /// For a name that is on screen twice.
    #[track_caller]
    pub fn click_first(&mut self, name: &str) -> &mut Self {
        self.sees(name).harness.query_all_by_label(name).next().unwrap().click();
        self.step()
    }

    #[track_caller]
    pub fn right_click(&mut self, name: &str) -> &mut Self {
        self.act(name, |node| node.click_secondary())
    }

    #[track_caller]
    pub fn focus(&mut self, name: &str) -> &mut Self {
        self.act(name, |node| node.focus())
    }

    /// Replaces the text of a field or an editor.
    #[track_caller]
    pub fn fill(&mut self, name: &str, text: &str) -> &mut Self {
        self.focus(name).ctrl(Key::A);
        self.harness.event(egui::Event::Paste(text.to_owned()));
        self.step()
    }

    /// Types into what has the focus.
    pub fn type_text(&mut self, text: &str) -> &mut Self {
        self.harness.event(egui::Event::Text(text.to_owned()));
        self.step()
    }

    pub fn press(&mut self, key: Key) -> &mut Self {
        self.press_with(Modifiers::NONE, key)
    }

    pub fn ctrl(&mut self, key: Key) -> &mut Self {
        self.press_with(Modifiers::COMMAND | Modifiers::CTRL, key)
    }

    pub fn press_with(&mut self, modifiers: Modifiers, key: Key) -> &mut Self {
        self.harness.key_press_modifiers(modifiers, key);
        self.step()
    }

    /// Runs the best match for `label` from the palette.
    pub fn command(&mut self, label: &str) -> &mut Self {
        self.ctrl(Key::K).fill("Search", label).press(Key::Enter)
    }
}
