//! Which pane has the focus, and so which keys may act.

use egui::{Context, Key, KeyboardShortcut, Order, Pos2, Rect};

use super::Action;

/// The bars and the rail are no panes: using them leaves the focus with the pane that had it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pane {
    Sidebar,
    #[default]
    Main,
    Assistant,
    Problems,
}

/// Where the focus must be for an action's shortcut to work. The palette ignores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// In the document itself: for what sends, runs or changes it.
    Document,
    /// Also in the sidebar beside it: for saving, closing and changing tabs.
    View,
    /// For what only moves around the window.
    Anywhere,
}

/// Which pane the keyboard belongs to, so that a key never acts on something out of sight.
#[derive(Default)]
pub struct Focus {
    /// That of the widget with the keyboard, or else the one that was clicked last.
    pub pane: Pane,
    /// Where the widget with the keyboard is.
    pub widget: Option<Pos2>,
    /// As the last frame laid them out.
    pub(crate) panes: Vec<(Pane, Rect)>,
}

impl Focus {
    /// Call before a frame's widgets.
    pub(crate) fn follow(&mut self, egui: &Context) {
        let focused = egui.memory(|memory| memory.focused()).and_then(|id| egui.read_response(id));
        let focused = focused.filter(|widget| widget.layer_id.order == Order::Background);
        self.widget = focused.map(|widget| widget.interact_rect.center());
        let pressed =
            egui.input(|input| if input.pointer.any_pressed() { input.pointer.interact_pos() } else { None });
        let pressed =
            pressed.filter(|at| egui.layer_id_at(*at).is_none_or(|layer| layer.order == Order::Background));
        let at = pressed.or(self.widget);
        if let Some((pane, _)) = self.panes.iter().find(|(_, rect)| at.is_some_and(|at| rect.contains(at))) {
            self.pane = *pane;
        } else if self.panes.iter().all(|(pane, _)| *pane != self.pane) {
            self.pane = Pane::Main;
        }
    }

    /// Whether the action's shortcut is the action's now, and not a text input's or nobody's.
    pub(crate) fn allows(&self, action: &Action, is_typing: bool) -> bool {
        let is_reached = match (action.reach, self.pane) {
            (Reach::Anywhere, _) | (_, Pane::Main) | (Reach::View, Pane::Sidebar) => true,
            // A click on a folder takes no keys, but a focused row or filter does.
            (Reach::Document, Pane::Sidebar) => self.widget.is_none(),
            (_, Pane::Assistant | Pane::Problems) => false,
        };
        is_reached && (!is_typing || action.overrides_text || !action.shortcut.is_some_and(edits_text))
    }
}

fn edits_text(KeyboardShortcut { modifiers, logical_key: key }: KeyboardShortcut) -> bool {
    if modifiers.command || modifiers.ctrl {
        matches!(key, Key::Z | Key::Y | Key::A | Key::F | Key::Backspace | Key::Delete)
    } else {
        !(Key::F1..=Key::F12).contains(&key)
    }
}
