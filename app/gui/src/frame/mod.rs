//! What surrounds the areas: bars, rail, panels and the palette.

mod bars;
mod closing;
mod logo;
mod palette;
mod problems;
mod rail;

use egui::{CentralPanel, Key, Panel, Ui};
use testpion_kit::{self as kit, Button, colors, icon, panel_frame};

pub use self::logo::window_icon;
use crate::commands::settings;
use crate::shell::Pane;
use crate::views::fill;
use crate::{Place, Shell, ShellCommand, View};

#[derive(Default)]
pub struct Frame {
    palette: Option<palette::Palette>,
    problems: problems::Panel,
    closing: closing::Question,
}

/// The most of the window's width that the sidebar takes, so that a small window keeps room for its view.
const SIDEBAR_SHARE: f32 = 0.27;

impl Frame {
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        shell.focus.follow(ui);
        take_shortcuts(ui, shell);
        let has_dialog = ui.memory(|memory| memory.top_modal_layer().is_some());
        let toasts_float = has_dialog || !shell.has_workspace();
        let chrome = panel_frame(colors(ui).chrome);
        Panel::top("top bar").frame(chrome).exact_size(40.0).show(ui, |ui| bars::top(ui, shell));
        if shell.has_workspace() {
            Panel::bottom("status bar")
                .frame(chrome)
                .exact_size(28.0)
                .show(ui, |ui| bars::status(ui, !toasts_float, shell));
            if shell.toasts.has_warnings() && !toasts_float {
                let shown = Panel::bottom("warnings")
                    .frame(chrome.inner_margin(4.0))
                    .resizable(false)
                    .show(ui, |ui| shell.toasts.warnings(ui));
                if let Some(command) = shown.inner {
                    shell.queue(command);
                }
            }
            Panel::left("rail")
                .frame(chrome)
                .resizable(false)
                .exact_size(rail::WIDTH)
                .show(ui, |ui| rail::show(ui, shell));
            self.panels(ui, shell);
            shell.draw(ui, Place::Dialogs);
        } else {
            CentralPanel::default().show(ui, |ui| welcome(ui, shell));
        }
        shell.paths.show();
        if let Some(kit::VariableEdit { name, value }) = kit::VariableEdit::take(ui) {
            shell.queue(settings::Command::SetVariable { name, value, request: None });
        }
        self.closing.show(ui, shell);
        // The watcher sees a run from a terminal start, but not end.
        if ui.input(|input| input.events.contains(&egui::Event::WindowFocused(true))) && shell.has_workspace()
        {
            shell.emit(crate::Event::FilesChanged(vec!["runs".to_owned()]));
        }
        palette::show(ui, &mut self.palette, shell);
        if toasts_float && let Some(command) = shell.toasts.over_backdrop(ui) {
            shell.queue(command);
        }
        shell.toasts.expire(ui);
        shell.layout.wraps_lines = kit::wraps_lines(ui);
        shell.layout.zoom = ui.zoom_factor();
        shell.layout.window = (ui.content_rect().size() * ui.zoom_factor()).round().into();
    }

    fn panels(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let (view, side) = (shell.view(), panel_frame(colors(ui).panel));
        let mut panes = Vec::new();
        if shell.layout.shows_sidebar() && view != View::Home {
            let panel = Panel::left("sidebar").frame(side).default_size(shell.layout.sidebar_width);
            let widest = (ui.content_rect().width() * SIDEBAR_SHARE).clamp(200.0, 560.0).round();
            let shown = panel
                .size_range(200.0..=widest)
                .show(ui, |ui| fill(ui, view, |ui| shell.draw(ui, Place::Sidebar(view))));
            panes.push((Pane::Sidebar, shown.response.rect));
            shell.layout.sidebar_width = shown.response.rect.width().round();
        }
        if shell.layout.assistant_open {
            let panel = Panel::right("assistant").frame(side).default_size(shell.layout.assistant_width);
            let shown = panel
                .size_range(280.0..=720.0)
                .show(ui, |ui| fill(ui, (), |ui| shell.draw(ui, Place::Assistant)));
            panes.push((Pane::Assistant, shown.response.rect));
            shell.layout.assistant_width = shown.response.rect.width().round();
        }
        if shell.layout.problems_open {
            let panel = Panel::bottom("problems")
                .frame(side)
                .resizable(true)
                .default_size(shell.layout.problems_height);
            let shown = panel
                .size_range(100.0..=520.0)
                .show(ui, |ui| fill(ui, (), |ui| self.problems.show(ui, shell)));
            panes.push((Pane::Problems, shown.response.rect));
            shell.layout.problems_height = shown.response.rect.height().round();
        }
        let middle = CentralPanel::default().frame(panel_frame(colors(ui).canvas));
        let shown = middle.show(ui, |ui| fill(ui, view, |ui| shell.draw(ui, Place::Main(view))));
        panes.push((Pane::Main, shown.response.rect));
        shell.focus.panes = panes;
    }
}

/// Runs before the widgets, which would otherwise act on the same keys.
fn take_shortcuts(ui: &Ui, shell: &mut Shell) {
    let is_press = |event: &egui::Event| matches!(event, egui::Event::Key { pressed: true, .. });
    if !ui.input(|input| input.events.iter().any(is_press))
        || ui.memory(|memory| memory.top_modal_layer().is_some())
    {
        return;
    }
    let (typing, held) = (kit::is_typing(ui), ui.input(|input| input.modifiers));
    let mut actions = shell.actions();
    // Ctrl+Shift+S also matches Ctrl+S, so the longer shortcut goes first.
    actions.sort_by_key(|action| !action.shortcut.is_some_and(|shortcut| shortcut.modifiers.shift));
    for action in actions {
        let Some(shortcut) = action.shortcut else { continue };
        // egui lets a shortcut match with Shift held too, which would make a redo an undo.
        let is_exact = held.shift == shortcut.modifiers.shift
            || !matches!(shortcut.logical_key, Key::Z | Key::Enter | Key::Tab);
        if is_exact
            && shell.focus.allows(&action, typing)
            && ui.input_mut(|input| input.consume_shortcut(&shortcut))
        {
            shell.queue(action.command);
        }
    }
}

fn welcome(ui: &mut Ui, shell: &mut Shell) {
    let advice = "A workspace is a folder with your tests, collections and environments.";
    kit::empty_state(ui, icon::FOLDER_OPEN, "No workspace is open", advice, |ui| {
        let choices = [
            (Button::primary("Open workspace…"), ShellCommand::PickWorkspace),
            (Button::new("New workspace…"), ShellCommand::NewWorkspace),
            (Button::ghost("Open the example"), ShellCommand::OpenExample),
        ];
        for (button, command) in choices {
            if button.clicked(ui) {
                shell.queue(command);
            }
        }
    });
}
