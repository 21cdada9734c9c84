//! What a WebSocket request sends, and how long it listens.

use egui::Ui;
use testpion_kit::{self as kit, Button, Field, KnownVariables, icon, text};

use super::{Keys, listening};
use crate::views::as_text;
use crate::views::scrolled;

pub fn show(ui: &mut Ui, keys: &mut Keys, known: &KnownVariables) {
    scrolled(ui, |ui| {
        keys.edit_list("send", |messages| {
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
            removed.map(|index| messages.remove(index));
            if Button::new("Add message").icon(icon::PLUS).clicked(ui) {
                messages.push("".into());
            }
        });
        kit::section(ui, "Connection");
        listening(ui, keys, "1500");
        keys.names_row(ui, "protocols", "Subprotocols", "None", known);
    });
}
