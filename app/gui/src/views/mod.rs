//! What several areas draw. A view keeps only what it needs for drawing, knows no area, and asks for work
//! with [`crate::commands`].

mod ai;
mod body;
mod conflict;
mod messages;
mod preview;
mod result;
mod run;
pub mod run_list;
pub mod table;
mod tabs;
mod variables;

use egui::{ScrollArea, Ui};
use testpion_format::Value;
use testpion_kit as kit;

pub use self::ai::{ai_button, ai_menu_item, cause_badge};
pub use self::body::{BodyView, may_be_secret};
pub use self::conflict::Conflict;
pub use self::messages::MessageLog;
pub use self::result::{
    MessageView, ResultDetails, checks_view, redirects_view, status_badge, status_label, timing_view,
};
pub use self::run::RunPanel;
pub use self::tabs::{move_tab, tab_actions, tab_list};
pub use self::variables::{drop_secret_values, variable_table};

/// Gives `content` exactly the free space, so that a panel neither shrinks to its content nor grows with it.
pub fn fill(ui: &mut Ui, id: impl egui::AsIdSalt, content: impl FnOnce(&mut Ui)) {
    let (_, rect) = ui.allocate_space(ui.available_size());
    let mut child = ui.new_child(egui::UiBuilder::new().id_salt(id).max_rect(rect));
    child.shrink_clip_rect(rect);
    content(&mut child);
}

/// A form that fills the free space, and scrolls when it is taller.
pub fn scrolled<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) {
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.add_space(kit::space::XS);
        kit::padded(ui, content);
    });
}

/// The production guard's question about something that would be sent.
pub fn confirm_production(ui: &Ui, question: &str) -> Option<kit::Answer> {
    kit::confirm(ui, "Send to production?", question, kit::Button::danger("Send anyway"))
}

/// Text as it is, nothing for null, and any other value as indented JSON.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    }
}
