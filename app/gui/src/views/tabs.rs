//! What the strips of open files and of open requests have in common.

use egui::{Key, Modifiers, ScrollArea, Ui};
use testpion_kit::{self as kit, icon};

use crate::shell::Reach;
use crate::{Action, Command};

/// Next and Previous. `step` makes the command that goes so many tabs to the right, round the end.
pub fn tab_actions<C: Into<Command>>(count: usize, step: impl Fn(usize) -> C) -> [Action; 4] {
    let next = || Action::new(icon::ARROW_RIGHT, "Next tab", step(1));
    let previous = || Action::new(icon::ARROW_LEFT, "Previous tab", step(count - 1));
    let actions = [
        next().key(Key::PageDown),
        previous().key(Key::PageUp),
        next().shortcut(Modifiers::CTRL, Key::Tab),
        previous().shortcut(Modifiers::CTRL | Modifiers::SHIFT, Key::Tab),
    ];
    actions.map(|action| action.reach(Reach::View))
}

/// A menu of the open tabs, once there are several. Returns the position of the chosen one.
pub fn tab_list<'a>(ui: &mut Ui, names: impl ExactSizeIterator<Item = &'a str>) -> Option<usize> {
    if names.len() < 2 {
        return None;
    }
    let mut chosen = None;
    kit::menu(&kit::icon_button(ui, icon::CARET_DOWN, "Open tabs"), |ui| {
        ScrollArea::vertical().max_height(420.0).show(ui, |ui| {
            for (position, name) in names.enumerate() {
                if kit::menu_item(ui, "", name) {
                    chosen = Some(position);
                }
            }
        });
    });
    chosen
}

pub fn move_tab<T>(tabs: &mut Vec<T>, from: usize, to: usize) {
    if from.max(to) < tabs.len() {
        let tab = tabs.remove(from);
        tabs.insert(to, tab);
    }
}
