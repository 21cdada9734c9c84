//! What a WebSocket request sends, and how long it listens.

use egui::Ui;
use testpion_format::step::protocol::WebSocket;
use testpion_kit::{self as kit, Button, Field, KnownVariables, icon, text};

use super::rows;
use crate::views::{as_text, scrolled};

pub fn show(ui: &mut Ui, conversation: &mut WebSocket, known: &KnownVariables) {
    scrolled(ui, |ui| {
        let messages = &mut conversation.send;
        if messages.is_empty() {
            text::muted(ui, "With no messages to send, the request only listens.");
        }
        let mut removed = None;
        for (index, message) in messages.iter_mut().enumerate() {
            let name = format!("Message {}", index + 1);
            ui.horizontal_top(|ui| {
                let (mut text, width) = (as_text(message), ui.available_width() - kit::size::BAR);
                let rows = text.lines().count().clamp(2, 12);
                if Field::new(&name, &mut text)
                    .hint("Text or JSON")
                    .rows(rows)
                    .width(width)
                    .mono()
                    .variables(known)
                    .show(ui)
                    .changed()
                {
                    *message = text.into();
                }
                if kit::icon_button(ui, icon::X, &format!("Remove {}", name.to_lowercase())).clicked() {
                    removed = Some(index);
                }
            });
        }
        if let Some(index) = removed {
            messages.remove(index);
        }
        if Button::new("Add message").icon(icon::PLUS).clicked(ui) {
            messages.push("".into());
        }
        kit::section(ui, "Connection");
        rows::listening(ui, &mut conversation.events, &mut conversation.wait_ms, "1500");
        rows::names(ui, &mut conversation.protocols, "Subprotocols", "None", known);
    });
}
