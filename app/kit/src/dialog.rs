//! Modal dialogs.

use egui::{Color32, Context, Frame, Id, Key, Modal, Modifiers, Ui};

use crate::{Button, colors, icon, icon_button, right, space, text};

#[must_use]
pub struct Dialog<'a> {
    title: &'a str,
    width: f32,
    height: Option<f32>,
}

impl<'a> Dialog<'a> {
    pub fn new(title: &'a str) -> Self {
        Self { title, width: 440.0, height: None }
    }

    pub fn width(self, width: f32) -> Self {
        Self { width, ..self }
    }

    /// A fixed height, for content that fills what it is given. Put the buttons first, in a bottom panel.
    pub fn height(self, height: f32) -> Self {
        Self { height: Some(height), ..self }
    }

    /// Returns whether the user dismissed the dialog with Esc or its ×.
    pub fn show(self, context: &Context, content: impl FnOnce(&mut Ui)) -> bool {
        let (window, toasts) = (context.content_rect(), crate::toast::strip_height(context));
        let room = window.size() - egui::vec2(80.0, (toasts + 50.0).max(100.0));
        let frame = Frame::window(&context.global_style()).fill(colors(context).canvas);
        let id = Id::new(("dialog", self.title));
        // It stays in the middle of the window, unless a toast would cover it there.
        let area = Modal::default_area(id).anchor(egui::Align2::CENTER_CENTER, egui::vec2(0.0, toasts / 2.0));
        let modal =
            Modal::new(id).area(area.constrain_to(window.with_max_y(window.bottom() - toasts))).frame(frame);
        let shown = modal.backdrop_color(Color32::from_black_alpha(110)).show(context, |ui| {
            ui.set_width(self.width.min(room.x).max(200.0));
            ui.set_max_height(room.y.max(200.0));
            if let Some(height) = self.height {
                ui.set_height(height.min(room.y).max(200.0));
            }
            let title = ui.horizontal(|ui| {
                text::heading(ui, self.title);
                right(ui, |ui| icon_button(ui, icon::X, "Close dialog").clicked())
            });
            ui.add_space(space::XS);
            content(ui);
            title.inner
        });
        // A click beside the dialog does not dismiss it, since that could throw away what was typed.
        let escape = || context.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Escape));
        shown.inner || (shown.is_top_modal && !shown.any_popup_open && escape())
    }

    /// The line of buttons at the end. Add the main one first: they are placed from right to left.
    pub fn buttons<R>(ui: &mut Ui, buttons: impl FnOnce(&mut Ui) -> R) -> R {
        ui.add_space(space::M);
        ui.horizontal(|ui| right(ui, buttons)).inner
    }

    /// A button that takes the focus while nothing else has it. Returns whether it was pressed.
    pub fn default_button(ui: &mut Ui, button: Button<'_>) -> bool {
        let response = button.show(ui);
        if ui.memory(|memory| memory.focused().is_none()) {
            response.request_focus();
        }
        response.clicked()
    }

    /// For a dialog whose main button saves: Ctrl/⌘+S accepts it too.
    pub fn save_pressed(context: &Context) -> bool {
        Self::accept_pressed(context)
            || context.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::S))
    }

    /// Whether Ctrl/⌘+Enter was pressed, which accepts a dialog.
    pub fn accept_pressed(context: &Context) -> bool {
        context.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::Enter))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No,
}

/// A question with `yes` and Cancel. `None` while it is open.
pub fn confirm(context: &Context, title: &str, message: &str, yes: Button<'_>) -> Option<Answer> {
    let mut answer = None;
    let dismissed = Dialog::new(title).show(context, |ui| {
        text::body(ui, message);
        Dialog::buttons(ui, |ui| {
            if yes.clicked(ui) {
                answer = Some(Answer::Yes);
            }
            if Dialog::default_button(ui, Button::new("Cancel")) {
                answer = Some(Answer::No);
            }
        });
    });
    answer.or(dismissed.then_some(Answer::No))
}

/// Asks for as long as `question` is set, and clears it on an answer. Gives it back if that is yes.
pub fn agreed<T>(question: &mut Option<T>, ask: impl FnOnce(&T) -> Option<Answer>) -> Option<T> {
    let answer = ask(question.as_ref()?)?;
    let question = question.take();
    if answer == Answer::Yes { question } else { None }
}
