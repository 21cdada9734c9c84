//! A stream or a conversation while it is open.

use egui::{Panel, Ui};
use testpion_kit::{self as kit, Button, Field, KnownVariables, colors, icon};
use testpion_ops::collections::Tap;

use crate::views::MessageLog;

/// A busy stream repaints the window no more often than this.
const REPAINT_DELAY: std::time::Duration = std::time::Duration::from_millis(40);

/// What a request that is under way has said so far, and the next message to it.
pub struct Connection {
    pub tap: Tap,
    log: MessageLog,
    typed: String,
    has_had_focus: bool,
}

impl Connection {
    pub fn new(stays_open: bool, egui: &egui::Context) -> Self {
        let egui = egui.clone();
        Self {
            tap: Tap::new(stays_open, move || egui.request_repaint_after(REPAINT_DELAY)),
            log: MessageLog::live(),
            typed: String::new(),
            has_had_focus: false,
        }
    }

    fn catch_up(&mut self) {
        for message in self.tap.take_messages() {
            self.log.push(message);
        }
    }

    /// Nothing if the request was no stream.
    pub fn into_log(mut self) -> Option<MessageLog> {
        self.catch_up();
        self.tap.is_open().then_some(self.log)
    }

    pub fn show(&mut self, ui: &mut Ui, can_answer: bool, known: &KnownVariables) {
        self.catch_up();
        if can_answer && self.tap.stays_open() {
            let frame = kit::panel_frame(colors(ui).panel).inner_margin(kit::space::S);
            Panel::bottom("next message")
                .frame(frame)
                .resizable(false)
                .show(ui, |ui| ui.horizontal(|ui| kit::right(ui, |ui| self.answer(ui, known))));
        }
        self.log.show(ui);
    }

    fn answer(&mut self, ui: &mut Ui, known: &KnownVariables) {
        let clicked =
            Button::new("Send message").icon(icon::ARROW_UP).enabled(!self.typed.is_empty()).clicked(ui);
        let field = Field::new("Next message", &mut self.typed)
            .hint("Text or JSON, then Enter")
            .mono()
            .variables(known)
            .show(ui);
        let sends = (clicked || Field::submitted(&field)) && !self.typed.is_empty();
        if sends {
            self.tap.send(std::mem::take(&mut self.typed));
        }
        if sends || !std::mem::replace(&mut self.has_had_focus, true) {
            field.request_focus();
        }
    }
}
