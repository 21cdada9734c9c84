//! Menus and their entries.

use egui::containers::menu::SubMenu;
use egui::{FocusDirection, Id, Key, Modifiers, Popup, Response, Sense, Ui, WidgetInfo, WidgetType, vec2};

use crate::button::paint_caret;
use crate::{Icon, Tone, colors, font, icon, icon_button, size, text};

fn body(ui: &mut Ui, entries: impl FnOnce(&mut Ui)) {
    ui.spacing_mut().item_spacing.y = 1.0;
    ui.set_min_width(180.0);
    entries(ui);
    follow_arrows(ui);
}

/// Where the entries of the menu being drawn collect their ids.
fn entries_key(ui: &Ui) -> Id {
    ui.layer_id().id.with("entries")
}

/// Up and Down go round the entries, and never to what lies under the menu.
fn follow_arrows(ui: &Ui) {
    let entries: Vec<Id> = ui.data_mut(|data| data.remove_temp(entries_key(ui))).unwrap_or_default();
    let pressed = |key| !entries.is_empty() && ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
    let focused = ui.memory(|memory| entries.iter().position(|entry| memory.has_focus(*entry)));
    let next = if pressed(Key::ArrowDown) {
        focused.map_or(0, |index| index + 1)
    } else if pressed(Key::ArrowUp) {
        focused.unwrap_or(0) + entries.len() - 1
    } else {
        return;
    };
    ui.memory_mut(|memory| {
        memory.move_focus(FocusDirection::None);
        memory.request_focus(entries[next % entries.len()]);
    });
    ui.request_repaint();
}

/// Boxed, so that egui's popup is compiled once and not for each menu.
type Entries<'a> = Box<dyn FnOnce(&mut Ui) + 'a>;

/// A menu that is left by a key gives the focus back to what opened it.
fn show(popup: Popup<'_>, opener: &Response, entries: Entries<'_>) {
    let (id, was_open) = (popup.get_id(), Popup::is_id_open(&opener.ctx, popup.get_id()));
    popup.show(|ui| body(ui, entries));
    let by_key = || opener.ctx.input(|input| input.key_pressed(Key::Enter) || input.key_pressed(Key::Escape));
    if was_open && !Popup::is_id_open(&opener.ctx, id) && by_key() {
        opener.request_focus();
    }
}

/// Opens under `button` when that is clicked.
pub fn menu(button: &Response, entries: impl FnOnce(&mut Ui)) {
    show(Popup::menu(button).gap(4.0), button, Box::new(entries));
}

/// Opens on a right click, or on Shift+F10 while `target` has the focus.
pub fn context_menu(target: &Response, entries: impl FnOnce(&mut Ui)) {
    show(context_popup(target), target, Box::new(entries));
}

fn context_popup(target: &Response) -> Popup<'_> {
    let key = |input: &mut egui::InputState| input.consume_key(Modifiers::SHIFT, Key::F10);
    let mut popup = Popup::context_menu(target);
    let by_key = target.id.with("menu by key");
    if target.secondary_clicked() {
        target.ctx.data_mut(|data| data.remove::<bool>(by_key));
    } else if target.has_focus() && target.ctx.input_mut(key) {
        target.ctx.data_mut(|data| data.insert_temp(by_key, true));
        popup = popup.open_memory(egui::SetOpenCommand::Bool(true));
    }
    if target.ctx.data(|data| data.get_temp::<bool>(by_key)).is_some() {
        popup = popup.at_position(target.rect.center_bottom());
    }
    popup
}

/// A ⋯ button with a menu.
pub fn more_menu(ui: &mut Ui, label: &str, entries: impl FnOnce(&mut Ui)) {
    menu(&icon_button(ui, icon::DOTS_THREE, label), entries);
}

pub fn submenu(ui: &mut Ui, icon: Icon, label: &str, entries: impl FnOnce(&mut Ui)) {
    show_submenu(ui, icon, label, Box::new(entries));
}

fn show_submenu(ui: &mut Ui, icon: Icon, label: &str, entries: Entries<'_>) {
    let response = MenuItem::new(icon, label).paint(ui);
    paint_caret(ui, response.rect.right_center() - vec2(12.0, 0.0), icon::CARET_RIGHT, colors(ui).muted);
    SubMenu::new().show(ui, &response, |ui| body(ui, entries));
}

/// Whether the entry was chosen.
pub fn menu_item(ui: &mut Ui, icon: Icon, label: &str) -> bool {
    MenuItem::new(icon, label).clicked(ui)
}

#[must_use]
pub struct MenuItem<'a> {
    icon: Icon,
    label: &'a str,
    hint: &'a str,
    tone: Tone,
    enabled: bool,
}

impl<'a> MenuItem<'a> {
    /// `icon` may be `""`.
    pub fn new(icon: Icon, label: &'a str) -> Self {
        Self { icon, label, hint: "", tone: Tone::Neutral, enabled: true }
    }

    /// One of several choices, ticked when it is the current one.
    pub fn choice(label: &'a str, chosen: bool) -> Self {
        Self::new(if chosen { icon::CHECK } else { "" }, label)
    }

    /// Faint text at the right end, such as a shortcut.
    pub fn hint(self, hint: &'a str) -> Self {
        Self { hint, ..self }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub fn enabled(self, enabled: bool) -> Self {
        Self { enabled, ..self }
    }

    pub fn clicked(self, ui: &mut Ui) -> bool {
        self.show(ui).clicked()
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let response = ui.add_enabled(self.enabled, |ui: &mut Ui| self.paint(ui));
        if response.clicked() {
            Popup::close_all(ui);
        }
        response
    }

    fn paint(&self, ui: &mut Ui) -> Response {
        let colors = colors(ui);
        let ink = if self.tone == Tone::Danger { colors.danger } else { colors.text };
        let label = text::line(ui, self.label, font::body(), ink, 380.0);
        let hint = text::line(ui, self.hint, font::small(), colors.faint, 200.0);
        let wanted = vec2(label.size().x + hint.size().x + 60.0, size::ROW);
        let (rect, response) = ui.allocate_at_least(wanted, Sense::click());
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, ui.is_enabled(), self.label));
        if ui.is_enabled() {
            ui.data_mut(|data| data.get_temp_mut_or_default::<Vec<Id>>(entries_key(ui)).push(response.id));
        }
        if response.gained_focus() {
            response.scroll_to_me(None);
        }
        if response.hovered() || response.has_focus() {
            ui.painter().rect_filled(rect, size::RADIUS, colors.selected);
        }
        text::paint_icon(ui, rect.left_center() + vec2(15.0, 0.0), self.icon, colors.tone(self.tone));
        text::paint_line(ui, rect.left_center() + vec2(30.0, 0.0), label);
        text::paint_line(ui, rect.right_center() - vec2(hint.size().x + 8.0, 0.0), hint);
        response
    }
}
