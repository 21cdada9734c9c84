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
use crate::views::fill;
use crate::{Place, Shell, ShellCommand, View};

#[derive(Default)]
pub struct Frame {
    palette: Option<palette::Palette>,
    problems: problems::Panel,
    closing: closing::Question,
}

impl Frame {
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        take_shortcuts(ui, shell);
        let chrome = panel_frame(colors(ui).chrome);
        Panel::top("top bar").frame(chrome).exact_size(40.0).show(ui, |ui| bars::top(ui, shell));
        if shell.has_workspace() {
            Panel::bottom("status bar").frame(chrome).exact_size(28.0).show(ui, |ui| bars::status(ui, shell));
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
        ask_for_path(ui, shell);
        self.closing.show(ui, shell);
        // The watcher sees a run from a terminal start, but not end.
        if ui.input(|input| input.events.contains(&egui::Event::WindowFocused(true))) && shell.has_workspace()
        {
            shell.emit(crate::Event::FilesChanged(vec!["runs".to_owned()]));
        }
        palette::show(ui, &mut self.palette, shell);
        if let Some(command) = shell.toasts.show(ui) {
            shell.queue(command);
        }
        shell.layout.zoom = ui.zoom_factor();
        shell.layout.window = (ui.content_rect().size() * ui.zoom_factor()).round().into();
    }

    fn panels(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let (view, side) = (shell.view(), panel_frame(colors(ui).panel));
        if shell.layout.shows_sidebar() && view != View::Home {
            let panel = Panel::left("sidebar").frame(side).default_size(shell.layout.sidebar_width);
            let shown = panel
                .size_range(200.0..=560.0)
                .show(ui, |ui| fill(ui, view, |ui| shell.draw(ui, Place::Sidebar(view))));
            shell.layout.sidebar_width = shown.response.rect.width().round();
        }
        if shell.layout.assistant_open {
            let panel = Panel::right("assistant").frame(side).default_size(shell.layout.assistant_width);
            let shown = panel
                .size_range(280.0..=720.0)
                .show(ui, |ui| fill(ui, (), |ui| shell.draw(ui, Place::Assistant)));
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
            shell.layout.problems_height = shown.response.rect.height().round();
        }
        let middle = CentralPanel::default().frame(panel_frame(colors(ui).canvas));
        middle.show(ui, |ui| fill(ui, view, |ui| shell.draw(ui, Place::Main(view))));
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
        let key = shortcut.logical_key;
        let edits_text = match shortcut.modifiers.command || shortcut.modifiers.ctrl {
            true => matches!(key, Key::Z | Key::Y | Key::A | Key::F | Key::Backspace | Key::Delete),
            false => !(Key::F1..=Key::F12).contains(&key),
        };
        let is_redo = key == Key::Z && held.shift && !shortcut.modifiers.shift;
        if !(is_redo || typing && edits_text) && ui.input_mut(|input| input.consume_shortcut(&shortcut)) {
            shell.queue(action.command);
        }
    }
}

fn ask_for_path(ui: &Ui, shell: &mut Shell) {
    if let Some(answer) = shell.path_prompt.as_mut().and_then(|prompt| prompt.show(ui, None))
        && let Some(prompt) = shell.path_prompt.take().filter(|_| answer == kit::Answer::Yes)
    {
        shell.queue(ShellCommand::OpenWorkspace(prompt.value().into()));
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
